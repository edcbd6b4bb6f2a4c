#include "bench/verdict/compare/matchup.h"

#include "bench/case/table/table.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_VALUES_NAMED = 3 };

/* A pair in which both sides worked. */
struct workload {
    const struct result *baseline, *other;
    const char *values[PARAM_COUNT]; /* the other's, or the baseline's where those are empty */
};

struct workloads {
    const struct workload **items;
    size_t count;
    bool share_launches; /* all partners do */
};

static int common_rounds(const struct result *a, const struct result *b)
{
    return a->time.rounds < b->time.rounds ? a->time.rounds : b->time.rounds;
}

/* Of the time for a byte, unless a side moves none. */
static struct round_series series_of(const struct result *result, const struct result *partner)
{
    double offset = result->bytes && partner->bytes ? -log((double)result->bytes) : 0;
    return (struct round_series){result->log_medians, result->time.rounds, offset};
}

static struct round_series difference_of(const struct workload *workload)
{
    struct round_series a = series_of(workload->baseline, workload->other);
    struct round_series b = series_of(workload->other, workload->baseline);
    int rounds = common_rounds(workload->baseline, workload->other);
    double *logs = xcalloc((size_t)rounds, sizeof *logs);
    for (int round = 0; round < rounds; round++)
        logs[round] = a.logs[round] - b.logs[round];
    return (struct round_series){logs, rounds, a.offset - b.offset};
}

/* Partners in one launch have the same luck, which their difference in each round is free of. The
 * baseline then gets those differences, and the other side a mean of exactly 0. */
static void pool(const struct workloads *workloads, struct log_mean *baseline,
                 struct log_mean *other)
{
    size_t count = workloads->count;
    struct round_series *a = xcalloc(2 * count, sizeof *a), *b = a + count;
    for (size_t i = 0; i < count; i++) {
        const struct workload *workload = workloads->items[i];
        a[i] = workloads->share_launches ? difference_of(workload)
                                         : series_of(workload->baseline, workload->other);
        b[i] = series_of(workload->other, workload->baseline);
    }
    *baseline = pool_series(a, count);
    *other = workloads->share_launches ? (struct log_mean){.freedom = 1, .rounds = baseline->rounds}
                                       : pool_series(b, count);
    for (size_t i = 0; workloads->share_launches && i < count; i++)
        free((void *)a[i].logs);
    free(a);
}

/* `total` starts zeroed, and owns its logs. */
static void add_time(struct result *total, const struct result *part)
{
    size_t rounds = (size_t)part->time.rounds;
    if (!total->log_medians) {
        *total = *part;
        total->log_medians = xcalloc(rounds, sizeof(double));
        memcpy(total->log_medians, part->log_medians, rounds * sizeof(double));
        return;
    }
    total->bytes += part->bytes;
    total->time.rounds = common_rounds(total, part);
    for (int round = 0; round < total->time.rounds; round++)
        total->log_medians[round] =
            log(exp(total->log_medians[round]) + exp(part->log_medians[round]));
}

/* The pieces of one array count as one workload, by their total time. A chunk that is k times as
 * fast for a series is about k times as slow for a map, so a geometric mean would see no winner. */
static void pool_with_pieces_added(const struct workloads *all, struct matchup *matchup)
{
    struct map places = {0};
    struct workload *sums = xcalloc(all->count, sizeof *sums);
    struct workloads joined = {.share_launches = all->share_launches};
    struct result **totals = NULL;
    size_t total_count = 0;
    for (size_t i = 0; i < all->count; i++) {
        const struct workload *workload = all->items[i];
        if (!*workload->values[PARAM_PIECE] || equal(workload->values[PARAM_PIECE], "block")) {
            *APPEND(joined.items, joined.count) = workload;
            continue;
        }
        struct text key = {0};
        for (int id = 0; id < PARAM_COUNT; id++)
            if (id != PARAM_PIECE && id != PARAM_PIECES)
                text_printf(&key, "%s\n%s\n", workload->baseline->values[id],
                            workload->other->values[id]);
        size_t place = map_add(&places, text_string(&key), total_count);
        text_free(&key);
        if (place == total_count) {
            struct result *sides = *APPEND(totals, total_count) = xcalloc(2, sizeof *sides);
            sums[place] = (struct workload){.baseline = sides, .other = sides + 1};
            *APPEND(joined.items, joined.count) = &sums[place];
        }
        add_time(totals[place], workload->baseline);
        add_time(totals[place] + 1, workload->other);
    }
    pool(&joined, &matchup->baseline_mean, &matchup->other_mean);
    for (size_t i = 0; i < total_count; i++) {
        free(totals[i][0].log_medians);
        free(totals[i][1].log_medians);
        free(totals[i]);
    }
    free(totals);
    free(joined.items);
    free(sums);
    map_free(&places);
}

