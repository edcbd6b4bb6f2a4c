#include "bench/case/results/reader.h"

#include "bench/case/params/case.h"
#include "bench/case/params/mapping.h"
#include "bench/case/params/param_set.h"
#include "bench/case/system/secrets.h"
#include "bench/case/table/table.h"
#include "kernels/base/checked.h"
#include "kernels/base/choice.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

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

static const char *const summary_columns[] = {"case", "status", "bytes", "rounds", NULL};
static const char *const sample_columns[] = {"case", "round", "total_s", NULL};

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
    struct map lost;              /* the ids that summary.csv lacks */
    struct param_set sample_only; /* the columns that only samples.csv has */
    bool columns_checked;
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
    secrets_mask_manifest(results->manifest);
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
    const struct results *read = loader->results;
    const char *above = read->count > 1 ? read->items[read->count - 2].values[id] : NULL;
    if (above && equal(above, cell))
        return above;
    char *key = xformat("%s=%s", params[id].name, cell);
    size_t index = map_add(&loader->canonicals, key, loader->spelling_count);
    free(key);
    if (index == loader->spelling_count) {
        const char *value = intern(cell);
        struct problem problem = {0};
        if (*cell && param_canonical(id, cell, &value, &problem))
            print_line(stderr, "bench: warning: %s: %s: %s", loader->summary.origin,
                       params[id].name, problem.text);
        *APPEND(loader->spellings, loader->spelling_count) =
            id == PARAM_ENV || id == PARAM_MCA ? mapping_hide_secrets(value) : value;
    }
    return loader->spellings[index];
}

static void read_texts(struct loader *loader, const struct csv *csv, struct result *result)
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        const struct param *param = &params[id];
        result->values[id] = csv_has(csv, param->name)
                                 ? canonical_cell(loader, id, csv_text(csv, 0, param->name))
                                 : intern(param->default_value);
    }
    result->id = intern(csv_text(csv, 0, "case"));
    result->reason = intern(secrets_mask(csv_text(csv, 0, metrics[METRIC_REASON].name)));
    warnings_from_cell(&result->warnings, csv_text(csv, 0, metrics[METRIC_WARNINGS].name), NULL);
}

bool metric_is_figure(const struct metric *metric)
{
    return metric->unit != UNIT_TEXT && metric->over_samples != SAMPLES_SAME;
}

struct metric_row metrics_of_row(struct csv *csv, size_t row, unsigned file,
                                 struct problem *problem)
{
    struct metric_row values = metric_row_empty();
    struct problem of_setting = {0};
    for (int id = 0; id < METRIC_COUNT; id++) {
        const char *name = metrics[id].name;
        const char *cell = metrics[id].files & file ? csv_text(csv, row, name) : "";
        /* A summary has the means of counts. */
        bool whole =
            file == IN_SUMMARY ? metrics[id].unit == UNIT_BYTES : unit_is_whole(metrics[id].unit);
        struct problem *blamed = metric_is_figure(&metrics[id]) ? problem : &of_setting;
        int64_t count;
        if (*cell && whole && !csv_integer(csv, row, name, &count, blamed))
            values.number[id] = (double)count;
        else if (*cell && (metrics[id].unit == UNIT_TEXT ||
                           csv_number(csv, row, name, &values.number[id], blamed)))
            values.text[id] = file == IN_SUMMARY ? intern(cell) : cell;
    }
    return values;
}

static bool has_times(const struct result *result)
{
    return result->status == STATUS_OK || result->status == STATUS_LEAK;
}

/* Folders from before `failed_in` have it only in the reason: "SIGSEGV in free (timed phase)". */
static const char *function_in_reason(const char *reason)
{
    char function[256];
    int end = 0;
    sscanf(reason, "SIG%*[A-Z] in %255[^ ] (%n", function, &end);
    return end ? intern(function) : NULL;
}

void result_complete(struct result *result)
{
    const char *const *text = result->summary.text;
    result->verified = intern(text[METRIC_VERIFIED] ? text[METRIC_VERIFIED] : "");
    result->fs_type = intern(text[METRIC_FS_TYPE] ? text[METRIC_FS_TYPE] : "");
    if (!result->nodes_used && text[METRIC_NODES])
        result->nodes_used = strtol(text[METRIC_NODES], NULL, 10);
    /* Without samples, a case under a stonewall has only the limit of its size. */
    if (!has_times(result) && strtod(result->values[PARAM_STONEWALL], NULL) > 0)
        result->bytes = 0;
}

