/* MPI-IO's entry points, whether the program calls them or a library does. */
#include "bench/tools/record/preload/datatypes.h"
#include "bench/tools/record/preload/intercept.h"
#include "bench/tools/record/preload/own_files.h"

#include "kernels/base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum { LARGE_COUNT = 1 << 30, NO_REQUEST = -1, BUCKETS = 4096 };
#define FARTHEST (INT64_C(1) << 56)

static struct mpi_file {
    MPI_File file; /* NULL in a free slot */
    int handle, split_request;
    int64_t in_library, etype_bytes;
    int64_t pointer; /* the individual one, or -1 if it has to be asked for */
    bool native;
} files[CALLS_HANDLES], *files_end = files;

/* Requests that no wait has completed. Their lists are linked by slots plus 1. */
static struct file_request {
    MPI_Request request;
    int handle, next;
    const MPI_Request *awaited; /* the program's copy, during a wait */
} requests[CALLS_REQUESTS];
static int buckets[BUCKETS], free_requests, requests_used;
static _Atomic int requests_pending;

/* A call between log_enter and log_leave. */
struct file_call {
    const struct mpi_call *call;
    struct mpi_file *file; /* NULL if it has none */
    struct recorded_call noted;
    int path;
    bool unsound; /* its arguments are such that it could not be made again */
    word result;
};

static bool begin(struct file_call *is, const struct mpi_call *call, MPI_File file, enum call_op op)
{
    if (!file || !log_enter())
        return false;
    for (struct mpi_file *own = files; own < files_end; own++) {
        if (own->file == file) {
            *is = (struct file_call){call,
                                     own,
                                     {.op = op, .flags = own->in_library, .handle = own->handle},
                                     own->handle};
            return true;
        }
    }
    log_leave();
    return false;
}

static bool make(struct file_call *is)
{
    is->unsound |= is->noted.offset > FARTHEST || is->noted.type < 0 || is->noted.etype < 0 ||
                   (is->noted.offset < 0 && is->file);
    log_start(is->unsound ? NULL : &is->noted, is->call->name, is->path);
    is->result = mpi_pass_on(is->call);
    log_return();
    return (int)is->result == MPI_SUCCESS;
}

static void note_failure(const struct file_call *is)
{
    int class = (int)is->result;
    MPI(Error_class)((int)is->result, &class);
    log_failure(is->call->name, is->path, class, is->file != NULL);
}

static word end(struct file_call *is)
{
    int error = errno;
    if ((int)is->result != MPI_SUCCESS) {
        note_failure(is);
        is->noted.outcome = OUTCOME_FAILED;
    }
    if (!is->unsound)
        log_call(is->noted);
    log_leave();
    errno = error;
    return is->result;
}

static int hints_slot(MPI_Info info)
{
    static uint64_t hashes[CALLS_HINTS];
    static char text[HINTS_BYTES];
    if (!hints_describe(info, text))
        return HINTS_NONE;
    uint64_t hash = hash_bytes(text, strlen(text));
    int slot = 1 + (int)(hash % (CALLS_HINTS - 1));
    if (hashes[slot] != hash)
        DEFINE(CALLS_HINT, text, slot);
    hashes[slot] = hash;
    return slot;
}

