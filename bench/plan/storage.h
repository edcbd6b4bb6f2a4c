/* What a run recorded about a target and the nodes. */
#ifndef BENCH_PLAN_STORAGE_H
#define BENCH_PLAN_STORAGE_H

#include "bench/results/result_list.h"

/* What was not recorded is NAN. */
struct storage {
    bool node_local, in_memory;
    double free_bytes;   /* on each node, if node_local */
    double memory_bytes; /* of the smallest node */
    double ranks_a_node; /* that the allocation had room for */
};

/* `cases` all used one target. `record` may be NULL. */
struct storage storage_of(const struct node *manifest, const struct result_list *cases);

#endif
