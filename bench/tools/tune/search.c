#include "bench/tools/tune/search.h"

#include "bench/case/params/param_set.h"
#include "bench/case/system/clock.h"
#include "bench/case/table/table.h"
#include "bench/verdict/explain/remedies.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

/* A change must win by this much to be built upon. */
#define LEAST_SPEEDUP 1.05
#define MENDING_SPEEDUP 2.0
/* Of the default. A longer pass leaves no time for the search and for its fresh rounds. */
#define PASSES_IN_BUDGET 6
#define CONFIRMATION_FRACTION 0.5 /* unless its fewest rounds need more */

/* After each round, only so many go on, and only those within this factor of the fastest. */
static const struct {
    size_t most;
    double within;
} cuts[] = {{4, 1.6}, {2, 1.25}};

enum { SEARCH_ROUNDS = sizeof cuts / sizeof cuts[0] + 1, MOST_FAILURES_TOLD = 4 };

/* Each step changes the best case so far. */
struct climb {
    struct tuning *tuning;
    struct measurement *best;
    bool same_program;              /* only what a job script or the file system can set */
    struct measurements candidates; /* for the next step */
};

static double seconds_of(const struct measurement *measurement)
{
    bool correct = measurement->rounds_done && measurement->is.status == STATUS_OK &&
                   !has_failed(STATUS_OK, &measurement->warnings);
    return correct ? measurement_estimate(measurement).typical_s : INFINITY;
}

static int by_speed(const void *a, const void *b)
{
    double left = seconds_of(*(struct measurement *const *)a),
           right = seconds_of(*(struct measurement *const *)b);
    return (left > right) - (left < right);
}

static bool is_refused(struct tuning *tuning, const struct measurement *measurement)
{
    return tuning_judge(tuning, &measurement->is).clearance == CLEARANCE_REFUSED;
}

/* Proposing. */

static struct evidence evidence_of(const struct run *run, const struct measurement *measurement)
{
    struct result result = measurement_result(measurement, 0);
    struct evidence evidence = {
        .values = measurement->is.values,
        .figures = result.summary,
        .bytes = (double)measurement->is.pass_bytes,
        .flavour = mpi_flavour,
        .osts = osts_of_target(run->manifest, measurement->is.values[PARAM_TARGET])};
    evidence_add_passes(&evidence, node_find(run->profiles, measurement->is.id));
    result_free(&result);
    return evidence;
}

/* The config's choice of components and calls is only where the search starts, and its striping
 * must beat the folder's own. */
static bool overrules_config(const struct climb *climb, const struct variant *changed)
{
    struct param_set open = PARAM_SET(PARAM_ACCESS, PARAM_IO, PARAM_FCOLL, PARAM_HINTS, PARAM_MCA);
    struct variant base = variant_of(&climb->best->is);
    for (int id = 0; id < PARAM_COUNT; id++)
        if (!open.has[id] && changed->given[id] != base.given[id] &&
            config_sets(climb->tuning->config, id) &&
            !(params[id].flags & PARAM_STRIPING && equal(changed->given[id], "default")))
            return true;
    return false;
}

static void propose(struct climb *climb, const struct remedy *remedy)
{
    struct tuning *tuning = climb->tuning;
    const char *io = climb->best->facts[METRIC_IO];
    struct variant variant = variant_with_remedy(variant_of(&climb->best->is), remedy);
    struct bench_case resolved;
    if (remedy->step == NOT_SEARCHED || overrules_config(climb, &variant))
        return;
    variant = tuning_make_safe(tuning, variant, io);
    if (variant_resolve(&tuning->search, &variant, &resolved, &(struct problem){0}) ||
        (climb->same_program && !keeps_program(tuning, &resolved, io)))
        return;
    /* That is the default by another name. */
    const char *usual_io = tuning_default(tuning)->facts[METRIC_IO];
    if (usual_io && tuning_name(tuning, &resolved) == intern_format("io=%s", usual_io))
        return;
    struct safety safety = tuning_judge(tuning, &resolved);
    if (safety.clearance != CLEARANCE_REFUSED) {
        struct measurement *measurement = trial_add(&tuning->search, &variant, 0);
        if (measurement)
            measurements_add(&climb->candidates, measurement);
    } else if (!tuning->untried && resolved.values[PARAM_IO] != climb->best->is.values[PARAM_IO] &&
               !is_changed(resolved.values, PARAM_FCOLL)) {
        tuning->untried =
            intern_format("%s was not tried. %s", tuning_name(tuning, &resolved), safety.sentence);
    }
}

