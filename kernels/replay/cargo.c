#include "kernels/replay/cargo.h"

#include "kernels/base/units.h"
#include "kernels/replay/scratch_files.h"
#include "kernels/replay/values.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Data goes between the order of the file and that of memory in pieces that stay in the cache. */
enum { PIECE_BYTES = 65536, PAGE_BYTES = 4096 };

struct packing {
    const struct cargo *cargo;
    const struct playhead *playhead;
    unsigned char *next; /* in the piece */
};

static unsigned char *in_memory(const struct cargo *cargo, int64_t at)
{
    return cargo->mapping + (at - (int64_t)((uintptr_t)cargo->mapping - (uintptr_t)cargo->address));
}

static void make_run(void *argument, int64_t at, int64_t bytes)
{
    struct packing *packing = argument;
    values_make(packing->playhead->context->seed, packing->playhead->stamp, at, bytes,
                packing->next);
    packing->next += bytes;
}

static void scatter_run(void *argument, int64_t at, int64_t bytes)
{
    struct packing *packing = argument;
    memcpy(in_memory(packing->cargo, at), packing->next, (size_t)bytes);
    packing->next += bytes;
}

static void gather_run(void *argument, int64_t at, int64_t bytes)
{
    struct packing *packing = argument;
    memcpy(packing->next, in_memory(packing->cargo, at), (size_t)bytes);
    packing->next += bytes;
}

static void mark_unread(void *cargo, int64_t at, int64_t bytes)
{
    memset(in_memory(cargo, at), UNREAD_BYTE, (size_t)bytes);
}

static void make_values(const struct cargo *cargo, const struct playhead *playhead)
{
    unsigned char piece[PIECE_BYTES];
    for (int64_t done = 0; done < cargo->bytes; done += PIECE_BYTES) {
        int64_t bytes = size_min(cargo->bytes - done, PIECE_BYTES);
        struct packing packing = {cargo, playhead, piece};
        call_reader_walk(&playhead->reader, done, bytes, make_run, &packing);
        packing.next = piece;
        typemap_walk(cargo->memory, 0, done, bytes, scatter_run, &packing);
    }
}

/* Only the pages that hold data are ever touched, however far apart they lie. */
static int make_room(struct cargo *cargo, int64_t count, struct problem *problem)
{
    int64_t first, past;
    if (!typemap_bounds(cargo->memory, count, &first, &past))
        return FAIL(problem, "a call's buffer is larger than there can be");
    first -= (first % PAGE_BYTES + PAGE_BYTES) % PAGE_BYTES;
    if (past - first >= cargo->mapped_bytes) {
        int64_t bytes = round_up(past - first + (past - first) / 8 + 1, PAGE_BYTES);
        void *mapping = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapping == MAP_FAILED)
            return FAIL(problem, "cannot map the %s that a call's buffer spans",
                        format_bytes((double)bytes).text);
        if (cargo->mapping)
            munmap(cargo->mapping, (size_t)cargo->mapped_bytes);
        cargo->mapping = mapping;
        cargo->mapped_bytes = bytes;
    }
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): as with MPI_BOTTOM, it may point at nothing */
    cargo->address = (void *)((uintptr_t)cargo->mapping - (uintptr_t)first);
    return 0;
}

static void hold(struct typemap **held, struct typemap *type)
{
    typemap_keep(type);
    typemap_release(*held);
    *held = type;
}

/* MPI-IO does not say reliably where a read has met the end of the file. */
static int64_t bytes_to_be_read(const struct playhead *playhead)
{
    const struct indexed_file *file = &playhead->index->files[playhead->file];
    struct stat status;
    if (!playhead->reader.handle->mpi)
        return INT64_MAX;
    if (!(file->uses & USE_CHANGED))
        return file->found;
    return stat(scratch_file_path(playhead->context, playhead->index, playhead->file).text, &status)
               ? 0
               : status.st_size;
}

