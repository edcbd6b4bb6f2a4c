/* A tuned case, as what to paste into a job script and a program. */
#ifndef BENCH_SEARCH_RECIPE_H
#define BENCH_SEARCH_RECIPE_H

#include "bench/search/variant.h"

/* Prints it, and writes tuned.yaml and, for ROMIO, romio-hints.txt into the run's folder. */
void recipe_print(struct run *run, const struct bench_case *original, const struct record *tuned,
                  FILE *out);

#endif
