/* The flavour table: all that differs between MPI libraries. Each is one row, in a file of its own.
 * Lists end with NULL. In a list of variables, an item is a prefix, or a whole name with its =.
 * A library without MCA has no `mca_prefix`, and may leave out all else that is about MCA. */
#ifndef BENCH_CASE_MPI_FLAVOUR_H
#define BENCH_CASE_MPI_FLAVOUR_H

#include "kernels/api/spec.h"
#include "kernels/base/text.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* What the library has said about its selection. Starts zeroed. The names are the parameters'
 * values, interned, and NULL until seen. */
struct components_seen {
    const char *pml, *io, *fcoll;
    struct strings transports, ucx_transports;
    const char *ucx_lacks; /* a transport that UCX_TLS asks for */
    bool in_file;          /* so a selection is fcoll's, not the pml's */
};

/* A kind of component, such as io or pml. */
struct framework {
    const char *name;
    const char *const *portable; /* the ones that need no special network; NULL if none does */
    const char *advice;          /* what to do when one of them fails */
};

struct launch_conditions {
    bool mpirun_as_root, shared_cores, one_node;
    const struct spec *spec;       /* NULL for a launch without cases */
    const struct strings *of_case; /* the variables that the case sets */
};

struct mpi_flavour {
    const char *name;

    /* Variables. */
    const char *prefix;     /* of those that are read no earlier than MPI_Init */
    const char *mca_prefix; /* makes a variable of an `mca` entry or a framework's name */
    const char *rank_variable, *size_variable, *local_size_variable; /* set by its mpirun */
    const char *const *set_by_mpirun;         /* these would mislead a nested mpirun, */
    const char *const *set_by_user;           /* except these, */
    const char *const *never_set_by_user;     /* unless they are among these */
    const char *const *recorded;              /* in run.yaml */
    const char *const *tuning;                /* change how data moves, on any machine */
    const char *shared_memory_variable;       /* names the folder of its segments */
    const char *shared_memory_prefix;         /* of their paths, if that folder is fixed */
    const char *aggregators_mca, *buffer_mca; /* do what cb_nodes and cb_buffer_size do */
    const char *loopback_variable;            /* is added only for a launch on one node */
    const char *const *unlisted_mca;          /* are read, although MPI_T does not list them */
    const char *const *ompio_hints;
    /* Adds what a launch needs to work here. */
    void (*add_needed_variables)(const struct launch_conditions *launch, struct strings *needed);

    /* Launchers. */
    const char *const *mpirun_paths; /* from the library's folder */
    const char *mpirun_variable;     /* NAME=value, for every launcher */
    const char *srun_plugin;         /* for --mpi */
    /* `hosts` is "n1:4,n2:4", or NULL for this machine. `exported` are variables for all hosts. */
    void (*add_mpirun_flags)(enum bind bind, const char *hosts, const struct strings *exported,
                             struct strings *argv);
    /* Has the user's own `command` pass these variables to other nodes, by flags that follow its
     * first word or through its environment. `path` is that word's, or NULL. NULL if all are
     * passed. */
    void (*export_variables)(const char *const *names, const char *path,
                             const struct strings *command, struct strings *flags,
                             struct strings *environment);

    /* A cause in the launcher's environment for a failure with this output. Interned, or NULL. */
    const char *(*find_cause)(const char *output, const struct strings *environment);

    /* Components. */
    const struct framework *frameworks; /* ends with a zeroed one */
    const char *only_io; /* the MPI-IO of a library that has no choice of components */
    /* Adds the installed ones, as "io_ompio". MPI_T has been started. */
    int (*find_components)(struct strings *components);
    /* NAME=value that makes MPI_Init sooner on this machine and changes no selection, or NULL. */
    const char *(*find_shortcut)(void);
    /* The parameter's value for an installed name: "romio" for "romio341". */
    const char *(*plain_name)(const char *component);

    /* The other way, for the release that MPI_Get_library_version calls `version`. */
    const char *(*real_name)(const char *value, const char *version);

    /* Reading the selection back. Rank 0 asks before MPI_Init, and turns the report on for one
     * untimed pass. The driver reads each line, which returns true if it need not be logged. */
    void (*request_selection)(void);
    void (*report_selection)(bool on);
    bool (*read_selection)(struct components_seen *seen, const char *line);
    const char *verbose_mark; /* in a variable with which the user asks for the same lines */

    /* Backtraces: prefixes of functions and libraries. */
    const char *const *copying_frames;       /* only carry out what their caller asked for */
    const char *const *messaging_frames;     /* where a rank waits for others */
    const char *const *communicating_frames; /* all below them is exchange or waiting, */
    const char *const *file_frames;          /* unless one of these is nearer */
};

extern const struct mpi_flavour open_mpi, mpich;
/* The one that bench was built with. */
extern const struct mpi_flavour *const mpi_flavour;
/* The one that a run.yaml names as its version of MPI. */
const struct mpi_flavour *mpi_flavour_of(const char *version);

/* What ROMIO prints in any MPI before it aborts for want of a lock, and what that means. */
#define ROMIO_LOCK_SYMPTOM "This requires fcntl(2) to be implemented"
#define ROMIO_LOCK_CAUSE                                                                           \
    "ROMIO aborts because the file system gives it no file locks, as Lustre under noflock: mount " \
    "it with flock, or set the hint romio_ds_write=disable"

/* Derivatives of MPICH, by their version text. They are untested, and follow their manuals. */
bool mpi_is_cray(const char *version);
bool mpi_is_intel(const char *version);
#define INTEL_DRIVERS_VARIABLE "I_MPI_EXTRA_FILESYSTEM"

/* Whether ROMIO, built with these options of its configure, has the driver for Lustre. */
bool romio_options_have_lustre(const char *options);

#endif
