#include "bench/case/metrics/metrics.h"

#include <math.h>

const struct metric metrics[METRIC_COUNT] = {
#define METRIC(id, ...) {__VA_ARGS__},
#include "bench/case/metrics/table.h"
#undef METRIC
};

const char *unit_symbol(enum unit unit)
{
    static const char *const symbols[] = {
        [UNIT_TEXT] = "",     [UNIT_COUNT] = "",      [UNIT_BYTES] = "B",
        [UNIT_SECONDS] = "s", [UNIT_MIB_S] = "MiB/s", [UNIT_RATIO] = ""};
    return symbols[unit];
}

bool unit_is_whole(enum unit unit)
{
    return unit == UNIT_COUNT || unit == UNIT_BYTES;
}

struct metric_row metric_row_empty(void)
{
    struct metric_row row = {.text = {NULL}};
    for (int id = 0; id < METRIC_COUNT; id++)
        row.number[id] = NAN;
    return row;
}

const char *metric_spell(const struct metric_row *row, enum metric_id id, struct label *buffer)
{
    if (row->text[id] || !isfinite(row->number[id]))
        return row->text[id] ? row->text[id] : "";
    bool whole = unit_is_whole(metrics[id].unit);
    if (whole && fabs(row->number[id]) < 0x1p62)
        snprintf(buffer->text, sizeof buffer->text, "%lld", llrint(row->number[id]));
    else
        snprintf(buffer->text, sizeof buffer->text, whole ? "%.0f" : "%.9g", row->number[id]);
    return buffer->text;
}

static void print_table(unsigned file, const char *heading, FILE *out)
{
    static const char *const of_ranks[] = {[RANKS_FIRST] = "",
                                           [RANKS_SLOWEST] = "the slowest's",
                                           [RANKS_MAX] = "the largest",
                                           [RANKS_MIN] = "the smallest",
                                           [RANKS_SUM] = "the sum"};
    static const char *const of_samples[] = {[SAMPLES_NONE] = "",
                                             [SAMPLES_MEAN] = "the mean",
                                             [SAMPLES_MAX] = "the largest",
                                             [SAMPLES_LAST] = "the last",
                                             [SAMPLES_SAME] = "the same in all",
                                             [SAMPLES_OF_STRAGGLER] = "the commonest"};
    int columns = 3 + (file != IN_SERIES) + (file == IN_SUMMARY);
    fprintf(out, "\n## %s\n\n| column | unit | meaning |%s%s\n|%.*s\n", heading,
            columns > 3 ? " over ranks |" : "", columns > 4 ? " over samples |" : "", 4 * columns,
            "---|---|---|---|---|");
    for (const struct metric *metric = metrics; metric < metrics + METRIC_COUNT; metric++) {
        const char *cells[] = {unit_symbol(metric->unit), metric->help,
                               of_ranks[metric->over_ranks], of_samples[metric->over_samples]};
        if (!(metric->files & file))
            continue;
        fprintf(out, "| `%s` |", metric->name);
        for (int i = 0; i < columns - 1; i++)
            fprintf(out, " %s |", cells[i]);
        fputc('\n', out);
    }
}

int metrics_print_page(FILE *out)
{
    fputs("<!-- Made from bench/case/metrics/table.h by `bench internal metrics`. -->\n"
          "# Metrics\n\n"
          "These are the columns of the [result files](results.md), after `case` and the\n"
          "[parameters](parameters.md). Where every rank or every sample has a value of its own,\n"
          "the tables say how those become one.\n",
          out);
    print_table(IN_SUMMARY, "summary.csv", out);
    print_table(IN_SAMPLES, "samples.csv", out);
    print_table(IN_SERIES, "series.csv", out);
    return fflush(out);
}
