/* Between a filter and its entry in an HDF5 pipeline. */
#include "kernels/base/checked.h"
#include "kernels/codec/codec.h"

#include <string.h>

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
    if (filter->codec->flags & CODEC_SITE) {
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
