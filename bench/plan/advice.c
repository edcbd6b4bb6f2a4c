/* The closing sentences of a plan. */
#include "bench/plan/report.h"

#include "bench/plan/words.h"
#include "bench/table/table.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <math.h>

static bool is_write(const struct forecast *forecast)
{
    return equal(forecast->source->values[PARAM_KERNEL], "write");
}

/* The advice is for the first workload that writes, at its most ranks. Among its targets, one that
 * fits and whose time is that of storage comes before a faster one. */
static bool is_better_advice(const struct plan *plan, const struct forecast *a,
                             const struct forecast *b)
{
    if (is_write(a) != is_write(b))
        return is_write(a);
    struct param_set workload = params_without(plan->workload_shown, PLACEMENT_PARAMS);
    if (describe_values(a->source->values, workload) !=
        describe_values(b->source->values, workload))
        return false;
    const int leads[] = {a->ranks - b->ranks, (int)a->fit - (int)b->fit,
                         b->caveats[CAVEAT_CACHE] - a->caveats[CAVEAT_CACHE]};
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (leads[i])
            return leads[i] > 0;
    return a->fit == FIT_NO ? a->need_bytes / a->capacity_bytes < b->need_bytes / b->capacity_bytes
                            : a->time.time_s < b->time.time_s;
}

static void add_recommendation(const struct plan *plan, const struct plan_row *row,
                               struct text *advice)
{
    const struct forecast *forecast = &row->forecast;
    const char *tunables = tunables_words(plan, forecast);
    double every_s = plan->request->every_s;
    text_printf(advice, "use %s%s%s: one %s takes %s", target_name_of(forecast),
                *tunables ? " with " : "", tunables, forecast->source->values[PARAM_KERNEL],
                duration_words(&forecast->time));
    if (!isnan(every_s))
        text_printf(advice, " (%s of the interval)", share_words(&forecast->time, every_s));
    text_printf(advice, ", and the files take %s%s.", bytes_words(forecast, forecast->need_bytes),
                forecast->fit == FIT_UNKNOWN ? " (give --capacity to check that)" : "");
    if (row->drain.source)
        text_printf(advice, " Draining to %s adds %s.", target_name_of(&row->drain),
                    duration_words(&row->drain.time));
    if (row->drain.source && row->drain.fit == FIT_NO)
        text_printf(advice, " %s has no room for all the copies.", target_name_of(&row->drain));
    if (forecast->time.low_s + row->drain.time.low_s > every_s)
        text_add(advice, " That cannot keep up with the interval.");
    else if (fmax(forecast->time.high_s, forecast->time.time_s) +
                 fmax(row->drain.time.high_s, row->drain.time.time_s) >
             every_s)
        text_add(advice, " That may not keep up with the interval.");
    if (forecast->caveats[CAVEAT_CACHE])
        text_add(advice, " The page cache may explain this time.");
    if (forecast->time.basis == BASIS_EXTRAPOLATED)
        text_add(advice, " Measure nearer to this size and these ranks to narrow the bounds.");
}

void plan_print_advice(const struct plan *plan, FILE *out)
{
    const struct plan_row *best = NULL;
    for (const struct plan_row *row = plan->rows; row < plan->rows + plan->count; row++)
        if (forecast_has_time(&row->forecast) && !row->forecast.caveats[CAVEAT_FAILED] &&
            (!best || is_better_advice(plan, &row->forecast, &best->forecast)))
            best = row;
    if (!best) {
        print_line(out,
                   "Every choice of tunables failed somewhere: see bench shrink for the cause.");
        return;
    }
    const struct forecast *forecast = &best->forecast;
    const char *workload = describe_values(forecast->source->values, plan->workload_shown);
    struct text advice = {0};
    text_printf(&advice, "For %s on %d rank%s%s%s, ",
                format_bytes((double)plan->request->bytes).text, forecast->ranks,
                plural((size_t)forecast->ranks), *workload ? " with " : "", workload);
    if (forecast->fit == FIT_NO)
        text_printf(&advice,
                    "no target has room. The nearest is %s, which has %s of the %s needed: keep "
                    "fewer copies, %sor get more space.",
                    target_name_of(forecast), format_bytes(forecast->capacity_bytes).text,
                    bytes_words(forecast, forecast->need_bytes),
                    forecast->ratio > 1 ? "" : "compress, ");
    else
        add_recommendation(plan, best, &advice);
    if (forecast->caveats[CAVEAT_WINDOW] || forecast->caveats[CAVEAT_PADDING])
        text_add(&advice, " The space is uncertain: measure a larger shape.");
    print_line(out, "%s", text_string(&advice));
    text_free(&advice);
}
