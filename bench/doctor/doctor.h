/* `bench doctor`: shows the stack as found, and tries each part of it. */
#ifndef BENCH_DOCTOR_DOCTOR_H
#define BENCH_DOCTOR_DOCTOR_H

#include "bench/config/config.h"
#include "bench/system/process.h"

/* Prints the findings. `call` is the command line. Sets `problem` if it could not start. */
enum exit_code doctor(const struct settings *given, const struct strings *call,
                      struct problem *problem);

#endif
