/* Makes one kind of small call over and over, and prints the nanoseconds that each took. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum kind { WRITE_AT, IRREGULAR, VIEW, PWRITE, FPRINTF, ALLREDUCE, KINDS };

static void call(enum kind kind, long turn, MPI_File file, FILE *stream)
{
    double value = 1;
    MPI_Offset place = 8 * (kind == IRREGULAR ? random() % 65536 : turn % 65536);
    if (kind == WRITE_AT || kind == IRREGULAR)
        MPI_File_write_at(file, place, &value, 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
    else if (kind == VIEW)
        MPI_File_set_view(file, place, MPI_DOUBLE, MPI_DOUBLE, "native", MPI_INFO_NULL);
    else if (kind == PWRITE && pwrite(fileno(stream), &value, 8, place) != 8)
        abort();
    else if (kind == FPRINTF)
        fprintf(stream, "%ld\n", turn);
    else if (kind == ALLREDUCE)
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    static const char *const names[KINDS] = {"write_at", "write_at_random", "set_view",
                                             "pwrite",   "fprintf",         "allreduce"};
    int rank;
    MPI_File file;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long calls = atol(argv[1]);
    FILE *stream = fopen(rank ? "other.txt" : "loop.txt", "w");
    if (!stream || MPI_File_open(MPI_COMM_SELF, rank ? "other.bin" : "loop.bin",
                                 MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file))
        MPI_Abort(MPI_COMM_WORLD, 1);
    for (enum kind kind = 0; kind < KINDS; kind++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        for (long turn = 0; turn < calls && (rank == 0 || kind == ALLREDUCE); turn++)
            call(kind, turn, file, stream);
        if (rank == 0)
            printf("%s %.1f\n", names[kind], 1e9 * (MPI_Wtime() - start) / (double)calls);
    }
    MPI_File_close(&file);
    fclose(stream);
    return MPI_Finalize();
}
