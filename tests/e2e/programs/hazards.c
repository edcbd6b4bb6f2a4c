/* Legal uses of MPI-IO that some setting gets wrong. Each checks its own file with stdio, and the
 * exit status is 1 if that is wrong.
 *
 *     hazards NAME FILE [STEPS] */
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, ranks, steps;
static const char *path;

static void must(int code)
{
    if (code != MPI_SUCCESS)
        MPI_Abort(MPI_COMM_WORLD, 3);
}

static MPI_File open_for_writing(void)
{
    MPI_File file;
    must(
        MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    return file;
}

static void set_view(MPI_File file, MPI_Offset start, MPI_Datatype *view)
{
    must(MPI_Type_commit(view));
    must(MPI_File_set_view(file, start, MPI_BYTE, *view, "native", MPI_INFO_NULL));
}

/* The file is ints, each its own index plus 1. Where `is_gap` says so, it is 0. */
static long count_wrong(long ints, int (*is_gap)(long))
{
    long wrong = 0, i = 0;
    FILE *in = fopen(path, "r");
    for (int value; in && fread(&value, sizeof value, 1, in); i++)
        wrong += value != (is_gap && is_gap(i) ? 0 : i + 1);
    if (in)
        fclose(in);
    return wrong + labs(ints - i);
}

static long close_and_check(MPI_File *file, long ints, int (*is_gap)(long))
{
    must(MPI_File_close(file));
    MPI_Barrier(MPI_COMM_WORLD);
    return rank == 0 ? count_wrong(ints, is_gap) : 0;
}

static long padded_struct(void)
{
    enum { COUNT = 500, INTS = 3 };
    static struct {
        int first;
        _Alignas(8) int rest[2];
    } items[COUNT];
    for (int i = 0; i < COUNT; i++) {
        items[i].first = (i * ranks + rank) * INTS + 1;
        items[i].rest[0] = items[i].first + 1;
        items[i].rest[1] = items[i].first + 2;
    }
    MPI_Datatype item, view;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8},
                           (MPI_Datatype[]){MPI_INT, MPI_INT64_T}, &item);
    MPI_Type_commit(&item);
    MPI_Type_vector(COUNT, INTS, INTS * ranks, MPI_INT, &view);
    MPI_File file = open_for_writing();
    set_view(file, 4L * INTS * rank, &view);
    must(MPI_File_write_all(file, items, COUNT, item, MPI_STATUS_IGNORE));
    return close_and_check(&file, (long)COUNT * INTS * ranks, NULL);
}

static long stacked_view(void)
{
    enum { ARRAYS = 3, ROWS = 4096, WIDTH = 2 };
    static int values[ARRAYS * ROWS * WIDTH];
    int row = WIDTH * ranks;
    for (int i = 0; i < ARRAYS * ROWS * WIDTH; i++)
        values[i] = i / WIDTH * row + WIDTH * rank + i % WIDTH + 1;
    MPI_Datatype columns, view;
    MPI_Type_create_subarray(2, (int[]){ROWS, row}, (int[]){ROWS, WIDTH}, (int[]){0, WIDTH * rank},
                             MPI_ORDER_C, MPI_INT, &columns);
    MPI_Type_create_hindexed(ARRAYS, (int[]){1, 1, 1},
                             (MPI_Aint[]){0, 4L * ROWS * row, 8L * ROWS * row}, columns, &view);
    MPI_File file = open_for_writing();
    set_view(file, 0, &view);
    must(MPI_File_write_all(file, values, ARRAYS * ROWS * WIDTH, MPI_INT, MPI_STATUS_IGNORE));
    return close_and_check(&file, (long)ARRAYS * ROWS * row, NULL);
}

