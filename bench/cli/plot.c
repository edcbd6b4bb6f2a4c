/* Loads and filters the runs, then becomes the Python program in plot/, which reads them as JSON on
 * its standard input. So results have one reader, and parameters one table. */
#include "bench/cli/command.h"
#include "bench/results/result_list.h"
#include "bench/system/install.h"
#include "bench/table/csv.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct option_spec options[] = {
    WHERE_OPTION,
    {"output", "DIR", "where figures/ and report.html go (default: the first run's folder)", false},
    {0},
};

/* What the plots read of a file. The lists end with NULL. */
struct excerpt {
    const char *name;
    const char *texts[16], *integers[8], *numbers[16];
};

static const struct excerpt summary = {
    .name = "summary",
    .texts = {"case", "reason", "verified", "warnings", "log", "io_used", "pml_used", "btl_used",
              "fcoll_used", "fs_type"},
    .integers = {"bytes", "rounds", "samples", "peak_rss_bytes"},
    .numbers = {"ratio", "time_s", "worst_s", "mib_s", "mib_s_lo", "mib_s_hi", "open_s",
                "transfer_s", "sync_s", "close_s", "growth_bytes_per_iter"},
};

static const struct excerpt samples = {
    .name = "samples",
    .texts = {"case"},
    .integers = {"round"},
    .numbers = {"total_s"},
};

static const struct excerpt series = {
    .name = "series",
    .texts = {"case"},
    .integers = {"round", "rank", "iteration", "heap_bytes", "rss_bytes", "open_fds", "hdf5_ids"},
    .numbers = {"iteration_s"},
};

/* Starts a JSON value, after a comma unless it is the first of its list or follows its key. */
static void json_start(struct text *json, const char *opening)
{
    if (json->length && !strchr("[{:", json->data[json->length - 1]))
        text_add(json, ",");
    text_add(json, opening);
}

static void json_string(struct text *json, const char *string)
{
    json_start(json, "\"");
    for (const char *at = string; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == '"' || *at == '\\')
            text_printf(json, "\\u%04x", (unsigned)*at);
        else
            text_add_bytes(json, at, 1);
    }
    text_add(json, "\"");
}

static void json_member(struct text *json, const char *key, const char *value)
{
    json_string(json, key);
    text_add(json, ":");
    json_string(json, value);
}

/* Empty cells are left out, and numbers lose a spreadsheet's spelling. */
static int add_cells(struct text *json, const struct excerpt *excerpt, struct csv *csv, size_t row,
                     struct problem *problem)
{
    char digits[32];
    for (const char *const *name = excerpt->texts; *name; name++)
        json_member(json, *name, csv_text(csv, row, *name));
    for (const char *const *name = excerpt->integers; *name; name++) {
        int64_t value;
        if (csv_integer(csv, row, *name, &value, problem))
            return -1;
        snprintf(digits, sizeof digits, "%" PRId64, value);
        if (*csv_text(csv, row, *name))
            json_member(json, *name, digits);
    }
    for (const char *const *name = excerpt->numbers; *name; name++) {
        double value;
        if (csv_number(csv, row, *name, &value, problem))
            return -1;
        snprintf(digits, sizeof digits, "%.9g", value);
        if (!isnan(value))
            json_member(json, *name, digits);
    }
    return 0;
}

static void add_parameter_values(struct text *json, const struct result *result)
{
    json_member(json, "status", status_name(result->status));
    for (int id = 0; id < PARAM_COUNT; id++)
        json_member(json, params[id].name, result->values[id]);
}

/* A last line without a line end is a spreadsheet's if it is whole, and else a killed run's. */
static int read_rows(const char *path, struct csv *csv, struct problem *problem)
{
    if (csv_read(path, CSV_WHOLE, csv, &(struct problem){0}) == 0)
        return 0;
    return csv_read(path, CSV_MAY_BE_TORN, csv, problem);
}

/* Adds the rows of the selected cases. A run need not have a series.csv. */
static int add_file(struct text *json, const struct excerpt *excerpt, const char *folder,
                    const struct result_list *cases, struct problem *problem)
{
    struct map ids = {0};
    for (size_t i = 0; i < cases->count; i++)
        map_add(&ids, cases->items[i]->id, i);
    char *path = xformat("%s/%s.csv", folder, excerpt->name);
    struct csv csv = {0};
    int result = access(path, F_OK) ? 0 : read_rows(path, &csv, problem);
    bool loaded = result == 0;
    json_string(json, excerpt->name);
    text_add(json, ":[");
    for (size_t row = 0, index; result == 0 && row < csv.count; row++) {
        if (!map_find(&ids, csv_text(&csv, row, "case"), &index))
            continue;
        json_start(json, "{");
        if (excerpt == &summary)
            add_parameter_values(json, cases->items[index]);
        result = add_cells(json, excerpt, &csv, row, problem);
        text_add(json, "}");
    }
    text_add(json, "]");
    if (loaded)
        csv_free(&csv);
    free(path);
    map_free(&ids);
    return result;
}

