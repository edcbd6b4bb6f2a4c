#include "bench/verdict/answers/failures.h"

#include "bench/case/table/table.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <stdlib.h>

enum { MOST_FAULTS = 4, MOST_CAUSES_JOINED = 16, MOST_VALUES_NAMED = 3 };

/* The search for the fewest settings that tell the failed cases from those that worked. */
struct search {
    const struct result_list *failed;
    struct result_list working;     /* that the settings so far do not rule out */
    struct map values[PARAM_COUNT]; /* that the failed cases have */
    struct param_set named;
    size_t named_count;
    struct fault fault;
};

static double size_of(const struct result *result, bool by_rank)
{
    long ranks = by_rank ? strtol(result->values[PARAM_RANKS], NULL, 10) : 1;
    return (double)result->bytes / (double)(ranks > 0 ? ranks : 1);
}

static bool is_as_large(const struct search *search, const struct result *result)
{
    const struct fault *fault = &search->fault;
    return size_of(result, fault->by_rank) >= size_of(fault->smallest, fault->by_rank);
}

static bool rules_out(const struct search *search, enum param_id id, const struct result *result)
{
    return result->values[id] != search->fault.smallest->values[id] &&
           !map_find(&search->values[id], result->values[id], &(size_t){0});
}

/* The parameter that rules out the most working cases of the failures' size, or NO_AXIS. One that
 * does not apply to a case is not what saved it: ROMIO has no fcoll, but it is `io` that tells. */
static int most_telling(const struct search *search)
{
    int best = NO_AXIS;
    size_t most = 0;
    for (int id = 0; id < PARAM_COUNT; id++) {
        size_t count = 0;
        for (size_t i = 0; i < search->working.count; i++) {
            const struct result *result = search->working.items[i];
            count += (*result->values[id] || empty_is_a_value(id)) &&
                     rules_out(search, id, result) && is_as_large(search, result);
        }
        /* The size is the last resort, for cases of one size. */
        count = id == PARAM_SHAPE || id == PARAM_SCALE ? count > 0 : 2 * count;
        if (count > most) {
            most = count;
            best = id;
        }
    }
    return best;
}

static void name_param(struct search *search, enum param_id id)
{
    size_t kept = 0;
    for (size_t i = 0; i < search->working.count; i++)
        if (!rules_out(search, id, search->working.items[i]))
            search->working.items[kept++] = search->working.items[i];
    search->working.count = kept;
    search->named.has[id] = true;
    search->named_count++;
}

static const char *describe_settings(const struct search *search)
{
    struct text settings = {0};
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (!search->named.has[id])
            continue;
        struct strings values = {0};
        result_list_values(search->failed, (struct case_axis){id, NULL}, &values);
        text_separate(&settings, " and ");
        text_printf(&settings, "%s=%s", params[id].name,
                    join_words(&values, "or", MOST_VALUES_NAMED));
    }
    return intern_text(&settings);
}

/* `*doubt` is smaller for an account that leaves less unexplained and needs fewer settings. */
static struct fault account_for(const struct result_list *failed, const struct result_list *cases,
                                bool by_rank, size_t *doubt)
{
    struct search search = {.failed = failed,
                            .fault = {.smallest = failed->items[0],
                                      .failed = failed->count,
                                      .alike = failed->count,
                                      .by_rank = by_rank}};
    struct fault *fault = &search.fault;
    for (size_t i = 0; i < failed->count; i++) {
        if (!is_as_large(&search, failed->items[i]))
            fault->smallest = failed->items[i];
        fault->sizes_differ |= failed->items[i]->bytes != failed->items[0]->bytes;
        for (int id = 0; id < PARAM_COUNT; id++)
            map_add(&search.values[id], failed->items[i]->values[id], 0);
    }
    for (size_t i = 0; i < cases->count; i++)
        if (cases->items[i]->status == STATUS_OK && !result_has_failed(cases->items[i]))
            result_list_add(&search.working, cases->items[i]);
    for (int id; (id = most_telling(&search)) != NO_AXIS;)
        name_param(&search, id);
    for (size_t i = 0; i < search.working.count; i++) {
        const struct result *result = search.working.items[i];
        fault->sizes_differ |= result->bytes && result->bytes != fault->smallest->bytes;
        if (is_as_large(&search, result))
            fault->alike++;
        else if (result->bytes && (!fault->largest_ok ||
                                   size_of(result, by_rank) > size_of(fault->largest_ok, by_rank)))
            fault->largest_ok = result;
    }
    fault->settings = describe_settings(&search);
    *doubt = (fault->alike - fault->failed) * PARAM_COUNT + search.named_count;
    for (int id = 0; id < PARAM_COUNT; id++)
        map_free(&search.values[id]);
    result_list_free(&search.working);
    return *fault;
}

/* Cases fail in one way if they do so in one function, or else by one signal. An error outside any
 * call has only its message, in which numbers such as the rank do not count. */
