#include "bench/tools/tune/confirmation.h"

#include "bench/case/params/param_set.h"
#include "bench/case/results/digest.h"
#include "bench/case/system/clock.h"
#include "bench/case/table/table.h"
#include "bench/run/driver/preflight.h"
#include "bench/tools/record/recording.h"
#include "bench/tools/tune/chunks.h"
#include "bench/verdict/explain/change.h"
#include "bench/verdict/explain/evidence.h"
#include "kernels/base/checked.h"

#include <math.h>

#define USUAL_BUDGET_SECONDS 600.0

#define LARGE_GAIN 2.0
enum { CONFIRMING_ROUNDS = 12, ROUNDS_FOR_LARGE_GAIN = 5 };

static int check_one_workload(const struct measurements *measurements, struct problem *problem)
{
    if (tunes_chunks(measurements))
        return chunks_check(measurements, problem);
    const struct bench_case *first = &measurements->items[0]->is;
    for (size_t i = 1; i < measurements->count; i++) {
        const char *const *values = measurements->items[i]->is.values;
        for (int id = 0; id < PARAM_COUNT; id++)
            if (!(params[id].flags & PARAM_TUNABLE) && values[id] != first->values[id] &&
                ((*values[id] && *first->values[id]) || id == PARAM_WORKLOAD))
                return FAIL(problem,
                            "tune takes one workload, but %s is both %s and %s: choose one, "
                            "as in --set %s=%s",
                            params[id].name, shown_value(first->values[id]),
                            shown_value(values[id]), params[id].name, first->values[id]);
    }
    if (*first->values[PARAM_ITERATIONS])
        return FAIL(problem, "tune is for the kernels write, read and replay, not %s",
                    first->values[PARAM_KERNEL]);
    return 0;
}

static int check_runnable(struct run *search, struct problem *problem)
{
    struct measurement *original = search->measurements.items[0];
    run_preflight(search, original, search->allocation.local);
    if (original->is.status == STATUS_OK)
        return 0;
    return FAIL_AS(problem, STATUS_SKIPPED, "the workload cannot run: %s", original->is.reason);
}

static struct measurement *enter(struct run *run, const struct measurement *found,
                                 const char *label, int rounds)
{
    struct variant variant = variant_with(variant_of(&found->is), PARAM_LABEL, label);
    return trial_add(run, &variant, rounds);
}

int tuning_start(struct tuning *tuning, const char *folder, const struct strings *call,
                 struct problem *problem)
{
    struct settings settings = trial_settings(&tuning->config->settings, USUAL_BUDGET_SECONDS);
    settings.rounds = (int)size_max(settings.rounds, CONFIRMING_ROUNDS);
    struct settings quick = settings;
    quick.rounds = quick.repetitions = 1;
    if (run_prepare(&tuning->search, &quick, problem) ||
        run_expand(&tuning->search, tuning->config, problem) ||
        check_one_workload(&tuning->search.measurements, problem) ||
        check_runnable(&tuning->search, problem))
        return -1;
    bool is_model = !is_replay(tuning_default(tuning)->is.values);
    if (is_model && !tunes_chunks(&tuning->search.measurements))
        tuning->replay = recording_replay_of(&tuning_default(tuning)->is);
    if (trials_start(&tuning->confirmation, &settings, "tune", folder, call, problem))
        return -1;
    /* The program has no warm-up either. */
    tuning->search.settings.warmup = settings.warmup && is_model;
    folder = intern(tuning->confirmation.store.folder);
    tuning->folder = tuning->folder ? tuning->folder : folder;
    struct program_traits traits = recording_traits(&tuning_default(tuning)->is);
    if (traits.recorded)
        program_traits_put(tuning->confirmation.manifest, &traits);
    /* So that the hazard check finds a config. */
    enter(&tuning->confirmation, tuning_default(tuning), "default", 0);
    run_save(&tuning->confirmation, true);
    return trials_start(&tuning->search, NULL, "tune", intern_format("%s/search", folder), call,
                        problem);
}

/* In the search. One that was cut off would have taken longer. NAN for NULL or a failure. */
static double pass_seconds(const struct tuning *tuning, const struct measurement *found)
{
    if (found && found->is.status == STATUS_TIMEOUT)
        return tuning->cutoff_s;
    return found ? measurement_estimate(found).typical_s : NAN;
}

