/* A codec is a file that ends in one of these tables, and a line that registers it (see
 * meson.build). The HDF5 plugins are built from the same files, so they call nothing but their
 * library and pipeline.c. */
#ifndef KERNELS_CODEC_CODEC_H
#define KERNELS_CODEC_CODEC_H

#include "kernels/base/text.h"

#include <stdint.h>

enum shuffle { SHUFFLE_NONE, SHUFFLE_BYTE, SHUFFLE_BIT };
enum { FILTER_MAX_VALUES = 16 };

struct filter {
    const struct codec *codec; /* NULL for `none` */
    enum shuffle shuffle;
    int level;
    int variant; /* which of blosc's compressors */
    unsigned plugin_id;
    unsigned values[FILTER_MAX_VALUES];
    size_t value_count;
};

/* HDF5 counts a chunk's bytes in 32 bits, before and after filtering. So do zlib and LZF. */
#define LARGEST_CHUNK INT64_C(0xFFFFFFFF)

enum codec_flag {
    CODEC_SHUFFLES = 1,     /* by byte or by bit, inside its own format */
    CODEC_HDF5_ONLY = 2,    /* has no library of ours: HDF5 runs it */
    CODEC_EXTERNAL = 4,     /* the user gives the id and the values */
    CODEC_CANNOT_GROW = 8,  /* declines a chunk that it cannot shrink */
    CODEC_NO_COMPOUND = 16, /* takes only plain numbers */
};

enum { CODEC_FAILED = -1, CODEC_NO_ROOM = -2 };
enum { FIRST_PLUGIN_ID = 256 }; /* those below are built into HDF5 */

/* A filter, and what it is told about the chunks. */
struct codec_settings {
    struct filter filter;
    int64_t element_bytes;
    int64_t chunk_bytes; /* 0 when not known */
};

/* H5Z_func_t, which builds without HDF5 also know this way. */
typedef size_t pipeline_function(unsigned flags, size_t count, const unsigned values[],
                                 size_t bytes, size_t *capacity, void **buffer);

/* The part of a codec that needs its library. */
struct codec_library {
    const char *(*version)(void);
    bool (*has_variant)(int variant); /* for a codec with variants */
    int64_t (*bound)(int64_t bytes);
    /* `room` is at least the bound. Returns the bytes written, or CODEC_FAILED. */
    int64_t (*encode)(const struct filter *filter, int64_t element_bytes, const void *chunk,
                      int64_t bytes, void *packed, int64_t room);
    /* Returns the bytes written, CODEC_NO_ROOM or CODEC_FAILED. Safe on damaged input. */
    int64_t (*decode)(const void *packed, int64_t bytes, void *chunk, int64_t room);
    /* What the data says that it decodes to, or 0. NULL when the format does not say. */
    int64_t (*stated_bytes)(const void *packed, int64_t bytes);
    pipeline_function *pipeline; /* NULL when HDF5 has the codec built in */
};

struct codec {
    const char *name;
    const char *usage;
    const char *const *aliases; /* ends with NULL; may be NULL */
    unsigned id;                /* in HDF5's register of filters */
    unsigned flags;
    int least_level, most_level, default_level; /* all 0 without levels */
    const char *const *variants;                /* ends with NULL; may be NULL */
    int default_variant;
    int64_t least_elements, largest_chunk; /* 0: no limit of its own */

    /* The filter's values in an HDF5 pipeline. Returns how many there are. */
    size_t (*write_values)(const struct codec_settings *settings, unsigned *values);
    /* The reverse, for as many values as there are. May be NULL. */
    void (*read_values)(const unsigned *values, size_t count, struct codec_settings *settings);
    size_t derived_values; /* how many at the front follow from the dataset, not from the user */

    const struct codec_library *library; /* NULL when this build lacks it */
};

/* Every codec, then the one that stands for `plugin:`, then NULL. */
extern const struct codec *const codecs[];

/* Returns NULL for an id that only an external plugin can know. */
const struct codec *codec_with_id(unsigned id);

/* Replaces `*buffer` and returns the bytes in it, or leaves it and returns 0. A chunk may grow: one
 * that is declined instead makes parallel HDF5 1.10.8 write a file that cannot be read. */
size_t pipeline_run(const struct codec *codec, unsigned flags, size_t count, const unsigned *values,
                    size_t bytes, size_t *capacity, void **buffer);

/* HDF5 passes no context, so each codec needs a function of its own. */
#define DEFINE_PIPELINE_FUNCTION(name, table)                                               \
    extern const struct codec table;                                                        \
    static size_t name(unsigned flags, size_t count, const unsigned values[], size_t bytes, \
                       size_t *capacity, void **buffer)                                     \
    {                                                                                       \
        return pipeline_run(&(table), flags, count, values, bytes, capacity, buffer);       \
    }

/* What HDF5 is told about a codec, by H5Zregister and by a plugin alike. */
struct H5Z_class2_t pipeline_class(const struct codec *codec);

static inline struct filter codec_defaults(const struct codec *codec)
{
    return (struct filter){
        .codec = codec, .level = codec->default_level, .variant = codec->default_variant};
}

/* Whether a byte shuffle is a step of its own before the codec. */
static inline bool codec_after_shuffle(const struct filter *filter)
{
    return filter->shuffle == SHUFFLE_BYTE &&
           !(filter->codec && filter->codec->flags & CODEC_SHUFFLES);
}

static inline struct codec_settings codec_read_values(const struct codec *codec,
                                                      const unsigned *values, size_t count)
{
    struct codec_settings settings = {.filter = codec_defaults(codec), .element_bytes = 1};
    if (codec->read_values)
        codec->read_values(values, count, &settings);
    return settings;
}

/* For a codec whose one value is its level. */
static inline size_t codec_write_level(const struct codec_settings *settings, unsigned *values)
{
    values[0] = (unsigned)settings->filter.level;
    return 1;
}

static inline void codec_read_level(const unsigned *values, size_t count,
                                    struct codec_settings *settings)
{
    if (count > 0)
        settings->filter.level = (int)values[0];
}

#endif
