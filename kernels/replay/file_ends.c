#include "kernels/replay/file_ends.h"

#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <stdlib.h>

void file_ends_note(struct file_ends *ends, const struct call_reader *reader)
{
    size_t place = map_add(&ends->places, reader->handle->path, ends->count);
    if (place == ends->count)
        *APPEND(ends->sizes, ends->count) = -1;
    int64_t *size = &ends->sizes[place];
    bool read_only = !(reader->call.flags & OPEN_WRITES);
    *size = read_only ? size_max(*size, reader->call.offset) : *size;
    ends->of_handle[reader->call.handle] = read_only ? *size : -1;
}

struct bytes_before {
    int64_t end, bytes;
};

static void count_before(void *argument, int64_t at, int64_t bytes)
{
    struct bytes_before *count = argument;
    count->bytes += size_max(size_min(bytes, count->end - at), 0);
}

int64_t file_ends_moved(const struct file_ends *ends, const struct call_reader *reader)
{
    struct bytes_before count = {.end = ends->of_handle[reader->call.handle]};
    int64_t bytes = call_reader_moved(reader), first, past;
    if (reader->call.op != OP_MPI_READ || count.end < 0 ||
        reader->call.flags & TRAIT_SHARED_POINTER)
        return bytes;
    call_reader_span(reader, &first, &past);
    if (past <= count.end)
        return bytes;
    call_reader_walk(reader, 0, bytes, count_before, &count);
    return count.bytes;
}

void file_ends_free(struct file_ends *ends)
{
    map_free(&ends->places);
    free(ends->sizes);
}
