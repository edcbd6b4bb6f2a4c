/* Preloaded into workers by verdicts.py: stretches the time from MPI_File_open to the end of
 * MPI_File_close by the factor in $SLOWDOWN. */
#include <mpi.h>
#include <stdlib.h>

static double opened_at;

int MPI_File_open(MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh)
{
    opened_at = PMPI_Wtime();
    return PMPI_File_open(comm, filename, amode, info, fh);
}

int MPI_File_close(MPI_File *fh)
{
    int code = PMPI_File_close(fh);
    const char *factor = getenv("SLOWDOWN");
    double until = opened_at + (PMPI_Wtime() - opened_at) * (factor ? strtod(factor, NULL) : 1);
    /* A sleep would overshoot a pass of a millisecond. */
    while (PMPI_Wtime() < until)
        continue;
    return code;
}
