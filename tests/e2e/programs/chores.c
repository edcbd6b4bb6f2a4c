/* Much that programs do with files besides one large write, for a replay to follow.
 *
 *     chores NAME... */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COUNT = 1000, BYTES = COUNT * sizeof(int) };

static int rank, ranks, values[4 * COUNT];

static void must(int code)
{
    if (code != 0)
        MPI_Abort(MPI_COMM_WORLD, 3);
}

static MPI_File open_on(MPI_Comm comm, const char *path, int mode)
{
    MPI_File file;
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "cb_buffer_size", "65536");
    must(MPI_File_open(comm, path, mode, hints, &file));
    MPI_Info_free(&hints);
    return file;
}

static MPI_File create(const char *path)
{
    return open_on(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR);
}

static void write_block(MPI_File file, int block)
{
    must(MPI_File_write_at_all(file, (MPI_Offset)block * BYTES, values, COUNT, MPI_INT,
                               MPI_STATUS_IGNORE));
}

/* Each rank writes over its neighbour's block, and reads a third. Then the file is cut and grown.
 */
static void overwrite(void)
{
    MPI_File file = create("overwritten");
    for (int turn = 0; turn < 2; turn++) {
        write_block(file, (rank + turn) % ranks);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    must(MPI_File_read_at_all(file, (MPI_Offset)rank * BYTES, values, COUNT, MPI_INT,
                              MPI_STATUS_IGNORE));
    must(MPI_File_set_size(file, (MPI_Offset)ranks * BYTES - 10));
    must(MPI_File_set_size(file, (MPI_Offset)ranks * BYTES + 10));
    must(MPI_File_close(&file));
}

static void shared_pointer(void)
{
    MPI_File file = create("log");
    for (int step = 0; step < 3; step++) {
        must(MPI_File_write_shared(file, values, 7 + rank, MPI_INT, MPI_STATUS_IGNORE));
        MPI_Barrier(MPI_COMM_WORLD);
        must(MPI_File_write_ordered(file, values, 11 + rank, MPI_INT, MPI_STATUS_IGNORE));
        MPI_Barrier(MPI_COMM_WORLD);
    }
    must(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
    must(MPI_File_read_ordered(file, values, 30, MPI_INT, MPI_STATUS_IGNORE));
    must(MPI_File_close(&file));
}

/* Checkpoints take each other's place, and a scratch file does not last. */
static void rotate(void)
{
    for (int step = 0; step < 3; step++) {
        MPI_File file = create("checkpoint.new");
        write_block(file, rank + step);
        must(MPI_File_close(&file));
        MPI_Barrier(MPI_COMM_WORLD);
        must(rank == 0 && rename("checkpoint.new", "checkpoint"));
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_File file = open_on(MPI_COMM_WORLD, "scratch",
                            MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE);
    write_block(file, rank);
    must(MPI_File_close(&file));
}

/* Two buffers that lie far apart, in calls that overlap, on halves of the ranks. */
static void scattered(void)
{
    int on_stack[COUNT] = {0};
    char path[32];
    MPI_Aint places[2];
    MPI_Datatype both;
    MPI_Comm half;
    MPI_Request request;
    MPI_Get_address(on_stack, &places[0]);
    MPI_Get_address(values, &places[1]);
    MPI_Type_create_hindexed(2, (int[]){COUNT, COUNT}, places, MPI_INT, &both);
    MPI_Type_commit(&both);
    MPI_Comm_split(MPI_COMM_WORLD, rank < 2, -rank, &half);
    snprintf(path, sizeof path, "half-%d", rank < 2);
    MPI_File file = open_on(half, path, MPI_MODE_CREATE | MPI_MODE_RDWR);
    must(MPI_File_seek(file, 3L * BYTES * rank, MPI_SEEK_SET));
    must(MPI_File_write_all_begin(file, MPI_BOTTOM, 1, both));
    must(MPI_File_write_all_end(file, MPI_BOTTOM, MPI_STATUS_IGNORE));
    must(MPI_File_iwrite(file, values, COUNT, MPI_INT, &request));
    must(MPI_Wait(&request, MPI_STATUS_IGNORE)); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    must(MPI_File_sync(file));
    must(MPI_File_iread_at(file, 3L * BYTES * rank, MPI_BOTTOM, 1, both, &request));
    must(MPI_Wait(&request, MPI_STATUS_IGNORE)); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    must(MPI_File_close(&file));
}

/* The file "input" is there, and shorter than the ranks ask for. */
static void input(void)
{
    MPI_File file = open_on(MPI_COMM_WORLD, "input", MPI_MODE_RDONLY);
    must(MPI_File_read_at_all(file, (MPI_Offset)rank * BYTES, values, COUNT, MPI_INT,
                              MPI_STATUS_IGNORE));
    must(MPI_File_close(&file));
}

/* One after the other, told by messages. */
static void take_turns(void)
{
    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    int fd = open("turns", rank ? O_WRONLY | O_DSYNC : O_WRONLY | O_CREAT | O_TRUNC, 0666);
    must(pwrite(fd, values, BYTES, (off_t)rank * BYTES) != BYTES || fsync(fd) || fdatasync(fd) ||
         close(fd));
    if (rank + 1 < ranks)
        MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
}

static void own_file(void)
{
    char path[32];
    snprintf(path, sizeof path, "rank-%d", rank);
    FILE *file = fopen("input", "r");
    must(!file || !fread(values, BYTES, 1, file) || fclose(file));
    file = fopen(path, "w");
    must(!file || !fwrite(values, sizeof values, 1, file) || fseek(file, 8, SEEK_SET) ||
         fputs("header", file) < 0 || fclose(file));
}

/* The second step lies beyond the first window of the replay's check. */
static void compute(void)
{
    MPI_File file = create("steps");
    write_block(file, rank);
    usleep(700000);
    MPI_Barrier(MPI_COMM_WORLD);
    write_block(file, 1100 + rank);
    must(MPI_File_close(&file));
}

/* Between its writes, the ranks meet 7 times and then 1,000 times. */
static void confer(void)
{
    MPI_File file = create("minutes");
    for (int meeting = 0; meeting <= 1007; meeting++) {
        if (meeting == 0 || meeting == 7 || meeting == 1007)
            write_block(file, rank);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    must(MPI_File_close(&file));
}

static void trickle(void)
{
    int fd = open("trickle", O_WRONLY | O_CREAT, 0666);
    for (off_t at = 0; at < 50000; at++)
        must(pwrite(fd, values, 1, at) != 1);
    must(close(fd));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } chores[] = {{"overwrite", overwrite}, {"shared-pointer", shared_pointer},
                  {"rotate", rotate},       {"scattered", scattered},
                  {"input", input},         {"take-turns", take_turns},
                  {"own-file", own_file},   {"compute", compute},
                  {"confer", confer},       {"trickle", trickle}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int word = 1; word < argc; word++)
        for (size_t i = 0; i < sizeof chores / sizeof *chores; i++)
            if (strcmp(argv[word], chores[i].name) == 0)
                chores[i].run();
    return MPI_Finalize();
}
