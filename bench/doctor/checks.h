/* A tiny verified run for each part of the stack. */
#ifndef BENCH_DOCTOR_CHECKS_H
#define BENCH_DOCTOR_CHECKS_H

#include "bench/driver/variant.h"

struct check {
    const char *part; /* "io romio"; interned */
    struct measurement *measurement;
    bool optional;      /* needs hardware or a library that many machines lack */
    const char *advice; /* for when it does not work */
};

struct checks {
    struct check *items;
    size_t count;
};

/* Adds their cases to the run. The caller frees `checks->items`. */
void checks_plan(struct run *run, struct checks *checks);
/* Returns how many parts that should work do not. */
size_t checks_print(const struct checks *checks, const char *folder, FILE *out);

#endif
