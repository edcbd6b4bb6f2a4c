#include "bench/verdict/explain/remedies.h"

#include "bench/case/mpi/job_script.h"
#include "bench/case/mpi/selection.h"
#include "bench/case/mpi/stack.h"
#include "bench/case/params/mapping.h"
#include "bench/case/params/param_set.h"
#include "kernels/api/api.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum trait {
    OMPIO = 1 << 0,
    ROMIO = 1 << 1,
    BUFFERED = 1 << 2, /* its collective calls go through aggregators */
    INDEPENDENT = 1 << 3,
    AGGREGATED = 1 << 4,
    PIECES = 1 << 5,
    IMBALANCED = 1 << 6,
    LATER_RANK_BUSIEST = 1 << 7,
    OVER_TCP = 1 << 8,
    SETS_BUFFER = 1 << 9,
    SETS_CACHE = 1 << 10,
    AUTOMATIC_CHUNK = 1 << 11,
    MAY_CHUNK = 1 << 12, /* chunks change a raw file's format, but not what HDF5's readers see */
    RAW = 1 << 13,
    FILE_FOR_EACH_RANK = 1 << 14,
    SLOW_CODEC = 1 << 15,
    FEW_STRIPES = 1 << 16,
    PNETCDF_GATHERS = 1 << 17,
    SETS_LAYOUT = 1 << 18,
    CONTENDS = 1 << 19,   /* for Lustre's extent locks */
    OWN_DRIVER = 1 << 20, /* PnetCDF bypasses MPI-IO */
};

#define FOR(cause) (1U << CAUSE_##cause)
#define SCATTERED (FOR(INDEPENDENT) | FOR(AMPLIFICATION) | FOR(LOCKS))
#define BUFFER_SIZES "1048576,4194304,67108864"
#define AGGREGATE_SLABS                                                           \
    "Exchange the blocks into contiguous slabs, and let each rank move its slab", \
        "memory for a second copy of the data"
#define CHUNK_FOR_EACH_RANK "Make each rank's block a chunk", "chunks that suit other readers"
#define MORE_AGGREGATORS "Change the number of aggregators", "memory for a buffer on each"
#define ALIGN_ARRAYS                                                              \
    "Align the arrays, with H5Pset_alignment, nc_set_alignment or ncmpi__enddef", \
        "the space between them"

static const struct remedy_row {
    const char *settings;
    enum applier applied_by; /* or the program, where a job script cannot override it */
    const char *action, *gives_up;
    unsigned causes;
    enum tune_step step;
    unsigned when, unless;
} rows[] = {
#include "bench/verdict/explain/remedies.def"
};

/* A case, as the table sees it. */
struct patient {
    const struct evidence *evidence;
    const char *now[PARAM_COUNT]; /* its values, with the components that really ran */
    struct spec spec;             /* zeroed if its workload is not at hand */
    unsigned traits;
};

const char *applier_name(enum applier applier)
{
    static const char *const names[] = {"job script", "file system", "program"};
    return names[applier];
}

const char *tune_step_name(enum tune_step step)
{
    static const char *const names[STEP_COUNT] = {
        NULL,          "access and components", "stripe count",     "chunk shape",
        "aggregators", "buffer size",           "ROMIO's switches", "stripe size",
        "alignment",   "collective metadata"};
    return names[step];
}

static bool is(const struct patient *patient, enum param_id id, const char *value)
{
    return equal(patient->now[id], value);
}

