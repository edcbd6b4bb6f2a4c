#include "bench/case/params/params.h"

#include "bench/case/params/mapping.h"
#include "bench/case/system/lustre_layout.h"
#include "kernels/api/api.h"
#include "kernels/base/choice.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/hazard/hazards.h"
#include "kernels/kernel.h"
#include "kernels/replay/index.h"

#include <ctype.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define PARSER(name)                                                                     \
    static int name(const struct param *param __attribute__((unused)), const char *text, \
                    void *field, struct text *canonical,                                 \
                    struct problem *problem __attribute__((unused)))

enum { MOST_NAMES = 32, MOST_RANKS = 1 << 24 };

static const char name_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                      "0123456789_";

/* Other names that people use for a choice. */
static const char *usual_name(const char *text)
{
    static const char *const pairs[][2] = {
        {"mpi-io", "mpiio"},   {"mpi_io", "mpiio"},      {"phdf5", "hdf5"},
        {"netcdf4", "netcdf"}, {"netcdf-4", "netcdf"},   {"ncmpi", "pnetcdf"},
        {"double", "float64"}, {"romio321", "romio"},    {"romio341", "romio"},
        {"columns", "cols"},   {"per_node", "per-node"}, {"per_rank", "per-rank"},
        {"vader", "sm"},       {"package", "socket"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (strcasecmp(text, pairs[i][0]) == 0)
            return pairs[i][1];
    return text;
}

static int pick(const char *text, const char *const *names, struct text *canonical,
                struct problem *problem)
{
    int index = choose("value", usual_name(text), names, problem);
    if (index >= 0)
        text_add(canonical, names[index]);
    return index;
}

PARSER(value_choice)
{
    int index = pick(text, param->choices, canonical, problem);
    *(int *)field = index;
    return index < 0 ? -1 : 0;
}

static const char *const *kernel_names(void)
{
    static const char *names[MOST_NAMES];
    for (size_t i = 0; kernels[i]; i++)
        names[i] = kernels[i]->name;
    return names;
}

static const char *const *api_names(void)
{
    static const char *names[MOST_NAMES];
    for (size_t i = 0; apis[i]; i++)
        names[i] = apis[i]->name;
    return names;
}

static const char *const *filter_names(void)
{
    static const char *names[2];
    names[0] = filter_values();
    return names;
}

PARSER(value_kernel)
{
    int index = pick(text, kernel_names(), canonical, problem);
    *(const struct kernel **)field = index < 0 ? NULL : kernels[index];
    return index < 0 ? -1 : 0;
}

PARSER(value_api)
{
    int index = pick(text, api_names(), canonical, problem);
    *(const struct api **)field = index < 0 ? NULL : apis[index];
    return index < 0 ? -1 : 0;
}

PARSER(value_flag)
{
    if (parse_flag(text, field, problem))
        return -1;
    text_add(canonical, *(bool *)field ? "true" : "false");
    return 0;
}

PARSER(value_count)
{
    if (parse_count(text, param->least, param->most, field, problem))
        return -1;
    text_printf(canonical, "%" PRId64, *(int64_t *)field);
    return 0;
}

/* A word of `choices` gives 0. */
PARSER(value_count_or_word)
{
    bool word = isalpha((unsigned char)*text);
    struct problem cause = {0};
    *(int64_t *)field = 0;
    if (word ? pick(text, param->choices, canonical, &cause) >= 0
             : value_count(param, text, field, canonical, &cause) == 0)
        return 0;
    if (!word)
        return FAIL(problem, "%s. Accepted: %s", cause.text, param_accepted(param));
    const char *near = closest_name(text, param->choices);
    if (near)
        return FAIL(problem, "unknown value '%.100s'; did you mean '%s'? Accepted: %s", text, near,
                    param_accepted(param));
    return FAIL(problem, "unknown value '%.100s'. Accepted: %s", text, param_accepted(param));
}

/* For an enum of false, true and the one word of `choices`, in that order. */
PARSER(value_flag_or_word)
{
    bool flag = false, word = strcasecmp(text, *param->choices) == 0;
    if (!word && parse_flag(text, &flag, &(struct problem){0}))
        return FAIL(problem, "unknown value '%.100s'. Accepted: %s", text, param_accepted(param));
    *(int *)field = word ? 2 : flag;
    text_add(canonical, word ? *param->choices : flag ? "true" : "false");
    return 0;
}

PARSER(value_files)
{
    struct files_spec *files = field;
    if (value_count_or_word(param, equal(text, "1") ? "shared" : text, &files->count, canonical,
                            problem))
        return -1;
    for (files->kind = FILES_AUTO; param->choices[files->kind]; files->kind++)
        if (equal(text_string(canonical), param->choices[files->kind]))
            break;
    return 0;
}

/* "all" rather than Lustre's -1, which a spreadsheet would take for a formula's start. */
PARSER(value_stripe_count)
{
    if (equal(text, "-1") || strcasecmp(text, "all") == 0) {
        *(int64_t *)field = -1;
        text_add(canonical, "all");
        return 0;
    }
    return value_count_or_word(param, text, field, canonical, problem);
}

/* A multiple of `least` up to `most`, or `default`. */
PARSER(value_bytes)
{
    int64_t bytes = 0;
    if (strcasecmp(text, "default") != 0 && parse_bytes(text, &bytes, problem))
        return -1;
    /* 0 stands for the default, so a cache is switched off by being too small for any chunk. */
    if (param == &params[PARAM_CHUNK_CACHE] && !bytes && strcasecmp(text, "default") != 0)
        bytes = 1;
    if (bytes > param->most || bytes % param->least)
        return FAIL(problem, "'%s' is not a multiple of %s up to %s", text,
                    format_bytes((double)param->least).text,
                    format_bytes((double)param->most).text);
    *(int64_t *)field = bytes;
    text_printf(canonical, bytes ? "%" PRId64 : "default", bytes);
    return 0;
}

/* The parsers of shares and times take only what is above 0. */
static bool is_zero(const char *text, const char *unit)
{
    char *end;
    return strtod(text, &end) == 0 && end != text && (!*end || equal(end + (*end == ' '), unit));
}

PARSER(value_share)
{
    *(double *)field = 0;
    if (!is_zero(text, "%") && parse_fraction(text, field, problem))
        return -1;
    text_printf(canonical, "%.10g%%", 100 * *(double *)field);
    return 0;
}

PARSER(value_seconds)
{
    *(double *)field = 0;
    if (!is_zero(text, "s") && parse_seconds(text, field, problem))
        return -1;
    text_printf(canonical, "%.10gs", *(double *)field);
    return 0;
}

PARSER(value_time_limit)
{
    *(double *)field = 0;
    if (strcasecmp(text, "none") != 0 && !is_zero(text, "s") && parse_seconds(text, field, problem))
        return -1;
    text_printf(canonical, *(double *)field > 0 ? "%.10gs" : "none", *(double *)field);
    return 0;
}

PARSER(value_io_ranks)
{
    int result = value_count_or_word(param, text, field, canonical, problem);
    if (equal(text_string(canonical), "per-node"))
        *(int64_t *)field = IO_RANKS_PER_NODE;
    return result;
}

PARSER(value_memory_dtype)
{
    struct memory_dtype *memory = field;
    *memory = (struct memory_dtype){.given = strcasecmp(text, "same") != 0};
    if (memory->given)
        return value_choice(&params[PARAM_DTYPE], text, &memory->dtype, canonical, problem);
    text_add(canonical, "same");
    return 0;
}

/* A case knows its workload by the file's name, without folder and suffix. */
PARSER(value_workload)
{
    const char *name = basename(text), *dot = strrchr(name, '.');
    bool suffixed = dot && (equal(dot, ".yaml") || equal(dot, ".yml"));
    text_add_bytes(canonical, name, suffixed ? (size_t)(dot - name) : strlen(name));
    *(const char **)field = intern(text_string(canonical));
    return 0;
}

PARSER(value_text)
{
    *(const char **)field = intern(text);
    text_add(canonical, text);
    return 0;
}

PARSER(value_reference)
{
    if (*text && !strchr(text, ':'))
        return FAIL(problem, "'%s' lacks a part: write FILE:VARIABLE", text);
    *(const char **)field = *text ? intern(text) : NULL;
    text_add(canonical, text);
    return 0;
}

/* Sites add components of their own, so only a near miss of a known name is refused. */
static int add_component(const struct param *param, const char *text, struct text *name,
                         struct problem *problem)
{
    text = usual_name(text);
    const char *near = closest_name(text, param->choices);
    if (near || !*text || text[strspn(text, name_characters)])
        return pick(text, param->choices, name, problem) < 0 ? -1 : 0;
    for (; *text; text++)
        text_printf(name, "%c", tolower((unsigned char)*text));
    return 0;
}

static void store_component(const struct text *canonical, void *field)
{
    const char *name = text_string(canonical);
    *(const char **)field = equal(name, "default") ? NULL : intern(name);
}

PARSER(value_component)
{
    if (add_component(param, text, canonical, problem))
        return -1;
    store_component(canonical, field);
    return 0;
}

PARSER(value_layout)
{
    struct lustre_layout layout;
    if (strcasecmp(text, "default") == 0)
        text_add(canonical, "default");
    else if (layout_parse(text, &layout, problem) == 0)
        layout_format(&layout, canonical);
    else
        return -1;
    store_component(canonical, field);
    return 0;
}

PARSER(value_transports)
{
    char *plain = xstrdup(text);
    for (char *comma = plain; (comma = strchr(comma, ','));)
        *comma = '+';
    struct strings words = {0}, names = {0};
    strings_split(&words, plain, '+');
    int result = 0;
    for (size_t i = 0; result == 0 && i < words.count; i++) {
        struct text name = {0};
        result = add_component(param, trim(words.items[i]), &name, problem);
        if (!equal(text_string(&name), "self"))
            strings_add_once(&names, text_string(&name));
        text_free(&name);
    }
    if (result == 0 && names.count > 1 && strings_contain(&names, "default"))
        result = FAIL(problem, "'%s' joins default with other transports", text);
    strings_sort(&names);
    char *joined = strings_join(&names, "+");
    text_add(canonical, names.count ? joined : "self");
    store_component(canonical, field);
    free(joined);
    free(plain);
    strings_free(&words);
    strings_free(&names);
    return result;
}

typedef int entry_check(const char *key, const char *value, struct problem *problem);

static int parse_mapping(const char *text, entry_check *check, void *field, struct text *canonical,
                         struct problem *problem)
{
    struct strings entries = {0};
    mapping_entries(text, &entries);
    strings_sort(&entries);
    int result = 0;
    for (size_t i = 0; result == 0 && i < entries.count; i++) {
        char *key = entries.items[i], *sign = strchr(key, '=');
        if (!sign || sign == key) {
            result = FAIL(problem, "'%.100s' is not of the form key=value", key);
            break;
        }
        *sign = '\0';
        if (i && equal(key, entries.items[i - 1]))
            result = FAIL(problem, "'%.100s' is given twice", key);
        else
            result = check(key, sign + 1, problem);
        mapping_add(canonical, key, sign + 1);
    }
    strings_free(&entries);
    *(const char **)field = canonical->length ? intern(text_string(canonical)) : NULL;
    return result;
}

static int check_hint(const char *key, const char *value, struct problem *problem)
{
    if (strlen(key) >= MPI_MAX_INFO_KEY || strpbrk(key, " \t"))
        return FAIL(problem,
                    "'%.100s' cannot be a hint: a key has no spaces and under %d characters", key,
                    MPI_MAX_INFO_KEY);
    if (!*value || strlen(value) >= MPI_MAX_INFO_VAL)
        return FAIL(problem, "the hint %s needs a value of 1 to %d characters", key,
                    MPI_MAX_INFO_VAL - 1);
    return 0;
}

static int check_variable(const char *key, const char *value, struct problem *problem)
{
    (void)value;
    if (key[strspn(key, name_characters)] || isdigit((unsigned char)*key))
        return FAIL(problem, "'%.100s' is not a variable's name: use letters, digits and _", key);
    return 0;
}

PARSER(value_hints)
{
    return parse_mapping(text, check_hint, field, canonical, problem);
}

PARSER(value_variables)
{
    return parse_mapping(text, check_variable, field, canonical, problem);
}

PARSER(value_shape)
{
    if (shape_parse(text, field, problem))
        return -1;
    text_add(canonical, shape_format(field).text);
    return 0;
}

PARSER(value_stride)
{
    struct shape *stride = field;
    if (shape_parse(text, stride, problem))
        return -1;
    if (shape_elements(stride) == 1)
        *stride = (struct shape){0};
    text_add(canonical, stride->dims ? shape_format(stride).text : "1");
    return 0;
}

PARSER(value_chunk)
{
    static const char *const names[] = {"auto", "rank", NULL};
    struct chunk_spec *chunk = field;
    *chunk = (struct chunk_spec){.kind = CHUNK_SHAPE};
    if (!isalpha((unsigned char)*text))
        return value_shape(param, text, &chunk->shape, canonical, problem);
    int kind = pick(text, names, canonical, problem);
    chunk->kind = kind == 1 ? CHUNK_RANK : CHUNK_AUTO;
    if (kind < 0)
        strncat(problem->text, ", or a shape", sizeof problem->text - strlen(problem->text) - 1);
    return kind < 0 ? -1 : 0;
}

/* Written as a grid is. */
PARSER(value_piece)
{
    struct decomp written = {0};
    if (strcasecmp(text, "block") == 0)
        text_add(canonical, "block");
    else if (decomp_parse(text, &written, canonical, &(struct problem){0}) ||
             written.kind != DECOMP_GRID)
        return FAIL(problem, "'%.100s' is not a piece. Accepted: %s", text, param_accepted(param));
    *(struct shape *)field = written.grid;
    return 0;
}

PARSER(value_decomp)
{
    return decomp_parse(usual_name(text), field, canonical, problem);
}

PARSER(value_pattern)
{
    return pattern_parse(text, field, canonical, problem);
}

PARSER(value_quantize)
{
    return quantize_parse(text, field, canonical, problem);
}

PARSER(value_filter)
{
    return filter_parse(text, field, canonical, problem);
}

bool kernel_has(const struct spec *spec, unsigned flags)
{
    return spec->kernel->flags & flags;
}

static bool has_arrays(const struct spec *spec)
{
    return !kernel_has(spec, KERNEL_OWN_CALLS);
}

static bool has_files(const struct spec *spec)
{
    return kernel_has(spec, KERNEL_FILES);
}

bool api_has(const struct spec *spec, unsigned flags)
{
    return has_files(spec) && (spec->api->flags & flags);
}

static bool writes(const struct spec *spec)
{
    return kernel_has(spec, KERNEL_WRITES);
}

static bool reads(const struct spec *spec)
{
    return kernel_has(spec, KERNEL_READS);
}

static bool generated(const struct spec *spec)
{
    return has_arrays(spec) && (!kernel_has(spec, KERNEL_SOURCE) || !spec->source);
}

static bool has_several_records(const struct spec *spec)
{
    return (writes(spec) || (reads(spec) && generated(spec))) && spec->records > 1;
}

static bool own_files(const struct spec *spec)
{
    return has_files(spec) && generated(spec);
}

static bool has_target(const struct spec *spec)
{
    return own_files(spec) || kernel_has(spec, KERNEL_OWN_CALLS | KERNEL_COPIES);
}

static bool filtered(const struct spec *spec)
{
    return own_files(spec) && spec->filter.codec;
}

static bool dealt_evenly(const struct spec *spec)
{
    return spec->decomp.kind != DECOMP_ROOT && spec->decomp.kind != DECOMP_DIAGONAL &&
           spec->decomp.kind != DECOMP_MAP;
}

static bool unaggregated(const struct spec *spec)
{
    return has_files(spec) && spec->access != ACCESS_AGGREGATE;
}

static bool uses_mpiio(const struct spec *spec)
{
    bool serial =
        spec->ranks == 1 && kernel_has(spec, KERNEL_SERIAL_ALONE) && api_has(spec, API_HDF5);
    return api_has(spec, API_MPIIO) && !serial;
}

static bool replays(const struct spec *spec, enum file_use use)
{
    return kernel_has(spec, KERNEL_REPLAYS) && recording_has_use(spec->recording, use);
}

static bool reaches_mpiio(const struct spec *spec)
{
    if (kernel_has(spec, KERNEL_REPLAYS))
        return replays(spec, USE_MPIIO);
    return uses_mpiio(spec) || kernel_has(spec, KERNEL_OWN_CALLS);
}

#define PARAM(id, condition, ...)                                             \
    static bool applies_##id(const struct spec *spec __attribute__((unused))) \
    {                                                                         \
        return condition;                                                     \
    }
#include "bench/case/params/params.def"
#undef PARAM

#define FIELD(name) .offset = offsetof(struct spec, name)
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})
#define RANGE(low, high) .least = (low), .most = (high)

