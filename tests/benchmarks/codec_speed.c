/* Our filters against the bare library calls: on one core, on the same chunk, taking turns.
 * A ratio is the bare call's time over ours, so 1 means that we add nothing. */
#include "bench/case/system/clock.h"
#include "kernels/base/checked.h"
#include "kernels/base/hash.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"
#include "kernels/codec/filter.h"

#include <blosc.h>
#include <hdf5.h>
#include <lzf.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum { LEAST_TURNS = 5, MOST_TURNS = 2001 };

struct work {
    struct filter filter;
    const struct bare *bare;
    char *chunk, *packed, *output;
    int64_t bytes, packed_bytes, room;
    bool decodes;
};

/* The bare calls get ready buffers and contexts. They return the bytes written. */
struct bare {
    const char *filter;
    enum shuffle shuffle;
    int64_t (*call)(const struct work *work);
};

static int64_t bare_zlib(const struct work *w)
{
    uLongf size = (uLongf)w->room;
    Bytef *out = (Bytef *)w->output;
    int code = w->decodes
                   ? uncompress(out, &size, (Bytef *)w->packed, (uLong)w->packed_bytes)
                   : compress2(out, &size, (Bytef *)w->chunk, (uLong)w->bytes, w->filter.level);
    return code == Z_OK ? (int64_t)size : -1;
}

static int64_t bare_lzf(const struct work *w)
{
    if (w->decodes)
        return lzf_decompress(w->packed, (unsigned)w->packed_bytes, w->output, (unsigned)w->bytes);
    return lzf_compress(w->chunk, (unsigned)w->bytes, w->output, (unsigned)w->room);
}

static int64_t bare_blosc(const struct work *w)
{
    if (w->decodes)
        return blosc_decompress_ctx(w->packed, w->output, (size_t)w->bytes, 1);
    return blosc_compress_ctx(w->filter.level, BLOSC_SHUFFLE, sizeof(float), (size_t)w->bytes,
                              w->chunk, w->output, (size_t)w->room, "lz4", 0, 1);
}

static int64_t bare_zstd(const struct work *w)
{
    static ZSTD_CCtx *encoder;
    static ZSTD_DCtx *decoder;
    if (!encoder) {
        encoder = ZSTD_createCCtx();
        decoder = ZSTD_createDCtx();
    }
    if (w->decodes)
        return (int64_t)ZSTD_decompressDCtx(decoder, w->output, (size_t)w->bytes, w->packed,
                                            (size_t)w->packed_bytes);
    return (int64_t)ZSTD_compressCCtx(encoder, w->output, (size_t)w->room, w->chunk,
                                      (size_t)w->bytes, w->filter.level);
}

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "codec_speed: %s\n", what);
        exit(1);
    }
}

/* LZF's output varies a little with what its table held before, so only decoding is exact. */
static void check_output(const struct work *work, const void *output, int64_t bytes)
{
    require(work->decodes ? bytes == work->bytes && !memcmp(output, work->chunk, (size_t)bytes)
                          : bytes > 0 && bytes <= work->room,
            "a call gave the wrong output");
}

static double time_bare(const struct work *work)
{
    double start = clock_now();
    int64_t bytes = work->bare->call(work);
    double seconds = clock_now() - start;
    check_output(work, work->output, bytes);
    return seconds;
}

/* As raw MPI-IO calls it. No codec here has a shuffle before it, so there is no scratch. */
static double time_direct(const struct work *work)
{
    struct problem problem = {0};
    int64_t bytes = work->bytes;
    double start = clock_now();
    int result = work->decodes
                     ? filter_decode(&work->filter, sizeof(float), work->packed, work->packed_bytes,
                                     NULL, work->output, bytes, &problem)
                     : filter_encode(&work->filter, sizeof(float), work->chunk, work->bytes, NULL,
                                     work->output, &bytes, &problem);
    double seconds = clock_now() - start;
    require(result == 0, problem.text);
    check_output(work, work->output, bytes);
    return seconds;
}