static void key_of_cause(const struct result *result, struct text *key, const void *unused)
{
    const char *const *facts = result->summary.text;
    const char *cause = facts[facts[METRIC_FAILED_IN] ? METRIC_FAILED_IN : METRIC_FAILED_SIGNAL];
    (void)unused;
    if (!result_has_failed(result))
        return;
    text_printf(key, "%s%s", result_status(result), cause ? cause : "");
    for (const char *at = result->reason; !cause && result->status == STATUS_ERROR && *at; at++)
        text_add_bytes(key, at, isalpha((unsigned char)*at) != 0);
}

/* Wrong data goes first, however rare: nothing else would tell its owner. */
static int by_gravity(const void *left, const void *right)
{
    const struct result_list *a = left, *b = right;
    int corrupt = (b->items[0]->status == STATUS_CORRUPT) - (a->items[0]->status == STATUS_CORRUPT);
    if (corrupt || a->count != b->count)
        return corrupt ? corrupt : a->count > b->count ? -1 : 1;
    return a->items[0] < b->items[0] ? -1 : 1;
}

static struct fault best_account(const struct result_list *failed, const struct result_list *cases)
{
    size_t doubt, doubt_by_rank;
    struct fault whole = account_for(failed, cases, false, &doubt);
    struct fault by_rank = account_for(failed, cases, true, &doubt_by_rank);
    return doubt_by_rank < doubt ? by_rank : whole;
}

static bool are_one_fault(const struct fault *a, const struct fault *b)
{
    return a->smallest->status == b->smallest->status && a->settings == b->settings &&
           a->smallest->bytes == b->smallest->bytes;
}

/* A bug that overwrites memory dies in another function each time. So causes are joined where the
 * same settings and size set them off. */
static void join_causes(struct groups *causes, const struct result_list *cases)
{
    struct fault seen[MOST_CAUSES_JOINED];
    size_t kept = 0;
    for (size_t i = 0; i < causes->count; i++) {
        struct result_list cause = causes->items[i];
        size_t twin = kept;
        if (i < MOST_CAUSES_JOINED) {
            seen[kept] = best_account(&cause, cases);
            for (twin = 0; !are_one_fault(&seen[twin], &seen[kept]);)
                twin++;
        }
        if (twin == kept) {
            causes->items[kept++] = cause;
            continue;
        }
        result_list_extend(&causes->items[twin], &cause);
        result_list_free(&cause);
    }
    causes->count = kept;
}

struct faults find_faults(const struct result_list *cases)
{
    struct faults faults = {0};
    struct groups causes = group_by_key(cases, key_of_cause, NULL);
    if (causes.count)
        qsort(causes.items, causes.count, sizeof *causes.items, by_gravity);
    join_causes(&causes, cases);
    for (size_t i = 0; i < causes.count; i++) {
        if (i < MOST_FAULTS)
            *APPEND(faults.items, faults.count) = best_account(&causes.items[i], cases);
        else
            faults.others += causes.items[i].count;
    }
    groups_free(&causes);
    return faults;
}

/* "100000x30000 (11.2 GiB, 2.79 GiB a rank)" */
static const char *describe_size(const struct result *result, bool by_rank)
{
    struct label whole = format_bytes(size_of(result, false)),
                 part = format_bytes(size_of(result, true));
    if (*result->values[PARAM_RECORDING])
        return intern_format("%s (the calls in %s)", whole.text, result->values[PARAM_RECORDING]);
    const char *shape =
        *result->values[PARAM_WORKLOAD]
            ? describe_values(result->values, PARAM_SET(PARAM_WORKLOAD, PARAM_SCALE))
            : result->values[*result->values[PARAM_COMMAND] ? PARAM_COMMAND : PARAM_SHAPE];
    if (by_rank)
        return intern_format("%s a rank (%s, ranks=%s)", part.text, shape,
                             result->values[PARAM_RANKS]);
    if (equal(whole.text, part.text))
        return intern_format("%s on one rank (%s)", whole.text, shape);
    return intern_format("%s (%s, %s a rank)", whole.text, shape, part.text);
}

const char *describe_fault(const struct fault *fault)
{
    struct text text = {0};
    const struct result *smallest = fault->smallest;
    const char *status = result_status(smallest);
    text_printf(&text, "%c%s", toupper((unsigned char)*status), status + 1);
    if (*fault->settings)
        text_printf(&text, " with %s", fault->settings);
    if (smallest->bytes && (fault->sizes_differ || fault->largest_ok))
        text_printf(&text, " %s %s", fault->largest_ok ? "from" : "already at",
                    describe_size(smallest, fault->by_rank));
    text_printf(&text, ": %zu of %zu such case%s", fault->failed, fault->alike,
                plural(fault->alike));
    if (fault->largest_ok)
        text_printf(&text, ". It works up to %s", describe_size(fault->largest_ok, fault->by_rank));
    text_add(&text, ".");
    return intern_text(&text);
}

const char *describe_example(const struct fault *fault)
{
    const struct result *smallest = fault->smallest;
    const char *reason =
        smallest->status == STATUS_OK ? result_outcome(smallest) : smallest->reason;
    return intern_format("Case %s: %s.", smallest->id, *reason ? reason : "no reason given");
}
