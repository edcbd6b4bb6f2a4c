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

struct netcdf_dimensions {
    int count, ids[MAX_DIMS + 1];
};

static int define_coordinate(int handle, const char *name, int dimension, struct problem *problem)
{
    int id;
    NC_TRY(problem, nc_def_var(handle, name, NC_DOUBLE, 1, &dimension, &id));
    for (const char *const *pair = coordinate_attributes; *pair; pair += 2)
        NC_TRY(problem, nc_put_att_text(handle, id, pair[0], strlen(pair[1]), pair[1]));
    return 0;
}

static int define_dimensions(const struct stored_array *array, int handle,
                             struct netcdf_dimensions *dimensions, struct problem *problem)
{
    struct file_extent extent = file_extent(array, NC_UNLIMITED, array->bounds.shape.size);
    dimensions->count = extent.dims;
    for (int axis = 0; axis < extent.dims; axis++) {
        struct label name = dimension_name(array, axis);
        if (nc_inq_dimid(handle, name.text, &dimensions->ids[axis]) == NC_NOERR)
            continue;
        NC_TRY(problem, nc_def_dim(handle, name.text, extent.netcdf[axis], &dimensions->ids[axis]));
        if (array->spec->coordinates &&
            define_coordinate(handle, name.text, dimensions->ids[axis], problem))
            return -1;
    }
    return 0;
}

static int define_type(enum dtype dtype, int group, nc_type *type, struct problem *problem)
{
    static const nc_type plain[] = {NC_FLOAT, NC_DOUBLE, NC_BYTE, NC_SHORT, NC_INT, NC_INT64};
    if (!dtype_is_complex(dtype)) {
        *type = plain[dtype];
        return 0;
    }
    size_t size = (size_t)dtype_bytes(dtype);
    NC_TRY(problem, nc_def_compound(group, size, compound_name(dtype), type));
    NC_TRY(problem, nc_insert_compound(group, *type, "r", 0, plain[dtype_part(dtype)]));
    NC_TRY(problem, nc_insert_compound(group, *type, "i", size / 2, plain[dtype_part(dtype)]));
    return 0;
}

static int define_storage(const struct variable *variable, struct problem *problem)
{
    const struct stored_array *array = variable->array;
    const struct spec *spec = array->spec;
    struct file_extent chunk = file_extent(array, 1, array->chunk.size);
    NC_TRY(problem, nc_def_var_chunking(variable->group_id, variable->id,
                                        array->chunk.dims ? NC_CHUNKED : NC_CONTIGUOUS,
                                        array->chunk.dims ? chunk.netcdf : NULL));
#if HAS_NETCDF_4_9
    static const int methods[] = {NC_NOQUANTIZE, NC_QUANTIZE_BITGROOM, NC_QUANTIZE_GRANULARBR,
                                  NC_QUANTIZE_BITROUND};
    if (spec->quantize.method)
        NC_TRY(problem, nc_def_var_quantize(variable->group_id, variable->id,
                                            methods[spec->quantize.method], spec->quantize.kept));
#endif
    if (!spec->filter.codec)
        return 0;
    struct filter_stage stage = hdf5_filter_stage(array);
    if (stage.after_shuffle)
        NC_TRY(problem, nc_def_var_deflate(variable->group_id, variable->id, 1, 0, 0));
    NC_TRY(problem, nc_def_var_filter(variable->group_id, variable->id, stage.id, stage.value_count,
                                      stage.values));
    return 0;
}

static int netcdf_attribute(struct array_file *file, const struct variable *variable,
                            const char *name, char *text, size_t room)
{
    int group = variable ? variable->group_id : file->id, id = variable ? variable->id : NC_GLOBAL;
    size_t length;
    if (!file->writing) {
        NC_TRY(file->problem, nc_inq_attlen(group, id, name, &length));
        if (length < room)
            NC_TRY(file->problem, nc_get_att_text(group, id, name, text));
        return 0;
    }
    if (!variable)
        NC_TRY(file->problem, nc_redef(file->id));
    NC_TRY(file->problem, nc_put_att_text(group, id, name, strlen(text), text));
    if (!variable)
        NC_TRY(file->problem, nc_enddef(file->id));
    return 0;
}

static int netcdf_coordinate(struct array_file *file, const char *name, int64_t start,
                             int64_t count, double *values)
{
    size_t first = (size_t)start, length = (size_t)count;
    int id;
    NC_TRY(file->problem, nc_inq_varid(file->id, name, &id));
    if (!file->serial)
        NC_TRY(file->problem, nc_var_par_access(file->id, id, NC_COLLECTIVE));
    if (file->writing)
        NC_TRY(file->problem, nc_put_vara_double(file->id, id, &first, &length, values));
    else
        NC_TRY(file->problem, nc_get_vara_double(file->id, id, &first, &length, values));
    return 0;
}

