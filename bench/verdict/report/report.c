#include "bench/verdict/report/report.h"

#include "bench/case/metrics/metrics.h"
#include "bench/case/system/install.h"
#include "bench/case/system/process.h"
#include "bench/case/table/csv.h"
#include "bench/case/table/json.h"
#include "bench/case/table/table.h"
#include "bench/verdict/answers/answers.h"
#include "bench/verdict/compare/comparison_print.h"
#include "bench/verdict/explain/explanation.h"
#include "bench/verdict/history/history_print.h"
#include "bench/verdict/plan/plan_wording.h"
#include "bench/verdict/report/log_excerpt.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LEAST_RUNS_FOR_TREND = 3, MOST_RUNS_SIDE_BY_SIDE = 6 };
enum { MOST_BYTES_OF_A_LOG = 32 << 10, MOST_BYTES_OF_LOGS = 2 << 20 };

static void add_tables(struct text *json)
{
    json_open(json, "parameters", "[");
    for (int id = 0; id < PARAM_COUNT; id++) {
        json_open(json, NULL, "{");
        json_text(json, "name", params[id].name);
        json_text(json, "default", params[id].default_value);
        json_flag(json, "tunable", params[id].flags & PARAM_TUNABLE);
        json_flag(json, "optional", empty_is_a_value(id));
        json_close(json, "}");
    }
    json_close(json, "]");
    json_open(json, "metrics", "[");
    for (const struct metric *metric = metrics; metric < metrics + METRIC_COUNT; metric++) {
        if (!(metric->files & IN_SUMMARY) || !metric_is_figure(metric))
            continue;
        json_open(json, NULL, "{");
        json_text(json, "name", metric->name);
        json_text(json, "title", metric->title);
        json_text(json, "unit", unit_symbol(metric->unit));
        json_close(json, "}");
    }
    json_close(json, "]");
}

static void add_node(struct text *json, const char *key, const struct node *node)
{
    if (node->kind == NODE_SCALAR) {
        json_text(json, key, node->text);
        return;
    }
    bool map = node->kind == NODE_MAP;
    json_open(json, key, map ? "{" : "[");
    for (size_t i = 0; i < node->count; i++)
        add_node(json, map ? node->children[i]->key : NULL, node->children[i]);
    json_close(json, map ? "}" : "]");
}

/* Empty cells are left out. */
static void add_metrics(struct text *json, const struct metric_row *row)
{
    for (int id = 0; id < METRIC_COUNT; id++) {
        const char *name = metrics[id].name;
        double number = row->number[id];
        if (id == METRIC_STATUS || (!row->text[id] && isnan(number)))
            continue;
        if (!metric_is_figure(&metrics[id]))
            json_text(json, name, metric_spell(row, id, &(struct label){""}));
        else if (number == floor(number) && fabs(number) < 0x1p62)
            json_integer(json, name, (int64_t)number);
        else
            json_number(json, name, number);
    }
}

static void add_warnings(struct text *json, const struct result *result)
{
    json_open(json, "warning_texts", "{");
    for (size_t i = 0; i < result->warnings.count; i++) {
        const struct warning *warning = &result->warnings.items[i];
        json_open(json, warning->tag, "[");
        json_number(json, NULL, fmax(fmin(warning->figure, FLT_MAX), -FLT_MAX));
        json_text(json, NULL, warning->text);
        json_close(json, "]");
    }
    json_close(json, "}");
}

static void add_log(struct text *json, const char *folder, const struct result *result,
                    int64_t most)
{
    const char *log = result->summary.text[METRIC_LOG];
    struct problem unread = {0};
    if (!log || !result_has_failed(result))
        return;
    json_text(json, "log_text", log_excerpt(folder, log, (size_t)most, &unread));
    json_text(json, "log_obstacle", unread.text);
}

static void add_case(struct text *json, const char *folder, const struct result *result,
                     int64_t log_bytes)
{
    json_open(json, NULL, "{");
    json_text(json, "case", result->id);
    add_metrics(json, &result->summary);
    json_text(json, "status", result_status(result));
    json_flag(json, "failed", result_has_failed(result));
    for (int id = 0; id < PARAM_COUNT; id++)
        json_text(json, params[id].name, result->values[id]);
    add_warnings(json, result);
    add_log(json, folder, result, log_bytes);
    json_open(json, "timings", "[");
    for (size_t i = 0; i < result->timing_count; i++) {
        json_open(json, NULL, "[");
        json_integer(json, NULL, result->timings[i].round);
        json_number(json, NULL, result->timings[i].seconds);
        json_close(json, "]");
    }
    json_close(json, "]");
    json_close(json, "}");
}

struct series_writer {
    struct text *json;
    struct map ids; /* of the selected cases */
};

