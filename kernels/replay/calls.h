/* The format of recorded calls: what `bench record` writes and `kernel: replay` makes again.
 *
 * A recording is a folder in which calls/R holds the notes of rank R, and calls/index sums them up
 * (see index.h). They are those of one MPI job. A process that is no rank has the same notes, and
 * is the only rank of a recording that has no job.
 *
 * A file is CALLS_MAGIC and then notes, encoded as note.h says. It may end anywhere.
 * This header has no code and needs no MPI, since the preloaded recorder includes it. */
#ifndef KERNELS_REPLAY_CALLS_H
#define KERNELS_REPLAY_CALLS_H

#include <stdint.h>

#define CALLS_MAGIC "bench calls 1\n"
#define CALLS_FOLDER "calls"
#define CALLS_INDEX CALLS_FOLDER "/index"

/* Definitions go into numbered slots, before their first use. But for a group, a slot may be
 * defined anew: open files and other datatypes keep what it held. Handles and requests are slots
 * too, and are free again after their close or wait. */
enum {
    CALLS_PATHS = 1 << 16,
    CALLS_GROUPS = 1 << 10,
    CALLS_HINTS = 1 << 10,
    CALLS_TYPES = 1 << 16,
    CALLS_HANDLES = 1 << 12,
    CALLS_REQUESTS = 1 << 12,
    CALLS_LONGEST_PERIOD = 1 << 12,
};

/* Slots that need no definition. */
enum { GROUP_WORLD, GROUP_SELF, FIRST_DEFINED_GROUP };
enum { HINTS_NONE };

/* Each with its numbers; then its text. */
enum calls_note {
    CALLS_PROCESS, /* rank, ranks (0 and 0 if it is no rank); the host. Anywhere; the last counts */
    CALLS_PATH,    /* slot; the absolute path, without a prefix such as "ufs:" */
    CALLS_GROUP,   /* slot, the count of Cartesian axes (or 0), the size of each, whether each is
                      periodic, and then the members in their order, as runs of ranks in the world:
                      first, count, step */
    CALLS_HINT,    /* slot; "key=value\n" for each */
    CALLS_TYPE,    /* slot, type_kind, size, lower bound, extent, and that kind's numbers */
    CALLS_CALL,    /* a struct recorded_call, in the order of its fields. Trailing zeros may be left
                      out. `offset` is the difference from that of the last call with the same `op`
                      and `handle`, or from 0 */
    CALLS_REPEAT,  /* period, count, and the sums of pause_ns, library_ns and own_ns: each of the
                      next `count` calls is noted like the one `period` before it, but for its
                      times. With three sums for each place in the period, the places keep their own
                      means. End a run at a pause that is far from the others. */
    CALLS_FAILURE, /* call_outcome, the error code or signal, the path's slot or -1; the function
                      that the program itself called, in whichever library */
    CALLS_END,     /* ; why the notes end before the process does, if they do */
    CALLS_NOTES,
};

/* The numbers are the arguments of MPI's constructor in their order, and then the slots of its
 * datatypes. That is what MPI_Type_get_contents gives: integers, addresses, datatypes. */
enum type_kind {
    TYPE_BASIC, /* basic_class. Also for what cannot be taken apart */
    TYPE_DUP,
    TYPE_CONTIGUOUS,
    TYPE_VECTOR,
    TYPE_HVECTOR,
    TYPE_INDEXED,
    TYPE_HINDEXED,
    TYPE_INDEXED_BLOCK,
    TYPE_HINDEXED_BLOCK,
    TYPE_STRUCT,
    TYPE_SUBARRAY, /* its order is an axis_order */
    TYPE_DARRAY,   /* the same; distributions are a dealing, and the default argument is 0 */
    TYPE_RESIZED,
    TYPE_KINDS,
};

enum basic_class { BASIC_BYTES, BASIC_INTEGER, BASIC_REAL, BASIC_COMPLEX, BASIC_CLASSES };
enum axis_order { AXES_C, AXES_FORTRAN };
enum dealing { DEALT_NONE, DEALT_BLOCK, DEALT_CYCLIC };

/* With the fields that each uses. "Found" is the file's size just before the call. */
enum call_op {
    /* The program's own collective communication, which makes ranks wait for each other: `count`
     * blocking calls on `group`. Those on any communicator of all ranks count for GROUP_WORLD, and
     * so does MPI_Init. Those of fewer ranks count only once a file has been opened on the same
     * members. Calls that MPI-IO makes for itself do not count. Meetings that follow each other on
     * one group are one note with the sum of their pauses, unless they are IN_LIBRARY. */
    OP_MEET,

