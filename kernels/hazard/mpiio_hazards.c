/* The hazards of plain MPI-IO. Each puts hazard_byte(offset) at every offset that it writes. */
#include "kernels/base/memory.h"
#include "kernels/hazard/attempt.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A race gets as many tries as fit into this time, within each hazard's own limits. */
#define RACE_SECONDS 0.15

/* `count` blocks of the file, `stride` bytes apart. */
struct comb {
    int64_t start;
    int block, stride, count;
};

/* The caller frees them. */
static unsigned char *bytes_of(struct comb comb)
{
    unsigned char *bytes = xcalloc((size_t)comb.count, (size_t)comb.block), *at = bytes;
    for (int64_t tooth = 0; tooth < comb.count; tooth++)
        for (int i = 0; i < comb.block; i++)
            *at++ = hazard_byte(comb.start + tooth * comb.stride + i);
    return bytes;
}

/* This rank's, where the ranks take turns every `step` bytes. */
static struct comb own_comb(const struct hazard_attempt *attempt, int64_t start, int block,
                            int step, int count)
{
    return (struct comb){start + (int64_t)step * attempt->rank, block, step * attempt->ranks,
                         count};
}

static int open_on(struct hazard_attempt *attempt, MPI_Comm comm, MPI_File *file)
{
    return MPI_CHECK(attempt->problem,
                     MPI_File_open(comm, attempt->path, MPI_MODE_CREATE | MPI_MODE_RDWR,
                                   attempt->context->hints, file));
}

static int close_file(struct hazard_attempt *attempt, MPI_File *file)
{
    return MPI_CHECK(attempt->problem, MPI_File_close(file));
}

/* Frees the type. */
static int set_view(struct hazard_attempt *attempt, MPI_File file, int64_t start,
                    MPI_Datatype element, MPI_Datatype view)
{
    MPI_TRY(attempt->problem, MPI_Type_commit(&view));
    MPI_TRY(attempt->problem,
            MPI_File_set_view(file, start, element, view, "native", attempt->context->hints));
    return MPI_CHECK(attempt->problem, MPI_Type_free(&view));
}

static int view_comb(struct hazard_attempt *attempt, MPI_File file, struct comb comb)
{
    MPI_Datatype view;
    MPI_TRY(attempt->problem,
            MPI_Type_vector(comb.count, comb.block, comb.stride, MPI_BYTE, &view));
    return set_view(attempt, file, comb.start, MPI_BYTE, view);
}

/* Through the view that the file has. */
static int write_comb(struct hazard_attempt *attempt, MPI_File file, struct comb comb,
                      bool collective)
{
    unsigned char *bytes = bytes_of(comb);
    int count = comb.block * comb.count;
    int result =
        collective ? MPI_CHECK(attempt->problem,
                               MPI_File_write_all(file, bytes, count, MPI_BYTE, MPI_STATUS_IGNORE))
                   : MPI_CHECK(attempt->problem,
                               MPI_File_write(file, bytes, count, MPI_BYTE, MPI_STATUS_IGNORE));
    free(bytes);
    return result;
}

/* Adds a block of each rank at `end`, in the order of the ranks. */
static int write_blocks_at(struct hazard_attempt *attempt, MPI_File file, int64_t end, int block)
{
    struct comb comb = own_comb(attempt, attempt->bytes, block, block, 1);
    unsigned char *bytes = bytes_of(comb);
    int result = MPI_CHECK(attempt->problem,
                           MPI_File_write_at_all(file, end + (int64_t)block * attempt->rank, bytes,
                                                 block, MPI_BYTE, MPI_STATUS_IGNORE));
    free(bytes);
    attempt->bytes += comb.stride;
    return result;
}

int write_nothing(struct hazard_attempt *attempt)
{
    MPI_File file;
    return open_on(attempt, attempt->comm, &file) ? -1 : close_file(attempt, &file);
}

