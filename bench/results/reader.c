#include "bench/results/reader.h"

#include "bench/case/param_set.h"
#include "bench/table/csv.h"
#include "bench/table/table.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"
#include "kernels/base/warning.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NEWEST_FORMAT = 1 };

/* What summary.csv says of a case's samples. */
struct tally {
    int64_t rounds, samples;
    double time_s;
};

struct loader {
    struct results *results;
    struct csv summary, samples;
    struct map rows;       /* by case id */
    struct map canonicals; /* by "parameter=cell": an index into `spellings` */
    const char **spellings;
    size_t spelling_count;
    struct tally *tallies;
};

static const char *path_in(const struct results *results, const char *name)
{
    return intern_format("%s/%s", results->folder, name);
}

static int find_folder(const char *path, struct results *results, struct problem *problem)
{
    struct stat status;
    if (stat(path, &status))
        return FAIL(problem, "cannot open the result folder %s: %s", path, strerror(errno));
    const char *slash = strrchr(path, '/');
    if (!S_ISDIR(status.st_mode) && !equal(slash ? slash + 1 : path, "summary.csv"))
        return FAIL(problem, "%s is a file: give the folder of a run", path);
    char *copy = xstrdup(path);
    for (size_t length = strlen(copy); length > 1 && copy[length - 1] == '/'; length--)
        copy[length - 1] = '\0';
    results->folder = intern(S_ISDIR(status.st_mode) ? copy : dirname(copy));
    free(copy);
    if (access(path_in(results, "summary.csv"), F_OK) == 0)
        return 0;
    if (access(path_in(results, "run.yaml"), F_OK) == 0)
        return FAIL(problem, "%s has no summary.csv yet: finish the run with bench --resume", path);
    return FAIL(problem, "%s is not the folder of a run: it has no summary.csv", path);
}

static int load_manifest(struct results *results, struct problem *problem)
{
    const char *path = path_in(results, "run.yaml");
    if (access(path, F_OK)) {
        fprintf(stderr, "bench: warning: %s is missing, so the environment is unknown\n", path);
        return 0;
    }
    if (document_read(path, &results->manifest, problem))
        return -1;
    const char *text = node_text(results->manifest, "format");
    int64_t format;
    if (!text || parse_count(text, 1, INT_MAX, &format, &(struct problem){0}))
        return FAIL(problem, "%s has no format number, so bench did not write it", path);
    if (format > NEWEST_FORMAT)
        return FAIL(problem, "%s has format %s, and this bench reads up to %d: use a newer bench",
                    path, text, NEWEST_FORMAT);
    return 0;
}

/* Undoes a spreadsheet's spelling, such as TRUE. A value that this release does not know stays. */
static const char *canonical_cell(struct loader *loader, enum param_id id, const char *cell)
{
    char *key = xformat("%s=%s", params[id].name, cell);
    size_t index = map_add(&loader->canonicals, key, loader->spelling_count);
    free(key);
    if (index == loader->spelling_count) {
        const char *value = intern(cell);
        struct problem problem = {0};
        if (*cell && param_canonical(id, cell, &value, &problem))
            print_line(stderr, "bench: warning: %s: %s: %s", loader->summary.origin,
                       params[id].name, problem.text);
        *APPEND(loader->spellings, loader->spelling_count) = value;
    }
    return loader->spellings[index];
}

static void read_texts(struct loader *loader, size_t row, struct result *result)
{
    const struct csv *csv = &loader->summary;
    for (int id = 0; id < PARAM_COUNT; id++) {
        const struct param *param = &params[id];
        result->values[id] = csv_has(csv, param->name)
                                 ? canonical_cell(loader, id, csv_text(csv, row, param->name))
                                 : intern(param->default_value);
    }
    result->id = intern(csv_text(csv, row, "case"));
    result->reason = intern(csv_text(csv, row, metrics[METRIC_REASON].name));
    result->verified = intern(csv_text(csv, row, metrics[METRIC_VERIFIED].name));
    result->warnings = intern(csv_text(csv, row, metrics[METRIC_WARNINGS].name));
    result->fs_type = intern(csv_text(csv, row, metrics[METRIC_FS_TYPE].name));
}

/* A cell that is no number, such as a stripe count of `all`, stays text. `csv` is a copy, so that
 * columns that no verdict rests on cannot settle the file's decimal mark. */
