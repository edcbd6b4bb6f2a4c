/* Which settings are to blame for the wrong data of a run. */
#ifndef BENCH_VERDICT_SAFETY_WRONG_DATA_H
#define BENCH_VERDICT_SAFETY_WRONG_DATA_H

#include "bench/case/params/params.h"

struct witness {
    const char *const *values;
    enum status status;
    const char *io_used; /* or NULL */
};

/* Starts zeroed. */
struct witnesses {
    struct witness *items;
    size_t count;
};

/* Adds "io=romio", "hints.cb_nodes=2" and so on, for each tunable that is not at its default. */
void single_settings(const char *const *values, struct strings *settings);
/* Adds those that set a corrupt case apart from the nearest right ones of the same work. If none
 * does, all of its settings are to blame. */
void blame_wrong_data(const struct witnesses *cases, struct strings *blamed);

#endif
