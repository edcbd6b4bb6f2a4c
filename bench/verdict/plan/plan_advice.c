/* From a plan's rows to what to do. */
#include "bench/verdict/compare/verdict.h"
#include "bench/verdict/plan/plan.h"
#include "kernels/base/memory.h"

#include <math.h>

/* How far beyond the largest measured size a plan has been checked; see docs/performance.md. */
#define MOST_TRUSTED_GROWTH 4
/* Bounds that are closer than this need no further run, and nor does such a part of them. */
#define NARROW_SPAN 2
#define NARROW_PART 1.25
enum { ROUNDS_ADVISED = 12 };

/* Cases that differ in these stand for different programs, and each gets its own advice. */
#define PROGRAM_PARAMS PARAM_SET(PARAM_WORKLOAD, PARAM_SOURCE, PARAM_RECORDING)

/* The page cache helps an output that fits into it, and only such a one. */
static bool suits_size(const struct forecast *forecast)
{
    return is_direct(forecast->nearest) == forecast->beyond_memory;
}

/* The advice is for the first workload that writes, at its most ranks. Among its targets, one that
 * fits and whose time is that of storage comes before a faster one. */
static bool is_better_advice(const struct plan *plan, const struct forecast *a,
                             const struct forecast *b)
{
    if (forecast_is_usable(a) != forecast_is_usable(b))
        return forecast_is_usable(a);
    if (is_write(a->nearest) != is_write(b->nearest))
        return is_write(a->nearest);
    struct param_set work = params_without(plan->workload_shown, PLACEMENT_PARAMS);
    if (!cases_agree(a->nearest, b->nearest, params_without(work, PARAM_SET(PARAM_DIRECT))))
        return false;
    const int leads[] = {a->ranks - b->ranks, (int)a->fit - (int)b->fit,
                         forecast_count(b, SEVERITY_DOUBT) - forecast_count(a, SEVERITY_DOUBT),
                         suits_size(a) - suits_size(b)};
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (leads[i])
            return leads[i] > 0;
    return a->fit == FIT_NO ? a->need_bytes / a->capacity_bytes < b->need_bytes / b->capacity_bytes
                            : a->time.time_s < b->time.time_s;
}

static double least_s(const struct forecast *forecast)
{
    return fmin(forecast->time.low_s, forecast->time.time_s);
}

static double most_s(const struct forecast *forecast)
{
    return fmax(forecast->time.high_s, forecast->time.time_s);
}

/* Adds what would narrow this time, if it is wide. */
static void narrow(const struct plan *plan, const struct forecast *part, struct further_run *run)
{
    double wanted = (double)plan->request->bytes, measured = (double)part->nearest->bytes;
    double span = most_s(part) / least_s(part);
    if (span < NARROW_SPAN)
        return;
    if (part->placement_span > NARROW_PART) {
        run->ranks = part->ranks;
        run->nodes = part->nodes;
        if (span / part->placement_span < NARROW_SPAN)
            return;
    }
    if (part->caveats[CAVEAT_SIZE])
        run->bytes = fmin(wanted, fmax(wanted / MOST_TRUSTED_GROWTH, 2 * measured));
    if (!part->caveats[CAVEAT_SIZE] || part->time.few_rounds || part->time.doubt > log(NARROW_PART))
        run->rounds = (int)fmax(ROUNDS_ADVISED, 2 * part->nearest->time.rounds);
}

/* Whether both are usable, and do the same work on the same ranks on different targets. */
static bool are_rivals(const struct plan *plan, const struct forecast *a, const struct forecast *b)
{
    return cases_agree(a->nearest, b->nearest,
                       params_without(plan->workload_shown, PLACEMENT_PARAMS)) &&
           a->ranks == b->ranks && target_of(a->nearest) != target_of(b->nearest) &&
           forecast_is_usable(a) && forecast_is_usable(b);
}

/* Staging is one more thing to go wrong, so the program must surely wait less for it. The copy can
 * run while the program computes, but has to end before the next output, unless the other way is
 * surely slower still. */
static enum staging judge_staging(const struct plan_row *staged, const struct forecast *direct,
                                  double every_s)
{
    const struct forecast *write = &staged->forecast;
    if (write->fit == FIT_NO)
        return STAGING_NO_ROOM;
    if (direct->fit == FIT_NO)
        return STAGING_PAYS;
    int doubts = forecast_count(write, SEVERITY_DOUBT) - forecast_count(direct, SEVERITY_DOUBT);
    if (doubts > 0)
        return STAGING_DOUBTFUL;
    double both_s = most_s(write) + most_s(&staged->drain);
    if (both_s > every_s && both_s >= least_s(direct))
        return STAGING_LAGS;
    return direct->time.low_s > GAIN_THAT_MATTERS * write->time.high_s ? STAGING_PAYS
                                                                       : STAGING_NO_SURE_GAIN;
}

