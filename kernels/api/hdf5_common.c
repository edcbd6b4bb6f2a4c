#include "kernels/api/hdf5_common.h"

#include "kernels/base/checked.h"

#include <dlfcn.h>
#include <string.h>

struct filter_stage hdf5_filter_stage(const struct stored_array *array)
{
    return filter_stage(&array->spec->filter, dtype_bytes(array->spec->dtype),
                        stored_chunk_bytes(array));
}

/* HDF5 advises ten or more for each chunk that fits, so that few chunks evict each other. */
size_t hdf5_cache_slots(const struct stored_array *array)
{
    return (size_t)(size_min(array->spec->chunk_cache / stored_chunk_bytes(array), 100000) * 10 +
                    521);
}

int hdf5_prepare(const struct spec *spec, struct problem *problem)
{
    if (hdf5_remember_errors(problem))
        return -1;
    if (spec->source)
        return filter_install_all(problem);
    return spec->filter.codec ? filter_install(&spec->filter, problem) : 0;
}

static int check_layout(const struct array_file *file, const struct stored_array *array,
                        hid_t creation)
{
    struct file_extent wanted = file_extent(array, 1, array->chunk.size);
    hsize_t found[MAX_DIMS + 1] = {0};
    H5D_layout_t layout;
    H5_TRY(file->problem, layout = H5Pget_layout(creation));
    if ((layout == H5D_CHUNKED) != (array->chunk.dims > 0))
        return FAIL(file->problem, "the library did not use the %s layout",
                    array->chunk.dims ? "chunked" : "contiguous");
    if (layout != H5D_CHUNKED)
        return 0;
    H5_TRY(file->problem, H5Pget_chunk(creation, wanted.dims, found));
    if (memcmp(found, wanted.hdf5, sizeof found) != 0)
        return FAIL(file->problem, "the library did not use chunks of %s",
                    shape_format(&array->chunk).text);
    return 0;
}

/* Finds the filter's place in the dataset's pipeline. */
static int find_filter(const struct array_file *file, const struct stored_array *array,
                       hid_t creation, int *place)
{
    struct filter_stage stage = hdf5_filter_stage(array);
    bool shuffled = false;
    int count;
    H5_TRY(file->problem, count = H5Pget_nfilters(creation));
    for (*place = 0; *place < count; ++*place) {
        H5Z_filter_t id;
        H5_TRY(file->problem,
               id = H5Pget_filter2(creation, (unsigned)*place, NULL, NULL, NULL, 0, NULL, NULL));
        shuffled |= id == H5Z_FILTER_SHUFFLE;
        if (id == (H5Z_filter_t)stage.id)
            return stage.after_shuffle && !shuffled
                       ? FAIL(file->problem, "the shuffle was not applied: the file lacks it")
                       : 0;
    }
    return FAIL(file->problem, "filter %u was not applied: the file lacks it", stage.id);
}

static int try_element(const struct array_file *file, hid_t dataset, hid_t space,
                       const hsize_t *point, bool *readable)
{
    double element[2];
    hid_t type, in_memory;
    H5_TRY(file->problem, H5Sselect_elements(space, H5S_SELECT_SET, 1, point));
    H5_TRY(file->problem, type = H5Dget_type(dataset));
    H5_TRY(file->problem, in_memory = H5Screate(H5S_SCALAR));
    *readable = H5Dread(dataset, type, in_memory, space, H5P_DEFAULT, element) >= 0;
    H5_TRY(file->problem, H5Sclose(in_memory));
    H5_TRY(file->problem, H5Tclose(type));
    H5_TRY(file->problem, H5Sselect_all(space));
    return 0;
}

/* For a chunk that has its raw size and is marked as filtered. Parallel HDF5 1.10.8 loses the mark
 * of a declined chunk, but a plugin may also keep the size. szip is not safe on raw data. */
static int check_marked_chunk(const struct array_file *file, const struct stored_array *array,
                              hid_t dataset, hid_t space, const hsize_t *corner)
{
    bool readable = false;
    if (!filter_declines_noise(&array->spec->filter) &&
        try_element(file, dataset, space, corner, &readable))
        return -1;
    return readable
               ? 0
               : FAIL(file->problem,
                      "the filter was not applied to a chunk, which HDF5 stored raw but marked "
                      "as filtered: the file cannot be read");
}

/* An optional filter that fails leaves its chunk raw, and sets a bit in the chunk's mask. */
static int count_unfiltered(const struct array_file *file, const struct stored_array *array,
                            hid_t dataset, int place, struct storage_report *report)
{
    enum { LOOKED_AT = 64 }; /* each look-up walks the whole chunk index */
    hsize_t chunks;
    hid_t space;
    H5_TRY(file->problem, space = H5Dget_space(dataset));
    H5_TRY(file->problem, H5Dget_num_chunks(dataset, space, &chunks));
    for (hsize_t i = 0; i < chunks; i += (hsize_t)divide_up((int64_t)chunks, LOOKED_AT)) {
        hsize_t corner[MAX_DIMS + 1], bytes;
        haddr_t address;
        unsigned mask;
        H5_TRY(file->problem,
               H5Dget_chunk_info(dataset, space, i, corner, &mask, &address, &bytes));
        if (mask == 0 && bytes == (hsize_t)stored_chunk_bytes(array) &&
            check_marked_chunk(file, array, dataset, space, corner))
            return -1;
        report->chunks_seen++;
        report->chunks_unfiltered += (mask >> place) & 1;
    }
    H5_TRY(file->problem, H5Sclose(space));
    return 0;
}

