/* MPI-IO's entry points, and what the other libraries need of MPI. */
#include "bench/tools/record/preload/intercept.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    AT_OFFSET = FIRST_OWN_FLAG,
    LARGE_COUNT = FIRST_OWN_FLAG << 1,
    ONE_REQUEST = FIRST_OWN_FLAG << 2,
};
enum { MOST_REQUESTS = 256, MOST_HINTS = 32, HINT_BYTES = 320, MOST_TYPE_ARGUMENTS = 1 << 22 };

/* Open MPI's named handles are symbols, which a process without it would lack. */
#ifdef OPEN_MPI
#define IS_OPEN_MPI true
#define WORLD ASK(PMPI_Comm_f2c)(0)
#define NO_INFO ASK(PMPI_Info_f2c)(0)
#define NO_DATATYPE ASK(PMPI_Type_f2c)(0)
#else
#define IS_OPEN_MPI false
#define WORLD MPI_COMM_WORLD
#define NO_INFO MPI_INFO_NULL
#define NO_DATATYPE MPI_DATATYPE_NULL
#endif

static const struct library mpiio;

static char hints[MOST_HINTS][HINT_BYTES];
static int hint_count;

static struct pending {
    MPI_Request request;
    struct open_file *file;
    const MPI_Request *awaited; /* the program's copy, during a wait */
} pending[MOST_REQUESTS];
static int pending_count;

bool world_find(int *rank, int *ranks, const char **obstacle)
{
    int started = 0, ended = 0;
    if (ASK(PMPI_Initialized)(&started) || ASK(PMPI_Finalized)(&ended) || !started || ended)
        return false;
    if ((binding_symbol(under_way.library, "ompi_mpi_comm_world") != NULL) != IS_OPEN_MPI) {
        *obstacle = "it uses another MPI library than the one that bench was built with";
        return true;
    }
    return !ASK(PMPI_Comm_rank)(WORLD, rank) && !ASK(PMPI_Comm_size)(WORLD, ranks);
}

const char *requested_component(void)
{
    return IS_OPEN_MPI ? getenv("OMPI_MCA_io") : NULL;
}

static void remember_hints(MPI_Info info)
{
    int keys = 0, found;
    hint_count = 0;
    if (!info || info == NO_INFO || ASK(PMPI_Info_get_nkeys)(info, &keys))
        return;
    for (int i = 0; i < keys && hint_count < MOST_HINTS; i++) {
        char key[MPI_MAX_INFO_KEY + 1], value[MPI_MAX_INFO_VAL + 1];
        if (!ASK(PMPI_Info_get_nthkey)(info, i, key) &&
            !ASK(PMPI_Info_get)(info, key, MPI_MAX_INFO_VAL, value, &found) && found &&
            snprintf(hints[hint_count], HINT_BYTES, "%s=%s", key, value) < HINT_BYTES)
            hint_count++;
    }
}

void remember_opening(MPI_Comm comm, MPI_Info info)
{
    if (under_way.members || ASK(PMPI_Comm_rank)(comm, &under_way.member) ||
        ASK(PMPI_Comm_size)(comm, &under_way.members))
        return;
    remember_hints(info);
}

void note_remembered_hints(const struct open_file *file)
{
    for (int i = 0; i < hint_count; i++)
        NOTE(NOTE_HINT, hints[i], file->number);
}

struct contents {
    int combiner, integer_count, address_count, type_count;
    int *integers;
    MPI_Aint *addresses;
    MPI_Datatype *types;
};

static bool read_envelope(MPI_Datatype type, struct contents *is)
{
    *is = (struct contents){0};
#if MPI_VERSION >= 4
    /* The older call is fatal for a type that was made with large counts. */
    MPI_Count integers, addresses, large, types;
    if (ASK(PMPI_Type_get_envelope_c)(type, &integers, &addresses, &large, &types, &is->combiner) ||
        large)
        return false;
#endif
    return !ASK(PMPI_Type_get_envelope)(type, &is->integer_count, &is->address_count,
                                        &is->type_count, &is->combiner);
}

/* A basic type has no contents. Free them only after a success. */
static bool read_contents(MPI_Datatype type, struct contents *is)
{
    if (!read_envelope(type, is))
        return false;
    if (!is->type_count) {
        *is = (struct contents){.combiner = MPI_COMBINER_NAMED};
        return true;
    }
    size_t count = (size_t)is->address_count + (size_t)is->type_count + (size_t)is->integer_count;
    is->addresses = count <= MOST_TYPE_ARGUMENTS ? malloc(count * sizeof(MPI_Aint)) : NULL;
    if (!is->addresses)
        return false;
    is->types = (MPI_Datatype *)(is->addresses + is->address_count);
    is->integers = (int *)(is->types + is->type_count);
    if (!ASK(PMPI_Type_get_contents)(type, is->integer_count, is->address_count, is->type_count,
                                     is->integers, is->addresses, is->types))
        return true;
    free(is->addresses);
    return false;
}