/* ROMIO takes these for the name of its driver. */
static const char *without_prefix(const char *path)
{
    static const char *const prefixes[] = {
        "ufs:", "nfs:", "lustre:", "gpfs:", "xfs:", "pvfs2:", "daos:", "panfs:", "ime:", "beegfs:"};
    for (size_t i = 0; path && i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return path + strlen(prefixes[i]);
    return path;
}

/* What is opened while MPI ends is a profiler's log. */
static bool begin_by_name(const char *path, char absolute[PATH_MAX])
{
    if (log_thread.in_mpi || !log_enter())
        return false;
    if (path_make_absolute(AT_FDCWD, without_prefix(path), absolute) && path_is_own(absolute, true))
        return true;
    log_leave();
    return false;
}

/* The files that MPI-IO opens for a call that is not noted are still not the program's. */
static word unnoted(const struct mpi_call *call, int unused)
{
    (void)unused;
    bool outer = log_thread.in_call;
    log_thread.in_call = true;
    word result = mpi_pass_on(call);
    log_thread.in_call = outer;
    return result;
}

static int64_t open_flags_of(int mode)
{
    return (mode & MPI_MODE_WRONLY ? 0 : OPEN_READS) | (mode & MPI_MODE_RDONLY ? 0 : OPEN_WRITES) |
           (mode & MPI_MODE_CREATE ? OPEN_CREATES : 0) |
           (mode & MPI_MODE_EXCL ? OPEN_EXCLUSIVE : 0) |
           (mode & MPI_MODE_APPEND ? OPEN_APPENDS : 0) |
           (mode & MPI_MODE_DELETE_ON_CLOSE ? OPEN_DELETE_ON_CLOSE : 0) |
           (mode & MPI_MODE_UNIQUE_OPEN ? OPEN_UNIQUE : 0) |
           (mode & MPI_MODE_SEQUENTIAL ? OPEN_SEQUENTIAL : 0);
}

static void add_file(const struct file_call *is, MPI_File handle)
{
    struct mpi_file *file = files;
    while (file < files_end && file->file)
        file++;
    files_end += file == files_end;
    *file = (struct mpi_file){handle,     is->path,
                              NO_REQUEST, log_thread.in_library ? TRAIT_IN_LIBRARY : 0,
                              1,          is->noted.flags & OPEN_APPENDS ? -1 : 0,
                              true};
}

/* After an opening. ROMIO is written on top of MPI, whereas ompio uses Open MPI's insides. */
static int64_t component_flags(void)
{
#ifdef OPEN_MPI
    const char *asked = getenv("OMPI_MCA_io");
    bool barred = asked && (strncmp(asked, "romio", 5) == 0 || strcmp(asked, "^ompio") == 0);
    return (asked && *asked ? OPEN_IO_CHOSEN : 0) |
           (log_thread.met_inside || barred ? OPEN_BY_ROMIO : OPEN_BY_OMPIO);
#else
    return OPEN_BY_ROMIO;
#endif
}

static word opened(const struct mpi_call *call, int unused)
{
    char absolute[PATH_MAX];
    MPI_Comm comm = ARGUMENT(MPI_Comm, 0);
    if (log_state != LOG_RECORDING || !comm || comm == NO_COMM ||
        !begin_by_name(ARGUMENT(const char *, 1), absolute))
        return unnoted(call, unused);
    int member = 0, members = 0, group = group_slot(comm, &member, &members);
    int handle = group < 0 ? -1 : log_take_handle();
    if (handle < 0) {
        log_leave();
        return unnoted(call, unused);
    }
    remember_opening(comm, ARGUMENT(MPI_Info, 3));
    log_path(handle, absolute);
    struct file_call is = {call, .path = handle};
    is.noted = (struct recorded_call){
        .op = OP_MPI_OPEN,
        .flags = open_flags_of(ARGUMENT(int, 2)) | name_flags(absolute, ARGUMENT(const char *, 1)) |
                 (under_way.entry ? under_way.entry->library->open_flag : 0),
        .handle = handle,
        .offset = member ? FOUND_UNKNOWN : path_found(absolute),
        .path = handle,
        .group = group,
        .hints = hints_slot(ARGUMENT(MPI_Info, 3))};
    log_thread.met_inside = false;
    if (make(&is)) {
        add_file(&is, *ARGUMENT(MPI_File *, 4));
        is.noted.flags |= component_flags();
    } else {
        log_free_handle(handle);
    }
    return end(&is);
}

static word deleted(const struct mpi_call *call, int unused)
{
    char absolute[PATH_MAX];
    if (!begin_by_name(ARGUMENT(const char *, 0), absolute))
        return unnoted(call, unused);
    log_path(PATH_NAMED, absolute);
    struct file_call is = {
        call,
        NULL,
        {.op = OP_MPI_DELETE, .offset = path_found(absolute), .path = PATH_NAMED},
        PATH_NAMED};
    make(&is);
    return end(&is);
}

/* Requests */

static int *bucket_of(MPI_Request request)
{
    return &buckets[mix64((uint64_t)(word)request) % BUCKETS];
}

static void note_wait(int slot)
{
    struct file_request *done = &requests[slot];
    int *link = bucket_of(done->request);
    while (*link && *link != slot + 1)
        link = &requests[*link - 1].next;
    *link = *link ? done->next : 0;
    log_call((struct recorded_call){.op = OP_MPI_WAIT, .handle = done->handle, .request = slot});
    *done = (struct file_request){.handle = -1, .next = free_requests};
    free_requests = slot + 1;
    /* A loop then has the same slots in each turn. */
    if (--requests_pending == 0)
        free_requests = requests_used = 0;
}

/* Those of one handle, or with -1 all. The replay then waits sooner than the program did. */
static void give_up_requests(int handle)
{
    for (int slot = 0; slot < requests_used; slot++)
        if (requests[slot].handle >= 0 && (handle < 0 || requests[slot].handle == handle))
            note_wait(slot);
    for (struct mpi_file *file = files; handle < 0 && file < files_end; file++)
        file->split_request = NO_REQUEST;
}

static int next_request(void)
{
    if (requests_pending == CALLS_REQUESTS)
        give_up_requests(-1);
    return free_requests ? free_requests - 1 : requests_used;
}

/* `request` is NULL for a split call. */
static int add_request(struct mpi_file *file, const MPI_Request *request)
{
    int slot = next_request();
    if (free_requests)
        free_requests = requests[slot].next;
    else
        requests_used++;
    requests[slot] = (struct file_request){.handle = file->handle};
    if (request) {
        requests[slot].request = *request;
        requests[slot].next = *bucket_of(*request);
        *bucket_of(*request) = slot + 1;
    } else {
        file->split_request = slot;
    }
    requests_pending++;
    return slot;
}

/* Marks the requests of files among them, lists their slots, and returns how many. */
static int mark_awaited(const MPI_Request *given, int count, int *marked)
{
    int found = 0;
    for (int i = 0; given && i < count; i++) {
        int link = *bucket_of(given[i]);
        while (link && (requests[link - 1].request != given[i] || requests[link - 1].awaited))
            link = requests[link - 1].next;
        if (link)
            requests[marked[found++] = link - 1].awaited = &given[i];
    }
    return found;
}

/* A wait counts as I/O if any of its requests is a file's. */
static word awaited(const struct mpi_call *call, bool several)
{
    int marked[CALLS_REQUESTS];
    if (!requests_pending || !log_enter())
        return mpi_pass_on(call);
    int count = mark_awaited(ARGUMENT(const MPI_Request *, several), several ? ARGUMENT(int, 0) : 1,
                             marked);
    if (!count) {
        log_leave();
        return mpi_pass_on(call);
    }
    int handle = requests[*marked].handle;
    struct file_call is = {
        call, files, {.op = OP_MPI_WAIT, .handle = handle, .request = *marked}, handle};
    if (!make(&is))
        note_failure(&is);
    for (int i = 0; i < count; i++) {
        struct file_request *one = &requests[marked[i]];
        if (one->awaited && *one->awaited != one->request)
            note_wait(marked[i]);
        one->awaited = NULL;
    }
    log_progress();
    log_leave();
    return is.result;
}

static word ended_split(const struct mpi_call *call, int unused)
{
    struct file_call is;
    if (!begin(&is, call, ARGUMENT(MPI_File, 0), OP_MPI_WAIT))
        return unnoted(call, unused);
    is.noted.request = is.file->split_request;
    is.unsound = is.noted.request == NO_REQUEST;
    if (!make(&is))
        note_failure(&is);
    if (is.file->split_request != NO_REQUEST)
        note_wait(is.file->split_request);
    is.file->split_request = NO_REQUEST;
    log_leave();
    return is.result;
}

/* Calls on an open file */

static word closed(const struct mpi_call *call, int unused)
{
    struct file_call is;
    if (!call->arguments[0] || !begin(&is, call, *ARGUMENT(MPI_File *, 0), OP_MPI_CLOSE))
        return unnoted(call, unused);
    give_up_requests(is.path);
    is.file->file = NULL;
    make(&is);
    log_free_handle(is.path);
    return end(&is);
}

static word changed(const struct mpi_call *call, enum call_op op)
{
    struct file_call is;
    if (!begin(&is, call, ARGUMENT(MPI_File, 0), op))
        return unnoted(call, 0);
    if (op == OP_MPI_SET_SIZE || op == OP_MPI_PREALLOCATE)
        is.noted.offset = ARGUMENT(MPI_Offset, 1);
    if (op == OP_MPI_SET_ATOMIC)
        is.noted.count = ARGUMENT(int, 1) != 0;
    if (op == OP_MPI_SET_INFO)
        is.noted.hints = hints_slot(ARGUMENT(MPI_Info, 1));
    make(&is);
    return end(&is);
}

static word viewed(const struct mpi_call *call, int unused)
{
    struct file_call is;
    MPI_Offset displacement = ARGUMENT(MPI_Offset, 1);
    const char *representation = ARGUMENT(const char *, 4);
    if (!begin(&is, call, ARGUMENT(MPI_File, 0), OP_MPI_SET_VIEW))
        return unnoted(call, unused);
    if (displacement == MPI_DISPLACEMENT_CURRENT &&
        !MPI(File_get_position_shared)(is.file->file, &displacement))
        MPI(File_get_byte_offset)(is.file->file, displacement, &displacement);
    struct logged_type filetype = datatype_log(ARGUMENT(MPI_Datatype, 3));
    struct logged_type etype = datatype_log(ARGUMENT(MPI_Datatype, 2));
    is.noted.offset = displacement;
    is.noted.type = filetype.slot;
    is.noted.etype = etype.slot;
    is.noted.hints = hints_slot(ARGUMENT(MPI_Info, 5));
    is.noted.flags |= filetype.fresh ? TRAIT_FRESH_TYPE : 0;
    if (representation && strcasecmp(representation, "external32") == 0)
        is.noted.flags |= TRAIT_EXTERNAL32;
    if (make(&is)) {
        is.file->pointer = 0;
        is.file->etype_bytes = etype.size;
        is.file->native = !(is.noted.flags & TRAIT_EXTERNAL32);
    }
    return end(&is);
}

/* ROMIO walks the view from its start to answer, so the pointer is followed here. */
static int64_t pointer_of(struct mpi_file *file)
{
    MPI_Offset position = 0;
    if (file->pointer < 0)
        file->pointer = MPI(File_get_position)(file->file, &position) ? 0 : position;
    return file->pointer;
}

static word sought(const struct mpi_call *call, bool shared)
{
    struct file_call is;
    MPI_Offset offset = ARGUMENT(MPI_Offset, 1);
    int whence = ARGUMENT(int, 2);
    if (!begin(&is, call, ARGUMENT(MPI_File, 0), OP_MPI_SEEK))
        return unnoted(call, 0);
    is.noted.flags |=
        (shared ? TRAIT_SHARED_POINTER : 0) | (whence == MPI_SEEK_END ? TRAIT_FROM_END : 0);
    is.noted.count = whence == MPI_SEEK_END ? offset : 0;
    is.noted.offset = whence == MPI_SEEK_SET ? offset : 0;
    if (!make(&is))
        return end(&is);
    if (!shared) {
        is.file->pointer = whence == MPI_SEEK_SET ? offset : -1;
        is.noted.offset = pointer_of(is.file);
    } else if (whence != MPI_SEEK_SET && !MPI(File_get_position_shared)(is.file->file, &offset)) {
        is.noted.offset = offset;
    }
    is.unsound |= is.noted.offset < 0;
    return end(&is);
}

/* Of a call that has returned. MPI_BYTE counts whatever the call's type was. */
static int64_t bytes_moved(const MPI_Status *status, int64_t asked)
{
#ifdef OPEN_MPI
    MPI_Datatype byte = MPI(Type_f2c)(1);
#else
    MPI_Datatype byte = MPI_BYTE;
#endif
    MPI_Count bytes = -1;
    MPI(Get_elements_x)(status, byte, &bytes);
    return bytes >= 0 && bytes < asked ? bytes : asked;
}

static struct logged_type describe_move(struct file_call *is, int traits, int count_at)
{
    const struct mpi_call *call = is->call;
    struct logged_type type = datatype_log(ARGUMENT(MPI_Datatype, count_at + 1));
    is->noted.flags |= (traits & ~LARGE_COUNT) | (type.fresh ? TRAIT_FRESH_TYPE : 0);
    if (!(traits & TRAIT_SHARED_POINTER))
        is->noted.offset = traits & TRAIT_AT_OFFSET ? call->arguments[1] : pointer_of(is->file);
    is->noted.count = traits & LARGE_COUNT ? call->arguments[count_at] : ARGUMENT(int, count_at);
    is->noted.type = type.slot;
    is->noted.request = traits & (TRAIT_NONBLOCKING | TRAIT_SPLIT) ? next_request() : 0;
    is->unsound = is->noted.count < 0 || (type.size && is->noted.count > FARTHEST / type.size);
    under_way.collective |= traits & TRAIT_COLLECTIVE;
    return type;
}

static word moved(const struct mpi_call *given, enum call_op op, int traits)
{
    struct file_call is;
    word arguments[12];
    MPI_Status status;
    const struct mpi_call *call = &(struct mpi_call){given->name, given->next, arguments};
    memcpy(arguments, given->arguments, sizeof arguments);
    if (!begin(&is, call, ARGUMENT(MPI_File, 0), op))
        return unnoted(call, 0);
    int count_at = traits & TRAIT_AT_OFFSET ? 3 : 2, last = count_at + 2;
    struct logged_type type = describe_move(&is, traits, count_at);
    bool later = traits & (TRAIT_NONBLOCKING | TRAIT_SPLIT);
    if (!later && ARGUMENT(MPI_Status *, last) == MPI_STATUS_IGNORE)
        arguments[last] = (word)memset(&status, 0xff, sizeof status);
    /* Some components leave the status of a collective call as it was. */
    bool counts = !later && is.file->native &&
                  (!(traits & TRAIT_COLLECTIVE) || arguments[last] == (word)&status);
    bool done = make(&is) && !is.unsound;
    int64_t asked = done ? is.noted.count * type.size : 0;
    is.noted.moved = counts && asked ? bytes_moved(ARGUMENT(MPI_Status *, last), asked) : asked;
    /* ompio returns success from a full disk. */
    if (op == OP_MPI_WRITE && is.noted.moved < asked)
        log_failure(call->name, is.path, MPI_SUCCESS, true);
    if (!(traits & (TRAIT_AT_OFFSET | TRAIT_SHARED_POINTER)))
        is.file->pointer = done && is.noted.moved == asked && is.file->etype_bytes
                               ? is.noted.offset + asked / is.file->etype_bytes
                               : -1;
    if (done && later)
        is.noted.request =
            add_request(is.file, traits & TRAIT_SPLIT ? NULL : ARGUMENT(MPI_Request *, last));
    return end(&is);
}

/* clang-format off */
#if MPI_VERSION >= 4
#define MOVE(name, op, traits) \
    MPI_WRAPPER(name, moved, op, traits) MPI_WRAPPER(name##_c, moved, op, (traits) | LARGE_COUNT)
#else
#define MOVE(name, op, traits) MPI_WRAPPER(name, moved, op, traits)
#endif
#define MOVES(verb, op, traits) \
    MOVE(File_##verb, op, traits) \
    MOVE(File_##verb##_at, op, (traits) | TRAIT_AT_OFFSET) \
    MOVE(File_##verb##_all, op, (traits) | TRAIT_COLLECTIVE) \
    MOVE(File_##verb##_at_all, op, (traits) | TRAIT_AT_OFFSET | TRAIT_COLLECTIVE) \
    MOVE(File_##verb##_shared, op, (traits) | TRAIT_SHARED_POINTER)
#define SPLIT_MOVE(name, op, traits) \
    MOVE(name##_begin, op, (traits) | TRAIT_COLLECTIVE | TRAIT_SPLIT) \
    MPI_WRAPPER(name##_end, ended_split, 0)
#define ALL_MOVES(verb, op) \
    MOVES(verb, op, 0) \
    MOVES(i##verb, op, TRAIT_NONBLOCKING) \
    MOVE(File_##verb##_ordered, op, TRAIT_SHARED_POINTER | TRAIT_COLLECTIVE) \
    SPLIT_MOVE(File_##verb##_all, op, 0) \
    SPLIT_MOVE(File_##verb##_at_all, op, TRAIT_AT_OFFSET) \
    SPLIT_MOVE(File_##verb##_ordered, op, TRAIT_SHARED_POINTER)

MPI_WRAPPER(File_open, opened, 0)
MPI_WRAPPER(File_close, closed, 0)
MPI_WRAPPER(File_delete, deleted, 0)
MPI_WRAPPER(File_sync, changed, OP_MPI_SYNC)
MPI_WRAPPER(File_set_info, changed, OP_MPI_SET_INFO)
MPI_WRAPPER(File_set_atomicity, changed, OP_MPI_SET_ATOMIC)
MPI_WRAPPER(File_set_size, changed, OP_MPI_SET_SIZE)
MPI_WRAPPER(File_preallocate, changed, OP_MPI_PREALLOCATE)
MPI_WRAPPER(File_get_size, changed, OP_MPI_GET_SIZE)
MPI_WRAPPER(File_set_view, viewed, 0)
MPI_WRAPPER(File_seek, sought, false)
MPI_WRAPPER(File_seek_shared, sought, true)
MPI_WRAPPER(File_get_position_shared, unnoted, 0)
ALL_MOVES(write, OP_MPI_WRITE)
ALL_MOVES(read, OP_MPI_READ)
MPI_WRAPPER(Wait, awaited, false)
MPI_WRAPPER(Test, awaited, false)
MPI_WRAPPER(Waitall, awaited, true)
MPI_WRAPPER(Waitany, awaited, true)
MPI_WRAPPER(Waitsome, awaited, true)
MPI_WRAPPER(Testall, awaited, true)
MPI_WRAPPER(Testany, awaited, true)
MPI_WRAPPER(Testsome, awaited, true)
