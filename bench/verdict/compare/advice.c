/* The closing sentences of a comparison. */
#include "bench/verdict/compare/report.h"

#include "bench/case/table/table.h"
#include "bench/verdict/compare/caveats.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

/* The findings of one value of the axis, or of all. */
struct score {
    size_t pairs, verdicts[VERDICT_COUNT];
    size_t baseline_failures, other_failures; /* where the partner worked */
    size_t baseline_unsound, other_unsound;   /* by a warning that the partner lacks */
    double log_speedups;
    const struct finding *first, *most_faster, *most_slower;
    bool beyond_chance; /* some difference holds even allowing for the number of pairs */
};

static bool is_less_sound(const struct result *result, const struct result *partner)
{
    for (const char *const *tag = unsound_tags; *tag; tag++)
        if (result_warns(result, *tag) && !result_warns(partner, *tag))
            return true;
    return false;
}

static void score_add(struct score *score, const struct finding *finding)
{
    enum speed_verdict verdict = finding->contrast.verdict;
    double speedup = finding->contrast.speedup;
    score->first = score->first ? score->first : finding;
    score->pairs++;
    score->verdicts[verdict]++;
    if (verdict == VERDICT_FAILED) {
        score->baseline_failures += finding->other->status == STATUS_OK;
        score->other_failures += finding->baseline->status == STATUS_OK;
        return;
    }
    score->baseline_unsound += is_less_sound(finding->baseline, finding->other);
    score->other_unsound += is_less_sound(finding->other, finding->baseline);
    score->log_speedups += log(speedup);
    if (verdict == VERDICT_FASTER &&
        (!score->most_faster || speedup > score->most_faster->contrast.speedup))
        score->most_faster = finding;
    if (verdict == VERDICT_SLOWER &&
        (!score->most_slower || speedup < score->most_slower->contrast.speedup))
        score->most_slower = finding;
    if (verdict == VERDICT_FASTER || verdict == VERDICT_SLOWER)
        score->beyond_chance |= finding->stands_alone;
}

static bool leads(const struct score *score, const struct score *leader)
{
    if (!score->most_faster || !leader->most_faster)
        return score->most_faster;
    if (!score->other_failures != !leader->other_failures)
        return !score->other_failures;
    return score->log_speedups / (double)score->pairs >
           leader->log_speedups / (double)leader->pairs;
}

/* The value that gains most over the baseline, if any does. Adds those that only ever lose to
 * `losers`. Each value's findings are adjacent. */
static struct score best_challenger(const struct comparison *comparison, size_t *values,
                                    struct text *losers)
{
    struct score leader = {0}, score = {0};
    for (size_t i = 0; i < comparison->count; i++) {
        const struct finding *finding = &comparison->findings[i];
        const char *name = side_name(comparison, finding, false);
        score_add(&score, finding);
        if (i + 1 < comparison->count &&
            (comparison->old_folder || equal(name, side_name(comparison, finding + 1, false))))
            continue;
        leader = leads(&score, &leader) ? score : leader;
        if (score.most_slower && !score.most_faster && score.beyond_chance) {
            text_separate(losers, ", ");
            text_add(losers, name);
        }
        score = (struct score){0};
        ++*values;
    }
    return leader;
}

/* "io=romio", or "the new run". Interned. */
static const char *subject(const struct comparison *comparison, const struct finding *finding,
                           bool baseline)
{
    if (comparison->old_folder)
        return baseline ? "the old run" : "the new run";
    struct axes axes = request_axes(&comparison->request);
    return describe_combination(&axes, (baseline ? finding->baseline : finding->other)->values);
}

/* " in 3 of 8 pairs, by up to 2.10 times (decomp=cols)" */
static void add_extent(const struct comparison *comparison, size_t count, size_t pairs,
                       const struct finding *largest, struct text *advice)
{
    double speedup = largest->contrast.speedup;
    const char *where = describe_values(largest->values, comparison->shown);
    if (pairs > 1)
        text_printf(advice, " in %zu of %zu pairs", count, pairs);
    text_printf(advice, ", by %s%.2f times", count > 1 ? "up to " : "", fmax(speedup, 1 / speedup));
    if (*where)
        text_printf(advice, " (%s)", where);
}

static void add_winner(const struct comparison *comparison, const struct score *score,
                       const char *baseline, const char *other, struct text *advice)
{
    bool gains = score->most_faster, mixed = gains && score->most_slower;
    bool winner_fails = gains ? score->other_failures : score->baseline_failures;
    struct axes axes = request_axes(&comparison->request);
    bool ignored =
        is_ignored_setting(gains ? score->most_faster->other : score->most_slower->baseline, &axes);
    size_t unsound = gains ? score->other_unsound : score->baseline_unsound;
    if (comparison->old_folder)
        text_printf(advice, "The new run is %s", gains ? "faster" : "slower");
    else if (mixed || winner_fails || unsound || ignored || !score->beyond_chance)
        text_printf(advice, "%s%s is faster than %s", mixed ? "It depends on the case: " : "",
                    gains ? other : baseline, gains ? baseline : other);
    else
        text_printf(advice, "Prefer %s: it is faster than %s", gains ? other : baseline,
                    gains ? baseline : other);
    add_extent(comparison, score->verdicts[gains ? VERDICT_FASTER : VERDICT_SLOWER], score->pairs,
               gains ? score->most_faster : score->most_slower, advice);
    if (mixed) {
        text_add(advice, ", but slower");
        add_extent(comparison, score->verdicts[VERDICT_SLOWER], score->pairs, score->most_slower,
                   advice);
    }
    text_add(advice, ".");
    if (unsound)
        text_printf(advice, " Beware: %s leaks or is unstable in %zu pair%s.",
                    gains ? other : baseline, unsound, plural(unsound));
    if (!score->beyond_chance)
        text_printf(advice, " Among %zu pairs that may be chance: repeat the run before you act.",
                    comparison->count);
}

