/* fickle FILE: writes interleaved columns, which take many calls without collective buffering. One
 * value is wrong under the first choice of components that it ever meets, which no replay can know.
 * The link `hated` remembers that choice. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROWS = 1024 };

static int meets_hated_choice(void)
{
    const char *io = getenv("OMPI_MCA_io"), *fcoll = getenv("OMPI_MCA_fcoll");
    const char *choice = fcoll ? fcoll : io;
    char hated[64] = "";
    if (!choice)
        return 0;
    return symlink(choice, "hated") == 0 ||
           (readlink("hated", hated, sizeof hated - 1) > 0 && strcmp(hated, choice) == 0);
}

int main(int argc, char **argv)
{
    int rank, ranks, values[ROWS];
    MPI_Datatype column;
    MPI_File file;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int row = 0; row < ROWS; row++)
        values[row] = row * ranks + rank;
    values[0] += rank == 0 && meets_hated_choice();
    MPI_Type_vector(ROWS, 1, ranks, MPI_INT, &column);
    MPI_Type_commit(&column);
    if (MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                      &file) ||
        MPI_File_set_view(file, (MPI_Offset)sizeof(int) * rank, MPI_INT, column, "native",
                          MPI_INFO_NULL) ||
        MPI_File_write_all(file, values, ROWS, MPI_INT, MPI_STATUS_IGNORE) || MPI_File_close(&file))
        MPI_Abort(MPI_COMM_WORLD, 3);
    return MPI_Finalize();
}
