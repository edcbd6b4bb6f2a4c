/* The manual's ./model: each rank writes narrow columns of one array to out/field. */
#include <mpi.h>
#include <sys/stat.h>

enum { ROWS = 256, COLUMNS = 16 };

static void must(int code)
{
    if (code)
        MPI_Abort(MPI_COMM_WORLD, 9);
}

int main(int argc, char **argv)
{
    static int values[ROWS * COLUMNS];
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        values[i] = i * ranks + rank;

    int whole[] = {ROWS, COLUMNS * ranks}, part[] = {ROWS, COLUMNS}, start[] = {0, COLUMNS * rank};
    MPI_Datatype columns;
    MPI_Type_create_subarray(2, whole, part, start, MPI_ORDER_C, MPI_INT, &columns);
    MPI_Type_commit(&columns);

    MPI_File file;
    mkdir("out", 0777);
    must(MPI_File_open(MPI_COMM_WORLD, "out/field", MPI_MODE_CREATE | MPI_MODE_WRONLY,
                       MPI_INFO_NULL, &file));
    must(MPI_File_set_view(file, 0, MPI_INT, columns, "native", MPI_INFO_NULL));
    must(MPI_File_write_all(file, values, ROWS * COLUMNS, MPI_INT, MPI_STATUS_IGNORE));
    must(MPI_File_close(&file));
    MPI_Type_free(&columns);
    return MPI_Finalize();
}
