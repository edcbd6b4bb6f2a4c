/* One raw LZF stream a chunk, as h5py writes it. */
#include "build_config.h"
#include "kernels/codec/codec.h"

enum { AT_REVISION, AT_FORMAT, AT_CHUNK_BYTES, VALUE_COUNT };
enum { FILTER_REVISION = 4, STREAM_FORMAT = 0x0105 };

#if HAVE_LZF
#include <errno.h>
#include <lzf.h>
#include <stdio.h>

/* liblzf tells only the version of its interface. */
static const char *version(void)
{
    static char text[16];
    snprintf(text, sizeof text, "%d.%d", LZF_VERSION >> 8, LZF_VERSION & 0xFF);
    return text;
}

/* A run of up to 32 literals costs one byte more, and the encoder looks a few bytes ahead. */
static int64_t bound(int64_t bytes)
{
    return bytes + bytes / 32 + 16;
}

static int64_t encode(const struct filter *filter, int64_t element_bytes, const void *chunk,
                      int64_t bytes, void *packed, int64_t room)
{
    (void)filter;
    (void)element_bytes;
    int64_t written = lzf_compress(chunk, (unsigned)bytes, packed, (unsigned)room);
    return written ? written : CODEC_FAILED;
}

static int64_t decode(const void *packed, int64_t bytes, void *chunk, int64_t room)
{
    if (bytes == 0) /* lzf_decompress would read a byte regardless */
        return CODEC_FAILED;
    errno = 0;
    int64_t written = lzf_decompress(packed, (unsigned)bytes, chunk, (unsigned)room);
    if (written)
        return written;
    return errno == E2BIG ? CODEC_NO_ROOM : CODEC_FAILED;
}

DEFINE_PIPELINE_FUNCTION(pipeline, codec_lzf)

static const struct codec_library library = {
    .version = version, .bound = bound, .encode = encode, .decode = decode, .pipeline = pipeline};
#endif

static size_t write_values(const struct codec_settings *settings, unsigned *values)
{
    values[AT_REVISION] = FILTER_REVISION;
    values[AT_FORMAT] = STREAM_FORMAT;
    values[AT_CHUNK_BYTES] = (unsigned)settings->chunk_bytes;
    return VALUE_COUNT;
}

static void read_values(const unsigned *values, size_t count, struct codec_settings *settings)
{
    if (count > AT_CHUNK_BYTES)
        settings->chunk_bytes = values[AT_CHUNK_BYTES];
}

const struct codec codec_lzf = {
    .name = "lzf",
    .usage = "lzf",
    .id = 32000,
    .write_values = write_values,
    .read_values = read_values,
    .derived_values = VALUE_COUNT,
#if HAVE_LZF
    .library = &library,
#endif
};
