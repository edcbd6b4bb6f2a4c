/* A workload in memory and in its files: what the file kernels are built from. Functions are
 * collective over all ranks unless they say otherwise, and fail as context.h describes. */
#ifndef KERNELS_DATASET_DATASET_H
#define KERNELS_DATASET_DATASET_H

#include "kernels/datafile/datafile.h"
#include "kernels/dataset/array.h"

/* The most that a rank moves at once when it aggregates, and in untimed work. */
#define SLAB_BYTES (16 * MIB)

#define ALL_VARIABLES INT64_MAX
enum { LAST_RECORD = -1 };

/* How a kernel uses a dataset. With neither flag it reads, through the parallel open. */
enum dataset_use {
    DATASET_WRITE = 1,
    DATASET_SERIAL_ALONE = 2, /* see KERNEL_SERIAL_ALONE */
};

struct dataset {
    struct kernel_context *context;
    const struct spec *spec;
    const char *name; /* tells a case's files apart */
    struct array *arrays;
    int64_t array_count;
    int64_t records;              /* the most that any array has, or 1 */
    int64_t moved_records;        /* by the latest pass: all, unless a stonewall ended it */
    struct variable_info *source; /* NULL unless the file is the user's */
    struct array_file file;       /* this rank's; with no variables if its ranks own nothing */
    char **buffers;               /* for each variable that the file opens */
    struct aggregation *aggregation;
    bool inspected;
};

static inline const struct array *array_of(const struct dataset *dataset,
                                           const struct array_file *file,
                                           const struct variable *variable)
{
    return &dataset->arrays[variable->array - file->arrays];
}

/* Says how far a pass is: `fraction` of the way through this variable of this record. */
static inline void dataset_advance(const struct dataset *dataset, int64_t record, int64_t variable,
                                   double fraction)
{
    double in_record = ((double)variable + fraction) / (double)dataset->file.open_count;
    dataset->context->advance(((double)record + in_record) / (double)dataset->records);
}

/* footprint.c; not collective. A pass moves the first `variables`, which is 0, 1 or all. */
int dataset_estimate(const struct spec *spec, unsigned use, int64_t variables,
                     struct footprint *footprint, struct problem *problem);

/* dataset.c */
/* Has one rank look through the case's maps for all. It comes before a kernel's estimate. */
int dataset_share_maps(const struct spec *spec, MPI_Comm comm, struct problem *problem);
/* The buffers are filled for DATASET_WRITE. */
int dataset_create(struct dataset *dataset, struct kernel_context *context, const struct spec *spec,
                   const char *name, unsigned use, int64_t variables);
int dataset_free(struct dataset *dataset);
int dataset_open(struct dataset *dataset);
/* Moves one batch: this record of every variable that has it. A fixed variable has record 0. */
int dataset_move_record(struct dataset *dataset, int64_t record);
/* What the program does before a record but the first: it may sync, close, compute and reopen. */
int dataset_between_records(struct dataset *dataset, int64_t record);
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

/* file.c; only file_join is collective. */
/* The rank whose file and place in it this one takes in untimed work: one on another node, if
 * that node's files can be seen from here. */
int remote_rank(const struct kernel_context *context);
int file_number_of(const struct kernel_context *context, int rank);
/* A rank's place among those that share its file, and their number. */
void file_membership(const struct kernel_context *context, int rank, int *member, int *members);
/* Describes a rank's file, for reading it serially. Release it with file_free. */
int file_describe(const struct dataset *dataset, int rank, struct array_file *file);
/* The same for all the file's ranks together. */
int file_join(const struct dataset *dataset, int rank, bool serial_alone, struct array_file *file);
int file_free(struct array_file *file);
/* A transfer in the whole array's positions, as the file counts them. */
struct transfer transfer_in_file(struct transfer transfer);
/* Follows a failure, and returns -1. If the file is gone, that becomes the cause. */
int file_blame_deletion(const struct array_file *file);

/* aggregate.c and aggregate_plan.c. Creating decides how each array reaches the file. */
int aggregation_create(struct dataset *dataset);
bool aggregation_moves(const struct dataset *dataset, const struct variable *variable);
int aggregation_move_record(struct dataset *dataset, int64_t record);
void aggregation_poison(struct dataset *dataset);
void aggregation_free(struct dataset *dataset);

/* input.c: writes the file that a reading kernel needs, without the clock. */
int dataset_write_input(struct dataset *dataset);

/* verify.c and read_back.c. Wrong data goes into the context's `wrong`, and is no failure. */
/* Checks the files' sizes and storage, and reports them in the context. */
int dataset_check_storage(struct dataset *dataset);
bool dataset_has_runs(const struct dataset *dataset);
/* Not collective. LAST_RECORD is each variable's own last one. */
int dataset_verify_buffers(struct dataset *dataset, int64_t record);
int dataset_verify_file(struct dataset *dataset);

/* stonewall.c: moves records until the wall, and sets `moved_records`. */
int dataset_move_until_stonewall(struct dataset *dataset);

/* cache.c */
/* Evicts the files from the page cache if `cache` is cold, and warns of what stays. */
int dataset_set_cache(struct dataset *dataset);
/* The same for a file of each rank's own. On tmpfs, memory is the storage. */
int cache_evict_own_file(struct kernel_context *context, int fd);
/* For `direct`, before the first pass: sets the context's `skip` unless the library opens the file
 * with O_DIRECT. */
int dataset_confirm_direct(struct dataset *dataset);
/* For `direct`, after a pass: warns if its data went through the page cache all the same. */
int dataset_check_direct(struct dataset *dataset);

#endif
