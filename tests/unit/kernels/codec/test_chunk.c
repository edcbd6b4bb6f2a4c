/* Chunks through every filter that this build runs itself. Buffers have their exact sizes, so that
 * a sanitizer sees any overrun. */
#include "build_config.h"
#include "kernels/base/hash.h"
#include "kernels/base/memory.h"
#include "tests/unit/kernels/codec/filters.h"

#include <stdlib.h>

struct trip {
    struct filter filter;
    int64_t width, bytes, packed_bytes;
    unsigned char *chunk, *packed;
};

/* Bytes below `spread`: 256 is incompressible. */
static unsigned char *noise(int64_t bytes, unsigned spread)
{
    uint64_t seed = (uint64_t)bytes;
    unsigned char *chunk = xcalloc((size_t)bytes, 1);
    for (int64_t i = 0; i < bytes; i++)
        chunk[i] = (unsigned char)(random_next(&seed) % spread);
    return chunk;
}

static struct trip pack(struct filter filter, int64_t width, int64_t count, unsigned spread)
{
    struct trip trip = {filter, width, width * count, 0, noise(width * count, spread), NULL};
    struct problem problem = {0};
    void *scratch = xcalloc((size_t)trip.bytes, 1);
    trip.packed = xcalloc((size_t)filter_bound(&filter, trip.bytes), 1);
    if (filter_encode(&filter, width, trip.chunk, trip.bytes, scratch, trip.packed,
                      &trip.packed_bytes, &problem))
        fail_msg("%s", problem.text);
    assert_true(trip.packed_bytes > 0 && trip.packed_bytes <= filter_bound(&filter, trip.bytes));
    free(scratch);
    return trip;
}

/* Decodes the first `packed_bytes` into `bytes`, and checks the values if that succeeds. */
static enum status unpack(const struct trip *trip, int64_t packed_bytes, int64_t bytes)
{
    struct problem problem = {0};
    void *packed = memcpy(xcalloc((size_t)packed_bytes, 1), trip->packed, (size_t)packed_bytes);
    void *scratch = xcalloc((size_t)bytes, 1), *chunk = xcalloc((size_t)bytes, 1);
    if (!filter_decode(&trip->filter, trip->width, packed, packed_bytes, scratch, chunk, bytes,
                       &problem))
        assert_memory_equal(chunk, trip->chunk, (size_t)bytes);
    free(packed);
    free(scratch);
    free(chunk);
    return problem.status;
}

static void release(struct trip *trip)
{
    free(trip->chunk);
    free(trip->packed);
}

static void for_each_filter(void (*check)(struct filter filter))
{
    struct strings all = {0};
    filter_list(&all);
    strings_add(&all, "none");
    int checked = 0;
    for (size_t i = 0; i < all.count; i++) {
        for (enum shuffle shuffle = SHUFFLE_NONE; shuffle <= SHUFFLE_BIT; shuffle++) {
            struct filter filter = parsed(all.items[i], shuffle);
            struct problem refusal = {0};
            if (filter_check(&filter, DTYPE_FLOAT32, 0, false, &refusal) == 0) {
                check(filter);
                checked++;
            }
        }
    }
    assert_true(checked >= 2 * (1 + HAVE_ZLIB + HAVE_LZF + HAVE_ZSTD) + 3 * HAVE_BLOSC);
    strings_free(&all);
}

static void check_round_trips(struct filter filter)
{
    static const int64_t counts[] = {1, 2, 15, 33, 5003};
    for (int64_t width = 1; width <= 16; width *= 2) {
        for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
            struct trip trip = pack(filter, width, counts[i / 2], i % 2 ? 256 : 2);
            assert_int_equal(unpack(&trip, trip.packed_bytes, trip.bytes), STATUS_OK);
            release(&trip);
        }
    }
}

static void any_chunk_comes_back(void **state)
{
    (void)state;
    for_each_filter(check_round_trips);
}

static void check_damage(struct filter filter)
{
    struct trip trip = pack(filter, 4, 5000, 1);
    assert_true(filter.codec ? trip.packed_bytes < trip.bytes / 10
                             : trip.packed_bytes == trip.bytes);
    assert_int_equal(unpack(&trip, 0, trip.bytes), STATUS_CORRUPT);
    assert_int_equal(unpack(&trip, 3, trip.bytes), STATUS_CORRUPT);
    assert_int_equal(unpack(&trip, trip.packed_bytes - 1, trip.bytes), STATUS_CORRUPT);
    assert_int_equal(unpack(&trip, trip.packed_bytes, trip.bytes - 4), STATUS_CORRUPT);
    assert_int_equal(unpack(&trip, trip.packed_bytes, trip.bytes + 4), STATUS_CORRUPT);
    assert_int_equal(unpack(&trip, trip.packed_bytes, trip.bytes), STATUS_OK);
    release(&trip);
}

static void a_chunk_of_the_wrong_size_is_corrupt(void **state)
{
    (void)state;
    for_each_filter(check_damage);
}

static int64_t packed_size(const char *filter)
{
    struct trip trip = pack(parsed(filter, SHUFFLE_NONE), 4, 20000, 3);
    release(&trip);
    return trip.packed_bytes;
}

static void a_kept_context_follows_the_level(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
#if HAVE_ZLIB
        {"zlib:1", "zlib:9"},
#endif
#if HAVE_ZSTD
        {"zstd:1", "zstd:19"},
#endif
        {NULL, NULL}
    };
    if (!pairs[0][0])
        skip();
    for (size_t i = 0; pairs[i][0]; i++) {
        int64_t fast = packed_size(pairs[i][0]);
        assert_true(packed_size(pairs[i][1]) < fast);
        assert_int_equal(packed_size(pairs[i][0]), fast);
    }
}

static void shuffle_gathers_each_byte_of_the_elements(void **state)
{
    (void)state;
    for (int64_t width = 1; width <= 17; width++) {
        int64_t count = 53, bytes = width * count;
        unsigned char *elements = noise(bytes, 256), *planes = xcalloc((size_t)bytes, 1);
        shuffle_bytes(width, elements, bytes, planes);
        for (int64_t i = 0; i < bytes; i++)
            assert_int_equal(planes[i % width * count + i / width], elements[i]);
        free(elements);
        free(planes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_chunk_comes_back),
        cmocka_unit_test(a_chunk_of_the_wrong_size_is_corrupt),
        cmocka_unit_test(a_kept_context_follows_the_level),
        cmocka_unit_test(shuffle_gathers_each_byte_of_the_elements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