const struct param params[PARAM_COUNT] = {
#define PARAM(id, condition, ...) {applies_##id, __VA_ARGS__},
#include "bench/case/params/params.def"
#undef PARAM
};

int param_find(const char *name)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if (equal(params[id].name, name))
            return id;
    return -1;
}

const char *param_accepted(const struct param *param)
{
    if (param->values)
        return param->values;
    struct text values = {0};
    for (const char *const *name = param->list ? param->list() : param->choices; *name; name++) {
        text_separate(&values, ", ");
        text_add(&values, *name);
    }
    return intern_text(&values);
}

const char *param_map(enum param_id id, const char *value)
{
    static const char prefix[] = "map:";
    bool mapped = value && params[id].parse == value_decomp &&
                  strncasecmp(value, prefix, strlen(prefix)) == 0;
    return mapped ? value + strlen(prefix) : NULL;
}

bool empty_is_a_value(enum param_id id)
{
    return id == PARAM_LABEL || params[id].flags & PARAM_MAPPING;
}

int param_store(enum param_id id, const char *text, struct spec *spec, const char **canonical,
                struct problem *problem)
{
    const struct param *param = &params[id];
    void *field = (char *)spec + param->offset;
    struct text spelling = {0};
    int result = param->parse(param, text, field, &spelling, problem);
    if (result == 0 && canonical)
        *canonical = intern(text_string(&spelling));
    text_free(&spelling);
    return result;
}

