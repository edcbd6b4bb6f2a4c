/* What differs between the environments of two runs. */
#ifndef BENCH_VERDICT_COMPARE_DIFFERENCES_H
#define BENCH_VERDICT_COMPARE_DIFFERENCES_H

#include "bench/verdict/compare/pairing.h"

#include <stdio.h>

/* Its strings are interned. */
struct difference {
    const char *name; /* a path in run.yaml, such as versions.mpi, or a column of summary.csv */
    const char *before, *after;
};

struct differences {
    struct difference *items; /* the caller frees them */
    size_t count;
    bool recorded; /* both runs have a run.yaml */
};

/* In run.yaml and in what the paired cases ran on. */
struct differences find_differences(const struct results *old_run, const struct results *new_run,
                                    const struct pairs *pairs);
void differences_print(const struct differences *differences, FILE *out);
void differences_add_json(const struct differences *differences, struct text *json,
                          const char *key);

#endif
