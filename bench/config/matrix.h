/* The `matrix` and `exclude` of a config, checked but not yet multiplied out. */
#ifndef BENCH_CONFIG_MATRIX_H
#define BENCH_CONFIG_MATRIX_H

#include "bench/config/axis.h"
#include "bench/config/overrides.h"

/* One mapping of parameters, in the order of their ids. */
struct block {
    struct axis *axes;
    size_t count;
    const char *origin;
    int line;
};

struct block_list {
    struct block *items;
    size_t count;
};

struct matrix {
    struct block_list blocks, excludes;
};

/* The caller frees `matrix` also after a failure. */
int matrix_read(const struct node *root, const struct overrides *overrides,
                const struct value_scope *scope, struct matrix *matrix, struct problem *problem);
void matrix_add_to_node(const struct matrix *matrix, struct node *root);
void matrix_free(struct matrix *matrix);

/* NULL when the block does not name the parameter. */
const struct axis *block_axis(const struct block *block, enum param_id id);
/* Puts the block's place and `key` before the problem's cause, and returns -1. */
int block_blame(const struct block *block, const char *key, struct problem *problem);
/* Fails when the matrix, up to and with `block`, has too many combinations. */
int block_check_total(const struct block *block, int64_t total, struct problem *problem);

#endif
