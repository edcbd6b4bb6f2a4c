/* A program for `bench record` to watch, on 4 ranks. Each argument names a piece of I/O to do. */
#include <mpi.h>
#include <pnetcdf.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank;
static double values[4096];

static void check(int error)
{
    if (error)
        MPI_Abort(MPI_COMM_WORLD, 99);
}

static MPI_File create(MPI_Comm comm, const char *path)
{
    MPI_File file;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", "65536");
    check(MPI_File_open(comm, path, MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file));
    MPI_Info_free(&info);
    return file;
}

static void view(MPI_File file, MPI_Offset start, MPI_Datatype element, MPI_Datatype type)
{
    MPI_Type_commit(&type);
    check(MPI_File_set_view(file, start, element, type, "native", MPI_INFO_NULL));
    MPI_Type_free(&type);
}

/* Three files, each with a header and two arrays in blocks. */
static void blocks(void)
{
    for (int step = 0; step < 3; step++) {
        char path[32];
        MPI_Datatype type;
        snprintf(path, sizeof path, "blocks%03d.bin", step);
        MPI_File file = create(MPI_COMM_WORLD, path);
        if (rank == 0)
            check(MPI_File_write(file, values, 5, MPI_INT, MPI_STATUS_IGNORE));
        MPI_Type_create_subarray(2, (int[]){16, 24}, (int[]){8, 12},
                                 (int[]){rank / 2 * 8, rank % 2 * 12}, MPI_ORDER_C, MPI_DOUBLE,
                                 &type);
        view(file, 20, MPI_DOUBLE, type);
        for (int array = 0; array < 2; array++)
            check(MPI_File_write_all(file, values, 96, MPI_DOUBLE, MPI_STATUS_IGNORE));
        check(MPI_File_sync(file));
        check(MPI_File_close(&file));
    }
}

/* Columns by a vector, a cyclic darray, and a list of indexes. */
static void views(void)
{
    MPI_File file = create(MPI_COMM_WORLD, "views.bin");
    MPI_Datatype type;
    MPI_Type_vector(10, 3, 12, MPI_FLOAT, &type);
    view(file, 12 * rank, MPI_FLOAT, type);
    check(MPI_File_write_all(file, values, 30, MPI_FLOAT, MPI_STATUS_IGNORE));
    MPI_Type_create_darray(4, rank, 1, (int[]){64}, (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){2},
                           (int[]){4}, MPI_ORDER_C, MPI_INT, &type);
    view(file, 480, MPI_INT, type);
    check(MPI_File_write_all(file, values, 16, MPI_INT, MPI_STATUS_IGNORE));
    MPI_Type_create_indexed_block(3, 1, (int[]){rank, 7 - rank, 8 + rank}, MPI_DOUBLE, &type);
    view(file, 736, MPI_DOUBLE, type);
    check(MPI_File_write_at_all(file, 0, values, 3, MPI_DOUBLE, MPI_STATUS_IGNORE));
    check(MPI_File_close(&file));
}

/* A rank's block in four calls that overlap in time, which is then read in one. */
static void queued(void)
{
    MPI_File file = create(MPI_COMM_WORLD, "queued.bin");
    MPI_Request requests[4];
    for (int i = 0; i < 4; i++)
        check(
            MPI_File_iwrite_at(file, (rank * 4 + i) * 800, values, 100, MPI_DOUBLE, &requests[i]));
    check(MPI_Waitall(4, requests, MPI_STATUSES_IGNORE));
    check(MPI_File_close(&file));
    file = create(MPI_COMM_WORLD, "queued.bin");
    check(MPI_File_read_at_all(file, rank * 3200, values, 400, MPI_DOUBLE, MPI_STATUS_IGNORE));
    check(MPI_File_close(&file));
}

static void apart(void)
{
    char path[32];
    snprintf(path, sizeof path, "apart.%d", rank);
    MPI_File file = create(MPI_COMM_SELF, path);
    check(MPI_File_write(file, values, 50, MPI_DOUBLE, MPI_STATUS_IGNORE));
    check(MPI_File_close(&file));
}

/* Computes before each of three outputs, and moves its own pointer. */
static void time_loop(void)
{
    MPI_File file = create(MPI_COMM_WORLD, "loop.bin");
    for (int step = 0; step < 3; step++) {
        usleep(300000);
        check(MPI_File_seek(file, (step * 4 + rank) * 160, MPI_SEEK_SET));
        for (int half = 0; half < 2; half++)
            check(MPI_File_write(file, values, 10, MPI_DOUBLE, MPI_STATUS_IGNORE));
    }
    check(MPI_File_close(&file));
}

static void groups(void)
{
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);
    MPI_File file = create(pair, rank / 2 ? "part1.bin" : "part0.bin");
    check(MPI_File_write_at_all(file, rank % 2 * 80, values, 10, MPI_DOUBLE, MPI_STATUS_IGNORE));
    check(MPI_File_close(&file));
    MPI_Comm_free(&pair);
}

/* Five variables whose columns are scattered, in three records. */
static void history(int dies)
{
    int file, dimensions[2], ids[5];
    check(ncmpi_create(MPI_COMM_WORLD, "history.nc", NC_CLOBBER, MPI_INFO_NULL, &file));
    check(ncmpi_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
    check(ncmpi_def_dim(file, "column", 20, &dimensions[1]));
    for (int i = 0; i < 5; i++) {
        check(ncmpi_def_var(file, (char[]){'t', (char)('0' + i), 0}, NC_FLOAT, 2, dimensions,
                            &ids[i]));
        check(ncmpi_put_att_text(file, ids[i], "units", 1, "K"));
    }
    check(ncmpi_enddef(file));
    for (int record = 0; record < 3; record++) {
        MPI_Offset *starts[] = {(MPI_Offset[]){record, 18 - 2 * rank},
                                (MPI_Offset[]){record, 3 * rank}};
        MPI_Offset *counts[] = {(MPI_Offset[]){1, 2}, (MPI_Offset[]){1, 3}};
        if (record)
            usleep(50000);
        for (int i = 0; i < 5; i++)
            check(ncmpi_iput_varn_double(file, ids[i], 2, starts, counts, values, NULL));
        check(ncmpi_wait_all(file, NC_REQ_ALL, NULL, NULL));
        if (dies && record == 1) {
            check(ncmpi_sync(file));
            MPI_Barrier(MPI_COMM_WORLD);
            raise(SIGKILL);
        }
    }
    check(ncmpi_close(file));
}

int main(int argc, char **argv)
{
    int status = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 4096; i++)
        values[i] = rank + i;
    for (char **word = argv + 1; *word; word++) {
        if (!strcmp(*word, "mpiio")) {
            blocks();
            views();
            queued();
            apart();
        } else if (!strcmp(*word, "pnetcdf") || !strcmp(*word, "die")) {
            history(!strcmp(*word, "die"));
        } else if (!strcmp(*word, "habits")) {
            time_loop();
            groups();
        } else {
            status = atoi(*word);
        }
    }
    if (rank == 0)
        puts("the program's own output");
    MPI_Finalize();
    return status;
}
