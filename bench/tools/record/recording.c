#include "bench/tools/record/recording.h"

#include "bench/case/config/paths.h"
#include "bench/case/params/workload.h"
#include "bench/case/table/csv.h"
#include "bench/case/table/table.h"
#include "bench/tools/record/model_files.h"
#include "bench/tools/record/replay_config.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A model is far off if its time, or that of the files that it has, is off by more than this. */
#define FAR_FACTOR 1.5

/* The file of that name in the case's recording, or NULL. */
static const char *find_file(const struct bench_case *is, const char *name)
{
    const struct workload *workload = workload_find(is->values[PARAM_WORKLOAD]);
    const char *folder = workload ? path_folder(workload->origin) : is->values[PARAM_RECORDING];
    const char *path = folder && *folder ? intern_format("%s/%s", folder, name) : NULL;
    return path && path_is_file(path) ? path : NULL;
}

const char *recording_replay_of(const struct bench_case *is)
{
    return recording_traits(is).recorded ? find_file(is, REPLAY_CONFIG) : NULL;
}

struct program_traits recording_traits(const struct bench_case *is)
{
    const char *path = find_file(is, PROGRAM_TRAITS);
    struct node *document = NULL;
    if (path)
        document_read(path, &document, &(struct problem){0});
    struct program_traits traits = program_traits_find(document);
    traits.io = traits.io ? intern(traits.io) : NULL;
    node_free(document);
    if (!traits.recorded && (*is->values[PARAM_RECORDING] || find_file(is, RECORDED_TIMES)))
        traits = (struct program_traits){.recorded = true, .uses = ALL_HAZARDS};
    return traits;
}

static bool read_times(const struct bench_case *is, struct csv *csv)
{
    const char *path =
        workload_find(is->values[PARAM_WORKLOAD]) ? find_file(is, RECORDED_TIMES) : NULL;
    return path && csv_read(path, CSV_WHOLE, csv, &(struct problem){0}) == 0;
}

/* The mean over the files that the workload stands for best. NAN if it is no recorded one, or if
 * the case has other bytes, ranks or another kernel than the program had. */
static double program_seconds(const struct bench_case *is)
{
    const struct workload *workload = workload_find(is->values[PARAM_WORKLOAD]);
    struct problem problem = {0};
    struct csv csv;
    if (!read_times(is, &csv))
        return NAN;
    double sum = 0, count = 0, seconds;
    int64_t bytes, own_bytes, least_misfit = INT64_MAX;
    for (size_t row = 0; row < csv.count; row++) {
        if (equal(csv_text(&csv, row, "workload"), basename(workload->origin)) &&
            equal(csv_text(&csv, row, "kernel"), is->values[PARAM_KERNEL]) &&
            equal(csv_text(&csv, row, "ranks"), is->values[PARAM_RANKS]) &&
            !csv_integer(&csv, row, "replay_bytes", &bytes, &problem) && bytes == is->pass_bytes &&
            !csv_integer(&csv, row, "bytes", &own_bytes, &problem) && own_bytes >= 0 &&
            !csv_number(&csv, row, "time_s", &seconds, &problem) &&
            llabs(own_bytes - bytes) <= least_misfit) {
            if (llabs(own_bytes - bytes) < least_misfit)
                sum = count = 0;
            least_misfit = llabs(own_bytes - bytes);
            sum += seconds;
            count++;
        }
    }
    csv_free(&csv);
    return count ? sum / count : NAN;
}

/* The share of the program's time in I/O that went to files without a workload. */
static double share_left_out(const struct bench_case *is)
{
    struct csv csv;
    double all = 0, left_out = 0, seconds;
    if (!read_times(is, &csv))
        return 0;
    for (size_t row = 0; row < csv.count; row++) {
        if (csv_number(&csv, row, "time_s", &seconds, &(struct problem){0}))
            continue;
        all += seconds;
        left_out += *csv_text(&csv, row, "workload") ? 0 : seconds;
    }
    csv_free(&csv);
    return all > 0 ? left_out / all : 0;
}