static void free_contents(struct contents *is)
{
    struct contents inner;
    for (int i = 0; i < is->type_count; i++)
        if (!read_envelope(is->types[i], &inner) || inner.type_count)
            ASK(PMPI_Type_free)(&is->types[i]);
    free(is->addresses);
}

bool datatype_is_null(MPI_Datatype type)
{
    return type == NO_DATATYPE;
}

int64_t datatype_bytes(MPI_Datatype type)
{
    MPI_Count bytes = 0;
    return ASK(PMPI_Type_size_x)(type, &bytes) ? 0 : bytes;
}

int64_t datatype_element(MPI_Datatype type)
{
    struct contents is;
    char name[MPI_MAX_OBJECT_NAME] = "";
    int length;
    if (!read_contents(type, &is))
        return 0;
    if (is.type_count) {
        int64_t element = datatype_element(is.types[0]);
        free_contents(&is);
        return element;
    }
    ASK(PMPI_Type_get_name)(type, name, &length);
    bool real = strstr(name, "DOUBLE") || strstr(name, "FLOAT") || strstr(name, "REAL");
    return ELEMENT(strstr(name, "COMPLEX") ? CLASS_COMPLEX
                   : real                  ? CLASS_REAL
                                           : CLASS_INTEGER,
                   datatype_bytes(type));
}

static bool list_datatype(struct listing *listing, void *argument)
{
    MPI_Datatype type = *(MPI_Datatype *)argument;
    MPI_Count lower, extent;
    struct contents is;
    if (ASK(PMPI_Type_get_extent_x)(type, &lower, &extent) || !read_contents(type, &is))
        return false;
    const int64_t head[] = {is.combiner,      datatype_bytes(type), extent,
                            is.integer_count, is.address_count,     is.type_count};
    for (size_t i = 0; i < sizeof head / sizeof *head; i++)
        list_number(listing, head[i]);
    for (int i = 0; i < is.integer_count; i++)
        list_number(listing, is.integers[i]);
    for (int i = 0; i < is.address_count; i++)
        list_number(listing, is.addresses[i]);
    bool whole = true;
    for (int i = 0; whole && i < is.type_count; i++)
        whole = list_datatype(listing, &is.types[i]);
    free_contents(&is);
    return whole;
}

static bool list_bytes(struct listing *listing, void *argument)
{
    (void)argument;
    const int64_t byte[] = {MPI_COMBINER_NAMED, 1, 1, 0, 0, 0};
    for (size_t i = 0; i < sizeof byte / sizeof *byte; i++)
        list_number(listing, byte[i]);
    return true;
}

static word opened_handle(const struct call *call)
{
    return (word)*ARGUMENT(MPI_File *, 4);
}

static void opened(struct call *call)
{
    call->file->api = NOTED_MPIIO;
    call->file->read_only = ARGUMENT(int, 2) & MPI_MODE_RDONLY;
    call->file->etype_bytes = 1;
    call->file->pointer = -1;
    call->file->view = note_region(list_bytes, NULL);
    note_open(call, opened_handle(call), ARGUMENT(const char *, 1));
}

static void hinted(struct call *call)
{
    remember_hints(ARGUMENT(MPI_Info, 1));
    note_remembered_hints(call->file);
}

static void sought(struct call *call)
{
    call->file->pointer = -1;
}

static void viewed(struct call *call)
{
    MPI_Datatype type = ARGUMENT(MPI_Datatype, 3);
    call->file->pointer = 0;
    call->file->displacement = ARGUMENT(MPI_Offset, 1);
    call->file->etype_bytes = datatype_bytes(ARGUMENT(MPI_Datatype, 2));
    call->file->view = note_region(list_datatype, &type);
    remember_hints(ARGUMENT(MPI_Info, 5));
    note_remembered_hints(call->file);
}

static bool moves_pointer(const struct call *call)
{
    return call->entry->role == ROLE_MOVE && !(call->flags & (AT_OFFSET | CALL_SHARED_POINTER));
}

static void moved(struct call *call)
{
    struct open_file *file = call->file;
    int at = call->flags & AT_OFFSET ? 3 : 2;
    int64_t count = call->flags & LARGE_COUNT ? ARGUMENT(MPI_Count, at) : ARGUMENT(int, at);
    int64_t position = call->flags & AT_OFFSET ? ARGUMENT(MPI_Offset, 1) : call->position;
    MPI_Datatype type = ARGUMENT(MPI_Datatype, at + 1);
    int64_t bytes = count ? count * datatype_bytes(type) : 0;
    if (moves_pointer(call) && file->etype_bytes)
        file->pointer = position + bytes / file->etype_bytes;
    NOTE(NOTE_TRANSFER, "", file->number, 0, file->view, file->displacement,
         position * file->etype_bytes, bytes, call->flags % FIRST_OWN_FLAG,
         count ? datatype_element(type) : 0);
    if (call->flags & CALL_QUEUED && pending_count < MOST_REQUESTS)
        pending[pending_count++] =
            (struct pending){.request = *ARGUMENT(MPI_Request *, at + 2), .file = call->file};
}

