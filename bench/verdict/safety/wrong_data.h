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
    struct blame *blame; /* kept, since a run may have thousands of settings to judge */
};

void witnesses_add(struct witnesses *cases, struct witness witness);
void witnesses_free(struct witnesses *cases);

/* Adds "io=romio", "hints.cb_nodes=2" and so on, for each tunable that is not at its default. */
void single_settings(const char *const *values, struct strings *settings);
/* Whether this is one of the settings that set a corrupt case apart from the nearest right ones of
 * the same work. If none does, nothing clears any of its settings, and all are to blame: that can
 * cost a gain, but no data. */
bool gave_wrong_data(const struct witnesses *cases, const char *setting);

#endif
