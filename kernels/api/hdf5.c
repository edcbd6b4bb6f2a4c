/* Parallel HDF5. */
#include "build_config.h"
#include "kernels/api/api.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/datafile.h"

#if HAVE_HDF5
#include "kernels/api/hdf5_common.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The arguments of H5Dwrite_multi. */
struct hdf5_batch {
    size_t count;
    hid_t *datasets, *types, *in_memory, *in_file;
    void **values;
};

struct hdf5_file {
    hid_t handle, transfer;
    struct hdf5_batch batch;
    /* An array's variables share the selection of their runs. */
    struct transfer selected;
    hid_t selection;
};

static hid_t native_type(enum dtype dtype)
{
    const hid_t types[] = {H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, H5T_NATIVE_INT8,
                           H5T_NATIVE_INT16, H5T_NATIVE_INT32,  H5T_NATIVE_INT64};
    return types[dtype];
}

/* The group that is being defined. A compound type is committed once in each. */
struct hdf5_group {
    hid_t handle;
    hid_t types[DTYPE_COUNT]; /* 0 until needed */
};

static int make_type(struct hdf5_group *group, enum dtype dtype, struct problem *problem)
{
    hid_t *type = &group->types[dtype];
    if (!dtype_is_complex(dtype)) {
        H5_TRY(problem, *type = H5Tcopy(native_type(dtype)));
        return 0;
    }
    size_t size = (size_t)dtype_bytes(dtype);
    H5_TRY(problem, *type = H5Tcreate(H5T_COMPOUND, size));
    H5_TRY(problem, H5Tinsert(*type, "r", 0, native_type(dtype_part(dtype))));
    H5_TRY(problem, H5Tinsert(*type, "i", size / 2, native_type(dtype_part(dtype))));
    H5_TRY(problem, H5Tcommit2(group->handle, compound_name(dtype), *type, H5P_DEFAULT, H5P_DEFAULT,
                               H5P_DEFAULT));
    return 0;
}

static int set_storage(const struct stored_array *array, hid_t creation, struct problem *problem)
{
    H5_TRY(problem, H5Pset_fill_time(creation, array->spec->fill ? H5D_FILL_TIME_ALLOC
                                                                 : H5D_FILL_TIME_NEVER));
    if (!array->chunk.dims)
        return 0;
    struct file_extent chunk = file_extent(array, 1, array->chunk.size);
    H5_TRY(problem, H5Pset_chunk(creation, chunk.dims, chunk.hdf5));
    if (!array->spec->filter.codec)
        return 0;
    struct filter_stage stage = hdf5_filter_stage(array);
    if (stage.after_shuffle)
        H5_TRY(problem, H5Pset_shuffle(creation));
    H5_TRY(problem, H5Pset_filter(creation, (H5Z_filter_t)stage.id,
                                  stage.optional ? H5Z_FLAG_OPTIONAL : H5Z_FLAG_MANDATORY,
                                  stage.value_count, stage.values));
    return 0;
}

