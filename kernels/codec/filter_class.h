/* What HDF5 is told about a codec, by H5Zregister and by a plugin alike. */
#ifndef KERNELS_CODEC_FILTER_CLASS_H
#define KERNELS_CODEC_FILTER_CLASS_H

#include "kernels/codec/codec.h"

#include <hdf5.h>

static inline H5Z_class2_t filter_class(const struct codec *codec)
{
    return (H5Z_class2_t){
        .version = H5Z_CLASS_T_VERS,
        .id = (H5Z_filter_t)codec->id,
        .encoder_present = 1,
        .decoder_present = 1,
        .name = codec->name,
        .filter = codec->library->pipeline,
    };
}

#endif
