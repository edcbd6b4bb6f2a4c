/* The notes that each process of a recorded program leaves for the model, in a file of its own
 * whose name starts with the time. They have the calls to HDF5, netCDF and PnetCDF, and in
 * recordings by release 0.1.0 also those to MPI-IO. The encoding is that of kernels/replay/note.h.
 */
#ifndef BENCH_TOOLS_RECORD_NOTES_H
#define BENCH_TOOLS_RECORD_NOTES_H

#include "kernels/replay/calls.h"

#define NOTES_MAGIC "bench notes 1\n"
#define NOTES_VARIABLE "BENCH_RECORD_NOTES" /* names the folder that has NOTES_FOLDER */
#define NOTES_FOLDER "notes"
#define NOTES_NAME_PATTERN "[0-9]*.[0-9]*-??????"

enum { NOTES_MAX_MIB = 256, NOTES_MAX_DIMS = 32 };

/* Each with its numbers; then its text. Files are numbered from 0 in each process. */
enum note_kind {
    NOTE_PROCESS,   /* rank, ranks; the host */
    NOTE_COMPONENT, /* ; the MPI-IO that the environment asks for, in release 0.1.0 */
    NOTE_OPEN,      /* file, api, member, members (0 without MPI-IO), alignment, whether metadata is
                       collective, whether it is only for reading; the path */
    NOTE_HINT,      /* file; key=value */
    NOTE_VARIABLE,  /* file, id, element, variable_flag, unlimited axis or -1, quantization's mode
                       and  digits, then the size and the chunk (or 0) of each axis; the name */
    NOTE_FILTER,    /* file, variable, HDF5's id, the filter's values */
    NOTE_REGION,    /* id, then slabs or a datatype as below */
    NOTE_TRANSFER,  /* file, variable, region, shift, position, bytes, flags, element in memory */
    NOTE_CALL,      /* file, role, flags, nanoseconds since the last call, and in this one, then the
 bytes of an attribute */
    NOTE_END,       /* ; why the notes end before the process does, if they do */
    NOTE_UNCOUNTED, /* ; how the program moved data that has no transfer */
    NOTE_NAME,      /* file, variable; the name that it got after its creation */
    NOTE_STEP,      /* a NOTE_TRANSFER or NOTE_CALL in a form that repeats: as below */
    NOTE_REPEAT,    /* as CALLS_REPEAT, for steps */
    NOTE_KINDS,
};

/* A step's numbers, of which trailing zeros may be left out. Its own are those of its kind, but a
 * call's times come first, and a transfer's shift is the difference from the last transfer's. */
enum { STEP_PAUSE, STEP_UNUSED, STEP_TIME, STEP_KIND, STEP_OWN };

/* A variable's region is one of these, and then that many numbers for each axis of each slab. The
 * transfer's shift is added along the unlimited axis, or else the first. Region 0 stands for one
 * that could not be described; only then, and in MPI-IO, does a transfer state its bytes. */
enum slab_form {
    SLAB_POINT = 1,   /* start */
    SLAB_BOX = 2,     /* start, count */
    SLAB_STRIDED = 4, /* start, count, stride, block */
};

/* In MPI-IO, the region is the view's datatype, the shift its displacement, and the position counts
 * bytes in the view. In release 0.1.0's notes, a datatype is its combiner, size and extent, the
 * counts of its integers, addresses and datatypes, and then those, as MPI_Type_get_contents gives
 * them. */

enum noted_api { NOTED_MPIIO, NOTED_HDF5, NOTED_NETCDF, NOTED_PNETCDF, NOTED_POSIX, NOTED_APIS };

/* Ours, in the flags of a recorded call that opens. The replay passes them over. */
enum {
    OPEN_FOR_NETCDF = 1 << 24,
    OPEN_BY_OMPIO = 1 << 25,
    OPEN_BY_ROMIO = 1 << 26,
    OPEN_IO_CHOSEN = 1 << 27, /* the environment asks for a component */
    OPEN_NAME_SHIFT = 32,     /* above: where in the path the name that the program gave starts */
};

enum role {
    ROLE_OPEN,
    ROLE_CLOSE,
    ROLE_SYNC,
    ROLE_MOVE, /* reads or writes: its transfers are noted before it */
    ROLE_WAIT,
    ROLE_DEFINE, /* a variable */
    ROLE_ATTRIBUTE,
    ROLE_OTHER,
    ROLES,
};

enum call_flag {
    CALL_WRITES = 1 << 0,
    CALL_COLLECTIVE = 1 << 1,
    CALL_QUEUED = 1 << 2,         /* a later wait completes it */
    CALL_SHARED_POINTER = 1 << 3, /* the library chooses the position */
    CALL_SEEKS_END = 1 << 4,      /* only in MPI-IO */
};

enum variable_flag { VARIABLE_FILLS = 1, VARIABLE_IS_COORDINATE = 2 };

enum element_class {
    CLASS_OTHER,
    CLASS_INTEGER,
    CLASS_REAL,
    CLASS_COMPLEX,
    CLASS_VARYING,
    CLASSES
};

/* An element's class and bytes as one number. 0 is unknown. */
#define ELEMENT(class, bytes) ((int64_t)(bytes)*CLASSES + (class))

static inline int64_t basic_element(enum basic_class basic, int64_t bytes)
{
    return ELEMENT(basic == BASIC_REAL      ? CLASS_REAL
                   : basic == BASIC_COMPLEX ? CLASS_COMPLEX
                                            : CLASS_INTEGER,
                   bytes);
}

static inline enum element_class element_class(int64_t element)
{
    return (enum element_class)(element % CLASSES);
}

static inline int64_t element_bytes(int64_t element)
{
    return element / CLASSES;
}

#endif