/* The values of this rank's tiles, in the order of the file. Returns how many there are. */
static int fill_cyclic(const struct hazard_attempt *attempt, const int grid[2], int side, int tile,
                       unsigned char *bytes)
{
    int count = 0;
    for (int element = 0; element < side * side; element++) {
        int owner = element / side / tile % grid[0] * grid[1] + element % side / tile % grid[1];
        for (int i = 0; owner == attempt->rank && i < (int)sizeof(int); i++)
            bytes[count++] = hazard_byte((int64_t)sizeof(int) * element + i);
    }
    return count / (int)sizeof(int);
}

int write_nonblocking_cyclic(struct hazard_attempt *attempt)
{
    enum { SIDE = 64, TILE = 3 };
    static int values[SIDE * SIDE];
    struct problem *problem = attempt->problem;
    int grid[2] = {0, 0};
    MPI_File file;
    MPI_Datatype view;
    MPI_Request request;
    MPI_TRY(problem, MPI_Dims_create(attempt->ranks, 2, grid));
    MPI_TRY(problem,
            MPI_Type_create_darray(attempt->ranks, attempt->rank, 2, (int[]){SIDE, SIDE},
                                   (int[]){MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC},
                                   (int[]){TILE, TILE}, grid, MPI_ORDER_C, MPI_INT, &view));
    int count = fill_cyclic(attempt, grid, SIDE, TILE, (unsigned char *)values);
    if (open_on(attempt, attempt->comm, &file) || set_view(attempt, file, 0, MPI_INT, view))
        return -1;
    MPI_TRY(problem, MPI_File_iwrite_all(file, values, count, MPI_INT, &request));
    MPI_TRY(problem, MPI_Wait(&request, MPI_STATUS_IGNORE));
    attempt->bytes = sizeof values;
    return close_file(attempt, &file);
}

