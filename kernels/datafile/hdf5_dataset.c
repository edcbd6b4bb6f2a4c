/* One dataset: its type and shape, the nearest `filter` to its pipeline, and its values. */
#include "kernels/datafile/hdf5_dataset.h"

#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char damaged[] = "HDF5 cannot describe it";
static const char unplaced[] = "HDF5 cannot tell where it is stored";

struct hdf5_cause {
    struct text innermost;
    bool out_of_memory;
};

static herr_t keep_cause(unsigned depth, const H5E_error2_t *error, void *data)
{
    struct hdf5_cause *cause = data;
    if (depth == 0 && error->desc)
        text_printf(&cause->innermost, ": %.*s", (int)strcspn(error->desc, "\n"), error->desc);
    if (depth == 0)
        cause->out_of_memory = error->min_num == H5E_NOSPACE || error->min_num == H5E_CANTALLOC;
    return 0;
}

int fail_with_hdf5_cause(const char *what, struct problem *problem)
{
    struct hdf5_cause cause = {0};
    bool known = H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_cause, &cause) >= 0;
    problem_set(problem, STATUS_ERROR, "%s%s",
                cause.out_of_memory ? "HDF5 ran out of memory" : what,
                known ? text_string(&cause.innermost) : "");
    text_free(&cause.innermost);
    return -1;
}

/* The size of a member that is a float, or 0. */
static size_t float_bytes(hid_t compound, unsigned member)
{
    hid_t type = H5Tget_member_type(compound, member);
    if (type < 0)
        return 0;
    size_t bytes = H5Tget_class(type) == H5T_FLOAT ? H5Tget_size(type) : 0;
    return H5Tclose(type) < 0 ? 0 : bytes;
}

static int describe_number(hid_t type, bool integer, struct variable_info *info,
                           struct problem *problem)
{
    int64_t bytes = (int64_t)H5Tget_size(type);
    info->is_unsigned = integer && H5Tget_sign(type) == H5T_SGN_NONE;
    for (info->dtype = 0; info->dtype < DTYPE_COMPLEX128; info->dtype++)
        if (dtype_is_integer(info->dtype) == integer && dtype_bytes(info->dtype) == bytes)
            return 0;
    return FAIL(problem, "it holds %s of %d bits, for which there is no dtype",
                integer ? "integers" : "floats", (int)size_min(bytes, MIB) * 8);
}

/* A string becomes a last axis of characters. */
static int add_characters(int64_t length, struct variable_info *info, struct problem *problem)
{
    int axis = info->is_scalar ? 0 : info->shape.dims;
    if (length == 1)
        return 0;
    if (check_dimensions(axis + 1, problem))
        return -1;
    info->shape.dims = axis + 1;
    info->shape.size[axis] = length;
    if (info->chunk.dims)
        info->chunk.size[info->chunk.dims++] = length;
    return 0;
}

static const char *class_name(H5T_class_t class)
{
    switch (class) {
    case H5T_ENUM:
        return "an enumeration";
    case H5T_VLEN:
        return "lists of varying length";
    case H5T_BITFIELD:
        return "bit fields";
    case H5T_OPAQUE:
        return "opaque values";
    case H5T_REFERENCE:
        return "references";
    case H5T_ARRAY:
        return "an array in each element";
    case H5T_TIME:
        return "times";
    default:
        return "values of a class that is newer than HDF5 1.14";
    }
}

static int describe_type(hid_t type, struct variable_info *info, struct problem *problem)
{
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_INTEGER || class == H5T_FLOAT)
        return describe_number(type, class == H5T_INTEGER, info, problem);
    if (class == H5T_STRING) {
        info->is_text = true;
        info->dtype = DTYPE_INT8;
        if (H5Tis_variable_str(type) != 0)
            return FAIL(problem, "it holds text of varying length, not numbers");
        return add_characters((int64_t)H5Tget_size(type), info, problem);
    }
    if (class != H5T_COMPOUND)
        return FAIL(problem, "it holds %s, not plain numbers", class_name(class));
    size_t bytes = H5Tget_nmembers(type) == 2 ? float_bytes(type, 0) : 0;
    if ((bytes != sizeof(float) && bytes != sizeof(double)) || float_bytes(type, 1) != bytes)
        return FAIL(problem, "it holds a compound type other than a pair of floats or of doubles");
    info->dtype = bytes == sizeof(float) ? DTYPE_COMPLEX64 : DTYPE_COMPLEX128;
    return 0;
}