static struct metric_row read_metrics(struct csv csv, size_t row)
{
    struct metric_row values = metric_row_empty();
    for (int id = 0; id < METRIC_COUNT; id++) {
        const char *name = metrics[id].name, *cell = csv_text(&csv, row, name);
        if (!*cell || !(metrics[id].files & IN_SUMMARY))
            continue;
        struct problem ignored = {0};
        int64_t whole;
        if (metrics[id].unit == UNIT_BYTES && !csv_integer(&csv, row, name, &whole, &ignored))
            values.number[id] = (double)whole;
        else if (metrics[id].unit == UNIT_TEXT ||
                 csv_number(&csv, row, name, &values.number[id], &ignored))
            values.text[id] = intern(cell);
    }
    return values;
}

static int read_case(struct loader *loader, size_t row, struct problem *problem)
{
    struct csv *csv = &loader->summary;
    struct result *result = &loader->results->items[row];
    struct tally *tally = &loader->tallies[row];
    read_texts(loader, row, result);
    if (map_add(&loader->rows, result->id, row) != row) {
        problem_set(problem, STATUS_ERROR, "'%s' has an earlier row too", result->id);
        return csv_blame(csv, row, "case", problem);
    }
    if (!status_from_name(csv_text(csv, row, "status"), &result->status)) {
        problem_set(problem, STATUS_ERROR, "'%s' is no status", csv_text(csv, row, "status"));
        return csv_blame(csv, row, "status", problem);
    }
    bool sync; /* read only to refuse a translated word, which would pass for true */
    if (csv_flag(csv, row, "sync", &sync, problem) ||
        csv_number(csv, row, metrics[METRIC_TIME_S].name, &tally->time_s, problem) ||
        csv_integer(csv, row, metrics[METRIC_BYTES].name, &result->bytes, problem) ||
        csv_integer(csv, row, metrics[METRIC_FILE_BYTES].name, &result->file_bytes, problem) ||
        csv_integer(csv, row, metrics[METRIC_NODES].name, &result->nodes_used, problem) ||
        csv_integer(csv, row, metrics[METRIC_SAMPLES].name, &tally->samples, problem) ||
        csv_integer(csv, row, metrics[METRIC_ROUNDS].name, &tally->rounds, problem))
        return -1;
    result->summary = read_metrics(*csv, row);
    return 0;
}

static int check_distinct(const struct results *results, struct problem *problem)
{
    struct map rows = {0};
    int result = 0;
    for (size_t row = 0; !result && row < results->count; row++) {
        size_t first =
            map_add(&rows, describe_values(results->items[row].values, all_params()), row);
        if (first != row)
            result = FAIL(problem,
                          "%s: cases %s and %s have the same parameters. Was a column removed, "
                          "or did a newer bench write the run?",
                          results->folder, results->items[first].id, results->items[row].id);
    }
    map_free(&rows);
    return result;
}

static int load_summary(struct loader *loader, struct problem *problem)
{
    static const char *const needed[] = {"case", "status", "bytes", "rounds", NULL};
    struct results *results = loader->results;
    if (csv_read(path_in(results, "summary.csv"), CSV_WHOLE, &loader->summary, problem) ||
        csv_require(&loader->summary, needed, problem))
        return -1;
    results->count = loader->summary.count;
    if (!results->count)
        return FAIL(problem, "%s has no cases", loader->summary.origin);
    results->items = xcalloc(results->count, sizeof *results->items);
    loader->tallies = xcalloc(results->count, sizeof *loader->tallies);
    for (size_t row = 0; row < results->count; row++)
        if (read_case(loader, row, problem))
            return -1;
    return check_distinct(results, problem);
}

static bool has_times(const struct result *result)
{
    return result->status == STATUS_OK || result->status == STATUS_LEAK;
}

static int read_sample(struct loader *loader, size_t row, struct problem *problem)
{
    struct csv *csv = &loader->samples;
    size_t index;
    if (!map_find(&loader->rows, csv_text(csv, row, "case"), &index) ||
        !has_times(&loader->results->items[index]))
        return 0;
    struct tally *tally = &loader->tallies[index];
    int64_t round;
    double seconds;
    if (csv_integer(csv, row, "round", &round, problem))
        return -1;
    if (round < 1 || round > size_min(tally->rounds, INT_MAX))
        return 0;
    if (csv_number(csv, row, "total_s", &seconds, problem))
        return -1;
    if (!(seconds >= 1e-12 && seconds <= 1e12)) {
        problem_set(problem, STATUS_ERROR, "'%s' is not the time of a pass. Was it rounded?",
                    csv_text(csv, row, "total_s"));
        return csv_blame(csv, row, "total_s", problem);
    }
    struct result *result = &loader->results->items[index];
    *APPEND(result->timings, result->timing_count) = (struct timing){(int)round, seconds};
    return 0;
}