int write_padded_struct(struct hazard_attempt *attempt)
{
    enum { PARTICLES = 1000, PACKED = sizeof(int) + sizeof(double) };
    /* With room to spare, so that a library that reads too far gives wrong data and no crash. */
    static struct particle {
        int id;
        double x;
    } particles[2 * PARTICLES];
    struct problem *problem = attempt->problem;
    struct comb comb = own_comb(attempt, 0, PACKED, PACKED, PARTICLES);
    unsigned char *bytes = bytes_of(comb);
    for (size_t i = 0; i < PARTICLES; i++) {
        memcpy(&particles[i].id, bytes + i * PACKED, sizeof(int));
        memcpy(&particles[i].x, bytes + i * PACKED + sizeof(int), sizeof(double));
    }
    free(bytes);
    MPI_Aint places[] = {offsetof(struct particle, id), offsetof(struct particle, x)};
    MPI_Datatype type;
    MPI_File file;
    MPI_TRY(problem, MPI_Type_create_struct(2, (int[]){1, 1}, places,
                                            (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &type));
    MPI_TRY(problem, MPI_Type_commit(&type));
    if (open_on(attempt, attempt->comm, &file) || view_comb(attempt, file, comb))
        return -1;
    MPI_TRY(problem, MPI_File_write_all(file, particles, PARTICLES, type, MPI_STATUS_IGNORE));
    MPI_TRY(problem, MPI_Type_free(&type));
    attempt->bytes = (int64_t)comb.stride * comb.count;
    return close_file(attempt, &file);
}

int write_stacked_view(struct hazard_attempt *attempt)
{
    /* Few rows, since ompio may make a call for each, and the check has little time. */
    enum { ARRAYS = 3, ROWS = 64, COLUMNS = 2, WIDTH = COLUMNS * sizeof(int) };
    struct comb comb = own_comb(attempt, 0, WIDTH, WIDTH, ARRAYS * ROWS);
    MPI_Aint array_bytes = (MPI_Aint)ROWS * comb.stride;
    MPI_Datatype columns, view;
    MPI_File file;
    MPI_TRY(attempt->problem,
            MPI_Type_create_subarray(2, (int[]){ROWS, COLUMNS * attempt->ranks},
                                     (int[]){ROWS, COLUMNS}, (int[]){0, COLUMNS * attempt->rank},
                                     MPI_ORDER_C, MPI_INT, &columns));
    MPI_TRY(attempt->problem, MPI_Type_create_hindexed(
                                  ARRAYS, (int[]){1, 1, 1},
                                  (MPI_Aint[]){0, array_bytes, 2 * array_bytes}, columns, &view));
    MPI_TRY(attempt->problem, MPI_Type_free(&columns));
    if (open_on(attempt, attempt->comm, &file) || set_view(attempt, file, 0, MPI_BYTE, view) ||
        write_comb(attempt, file, comb, true))
        return -1;
    attempt->bytes = ARRAYS * array_bytes;
    return close_file(attempt, &file);
}

/* In write n, each block of the file is followed by a gap of n blocks. */
enum { HOLE_WRITES = 3, HOLE_BLOCK = 64, HOLE_BLOCKS = 256 };

static bool is_hole(const struct hazard_attempt *attempt, int64_t offset)
{
    int64_t step = HOLE_BLOCK;
    for (; offset >= step * attempt->ranks * HOLE_BLOCKS; step += HOLE_BLOCK)
        offset -= step * attempt->ranks * HOLE_BLOCKS;
    return offset % step >= HOLE_BLOCK;
}

static int write_around_holes(struct hazard_attempt *attempt)
{
    MPI_File file;
    if (open_on(attempt, attempt->comm, &file))
        return -1;
    for (int n = 1; n <= HOLE_WRITES; n++) {
        struct comb comb =
            own_comb(attempt, attempt->bytes, HOLE_BLOCK, n * HOLE_BLOCK, HOLE_BLOCKS);
        if (view_comb(attempt, file, comb) || write_comb(attempt, file, comb, true))
            return -1;
        attempt->bytes += (int64_t)comb.stride * comb.count;
    }
    attempt->bytes -= (int64_t)(HOLE_WRITES - 1) * HOLE_BLOCK; /* nothing follows the last gap */
    attempt->is_gap = is_hole;
    return close_file(attempt, &file);
}

/* What ends up in the gaps is the library's fresh memory, which is often zero by chance. */
int write_holes(struct hazard_attempt *attempt)
{
    mallopt(M_PERTURB, 0x5A);
    int result = write_around_holes(attempt);
    mallopt(M_PERTURB, 0);
    return result;
}

int write_append(struct hazard_attempt *attempt)
{
    /* ompio 4.1 finds the end of a file that has up to 6 MiB. */
    static const int sizes[] = {8 << 20, 1 << 16, 1 << 16};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        MPI_File file;
        MPI_Offset end;
        if (open_on(attempt, attempt->comm, &file))
            return -1;
        MPI_TRY(attempt->problem, MPI_File_seek(file, 0, MPI_SEEK_END));
        MPI_TRY(attempt->problem, MPI_File_get_position(file, &end));
        MPI_TRY(attempt->problem, MPI_Barrier(attempt->comm));
        if (write_blocks_at(attempt, file, end, sizes[i] / attempt->ranks) ||
            close_file(attempt, &file))
            return -1;
        MPI_TRY(attempt->problem, MPI_Barrier(attempt->comm));
    }
    return 0;
}

/* The kernel has put the colon into the path. An open fails on all ranks or on none, so they can go
 * on together. */
int write_colon(struct hazard_attempt *attempt)
{
    MPI_File file;
    struct problem *problem = attempt->problem;
    attempt->problem = &attempt->context->wrong;
    int refused = open_on(attempt, attempt->comm, &file);
    attempt->problem = problem;
    if (refused)
        return 0;
    return write_blocks_at(attempt, file, 0, 1000) ? -1 : close_file(attempt, &file);
}

