/* A fuzz target, as libFuzzer drives it. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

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

#endif
