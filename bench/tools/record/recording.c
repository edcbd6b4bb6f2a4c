#include "bench/tools/record/recording.h"

#include "bench/case/config/paths.h"
#include "bench/case/params/workload.h"
#include "bench/case/table/csv.h"
#include "bench/case/table/table.h"
#include "bench/tools/import/lines.h"
#include "bench/tools/record/fold.h"
#include "bench/tools/record/replay_config.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_STEM = 40 };
#define LONGEST_REPLAYED_PAUSE 1.0

/* Outputs that one workload stands for. */
struct kind {
    const char *name;
    size_t first, outputs;
    double bytes, seconds;
    struct departures departures;
};

struct recording {
    struct trace *trace;
    const char *folder, *target;
    struct splitter splitter;
    struct output *outputs;
    const char **workloads; /* of each output; NULL if nothing of it is mirrored */
    size_t output_count;
    struct kind *kinds;
    size_t kind_count;
    struct map names, series;
    struct departures departures;
    double bytes;
};

static const char *printable(const char *given)
{
    struct text text = {0};
    text_add_printable(&text, given);
    return intern_text(&text);
}

static const char *workload_name(struct recording *recording, const struct output *output)
{
    const char *base = basename(output->session->path), *dot = strrchr(base, '.');
    struct text stem = {0};
    for (const char *next = base; *next && next != dot && stem.length < LONGEST_STEM; next++) {
        bool letter = isascii(*next) && isalpha(*next);
        bool joined = next > base && isalpha((unsigned char)next[-1]) && isascii(next[-1]);
        if (letter && !joined && stem.length)
            text_add(&stem, "-");
        if (letter)
            text_printf(&stem, "%c", tolower(*next));
    }
    const char *plain = intern_format("%s%s", stem.length ? stem.data : "file",
                                      output->direction == READING ? "-read" : "");
    const char *name = intern_format("%s.yaml", plain);
    for (int number = 2; map_find(&recording->names, name, &(size_t){0}); number++)
        name = intern_format("%s-%d.yaml", plain, number);
    map_add(&recording->names, name, 0);
    text_free(&stem);
    return name;
}

/* A series of files has one workload for each size, as far as its order of magnitude goes. That is
 * the workload of the first such file. */
static struct kind *kind_of(struct recording *recording, size_t place)
{
    struct output *output = &recording->outputs[place];
    const struct session *session = output->session;
    const char *series =
        intern_format("%d %d %d %d %d %s", output->direction, session->api, session->members,
                      ilogb(output->bytes), ilogb((double)output->variables + 1),
                      path_without_numbers(session->path));
    size_t number = map_add(&recording->series, series, recording->kind_count);
    if (number == recording->kind_count)
        *APPEND(recording->kinds, recording->kind_count) =
            (struct kind){workload_name(recording, output), .first = place};
    const struct output *model = &recording->outputs[recording->kinds[number].first];
    if (model->replay_bytes != output->replay_bytes)
        departures_add(
            &output->departures,
            (struct departure){
                "files of a series that keeps changing are stood for by one of like size", false,
                output->replay_bytes});
    output->replay_bytes = model->replay_bytes;
    return &recording->kinds[number];
}

static void add_departures_of(struct departures *sum, const struct output *output)
{
    for (size_t i = 0; i < output->departures.count; i++)
        departures_add(sum, output->departures.items[i]);
}

