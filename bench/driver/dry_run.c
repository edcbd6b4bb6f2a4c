#include "bench/driver/run.h"
#include "bench/results/digest.h"

#include <math.h>
#include <stdlib.h>

struct totals {
    size_t runnable;
    double traffic, memory;
};

static void add_case(struct run *run, struct measurement *measurement,
                     const struct varying *varying, struct table *table, struct totals *totals)
{
    const struct settings *settings = &run->settings;
    int64_t memory;
    run_preflight(run, measurement, true, &memory);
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
