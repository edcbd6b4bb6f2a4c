/* What counting adds to the smallest calls that a stack makes: writes of 256 bytes to a file in the
 * folder given, alternately through the counting pwrite and past it. */
#include "bench/case/system/clock.h"
#include "bench/run/worker/syscalls.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CALLS = 2000, CALL_BYTES = 256, PAIRS = 501 };

typedef ssize_t writer(int fd, const void *bytes, size_t length, off_t offset);

static double seconds_with(writer *write_at, int fd)
{
    static const char bytes[CALL_BYTES];
    double start = clock_now();
    for (off_t call = 0; call < CALLS; call++)
        if (write_at(fd, bytes, CALL_BYTES, 2 * call * CALL_BYTES) != CALL_BYTES)
            abort();
    return clock_now() - start;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    char name[] = "syscall-cost-XXXXXX";
    int fd = argc == 2 && chdir(argv[1]) == 0 ? mkstemp(name) : -1;
    if (fd < 0) {
        fputs("usage: syscall_cost WRITABLE_FOLDER\n", stderr);
        return 2;
    }
    writer *plain;
    *(void **)&plain = dlsym(RTLD_NEXT, "pwrite64");
    syscalls_choose_files(name);
    double ratios[PAIRS], plain_s = 0;
    for (int pair = 0; pair < PAIRS; pair++) {
        double first = seconds_with(pair % 2 ? plain : pwrite, fd);
        double second = seconds_with(pair % 2 ? pwrite : plain, fd);
        ratios[pair] = pair % 2 ? second / first : first / second;
        plain_s += pair % 2 ? first : second;
    }
    unlink(name);
    qsort(ratios, PAIRS, sizeof *ratios, ascending);
    printf("a plain call takes %.0f ns; a counted one %.3f times that (quartiles %.3f and %.3f)\n",
           1e9 * plain_s / PAIRS / CALLS, ratios[PAIRS / 2], ratios[PAIRS / 4],
           ratios[3 * PAIRS / 4]);
    return syscalls_counted().calls != (int64_t)PAIRS * CALLS;
}
