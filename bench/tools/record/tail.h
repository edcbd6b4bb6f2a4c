/* What a recorded process has not yet written out, and the call that it is in. It keeps this in a
 * mapped file, which outlives even SIGKILL, and `bench record` then completes its files from it. */
#ifndef BENCH_TOOLS_RECORD_TAIL_H
#define BENCH_TOOLS_RECORD_TAIL_H

#include "kernels/replay/calls.h"

#include <limits.h>

#define TAIL_MAGIC "bench tail 1"
/* Has each process's tail, and under the same name with this suffix its calls. */
#define TAILS_FOLDER "processes"
#define TAIL_CALLS_SUFFIX ".calls"

enum { JOURNAL_BYTES = 65536, FUNCTION_BYTES = 64, NO_PATH = -1 };
enum journal_id { JOURNAL_CALLS, JOURNAL_NOTES, JOURNALS };

/* A CALLS_REPEAT or NOTE_REPEAT that may still grow. */
struct open_repeat {
    int64_t period, count;
    int64_t sums[CALLS_LONGEST_PERIOD][3];
};

struct journal {
    int64_t flushed; /* the file's length, which `bytes` continue */
    int64_t whole;   /* the length of both, up to the end of the last whole note */
    int64_t lost;    /* what came after that could not be kept */
    unsigned char bytes[JOURNAL_BYTES];
    struct open_repeat repeat; /* follows them */
};

struct tail {
    char magic[16];
    int64_t rank, ranks;
    char job[256];          /* as far as the launcher tells jobs apart */
    char obstacle[128];     /* why the calls end before the process does */
    int64_t exited, status; /* it has got to MPI's end or to exit, and with which */

    struct {
        char function[FUNCTION_BYTES]; /* the outermost; empty between calls */
        int64_t path, signal;
        int64_t has_call; /* it has got as far as MPI-IO or the system */
        struct recorded_call call;
    } current;

    /* The first that lost data, or else the latest. */
    struct {
        char function[FUNCTION_BYTES];
        int64_t code, loses_data;
        char path[PATH_MAX];
    } failed;

    struct journal journals[JOURNALS];
};

#endif
