#include "bench/tools/tune/tune.h"

#include "bench/case/mpi/job_script.h"
#include "bench/case/params/param_set.h"
#include "bench/case/results/digest.h"
#include "bench/case/stats/contrast.h"
#include "bench/case/system/clock.h"
#include "bench/case/table/table.h"
#include "bench/run/driver/preflight.h"
#include "bench/tools/record/recording.h"
#include "bench/tools/tune/chunks.h"
#include "bench/tools/tune/instructions.h"
#include "bench/tools/tune/search.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

#define USUAL_BUDGET_SECONDS 600.0

#define LARGE_GAIN 2.0
enum { CONFIRMING_ROUNDS = 12, ROUNDS_FOR_LARGE_GAIN = 5 };

struct tuning {
    const struct config *config;
    struct run search, confirmation;
};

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
        return FAIL(problem, "tune is for the kernels write and read, not %s",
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

static int start(struct tuning *tuning, struct run_options chosen, struct problem *problem)
{
    struct settings settings = trial_settings(&tuning->config->settings, USUAL_BUDGET_SECONDS);
    settings.rounds = (int)size_max(settings.rounds, CONFIRMING_ROUNDS);
    struct settings quick = settings;
    quick.rounds = quick.repetitions = 1;
    quick.warmup = (int)size_min(settings.warmup, 1);
    if (run_prepare(&tuning->search, &quick, problem) ||
        run_expand(&tuning->search, tuning->config, problem) ||
        check_one_workload(&tuning->search.measurements, problem) ||
        check_runnable(&tuning->search, problem) ||
        trials_start(&tuning->confirmation, &settings, "tune", chosen.output, chosen.call, problem))
        return -1;
    return trials_start(&tuning->search, NULL, "tune",
                        intern_format("%s/search", tuning->confirmation.store.folder), chosen.call,
                        problem);
}

static struct measurement *enter(struct run *run, const struct measurement *found,
                                 const char *label)
{
    struct variant variant = variant_with(variant_of(&found->is), PARAM_LABEL, label);
    return trial_add(run, &variant, run->settings.rounds);
}

/* Returns how many settings it tried. */
static size_t print_search(const struct run *search)
{
    size_t tried = 0, slow = 0, failed = 0;
    for (size_t i = 0; i < search->measurements.count; i++) {
        enum status status = search->measurements.items[i]->is.status;
        tried += !status_is_skip(status);
        slow += status == STATUS_TIMEOUT;
        failed += status_is_failure(status) && status != STATUS_TIMEOUT;
    }
    printf("\nThe search tried %zu setting%s", tried, plural(tried));
    if (slow || failed)
        printf(", and discarded %zu that failed and %zu that took too long", failed, slow);
    if (search->stopped)
        printf(", until %s", search->stopped == search->deadline_cause
                                 ? "its share of the budget ended"
                                 : search->stopped);
    print_line(stdout, ". They are in %s.", search->store.folder);
    return tried;
}

/* Returns whether the tuned case is to be recommended. */
static bool print_verdict(const struct measurement *usual, const struct measurement *tuned)
{
    const char *change = case_difference(&usual->is, &tuned->is);
    if (!measurement_has_times(tuned)) {
        print_line(stdout, "No gain: %s was not confirmed (%s).", change, tuned->is.reason);
        return false;
    }
    if (usual->is.status == STATUS_TIMEOUT) {
        print_line(stdout,
                   "The default did not finish a pass in time, and %s takes %s. If the default is "
                   "slow and not hung, a larger budget or timeout measures the gain.",
                   change, format_seconds(measurement_estimate(tuned).typical_s).text);
        return true;
    }
    if (status_is_failure(usual->is.status)) {
        print_line(stdout, "The default fails (%s), and %s works.", status_name(usual->is.status),
                   change);
        return true;
    }
    struct estimate before = measurement_estimate(usual), after = measurement_estimate(tuned);
    struct contrast contrast = contrast_estimates(&before, &after, NULL);
    if (isnan(contrast.low))
        print_line(stdout,
                   "No gain confirmed: %s led the search, but the budget left too few fresh rounds "
                   "to tell. Give it more, with --set budget=TIME.",
                   change);
    else if (contrast.verdict != VERDICT_FASTER)
        print_line(
            stdout,
            "No gain: %s led the search, but in %d fresh rounds it was %.2f times as fast as "
            "the default (95%% interval %.2f to %.2f). Keep the default.",
            change, after.rounds, contrast.speedup, contrast.low, contrast.high);
    else
        print_line(
            stdout,
            "Confirmed: %s is %.2f times as fast as the default (95%% interval %.2f to %.2f, "
            "from %d fresh rounds).",
            change, contrast.speedup, contrast.low, contrast.high, after.rounds);
    return contrast.verdict == VERDICT_FASTER;
}

/* Returns whether it has something to recommend. `second` says that the overall winner stood. */
static bool advise_same_program(struct run *run, const struct measurement *usual,
                                const struct measurement *tuned, bool second)
{
    puts("\nWith no change to the program:");
    if (!tuned)
        puts(status_is_failure(usual->is.status) ? "Nothing that was tried works."
                                                 : "Nothing that was tried beat the default.");
    if (!tuned || !print_verdict(usual, tuned))
        return false;
    give_instructions(run, &usual->is, tuned, second ? "-same-program" : "");
    return true;
}

static enum exit_code finish(const struct tuning *tuning, bool works, struct problem *problem)
{
    const struct run *run = &tuning->confirmation;
    putchar('\n');
    print_line(stdout, "Results are in %s.", run->store.folder);
    *problem = run->store.problem.status ? run->store.problem : tuning->search.store.problem;
    return works && !problem->status ? EXIT_OK : EXIT_FAILED;
}

static bool led_by_far(const struct measurement *original, const struct measurement *winner)
{
    return winner && measurement_estimate(original).typical_s >
                         LARGE_GAIN * measurement_estimate(winner).typical_s;
}

/* The search's figures are biased by picking the best, so only fresh rounds count. */
static enum exit_code confirm(struct tuning *tuning, struct tune_winners winners,
                              struct problem *problem)
{
    struct run *run = &tuning->confirmation;
    const struct measurement *original = tuning->search.measurements.items[0],
                             *winner = winners.overall;
    /* Chosen before the first fresh round, so the interval keeps its coverage. */
    if (led_by_far(original, winner)) {
        run->settings.repetitions = 1;
        if (!winners.same_program || led_by_far(original, winners.same_program))
            run->settings.rounds =
                (int)size_max(tuning->config->settings.rounds, ROUNDS_FOR_LARGE_GAIN);
    }
    /* An interval needs rounds, and a long pass gains little from being repeated. */
    int passes = run->settings.rounds * (run->settings.repetitions + run->settings.warmup);
    if (passes * measurement_estimate(original).typical_s > run->deadline - clock_now()) {
        run->settings.repetitions = 1;
        run->settings.warmup = 0;
    }
    struct measurement *usual = enter(run, original, "default");
    struct measurement *tuned = winner && winner != original ? enter(run, winner, "tuned") : NULL;
    struct measurement *unchanged = winners.same_program && winners.same_program != original
                                        ? enter(run, winners.same_program, "same program")
                                        : NULL;
    if (usual && !tuned)
        usual->rounds_wanted = LEAST_ROUNDS_FOR_INTERVAL;
    /* The budget is not to be spent on waiting for the same hang again. */
    if (usual && original->is.status == STATUS_TIMEOUT)
        run_settle(run, usual, &original->failure);
    progress_start(&run->progress, false, run->deadline);
    trials_finish(run);
    digest_print(&run->measurements, 0, run->store.folder, stdout);
    size_t tried = print_search(&tuning->search);
    /* Without a fresh round, the search's word that the default works still holds. */
    bool works = usual && !status_is_failure(usual->is.status) && measurement_has_times(original);
    bool gained = usual && tuned && print_verdict(usual, tuned);
    bool needs_change =
        usual && tuned &&
        !job_script_can_change(usual->is.values, tuned->is.values, winner->facts[METRIC_IO]);
    /* A recorded program is run again as it is, so its settings.sh must not count on a change. */
    bool set_aside = needs_change && recording_has(&original->is);
    bool has_settings = gained && !set_aside;
    if (gained) {
        give_instructions(run, &usual->is, tuned, set_aside ? "-changed-program" : "");
    } else if (works && !tuned && tried < 2 && tuning->search.stopped) {
        puts("No verdict: the search ended before it had tried anything but the default.");
    } else if (works && !tuned) {
        puts("No gain: nothing that was tried beat the default.");
    } else if (!tuned) {
        puts(status_is_failure(original->is.status) ? "No setting that was tried works."
                                                    : "The default was not measured to the end.");
    }
    if (needs_change)
        has_settings |= advise_same_program(run, usual, unchanged, has_settings);
    /* A job script that sources the file must find one, whatever the verdict. */
    if (works && !has_settings)
        write_settings(run, &usual->is, usual, "");
    works |= gained || has_settings;
    return finish(tuning, works, problem);
}

enum exit_code tune(const struct config *config, const struct run_options *options,
                    struct problem *problem)
{
    struct tuning tuning = {.config = config};
    enum exit_code code;
    if (start(&tuning, *options, problem)) {
        code = status_is_skip(problem->status) ? EXIT_FAILED : EXIT_USAGE;
    } else if (tunes_chunks(&tuning.search.measurements)) {
        code = finish(&tuning, chunks_tune(&tuning.search, &tuning.confirmation), problem);
    } else {
        struct tune_winners winners =
            tune_search(&tuning.search, config, tuning.confirmation.deadline,
                        tuning.confirmation.settings.rounds);
        run_finish(&tuning.search);
        code = confirm(&tuning, winners, problem);
    }
    run_free(&tuning.search);
    run_free(&tuning.confirmation);
    return code;
}
