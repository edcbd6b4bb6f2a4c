/* Programs for bench try, which check nothing themselves: tried KIND FILE. The variable TRIAL
 * stands for a setting that makes them crash, hang, fail, slow down, or write or lose a value. */
#include <mpi.h>
#include <netcdf.h>
#include <netcdf_par.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROWS = 1024, COLUMNS = 2, ARRAYS = 3, VALUES = 1024 };

static int rank, ranks;

static int is_trial(const char *name)
{
    const char *trial = getenv("TRIAL");
    return trial && strcmp(trial, name) == 0;
}

static void must(int code)
{
    if (code)
        MPI_Abort(MPI_COMM_WORLD, 9);
}

static MPI_File open_file(MPI_Comm group, const char *path)
{
    MPI_File file;
    must(MPI_File_open(group, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    return file;
}

/* Several arrays in one call, through a view that repeats a subarray. Each value is its place. */
static void write_stacked(const char *path)
{
    static int values[ARRAYS * ROWS * COLUMNS];
    int whole[] = {ROWS, COLUMNS * ranks}, part[] = {ROWS, COLUMNS}, start[] = {0, COLUMNS * rank};
    MPI_Aint bytes = (MPI_Aint)sizeof(int) * ROWS * whole[1], places[] = {0, bytes, 2 * bytes};
    MPI_Datatype subarray, view;
    must(MPI_Type_create_subarray(2, whole, part, start, MPI_ORDER_C, MPI_INT, &subarray));
    must(MPI_Type_create_hindexed(ARRAYS, (int[]){1, 1, 1}, places, subarray, &view));
    must(MPI_Type_commit(&view));
    for (int i = 0; i < ARRAYS * ROWS * COLUMNS; i++)
        values[i] = i / COLUMNS * whole[1] + start[1] + i % COLUMNS;
    MPI_File file = open_file(MPI_COMM_WORLD, "unfinished");
    must(MPI_File_set_view(file, 0, MPI_BYTE, view, "native", MPI_INFO_NULL));
    must(MPI_File_write_all(file, values, ARRAYS * ROWS * COLUMNS, MPI_INT, MPI_STATUS_IGNORE));
    must(MPI_File_close(&file));
    must(!rank && rename("unfinished", path));
}

/* With a time stamp whose length moves the data, and a log that is never the same. */
static void write_netcdf(const char *path, int format, int random)
{
    static const char *const names[] = {"steady", "fragile", "noise"};
    int file, axis, variables[3], values[VALUES];
    char stamp[600];
    int length = rank ? 0 : snprintf(stamp, sizeof stamp, "%*d", getpid() % 500, getpid());
    must(MPI_Bcast(&length, 1, MPI_INT, 0, MPI_COMM_WORLD));
    must(MPI_Bcast(stamp, length, MPI_CHAR, 0, MPI_COMM_WORLD));
    if (format == NC_NETCDF4)
        must(nc_create_par(path, format, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    else
        must(nc_create(path, format, &file));
    must(nc_put_att_text(file, NC_GLOBAL, "history", (size_t)length, stamp));
    must(nc_def_dim(file, "x", (size_t)VALUES * (size_t)ranks, &axis));
    for (int i = 0; i < 3; i++)
        must(nc_def_var(file, names[i], NC_INT, 1, &axis, &variables[i]));
    must(nc_put_att_float(file, variables[0], "scale_factor", NC_FLOAT, 1,
                          (float[]){is_trial("rescaled") ? 2 : 1}));
    must(nc_enddef(file));
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < VALUES; j++)
            values[j] = i == 2 && random ? getpid() : j + (i == 1 && j == 7 && is_trial("wrong"));
        must(nc_put_vara_int(file, variables[i], (size_t[]){(size_t)rank * VALUES},
                             (size_t[]){VALUES}, values));
    }
    must(nc_close(file));
    FILE *log = rank ? NULL : fopen("run.log", "w");
    must(log && (fprintf(log, "process %d\n", getpid()) < 0 || fclose(log)));
}

/* A file for each rank, or for "append" a further block in it. */
static void write_plain(const char *path, int appends)
{
    char name[4096];
    int values[VALUES] = {is_trial("wrong") && rank == ranks - 1};
    MPI_Offset end = 0;
    snprintf(name, sizeof name, "%s.%d", path, rank);
    MPI_File file = open_file(MPI_COMM_SELF, name);
    must(appends ? MPI_File_get_size(file, &end) : MPI_File_set_size(file, 0));
    for (int i = 0; i < (is_trial("fast") || !getenv("SLOW") ? 1 : 20); i++)
        must(MPI_File_write_at(file, end, values, VALUES, MPI_INT, MPI_STATUS_IGNORE));
    must(MPI_File_close(&file));
}

/* Over the old file. A wrong run also scribbles on a gap, which no later run writes. */
static void write_in_place(const char *path)
{
    int values[VALUES] = {is_trial("wrong")};
    MPI_File file = open_file(MPI_COMM_SELF, path);
    int count = is_trial("lost") ? VALUES / 2 : VALUES;
    for (int block = !is_trial("wrong"); block < 2; block++)
        must(MPI_File_write_at(file, block * (MPI_Offset)sizeof values, values, count, MPI_INT,
                               MPI_STATUS_IGNORE));
    must(MPI_File_close(&file));
}

/* On the clock of tests/preload/clock.c, if the test has one. */
static void skip_minutes(void)
{
    const char *path = getenv("CLOCK_SKIPS");
    FILE *skips = path && !rank ? fopen(path, "a") : NULL;
    must(skips && (fprintf(skips, "%120s", "") < 0 || fclose(skips)));
}

int main(int argc, char **argv)
{
    must(MPI_Init(&argc, &argv) || argc != 3);
    must(MPI_Comm_rank(MPI_COMM_WORLD, &rank) || MPI_Comm_size(MPI_COMM_WORLD, &ranks));
    const char *kind = argv[1];
    if (strcmp(kind, "stacked") == 0)
        write_stacked(argv[2]);
    else if (strcmp(kind, "in-place") == 0)
        write_in_place(argv[2]);
    else if (strcmp(kind, "plain") == 0 || strcmp(kind, "append") == 0)
        write_plain(argv[2], *kind == 'a');
    else
        write_netcdf(argv[2], strstr(kind, "classic") ? NC_CLOBBER : NC_NETCDF4,
                     strstr(kind, "random") != NULL);
    if (is_trial("crash") && rank == ranks - 1)
        raise(SIGSEGV);
    if (is_trial("hang")) {
        FILE *mark = fopen("hanging", "w");
        must(!mark || fclose(mark));
        skip_minutes();
        sleep(1000);
    }
    must(MPI_Finalize());
    return is_trial("exit") ? 3 : 0;
}