static int add_series_row(struct csv *csv, void *context, struct problem *problem)
{
    const struct series_writer *writer = context;
    if (!map_find(&writer->ids, csv_text(csv, 0, "case"), &(size_t){0}))
        return 0;
    struct metric_row row = metrics_of_row(csv, 0, IN_SERIES, problem);
    json_open(writer->json, NULL, "{");
    json_text(writer->json, "case", csv_text(csv, 0, "case"));
    add_metrics(writer->json, &row);
    json_close(writer->json, "}");
    return problem->status ? -1 : 0;
}

/* A run need not have a series.csv. */
static int add_series(struct text *json, const char *folder, const struct result_list *cases,
                      struct problem *problem)
{
    const char *path = intern_format("%s/series.csv", folder);
    struct series_writer writer = {.json = json};
    struct csv csv = {0};
    for (size_t i = 0; i < cases->count; i++)
        map_add(&writer.ids, cases->items[i]->id, i);
    json_open(json, "series", "[");
    int result = access(path, F_OK)
                     ? 0
                     : csv_scan(path, CSV_MAY_END_SHORT, &csv, add_series_row, &writer, problem);
    json_close(json, "]");
    map_free(&writer.ids);
    csv_free(&csv);
    return result;
}

static int add_run(struct text *json, const struct results *run, const struct result_list *cases,
                   struct problem *problem)
{
    if (run->bad_figure)
        return FAIL(problem, "%s", run->bad_figure);
    json_open(json, NULL, "{");
    json_text(json, "folder", run->folder);
    if (run->manifest)
        add_node(json, "manifest", run->manifest);
    json_open(json, "summary", "[");
    int64_t failed = 0;
    for (size_t i = 0; i < cases->count; i++)
        failed += result_has_failed(cases->items[i]);
    for (size_t i = 0; i < cases->count; i++)
        add_case(json, run->folder, cases->items[i],
                 size_min(MOST_BYTES_OF_A_LOG, MOST_BYTES_OF_LOGS / size_max(failed, 1)));
    json_close(json, "]");
    if (add_series(json, run->folder, cases, problem))
        return -1;
    json_close(json, "}");
    return 0;
}

/* Compares along `axis` within a run, or two runs if that is NO_AXIS. Adds nothing where no cases
 * pair up. */
static void add_comparison(struct text *json, const struct report *report, size_t baseline,
                           size_t run, int axis, const struct ranking *decided)
{
    struct comparison comparison = {.question = {{{{axis, NULL}}, axis != NO_AXIS}, .drift = -1},
                                    .ranking = decided};
    struct problem problem = {0};
    if ((axis == NO_AXIS
             ? compare_between(report->runs, report->cases, baseline, run, &comparison, &problem)
             : compare_within(&report->runs[run], &report->cases[run], &comparison, &problem)) ==
        0) {
        json_open(json, NULL, "{");
        json_integer(json, "baseline_run", (int64_t)baseline);
        json_integer(json, "run", (int64_t)run);
        json_open(json, "result", "{");
        comparison_add_members(&comparison, json);
        json_close(json, "}");
        json_close(json, "}");
    }
    comparison_free(&comparison);
}

/* Sizes and rank counts have their curves, and kernels are not rivals. */
static void add_comparisons_within(struct text *json, const struct report *report, size_t run,
                                   const struct choices *of_newest)
{
    struct param_set axes =
        params_without(varying_params(&report->cases[run]),
                       PARAM_SET(PARAM_KERNEL, PARAM_RANKS, PARAM_SHAPE, PARAM_SCALE));
    struct choices own = {0};
    const struct choices *choices = run == report->newest ? of_newest : &own;
    if (choices == &own)
        choose_all(&report->runs[run], &report->cases[run], &own);
    for (int id = 0; id < PARAM_COUNT; id++) {
        const struct ranking *decided = NULL;
        for (size_t i = 0; i < choices->count; i++)
            if (choices->rankings[i].rival &&
                choices->rankings[i].question.axes.items[0].param == id)
                decided = &choices->rankings[i];
        if (axes.has[id])
            add_comparison(json, report, run, run, id, decided);
    }
    choices_free(&own);
}

/* A few runs are each set against the first. Of many, the trend shows all, and the other figures
 * the newest. */
static void add_comparisons(struct text *json, const struct report *report, size_t oldest,
                            const struct choices *of_newest)
{
    bool side_by_side = report->run_count <= MOST_RUNS_SIDE_BY_SIDE;
    json_flag(json, "side_by_side", side_by_side);
    json_open(json, "comparisons", "[");
    for (size_t run = 0; run < report->run_count; run++) {
        if (side_by_side ? run > 0 : run == report->newest)
            add_comparison(json, report, side_by_side ? 0 : oldest, run, NO_AXIS, NULL);
        if (side_by_side || run == report->newest)
            add_comparisons_within(json, report, run, of_newest);
    }
    json_close(json, "]");
}

