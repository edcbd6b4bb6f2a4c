/* The user's files that a run depends on. Its folder keeps copies of workloads and maps, and its
 * run.yaml has a fingerprint of each of them, and of each sample and source. */
#ifndef BENCH_CASE_RESULTS_INPUTS_H
#define BENCH_CASE_RESULTS_INPUTS_H

#include "bench/case/config/config.h"

/* Records and copies the files of one case, or of a whole config, unless the manifest has them. */
int inputs_keep(const char *const values[PARAM_COUNT], const char *folder, struct node *manifest,
                struct problem *problem);
int inputs_keep_config(const struct config *config, const char *folder, struct node *manifest,
                       struct problem *problem);
/* Fails if a sample or a source is no longer what the run began with. */
int inputs_check(const struct node *manifest, struct problem *problem);

#endif
