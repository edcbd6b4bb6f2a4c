#include "bench/tools/try/proof.h"

#include "bench/case/mpi/ignored.h"
#include "bench/case/system/clock.h"
#include "bench/case/system/filesystem.h"
#include "bench/case/system/scratch.h"
#include "bench/case/system/secrets.h"
#include "bench/case/table/table.h"
#include "bench/run/driver/rounds.h"
#include "bench/tools/record/hazard_uses.h"
#include "bench/tools/record/jobs.h"
#include "bench/tools/record/program.h"
#include "bench/tools/try/attempt.h"
#include "bench/verdict/compare/verdict.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TRIAL_FILES "trial-files.txt"

/* One run of the program. */
struct program_turn {
    struct program_attempt attempt;
    struct activity activity;
    struct failure failure;
};

static struct candidate *own(const struct proof *proof)
{
    return proof->candidates;
}

static double seconds_left(const struct proof *proof)
{
    return proof->run.deadline > 0 ? proof->run.deadline - clock_now() : INFINITY;
}

static double timeout_of(const struct proof *proof)
{
    const struct measurement *usual = own(proof)->measurement;
    if (proof->run.settings.timeout_s > 0)
        return proof->run.settings.timeout_s;
    return usual && usual->is.status == STATUS_OK
               ? PATIENCE_SECONDS + PATIENCE_FACTOR * own(proof)->turn_s
               : INFINITY;
}

static int run_prepare_command(struct proof *proof, struct problem *problem)
{
    if (!proof->prepare)
        return 0;
    struct command_line line = {{(char *[]){"/bin/sh", "-c", (char *)proof->prepare, NULL}, 3},
                                own(proof)->environment};
    struct program_attempt attempt;
    proof->on_disk = NULL;
    if (attempt_run(&proof->run, &line, &(struct text){0},
                    fmax(seconds_left(proof), PATIENCE_SECONDS), &attempt, problem))
        return -1;
    if (attempt.cut_off || attempt.status)
        return FAIL(problem, "--prepare %s (see %s/%s)",
                    attempt.cut_off ? "did not end"
                                    : intern_format("ended with status %d", attempt.status),
                    proof->run.store.folder, attempt.log);
    return 0;
}

static struct failure failure_of_turn(const struct program_turn *turn, double timeout_s)
{
    const struct program_attempt *attempt = &turn->attempt;
    struct strings failures = activity_failures(&turn->activity);
    const char *cause = failures.count ? intern(failures.items[0]) : NULL;
    const char *detail = cause ? intern_format(": %s", cause) : "";
    strings_free(&failures);
    if (attempt->cut_off && (run_signal() || attempt->wall_s < timeout_s))
        return failure_of(STATUS_SKIPPED, run_signal() ? "the run was interrupted"
                                                       : "there was no time left to finish it");
    if (attempt->cut_off)
        return failure_of(STATUS_TIMEOUT,
                          intern_format("the program hung, or needs more than the timeout of %s%s",
                                        format_seconds(timeout_s).text, detail));
    /* Launchers and shells pass on a rank's signal in this way. But mpirun also ends with that of
     * SIGILL or SIGABRT when it cannot start the program. */
    int number = attempt->status - 128;
    bool may_not_have_started =
        !turn->activity.rank_count && (number == SIGILL || number == SIGABRT);
    if (number > 0 && number < SIGRTMIN && !may_not_have_started)
        return (struct failure){
            .status = STATUS_CRASH, .signal = number, .exited = true, .message = cause};
    if (attempt->status)
        return failure_of(STATUS_ERROR, intern_format("the program ended with exit status %d%s",
                                                      attempt->status, detail));
    /* A script may go on after its launcher has failed. */
    for (size_t i = 0; cause && i < turn->activity.rank_count; i++)
        if (turn->activity.ranks[i].failure && !turn->activity.ranks[i].finished &&
            !turn->activity.ranks[i].obstacle)
            return failure_of(STATUS_CRASH, cause);
    return (struct failure){0};
}

