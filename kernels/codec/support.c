/* Which filters this build has, and which chunks they take. */
#include "build_config.h"
#include "kernels/base/units.h"
#include "kernels/codec/codec.h"

#if HAVE_HDF5
#include <hdf5.h>
#endif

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
    if (codec->flags & CODEC_SITE || (through_hdf5 && hdf5_includes(codec)))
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

static int check_chunk(const struct filter *filter, int64_t element_bytes, int64_t chunk_bytes,
                       struct problem *problem)
{
    const struct codec *codec = filter->codec;
    if (codec->largest_element && element_bytes > codec->largest_element)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "%s takes no compound type", codec->name);
    if (chunk_bytes && chunk_bytes < codec->least_elements * element_bytes)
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

int filter_check(const struct filter *filter, int64_t element_bytes, int64_t chunk_bytes,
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
    if (check_chunk(filter, element_bytes, chunk_bytes, problem))
        return -1;
    return check_built(filter, through_hdf5, problem);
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
        else if (!((*codec)->flags & CODEC_SITE))
            list_if_built(&filter, filters);
    }
}

void filter_versions(struct strings *versions)
{
    for (const struct codec *const *codec = codecs; *codec; codec++)
        if ((*codec)->library)
            strings_printf(versions, "%s=%s", (*codec)->name, (*codec)->library->version());
}
