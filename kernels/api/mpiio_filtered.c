/* Raw MPI-IO with a filter: ranks compress their own chunks and write them one after another.
 *
 * Users keep these files, so the format is fixed. Each array of the workload has a `struct header`
 * and an index of `struct chunk_place`, and then come the chunks. Numbers are 64-bit integers in
 * the machine's byte order. A chunk is a zlib or raw LZF stream, or a blosc or zstd frame. */
#include "kernels/api/mpiio_call.h"
#include "kernels/api/posix.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Up to this size, one rank reads or writes the index for all. A larger one grows with the job, so
 * then each rank moves the entries of its own chunks, and none holds the whole. */
#define SMALL_INDEX_BYTES (256 * KIB)

static const char magic[8] = "BENCHZ1";

struct header {
    char magic[8];
    int64_t element_bytes, arrays, dims; /* `arrays` is the variables times the records */
    int64_t shape[MAX_DIMS], chunk[MAX_DIMS];
    int64_t filter_id, shuffled; /* HDF5's id; 1 if chunks were byte-shuffled before the filter */
};

/* Where one chunk is. After its header, each array has one for each chunk of each
 * variable and record, in the order of a raw file. One that was never written has 0 bytes. */
struct chunk_place {
    int64_t offset, bytes;
};

enum { HEADER_ENTRIES = sizeof(struct header) / sizeof(struct chunk_place) };

struct index_entry {
    int64_t number; /* its place in the index, in entries */
    struct chunk_place entry;
};

struct filtered_file {
    MPI_File handle;
    int64_t index_bytes;
    int64_t end; /* of the data so far */
    struct index_entry *written;
    size_t written_count;
    bool indexed;              /* the file has the entries of `written` */
    bool has_headers;          /* from an earlier record, so only entries are added */
    struct chunk_place *index; /* a small one, with the headers; else NULL */
};

/* Three parts of the file's workspace. */
struct scratch {
    char *chunk, *shuffled, *packed;
};

static int reserve(struct array_file *file, const struct stored_array *array, int64_t packed_bytes,
                   struct scratch *scratch)
{
    int64_t slot = round_up(stored_chunk_bytes(array), 64);
    if (workspace_reserve(&file->workspace, size_add(2 * slot, packed_bytes), file->problem))
        return -1;
    char *data = file->workspace.data;
    *scratch = (struct scratch){data, data + slot, data + 2 * slot};
    return 0;
}

static struct header make_header(const struct stored_array *array)
{
    const struct spec *spec = array->spec;
    int64_t size = dtype_bytes(spec->dtype);
    struct filter_stage stage = filter_stage(&spec->filter, size, stored_chunk_bytes(array));
    struct header header = {.element_bytes = size,
                            .arrays = spec_variables(spec) * spec_copies(spec),
                            .dims = array->bounds.shape.dims,
                            .filter_id = stage.id,
                            .shuffled = stage.after_shuffle};
    memcpy(header.magic, magic, sizeof magic);
    for (int axis = 0; axis < header.dims; axis++) {
        header.shape[axis] = array->bounds.shape.size[axis];
        header.chunk[axis] = array->chunk.size[axis];
    }
    return header;
}

static int move_bytes(struct array_file *file, bool collective, int64_t offset, void *data,
                      int64_t bytes)
{
    const struct filtered_file *own = file->handle;
    struct message memory;
    if (message_of_run(bytes, DTYPE_INT8, &memory, file->problem) ||
        mpiio_move(file, own->handle, collective, offset, data, &memory))
        return -1;
    return message_free(&memory, file->problem);
}

static bool has_small_index(const struct filtered_file *own)
{
    return own->index_bytes <= SMALL_INDEX_BYTES;
}

