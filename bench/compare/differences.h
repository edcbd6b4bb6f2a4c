/* What differs between the environments of two runs. */
#ifndef BENCH_COMPARE_DIFFERENCES_H
#define BENCH_COMPARE_DIFFERENCES_H

#include "bench/compare/comparison.h"

#include <stdio.h>

/* Prints a paragraph: the differences in run.yaml, and in what the paired cases ran on. */
void print_changes(const struct results *old_run, const struct results *new_run,
                   const struct comparison *comparison, FILE *out);

#endif