/* For one of `parts` parts of the matchup, any of which might have stood out by chance. */
static struct contrast contrast_part(const struct workloads *part, const struct matchup *matchup,
                                     size_t parts)
{
    struct log_mean baseline, other;
    struct allowance allowance = {.family = matchup->allowance.family * (int)parts};
    pool(part, &baseline, &other);
    return contrast_means(&baseline, &other, &allowance);
}

static struct param_set telling_params(const struct workloads *workloads, const struct axes *axes)
{
    struct param_set set = {0};
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *seen = NULL;
        for (size_t i = 0; i < workloads->count; i++) {
            const char *value = workloads->items[i]->values[id];
            if (!*value && !empty_is_a_value(id))
                continue;
            set.has[id] |= seen && seen != value;
            seen = value;
        }
    }
    return params_without(set, axes_params(axes));
}

static void find_worst(const struct workloads *all, struct param_set telling,
                       struct matchup *matchup)
{
    struct workloads one = {all->items, 1, all->share_launches}, worst = one;
    double least = INFINITY;
    for (; one.items < all->items + all->count; one.items++) {
        struct log_mean baseline, other;
        pool(&one, &baseline, &other);
        if (baseline.value - other.value < least) {
            least = baseline.value - other.value;
            worst = one;
        }
    }
    matchup->worst = contrast_part(&worst, matchup, all->count);
    matchup->worst_workload = describe_values(worst.items[0]->values, telling);
}

/* The workloads, by their value of one parameter. */
struct split {
    struct workloads *parts;
    size_t count;
};

static struct split split_by(const struct workloads *all, enum param_id id)
{
    struct split split = {0};
    struct map indexes = {0};
    for (size_t i = 0; i < all->count; i++) {
        const char *value = all->items[i]->values[id];
        if (!*value && !empty_is_a_value(id))
            continue;
        size_t index = map_add(&indexes, value, split.count);
        if (index >= split.count)
            APPEND(split.parts, split.count)->share_launches = all->share_launches;
        *APPEND(split.parts[index].items, split.parts[index].count) = all->items[i];
    }
    map_free(&indexes);
    return split;
}

/* `*sureness` is the least that the side's surest lead can be, or 1 if it has none. */
static struct stronghold find_stronghold(const struct split *split,
                                         const struct contrast *contrasts, enum param_id id,
                                         enum speed_verdict verdict, double *sureness)
{
    struct stronghold stronghold = {0};
    struct strings values = {0};
    *sureness = 1;
    for (size_t i = 0; i < split->count; i++) {
        const struct contrast *contrast = &contrasts[i];
        if (contrast->verdict != verdict)
            continue;
        strings_add(&values, shown_value(split->parts[i].items[0]->values[id]));
        stronghold.lead = fmax(stronghold.lead, fmax(contrast->speedup, 1 / contrast->speedup));
        *sureness = fmax(*sureness, fmax(contrast->low, 1 / contrast->high));
    }
    stronghold.count = values.count;
    stronghold.values = join_words(&values, "or", MOST_VALUES_NAMED);
    return stronghold;
}

/* The winner depends on a parameter if each side wins with some of its values. */
static void find_dependence(const struct workloads *all, struct param_set telling,
                            struct matchup *matchup)
{
    struct split splits[PARAM_COUNT] = {0};
    size_t parts = 0;
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (telling.has[id])
            splits[id] = split_by(all, id);
        parts += splits[id].count;
    }
    struct contrast *contrasts = xcalloc(parts + 1, sizeof *contrasts);
    double surest = 1, loss, gain;
    for (int id = 0; id < PARAM_COUNT; id++) {
        struct split *split = &splits[id];
        for (size_t i = 0; i < split->count; i++)
            contrasts[i] = contrast_part(&split->parts[i], matchup, parts);
        struct stronghold lost = find_stronghold(split, contrasts, id, VERDICT_SLOWER, &loss);
        struct stronghold won = find_stronghold(split, contrasts, id, VERDICT_FASTER, &gain);
        if (fmin(loss, gain) > surest) {
            surest = fmin(loss, gain);
            matchup->depends_on = id;
            matchup->baseline_wins = lost;
            matchup->other_wins = won;
        }
        for (size_t i = 0; i < split->count; i++)
            free(split->parts[i].items);
        free(split->parts);
    }
    free(contrasts);
}

