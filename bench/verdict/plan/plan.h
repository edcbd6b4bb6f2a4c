/* The answers of `bench plan`: a row for each workload and target, and which of them to use. */
#ifndef BENCH_VERDICT_PLAN_PLAN_H
#define BENCH_VERDICT_PLAN_PLAN_H

#include "bench/verdict/plan/forecast.h"

/* What the user knows of a target. */
struct target_limits {
    const char *target; /* interned */
    int64_t quota;      /* bytes; -1 when not given */
    double ceiling;     /* bytes a second; 0 when not given */
};

struct plan_request {
    int64_t bytes, reserved_memory;
    int ranks, nodes; /* 0 to follow what was measured */
    int copies;
    double every_s; /* NAN when not given */
    double link;    /* of each node, in bytes a second; 0 when not given */
    struct target_limits *limits;
    size_t limit_count;
};

struct plan_row {
    struct forecast forecast;
    struct forecast drain; /* the copy to a shared target; without `nearest` if there is none */
};

enum plan_verdict { PLAN_USE, PLAN_CANNOT_TELL, PLAN_NO_ROOM, PLAN_FAILED };
/* Whether a write and its drain end before the next output. */
enum pace { PACE_KEPT, PACE_DOUBTFUL, PACE_LOST };

/* Whether to write to node-local storage and copy, or else why to write to the shared target. */
enum staging {
    STAGING_PAYS,
    STAGING_NO_ROOM,
    STAGING_DOUBTFUL,
    STAGING_LAGS,
    STAGING_NO_SURE_GAIN
};

/* The run that would narrow the bounds. What it need not change is 0. */
struct further_run {
    double bytes;
    int ranks, nodes, rounds;
};

/* What to do. plan_wording.h only renders it. */
struct plan_advice {
    enum plan_verdict verdict;
    const struct plan_row *row;             /* the best one, or the one that comes nearest */
    const struct plan_row *staged, *direct; /* the two ways, of which `row` is one; or NULL */
    enum staging staging;
    const struct plan_row *stranded; /* a faster local one whose files could not be copied away */
    enum pace pace;
    const char *check; /* what must be said with the settings that it names, or NULL */
    struct further_run further;
    const struct forecast **rivals; /* the other targets that have no room, or may be as fast */
    size_t rival_count;
};

struct plan {
    const struct results *results;
    const struct plan_request *request;
    struct plan_row *rows;
    size_t count;
    struct plan_advice *advice; /* for each workload file and source, or one for the whole run */
    size_t advice_count;
    struct param_set workload_shown, tunables_shown; /* those that vary in the run */
    struct suspects suspects;
    struct safety_basis basis;
    struct result_list skipped; /* a case of each target on which nothing ran */
};

/* Fails when no write or read among `cases` worked: call plan_free either
 * way. Targets to drain to are sought in the whole run. */
int plan_make(const struct results *results, const struct result_list *cases,
              const struct plan_request *request, struct plan *plan, struct problem *problem);
/* The last step of plan_make, once the rows are there. */
void plan_advise(struct plan *plan);
void plan_free(struct plan *plan);

/* Whether its files are copied to a shared target that has room for them. */
bool is_staged(const struct plan_row *row);
/* The case's target, or "source" for a read of one. Interned. */
const char *target_of(const struct result *result);

/* The bytes of the largest write that worked, or else of the largest read, or 0. */
int64_t largest_planned_size(const struct result_list *cases);

/* What a target can take and how fast, as measured. */
struct target_summary {
    const char *name, *fs_type;
    double capacity_bytes;  /* on each node, if node-local; NAN when not known */
    const char *limited_by; /* a pool or a quota that leaves only those, or NULL */
    bool node_local, in_memory;
    const struct result *write, *read; /* the most telling that worked, or NULL */
    bool cached;                       /* memory may explain one of those two times */
};

/* One for each target on which a write or a read ran. The caller frees `*summaries`. */
size_t target_summaries(const struct results *results, const struct result_list *cases,
                        struct target_summary **summaries);

#endif