static unsigned traits_of(const struct patient *patient)
{
    const struct evidence *evidence = patient->evidence;
    const char *const *now = patient->now, *filter = filter_in_file(evidence);
    const char *used = evidence->figures.text[METRIC_STRIPE_COUNT];
    const char *driver = evidence->figures.text[METRIC_DRIVER];
    int64_t stripes = used ? strtol(used, NULL, 10) : 0;
    bool replay = is_replay(now), pnetcdf = is(patient, PARAM_API, "pnetcdf");
    bool collective = patient->spec.api && !replay
                          ? uses_collective_buffering(&patient->spec, now[PARAM_IO])
                          : replay || is(patient, PARAM_ACCESS, "collective");
    return OMPIO * is(patient, PARAM_IO, "ompio") | ROMIO * is(patient, PARAM_IO, "romio") |
           BUFFERED * (collective && !is(patient, PARAM_FCOLL, "individual")) |
           INDEPENDENT * (replay || is(patient, PARAM_ACCESS, "independent")) |
           AGGREGATED * is(patient, PARAM_ACCESS, "aggregate") |
           PIECES * is_changed(now, PARAM_PIECE) | IMBALANCED * is_changed(now, PARAM_IMBALANCE) |
           LATER_RANK_BUSIEST * (evidence->profile.busiest_rank > 0) |
           OVER_TCP * (strstr(now[PARAM_BTL], "tcp") != NULL) |
           SETS_BUFFER * (mapping_find(now[PARAM_HINTS], "cb_buffer_size") != NULL) |
           SETS_CACHE * is_changed(now, PARAM_CHUNK_CACHE) |
           AUTOMATIC_CHUNK * is(patient, PARAM_CHUNK, "auto") |
           MAY_CHUNK * (is(patient, PARAM_LAYOUT, "chunked") ||
                        (patient->spec.api && api_has(&patient->spec, API_HDF5))) |
           RAW * (patient->spec.api && api_has(&patient->spec, API_RAW)) |
           FILE_FOR_EACH_RANK * is(patient, PARAM_FILES, "per-rank") |
           SLOW_CODEC * (filter && !starts_with_any(filter, LIST("lzf", "blosc"))) |
           FEW_STRIPES * (stripes > 0 && stripes < size_min(4, evidence->osts)) |
           SETS_LAYOUT * sets_striping(now) | OWN_DRIVER * (driver && !equal(driver, "mpiio")) |
           CONTENDS * contends_on_lustre(evidence) |
           PNETCDF_GATHERS * (pnetcdf && collective && stack_names_hint("nc_num_aggrs_per_node"));
}

static void examine(const struct evidence *evidence, struct patient *patient)
{
    const char *io = evidence->figures.text[METRIC_IO],
               *fcoll = evidence->figures.text[METRIC_FCOLL];
    *patient = (struct patient){.evidence = evidence};
    memcpy(patient->now, evidence->values, sizeof patient->now);
    if (io && starts_with_any(io, LIST("ompio", "romio")))
        patient->now[PARAM_IO] = io;
    if (fcoll && *evidence->values[PARAM_FCOLL])
        patient->now[PARAM_FCOLL] = fcoll;
    if (case_to_spec(evidence->values, &patient->spec, &(struct problem){0}))
        patient->spec = (struct spec){0};
    patient->traits = traits_of(patient);
}

/* What the table's {NAME}s stand for. */

/* With 8 in place of 1, so that there are not too many. */
static void add_chunk_like_pieces(const struct patient *patient, struct strings *values)
{
    struct strings sizes = {0}, axes = {0};
    struct text chunk = {0};
    strings_split(&sizes, patient->now[PARAM_PIECE], 'x');
    strings_split(&axes, patient->now[PARAM_SHAPE], 'x');
    for (size_t i = 0; sizes.count == axes.count && i < sizes.count; i++) {
        int64_t whole = strtoll(axes.items[i], NULL, 10), piece = strtoll(sizes.items[i], NULL, 10);
        text_printf(&chunk, "%s%lld", i ? "x" : "",
                    (long long)(piece ? size_min(size_max(piece, 8), whole) : whole));
    }
    strings_add(values, chunk.length ? intern_text(&chunk) : "rank");
    strings_free(&sizes);
    strings_free(&axes);
}

static void add_block_parts(const struct spec *spec, struct strings *values)
{
    struct shape shape, grid;
    if (!spec->shape.dims ||
        spec_geometry(spec_array(spec, 0), &shape, &grid, &(struct problem){0}))
        return;
    struct shape block = grid_block(&grid, &shape, 0).shape;
    for (int64_t limit = MIB; limit <= 16 * MIB; limit *= 16) {
        struct shape chunk =
            shape_halved_to(&block, limit / dtype_bytes(spec_array(spec, 0)->dtype));
        if (!shape_equal(&chunk, &block))
            strings_add(values, shape_format(&chunk).text);
    }
}

static void add_aggregators(const struct patient *patient, struct strings *values)
{
    const char *used = patient->evidence->figures.text[METRIC_NODES];
    int64_t nodes = used ? size_max(1, strtol(used, NULL, 10)) : 1,
            ranks = strtol(patient->now[PARAM_RANKS], NULL, 10);
    const int64_t counts[] = {nodes / 4, nodes, 2 * nodes, 4 * nodes, 16 * nodes};
    for (size_t i = 0; ranks > 1 && i < COUNT_OF(counts); i++)
        strings_printf(values, "%lld", (long long)size_min(size_max(counts[i], 1), ranks));
}

