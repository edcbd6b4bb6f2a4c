#include "kernels/api/api.h"

#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/model/convert.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *lacking_feature(const struct spec *spec, bool writing)
{
    unsigned flags = spec->api->flags;
    bool independent_write = spec->access == ACCESS_INDEPENDENT && writing;
    if (spec->filter.codec && !(flags & API_CHUNKS))
        return "has no filters";
    if (spec->layout == LAYOUT_CHUNKED && !(flags & API_CHUNKS))
        return "has no chunked layout";
    if (spec->filter.codec && spec->layout != LAYOUT_CHUNKED)
        return "filters only the chunked layout";
    if (spec->records && (flags & API_HDF5) && spec->layout != LAYOUT_CHUNKED)
        return "appends records only to the chunked layout";
    if (spec->filter.codec && independent_write)
        return "writes filtered data only collectively";
    if (spec->records && (flags & API_COLLECTIVE_RECORDS) && independent_write)
        return "appends records only collectively";
    if (dtype_is_complex(spec->dtype) && !(flags & API_COMPOUND))
        return spec->dtype == DTYPE_COMPLEX128 ? "has no compound type for complex128"
                                               : "has no compound type for complex64";
    if (spec->quantize.method && !(flags & API_QUANTIZE))
        return "has no quantization";
    return NULL;
}

int api_check(const struct spec *spec, bool writing, struct problem *problem)
{
    const char *lack = lacking_feature(spec, writing);
    if (lack)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "%s %s", spec->api->name, lack);
    if (spec->api->flags & API_HDF5 && filter_declines_noise(&spec->filter) &&
        pattern_is_random(&spec->pattern) && !spec->quantize.method)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "this filter declines chunks that it cannot shrink, as all of pattern: "
                       "random are: use pattern: smooth");
    enum dtype in_memory = spec_memory_dtype(spec);
    if (in_memory != spec->dtype && (dtype_is_complex(in_memory) || dtype_is_complex(spec->dtype)))
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "no library converts complex numbers");
    if (spec->quantize.method && dtype_common(in_memory, spec->dtype) != spec->dtype)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "quantize needs a memory_dtype that holds every value of the dtype");
    if (quantize_check(&spec->quantize, spec->dtype, problem))
        return -1;
    if (!spec->api->ops)
        return FAIL_AS(problem, STATUS_SKIPPED, "this build of bench lacks %s", spec->api->name);
    return 0;
}

bool slabs_are_written_collectively(const struct spec *spec)
{
    for (int64_t i = 0; i < spec_array_count(spec); i++)
        if (spec_array(spec, i)->filter.codec ||
            (spec->api->flags & API_COLLECTIVE_RECORDS && spec_array(spec, i)->records > 0))
            return true;
    return false;
}

const char *const pnetcdf_hints[] = {
    "nc_",       "pnetcdf_", "file_striping=", "overstriping_", "cb_read=", "cb_write=", "ds_read=",
    "ds_write=", NULL};

/* Whether an entry has the prefix, and then one of the `starts` or, unless `wanted`, none. */
static bool has_key(const char *mapping, const char *prefix, const char *const *starts, bool wanted)
{
    struct strings entries = {0};
    bool found = false;
    if (mapping && *mapping)
        strings_split(&entries, mapping, ';');
    for (size_t i = 0; i < entries.count; i++)
        found |= starts_with(entries.items[i], prefix) &&
                 starts_with_any(entries.items[i] + strlen(prefix), starts) == wanted;
    strings_free(&entries);
    return found;
}

bool spec_steers_mpiio(const struct spec *spec)
{
    static const char *const frameworks[] = {"io=", "io_", "fcoll",    "fbtl",
                                             "fs=", "fs_", "sharedfp", NULL};
    static const char *const variables[] = {"ROMIO_", "MPICH_MPIIO_", NULL};
    return spec->io || spec->fcoll || spec->direct ||
           has_key(spec->hints, "", pnetcdf_hints, false) ||
           has_key(spec->mca, "", frameworks, true) ||
           has_key(spec->env, "OMPI_MCA_", frameworks, true) ||
           has_key(spec->env, "", variables, true);
}

void set_unwritten(const struct spec *array, char *values, int64_t count)
{
    /* The netCDF formats fix these. A compound type has zeros. */
    static const union {
        float float32;
        double float64;
        int8_t int8;
        int16_t int16;
        int32_t int32;
        int64_t int64;
    } fills[] = {{.float32 = 0x1.ep122F}, {.float64 = 0x1.ep122}, {.int8 = -127},
                 {.int16 = -32767},       {.int32 = -2147483647}, {.int64 = -INT64_MAX + 1}};
    size_t size = (size_t)dtype_bytes(array->dtype), bytes = (size_t)count * size;
    if (!count || !array->fill || !(array->api->flags & API_NETCDF) ||
        dtype_is_complex(array->dtype)) {
        memset(values, 0, bytes);
        return;
    }
    memcpy(values, &fills[array->dtype], size);
    for (size_t done = size; done < bytes; done *= 2)
        memcpy(values + done, values, done < bytes - done ? done : bytes - done);
}

struct transfer transfer_of_box(const struct variable *variable, int64_t record,
                                const struct box *box, char *values)
{
    return (struct transfer){
        variable, record, region_of_box(box), *box, variable->array->spec->dtype, .values = values};
}

bool transfer_has_halo(const struct transfer *transfer)
{
    const struct region *region = &transfer->region;
    return !region_has_runs(region) && box_elements(&region->box) &&
           !box_equal(&region->box, &transfer->memory);
}

