/* The options that describe an output to plan for, which `plan` and `plot` share. */
#ifndef BENCH_CLI_PLAN_H
#define BENCH_CLI_PLAN_H

#include "bench/cli/command.h"
#include "bench/verdict/plan/plan.h"

/* clang-format off */
#define PLAN_OPTIONS \
    {"size", "BYTES", "the array bytes of one output, before compression: 2TiB", false}, \
    {"ranks", "N", "the ranks that write it (default: a row for each measured count)", false}, \
    {"nodes", "N", "the nodes that they run on", false}, \
    {"every", "TIME", "the interval between outputs: 30m", false}, \
    {"copies", "N", "outputs kept, besides the one being written (default 1)", false}, \
    {"capacity", "TARGET=BYTES", "a quota, in place of the free space; may be repeated", true}, \
    {"reserve-memory", "BYTES", "memory on each node that files on tmpfs may not take", false}, \
    {"ceiling", "TARGET=RATE", "the most that a target can take: 40GB/s; may be repeated", true}, \
    {"link", "RATE", "the most that a node's link can carry: 100Gbit/s", false}
/* clang-format on */

/* `results` has the targets that the options may name. Free `request->limits` even on failure. */
int read_plan_request(const struct arguments *arguments, const struct results *results,
                      struct plan_request *request, struct problem *problem);

#endif
