/* The `filter` parameter: its text, what this build can run, and its entry in an HDF5 pipeline. */
#include "kernels/codec/filter.h"

#include "build_config.h"
#include "kernels/base/checked.h"
#include "kernels/base/choice.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"
#include "kernels/codec/registry.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#if HAVE_HDF5
#include <hdf5.h>
#endif

enum { LARGEST_ID = 65535 };

/* Whatever HDF5 finds on HDF5_PLUGIN_PATH. */
static const struct codec codec_plugin = {
    .name = "plugin", .usage = "plugin:ID[:values]", .flags = CODEC_HDF5_ONLY | CODEC_EXTERNAL};

extern const struct codec CODEC_NAMES;
const struct codec *const codecs[] = {CODEC_ADDRESSES, &codec_plugin, NULL};

const struct codec *codec_with_id(unsigned id)
{
    for (const struct codec *const *codec = codecs; *codec; codec++)
        if ((*codec)->id == id && !((*codec)->flags & CODEC_EXTERNAL))
            return *codec;
    return NULL;
}

const char *filter_values(void)
{
    static struct text values;
    if (!values.length) {
        text_add(&values, "none");
        for (const struct codec *const *codec = codecs; *codec; codec++)
            text_printf(&values, ", %s", (*codec)->usage);
    }
    return text_string(&values);
}

/* Filters in HDF5's register that users ask for by name, and that only a plugin provides. */
static int suggest_plugin(const char *word, struct problem *problem)
{
    static const struct {
        const char *name;
        unsigned id;
    } registered[] = {{"bzip2", 307}, {"bz2", 307},          {"lzo", 305},
                      {"lz4", 32004}, {"bitshuffle", 32008}, {"zfp", 32013},
                      {"sz", 32017},  {"sz3", 32024},        {"blosc2", 32026}};
    for (size_t i = 0; i < COUNT_OF(registered); i++)
        if (strcasecmp(word, registered[i].name) == 0 && !codec_with_id(registered[i].id))
            return FAIL(problem,
                        "%s is not built in: write plugin:%u[:values], with its HDF5 plugin on "
                        "HDF5_PLUGIN_PATH. Accepted: %s",
                        registered[i].name, registered[i].id, filter_values());
    return 0;
}

static int parse_codec(const char *word, const struct codec **codec, struct problem *problem)
{
    for (const struct codec *const *known = codecs; *known; known++)
        for (const char *const *alias = (*known)->aliases; alias && *alias; alias++)
            if (strcasecmp(word, *alias) == 0)
                word = (*known)->name;
    if (suggest_plugin(word, problem))
        return -1;
    struct strings names = {0};
    strings_add(&names, "none");
    for (const struct codec *const *known = codecs; *known; known++)
        strings_add(&names, (*known)->name);
    int index = choose("filter", word, (const char *const *)names.items, problem);
    strings_free(&names);
    *codec = index > 0 ? codecs[index - 1] : NULL;
    return index < 0 ? -1 : 0;
}

static int parse_part(const struct filter *filter, const char *what, char *word, int64_t least,
                      int64_t most, int64_t *number, struct problem *problem)
{
    if (parse_count(trim(word), least, most, number, problem) == 0)
        return 0;
    problem_prefix(problem, "%s's %s: ", filter->codec->name, what);
    return -1;
}

/* `words` follow the name, and end with NULL. */
static int parse_plugin(char **words, struct filter *filter, struct problem *problem)
{
    int64_t number;
    if (!*words)
        return FAIL(problem, "plugin needs the filter's id: %s", filter->codec->usage);
    if (parse_part(filter, "id", *words++, 1, LARGEST_ID, &number, problem))
        return -1;
    filter->plugin_id = (unsigned)number;
    for (; *words; words++) {
        if (filter->value_count == FILTER_MAX_VALUES)
            return FAIL(problem, "a plugin takes at most %d values", FILTER_MAX_VALUES);
        if (parse_part(filter, "value", *words, 0, UINT_MAX, &number, problem))
            return -1;
        filter->values[filter->value_count++] = (unsigned)number;
    }
    return 0;
}

static int parse_options(char **words, struct filter *filter, struct problem *problem)
{
    const struct codec *codec = filter->codec;
    if (codec && codec->flags & CODEC_EXTERNAL)
        return parse_plugin(words, filter, problem);
    if (codec && codec->variants && *words) {
        filter->variant = choose("codec", trim(*words++), codec->variants, problem);
        if (filter->variant < 0)
            return -1;
    }
    if (codec && codec->most_level && *words) {
        int64_t level;
        if (parse_part(filter, "level", *words++, codec->least_level, codec->most_level, &level,
                       problem))
            return -1;
        filter->level = (int)level;
    }
    if (*words)
        return FAIL(problem, "unexpected ':%.100s': this filter is written %s", *words,
                    codec ? codec->usage : "none");
    return 0;
}

