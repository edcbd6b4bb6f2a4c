/* Which of a program's outputs get a workload, and stand for the others. */
#ifndef BENCH_TOOLS_RECORD_STAND_IN_H
#define BENCH_TOOLS_RECORD_STAND_IN_H

#include "bench/tools/record/fold.h"

struct stand_in {
    size_t output;
    bool is_equal; /* or only the nearest in size, in a series of files that keeps changing */
};

/* One for each output; those without arrays have none that counts. The caller frees them. */
struct stand_in *choose_stand_ins(const struct output *outputs, size_t count);

#endif
