/* `bench doctor`: shows the stack as found, and tries each part of it. */
#ifndef BENCH_TOOLS_DOCTOR_DOCTOR_H
#define BENCH_TOOLS_DOCTOR_DOCTOR_H

#include "bench/case/config/config.h"
#include "bench/case/system/process.h"

/* Prints the findings. `call` is the command line. Sets `problem` if it could not start. */
enum exit_code doctor(const struct settings *given, const struct strings *call,
                      struct problem *problem);

#endif
