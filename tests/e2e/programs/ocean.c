/* A program for `bench record` to watch: netCDF-4, with a filter, a group and records. */
#include <mpi.h>
#include <netcdf.h>
#include <netcdf_par.h>

static void check(int error)
{
    if (error)
        MPI_Abort(MPI_COMM_WORLD, 99);
}

/* One rank alone reads a variable whose attributes netCDF has not loaded yet. */
static void peek(int rank)
{
    int file, dimension, id;
    float values[4] = {0};
    check(nc_create_par("peek.nc", NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    check(nc_def_dim(file, "x", 4, &dimension));
    check(nc_def_var(file, "depth", NC_FLOAT, 1, &dimension, &id));
    for (char name[] = "a"; *name <= 'z'; ++*name)
        check(nc_put_att_string(file, id, name, 1, (const char *[]){"text"}));
    check(nc_close(file));
    check(nc_open_par("peek.nc", NC_NOWRITE, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    if (rank == 1)
        check(nc_get_vara_float(file, id, (size_t[]){0}, (size_t[]){4}, values));
    check(nc_close(file));
}

/* One rank appends to a file of its own, without MPI-IO. */
static void log_means(void)
{
    int file, time, id;
    check(nc_create("means.nc", NC_NETCDF4, &file));
    check(nc_def_dim(file, "time", NC_UNLIMITED, &time));
    check(nc_def_var(file, "mean", NC_FLOAT, 1, &time, &id));
    for (size_t record = 0; record < 3; record++)
        check(nc_put_var1_float(file, id, &record, &(float){1}));
    check(nc_close(file));
}

int main(int argc, char **argv)
{
    static float values[2 * 8 * 64];
    int rank, ranks, file, group, dimensions[3], id;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    check(nc_create_par("ocean.nc", NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    check(nc_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
    check(nc_def_dim(file, "y", 8, &dimensions[1]));
    check(nc_def_dim(file, "x", 16 * (size_t)ranks, &dimensions[2]));
    check(nc_def_grp(file, "surface", &group));
    check(nc_def_var(group, "salt", NC_FLOAT, 3, dimensions, &id));
    check(nc_def_var_chunking(group, id, NC_CHUNKED, (size_t[]){1, 8, 16}));
    check(nc_def_var_deflate(group, id, 1, 1, 3));
    check(nc_enddef(file));
    check(nc_var_par_access(group, id, NC_COLLECTIVE));
    for (size_t record = 0; record < 2; record++)
        check(nc_put_vara_float(group, id, (size_t[]){record, 0, 16 * (size_t)rank},
                                (size_t[]){1, 8, 16}, values));
    check(nc_get_var_float(group, id, values));
    check(nc_close(file));
    if (argc > 1)
        peek(rank);
    if (argc > 1 && rank == 0)
        log_means();
    return MPI_Finalize();
}