int param_canonical(enum param_id id, const char *text, const char **canonical,
                    struct problem *problem)
{
    struct spec unused = {0};
    return param_store(id, text, &unused, canonical, problem);
}

void params_print_help(FILE *out)
{
    for (const struct param *param = params; param < params + PARAM_COUNT; param++) {
        fprintf(out, "  %-24s %s\n  %-24s   %s", param->name, param->help, "",
                param_accepted(param));
        fprintf(out, *param->default_value ? " (default: %s)\n" : "\n", param->default_value);
    }
}

static void print_cell(const char *text, FILE *out)
{
    fputc(' ', out);
    for (; *text; text++)
        fprintf(out, "%s%c", *text == '*' || *text == '[' ? "\\" : "", *text);
    fputs(" |", out);
}

static void print_table(unsigned role, FILE *out)
{
    fputs("| parameter | meaning | values | default | applies to |\n|---|---|---|---|---|\n", out);
    for (const struct param *param = params; param < params + PARAM_COUNT; param++) {
        if ((param->flags & PARAM_TUNABLE) != role)
            continue;
        fprintf(out, "| `%s` |", param->name);
        print_cell(param->help, out);
        print_cell(param_accepted(param), out);
        print_cell(param->default_value, out);
        print_cell(param->where, out);
        fputc('\n', out);
    }
}

int params_print_page(FILE *out)
{
    fputs(
        "<!-- Made from bench/case/params/params.def by `bench internal parameters`. -->\n"
        "# Parameters\n\n"
        "Each is a key of a config's [matrix](config.md), a key of `--set`, and a column of the\n"
        "[result files](results.md). Where a parameter does not apply it is left empty, and cases\n"
        "that are then equal merge. A combination that cannot exist is `skipped`, with the "
        "reason.\n\n"
        "## The work\n\n"
        "What the program does. `plan`, `tune` and `compare --best` never vary it.\n\n",
        out);
    print_table(0, out);
    fputs("\n## The tunables\n\nHow it is done.\n\n", out);
    print_table(PARAM_TUNABLE, out);
    return fflush(out);
}