static int by_falling_time(const void *left, const void *right)
{
    const struct kind *a = left, *b = right;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

static void fold_sessions(struct recording *recording)
{
    struct trace *trace = recording->trace;
    map_add(&recording->names, "config.yaml", 0);
    map_add(&recording->names, REPLAY_CONFIG, 0);
    map_add(&recording->names, PROGRAM_TRAITS, 0);
    for (size_t i = 0; i < trace->session_count * DIRECTIONS; i++) {
        struct output output;
        if (output_fold(&recording->splitter, &trace->sessions[i / DIRECTIONS],
                        (enum direction)(i % DIRECTIONS), &output))
            *APPEND(recording->outputs, recording->output_count) = output;
    }
    recording->workloads = xcalloc(recording->output_count, sizeof *recording->workloads);
    for (size_t i = 0; i < recording->output_count; i++) {
        struct output *output = &recording->outputs[i];
        struct kind *kind = output->array_count ? kind_of(recording, i) : NULL;
        if (output->session->api == NOTED_POSIX)
            continue;
        recording->bytes += output->bytes;
        add_departures_of(&recording->departures, output);
        if (!kind)
            continue;
        recording->workloads[i] = kind->name;
        kind->outputs++;
        kind->bytes += output->bytes;
        kind->seconds += output->seconds;
        add_departures_of(&kind->departures, output);
    }
    if (recording->kinds)
        qsort(recording->kinds, recording->kind_count, sizeof *recording->kinds, by_falling_time);
}

static const char *departure_line(const struct departure *departure, double total)
{
    double percent = 100 * departure->bytes / total;
    return intern_format("%s, %s%.1f%% of the bytes: %s.",
                         departure->left_out ? "Not in the model" : "Approximated in the model",
                         percent < 0.1 ? "under " : "", fmax(percent, 0.1), departure->what);
}

static void add_comments(struct text *yaml, const struct departures *departures, double total)
{
    for (size_t i = 0; i < departures->count; i++)
        text_printf(yaml, "# %s\n", departure_line(&departures->items[i], total));
}

static int save(const struct recording *recording, const char *name, struct text *contents,
                struct problem *problem)
{
    int result = replace_file(intern_format("%s/%s", recording->folder, name), contents, problem);
    text_free(contents);
    return result;
}

static void add_folded_array(struct text *yaml, const struct folded_array *array, bool any_joined,
                             struct map *taken)
{
    const char *given = array->first_name ? array->first_name : "data";
    size_t length = strlen(given);
    while (array->variables > 1 && length && strchr("0123456789_", given[length - 1]))
        length--;
    char *name =
        array_name(length ? intern_format("%.*s", (int)length, given) : "data", any_joined, taken);
    if (array->first_name && (array->variables > 1 || !equal(name, given)))
        add_entry(yaml, "  # ", "In the program",
                  printable(array->variables > 1
                                ? intern_format("%s ... %s", given, array->last_name)
                                : given),
                  NULL);
    add_entry(yaml, "  - ", "name", name, NULL);
    if (array->variables > 1)
        text_printf(yaml, "    variables: %" PRId64 "\n", array->variables);
    if (array->records)
        text_printf(yaml, "    records: %" PRId64 "\n", array->records);
    text_add(yaml, array->parameters);
    free(name);
}

static bool was_written_before(const struct recording *recording, const struct output *output)
{
    for (const struct output *other = recording->outputs; other < output; other++)
        if (other->direction == WRITING && other->session->path == output->session->path)
            return true;
    return false;
}

static int write_workload(const struct recording *recording, const struct kind *kind,
                          struct problem *problem)
{
    const struct output *output = &recording->outputs[kind->first];
    const struct session *session = output->session;
    struct text yaml = {0};
    struct map taken = {0};
    add_entry(&yaml, "# ", "Recorded from", printable(session->path), NULL);
    text_printf(&yaml, "# It stands for %zu file%s, which took the program %s in all.\n",
                kind->outputs, plural(kind->outputs), format_seconds(kind->seconds).text);
    add_comments(&yaml, &kind->departures, kind->bytes);
    int64_t empty = session->openings->calls[ROLE_DEFINE] - output->variables;
    if (output->direction == WRITING && empty > 0)
        text_printf(&yaml, "# The program defined %" PRId64 " more, without data to mirror.\n",
                    empty);
    if (session->members > 1 && session->members < recording->trace->ranks)
        text_printf(&yaml, "# The program's other %d ranks did not open this file.\n",
                    recording->trace->ranks - session->members);
    text_add(&yaml, output->parameters);
    if (output->direction == READING && was_written_before(recording, output))
        add_entry(&yaml, "", "cache", "warm", "the program had just written the file");
    if (output->compute_s > 0)
        text_printf(&yaml, "compute: %.3fs\n", output->compute_s);
    text_add(&yaml, "arrays:\n");
    int result = 0;
    for (size_t i = 0; result == 0 && i < output->array_count; i++) {
        size_t map = output->arrays[i].map;
        struct text contents = {0};
        add_folded_array(&yaml, &output->arrays[i],
                         output->variables > (int64_t)output->array_count, &taken);
        if (map) {
            text_add(&contents, recording->splitter.maps.items[map - 1]);
            result = save(recording, split_map_name(map), &contents, problem);
        }
    }
    map_free(&taken);
    return save(recording, kind->name, &yaml, problem) ? -1 : result;
}

static int write_config(const struct recording *recording, struct problem *problem)
{
    const char *component = recording->trace->component ? recording->trace->component : "";
    int ranks = recording->outputs[recording->kinds->first].session->members;
    double pause = 0;
    struct text yaml = {0};
    text_add(&yaml,
             "# A model of a recorded program's I/O, whose own times are in recorded.csv.\n");
    add_comments(&yaml, &recording->departures, recording->bytes);
    text_add(&yaml, "name: replay\n");
    replay_config_add_target(&yaml, recording->target);
    add_entry(&yaml, "", "oversubscribe", "true", "the program's ranks, even on fewer cores");
    text_add(&yaml, "matrix:\n  workload:  # the costliest first, which tune takes\n");
    for (size_t i = 0; i < recording->kind_count; i++) {
        const struct kind *kind = &recording->kinds[i];
        const struct output *output = &recording->outputs[kind->first];
        text_printf(&yaml, "    - %s  # %s\n", kind->name, format_seconds(kind->seconds).text);
        ranks = ranks == output->session->members ? ranks : 0;
        pause = fmax(pause, output->compute_s);
    }
    if (ranks)
        text_printf(&yaml, "  ranks: %d\n", ranks);
    if (recording->trace->hosts.count > 1)
        text_printf(&yaml, "  # nodes: %zu  # as the program had\n", recording->trace->hosts.count);
    if (equal(component, "ompio") || starts_with(component, "^romio"))
        add_entry(&yaml, "  ", "io", "ompio", "as the program had");
    else if (equal(component, "^ompio") || starts_with(component, "romio"))
        add_entry(&yaml, "  ", "io", "romio", "as the program had");
    if (pause > LONGEST_REPLAYED_PAUSE)
        add_entry(&yaml, "  ", "compute", "1s", "remove this for the program's longer pauses");
    return save(recording, "config.yaml", &yaml, problem);
}

static int write_times(const struct recording *recording, struct problem *problem)
{
    struct text csv = {0};
    text_add(&csv, "file,workload,kernel,api,ranks,bytes,time_s,variables,replay_bytes,pause_s\n");
    for (size_t i = 0; i < recording->output_count; i++) {
        const struct output *output = &recording->outputs[i];
        csv_add_text(&csv, printable(output->session->path));
        csv_add_text(&csv, recording->workloads[i]);
        csv_add_text(&csv, output->direction == WRITING ? "write" : "read");
        csv_add_text(&csv, noted_api_names[output->session->api]);
        csv_add_integer(&csv, output->session->members);
        csv_add_integer(&csv, llround(output->bytes));
        csv_add_number(&csv, output->seconds);
        csv_add_integer(&csv, output->variables);
        csv_add_integer(&csv, llround(output->replay_bytes));
        csv_add_number(&csv, output->session->openings->pause_before_s);
        csv_end_row(&csv);
    }
    return save(recording, "recorded.csv", &csv, problem);
}

static void add_columns(struct table *table, const char *const *titles, size_t on_the_left)
{
    for (size_t i = 0; titles[i]; i++)
        table_add_column(table, titles[i], i < on_the_left ? TABLE_LEFT : TABLE_RIGHT);
}

static void add_row(struct table *table, const char *name, enum noted_api api, int ranks,
                    const char *variables, const struct kind *kind)
{
    table_add(table, name);
    table_add(table, noted_api_names[api]);
    table_printf(table, "%d", ranks);
    table_add(table, variables);
    table_printf(table, "%zu", kind->outputs);
    table_add(table, format_bytes(kind->bytes).text);
    table_add(table, format_seconds(kind->seconds).text);
}

/* Those files are in the replay, and have no workload. */
static bool add_posix_row(const struct recording *recording, struct table *table)
{
    struct kind all = {0};
    int ranks = 0;
    for (const struct output *is = recording->outputs;
         is < recording->outputs + recording->output_count; is++) {
        if (is->session->api != NOTED_POSIX)
            continue;
        ranks = is->session->members > ranks ? is->session->members : ranks;
        all.outputs++;
        all.bytes += is->bytes;
        all.seconds += is->seconds;
    }
    if (all.outputs)
        add_row(table, "-", NOTED_POSIX, ranks, "-", &all);
    return all.outputs;
}

static void print_summary(const struct recording *recording, FILE *out)
{
    struct table table = {0};
    bool parallel = false;
    add_columns(
        &table,
        (const char *[]){"workload", "api", "ranks", "variables", "files", "in all", "time", NULL},
        2);
    for (size_t i = 0; i < recording->kind_count; i++) {
        const struct kind *kind = &recording->kinds[i];
        const struct output *output = &recording->outputs[kind->first];
        add_row(&table, kind->name, output->session->api, output->session->members,
                intern_format("%" PRId64, output->variables), kind);
        parallel |= output->session->members > 1 || !output->session->serial;
    }
    if (add_posix_row(recording, &table) || recording->kind_count)
        table_print(&table, out);
    table_free(&table);
    if (recording->kind_count && !parallel)
        print_wrapped(out,
                      "The program did no parallel I/O: one rank used each file, without MPI-IO.");
    for (size_t i = 0; i < recording->departures.count; i++)
        print_wrapped(out, "%s", departure_line(&recording->departures.items[i], recording->bytes));
}

int recording_write(struct trace *trace, const char *folder, const char *target, FILE *out,
                    bool *moved, struct problem *problem)
{
    struct recording recording = {trace, folder, target, .splitter.trace = trace};
    fold_sessions(&recording);
    *moved = recording.output_count > 0;
    int result = *moved ? write_times(&recording, problem) : 0;
    for (size_t i = 0; result == 0 && i < recording.kind_count; i++)
        result = write_workload(&recording, &recording.kinds[i], problem);
    if (result == 0 && recording.kind_count)
        result = write_config(&recording, problem);
    print_summary(&recording, out);
    for (size_t i = 0; i < recording.output_count; i++)
        output_free(&recording.outputs[i]);
    for (size_t i = 0; i < recording.kind_count; i++)
        free(recording.kinds[i].departures.items);
    free(recording.outputs);
    free(recording.workloads);
    free(recording.kinds);
    free(recording.departures.items);
    map_free(&recording.names);
    map_free(&recording.series);
    splitter_free(&recording.splitter);
    return result;
}

/* The mean over the files that the workload stands for best. NAN if it is no recorded one, or if
 * the case has other bytes, ranks or another kernel than the program had. */
static double program_seconds(const struct bench_case *is)
{
    const struct workload *workload = workload_find(is->values[PARAM_WORKLOAD]);
    struct problem problem = {0};
    struct csv csv;
    if (!workload || csv_read(intern_format("%s/recorded.csv", path_folder(workload->origin)),
                              CSV_WHOLE, &csv, &problem))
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

bool recording_has(const struct bench_case *is)
{
    return !isnan(program_seconds(is));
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
    bool any = false;
    add_columns(&table, (const char *[]){"case", "program", "replay", "ratio", NULL}, 1);
    for (size_t i = 0; i < measurements->count; i++) {
        const struct measurement *measurement = measurements->items[i];
        double program =
            measurement_has_times(measurement) ? program_seconds(&measurement->is) : NAN;
        if (!(program > 0))
            continue;
        double replay = measurement_estimate(measurement).typical_s;
        table_add(&table, short_name(measurements, &measurement->is));
        table_add(&table, format_seconds(program).text);
        table_add(&table, format_seconds(replay).text);
        table_printf(&table, "%.2f", replay / program);
        any = true;
    }
    if (any) {
        fputs("\nThe replay's time over the program's own, for one file:\n", out);
        table_print(&table, out);
        fputc('\n', out);
    }
    table_free(&table);
}
