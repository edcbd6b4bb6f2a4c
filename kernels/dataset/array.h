/* One entry of the workload in this rank's memory: what the rank owns of it, how that lies in a
 * variable's buffer, and the values. Positions are the whole array's. */
#ifndef KERNELS_DATASET_ARRAY_H
#define KERNELS_DATASET_ARRAY_H

#include "kernels/api/api.h"
#include "kernels/datafile/decomp_map.h"
#include "kernels/dataset/context.h"

struct array {
    const struct spec *spec;
    bool writing;
    struct partition partition;
    const struct decomp_map *map; /* or NULL */
    int64_t most_boxes;           /* of any rank, if the map's boxes are moved one by one */

    /* From array_load on. */
    struct kernel_context *context;
    struct pattern pattern;
    struct region region; /* what the rank transfers, unless it reads pieces */
    struct box memory;    /* its block with the halo, which may reach beyond the array */
    struct box lattice;   /* the same as the region, under a stride */
    struct box *boxes;    /* the region's, which then lie one after another in a buffer */
    int64_t *box_offsets, box_count;
    int64_t buffer_bytes;
    int64_t record_stride; /* elements from one record to the next in a buffer */
};

/* Works out who owns what, and holds no memory. Fails with a skip status for what cannot be. */
int array_plan(struct array *array, const struct spec *spec, bool writing, struct problem *problem);
/* How the job that wrote the file split the array, which differs from the reader's in a restart. */
int array_writers(const struct array *array, struct partition *writers, struct problem *problem);
/* Fails with `status` where files for each rank or node cannot serve, saying what is `needed`. */
int array_check_unshared(const struct array *array, enum status status, const char *needed,
                         struct problem *problem);
bool array_has_runs(const struct array *array);
/* Whether each call has a box of its own in the buffer, and not a part of the rank's region. */
bool array_has_boxes(const struct array *array);
/* The box that a rank transfers: a read takes the halo too. */
struct box array_block(const struct array *array, int64_t rank);
/* At least as many as a rank owns, and 0 only if it owns none. */
int64_t array_elements(const struct array *array, int64_t rank);
/* The bytes that a pass moves for one record of one variable. */
int64_t array_pass_bytes(const struct array *array);
/* The memory of one variable's buffer, and that of the lists of runs. */
struct amount array_buffer_memory(const struct array *array);
struct amount array_run_memory(const struct array *array);

/* Collective. Finds this rank's region; of a map it reads no other. */
int array_load(struct array *array, struct kernel_context *context);
void array_free(struct array *array);

/* How many transfers a variable takes in each record: its steps, boxes or pieces. */
int64_t array_calls(const struct array *array);
struct transfer array_call(const struct array *array, const struct variable *variable,
                           int64_t record, int64_t call, char *buffer);
/* The same for all steps together. */
struct transfer array_whole(const struct array *array, const struct variable *variable,
                            int64_t record, char *buffer);

/* Gives a variable's buffer the values of all its records. */
int array_fill_buffer(const struct array *array, const struct variable *variable, char *buffer);
int array_fill(const struct array *array, const struct transfer *transfer);
/* Notes wrong values in the context. */
int array_check(const struct array *array, const struct transfer *transfer);

#endif