static void read_summary(struct results *results, const struct csv *csv, struct result *result)
{
    /* A copy, so that columns that no verdict rests on cannot settle the file's decimal mark. */
    struct csv copy = *csv;
    struct problem problem = {0};
    result->summary = metrics_of_row(&copy, 0, IN_SUMMARY, &problem);
    if (problem.status && !results->bad_figure)
        results->bad_figure = intern(problem.text);
    result->summary.text[METRIC_REASON] = *result->reason ? result->reason : NULL;
    if (!csv_has(csv, metrics[METRIC_FAILED_IN].name))
        result->summary.text[METRIC_FAILED_IN] = function_in_reason(result->reason);
    result_complete(result);
}

static int read_case(struct csv *csv, void *context, struct problem *problem)
{
    struct loader *loader = context;
    size_t index = loader->results->count, tallies = index;
    if (!index && csv_require(csv, summary_columns, problem))
        return -1;
    struct result *result = APPEND(loader->results->items, loader->results->count);
    struct tally *tally = APPEND(loader->tallies, tallies);
    read_texts(loader, csv, result);
    if (map_add(&loader->rows, result->id, index) != index) {
        problem_set(problem, STATUS_ERROR, "'%s' has an earlier row too", result->id);
        return csv_blame(csv, 0, "case", problem);
    }
    if (!status_from_name(csv_text(csv, 0, "status"), &result->status)) {
        problem_set(problem, STATUS_ERROR, "'%s' is no status", csv_text(csv, 0, "status"));
        return csv_blame(csv, 0, "status", problem);
    }
    bool sync; /* read only to refuse a translated word, which would pass for true */
    if ((!equal(csv_text(csv, 0, "sync"), "record") && csv_flag(csv, 0, "sync", &sync, problem)) ||
        csv_number(csv, 0, metrics[METRIC_TIME_S].name, &tally->time_s, problem) ||
        csv_integer(csv, 0, metrics[METRIC_BYTES].name, &result->bytes, problem) ||
        csv_integer(csv, 0, metrics[METRIC_FILE_BYTES].name, &result->file_bytes, problem) ||
        csv_integer(csv, 0, metrics[METRIC_NODES].name, &result->nodes_used, problem) ||
        csv_integer(csv, 0, metrics[METRIC_SAMPLES].name, &tally->samples, problem) ||
        csv_integer(csv, 0, metrics[METRIC_ROUNDS].name, &tally->rounds, problem))
        return -1;
    read_summary(loader->results, csv, result);
    return 0;
}

static int check_distinct(const struct results *results, struct problem *problem)
{
    struct map rows = {0};
    struct text key = {0};
    int result = 0;
    for (size_t row = 0; !result && row < results->count; row++) {
        size_t first =
            map_add(&rows, values_key(results->items[row].values, all_params(), &key), row);
        if (first != row)
            result = FAIL(problem,
                          "%s: cases %s and %s have the same parameters. Was a column removed, "
                          "or did a newer bench write the run?",
                          results->folder, results->items[first].id, results->items[row].id);
    }
    map_free(&rows);
    text_free(&key);
    return result;
}

static int load_summary(struct loader *loader, struct problem *problem)
{
    struct csv *csv = &loader->summary;
    if (csv_scan(path_in(loader->results, "summary.csv"), CSV_WHOLE, csv, read_case, loader,
                 problem) ||
        csv_require(csv, summary_columns, problem))
        return -1;
    return loader->results->count ? 0 : FAIL(problem, "%s has no cases", csv->origin);
}

static bool is_known_column(const char *name)
{
    for (int id = 0; id < METRIC_COUNT; id++)
        if (equal(name, metrics[id].name))
            return true;
    return !*name || equal(name, "case") || param_find(name) >= 0;
}

/* An unknown column that is spelt like a missing parameter, or stands in its place; else NULL. An
 * older run lacks the newer parameters, and users add columns, so neither alone says anything. */
static const char *renamed_column(const struct csv *csv, enum param_id id)
{
    const char *const name[] = {params[id].name, NULL}, *before = id ? params[id - 1].name : "case";
    bool has_place = !(params[id].flags & PARAM_APPENDED);
    for (size_t i = 0; i < csv->names.count; i++) {
        const char *column = csv->names.items[i];
        if (!is_known_column(column) &&
            (closest_name(column, name) ||
             (has_place && i && equal(csv->names.items[i - 1], before))))
            return column;
    }
    return NULL;
}