static int race_goes_on(struct hazard_attempt *attempt, bool *goes_on)
{
    int more = attempt->context->elapsed(attempt->context) < RACE_SECONDS;
    MPI_TRY(attempt->problem, MPI_Bcast(&more, 1, MPI_INT, 0, attempt->comm));
    *goes_on = more;
    return 0;
}

/* All ranks together write less than the gap that ompio will sieve over, and never on a boundary
 * of the aggregators' shares. */
static int write_small_on(struct hazard_attempt *attempt, MPI_Comm comm)
{
    enum { STEP_BYTES = 4000, HEADER_BYTES = 700, STEPS_IN_BATCH = 25, MOST_BATCHES = 200 };
    MPI_File file;
    bool goes_on = true;
    if (open_on(attempt, comm, &file) ||
        write_blocks_at(attempt, file, 0, HEADER_BYTES / attempt->ranks + 1))
        return -1;
    for (int batch = 0; goes_on && batch < MOST_BATCHES; batch++) {
        for (int step = 0; step < STEPS_IN_BATCH; step++)
            if (write_blocks_at(attempt, file, attempt->bytes,
                                (int)size_max(STEP_BYTES / attempt->ranks, 1)))
                return -1;
        if (race_goes_on(attempt, &goes_on))
            return -1;
    }
    return close_file(attempt, &file);
}

int write_small(struct hazard_attempt *attempt)
{
    return write_small_on(attempt, attempt->comm);
}

int write_cartesian(struct hazard_attempt *attempt)
{
    MPI_Comm grid;
    MPI_TRY(attempt->problem,
            MPI_Cart_create(attempt->comm, 2, (int[]){attempt->ranks, 1}, (int[]){0, 0}, 0, &grid));
    return write_small_on(attempt, grid) ? -1 : MPI_CHECK(attempt->problem, MPI_Comm_free(&grid));
}

int write_locks(struct hazard_attempt *attempt)
{
    enum { BLOCK = 512, BLOCKS = 64, MOST_TRIES = 64 };
    MPI_File file;
    bool goes_on = true;
    if (open_on(attempt, attempt->comm, &file))
        return -1;
    for (int tries = 0; goes_on && tries < MOST_TRIES; tries++) {
        struct comb comb = own_comb(attempt, attempt->bytes, BLOCK, BLOCK,
                                    (int)size_max(4 * BLOCKS / attempt->ranks, 2));
        if (view_comb(attempt, file, comb))
            return -1;
        MPI_TRY(attempt->problem, MPI_Barrier(attempt->comm));
        if (write_comb(attempt, file, comb, false) || race_goes_on(attempt, &goes_on))
            return -1;
        attempt->bytes += (int64_t)comb.stride * comb.count;
    }
    return close_file(attempt, &file);
}

int check_bytes(struct hazard_attempt *attempt)
{
    FILE *file = fopen(attempt->path, "re");
    if (!file)
        return FAIL(attempt->problem, "fopen: %s: %s", attempt->path, strerror(errno));
    int64_t length = 0, wrong = 0, first = 0;
    for (int byte; (byte = getc_unlocked(file)) != EOF; length++) {
        bool is_gap = attempt->is_gap && attempt->is_gap(attempt, length);
        if (byte != (is_gap ? 0 : hazard_byte(length)) && !wrong++)
            first = length;
    }
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause)
        return FAIL(attempt->problem, "read: %s: %s", attempt->path, strerror(cause));
    if (length != attempt->bytes)
        problem_set(&attempt->context->wrong, STATUS_CORRUPT,
                    "the file has %" PRId64 " bytes, and not %" PRId64, length, attempt->bytes);
    else if (wrong)
        problem_set(&attempt->context->wrong, STATUS_CORRUPT,
                    "%" PRId64 " of %" PRId64 " bytes are wrong, the first at offset %" PRId64,
                    wrong, length, first);
    return 0;
}
