/* Filtering a chunk without HDF5. The bytes are those that HDF5 would store. */
#include "kernels/base/checked.h"
#include "kernels/codec/codec.h"
#include "kernels/codec/shuffle.h"

#include <inttypes.h>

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
