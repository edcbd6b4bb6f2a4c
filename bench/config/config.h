/* A config: its settings, and the matrix from which its cases come. */
#ifndef BENCH_CONFIG_CONFIG_H
#define BENCH_CONFIG_CONFIG_H

#include "bench/case/case.h"
#include "bench/yaml/document.h"

#include <stdio.h>

enum {
    CONFIG_MAX_MIB = 1,
    CONFIG_MAX_CASES = 100000, /* before any is excluded or merged */
    CONFIG_MAX_EXCLUDES = 10000,
    CONFIG_MAX_TARGETS = 256,
    CONFIG_MAX_VALUE_BYTES = 16384,
};

struct target {
    const char *name;
    const char *path;    /* absolute, with ~ and variables expanded; as written when `missing` */
    const char *missing; /* why there is no path, such as "$SCRATCH is not set"; or NULL */
};

/* Strings are interned. */
struct settings {
    const char *name;
    struct target *targets;
    size_t target_count;
    int rounds, repetitions, warmup;
    bool verify, isolate, oversubscribe;
    int64_t seed;
    double timeout_s, budget_s, precision; /* 0 when not set */
    struct strings launcher; /* "auto", "srun", "mpirun", or the words of a template */
    struct strings launcher_args;
};

struct config {
    struct settings settings;
    struct matrix *matrix;
};

struct case_list {
    struct bench_case *items;
    size_t count;
};

/* `path` may be NULL. `overrides` are the KEY=VALUE words of --set, or NULL. A failure leaves
 * nothing to free. */
int config_load(const char *path, const struct strings *overrides, struct config *config,
                struct problem *problem);
/* The same from a tree, which stays the caller's. */
int config_from_node(const struct node *root, const struct strings *overrides,
                     struct config *config, struct problem *problem);
/* Every setting and axis, in a form from which config_from_node makes the same cases. */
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
/* NULL when there is none of that name. */
const struct target *settings_target(const struct settings *settings, const char *name);
/* Lists the settings, each with its default and meaning. */
void settings_print_help(FILE *out);

#endif
