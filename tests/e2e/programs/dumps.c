/* dumps FOLDER: asks for far more of `table` than there is, and then has each rank print a file of
 * its own in FOLDER and scan it, through the standard streams. Only the first is kept. */
#include <mpi.h>
#include <stdio.h>

enum { ASKED = 1 << 22, LINES = 10000 };

int main(int argc, char **argv)
{
    static char table[ASKED];
    char path[4096];
    int rank, number;
    MPI_File file;
    MPI_Status status;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(path, sizeof path, "%s/dump.%d", argv[1], rank);
    if (MPI_File_open(MPI_COMM_WORLD, "table", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) ||
        MPI_File_read_all(file, table, ASKED, MPI_BYTE, &status) || MPI_File_close(&file) ||
        !freopen(path, "w", stdout))
        MPI_Abort(MPI_COMM_WORLD, 3);
    for (int line = 0; line < LINES; line++) {
        printf("%6d", line);
        putchar(' ');
        puts("ab");
    }
    if (fclose(stdout) || !freopen(path, "r", stdin))
        MPI_Abort(MPI_COMM_WORLD, 3);
    while (scanf("%d ab", &number) == 1 && getchar() == '\n')
        continue;
    if (rank)
        remove(path);
    return MPI_Finalize();
}
