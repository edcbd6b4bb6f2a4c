#include "bench/run/driver/supervise.h"

#include "bench/case/mpi/stack.h"
#include "bench/case/params/mapping.h"
#include "bench/case/params/param_set.h"
#include "bench/case/protocol/order.h"
#include "bench/case/system/clock.h"
#include "bench/case/system/resources.h"
#include "bench/run/driver/events.h"
#include "bench/run/driver/manifest.h"
#include "bench/run/launch/environment.h"
#include "bench/run/launch/slurm.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_EVENT_SECONDS 100.0
#define CAUSE_SECONDS 3.0       /* for the failed rank to try its target */
#define OTHER_RANKS_SECONDS 0.3 /* after one rank's timeout, for those of the others */
#define CULPRIT_SECONDS 1.5     /* the same, if that rank was only waiting for them */

/* The rest of a launch is sent again after each failure, which must not cost the square of the
 * cases. */
enum { MOST_CASES = 1000 };
/* How many of the cases before an unexplained crash are tried alone, the latest first. */
enum { MOST_SUSPECTS = 8 };

static const char *launch_key(const struct measurement *measurement)
{
    struct text key = {0};
    const char *const *values = measurement->is.values;
    /* Not case_has: what a workload's file gives makes another launch too. */
    for (int id = 0; id < PARAM_COUNT; id++)
        if (params[id].flags & PARAM_LAUNCH && is_changed(values, id))
            mapping_add(&key, params[id].name, values[id]);
    /* Such a launch has variables of its own, which keep lock files out of the user's folder. */
    if (*values[PARAM_SOURCE])
        mapping_add(&key, "source", "true");
    return intern_text(&key);
}

const char *batch_key(const struct measurement *measurement)
{
    return measurement->alone ? measurement->is.id : launch_key(measurement);
}

/* Each kind of launch reports its hosts once; the warnings from that hold for all its cases. */
static bool is_first_of_its_kind(struct launch *launch)
{
    struct run *run = launch->run;
    const char *key = launch_key(launch->cases[0]);
    size_t count = run->described.count, place = map_add(&run->described, key, count);
    bool first = place == count;
    if (first)
        APPEND(run->placement_warnings, count);
    launch->warnings = &run->placement_warnings[place];
    return first;
}

static void encode_order(struct launch *launch, struct text *bytes)
{
    const struct run *run = launch->run;
    const struct settings *settings = &run->settings;
    struct order order = {.launch = launch->number,
                          .warmup = settings->warmup,
                          .repetitions = settings->repetitions,
                          .verify = settings->verify,
                          .keep = run->options.keep,
                          .probe = !run->profiles                           ? PROBE_NONE
                                   : run->probes_warmup && settings->warmup ? PROBE_FIRST_WARMUP
                                                                            : PROBE_SAMPLES,
                          .describe = is_first_of_its_kind(launch),
                          .seed = settings->seed,
                          .timeout_s = settings->timeout_s,
                          .tasks = xcalloc(launch->count, sizeof(struct task)),
                          .count = launch->count};
    for (size_t i = 0; i < launch->count; i++) {
        const struct measurement *measurement = launch->cases[i];
        const struct target *from =
            settings_target(settings, measurement->is.values[PARAM_FROM_TARGET]);
        order.tasks[i] = (struct task){
            measurement->is.id, measurement->is.values, run_target_path(run, measurement),
            launch->recheck ? settings->repetitions : measurement_unverified_samples(measurement),
            from ? from->path : NULL};
    }
    order_encode(&order, bytes);
    free(order.tasks);
}

