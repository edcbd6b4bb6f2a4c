/* Files are reached by bare system calls, which neither we nor a profiler take for the program's,
 * and opened for each write, since the program may close any descriptor. */
#include "bench/tools/record/preload/writer.h"

#include "bench/tools/record/notes.h"
#include "kernels/base/checked.h"
#include "kernels/replay/note.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

struct tail *tail;

static char tail_path[PATH_MAX];
static bool tail_is_mapped;
static struct {
    char path[PATH_MAX];
    size_t used;
    bool open;
} outs[JOURNALS];

/* A longer file would raise SIGXFSZ. */
static bool may_grow_to(int64_t length)
{
    struct rlimit limit;
    errno = EFBIG;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)length <= limit.rlim_cur;
}

static int open_bare(const char *path, int flags)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CREAT | O_CLOEXEC, 0666);
}

static bool write_at(const char *path, const void *bytes, size_t length, int64_t offset)
{
    int fd = may_grow_to(offset + (int64_t)length) ? open_bare(path, O_WRONLY) : -1;
    size_t done = 0;
    while (fd >= 0 && done < length) {
        long count = syscall(SYS_pwrite64, fd, (const char *)bytes + done, length - done,
                             offset + (int64_t)done);
        if (count == 0 || (count < 0 && errno != EINTR))
            break;
        done += count > 0 ? (size_t)count : 0;
    }
    return fd >= 0 && syscall(SYS_close, fd) == 0 && done == length;
}

static void flush(enum journal_id id)
{
    struct journal *journal = &tail->journals[id];
    int error = errno;
    bool full = journal->flushed >= NOTES_MAX_MIB * MIB;
    outs[id].open =
        !full && write_at(outs[id].path, journal->bytes, outs[id].used, journal->flushed);
    journal->lost = !outs[id].open;
    if (outs[id].open) {
        journal->flushed += (int64_t)outs[id].used;
        outs[id].used = 0;
    } else if (id == JOURNAL_CALLS && full) {
        snprintf(tail->obstacle, sizeof tail->obstacle, "a rank's calls took more than %d MiB",
                 NOTES_MAX_MIB);
    } else if (id == JOURNAL_CALLS) {
        snprintf(tail->obstacle, sizeof tail->obstacle, "its calls could not be written: %m");
    }
    errno = error;
}

static bool has_room(enum journal_id id, size_t bytes)
{
    if (outs[id].open && outs[id].used + bytes > JOURNAL_BYTES)
        flush(id);
    return outs[id].open;
}

void journal_add(enum journal_id id, int64_t number)
{
    unsigned char *bytes = tail->journals[id].bytes;
    if (has_room(id, NOTE_NUMBER_BYTES))
        outs[id].used = (size_t)(note_encode_number(bytes + outs[id].used, number) - bytes);
}

static void add_text(enum journal_id id, const char *text)
{
    while (*text && has_room(id, 1))
        tail->journals[id].bytes[outs[id].used++] = (unsigned char)*text++;
    atomic_signal_fence(memory_order_seq_cst);
    if (outs[id].open)
        tail->journals[id].whole = tail->journals[id].flushed + (int64_t)outs[id].used;
}

void journal_end_note(enum journal_id id, const char *text)
{
    journal_add(id, (int64_t)strlen(text));
    add_text(id, text);
}

bool journal_is_open(enum journal_id id)
{
    return outs[id].open;
}

void journal_close(enum journal_id id)
{
    outs[id].open = false;
    tail->journals[id].lost = true;
}

static void *map_memory(void *place, int flags)
{
    return mmap(place, sizeof *tail, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
                -1, 0);
}

/* The descriptor stays open: on NFS, it is its closing that sends the pages. Some file systems map
 * nothing for writing, and there the tail is saved only at an orderly end. */
static bool map_tail(void)
{
    int fd = may_grow_to(sizeof *tail) ? open_bare(tail_path, O_RDWR | O_EXCL) : -1;
    if (fd < 0 || !write_at(tail_path, TAIL_MAGIC, sizeof TAIL_MAGIC, 0) ||
        syscall(SYS_ftruncate, fd, sizeof *tail))
        return false;
    void *memory = mmap(NULL, sizeof *tail, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    tail_is_mapped = memory != MAP_FAILED;
    if (!tail_is_mapped && (memory = map_memory(NULL, 0)) == MAP_FAILED)
        return false;
    tail = memory;
    return true;
}

bool writer_survive_fault(const void *address)
{
    if (!tail || (uintptr_t)address - (uintptr_t)tail >= sizeof *tail)
        return false;
    outs[JOURNAL_CALLS].open = outs[JOURNAL_NOTES].open = false;
    return map_memory(tail, MAP_FIXED) != MAP_FAILED;
}

static bool name_file(char path[PATH_MAX], const char *folder, const char *part, const char *name,
                      const char *suffix)
{
    return snprintf(path, PATH_MAX, "%s/%s/%s%s", folder, part, name, suffix) < PATH_MAX;
}

bool writer_open(void)
{
    const char *folder = getenv(NOTES_VARIABLE);
    char name[64], *notes = outs[JOURNAL_NOTES].path;
    struct timespec now;
    unsigned draw = 0;
    clock_gettime(CLOCK_REALTIME, &now);
    if (!folder || getrandom(&draw, sizeof draw, GRND_NONBLOCK) < 0)
        draw = (unsigned)getpid();
    snprintf(name, sizeof name, "%012ld.%09ld-%06x", (long)now.tv_sec, now.tv_nsec,
             draw & 0xffffff);
    if (!folder || !name_file(tail_path, folder, TAILS_FOLDER, name, "") ||
        !name_file(outs[JOURNAL_CALLS].path, folder, TAILS_FOLDER, name, TAIL_CALLS_SUFFIX) ||
        !map_tail())
        return false;
    outs[JOURNAL_CALLS].open = true;
    /* Only a recording that is to have a model has that folder. */
    outs[JOURNAL_NOTES].open = name_file(notes, folder, NOTES_FOLDER, "", "") &&
                               access(notes, F_OK) == 0 &&
                               name_file(notes, folder, NOTES_FOLDER, name, "");
    return true;
}

void writer_begin(void)
{
    strcpy(tail->magic, TAIL_MAGIC);
    add_text(JOURNAL_CALLS, CALLS_MAGIC);
    add_text(JOURNAL_NOTES, NOTES_MAGIC);
}

void writer_finish(void)
{
    if (!tail_is_mapped)
        write_at(tail_path, tail, sizeof *tail, 0);
}
