/* A config: its settings, and the matrix from which its cases come. */
#ifndef BENCH_CASE_CONFIG_CONFIG_H
#define BENCH_CASE_CONFIG_CONFIG_H

#include "bench/case/config/axis_values.h"

enum {
    CONFIG_MAX_MIB = 1,
    CONFIG_MAX_CASES = 100000, /* before any is excluded or merged */
    CONFIG_MAX_EXCLUDES = 10000,
};

/* One mapping of parameters, in the order of their ids. */
struct block {
    struct axis *axes;
    size_t count;
    struct node place;
};

struct block_list {
    struct block *items;
    size_t count;
};

struct config {
    struct settings settings;
    struct block_list matrix, excludes;
};

struct case_list {
    struct bench_case *items;
    size_t count;
};

/* `path` may be NULL. `overrides` are the KEY=VALUE words of --set, or NULL. A failure leaves
 * nothing to free. */
int config_load(const char *path, const struct strings *overrides, struct config *config,
                struct problem *problem);
/* The same from a tree, which stays the caller's. Paths may start beside the root's origin. */
int config_from_node(const struct node *root, const struct strings *overrides,
                     struct config *config, struct problem *problem);
/* Every setting and axis, in a form from which config_from_node makes the same cases
 * in a run's folder. */
struct node *config_to_node(const struct config *config);
/* A config tree with these settings that expands to exactly these cases. */
struct node *config_node_of_cases(const struct settings *settings, const struct bench_case *cases,
                                  size_t count);
void config_free(struct config *config);

/* Multiplies the matrix out, without excluded cases and with equal ones merged. `striped` has a
 * flag for each target. The caller frees `cases->items`. */
int config_expand(const struct config *config, int max_ranks, int max_nodes, const bool *striped,
                  struct case_list *cases, struct problem *problem);

/* Whether any part of the matrix names the parameter. */
bool config_sets(const struct config *config, enum param_id id);

/* NULL when the block does not name the parameter. */
const struct axis *block_axis(const struct block *block, enum param_id id);
/* Fails when the matrix, up to and with `block`, has too many combinations. */
int block_check_total(const struct block *block, int64_t total, struct problem *problem);
void blocks_free(struct block_list *blocks);

#endif