static struct shape to_shape(int dims, const hsize_t *sizes)
{
    struct shape shape = {.dims = dims};
    for (int axis = 0; axis < dims; axis++)
        shape.size[axis] = sizes[axis] > SIZE_OVERFLOW ? SIZE_OVERFLOW : (int64_t)sizes[axis];
    return shape;
}

static int describe_space(hid_t space, struct variable_info *info, struct problem *problem)
{
    hsize_t sizes[H5S_MAX_RANK], limits[H5S_MAX_RANK];
    int dims = H5Sget_simple_extent_dims(space, sizes, limits);
    if (dims < 0)
        return fail_with_hdf5_cause(damaged, problem);
    if (check_dimensions(dims, problem))
        return -1;
    info->is_scalar = dims == 0;
    info->shape = info->is_scalar ? shape_of_ones(1) : to_shape(dims, sizes);
    if (H5Sget_simple_extent_type(space) == H5S_NULL)
        info->shape.size[0] = 0;
    info->unlimited = dims && limits[0] == H5S_UNLIMITED;
    return 0;
}

PRINTF_LIKE(2) static void note_unmirrored(struct variable_info *info, const char *format, ...)
{
    char note[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    size_t used = strlen(info->unmirrored);
    snprintf(info->unmirrored + used, sizeof info->unmirrored - used, "%s%s", used ? ", " : "",
             note);
}

static void note_szip_options(const struct filter_stage *stage, const struct filter *filter,
                              struct variable_info *info)
{
    enum { AT_OPTIONS, AT_BLOCK };
    struct filter_stage ours = filter_stage(filter, 1, 0);
    if (stage->value_count <= AT_BLOCK)
        return;
    if (!(stage->values[AT_OPTIONS] & H5_SZIP_NN_OPTION_MASK))
        note_unmirrored(info, "szip's entropy coding");
    if (stage->values[AT_BLOCK] != ours.values[AT_BLOCK])
        note_unmirrored(info, "szip's %u pixels per block", stage->values[AT_BLOCK]);
}

static void mirror_compressor(const struct filter_stage *stage, struct variable_info *info)
{
    struct filter filter = filter_from_stage(stage);
    const struct codec *codec = filter.codec;
    struct text spelling = {0};
    filter_spell(&filter, &spelling);
    snprintf(info->filter, sizeof info->filter, "%s", text_string(&spelling));
    text_free(&spelling);
    int level = codec_read_values(codec, stage->values, stage->value_count).filter.level;
    if (level != filter.level)
        note_unmirrored(info, "%s level %d", codec->name, level);
    if (stage->id == H5Z_FILTER_SZIP)
        note_szip_options(stage, &filter, info);
    if (codec->flags & CODEC_SHUFFLES && info->shuffle != SHUFFLE_NONE)
        note_unmirrored(info, "a separate shuffle before %s", codec->name);
    if (filter.shuffle != SHUFFLE_NONE)
        info->shuffle = filter.shuffle;
}

/* Takes the pipeline's stages in their order. A case has one filter: the first that compresses. */
static void mirror_stage(const struct filter_stage *stage, struct variable_info *info)
{
    bool compressed = !equal(info->filter, "none");
    if (H5Zfilter_avail((H5Z_filter_t)stage->id) <= 0)
        info->missing_filter = stage->id;
    if (stage->id == H5Z_FILTER_SHUFFLE && compressed)
        note_unmirrored(info, "a shuffle after the compressor");
    else if (stage->id == H5Z_FILTER_SHUFFLE)
        info->shuffle = SHUFFLE_BYTE;
    else if (stage->id == H5Z_FILTER_FLETCHER32)
        note_unmirrored(info, "fletcher32");
    else if (stage->id == H5Z_FILTER_NBIT)
        note_unmirrored(info, "nbit");
    else if (stage->id == H5Z_FILTER_SCALEOFFSET)
        note_unmirrored(info, "scaleoffset");
    else if (compressed || stage->value_count > FILTER_MAX_VALUES)
        note_unmirrored(info, "filter %u", stage->id);
    else
        mirror_compressor(stage, info);
}

static int describe_storage(hid_t properties, struct variable_info *info, struct problem *problem)
{
    H5D_layout_t layout = H5Pget_layout(properties);
    info->is_virtual = layout == H5D_VIRTUAL;
    if (layout == H5D_COMPACT || layout == H5D_VIRTUAL)
        note_unmirrored(info, "the %s layout", layout == H5D_COMPACT ? "compact" : "virtual");
    if (layout != H5D_CHUNKED)
        return layout < 0 ? fail_with_hdf5_cause(damaged, problem) : 0;
    hsize_t sizes[MAX_DIMS];
    int stages = H5Pget_nfilters(properties);
    if (stages < 0 || H5Pget_chunk(properties, MAX_DIMS, sizes) != info->shape.dims)
        return fail_with_hdf5_cause(damaged, problem);
    info->chunk = to_shape(info->shape.dims, sizes);
    for (int i = 0; i < stages; i++) {
        struct filter_stage stage = {.value_count = FILTER_MAX_VALUES};
        H5Z_filter_t id = H5Pget_filter2(properties, (unsigned)i, NULL, &stage.value_count,
                                         stage.values, 0, NULL, NULL);
        if (id < 0)
            return fail_with_hdf5_cause(damaged, problem);
        stage.id = (unsigned)id;
        mirror_stage(&stage, info);
    }
    if (info->shuffle != SHUFFLE_NONE && equal(info->filter, "none"))
        note_unmirrored(info, "a shuffle without a compressor");
    return 0;
}

/* netCDF-C rounds the values itself, and leaves only an attribute. */
static herr_t note_attribute(hid_t dataset, const char *name, const H5A_info_t *details, void *data)
{
    struct variable_info *info = data;
    (void)dataset;
    (void)details;
    if (starts_with(name, "_Quantize"))
        note_unmirrored(info, "quantization (the values are already rounded)");
    bool hidden = starts_with(name, "_Netcdf4") || equal(name, "DIMENSION_LIST") ||
                  equal(name, "REFERENCE_LIST") || equal(name, "CLASS") || equal(name, "NAME");
    info->attributes += !(hidden && info->made_by_netcdf);
    return 0;
}

int release_id(hid_t id, int result, struct problem *problem)
{
    if (id >= 0 && H5Idec_ref(id) < 0)
        return fail_with_hdf5_cause("HDF5 cannot close it", problem);
    return result;
}

int hdf5_dataset_describe(hid_t dataset, struct variable_info *info, struct problem *problem)
{
    static const struct {
        hid_t (*get)(hid_t dataset);
        int (*describe)(hid_t part, struct variable_info *info, struct problem *problem);
    } parts[] = {{H5Dget_space, describe_space},
                 {H5Dget_create_plist, describe_storage},
                 {H5Dget_type, describe_type}};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        hid_t part = parts[i].get(dataset);
        if (part < 0)
            return fail_with_hdf5_cause(damaged, problem);
        if (release_id(part, parts[i].describe(part, info, problem), problem))
            return -1;
    }
    if (H5Aiterate2(dataset, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, note_attribute, info) < 0)
        return fail_with_hdf5_cause(damaged, problem);
    return 0;
}

