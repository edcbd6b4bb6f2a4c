#include "bench/run/driver/run.h"

#include "bench/case/mpi/flavour.h"
#include "bench/case/params/mapping.h"
#include "bench/case/results/inputs.h"
#include "bench/case/system/clock.h"
#include "bench/case/system/filesystem.h"
#include "bench/case/table/table.h"
#include "bench/run/driver/cleanup.h"
#include "bench/run/driver/manifest.h"
#include "bench/run/launch/parent.h"
#include "bench/run/launch/slurm.h"
#include "kernels/base/checked.h"
#include "kernels/base/hash.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

int run_prepare(struct run *run, const struct settings *settings, struct problem *problem)
{
    run->settings = *settings;
    if (allocation_find(&settings->launcher, &run->allocation, problem))
        return -1;
    run->context = (struct case_context){.max_ranks = run->allocation.max_ranks,
                                         .max_nodes = (int)run->allocation.count,
                                         .mca_prefix = mpi_flavour->mca_prefix};
    run->striped = xcalloc(settings->target_count, sizeof *run->striped);
    for (size_t i = 0; i < settings->target_count; i++) {
        struct filesystem filesystem;
        struct problem ignored = {0};
        run->striped[i] =
            !settings->targets[i].missing &&
            filesystem_describe(settings->targets[i].path, &filesystem, &ignored) == 0 &&
            filesystem.lustre;
    }
    return 0;
}

struct measurement *run_add(struct run *run, const struct bench_case *added)
{
    size_t place = map_add(&run->by_id, added->id, run->measurements.count);
    if (place == run->measurements.count) {
        struct measurement *measurement = xcalloc(1, sizeof *measurement);
        measurement->is = *added;
        measurement->rounds_wanted = run->settings.rounds;
        /* Growth can be blamed on a case only if nothing else ran in its process. */
        measurement->alone = run->settings.isolate || *added->values[PARAM_ITERATIONS];
        measurements_add(&run->measurements, measurement);
    }
    return run->measurements.items[place];
}

int run_expand(struct run *run, const struct config *config, struct problem *problem)
{
    struct case_list cases = {0};
    if (config_expand(config, run->context.max_ranks, run->context.max_nodes, run->striped, &cases,
                      problem))
        return -1;
    for (struct bench_case *is = cases.items; is < cases.items + cases.count; is++) {
        /* An earlier release's run has its secrets plain until here, since its ids rest on them. */
        is->values[PARAM_ENV] = mapping_hide_secrets(is->values[PARAM_ENV]);
        is->values[PARAM_MCA] = mapping_hide_secrets(is->values[PARAM_MCA]);
        run_add(run, is);
    }
    free(cases.items);
    return 0;
}

static volatile sig_atomic_t caught, continued;

static void note_signal(int number)
{
    if (number == SIGCONT)
        continued = true;
    else
        caught = number;
}

static void catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGCONT};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before;
        /* nohup has said that a hang-up is none of our business. */
        if (numbers[i] != SIGHUP ||
            (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN))
            sigaction(numbers[i],
                      &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
}

int run_signal(void)
{
    return caught;
}

static void set_deadline(struct run *run)
{
    double now = clock_now();
    run->deadline = 0;
    if (run->settings.budget_s > 0) {
        run->deadline = run->started + run->suspended_s + run->settings.budget_s;
        run->deadline_cause = "the budget was used up";
    }
    double left = run->allocation.job_id ? slurm_seconds_left(run->allocation.job_id) : 0;
    /* Time to end a launch and to remove its files. */
    double end = now + left - fmin(fmax(0.05 * left, 10), fmin(120, left / 2));
    if (left > 0 && (run->deadline == 0 || end < run->deadline)) {
        run->deadline = end;
        run->deadline_cause = "the job's time limit was near";
    }
}

bool run_must_stop(struct run *run)
{
    if (run->stopped)
        return true;
    /* Time in which the run was suspended counts against neither its budget nor Slurm's limit. */
    if (continued && !caught) {
        continued = false;
        run->suspended_s += clock_now() - run->last_awake;
        run->progress.last_case += clock_now() - run->last_awake;
        set_deadline(run);
        run->progress.deadline = run->deadline;
    }
    run->last_awake = clock_now();
    if (caught || parent_mpirun_has_died()) {
        release_idle_tasks_if_orphaned();
        run->stopped = "the run was interrupted";
    } else if (run->store.problem.status) {
        run->stopped = "results could not be written";
    } else if (run->deadline > 0 && clock_now() >= run->deadline) {
        run->stopped = run->deadline_cause;
    }
    return run->stopped;
}