static long nonblocking_cyclic(void)
{
    enum { SIDE = 64 };
    static int matrix[SIDE * SIDE], own[SIDE * SIDE];
    int grid[2] = {0, 0}, bytes = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        matrix[i] = i + 1;
    MPI_Datatype view;
    MPI_Request request;
    MPI_Dims_create(ranks, 2, grid);
    MPI_Type_create_darray(ranks, rank, 2, (int[]){SIDE, SIDE},
                           (int[]){MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC}, (int[]){3, 3},
                           grid, MPI_ORDER_C, MPI_INT, &view);
    MPI_File file = open_for_writing();
    set_view(file, 0, &view);
    MPI_Pack(matrix, 1, view, own, sizeof own, &bytes, MPI_COMM_SELF);
    must(MPI_File_iwrite_all(file, own, bytes / 4, MPI_INT, &request));
    must(MPI_Wait(&request, MPI_STATUS_IGNORE)); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    return close_and_check(&file, (long)SIDE * SIDE, NULL);
}

enum { RUN = 16, RUNS = 2048 };

static int in_second_parts_gap(long i)
{
    return i >= (long)RUN * RUNS * ranks && i / RUN % 2;
}

/* A dense part fills the library's buffer, and a sparse one follows. */
static long holes(void)
{
    static int values[RUN * RUNS];
    MPI_File file = open_for_writing();
    for (int spread = 1, start = 0; spread <= 2; start += RUN * RUNS * ranks, spread++) {
        int first = start + spread * RUN * rank, stride = spread * RUN * ranks;
        for (int i = 0; i < RUN * RUNS; i++)
            values[i] = first + i / RUN * stride + i % RUN + 1;
        MPI_Datatype view;
        MPI_Type_vector(RUNS, RUN, stride, MPI_INT, &view);
        set_view(file, 4L * first, &view);
        must(MPI_File_write_all(file, values, RUN * RUNS, MPI_INT, MPI_STATUS_IGNORE));
    }
    return close_and_check(&file, 3L * RUN * RUNS * ranks - RUN, in_second_parts_gap);
}

enum { HEAD = 175, BLOCK = 250 };

static int in_head(long i)
{
    return i < HEAD;
}

static long small_writes(void)
{
    int values[BLOCK];
    MPI_File file = open_for_writing();
    for (int step = 0; step < steps; step++) {
        int first = HEAD + (step * ranks + rank) * BLOCK;
        for (int i = 0; i < BLOCK; i++)
            values[i] = first + i + 1;
        must(MPI_File_write_at_all(file, 4L * first, values, sizeof values, MPI_BYTE,
                                   MPI_STATUS_IGNORE));
    }
    return close_and_check(&file, HEAD + (long)steps * ranks * BLOCK, in_head);
}

static long append(void)
{
    enum { COUNT = 1 << 20, OUTPUTS = 3 };
    static int values[COUNT];
    for (int output = 0;; output++) {
        MPI_Offset end;
        MPI_File file = open_for_writing();
        for (int i = 0; i < COUNT; i++)
            values[i] = (output * ranks + rank) * COUNT + i + 1;
        must(MPI_File_seek(file, 0, MPI_SEEK_END));
        must(MPI_File_get_position(file, &end));
        MPI_Barrier(MPI_COMM_WORLD);
        must(MPI_File_write_at_all(file, end + 4L * COUNT * rank, values, COUNT, MPI_INT,
                                   MPI_STATUS_IGNORE));
        if (output + 1 == OUTPUTS)
            return close_and_check(&file, (long)OUTPUTS * COUNT * ranks, NULL);
        must(MPI_File_close(&file));
    }
}

static const struct {
    const char *name;
    long (*run)(void);
} uses[] = {{"padded-struct", padded_struct},
            {"stacked-view", stacked_view},
            {"nonblocking-cyclic", nonblocking_cyclic},
            {"holes", holes},
            {"small-writes", small_writes},
            {"append", append}};

int main(int argc, char **argv)
{
    long wrong = -1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    path = argc > 2 ? argv[2] : "hazard.bin";
    steps = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 2000;
    if (rank == 0)
        remove(path);
    MPI_Barrier(MPI_COMM_WORLD);
    for (size_t i = 0; argc > 1 && i < sizeof uses / sizeof *uses; i++)
        if (strcmp(argv[1], uses[i].name) == 0)
            wrong = uses[i].run();
    if (rank == 0)
        printf("%ld wrong\n", wrong);
    MPI_Finalize();
    return wrong != 0;
}
