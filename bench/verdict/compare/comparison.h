/* The verdicts of `bench compare` on pairs of cases. */
#ifndef BENCH_VERDICT_COMPARE_COMPARISON_H
#define BENCH_VERDICT_COMPARE_COMPARISON_H

#include "bench/case/stats/contrast.h"
#include "bench/verdict/compare/gate.h"
#include "bench/verdict/compare/pairing.h"

struct compare_request {
    int axis;             /* or NO_AXIS, between runs */
    const char *key;      /* of a mapping, to compare by that key alone; or NULL */
    const char *baseline; /* NULL for the first value that has partners */
    bool best;
    bool other_mpi; /* the runs are from different MPI libraries */
    double limit;   /* --fail-slower, as a share; 0 for no gate */
    double drift;   /* between runs, as a share; below 0 to derive it from the noise */
};

struct finding {
    const struct result *baseline, *other;
    int baseline_picks, other_picks;
    const char *values[PARAM_COUNT]; /* the other's, or the baseline's where those are empty */
    struct contrast contrast;        /* of bandwidths, or of times where there are no bytes */
    int rounds_needed;               /* to settle an unclear verdict, or 0 */
    bool stands_alone;               /* the verdict holds even allowing for the number of pairs */
    enum gate gate;
    bool rounds_would_tell; /* a gate that cannot tell could, given enough rounds */
};

struct comparison {
    struct compare_request request;
    const char *old_folder, *new_folder; /* set by the caller; NULL inside one run */
    struct finding *findings;
    size_t count;
    struct param_set shown;      /* the parameters that tell the findings apart */
    struct result_list skipped;  /* cases whose pair is left out for that reason */
    struct result_list unpaired; /* cases that ran, and have no partner */
    /* Among those, between runs: old ones whose Lustre is gone, and new ones that failed. */
    struct result_list lost, failing;
};

/* `comparison` starts zeroed. Both fail when there are no pairs: call comparison_free either way.
 */
int compare_within(const struct result_list *cases, const struct compare_request *request,
                   struct comparison *comparison, struct problem *problem);
int compare_between(const struct result_list *old_cases, const struct result_list *new_cases,
                    const struct compare_request *request, struct comparison *comparison,
                    struct problem *problem);
void comparison_free(struct comparison *comparison);

/* Whether the sides are alike but for the content of a workload or map of the same name. */
bool input_has_changed(const struct finding *finding);
/* None, or its one axis. */
struct axes request_axes(const struct compare_request *request);
/* The side's value on the axis, or its run's folder. */
const char *side_name(const struct comparison *comparison, const struct finding *finding,
                      bool baseline);
/* "ranks (1, 2), io (ompio, romio)", for a message. Interned. */
const char *describe_axes(const struct result_list *cases, struct param_set axes);

#endif
