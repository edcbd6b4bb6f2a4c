/* Finding the measurements that are nearest to a planned size and placement. */
#ifndef BENCH_PLAN_SIZES_H
#define BENCH_PLAN_SIZES_H

#include "bench/plan/storage.h"

/* The sizes at which one choice of tunables worked in one placement. */
struct series {
    struct result_list cases; /* by rising size */
    double ranks, nodes;      /* as measured */
    double wanted_ranks, wanted_nodes;
    double growth; /* of the ranks that share the storage, from measured to wanted */
};

/* The ok cases, by rising size. Of several shapes with the same bytes, the slowest is kept. */
struct result_list working_sizes(const struct result_list *cases);
const struct result *nearest_size(const struct result_list *sizes, double bytes);

/* Sets all but `cases`. A wanted count of 0 follows from the other, or from `example`. */
void series_place(const struct result *example, const struct storage *storage, int wanted_ranks,
                  int wanted_nodes, struct series *series);
/* Doublings from the measured placement to the wanted one; nodes only break ties. */
double series_remoteness(const struct series *series);
const struct series *nearest_placement(const struct series *all, size_t count);
/* The next nearest rank count, on the far side of the wanted one if possible; or NULL. */
const struct series *second_placement(const struct series *all, size_t count,
                                      const struct series *near);

#endif
