/* What a recorded program did, summed up from its calls. Strings are interned. */
#ifndef BENCH_TOOLS_RECORD_ACTIVITY_H
#define BENCH_TOOLS_RECORD_ACTIVITY_H

#include "kernels/base/text.h"

#include <stdint.h>

struct rank_activity {
    int job, rank; /* a script may start several MPI jobs, which are numbered from 0 */
    int ranks;     /* of its job */
    const char *host;
    double io_s;   /* in MPI-IO and POSIX calls, and in HDF5, netCDF and PnetCDF above them */
    bool finished; /* it was not killed, and its calls were recorded to the end */
    const char *obstacle; /* why its calls end before it did, or NULL */
    /* On the call that failed, crashed or never returned, or NULL: "crashed with SIGSEGV in
     * nc_close, on /data/out.nc". */
    const char *failure;
    bool only_waited; /* that call was cut short from outside */
};

struct written_file {
    const char *path;     /* absolute, and after any renaming */
    struct strings hosts; /* that wrote it */
    bool existed;         /* with contents that the program did not replace as a whole */
    bool was_read;        /* the program read what was there before it */
    bool may_be_removed;  /* by one rank, between the same two meetings as another's last write */
};

struct activity {
    struct rank_activity *ranks; /* by job, and then by rank */
    size_t rank_count;
    size_t silent; /* further processes, which could not write in the folder */
    bool complete; /* every rank of every job has finished */
    double io_s;   /* the slowest rank's, summed over the jobs */
    int64_t bytes_written, bytes_read;
    const char *io_used; /* "ompio" or "romio"; NULL without MPI-IO, or if it is not certain */
    bool io_chosen;      /* by the program's environment */
    struct written_file *files; /* without those that the program deleted again */
    size_t file_count;
};

/* `folder` is the one that program_prepare was given, after the command has ended. Free the
 * activity also after a failure. */
int activity_read(const char *folder, struct activity *activity, struct problem *problem);
void activity_free(struct activity *activity);

/* A sentence for each different failure, with its ranks, and the likely cause first. */
struct strings activity_failures(const struct activity *activity);

#endif
