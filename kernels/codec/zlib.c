/* One zlib stream a chunk. Under HDF5 this is the library's own deflate filter. */
#include "build_config.h"
#include "kernels/codec/codec.h"

#if HAVE_ZLIB
#define ZLIB_CONST
#include <zlib.h>

/* Kept between chunks: setting up deflate costs as much as packing a small one. */
static z_stream deflater, inflater;
static int deflater_level;

static bool reset_deflater(int level)
{
    if (deflater.state && deflater_level == level)
        return deflateReset(&deflater) == Z_OK;
    if (deflater.state)
        deflateEnd(&deflater);
    deflater_level = level;
    return deflateInit(&deflater, level) == Z_OK;
}

static void aim(z_stream *stream, const void *in, int64_t bytes, void *out, int64_t room)
{
    stream->next_in = in;
    stream->avail_in = (uInt)bytes;
    stream->next_out = out;
    stream->avail_out = (uInt)room;
}

static int64_t bound(int64_t bytes)
{
    return (int64_t)compressBound((uLong)bytes);
}

static int64_t encode(const struct filter *filter, int64_t element_bytes, const void *chunk,
                      int64_t bytes, void *packed, int64_t room)
{
    (void)element_bytes;
    if (!reset_deflater(filter->level))
        return CODEC_FAILED;
    aim(&deflater, chunk, bytes, packed, room);
    return deflate(&deflater, Z_FINISH) == Z_STREAM_END ? room - deflater.avail_out : CODEC_FAILED;
}

static int64_t decode(const void *packed, int64_t bytes, void *chunk, int64_t room)
{
    if ((inflater.state ? inflateReset(&inflater) : inflateInit(&inflater)) != Z_OK)
        return CODEC_FAILED;
    aim(&inflater, packed, bytes, chunk, room);
    int code = inflate(&inflater, Z_FINISH);
    if (code == Z_STREAM_END && inflater.avail_in == 0)
        return room - inflater.avail_out;
    return code == Z_BUF_ERROR && inflater.avail_in > 0 ? CODEC_NO_ROOM : CODEC_FAILED;
}

static const struct codec_library library = {
    .version = zlibVersion, .bound = bound, .encode = encode, .decode = decode};
#endif

const struct codec codec_zlib = {
    .name = "zlib",
    .usage = "zlib[:level]",
    .aliases = (const char *const[]){"gzip", "deflate", NULL},
    .id = 1,
    .least_level = 1,
    .most_level = 9,
    .default_level = 4,
    .write_values = codec_write_level,
    .read_values = codec_read_level,
#if HAVE_ZLIB
    .library = &library,
#endif
};
