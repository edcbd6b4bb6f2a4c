/* Shuffling and compressing a chunk without HDF5. The bytes are those that HDF5 would store. */
#include "kernels/base/checked.h"
#include "kernels/codec/filter.h"

#include <inttypes.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>

/* With a constant width, the loops below unroll into registers. */
#define SPECIALIZED static inline __attribute__((always_inline))

enum { LANES = 16, LANE_BITS = 4, WIDEST = 16 };

/* Interleaves the two halves, which rotates the bits of each byte's index left by one. */
SPECIALIZED void riffle(__m128i *vectors, int64_t width)
{
    __m128i mixed[WIDEST];
#pragma GCC unroll 8
    for (int64_t i = 0; i < width / 2; i++) {
        mixed[2 * i] = _mm_unpacklo_epi8(vectors[i], vectors[i + width / 2]);
        mixed[2 * i + 1] = _mm_unpackhi_epi8(vectors[i], vectors[i + width / 2]);
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < width; i++)
        vectors[i] = mixed[i];
}

/* In 16 elements, a byte's index is (element, byte): rotating by the first part swaps them. */
SPECIALIZED int64_t transpose_blocks(int64_t width, bool to_planes, const unsigned char *from,
                                     int64_t count, unsigned char *to)
{
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES) {
        __m128i vectors[WIDEST];
#pragma GCC unroll 16
        for (int64_t i = 0; i < width; i++)
            memcpy(&vectors[i], from + (to_planes ? done * width + i * LANES : i * count + done),
                   LANES);
        int turns = to_planes ? LANE_BITS : __builtin_ctz((unsigned)width);
#pragma GCC unroll 4
        for (int turn = 0; turn < turns; turn++)
            riffle(vectors, width);
#pragma GCC unroll 16
        for (int64_t i = 0; i < width; i++)
            memcpy(to + (to_planes ? i * count + done : done * width + i * LANES), &vectors[i],
                   LANES);
    }
    return done;
}

/* Returns how many elements it has dealt with. */
SPECIALIZED int64_t transpose_most(int64_t width, bool to_planes, const void *from, int64_t count,
                                   void *to)
{
    switch (width) {
    case 2:
        return transpose_blocks(2, to_planes, from, count, to);
    case 4:
        return transpose_blocks(4, to_planes, from, count, to);
    case 8:
        return transpose_blocks(8, to_planes, from, count, to);
    case WIDEST:
        return transpose_blocks(WIDEST, to_planes, from, count, to);
    default:
        return 0;
    }
}
#else
#define SPECIALIZED static inline
#define transpose_most(width, to_planes, from, count, to) 0
#endif

SPECIALIZED void transpose(int64_t width, bool to_planes, const unsigned char *from, int64_t bytes,
                           unsigned char *to)
{
    if (width == 1) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
    int64_t count = bytes / width;
    for (int64_t i = transpose_most(width, to_planes, from, count, to); i < count; i++) {
        for (int64_t byte = 0; byte < width; byte++) {
            int64_t in_element = i * width + byte, in_plane = byte * count + i;
            to[to_planes ? in_plane : in_element] = from[to_planes ? in_element : in_plane];
        }
    }
}

void shuffle_bytes(int64_t element_bytes, const void *elements, int64_t bytes, void *planes)
{
    transpose(element_bytes, true, elements, bytes, planes);
}

void unshuffle_bytes(int64_t element_bytes, const void *planes, int64_t bytes, void *elements)
{
    transpose(element_bytes, false, planes, bytes, elements);
}

static bool shuffles_first(const struct filter *filter, int64_t element_bytes)
{
    return element_bytes > 1 && codec_after_shuffle(filter);
}

static int need_library(const struct filter *filter, struct problem *problem)
{
    if (filter->codec && !filter->codec->library)
        return FAIL(problem, "this build cannot run %s outside HDF5", filter->codec->name);
    return 0;
}

int64_t filter_bound(const struct filter *filter, int64_t bytes)
{
    if (!filter->codec || !filter->codec->library)
        return bytes;
    return bytes > SIZE_OVERFLOW / 2 ? SIZE_OVERFLOW : filter->codec->library->bound(bytes);
}

int filter_encode(const struct filter *filter, int64_t element_bytes, const void *chunk,
                  int64_t bytes, void *scratch, void *packed, int64_t *packed_bytes,
                  struct problem *problem)
{
    if (need_library(filter, problem))
        return -1;
    bool shuffled = shuffles_first(filter, element_bytes);
    if (!filter->codec) {
        shuffle_bytes(shuffled ? element_bytes : 1, chunk, bytes, packed);
        *packed_bytes = bytes;
        return 0;
    }
    if (shuffled)
        shuffle_bytes(element_bytes, chunk, bytes, scratch);
    int64_t room = filter_bound(filter, bytes), written = CODEC_FAILED;
    if (room <= LARGEST_CHUNK)
        written = filter->codec->library->encode(filter, element_bytes, shuffled ? scratch : chunk,
                                                 bytes, packed, room);
    if (written < 0)
        return FAIL(problem, "%s failed to compress a chunk of %" PRId64 " bytes",
                    filter->codec->name, bytes);
    *packed_bytes = written;
    return 0;
}

static int check_decoded(const char *name, int64_t written, int64_t bytes, struct problem *problem)
{
    if (written == CODEC_FAILED)
        return FAIL_AS(problem, STATUS_CORRUPT, "a chunk is not valid %s data", name);
    if (written != bytes)
        return FAIL_AS(problem, STATUS_CORRUPT, "a chunk holds %s than its %" PRId64 " bytes",
                       written == CODEC_NO_ROOM || written > bytes ? "more" : "less", bytes);
    return 0;
}

int filter_decode(const struct filter *filter, int64_t element_bytes, const void *packed,
                  int64_t packed_bytes, void *scratch, void *chunk, int64_t bytes,
                  struct problem *problem)
{
    if (need_library(filter, problem))
        return -1;
    bool shuffled = shuffles_first(filter, element_bytes);
    if (!filter->codec) {
        if (check_decoded("unfiltered", packed_bytes, bytes, problem))
            return -1;
        unshuffle_bytes(shuffled ? element_bytes : 1, packed, bytes, chunk);
        return 0;
    }
    int64_t written = CODEC_FAILED;
    if (packed_bytes > 0 && size_max(packed_bytes, bytes) <= LARGEST_CHUNK)
        written =
            filter->codec->library->decode(packed, packed_bytes, shuffled ? scratch : chunk, bytes);
    if (check_decoded(filter->codec->name, written, bytes, problem))
        return -1;
    if (shuffled)
        unshuffle_bytes(element_bytes, scratch, bytes, chunk);
    return 0;
}