int cargo_load(struct cargo *cargo, const struct playhead *playhead, struct typemap *memory)
{
    const struct call_reader *reader = &playhead->reader;
    hold(&cargo->memory, memory);
    cargo->bytes = call_reader_moved(reader);
    if (make_room(cargo, reader->call.count, &playhead->context->problem))
        return -1;
    if (call_writes(&reader->call)) {
        make_values(cargo, playhead);
        return 0;
    }
    typemap_walk(memory, 0, 0, cargo->bytes, mark_unread, cargo);
    hold(&cargo->filetype, reader->handle->filetype);
    cargo->displacement = reader->handle->displacement;
    cargo->position = reader->position;
    cargo->file = playhead->file;
    cargo->by_mpiio = reader->handle->mpi;
    cargo->file_alone = playhead_has_file_alone(playhead);
    cargo->file_bytes = playhead->placed && !typemap_overlaps(memory, reader->call.count)
                            ? bytes_to_be_read(playhead)
                            : 0;
    return 0;
}

/* How many of the first bytes a plain read finds too. It goes round the count of system calls. */
static int64_t bytes_as_in_file(const struct packing *packing, int64_t at, int64_t bytes,
                                const unsigned char *values)
{
    const struct playhead *playhead = packing->playhead;
    unsigned char plain[PIECE_BYTES];
    int fd = open(scratch_file_path(playhead->context, playhead->index, packing->cargo->file).text,
                  O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return bytes;
    int64_t got = syscall(SYS_pread64, fd, plain, (size_t)bytes, at), same = 0;
    close(fd);
    while (same < got && plain[same] == values[same])
        same++;
    return same >= got ? bytes : same;
}

/* Of the first bytes, which were not made for this place: how many may rightly be there. */
static int64_t bytes_excused(const struct packing *packing, int64_t at, int64_t bytes,
                             const unsigned char *values)
{
    const struct cargo *cargo = packing->cargo;
    int64_t uses = packing->playhead->index->files[cargo->file].uses;
    if (value_is_loose(*values))
        return 1;
    /* A hole, which another rank may be filling. */
    if (!*values && (!cargo->file_alone || !cargo->by_mpiio))
        return 1;
    if (cargo->by_mpiio)
        return bytes_as_in_file(packing, at, bytes, values);
    return uses & USE_LIBRARY ? 1 : 0;
}

static void check_run(void *argument, int64_t at, int64_t bytes)
{
    struct packing *packing = argument;
    struct kernel_context *context = packing->playhead->context;
    const unsigned char *values = packing->next;
    packing->next += bytes;
    bytes = size_min(bytes, packing->cargo->file_bytes - at);
    for (int64_t done = 0; !context->wrong.status;) {
        done += values_in_place(context->seed, at + done, bytes - done, values + done);
        if (done >= bytes)
            return;
        int64_t excused = bytes_excused(packing, at + done, bytes - done, values + done);
        if (!excused)
            problem_set(&context->wrong, STATUS_CORRUPT, "%s: %s byte %lld",
                        packing->playhead->index->paths.items[packing->cargo->file],
                        !packing->cargo->by_mpiio     ? "the program reads back a wrong"
                        : values[done] == UNREAD_BYTE ? "MPI-IO did not deliver"
                                                      : "MPI-IO misread",
                        (long long)at + done);
        done += excused;
    }
}

void cargo_check(const struct cargo *cargo, const struct playhead *playhead)
{
    unsigned char piece[PIECE_BYTES];
    for (int64_t done = 0; cargo->file_bytes > 0 && done < cargo->bytes; done += PIECE_BYTES) {
        int64_t bytes = size_min(cargo->bytes - done, PIECE_BYTES);
        struct packing packing = {cargo, playhead, piece};
        typemap_walk(cargo->memory, 0, done, bytes, gather_run, &packing);
        packing.next = piece;
        typemap_walk(cargo->filetype, cargo->displacement, cargo->position + done, bytes, check_run,
                     &packing);
    }
}

void cargo_free(struct cargo *cargo)
{
    if (cargo->mapping)
        munmap(cargo->mapping, (size_t)cargo->mapped_bytes);
    typemap_release(cargo->memory);
    typemap_release(cargo->filetype);
    *cargo = (struct cargo){0};
}
