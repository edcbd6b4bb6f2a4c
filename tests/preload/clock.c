/* The monotonic clock of `bench`, as a test steers it. A limit of time can then be generous, and
 * still be reached at once, at the event that the test is about.
 *
 * CLOCK_SKIPS  a file: the clock is ahead by a second for each of its bytes
 * CLOCK_PACE   outside the ranks, a second counts for so many */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static double skipped_seconds(void)
{
    const char *path = getenv("CLOCK_SKIPS");
    struct stat file;
    int callers_errno = errno;
    double seconds = path && stat(path, &file) == 0 ? (double)file.st_size : 0;
    errno = callers_errno;
    return seconds;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (result || clock_id != CLOCK_MONOTONIC ||
        strcmp(program_invocation_short_name, "bench") != 0)
        return result;
    const char *pace = getenv("PMIX_RANK") ? NULL : getenv("CLOCK_PACE");
    double now = (double)tp->tv_sec + 1e-9 * (double)tp->tv_nsec;
    now = now * (pace ? strtod(pace, NULL) : 1) + skipped_seconds();
    *tp = (struct timespec){(time_t)now, (long)(1e9 * (now - (double)(time_t)now))};
    return 0;
}
