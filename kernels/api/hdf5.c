/* Parallel HDF5. */
#include "build_config.h"
#include "kernels/api/api.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/datafile.h"

#if HAVE_HDF5
#include "kernels/api/hdf5_common.h"

#include <stdlib.h>

struct hdf5_array {
    hid_t dataset;
    hid_t memory_type; /* the dataset's own, so that a library that mixes up handles shows */
    int64_t records;
};

struct hdf5_file {
    hid_t handle, transfer;
    struct hdf5_array *arrays;
};

static int make_type(enum dtype dtype, hid_t *type, struct problem *problem)
{
    const hid_t plain[] = {H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, H5T_NATIVE_INT8,
                           H5T_NATIVE_INT16, H5T_NATIVE_INT32,  H5T_NATIVE_INT64};
    if (!dtype_is_complex(dtype)) {
        H5_TRY(problem, *type = H5Tcopy(plain[dtype]));
        return 0;
    }
    H5_TRY(problem, *type = H5Tcreate(H5T_COMPOUND, (size_t)dtype_bytes(dtype)));
    H5_TRY(problem, H5Tinsert(*type, "r", 0, plain[dtype_part(dtype)]));
    H5_TRY(problem,
           H5Tinsert(*type, "i", (size_t)dtype_bytes(dtype) / 2, plain[dtype_part(dtype)]));
    return 0;
}

static int set_storage(const struct array_file *file, hid_t creation)
{
    struct problem *problem = file->problem;
    H5_TRY(problem, H5Pset_fill_time(creation,
                                     file->spec->fill ? H5D_FILL_TIME_ALLOC : H5D_FILL_TIME_NEVER));
    if (!file->chunk.dims)
        return 0;
    struct hdf5_extent chunk = hdf5_extent(file, 1, file->chunk.size);
    H5_TRY(problem, H5Pset_chunk(creation, chunk.dims, chunk.size));
    if (!file->spec->filter.codec)
        return 0;
    struct filter_stage stage = hdf5_filter_stage(file);
    if (stage.after_shuffle)
        H5_TRY(problem, H5Pset_shuffle(creation));
    H5_TRY(problem, H5Pset_filter(creation, (H5Z_filter_t)stage.id,
                                  stage.optional ? H5Z_FLAG_OPTIONAL : H5Z_FLAG_MANDATORY,
                                  stage.value_count, stage.values));
    return 0;
}

