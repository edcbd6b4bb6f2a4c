/* The libraries under test. A new one is a file with one of these tables, a line in registry.c and
 * a line in meson.build. */
#ifndef KERNELS_API_API_H
#define KERNELS_API_API_H

#include "kernels/api/spec.h"
#include "kernels/model/buffer.h"
#include "kernels/model/mpi_check.h"

enum api_flag {
    API_MPIIO = 1 << 0,    /* goes through MPI-IO: has collective access, hints and components */
    API_CHUNKS = 1 << 1,   /* and filters */
    API_HDF5 = 1 << 2,     /* writes HDF5: has its filters and a serial open; records need chunks */
    API_COMPOUND = 1 << 3, /* can store complex numbers */
    API_FILL = 1 << 4,
    API_NONBLOCKING = 1 << 5,
    API_QUANTIZE = 1 << 6,
    API_METADATA_MODE = 1 << 7,      /* `collective_metadata` is a choice */
    API_COLLECTIVE_RECORDS = 1 << 8, /* only collective writes can add a record */
    API_WHOLE_CHUNKS = 1 << 9,       /* filtered transfers must consist of whole chunks */
    API_RAW = 1 << 10,               /* an unfiltered file holds the arrays and nothing else */
};

/* What all ranks promise about the boxes that they will transfer. */
enum box_kind {
    BOXES_ANY,
    BOXES_STEPS, /* `block`, or slices of it along the first axis */
    BOXES_RUNS,  /* runs of whole chunks or elements, in the order of the file */
};

/* One file of arrays that share a shape. Array n is "v<n>", or "g<group>/v<n in the group>". */
struct array_file {
    const struct spec *spec;
    const struct file_ops *ops;
    char *path;
    const char *variable; /* a user's own variable, in place of ours */
    MPI_Comm comm;
    MPI_Info hints;
    struct shape shape; /* of one record of one array */
    struct shape chunk; /* no dimensions when contiguous */
    int64_t arrays;     /* how many to create or to open, from the first */
    bool writing, collective, nonblocking;
    bool serial; /* one rank, and no MPI-IO where the library can do without */
    enum box_kind boxes;
    struct box block;

    struct problem *problem;
    void *handle; /* the API's, while the file is open */
    struct workspace workspace;
    const char
        *no_collective_cause; /* why a collective call became independent; NULL if none did */
};

struct transfer {
    struct instance instance;
    struct box box; /* may be empty */
    char *values;
};

/* All are collective over the file's communicator: each rank makes the same calls. */
struct file_ops {
    int (*open)(struct array_file *file); /* creates and defines when writing */
    int (*transfer)(struct array_file *file, const struct transfer *transfer);
    int (*complete)(struct array_file *file); /* waits for nonblocking transfers; may be NULL */
    int (*sync)(struct array_file *file);
    int (*close)(struct array_file *file);
};

/* How a file was really stored. */
struct storage_report {
    int64_t chunks_seen, chunks_unfiltered;
};

struct api {
    const char *name;
    const char *extension;
    unsigned flags;
    unsigned formats; /* of users' files that it opens: enum file_format */
    /* NULL when this build lacks the library. */
    const struct file_ops *(*ops)(const struct array_file *file);

    /* The rest may be NULL, and is not collective. */
    void (*version)(struct text *version);
    int (*prepare)(const struct spec *spec, struct problem *problem);
    int (*choose_chunk)(const struct array_file *file, struct shape *chunk);
    /* Fails unless the closed file has the layout and the filter that were asked for. */
    int (*inspect)(const struct array_file *file, struct storage_report *report);
    int64_t (*open_handles)(void);
};

/* Ends with NULL. */
extern const struct api *const apis[];

/* Fails with a skip status when the API cannot do what the case asks. */
int api_check(const struct spec *spec, bool writing, struct problem *problem);

struct array_name {
    int64_t group; /* -1 without groups */
    bool opens_group;
    char group_name[24], name[24];
};

struct array_name array_name(const struct spec *spec, int64_t array);

/* The name by which a parallel library can open the file for reading. */
const char *path_for_reading(const struct array_file *file);

/* A shape or point with the record axis in front, where the file has one. */
struct file_extent {
    int dims;
    int64_t size[MAX_DIMS + 1];
};

struct file_extent file_extent(const struct array_file *file, int64_t record_axis,
                               const int64_t *axes);

#endif
