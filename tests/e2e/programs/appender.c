/* Outputs with one habit. usage: appender sync|reopen|redefine|stride [SCALE] */
#include <mpi.h>
#include <netcdf.h>
#include <netcdf_par.h>
#include <pnetcdf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OUTPUTS = 20, REOPENED_OUTPUTS = 3, STEP = 5 };

static void check(int code)
{
    if (code)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

static void sync_each(int rank, int ranks, int count, const float *values)
{
    MPI_File file;
    check(MPI_File_open(MPI_COMM_WORLD, "steps.bin", MPI_MODE_CREATE | MPI_MODE_WRONLY,
                        MPI_INFO_NULL, &file));
    for (MPI_Offset output = 0; output < OUTPUTS; output++) {
        check(MPI_File_write_at_all(file, (output * ranks + rank) * count * 4, values, count,
                                    MPI_FLOAT, MPI_STATUS_IGNORE));
        check(MPI_File_sync(file));
    }
    check(MPI_File_close(&file));
}

enum placing { AT_END, AT_OFFSET, AT_SHARED_POINTER, OVER_THE_LAST };

static void reopen_each(const char *path, enum placing placing, int rank, int ranks, int count,
                        const float *values)
{
    int mode =
        MPI_MODE_CREATE | MPI_MODE_WRONLY | (placing == AT_SHARED_POINTER ? MPI_MODE_APPEND : 0);
    for (MPI_Offset output = 0; output < REOPENED_OUTPUTS; output++) {
        MPI_File file;
        MPI_Offset start = placing == AT_OFFSET ? output * ranks * count * 4 : 0;
        check(MPI_File_open(MPI_COMM_WORLD, path, mode, MPI_INFO_NULL, &file));
        if (placing == AT_END)
            check(MPI_File_seek(file, 0, MPI_SEEK_END) || MPI_File_get_position(file, &start) ||
                  MPI_Barrier(MPI_COMM_WORLD));
        if (placing == AT_SHARED_POINTER)
            check(MPI_File_write_ordered(file, values, count, MPI_FLOAT, MPI_STATUS_IGNORE));
        else
            check(MPI_File_write_at_all(file, start + 4L * rank * count, values, count, MPI_FLOAT,
                                        MPI_STATUS_IGNORE));
        check(MPI_File_close(&file) || MPI_Barrier(MPI_COMM_WORLD));
    }
}

/* The first opening also writes a variable without records. */
static void reopen_each_netcdf(int rank, int ranks, MPI_Offset count, const float *values)
{
    int file, dimensions[2], fixed, variable;
    MPI_Offset first = count * rank;
    check(ncmpi_create(MPI_COMM_WORLD, "history.nc", NC_64BIT_DATA, MPI_INFO_NULL, &file));
    check(ncmpi_def_dim(file, "time", NC_UNLIMITED, dimensions));
    check(ncmpi_def_dim(file, "cell", count * ranks, dimensions + 1));
    check(ncmpi_def_var(file, "area", NC_FLOAT, 1, dimensions + 1, &fixed));
    check(ncmpi_def_var(file, "heat", NC_FLOAT, 2, dimensions, &variable));
    check(ncmpi_enddef(file));
    check(ncmpi_put_vara_float_all(file, fixed, &first, &count, values));
    for (int output = 0; output < REOPENED_OUTPUTS; output++) {
        if (output)
            check(ncmpi_open(MPI_COMM_WORLD, "history.nc", NC_WRITE, MPI_INFO_NULL, &file));
        check(ncmpi_put_vara_float_all(file, variable, (MPI_Offset[]){output, first},
                                       (MPI_Offset[]){1, count}, values));
        check(ncmpi_sync(file) || ncmpi_close(file));
    }
}

static void redefine_each(int rank, int ranks, MPI_Offset count, const float *values)
{
    static const char log[700];
    int file, dimensions[2], variable;
    check(ncmpi_create(MPI_COMM_WORLD, "logged.nc", NC_64BIT_DATA, MPI_INFO_NULL, &file));
    check(ncmpi_def_dim(file, "time", NC_UNLIMITED, dimensions));
    check(ncmpi_def_dim(file, "cell", count * ranks, dimensions + 1));
    check(ncmpi_def_var(file, "heat", NC_FLOAT, 2, dimensions, &variable));
    check(ncmpi_enddef(file));
    for (int output = 0; output < OUTPUTS; output++) {
        char name[16];
        snprintf(name, sizeof name, "log%d", output);
        check(ncmpi_put_vara_float_all(file, variable, (MPI_Offset[]){output, count * rank},
                                       (MPI_Offset[]){1, count}, values));
        check(ncmpi_redef(file));
        check(ncmpi_put_att_text(file, NC_GLOBAL, name, sizeof log, log));
        check(ncmpi_enddef(file));
    }
    check(ncmpi_close(file));
}

static void write_strided(int rank, int ranks, size_t count, const float *values)
{
    int file, dimensions[2], variable, cells;
    size_t first = count * (size_t)rank;
    check(nc_create_par("thinned.nc", NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    check(nc_def_dim(file, "cell", count * (size_t)ranks, dimensions));
    check(nc_def_dim(file, "time", NC_UNLIMITED, dimensions + 1));
    check(nc_def_var(file, "cell", NC_FLOAT, 1, dimensions, &cells));
    check(nc_def_var(file, "heat", NC_FLOAT, 2, dimensions, &variable));
    check(nc_enddef(file));
    check(nc_put_vara_float(file, cells, &first, &count, values));
    check(nc_var_par_access(file, variable, NC_COLLECTIVE));
    check(nc_put_vars_float(file, variable, (size_t[]){first, 0}, (size_t[]){count, OUTPUTS},
                            (ptrdiff_t[]){1, STEP}, values));
    check(nc_close(file));
}

int main(int argc, char **argv)
{
    int rank, ranks, count = 64 * (argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    float *values = calloc((size_t)count * OUTPUTS, sizeof *values);
    if (strstr(argv[1], "sync"))
        sync_each(rank, ranks, count, values);
    if (strstr(argv[1], "reopen")) {
        reopen_each("end.bin", AT_END, rank, ranks, count, values);
        reopen_each("offset.bin", AT_OFFSET, rank, ranks, count, values);
        reopen_each("shared.bin", AT_SHARED_POINTER, rank, ranks, 2 * count, values);
        reopen_each("checkpoint.bin", OVER_THE_LAST, rank, ranks, count, values);
        reopen_each_netcdf(rank, ranks, count, values);
    }
    if (strstr(argv[1], "redefine"))
        redefine_each(rank, ranks, count, values);
    if (strstr(argv[1], "stride"))
        write_strided(rank, ranks, (size_t)count, values);
    free(values);
    return MPI_Finalize();
}
