/* Runs a codec as a filter of HDF5's pipeline, in this process or in a plugin. */
#ifndef KERNELS_CODEC_PIPELINE_H
#define KERNELS_CODEC_PIPELINE_H

#include <stddef.h>

struct codec;

/* H5Z_func_t, which builds without HDF5 also know this way. */
typedef size_t pipeline_function(unsigned flags, size_t count, const unsigned values[],
                                 size_t bytes, size_t *capacity, void **buffer);

/* Replaces `*buffer` and returns the bytes in it, or leaves it and returns 0. A chunk may grow: one
 * that is declined instead makes parallel HDF5 1.10.8 write a file that cannot be read. */
size_t pipeline_run(const struct codec *codec, unsigned flags, size_t count, const unsigned *values,
                    size_t bytes, size_t *capacity, void **buffer);

/* HDF5 passes no context, so each codec needs a function of its own. */
#define DEFINE_PIPELINE_FUNCTION(name, codec)                                               \
    static size_t name(unsigned flags, size_t count, const unsigned values[], size_t bytes, \
                       size_t *capacity, void **buffer)                                     \
    {                                                                                       \
        return pipeline_run(&(codec), flags, count, values, bytes, capacity, buffer);       \
    }

#endif
