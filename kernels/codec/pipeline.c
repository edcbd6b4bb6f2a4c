/* Runs a codec as a filter of HDF5's pipeline, in this process or in a plugin. */
#include "build_config.h"
#include "kernels/base/checked.h"
#include "kernels/codec/codec.h"

#if HAVE_HDF5
#include <hdf5.h>
#endif

/* A plugin cannot know which copy of HDF5 loaded it, so it calls none. */
#if HAVE_HDF5 && !defined(PLUGIN_CODEC)
#define ALLOCATE(bytes) H5allocate_memory((size_t)(bytes), false)
#define RELEASE(memory) ((void)H5free_memory(memory))
#else
#include <stdlib.h>
#define ALLOCATE(bytes) malloc((size_t)(bytes))
#define RELEASE(memory) free(memory)
#endif

enum { FLAG_REVERSE = 0x100 }; /* H5Z_FLAG_REVERSE */

struct coded_chunk {
    void *data;
    int64_t room;
    int64_t bytes;
};

static struct coded_chunk encode(const struct codec_settings *settings, const void *chunk,
                                 int64_t bytes)
{
    const struct codec_library *library = settings->filter.codec->library;
    struct coded_chunk out = {.room = library->bound(bytes), .bytes = CODEC_FAILED};
    if (out.room > LARGEST_CHUNK)
        return out;
    out.data = ALLOCATE(out.room);
    if (out.data)
        out.bytes = library->encode(&settings->filter, settings->element_bytes, chunk, bytes,
                                    out.data, out.room);
    return out;
}

/* Other writers need not record the chunk's size, so it is only a first guess. */
static struct coded_chunk decode(const struct codec_settings *settings, const void *packed,
                                 int64_t bytes)
{
    const struct codec_library *library = settings->filter.codec->library;
    int64_t room = library->stated_bytes ? library->stated_bytes(packed, bytes) : 0;
    if (room <= 0)
        room = settings->chunk_bytes ? settings->chunk_bytes : 4 * bytes + KIB;
    for (;; room *= 2) {
        struct coded_chunk out = {.room = size_min(room, LARGEST_CHUNK), .bytes = CODEC_FAILED};
        out.data = ALLOCATE(out.room);
        if (out.data)
            out.bytes = library->decode(packed, bytes, out.data, out.room);
        if (out.bytes != CODEC_NO_ROOM || out.room == LARGEST_CHUNK)
            return out;
        RELEASE(out.data);
    }
}

size_t pipeline_run(const struct codec *codec, unsigned flags, size_t count, const unsigned *values,
                    size_t bytes, size_t *capacity, void **buffer)
{
    struct codec_settings settings = codec_read_values(codec, values, count);
    struct coded_chunk out = flags & FLAG_REVERSE ? decode(&settings, *buffer, (int64_t)bytes)
                                                  : encode(&settings, *buffer, (int64_t)bytes);
    if (out.bytes <= 0) {
        RELEASE(out.data);
        return 0;
    }
    RELEASE(*buffer);
    *buffer = out.data;
    *capacity = (size_t)out.room;
    return (size_t)out.bytes;
}

#if HAVE_HDF5
H5Z_class2_t pipeline_class(const struct codec *codec)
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
