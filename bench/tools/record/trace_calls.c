/* Each call is turned into the notes that a library's call would have left. */
#include "bench/tools/record/trace_calls.h"

#include "bench/tools/record/jobs.h"
#include "bench/tools/record/trace_notes.h"
#include "kernels/base/checked.h"
#include "kernels/base/hash.h"
#include "kernels/base/memory.h"
#include "kernels/replay/file_ends.h"

#include <stdlib.h>

enum { MOST_PARTS_HASHED = 1 << 20 };

struct traced_handle {
    int64_t file; /* its number in the notes, plus 1; 0 if it is a library's */
    int64_t view;
    int64_t shared_start; /* where the shared pointer was last put, in bytes of the view */
};

struct call_tracer {
    struct trace *trace;
    struct note_taker *taker;
    struct traced_handle handles[CALLS_HANDLES];
    int64_t files, pause_ns;
    struct file_ends ends;
};

#define TAKE(tracer, kind, text, ...)                                     \
    note_taker_add((tracer)->taker, kind, (const int64_t[]){__VA_ARGS__}, \
                   sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t), text)

/* The same on all ranks. `steps` bounds the walk of a type that has the same parts over and over.
 */
static uint64_t hash_of_type(const struct typemap *type, int64_t *steps)
{
    uint64_t hash =
        hash_bytes(type->arguments, type->argument_count * sizeof *type->arguments) + type->kind;
    hash = mix64(mix64(hash + (uint64_t)type->size) + (uint64_t)type->extent);
    for (size_t i = 0; i < type->part_count && --*steps > 0; i++)
        hash = mix64(hash + hash_of_type(type->parts[i], steps));
    return hash;
}

static int64_t take_view(struct call_tracer *tracer, struct typemap *type)
{
    int64_t id = (int64_t)(hash_of_type(type, &(int64_t){MOST_PARTS_HASHED}) >> 2) + 1;
    struct noted_region *region = trace_region(tracer->trace, id, true);
    region->view = region->view ? region->view : typemap_keep(type);
    return id;
}

static void take_hints(struct call_tracer *tracer, const struct call_reader *reader, int64_t file)
{
    struct strings hints = {0};
    if (reader->call.hints != HINTS_NONE)
        strings_split(&hints, reader->hints[reader->call.hints], '\n');
    for (size_t i = 0; i < hints.count; i++)
        TAKE(tracer, NOTE_HINT, hints.items[i], file);
    strings_free(&hints);
}

static void find_member(const struct call_reader *reader, int64_t *member, int64_t *members)
{
    const struct rank_group *group = &reader->groups[reader->call.group];
    bool world = reader->call.group == GROUP_WORLD;
    *member = world ? reader->rank : 0;
    *members = world ? reader->ranks : group->numbers ? group->members : 1;
    int *ranks = group->numbers ? rank_group_members(group) : NULL;
    while (ranks && *member < *members - 1 && ranks[*member] != reader->rank)
        ++*member;
    free(ranks);
}

static void take_open(struct call_tracer *tracer, const struct call_reader *reader)
{
    const struct recorded_call *call = &reader->call;
    int64_t member = 0, members = 0;
    tracer->handles[call->handle] = (struct traced_handle){0};
    if (call->flags & TRAIT_IN_LIBRARY || call->outcome)
        return;
    if (!tracer->files)
        TAKE(tracer, NOTE_PROCESS, reader->host ? reader->host : "", reader->rank,
             size_max(reader->ranks, 1));
    if (reader->handle->mpi)
        find_member(reader, &member, &members);
    file_ends_note(&tracer->ends, reader);
    TAKE(tracer, NOTE_OPEN, name_as_given(reader->handle), tracer->files,
         reader->handle->mpi ? NOTED_MPIIO : NOTED_POSIX, member, members, 0, 0,
         !(call->flags & OPEN_WRITES));
    tracer->handles[call->handle] =
        (struct traced_handle){++tracer->files, take_view(tracer, reader->handle->filetype),
                               call->flags & OPEN_APPENDS ? size_max(call->offset, 0) : 0};
}

static int64_t element_in(const struct typemap *type)
{
    while (type->part_count)
        type = *type->parts;
    return type->argument_count && type->size < GIB
               ? basic_element((enum basic_class) * type->arguments, type->size)
               : 0;
}

static int64_t noted_flags(const struct recorded_call *call)
{
    return (call_writes(call) ? CALL_WRITES : 0) |
           (call->flags & TRAIT_COLLECTIVE ? CALL_COLLECTIVE : 0) |
           (call->flags & TRAIT_NONBLOCKING ? CALL_QUEUED : 0) |
           (call->flags & TRAIT_SHARED_POINTER ? CALL_SHARED_POINTER : 0) |
           (call->flags & TRAIT_FROM_END ? CALL_SEEKS_END : 0);
}

static enum role role_of(const struct recorded_call *call)
{
    if (call->op == OP_MPI_CLOSE || call->op == OP_POSIX_CLOSE)
        return ROLE_CLOSE;
    if (call->op == OP_MPI_SYNC || call->op == OP_POSIX_SYNC)
        return ROLE_SYNC;
    return call_opens(call)          ? ROLE_OPEN
           : call_moves_data(call)   ? ROLE_MOVE
           : call->op == OP_MPI_WAIT ? ROLE_WAIT
                                     : ROLE_OTHER;
}

static void take_call(void *state, const struct call_reader *reader)
{
    struct call_tracer *tracer = state;
    const struct recorded_call *call = &reader->call;
    if (call_opens(call))
        take_open(tracer, reader);
    tracer->pause_ns +=
        call->pause_ns + call->library_ns + (call->op == OP_MEET ? call->own_ns : 0);
    struct traced_handle *own =
        reader->handle ? &tracer->handles[reader->handle - reader->handles] : NULL;
    if (!own || !own->file || call->outcome)
        return;
    take_hints(tracer, reader, own->file - 1);
    bool shared = call->flags & TRAIT_SHARED_POINTER;
    if (call->op == OP_MPI_SET_VIEW)
        *own = (struct traced_handle){own->file, take_view(tracer, reader->handle->filetype), 0};
    if (call->op == OP_MPI_SEEK && shared)
        own->shared_start =
            size_min(size_mul(call->offset, reader->handle->etype_bytes), FARTHEST_BYTE);
    if (call_moves_data(call))
        TAKE(tracer, NOTE_TRANSFER, "", own->file - 1, 0, own->view, reader->handle->displacement,
             shared ? own->shared_start : reader->position, file_ends_moved(&tracer->ends, reader),
             noted_flags(call), reader->bytes ? element_in(reader->memory) : 0);
    TAKE(tracer, NOTE_CALL, "", own->file - 1, role_of(call), noted_flags(call), tracer->pause_ns,
         call->own_ns);
    tracer->pause_ns = 0;
}

static void begin_rank(void *state, size_t job)
{
    struct call_tracer *tracer = state;
    (void)job;
    note_taker_free(tracer->taker);
    tracer->taker = note_taker_create(tracer->trace);
    tracer->files = tracer->pause_ns = 0;
}

int trace_add_calls(struct trace *trace, const struct strings *jobs, struct problem *problem)
{
    struct call_tracer *tracer = xcalloc(1, sizeof *tracer);
    tracer->trace = trace;
    int result =
        jobs_visit(jobs, (struct call_visitor){begin_rank, take_call, NULL, tracer}, problem);
    note_taker_free(tracer->taker);
    file_ends_free(&tracer->ends);
    free(tracer);
    return result;
}