    OP_MPI_OPEN,        /* handle, path, group, hints, open_flags; offset: found, by member 0 */
    OP_MPI_CLOSE,       /* handle, as in all that follow */
    OP_MPI_SYNC,        /* */
    OP_MPI_SET_VIEW,    /* offset: the displacement; type, etype, hints */
    OP_MPI_SET_INFO,    /* hints */
    OP_MPI_SET_ATOMIC,  /* count: 0 or 1 */
    OP_MPI_SET_SIZE,    /* offset */
    OP_MPI_PREALLOCATE, /* offset */
    OP_MPI_GET_SIZE,    /* */
    OP_MPI_SEEK,        /* offset: where the pointer then is, in etypes. With FROM_END, count is the
                           argument. With SHARED_POINTER it is MPI_File_seek_shared */
    OP_MPI_WRITE,       /* count, type; offset in etypes, also at the individual pointer, but 0 at
                           the shared one; request if NONBLOCKING or SPLIT; moved */
    OP_MPI_READ,        /* the same */
    OP_MPI_WAIT,        /* request: one that a wait, a test or a split call's end has completed */
    OP_MPI_DELETE,      /* path; offset: found. No handle */

    /* Streams of stdio are noted as the system calls that they make. */
    OP_POSIX_OPEN,     /* handle, path, open_flags; offset: found */
    OP_POSIX_CLOSE,    /* handle, as in all that follow */
    OP_POSIX_SYNC,     /* count: 1 for fdatasync */
    OP_POSIX_SEEK,     /* offset: where the pointer then is */
    OP_POSIX_TRUNCATE, /* offset */
    OP_POSIX_ALLOCATE, /* offset, count */
    OP_POSIX_WRITE,    /* offset: where in the file, also without AT_OFFSET; count bytes; moved */
    OP_POSIX_READ,     /* the same */
    OP_POSIX_UNLINK,   /* path; offset: found. No handle */
    OP_POSIX_RENAME,   /* path; count: the slot of the new one; offset: found. No handle */
    CALL_OPS,
};

enum { FOUND_ABSENT = -1, FOUND_UNKNOWN = -2 };

/* Bits of `flags`. */
enum call_trait {
    TRAIT_IN_LIBRARY = 1 << 0, /* HDF5, netCDF or PnetCDF made the call */
    TRAIT_AT_OFFSET = 1 << 1,  /* the _at forms; pread and pwrite */
    TRAIT_COLLECTIVE = 1 << 2, /* the _all and _ordered forms */
    TRAIT_SHARED_POINTER = 1 << 3,
    TRAIT_NONBLOCKING = 1 << 4,
    TRAIT_SPLIT = 1 << 5,      /* a _begin */
    TRAIT_FROM_END = 1 << 6,   /* MPI_SEEK_END */
    TRAIT_FRESH_TYPE = 1 << 7, /* `type` is a handle that the program has not used before. ROMIO
                                  flattens each handle once, so this costs time */
    TRAIT_EXTERNAL32 = 1 << 8, /* a view that is not native */
};

/* Further bits of an open's `flags`. */
enum open_flag {
    OPEN_READS = 1 << 9,
    OPEN_WRITES = 1 << 10,
    OPEN_CREATES = 1 << 11,
    OPEN_EXCLUSIVE = 1 << 12,
    OPEN_APPENDS = 1 << 13,
    OPEN_TRUNCATES = 1 << 14,       /* POSIX */
    OPEN_DIRECT = 1 << 15,          /* POSIX */
    OPEN_SYNCS = 1 << 16,           /* POSIX: O_SYNC or O_DSYNC */
    OPEN_DELETE_ON_CLOSE = 1 << 17, /* MPI-IO, like the next two */
    OPEN_UNIQUE = 1 << 18,
    OPEN_SEQUENTIAL = 1 << 19,
};

enum call_outcome {
    OUTCOME_DONE,
    OUTCOME_FAILED,     /* it returned an error. After such an open, the handle is still free */
    OUTCOME_UNFINISHED, /* it crashed or never returned, and is the last call */
    OUTCOMES,
};

/* Fields that the op does not use are 0. */
struct recorded_call {
    /* Since the call before: outside any I/O library, and in one above MPI-IO or the system. */
    int64_t pause_ns, library_ns;
    int64_t own_ns;
    int64_t op, flags, handle;
    int64_t offset, count;
    int64_t moved; /* bytes: fewer than were asked for, where a read met the end of the file */
    int64_t type, etype, request;
    int64_t path, group, hints;
    int64_t outcome;
};

enum { CALL_NUMBERS = sizeof(struct recorded_call) / sizeof(int64_t) };

#endif