/* Sites warn against more than 128. */
static void add_stripe_counts(int64_t osts, struct strings *values)
{
    static const int64_t counts[] = {1, 4, 16, 64, 128};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        strings_printf(values, "%lld", (long long)size_min(counts[i], osts ? osts : 16));
}

/* With each attribute's name and length. */
static int64_t history_bytes(const struct spec *spec)
{
    int64_t records = 1;
    for (int64_t i = 0; i < spec_array_count(spec); i++)
        records = size_max(records, spec_array(spec, i)->records);
    return size_min(round_up(records * (spec->redefine + 64), 4 * KIB), GIB);
}

static void add_values(const struct patient *patient, const char *name, struct strings *values)
{
    const struct evidence *evidence = patient->evidence;
    bool reads = is(patient, PARAM_KERNEL, "read"), has_choice = !evidence->flavour->only_io;
    /* A program may do both. */
    bool both = is_replay(patient->now);
    if (equal(name, "direction"))
        strings_split(values, both ? "write,read" : reads ? "read" : "write", ',');
    else if (equal(name, "rd or wr"))
        strings_add(values, reads ? "rd" : "wr");
    else if (equal(name, "ranks"))
        strings_add(values, patient->now[PARAM_RANKS]);
    else if (equal(name, "block"))
        strings_add(values, evidence->profile.block_bytes > MIB
                                ? intern_format("%.0f", evidence->profile.block_bytes)
                                : "1MiB");
    else if (equal(name, "other io") && has_choice && patient->traits & (OMPIO | ROMIO))
        strings_add(values, patient->traits & OMPIO ? "romio" : "ompio");
    else if (equal(name, "each io"))
        strings_split(values, has_choice ? "ompio,romio" : patient->now[PARAM_IO], ',');
    else if (equal(name, "each fcoll") && *patient->now[PARAM_IO])
        stack_list("fcoll", values);
    else if (equal(name, "aggregators"))
        add_aggregators(patient, values);
    else if (equal(name, "stripe counts"))
        add_stripe_counts(evidence->osts, values);
    else if (equal(name, "many stripes"))
        strings_printf(values, "%lld", (long long)size_min(16, evidence->osts));
    else if (equal(name, "history"))
        strings_printf(values, "%lld", (long long)history_bytes(&patient->spec));
    else if (equal(name, "pieces"))
        add_chunk_like_pieces(patient, values);
    else if (equal(name, "block parts"))
        add_block_parts(&patient->spec, values);
}

/* Adds `settings` once for each choice of its values. */
static void multiply_out(const struct patient *patient, const char *settings, struct strings *all)
{
    const char *start = strchr(settings, '{'), *end = NULL, *comma = strchr(settings, ',');
    struct strings values = {0};
    if (comma && (!start || comma < start)) {
        start = (const char *)memrchr(settings, '=', (size_t)(comma - settings)) + 1;
        end = comma + strcspn(comma, " {");
        end += *end == '{' ? strcspn(end, "}") + 1 : 0;
        strings_split(&values, intern_format("%.*s", (int)(end - start), start), ',');
    } else if (start) {
        end = strchr(start, '}') + 1;
        add_values(patient, intern_format("%.*s", (int)(end - start - 2), start + 1), &values);
    } else {
        strings_add(all, settings);
    }
    for (size_t i = 0; i < values.count; i++)
        multiply_out(
            patient,
            intern_format("%.*s%s%s", (int)(start - settings), settings, values.items[i], end),
            all);
    strings_free(&values);
}

/* KEY=VALUE, or MAPPING.KEY=VALUE. */
struct assignment {
    enum param_id id;
    const char *key, *value;
};

static struct assignment parse_word(char *word)
{
    char *name = strsep(&word, "="), *key = name;
    strsep(&key, ".");
    struct assignment assignment = {(enum param_id)param_find(name), key, word};
    if (!key)
        param_canonical(assignment.id, word, &assignment.value, &(struct problem){0});
    return assignment;
}

