#include "kernels/codec/shuffle.h"

#include <stdbool.h>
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