/* A last line without a line end is a spreadsheet's if it is whole, and else a killed run's. */
static int load_samples(struct loader *loader, struct problem *problem)
{
    static const char *const needed[] = {"case", "round", "total_s", NULL};
    const char *path = path_in(loader->results, "samples.csv");
    if (csv_read(path, CSV_WHOLE, &loader->samples, &(struct problem){0}) &&
        csv_read(path, CSV_MAY_BE_TORN, &loader->samples, problem))
        return -1;
    if (csv_require(&loader->samples, needed, problem))
        return -1;
    for (size_t row = 0; row < loader->samples.count; row++)
        if (read_sample(loader, row, problem))
            return -1;
    return 0;
}

static int estimate_times(struct loader *loader, struct problem *problem)
{
    size_t disagreeing = 0;
    for (size_t i = 0; i < loader->results->count; i++) {
        struct result *result = &loader->results->items[i];
        const struct tally *tally = &loader->tallies[i];
        if (result->status == STATUS_OK && !result->timing_count)
            return FAIL(problem, "%s has no samples of case %s, which summary.csv calls ok",
                        loader->samples.origin, result->id);
        result->time = estimate_time(result->timings, result->timing_count);
        disagreeing +=
            result->timing_count && ((tally->samples && tally->samples != result->time.samples) ||
                                     fabs(tally->time_s / result->time.typical_s - 1) > 0.01);
    }
    if (disagreeing)
        fprintf(stderr,
                "bench: warning: %s disagrees with summary.csv on %zu of %zu cases. Were rows "
                "removed or numbers rounded? The samples are used as they are\n",
                loader->samples.origin, disagreeing, loader->results->count);
    return 0;
}

int results_load(const char *path, struct results *results, struct problem *problem)
{
    *results = (struct results){0};
    struct loader loader = {.results = results};
    bool failed = find_folder(path, results, problem) || load_manifest(results, problem) ||
                  load_summary(&loader, problem) || load_samples(&loader, problem) ||
                  estimate_times(&loader, problem);
    free(loader.tallies);
    free(loader.spellings);
    map_free(&loader.rows);
    map_free(&loader.canonicals);
    csv_free(&loader.summary);
    csv_free(&loader.samples);
    return failed ? -1 : 0;
}

void results_free(struct results *results)
{
    if (results->manifest)
        node_free(results->manifest);
    for (size_t i = 0; i < results->count; i++)
        free(results->items[i].timings);
    free(results->items);
    *results = (struct results){0};
}

double result_mib_s(const struct result *result)
{
    return result->bytes ? (double)result->bytes / MIB / result->time.typical_s : NAN;
}

void result_split_warnings(const struct result *result, struct strings *tags, struct strings *texts)
{
    const char *text = NULL; /* of the last tag; it may itself hold a separator */
    for (const char *entry = result->warnings, *end = NULL;;) {
        size_t length = entry ? strspn(entry, "abcdefghijklmnopqrstuvwxyz ") : 0;
        bool tagged = length && entry[length] == ':';
        if (text && (tagged || !entry))
            strings_printf(texts, "%.*s", end ? (int)(end - text) : INT_MAX, text);
        if (!entry)
            return;
        if (tagged) {
            strings_printf(tags, "%.*s", (int)length, entry);
            text = entry + length + 1 + (entry[length + 1] == ' ');
        }
        end = strstr(entry, WARNING_SEPARATOR);
        entry = end ? end + strlen(WARNING_SEPARATOR) : NULL;
    }
}

void result_warning_tags(const struct result *result, struct strings *tags)
{
    struct strings own = {0}, texts = {0};
    result_split_warnings(result, &own, &texts);
    for (size_t i = 0; i < own.count; i++)
        strings_add_once(tags, own.items[i]);
    strings_free(&own);
    strings_free(&texts);
}

bool result_warns(const struct result *result, const char *tag)
{
    struct strings tags = {0};
    result_warning_tags(result, &tags);
    bool found = strings_contain(&tags, tag);
    strings_free(&tags);
    return found;
}
