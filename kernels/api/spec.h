/* A case's parameters, typed. A parameter that does not apply to the case is zero. */
#ifndef KERNELS_API_SPEC_H
#define KERNELS_API_SPEC_H

#include "kernels/datafile/datafile.h"
#include "kernels/datafile/decomp_map.h"
#include "kernels/model/decomp.h"
#include "kernels/model/pattern.h"
#include "kernels/model/quantize.h"

enum scaling { SCALING_STRONG, SCALING_WEAK };
enum cache { CACHE_COLD, CACHE_WARM };
enum churn_read { CHURN_READ_ONE, CHURN_READ_NONE, CHURN_READ_ALL };
enum access { ACCESS_COLLECTIVE, ACCESS_INDEPENDENT, ACCESS_AGGREGATE };
enum layout { LAYOUT_CONTIGUOUS, LAYOUT_CHUNKED };
enum files { FILES_AUTO, FILES_SHARED, FILES_PER_NODE, FILES_PER_RANK, FILES_COUNTED };
enum sync { SYNC_NEVER, SYNC_AT_END, SYNC_RECORD };
enum reopen { REOPEN_NEVER, REOPEN_AT_END, REOPEN_AT_OFFSET };
enum stride_calls { STRIDE_ONE_CALL, STRIDE_LOOP };
enum communicator { COMMUNICATOR_WORLD, COMMUNICATOR_CARTESIAN };
enum { IO_RANKS_PER_NODE = -1 };
enum bind { BIND_NONE, BIND_CORE, BIND_SOCKET, BIND_NUMA };
enum io_component { IO_DEFAULT, IO_OMPIO, IO_ROMIO };

enum exchange_method {
    EXCHANGE_SUBARRAY,
    EXCHANGE_SUBARRAY_RECREATE,
    EXCHANGE_NONBLOCKING,
    EXCHANGE_PACKED,
};

struct chunk_spec {
    enum { CHUNK_AUTO, CHUNK_RANK, CHUNK_SHAPE } kind;
    struct shape shape;
};

struct files_spec {
    enum files kind;
    int64_t count; /* of FILES_COUNTED */
};

struct memory_dtype {
    bool given; /* otherwise memory has the file's type */
    enum dtype dtype;
};

/* Strings are interned. NULL stands for `default` and for an empty mapping. */
struct spec {
    const struct kernel *kernel;
    /* Each array of a workload is a whole spec with a name. What they need not share (shape,
     * types, decomposition, storage) then means nothing in the case's own spec. */
    const char *workload, *name;
    const struct spec *arrays;
    int64_t array_count;
    int64_t scale; /* already in the arrays' shapes */
    const struct api *api;
    int64_t ranks;
    struct shape shape;
    enum scaling scaling;
    enum dtype dtype;
    struct memory_dtype memory_dtype;
    struct decomp decomp;
    enum map_order map_order; /* already in the shape */
    double imbalance;         /* a fraction */
    int64_t halo;
    enum communicator communicator;
    int64_t variables, groups, attributes, records;
    double compute_s;
    double stonewall_s; /* 0: none */
    struct pattern_spec pattern;
    const char *source;    /* FILE:VARIABLE */
    const char *recording; /* its folder */
    enum sync sync;
    enum reopen reopen;
    bool coordinates, direct;
    int64_t redefine;    /* bytes */
    struct shape stride; /* no axes: every element */
    enum cache cache;
    struct shape piece; /* no axes: the rank's block. A size of 0: the whole axis */
    int64_t pieces;
    const char *target, *from_target;
    int64_t iterations;
    int64_t write_ranks;
    struct decomp write_decomp, to_decomp;
    enum churn_read churn_read;
    struct quantize quantize;
    int64_t nodes, ranks_per_node; /* 0: packed */
    const char *label, *command;
    int hazard; /* enum hazard_id */

    enum access access;
    int64_t io_ranks; /* 0: all */
    int64_t steps;
    enum layout layout;
    struct chunk_spec chunk;
    int64_t chunk_cache; /* bytes; 0: the library's */
    struct filter filter;
    struct files_spec files;
    int64_t header_room; /* bytes */
    enum stride_calls stride_calls;
    bool fill;
    int64_t alignment; /* bytes; 0: the library's */
    bool collective_metadata, nonblocking;
    enum exchange_method exchange;
    int64_t stripe_count, stripe_size; /* 0: the folder's */
    const char *setstripe;             /* a whole layout, in place of those */
    enum bind bind;
    enum io_component io;
    const char *pml, *fcoll, *btl;
    const char *hints, *mca, *env;
};

/* The whole array, after weak scaling, and the grid of ranks over it. */
int spec_geometry(const struct spec *spec, struct shape *shape, struct shape *grid,
                  struct problem *problem);
/* A single array is the one entry of its workload. */
int64_t spec_array_count(const struct spec *spec);
const struct spec *spec_array(const struct spec *spec, int64_t index);
enum dtype spec_memory_dtype(const struct spec *spec);
/* Whether ranks own runs, and not one box each. */
bool spec_has_runs(const struct spec *spec);
/* Whether the case gives its files a Lustre layout, in place of their folder's. */
bool spec_sets_striping(const struct spec *spec);
/* An array's variables, in all groups together. */
int64_t spec_variables(const struct spec *spec);
/* How many times each variable is in the file: its records, or once. */
int64_t spec_copies(const struct spec *spec);
/* Describes the variable that "FILE:VARIABLE" names, as `source` and `sample` do. */
int spec_describe(const char *reference, struct variable_info *info, struct problem *problem);

#endif