static void copy_packed(const struct transfer *transfer, enum dtype dtype, char *packed,
                        bool packing)
{
    const struct box *box = &transfer->region.box;
    bool halo = transfer_has_halo(transfer);
    int last = box->shape.dims - 1;
    int64_t count = halo ? box->shape.size[last] : region_elements(&transfer->region);
    struct box at = *box;
    do {
        int64_t offset = halo ? box_offset(&transfer->memory, at.start) : 0;
        char *values = transfer->values + offset * dtype_bytes(transfer->dtype);
        if (packing)
            dtype_convert(transfer->dtype, values, dtype, packed, count);
        else
            dtype_convert(dtype, packed, transfer->dtype, values, count);
        packed += count * dtype_bytes(dtype);
    } while (halo && box_advance(box, last, at.start));
}

void transfer_pack(const struct transfer *transfer, enum dtype dtype, char *packed)
{
    copy_packed(transfer, dtype, packed, true);
}

void transfer_unpack(const struct transfer *transfer, enum dtype dtype, const char *packed)
{
    copy_packed(transfer, dtype, (char *)packed, false);
}

int file_add_record(struct array_file *file, int64_t record)
{
    if (!file->writing)
        return 0;
    if (file->ops->add_record && file->ops->add_record(file, record))
        return -1;
    return file_add_coordinates(file, record);
}

int file_transfer(struct array_file *file, const struct transfer *transfer)
{
    unsigned flags = file->spec->api->flags;
    struct transfer packed = *transfer;
    if (!(flags & API_CONVERTS))
        packed.dtype = transfer->variable->array->spec->dtype;
    if (packed.dtype == transfer->dtype && !(flags & API_ONE_BOX && transfer_has_halo(transfer)))
        return file->ops->transfer(file, transfer);
    int64_t bytes = region_elements(&transfer->region) * dtype_bytes(packed.dtype);
    if (workspace_reserve(&file->staging, bytes, file->problem))
        return -1;
    packed.memory = packed.region.box;
    packed.values = file->staging.data;
    if (file->writing)
        transfer_pack(transfer, packed.dtype, packed.values);
    if (file->ops->transfer(file, &packed) || file_complete(file))
        return -1;
    if (!file->writing)
        transfer_unpack(transfer, packed.dtype, packed.values);
    return 0;
}

int file_complete(struct array_file *file)
{
    return file->ops->complete ? file->ops->complete(file) : 0;
}

int file_was_deleted(const struct array_file *file)
{
    return FAIL(file->problem, "the data file was deleted during the run, and not by bench: %s",
                file->path);
}

int64_t file_copies(const struct array_file *file, const struct stored_array *array)
{
    return size_min(spec_copies(array->spec), file->records);
}

bool file_is_filtered(const struct array_file *file)
{
    for (int64_t i = 0; i < file->array_count; i++)
        if (file->arrays[i].spec->filter.codec)
            return true;
    return false;
}

/* ROMIO and PnetCDF take all before a colon for a file system's name, and models such as WRF put
 * the time of day into theirs. Such a file gets another name, through a descriptor that stays open.
 */
const char *path_for_reading(const struct array_file *file)
{
    static struct map descriptors;
    size_t descriptor;
    if (!file->source_name || !strchr(file->path, ':'))
        return file->path;
    if (!map_find(&descriptors, file->path, &descriptor)) {
        int opened = open(file->path, O_RDONLY | O_CLOEXEC);
        if (opened < 0)
            return file->path; /* the library reports it */
        descriptor = map_add(&descriptors, file->path, (size_t)opened);
    }
    char name[48];
    snprintf(name, sizeof name, "/proc/self/fd/%zu", descriptor);
    return intern(name);
}

struct variable_name variable_name(const struct variable *variable)
{
    const struct spec *spec = variable->array->spec;
    int64_t index = variable->index % size_max(spec->variables, 1);
    struct variable_name name;
    name.group[0] = '\0';
    if (spec->groups)
        snprintf(name.group, sizeof name.group, "g%" PRId64, variable->group);
    if (!spec->name)
        snprintf(name.name, sizeof name.name, "v%" PRId64, index);
    else if (spec->variables > 1)
        snprintf(name.name, sizeof name.name, "%.256s_%" PRId64, spec->name, index);
    else
        snprintf(name.name, sizeof name.name, "%.256s", spec->name);
    return name;
}

struct variable_name variable_path(const struct variable *variable, const char *joint)
{
    struct variable_name own = variable_name(variable), path = own;
    if (*own.group)
        snprintf(path.name, sizeof path.name, "%s%.1s%.290s", own.group, joint, own.name);
    return path;
}

struct file_extent file_extent(const struct stored_array *array, int64_t record_axis,
                               const int64_t *axes)
{
    struct file_extent extent = {0};
    if (array->spec->records)
        extent.size[extent.dims++] = record_axis;
    for (int axis = 0; axis < array->bounds.shape.dims; axis++)
        extent.size[extent.dims++] = axes[axis];
    return extent;
}

struct label dimension_name(const struct stored_array *array, int axis)
{
    struct label name = {"record"};
    axis -= array->spec->records > 0;
    if (axis >= 0 && array->spec->name)
        snprintf(name.text, sizeof name.text, "dim_%" PRId64, array->bounds.shape.size[axis]);
    else if (axis >= 0)
        snprintf(name.text, sizeof name.text, "d%d", axis);
    return name;
}
