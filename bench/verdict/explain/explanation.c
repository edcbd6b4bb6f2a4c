#include "bench/verdict/explain/explanation.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOTABLY_SLOWER 1.2
enum { MOST_IN_REPORT = 12 };

/* One wait for a core takes as long, so no change can be shown to gain anything worth having. */
#define NEGLIGIBLE_SECONDS 0.02

static bool is_negligible(const struct result *result)
{
    return result->time.typical_s < NEGLIGIBLE_SECONDS;
}

struct need {
    const struct result *result;
    double lost_s;
};

static int by_need(const void *a, const void *b)
{
    const struct need *left = a, *right = b;
    if (left->lost_s != right->lost_s)
        return left->lost_s < right->lost_s ? 1 : -1;
    return (left->result > right->result) - (left->result < right->result);
}

struct result_list most_in_need(const struct result_list *cases, size_t most)
{
    struct result_list timed = {0}, chosen = {0};
    for (size_t i = 0; i < cases->count; i++)
        if (can_be_explained(cases->items[i]))
            result_list_add(&timed, cases->items[i]);
    struct groups groups = group_by(&timed, PARAM_SET(PARAM_KERNEL, PARAM_TARGET));
    struct need *needs = xcalloc(timed.count + 1, sizeof *needs), *next = needs;
    for (const struct result_list *group = groups.items; group < groups.items + groups.count;
         group++) {
        double best = 0;
        for (size_t i = 0; i < group->count; i++)
            best = fmax(best, result_mib_s(group->items[i]));
        /* The fastest loses a little too, so that the longest of them comes first. */
        for (size_t i = 0; i < group->count; i++)
            *next++ =
                (struct need){group->items[i], group->items[i]->time.typical_s *
                                                   (1.01 - result_mib_s(group->items[i]) / best)};
    }
    qsort(needs, timed.count, sizeof *needs, by_need);
    for (size_t i = 0; i < timed.count && chosen.count < most; i++)
        if (most == SIZE_MAX || !is_negligible(needs[i].result))
            result_list_add(&chosen, needs[i].result);
    if (timed.count && !chosen.count)
        result_list_add(&chosen, needs[0].result);
    free(needs);
    groups_free(&groups);
    result_list_free(&timed);
    return chosen;
}

void explanations_add(struct explanations *all, const struct result *result,
                      const struct evidence *evidence, bool named)
{
    *APPEND(all->items, all->count) = (struct explanation){
        result, *evidence, find_causes(evidence), .is_negligible = !named && is_negligible(result)};
}

/* A difference. */

static const char *io_of(const struct result *result)
{
    const char *used = result->summary.text[METRIC_IO];
    return used && equal(result->values[PARAM_IO], "default") ? used : result->values[PARAM_IO];
}

static const char *describe_difference(const struct explanation *slow, const struct result *partner,
                                       const struct evidence *fast)
{
    static const char *const places[ACTIVITY_COUNT] = {
        "in system calls", "on locks",    "waiting for messages",           "on the exchange",
        "in the codec",    "on metadata", "in the library's own computing", "on the sync"};
    const struct profile *ours = &slow->evidence.profile, *theirs = &fast->profile;
    int most = 0;
    for (int i = 1; i < ACTIVITY_COUNT; i++)
        if (ours->blamed[i] - theirs->blamed[i] > ours->blamed[most] - theirs->blamed[most])
            most = i;
    struct text text = {0};
    const char *place = places[most];
    if (most == ACTIVITY_LIBRARY && !(slow->evidence.probed && fast->probed))
        place = isnan(slow->evidence.figures.number[METRIC_CALL_S] +
                      fast->figures.number[METRIC_CALL_S])
                    ? "in the transfer"
                    : "outside system calls";
    text_printf(&text, "%s takes %.1f times as long as %s", io_of(slow->result),
                result_mib_s(partner) / result_mib_s(slow->result), io_of(partner));
    if (slow->evidence.probed && fast->probed &&
        ours->seconds / slow->evidence.bytes < SAME_WITHIN * theirs->seconds / fast->bytes) {
        text_printf(&text, " in the run, but not under the probes (%s against %s)",
                    format_seconds(ours->seconds).text, format_seconds(theirs->seconds).text);
        return intern_text(&text);
    }
    text_printf(&text, ": it spends %s %s against %s", format_seconds(ours->blamed[most]).text,
                place, format_seconds(theirs->blamed[most]).text);
    const char *our_calls = describe_calls(ours, SIZE_CLASSES);
    const char *their_calls = describe_calls(theirs, SIZE_CLASSES);
    if (sum_classes(ours->calls, 0, SIZE_CLASSES) > 0 && !equal(our_calls, their_calls))
        text_printf(&text, ", and makes %s against %s", our_calls, their_calls);
    if (ours->locks > 2 * theirs->locks)
        text_printf(&text, ", under %.0f locks against %.0f", ours->locks, theirs->locks);
    return intern_text(&text);
}

