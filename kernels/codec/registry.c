#include "kernels/codec/codec.h"

/* Whatever HDF5 finds on HDF5_PLUGIN_PATH. */
const struct codec codec_plugin = {
    .name = "plugin", .usage = "plugin:ID[:values]", .flags = CODEC_HDF5_ONLY | CODEC_SITE};

const struct codec *const codecs[] = {
    &codec_zlib, &codec_lzf, &codec_blosc, &codec_zstd, &codec_szip, &codec_plugin, NULL,
};

const struct codec *codec_with_id(unsigned id)
{
    for (const struct codec *const *codec = codecs; *codec; codec++)
        if ((*codec)->id == id && !((*codec)->flags & CODEC_SITE))
            return *codec;
    return NULL;
}
