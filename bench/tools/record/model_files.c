#include "bench/tools/record/model_files.h"

#include "bench/case/table/csv.h"
#include "bench/case/table/table.h"
#include "bench/tools/import/lines.h"
#include "bench/tools/record/reopening.h"
#include "bench/tools/record/replay_config.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_STEM = 40 };
#define SHORTEST_REPLAYED_PAUSE 0.001
#define LONGEST_REPLAYED_PAUSE 1.0

/* Outputs that one workload stands for. */
struct kind {
    const char *name;
    size_t first, outputs;
    double bytes, seconds;
    struct departures departures;
};

struct modelling {
    struct trace *trace;
    const char *folder, *target;
    struct splitter splitter;
    struct output *outputs;
    const char **workloads; /* of each output; NULL if nothing of it is mirrored */
    size_t output_count;
    struct kind *kinds;
    size_t kind_count;
    struct map names, series, written;
    size_t *latest_writes; /* for each path in `written`, the place of its output */
    struct departures departures;
    double bytes;
};

static const char *printable(const char *given)
{
    struct text text = {0};
    text_add_printable(&text, given);
    return intern_text(&text);
}

static const char *workload_name(struct modelling *modelling, const struct output *output)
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
    for (int number = 2; map_find(&modelling->names, name, &(size_t){0}); number++)
        name = intern_format("%s-%d.yaml", plain, number);
    map_add(&modelling->names, name, 0);
    text_free(&stem);
    return name;
}

/* A series of files has one workload for each size, as far as its order of magnitude goes. That is
 * the workload of the first such file. */
