/* A case's arrays, in memory and in their files: what the file kernels are built from.
 * Functions are collective over all ranks unless they say otherwise, and fail as context.h
 * describes. */
#ifndef KERNELS_DATASET_DATASET_H
#define KERNELS_DATASET_DATASET_H

#include "kernels/api/api.h"
#include "kernels/base/checked.h"
#include "kernels/datafile/datafile.h"
#include "kernels/dataset/context.h"
#include "kernels/model/tiling.h"

/* The most that a rank moves at once when it aggregates, and in untimed work. */
#define PIECE_BYTES (16 * MIB)

/* What one rank of the decomposition has, and the file that it belongs to. */
struct part {
    int rank; /* the rank whose block this is; untimed work takes another node's */
    int file_number;
    int member, members; /* among the ranks of that file */
    struct box block;
    struct box frame; /* the smallest box around the file's blocks: the array in the file */
    bool holes;       /* the blocks do not fill the frame */
};

/* How blocks become the boxes that the API gets, where those differ. */
struct exchange_plan {
    int64_t rounds;
    struct box *blocks, *pieces; /* for each member, within the frame; NULL without an exchange */
    struct tiling tiles;
    struct workspace staging;
};

/* How a kernel uses a dataset. With neither flag it reads, through the parallel open. */
enum dataset_use {
    DATASET_WRITE = 1,
    DATASET_SERIAL_ALONE = 2, /* see KERNEL_SERIAL_ALONE */
};

struct dataset {
    struct kernel_context *context;
    const struct spec *spec;
    const char *name;
    unsigned use;
    struct shape shape, grid;
    struct part part;
    struct array_file file;
    struct exchange_plan plan;
    struct pattern pattern;
    struct variable_info *source; /* NULL unless the file is the user's */
    char **buffers;               /* for each array held */
    int64_t buffer_count, buffer_bytes;
    bool inspected;
};

/* footprint.c; not collective. */
int dataset_estimate(const struct spec *spec, unsigned use, int64_t arrays_held,
                     struct footprint *footprint, struct problem *problem);

/* file.c; not collective. */
struct part part_of(const struct dataset *dataset, int rank);
/* Another rank's rank, on another node if there is one; this rank's own where files are node-local.
 */
int remote_rank(const struct kernel_context *context);
/* Describes the part's file for serial reading. The caller frees its path and workspace. */
int file_describe(const struct dataset *dataset, const struct part *part, struct array_file *file);
/* The same for all its members together. Collective; release it with file_leave. */
int file_join(const struct dataset *dataset, const struct part *part, struct array_file *file);
int file_leave(struct array_file *file);
/* The grid of the ranks that wrote the file, which differs from the reader's in a restart. */
int writer_grid(const struct spec *spec, struct shape *grid, struct problem *problem);

/* dataset.c. `name` tells a case's files apart. Buffers for the first `arrays_held` arrays are
 * filled for DATASET_WRITE. */
int dataset_create(struct dataset *dataset, struct kernel_context *context, const struct spec *spec,
                   const char *name, unsigned use, int64_t arrays_held);
int dataset_free(struct dataset *dataset);
int dataset_open(struct dataset *dataset);
/* Moves one record of every array that is held. */
int dataset_move_record(struct dataset *dataset, int64_t record);
int dataset_close(struct dataset *dataset);
/* Open, every record, sync if asked for, close; each marked as a stage. */
int dataset_pass(struct dataset *dataset);
void dataset_poison(struct dataset *dataset);
/* Not collective. */
int dataset_remove_file(struct dataset *dataset);

/* For the tables of kernels whose state is one allocated dataset. */
int dataset_kernel_pass(struct kernel_context *context);
int dataset_kernel_check_storage(struct kernel_context *context);
int dataset_kernel_release(struct kernel_context *context);

/* aggregate.c */
int exchange_plan_create(struct dataset *dataset);
int dataset_move_array(struct dataset *dataset, struct instance instance, char *values);
void exchange_plan_free(struct exchange_plan *plan);

/* input.c: writes the file that a reading kernel needs, without the clock. */
int dataset_write_input(struct dataset *dataset);

/* verify.c: checks the files' sizes and storage, and reports them in the context. */
int dataset_check_storage(struct dataset *dataset);

/* verify.c. Not collective. */
int dataset_verify_buffers(struct dataset *dataset, int64_t record);
int dataset_verify_file(struct dataset *dataset);

/* cache.c: evicts the files from the page cache if `cache` is cold, and warns of what stays. */
int dataset_set_cache(struct dataset *dataset);

#endif