static void propose_all(struct climb *climb, struct remedies remedies)
{
    for (size_t i = 0; i < remedies.count; i++)
        propose(climb, &remedies.items[i]);
    free(remedies.items);
}

static void propose_for_causes(struct climb *climb)
{
    struct evidence evidence = evidence_of(&climb->tuning->search, climb->best);
    struct causes causes = evidence.probed ? find_causes(&evidence) : (struct causes){0};
    if (causes.count)
        print_line(stderr, "the default: %s", causes.items[0].evidence);
    for (int i = 0; i < causes.count; i++)
        propose_all(climb, remedies_for_cause(&evidence, causes.items[i].tag));
    /* A pass that was cut off leaves no profile, and most of its neighbours would be cut off too.
     */
    if (climb->best->is.status == STATUS_TIMEOUT)
        propose_all(climb, remedies_for_cause(&evidence, CAUSE_LIBRARY_CPU));
}

/* Choosing. */

static bool has_idle_setting(const struct measurement *measurement)
{
    return warnings_find(&measurement->warnings, WARN_IGNORED) ||
           warnings_find(&measurement->warnings, WARN_COMPONENT);
}

/* A case that only adds a setting without effect can win by noise alone. */
static bool is_ineffective(const struct measurement *candidate, const struct measurement *best)
{
    bool differs = candidate->facts[METRIC_IO] != best->facts[METRIC_IO];
    for (int id = 0; id < PARAM_COUNT; id++)
        differs |= id != PARAM_FCOLL && id != PARAM_LABEL && !(params[id].flags & PARAM_MAPPING) &&
                   candidate->is.values[id] != best->is.values[id];
    return !differs && has_idle_setting(candidate) && !has_idle_setting(best);
}

/* Leaves those that work, have an effect and are not known to be unsafe, the fastest first. */
static void sift(const struct climb *climb, struct measurements *cases)
{
    size_t kept = 0;
    for (size_t i = 0; i < cases->count; i++)
        if (isfinite(seconds_of(cases->items[i])) &&
            !is_ineffective(cases->items[i], climb->best) &&
            !is_refused(climb->tuning, cases->items[i]))
            cases->items[kept++] = cases->items[i];
    cases->count = kept;
    if (kept)
        qsort(cases->items, kept, sizeof(struct measurement *), by_speed);
}

static void race(const struct climb *climb, struct measurements *field)
{
    struct run *run = &climb->tuning->search;
    struct measurement *best = climb->best;
    struct measurements leaders = *field;
    for (size_t round = 0; round < SEARCH_ROUNDS && leaders.count && !run->stopped; round++) {
        /* A far lead needs no second look, only the choice among those that have it. */
        bool is_far = round && MENDING_SPEEDUP * seconds_of(leaders.items[0]) < seconds_of(best);
        if (is_far && leaders.count == 1)
            break;
        for (size_t i = 0; i < leaders.count; i++)
            leaders.items[i]->rounds_wanted = round ? leaders.items[i]->rounds_done + 1 : 1;
        /* So that its figure is not only from before the machine changed. */
        if (round && !is_far)
            best->rounds_wanted = best->rounds_done + 1;
        run_execute(run);
        sift(climb, field);
        for (leaders.count = 0;
             round + 1 < SEARCH_ROUNDS && leaders.count < field->count &&
             leaders.count < cuts[round].most &&
             seconds_of(field->items[leaders.count]) <=
                 cuts[round].within * fmin(seconds_of(field->items[0]), seconds_of(best));)
            leaders.count++;
    }
    sift(climb, field);
}

/* Makes the fastest that passes the hazard check the best, if it clearly beats that. */
static void adopt_fastest(struct climb *climb, const struct measurements *sifted)
{
    for (size_t i = 0; i < sifted->count; i++) {
        if (!(seconds_of(sifted->items[i]) * LEAST_SPEEDUP < seconds_of(climb->best)))
            return;
        if (tuning_clears(climb->tuning, &sifted->items[i]->is, false)) {
            climb->best = sifted->items[i];
            return;
        }
    }
}

static struct measurements beating_default(struct tuning *tuning, bool same_program)
{
    struct measurements found = {0};
    for (size_t i = 1; i < tuning->search.measurements.count; i++) {
        struct measurement *tried = tuning->search.measurements.items[i];
        if (seconds_of(tried) * LEAST_SPEEDUP < seconds_of(tuning_default(tuning)) &&
            (!same_program || keeps_program(tuning, &tried->is, tried->facts[METRIC_IO])))
            measurements_add(&found, tried);
    }
    sift(&(struct climb){tuning, .best = tuning_default(tuning)}, &found);
    return found;
}

