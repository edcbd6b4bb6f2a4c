/* A program for `bench record` to watch: netCDF-4, with a filter, a group and records. */
#include <mpi.h>
#include <netcdf.h>
#include <netcdf_par.h>

static void check(int error)
{
    if (error)
        MPI_Abort(MPI_COMM_WORLD, 99);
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
    return MPI_Finalize();
}