/* A case may have several partners, and counts once. */
static void note_lapse(const struct result *result, const struct result *partner,
                       struct map *counted, struct lapses *lapses)
{
    size_t index = counted->count;
    bool worse = result->status == STATUS_CORRUPT
                     ? partner->status != STATUS_CORRUPT && !status_is_skip(partner->status)
                     : result->status != STATUS_OK && partner->status == STATUS_OK;
    if (!worse || map_add(counted, result->id, index) != index)
        return;
    lapses->corrupt += result->status == STATUS_CORRUPT;
    lapses->failures += status_is_failure(result->status) && partner->status == STATUS_OK;
    lapses->skips += status_is_skip(result->status);
    if (status_is_skip(result->status))
        lapses->skip_reason = result->reason;
}

/* Fills `store` with the pairs that worked, and returns how many there are. */
static size_t sort_out(const struct pairs *pairs, struct workload *store, struct matchup *matchup)
{
    struct map counted = {0};
    size_t count = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        const struct result *a = pairs->items[i].baseline.result, *b = pairs->items[i].other.result;
        note_lapse(a, b, &counted, &matchup->baseline_lapses);
        note_lapse(b, a, &counted, &matchup->other_lapses);
        if (a->status != STATUS_OK || b->status != STATUS_OK)
            continue;
        struct workload *workload = &store[count++];
        workload->baseline = a;
        workload->other = b;
        for (int id = 0; id < PARAM_COUNT; id++) {
            workload->values[id] = (*b->values[id] ? b : a)->values[id];
            matchup->also_differ.has[id] |= empty_is_a_value(id) && a->values[id] != b->values[id];
        }
        matchup->sizes_differ |= a->bytes != b->bytes;
    }
    map_free(&counted);
    return count;
}

static size_t count_untried(const struct result_list *baselines, const struct pairs *pairs)
{
    struct map tried = {0};
    size_t count = 0;
    for (size_t i = 0; i < pairs->count; i++)
        if (status_is_failure(pairs->items[i].baseline.result->status) &&
            !status_is_skip(pairs->items[i].other.result->status))
            map_add(&tried, pairs->items[i].baseline.result->id, 0);
    for (size_t i = 0; i < baselines->count; i++)
        count += status_is_failure(baselines->items[i]->status);
    count -= tried.count;
    map_free(&tried);
    return count;
}

/* Those with enough rounds for an interval, or all if none has. */
static struct workloads choose_workloads(const struct workload *store, size_t count)
{
    struct workloads chosen = {.share_launches = true};
    for (int least = LEAST_ROUNDS_FOR_INTERVAL; least >= 0 && !chosen.count;
         least -= LEAST_ROUNDS_FOR_INTERVAL)
        for (size_t i = 0; i < count; i++)
            if (common_rounds(store[i].baseline, store[i].other) >= least)
                *APPEND(chosen.items, chosen.count) = &store[i];
    for (size_t i = 0; i < chosen.count; i++)
        for (int id = 0; id < PARAM_COUNT; id++)
            if (params[id].flags & PARAM_LAUNCH &&
                chosen.items[i]->baseline->values[id] != chosen.items[i]->other->values[id])
                chosen.share_launches = false;
    return chosen;
}

struct matchup match_up(const struct result_list *baselines, const struct result_list *others,
                        const struct axes *axes, int family)
{
    struct pairs pairs = {0};
    pair_cases(baselines, others, &(struct pairing_rule){.axes = *axes}, &pairs);
    struct matchup matchup = {
        .pairs = pairs.count, .allowance.family = family, .depends_on = NO_AXIS};
    struct workload *store = xcalloc(pairs.count + 1, sizeof *store);
    size_t worked = sort_out(&pairs, store, &matchup);
    struct workloads workloads = choose_workloads(store, worked);
    matchup.also_differ = params_without(matchup.also_differ, axes_params(axes));
    matchup.untried = count_untried(baselines, &pairs);
    matchup.workloads = workloads.count;
    matchup.short_workloads = worked - workloads.count;
    if (workloads.count)
        pool_with_pieces_added(&workloads, &matchup);
    matchup.contrast = matchup.worst =
        contrast_means(&matchup.baseline_mean, &matchup.other_mean, &matchup.allowance);
    if (workloads.count) {
        struct param_set telling = telling_params(&workloads, axes);
        find_worst(&workloads, telling, &matchup);
        find_dependence(&workloads, telling, &matchup);
    }
    free(workloads.items);
    free(store);
    pairs_free(&pairs);
    return matchup;
}
