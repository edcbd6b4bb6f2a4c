/* Wraps MPI-IO as Darshan does: under both of a function's names, and with a log of its own that
 * it writes through MPI-IO at the end. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static int openings;

int PMPI_File_open(MPI_Comm comm, const char *path, int mode, MPI_Info info, MPI_File *file)
{
    openings++;
    return NEXT(PMPI_File_open)(comm, path, mode, info, file);
}

int MPI_File_open(MPI_Comm comm, const char *path, int mode, MPI_Info info, MPI_File *file)
    __attribute__((alias("PMPI_File_open")));

int MPI_File_close(MPI_File *file)
{
    return PMPI_File_close(file);
}

int MPI_Finalize(void)
{
    MPI_File log;
    printf("the profiler saw %d\n", openings);
    PMPI_File_open(MPI_COMM_WORLD, "log.darshan_partial", MPI_MODE_CREATE | MPI_MODE_WRONLY,
                   MPI_INFO_NULL, &log);
    PMPI_File_write_all(log, &openings, 1, MPI_INT, MPI_STATUS_IGNORE);
    PMPI_File_close(&log);
    return PMPI_Finalize();
}