void filter_spell(const struct filter *filter, struct text *text)
{
    const struct codec *codec = filter->codec;
    text_add(text, codec ? codec->name : "none");
    if (!codec)
        return;
    if (codec->variants)
        text_printf(text, ":%s", codec->variants[filter->variant]);
    if (codec->most_level)
        text_printf(text, ":%d", filter->level);
    if (codec->flags & CODEC_EXTERNAL)
        text_printf(text, ":%u", filter->plugin_id);
    for (size_t i = 0; i < filter->value_count; i++)
        text_printf(text, ":%u", filter->values[i]);
}

int filter_parse(const char *text, struct filter *filter, struct text *canonical,
                 struct problem *problem)
{
    /* Other HDF5 tools write a plugin's values with commas. */
    char *copy = xstrdup(text);
    if (strncasecmp(trim(copy), codec_plugin.name, strlen(codec_plugin.name)) == 0)
        for (char *comma = strchr(copy, ','); comma; comma = strchr(comma, ','))
            *comma = ':';
    struct strings words = {0};
    strings_split(&words, copy, ':');
    free(copy);
    const struct codec *codec = NULL;
    int result = parse_codec(trim(words.items[0]), &codec, problem);
    struct filter parsed = codec ? codec_defaults(codec) : (struct filter){0};
    if (result == 0)
        result = parse_options(words.items + 1, &parsed, problem);
    strings_free(&words);
    if (result)
        return -1;
    parsed.shuffle = filter->shuffle;
    *filter = parsed;
    filter_spell(filter, canonical);
    return 0;
}

/* HDF5's build may have left out one of its own filters. */
static bool hdf5_includes(const struct codec *codec)
{
    (void)codec;
#if HAVE_HDF5 && defined(H5_HAVE_FILTER_DEFLATE)
    if (codec->id == H5Z_FILTER_DEFLATE)
        return true;
#endif
#if HAVE_HDF5 && defined(H5_HAVE_FILTER_SZIP)
    if (codec->id == H5Z_FILTER_SZIP)
        return true;
#endif
    return false;
}

static int check_built(const struct filter *filter, bool through_hdf5, struct problem *problem)
{
    const struct codec *codec = filter->codec;
    if (through_hdf5 && !HAVE_HDF5)
        return FAIL_AS(problem, STATUS_SKIPPED, "this build has no HDF5");
    if (codec->flags & CODEC_EXTERNAL || (through_hdf5 && hdf5_includes(codec)))
        return 0;
    if (through_hdf5 && codec->id < FIRST_PLUGIN_ID)
        return FAIL_AS(problem, STATUS_SKIPPED, "this HDF5 was built without %s", codec->name);
    if (!codec->library)
        return FAIL_AS(problem, STATUS_SKIPPED,
                       "this build has no %s: install the library, and build with -D%s=enabled",
                       codec->name, codec->name);
    if (codec->variants && !codec->library->has_variant(filter->variant))
        return FAIL_AS(problem, STATUS_SKIPPED, "this %s library was built without %s", codec->name,
                       codec->variants[filter->variant]);
    return 0;
}

static int check_chunk(const struct filter *filter, enum dtype dtype, int64_t chunk_bytes,
                       struct problem *problem)
{
    const struct codec *codec = filter->codec;
    if (codec->flags & CODEC_NO_COMPOUND && dtype_is_complex(dtype))
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "%s takes no compound type", codec->name);
    if (chunk_bytes && chunk_bytes < codec->least_elements * dtype_bytes(dtype))
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "%s needs chunks of at least %d elements",
                       codec->name, (int)codec->least_elements);
    int64_t largest = codec->largest_chunk ? codec->largest_chunk : LARGEST_CHUNK;
    if (chunk_bytes > largest || filter_bound(filter, chunk_bytes) > LARGEST_CHUNK)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "a chunk of %s is too large for %s, whose output must stay under %s: "
                       "choose a smaller chunk",
                       format_bytes((double)chunk_bytes).text, codec->name,
                       format_bytes((double)largest).text);
    return 0;
}