struct measurements search_runners_up(struct tuning *tuning)
{
    return beating_default(tuning, true);
}

/* From the default to the fastest safe case of all that have run. */
static void start_over(struct climb *climb)
{
    struct measurements found = beating_default(climb->tuning, climb->same_program);
    climb->best = tuning_default(climb->tuning);
    adopt_fastest(climb, &found);
    free(found.items);
}

/* What is far slower than a case that may be advised need not be waited for. */
static void limit_passes(const struct climb *climb)
{
    double usual_s = seconds_of(tuning_default(climb->tuning));
    double pass_s = climb->same_program || isinf(usual_s) ? seconds_of(climb->best) : usual_s;
    if (isfinite(pass_s) && climb->tuning->config->settings.timeout_s == 0)
        climb->tuning->search.settings.timeout_s = 1 + fmin(5 * pass_s, 2 * pass_s + 2);
}

/* Lets the candidates compete. */
static void take_step(struct climb *climb, const char *name)
{
    struct tuning *tuning = climb->tuning;
    struct measurements field = {0};
    struct map seen = {0};
    for (size_t i = 0; i < climb->candidates.count; i++)
        if (climb->candidates.items[i] != climb->best &&
            map_add(&seen, climb->candidates.items[i]->is.id, i) == i)
            measurements_add(&field, climb->candidates.items[i]);
    bool any = field.count;
    limit_passes(climb);
    race(climb, &field);
    /* It may have failed in a later round, or share a setting with one that gave wrong data. */
    if (climb->best != tuning_default(tuning) &&
        (isinf(seconds_of(climb->best)) || is_refused(tuning, climb->best)))
        start_over(climb);
    adopt_fastest(climb, &field);
    if (any && isfinite(seconds_of(climb->best)))
        print_line(
            stderr, "after %s%s: %s a pass with %s", name,
            climb->same_program && !is_replay(climb->best->is.values) ? ", for the program as it is"
                                                                      : "",
            format_seconds(seconds_of(climb->best)).text, tuning_name(tuning, &climb->best->is));
    free(field.items);
    free(climb->candidates.items);
    climb->candidates = (struct measurements){0};
    map_free(&seen);
}

static bool leads_by_far(const struct climb *climb)
{
    return MENDING_SPEEDUP * seconds_of(climb->best) < seconds_of(tuning_default(climb->tuning));
}

/* Whether a remedy has won by far, and left no cause that takes most of the time. Stripes may gain
 * even then, and a small pass is mostly latency. */
static bool is_mended(const struct climb *climb)
{
    const struct bench_case *best = &climb->best->is;
    struct evidence evidence = evidence_of(&climb->tuning->search, climb->best);
    if (!leads_by_far(climb) || best->pass_bytes < 8 * MIB || *best->values[PARAM_SETSTRIPE] ||
        !evidence.probed)
        return false;
    struct causes causes = find_causes(&evidence);
    return causes.count && (causes.items[0].tag >= CAUSE_SYNC || causes.items[0].share < 0.5);
}

/* Only the first step can find a way round a default that fails. */
static void take_all_steps(struct climb *climb)
{
    for (enum tune_step step = STEP_COMPONENTS;
         step < STEP_COUNT && !run_must_stop(&climb->tuning->search) &&
         (step == STEP_COMPONENTS || isfinite(seconds_of(climb->best)));
         step++) {
        struct evidence evidence = evidence_of(&climb->tuning->search, climb->best);
        propose_all(climb, remedies_for_step(&evidence, step));
        take_step(climb, tune_step_name(step));
    }
}

/* Runs the default, and keeps back the time that the confirmation will need. */
static void measure_default(struct tuning *tuning)
{
    struct run *run = &tuning->search;
    const struct settings *wanted = &tuning->confirmation.settings;
    double start = clock_now(), end = tuning->confirmation.deadline;
    if (run->settings.timeout_s == 0)
        run->settings.timeout_s =
            fmax(1, (end - start) / (PASSES_IN_BUDGET + 2 * run->settings.warmup));
    tuning->cutoff_s = run->settings.timeout_s;
    run_execute(run);
    double launch_s = clock_now() - start, pass_s = seconds_of(tuning_default(tuning));
    double round_s = launch_s, least_s = 0;
    if (isfinite(pass_s)) {
        /* The default and two winners; or at least the default without a warm-up, and a winner. */
        round_s = 3 * launch_s + 2 * (wanted->repetitions + wanted->warmup) * pass_s;
        tuning->overhead_s = launch_s - (1 + run->settings.warmup) * pass_s;
        least_s = 1.4 * LEAST_ROUNDS_FOR_INTERVAL * (tuning->overhead_s + pass_s);
    }
    double kept_s =
        fmax(fmin(wanted->rounds * round_s, CONFIRMATION_FRACTION * (end - start)), least_s);
    trials_set_deadline(run, end - fmin(kept_s, 0.7 * (end - start)));
}