static int inspect_variable(const struct array_file *file, hid_t handle,
                            const struct variable *variable, respell_name *respell,
                            struct storage_report *report)
{
    const struct stored_array *array = variable->array;
    struct variable_name path = variable_path(variable, "/");
    char *slash = strrchr(path.name, '/');
    hid_t dataset, creation;
    int place;
    if (respell && respell(slash ? slash + 1 : path.name, file->problem))
        return -1;
    H5_TRY(file->problem, dataset = H5Dopen2(handle, path.name, H5P_DEFAULT));
    H5_TRY(file->problem, creation = H5Dget_create_plist(dataset));
    if (check_layout(file, array, creation))
        return -1;
    if (array->spec->filter.codec && (find_filter(file, array, creation, &place) ||
                                      count_unfiltered(file, array, dataset, place, report)))
        return -1;
    H5_TRY(file->problem, H5Pclose(creation));
    H5_TRY(file->problem, H5Dclose(dataset));
    return 0;
}

int hdf5_inspect(const struct array_file *file, respell_name *respell,
                 struct storage_report *report)
{
    struct problem *problem = file->problem;
    hid_t access, handle;
    H5_TRY(problem, access = H5Pcreate(H5P_FILE_ACCESS));
    if (hdf5_serial_access(access, problem))
        return -1;
    H5_TRY(problem, handle = H5Fopen(file->path, H5F_ACC_RDONLY, access));
    for (int64_t i = 0; i < file->variable_count; i++)
        if (file->variables[i].index == 0 &&
            inspect_variable(file, handle, &file->variables[i], respell, report))
            return -1;
    H5_TRY(problem, H5Fclose(handle));
    H5_TRY(problem, H5Pclose(access));
    return 0;
}

int64_t hdf5_open_handles(void)
{
    return H5Fget_obj_count((hid_t)H5F_OBJ_ALL, H5F_OBJ_ALL);
}

static const char *describe_causes(uint32_t causes)
{
    if (causes & H5D_MPIO_DATATYPE_CONVERSION)
        return "the data needs a type conversion";
    if (causes & H5D_MPIO_MPI_OPT_TYPES_ENV_VAR_DISABLED)
        return "HDF5_MPI_OPT_TYPES is 0";
    if (causes & H5D_MPIO_NOT_CONTIGUOUS_OR_CHUNKED_DATASET)
        return "the dataset is neither contiguous nor chunked";
    if (causes & H5D_MPIO_PARALLEL_FILTERED_WRITES_DISABLED)
        return "this HDF5 has no parallel filters";
    return "H5Pget_mpio_no_collective_cause names a cause that bench does not know";
}

int hdf5_note_io_mode(struct array_file *file, hid_t transfer)
{
    uint32_t local, global;
    H5D_mpio_actual_io_mode_t mode;
    H5_TRY(file->problem, H5Pget_mpio_no_collective_cause(transfer, &local, &global));
    H5_TRY(file->problem, H5Pget_mpio_actual_io_mode(transfer, &mode));
    if (global)
        file->no_collective_cause = describe_causes(global);
    else if (mode == H5D_MPIO_CHUNK_INDEPENDENT || mode == H5D_MPIO_CHUNK_MIXED)
        file->no_collective_cause = "too few ranks share each chunk";
    return 0;
}

static bool catching;
static hid_t caught = H5I_INVALID_HID;

/* netCDF makes and closes a transfer list inside each call. Standing in for this function lets us
 * hold on to that list, and stays out of the data's way. A static HDF5 overrides a weak symbol. */
__attribute__((weak)) herr_t H5Pset_dxpl_mpio(hid_t dxpl_id, H5FD_mpio_xfer_t xfer_mode)
{
    static herr_t (*next)(hid_t, H5FD_mpio_xfer_t);
    if (!next)
        *(void **)&next = dlsym(RTLD_NEXT, "H5Pset_dxpl_mpio");
    if (!next)
        return -1;
    if (catching && xfer_mode == H5FD_MPIO_COLLECTIVE) {
        if (H5Iinc_ref(dxpl_id) < 0)
            return -1;
        caught = dxpl_id;
        catching = false;
    }
    return next(dxpl_id, xfer_mode);
}

void hdf5_catch_transfer(void)
{
    catching = true;
}

int hdf5_note_caught_io_mode(struct array_file *file)
{
    hid_t transfer = caught;
    catching = false;
    caught = H5I_INVALID_HID;
    if (transfer == H5I_INVALID_HID)
        return 0;
    if (hdf5_note_io_mode(file, transfer))
        return -1;
    H5_TRY(file->problem, H5Pclose(transfer));
    return 0;
}
