#include "kernels/api/hdf5_common.h"

#include "kernels/base/checked.h"

#include <stdio.h>
#include <string.h>

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *error, void *cause)
{
    if (depth < 2 && error->desc) {
        text_separate(cause, ", so ");
        text_add(cause, error->desc);
    }
    return 0;
}

static struct text first_error;

static herr_t remember_error(hid_t stack, void *unused)
{
    (void)unused;
    return first_error.length ? 0 : H5Ewalk2(stack, H5E_WALK_UPWARD, keep_innermost, &first_error);
}

const char *hdf5_first_error(void)
{
    return text_string(&first_error);
}

void hdf5_forget_error(void)
{
    text_clear(&first_error);
}

void hdf5_describe(struct problem *problem, const char *call)
{
    struct text cause = {0};
    if (H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause) < 0 ||
        H5Eprint2(H5E_DEFAULT, stderr) < 0 || !cause.length)
        text_add(&cause, " (HDF5 gave no cause)");
    const char *name = strstr(call, "H5");
    name = name ? name : call;
    problem_set(problem, STATUS_ERROR, "%.*s: %s", (int)strcspn(name, "("), name,
                text_string(&cause));
    text_free(&cause);
}

struct hdf5_extent hdf5_extent(const struct array_file *file, int64_t record_axis,
                               const int64_t *axes)
{
    struct file_extent extent = file_extent(file, record_axis, axes);
    struct hdf5_extent converted = {.dims = extent.dims};
    for (int axis = 0; axis < extent.dims; axis++)
        converted.size[axis] = (hsize_t)extent.size[axis];
    return converted;
}

struct filter_stage hdf5_filter_stage(const struct array_file *file)
{
    int64_t size = dtype_bytes(file->spec->dtype);
    return filter_stage(&file->spec->filter, size, shape_elements(&file->chunk) * size);
}

int hdf5_serial_access(hid_t access, struct problem *problem)
{
    /* Lustre is often mounted without locks, and readers need none. */
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 12, 0))
    H5_TRY(problem, H5Pset_file_locking(access, false, true));
#endif
    H5_TRY(problem, H5Pset_fapl_sec2(access));
    return 0;
}

int hdf5_prepare(const struct spec *spec, struct problem *problem)
{
    H5_TRY(problem, H5Eset_auto2(H5E_DEFAULT, remember_error, NULL));
    if (spec->source)
        return filter_install_all(problem);
    return spec->filter.codec ? filter_install(&spec->filter, problem) : 0;
}

static int check_layout(const struct array_file *file, hid_t creation)
{
    struct hdf5_extent wanted = hdf5_extent(file, 1, file->chunk.size);
    hsize_t found[MAX_DIMS + 1] = {0};
    H5D_layout_t layout;
    H5_TRY(file->problem, layout = H5Pget_layout(creation));
    if ((layout == H5D_CHUNKED) != (file->chunk.dims > 0))
        return FAIL(file->problem, "the library did not use the %s layout",
                    file->chunk.dims ? "chunked" : "contiguous");
    if (layout != H5D_CHUNKED)
        return 0;
    H5_TRY(file->problem, H5Pget_chunk(creation, wanted.dims, found));
    if (memcmp(found, wanted.size, sizeof found) != 0)
        return FAIL(file->problem, "the library did not use chunks of %s",
                    shape_format(&file->chunk).text);
    return 0;
}

/* Finds the filter's place in the dataset's pipeline. */
static int find_filter(const struct array_file *file, hid_t creation, int *place)
{
    struct filter_stage stage = hdf5_filter_stage(file);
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
static int check_marked_chunk(const struct array_file *file, hid_t dataset, hid_t space,
                              const hsize_t *corner)
{
    bool readable = false;
    if (!filter_declines_noise(&file->spec->filter) &&
        try_element(file, dataset, space, corner, &readable))
        return -1;
    return readable
               ? 0
               : FAIL(file->problem,
                      "the filter was not applied to a chunk, which HDF5 stored raw but marked "
                      "as filtered: the file cannot be read");
}

/* An optional filter that fails leaves its chunk raw, and sets a bit in the chunk's mask. */
static int count_unfiltered(const struct array_file *file, hid_t dataset, int place,
                            struct storage_report *report)
{
    enum { LOOKED_AT = 64 }; /* each look-up walks the whole chunk index */
    int64_t raw_bytes = shape_elements(&file->chunk) * dtype_bytes(file->spec->dtype);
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
        if (mask == 0 && bytes == (hsize_t)raw_bytes &&
            check_marked_chunk(file, dataset, space, corner))
            return -1;
        report->chunks_seen++;
        report->chunks_unfiltered += (mask >> place) & 1;
    }
    H5_TRY(file->problem, H5Sclose(space));
    return 0;
}

int hdf5_inspect(const struct array_file *file, struct storage_report *report)
{
    struct problem *problem = file->problem;
    hid_t access, handle, dataset, creation;
    int place;
    H5_TRY(problem, access = H5Pcreate(H5P_FILE_ACCESS));
    if (hdf5_serial_access(access, problem))
        return -1;
    H5_TRY(problem, handle = H5Fopen(file->path, H5F_ACC_RDONLY, access));
    H5_TRY(problem, dataset = H5Dopen2(handle, file->spec->groups ? "g0/v0" : "v0", H5P_DEFAULT));
    H5_TRY(problem, creation = H5Dget_create_plist(dataset));
    if (check_layout(file, creation))
        return -1;
    if (file->spec->filter.codec &&
        (find_filter(file, creation, &place) || count_unfiltered(file, dataset, place, report)))
        return -1;
    H5_TRY(problem, H5Pclose(creation));
    H5_TRY(problem, H5Dclose(dataset));
    H5_TRY(problem, H5Fclose(handle));
    H5_TRY(problem, H5Pclose(access));
    return 0;
}

int64_t hdf5_open_handles(void)
{
    return H5Fget_obj_count((hid_t)H5F_OBJ_ALL, H5F_OBJ_ALL);
}
