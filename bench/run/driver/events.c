#include "bench/run/driver/events.h"

#include "bench/case/mpi/ignored.h"
#include "bench/case/mpi/stack.h"
#include "bench/case/params/mapping.h"
#include "bench/case/protocol/profile.h"
#include "bench/case/table/table.h"
#include "bench/run/driver/manifest.h"
#include "kernels/base/warning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct measurement *present(const struct launch *launch)
{
    return launch->cases[launch->finished];
}

static void on_host(struct launch *launch, const struct event *event)
{
    static const char *const spans[] = {NULL, "spans_cores", "spans_sockets", "spans_numa_nodes"};
    enum bind bind = launch->placement.bind;
    const char *name = event_get(event, "name");
    const struct placement *placement = &launch->placement;
    struct text key = {0};
    text_printf(&key, "ranks=%d;nodes=%d", placement->ranks, placement->nodes);
    if (!placement->even)
        text_printf(&key, ";ranks_per_node=%d", placement->most);
    text_printf(&key, ";bind=%s", params[PARAM_BIND].choices[placement->bind]);
    manifest_add_host(launch->run->manifest, &launch->run->host_places, text_string(&key), event);
    text_free(&key);
    /* One host stands for all that have the same fault. */
    if (event_number(event, "cores_shared"))
        warnings_add(launch->warnings, WARN_OVERSUBSCRIBED, NO_FIGURE, "ranks share a core on %s",
                     name);
    if (bind && event_number(event, spans[bind]))
        warnings_add(launch->warnings, WARN_PLACEMENT, NO_FIGURE,
                     "the launcher did not bind each rank to one %s on %s",
                     params[PARAM_BIND].choices[bind], name);
}

static void on_begin(struct launch *launch)
{
    struct measurement *measurement = present(launch);
    channel_mark(&launch->channel, "== %s, round %d: %s", measurement->is.id,
                 measurement->rounds_done + 1, measurement_describe(measurement));
    launch->stage = LAUNCH_IN_CASE;
    launch->verdict = (struct failure){0};
    launch->allowed_s = 1;
    launch->progressive_layout = false;
    launch->channel.seen.io = launch->channel.seen.fcoll = NULL;
    measurement->facts[METRIC_NODES] = intern(event_digits(launch->nodes).text);
}

static void on_facts(struct launch *launch, const struct event *event)
{
    struct measurement *measurement = present(launch);
    struct metric_row row = event_get_metrics(event);
    for (int id = 0; id < METRIC_COUNT; id++)
        if (row.text[id] && id != METRIC_FILE)
            measurement_set_fact(measurement, id, row.text[id]);
    if (row.text[METRIC_FILE] && launch->run->options.keep)
        measurement->facts[METRIC_FILE] = intern_format(
            "%s/%s", run_target_path(launch->run, measurement), row.text[METRIC_FILE]);
}

static void on_row(struct launch *launch, enum store_file file, const struct event *event)
{
    struct measurement *measurement = present(launch);
    struct metric_row row = event_get_metrics(event);
    row.number[METRIC_ROUND] = measurement->rounds_done + 1;
    row.number[METRIC_LAUNCH] = launch->number;
    if (file == STORE_SAMPLES)
        measurement_add_sample(measurement, &row);
    store_append(&launch->run->store, file, measurement, &row);
}

static void on_profile(struct launch *launch, const struct event *event)
{
    struct node *profiles = launch->run->profiles,
                *list = node_find(profiles, present(launch)->is.id);
    if (!list)
        list = node_add(profiles, present(launch)->is.id, node_new(NODE_LIST));
    node_append(list, profile_node_of_event(event));
}

static void on_failure(struct launch *launch, const struct event *event)
{
    struct failure failure = failure_from_event(event);
    /* The first wins, but a rank that waits in vain is only the victim of one that has failed, or
     * of one that is slow or hangs by itself. */
    const struct failure *first = &launch->failure;
    bool outranks =
        failure.status != STATUS_TIMEOUT ||
        (!first->slow && (failure.slow || (first->awaits_peers && !failure.awaits_peers)));
    if (first->status && (first->status != STATUS_TIMEOUT || !outranks))
        return;
    launch->failure = failure;
    launch->failed_task = (size_t)event_number(event, "begun");
}

static void on_cause(struct launch *launch, const struct event *event)
{
    launch->cause_known = true;
    if (*event_get(event, "text") && status_is_failure(launch->failure.status)) {
        launch->failure.status = STATUS_ERROR;
        launch->failure.target = intern(event_get(event, "text"));
    }
}

/* Libraries accept a number of aggregators and then do otherwise, so it is held against the calls.
 */