static int hdf5_attribute(struct array_file *file, const struct variable *variable,
                          const char *name, char *text, size_t room)
{
    const struct hdf5_file *own = file->handle;
    struct problem *problem = file->problem;
    hid_t holder = variable ? variable->dataset : own->handle, type, space, handle;
    H5_TRY(problem, type = H5Tcopy(H5T_C_S1));
    H5_TRY(problem, H5Tset_size(type, file->writing ? strlen(text) + 1 : room));
    if (file->writing) {
        H5_TRY(problem, space = H5Screate(H5S_SCALAR));
        H5_TRY(problem, handle = H5Acreate2(holder, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
        H5_TRY(problem, H5Awrite(handle, type, text));
        H5_TRY(problem, H5Sclose(space));
    } else {
        H5_TRY(problem, handle = H5Aopen(holder, name, H5P_DEFAULT));
        H5_TRY(problem, H5Aread(handle, type, text));
    }
    H5_TRY(problem, H5Aclose(handle));
    H5_TRY(problem, H5Tclose(type));
    return 0;
}

/* Creates one array's variables in a group, from `first` on. */
static int define_array(struct array_file *file, struct hdf5_group *group, int64_t first)
{
    const struct stored_array *array = file->variables[first].array;
    struct problem *problem = file->problem;
    struct file_extent now = file_extent(array, 0, array->bounds.shape.size), limit = now;
    if (array->spec->records)
        limit.hdf5[0] = H5S_UNLIMITED;
    hid_t space, creation, *type = &group->types[array->spec->dtype];
    H5_TRY(problem, space = H5Screate_simple(now.dims, now.hdf5, limit.hdf5));
    H5_TRY(problem, creation = H5Pcreate(H5P_DATASET_CREATE));
    if (set_storage(array, creation, problem) ||
        (!*type && make_type(group, array->spec->dtype, problem)))
        return -1;
    for (int64_t i = first; i < first + array->spec->variables; i++) {
        struct variable *made = &file->variables[i];
        H5_TRY(problem, made->dataset = H5Dcreate2(group->handle, variable_name(made).name, *type,
                                                   space, H5P_DEFAULT, creation, H5P_DEFAULT));
        /* The dataset's own, so that a library that mixes up handles shows. */
        H5_TRY(problem, made->memory_type = H5Tcopy(*type));
        if (variable_move_attributes(file, made))
            return -1;
    }
    H5_TRY(problem, H5Pclose(creation));
    H5_TRY(problem, H5Sclose(space));
    return 0;
}

static int define_variables(struct array_file *file)
{
    const struct hdf5_file *own = file->handle;
    const struct variable *variables = file->variables;
    for (int64_t i = 0; i < file->open_count;) {
        struct hdf5_group group = {.handle = own->handle};
        if (file->spec->groups)
            H5_TRY(file->problem,
                   group.handle = H5Gcreate2(own->handle, variable_name(&variables[i]).group,
                                             H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
        for (int64_t number = variables[i].group;
             i < file->open_count && variables[i].group == number;
             i += variables[i].array->spec->variables)
            if (define_array(file, &group, i))
                return -1;
        for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
            if (group.types[dtype])
                H5_TRY(file->problem, H5Tclose(group.types[dtype]));
        if (file->spec->groups)
            H5_TRY(file->problem, H5Gclose(group.handle));
    }
    return 0;
}

static int open_variable(struct array_file *file, struct variable *variable)
{
    const struct hdf5_file *own = file->handle;
    struct problem *problem = file->problem;
    struct variable_name path = variable_path(variable, "/");
    hid_t access = H5P_DEFAULT, stored;
    if (file->spec->chunk_cache) {
        H5_TRY(problem, access = H5Pcreate(H5P_DATASET_ACCESS));
        H5_TRY(problem,
               H5Pset_chunk_cache(access, hdf5_cache_slots(variable->array),
                                  (size_t)file->spec->chunk_cache, H5D_CHUNK_CACHE_W0_DEFAULT));
    }
    H5_TRY(problem, variable->dataset = H5Dopen2(
                        own->handle, file->source_name ? file->source_name : path.name, access));
    if (file->spec->chunk_cache)
        H5_TRY(problem, H5Pclose(access));
    H5_TRY(problem, stored = H5Dget_type(variable->dataset));
    H5_TRY(problem, variable->memory_type = H5Tget_native_type(stored, H5T_DIR_DEFAULT));
    H5_TRY(problem, H5Tclose(stored));
    return variable_move_attributes(file, variable);
}

/* HDF5's own driver for O_DIRECT is serial, and few builds have it. */
static bool uses_direct_driver(const struct array_file *file)
{
#ifdef H5_HAVE_DIRECT
    return file->direct && file->members == 1;
#else
    (void)file;
    return false;
#endif
}

static bool is_collective(const struct array_file *file)
{
    return file->collective && !file->serial && !uses_direct_driver(file);
}

static int set_access(const struct array_file *file, hid_t access)
{
    struct problem *problem = file->problem;
    hsize_t alignment = (hsize_t)file->spec->alignment;
    /* Small metadata blocks stay packed. */
    if (alignment)
        H5_TRY(problem, H5Pset_alignment(access, alignment < 4096 ? alignment : 4096, alignment));
#ifdef H5_HAVE_DIRECT
    if (uses_direct_driver(file)) {
        size_t page = (size_t)sysconf(_SC_PAGESIZE);
        if (hdf5_serial_access(access, problem))
            return -1;
        H5_TRY(problem, H5Pset_fapl_direct(access, page, page, CBSIZE_DEF));
        return 0;
    }
#endif
    if (file->serial)
        return hdf5_serial_access(access, problem);
    H5_TRY(problem, H5Pset_fapl_mpio(access, file->comm, file->hints));
    if (file->spec->collective_metadata) {
        H5_TRY(problem, H5Pset_all_coll_metadata_ops(access, true));
        H5_TRY(problem, H5Pset_coll_metadata_write(access, true));
    }
    return 0;
}

static int hdf5_open(struct array_file *file)
{
    struct hdf5_file *own = file->handle = xcalloc(1, sizeof *own);
    struct problem *problem = file->problem;
    size_t count = (size_t)file->open_count;
    hid_t *ids = xcalloc(4 * count, sizeof *ids);
    own->batch = (struct hdf5_batch){
        0, ids, ids + count, ids + 2 * count, ids + 3 * count, xcalloc(count, sizeof(void *))};
    hid_t access;
    H5_TRY(problem, access = H5Pcreate(H5P_FILE_ACCESS));
    if (set_access(file, access))
        return -1;
    if (file->found_records)
        H5_TRY(problem, own->handle = H5Fopen(file->path, H5F_ACC_RDWR, access));
    else if (file->writing)
        H5_TRY(problem, own->handle = H5Fcreate(file->path, H5F_ACC_TRUNC, H5P_DEFAULT, access));
    else
        H5_TRY(problem, own->handle = H5Fopen(path_for_reading(file), H5F_ACC_RDONLY, access));
    H5_TRY(problem, H5Pclose(access));
    H5_TRY(problem, own->transfer = H5Pcreate(H5P_DATASET_XFER));
    if (is_collective(file))
        H5_TRY(problem, H5Pset_dxpl_mpio(own->transfer, H5FD_MPIO_COLLECTIVE));
    if (file->writing && !file->found_records)
        return define_variables(file);
    for (int64_t i = 0; i < file->open_count; i++)
        if (open_variable(file, &file->variables[i]))
            return -1;
    return 0;
}

static int hdf5_add_record(struct array_file *file, int64_t record)
{
    for (int64_t i = 0; i < file->open_count; i++) {
        const struct stored_array *array = file->variables[i].array;
        if (record < array->spec->records)
            H5_TRY(file->problem,
                   H5Dset_extent(file->variables[i].dataset,
                                 file_extent(array, record + 1, array->bounds.shape.size).hdf5));
    }
    return 0;
}

struct selecting {
    const struct transfer *transfer;
    struct problem *problem;
    hid_t space;
    hsize_t *next_point;
};

static int select_box(const struct box *box, int64_t offset, void *argument)
{
    const struct selecting *selecting = argument;
    const struct stored_array *array = selecting->transfer->variable->array;
    H5_TRY(selecting->problem,
           H5Sselect_hyperslab(selecting->space, offset ? H5S_SELECT_OR : H5S_SELECT_SET,
                               file_extent(array, selecting->transfer->record, box->start).hdf5,
                               NULL, file_extent(array, 1, box->shape.size).hdf5, NULL));
    return 0;
}

static int list_points(const struct box *box, int64_t offset, void *argument)
{
    (void)offset;
    struct selecting *selecting = argument;
    const struct transfer *transfer = selecting->transfer;
    struct box at = *box;
    do {
        struct file_extent point =
            file_extent(transfer->variable->array, transfer->record, at.start);
        memcpy(selecting->next_point, point.hdf5, (size_t)point.dims * sizeof *point.hdf5);
        selecting->next_point += point.dims;
    } while (box_advance(box, box->shape.dims, at.start));
    return 0;
}

/* Each box of a union is merged with all before it, so that making it takes quadratic time, while
 * points take time by the element. */
static bool wants_points(const struct region *region)
{
    int64_t boxes = region_has_runs(region) ? region_box_count(region) : 1;
    return boxes > 0 && region_elements(region) / boxes < boxes / 64;
}

static int select_region(struct array_file *file, const struct transfer *transfer, hid_t space)
{
    const struct region *region = &transfer->region;
    struct selecting selecting = {transfer, file->problem, space, NULL};
    int64_t elements = region_elements(region), axes = region->box.shape.dims + 1;
    if (elements == 0)
        H5_TRY(file->problem, H5Sselect_none(space));
    if (elements && transfer->lattice) {
        const struct stored_array *array = transfer->variable->array;
        H5_TRY(
            file->problem,
            H5Sselect_hyperslab(space, H5S_SELECT_SET,
                                file_extent(array, transfer->record, transfer->lattice->start).hdf5,
                                file_extent(array, 1, array->spec->stride.size).hdf5,
                                file_extent(array, 1, transfer->lattice->shape.size).hdf5, NULL));
        return 0;
    }
    if (!wants_points(region))
        return region_visit(region, select_box, &selecting);
    if (workspace_reserve(&file->workspace, elements * axes * (int64_t)sizeof(hsize_t),
                          file->problem))
        return -1;
    const hsize_t *points = selecting.next_point = (hsize_t *)file->workspace.data;
    region_visit(region, list_points, &selecting);
    H5_TRY(file->problem, H5Sselect_elements(space, H5S_SELECT_SET, (size_t)elements, points));
    return 0;
}

/* The caller closes the space. */
static int select_in_file(struct array_file *file, const struct transfer *transfer, hid_t dataset,
                          hid_t *space)
{
    struct hdf5_file *own = file->handle;
    const struct region *region = &transfer->region;
    bool again = region->run_count && region->runs == own->selected.region.runs &&
                 region->run_count == own->selected.region.run_count &&
                 transfer->record == own->selected.record;
    if (!again) {
        H5_TRY(file->problem, *space = H5Dget_space(dataset));
        if (select_region(file, transfer, *space))
            return -1;
        if (!region->run_count)
            return 0;
        if (own->selection)
            H5_TRY(file->problem, H5Sclose(own->selection));
        own->selected = *transfer;
        own->selection = *space;
    }
    H5_TRY(file->problem, H5Iinc_ref(*space = own->selection));
    return 0;
}

static int select_in_memory(const struct transfer *transfer, hid_t in_file, hid_t *space,
                            struct problem *problem)
{
    const struct stored_array *array = transfer->variable->array;
    hsize_t elements = (hsize_t)region_elements(&transfer->region);
    struct file_extent held = file_extent(
        array, 1, (transfer->lattice ? transfer->lattice : &transfer->memory)->shape.size);
    if (elements == 0)
        H5_TRY(problem, *space = H5Scopy(in_file));
    else if (region_has_runs(&transfer->region) && !transfer->lattice)
        H5_TRY(problem, *space = H5Screate_simple(1, &elements, NULL));
    else
        H5_TRY(problem, *space = H5Screate_simple(held.dims, held.hdf5, NULL));
    if (!transfer_has_halo(transfer))
        return 0;
    struct box inner = box_relative(&transfer->region.box, &transfer->memory);
    H5_TRY(problem,
           H5Sselect_hyperslab(*space, H5S_SELECT_SET, file_extent(array, 0, inner.start).hdf5,
                               NULL, file_extent(array, 1, inner.shape.size).hdf5, NULL));
    return 0;
}

#if H5_VERSION_GE(1, 14, 0)
enum { HAS_MULTI_DATASET_IO = true };

static int issue_together(const struct array_file *file, struct hdf5_batch *batch, hid_t transfer)
{
    if (file->writing)
        H5_TRY(file->problem,
               H5Dwrite_multi(batch->count, batch->datasets, batch->types, batch->in_memory,
                              batch->in_file, transfer, (const void **)batch->values));
    else
        H5_TRY(file->problem,
               H5Dread_multi(batch->count, batch->datasets, batch->types, batch->in_memory,
                             batch->in_file, transfer, batch->values));
    return 0;
}
#else
enum { HAS_MULTI_DATASET_IO = false };
#define issue_together issue_alone
#endif

static int issue_alone(const struct array_file *file, struct hdf5_batch *batch, hid_t transfer)
{
    if (file->writing)
        H5_TRY(file->problem, H5Dwrite(*batch->datasets, *batch->types, *batch->in_memory,
                                       *batch->in_file, transfer, *batch->values));
    else
        H5_TRY(file->problem, H5Dread(*batch->datasets, *batch->types, *batch->in_memory,
                                      *batch->in_file, transfer, *batch->values));
    return 0;
}

static int hdf5_complete(struct array_file *file)
{
    struct hdf5_file *own = file->handle;
    struct hdf5_batch *batch = &own->batch;
    if (batch->count == 0)
        return 0;
    if ((batch->count > 1 ? issue_together : issue_alone)(file, batch, own->transfer))
        return -1;
    for (; batch->count > 0; batch->count--) {
        H5_TRY(file->problem, H5Sclose(batch->in_memory[batch->count - 1]));
        H5_TRY(file->problem, H5Sclose(batch->in_file[batch->count - 1]));
    }
    return is_collective(file) ? hdf5_note_io_mode(file, own->transfer) : 0;
}

static int hdf5_transfer(struct array_file *file, const struct transfer *transfer)
{
    struct hdf5_file *own = file->handle;
    struct hdf5_batch *batch = &own->batch;
    const struct variable *variable = transfer->variable;
    /* A call takes each dataset once, and a variable's transfers follow each other. */
    if (batch->count && batch->datasets[batch->count - 1] == variable->dataset &&
        hdf5_complete(file))
        return -1;
    size_t i = batch->count++;
    bool converts = transfer->dtype != transfer->variable->array->spec->dtype;
    batch->datasets[i] = variable->dataset;
    batch->types[i] = converts ? native_type(transfer->dtype) : variable->memory_type;
    batch->values[i] = transfer->values;
    if (select_in_file(file, transfer, variable->dataset, &batch->in_file[i]) ||
        select_in_memory(transfer, batch->in_file[i], &batch->in_memory[i], file->problem))
        return -1;
    return HAS_MULTI_DATASET_IO && file->batched ? 0 : hdf5_complete(file);
}

static int hdf5_sync(struct array_file *file)
{
    const struct hdf5_file *own = file->handle;
    H5_TRY(file->problem, H5Fflush(own->handle, H5F_SCOPE_LOCAL));
    if (!uses_direct_driver(file))
        return 0;
    /* Only the MPI-IO driver syncs when it flushes. */
    void *fd;
    H5_TRY(file->problem, H5Fget_vfd_handle(own->handle, H5P_DEFAULT, &fd));
    return fsync(*(int *)fd) ? FAIL(file->problem, "fsync: %s", strerror(errno)) : 0;
}

static int hdf5_close(struct array_file *file)
{
    struct hdf5_file *own = file->handle;
    for (int64_t i = 0; i < file->open_count; i++) {
        H5_TRY(file->problem, H5Tclose(file->variables[i].memory_type));
        H5_TRY(file->problem, H5Dclose(file->variables[i].dataset));
    }
    if (own->selection)
        H5_TRY(file->problem, H5Sclose(own->selection));
    H5_TRY(file->problem, H5Pclose(own->transfer));
    H5_TRY(file->problem, H5Fclose(own->handle));
    free(own->batch.datasets);
    free(own->batch.values);
    free(own);
    return 0;
}

static const struct file_ops ops = {.open = hdf5_open,
                                    .add_record = hdf5_add_record,
                                    .transfer = hdf5_transfer,
                                    .complete = hdf5_complete,
                                    .attribute = hdf5_attribute,
                                    .sync = hdf5_sync,
                                    .close = hdf5_close};

static int inspect(const struct array_file *file, struct storage_report *report)
{
    return hdf5_inspect(file, NULL, report);
}

static void version(struct text *text)
{
    unsigned major, minor, release;
    if (H5get_libversion(&major, &minor, &release) >= 0)
        text_printf(text, "%u.%u.%u", major, minor, release);
}
#endif

const struct api api_hdf5 = {
    .name = "hdf5",
    .extension = "h5",
    .flags = API_MPIIO | API_CHUNKS | API_HDF5 | API_COMPOUND | API_FILL | API_METADATA_MODE |
             API_CONVERTS | API_ATTRIBUTES,
    .formats = FORMAT_NETCDF4 | FORMAT_HDF5,
#if HAVE_HDF5
    .ops = &ops,
    .version = version,
    .prepare = hdf5_prepare,
    .inspect = inspect,
    .open_handles = hdf5_open_handles,
#endif
};