static void awaited(struct call *call)
{
    (void)call;
    for (int i = pending_count - 1; i >= 0; i--) {
        if (pending[i].awaited && *pending[i].awaited != pending[i].request)
            pending[i] = pending[--pending_count];
        else
            pending[i].awaited = NULL;
    }
}

/* A wait counts as I/O if any of its requests is a file's. */
static void find_awaited(struct call *call)
{
    bool one = call->flags & ONE_REQUEST;
    const MPI_Request *requests = ARGUMENT(const MPI_Request *, one ? 0 : 1);
    for (struct pending *own = pending; own < pending + pending_count; own++) {
        own->awaited = NULL;
        for (int i = 0; requests && !own->awaited && i < (one ? 1 : ARGUMENT(int, 0)); i++)
            if (requests[i] == own->request && own->file->library == &mpiio)
                own->awaited = &requests[i];
        if (own->awaited)
            call->file = own->file;
    }
}

static void inside(const struct call *call)
{
    if (call->entry->role == ROLE_OPEN)
        remember_opening(ARGUMENT(MPI_Comm, 0), ARGUMENT(MPI_Info, 3));
}

static struct open_file *file_of(const struct call *call)
{
    return call->entry->role == ROLE_WAIT ? NULL : file_find(&mpiio, call->arguments[0]);
}

static void before(struct call *call)
{
    enum role role = call->entry->role;
    inside(call);
    if (role == ROLE_WAIT)
        find_awaited(call);
    if (role == ROLE_CLOSE && call->arguments[0])
        call->file = file_find(&mpiio, (word)*ARGUMENT(MPI_File *, 0));
    /* ROMIO walks the view from its start to answer, so the pointer is followed here. */
    struct open_file *file = moves_pointer(call) ? file_of(call) : NULL;
    MPI_Offset position = file ? file->pointer : 0;
    if (position < 0 && ASK(PMPI_File_get_position)(ARGUMENT(MPI_File, 0), &position))
        position = 0;
    call->position = position;
}

static bool failed(const struct call *call)
{
    return (int)call->result != MPI_SUCCESS;
}

static const struct library mpiio = {"PMPI_Get_version", failed, file_of, before, inside,
                                     opened_handle};

/* clang-format off */
/* Fortran's calls arrive at the profiling names. */
#define MPI(name, ...) ENTRY(mpiio, MPI_##name, __VA_ARGS__) ENTRY(mpiio, PMPI_##name, __VA_ARGS__)
#if MPI_VERSION >= 4
#define MOVE(name, how) \
    MPI(name, ROLE_MOVE, how, moved) MPI(name##_c, ROLE_MOVE, (how) | LARGE_COUNT, moved)
#else
#define MOVE(name, how) MPI(name, ROLE_MOVE, how, moved)
#endif
#define MOVES(verb, way) \
    MOVE(File_##verb, way) \
    MOVE(File_##verb##_at, (way) | AT_OFFSET) \
    MOVE(File_##verb##_all, (way) | CALL_COLLECTIVE) \
    MOVE(File_##verb##_at_all, (way) | AT_OFFSET | CALL_COLLECTIVE) \
    MOVE(File_##verb##_shared, (way) | CALL_SHARED_POINTER)
#define ALL_MOVES(verb, way) \
    MOVES(verb, way) \
    MOVES(i##verb, (way) | CALL_QUEUED) \
    MOVE(File_##verb##_ordered, (way) | CALL_SHARED_POINTER | CALL_COLLECTIVE) \
    MOVE(File_##verb##_all_begin, (way) | CALL_COLLECTIVE) \
    MOVE(File_##verb##_at_all_begin, (way) | AT_OFFSET | CALL_COLLECTIVE) \
    MOVE(File_##verb##_ordered_begin, (way) | CALL_SHARED_POINTER | CALL_COLLECTIVE) \
    MPI(File_##verb##_all_end, ROLE_OTHER) \
    MPI(File_##verb##_at_all_end, ROLE_OTHER) \
    MPI(File_##verb##_ordered_end, ROLE_OTHER)

MPI(File_open, ROLE_OPEN, 0, opened)
MPI(File_close, ROLE_CLOSE)
MPI(File_sync, ROLE_SYNC)
MPI(File_set_view, ROLE_OTHER, 0, viewed)
MPI(File_set_info, ROLE_OTHER, 0, hinted)
MPI(File_seek, ROLE_OTHER, 0, sought)
MPI(File_set_size, ROLE_OTHER)
MPI(File_preallocate, ROLE_OTHER)
ALL_MOVES(write, CALL_WRITES)
ALL_MOVES(read, 0)
MPI(Wait, ROLE_WAIT, ONE_REQUEST, awaited)
MPI(Test, ROLE_WAIT, ONE_REQUEST, awaited)
MPI(Waitall, ROLE_WAIT, 0, awaited)
MPI(Waitany, ROLE_WAIT, 0, awaited)
MPI(Waitsome, ROLE_WAIT, 0, awaited)
MPI(Testall, ROLE_WAIT, 0, awaited)
MPI(Testany, ROLE_WAIT, 0, awaited)
MPI(Testsome, ROLE_WAIT, 0, awaited)
