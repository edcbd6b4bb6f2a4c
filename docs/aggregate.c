/* What `access: aggregate` does, to copy into your own program.
 *
 * Each rank holds some columns of an array, so its part of the file is many short pieces. The ranks
 * first exchange them, until each holds whole rows. Each then writes its rows in one call.
 *
 *   mpicc aggregate.c -o aggregate && mpirun -n 4 ./aggregate out.dat
 */
#include <mpi.h>
#include <stdlib.h>

/* Where part `index` starts when `size` items are split into `parts`. */
static int part_start(int size, int parts, int index)
{
    return (int)((long long)size * index / parts);
}

/* Describes a box within a rows x columns buffer, and returns how many of that type to move. */
static int describe_box(int rows, int columns, int row, int row_count, int column, int column_count,
                        MPI_Datatype *type)
{
    *type = MPI_INT;
    if (row_count == 0 || column_count == 0)
        return 0;
    MPI_Type_create_subarray(2, (int[]){rows, columns}, (int[]){row_count, column_count},
                             (int[]){row, column}, MPI_ORDER_C, MPI_INT, type);
    MPI_Type_commit(type);
    return 1;
}

/* Collective. `block` has all rows of this rank's columns. It takes as much memory again.
 * Whole rows are written. If no rank has some of their elements, give `slab` your fill value before
 * the exchange, or the file gets whatever that memory held. */
static void write_aggregated(MPI_Comm comm, MPI_File file, const int *block, int rows, int columns)
{
    int rank, ranks;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    int my_columns = part_start(columns, ranks, rank + 1) - part_start(columns, ranks, rank);
    int first_row = part_start(rows, ranks, rank);
    int my_rows = part_start(rows, ranks, rank + 1) - first_row;

    /* The first half of these arrays is for sending, and the second for receiving. */
    int *counts = calloc(2 * (size_t)ranks, sizeof *counts);
    int *zeros = calloc((size_t)ranks, sizeof *zeros);
    MPI_Datatype *types = calloc(2 * (size_t)ranks, sizeof(MPI_Datatype));
    int *slab = malloc(((size_t)my_rows * columns + 1) * sizeof *slab);
    if (!counts || !zeros || !types || !slab)
        abort();
    for (int peer = 0; peer < ranks; peer++) {
        int row = part_start(rows, ranks, peer), column = part_start(columns, ranks, peer);
        int its_rows = part_start(rows, ranks, peer + 1) - row;
        int its_columns = part_start(columns, ranks, peer + 1) - column;
        counts[peer] = describe_box(rows, my_columns, row, its_rows, 0, my_columns, &types[peer]);
        counts[ranks + peer] =
            describe_box(my_rows, columns, 0, my_rows, column, its_columns, &types[ranks + peer]);
    }
    MPI_Alltoallw(block, counts, zeros, types, slab, counts + ranks, zeros, types + ranks, comm);

    /* With HDF5 or netCDF, write the same rows as one hyperslab instead. */
    MPI_Offset offset = (MPI_Offset)first_row * columns * (MPI_Offset)sizeof *slab;
    MPI_Datatype whole_row;
    MPI_Type_contiguous(columns, MPI_INT, &whole_row);
    MPI_Type_commit(&whole_row);
    MPI_Status status;
    MPI_Count written;
    MPI_File_write_at(file, offset, slab, my_rows, whole_row, &status);
    MPI_Get_elements_x(&status, whole_row, &written);
    if (my_rows > 0 && written != (MPI_Count)my_rows * columns) /* a full disk may give no error */
        MPI_Abort(comm, 1);
    MPI_Type_free(&whole_row);

    for (int i = 0; i < 2 * ranks; i++)
        if (counts[i])
            MPI_Type_free(&types[i]);
    free(counts);
    free(zeros);
    free(types);
    free(slab);
}

/* Writes an array in which each element is its own position. */
int main(int argc, char **argv)
{
    enum { ROWS = 1000, COLUMNS = 50 };
    static int block[ROWS * COLUMNS];
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int first = part_start(COLUMNS, ranks, rank);
    int width = part_start(COLUMNS, ranks, rank + 1) - first;
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < width; column++)
            block[row * width + column] = row * COLUMNS + first + column;

    /* Any MPI error now ends the program. For files, that is not the default. */
    MPI_File file;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, argc > 1 ? argv[1] : "aggregate.dat",
                  MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_set_size(file, 0); /* opening keeps the end of an older, longer file */
    MPI_Barrier(MPI_COMM_WORLD);
    write_aggregated(MPI_COMM_WORLD, file, block, ROWS, COLUMNS);
    MPI_File_close(&file);
    return MPI_Finalize();
}
