#include "bench/tools/record/hazard_uses.h"

#include "bench/tools/record/jobs.h"
#include "bench/tools/record/notes.h"
#include "kernels/base/checked.h"
#include "kernels/base/hash.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/hazard/hazards.h"

#include <stdlib.h>
#include <string.h>

/* Past these, a use is not ruled out. */
enum { MOST_PARTS_SEEN = 1 << 20, MOST_BYTES_WALKED = 1 << 30 };

/* What was written to a path. The hashes of the runs' starts and ends cancel out, but for the
 * file's own, only if the runs tile it. */
struct coverage {
    int64_t past;
    uint64_t edges;
    bool collective, unplaced;
};

struct use_finder {
    unsigned uses;
    int64_t bytes_left;
    struct map places;
    struct coverage *files;
    size_t file_count, of_handle[CALLS_HANDLES];
};

static bool has_gaps(const struct typemap *type)
{
    return type->size && (!type->dense || type->extent != type->size);
}

/* `steps` bounds the walk of a type that has the same parts over and over. */
static bool stacks_an_array(const struct typemap *type, bool inside, int64_t *steps)
{
    if (--*steps < 0 || (inside && (type->kind == TYPE_SUBARRAY || type->kind == TYPE_DARRAY)))
        return true;
    for (size_t i = 0; i < type->part_count; i++)
        if (stacks_an_array(type->parts[i], inside || type->kind != TYPE_DUP, steps))
            return true;
    return false;
}

static void add_edges(void *argument, int64_t at, int64_t bytes)
{
    struct coverage *file = argument;
    file->edges += mix64((uint64_t)(at + bytes)) - mix64((uint64_t)at);
    file->past = size_max(file->past, at + bytes);
}

/* Only such a write is sieved, and a view with gaps may be used without crossing one. */
static bool skips_bytes(const struct call_reader *reader)
{
    int64_t first, past;
    call_reader_span(reader, &first, &past);
    return past - first != call_reader_moved(reader);
}

static void use(struct use_finder *finder, enum hazard_id hazard, bool does)
{
    finder->uses |= does ? HAZARD_BIT(hazard) : 0;
}

static void find_in_transfer(struct use_finder *finder, const struct call_reader *reader)
{
    const struct recorded_call *call = &reader->call;
    const struct recorded_handle *handle = reader->handle;
    struct coverage *file = &finder->files[finder->of_handle[call->handle]];
    bool collective = call->flags & TRAIT_COLLECTIVE, writes = call_writes(call);
    bool together = collective && writes && handle->group != GROUP_SELF && reader->ranks > 1;
    use(finder, HAZARD_NONBLOCKING_CYCLIC, collective && call->flags & TRAIT_NONBLOCKING);
    use(finder, HAZARD_PADDED_STRUCT, collective && has_gaps(reader->memory));
    use(finder, HAZARD_SMALL_WRITES, together);
    use(finder, HAZARD_CARTESIAN, together && reader->groups[handle->group].axes);
    use(finder, HAZARD_LOCKS,
        call->flags & TRAIT_SHARED_POINTER || (writes && !collective && skips_bytes(reader)));
    if (!writes)
        return;
    file->collective |= collective;
    file->unplaced |= call->flags & TRAIT_SHARED_POINTER || call->outcome ||
                      (has_gaps(handle->filetype) && (finder->bytes_left -= reader->bytes) < 0);
    if (!file->unplaced)
        call_reader_walk(reader, 0, reader->bytes, add_edges, file);
}

static void find_in_open(struct use_finder *finder, const struct call_reader *reader)
{
    size_t place = map_add(&finder->places, reader->handle->path, finder->file_count);
    if (place == finder->file_count)
        APPEND(finder->files, finder->file_count)->past = 0;
    finder->of_handle[reader->call.handle] = place;
    use(finder, HAZARD_COLON, strchr(name_as_given(reader->handle), ':'));
    use(finder, HAZARD_COORDINATES,
        reader->call.flags & OPEN_FOR_NETCDF && reader->call.flags & OPEN_WRITES);
}

static void find_in_call(void *state, const struct call_reader *reader)
{
    struct use_finder *finder = state;
    const struct recorded_call *call = &reader->call;
    if (call->op == OP_MPI_OPEN)
        find_in_open(finder, reader);
    if (call->op == OP_MPI_WRITE || call->op == OP_MPI_READ)
        find_in_transfer(finder, reader);
    if (call->op == OP_MPI_SET_VIEW && !(finder->uses & HAZARD_BIT(HAZARD_STACKED_VIEW)))
        use(finder, HAZARD_STACKED_VIEW,
            stacks_an_array(reader->types[call->type], false, &(int64_t){MOST_PARTS_SEEN}));
    use(finder, HAZARD_APPEND, call->op == OP_MPI_SEEK && call->flags & TRAIT_FROM_END);
    use(finder, HAZARD_LOCKS, call->op == OP_MPI_SET_ATOMIC && call->count);
}

int hazard_uses_find(const struct strings *jobs, unsigned *uses, struct problem *problem)
{
    struct use_finder *finder = xcalloc(1, sizeof *finder);
    finder->bytes_left = MOST_BYTES_WALKED;
    int result = jobs_visit(jobs, (struct call_visitor){NULL, find_in_call, NULL, finder}, problem);
    for (size_t i = 0; i < finder->file_count; i++) {
        const struct coverage *file = &finder->files[i];
        use(finder, HAZARD_HOLES,
            file->collective &&
                (file->unplaced || file->edges != mix64((uint64_t)file->past) - mix64(0)));
    }
    *uses = finder->uses;
    free(finder->files);
    map_free(&finder->places);
    free(finder);
    return result;
}
