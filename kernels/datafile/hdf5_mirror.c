#include "kernels/datafile/hdf5_mirror.h"

#include "kernels/codec/codec.h"

#include <hdf5.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void note_unmirrored(struct variable_info *info, const char *format, ...)
{
    char note[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    size_t used = strlen(info->unmirrored);
    snprintf(info->unmirrored + used, sizeof info->unmirrored - used, "%s%s", used ? ", " : "",
             note);
}

static void note_szip_options(const struct filter_stage *stage, const struct filter *filter,
                              struct variable_info *info)
{
    enum { AT_OPTIONS, AT_BLOCK };
    struct filter_stage ours = filter_stage(filter, dtype_bytes(info->dtype), 0);
    if (stage->value_count <= AT_BLOCK)
        return;
    if (!(stage->values[AT_OPTIONS] & H5_SZIP_NN_OPTION_MASK))
        note_unmirrored(info, "szip's entropy coding");
    if (stage->values[AT_BLOCK] != ours.values[AT_BLOCK])
        note_unmirrored(info, "szip's %u pixels per block", stage->values[AT_BLOCK]);
}

static void mirror_compressor(const struct filter_stage *stage, struct variable_info *info)
{
    struct filter filter = filter_from_stage(stage);
    const struct codec *codec = filter.codec;
    struct text spelling = {0};
    filter_spell(&filter, &spelling);
    snprintf(info->filter, sizeof info->filter, "%s", text_string(&spelling));
    text_free(&spelling);
    int level = codec_read_values(codec, stage->values, stage->value_count).filter.level;
    if (level != filter.level)
        note_unmirrored(info, "%s level %d", codec->name, level);
    if (stage->id == H5Z_FILTER_SZIP)
        note_szip_options(stage, &filter, info);
    if (codec->flags & CODEC_SHUFFLES && info->shuffle != SHUFFLE_NONE)
        note_unmirrored(info, "a separate shuffle before %s", codec->name);
    if (filter.shuffle != SHUFFLE_NONE)
        info->shuffle = filter.shuffle;
}

/* A case has one filter: the first that compresses. */
void mirror_stage(const struct filter_stage *stage, struct variable_info *info)
{
    bool compressed = !equal(info->filter, "none");
    if (H5Zfilter_avail((H5Z_filter_t)stage->id) <= 0)
        info->missing_filter = stage->id;
    if (stage->id == H5Z_FILTER_SHUFFLE && compressed)
        note_unmirrored(info, "a shuffle after the compressor");
    else if (stage->id == H5Z_FILTER_SHUFFLE)
        info->shuffle = SHUFFLE_BYTE;
    else if (stage->id == H5Z_FILTER_FLETCHER32)
        note_unmirrored(info, "fletcher32");
    else if (stage->id == H5Z_FILTER_NBIT)
        note_unmirrored(info, "nbit");
    else if (stage->id == H5Z_FILTER_SCALEOFFSET)
        note_unmirrored(info, "scaleoffset");
    else if (compressed || stage->value_count > FILTER_MAX_VALUES)
        note_unmirrored(info, "filter %u", stage->id);
    else
        mirror_compressor(stage, info);
}