/* As HDF5 calls it: the filter allocates its output and frees its input, inside the time. */
static double time_pipeline(const struct work *work)
{
    struct filter_stage stage = filter_stage(&work->filter, sizeof(float), work->bytes);
    size_t bytes = (size_t)(work->decodes ? work->packed_bytes : work->bytes), capacity = bytes;
    void *buffer = H5allocate_memory(bytes, false);
    require(buffer, "out of memory");
    memcpy(buffer, work->decodes ? work->packed : work->chunk, bytes);
    double start = clock_now();
    bytes = work->filter.codec->library->pipeline(work->decodes ? H5Z_FLAG_REVERSE : 0,
                                                  stage.value_count, stage.values, bytes, &capacity,
                                                  &buffer);
    double seconds = clock_now() - start;
    check_output(work, buffer, (int64_t)bytes);
    require(H5free_memory(buffer) >= 0, "H5free_memory failed");
    return seconds;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
    return values[count / 2];
}

/* Prints the median ratio, and returns the bare call's median time. A turn is bare, ours, ours,
 * bare: each side then runs once after itself, with its tables in the cache, and once after the
 * other. */
static double print_ratio(const struct work *work, double (*time_ours)(const struct work *work),
                          double seconds)
{
    double ratios[MOST_TURNS], bare[MOST_TURNS], end = clock_now() + seconds;
    size_t turn = 0;
    for (; turn < LEAST_TURNS || (turn < MOST_TURNS && clock_now() < end); turn++) {
        double first = time_bare(work), ours = time_ours(work);
        ours += time_ours(work);
        bare[turn] = (first + time_bare(work)) / 2;
        ratios[turn] = 2 * bare[turn] / ours;
    }
    printf(" %7.3f", median(ratios, turn));
    return median(bare, turn);
}

/* A wave with noise, rounded as measurements are. */
static void fill(float *values, int64_t count)
{
    uint64_t seed = 1;
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(round(500 * sin((double)i / 300)) + (double)(random_next(&seed) % 8));
}

static void measure(const struct bare *bare, int64_t bytes, double seconds)
{
    struct work work = {.filter.shuffle = bare->shuffle, .bare = bare, .bytes = bytes};
    struct text name = {0};
    struct problem problem = {0};
    require(filter_parse(bare->filter, &work.filter, &name, &problem) == 0, problem.text);
    work.room = filter_bound(&work.filter, bytes);
    work.chunk = xcalloc(3, (size_t)work.room);
    work.packed = work.chunk + work.room;
    work.output = work.packed + work.room;
    fill((float *)work.chunk, bytes / (int64_t)sizeof(float));
    require(!filter_encode(&work.filter, sizeof(float), work.chunk, bytes, NULL, work.packed,
                           &work.packed_bytes, &problem),
            problem.text);
    for (int decodes = 0; decodes < 2; decodes++) {
        work.decodes = decodes;
        printf("%-12s %-9s %-6s", text_string(&name), format_bytes((double)bytes).text,
               decodes ? "decode" : "encode");
        double bare_s = print_ratio(&work, time_direct, seconds);
        if (work.filter.codec->library->pipeline)
            print_ratio(&work, time_pipeline, seconds);
        else
            printf(" %7s", "-");
        printf(" %11.0f\n", (double)bytes / MIB / bare_s);
    }
    free(work.chunk);
    text_free(&name);
}

int main(int argc, char **argv)
{
    static const struct bare bares[] = {{"zlib", SHUFFLE_NONE, bare_zlib},
                                        {"lzf", SHUFFLE_NONE, bare_lzf},
                                        {"blosc:lz4", SHUFFLE_BYTE, bare_blosc},
                                        {"zstd", SHUFFLE_NONE, bare_zstd}};
    static const int64_t sizes[] = {64 * KIB, MIB, 16 * MIB};
    double seconds = 0.5;
    struct problem problem = {0};
    require(argc < 2 || (argc == 2 && parse_seconds(argv[1], &seconds, &problem) == 0),
            "usage: codec_speed [TIME FOR EACH RATIO]");
    printf("%-12s %-9s %-6s %7s %7s %11s\n", "filter", "chunk", "way", "mpiio", "hdf5",
           "bare MiB/s");
    for (size_t i = 0; i < COUNT_OF(bares); i++)
        for (size_t j = 0; j < COUNT_OF(sizes); j++)
            measure(&bares[i], sizes[j], seconds);
    return 0;
}