void explanations_compare(struct explanations *all, const struct results *run, const char *profiles)
{
    struct result_list cases = all_cases(run);
    all->shown = varying_params(&cases);
    result_list_free(&cases);
    for (struct explanation *each = all->items; each < all->items + all->count; each++) {
        const struct result *partner = io_partner(run, each->result);
        if (!partner || result_mib_s(partner) < NOTABLY_SLOWER * result_mib_s(each->result))
            continue;
        struct evidence fast;
        if (each->evidence.probed)
            evidence_load(run, profiles, partner, &fast);
        else
            evidence_of_result(run, partner, NULL, &fast);
        each->difference = describe_difference(each, partner, &fast);
    }
}

void explanations_load(const struct results *run, const struct result_list *cases,
                       struct explanations *all)
{
    struct result_list ranked = most_in_need(cases, SIZE_MAX);
    for (size_t i = 0; i < ranked.count && all->count < MOST_IN_REPORT; i++) {
        struct evidence evidence;
        if (access(intern_format("%s/%s.yaml", profile_folder(run), ranked.items[i]->id), F_OK))
            continue;
        evidence_load(run, profile_folder(run), ranked.items[i], &evidence);
        if (evidence.probed)
            explanations_add(all, ranked.items[i], &evidence, false);
    }
    result_list_free(&ranked);
    if (!all->count)
        return;
    explanations_compare(all, run, profile_folder(run));
    explanations_prescribe(all, run, profile_folder(run));
}

/* The slowest of several is named by what sets it apart. */
const char *describe_leading_cause(const struct results *run, const struct result_list *cases)
{
    struct result_list first = most_in_need(cases, 1);
    const struct result *result = first.count ? first.items[0] : NULL;
    result_list_free(&first);
    if (!result || is_negligible(result))
        return NULL;
    struct evidence evidence;
    evidence_load(run, profile_folder(run), result, &evidence);
    struct causes causes = find_causes(&evidence);
    if (!causes.count || causes.items[0].tag == CAUSE_AT_THE_LIMIT)
        return NULL;
    const struct cause *cause = &causes.items[0];
    const char *values = describe_values(
        result->values, params_common(varying_params(cases), changed_params(result->values)));
    const char *gist = cause_name(cause->tag);
    if (cause->tag == CAUSE_SMALL_CALLS)
        gist = intern_format("small calls (%s)", describe_calls(&evidence.profile, SIZE_CLASSES));
    else if (cause->tag == CAUSE_STRAGGLER)
        gist = intern_format("a straggler (rank %.0f)", evidence.profile.busiest_rank);
    else if (cause->tag == CAUSE_LIBRARY_CPU && !evidence.probed)
        gist = "library cpu or exchange";
    return intern_format("%s%s: %s, %.0f%% of the time. `bench explain` says more.",
                         *values ? "With " : "The leading cause", values, gist, 100 * cause->share);
}
