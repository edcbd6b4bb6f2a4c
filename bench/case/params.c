#include "bench/case/params.h"

#include "bench/case/applies.h"
#include "bench/case/values.h"
#include "kernels/base/hash.h"
#include "kernels/base/map.h"

#include <stddef.h>

#define FIELD(name) .offset = offsetof(struct spec, name)
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})
#define RANGE(low, high) .least = (low), .most = (high)

#define ON_ACCESS .applies = on_access, .where = "I/O through MPI-IO; posix has only aggregate"
#define ON_ALIGNMENT \
    .applies = on_alignment, .where = "files that bench writes, but not filtered mpiio"
#define ON_BTL .applies = on_btl, .where = "the ob1 pml"
#define ON_CHUNKS .applies = on_chunks, .where = "the chunked layout"
#define ON_CHURN .applies = on_churn, .where = "churn"
#define ON_FILES .applies = on_files, .where = "all but alltoallw"
#define ON_FILL .applies = on_fill, .where = "write with hdf5, netcdf, pnetcdf"
#define ON_FILTERS .applies = on_filters, .where = "with a filter"
#define ON_GENERATED .applies = on_generated, .where = "all without a source"
#define ON_ITERATIONS .applies = on_iterations, .where = "alltoallw, churn, interleave"
#define ON_METADATA .applies = on_metadata, .where = "parallel hdf5"
#define ON_MPIIO .applies = on_mpiio, .where = "I/O through MPI-IO"
#define ON_NONBLOCKING \
    .applies = on_nonblocking, .where = "mpiio, pnetcdf; without a filter or aggregate"
#define ON_OMPIO .applies = on_ompio, .where = "I/O through ompio"
#define ON_OWN_FILES .applies = on_own_files, .where = "files that bench writes"
#define ON_READS .applies = on_reads, .where = "read"
#define ON_RECORDS .applies = on_records, .where = "write; read without a source"
#define ON_RESTARTS .applies = on_restarts, .where = "read without a source"
#define ON_STEPS .applies = on_steps, .where = "files, without aggregate"
#define ON_TRANSPOSES .applies = on_transposes, .where = "alltoallw"
#define ON_WRITES .applies = on_writes, .where = "write"

enum { MOST_RANKS = 1 << 24, TUNABLE_LAUNCH = PARAM_TUNABLE | PARAM_LAUNCH };

