/* netCDF-4, on parallel HDF5. */
#include "build_config.h"
#include "kernels/api/api.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/datafile.h"

#if HAVE_NETCDF
#include "kernels/api/hdf5_common.h"

#include <limits.h>
#include <netcdf.h>
#include <netcdf_filter.h>
#include <netcdf_par.h>
#include <stdlib.h>
#include <string.h>

/* Quantization and alignment came with 4.9.0, as did this constant. */
#ifdef NC_QUANTIZE_BITROUND
#define HAS_NETCDF_4_9 1
#else
#define HAS_NETCDF_4_9 0
#endif

static void describe(struct problem *problem, int code, const char *call)
{
    const char *cause = code == NC_EHDFERR ? hdf5_first_error() : "";
    problem_set(problem, STATUS_ERROR, "%.*s: %s%s%s", (int)strcspn(call, "("), call,
                nc_strerror(code), *cause ? ": " : "", cause);
}

#define NC_TRY(problem, call)                \
    do {                                     \
        hdf5_forget_error();                 \
        int code_ = (call);                  \
        if (code_ != NC_NOERR) {             \
            describe(problem, code_, #call); \
            return -1;                       \
        }                                    \
    } while (0)

struct netcdf_array {
    int group, variable;
};

struct netcdf_file {
    int handle;
    struct netcdf_array *arrays;
};

struct netcdf_extent {
    int dims;
    size_t size[MAX_DIMS + 1];
};

static struct netcdf_extent netcdf_extent(const struct array_file *file, int64_t record_axis,
                                          const int64_t *axes)
{
    struct file_extent extent = file_extent(file, record_axis, axes);
    struct netcdf_extent converted = {.dims = extent.dims};
    for (int axis = 0; axis < extent.dims; axis++)
        converted.size[axis] = (size_t)extent.size[axis];
    return converted;
}

static int define_dimensions(const struct array_file *file, int handle, int *dimensions)
{
    struct netcdf_extent extent = netcdf_extent(file, NC_UNLIMITED, file->shape.size);
    int first = extent.dims - file->shape.dims;
    for (int axis = 0; axis < extent.dims; axis++) {
        char name[] = {'d', (char)('0' + axis - first), '\0'};
        NC_TRY(file->problem, nc_def_dim(handle, axis < first ? "record" : name, extent.size[axis],
                                         &dimensions[axis]));
    }
    return 0;
}

static int define_type(const struct array_file *file, int group, nc_type *type)
{
    static const nc_type plain[] = {NC_FLOAT, NC_DOUBLE, NC_BYTE, NC_SHORT, NC_INT, NC_INT64};
    enum dtype dtype = file->spec->dtype;
    nc_type part = *type = plain[dtype_part(dtype)];
    if (!dtype_is_complex(dtype))
        return 0;
    size_t bytes = (size_t)dtype_bytes(dtype);
    NC_TRY(file->problem, nc_def_compound(group, bytes, "complex", type));
    NC_TRY(file->problem, nc_insert_compound(group, *type, "r", 0, part));
    NC_TRY(file->problem, nc_insert_compound(group, *type, "i", bytes / 2, part));
    return 0;
}

static int define_filter(const struct array_file *file, struct netcdf_array array)
{
    struct filter_stage stage = hdf5_filter_stage(file);
    if (stage.after_shuffle)
        NC_TRY(file->problem, nc_def_var_deflate(array.group, array.variable, 1, 0, 0));
    NC_TRY(file->problem, nc_def_var_filter(array.group, array.variable, stage.id,
                                            stage.value_count, stage.values));
    return 0;
}

static int define_storage(const struct array_file *file, struct netcdf_array array)
{
    const struct spec *spec = file->spec;
    struct netcdf_extent chunk = netcdf_extent(file, 1, file->chunk.size);
    NC_TRY(file->problem, nc_def_var_chunking(array.group, array.variable,
                                              file->chunk.dims ? NC_CHUNKED : NC_CONTIGUOUS,
                                              file->chunk.dims ? chunk.size : NULL));
#if HAS_NETCDF_4_9
    static const int methods[] = {NC_NOQUANTIZE, NC_QUANTIZE_BITGROOM, NC_QUANTIZE_GRANULARBR,
                                  NC_QUANTIZE_BITROUND};
    if (spec->quantize.method)
        NC_TRY(file->problem,
               nc_def_var_quantize(array.group, array.variable, methods[spec->quantize.method],
                                   spec->quantize.kept));
#endif
    return spec->filter.codec ? define_filter(file, array) : 0;
}

static int define_arrays(struct array_file *file)
{
    struct netcdf_file *own = file->handle;
    struct problem *problem = file->problem;
    int dimensions[MAX_DIMS + 1], group = own->handle, old_fill;
    int dims = netcdf_extent(file, 0, file->shape.size).dims;
    nc_type type = NC_NAT;
    NC_TRY(problem, nc_set_fill(own->handle, file->spec->fill ? NC_FILL : NC_NOFILL, &old_fill));
    if (define_dimensions(file, own->handle, dimensions))
        return -1;
    for (int64_t i = 0; i < file->arrays; i++) {
        struct array_name name = array_name(file->spec, i);
        if (name.opens_group && name.group >= 0)
            NC_TRY(problem, nc_def_grp(own->handle, name.group_name, &group));
        if (name.opens_group && define_type(file, group, &type))
            return -1;
        own->arrays[i].group = group;
        NC_TRY(problem,
               nc_def_var(group, name.name, type, dims, dimensions, &own->arrays[i].variable));
        if (define_storage(file, own->arrays[i]))
            return -1;
    }
    NC_TRY(problem, nc_enddef(own->handle));
    return 0;
}

static int find_array(const struct array_file *file, const char *group, const char *name,
                      struct netcdf_array *array)
{
    array->group = ((const struct netcdf_file *)file->handle)->handle;
    if (*group)
        NC_TRY(file->problem, nc_inq_grp_full_ncid(array->group, group, &array->group));
    NC_TRY(file->problem, nc_inq_varid(array->group, name, &array->variable));
    /* netCDF reads a variable's metadata at its first use, and collectively. That must not be an
     * independent read, which ranks that own nothing leave out. */
    if (!file->serial)
        NC_TRY(file->problem, nc_inq_varndims(array->group, array->variable, &(int){0}));
    return 0;
}

static int find_arrays(struct array_file *file)
{
    struct netcdf_file *own = file->handle;
    if (file->variable) {
        const char *slash = strrchr(file->variable, '/');
        char *group = xformat("%.*s", slash ? (int)(slash - file->variable) : 0, file->variable);
        int result = find_array(file, group, slash ? slash + 1 : file->variable, own->arrays);
        free(group);
        return result;
    }
    for (int64_t i = 0; i < file->arrays; i++) {
        struct array_name name = array_name(file->spec, i);
        if (find_array(file, name.group_name, name.name, &own->arrays[i]))
            return -1;
    }
    return 0;
}

static int netcdf_open(struct array_file *file)
{
    struct netcdf_file *own = file->handle = xcalloc(1, sizeof *own);
    struct problem *problem = file->problem;
    own->arrays = xcalloc((size_t)file->arrays, sizeof *own->arrays);
    if (file->writing && file->serial)
        NC_TRY(problem, nc_create(file->path, NC_NETCDF4, &own->handle));
    else if (file->writing)
        NC_TRY(problem,
               nc_create_par(file->path, NC_NETCDF4, file->comm, file->hints, &own->handle));
    else if (file->serial)
        NC_TRY(problem, nc_open(file->path, NC_NOWRITE, &own->handle));
    else
        NC_TRY(problem, nc_open_par(path_for_reading(file), NC_NOWRITE, file->comm, file->hints,
                                    &own->handle));
    if (file->writing ? define_arrays(file) : find_arrays(file))
        return -1;
    for (int64_t i = 0; !file->serial && file->collective && i < file->arrays; i++)
        NC_TRY(problem,
               nc_var_par_access(own->arrays[i].group, own->arrays[i].variable, NC_COLLECTIVE));
    return 0;
}

static int netcdf_transfer(struct array_file *file, const struct transfer *transfer)
{
    const struct netcdf_file *own = file->handle;
    struct netcdf_array array = own->arrays[transfer->instance.array];
    struct netcdf_extent start =
        netcdf_extent(file, transfer->instance.record, transfer->box.start);
    struct netcdf_extent count = netcdf_extent(file, 1, transfer->box.shape.size);
    if (!file->collective && !box_elements(&transfer->box))
        return 0;
    hdf5_catch_transfer();
    if (file->writing)
        NC_TRY(file->problem,
               nc_put_vara(array.group, array.variable, start.size, count.size, transfer->values));
    else
        NC_TRY(file->problem,
               nc_get_vara(array.group, array.variable, start.size, count.size, transfer->values));
    return hdf5_note_caught_io_mode(file);
}

static int netcdf_sync(struct array_file *file)
{
    const struct netcdf_file *own = file->handle;
    NC_TRY(file->problem, nc_sync(own->handle));
    return 0;
}

static int netcdf_close(struct array_file *file)
{
    struct netcdf_file *own = file->handle;
    NC_TRY(file->problem, nc_close(own->handle));
    free(own->arrays);
    free(own);
    return 0;
}

static const struct file_ops *choose_ops(const struct array_file *file)
{
    static const struct file_ops ops = {.open = netcdf_open,
                                        .transfer = netcdf_transfer,
                                        .sync = netcdf_sync,
                                        .close = netcdf_close};
    (void)file;
    return &ops;
}

static int netcdf_prepare(const struct spec *spec, struct problem *problem)
{
#if HAS_NETCDF_4_9
    /* The setting is the process's, so an earlier case's must be undone. */
    int alignment = spec->alignment ? (int)spec->alignment : 1;
    NC_TRY(problem, nc_initialize());
    NC_TRY(problem, nc_set_alignment(alignment < 4096 ? alignment : 4096, alignment));
#else
    if (spec->alignment || spec->quantize.method)
        return FAIL_AS(problem, STATUS_SKIPPED, "alignment and quantize need netCDF-C 4.9.0");
#endif
    return hdf5_prepare(spec, problem);
}

/* Asks the library, in a file that exists only in memory. */
static int choose_chunk(const struct array_file *file, struct shape *chunk)
{
    struct problem *problem = file->problem;
    struct netcdf_extent extent = netcdf_extent(file, 0, file->shape.size);
    int handle, variable, dimensions[MAX_DIMS + 1], storage;
    nc_type type;
    NC_TRY(problem, nc_create(file->path, NC_NETCDF4 | NC_DISKLESS, &handle));
    if (define_dimensions(file, handle, dimensions) || define_type(file, handle, &type))
        return -1;
    NC_TRY(problem, nc_def_var(handle, "v0", type, extent.dims, dimensions, &variable));
    NC_TRY(problem, nc_def_var_chunking(handle, variable, NC_CHUNKED, NULL));
    NC_TRY(problem, nc_inq_var_chunking(handle, variable, &storage, extent.size));
    NC_TRY(problem, nc_close(handle));
    chunk->dims = file->shape.dims;
    for (int axis = 0; axis < chunk->dims; axis++)
        chunk->size[axis] = (int64_t)extent.size[extent.dims - chunk->dims + axis];
    return 0;
}

static void version(struct text *text)
{
    const char *full = nc_inq_libvers();
    text_add_bytes(text, full, strcspn(full, " "));
}
#endif

const struct api api_netcdf = {
    .name = "netcdf",
    .extension = "nc",
    .flags = API_MPIIO | API_CHUNKS | API_HDF5 | API_COMPOUND | API_FILL | API_QUANTIZE |
             API_COLLECTIVE_RECORDS,
    .formats = FORMAT_NETCDF4,
#if HAVE_NETCDF
    .ops = choose_ops,
    .version = version,
    .prepare = netcdf_prepare,
    .choose_chunk = choose_chunk,
    .inspect = hdf5_inspect,
    .open_handles = hdf5_open_handles,
#endif
};