/* Also in a file, which is all that tells the user if bench is killed. */
static void note_trial_files(struct proof *proof, const struct candidate *starting)
{
    struct text note = {0};
    const struct strings *lists[] = {&proof->trial_files, &proof->own_files};
    if (starting)
        text_printf(&note, "# A trial of %s has begun, and may have written:\n", starting->name);
    for (size_t list = 0; list < (starting ? 2U : 1U); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            text_printf(&note, "%s\n", lists[list]->items[i]);
    if (note.length)
        store_replace(&proof->run.store, TRIAL_FILES, &note);
    else
        unlink(intern_format("%s/" TRIAL_FILES, proof->run.store.folder));
}

static void track_files(struct proof *proof, const struct candidate *candidate,
                        const struct program_turn *turn)
{
    bool is_trial = candidate != own(proof);
    struct strings left = {0}, *files = is_trial ? &left : &proof->own_files;
    struct map written = {0};
    proof->on_disk = candidate;
    proof->last_was_cut_off = turn->attempt.cut_off;
    if (!is_trial && turn->attempt.cut_off)
        return;
    strings_free(files);
    for (size_t i = 0; i < turn->activity.file_count; i++) {
        map_add(&written, turn->activity.files[i].path, i);
        strings_add(files, turn->activity.files[i].path);
    }
    for (size_t i = 0, place; i < proof->trial_files.count; i++) {
        const char *path = proof->trial_files.items[i];
        if (!map_find(&written, path, &place) &&
            (!proof->run.allocation.local || access(path, F_OK) == 0))
            strings_add(&left, path);
    }
    strings_free(&proof->trial_files);
    proof->trial_files = left;
    map_free(&written);
    note_trial_files(proof, NULL);
}

static void compare_output(struct proof *proof, struct candidate *candidate,
                           struct program_turn *turn, const char *notes)
{
    const struct activity *activity = &turn->activity;
    struct fingerprints prints = fingerprints_take(&proof->run, activity, notes);
    proof->outputs.incomplete |= activity->rank_count && !activity->complete;
    outputs_match_names(&proof->outputs, &prints);
    if (run_signal() || proof->run.store.problem.status) {
        run_must_stop(&proof->run);
        turn->failure = failure_of(STATUS_SKIPPED, "the try ended before its output was compared");
    } else if (candidate == own(proof)) {
        outputs_add_own(&proof->outputs, &prints);
    } else {
        outputs_add_trial(&proof->outputs, &prints, &candidate->changed);
    }
    free(prints.items);
}

static void find_traits(struct proof *proof, const struct activity *activity, const char *notes)
{
    struct strings jobs = jobs_list(notes);
    proof->traits = (struct program_traits){true, true, 0, activity->io_used};
    if (!activity->rank_count || !activity->complete ||
        hazard_uses_find(&jobs, &proof->traits.uses, &(struct problem){0}))
        proof->traits.uses = ALL_HAZARDS;
    strings_free(&jobs);
}

/* A trial leaves the time for a last run under the program's own settings, which nothing but a
 * timeout ends. The caller frees the activity. */
static int take_turn(struct proof *proof, struct candidate *candidate, struct program_turn *turn,
                     struct problem *problem)
{
    struct run *run = &proof->run;
    struct command_line line = {0};
    double began = clock_now(), timeout_s = timeout_of(proof);
    char *folder = realpath(run->store.folder, NULL);
    const char *notes = intern_format("%s/logs/recording", folder ? folder : run->store.folder);
    free(folder);
    *turn = (struct program_turn){0};
    strings_extend(&line.environment, &candidate->environment);
    bool failed = run_prepare_command(proof, problem) || make_folders(notes, problem) ||
                  program_prepare(proof->command, notes, &candidate->set, &line.argv,
                                  &line.environment, problem);
    if (!failed && candidate != own(proof))
        note_trial_files(proof, candidate);
    double spare_s = candidate == own(proof) && candidate->turn_s > 0
                         ? INFINITY
                         : seconds_left(proof) - own(proof)->turn_s;
    failed = failed || attempt_run(run, &line, &proof->input, fmin(timeout_s, spare_s),
                                   &turn->attempt, problem);
    if (!failed) {
        activity_read(notes, &turn->activity, &(struct problem){0});
        turn->failure = failure_of_turn(turn, timeout_s);
        if (!proof->traits.recorded)
            find_traits(proof, &turn->activity, notes);
        candidate->log = turn->attempt.log;
        track_files(proof, candidate, turn);
    }
    if (!failed && !turn->failure.status)
        compare_output(proof, candidate, turn, notes);
    candidate->turn_s = clock_now() - began;
    scratch_remove(notes);
    command_line_free(&line);
    return failed ? -1 : 0;
}

/* The times of a setting that the program never felt would be put down to it. */
static void check_took_effect(const struct proof *proof, const struct candidate *candidate,
                              struct program_turn *turn)
{
    const char *asked = candidate->variant.given[PARAM_IO], *used = turn->activity.io_used;
    if (asked && used && !equal(asked, "default") && !equal(asked, used))
        turn->failure = failure_of(
            STATUS_ERROR,
            intern_format("io is %s, but the program ran on %s: does the command choose it itself?",
                          asked, used));
    else if (!proof->unrecorded && !(turn->activity.io_s > 0))
        turn->failure = failure_of(STATUS_ERROR, "the program did no I/O, unlike in its first run");
}

/* A misspelt name would pass for a setting that gains nothing. Which hints PnetCDF reads is not
 * known here. */
static void find_unread(struct candidate *candidate, const char *io_used)
{
    const struct measurement *measurement = candidate->measurement;
    const char *fs_type = measurement->facts[METRIC_FS_TYPE];
    struct spec spec;
    struct strings clauses = {0};
    if (!io_used || case_to_spec(measurement->is.values, &spec, &(struct problem){0}))
        return;
    spec.env = NULL;
    spec.hints = spec.hints && strstr(spec.hints, "nc_") ? NULL : spec.hints;
    struct components_used used = {.io = io_used, .fcoll = spec.fcoll, .pml = spec.pml};
    find_ignored(&spec, &used, fs_type && equal(fs_type, "lustre"), &clauses);
    candidate->ignored = clauses.count ? join_words(&clauses, "and", clauses.count) : NULL;
}

static void add_sample(struct proof *proof, struct measurement *measurement,
                       const struct program_turn *turn)
{
    struct metric_row row = metric_row_empty();
    row.number[METRIC_ROUND] = measurement->rounds_done + 1;
    row.number[METRIC_REPETITION] = 1;
    row.number[METRIC_LAUNCH] = turn->attempt.launch;
    row.text[METRIC_START_UTC] = turn->attempt.start_utc.text;
    row.number[METRIC_WALL_S] = turn->attempt.wall_s;
    row.number[METRIC_TOTAL_S] = proof->unrecorded ? turn->attempt.wall_s : turn->activity.io_s;
    if (turn->activity.io_used)
        measurement_set_fact(measurement, METRIC_IO, turn->activity.io_used);
    measurement_add_sample(measurement, &row);
    store_append(&proof->run.store, STORE_SAMPLES, measurement, &row);
    measurement->rounds_done++;
}

static void settle(struct proof *proof, struct measurement *measurement,
                   const struct program_turn *turn)
{
    if (status_is_failure(turn->failure.status))
        measurement->facts[METRIC_LOG] = turn->attempt.log;
    run_settle(&proof->run, measurement, &turn->failure);
    progress_case(&proof->run.progress, measurement);
    run_save(&proof->run, true);
}

static void stop(struct proof *proof, const char *cause)
{
    proof->run.stopped = proof->run.stopped ? proof->run.stopped : intern(cause);
}

/* A turn that is not `timed` counts only if it fails. */
static void measure(struct proof *proof, struct candidate *candidate, bool timed)
{
    struct measurement *measurement = candidate->measurement;
    struct program_turn turn;
    struct problem problem = {0};
    if (take_turn(proof, candidate, &turn, &problem)) {
        stop(proof, problem.text);
        proof->broke_off = true;
        return;
    }
    if (!turn.failure.status)
        check_took_effect(proof, candidate, &turn);
    if (!turn.failure.status && !measurement->rounds_done && !candidate->is_script)
        find_unread(candidate, turn.activity.io_used);
    if (timed && !turn.failure.status)
        add_sample(proof, measurement, &turn);
    if (measurement->is.status == STATUS_OK && (timed || status_is_failure(turn.failure.status)))
        settle(proof, measurement, &turn);
    if (candidate == own(proof) && timed && status_is_failure(turn.failure.status))
        stop(proof, proof->outputs.trial_runs
                        ? "the program failed under its own settings"
                        : "the program worked only once. If its earlier output is in its way, "
                          "remove that with --prepare");
    if (turn.failure.status == STATUS_SKIPPED && !run_signal())
        stop(proof, proof->run.deadline_cause);
    activity_free(&turn.activity);
}

/* The folder of its largest file stands for where the program writes. */
static void find_target(struct proof *proof, const struct activity *activity)
{
    struct stat status;
    off_t largest = -1;
    for (size_t i = 0; i < activity->file_count; i++) {
        const char *path = activity->files[i].path, *slash = strrchr(path, '/');
        if (slash && slash > path && stat(path, &status) == 0 && status.st_size > largest) {
            largest = status.st_size;
            proof->target.path = intern_format("%.*s", (int)(slash - path), path);
        }
    }
}

static struct measurement *add_case(struct proof *proof, struct candidate *candidate, int ranks)
{
    struct variant variant = variant_with(candidate->variant, PARAM_KERNEL, "program");
    struct bench_case resolved;
    variant.given[PARAM_COMMAND] = secrets_mask_command(proof->command);
    variant = variant_with_count(variant, PARAM_RANKS, ranks ? ranks : 1);
    if (variant_resolve(&proof->run, &variant, &resolved, &candidate->skip))
        return NULL;
    resolved.values[PARAM_RANKS] = ranks ? resolved.values[PARAM_RANKS] : intern("");
    size_t known = proof->run.measurements.count;
    struct measurement *measurement = run_add(&proof->run, &resolved);
    return proof->run.measurements.count > known ? measurement : NULL;
}

/* As a worker would, for the rules on locks and on Lustre. */
static void note_target(struct proof *proof, const struct filesystem *filesystem, size_t hosts)
{
    struct node *entry =
        node_section(node_section(proof->run.manifest, "file_systems"), proof->target.name);
    node_put(entry, "path", node_scalar(proof->target.path));
    node_put(entry, "type", node_scalar(filesystem->type));
    node_put(entry, "mount_options", node_scalar(filesystem->mount_options));
    if (hosts > 1 && !filesystem_is_local(filesystem->type))
        node_put(entry, "shared", node_scalar("true"));
}

/* Only its first run shows the program's ranks and target, which belong to its cases. */
static void add_cases(struct proof *proof, const struct activity *activity)
{
    struct filesystem filesystem;
    struct map hosts = {0};
    int ranks = 0;
    for (size_t i = 0; i < activity->rank_count; i++) {
        ranks = (int)fmax(ranks, activity->ranks[i].ranks);
        map_add(&hosts, activity->ranks[i].host, 0);
    }
    find_target(proof, activity);
    bool described =
        filesystem_describe(proof->target.path, &filesystem, &(struct problem){0}) == 0;
    if (described)
        note_target(proof, &filesystem, hosts.count);
    for (struct candidate *each = own(proof); each < own(proof) + proof->count; each++) {
        struct measurement *measurement = each->measurement = add_case(proof, each, ranks);
        if (!measurement)
            continue;
        measurement->is.pass_bytes = activity->bytes_written + activity->bytes_read;
        measurement->facts[METRIC_VERIFIED] = intern("no");
        measurement->facts[METRIC_NODES] = ranks ? intern_format("%zu", hosts.count) : NULL;
        measurement->facts[METRIC_FS_TYPE] = ranks && described ? intern(filesystem.type) : NULL;
        if (each->skip.status)
            measurement_set_status(measurement, each->skip.status, each->skip.text);
    }
    map_free(&hosts);
}

static bool is_open(const struct candidate *candidate)
{
    return candidate->measurement && candidate->measurement->is.status == STATUS_OK &&
           !candidate->measurement->held_back;
}

/* Of the candidates that are still in the race, with the program's own. */
static size_t count_open(const struct proof *proof, double *round_s)
{
    size_t count = 0;
    *round_s = 0;
    for (const struct candidate *each = own(proof); each < own(proof) + proof->count; each++) {
        count += is_open(each);
        *round_s += !is_open(each) ? 0 : each->turn_s > 0 ? each->turn_s : own(proof)->turn_s;
    }
    return count;
}

static void announce(struct proof *proof, const struct program_attempt *first)
{
    double round_s, left = seconds_left(proof);
    int rounds = proof->run.settings.rounds;
    size_t count = count_open(proof, &round_s);
    progress_clear(&proof->run.progress);
    print_wrapped(stderr, "bench: that took %s. %s%d round%s of %zu runs will take about %s%s",
                  format_seconds(first->wall_s).text,
                  proof->run.settings.stop_when_clear ? "Up to " : "", rounds,
                  plural((size_t)rounds), count, format_seconds(rounds * round_s).text,
                  rounds * round_s > left
                      ? intern_format(", but only %s are left.", format_seconds(fmax(left, 0)).text)
                      : ".");
}

static const char *why_unrecorded(const struct proof *proof, const struct activity *activity)
{
    const char *fixed = activity->rank_count ? NULL : program_find_static(proof->command);
    if (activity->io_s > 0)
        return NULL;
    return fixed ? intern_format("%s is statically linked", fixed)
                 : "the recorder saw no I/O of an MPI program";
}

/* Changes when a file is written that the results will replace. Interned. */
static const char *state_of_results(const struct store *store)
{
    static const char *const names[] = {"run.yaml", "summary.csv", "settings.sh"};
    struct text state = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct stat status = {0};
        stat(intern_format("%s/%s", store->folder, names[i]), &status);
        text_printf(&state, "%jd.%ld ", (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    }
    return intern_text(&state);
}

/* It warms the caches, and is not timed. */
static int first_run(struct proof *proof, struct problem *problem)
{
    struct program_turn turn;
    print_line(stderr, "bench: running the program once as it is, results in %s",
               proof->run.store.folder);
    const char *before = state_of_results(&proof->run.store);
    if (take_turn(proof, own(proof), &turn, problem))
        return -1;
    if (state_of_results(&proof->run.store) != before) {
        activity_free(&turn.activity);
        return FAIL(problem,
                    "the program or --prepare changes files in %s whose names the results need: "
                    "choose another --output",
                    proof->run.store.folder);
    }
    add_cases(proof, &turn.activity);
    proof->unrecorded = why_unrecorded(proof, &turn.activity);
    if (turn.failure.status == STATUS_SKIPPED && !run_signal())
        stop(proof, proof->run.deadline_cause);
    if (turn.failure.status)
        settle(proof, own(proof)->measurement, &turn);
    else
        announce(proof, &turn.attempt);
    activity_free(&turn.activity);
    return 0;
}

struct estimate wall_estimate(const struct measurement *measurement)
{
    size_t count = measurement_has_times(measurement) ? measurement->sample_count : 0;
    struct timing *timings = xcalloc(count, sizeof *timings);
    for (size_t i = 0; i < count; i++)
        timings[i] = (struct timing){measurement->samples[i].round,
                                     measurement->samples[i].number[METRIC_WALL_S]};
    struct estimate estimate = estimate_time(timings, count);
    free(timings);
    return estimate;
}

/* A part that seems to differ may yet turn out to vary, so such a candidate only pauses. */
static bool is_due(const struct proof *proof, const struct candidate *candidate, int round)
{
    return is_open(candidate) && candidate->measurement->rounds_wanted >= round &&
           (round <= 2 ||
            outputs_judge(&proof->outputs, &candidate->changed).result != OUTPUT_DIFFERS);
}

static bool is_clear(const struct proof *proof, const struct candidate *candidate)
{
    struct estimate times[] = {measurement_estimate(own(proof)->measurement),
                               measurement_estimate(candidate->measurement)};
    return proof->run.settings.stop_when_clear && are_told_apart(times, COUNT_OF(times));
}

/* The first round starts with the program's own settings, so that two such runs have shown what
 * varies before a trial touches a file. Every later one ends with them. False after the last. */
static bool run_round(struct proof *proof, int round)
{
    struct candidate **due = (struct candidate **)xcalloc(proof->count, sizeof *due);
    size_t count = 0;
    double round_s;
    bool clear = true, works = own(proof)->measurement->is.status == STATUS_OK;
    for (struct candidate *each = own(proof) + 1; each < own(proof) + proof->count; each++)
        if (is_due(proof, each, round)) {
            due[count++] = each;
            clear &= is_clear(proof, each);
        }
    count_open(proof, &round_s);
    /* The first needs a further run to end on. */
    double needed_s = round == 1 ? 3 * own(proof)->turn_s : round_s;
    if (count && !clear && needed_s > seconds_left(proof))
        stop(proof, proof->run.deadline_cause);
    bool goes_on = count && !clear && (works || round == 1) && !run_must_stop(&proof->run);
    if (goes_on)
        progress_round(&proof->run.progress, &proof->run.measurements, round, count + works);
    if (goes_on && works && round == 1)
        measure(proof, own(proof), true);
    if (outputs_judge(&proof->outputs, NULL).depends_on_last_run)
        stop(proof, "the program builds on its earlier output");
    for (size_t i = 0; goes_on && i < count && !run_must_stop(&proof->run); i++)
        measure(proof, due[(i + (size_t)round - 1) % count], true);
    if (goes_on && round > 1 && !run_signal() && !proof->broke_off)
        measure(proof, own(proof), true);
    free((void *)due);
    return goes_on;
}

int proof_run(struct proof *proof, struct problem *problem)
{
    struct run *run = &proof->run;
    progress_start(&run->progress, false, run->deadline);
    if (first_run(proof, problem))
        return -1;
    for (int round = 1;
         run_round(proof, round) || (!run->stopped && round > run->settings.rounds &&
                                     run_extend_for_precision(run) && run_round(proof, round));)
        round++;
    if (proof->on_disk != own(proof) && !run_signal() && !proof->broke_off)
        measure(proof, own(proof), false);
    run_must_stop(run);
    return 0;
}

void proof_free(struct proof *proof)
{
    for (size_t i = 0; i < proof->count; i++)
        candidate_free(&proof->candidates[i]);
    free(proof->candidates);
    strings_free(&proof->trial_files);
    strings_free(&proof->own_files);
    text_free(&proof->input);
    outputs_free(&proof->outputs);
    run_free(&proof->run);
}
