/* For record.py: prints the nanoseconds that one small write takes, through MPI-IO and without. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { CALLS = 200000 };

int main(int argc, char **argv)
{
    MPI_File file;
    MPI_Init(&argc, &argv);
    int failed = MPI_File_open(MPI_COMM_WORLD, "loop", MPI_MODE_CREATE | MPI_MODE_WRONLY,
                               MPI_INFO_NULL, &file);
    double start = MPI_Wtime();
    for (int i = 0; i < CALLS; i++)
        failed |= MPI_File_write_at(file, 4L * i, &i, 1, MPI_INT, MPI_STATUS_IGNORE);
    printf("MPI_File_write_at: %f\n", (MPI_Wtime() - start) / CALLS * 1e9);
    int fd = open("plain", O_CREAT | O_WRONLY, 0666);
    start = MPI_Wtime();
    for (int i = 0; i < CALLS; i++)
        failed |= pwrite(fd, &i, sizeof i, 4L * i) < 0;
    printf("pwrite: %f\n", (MPI_Wtime() - start) / CALLS * 1e9);
    return failed | close(fd) | MPI_File_close(&file) | MPI_Finalize();
}
