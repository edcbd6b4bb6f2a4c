#include "bench/tools/try/file_parts.h"

#include "bench/run/driver/run.h"
#include "build_config.h"
#include "kernels/base/checked.h"
#include "kernels/base/hash.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/local_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if HAVE_HDF5
#include "kernels/hdf5/hdf5_call.h"
#endif

enum { SLAB_BYTES = 32 << 20, HEADER_BYTES = 4096, REMARK_BYTES = 64, MOST_AXES = 32 };

/* These decide what a variable's values mean. Other attributes are where programs note the time. */
static const char *const meanings[] = {"scale_factor", "add_offset", "_FillValue", "missing_value",
                                       "valid_min",    "valid_max",  "valid_range"};

static void absorb(struct file_part *part, const void *bytes, size_t length)
{
    uint64_t hash = part->hash, word;
    size_t at = 0;
    for (; at + sizeof word <= length; at += sizeof word) {
        memcpy(&word, (const char *)bytes + at, sizeof word);
        hash = mix64(hash + word) + 1;
    }
    part->hash = mix64(hash + hash_bytes((const char *)bytes + at, length - at));
}

static void absorb_values(struct file_part *part, const void *values, size_t length)
{
    absorb(part, values, length);
    part->bytes += (int64_t)length;
}

/* A walk through an array, in boxes that depend on its shape alone. */
struct slabs {
    int axes, cut; /* the boxes are whole along the axes after `cut` */
    int64_t size[MOST_AXES], start[MOST_AXES], count[MOST_AXES];
    int64_t step, elements; /* along `cut`; and of the present box, which is 0 at the end */
};

static void measure_slab(struct slabs *slabs)
{
    slabs->elements = 1;
    for (int axis = 0; axis < slabs->axes; axis++) {
        int64_t wanted = axis < slabs->cut ? 1 : axis == slabs->cut ? slabs->step : INT64_MAX;
        slabs->count[axis] = size_min(wanted, slabs->size[axis] - slabs->start[axis]);
        slabs->elements *= slabs->count[axis];
    }
}

/* Takes in the shape, and returns room for a box, or NULL. */
static void *first_slab(struct slabs *slabs, size_t element_bytes, struct file_part *part)
{
    absorb(part, slabs->size, (size_t)slabs->axes * sizeof *slabs->size);
    slabs->step = size_max(SLAB_BYTES / (int64_t)element_bytes, 1);
    for (slabs->cut = slabs->axes - 1; slabs->cut > 0 && slabs->size[slabs->cut] <= slabs->step;
         slabs->cut--)
        slabs->step /= size_max(slabs->size[slabs->cut], 1);
    measure_slab(slabs);
    return calloc((size_t)slabs->elements + 1, element_bytes);
}

static void next_slab(struct slabs *slabs)
{
    for (int axis = slabs->cut; axis >= 0; slabs->start[axis--] = 0) {
        slabs->start[axis] += slabs->count[axis];
        if (slabs->start[axis] < slabs->size[axis]) {
            measure_slab(slabs);
            return;
        }
    }
    slabs->elements = 0;
}

static bool absorb_classic(struct local_file *file, struct file_part *part)
{
    struct variable_info info = {0};
    struct problem problem = {0};
    snprintf(info.name, sizeof info.name, "%s", part->name);
    if (file->reader->describe(file, &info, &problem))
        return false;
    struct slabs slabs = {.axes = info.shape.dims};
    struct box box = box_whole(&info.shape);
    size_t width = (size_t)dtype_bytes(info.dtype), axes = (size_t)slabs.axes * sizeof(int64_t);
    memcpy(slabs.size, info.shape.size, axes);
    void *values = first_slab(&slabs, width, part);
    for (; values && slabs.elements; next_slab(&slabs)) {
        memcpy(box.start, slabs.start, axes);
        memcpy(box.shape.size, slabs.count, axes);
        if (file->reader->read(file, &info, &box, values, &problem))
            break;
        absorb_values(part, values, (size_t)slabs.elements * width);
    }
    free(values);
    for (size_t i = 0; i < COUNT_OF(meanings) && !problem.status; i++) {
        struct text stored = {0};
        classic_read_attribute(file, info.name, meanings[i], &stored, &problem);
        absorb(part, text_string(&stored), stored.length);
        text_free(&stored);
    }
    part->kind = info.is_text ? PART_REMARK : PART_DATA;
    return !slabs.elements && !problem.status;
}

