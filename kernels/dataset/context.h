/* One case as one rank sees it: what the harness gives a kernel, and what it gets back.
 *
 * A function that fails returns at once, with no further collective call and no clean-up: the
 * harness reports the problem and ends the launch, so one rank's error cannot become a hang. */
#ifndef KERNELS_DATASET_CONTEXT_H
#define KERNELS_DATASET_CONTEXT_H

#include "kernels/api/spec.h"
#include "kernels/base/checked.h"
#include "kernels/base/warning.h"
#include "kernels/model/buffer.h"
#include "kernels/model/mpi_check.h"

enum stage { STAGE_OPEN, STAGE_TRANSFER, STAGE_SYNC, STAGE_CLOSE, STAGE_COUNT };

/* Bytes, over all ranks and for the rank that has the most. */
struct amount {
    int64_t total, largest;
};

static inline struct amount amount_times(struct amount amount, int64_t factor)
{
    return (struct amount){size_mul(amount.total, factor), size_mul(amount.largest, factor)};
}

static inline struct amount amount_plus(struct amount a, struct amount b)
{
    return (struct amount){size_add(a.total, b.total), size_add(a.largest, b.largest)};
}

/* The whole array, and its largest block. */
static inline struct amount amount_of_array(const struct shape *shape, const struct shape *grid,
                                            enum dtype dtype)
{
    struct box block = grid_block(grid, shape, 0);
    return amount_times((struct amount){shape_elements(shape), box_elements(&block)},
                        dtype_bytes(dtype));
}

struct footprint {
    int64_t pass_bytes;
    struct amount memory; /* buffers, ours and the library's */
    struct amount file;
    /* A stonewalled write has only its first record in `file`; each further one adds up to this. */
    struct amount record;
    double known_s; /* what a pass took elsewhere, or 0 */
};

/* Nodes are numbered in the order of their first ranks. */
struct node_map {
    int count;
    int *of_rank;
    int local_rank, local_ranks;
    int first_node_ranks;
};

struct kernel_context {
    const struct spec *spec;
    MPI_Comm comm;
    int rank, ranks;
    const struct node_map *nodes;
    uint64_t seed;
    MPI_Info hints;
    const char *path_prefix; /* data files are this path with a suffix */
    const char *from_folder; /* of from_target */
    bool folder_shared;      /* every node sees the same folder */
    enum files files;        /* never FILES_AUTO */
    int64_t room_records;    /* how many of a stonewalled write fit the target */
    bool rehearsal;          /* a pass only opens and closes */

    /* The harness owns the clock: a kernel says when a stage of a pass has ended. */
    void (*stage_done)(struct kernel_context *context, enum stage stage);
    /* Sleeps, as the program computes. It ends a stretch of STAGE_TRANSFER, and is in no stage. */
    void (*pause)(struct kernel_context *context, double seconds);
    /* For a kernel that works between its calls. The clock goes off after a stage has ended, and on
     * with the share of the pass that is done. Both return `elapsed`. */
    double (*clock_off)(struct kernel_context *context);
    double (*clock_on)(struct kernel_context *context, double done);
    /* Adds time that is not sat out to a stage: a recorded library's, and waits for other ranks. */
    void (*carry)(struct kernel_context *context, enum stage stage, double library_s,
                  double wait_s);
    /* The share of the pass's data that is handed over, so that a timeout can say how far it came.
     */
    void (*advance)(double done);
    /* Seconds since the pass began, pauses included. */
    double (*elapsed)(const struct kernel_context *context);
    /* Under a stonewall: a record starts, with so many bytes of this rank's and of all ranks'.
     * After the last one, both are 0. */
    void (*record_starts)(struct kernel_context *context, int64_t own_bytes, int64_t all_bytes);
    /* Long untimed work says that it is getting on. */
    void (*progress)(void);

    void *state; /* the kernel's */
    struct problem problem;
    /* Wrong data is no failure of the function that finds it: that notes it here and goes on with
     * its collective calls, so that the harness can count the wrong samples. */
    struct problem wrong;
    /* `prepare` may find that the case cannot run here. All ranks then have this status. */
    struct problem skip;

    /* Only rank 0's are reported. */
    struct warnings warnings;
    bool weak;          /* see pattern_is_weak */
    int64_t pass_bytes; /* that the latest pass moved, under a stonewall */
    int64_t file_bytes; /* of all the case's files */
    struct shape chunk; /* in the file; no dimensions when contiguous */
    const char *filter; /* in the file, as a value of the parameter; NULL for none */
    const char *path;   /* of the data file */
};

#define context_warn(context, tag, ...) \
    warnings_add(&(context)->warnings, tag, NO_FIGURE, __VA_ARGS__)

#endif