static void check_aggregators(struct measurement *measurement, int ranks)
{
    const char *const *values = measurement->is.values;
    const char *name = "cb_nodes", *asked = mapping_find(values[PARAM_HINTS], name);
    if (!asked && mpi_flavour->aggregators_mca) {
        name = mpi_flavour->aggregators_mca;
        asked = mapping_find(values[PARAM_MCA], name);
    }
    const char *files = measurement->facts[METRIC_FILES];
    if (!asked || !measurement->sample_count || (files && !equal(files, "shared")))
        return;
    double wanted = fmin(strtod(asked, NULL), ranks);
    /* In a file with metadata, other ranks than the aggregators may read or write that. */
    bool only_data = equal(values[PARAM_API], "mpiio") && !measurement->facts[METRIC_FILTER];
    double used = measurement->samples[measurement->sample_count - 1]
                      .number[only_data ? METRIC_IO_RANKS : METRIC_DATA_RANKS];
    if (wanted > 0 && (used < wanted || (used > wanted && only_data)))
        measurement_warn(measurement, WARN_AGGREGATORS, "%s is %s, but %.0f rank%s did the I/O",
                         name, asked, used, plural((size_t)used));
}

static void warn_of_launch(const struct launch *launch, struct measurement *measurement)
{
    const struct placement *placement = &launch->placement;
    const char *const *facts = measurement->facts;
    warnings_extend(&measurement->warnings, launch->warnings);
    check_aggregators(measurement, placement->ranks);
    bool asked =
        launch->spec.nodes || launch->spec.ranks_per_node || !launch->run->allocation.open_ended;
    if (asked &&
        (launch->nodes != placement->nodes || launch->first_node_ranks != placement->counts[0]))
        measurement_warn(measurement, WARN_PLACEMENT,
                         "the launcher used %d nodes with %d ranks on the first, not %d with %d",
                         launch->nodes, launch->first_node_ranks, placement->nodes,
                         placement->counts[0]);
    const char *fabrics = manifest_fabrics(launch->run->manifest);
    if (launch->nodes > 1 && fabrics && facts[METRIC_TRANSPORT] &&
        equal(facts[METRIC_TRANSPORT], "tcp"))
        measurement_warn(measurement, WARN_TCP,
                         "traffic between nodes goes over TCP, although there is %s", fabrics);
    /* It reads the header of such a layout as if it were a plain one, and finds zeros. */
    if (launch->progressive_layout && facts[METRIC_FCOLL] &&
        equal(facts[METRIC_FCOLL], "dynamic_gen2") &&
        !equal(measurement->is.values[PARAM_KERNEL], "read"))
        measurement_warn(measurement, WARN_STRIPING,
                         "ompio misreads this progressive layout, and writes 64 KiB at a "
                         "time, by default through one aggregator: set stripe_count, or try "
                         "another fcoll or io");
    if (facts[METRIC_FS_TYPE] && equal(facts[METRIC_FS_TYPE], "lustre") && facts[METRIC_IO] &&
        !equal(facts[METRIC_IO], UNVERIFIED) &&
        !stack_has_lustre_driver(facts[METRIC_IO], launch->spec.env))
        measurement_warn(measurement, WARN_DRIVER,
                         "this %s has no Lustre driver, so it ignores stripes and their hints%s",
                         facts[METRIC_IO],
                         stack_lustre_driver_needs_request()
                             ? ", until you set " INTEL_DRIVERS_VARIABLE "=on"
                             : "");
}

static void warn_of_ignored(struct measurement *measurement, const struct components_used *used)
{
    const char *fs_type = measurement->facts[METRIC_FS_TYPE];
    struct spec spec;
    struct strings clauses = {0};
    if (case_to_spec(measurement->is.values, &spec, &(struct problem){0}) == 0)
        find_ignored(&spec, used, fs_type && equal(fs_type, "lustre"), &clauses);
    if (clauses.count)
        measurement_warn(measurement, WARN_IGNORED, "%s", join_all(&clauses, ", and "));
}

int launch_note_components(struct launch *launch, struct measurement *measurement,
                           struct problem *problem)
{
    struct components_used used;
    selection_check(&launch->channel.seen, measurement->is.values,
                    measurement->facts[METRIC_DRIVER], &used, &measurement->warnings, problem);
    if (used.pml)
        measurement_set_fact(measurement, METRIC_PML, used.pml);
    if (used.btl)
        measurement->facts[METRIC_BTL] = used.btl;
    if (used.transport && !launch->failure.status)
        measurement_set_fact(measurement, METRIC_TRANSPORT, used.transport);
    if (used.io)
        measurement_set_fact(measurement, METRIC_IO, used.io);
    if (used.fcoll)
        measurement_set_fact(measurement, METRIC_FCOLL, used.fcoll);
    if (measurement->rounds_done == 0 && !launch->failure.status)
        warn_of_ignored(measurement, &used);
    warn_of_launch(launch, measurement);
    return problem->status ? -1 : 0;
}

