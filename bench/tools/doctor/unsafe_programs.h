/* Runs the hazards under each component, and says which kinds of program are unsafe. */
#ifndef BENCH_TOOLS_DOCTOR_UNSAFE_PROGRAMS_H
#define BENCH_TOOLS_DOCTOR_UNSAFE_PROGRAMS_H

#include "bench/run/driver/run.h"

/* Adds its trials to the run, and changes the run's settings for them. */
void print_unsafe_programs(struct run *run, const char *target);

#endif
