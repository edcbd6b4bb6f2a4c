/* Injects one fault from outside. Name it in LD_PRELOAD, through the `env` parameter or the whole
 * environment; it acts only in processes that have called MPI_Init.
 *
 * FAULT              what happens:
 *                      crash       SIGSEGV, in inject_crash
 *                      jump        SIGSEGV, since inject_jump calls a null pointer
 *                      abort       SIGABRT
 *                      exit        the process ends with status FAULT_AMOUNT
 *                      hang        the call never returns
 *                      overdue     the same, but the rank's time is up at once, however long it is
 *                      late        the time is up too, but the call is only as late as with sleep
 *                      error       the call is not made, and returns MPI_ERR_IO (pwrite: EIO)
 *                      drop        the call moves nothing, and reports full success
 *                      flip        the lowest bit of the first byte that the call moves is wrong
 *                      sleep       the call is FAULT_AMOUNT microseconds late
 *                      slow        the n-th call is n times FAULT_AMOUNT microseconds late
 *                      leak        FAULT_AMOUNT bytes of heap are lost
 *                      descriptor  a file descriptor is lost
 * FAULT_IN           where, as a list with commas or `+`: MPI_File_write_at_all (the default),
 *                    MPI_File_read_at_all, MPI_File_write_at, MPI_File_read_at, MPI_Alltoallw,
 *                    MPI_File_iread_at (only drop), pwrite, pwritev (not error, drop or flip),
 *                    MPI_Finalize
 *
 * Each of these narrows the fault. A call's bytes are those that this rank hands over or asks for.
 *
 * FAULT_RANK         only on this rank of MPI_COMM_WORLD
 * FAULT_IO           only if OMPI_MCA_io starts with this
 * FAULT_COMPONENT    only if OMPI_MCA_io or OMPI_MCA_fcoll is set
 * FAULT_FROM_FILE    only once this file exists
 * FAULT_UNTIL_FILE   only until this one does
 * FAULT_MIN_RANKS    only with at least so many ranks
 * FAULT_MIN_BYTES    only in calls of at least so many bytes
 * FAULT_BYTES        only in calls of exactly so many bytes
 * FAULT_AFTER_BYTES  only after an earlier call of exactly so many bytes in this process, to any
 *                    of the functions above
 * FAULT_FROM_CALL    only from the n-th call that meets the conditions above, counted from 1
 * FAULT_UNTIL_CALL   only up to the n-th such call
 * FAULT_CHANCE       only with this probability, 0 to 1. The draws are the same in every test run:
 *                    they follow from their number, which is kept as the size of FAULT_DRAWS
 */
/* NOLINTBEGIN(clang-diagnostic-reserved-macro-identifier) */
#undef _FILE_OFFSET_BITS /* or pwrite would be another name for pwrite64 */
#undef _TIME_BITS
/* NOLINTEND(clang-diagnostic-reserved-macro-identifier) */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

/* What is left for the intercepted function to do. */
enum effect { PROCEED, FAIL, DROP, FLIP };

static int world_rank = -1;
static int world_size;

/* Not static, so that the compiler keeps them and a backtrace names them. */
void *volatile fault_lost;
int *volatile fault_nowhere;
void (*volatile fault_no_code)(void);
void inject_crash(void);
void inject_jump(void);

__attribute__((noinline)) void inject_crash(void)
{
    *fault_nowhere = 1;
}

__attribute__((noinline)) void inject_jump(void)
{
    fault_no_code();
    fault_lost = NULL; /* so that the call above keeps this frame */
}

static int64_t number(const char *name, int64_t otherwise)
{
    const char *text = getenv(name);
    return text && *text ? strtoll(text, NULL, 10) : otherwise;
}

static bool is_chosen(const char *function)
{
    const char *list = getenv("FAULT_IN");
    if (!list || !*list)
        list = "MPI_File_write_at_all";
    while (*list) {
        size_t length = strcspn(list, ",+");
        if (length == strlen(function) && !strncmp(list, function, length))
            return true;
        list += length + (list[length] != 0);
    }
    return false;
}

static bool is_unlucky(void)
{
    const char *chance = getenv("FAULT_CHANCE");
    if (!chance || !*chance)
        return true;
    const char *path = getenv("FAULT_DRAWS");
    int fd = path ? open(path, O_WRONLY | O_APPEND | O_CREAT, 0600) : -1;
    if (fd < 0 || write(fd, ".", 1) != 1)
        abort();
    uint64_t draw = (uint64_t)lseek(fd, 0, SEEK_CUR);
    close(fd);
    for (int round = 0; round < 3; round++)
        draw = (draw ^ draw >> 31) * UINT64_C(0x9E3779B97F4A7C15);
    return (double)draw < strtod(chance, NULL) * 0x1p64;
}