#if HAVE_HDF5

/* Follows pointers, and leaves out padding and what follows the end of a string. References say
 * where an object lies, so they do not count. */
static bool absorb_elements(hid_t type, const char *values, size_t count, size_t stride,
                            struct file_part *part)
{
    H5T_class_t class = H5Tget_class(type);
    size_t width = H5Tget_size(type);
    bool done = class != H5T_NO_CLASS,
         pointed = class == H5T_STRING && H5Tis_variable_str(type) > 0;
    if (class == H5T_COMPOUND) {
        for (unsigned member = 0; done && (int)member < H5Tget_nmembers(type); member++) {
            hid_t inner = H5Tget_member_type(type, member);
            done = absorb_elements(inner, values + H5Tget_member_offset(type, member), count,
                                   stride, part);
            done &= H5Tclose(inner) >= 0;
        }
    } else if (class == H5T_VLEN || class == H5T_ARRAY) {
        hid_t inner = H5Tget_super(type);
        size_t inner_width = H5Tget_size(inner);
        for (size_t i = 0; (done &= inner_width > 0) && i < count; i++) {
            hvl_t list = {width / inner_width, (char *)values + i * stride};
            if (class == H5T_VLEN)
                memcpy(&list, values + i * stride, sizeof list);
            absorb(part, &list.len, sizeof list.len);
            done = !list.len || absorb_elements(inner, list.p, list.len, inner_width, part);
        }
        done &= H5Tclose(inner) >= 0;
    } else if (class == H5T_STRING) {
        for (size_t i = 0; i < count; i++) {
            const char *text = values + i * stride;
            if (pointed)
                memcpy((void *)&text, text, sizeof text);
            text = text ? text : "";
            absorb_values(part, text, pointed ? strlen(text) : strnlen(text, width));
        }
    } else if (class != H5T_REFERENCE) {
        for (size_t i = 0, run = stride == width ? count : 1; i < count; i += run)
            absorb_values(part, values + i * stride, run * width);
    }
    return done;
}

static bool absorb_slab(hid_t dataset, hid_t type, hid_t space, const struct slabs *slabs,
                        void *values, struct file_part *part)
{
    hsize_t start[MOST_AXES], count[MOST_AXES];
    for (int axis = 0; axis < slabs->axes; axis++) {
        start[axis] = (hsize_t)slabs->start[axis];
        count[axis] = (hsize_t)slabs->count[axis];
    }
    hid_t memory = H5Screate_simple(slabs->axes, count, NULL);
    size_t width = H5Tget_size(type);
    /* Without a fill value, HDF5 leaves what was never written as it finds it in our buffer. */
    memset(values, 0, (size_t)slabs->elements * width);
    bool done = (!slabs->axes ||
                 H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL) >= 0) &&
                H5Dread(dataset, type, memory, space, H5P_DEFAULT, values) >= 0 &&
                absorb_elements(type, values, (size_t)slabs->elements, width, part);
    if (done && (H5Tdetect_class(type, H5T_VLEN) > 0 || H5Tdetect_class(type, H5T_STRING) > 0))
#if H5_VERSION_GE(1, 12, 0)
        done = H5Treclaim(type, memory, H5P_DEFAULT, values) >= 0;
#else
        done = H5Dvlen_reclaim(type, memory, H5P_DEFAULT, values) >= 0;
#endif
    return H5Sclose(memory) >= 0 && done;
}

static bool absorb_dataset(hid_t dataset, hid_t type, hid_t space, struct file_part *part)
{
    hsize_t size[MOST_AXES];
    struct slabs slabs = {.axes = H5Sget_simple_extent_dims(space, size, NULL)};
    if (slabs.axes < 0 || !H5Tget_size(type))
        return false;
    for (int axis = 0; axis < slabs.axes; axis++)
        slabs.size[axis] = (int64_t)size[axis];
    void *values = first_slab(&slabs, H5Tget_size(type), part);
    if (H5Sget_simple_extent_npoints(space) == 0)
        slabs.elements = 0;
    while (values && slabs.elements && absorb_slab(dataset, type, space, &slabs, values, part))
        next_slab(&slabs);
    free(values);
    part->kind = H5Tget_class(type) == H5T_STRING ? PART_REMARK : PART_DATA;
    return !slabs.elements;
}