static const char *describe_missing(const struct csv *summary, enum param_id id)
{
    const char *renamed = renamed_column(summary, id);
    return intern_format("%s has no column '%s'%s", summary->origin, params[id].name,
                         renamed ? intern_format(" (was it renamed to '%s'?)", renamed) : "");
}

static void warn_of_missing_columns(const struct loader *loader)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if (!csv_has(&loader->summary, params[id].name) &&
            (loader->sample_only.has[id] || renamed_column(&loader->summary, id)))
            print_line(stderr, "bench: warning: %s, so every case counts as %s=%s",
                       describe_missing(&loader->summary, id), params[id].name,
                       shown_value(params[id].default_value));
}

/* Every release wrote these. Without one, an unstable case may pass for sound, or a cached one for
 * storage. A folder that bench did not write need not have them. */
static void warn_of_missing_facts(const struct loader *loader)
{
    static const enum metric_id facts[] = {METRIC_VERIFIED, METRIC_FILE_BYTES, METRIC_NODES,
                                           METRIC_IO,       METRIC_FILES,      METRIC_FS_TYPE,
                                           METRIC_WARNINGS};
    for (size_t i = 0; node_text(loader->results->manifest, "bench") && i < COUNT_OF(facts); i++)
        if (!csv_has(&loader->summary, metrics[facts[i]].name))
            print_line(stderr,
                       "bench: warning: %s has no column '%s', on which verdicts rest. Restore it, "
                       "or let bench --resume write the file again",
                       loader->summary.origin, metrics[facts[i]].name);
}

/* A missing parameter counts as its default, which must not contradict the samples. */
static int check_sample_params(struct loader *loader, const struct csv *csv,
                               struct problem *problem)
{
    if (!loader->columns_checked && csv_require(csv, sample_columns, problem))
        return -1;
    for (int id = 0; !loader->columns_checked && id < PARAM_COUNT; id++)
        loader->sample_only.has[id] =
            csv_has(csv, params[id].name) && !csv_has(&loader->summary, params[id].name);
    loader->columns_checked = true;
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *cell = loader->sample_only.has[id] ? csv_text(csv, 0, params[id].name) : "";
        if (*cell && !equal(canonical_cell(loader, id, cell), params[id].default_value))
            return FAIL(problem, "%s, but samples.csv has %s=%s. Restore the column",
                        describe_missing(&loader->summary, id), params[id].name, cell);
    }
    return 0;
}

/* The row's case, or NULL if the summary has lost it. */
static struct result *case_of_row(struct loader *loader, const struct csv *csv)
{
    const char *id = csv_text(csv, 0, "case");
    size_t index;
    if (map_find(&loader->rows, id, &index))
        return &loader->results->items[index];
    if (*id)
        map_add(&loader->lost, id, 0);
    return NULL;
}

static int read_journal_row(struct csv *csv, void *context, struct problem *problem)
{
    (void)problem;
    case_of_row(context, csv);
    return 0;
}

/* A case that failed may have no samples, but the journal has it. Nothing else is read there, so
 * the journal may be missing or damaged. */
static void count_lost_cases(struct loader *loader)
{
    struct results *results = loader->results;
    struct csv journal;
    csv_scan(path_in(results, "journal.csv"), CSV_MAY_BE_TORN, &journal, read_journal_row, loader,
             &(struct problem){0});
    csv_free(&journal);
    results->lost_cases = loader->lost.count;
    if (results->lost_cases)
        print_line(stderr,
                   "bench: warning: %s lacks %zu of the %zu cases that ran. Was it cut short? "
                   "bench --resume writes it again",
                   loader->summary.origin, results->lost_cases,
                   results->lost_cases + results->count);
}

/* Under a stonewall each sample has bytes of its own. Its time becomes that for the case's. */
static int scale_to_case(struct csv *csv, const struct result *result, double *seconds,
                         struct problem *problem)
{
    int64_t bytes;
    if (csv_integer(csv, 0, "bytes", &bytes, problem))
        return -1;
    if (bytes <= 0 || result->bytes <= 0) {
        problem_set(problem, STATUS_ERROR,
                    "a case under a stonewall needs its bytes in both files");
        return csv_blame(csv, 0, "bytes", problem);
    }
    *seconds *= (double)result->bytes / (double)bytes;
    return 0;
}

