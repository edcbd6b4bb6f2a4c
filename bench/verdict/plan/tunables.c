#include "bench/verdict/plan/tunables.h"

#include "bench/verdict/compare/verdict.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The one tunable in which two cases differ, where it applies to both; or NO_AXIS. */
static int sole_difference(const struct result *a, const struct result *b)
{
    int found = NO_AXIS;
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (!(params[id].flags & PARAM_TUNABLE) || a->values[id] == b->values[id] ||
            (!empty_is_a_value(id) && (!*a->values[id] || !*b->values[id])))
            continue;
        if (found != NO_AXIS)
            return NO_AXIS;
        found = id;
    }
    return found;
}

static void add_suspects(const struct result *failure, const struct result_list *same_work,
                         struct suspects *suspects)
{
    struct param_set blamed = {0};
    for (size_t i = 0; i < same_work->count; i++) {
        const struct result *rival = same_work->items[i];
        int id = rival->status == STATUS_OK ? sole_difference(failure, rival) : NO_AXIS;
        if (id == NO_AXIS || blamed.has[id])
            continue;
        blamed.has[id] = true;
        *APPEND(suspects->items, suspects->count) = (struct suspect){id, failure};
    }
}

struct suspects find_suspects(const struct results *run)
{
    struct suspects suspects = {0};
    struct result_list cases = all_cases(run);
    struct groups workloads = group_by(&cases, work_params());
    for (size_t i = 0; i < workloads.count; i++)
        for (size_t j = 0; j < workloads.items[i].count; j++)
            if (result_has_failed(workloads.items[i].items[j]))
                add_suspects(workloads.items[i].items[j], &workloads.items[i], &suspects);
    groups_free(&workloads);
    result_list_free(&cases);
    return suspects;
}

static int departures(const struct forecast *forecast, const struct demand *demand)
{
    int count = 0;
    for (int id = 0; id < PARAM_COUNT; id++)
        count += demand->chosen.has[id] && is_changed(forecast->nearest->values, id);
    return count;
}

static bool clearly_gains(const struct forecast *candidate, const struct forecast *usual)
{
    const struct estimate *own = &candidate->nearest->time, *other = &usual->nearest->time;
    struct estimate after = estimate_scaled(own, candidate->unscaled_s / own->mean_s);
    struct estimate before = estimate_scaled(other, usual->unscaled_s / other->mean_s);
    return judge_candidate("", &before, "", &after, 1).decision == DECISION_USE;
}

/* Above 0 if `a` comes first for a reason other than speed: tunables must be safe, work, fit or
 * come nearest to it, and have been measured near the demand, over enough rounds. */
static int merit_over(const struct forecast *a, const struct forecast *b)
{
    const int leads[] = {
        !isnan(a->time.time_s) - !isnan(b->time.time_s),
        (b->clearance == CLEARANCE_REFUSED) - (a->clearance == CLEARANCE_REFUSED),
        !a->failure - !b->failure,
        forecast_count(b, SEVERITY_VOID) - forecast_count(a, SEVERITY_VOID),
        !a->caveats[CAVEAT_FAILED_LARGER] - !b->caveats[CAVEAT_FAILED_LARGER],
        !a->caveats[CAVEAT_UNVERIFIED] - !b->caveats[CAVEAT_UNVERIFIED],
        !a->caveats[CAVEAT_RATIO] - !b->caveats[CAVEAT_RATIO],
        (int)a->fit - (int)b->fit,
        a->fit == FIT_NO ? (a->need_bytes < b->need_bytes) - (a->need_bytes > b->need_bytes) : 0,
        forecast_count(b, SEVERITY_DOUBT) - forecast_count(a, SEVERITY_DOUBT),
        (int)lround(b->distance - a->distance),
        !a->caveats[CAVEAT_FEW_ROUNDS] - !b->caveats[CAVEAT_FEW_ROUNDS],
    };
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (leads[i])
            return leads[i];
    return 0;
}

/* As in a verdict, a default stays unless leaving it surely gains. Speed is that of the measured
 * placement, since carrying a time on multiplies its noise. */
static bool is_better(const struct forecast *a, const struct forecast *b,
                      const struct demand *demand)
{
    int merit = merit_over(a, b), more = departures(a, demand) - departures(b, demand);
    if (merit || isnan(a->time.time_s))
        return merit > 0;
    return !more      ? a->unscaled_s < b->unscaled_s
           : more > 0 ? clearly_gains(a, b)
                      : !clearly_gains(b, a);
}

/* A value that is no surer than its rival's is not worth the risk of a change. */
static void choose_advised(struct forecast *best, const struct forecast *all, size_t count,
                           const struct demand *demand)
{
    const char *values[PARAM_COUNT];
    struct forecast fewer = *best;
    memcpy(values, best->nearest->values, sizeof values);
    for (const struct forecast *rival = all; rival < all + count; rival++) {
        int id = sole_difference(best->nearest, rival->nearest);
        if (id != NO_AXIS && !merit_over(best, rival) && !clearly_gains(best, rival))
            values[id] = "";
    }
    forecast_check(&fewer, values, demand);
    bool whole = best->clearance == CLEARANCE_REFUSED || fewer.clearance == CLEARANCE_REFUSED;
    *best = whole ? *best : fewer;
    best->advised =
        params_common(tunable_params(), changed_params(whole ? best->nearest->values : values));
}

struct forecast forecast_best_tunables(const struct result_list *cases,
                                       const struct storage *storage, const struct demand *demand)
{
    struct groups choices = group_by(cases, tunable_params());
    struct demand placed = *demand;
    place_demand(cases, storage, &placed);
    struct forecast *all = xcalloc(choices.count, sizeof *all);
    for (size_t i = 0; i < choices.count; i++)
        all[i] = forecast_tunables(&choices.items[i], storage, &placed, (int)choices.count);
    struct forecast best = all[0];
    for (size_t i = 1; i < choices.count; i++)
        best = is_better(&all[i], &best, demand) ? all[i] : best;
    double fastest_s = best.clearance == CLEARANCE_REFUSED ? 0 : best.unscaled_s;
    for (const struct forecast *each = all; each < all + choices.count; each++) {
        if (each->clearance == CLEARANCE_REFUSED && each->unscaled_s < fastest_s) {
            fastest_s = each->unscaled_s;
            best.refused = each->nearest;
            best.refusal = each->check;
        }
    }
    if (best.nearest && !isnan(best.time.time_s))
        choose_advised(&best, all, choices.count, demand);
    best.failure = best.failure ? best.failure : first_failure(cases);
    free(all);
    groups_free(&choices);
    return best;
}
