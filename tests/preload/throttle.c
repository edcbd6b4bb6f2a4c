/* Storage with known limits. Each variable is a rate in MiB/s, for what the ranks of an MPI job
 * write to files whose path starts with THROTTLE_PATH.
 *
 * THROTTLE_RANK    of each rank
 * THROTTLE_NODE    of all the ranks on a host
 * THROTTLE_TARGET  of all ranks
 * THROTTLE_READ    of each rank's reads, from any file in THROTTLE_READ_PATH
 *
 * THROTTLE_STATE   a folder that all ranks see, for the queues that they share */
/* NOLINTBEGIN(clang-diagnostic-reserved-macro-identifier) */
#undef _FILE_OFFSET_BITS /* or each function would be another name for its 64-bit twin */
#undef _TIME_BITS
/* NOLINTEND(clang-diagnostic-reserved-macro-identifier) */
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool lies_in(int fd, const char *variable)
{
    const char *folder = getenv(variable);
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return folder &&
           (getenv("OMPI_COMM_WORLD_RANK") || getenv("PMI_RANK") || getenv("PMIX_RANK")) &&
           readlink(link, path, sizeof path - 1) > 0 && strncmp(path, folder, strlen(folder)) == 0;
}

/* When a call that began at `start` ends under one limit. Those with a `queue` wait their turn. */
static double end_under(const char *variable, const char *queue, double start, ssize_t bytes)
{
    const char *rate = getenv(variable);
    double seconds = rate ? (double)bytes / (1 << 20) / strtod(rate, NULL) : 0, end = 0;
    if (!rate || !queue)
        return start + seconds;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.queue", getenv("THROTTLE_STATE"), queue);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || flock(fd, LOCK_EX) || read(fd, &end, sizeof end) < 0)
        abort();
    end = (end > start ? end : start) + seconds;
    syscall(SYS_pwrite64, fd, &end, sizeof end, 0);
    close(fd);
    return end;
}

static void sleep_until(double end)
{
    struct timespec time = {(time_t)end, (long)(1e9 * (end - (double)(time_t)end))};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL))
        continue;
}

/* The real call's time lies within the delay, so that the rates are exact. */
static ssize_t written(int fd, double start, ssize_t bytes)
{
    char host[72] = "";
    if (bytes <= 0 || !lies_in(fd, "THROTTLE_PATH") || gethostname(host, sizeof host - 1))
        return bytes;
    const double ends[] = {end_under("THROTTLE_RANK", NULL, start, bytes),
                           end_under("THROTTLE_NODE", host, start, bytes),
                           end_under("THROTTLE_TARGET", "all-hosts", start, bytes)};
    for (size_t i = 0; i < sizeof ends / sizeof *ends; i++)
        sleep_until(ends[i]);
    return bytes;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t write(int fd, const void *from, size_t bytes)
{
    double start = now();
    return written(fd, start, syscall(SYS_write, fd, from, bytes));
}

ssize_t pwrite(int fd, const void *from, size_t bytes, off_t offset)
{
    double start = now();
    return written(fd, start, syscall(SYS_pwrite64, fd, from, bytes, offset));
}

ssize_t pwrite64(int fd, const void *from, size_t bytes, off64_t offset)
    __attribute__((alias("pwrite")));

ssize_t pwritev(int fd, const struct iovec *pieces, int count, off_t offset)
{
    double start = now();
    return written(fd, start, syscall(SYS_pwritev, fd, pieces, count, offset, 0));
}

ssize_t pwritev64(int fd, const struct iovec *pieces, int count, off64_t offset)
    __attribute__((alias("pwritev")));

ssize_t pread(int fd, void *into, size_t bytes, off_t offset)
{
    double start = now();
    ssize_t got = syscall(SYS_pread64, fd, into, bytes, offset);
    if (got > 0 && lies_in(fd, "THROTTLE_READ_PATH"))
        sleep_until(end_under("THROTTLE_READ", NULL, start, got));
    return got;
}

ssize_t pread64(int fd, void *into, size_t bytes, off64_t offset) __attribute__((alias("pread")));
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
