/* A tuned case, as what to paste into a job script and a program. */
#ifndef BENCH_TUNE_INSTRUCTIONS_H
#define BENCH_TUNE_INSTRUCTIONS_H

#include "bench/driver/variant.h"

/* Prints it, and writes tuned.yaml and, for ROMIO, romio-hints.txt into the run's folder. */
void instructions_print(struct run *run, const struct bench_case *original,
                        const struct measurement *tuned, FILE *out);

#endif