static void settle(struct climb *climb)
{
    while (climb->best != tuning_default(climb->tuning) &&
           !tuning_clears(climb->tuning, &climb->best->is, true))
        start_over(climb);
}

static const struct measurement *winner_of(const struct climb *climb)
{
    return isfinite(seconds_of(climb->best)) ? climb->best : NULL;
}

struct tune_winners tune_search(struct tuning *tuning)
{
    struct run *run = &tuning->search;
    struct climb climb = {tuning, .best = tuning_default(tuning)};
    climb.same_program = is_replay(climb.best->is.values);
    for (size_t i = 1; i < run->measurements.count; i++) {
        run->measurements.items[i]->rounds_wanted = 0;
        measurements_add(&climb.candidates, run->measurements.items[i]);
    }
    run->profiles = node_new(NODE_MAP);
    run->probes_warmup = true;
    measure_default(tuning);
    propose_for_causes(&climb);
    take_step(&climb, "the remedies");
    bool mended = is_mended(&climb);
    node_free(run->profiles);
    run->profiles = NULL;
    if (!mended)
        take_all_steps(&climb);
    settle(&climb);
    struct tune_winners winners = {.overall = winner_of(&climb)};
    if (!tuning->replay && !keeps_program(tuning, &climb.best->is, climb.best->facts[METRIC_IO])) {
        struct climb second = {tuning, .same_program = true};
        start_over(&second);
        /* Another remedy may have done nearly as well. */
        if (!mended || !leads_by_far(&second))
            take_all_steps(&second);
        settle(&second);
        winners.same_program = winner_of(&second);
        /* Those steps may have seen wrong data. */
        if (is_refused(tuning, climb.best))
            winners = (struct tune_winners){.overall = winners.same_program};
    }
    run_finish(run);
    return winners;
}

/* Telling. */

static void print_failures(const struct tuning *tuning, enum status status)
{
    size_t count = 0;
    for (size_t i = 0; i < tuning->search.measurements.count; i++) {
        const struct bench_case *is = &tuning->search.measurements.items[i]->is;
        if (is->status == status && count++ < MOST_FAILURES_TOLD)
            print_wrapped(stdout, "  %s %s: %s", tuning_name(tuning, is),
                          status == STATUS_CORRUPT
                              ? "gave wrong data"
                              : intern_format("failed (%s)", status_name(status)),
                          is->reason);
    }
    if (count > MOST_FAILURES_TOLD)
        print_line(stdout, "  So did %zu more.", count - MOST_FAILURES_TOLD);
}

void search_print(struct tuning *tuning, const struct measurement *winner)
{
    const struct run *run = &tuning->search;
    const struct measurement *unsafe = NULL;
    double to_beat = seconds_of(winner ? winner : tuning_default(tuning)) / LEAST_SPEEDUP;
    size_t tried = 0, slow = 0, failed = 0;
    for (size_t i = 0; i < run->measurements.count; i++) {
        const struct measurement *each = run->measurements.items[i];
        tried += !status_is_skip(each->is.status);
        slow += each->is.status == STATUS_TIMEOUT;
        failed += status_is_failure(each->is.status) && each->is.status != STATUS_TIMEOUT;
        if (seconds_of(each) < to_beat && is_refused(tuning, each))
            to_beat = seconds_of(unsafe = each);
    }
    struct text text = {0};
    text_printf(&text, "The search tried %zu setting%s", tried, plural(tried));
    if (run->stopped)
        text_printf(&text, ", until %s",
                    run->stopped == run->deadline_cause ? "its share of the budget ended"
                                                        : run->stopped);
    putchar('\n');
    print_wrapped(stdout, "%s.%s", text.data,
                  slow || failed
                      ? intern_format(" It discarded %zu that failed and %zu that took too long.",
                                      failed, slow)
                      : "");
    text_free(&text);
    static const enum status told[] = {STATUS_CORRUPT, STATUS_CRASH, STATUS_LEAK, STATUS_ERROR};
    for (size_t i = 0; i < COUNT_OF(told); i++)
        print_failures(tuning, told[i]);
    if (unsafe)
        print_wrapped(stdout, "%s was faster in the search, but is not advised. %s",
                      tuning_name(tuning, &unsafe->is), tuning_judge(tuning, &unsafe->is).sentence);
    else if (tuning->untried)
        print_wrapped(stdout, "%s", tuning->untried);
}