/* name, default, values, help, flags, parser; choices follow the order of their enums. */
/* clang-format off */
const struct param params[PARAM_COUNT] = {
    [PARAM_KERNEL] = {"kernel", "write", "write, read, alltoallw, churn, interleave",
        "what is measured", 0, value_kernel, FIELD(kernel)},
    [PARAM_API] = {"api", "mpiio", "mpiio, hdf5, netcdf, pnetcdf, posix",
        "the library that does the I/O", 0, value_api, FIELD(api), ON_FILES},
    [PARAM_RANKS] = {"ranks", "max", "max, a number, 1..max",
        "MPI ranks; a range doubles", PARAM_LAUNCH, value_count_or_word, FIELD(ranks),
        CHOICES("max"), RANGE(1, MOST_RANKS)},
    [PARAM_SHAPE] = {"shape", "", "1 to 6 dimensions: 100000x30000",
        "the array, in elements; required unless there is a source", 0, value_shape, FIELD(shape)},
    [PARAM_SCALING] = {"scaling", "strong", "strong, weak",
        "shape is the whole array's (strong) or each rank's (weak)", 0, value_choice,
        FIELD(scaling), CHOICES("strong", "weak"), ON_GENERATED},
    [PARAM_DTYPE] = {"dtype", "float32", "float32, float64, int8, int16, int32, int64, complex128",
        "the element type; complex128 is a compound", 0, value_choice, FIELD(dtype),
        .choices = dtype_names},
    [PARAM_DECOMP] = {"decomp", "rows", "rows, cols, blocks, a grid: 2x4 or 1x*x*",
        "ranks split the first axis, the last, all, or as the grid says", 0, value_decomp,
        FIELD(decomp)},
    [PARAM_VARIABLES] = {"variables", "1", "a number",
        "arrays in the file, or in each group", 0, value_count, FIELD(variables),
        RANGE(1, 100000), ON_OWN_FILES},
    [PARAM_GROUPS] = {"groups", "0", "a number",
        "groups in the file; formats without groups hold the same arrays side by side", 0,
        value_count, FIELD(groups), RANGE(0, 10000), ON_OWN_FILES},
    [PARAM_RECORDS] = {"records", "0", "a number",
        "above 0, each array is appended this often along an unlimited dimension", 0, value_count,
        FIELD(records), RANGE(0, 1000000000), ON_RECORDS},
    [PARAM_PATTERN] = {"pattern", "random",
        "random, smooth, uniform:LO:HI, ramp, constant, zeros, sample:FILE:VARIABLE",
        "the values", 0, value_pattern, FIELD(pattern), ON_GENERATED},
    [PARAM_SOURCE] = {"source", "", "FILE:VARIABLE",
        "read this variable of your own file, which gives shape and dtype", 0, value_reference,
        FIELD(source), ON_READS},
    [PARAM_SYNC] = {"sync", "true", "true, false",
        "written data reaches storage inside the measured time", 0, value_flag, FIELD(sync),
        ON_WRITES},
    [PARAM_CACHE] = {"cache", "cold", "cold, warm",
        "cold evicts the file from the page cache before each read", 0, value_choice,
        FIELD(cache), CHOICES("cold", "warm"), ON_READS},
    [PARAM_TARGET] = {"target", "", "a name from targets",
        "where the files go; every target unless given", 0, value_text, FIELD(target),
        ON_OWN_FILES},
    [PARAM_ITERATIONS] = {"iterations", "", "a number",
        "passes in a sample: 100 for alltoallw, 1000 for churn, 200 for interleave unless given", 0,
        value_count, FIELD(iterations), RANGE(1, 1000000000), ON_ITERATIONS},
    [PARAM_WRITE_RANKS] = {"write_ranks", "", "max, a number",
        "the ranks that wrote a read's file; ranks unless given", 0, value_count_or_word,
        FIELD(write_ranks), CHOICES("max"), RANGE(1, MOST_RANKS), ON_RESTARTS},
    [PARAM_WRITE_DECOMP] = {"write_decomp", "", "as decomp",
        "how they split the array; decomp unless given", 0, value_decomp, FIELD(write_decomp),
        ON_RESTARTS},
    [PARAM_TO_DECOMP] = {"to_decomp", "cols", "as decomp",
        "the decomposition after alltoallw", 0, value_decomp, FIELD(to_decomp),
        ON_TRANSPOSES},
    [PARAM_CHURN_READ] = {"churn_read", "one", "one, none, all",
        "the variables that churn reads in each pass", 0, value_choice, FIELD(churn_read),
        CHOICES("one", "none", "all"), ON_CHURN},
    [PARAM_QUANTIZE] = {"quantize", "none",
        "none, bitgroom:DIGITS, granularbr:DIGITS, bitround:BITS",
        "netCDF-4's lossy rounding, verified within its error bound", 0, value_quantize,
        FIELD(quantize), ON_OWN_FILES},
    [PARAM_NODES] = {"nodes", "auto", "auto, max, a number, 1..max",
        "spread the ranks evenly over this many nodes", PARAM_LAUNCH, value_count_or_word,
        FIELD(nodes), CHOICES("auto", "max"), RANGE(1, MOST_RANKS)},
    [PARAM_RANKS_PER_NODE] = {"ranks_per_node", "auto", "auto, a number",
        "ranks on each node; with both on auto, one node fills before the next", PARAM_LAUNCH,
        value_count_or_word, FIELD(ranks_per_node), CHOICES("auto"), RANGE(1, MOST_RANKS)},
    [PARAM_LABEL] = {"label", "", "any text",
        "changes nothing: [a, b] compares a setting with itself", 0, value_text, FIELD(label)},

    [PARAM_ACCESS] = {"access", "collective", "collective, independent, aggregate",
        "the kind of call; aggregate exchanges into contiguous slabs first", PARAM_TUNABLE,
        value_choice, FIELD(access), CHOICES("collective", "independent", "aggregate"),
        ON_ACCESS},
    [PARAM_STEPS] = {"steps", "1", "a number",
        "successive calls into which a block is cut along the first axis", PARAM_TUNABLE,
        value_count, FIELD(steps), RANGE(1, 1000000000), ON_STEPS},
    [PARAM_LAYOUT] = {"layout", "contiguous", "contiguous, chunked",
        "unless given, chunked wherever a chunk, a filter or records need it", PARAM_TUNABLE,
        value_choice, FIELD(layout), CHOICES("contiguous", "chunked"), ON_OWN_FILES},
    [PARAM_CHUNK] = {"chunk", "auto", "auto, rank, a shape: 512x512",
        "auto is netCDF's own choice, elsewhere a rank's block halved to 4 MiB or less",
        PARAM_TUNABLE, value_chunk, FIELD(chunk), ON_CHUNKS},
    [PARAM_FILTER] = {"filter", "none",
        "none, zlib[:level], lzf, blosc[:codec[:level]], zstd[:level], szip, plugin:ID[:values]",
        "the compressor", PARAM_TUNABLE, value_filter, FIELD(filter), ON_OWN_FILES},
    [PARAM_SHUFFLE] = {"shuffle", "none", "none, byte, bit",
        "reorders a chunk before its filter; bit is for blosc only", PARAM_TUNABLE, value_choice,
        FIELD(filter.shuffle), CHOICES("none", "byte", "bit"), ON_FILTERS},
    [PARAM_FILES] = {"files", "auto", "auto, shared, per-node, per-rank",
        "auto is shared where all nodes see one folder, else per-node", PARAM_TUNABLE,
        value_choice, FIELD(files), CHOICES("auto", "shared", "per-node", "per-rank"),
        ON_OWN_FILES},
    [PARAM_FILL] = {"fill", "false", "true, false",
        "the library writes fill values before the data", PARAM_TUNABLE, value_flag, FIELD(fill),
        ON_FILL},
    [PARAM_ALIGNMENT] = {"alignment", "default", "default, a size: 1 MiB",
        "arrays, and HDF5's chunks, start at multiples of it", PARAM_TUNABLE, value_bytes,
        FIELD(alignment), RANGE(16, GIB), ON_ALIGNMENT},
    [PARAM_COLLECTIVE_METADATA] = {"collective_metadata", "false", "true, false",
        "hdf5 reads and writes its metadata collectively", PARAM_TUNABLE, value_flag,
        FIELD(collective_metadata), ON_METADATA},
    [PARAM_NONBLOCKING] = {"nonblocking", "false", "true, false",
        "mpiio and pnetcdf start all calls of a record, then wait", PARAM_TUNABLE, value_flag,
        FIELD(nonblocking), ON_NONBLOCKING},
    [PARAM_EXCHANGE] = {"exchange", "subarray", "subarray, subarray-recreate, nonblocking, packed",
        "how alltoallw exchanges", PARAM_TUNABLE, value_choice, FIELD(exchange),
        CHOICES("subarray", "subarray-recreate", "nonblocking", "packed"),
        ON_TRANSPOSES},
    [PARAM_STRIPE_COUNT] = {"stripe_count", "default", "default, all, a number",
        "Lustre's stripes for each file", PARAM_TUNABLE | PARAM_STRIPING, value_stripe_count,
        FIELD(stripe_count), CHOICES("default", "all"), RANGE(1, 2000), ON_OWN_FILES},
    [PARAM_STRIPE_SIZE] = {"stripe_size", "default", "default, a size: 4 MiB",
        "their size", PARAM_TUNABLE | PARAM_STRIPING, value_bytes, FIELD(stripe_size),
        RANGE(64 * KIB, 2 * GIB - 64 * KIB), ON_OWN_FILES},
    [PARAM_BIND] = {"bind", "none", "none, core, socket, numa",
        "what each rank is bound to", TUNABLE_LAUNCH, value_choice, FIELD(bind),
        CHOICES("none", "core", "socket", "numa")},
    [PARAM_IO] = {"io", "default", "default, ompio, romio",
        "Open MPI's MPI-IO component", TUNABLE_LAUNCH, value_choice, FIELD(io),
        CHOICES("default", "ompio", "romio"), ON_MPIIO},
    [PARAM_PML] = {"pml", "default", "default, a component: ob1, ucx",
        "Open MPI's messaging layer", TUNABLE_LAUNCH, value_component, FIELD(pml),
        CHOICES("default", "ob1", "ucx", "cm", "ubcl", "yalla")},
    [PARAM_FCOLL] = {"fcoll", "default", "default, a component: vulcan, dynamic, individual",
        "ompio's algorithm for collective I/O", TUNABLE_LAUNCH, value_component, FIELD(fcoll),
        CHOICES("default", "vulcan", "dynamic", "dynamic_gen2", "individual", "two_phase"),
        ON_OMPIO},
    [PARAM_BTL] = {"btl", "default", "default, sm, tcp, several: openib+sm",
        "ob1's transports; self is implied", TUNABLE_LAUNCH, value_transports, FIELD(btl),
        CHOICES("default", "sm", "tcp", "self", "openib", "ofi", "uct", "ugni", "usnic", "smcuda",
                "portals4"), ON_BTL},
    [PARAM_HINTS] = {"hints", "", "a mapping",
        "MPI_Info hints", PARAM_TUNABLE | PARAM_MAPPING, value_hints, FIELD(hints),
        ON_MPIIO},
    [PARAM_MCA] = {"mca", "", "a mapping",
        "Open MPI's MCA variables", TUNABLE_LAUNCH | PARAM_MAPPING, value_variables, FIELD(mca)},
    [PARAM_ENV] = {"env", "", "a mapping",
        "the workers' environment", TUNABLE_LAUNCH | PARAM_MAPPING, value_variables, FIELD(env)},
};
/* clang-format on */