/* They are chosen before the first fresh round, so the interval keeps its coverage. */
static void choose_rounds(struct tuning *tuning, struct tune_winners winners)
{
    struct settings *settings = &tuning->confirmation.settings;
    double usual_s = pass_seconds(tuning, tuning_default(tuning)),
           tuned_s = pass_seconds(tuning, winners.overall),
           left_s = tuning->confirmation.deadline - clock_now();
    bool led_by_far = usual_s > LARGE_GAIN * tuned_s;
    if (led_by_far) {
        settings->repetitions = 1;
        if (!(usual_s <= LARGE_GAIN * pass_seconds(tuning, winners.same_program)))
            settings->rounds =
                (int)size_max(tuning->config->settings.rounds, ROUNDS_FOR_LARGE_GAIN);
    }
    /* An interval needs rounds, and a long pass gains little from being repeated. */
    int passes = settings->rounds * (settings->repetitions + settings->warmup);
    if (2 * passes * fmax(usual_s, tuned_s) > left_s) {
        settings->repetitions = 1;
        settings->warmup = 0;
    }
    /* With no time for an interval, a far lead still shows in the default's being cut off. */
    if (led_by_far && !winners.same_program && measurement_has_times(tuning_default(tuning)) &&
        1.05 * LEAST_ROUNDS_FOR_INTERVAL * (usual_s + tuned_s + 2 * tuning->overhead_s) > left_s)
        tuning->cutoff_s = settings->timeout_s =
            fmax(sqrt(usual_s * tuned_s), LARGE_GAIN * tuned_s);
}

struct tune_winners tuning_confirm(struct tuning *tuning, struct tune_winners winners)
{
    struct run *run = &tuning->confirmation;
    const struct measurement *original = tuning_default(tuning);
    struct measurement *usual = run->measurements.items[0];
    struct tune_winners fresh = {0};
    choose_rounds(tuning, winners);
    if (winners.overall && winners.overall != original)
        fresh.overall = enter(run, winners.overall, "tuned", run->settings.rounds);
    if (winners.same_program && winners.same_program != original)
        fresh.same_program = enter(run, winners.same_program, "same program", run->settings.rounds);
    usual->rounds_wanted = fresh.overall ? run->settings.rounds : LEAST_ROUNDS_FOR_INTERVAL;
    /* A hang is not waited for again, and wrong data stays wrong if it strikes only sometimes. */
    if (original->is.status == STATUS_TIMEOUT || original->is.status == STATUS_CORRUPT)
        run_settle(run, usual, &original->failure);
    progress_start(&run->progress, false, run->deadline);
    run_execute(run);
    recording_judge_models(&run->measurements);
    run_finish(run);
    digest_print(&run->measurements, 0, run->store.folder, stdout);
    search_print(tuning, winners.overall);
    putchar('\n');
    return fresh;
}

enum decision tuning_print_verdict(struct tuning *tuning, const struct measurement *tuned)
{
    struct results fresh = {0};
    enum decision decision = DECISION_CANNOT_TELL;
    results_load(tuning->confirmation.store.folder, &fresh, &tuning->confirmation.store.problem);
    const struct result *usual = find_labelled(&fresh, "default"),
                        *changed = find_labelled(&fresh, tuned->is.values[PARAM_LABEL]);
    if (usual && changed) {
        struct verdict verdict =
            judge_change("the default", usual, tuning_name(tuning, &tuned->is), changed, 1);
        bool cut_off = usual->status == STATUS_TIMEOUT && changed->time.rounds;
        /* The default may have been about to finish. */
        if (cut_off && !(changed->time.typical_s * GAIN_THAT_MATTERS < tuning->cutoff_s))
            verdict.decision = DECISION_CANNOT_TELL;
        print_wrapped(stdout, "%s", describe_trial(&verdict, changed->time.rounds));
        if (cut_off)
            print_wrapped(
                stdout,
                "The default did not finish a pass in time. It was cut off after %s, and %s takes "
                "%s. "
                "If it is slow and not hung, a larger budget or timeout measures the gain.",
                format_seconds(tuning->cutoff_s).text, verdict.leader,
                format_seconds(changed->time.typical_s).text);
        decision = verdict.decision;
        if (verdict.rounds_advised && !tuning->on_program)
            print_wrapped(
                stdout, "For those, add --set rounds=%d%s.", verdict.rounds_advised,
                tuning->confirmation.stopped ? " and a larger budget, as in --set budget=30m" : "");
    }
    results_free(&fresh);
    return decision;
}

void tuning_print_no_winner(const struct tuning *tuning)
{
    const struct measurements *tried = &tuning->search.measurements;
    size_t count = 0;
    for (size_t i = 0; i < tried->count; i++)
        count += !status_is_skip(tried->items[i]->is.status);
    if (count < 2 && tuning->search.stopped)
        puts("No verdict: the search ended before it had tried anything but the default.");
    else if (tried->count == 1 && !tuning->untried && measurement_has_times(tuning_default(tuning)))
        puts("No gain: none of the settings that tune knows applies to this I/O.");
    else if (measurement_has_times(tuning_default(tuning)))
        puts("No gain: nothing safe that was tried beat the default. Keep the default.");
    else
        puts("No safe setting that was tried works.");
}

bool default_works(const struct tuning *tuning)
{
    /* Without a whole fresh round, the search's word still holds. */
    enum status status = tuning->confirmation.measurements.items[0]->is.status;
    return (!status_is_failure(status) || status == STATUS_TIMEOUT) &&
           measurement_has_times(tuning_default(tuning));
}

void tuning_finish(struct tuning *tuning, struct problem *problem)
{
    const struct store *store = &tuning->confirmation.store;
    if (!problem->status)
        *problem = store->problem.status ? store->problem : tuning->search.store.problem;
    run_free(&tuning->search);
    run_free(&tuning->confirmation);
}