/* One rank's work, before any view is set. */
static int move_headers(struct array_file *file)
{
    const struct filtered_file *own = file->handle;
    for (int64_t i = 0; i < file->array_count; i++) {
        const struct stored_array *array = &file->arrays[i];
        if (!box_elements(&array->bounds))
            continue;
        struct header expected = make_header(array), moved = expected;
        int64_t place = array->first_entry - HEADER_ENTRIES;
        if (own->index && file->writing)
            memcpy(own->index + place, &moved, sizeof moved);
        else if (own->index)
            memcpy(&moved, own->index + place, sizeof moved);
        else if (move_bytes(file, false, place * (int64_t)sizeof(struct chunk_place), &moved,
                            sizeof moved))
            return -1;
        if (memcmp(&moved, &expected, sizeof expected) != 0)
            return FAIL_AS(file->problem, STATUS_CORRUPT, "the file's header is wrong");
    }
    return 0;
}

static int by_number(const void *a, const void *b)
{
    int64_t left = ((const struct index_entry *)a)->number;
    int64_t right = ((const struct index_entry *)b)->number;
    return (left > right) - (left < right);
}

static int set_view(struct array_file *file, struct message *view)
{
    const struct filtered_file *own = file->handle;
    MPI_TRY(file->problem, MPI_File_set_view(own->handle, 0, dtype_mpi(DTYPE_INT8), view->type,
                                             "native", file->hints));
    return message_free(view, file->problem);
}

/* Between a large index and the list, which this sorts. Readers may overlap, where ompio's
 * collective call loses values. */
static int move_entries(struct array_file *file, struct index_entry *list, int64_t count)
{
    const int64_t size = sizeof(struct chunk_place);
    struct chunk_place *entries = xcalloc((size_t)count, sizeof *entries);
    struct flat_run *runs = xcalloc((size_t)count, sizeof *runs);
    if (count)
        qsort(list, (size_t)count, sizeof *list, by_number);
    for (int64_t i = 0; i < count; i++) {
        entries[i] = list[i].entry;
        runs[i] = (struct flat_run){list[i].number * size, size};
    }
    const struct filtered_file *own = file->handle;
    struct region places = region_of_runs(&(struct shape){1, {own->index_bytes}}, runs, count);
    struct message view;
    bool failed =
        message_of_runs(places.runs, places.run_count, DTYPE_INT8, &view, file->problem) ||
        set_view(file, &view) ||
        move_bytes(file, file->writing && file->collective, 0, entries, count * size);
    for (int64_t i = 0; i < count; i++)
        list[i].entry = entries[i];
    region_free(&places);
    free(entries);
    return failed ? -1 : 0;
}

static int read_index(struct array_file *file)
{
    struct filtered_file *own = file->handle;
    if (has_small_index(own)) {
        own->index = xcalloc((size_t)own->index_bytes, 1);
        if (file->member == 0 && move_bytes(file, false, 0, own->index, own->index_bytes))
            return -1;
        MPI_TRY(file->problem,
                MPI_Bcast(own->index, (int)own->index_bytes, MPI_BYTE, 0, file->comm));
    }
    return file->member == 0 ? move_headers(file) : 0;
}

static int filtered_open(struct array_file *file)
{
    struct filtered_file *own = file->handle = xcalloc(1, sizeof *own);
    int64_t count = 0;
    for (int64_t i = 0; i < file->array_count; i++) {
        if (!box_elements(&file->arrays[i].bounds))
            continue;
        struct stored_array *array = &file->arrays[i];
        struct tiling chunks = raw_chunks(array);
        array->first_entry = size_add(count, HEADER_ENTRIES);
        count = size_add(array->first_entry,
                         size_mul(make_header(array).arrays, tiling_count(&chunks)));
    }
    if (size_mul(count, sizeof(struct chunk_place)) == SIZE_OVERFLOW)
        return FAIL(file->problem, "%" PRId64 " chunks are too many for the index", count);
    own->end = own->index_bytes = count * (int64_t)sizeof(struct chunk_place);
    if (mpiio_open(file, &own->handle))
        return -1;
    if (file->found_records) {
        MPI_Offset end;
        MPI_TRY(file->problem, MPI_File_get_size(own->handle, &end));
        own->end = size_max(own->end, end);
        own->has_headers = true;
    }
    return file->writing ? 0 : read_index(file);
}

static int filtered_add_record(struct array_file *file, int64_t record)
{
    struct filtered_file *own = file->handle;
    (void)record;
    if (!own->indexed)
        return 0;
    own->indexed = false;
    own->has_headers = true;
    own->written_count = 0;
    return set_view(file, &(struct message){.type = dtype_mpi(DTYPE_INT8)});
}

