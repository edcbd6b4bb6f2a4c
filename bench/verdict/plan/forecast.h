/* The time and space that one workload needs on one target, at a given size. */
#ifndef BENCH_VERDICT_PLAN_FORECAST_H
#define BENCH_VERDICT_PLAN_FORECAST_H

#include "bench/case/results/result_list.h"
#include "bench/verdict/caveats/caveats.h"
#include "bench/verdict/plan/limits.h"
#include "bench/verdict/safety/safety.h"

#define PLACEMENT_PARAMS \
    PARAM_SET(PARAM_RANKS, PARAM_NODES, PARAM_RANKS_PER_NODE, PARAM_WRITE_RANKS)

/* What a run recorded about a target and the nodes, or NAN. */
struct storage {
    const char *type;
    bool node_local, in_memory;
    double free_bytes;      /* on each node, if node_local */
    const char *limited_by; /* a pool or a quota that leaves only those, or NULL */
    double memory_bytes;    /* of the smallest node */
    double ranks_a_node;    /* that the allocation had room for */
};

/* A tunable's value that failed where another value did the same work. */
struct suspect {
    enum param_id param;
    const struct result *failure;
};

struct suspects {
    struct suspect *items;
    size_t count;
};

struct demand {
    double bytes;
    bool already_stored; /* `bytes` are file bytes, which do not compress again */
    int ranks, nodes;    /* 0 to follow what was measured */
    int copies;
    double capacity_bytes;    /* on each node, if node-local; NAN when not known */
    bool capacity_given;      /* by the user, so that the room which the run saw does not count */
    double ceiling, link;     /* bytes a second of the target and of a node; 0 when not known */
    struct suspects suspects; /* of the whole run */
    struct param_set chosen;  /* the tunables that vary in it */
    const struct safety_basis *basis;
};

enum fit { FIT_NO, FIT_UNKNOWN, FIT_YES };

/* Where no case worked, the numbers are NAN. So is the space for a read of a source. */
struct forecast {
    const struct result *nearest; /* with the chosen tunables, and the size nearest the demand */
    const struct result *failure; /* of any tunables of this scenario, or NULL */
    struct param_set advised;     /* those of its tunables that are worth setting */
    enum clearance clearance;     /* of its tunables, and what must be said with them or NULL */
    const char *check;
    const struct result *refused; /* faster tunables that may not be advised, or NULL; and why */
    const char *refusal;
    int ranks, nodes;
    struct prediction time;
    double unscaled_s;     /* on the nearest measured placement */
    double placement_span; /* the factor of the bounds that comes from other ranks and nodes */
    struct limits limits;
    double least_s;                 /* that the known ceilings allow; NAN without any */
    double ratio;                   /* array bytes over file bytes */
    double space_bytes, need_bytes; /* in all, and against the capacity: a node's, if node-local */
    double capacity_bytes;
    const char *limited_by; /* what leaves only that, or NULL */
    bool striped_narrowly;  /* the target has more room than one output's layout can reach */
    bool node_local;
    bool beyond_memory; /* the output is larger than the memory of its nodes */
    enum fit fit;
    const char *caveats[CAVEAT_COUNT]; /* the detail of each that it has, else NULL */
    double distance;                   /* doublings between the demand and what was measured */
};

/* Fills in the demand's ranks and nodes. */
void place_demand(const struct result_list *cases, const struct storage *storage,
                  struct demand *demand);
/* `cases` ran, and differ only in size and placement. Their tunables are one of `picks` choices,
 * and the demand has been placed. */
struct forecast forecast_tunables(const struct result_list *cases, const struct storage *storage,
                                  const struct demand *demand, int picks);
/* Sets `clearance` and `check` to those of these values. */
void forecast_check(struct forecast *forecast, const char *const *values,
                    const struct demand *demand);

/* It has a time, and its tunables are neither unsafe nor failed anywhere. */
bool forecast_is_usable(const struct forecast *forecast);
/* How many of its caveats have this severity. */
int forecast_count(const struct forecast *forecast, enum severity severity);
/* The bytes that a forecast needs or has room for: "2.00 GiB a node", or "" for NAN. Interned. */
const char *forecast_bytes(const struct forecast *forecast, double bytes);

const struct result *first_failure(const struct result_list *cases);
bool cases_agree(const struct result *a, const struct result *b, struct param_set set);
bool is_direct(const struct result *result);
bool is_write(const struct result *result);
/* Of the user's own file, which has no target and needs no space. */
bool is_source_read(const struct result *result);

#endif