static int make_command(struct launch *launch, struct command_line *line, struct problem *problem)
{
    struct run *run = launch->run;
    struct strings variables = {0}, added = {0}, words = {0};
    const char *host_file = store_path(&run->store, "logs/launch-%d.hosts", launch->number);
    int result = stack_case_variables(&launch->spec, &variables, problem);
    environment_additions(&run->allocation, &launch->spec, &launch->placement, &variables, &added);
    manifest_add_variables(run->manifest, &added);
    strings_extend(&variables, &added);
    strings_add(&words, "worker");
    strings_add(&words, run->id);
    strings_printf(&words, "%d", launch->placement.ranks);
    struct launch_request request = {&run->allocation, &run->settings, &launch->placement,
                                     &variables,       &words,         host_file,
                                     run->id};
    if (result == 0)
        result = command_line_make(&request, line, problem);
    strings_free(&variables);
    strings_free(&added);
    strings_free(&words);
    return result;
}

static int start(struct launch *launch, struct problem *problem)
{
    struct run *run = launch->run;
    if (case_to_spec(launch->cases[0]->is.values, &launch->spec, problem) ||
        placement_make(&run->allocation, &launch->spec, run->settings.oversubscribe,
                       &launch->placement, problem))
        return -1;
    launch->number = ++run->launches;
    struct command_line line = {0};
    struct text order = {0};
    const char *log = store_path(&run->store, "logs/launch-%d.log", launch->number);
    int result = make_command(launch, &line, problem);
    if (result == 0) {
        encode_order(launch, &order);
        result = channel_open(&launch->channel, &line, &order, log, problem);
    }
    command_line_free(&line);
    return result;
}

/* Launchers keep each rank's lines in order, but one rank's failure may overtake rank 0's word
 * that the case has begun. */
static bool failure_is_placed(const struct launch *launch)
{
    bool within = launch->stage == LAUNCH_IN_CASE || launch->stage == LAUNCH_FINALIZING;
    return launch->cause_known && launch->finished + within >= launch->failed_task;
}

/* The driver may be awake while its ranks are not, as under salloc. */
static bool ranks_are_suspended(const struct run *run)
{
    return process_any_stopped(run->id) ||
           (run->allocation.job_id && slurm_job_is_suspended(run->allocation.job_id));
}

/* Workers time themselves out. This deadline is for those that cannot even do that. */
static void follow(struct launch *launch)
{
    struct run *run = launch->run;
    double heard = clock_now() - run->suspended_s, failed = 0;
    launch->allowed_s = FIRST_EVENT_SECONDS;
    while (!launch->lost_contact) {
        struct event event;
        enum channel_news news = channel_next(&launch->channel, &event);
        if (news == CHANNEL_EVENT)
            launch_handle(launch, &event);
        if (news == CHANNEL_CLOSED || run_must_stop(run))
            return;
        double now = clock_now() - run->suspended_s;
        heard = news == CHANNEL_EVENT ? now : heard;
        progress_tick(&run->progress);
        /* With some MPI plugins, Slurm lets the other tasks wait for a lost one for ever. */
        if ((launch->failure.status || launch->channel.task_end.seen) && failed == 0)
            failed = now;
        bool others_may_be_slow =
            launch->failure.status == STATUS_TIMEOUT && !launch->failure.slow &&
            now < failed + (launch->failure.awaits_peers ? CULPRIT_SECONDS : OTHER_RANKS_SECONDS);
        if (failed > 0 &&
            (now > failed + CAUSE_SECONDS || (failure_is_placed(launch) && !others_may_be_slow)))
            return;
        if (failed > 0 || now <= heard + 3 * launch->allowed_s + 10)
            continue;
        if (!ranks_are_suspended(run)) {
            launch->failure = (struct failure){.status = STATUS_TIMEOUT,
                                               .phase = launch->phase,
                                               .rank = NO_RANK,
                                               .waited_s = now - heard};
            return;
        }
        heard = now;
    }
}

/* When a job is cancelled, its workers may die a moment before the driver gets its own signal. */
static bool was_ended_from_outside(struct run *run)
{
    if (run->allocation.job_id && slurm_job_is_ending(run->allocation.job_id))
        run->stopped = "the job was cancelled or ran out of time";
    else
        clock_sleep(0.2);
    return run_must_stop(run);
}

