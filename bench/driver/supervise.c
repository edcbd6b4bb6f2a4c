#include "bench/driver/supervise.h"

#include "bench/case/mapping.h"
#include "bench/launch/environment.h"
#include "bench/launch/slurm.h"
#include "bench/protocol/order.h"
#include "bench/results/manifest.h"
#include "bench/system/clock.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_EVENT_SECONDS 100.0
#define CAUSE_SECONDS 3.0 /* for the failed rank to try its target */

/* The rest of a launch is sent again after each failure, which must not cost the square of the
 * cases. */
enum { MOST_CASES = 1000 };

char *launch_key(const struct measurement *measurement)
{
    struct text key = {0};
    for (int id = 0; id < PARAM_COUNT; id++)
        if ((params[id].flags & PARAM_LAUNCH) && case_has(&measurement->is, id))
            mapping_add(&key, params[id].name, measurement->is.values[id]);
    return text_take(&key);
}

/* Each kind of launch reports its hosts once; the warnings from that hold for all its cases. */
static bool is_first_of_its_kind(struct launch *launch)
{
    struct run *run = launch->run;
    char *key = launch_key(launch->cases[0]);
    size_t count = run->described.count, place = map_add(&run->described, key, count);
    bool first = place == count;
    if (first)
        APPEND(run->placement_warnings, count);
    launch->warnings = &run->placement_warnings[place];
    free(key);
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
                          .describe = is_first_of_its_kind(launch),
                          .seed = settings->seed,
                          .timeout_s = settings->timeout_s,
                          .tasks = xcalloc(launch->count, sizeof(struct task)),
                          .count = launch->count};
    for (size_t i = 0; i < launch->count; i++) {
        const struct measurement *measurement = launch->cases[i];
        order.tasks[i] = (struct task){
            measurement->is.id, measurement->is.values, run_target_path(run, measurement),
            launch->recheck ? settings->repetitions : measurement_unverified_samples(measurement)};
    }
    order_encode(&order, bytes);
    free(order.tasks);
}

static int make_command(struct launch *launch, struct command_line *line)
{
    struct run *run = launch->run;
    struct strings variables = {0}, added = {0}, words = {0};
    char *host_file = store_path(&run->store, "logs/launch-%d.hosts", launch->number);
    int result = environment_of_case(&launch->spec, &variables, &launch->failure);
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
        result = command_line_make(&request, line, &launch->failure);
    free(host_file);
    strings_free(&variables);
    strings_free(&added);
    strings_free(&words);
    return result;
}

static int start(struct launch *launch)
{
    struct run *run = launch->run;
    if (case_to_spec(launch->cases[0]->is.values, &launch->spec, &launch->failure) ||
        placement_make(&run->allocation, &launch->spec, run->settings.oversubscribe,
                       &launch->placement, &launch->failure))
        return -1;
    launch->number = ++run->launches;
    struct command_line line = {0};
    struct text order = {0};
    char *log = store_path(&run->store, "logs/launch-%d.log", launch->number);
    int result = make_command(launch, &line);
    if (result == 0) {
        encode_order(launch, &order);
        result = channel_open(&launch->channel, &line, &order, log, &launch->failure);
    }
    free(log);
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

/* Workers time themselves out. This deadline is for those that cannot even do that. */
static void follow(struct launch *launch)
{
    double heard = clock_now(), failed = 0;
    launch->allowed_s = FIRST_EVENT_SECONDS;
    while (!failure_is_placed(launch) && !launch->lost_contact && !run_must_stop(launch->run)) {
        struct event event;
        enum channel_news news = channel_next(&launch->channel, &event);
        double now = clock_now();
        if (news == CHANNEL_CLOSED)
            return;
        if (news == CHANNEL_EVENT) {
            heard = now;
            launch_handle(launch, &event);
        }
        progress_tick(&launch->run->progress);
        if (launch->failure.status && failed == 0)
            failed = now;
        if (failed > 0 && now > failed + CAUSE_SECONDS)
            return;
        if (now > heard + 3 * launch->allowed_s + 10) {
            problem_set(&launch->failure, STATUS_TIMEOUT, "the ranks were silent for %s (%s phase)",
                        format_seconds(now - heard).text, launch->phase);
            return;
        }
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

/* The launcher has ended, and no rank said why. */
static void explain_exit(struct launch *launch)
{
    int status = launch->channel.process.status;
    if ((status == 0 && launch->stage == LAUNCH_FINALIZING) || was_ended_from_outside(launch->run))
        return;
    struct text text = {0};
    channel_explain(&launch->channel, &text);
    if (status == 128 + SIGKILL)
        problem_set(&launch->failure, STATUS_CRASH,
                    "killed by SIGKILL, as happens when memory runs out (%s phase)", launch->phase);
    else if (launch->stage == LAUNCH_STARTING)
        problem_set(&launch->failure, STATUS_ERROR, "the launch did not start (exit status %d): %s",
                    status, text_string(&text));
    else
        problem_set(&launch->failure, STATUS_CRASH,
                    "the ranks ended with exit status %d (%s phase): %s", status, launch->phase,
                    text_string(&text));
    text_free(&text);
}

void launch_run(struct launch *launch)
{
    struct run *run = launch->run;
    launch->count = (size_t)size_min((int64_t)launch->count, MOST_CASES);
    launch->channel.closed = true;
    snprintf(launch->phase, sizeof launch->phase, "prepare");
    if (start(launch))
        return;
    follow(launch);
    bool ended = process_has_ended(&launch->channel.process);
    channel_close(&launch->channel);
    if (ended && !launch->failure.status && !launch->lost_contact)
        explain_exit(launch);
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
        measurement->facts[FACT_FILE] = NULL;
    run_clean_up_launch(run, &launch->placement, keep ? measurement->is.id : NULL);
}

const char *launch_save_log(const struct launch *launch, const struct measurement *measurement,
                            const struct problem *outcome)
{
    char *description = measurement_describe(measurement);
    char *name = xformat("logs/%s-launch-%d.log", measurement->is.id, launch->number);
    struct text log = {0};
    text_printf(&log, "case: %s\n%s: %s\n\n$ %s\n%s", description, status_name(outcome->status),
                outcome->text, text_string(&launch->channel.command),
                text_string(&launch->channel.recent));
    store_replace(&launch->run->store, name, &log);
    const char *kept = intern(name);
    free(name);
    free(description);
    return kept;
}

void launch_free(struct launch *launch)
{
    channel_free(&launch->channel);
    free(launch->placement.counts);
}