static int read_sample(struct csv *csv, void *context, struct problem *problem)
{
    struct loader *loader = context;
    if (check_sample_params(loader, csv, problem))
        return -1;
    struct result *result = case_of_row(loader, csv);
    if (!result || !has_times(result))
        return 0;
    const struct tally *tally = &loader->tallies[result - loader->results->items];
    int64_t round;
    double seconds;
    if (csv_integer(csv, 0, "round", &round, problem))
        return -1;
    if (round < 1 || round > size_min(tally->rounds, INT_MAX))
        return 0;
    if (csv_number(csv, 0, "total_s", &seconds, problem))
        return -1;
    if (!(seconds >= 1e-12 && seconds <= 1e12)) {
        problem_set(problem, STATUS_ERROR, "'%s' is not the time of a pass. Was it rounded?",
                    csv_text(csv, 0, "total_s"));
        return csv_blame(csv, 0, "total_s", problem);
    }
    if (strtod(result->values[PARAM_STONEWALL], NULL) > 0 &&
        scale_to_case(csv, result, &seconds, problem))
        return -1;
    *APPEND(result->timings, result->timing_count) = (struct timing){(int)round, seconds};
    return 0;
}

static int load_samples(struct loader *loader, struct problem *problem)
{
    if (csv_scan(path_in(loader->results, "samples.csv"), CSV_MAY_END_SHORT, &loader->samples,
                 read_sample, loader, problem) ||
        csv_require(&loader->samples, sample_columns, problem))
        return -1;
    warn_of_missing_columns(loader);
    warn_of_missing_facts(loader);
    count_lost_cases(loader);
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
        result->log_medians = xcalloc((size_t)result->time.rounds + 1, sizeof(double));
        log_medians(result->timings, result->timing_count, result->log_medians);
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
                  check_distinct(results, problem) || estimate_times(&loader, problem);
    free(loader.tallies);
    free(loader.spellings);
    map_free(&loader.rows);
    map_free(&loader.lost);
    map_free(&loader.canonicals);
    csv_free(&loader.summary);
    csv_free(&loader.samples);
    return failed ? -1 : 0;
}

void result_free(struct result *result)
{
    free(result->timings);
    free(result->log_medians);
    warnings_free(&result->warnings);
}

void results_free(struct results *results)
{
    node_free(results->manifest);
    for (size_t i = 0; i < results->count; i++)
        result_free(&results->items[i]);
    free(results->items);
    *results = (struct results){0};
}

double result_mib_s(const struct result *result)
{
    return result->bytes ? (double)result->bytes / MIB / result->time.typical_s : NAN;
}

bool result_is_faster(const struct result *a, const struct result *b)
{
    return a->bytes && b->bytes ? result_mib_s(a) > result_mib_s(b)
                                : a->time.typical_s < b->time.typical_s;
}

const char *filter_used(const char *const values[PARAM_COUNT], const struct metric_row *figures)
{
    if (figures->text[METRIC_FILTER])
        return figures->text[METRIC_FILTER];
    return is_changed(values, PARAM_FILTER) ? values[PARAM_FILTER] : NULL;
}

double result_ratio(const struct result *result)
{
    if (!result->time.rounds || !result->file_bytes ||
        !filter_used(result->values, &result->summary) || moves_part_of_file(result->values))
        return NAN;
    return (double)result->bytes / (double)result->file_bytes;
}

const char *result_warning(const struct result *result, const char *tag)
{
    const struct warning *warning = warnings_find(&result->warnings, tag);
    return warning ? intern(warning->text) : NULL;
}

bool result_warns(const struct result *result, const char *tag)
{
    return warnings_find(&result->warnings, tag);
}

bool has_failed(enum status status, const struct warnings *warnings)
{
    return status_is_failure(status) ||
           (status == STATUS_OK && warnings_find(warnings, WARN_UNSTABLE));
}

bool result_has_failed(const struct result *result)
{
    return has_failed(result->status, &result->warnings);
}

const char *result_outcome(const struct result *result)
{
    if (result->status == STATUS_OK && result_has_failed(result))
        return intern_format(WARN_UNSTABLE ": %s", result_warning(result, WARN_UNSTABLE));
    return intern_format("%s%s%s", status_name(result->status), *result->reason ? ": " : "",
                         result->reason);
}