/* Outputs that cannot be copied away are better written where they fit, as with compression. */
static void avoid_stranding(const struct plan *plan, struct plan_advice *advice)
{
    const struct plan_row *local = advice->row;
    for (const struct plan_row *other = plan->rows; other < plan->rows + plan->count; other++)
        if (local->drain.nearest && !is_staged(local) && other->forecast.fit == FIT_YES &&
            are_rivals(plan, &local->forecast, &other->forecast) &&
            target_of(local->drain.nearest) == target_of(other->forecast.nearest))
            advice->row = other;
    advice->stranded = advice->row == local ? NULL : local;
}

/* Sets the best row against the other way to the same shared target. */
static void choose_way(const struct plan *plan, struct plan_advice *advice)
{
    for (const struct plan_row *other = plan->rows; other < plan->rows + plan->count; other++) {
        const struct plan_row *staged = is_staged(advice->row) ? advice->row : other;
        const struct plan_row *direct = staged == other ? advice->row : other;
        if (is_staged(staged) && are_rivals(plan, &staged->forecast, &direct->forecast) &&
            target_of(staged->drain.nearest) == target_of(direct->forecast.nearest) &&
            (!advice->staged ||
             is_better_advice(plan, &staged->forecast, &advice->staged->forecast))) {
            advice->staged = staged;
            advice->direct = direct;
        }
    }
    if (!advice->staged)
        return;
    advice->staging =
        judge_staging(advice->staged, &advice->direct->forecast, plan->request->every_s);
    advice->row = advice->staging == STAGING_PAYS ? advice->staged : advice->direct;
}

/* So that nobody takes a faster target that is too small, or trusts a lead that is none. */
static void find_rivals(const struct plan *plan, struct plan_advice *advice)
{
    const struct forecast *best = &advice->row->forecast;
    for (const struct plan_row *row = plan->rows; row < plan->rows + plan->count; row++) {
        const struct forecast *rival = &row->forecast;
        bool as_fast =
            advice->verdict == PLAN_USE && rival->time.low_s <= best->time.high_s &&
            forecast_count(rival, SEVERITY_DOUBT) <= forecast_count(best, SEVERITY_DOUBT);
        bool other_way = row == advice->staged || row == advice->direct || row == advice->stranded;
        if (are_rivals(plan, rival, best) && (rival->fit == FIT_NO || (as_fast && !other_way)))
            *APPEND(advice->rivals, advice->rival_count) = rival;
    }
}

/* Wide bounds still settle the matter when even the upper one keeps up with the interval. */
static void decide(const struct plan *plan, struct plan_advice *advice)
{
    avoid_stranding(plan, advice);
    choose_way(plan, advice);
    const struct forecast *best = &advice->row->forecast, *drain = &advice->row->drain;
    double every_s = plan->request->every_s, longest_s = most_s(best) + most_s(drain);
    advice->verdict = !forecast_is_usable(best)                               ? PLAN_FAILED
                      : best->fit == FIT_NO                                   ? PLAN_NO_ROOM
                      : best->caveats[CAVEAT_WIDE] && !(longest_s <= every_s) ? PLAN_CANNOT_TELL
                                                                              : PLAN_USE;
    find_rivals(plan, advice);
    if (advice->verdict <= PLAN_CANNOT_TELL || best->clearance == CLEARANCE_REFUSED)
        advice->check = best->check;
    if (advice->verdict > PLAN_CANNOT_TELL)
        return;
    if (longest_s > every_s)
        advice->pace = least_s(best) + least_s(drain) > every_s ? PACE_LOST : PACE_DOUBTFUL;
    if (advice->staged && advice->staging != STAGING_NO_ROOM &&
        advice->staging != STAGING_DOUBTFUL) {
        narrow(plan, &advice->staged->drain, &advice->further);
        narrow(plan, &advice->staged->forecast, &advice->further);
        narrow(plan, &advice->direct->forecast, &advice->further);
    }
    narrow(plan, best, &advice->further);
}

void plan_advise(struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct plan_row *row = &plan->rows[i];
        size_t at = 0;
        while (at < plan->advice_count && !cases_agree(plan->advice[at].row->forecast.nearest,
                                                       row->forecast.nearest, PROGRAM_PARAMS))
            at++;
        if (at == plan->advice_count)
            APPEND(plan->advice, plan->advice_count)->row = row;
        else if (is_better_advice(plan, &row->forecast, &plan->advice[at].row->forecast))
            plan->advice[at].row = row;
    }
    for (size_t i = 0; i < plan->advice_count; i++)
        decide(plan, &plan->advice[i]);
}