static bool has_chosen_io(void)
{
    const char *wanted = getenv("FAULT_IO"), *io = getenv("OMPI_MCA_io");
    if (getenv("FAULT_COMPONENT") && !io && !getenv("OMPI_MCA_fcoll"))
        return false;
    return !wanted || (io && !strncmp(io, wanted, strlen(wanted)));
}

static bool is_in_its_time(void)
{
    const char *from = getenv("FAULT_FROM_FILE"), *until = getenv("FAULT_UNTIL_FILE");
    return (!from || access(from, F_OK) == 0) && (!until || access(until, F_OK) != 0);
}

/* The call's number among those that meet the conditions, or 0 when it is spared. */
static int64_t struck_call(const char *function, int64_t bytes)
{
    static bool primed;
    static int64_t calls;
    int64_t primer = number("FAULT_AFTER_BYTES", -1);
    bool was_primed = primed || primer < 0;
    primed |= bytes == primer;
    if (world_rank < 0 || !was_primed || !is_chosen(function) || !has_chosen_io() ||
        !is_in_its_time() || number("FAULT_RANK", world_rank) != world_rank ||
        world_size < number("FAULT_MIN_RANKS", 0) || bytes < number("FAULT_MIN_BYTES", 0) ||
        number("FAULT_BYTES", bytes) != bytes)
        return 0;
    calls++;
    if (calls < number("FAULT_FROM_CALL", 1) || calls > number("FAULT_UNTIL_CALL", calls))
        return 0;
    return is_unlucky() ? calls : 0;
}

static void sleep_for(int64_t microseconds)
{
    struct timespec left = {microseconds / 1000000, microseconds % 1000000 * 1000};
    while (nanosleep(&left, &left) && errno == EINTR)
        continue;
}

static volatile time_t skipped_seconds;

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    static int (*real)(clockid_t, struct timespec *);
    if (!real)
        *(void **)&real = dlsym(RTLD_NEXT, "clock_gettime");
    int result = real(clock_id, tp);
    if (result == 0 && clock_id == CLOCK_MONOTONIC)
        tp->tv_sec += skipped_seconds;
    return result;
}

/* Only a timer that the rank has set goes off. */
static void skip_an_hour(void)
{
    struct itimerval timer;
    if (skipped_seconds)
        return;
    skipped_seconds = 3600;
    if (getitimer(ITIMER_REAL, &timer) == 0 && timerisset(&timer.it_value))
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1000}, NULL);
}

static void lose_heap(size_t bytes)
{
    fault_lost = malloc(bytes);
    if (fault_lost)
        memset(fault_lost, 1, bytes);
}

static enum effect strike(const char *function, int64_t bytes)
{
    const char *fault = getenv("FAULT");
    int64_t call = fault && *fault ? struck_call(function, bytes) : 0;
    if (!call)
        return PROCEED;
    int64_t amount = number("FAULT_AMOUNT", 1);
    if (!strcmp(fault, "error"))
        return FAIL;
    if (!strcmp(fault, "drop"))
        return DROP;
    if (!strcmp(fault, "flip"))
        return bytes ? FLIP : PROCEED;
    if (!strcmp(fault, "overdue") || !strcmp(fault, "late"))
        skip_an_hour();
    if (!strcmp(fault, "crash"))
        inject_crash();
    else if (!strcmp(fault, "jump"))
        inject_jump();
    else if (!strcmp(fault, "exit"))
        _exit((int)amount);
    else if (!strcmp(fault, "hang") || !strcmp(fault, "overdue"))
        sleep_for(INT64_C(86400000000));
    else if (!strcmp(fault, "sleep") || !strcmp(fault, "late"))
        sleep_for(amount);
    else if (!strcmp(fault, "slow"))
        sleep_for(amount * call);
    else if (!strcmp(fault, "leak"))
        lose_heap((size_t)amount);
    else if (!strcmp(fault, "descriptor"))
        (void)open("/dev/null", O_RDONLY);
    else
        abort();
    return PROCEED;
}

static int64_t bytes_of(int count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count)
        PMPI_Type_size_x(type, &size);
    return size * count;
}

static void flip_first(const void *buffer, MPI_Datatype type)
{
    MPI_Count first, extent;
    PMPI_Type_get_true_extent_x(type, &first, &extent);
    ((unsigned char *)buffer)[first] ^= 1;
}

static int claim_all(int code, MPI_Status *status, int64_t bytes)
{
    if (status != MPI_STATUS_IGNORE)
        PMPI_Status_set_elements_x(status, MPI_BYTE, bytes);
    return code;
}

typedef int write_call(MPI_File, MPI_Offset, const void *, int, MPI_Datatype, MPI_Status *);
typedef int read_call(MPI_File, MPI_Offset, void *, int, MPI_Datatype, MPI_Status *);

