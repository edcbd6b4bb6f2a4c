/* A setting to try: the variables that it gives the program, and the case that it is. */
#ifndef BENCH_TOOLS_TRY_CANDIDATE_H
#define BENCH_TOOLS_TRY_CANDIDATE_H

#include "bench/case/params/variant.h"
#include "bench/case/results/measurement.h"
#include "bench/case/yaml/document.h"
#include "bench/tools/try/outputs.h"

#define STRIPING_OBSTACLE                                                                       \
    "they would change your output folder for good, also for the runs under the program's own " \
    "settings"

struct candidate {
    const char *name; /* interned */
    bool is_script;
    struct variant variant;
    struct strings environment; /* the program's whole */
    struct strings set, unset;  /* the names of those that are not as ours */
    struct strings left_out;    /* a script's lfs commands */
    const char *hints;   /* what a script's ROMIO_HINTS file held once it was sourced, or NULL */
    struct problem skip; /* why it cannot run here */

    struct measurement *measurement;
    struct changed_parts changed;
    double turn_s;       /* what its last run took, with the work before and after */
    const char *ignored; /* a clause on its settings that nothing reads, or NULL */
    const char *log;     /* of that run */
};

/* The program's own settings. */
void candidate_of_own(struct candidate *candidate);
/* Takes the parameters that variables can set, and fails for a hint that they cannot. */
int candidate_of_variant(const struct variant *variant, struct candidate *candidate,
                         struct problem *problem);
/* Sources the user's file. */
int candidate_of_script(const char *path, struct candidate *candidate, struct problem *problem);
/* After either of those. Makes `folder`, and there sources the lines that would be advised for a
 * variant, or keeps a script's hints. */
int candidate_apply(struct candidate *candidate, const struct node *manifest, const char *folder,
                    struct problem *problem);

/* Lines for a job script. Interned. */
const char *candidate_script(const struct candidate *candidate, const struct node *manifest);
void candidate_free(struct candidate *candidate);

/* Why this parameter cannot be tried on a program, as a clause; NULL if it can. */
const char *candidate_obstacle(enum param_id id);

#endif