static void add_outcome(const struct comparison *comparison, const struct score *all,
                        struct text *advice)
{
    size_t values = 0;
    struct text losers = {0};
    struct score leader = best_challenger(comparison, &values, &losers);
    const struct score *score = leader.first ? &leader : all;
    if (!score->first)
        return;
    const char *baseline = subject(comparison, score->first, true);
    const char *other =
        leader.first || values == 1 ? subject(comparison, score->first, false) : "the other values";
    size_t same = all->verdicts[VERDICT_SAME], unclear = all->verdicts[VERDICT_UNCLEAR];
    if (score->most_faster || score->most_slower)
        add_winner(comparison, score, baseline, other, advice);
    else if (same && !unclear)
        text_printf(advice, "There is nothing to choose in speed: %s and %s are within 5%%.",
                    baseline, other);
    else if (unclear)
        text_printf(advice, "The measurements cannot tell %s from %s.", baseline, other);
    if (leader.first && losers.length)
        text_printf(advice, " Slower than %s: %s.", baseline, text_string(&losers));
    text_free(&losers);
}

static void add_failures(const struct comparison *comparison, const struct score *all,
                         struct text *advice)
{
    const struct finding *example = NULL;
    for (size_t i = comparison->count; i--;) {
        const struct finding *finding = &comparison->findings[i];
        bool telling = all->other_failures
                           ? finding->baseline->status == STATUS_OK
                           : !all->baseline_failures || finding->other->status == STATUS_OK;
        if (finding->contrast.verdict == VERDICT_FAILED && telling)
            example = finding;
    }
    if (!example)
        return;
    size_t failed = all->verdicts[VERDICT_FAILED];
    bool blames_baseline = !all->other_failures;
    const char *where = describe_values(example->values, comparison->shown);
    text_separate(advice, " ");
    text_printf(advice, "%zu pair%s had a failure: beware of %s%s%s (%s).", failed, plural(failed),
                subject(comparison, example, blames_baseline), *where ? " with " : "", where,
                status_name((blames_baseline ? example->baseline : example->other)->status));
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Speaks for the middle one of the unclear pairs. */
static void add_unclear(const struct comparison *comparison, size_t unclear, struct text *advice)
{
    double *factors = xcalloc(unclear, sizeof *factors), *rounds = xcalloc(unclear, sizeof *rounds);
    size_t count = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        const struct finding *finding = &comparison->findings[i];
        if (finding->contrast.verdict == VERDICT_UNCLEAR && !isnan(finding->contrast.detectable)) {
            factors[count] = finding->contrast.detectable;
            rounds[count++] = finding->rounds_needed ? (double)finding->rounds_needed : INFINITY;
        }
    }
    qsort(factors, count, sizeof *factors, compare_doubles);
    qsort(rounds, count, sizeof *rounds, compare_doubles);
    text_printf(advice, " %zu pair%s unclear", unclear, unclear == 1 ? " is" : "s are");
    if (!count)
        text_add(advice, " for want of rounds: repeat with --set rounds=12.");
    else
        text_printf(advice, ": a difference below %.2f times could hide there", factors[count / 2]);
    if (count && isfinite(rounds[(count - 1) / 2]))
        text_printf(advice, ", and --set rounds=%.0f would settle %s", rounds[(count - 1) / 2],
                    count == 1 ? "it" : "about half of them");
    text_add(advice, count ? "." : "");
    free(factors);
    free(rounds);
}

const char *comparison_advice(const struct comparison *comparison)
{
    struct score all = {0};
    struct text advice = {0};
    struct result_list sides = {0};
    size_t changed = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        changed += input_has_changed(&comparison->findings[i]);
        score_add(&all, &comparison->findings[i]);
        result_list_add(&sides, comparison->findings[i].baseline);
        result_list_add(&sides, comparison->findings[i].other);
    }
    add_outcome(comparison, &all, &advice);
    if (changed)
        add_sentence(&advice,
                     "Beware: in %zu pair%s the workload or map has changed, so the two runs did "
                     "different work.",
                     changed, plural(changed));
    add_failures(comparison, &all, &advice);
    if (comparison->request.limit == 0 && all.verdicts[VERDICT_UNCLEAR])
        add_unclear(comparison, all.verdicts[VERDICT_UNCLEAR], &advice);
    struct axes axes = request_axes(&comparison->request);
    add_caveats(&sides, &axes, &advice);
    result_list_free(&sides);
    return intern_text(&advice);
}