/* Without a size from the user, it plans for the largest that was written, or else read. */
static void add_plan(struct text *json, const struct report *report, const struct results *run)
{
    struct plan_request request = report->request;
    struct where where = *report->where;
    struct result_list cases = {0};
    struct plan plan = {0};
    struct problem problem = {0};
    where.keeps_inapplicable = false; /* as in `bench plan` */
    json_flag(json, "size_given", request.bytes);
    if (where_select(&where, run, &cases, &problem) == 0) {
        if (!request.bytes)
            request = (struct plan_request){
                .bytes = largest_planned_size(&cases), .copies = 1, .every_s = NAN};
        if (plan_make(run, &cases, &request, &plan, &problem) == 0)
            plan_add_json(&plan, json, "plan");
    }
    if (problem.status && report->request.bytes)
        print_line(stderr, "bench: warning: the report has no plan: %s", problem.text);
    plan_free(&plan);
    result_list_free(&cases);
}

void report_order_runs(struct report *report)
{
    report->newest = report->run_count - 1;
    if (report->run_count < LEAST_RUNS_FOR_TREND)
        return;
    history_make(report->runs, report->cases, report->run_count, &report->history);
    report->newest = report->history.runs[report->run_count - 1].index;
}

int report_to_json(const struct report *report, struct text *json, struct problem *problem)
{
    const struct history *history = &report->history;
    size_t newest = report->newest;
    json_open(json, NULL, "{");
    json_text(json, "output", report->output);
    json_text(json, "title", report->title);
    json_text(json, "note", report->note);
    json_strings(json, "where", report->conditions);
    add_tables(json);
    json_open(json, "runs", "[");
    for (size_t i = 0; i < report->run_count; i++)
        if (add_run(json, &report->runs[i], &report->cases[i], problem))
            return -1;
    json_close(json, "]");
    json_integer(json, "newest", (int64_t)newest);
    struct answers answers = {0};
    answers_make(&report->runs[newest], &report->cases[newest], &answers);
    json_open(json, "answers", "{");
    answers_add_members(&answers, json);
    json_close(json, "}");
    struct explanations explained = {0};
    explanations_load(&report->runs[newest], &report->cases[newest], &explained);
    explanations_add_json(&explained, json, "explain");
    free(explained.items);
    add_plan(json, report, &report->runs[newest]);
    add_comparisons(json, report, history->run_count ? history->runs[0].index : 0,
                    &answers.choices);
    answers_free(&answers);
    if (history->run_count) {
        json_open(json, "history", "{");
        history_add_json(history, json);
        json_close(json, "}");
    }
    json_close(json, "}");
    return 0;
}

#define NEEDS "matplotlib 3.6 or later"
enum { IMPORT_SECONDS = 600 }; /* a first import from a network file system is slow */

static bool can_plot(const char *python, const char *program)
{
    struct text output = {0};
    struct strings argv = {(char *[]){(char *)python, "-B", (char *)program, "--check", NULL}, 4};
    bool can = process_capture(&argv, NULL, IMPORT_SECONDS, &output, &(struct problem){0}) == 0;
    text_free(&output);
    return can;
}

/* A Python that the user named is never replaced by another. */
static const char *find_python(const char *program, struct problem *problem)
{
    const char *chosen = getenv("BENCH_PYTHON"), *self = install_executable();
    if (chosen && *chosen) {
        if (can_plot(chosen, program))
            return chosen;
        problem_set(problem, STATUS_ERROR, "BENCH_PYTHON=%s is not a Python with " NEEDS, chosen);
        return NULL;
    }
    const char *slash = strrchr(self, '/');
    const char *candidates[] = {
        intern_format("%.*spython3", slash ? (int)(slash - self + 1) : 0, self), "python3",
        "/usr/bin/python3"};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (can_plot(candidates[i], program))
            return candidates[i];
    problem_set(problem, STATUS_ERROR,
                "plots need a Python with " NEEDS ", and none of %s, python3 on PATH and %s is "
                "one. Install it (python3 -m pip install matplotlib), or name another "
                "Python in BENCH_PYTHON",
                candidates[0], candidates[2]);
    return NULL;
}

int become_python(const struct text *json, struct problem *problem)
{
    const char *program = intern_format("%s/plot", install_data_folder());
    if (access(program, R_OK))
        return FAIL(problem, "cannot read %s: %s. Install bench again", program, strerror(errno));
    const char *python = find_python(program, problem);
    if (!python)
        return -1;
    FILE *input = tmpfile();
    if (!input || !write_fully(fileno(input), json->data, json->length) ||
        lseek(fileno(input), 0, SEEK_SET) < 0 || dup2(fileno(input), STDIN_FILENO) < 0)
        return FAIL(problem, "cannot hand the results to Python: %s", strerror(errno));
    const char *words[] = {python, "-B", program, NULL};
    execvp(python, (char *const *)words);
    return FAIL(problem, "cannot run %s: %s", python, strerror(errno));
}