static int define_variables(struct array_file *file)
{
    struct problem *problem = file->problem;
    struct netcdf_dimensions dimensions = {0};
    nc_type types[DTYPE_COUNT] = {NC_NAT}; /* of the present group */
    int group = file->id, old_fill;
    NC_TRY(problem, nc_set_fill(file->id, file->spec->fill ? NC_FILL : NC_NOFILL, &old_fill));
    for (int64_t i = 0; i < file->open_count; i++) {
        struct variable *variable = &file->variables[i];
        struct variable_name name = variable_name(variable);
        enum dtype dtype = variable->array->spec->dtype;
        if ((i == 0 || variable->array != variable[-1].array) &&
            define_dimensions(variable->array, file->id, &dimensions, problem))
            return -1;
        if (*name.group && (i == 0 || variable->group != variable[-1].group)) {
            NC_TRY(problem, nc_def_grp(file->id, name.group, &group));
            memset(types, NC_NAT, sizeof types);
        }
        if (types[dtype] == NC_NAT && define_type(dtype, group, &types[dtype], problem))
            return -1;
        variable->group_id = group;
        NC_TRY(problem, nc_def_var(group, name.name, types[dtype], dimensions.count, dimensions.ids,
                                   &variable->id));
        if (define_storage(variable, problem) || variable_move_attributes(file, variable))
            return -1;
    }
    NC_TRY(problem, nc_enddef(file->id));
    return 0;
}

static int find_variable(struct array_file *file, int64_t index, const char *group,
                         const char *name)
{
    struct variable *variable = &file->variables[index];
    variable->group_id = file->id;
    if (*group)
        NC_TRY(file->problem, nc_inq_grp_full_ncid(file->id, group, &variable->group_id));
    NC_TRY(file->problem, nc_inq_varid(variable->group_id, name, &variable->id));
    /* netCDF reads a variable's metadata at its first use, and collectively. That must not be an
     * independent read, which ranks that own nothing leave out. */
    if (!file->serial)
        NC_TRY(file->problem, nc_inq_varndims(variable->group_id, variable->id, &(int){0}));
    if (file->spec->chunk_cache)
        NC_TRY(file->problem, nc_set_var_chunk_cache(variable->group_id, variable->id,
                                                     (size_t)file->spec->chunk_cache,
                                                     hdf5_cache_slots(variable->array), 0.75F));
    return variable_move_attributes(file, variable);
}

static int find_variables(struct array_file *file)
{
    const char *source = file->source_name;
    if (source && file->open_count) {
        const char *slash = strrchr(source, '/');
        char *group = xformat("%.*s", slash ? (int)(slash - source) : 0, source);
        int result = find_variable(file, 0, group, slash ? slash + 1 : source);
        free(group);
        return result;
    }
    for (int64_t i = 0; i < file->open_count; i++) {
        struct variable_name name = variable_name(&file->variables[i]);
        if (find_variable(file, i, name.group, name.name))
            return -1;
    }
    return 0;
}

static int netcdf_open(struct array_file *file)
{
    struct problem *problem = file->problem;
    if (file->found_records)
        NC_TRY(problem, nc_open_par(file->path, NC_WRITE, file->comm, file->hints, &file->id));
    else if (file->writing && file->serial)
        NC_TRY(problem, nc_create(file->path, NC_NETCDF4, &file->id));
    else if (file->writing)
        NC_TRY(problem, nc_create_par(file->path, NC_NETCDF4, file->comm, file->hints, &file->id));
    else if (file->serial)
        NC_TRY(problem, nc_open(file->path, NC_NOWRITE, &file->id));
    else
        NC_TRY(problem,
               nc_open_par(path_for_reading(file), NC_NOWRITE, file->comm, file->hints, &file->id));
    if (file->writing && !file->found_records ? define_variables(file) : find_variables(file))
        return -1;
    for (int64_t i = 0; !file->serial && file->collective && i < file->open_count; i++)
        NC_TRY(problem, nc_var_par_access(file->variables[i].group_id, file->variables[i].id,
                                          NC_COLLECTIVE));
    return 0;
}

