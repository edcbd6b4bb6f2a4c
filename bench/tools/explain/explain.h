/* `bench explain`: chooses the cases, runs them under the probes, and tries the remedies. */
#ifndef BENCH_TOOLS_EXPLAIN_EXPLAIN_H
#define BENCH_TOOLS_EXPLAIN_EXPLAIN_H

#include "bench/verdict/explain/explanation.h"

struct explain_request {
    struct strings case_ids; /* or their starts; none for the cases most in need */
    struct where where;
    const struct strings *overrides, *call;
    const char *output; /* NULL for PROFILE_FOLDER in the run's folder */
    bool all, try_remedies;
    bool counts_only; /* run nothing */
    bool here;        /* run, although the run was made elsewhere */
};

/* `all` starts zeroed, and points into `run`. Notes go to standard error. Fails with a skip status
 * if the run has nothing to explain. */
int explain(const struct results *run, const struct explain_request *request,
            struct explanations *all, struct problem *problem);

#endif
