/* Reads an input as a rank's recorded calls. Every byte of a call that is accepted must lie inside
 * the buffer that the replay would map for it, and at a place that a file can have. */
#include "tests/fuzz/fuzz.h"

#include "bench/case/system/scratch.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/hash.h"
#include "kernels/base/memory.h"
#include "kernels/replay/reader.h"
#include "kernels/replay/survey.h"

#include <string.h>

enum { MOST_CALLS = 200, WALKED_BYTES = 256 };

struct walk {
    int64_t first, past, bytes;
};

static void visit(void *argument, int64_t at, int64_t bytes)
{
    struct walk *walk = argument;
    REQUIRE(bytes > 0 && at >= walk->first && at + bytes <= walk->past, "");
    walk->bytes += bytes;
}

static void check_transfer(const struct call_reader *reader)
{
    int64_t bytes = size_min(reader->bytes, WALKED_BYTES), skip = reader->bytes - bytes;
    struct walk in_file = {0, 2 * FARTHEST_BYTE, 0}, in_memory = {0};
    call_reader_walk(reader, 0, bytes, visit, &in_file);
    call_reader_walk(reader, skip, bytes, visit, &in_file);
    REQUIRE(in_file.bytes == 2 * bytes, "");
    struct typemap *memory = typemap_gathered(reader->memory);
    REQUIRE(memory->size == reader->memory->size, "");
    if (typemap_bounds(memory, reader->call.count, &in_memory.first, &in_memory.past)) {
        typemap_walk(memory, 0, 0, bytes, visit, &in_memory);
        typemap_walk(memory, 0, skip, bytes, visit, &in_memory);
        REQUIRE(in_memory.bytes == 2 * bytes, "");
    }
    typemap_release(memory);
}

/* Whether all of it was read. */
static bool check_calls(const char *folder)
{
    struct problem problem = {0};
    struct call_reader reader;
    int got = call_reader_open_rank(&reader, folder, 0, &problem);
    while (got >= 0 && reader.calls < MOST_CALLS && (got = call_reader_next(&reader, &problem)) > 0)
        if (call_moves_data(&reader.call))
            check_transfer(&reader);
    REQUIRE(got >= 0 || *problem.text, "");
    call_reader_close(&reader);
    return got == 0;
}

static void check_index(const char *folder)
{
    struct problem problem = {0};
    struct replay_index index;
    if (replay_index_write(folder, &problem)) {
        REQUIRE(*problem.text, "");
        return;
    }
    REQUIRE(replay_index_read(folder, &index, &problem) == 0, problem.text);
    REQUIRE(replay_index_check(&index, folder, 0, &problem) == 0, problem.text);
    replay_index_free(&index);
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

/* Most changes to bytes only break the framing, so this mostly replaces whole numbers. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    uint64_t draws = seed;
    if (random_next(&draws) % 4 == 0 || size <= sizeof CALLS_MAGIC)
        return LLVMFuzzerMutate(data, size, most);
    size_t start = sizeof CALLS_MAGIC + random_next(&draws) % (size - sizeof CALLS_MAGIC), end;
    while (start && data[start - 1] & 128)
        start--;
    for (end = start + 1; end < size && data[end - 1] & 128;)
        end++;
    int64_t number = (INT64_C(1) << random_next(&draws) % (seed % 2 ? 63 : 4)) - seed / 2 % 2;
    unsigned char encoded[NOTE_NUMBER_BYTES];
    size_t length =
        (size_t)(note_encode_number(encoded, seed / 4 % 4 ? number : -number) - encoded);
    if (start + length + size - end > most)
        return size;
    memmove(data + start + length, data + end, size - end);
    memcpy(data + start, encoded, length);
    return start + length + size - end;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *folder = FUZZ_FOLDER "/recording";
    struct problem problem = {0};
    struct text input = {0};
    make_fuzz_folder();
    char *calls = xformat("%s/" CALLS_FOLDER, folder), *path = xformat("%s/0", calls);
    text_add_bytes(&input, (const char *)data, size);
    REQUIRE(!make_folders(calls, &problem) && !replace_file(path, &input, &problem), problem.text);
    if (check_calls(folder))
        check_index(folder);
    scratch_remove(folder);
    text_free(&input);
    free(calls);
    free(path);
    return 0;
}
