/* Stops each rank just after it has created its HOLD_AT'th file through MPI-IO, for as long as the
 * file HOLD_FILE exists. A rank that stops adds a byte to that file, so a test knows the moment. */
#include <fcntl.h>
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

static void hold(const char *path)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return;
    if (write(fd, ".", 1) != 1)
        abort();
    close(fd);
    while (access(path, F_OK) == 0)
        usleep(10000);
}

int MPI_File_open(MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh)
{
    static long created;
    const char *path = getenv("HOLD_FILE"), *at = getenv("HOLD_AT");
    int result = PMPI_File_open(comm, filename, amode, info, fh);
    if (path && at && (amode & MPI_MODE_CREATE) && ++created == strtol(at, NULL, 10))
        hold(path);
    return result;
}