struct variant variant_with_remedy(struct variant variant, const struct remedy *remedy)
{
    struct strings words = {0};
    strings_split(&words, remedy->settings, ' ');
    for (size_t i = 0; i < words.count; i++) {
        struct assignment set = parse_word(words.items[i]);
        variant = set.key ? variant_with_entry(variant, set.id, set.key, set.value)
                          : variant_with(variant, set.id, set.value);
    }
    strings_free(&words);
    return variant;
}

/* A parameter is also empty where the arrays of a workload differ in it. */
static bool applies(const struct patient *patient, struct assignment set)
{
    const char *const *now = patient->now;
    if (set.key || *now[set.id])
        return true;
    if (set.id == PARAM_ACCESS)
        return is(patient, PARAM_API, "posix") && equal(set.value, "aggregate");
    if (!*now[PARAM_WORKLOAD] || *now[PARAM_SOURCE])
        return false;
    return set.id == PARAM_FILTER  ? filter_in_file(patient->evidence) != NULL
           : set.id == PARAM_CHUNK ? patient->evidence->figures.text[METRIC_CHUNK] != NULL
                                   : set.id == PARAM_STEPS && !(patient->traits & AGGREGATED);
}

/* Without the words that change nothing, or that do not apply. One word may make the next apply. */
static const char *effective_words(const struct patient *patient, const char *settings)
{
    struct strings words = {0};
    struct text kept = {0};
    strings_split(&words, settings, ' ');
    /* Or the choice of MPI-IO would not reach a program. */
    if (patient->traits & OWN_DRIVER && strstr(settings, " io="))
        strings_add(&words, "hints.nc_driver=mpiio");
    for (size_t i = 0; i < words.count; i++) {
        const char *word = intern(words.items[i]);
        struct assignment set = parse_word(words.items[i]);
        const char *now =
            set.key ? mapping_find(patient->now[set.id], set.key) : patient->now[set.id];
        bool follows = kept.length && set.id != PARAM_IO;
        if ((follows || applies(patient, set)) && !(now && equal(now, set.value))) {
            text_separate(&kept, " ");
            text_add(&kept, word);
        }
    }
    strings_free(&words);
    return intern_text(&kept);
}

static void offer(const struct patient *patient, struct remedy remedy, struct remedies *found)
{
    const char *const *values = patient->evidence->values;
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].settings == remedy.settings)
            return;
    struct variant changed;
    memcpy(changed.given, values, sizeof changed.given);
    changed = variant_with_remedy(changed, &remedy);
    if (!job_script_can_change(values, changed.given, patient->now[PARAM_IO]))
        remedy.applied_by = BY_PROGRAM;
    if (remedy.applied_by != BY_PROGRAM || !is_replay(values))
        *APPEND(found->items, found->count) = remedy;
}

static struct remedy remedy_of_row(const struct remedy_row *row, const char *settings)
{
    return (struct remedy){settings, row->action, row->applied_by, row->gives_up, row->step};
}

static struct remedies find_remedies(const struct evidence *evidence, unsigned causes,
                                     enum tune_step step)
{
    struct remedies found = {0};
    struct patient patient;
    examine(evidence, &patient);
    for (const struct remedy_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (!(row->causes & causes || (step && row->step == step)) || row->when & ~patient.traits ||
            row->unless & patient.traits)
            continue;
        struct strings all = {0};
        multiply_out(&patient, row->settings, &all);
        for (size_t i = 0; i < all.count; i++) {
            const char *settings = effective_words(&patient, all.items[i]);
            if (*settings)
                offer(&patient, remedy_of_row(row, settings), &found);
        }
        strings_free(&all);
    }
    return found;
}

struct remedies remedies_for_cause(const struct evidence *evidence, enum cause_tag cause)
{
    return find_remedies(evidence, 1U << cause, NOT_SEARCHED);
}

struct remedies remedies_for_step(const struct evidence *evidence, enum tune_step step)
{
    return find_remedies(evidence, 0, step);
}

struct remedy remedy_of_change(enum param_id id, const char *value)
{
    const char *key = intern_format(" %s=", params[id].name);
    for (const struct remedy_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        const char *values = strstr(intern_format(" %s ", row->settings), key);
        if (values && row->step && row->applied_by == BY_PROGRAM &&
            (values[strcspn(values + 1, " ,") + 1] == ',' ||
             starts_with(values + strlen(key), intern_format("%s ", value))))
            return remedy_of_row(row, NULL);
    }
    return (struct remedy){0};
}