static void choose_id(struct run *run)
{
    uint64_t id;
    if (getrandom(&id, sizeof id, 0) != sizeof id)
        id = mix64((uint64_t)(clock_now() * 1e9) ^ mix64((uint64_t)getpid()));
    /* A leading letter keeps YAML readers from taking it for a number. */
    snprintf(run->id, sizeof run->id, "%016" PRIx64, id | UINT64_C(0xC) << 60);
}

static int get_going(struct run *run, const struct run_options *options, struct problem *problem)
{
    run->options = *options;
    run->started = run->last_awake = clock_now();
    catch_signals();
    set_deadline(run);
    progress_start(&run->progress, options->silent, run->deadline);
    run_save(run, true);
    *problem = run->store.problem;
    return problem->status ? -1 : 0;
}

int run_start(struct run *run, const struct config *config, const struct run_options *options,
              struct problem *problem)
{
    if (store_create(&run->store, options->output, run->settings.name, problem))
        return -1;
    choose_id(run);
    run->manifest =
        manifest_new(run->id, options->call, config ? config_to_node(config) : node_new(NODE_MAP),
                     &run->allocation);
    if (config && inputs_keep_config(config, run->store.folder, run->manifest, problem))
        return -1;
    if (options->made_by)
        node_put(run->manifest, "made_by", node_scalar(options->made_by));
    if (options->keep)
        node_put(run->manifest, "keep", node_scalar("true"));
    if (get_going(run, options, problem) == 0)
        return 0;
    store_discard(&run->store);
    return -1;
}

/* `max` means what it meant when the run began, whatever the allocation is now. */
static int restore_context(struct run *run, struct problem *problem)
{
    const struct node *recorded = node_find(run->manifest, "allocation");
    int64_t ranks, nodes;
    if (parse_count(node_text(recorded, "max_ranks"), 1, INT32_MAX, &ranks, problem) ||
        parse_count(node_text(recorded, "max_nodes"), 1, INT32_MAX, &nodes, problem))
        return node_blame(recorded, "allocation", problem);
    /* Otherwise a login node would take the place of the compute nodes. */
    const char *launcher = node_text(recorded, "launcher");
    if (launcher && equal(launcher, "srun") && !run->allocation.job_id)
        return FAIL(problem,
                    "this run was made in a Slurm job, so resume it in one: srun -N %d -n %d bench "
                    "--resume ...",
                    (int)nodes, (int)ranks);
    run->context.max_ranks = (int)ranks;
    run->context.max_nodes = (int)nodes;
    return 0;
}

/* run.yaml must not claim fewer rounds than its cases have had. */
static int adopt_overrides(struct run *run, const struct config *config, struct problem *problem)
{
    const char *recorded = node_text(node_find(run->manifest, "config"), "rounds");
    int64_t done = 0;
    for (size_t i = 0; i < run->measurements.count; i++)
        done = size_max(done, run->measurements.items[i]->rounds_done);
    if (run->settings.rounds < done && recorded &&
        run->settings.rounds != strtol(recorded, NULL, 10))
        return FAIL(problem,
                    "the run has %" PRId64
                    " rounds already, and rounds=%d is the total, not how many to add",
                    done, run->settings.rounds);
    node_put(run->manifest, "config", config_to_node(config));
    return 0;
}

int run_resume(struct run *run, const char *folder, const struct strings *overrides,
               const struct run_options *options, struct config *config, struct problem *problem)
{
    if (manifest_read_to_resume(intern_format("%s/run.yaml", folder), &run->manifest, problem) ||
        store_open(&run->store, folder, problem) || inputs_check(run->manifest, problem) ||
        config_from_node(node_find(run->manifest, "config"), overrides, config, problem) ||
        run_prepare(run, &config->settings, problem) || restore_context(run, problem) ||
        manifest_check_environment(run->manifest, &run->allocation, problem) ||
        run_expand(run, config, problem) ||
        store_restore(
            &run->store,
            &(struct restored_run){&run->measurements, &run->by_id, run->settings.repetitions},
            problem))
        return -1;
    if (overrides->count && adopt_overrides(run, config, problem))
        return -1;
    snprintf(run->id, sizeof run->id, "%s", node_text(run->manifest, "id"));
    run->launches = store_last_launch(&run->store);
    struct run_options resumed = *options;
    resumed.keep |= node_text(run->manifest, "keep") != NULL;
    if (get_going(run, &resumed, problem))
        return -1;
    if (run->allocation.job_id)
        slurm_end_stale_steps(run->allocation.job_id, run->id);
    run_clean_up(run, NULL, NULL);
    return 0;
}

