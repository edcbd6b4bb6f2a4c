/* A tuned case, as what to do in a job script and in a program. */
#ifndef BENCH_TOOLS_TUNE_INSTRUCTIONS_H
#define BENCH_TOOLS_TUNE_INSTRUCTIONS_H

#include "bench/run/driver/trials.h"

/* Writes settings`suffix`.sh into the run's folder, and romio-hints`suffix`.txt if it needs one. */
void write_settings(struct run *run, const struct bench_case *original,
                    const struct measurement *tuned, const char *suffix);
/* The same, and prints the instructions, and writes the case as tuned`suffix`.yaml. */
void give_instructions(struct run *run, const struct bench_case *original,
                       const struct measurement *tuned, const char *suffix);

#endif
