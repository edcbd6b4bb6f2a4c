/* The libraries under test. A new one is a file with one of these tables, a line in registry.c and
 * a line in meson.build. */
#ifndef KERNELS_API_API_H
#define KERNELS_API_API_H

#include "build_config.h"
#include "kernels/api/spec.h"
#include "kernels/model/buffer.h"
#include "kernels/model/mpi_check.h"

#if HAVE_HDF5
#include <H5public.h>
#endif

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
    API_CONVERTS = 1 << 11,          /* between the type in memory and the one in the file */
    API_ONE_BOX = 1 << 12,           /* a call takes one box, from a buffer with nothing else */
    API_NETCDF = 1 << 13,            /* has netCDF's fill values and coordinate variables */
    API_ATTRIBUTES = 1 << 14,
    API_HEADER = 1 << 15, /* all metadata comes before the data, which moves when that grows */
};

/* What all ranks promise about the regions of an array that they will transfer. */
enum region_kind {
    REGIONS_ANY,   /* boxes; runs only in serial reading */
    REGIONS_STEPS, /* `own`, or steps through it */
    REGIONS_SLABS, /* whole chunks or elements that follow each other in the file */
};

/* One entry of the workload, as one file holds it. */
struct stored_array {
    const struct spec *spec;
    struct box bounds;  /* its part of the whole array; empty if the file has none of it */
    bool holes;         /* no rank of this file owns some of the elements within the bounds */
    struct shape chunk; /* no dimensions when contiguous */
    enum region_kind regions;
    int64_t first_entry; /* in the index of a filtered raw file */
    struct region own;   /* this rank's, from the corner of the bounds; borrowed */
};

static inline int64_t stored_chunk_bytes(const struct stored_array *array)
{
    return shape_elements(&array->chunk) * dtype_bytes(array->spec->dtype);
}

struct variable {
    const struct stored_array *array;
    int64_t number;               /* among all of the case's: group by group, then array by array */
    int64_t group;                /* 0 also where there are no groups */
    int64_t index;                /* among its array's, in all groups */
    int64_t offset, record_bytes; /* in a raw file: of its first record, and on to the next */
    /* The library's handles, while the file is open. */
    int id, group_id;
    int64_t dataset, memory_type;
};

/* One data file, as one rank sees it. */
struct array_file {
    const struct spec *spec;
    const struct file_ops *ops;
    char *path;
    const char *source_name; /* of a user's own variable, in place of ours */
    MPI_Comm comm;
    MPI_Info hints;
    int member, members;         /* this rank's place among the file's ranks, and their number */
    struct stored_array *arrays; /* one for each entry of the workload */
    int64_t array_count;
    struct variable *variables; /* those that the file holds, by rising number */
    int64_t variable_count;
    int64_t open_count;    /* how many to create or to open, from the first */
    int64_t records;       /* no array has more in it: a stonewall may end the writing early */
    int64_t found_records; /* that the file has when it is opened for writing: 0 creates it */
    bool writing, collective, nonblocking;
    bool direct;  /* bypass the page cache if the library can */
    bool batched; /* unlike or irregular arrays, for which programs use calls of many variables */
    bool serial;  /* one rank, and no MPI-IO where the library can do without */

    struct problem *problem;
    void *handle; /* the API's, while the file is open */
    int id;       /* netCDF's and PnetCDF's */
    struct workspace workspace, staging;
    const char *no_collective_cause; /* why a collective call became independent, or NULL */
};

/* Part of one record of one variable, and where it is in memory. */
struct transfer {
    const struct variable *variable;
    int64_t record;
    struct region region; /* may be empty */
    struct box memory;    /* what the buffer holds: the region's box, or that with its halo */
    enum dtype dtype;     /* of the buffer */
    char *values;
    const struct box *lattice; /* the region again, for a strided call; or NULL */
};

/* All are collective over the file's communicator: each rank makes the same calls. Only slabs of a
 * file that is not `collective`, and not of API_WHOLE_CHUNKS with a filter, may go alone. */
struct file_ops {
    int (*open)(struct array_file *file); /* creates and defines when writing */
    /* Comes before each record is written; may be NULL. */
    int (*add_record)(struct array_file *file, int64_t record);
    /* The transfers up to `complete` are a batch, which the API may hold back and issue at once. */
    int (*transfer)(struct array_file *file, const struct transfer *transfer);
    int (*complete)(struct array_file *file); /* may be NULL */
    /* With API_ATTRIBUTES: writes the text, or reads one of under `room` bytes. Without a variable
     * it is the file's own, and written after the definitions have ended. */
    int (*attribute)(struct array_file *file, const struct variable *variable, const char *name,
                     char *text, size_t room);
    /* With API_NETCDF: moves part of a dimension's coordinate variable. */
    int (*coordinate)(struct array_file *file, const char *name, int64_t start, int64_t count,
                      double *values);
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
    unsigned formats;           /* of users' files that it opens: enum file_format */
    const struct file_ops *ops; /* NULL when this build lacks the library */