void run_settle(struct run *run, struct measurement *measurement, const struct failure *outcome)
{
    if (status_is_skip(outcome->status) && measurement->rounds_done) {
        measurement->held_back = true;
        measurement_warn(measurement, WARN_FEW_ROUNDS, "stopped after round %d: %s",
                         measurement->rounds_done, failure_reason(outcome));
    } else {
        measurement_set_outcome(measurement, outcome);
    }
    if (run->store.folder && (!status_is_skip(outcome->status) || measurement->held_back))
        store_append(&run->store, STORE_JOURNAL, measurement, NULL);
}

const char *run_target_path(const struct run *run, const struct measurement *measurement)
{
    const struct target *target =
        settings_target(&run->settings, measurement->is.values[PARAM_TARGET]);
    return target ? target->path : "";
}

void run_clean_up(struct run *run, const struct placement *placement, const char *kept_case)
{
    struct problem problem = {0};
    if (cleanup_nodes(run->id, &run->settings, &run->allocation, placement, kept_case, &problem) ==
        0)
        return;
    progress_clear(&run->progress);
    print_line(stderr, "bench: folders named bench-%s.* may be left on other nodes: %s", run->id,
               problem.text);
}

static struct node *config_of_measurements(const struct run *run)
{
    struct bench_case *cases = xcalloc(run->measurements.count, sizeof *cases);
    for (size_t i = 0; i < run->measurements.count; i++)
        cases[i] = run->measurements.items[i]->is;
    struct node *config = config_node_of_cases(&run->settings, cases, run->measurements.count);
    free(cases);
    return config;
}

void run_save(struct run *run, bool now)
{
    /* Saving takes time in proportion to the cases, so it gets a fixed share of the run's. */
    double start = clock_now();
    if (!now && start < run->saved + 50 * run->saving_s)
        return;
    struct text summary = {0}, manifest = {0};
    if (run->options.made_by) {
        node_put(run->manifest, "config", config_of_measurements(run));
        for (size_t i = 0; i < run->measurements.count && !run->store.problem.status; i++)
            inputs_keep(run->measurements.items[i]->is.values, run->store.folder, run->manifest,
                        &run->store.problem);
    }
    document_write(run->manifest, &manifest);
    store_replace(&run->store, "run.yaml", &manifest);
    rows_summary(&summary, &run->measurements, run->settings.precision,
                 run->options.made_by ? "not run yet"
                                      : "not run yet: bench --resume finishes an interrupted run",
                 run->id, node_text(run->manifest, "started_utc"));
    store_replace(&run->store, "summary.csv", &summary);
    store_sync(&run->store);
    run->saved = clock_now();
    run->saving_s = run->saved - start;
}

void run_finish(struct run *run)
{
    const char *reason =
        intern_format("not run: %s", run->stopped ? run->stopped : "its turn never came");
    for (size_t i = 0; i < run->measurements.count; i++) {
        struct measurement *measurement = run->measurements.items[i];
        if (measurement->is.status == STATUS_OK && measurement->rounds_done == 0)
            measurement_set_status(measurement, STATUS_SKIPPED, reason);
    }
    progress_clear(&run->progress);
    run_save(run, true);
}

void run_free(struct run *run)
{
    for (size_t i = 0; i < run->measurements.count; i++)
        measurement_free(run->measurements.items[i]);
    for (size_t i = 0; i < run->described.count; i++)
        warnings_free(&run->placement_warnings[i]);
    free(run->placement_warnings);
    free(run->measurements.items);
    free(run->striped);
    map_free(&run->by_id);
    map_free(&run->described);
    map_free(&run->host_places);
    node_free(run->manifest);
    store_close(&run->store);
    allocation_free(&run->allocation);
}