const char *launch_save_log(const struct launch *launch, const struct measurement *measurement,
                            const struct failure *outcome)
{
    const char *name = intern_format("logs/%s-launch-%d.log", measurement->is.id, launch->number);
    struct text log = {0};
    text_printf(&log, "case: %s\n%s: %s\n\n$ %s\n%s", measurement_describe(measurement),
                status_name(outcome->status), failure_reason(outcome),
                text_string(&launch->channel.command), text_string(&launch->channel.recent));
    store_replace(&launch->run->store, name, &log);
    return name;
}

static void on_end(struct launch *launch)
{
    struct measurement *measurement = present(launch);
    struct failure outcome = launch->verdict;
    launch->verdict = (struct failure){0};
    struct problem problem = {0};
    if (!status_is_skip(outcome.status) && launch_note_components(launch, measurement, &problem))
        outcome = failure_of(problem.status, problem.text);
    bool completed = outcome.status == STATUS_OK || outcome.status == STATUS_LEAK;
    if (completed && !launch->recheck &&
        measurement_unverified_samples(measurement) < launch->run->settings.repetitions)
        outcome = failure_of(STATUS_ERROR, "a sample was lost on its way through the launcher");
    if (status_is_failure(outcome.status))
        measurement->facts[METRIC_LOG] = launch_save_log(launch, measurement, &outcome);
    if (!launch->recheck) {
        measurement->rounds_done += outcome.status == STATUS_OK || outcome.status == STATUS_LEAK;
        run_settle(launch->run, measurement, &outcome);
        progress_case(&launch->run->progress, measurement);
    }
    launch->stage = ++launch->finished < launch->count ? LAUNCH_BETWEEN_CASES : LAUNCH_FINALIZING;
}

static void on_event_in_case(struct launch *launch, const struct event *event)
{
    if (equal(event->kind, "sample"))
        on_row(launch, STORE_SAMPLES, event);
    else if (equal(event->kind, "series") && !launch->recheck)
        on_row(launch, STORE_SERIES, event);
    else if (equal(event->kind, "profile") && launch->run->profiles)
        on_profile(launch, event);
    else if (equal(event->kind, "facts"))
        on_facts(launch, event);
    else if (equal(event->kind, "warning"))
        warnings_add(&present(launch)->warnings, event_get(event, "tag"),
                     event_number(event, "figure"), "%s", event_get(event, "text"));
    else if (equal(event->kind, "target"))
        manifest_add_target(launch->run->manifest, run_target_path(launch->run, present(launch)),
                            event);
    else if (equal(event->kind, "verdict"))
        launch->verdict = failure_from_event(event);
    else if (equal(event->kind, "end"))
        on_end(launch);
}

void launch_handle(struct launch *launch, struct event *event)
{
    if (!event_join(&launch->pieces, event))
        return;
    /* After a lost event, the next ones could be put down to the wrong case. */
    double number = event_number(event, "number");
    if (number > 0 && number != (double)++launch->events) {
        launch->lost_contact = !launch->failure.status;
    } else if (equal(event->kind, "phase")) {
        launch->phase = (int)event_number(event, "phase");
        launch->allowed_s = fmax(launch->allowed_s, event_number(event, "seconds"));
    } else if (equal(event->kind, "failure")) {
        on_failure(launch, event);
    } else if (equal(event->kind, "cause")) {
        on_cause(launch, event);
    } else if (equal(event->kind, "orphaned")) {
        launch->lost_contact = true;
    } else if (equal(event->kind, "progressive")) {
        launch->progressive_layout = true;
    } else if (launch->stage == LAUNCH_IN_CASE) {
        on_event_in_case(launch, event);
    } else if (launch->stage == LAUNCH_BETWEEN_CASES && equal(event->kind, "begin")) {
        on_begin(launch);
    } else if (launch->stage == LAUNCH_STARTING && equal(event->kind, "host")) {
        on_host(launch, event);
    } else if (launch->stage == LAUNCH_STARTING && equal(event->kind, "ready")) {
        launch->stage = LAUNCH_BETWEEN_CASES;
        launch->nodes = (int)event_number(event, "nodes");
        launch->first_node_ranks = (int)event_number(event, "first_node_ranks");
    }
}