    /* The rest may be NULL, and is not collective. */
    const struct file_ops *filtered_ops, *serial_ops; /* in place of `ops` */
    void (*version)(struct text *version);
    int (*prepare)(const struct spec *array, struct problem *problem);
    int (*choose_chunk)(const struct array_file *file, const struct stored_array *array,
                        struct shape *chunk);
    /* Fails unless the closed file has the layout and the filter that were asked for. */
    int (*inspect)(const struct array_file *file, struct storage_report *report);
    int64_t (*open_handles)(void);
    /* What carried the I/O since `prepare`, in a library that has a choice; NULL until known. */
    const char *(*driver)(void);
};

/* Ends with NULL. */
extern const struct api *const apis[];

/* How the hints start that only PnetCDF reads, each as key=value. Ends with NULL. */
extern const char *const pnetcdf_hints[];
/* Whether the case sets anything that only MPI-IO reads. */
bool spec_steers_mpiio(const struct spec *spec);

/* Fails with a skip status when the API cannot do what one of the case's arrays asks. */
int api_check(const struct spec *spec, bool writing, struct problem *problem);

/* Slabs are large and contiguous: only filters, and in some libraries records, need a collective.
 */
bool slabs_are_written_collectively(const struct spec *spec);

/* Gives elements of the file's type what one that nobody writes holds: 0, or the fill value. */
void set_unwritten(const struct spec *array, char *values, int64_t count);

/* A transfer of a box from a buffer that holds just that box, in the file's type. */
struct transfer transfer_of_box(const struct variable *variable, int64_t record,
                                const struct box *box, char *values);
bool transfer_has_halo(const struct transfer *transfer);
/* Copy the region's elements to, or from, a buffer of `dtype` that holds nothing else. */
void transfer_pack(const struct transfer *transfer, enum dtype dtype, char *packed);
void transfer_unpack(const struct transfer *transfer, enum dtype dtype, const char *packed);

/* These call the file's functions. What the library cannot convert or leave out, file_transfer
 * copies through a buffer, as a program would. */
int file_add_record(struct array_file *file, int64_t record);
int file_transfer(struct array_file *file, const struct transfer *transfer);
int file_complete(struct array_file *file);

/* Fails with the message for a file that is gone. */
int file_was_deleted(const struct array_file *file);
/* How many times each of an array's variables is in the file. */
int64_t file_copies(const struct array_file *file, const struct stored_array *array);
/* Whether any array has a filter. */
bool file_is_filtered(const struct array_file *file);
/* The name by which a parallel library can open the file for reading. */
const char *path_for_reading(const struct array_file *file);

/* The rest is for the self-describing formats. */

struct variable_name {
    char group[24]; /* empty without groups */
    char name[320];
};

struct variable_name variable_name(const struct variable *variable);
/* The same, with the group and `joint` in front of the name where there are groups. */
struct variable_name variable_path(const struct variable *variable, const char *joint);

/* A shape or point with the record axis in front, where the array has one, as each library takes
 * it.
 */
struct file_extent {
    int dims;
    union {
        int64_t size[MAX_DIMS + 1];
        size_t netcdf[MAX_DIMS + 1];
        ptrdiff_t netcdf_stride[MAX_DIMS + 1];
        MPI_Offset pnetcdf[MAX_DIMS + 1];
#if HAVE_HDF5
        hsize_t hdf5[MAX_DIMS + 1];
#endif
    };
};

_Static_assert(sizeof(size_t) == 8 && sizeof(MPI_Offset) == 8, "bench needs a 64-bit system");

struct file_extent file_extent(const struct stored_array *array, int64_t record_axis,
                               const int64_t *axes);
/* netCDF's name for an axis of such an extent. Axes of one name are one dimension. */
struct label dimension_name(const struct stored_array *array, int axis);

/* metadata.c. A reader fails with STATUS_CORRUPT where it finds other attributes. */
int variable_move_attributes(struct array_file *file, const struct variable *variable);
/* As CF's conventions give them to a coordinate variable: names and texts, then NULL. */
extern const char *const coordinate_attributes[];
/* For a writer: the coordinates that go with a record, and the attribute that follows it. */
int file_add_coordinates(struct array_file *file, int64_t record);
int file_add_history(struct array_file *file, int64_t record);
/* For a lone reader: notes in `wrong` unless the file has both, for so many records. */
int file_check_habits(struct array_file *file, int64_t records, struct problem *wrong);

#endif
