#include "bench/verdict/compare/pairing.h"

#include "bench/case/stats/contrast.h"
#include "kernels/base/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The distance between two cases is a sum over their parameters. */
enum { EMPTY_ON_ONE_SIDE = 1, FOLLOWS_THE_AXIS = 100, NO_MATCH = INT_MAX };

/* The parameters that, when left unset, take their value from another. */
static const struct param_set followers[PARAM_COUNT] = {
    [PARAM_KERNEL] = {{[PARAM_ITERATIONS] = true}},
    [PARAM_API] = {{[PARAM_LAYOUT] = true}},
    [PARAM_RANKS] = {{[PARAM_WRITE_RANKS] = true}},
    [PARAM_NODES] = {{[PARAM_RANKS] = true, [PARAM_WRITE_RANKS] = true}},
    [PARAM_RANKS_PER_NODE] = {{[PARAM_RANKS] = true, [PARAM_WRITE_RANKS] = true}},
    [PARAM_DECOMP] = {{[PARAM_WRITE_DECOMP] = true}},
    [PARAM_RECORDS] = {{[PARAM_LAYOUT] = true}},
    [PARAM_SOURCE] = {{[PARAM_SHAPE] = true, [PARAM_DTYPE] = true}},
    [PARAM_CHUNK] = {{[PARAM_LAYOUT] = true}},
    [PARAM_FILTER] = {{[PARAM_LAYOUT] = true}},
};

static const enum param_id mpi_params[] = {PARAM_IO, PARAM_PML, PARAM_FCOLL, PARAM_BTL, PARAM_MCA};

struct contender {
    const struct result *result;
    int picks;
    const char *values[PARAM_COUNT]; /* without the axes */
    int nearest;                     /* the distance to its closest partner */
    size_t bucket;
};

struct contenders {
    struct contender *items;
    size_t count;
};

struct matcher {
    struct param_set compared, following;
    bool exact; /* an empty value matches only the default, not any value */
    struct contenders baselines, others;
};

static int difference(const struct matcher *matcher, enum param_id id, const char *a, const char *b)
{
    if ((!*a || !*b) && id != PARAM_WORKLOAD)
        if (!matcher->exact || equal(*a ? a : b, params[id].default_value))
            return EMPTY_ON_ONE_SIDE;
    return matcher->following.has[id] ? FOLLOWS_THE_AXIS : NO_MATCH;
}

static int distance(const struct matcher *matcher, const struct contender *a,
                    const struct contender *b)
{
    const char *const *left = a->values, *const *right = b->values;
    int sum = 0;
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (left[id] == right[id] || !matcher->compared.has[id])
            continue;
        int part = difference(matcher, id, left[id], right[id]);
        if (part == NO_MATCH)
            return NO_MATCH;
        sum += part;
    }
    return sum;
}

/* A case that may be advised beats one that only works. A failure says more than a skip. */
static int merit(const struct question *question, const struct result *result)
{
    if (result->status != STATUS_OK)
        return status_is_failure(result->status);
    return caveat_in(question, result, CAVEAT_UNSAFE) ? 2
                                                      : 3 + estimate_has_interval(&result->time);
}

static void enter_fastest(const struct result_list *cases, const struct question *question,
                          struct contenders *contenders)
{
    struct contender *contender = APPEND(contenders->items, contenders->count);
    *contender = (struct contender){cases->items[0], .nearest = NO_MATCH};
    for (size_t i = 0; i < cases->count; i++) {
        const struct result *result = cases->items[i];
        int lead = i ? merit(question, result) - merit(question, contender->result) : -1;
        if (lead > 0 || (lead == 0 && result_is_faster(result, contender->result)))
            contender->result = result;
        contender->picks += result->status == STATUS_OK;
    }
    memcpy(contender->values, contender->result->values, sizeof contender->values);
    for (size_t i = 0; i < question->axes.count; i++) {
        const char **value = &contender->values[question->axes.items[i].param];
        *value = value_apart_from(question->axes.items[i], *value);
    }
}

/* Such a case would be the closest partner of the one that ran on the MPI which has them. */
static bool was_skipped_with_components(const struct result *result)
{
    for (size_t i = 0; status_is_skip(result->status) && i < COUNT_OF(mpi_params); i++)
        if (is_changed(result->values, mpi_params[i]) &&
            !equal(result->values[mpi_params[i]], "romio"))
            return true;
    return false;
}

static struct contenders enter(const struct result_list *cases, const struct question *question)
{
    struct contenders contenders = {0};
    struct groups groups = {0};
    struct param_set kept = work_params();
    for (size_t i = 0; i < question->axes.count; i++)
        kept.has[question->axes.items[i].param] |= !question->axes.items[i].key;
    if (question->best)
        groups = group_by(cases, kept);
    for (size_t i = 0; i < (question->best ? groups.count : cases->count); i++)
        if (question->best || !question->other_mpi || !was_skipped_with_components(cases->items[i]))
            enter_fastest(question->best ? &groups.items[i]
                                         : &(struct result_list){cases->items + i, 1},
                          question, &contenders);
    groups_free(&groups);
    return contenders;
}