int param_find(const char *name)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if (equal(params[id].name, name))
            return id;
    return -1;
}

bool empty_is_a_value(enum param_id id)
{
    return id == PARAM_LABEL || params[id].flags & PARAM_MAPPING;
}

/* A mapping may be long, and every case of a matrix brings it again. Its field is its interned
 * spelling, so one that was parsed before is known by its address. */
static const char **known_mapping(enum param_id id, const char *text)
{
    enum { SLOTS = 256 };
    static const char *known[PARAM_COUNT][SLOTS];
    return &known[id][mix64((uintptr_t)text) % SLOTS];
}

static int store_mapping(enum param_id id, const char *text, const char **field,
                         const char **canonical, struct problem *problem)
{
    *field = text;
    if (*known_mapping(id, text) != text) {
        struct text spelling = {0};
        int result = params[id].parse(&params[id], text, (void *)field, &spelling, problem);
        text_free(&spelling);
        if (result)
            return -1;
        *known_mapping(id, *field) = *field;
    }
    if (canonical)
        *canonical = *field ? *field : intern("");
    return 0;
}

int param_store(enum param_id id, const char *text, struct spec *spec, const char **canonical,
                struct problem *problem)
{
    const struct param *param = &params[id];
    void *field = (char *)spec + param->offset;
    if (param->flags & PARAM_MAPPING)
        return store_mapping(id, text, field, canonical, problem);
    struct text spelling = {0};
    int result = param->parse(param, text, field, &spelling, problem);
    if (result == 0 && canonical)
        *canonical = intern(text_string(&spelling));
    text_free(&spelling);
    return result;
}

int param_canonical(enum param_id id, const char *text, const char **canonical,
                    struct problem *problem)
{
    struct spec unused = {0};
    return param_store(id, text, &unused, canonical, problem);
}