static int faulty_write(const char *name, write_call *real, MPI_File file, MPI_Offset offset,
                        const void *buffer, int count, MPI_Datatype type, MPI_Status *status)
{
    int64_t bytes = bytes_of(count, type);
    enum effect effect = strike(name, bytes);
    if (effect == FAIL)
        return MPI_ERR_IO;
    if (effect == DROP)
        return claim_all(real(file, offset, buffer, 0, type, status), status, bytes);
    if (effect == FLIP)
        flip_first(buffer, type);
    int code = real(file, offset, buffer, count, type, status);
    if (effect == FLIP)
        flip_first(buffer, type);
    return code;
}

static int faulty_read(const char *name, read_call *real, MPI_File file, MPI_Offset offset,
                       void *buffer, int count, MPI_Datatype type, MPI_Status *status)
{
    int64_t bytes = bytes_of(count, type);
    enum effect effect = strike(name, bytes);
    if (effect == FAIL)
        return MPI_ERR_IO;
    if (effect == DROP)
        return claim_all(real(file, offset, buffer, 0, type, status), status, bytes);
    int code = real(file, offset, buffer, count, type, status);
    if (effect == FLIP)
        flip_first(buffer, type);
    return code;
}

int MPI_File_write_at_all(MPI_File fh, MPI_Offset offset, const void *buf, int count,
                          MPI_Datatype datatype, MPI_Status *status)
{
    return faulty_write(__func__, PMPI_File_write_at_all, fh, offset, buf, count, datatype, status);
}

int MPI_File_write_at(MPI_File fh, MPI_Offset offset, const void *buf, int count,
                      MPI_Datatype datatype, MPI_Status *status)
{
    return faulty_write(__func__, PMPI_File_write_at, fh, offset, buf, count, datatype, status);
}

int MPI_File_read_at_all(MPI_File fh, MPI_Offset offset, void *buf, int count,
                         MPI_Datatype datatype, MPI_Status *status)
{
    return faulty_read(__func__, PMPI_File_read_at_all, fh, offset, buf, count, datatype, status);
}

int MPI_File_read_at(MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
                     MPI_Status *status)
{
    return faulty_read(__func__, PMPI_File_read_at, fh, offset, buf, count, datatype, status);
}

int MPI_File_iread_at(MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype,
                      MPI_Request *request)
{
    bool drops = strike(__func__, bytes_of(count, datatype)) == DROP;
    return PMPI_File_iread_at(fh, offset, buf, drops ? 0 : count, datatype, request);
}

/* `drop` skips the exchange, so it must strike every rank. */
int MPI_Alltoallw(const void *sendbuf, const int sendcounts[], const int sdispls[],
                  const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                  const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm)
{
    int peers, source = -1;
    int64_t bytes = 0;
    PMPI_Comm_size(comm, &peers);
    for (int peer = 0; peer < peers; peer++) {
        bytes += bytes_of(sendcounts[peer], sendtypes[peer]);
        if (bytes_of(recvcounts[peer], recvtypes[peer]))
            source = peer;
    }
    enum effect effect = strike(__func__, bytes);
    if (effect == FAIL || effect == DROP)
        return effect == FAIL ? MPI_ERR_IO : MPI_SUCCESS;
    int code = PMPI_Alltoallw(sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, rdispls,
                              recvtypes, comm);
    if (effect == FLIP && source >= 0)
        flip_first((char *)recvbuf + rdispls[source], recvtypes[source]);
    return code;
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    ssize_t (*real)(int, const void *, size_t, off64_t);
    *(void **)&real = dlsym(RTLD_NEXT, "pwrite64");
    enum effect effect = strike("pwrite", (int64_t)n);
    if (effect == FAIL) {
        errno = EIO;
        return -1;
    }
    if (effect == DROP)
        return (ssize_t)n;
    if (effect == FLIP)
        *(unsigned char *)buf ^= 1;
    ssize_t written = real(fd, buf, n, offset);
    if (effect == FLIP)
        *(unsigned char *)buf ^= 1;
    return written;
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    return pwrite64(fd, buf, n, offset);
}

ssize_t pwritev64(int fd, const struct iovec *iovec, int count, off64_t offset)
{
    ssize_t (*real)(int, const struct iovec *, int, off64_t);
    *(void **)&real = dlsym(RTLD_NEXT, "pwritev64");
    int64_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += (int64_t)iovec[i].iov_len;
    strike("pwritev", bytes);
    return real(fd, iovec, count, offset);
}

ssize_t pwritev(int fd, const struct iovec *iovec, int count, off_t offset)
{
    return pwritev64(fd, iovec, count, offset);
}

static int note_world(int code)
{
    PMPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &world_size);
    return code;
}

int MPI_Init(int *argc, char ***argv)
{
    return note_world(PMPI_Init(argc, argv));
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return note_world(PMPI_Init_thread(argc, argv, required, provided));
}

int MPI_Finalize(void)
{
    return strike(__func__, 0) == FAIL ? MPI_ERR_IO : PMPI_Finalize();
}
