/* A fuzz target, as libFuzzer drives it. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "bench/case/system/scratch.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts, so that libFuzzer keeps the input. */
#define REQUIRE(condition, detail)                                                             \
    do {                                                                                       \
        if (!(condition)) {                                                                    \
            dprintf(STDERR_FILENO, "%s:%d: %s is false: %s\n", __FILE__, __LINE__, #condition, \
                    detail);                                                                   \
            abort();                                                                           \
        }                                                                                      \
    } while (0)

/* The process's own folder, by a name that is the same in every run. Names are hashed, so a random
 * one would change the coverage, and with it the inputs that follow. */
#define FUZZ_FOLDER "/proc/self/fd/99"
enum { FUZZ_FOLDER_FD = 99 };

static char fuzz_folder[] = "/dev/shm/bench-fuzz-XXXXXX";

static inline void remove_fuzz_folder(void)
{
    scratch_remove(fuzz_folder);
}

static inline void make_fuzz_folder(void)
{
    static bool made;
    if (made)
        return;
    made = true;
    REQUIRE(mkdtemp(fuzz_folder), fuzz_folder);
    atexit(remove_fuzz_folder);
    int fd = open(fuzz_folder, O_RDONLY | O_DIRECTORY);
    REQUIRE(dup2(fd, FUZZ_FOLDER_FD) == FUZZ_FOLDER_FD && close(fd) == 0, fuzz_folder);
}

#endif