static struct param_set ever_empty(const struct contenders *contenders)
{
    struct param_set set = {0};
    for (size_t i = 0; i < contenders->count; i++)
        for (int id = 0; id < PARAM_COUNT; id++)
            if (!*contenders->items[i].values[id])
                set.has[id] = true;
    return set;
}

/* The baselines that agree in the parameters that partners must share. */
struct bucket {
    struct contender **items;
    size_t count;
};

/* Spares a large run the comparison of every case with every other. Bucket 0 stays empty. */
static struct bucket *fill_buckets(struct matcher *matcher)
{
    struct param_set shared =
        params_without(params_without(matcher->compared, matcher->following),
                       params_with(ever_empty(&matcher->baselines), ever_empty(&matcher->others)));
    struct bucket *buckets = xcalloc(matcher->baselines.count + 1, sizeof *buckets);
    struct map indexes = {0};
    struct text key = {0};
    for (size_t i = 0; i < matcher->baselines.count; i++) {
        struct contender *baseline = &matcher->baselines.items[i];
        struct bucket *bucket =
            &buckets[map_add(&indexes, values_key(baseline->values, shared, &key), i + 1)];
        *APPEND(bucket->items, bucket->count) = baseline;
    }
    for (size_t i = 0; i < matcher->others.count; i++) {
        struct contender *other = &matcher->others.items[i];
        if (!map_find(&indexes, values_key(other->values, shared, &key), &other->bucket))
            other->bucket = 0;
    }
    map_free(&indexes);
    text_free(&key);
    return buckets;
}

static void find_nearest(const struct matcher *matcher, const struct bucket *bucket,
                         struct contender *other)
{
    for (size_t i = 0; i < bucket->count; i++) {
        struct contender *baseline = bucket->items[i];
        int apart = distance(matcher, baseline, other);
        baseline->nearest = apart < baseline->nearest ? apart : baseline->nearest;
        other->nearest = apart < other->nearest ? apart : other->nearest;
    }
}

static void add_partners(const struct matcher *matcher, const struct bucket *bucket,
                         const struct contender *other, struct pairs *pairs)
{
    for (size_t i = 0; other->nearest != NO_MATCH && i < bucket->count; i++) {
        const struct contender *baseline = bucket->items[i];
        int apart = distance(matcher, baseline, other);
        if (apart == other->nearest || (apart == baseline->nearest && apart < FOLLOWS_THE_AXIS))
            *APPEND(pairs->items, pairs->count) =
                (struct pair){{baseline->result, other->result}, {baseline->picks, other->picks}};
    }
}

struct param_set following_params(const struct axes *axes)
{
    struct param_set set = {0};
    for (size_t i = 0; i < axes->count; i++) {
        set = params_with(set, followers[axes->items[i].param]);
        /* A workload's file may give any of them. */
        if (axes->items[i].param == PARAM_WORKLOAD)
            set = params_without(all_params(), PARAM_SET(PARAM_TARGET, PARAM_LABEL));
    }
    return set;
}

void pair_cases(const struct result_list *baselines, const struct result_list *others,
                const struct question *question, struct pairs *pairs)
{
    struct matcher matcher = {
        .compared = question->best ? work_params() : all_params(),
        .following = following_params(&question->axes),
        .exact = question->between_runs && !question->axes.count,
        .baselines = enter(baselines, question),
        .others = enter(others, question),
    };
    for (size_t i = 0; question->other_mpi && i < COUNT_OF(mpi_params); i++)
        matcher.following.has[mpi_params[i]] = true;
    struct bucket *buckets = fill_buckets(&matcher);
    struct contender *first = matcher.others.items;
    for (size_t i = 0; i < matcher.others.count; i++)
        find_nearest(&matcher, &buckets[first[i].bucket], &first[i]);
    for (size_t i = 0; i < matcher.others.count; i++)
        add_partners(&matcher, &buckets[first[i].bucket], &first[i], pairs);
    for (size_t i = 0; i <= matcher.baselines.count; i++)
        free(buckets[i].items);
    free(buckets);
    free(matcher.baselines.items);
    free(matcher.others.items);
}

const char *pair_value(const struct pair *pair, enum param_id id)
{
    return pair->sides[*pair->sides[OTHER]->values[id] ? OTHER : BASELINE]->values[id];
}

bool pair_worked(const struct pair *pair)
{
    return pair->sides[BASELINE]->status == STATUS_OK && pair->sides[OTHER]->status == STATUS_OK;
}

double pair_drift(const struct pair *pair, const struct question *question)
{
    if (!question->between_runs)
        return 0;
    return question->drift < 0
               ? likely_drift(&pair->sides[BASELINE]->time, &pair->sides[OTHER]->time)
               : question->drift;
}