/* Creates the arrays of one group, from `first` on. */
static int define_group(struct array_file *file, int64_t first, hid_t space, hid_t creation)
{
    struct hdf5_file *own = file->handle;
    const struct spec *spec = file->spec;
    struct problem *problem = file->problem;
    hid_t group = own->handle, type;
    if (spec->groups)
        H5_TRY(problem, group = H5Gcreate2(own->handle, array_name(spec, first).group_name,
                                           H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    if (make_type(spec->dtype, &type, problem))
        return -1;
    if (dtype_is_complex(spec->dtype))
        H5_TRY(problem, H5Tcommit2(group, "complex", type, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    for (int64_t i = first; i < first + spec->variables; i++) {
        H5_TRY(problem,
               own->arrays[i].dataset = H5Dcreate2(group, array_name(spec, i).name, type, space,
                                                   H5P_DEFAULT, creation, H5P_DEFAULT));
        H5_TRY(problem, own->arrays[i].memory_type = H5Tcopy(type));
    }
    H5_TRY(problem, H5Tclose(type));
    if (spec->groups)
        H5_TRY(problem, H5Gclose(group));
    return 0;
}

static int define_arrays(struct array_file *file)
{
    struct hdf5_extent now = hdf5_extent(file, 0, file->shape.size), limit = now;
    if (file->spec->records)
        limit.size[0] = H5S_UNLIMITED;
    hid_t space, creation;
    H5_TRY(file->problem, space = H5Screate_simple(now.dims, now.size, limit.size));
    H5_TRY(file->problem, creation = H5Pcreate(H5P_DATASET_CREATE));
    if (set_storage(file, creation))
        return -1;
    for (int64_t first = 0; first < file->arrays; first += file->spec->variables)
        if (define_group(file, first, space, creation))
            return -1;
    H5_TRY(file->problem, H5Pclose(creation));
    H5_TRY(file->problem, H5Sclose(space));
    return 0;
}

static int open_arrays(struct array_file *file)
{
    struct hdf5_file *own = file->handle;
    for (int64_t i = 0; i < file->arrays; i++) {
        struct hdf5_array *array = &own->arrays[i];
        struct array_name name = array_name(file->spec, i);
        char path[sizeof name.group_name + sizeof name.name + 1];
        snprintf(path, sizeof path, "%s/%s", name.group_name, name.name);
        hid_t stored;
        H5_TRY(file->problem,
               array->dataset =
                   H5Dopen2(own->handle, file->variable ? file->variable : path, H5P_DEFAULT));
        H5_TRY(file->problem, stored = H5Dget_type(array->dataset));
        H5_TRY(file->problem, array->memory_type = H5Tget_native_type(stored, H5T_DIR_DEFAULT));
        H5_TRY(file->problem, H5Tclose(stored));
    }
    return 0;
}

static int set_access(const struct array_file *file, hid_t access)
{
    struct problem *problem = file->problem;
    hsize_t alignment = (hsize_t)file->spec->alignment;
    /* Small metadata blocks stay packed. */
    if (alignment)
        H5_TRY(problem, H5Pset_alignment(access, alignment < 4096 ? alignment : 4096, alignment));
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
    own->arrays = xcalloc((size_t)file->arrays, sizeof *own->arrays);
    hid_t access;
    H5_TRY(problem, access = H5Pcreate(H5P_FILE_ACCESS));
    if (set_access(file, access))
        return -1;
    if (file->writing)
        H5_TRY(problem, own->handle = H5Fcreate(file->path, H5F_ACC_TRUNC, H5P_DEFAULT, access));
    else
        H5_TRY(problem, own->handle = H5Fopen(path_for_reading(file), H5F_ACC_RDONLY, access));
    H5_TRY(problem, H5Pclose(access));
    H5_TRY(problem, own->transfer = H5Pcreate(H5P_DATASET_XFER));
    if (file->collective && !file->serial)
        H5_TRY(problem, H5Pset_dxpl_mpio(own->transfer, H5FD_MPIO_COLLECTIVE));
    return file->writing ? define_arrays(file) : open_arrays(file);
}

static int select_box(const struct array_file *file, const struct transfer *transfer, hid_t in_file,
                      hid_t *in_memory)
{
    struct problem *problem = file->problem;
    struct hdf5_extent start = hdf5_extent(file, transfer->instance.record, transfer->box.start);
    struct hdf5_extent count = hdf5_extent(file, 1, transfer->box.shape.size);
    if (!box_elements(&transfer->box)) {
        H5_TRY(problem, H5Sselect_none(in_file));
        H5_TRY(problem, *in_memory = H5Scopy(in_file));
        return 0;
    }
    H5_TRY(problem,
           H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.size, NULL, count.size, NULL));
    H5_TRY(problem, *in_memory = H5Screate_simple(count.dims, count.size, NULL));
    return 0;
}

static int hdf5_transfer(struct array_file *file, const struct transfer *transfer)
{
    const struct hdf5_file *own = file->handle;
    struct hdf5_array *array = &own->arrays[transfer->instance.array];
    struct problem *problem = file->problem;
    if (file->writing && file->spec->records && array->records <= transfer->instance.record) {
        array->records = transfer->instance.record + 1;
        H5_TRY(problem, H5Dset_extent(array->dataset,
                                      hdf5_extent(file, array->records, file->shape.size).size));
    }
    hid_t in_file, in_memory;
    H5_TRY(problem, in_file = H5Dget_space(array->dataset));
    if (select_box(file, transfer, in_file, &in_memory))
        return -1;
    if (file->writing)
        H5_TRY(problem, H5Dwrite(array->dataset, array->memory_type, in_memory, in_file,
                                 own->transfer, transfer->values));
    else
        H5_TRY(problem, H5Dread(array->dataset, array->memory_type, in_memory, in_file,
                                own->transfer, transfer->values));
    H5_TRY(problem, H5Sclose(in_memory));
    H5_TRY(problem, H5Sclose(in_file));
    return file->collective && !file->serial ? hdf5_note_io_mode(file, own->transfer) : 0;
}

static int hdf5_sync(struct array_file *file)
{
    const struct hdf5_file *own = file->handle;
    H5_TRY(file->problem, H5Fflush(own->handle, H5F_SCOPE_LOCAL));
    return 0;
}

static int hdf5_close(struct array_file *file)
{
    struct hdf5_file *own = file->handle;
    for (int64_t i = 0; i < file->arrays; i++) {
        H5_TRY(file->problem, H5Tclose(own->arrays[i].memory_type));
        H5_TRY(file->problem, H5Dclose(own->arrays[i].dataset));
    }
    H5_TRY(file->problem, H5Pclose(own->transfer));
    H5_TRY(file->problem, H5Fclose(own->handle));
    free(own->arrays);
    free(own);
    return 0;
}

static const struct file_ops *choose_ops(const struct array_file *file)
{
    static const struct file_ops ops = {
        .open = hdf5_open, .transfer = hdf5_transfer, .sync = hdf5_sync, .close = hdf5_close};
    (void)file;
    return &ops;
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
    .flags = API_MPIIO | API_CHUNKS | API_HDF5 | API_COMPOUND | API_FILL | API_METADATA_MODE,
    .formats = FORMAT_NETCDF4 | FORMAT_HDF5,
#if HAVE_HDF5
    .ops = choose_ops,
    .version = version,
    .prepare = hdf5_prepare,
    .inspect = hdf5_inspect,
    .open_handles = hdf5_open_handles,
#endif
};