/* The function's name says what type the buffer has; the plain one means the variable's own. */
static int call_vara(bool writing, const struct transfer *transfer, const size_t *start,
                     const size_t *count, void *values)
{
    const struct variable *variable = transfer->variable;
    int group = variable->group_id, id = variable->id;
    struct file_extent step = {0};
    if (transfer->lattice)
        step = file_extent(variable->array, 1, variable->array->spec->stride.size);
#define VARA(type)                                                                                 \
    (step.dims && writing ? nc_put_vars##type(group, id, start, count, step.netcdf_stride, values) \
     : step.dims          ? nc_get_vars##type(group, id, start, count, step.netcdf_stride, values) \
     : writing            ? nc_put_vara##type(group, id, start, count, values)                     \
                          : nc_get_vara##type(group, id, start, count, values))
    if (transfer->dtype == transfer->variable->array->spec->dtype)
        return VARA();
    switch (transfer->dtype) {
    case DTYPE_FLOAT32:
        return VARA(_float);
    case DTYPE_FLOAT64:
        return VARA(_double);
    case DTYPE_INT8:
        return VARA(_schar);
    case DTYPE_INT16:
        return VARA(_short);
    case DTYPE_INT32:
        return VARA(_int);
    default:
        return VARA(_longlong);
    }
#undef VARA
}

struct netcdf_call {
    struct array_file *file;
    const struct transfer *transfer;
};

static int transfer_box(const struct box *box, int64_t offset, void *argument)
{
    struct array_file *file = ((struct netcdf_call *)argument)->file;
    const struct transfer *transfer = ((struct netcdf_call *)argument)->transfer;
    const struct stored_array *array = transfer->variable->array;
    hdf5_catch_transfer();
    hdf5_forget_error();
    int code =
        call_vara(file->writing, transfer, file_extent(array, transfer->record, box->start).netcdf,
                  file_extent(array, 1, box->shape.size).netcdf,
                  transfer->values + offset * dtype_bytes(transfer->dtype));
    if (code == NC_NOERR)
        return hdf5_note_caught_io_mode(file);
    static const char *const names[2][2] = {{"nc_get_vara", "nc_put_vara"},
                                            {"nc_get_vars", "nc_put_vars"}};
    describe(file->problem, code, names[transfer->lattice != NULL][file->writing]);
    return -1;
}

/* Runs come only with independent access, which lets each rank make its own number of calls. */
static int netcdf_transfer(struct array_file *file, const struct transfer *transfer)
{
    struct netcdf_call call = {file, transfer};
    if (transfer->lattice)
        return transfer_box(transfer->lattice, 0, &call);
    return file->collective ? transfer_box(&transfer->region.box, 0, &call)
                            : region_visit(&transfer->region, transfer_box, &call);
}

static int netcdf_sync(struct array_file *file)
{
    NC_TRY(file->problem, nc_sync(file->id));
    return 0;
}

static int netcdf_close(struct array_file *file)
{
    NC_TRY(file->problem, nc_close(file->id));
    return 0;
}

static const struct file_ops ops = {.open = netcdf_open,
                                    .transfer = netcdf_transfer,
                                    .attribute = netcdf_attribute,
                                    .coordinate = netcdf_coordinate,
                                    .sync = netcdf_sync,
                                    .close = netcdf_close};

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
static int choose_chunk(const struct array_file *file, const struct stored_array *array,
                        struct shape *chunk)
{
    struct problem *problem = file->problem;
    struct file_extent extent = file_extent(array, 0, array->bounds.shape.size);
    struct netcdf_dimensions dimensions;
    int handle, variable, storage;
    nc_type type;
    NC_TRY(problem, nc_create(file->path, NC_NETCDF4 | NC_DISKLESS, &handle));
    if (define_dimensions(array, handle, &dimensions, problem) ||
        define_type(array->spec->dtype, handle, &type, problem))
        return -1;
    NC_TRY(problem, nc_def_var(handle, "v0", type, dimensions.count, dimensions.ids, &variable));
    NC_TRY(problem, nc_def_var_chunking(handle, variable, NC_CHUNKED, NULL));
    NC_TRY(problem, nc_inq_var_chunking(handle, variable, &storage, extent.netcdf));
    NC_TRY(problem, nc_close(handle));
    chunk->dims = array->bounds.shape.dims;
    for (int axis = 0; axis < chunk->dims; axis++)
        chunk->size[axis] = (int64_t)extent.netcdf[extent.dims - chunk->dims + axis];
    return 0;
}

/* netCDF stores names in Unicode's composed form, which it gives back for a dimension too. */
static int compose_name(char *name, struct problem *problem)
{
    int handle, dimension;
    NC_TRY(problem, nc_create("names", NC_DISKLESS, &handle));
    NC_TRY(problem, nc_def_dim(handle, name, 1, &dimension));
    NC_TRY(problem, nc_inq_dimname(handle, dimension, name));
    NC_TRY(problem, nc_close(handle));
    return 0;
}

static int inspect(const struct array_file *file, struct storage_report *report)
{
    return hdf5_inspect(file, compose_name, report);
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
             API_COLLECTIVE_RECORDS | API_CONVERTS | API_ONE_BOX | API_NETCDF | API_ATTRIBUTES,
    .formats = FORMAT_NETCDF4,
#if HAVE_NETCDF
    .ops = &ops,
    .version = version,
    .prepare = netcdf_prepare,
    .choose_chunk = choose_chunk,
    .inspect = inspect,
    .open_handles = hdf5_open_handles,
#endif
};
