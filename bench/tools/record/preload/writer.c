/* Plain writes, since a mapped file would end the program with SIGBUS when its disk fills. */
#include "bench/tools/record/preload/writer.h"

#include "kernels/base/checked.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { BUFFER_BYTES = 65536, KNOWN_REGIONS = 8192 };
/* Early flushes may take this long, and a hundredth of the time in I/O. */
enum { FREE_FLUSH_NS = 200000, FLUSH_SHARE = 100 };

static struct {
    int fd;
    struct stat identity;
    int64_t written, allowance_ns;
    size_t used;
} out = {.fd = -1, .allowance_ns = FREE_FLUSH_NS};
static unsigned char buffer[BUFFER_BYTES];
static int64_t known_regions[KNOWN_REGIONS];

int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The program may have closed our descriptor and opened a file of its own under that number, and a
 * write past its limit on file sizes would raise SIGXFSZ. */
static bool may_write(int64_t end)
{
    struct stat now;
    struct rlimit limit;
    return end <= NOTES_MAX_MIB * MIB && fstat(out.fd, &now) == 0 &&
           now.st_ino == out.identity.st_ino && now.st_dev == out.identity.st_dev &&
           getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)end <= limit.rlim_cur;
}

void writer_flush(void)
{
    size_t done = 0;
    if (out.fd >= 0 && !may_write(out.written + (int64_t)out.used))
        out.fd = -1;
    while (out.fd >= 0 && done < out.used) {
        ssize_t count = write(out.fd, buffer + done, out.used - done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            out.fd = -1;
    }
    out.written += (int64_t)done;
    out.used = 0;
}

void writer_flush_if_cheap(int64_t call_ns)
{
    out.allowance_ns += call_ns / FLUSH_SHARE;
    if (out.allowance_ns <= 0)
        return;
    int64_t start = now_ns();
    writer_flush();
    out.allowance_ns -= now_ns() - start;
}

static void add_byte(unsigned char byte)
{
    if (out.used == BUFFER_BYTES)
        writer_flush();
    buffer[out.used++] = byte;
}

static void add_text(const char *text)
{
    while (*text)
        add_byte((unsigned char)*text++);
}

void writer_add_number(int64_t number)
{
    uint64_t bits = number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1;
    for (; bits > 127; bits >>= 7)
        add_byte((unsigned char)(bits | 128));
    add_byte((unsigned char)bits);
}

void writer_open(const char *folder)
{
    char path[PATH_MAX];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (snprintf(path, sizeof path, "%s/" NOTES_FOLDER "/%012ld.%09ld-XXXXXX", folder,
                 (long)now.tv_sec, now.tv_nsec) >= (int)sizeof path)
        return;
    out.fd = mkostemp(path, O_CLOEXEC);
    if (out.fd >= 0 && fstat(out.fd, &out.identity) != 0)
        out.fd = -1;
    add_text(NOTES_MAGIC);
}

void note(enum note_kind kind, const int64_t *numbers, size_t count, const char *text)
{
    writer_add_number(kind);
    writer_add_number((int64_t)count);
    for (size_t i = 0; i < count; i++)
        writer_add_number(numbers[i]);
    writer_add_number((int64_t)strlen(text));
    add_text(text);
}

void writer_end(const char *why)
{
    note(NOTE_END, NULL, 0, why);
    writer_flush();
}

int64_t note_region(bool (*list)(struct listing *, void *), void *argument)
{
    struct listing first = {.hash = 1}, second = {.hash = 1, .writing = true};
    if (!list(&first, argument))
        return 0;
    int64_t id = (int64_t)(first.hash >> 2) + 1, *known = &known_regions[id % KNOWN_REGIONS];
    if (*known == id)
        return id;
    *known = id;
    writer_add_number(NOTE_REGION);
    writer_add_number(1 + first.count);
    writer_add_number(id);
    if (!list(&second, argument) || second.count != first.count)
        out.fd = -1;
    writer_add_number(0);
    return id;
}
