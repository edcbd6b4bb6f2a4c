#include "bench/config/exclusions.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = CONFIG_MAX_EXCLUDES / 64 + 1 };

/* A set of rules, as the words of a bit set that are not zero. */
struct rule_set {
    struct rule_word {
        size_t index;
        uint64_t bits;
    } * words;
    size_t count;
};

/* What the rules say about one parameter. */
struct column {
    uint64_t naming[MOST_WORDS];
    struct map set_of_value;
    struct rule_set *sets;
    size_t set_count;
};

struct exclusions {
    size_t word_count;
    uint64_t all[MOST_WORDS];
    struct column columns[PARAM_COUNT];
};

static uint64_t bit_of(size_t rule)
{
    return UINT64_C(1) << rule % 64;
}

static void add_value(struct column *column, const char *value, size_t rule)
{
    size_t at = map_add(&column->set_of_value, value, column->set_count);
    struct rule_set *set =
        at == column->set_count ? APPEND(column->sets, column->set_count) : &column->sets[at];
    if (!set->count || set->words[set->count - 1].index != rule / 64)
        APPEND(set->words, set->count)->index = rule / 64;
    set->words[set->count - 1].bits |= bit_of(rule);
    column->naming[rule / 64] |= bit_of(rule);
}

static void add_axis(struct column *column, const struct axis *axis, size_t rule,
                     const struct case_context *context)
{
    char most[16];
    snprintf(most, sizeof most, "%d", axis_max(axis->id, context));
    struct axis plain = axis_without_ranges(axis, context);
    for (size_t i = 0; i < plain.count; i++) {
        add_value(column, plain.values[i].text, rule);
        if (axis_max(axis->id, context) && equal(plain.values[i].text, "max"))
            add_value(column, most, rule);
    }
    free(plain.values);
}

struct exclusions *exclusions_new(const struct block_list *rules,
                                  const struct case_context *context)
{
    struct exclusions *exclusions = xcalloc(1, sizeof *exclusions);
    exclusions->word_count = (rules->count + 63) / 64;
    for (size_t rule = 0; rule < rules->count; rule++) {
        const struct block *block = &rules->items[rule];
        exclusions->all[rule / 64] |= bit_of(rule);
        for (size_t i = 0; i < block->count; i++)
            add_axis(&exclusions->columns[block->axes[i].id], &block->axes[i], rule, context);
    }
    return exclusions;
}

static void spare_rules_with(const struct column *column, const char *value, uint64_t *failing)
{
    size_t at;
    if (!value || !map_find(&column->set_of_value, value, &at))
        return;
    const struct rule_set *set = &column->sets[at];
    for (size_t i = 0; i < set->count; i++)
        failing[set->words[i].index] &= ~set->words[i].bits;
}

bool exclusions_match(const struct exclusions *exclusions, const char *const given[PARAM_COUNT],
                      const char *const resolved[PARAM_COUNT])
{
    size_t words = exclusions->word_count;
    uint64_t matching[MOST_WORDS], failing[MOST_WORDS];
    memcpy(matching, exclusions->all, words * sizeof *matching);
    bool any = words > 0;
    for (int id = 0; any && id < PARAM_COUNT; id++) {
        const struct column *column = &exclusions->columns[id];
        if (!column->set_count)
            continue;
        memcpy(failing, column->naming, words * sizeof *failing);
        spare_rules_with(column, given[id], failing);
        if (!given[id] || (*resolved[id] && resolved[id] != given[id]))
            spare_rules_with(column, resolved[id], failing);
        uint64_t left = 0;
        for (size_t i = 0; i < words; i++)
            left |= matching[i] &= ~failing[i];
        any = left != 0;
    }
    return any;
}

void exclusions_free(struct exclusions *exclusions)
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        struct column *column = &exclusions->columns[id];
        for (size_t i = 0; i < column->set_count; i++)
            free(column->sets[i].words);
        free(column->sets);
        map_free(&column->set_of_value);
    }
    free(exclusions);
}