/* A rank or the launcher has ended, and no rank said why. srun's exit status is the highest of its
 * tasks', which is that of the ones it killed, so its word on the task to blame comes first. */
static void explain_exit(struct launch *launch, struct task_end task, bool out_of_memory)
{
    int status = task.seen ? task.exit_status : launch->channel.process.status;
    if ((!task.seen && status == 0 && launch->stage == LAUNCH_FINALIZING) ||
        was_ended_from_outside(launch->run))
        return;
    struct failure *failure = &launch->failure;
    *failure = (struct failure){.status = STATUS_CRASH,
                                .phase = launch->phase,
                                .rank = task.seen ? task.rank : NO_RANK,
                                .signal = status == 128 + SIGKILL ? SIGKILL : task.signal};
    if (launch->channel.task_end.out_of_memory || (out_of_memory && failure->signal == SIGKILL)) {
        failure->out_of_memory = true;
        failure->signal = SIGKILL;
    }
    if (failure->signal == SIGKILL || (failure->signal && launch->stage != LAUNCH_STARTING))
        return;
    if (launch->stage == LAUNCH_STARTING) {
        *failure = (struct failure){.status = STATUS_ERROR};
        status = task.signal ? 128 + task.signal : status;
    }
    struct text text = {0};
    channel_explain(&launch->channel, &text);
    failure->exited = true;
    failure->exit_status = status;
    failure->message = text.length ? intern(text.data) : NULL;
    text_free(&text);
}

/* Runs the cases in order until one fails, and cleans up after a launch that does not end well.
 * What the failure means is for the caller to decide. */
static void launch_run(struct launch *launch)
{
    struct run *run = launch->run;
    launch->count = (size_t)size_min((int64_t)launch->count, MOST_CASES);
    launch->channel.closed = true;
    launch->phase = PHASE_PREPARE;
    struct problem problem = {0};
    int64_t kills_before = memory_kills();
    if (start(launch, &problem)) {
        launch->failure = failure_of(problem.status, problem.text);
        return;
    }
    follow(launch);
    bool ended = process_has_ended(&launch->channel.process);
    /* Before we end the other tasks ourselves. */
    struct task_end task = launch->channel.task_end;
    channel_close(&launch->channel);
    bool waited_for_lost_task = task.seen && launch->failure.status == STATUS_TIMEOUT;
    if ((ended || task.seen) && (!launch->failure.status || waited_for_lost_task) &&
        !launch->lost_contact)
        explain_exit(launch, task, memory_kills() > kills_before);
    if (status_is_failure(launch->failure.status) && !launch->failure.target)
        launch->failure.target = channel_find_cause(&launch->channel);
    /* The launcher's last words are in the log, and add nothing to a known cause. */
    if (launch->failure.target && launch->failure.exited)
        launch->failure.message = NULL;
    /* Wrong data stays wrong, whatever ended the launch before its other samples were checked. */
    if (launch->verdict.status == STATUS_CORRUPT && !launch->failure.target &&
        launch->failure.checked_samples <= launch->verdict.checked_samples) {
        launch->failure = launch->verdict;
        launch->lost_contact = false;
    }
    if (ended && !launch->failure.status && launch->stage == LAUNCH_FINALIZING &&
        launch->channel.process.status == 0)
        return;
    struct measurement *measurement =
        launch->stage == LAUNCH_IN_CASE ? launch->cases[launch->finished] : NULL;
    if (measurement && launch->failure.status)
        launch_note_components(launch, measurement, &(struct problem){0});
    /* A file that reads back wrong is worth looking at. */
    bool keep = measurement && run->options.keep && launch->failure.status == STATUS_CORRUPT;
    if (measurement && !keep && launch->failure.status)
        measurement->facts[METRIC_FILE] = NULL;
    run_clean_up(run, &launch->placement, keep ? measurement->is.id : NULL);
}

