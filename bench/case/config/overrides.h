/* The KEY=VALUE words of --set, as the YAML that they stand for. */
#ifndef BENCH_CASE_CONFIG_OVERRIDES_H
#define BENCH_CASE_CONFIG_OVERRIDES_H

#include "bench/case/params/params.h"
#include "bench/case/yaml/document.h"

/* What replaces the axes of every block of the matrix. Starts zeroed. */
struct overrides {
    struct node *axes[PARAM_COUNT];
    /* Under the KEY of each `hints.KEY=...` and its like: a list of mappings of that one entry. */
    struct node *entries[PARAM_COUNT];
};

/* Puts a setting into `root`, and a parameter into `overrides`. A later word wins. */
int overrides_add(const char *word, struct node *root, struct overrides *overrides,
                  struct problem *problem);
void overrides_free(struct overrides *overrides);

#endif