static bool absorb_attribute(hid_t dataset, const char *name, struct file_part *part)
{
    double numbers[8] = {0};
    htri_t exists = H5Aexists(dataset, name);
    if (exists <= 0)
        return exists == 0;
    hid_t attribute = H5Aopen(dataset, name, H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    bool numeric = H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
    bool done = !numeric || H5Sget_simple_extent_npoints(space) > (hssize_t)COUNT_OF(numbers) ||
                H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers) >= 0;
    absorb(part, name, strlen(name));
    absorb(part, numbers, sizeof numbers);
    done &= H5Tclose(type) >= 0;
    done &= H5Sclose(space) >= 0;
    return H5Aclose(attribute) >= 0 && done;
}

static bool absorb_named(hid_t file, const char *name, struct file_part *part)
{
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    bool done = type >= 0 && space >= 0 && absorb_dataset(dataset, type, space, part);
    for (size_t i = 0; done && i < COUNT_OF(meanings); i++)
        done = absorb_attribute(dataset, meanings[i], part);
    done &= H5Tclose(type) >= 0;
    done &= H5Sclose(space) >= 0;
    return H5Dclose(dataset) >= 0 && done;
}

/* The reader takes only plain numbers, but gives the stored name of any variable. */
static bool absorb_hdf5(struct local_file *file, struct file_part *part)
{
    struct variable_info info = {0};
    struct problem ignored = {0};
    snprintf(info.name, sizeof info.name, "%s", part->name);
    file->reader->describe(file, &info, &ignored);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    hid_t id = hdf5_serial_access(access, &ignored) ? H5I_INVALID_HID
                                                    : H5Fopen(file->path, H5F_ACC_RDONLY, access);
    bool done = id >= 0 && absorb_named(id, info.hdf5_name, part);
    done &= H5Fclose(id) >= 0;
    return H5Pclose(access) >= 0 && done;
}

#else
#define absorb_hdf5(file, part) false
#endif

static struct file_part *add_part(struct file_parts *parts, const char *name, bool is_variable)
{
    struct file_part *part = APPEND(parts->items, parts->count);
    *part = (struct file_part){intern(name), is_variable, PART_DATA, 0, 0};
    return part;
}

static void settle_kind(struct file_part *part, bool read)
{
    if (!read || part->bytes <= REMARK_BYTES)
        part->kind = read ? PART_REMARK : PART_UNREADABLE;
}

bool parts_of_variables(const char *path, struct file_parts *parts)
{
    struct local_file file;
    struct strings names = {0};
    struct problem problem = {0};
    bool listed = local_file_open(path, &file, &problem) == 0 &&
                  file.reader->list(&file, &names, &problem) == 0;
    for (size_t i = 0; listed && i < names.count; i++) {
        struct file_part *part = add_part(parts, names.items[i], true);
        settle_kind(part, file.reader == &classic_reader ? absorb_classic(&file, part)
                                                         : absorb_hdf5(&file, part));
    }
    local_file_close(&file);
    strings_free(&names);
    return listed;
}

static bool is_text(const unsigned char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (bytes[i] < ' ' && (!bytes[i] || !strchr("\t\n\r\f\033", bytes[i])))
            return false;
    return true;
}

void parts_of_bytes(const char *path, struct file_parts *parts)
{
    static unsigned char block[1 << 20];
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(block, 1, sizeof block, file) : 0, header = 0;
    bool text = is_text(block, length);
    if (!text && length > 2 * (size_t)HEADER_BYTES) {
        struct file_part *first = add_part(parts, "header", false);
        absorb_values(first, block, header = HEADER_BYTES);
        first->kind = PART_REMARK;
    }
    struct file_part *part = add_part(parts, "", false);
    absorb_values(part, block + header, length - header);
    while (file && !feof(file) && !ferror(file) && !run_signal())
        absorb_values(part, block, fread(block, 1, sizeof block, file));
    part->kind = text ? PART_REMARK : PART_DATA;
    settle_kind(part, file && !ferror(file));
    if (file)
        fclose(file);
}
