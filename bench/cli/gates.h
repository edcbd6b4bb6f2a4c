/* The gates' options, which `compare` and `history` share. */
#ifndef BENCH_CLI_GATES_H
#define BENCH_CLI_GATES_H

#include "bench/cli/command.h"
#include "bench/verdict/compare/gate.h"

/* clang-format off */
#define GATE_OPTIONS \
    {"fail-slower", "SHARE", "exit 1 on wrong data, a new failure or skip, or a slowdown beyond this: 10%", false}, \
    {"fail-below", "RATE", "exit 1 if a case fails, or is slower than this: 500MiB/s", false}, \
    {"fail-unclear", NULL, "exit 1 also where the measurements cannot tell", false}, \
    {"junit", "FILE", "write the gates' checks as JUnit XML", false}
/* clang-format on */

/* Leaves `*share` alone when the option was not given. */
int option_share(const struct arguments *arguments, const char *name, double *share,
                 struct problem *problem);
int gates_parse(const struct arguments *arguments, struct gates *gates, struct problem *problem);
/* Fails when a gate would judge a run whose summary has lost cases. */
int gates_check_run(const struct gates *gates, const struct results *run, struct problem *problem);
/* Prints the gate's sentence on `prose`, writes the JUnit file and returns the exit code. */
int gates_finish(const struct arguments *arguments, const struct gates *gates,
                 const struct checks *checks, FILE *prose, struct problem *problem);

#endif
