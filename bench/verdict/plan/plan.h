/* The answers of `bench plan`: a row for each workload and target, and which of them to use. */
#ifndef BENCH_VERDICT_PLAN_PLAN_H
#define BENCH_VERDICT_PLAN_PLAN_H

#include "bench/verdict/plan/forecast.h"

#include <stdio.h>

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
    struct forecast drain; /* to the fastest shared target; without `nearest` if there is none */
};

enum advice_verdict { ADVICE_USE, ADVICE_CANNOT_TELL, ADVICE_NO_ROOM, ADVICE_FAILED };

struct advice {
    enum advice_verdict verdict;
    const struct plan_row *row; /* the best one, or the one that comes nearest */
};

struct plan {
    const struct results *results;
    const struct plan_request *request;
    struct plan_row *rows;
    size_t count;
    struct advice *advice; /* for each workload file and source, or one for the whole run */
    size_t advice_count;
    struct param_set workload_shown, tunables_shown; /* those that vary in the run */
    struct suspects suspects;
    struct result_list skipped; /* a case of each target on which nothing ran */
};

/* Fails when no write or read among `cases` worked: call plan_free either
 * way. Targets to drain to are sought in the whole run. */
int plan_make(const struct results *results, const struct result_list *cases,
              const struct plan_request *request, struct plan *plan, struct problem *problem);
void plan_free(struct plan *plan);

/* The table, what its flags mean, and a closing paragraph that says what to do. */
void plan_print(const struct plan *plan, FILE *out);
void plan_print_csv(const struct plan *plan, FILE *out);
void plan_print_json(const struct plan *plan, FILE *out);
/* The object that plan_print_json prints. */
void plan_add_json(const struct plan *plan, struct text *json, const char *key);

/* The bounds of a write and its drain together. */
double plan_least_s(const struct plan_row *row);
double plan_most_s(const struct plan_row *row);
/* It has a time, and its tunables failed nowhere. */
bool plan_is_usable(const struct forecast *forecast);
/* Whether the two do the same work on the same ranks, and so differ in their target. */
bool plan_rivals(const struct plan *plan, const struct forecast *a, const struct forecast *b);

/* The case's target, or "source" for a read of one. Interned. */
const char *target_of(const struct result *result);

/* The bytes of the largest write that worked, or else of the largest read, or 0. */
int64_t largest_planned_size(const struct result_list *cases);

/* What a target can take and how fast, as measured. */
struct target_summary {
    const char *name, *fs_type;
    double capacity_bytes; /* on each node, if node-local; NAN when not known */
    bool node_local, in_memory;
    const struct result *write, *read; /* the most telling that worked, or NULL */
    bool cached;                       /* memory may explain one of those two times */
};

/* One for each target on which a write or a read ran. The caller frees `*summaries`. */
size_t target_summaries(const struct results *results, const struct result_list *cases,
                        struct target_summary **summaries);

#endif