/* Numbers the chunks of a transfer as the index does. The caller frees the list. */
static struct index_entry *list_chunks(const struct stored_array *array,
                                       const struct transfer *transfer, int64_t *count)
{
    struct tiling chunks = raw_chunks(array);
    struct box touched = tiling_touched(&chunks, &transfer->region.box), at = touched;
    int64_t copy = transfer->record * spec_variables(array->spec) + transfer->variable->index;
    int64_t first = array->first_entry + copy * tiling_count(&chunks);
    *count = box_elements(&touched);
    struct index_entry *list = xcalloc((size_t)*count, sizeof *list);
    for (int64_t i = 0; i < *count; i++, box_advance(&touched, touched.shape.dims, at.start))
        list[i].number = first + box_offset(&chunks.grid, at.start);
    return list;
}

static struct box chunk_box(const struct stored_array *array, const struct index_entry *chunk)
{
    struct tiling chunks = raw_chunks(array);
    return tiling_tile(&chunks, (chunk->number - array->first_entry) % tiling_count(&chunks));
}

static int write_chunks(struct array_file *file, const struct stored_array *array,
                        const struct transfer *transfer, struct index_entry *list, int64_t count)
{
    struct filtered_file *own = file->handle;
    const struct filter *filter = &array->spec->filter;
    int64_t size = dtype_bytes(array->spec->dtype), used = 0, before = 0, total;
    struct scratch scratch;
    if (reserve(file, array, size_mul(count, filter_bound(filter, stored_chunk_bytes(array))),
                &scratch))
        return -1;
    for (int64_t i = 0; i < count; i++) {
        struct box chunk = chunk_box(array, &list[i]);
        box_copy(&chunk, size, &transfer->memory, transfer->values, &chunk, scratch.chunk);
        if (filter_encode(filter, size, scratch.chunk, box_elements(&chunk) * size,
                          scratch.shuffled, scratch.packed + used, &list[i].entry.bytes,
                          file->problem))
            return -1;
        list[i].entry.offset = used;
        used += list[i].entry.bytes;
    }
    MPI_TRY(file->problem, MPI_Scan(&used, &before, 1, MPI_INT64_T, MPI_SUM, file->comm));
    MPI_TRY(file->problem, MPI_Allreduce(&used, &total, 1, MPI_INT64_T, MPI_SUM, file->comm));
    int64_t offset = own->end + before - used;
    own->end += total;
    for (int64_t i = 0; i < count; i++) {
        list[i].entry.offset += offset;
        *APPEND(own->written, own->written_count) = list[i];
    }
    return move_bytes(file, file->collective, offset, scratch.packed, used);
}

static int by_offset(const void *a, const void *b)
{
    int64_t left = ((const struct index_entry *)a)->entry.offset;
    int64_t right = ((const struct index_entry *)b)->entry.offset;
    return (left > right) - (left < right);
}

/* A view must run forwards, so this sorts the list. */
static int view_chunks(struct array_file *file, struct index_entry *list, int64_t count)
{
    qsort(list, (size_t)count, sizeof *list, by_offset);
    struct message *parts = xcalloc((size_t)count, sizeof *parts), view;
    MPI_Aint *offsets = xcalloc((size_t)count, sizeof *offsets);
    int result = 0;
    for (int64_t i = 0; result == 0 && i < count; i++) {
        offsets[i] = list[i].entry.offset;
        result = message_of_run(list[i].entry.bytes, DTYPE_INT8, &parts[i], file->problem);
    }
    if (result == 0)
        result = message_join(parts, offsets, count, DTYPE_INT8, &view, file->problem);
    free(parts);
    free(offsets);
    return result ? -1 : set_view(file, &view);
}

