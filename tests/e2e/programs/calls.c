/* A program for `bench record` to watch. Each argument names a part, and it has two ranks. */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static int rank;
static char data[1 << 16];

static MPI_File open_shared(MPI_Comm comm, const char *name, int mode)
{
    MPI_File file;
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "cb_nodes", "1");
    if (MPI_File_open(comm, name, mode, hints, &file))
        MPI_Abort(MPI_COMM_WORLD, 3);
    MPI_Info_free(&hints);
    return file;
}

static MPI_File create(const char *name)
{
    return open_shared(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR);
}

static void forms(void)
{
    MPI_Comm grid;
    MPI_Datatype column, padded;
    MPI_Request requests[2];
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, 1}, (int[]){0, 1}, 0, &grid);
    MPI_Type_create_subarray(2, (int[]){6, 2}, (int[]){6, 1}, (int[]){0, rank}, MPI_ORDER_C,
                             MPI_DOUBLE, &column);
    MPI_Type_create_resized(MPI_DOUBLE, 0, 16, &padded);
    MPI_Type_commit(&column);
    MPI_Type_commit(&padded);
    MPI_File file = open_shared(grid, "forms.bin", MPI_MODE_CREATE | MPI_MODE_RDWR);
    MPI_File_set_size(file, 64);
    MPI_File_set_view(file, 64, MPI_DOUBLE, column, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, data, 2, padded, MPI_STATUS_IGNORE);
    MPI_File_iwrite(file, data, 1, MPI_DOUBLE, &requests[0]);
    MPI_File_iwrite_at(file, 5, data, 1, MPI_DOUBLE, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    usleep(300000);
    MPI_File_write_all_begin(file, data, 2, MPI_DOUBLE);
    MPI_File_write_all_end(file, data, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
    file = open_shared(MPI_COMM_WORLD, "forms.bin", MPI_MODE_RDONLY);
    MPI_File_read_at(file, 150, data, 1000, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 100 + 50 * rank, data, 50, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void plain(MPI_Comm comm)
{
    MPI_File file = open_shared(comm, "plain.bin", MPI_MODE_CREATE | MPI_MODE_WRONLY);
    MPI_File_write_at_all(file, 100 * rank, data, 100, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void hazards(void)
{
    MPI_Datatype block, stacked;
    MPI_Request request;
    MPI_Type_create_subarray(1, (int[]){8}, (int[]){2}, (int[]){4 * rank}, MPI_ORDER_C, MPI_INT,
                             &block);
    MPI_Type_contiguous(2, block, &stacked);
    MPI_Type_commit(&stacked);
    MPI_File file = create("00:00.bin");
    MPI_File_seek(file, 0, MPI_SEEK_END);
    MPI_File_set_view(file, 0, MPI_INT, stacked, "native", MPI_INFO_NULL);
    MPI_File_iwrite_all(file, data, 4, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_write(file, data, 4, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

/* Each turn has the same calls more than once, and loops of its own. */
static void loop(void)
{
    MPI_File file = create("loop.bin");
    for (MPI_Offset turn = 0, at = 0; turn < 40000; turn++)
        for (int i = 0; i < 6; i++, at += 16)
            MPI_File_write_at(file, at + 8 * rank, data, i % 3 == 2 ? 4 : 8, MPI_BYTE,
                              MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void use_streams(void)
{
    char line[100], *whole = NULL;
    int number;
    FILE *text = fopen("text.txt", "w");
    for (int i = 0; i < 3000; i++)
        fprintf(text, "%d %*d\n", i, i % 40, i);
    fwrite(data, 1, 50000, text);
    fflush(text);
    for (int i = 0; i < 5000; i++)
        putc_unlocked('x', text);
    fseek(text, 100, SEEK_SET);
    fputs("7", text);
    fclose(text);
    text = fopen("text.txt", "r");
    for (int i = 0; i < 900; i++)
        if (!fgets(line, sizeof line, text) || getline(&whole, &(size_t){0}, text) < 0 ||
            fscanf(text, "%d", &number) != 1)
            abort();
    while (fread(data, 1, 10000, text))
        continue;
    fclose(text);
}

static void use_descriptors(int early)
{
    int fd = open("draft.bin", O_CREAT | O_RDWR | O_TRUNC, 0600), copy = dup(fd);
    if (write(early, data, 5) != 5 || write(fd, data, 10) != 10 || close(fd) ||
        writev(copy, (struct iovec[]){{data, 3}, {data, 4}}, 2) != 7 ||
        pwrite(copy, data, 8, 100) != 8 || pread(copy, data, 1000, 100) != 8 || fsync(copy) ||
        close(copy) || rename("draft.bin", "final.bin"))
        abort();
}

/* Prints the system's own count of the calls and bytes. */
static void streams(int early)
{
    long counts[2][4], own = 0;
    for (int turn = 0; rank == 0 && turn < 2; turn++) {
        char text[256] = "";
        long *is = counts[turn];
        int fd = open("/proc/thread-self/io", O_RDONLY);
        long length = read(fd, text, sizeof text - 1);
        close(fd);
        sscanf(text, "rchar: %ld wchar: %ld syscr: %ld syscw: %ld", is, is + 1, is + 2, is + 3);
        if (turn) {
            printf("system %ld %ld %ld %ld\n", is[0] - counts[0][0] - own, is[1] - counts[0][1],
                   is[2] - counts[0][2] - 1, is[3] - counts[0][3]);
            fputs("never flushed", fopen("left.txt", "w"));
        } else {
            own = length;
            use_streams();
            use_descriptors(early);
        }
    }
}

static void break_off(const char *how)
{
    MPI_File file = create("broken.bin");
    /* The crash comes straight after the loop, which the recorder then still holds open. */
    int crashes = strcmp(how, "crash") == 0 && rank == 1;
    if (crashes)
        MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < 100; i++)
        MPI_File_write_at(file, 16 * i + 8 * rank, data, 8, MPI_BYTE, MPI_STATUS_IGNORE);
    if (!crashes)
        MPI_Barrier(MPI_COMM_WORLD);
    if (strcmp(how, "fail") == 0 && rank == 1)
        open_shared(MPI_COMM_SELF, "absent.bin", MPI_MODE_RDONLY);
    if (strcmp(how, "hang") == 0 && rank == 1)
        pause();
    void *unusable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (crashes)
        MPI_File_write_at(file, 0, data, 1, MPI_BYTE, unusable);
    if (strcmp(how, "short") == 0 && rank == 1) {
        signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20});
        MPI_File_write_at(file, (1 << 20) - 1, data, 2, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    if (strcmp(how, "hang") == 0) {
        /* Processor time, which only the waiting within the call can use up. */
        timer_t timer;
        timer_create(CLOCK_THREAD_CPUTIME_ID,
                     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL},
                     &timer);
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 30000000}, NULL);
        MPI_File_set_size(file, 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* What a full disk does to a mapped file. */
static void truncate_tails(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0 && system("truncate -s 0 \"$BENCH_RECORD_NOTES\"/processes/*"))
        abort();
    MPI_Barrier(MPI_COMM_WORLD);
}

#if MPI_VERSION >= 4
static void large_counts(MPI_Comm comm)
{
    MPI_Datatype block;
    MPI_File file;
    MPI_Type_create_subarray_c(2, (MPI_Count[]){10, 20}, (MPI_Count[]){10, 10},
                               (MPI_Count[]){0, 10 * rank}, MPI_ORDER_C, MPI_DOUBLE, &block);
    MPI_Type_commit(&block);
    MPI_File_open(comm, "large.bin", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 0, MPI_DOUBLE, block, "native", MPI_INFO_NULL);
    MPI_File_write_all_c(file, data, 100, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Type_free(&block);
}

#endif

/* MPICH opens no file without MPI_Init, and Open MPI 4 has no sessions. */
#if OMPI_MAJOR_VERSION >= 5
static int use_session(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    plain(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
}
#endif

int main(int argc, char **argv)
{
#if OMPI_MAJOR_VERSION >= 5
    if (strcmp(argv[1], "session") == 0)
        return use_session();
#endif
    int early = open("early.txt", O_CREAT | O_WRONLY, 0600);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (char **part = argv + 1; *part; part++) {
        if (strcmp(*part, "forms") == 0)
            forms();
        else if (strcmp(*part, "plain") == 0 || strcmp(*part, "session") == 0)
            plain(MPI_COMM_WORLD);
        else if (strcmp(*part, "hazards") == 0)
            hazards();
        else if (strcmp(*part, "loop") == 0)
            loop();
        else if (strcmp(*part, "streams") == 0)
            streams(early);
        else if (strcmp(*part, "truncate") == 0)
            truncate_tails();
#if MPI_VERSION >= 4
        else if (strcmp(*part, "large") == 0)
            large_counts(MPI_COMM_WORLD);
#endif
        else
            break_off(*part);
    }
    return MPI_Finalize();
}
