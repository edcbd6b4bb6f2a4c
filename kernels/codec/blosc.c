/* One Blosc 1 frame a chunk, on one thread: the ranks already fill the cores. */
#include "build_config.h"
#include "kernels/codec/codec.h"

#include <limits.h>

enum {
    AT_REVISION,
    AT_FORMAT,
    AT_ELEMENT_BYTES,
    AT_CHUNK_BYTES,
    AT_LEVEL,
    AT_SHUFFLE,
    AT_COMPRESSOR,
    VALUE_COUNT
};
enum { FILTER_REVISION = 2, FRAME_FORMAT = 2, HEADER_BYTES = 16 };

/* In the order of their codes. */
enum { BLOSCLZ, LZ4, COMPRESSOR_COUNT = 6 };
static const char *const compressors[] = {"blosclz", "lz4",  "lz4hc", "snappy",
                                          "zlib",    "zstd", NULL};

#if HAVE_BLOSC
#include <blosc.h>

_Static_assert(SHUFFLE_NONE == BLOSC_NOSHUFFLE && SHUFFLE_BYTE == BLOSC_SHUFFLE &&
                   SHUFFLE_BIT == BLOSC_BITSHUFFLE,
               "enum shuffle is passed to blosc as it is");

static bool has_variant(int variant)
{
    return variant >= 0 && variant < COMPRESSOR_COUNT &&
           blosc_compname_to_compcode(compressors[variant]) >= 0;
}

static int64_t bound(int64_t bytes)
{
    return bytes + HEADER_BYTES;
}

static int64_t encode(const struct filter *filter, int64_t element_bytes, const void *chunk,
                      int64_t bytes, void *packed, int64_t room)
{
    if (!has_variant(filter->variant))
        return CODEC_FAILED;
    int written = blosc_compress_ctx(filter->level, (int)filter->shuffle, (size_t)element_bytes,
                                     (size_t)bytes, chunk, packed, (size_t)room,
                                     compressors[filter->variant], 0, 1);
    return written > 0 ? written : CODEC_FAILED;
}

static int64_t stated_bytes(const void *packed, int64_t bytes)
{
    size_t stated;
    return blosc_cbuffer_validate(packed, (size_t)bytes, &stated) < 0 ? 0 : (int64_t)stated;
}

static int64_t decode(const void *packed, int64_t bytes, void *chunk, int64_t room)
{
    int64_t stated = stated_bytes(packed, bytes);
    if (stated <= 0)
        return CODEC_FAILED;
    if (stated > room)
        return CODEC_NO_ROOM;
    int written = blosc_decompress_ctx(packed, chunk, (size_t)stated, 1);
    return written > 0 ? written : CODEC_FAILED;
}

DEFINE_PIPELINE_FUNCTION(pipeline, codec_blosc)

static const struct codec_library library = {
    .version = blosc_get_version_string,
    .has_variant = has_variant,
    .bound = bound,
    .encode = encode,
    .decode = decode,
    .stated_bytes = stated_bytes,
    .pipeline = pipeline,
};
#endif

static size_t write_values(const struct codec_settings *settings, unsigned *values)
{
    values[AT_REVISION] = FILTER_REVISION;
    values[AT_FORMAT] = FRAME_FORMAT;
    values[AT_ELEMENT_BYTES] = (unsigned)settings->element_bytes;
    values[AT_CHUNK_BYTES] = (unsigned)settings->chunk_bytes;
    values[AT_LEVEL] = (unsigned)settings->filter.level;
    values[AT_SHUFFLE] = settings->filter.shuffle;
    values[AT_COMPRESSOR] = (unsigned)settings->filter.variant;
    return VALUE_COUNT;
}

/* Values left out mean what they mean to the reference filter: byte shuffle and blosclz. */
static void read_values(const unsigned *values, size_t count, struct codec_settings *settings)
{
    if (count > AT_ELEMENT_BYTES && values[AT_ELEMENT_BYTES])
        settings->element_bytes = values[AT_ELEMENT_BYTES];
    if (count > AT_LEVEL)
        settings->filter.level = (int)values[AT_LEVEL];
    settings->filter.shuffle = count > AT_SHUFFLE ? (enum shuffle)values[AT_SHUFFLE] : SHUFFLE_BYTE;
    settings->filter.variant = count > AT_COMPRESSOR ? (int)values[AT_COMPRESSOR] : BLOSCLZ;
}

const struct codec codec_blosc = {
    .name = "blosc",
    .usage = "blosc[:codec[:level]]",
    .id = 32001,
    .flags = CODEC_SHUFFLES,
    .most_level = 9,
    .default_level = 5,
    .variants = compressors,
    .default_variant = LZ4,
    .largest_chunk = INT_MAX - HEADER_BYTES,
    .write_values = write_values,
    .read_values = read_values,
    .derived_values = AT_LEVEL,
#if HAVE_BLOSC
    .library = &library,
#endif
};