static int read_chunks(struct array_file *file, const struct stored_array *array,
                       const struct transfer *transfer, struct index_entry *list, int64_t count)
{
    const struct filtered_file *own = file->handle;
    const struct filter *filter = &array->spec->filter;
    int64_t size = dtype_bytes(array->spec->dtype), total = 0;
    if (!own->index && move_entries(file, list, count))
        return -1;
    for (int64_t i = 0; i < count; i++) {
        struct chunk_place entry = list[i].entry =
            own->index ? own->index[list[i].number] : list[i].entry;
        if (entry.offset < own->index_bytes || entry.bytes <= 0 ||
            entry.bytes > filter_bound(filter, stored_chunk_bytes(array)))
            return FAIL_AS(file->problem, STATUS_CORRUPT, "the index is wrong for chunk %" PRId64,
                           list[i].number - array->first_entry);
        total += entry.bytes;
    }
    struct scratch scratch;
    if (reserve(file, array, total, &scratch) || view_chunks(file, list, count) ||
        move_bytes(file, file->collective, 0, scratch.packed, total))
        return -1;
    for (int64_t i = 0; i < count; scratch.packed += list[i++].entry.bytes) {
        struct box chunk = chunk_box(array, &list[i]);
        struct box wanted = box_intersect(&chunk, &transfer->region.box);
        if (filter_decode(filter, size, scratch.packed, list[i].entry.bytes, scratch.shuffled,
                          scratch.chunk, box_elements(&chunk) * size, file->problem))
            return -1;
        box_copy(&wanted, size, &chunk, scratch.chunk, &transfer->memory, transfer->values);
    }
    return 0;
}

static int filtered_transfer(struct array_file *file, const struct transfer *transfer)
{
    const struct stored_array *array = transfer->variable->array;
    int64_t count;
    struct index_entry *list = list_chunks(array, transfer, &count);
    int result = (file->writing ? write_chunks : read_chunks)(file, array, transfer, list, count);
    free(list);
    return result;
}

/* Rank 0 gets every rank's entries, and frees them. */
static int gather_entries(struct array_file *file, struct index_entry **all, size_t *count)
{
    const struct filtered_file *own = file->handle;
    int bytes = (int)(own->written_count * sizeof *own->written), total = 0;
    int *sizes = xcalloc(2 * (size_t)file->members, sizeof *sizes),
        *offsets = sizes + file->members;
    int result =
        MPI_CHECK(file->problem, MPI_Gather(&bytes, 1, MPI_INT, sizes, 1, MPI_INT, 0, file->comm));
    for (int rank = 0; rank < file->members; total += sizes[rank++])
        offsets[rank] = total;
    *count = (size_t)total / sizeof **all;
    *all = xcalloc(*count, sizeof **all);
    if (result == 0)
        result = MPI_CHECK(file->problem, MPI_Gatherv(own->written, bytes, MPI_BYTE, *all, sizes,
                                                      offsets, MPI_BYTE, 0, file->comm));
    free(sizes);
    return result;
}

static int write_index(struct array_file *file)
{
    struct filtered_file *own = file->handle;
    if (!file->writing || own->indexed)
        return 0;
    own->indexed = true;
    if (!has_small_index(own) || own->has_headers)
        return file->member == 0 && !own->has_headers && move_headers(file)
                   ? -1
                   : move_entries(file, own->written, (int64_t)own->written_count);
    struct index_entry *all;
    size_t count;
    int result = gather_entries(file, &all, &count);
    if (result == 0 && file->member == 0) {
        own->index = xcalloc((size_t)own->index_bytes, 1);
        for (size_t i = 0; i < count; i++)
            own->index[all[i].number] = all[i].entry;
        result = move_headers(file) ? -1 : move_bytes(file, false, 0, own->index, own->index_bytes);
    }
    free(all);
    return result;
}

static int filtered_sync(struct array_file *file)
{
    const struct filtered_file *own = file->handle;
    return write_index(file) ? -1 : MPI_CHECK(file->problem, MPI_File_sync(own->handle));
}

static int filtered_close(struct array_file *file)
{
    struct filtered_file *own = file->handle;
    if (write_index(file))
        return -1;
    int result = MPI_CHECK(file->problem, MPI_File_close(&own->handle));
    free(own->written);
    free(own->index);
    free(own);
    return result;
}

const struct file_ops mpiio_filtered_ops = {.open = filtered_open,
                                            .add_record = filtered_add_record,
                                            .transfer = filtered_transfer,
                                            .sync = filtered_sync,
                                            .close = filtered_close};
