/* The runs that a command reads, and their cases that --where leaves. */
#ifndef BENCH_CLI_LOADED_RUNS_H
#define BENCH_CLI_LOADED_RUNS_H

#include "bench/case/results/result_list.h"
#include "bench/cli/command.h"

/* Starts zeroed, but for `where.keeps_inapplicable`. */
struct loaded_runs {
    struct where where;
    struct results *runs;
    struct result_list *cases; /* of each run, once they are selected */
    size_t count;
};

/* Call runs_free either way. */
int runs_load(const struct arguments *arguments, const struct strings *folders,
              struct loaded_runs *loaded, struct problem *problem);
/* Fails if no case of some run is left. */
int runs_select(struct loaded_runs *loaded, struct problem *problem);
void runs_free(struct loaded_runs *loaded);

#endif
