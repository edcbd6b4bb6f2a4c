/* The `matrix` and `exclude` of a config, and the cases that they multiply out to. */
#ifndef BENCH_CONFIG_MATRIX_H
#define BENCH_CONFIG_MATRIX_H

#include "bench/config/axis.h"
#include "bench/config/overrides.h"

enum {
    CONFIG_MAX_CASES = 100000, /* before any is excluded or merged */
    CONFIG_MAX_EXCLUDES = 10000,
};

struct case_list {
    struct bench_case *items;
    size_t count;
};

struct matrix;

/* The caller frees `*made` also after a failure. */
int matrix_read(const struct node *root, const struct overrides *overrides,
                const struct value_scope *scope, struct matrix **made, struct problem *problem);
void matrix_add_to_node(const struct matrix *matrix, struct node *root);
void matrix_free(struct matrix *matrix);

bool matrix_sets(const struct matrix *matrix, enum param_id id);
int matrix_expand(const struct matrix *matrix, const struct settings *settings,
                  const struct case_context *context, const bool *striped, struct case_list *cases,
                  struct problem *problem);

#endif