static struct kind *kind_of(struct modelling *modelling, size_t place)
{
    struct output *output = &modelling->outputs[place];
    const struct session *session = output->session;
    const char *series =
        intern_format("%d %d %d %d %d %s", output->direction, session->api, session->members,
                      ilogb(output->bytes), ilogb((double)output->variables + 1),
                      path_without_numbers(session->path));
    size_t number = map_add(&modelling->series, series, modelling->kind_count);
    if (number == modelling->kind_count)
        *APPEND(modelling->kinds, modelling->kind_count) =
            (struct kind){workload_name(modelling, output), .first = place};
    const struct output *model = &modelling->outputs[modelling->kinds[number].first];
    if (model->replay_bytes != output->replay_bytes)
        departures_add(
            &output->departures,
            (struct departure){
                "files of a series that keeps changing are stood for by one of like size", false,
                output->replay_bytes});
    output->replay_bytes = model->replay_bytes;
    return &modelling->kinds[number];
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

static void add_output(struct modelling *modelling, struct output *output)
{
    if (output->direction == WRITING) {
        size_t known = modelling->written.count;
        size_t path = map_add(&modelling->written, output->session->path, known);
        if (path == known) {
            (void)APPEND(modelling->latest_writes, known);
        } else if (output_take_reopening(&modelling->outputs[modelling->latest_writes[path]],
                                         output)) {
            output_free(output);
            return;
        }
        modelling->latest_writes[path] = modelling->output_count;
    }
    *APPEND(modelling->outputs, modelling->output_count) = *output;
}

static void fold_sessions(struct modelling *modelling)
{
    struct trace *trace = modelling->trace;
    map_add(&modelling->names, "config.yaml", 0);
    map_add(&modelling->names, REPLAY_CONFIG, 0);
    map_add(&modelling->names, PROGRAM_TRAITS, 0);
    for (size_t i = 0; i < trace->session_count * DIRECTIONS; i++) {
        struct output output;
        if (output_fold(&modelling->splitter, &trace->sessions[i / DIRECTIONS],
                        (enum direction)(i % DIRECTIONS), &output))
            add_output(modelling, &output);
    }
    modelling->workloads = xcalloc(modelling->output_count, sizeof *modelling->workloads);
    for (size_t i = 0; i < modelling->output_count; i++) {
        struct output *output = &modelling->outputs[i];
        struct kind *kind = output->array_count ? kind_of(modelling, i) : NULL;
        if (output->session->api == NOTED_POSIX)
            continue;
        modelling->bytes += output->bytes;
        add_departures_of(&modelling->departures, output);
        if (!kind)
            continue;
        modelling->workloads[i] = kind->name;
        kind->outputs++;
        kind->bytes += output->bytes;
        kind->seconds += output->seconds;
        add_departures_of(&kind->departures, output);
    }
    if (modelling->kinds)
        qsort(modelling->kinds, modelling->kind_count, sizeof *modelling->kinds, by_falling_time);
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

static int save(const struct modelling *modelling, const char *name, struct text *contents,
                struct problem *problem)
{
    int result = replace_file(intern_format("%s/%s", modelling->folder, name), contents, problem);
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
    const char *name =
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
}

static bool was_written_before(const struct modelling *modelling, const struct output *output)
{
    for (const struct output *other = modelling->outputs; other < output; other++)
        if (other->direction == WRITING && other->session->path == output->session->path)
            return true;
    return false;
}

/* Where MPI_SEEK_END is wrong, only a program that asks for it loses data. */
static void add_habits(struct text *yaml, const struct output *output)
{
    static const char *const syncs[] = {
        [SYNC_NEVER] = "false", [SYNC_AT_END] = "true", [SYNC_RECORD] = "record"};
    bool at_offset = output->session->api == NOTED_MPIIO && !output->seeks_end;
    add_entry(yaml, "", "sync", syncs[output->sync], NULL);
    if (output->reopenings)
        add_entry(yaml, "", "reopen", at_offset ? "offset" : "true", NULL);
    if (output->redefine)
        text_printf(yaml, "redefine: %" PRId64 "\n", output->redefine);
}

static int write_workload(const struct modelling *modelling, const struct kind *kind,
                          struct problem *problem)
{
    const struct output *output = &modelling->outputs[kind->first];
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
    if (session->members > 1 && session->members < modelling->trace->ranks)
        text_printf(&yaml, "# The program's other %d ranks did not open this file.\n",
                    modelling->trace->ranks - session->members);
    text_add(&yaml, output->parameters);
    if (output->direction == WRITING)
        add_habits(&yaml, output);
    if (output->direction == READING && was_written_before(modelling, output))
        add_entry(&yaml, "", "cache", "warm", "the program had just written the file");
    if (output->compute_s >= SHORTEST_REPLAYED_PAUSE)
        text_printf(&yaml, "compute: %.3fs\n", output->compute_s);
    text_add(&yaml, "arrays:\n");
    int result = 0;
    for (size_t i = 0; result == 0 && i < output->array_count; i++) {
        size_t map = output->arrays[i].map;
        struct text contents = {0};
        add_folded_array(&yaml, &output->arrays[i],
                         output->variables > (int64_t)output->array_count, &taken);
        if (map) {
            text_add(&contents, modelling->splitter.maps.items[map - 1]);
            result = save(modelling, split_map_name(map), &contents, problem);
        }
    }
    map_free(&taken);
    return save(modelling, kind->name, &yaml, problem) ? -1 : result;
}

static int write_config(const struct modelling *modelling, struct problem *problem)
{
    const char *component = modelling->trace->component ? modelling->trace->component : "";
    int ranks = modelling->outputs[modelling->kinds->first].session->members;
    double pause = 0;
    struct text yaml = {0};
    text_add(&yaml,
             "# A model of a recorded program's I/O, whose own times are in recorded.csv.\n");
    add_comments(&yaml, &modelling->departures, modelling->bytes);
    text_add(&yaml, "name: replay\n");
    replay_config_add_target(&yaml, modelling->target);
    add_entry(&yaml, "", "oversubscribe", "true", "the program's ranks, even on fewer cores");
    text_add(&yaml, "matrix:\n  workload:  # the costliest first, which tune takes\n");
    for (size_t i = 0; i < modelling->kind_count; i++) {
        const struct kind *kind = &modelling->kinds[i];
        const struct output *output = &modelling->outputs[kind->first];
        text_printf(&yaml, "    - %s  # %s\n", kind->name, format_seconds(kind->seconds).text);
        ranks = ranks == output->session->members ? ranks : 0;
        pause = fmax(pause, output->compute_s);
    }
    if (ranks)
        text_printf(&yaml, "  ranks: %d\n", ranks);
    if (modelling->trace->hosts.count > 1)
        text_printf(&yaml, "  # nodes: %zu  # as the program had\n", modelling->trace->hosts.count);
    if (equal(component, "ompio") || starts_with(component, "^romio"))
        add_entry(&yaml, "  ", "io", "ompio", "as the program had");
    else if (equal(component, "^ompio") || starts_with(component, "romio"))
        add_entry(&yaml, "  ", "io", "romio", "as the program had");
    if (pause > LONGEST_REPLAYED_PAUSE)
        add_entry(&yaml, "  ", "compute", "1s", "remove this for the program's longer pauses");
    return save(modelling, "config.yaml", &yaml, problem);
}

static int write_times(const struct modelling *modelling, struct problem *problem)
{
    struct text csv = {0};
    text_add(&csv, "file,workload,kernel,api,ranks,bytes,time_s,variables,replay_bytes,pause_s\n");
    for (size_t i = 0; i < modelling->output_count; i++) {
        const struct output *output = &modelling->outputs[i];
        csv_add_text(&csv, printable(output->session->path));
        csv_add_text(&csv, modelling->workloads[i]);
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
    return save(modelling, RECORDED_TIMES, &csv, problem);
}

static void add_row(struct table *table, const char *name, enum noted_api api, int ranks,
                    const char *variables, const struct kind *kind)
{
    table_left(table, "workload", name);
    table_left(table, "api", noted_api_names[api]);
    table_right(table, "ranks", intern_format("%d", ranks));
    table_right(table, "variables", variables);
    table_right(table, "files", intern_format("%zu", kind->outputs));
    table_right(table, "in all", format_bytes(kind->bytes).text);
    table_right(table, "time", format_seconds(kind->seconds).text);
    table_end_row(table);
}

/* Those files are in the replay, and have no workload. */
static void add_posix_row(const struct modelling *modelling, struct table *table)
{
    struct kind all = {0};
    int ranks = 0;
    for (size_t i = 0; i < modelling->output_count; i++) {
        const struct output *is = &modelling->outputs[i];
        if (is->session->api != NOTED_POSIX)
            continue;
        ranks = is->session->members > ranks ? is->session->members : ranks;
        all.outputs++;
        all.bytes += is->bytes;
        all.seconds += is->seconds;
    }
    if (all.outputs)
        add_row(table, "-", NOTED_POSIX, ranks, "-", &all);
}

static void print_summary(const struct modelling *modelling, FILE *out)
{
    struct table table = {0};
    bool parallel = false;
    for (size_t i = 0; i < modelling->kind_count; i++) {
        const struct kind *kind = &modelling->kinds[i];
        const struct output *output = &modelling->outputs[kind->first];
        add_row(&table, kind->name, output->session->api, output->session->members,
                intern_format("%" PRId64, output->variables), kind);
        parallel |= output->session->members > 1 || !output->session->serial;
    }
    add_posix_row(modelling, &table);
    table_print(&table, out);
    table_free(&table);
    if (modelling->kind_count && !parallel)
        print_wrapped(out,
                      "The program did no parallel I/O: one rank used each file, without MPI-IO.");
    for (size_t i = 0; i < modelling->departures.count; i++)
        print_wrapped(out, "%s", departure_line(&modelling->departures.items[i], modelling->bytes));
}

int model_files_write(struct trace *trace, const char *folder, const char *target, FILE *out,
                      bool *moved, struct problem *problem)
{
    struct modelling modelling = {trace, folder, target, .splitter.trace = trace};
    fold_sessions(&modelling);
    *moved = modelling.output_count > 0;
    int result = *moved ? write_times(&modelling, problem) : 0;
    for (size_t i = 0; result == 0 && i < modelling.kind_count; i++)
        result = write_workload(&modelling, &modelling.kinds[i], problem);
    if (result == 0 && modelling.kind_count)
        result = write_config(&modelling, problem);
    print_summary(&modelling, out);
    for (size_t i = 0; i < modelling.output_count; i++)
        output_free(&modelling.outputs[i]);
    for (size_t i = 0; i < modelling.kind_count; i++)
        free(modelling.kinds[i].departures.items);
    free(modelling.outputs);
    free(modelling.workloads);
    free(modelling.kinds);
    free(modelling.departures.items);
    map_free(&modelling.names);
    map_free(&modelling.series);
    map_free(&modelling.written);
    free(modelling.latest_writes);
    splitter_free(&modelling.splitter);
    return result;
}