int filter_check(const struct filter *filter, enum dtype dtype, int64_t chunk_bytes,
                 bool through_hdf5, struct problem *problem)
{
    const struct codec *codec = filter->codec;
    if (filter->shuffle == SHUFFLE_BIT && !(codec && codec->flags & CODEC_SHUFFLES))
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "shuffle: bit needs filter: blosc");
    if (!codec)
        return 0;
    if (codec->flags & CODEC_HDF5_ONLY && !through_hdf5)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "filter: %s needs api: hdf5 or netcdf",
                       codec->name);
    if (check_chunk(filter, dtype, chunk_bytes, problem))
        return -1;
    return check_built(filter, through_hdf5, problem);
}

void filter_widen_chunk(const struct filter *filter, const struct shape *array, struct shape *chunk)
{
    int64_t least = filter->codec ? filter->codec->least_elements : 0;
    for (int axis = chunk->dims - 1; axis >= 0; axis--)
        while (shape_elements(chunk) < least && chunk->size[axis] < array->size[axis])
            chunk->size[axis]++;
}

bool filter_declines_noise(const struct filter *filter)
{
    return filter->codec && filter->codec->flags & CODEC_CANNOT_GROW;
}

static void list_if_built(const struct filter *filter, struct strings *filters)
{
    struct problem lack = {0};
    if (check_built(filter, filter->codec->flags & CODEC_HDF5_ONLY, &lack))
        return;
    struct text spelling = {0};
    filter_spell(filter, &spelling);
    strings_add(filters, text_string(&spelling));
    text_free(&spelling);
}

void filter_list(struct strings *filters)
{
    for (const struct codec *const *codec = codecs; *codec; codec++) {
        struct filter filter = codec_defaults(*codec);
        if ((*codec)->variants)
            for (filter.variant = 0; (*codec)->variants[filter.variant]; filter.variant++)
                list_if_built(&filter, filters);
        else if (!((*codec)->flags & CODEC_EXTERNAL))
            list_if_built(&filter, filters);
    }
}

void filter_versions(struct strings *versions)
{
    for (const struct codec *const *codec = codecs; *codec; codec++)
        if ((*codec)->library)
            strings_printf(versions, "%s=%s", (*codec)->name, (*codec)->library->version());
}

/* Most plugins fill in the values that follow from the dataset. Ours call no HDF5 function, so
 * they cannot, and other readers rely on those values. */
static void derive_values(const struct codec_settings *settings, struct filter_stage *stage)
{
    const struct codec *known = codec_with_id(stage->id);
    if (!known || !known->derived_values)
        return;
    unsigned values[FILTER_MAX_VALUES];
    known->write_values(settings, values);
    memcpy(stage->values, values, known->derived_values * sizeof *values);
    if (stage->value_count < known->derived_values)
        stage->value_count = known->derived_values;
}

struct filter_stage filter_stage(const struct filter *filter, int64_t element_bytes,
                                 int64_t chunk_bytes)
{
    struct codec_settings settings = {*filter, element_bytes, chunk_bytes};
    struct filter_stage stage = {.after_shuffle = codec_after_shuffle(filter)};
    if (!filter->codec)
        return stage;
    if (filter->codec->flags & CODEC_EXTERNAL) {
        stage.id = filter->plugin_id;
        stage.optional = true;
        stage.value_count = filter->value_count;
        memcpy(stage.values, filter->values, sizeof stage.values);
        derive_values(&settings, &stage);
    } else {
        stage.id = filter->codec->id;
        stage.optional = filter_declines_noise(filter); /* as H5Pset_szip and netCDF-C have it */
        stage.value_count = filter->codec->write_values(&settings, stage.values);
    }
    return stage;
}

static bool knows_variant(const struct codec *codec, int variant)
{
    for (int i = 0; codec->variants && codec->variants[i]; i++)
        if (i == variant)
            return true;
    return !codec->variants;
}

struct filter filter_from_stage(const struct filter_stage *stage)
{
    const struct codec *codec = codec_with_id(stage->id);
    if (codec) {
        struct filter filter = codec_read_values(codec, stage->values, stage->value_count).filter;
        filter.level = (int)size_max(codec->least_level, size_min(filter.level, codec->most_level));
        if (knows_variant(codec, filter.variant) && (unsigned)filter.shuffle <= SHUFFLE_BIT)
            return filter;
    }
    struct filter filter = {
        .codec = &codec_plugin, .plugin_id = stage->id, .value_count = stage->value_count};
    memcpy(filter.values, stage->values, sizeof filter.values);
    return filter;
}
