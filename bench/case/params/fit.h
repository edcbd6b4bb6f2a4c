/* Whether a case fits a node's memory and its target. */
#ifndef BENCH_CASE_PARAMS_FIT_H
#define BENCH_CASE_PARAMS_FIT_H

#include "bench/case/system/lustre_room.h"
#include "kernels/kernel.h"

struct node_room {
    int64_t ranks; /* on the node */
    int64_t memory_bytes;
    const struct filesystem *target; /* NULL for a case that writes no file */
    const char *target_path;
    bool target_shared; /* so it holds the other nodes' data too */
    struct storage_room storage;
};

/* Finds what `files` files of the case may take up together in the room's target. */
void fit_find_storage(struct node_room *room, const struct spec *spec,
                      const struct footprint *footprint, int64_t files, enum ost_luck luck);
/* What the ranks of one node need, MPI's own buffers included. */
int64_t fit_node_memory(const struct footprint *footprint, int64_t ranks);
/* STATUS_SKIPPED, with the figures. */
int fit_check(const struct footprint *footprint, const struct node_room *room,
              struct problem *problem);

#endif
