/* What run.yaml keeps of the hazard check, and of a recorded program. */
#ifndef BENCH_VERDICT_SAFETY_OUTCOMES_H
#define BENCH_VERDICT_SAFETY_OUTCOMES_H

#include "bench/case/params/param_set.h"
#include "bench/case/yaml/document.h"
#include "kernels/hazard/hazards.h"

/* The parameters that a job script can set, and under which the hazards run. */
struct param_set script_params(void);

/* Where the hazards run. */
struct check_site {
    const char *target;
    int ranks;
};

/* Hazards that have yet to run under some settings. */
struct wanted_check {
    struct check_site site;
    const char *values[PARAM_COUNT];
    unsigned hazards;
    bool insists; /* on races that have passed once, with many more tries */
};

/* Sets of hazards. One that is in none has not been run to its end. */
struct hazard_outcomes {
    unsigned passed, failed;
    unsigned absent; /* this build lacks its library */
    unsigned insisted;
    const char *io_used; /* or NULL */
    bool unfinished;     /* a check of these settings has once ended early */
};

/* Of the script's parameters among `values`. */
struct hazard_outcomes outcomes_find(const struct node *manifest, struct check_site site,
                                     const char *const *values);
/* A failure stays, whatever a later try finds. STATUS_SKIPPED stands for an absent library. */
void outcomes_put(struct node *manifest, const struct wanted_check *ran, enum hazard_id hazard,
                  enum status status, const char *io_used);
void outcomes_put_unfinished(struct node *manifest, struct check_site site,
                             const char *const *values, const char *cause);

/* What the recording behind a run shows of its program. */
struct program_traits {
    bool recorded;
    bool known;     /* an old recording does not show what the program does */
    unsigned uses;  /* the hazards that it may meet: all, unless known */
    const char *io; /* the MPI-IO that it had, or NULL */
};

struct program_traits program_traits_find(const struct node *manifest);
void program_traits_put(struct node *manifest, const struct program_traits *traits);

#endif