static int read_as(hid_t dataset, hid_t type, const struct box *box, void *values,
                   struct problem *problem)
{
    hsize_t start[MAX_DIMS], count[MAX_DIMS];
    for (int axis = 0; axis < box->shape.dims; axis++) {
        start[axis] = (hsize_t)box->start[axis];
        count[axis] = (hsize_t)box->shape.size[axis];
    }
    /* Without a fill value, HDF5 leaves the buffer alone where nothing was written. */
    memset(values, 0, (size_t)box_elements(box) * H5Tget_size(type));
    hid_t in_file = H5Dget_space(dataset);
    hid_t in_memory = H5Screate_simple(box->shape.dims, count, NULL);
    int result = 0;
    if (in_file < 0 || in_memory < 0 ||
        H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL) < 0 ||
        H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, values) < 0)
        result = fail_with_hdf5_cause("its data is damaged", problem);
    return release_id(in_file, release_id(in_memory, result, problem), problem);
}

/* The native form of the file's type keeps the sign and a compound's member names. */
int hdf5_dataset_read(hid_t dataset, const struct box *box, void *values, struct problem *problem)
{
    struct variable_info stored = {0};
    hid_t in_file = H5Dget_type(dataset);
    hid_t native = in_file < 0 ? in_file : H5Tget_native_type(in_file, H5T_DIR_ASCEND);
    int result = native < 0 ? fail_with_hdf5_cause(damaged, problem)
                            : describe_type(in_file, &stored, problem);
    if (result == 0 && (int64_t)H5Tget_size(native) != dtype_bytes(stored.dtype))
        result = FAIL(problem, "its type has padding bits, for which there is no dtype");
    if (result == 0)
        result = read_as(dataset, native, box, values, problem);
    return release_id(in_file, release_id(native, result, problem), problem);
}