/* Those that the recording's own config gives, and those that do not touch the files. */
static bool has_programs_settings(const struct measurement *measurement)
{
    const struct bench_case *is = &measurement->is;
    const char *had = recording_traits(is).io, *used = measurement->facts[METRIC_IO];
    for (int id = 0; id < PARAM_COUNT; id++)
        if (params[id].flags & PARAM_TUNABLE && case_has(is, (enum param_id)id) && id != PARAM_IO &&
            id != PARAM_PML && id != PARAM_BTL && id != PARAM_BIND)
            return false;
    return !case_has(is, PARAM_IO) || !had || !used || starts_with(used, had);
}

static double time_ratio(const struct measurement *measurement)
{
    double program = measurement_has_times(measurement) ? program_seconds(&measurement->is) : NAN;
    return program > 0 ? measurement_estimate(measurement).typical_s / program : NAN;
}

/* Of several targets, the nearest is taken for the program's. NAN if no case is like the program.
 */
static double nearest_ratio(const struct measurements *all, const char *workload)
{
    double nearest = NAN;
    for (size_t i = 0; i < all->count; i++) {
        const struct measurement *one = all->items[i];
        double ratio = one->is.values[PARAM_WORKLOAD] == workload && has_programs_settings(one)
                           ? time_ratio(one)
                           : NAN;
        if (ratio > 0 && !(fabs(log(ratio)) >= fabs(log(nearest))))
            nearest = ratio;
    }
    return nearest;
}

static const char *distance_of(const struct measurements *all, const struct bench_case *is)
{
    double ratio = nearest_ratio(all, is->values[PARAM_WORKLOAD]), left_out = share_left_out(is);
    if (ratio > FAR_FACTOR || ratio < 1 / FAR_FACTOR)
        return intern_format("with the program's settings, the model takes %.2f times as long as "
                             "the program's calls",
                             ratio);
    if (left_out > 1 - 1 / FAR_FACTOR)
        return intern_format("the model lacks files that took %.0f%% of the program's time in I/O",
                             100 * left_out);
    return NULL;
}

void recording_judge_models(const struct measurements *measurements)
{
    struct map judged = {0};
    for (size_t i = 0; i < measurements->count; i++) {
        const struct bench_case *is = &measurements->items[i]->is;
        const char *workload = is->values[PARAM_WORKLOAD];
        if (map_add(&judged, workload, i) != i || !*workload || !find_file(is, RECORDED_TIMES))
            continue;
        const char *distance = distance_of(measurements, is);
        for (size_t same = i; distance && same < measurements->count; same++)
            if (measurements->items[same]->is.values[PARAM_WORKLOAD] == workload)
                measurement_warn(measurements->items[same], WARN_FAR_MODEL, "%s", distance);
    }
    map_free(&judged);
}

/* Its workload, and what tells it from the other cases of that. */
static const char *short_name(const struct measurements *all, const struct bench_case *is)
{
    struct text name = {0};
    text_add(&name, is->values[PARAM_WORKLOAD]);
    for (int id = 0; id < PARAM_COUNT; id++) {
        bool varies = false;
        for (size_t i = 0; i < all->count; i++) {
            const char *const *other = all->items[i]->is.values;
            varies |= other[PARAM_WORKLOAD] == is->values[PARAM_WORKLOAD] && *other[id] &&
                      other[id] != is->values[id];
        }
        if (varies && *is->values[id])
            text_printf(&name, " %s=%s", params[id].name, is->values[id]);
    }
    return intern_text(&name);
}

void recording_print_nearness(const struct measurements *measurements, FILE *out)
{
    struct table table = {0};
    const char *replay = NULL;
    for (size_t i = 0; i < measurements->count; i++) {
        const struct measurement *measurement = measurements->items[i];
        double ratio = time_ratio(measurement);
        if (!(ratio > 0))
            continue;
        double model = measurement_estimate(measurement).typical_s;
        table_left(&table, "case", short_name(measurements, &measurement->is));
        table_right(&table, "calls", format_seconds(model / ratio).text);
        table_right(&table, "model", format_seconds(model).text);
        table_right(&table, "ratio", intern_format("%.2f", ratio));
        table_end_row(&table);
        replay = recording_replay_of(&measurement->is);
    }
    if (table.has_row) {
        fputs("\nThe model's time over that of the program's own calls, for one file:\n", out);
        table_print(&table, out);
        if (replay)
            print_line(out, "For the calls themselves, run %s.", replay);
        fputc('\n', out);
    }
    table_free(&table);
}
