/* One Zstandard frame a chunk. */
#include "build_config.h"
#include "kernels/codec/codec.h"

#if HAVE_ZSTD
#include <stdatomic.h>
#include <zstd.h>
#include <zstd_errors.h>

/* Kept between chunks, because a new context costs more than packing a small one. A call takes its
 * context out, since a program that loads the plugin may have threads. */
static _Atomic(ZSTD_CCtx *) idle_encoder;
static _Atomic(ZSTD_DCtx *) idle_decoder;

/* HDF5 may unload and load a plugin any number of times. */
__attribute__((destructor)) static void free_contexts(void)
{
    ZSTD_freeCCtx(atomic_exchange(&idle_encoder, NULL));
    ZSTD_freeDCtx(atomic_exchange(&idle_decoder, NULL));
}

static int64_t outcome(size_t code)
{
    if (!ZSTD_isError(code))
        return (int64_t)code;
    return ZSTD_getErrorCode(code) == ZSTD_error_dstSize_tooSmall ? CODEC_NO_ROOM : CODEC_FAILED;
}

static int64_t bound(int64_t bytes)
{
    return (int64_t)ZSTD_compressBound((size_t)bytes);
}

static int64_t encode(const struct filter *filter, int64_t element_bytes, const void *chunk,
                      int64_t bytes, void *packed, int64_t room)
{
    (void)element_bytes;
    ZSTD_CCtx *context = atomic_exchange(&idle_encoder, NULL);
    if (!context)
        context = ZSTD_createCCtx();
    if (!context)
        return CODEC_FAILED;
    size_t code =
        ZSTD_compressCCtx(context, packed, (size_t)room, chunk, (size_t)bytes, filter->level);
    ZSTD_freeCCtx(atomic_exchange(&idle_encoder, context));
    return outcome(code);
}

static int64_t decode(const void *packed, int64_t bytes, void *chunk, int64_t room)
{
    ZSTD_DCtx *context = atomic_exchange(&idle_decoder, NULL);
    if (!context)
        context = ZSTD_createDCtx();
    if (!context)
        return CODEC_FAILED;
    size_t code = ZSTD_decompressDCtx(context, chunk, (size_t)room, packed, (size_t)bytes);
    ZSTD_freeDCtx(atomic_exchange(&idle_decoder, context));
    return outcome(code);
}

static int64_t stated_bytes(const void *packed, int64_t bytes)
{
    /* "Unknown" and "error" are the two largest numbers. */
    unsigned long long stated = ZSTD_getFrameContentSize(packed, (size_t)bytes);
    return stated <= LARGEST_CHUNK ? (int64_t)stated : 0;
}

DEFINE_PIPELINE_FUNCTION(pipeline, codec_zstd)

static const struct codec_library library = {
    .version = ZSTD_versionString,
    .bound = bound,
    .encode = encode,
    .decode = decode,
    .stated_bytes = stated_bytes,
    .pipeline = pipeline,
};
#endif

const struct codec codec_zstd = {
    .name = "zstd",
    .usage = "zstd[:level]",
    .id = 32015,
    .least_level = 1,
    .most_level = 22,
    .default_level = 3,
    .write_values = codec_write_level,
    .read_values = codec_read_level,
#if HAVE_ZSTD
    .library = &library,
#endif
};