static int measure_chunks(hid_t dataset, struct variable_info *info, struct problem *problem)
{
    hsize_t stored = 0;
    hid_t space = H5Dget_space(dataset);
    if (space < 0 || H5Dget_num_chunks(dataset, space, &stored) < 0)
        return release_id(space, fail_with_hdf5_cause(unplaced, problem), problem);
    info->stored_share = (double)stored;
    for (int axis = 0; axis < info->shape.dims; axis++)
        info->stored_share /=
            (double)divide_up(info->shape.size[axis], size_max(info->chunk.size[axis], 1));
    return release_id(space, 0, problem);
}

/* Parallel HDF5 allocates at creation, so what it never wrote is a hole in the file. */
static int measure_extent(const struct local_file *file, hid_t dataset, struct variable_info *info,
                          struct problem *problem)
{
    H5D_space_status_t status;
    char holder[PATH_MAX];
    if (H5Dget_space_status(dataset, &status) < 0 ||
        H5Fget_name(dataset, holder, sizeof holder) < 0)
        return fail_with_hdf5_cause(unplaced, problem);
    if (status == H5D_SPACE_STATUS_NOT_ALLOCATED) {
        info->stored_share = 0;
    } else if (equal(holder, file->path)) { /* not behind an external link */
        haddr_t offset = H5Dget_offset(dataset);
        if (offset > INT64_MAX)
            return fail_with_hdf5_cause(unplaced, problem);
        int64_t bytes = variable_bytes(info);
        info->stored_share =
            (double)local_file_stored(file, (int64_t)offset, bytes) / (double)bytes;
    }
    return 0;
}

int hdf5_dataset_measure(const struct local_file *file, hid_t dataset, struct variable_info *info,
                         struct problem *problem)
{
    hid_t properties = H5Dget_create_plist(dataset);
    if (properties < 0)
        return fail_with_hdf5_cause(unplaced, problem);
    H5D_layout_t layout = H5Pget_layout(properties);
    int raw_files = layout < 0 ? -1 : H5Pget_external_count(properties);
    info->stored_share = 1;
    int result = raw_files < 0 ? fail_with_hdf5_cause(unplaced, problem) : 0;
    if (result == 0 && layout == H5D_VIRTUAL)
        result = hdf5_virtual_measure(dataset, properties, info, problem);
    if (release_id(properties, result, problem))
        return -1;
    if (layout == H5D_CHUNKED)
        return measure_chunks(dataset, info, problem);
    return layout == H5D_CONTIGUOUS && !raw_files ? measure_extent(file, dataset, info, problem)
                                                  : 0;
}
