#include "bench/driver/preflight.h"

#include "bench/case/fit.h"
#include "bench/mpi/stack.h"
#include "bench/results/digest.h"
#include "bench/system/resources.h"

#include <math.h>
#include <stdlib.h>

static int check_here(const struct footprint *footprint, const struct placement *placement,
                      const struct target *target, struct problem *skip)
{
    struct filesystem filesystem;
    struct node_room room = {placement->most,
                             memory_available(fit_node_memory(footprint, placement->most)), NULL,
                             NULL, placement->nodes == 1};
    if (target) {
        if (filesystem_describe(target->path, &filesystem, skip) ||
            filesystem_check_writable(target->path, skip))
            return -1;
        room.target = &filesystem;
        room.target_path = target->path;
    }
    return fit_check(footprint, &room, skip);
}

/* A run may be resumed in an allocation of another shape. */
static int check_same_nodes(const struct run *run, const struct measurement *measurement,
                            const struct placement *placement, struct problem *skip)
{
    const char *before = measurement->facts[METRIC_NODES];
    if (!measurement->rounds_done || !before || run->allocation.launcher == LAUNCHER_TEMPLATE ||
        strtol(before, NULL, 10) == placement->nodes)
        return 0;
    return FAIL_AS(skip, STATUS_SKIPPED, "its ranks were on another number of nodes: %s, not %d",
                   before, placement->nodes);
}

static int check(struct run *run, const struct measurement *measurement, bool here,
                 int64_t *memory_bytes, struct problem *skip)
{
    const struct target *target =
        settings_target(&run->settings, measurement->is.values[PARAM_TARGET]);
    struct spec spec;
    struct footprint footprint;
    struct placement placement;
    if (case_to_spec(measurement->is.values, &spec, skip) ||
        spec.kernel->estimate(&spec, &footprint, skip))
        return -1;
    *memory_bytes = fit_node_memory(&footprint, spec.ranks);
    if (target && target->missing)
        return FAIL_AS(skip, STATUS_SKIPPED, "target %s: %s", target->name, target->missing);
    if (placement_make(&run->allocation, &spec, run->settings.oversubscribe, &placement, skip))
        return -1;
    *memory_bytes = fit_node_memory(&footprint, placement.most);
    struct strings variables = {0};
    int result = stack_case_variables(&spec, &variables, skip);
    if (result == 0)
        result = check_same_nodes(run, measurement, &placement, skip);
    if (result == 0 && here)
        result = check_here(&footprint, &placement, target, skip);
    strings_free(&variables);
    free(placement.counts);
    return result;
}

int64_t run_preflight(struct run *run, struct measurement *measurement, bool here)
{
    struct problem skip = {0};
    int64_t memory_bytes = 0;
    measurement->checked = true;
    if (measurement->is.status == STATUS_OK &&
        check(run, measurement, here, &memory_bytes, &skip)) {
        struct failure outcome = failure_of(skip.status, skip.text);
        run_settle(run, measurement, &outcome);
    }
    return memory_bytes;
}

struct totals {
    size_t runnable;
    double traffic, memory;
};

static void add_case(struct run *run, struct measurement *measurement,
                     const struct varying *varying, struct table *table, struct totals *totals)
{
    const struct settings *settings = &run->settings;
    int64_t memory = run_preflight(run, measurement, true);
    table_add(table, measurement->is.id);
    digest_add_cells(table, varying, measurement);
    table_add(table, measurement->is.pass_bytes
                         ? format_bytes((double)measurement->is.pass_bytes).text
                         : "");
    table_add(table, memory ? format_bytes((double)memory).text : "");
    table_add(table, measurement->is.status == STATUS_OK ? "" : "skipped");
    if (measurement->is.status != STATUS_OK)
        return;
    double iterations = strtod(measurement->is.values[PARAM_ITERATIONS], NULL);
    double samples = settings->repetitions + fmax(settings->warmup, iterations > 0);
    totals->runnable++;
    totals->traffic +=
        (double)measurement->is.pass_bytes * fmax(iterations, 1) * samples * settings->rounds;
    totals->memory = fmax(totals->memory, (double)memory);
}

void run_print_plan(struct run *run, FILE *out)
{
    struct varying varying = digest_varying(&run->measurements);
    struct table table = {0};
    struct totals totals = {0};
    table_add_column(&table, "case", TABLE_LEFT);
    digest_add_columns(&table, &varying);
    table_add_column(&table, "a pass", TABLE_RIGHT);
    table_add_column(&table, "node memory", TABLE_RIGHT);
    table_add_column(&table, "here", TABLE_LEFT);
    for (size_t i = 0; i < run->measurements.count; i++)
        add_case(run, run->measurements.items[i], &varying, &table, &totals);
    digest_print_common(&run->measurements, &varying, out);
    table_print(&table, out);
    table_free(&table);
    digest_print_skips(&run->measurements, out);
    fprintf(out,
            "\n%zu of %zu cases would run here, in %d round%s. They move %s before verification, "
            "and need up to %s of memory on a node.\n",
            totals.runnable, run->measurements.count, run->settings.rounds,
            plural(run->settings.rounds), format_bytes(totals.traffic).text,
            format_bytes(totals.memory).text);
    if (!run->allocation.job_id)
        fprintf(out, "This is no Slurm job, so `max` is %d and skips are judged by this machine.\n",
                run->context.max_ranks);
}