static void launch_free(struct launch *launch)
{
    channel_free(&launch->channel);
    event_pieces_free(&launch->pieces);
    free(launch->placement.counts);
}

static void blame(struct launch *launch, struct measurement *measurement, bool had_its_turn)
{
    if (status_is_failure(launch->failure.status))
        measurement->facts[METRIC_LOG] = launch_save_log(launch, measurement, &launch->failure);
    run_settle(launch->run, measurement, &launch->failure);
    launch->run->progress.cases_done -= had_its_turn;
    progress_case(&launch->run->progress, measurement);
}

/* Runs one case alone, and returns whether that fails. */
static bool fails_alone(struct run *run, struct measurement *measurement, bool recheck)
{
    struct launch launch = {.run = run, .cases = &measurement, .count = 1, .recheck = recheck};
    launch_run(&launch);
    bool failed = launch.failure.status != STATUS_OK;
    if (failed)
        blame(&launch, measurement, recheck || launch.finished);
    launch_free(&launch);
    return failed;
}

/* Looks for a case that fails by itself among the last `limit` that finished. One that is only slow
 * has damaged nothing. */
static bool find_culprit(struct launch *launch, size_t limit)
{
    bool found = false;
    for (size_t i = launch->finished; i > 0 && limit-- > 0 && !run_must_stop(launch->run); i--)
        if (launch->cases[i - 1]->is.status == STATUS_OK)
            found |= fails_alone(launch->run, launch->cases[i - 1], true) &&
                     !launch->cases[i - 1]->failure.slow;
    return found;
}

static void mark_unstable(struct launch *launch, struct measurement *measurement)
{
    /* A run that was stopped has not tried the case alone. */
    if (measurement->is.status != STATUS_OK || launch->run->stopped)
        return;
    measurement->alone = true;
    measurement->beside_others = launch->failure;
    measurement_warn(measurement, WARN_UNSTABLE,
                     "passed alone, but its launch with other cases ended in %s, see %s",
                     failure_reason(&launch->failure),
                     launch_save_log(launch, measurement, &launch->failure));
    run_settle(launch->run, measurement, &(struct failure){0});
}

/* Returns how many of the launch's cases need no further launch in this round. */
static size_t handle_failure(struct launch *launch)
{
    enum status status = launch->failure.status;
    if (launch->stage == LAUNCH_STARTING) {
        /* No case has begun, and all have the same environment. */
        for (size_t i = 0; i < launch->count; i++)
            blame(launch, launch->cases[i], false);
        return launch->count;
    }
    if (launch->stage == LAUNCH_FINALIZING) {
        if (launch->count == 1)
            blame(launch, launch->cases[0], true);
        else if (!find_culprit(launch, launch->count))
            for (size_t i = 0; i < launch->count; i++)
                mark_unstable(launch, launch->cases[i]);
        return launch->count;
    }
    struct measurement *measurement = launch->cases[launch->finished];
    if (launch->finished == 0 || (status != STATUS_CRASH && status != STATUS_TIMEOUT))
        blame(launch, measurement, false);
    else if (!run_must_stop(launch->run) && !fails_alone(launch->run, measurement, false) &&
             !find_culprit(launch, MOST_SUSPECTS))
        mark_unstable(launch, measurement);
    return launch->finished + 1;
}

void supervise_batch(struct run *run, const struct measurements *batch)
{
    for (size_t done = 0, losses = 0; done < batch->count && !run_must_stop(run);) {
        struct launch launch = {
            .run = run, .cases = batch->items + done, .count = batch->count - done};
        launch_run(&launch);
        losses = launch.finished ? 0 : losses + launch.lost_contact;
        if (launch.lost_contact && losses > 2 && !launch.failure.status)
            launch.failure =
                failure_of(STATUS_ERROR,
                           "the launcher keeps losing standard input or standard error of rank 0");
        done += launch.failure.status ? handle_failure(&launch) : launch.finished;
        launch_free(&launch);
        run_save(run, false);
    }
}