static enum exit_code add_run(struct text *json, const char *path, const struct where *where,
                              struct problem *problem)
{
    struct results run;
    struct result_list cases = {0};
    enum exit_code code = results_load(path, &run, problem) ? EXIT_USAGE : EXIT_OK;
    if (code == EXIT_OK && where_select(where, &run, &cases, problem))
        code = EXIT_FAILED;
    if (code == EXIT_OK) {
        json_start(json, "{");
        json_member(json, "folder", run.folder);
        if (add_file(json, &summary, run.folder, &cases, problem) ||
            add_file(json, &samples, run.folder, &cases, problem) ||
            add_file(json, &series, run.folder, &cases, problem))
            code = EXIT_USAGE;
        text_add(json, "}");
    }
    result_list_free(&cases);
    results_free(&run);
    return code;
}

static void add_settings(struct text *json, const struct arguments *arguments)
{
    json_member(json, "executable", install_executable());
    if (option_given(arguments, "output"))
        json_member(json, "output", option_value(arguments, "output"));
    const struct strings *conditions = option_values(arguments, "where");
    json_start(json, "\"where\":[");
    for (size_t i = 0; i < conditions->count; i++)
        json_string(json, conditions->items[i]);
    text_add(json, "],\"parameters\":[");
    for (int id = 0; id < PARAM_COUNT; id++) {
        json_start(json, "{");
        json_member(json, "name", params[id].name);
        json_member(json, "default", params[id].default_value);
        text_printf(json, ",\"tunable\":%s,\"optional\":%s}",
                    params[id].flags & PARAM_TUNABLE ? "true" : "false",
                    empty_is_a_value(id) ? "true" : "false");
    }
    text_add(json, "]");
}

static enum exit_code describe_job(const struct arguments *arguments, struct text *json,
                                   struct problem *problem)
{
    struct where where = {.keeps_inapplicable = true};
    enum exit_code code =
        where_parse(option_values(arguments, "where"), &where, problem) ? EXIT_USAGE : EXIT_OK;
    json_start(json, "{");
    add_settings(json, arguments);
    json_start(json, "\"runs\":[");
    for (size_t i = 0; code == EXIT_OK && i < arguments->operands.count; i++)
        code = add_run(json, arguments->operands.items[i], &where, problem);
    text_add(json, "]}");
    where_free(&where);
    return code;
}

static bool can_plot(const char *python, const char *program)
{
    const char *words[] = {python, "-B", program, "--check", NULL};
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&quiet, fd, "/dev/null", O_RDWR, 0);
    pid_t child;
    int status;
    bool ran = posix_spawnp(&child, python, &quiet, NULL, (char *const *)words, environ) == 0 &&
               waitpid(child, &status, 0) == child;
    posix_spawn_file_actions_destroy(&quiet);
    return ran && status == 0;
}

#define NEEDS "matplotlib 3.6 or later and PyYAML"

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
    char *beside = xformat("%.*spython3", slash ? (int)(slash - self + 1) : 0, self);
    const char *candidates[] = {intern(beside), "python3", "/usr/bin/python3"};
    free(beside);
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (can_plot(candidates[i], program))
            return candidates[i];
    problem_set(problem, STATUS_ERROR,
                "plots need a Python with " NEEDS ", and none of %s, python3 on PATH and %s is "
                "one. Install them (python3 -m pip install matplotlib pyyaml), or name another "
                "Python in BENCH_PYTHON",
                candidates[0], candidates[2]);
    return NULL;
}

/* Returns only on failure. */
static int become_python(const struct text *json, struct problem *problem)
{
    char *folder = xformat("%s/plot", install_data_folder());
    const char *program = intern(folder);
    free(folder);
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

static int run(const struct arguments *arguments)
{
    struct problem problem = {0};
    struct text json = {0};
    enum exit_code code = describe_job(arguments, &json, &problem);
    if (code == EXIT_OK && become_python(&json, &problem))
        code = EXIT_FAILED;
    text_free(&json);
    return report_problem(&problem, code);
}

const struct command command_plot = {
    .name = "plot",
    .usage = "DIR... [options]",
    .summary = "Draw figures of one run or several, and write report.html.",
    .options = options,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
