/* HDF5's entry points. Every query here is answered from memory, by this process alone. */
#include "bench/tools/record/preload/intercept.h"
#include "build_config.h"

#if HAVE_HDF5
#include "kernels/base/hash.h"

#include <hdf5.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    RETURNS_ID = FIRST_OWN_FLAG,
    CLOSES_ID = FIRST_OWN_FLAG << 1,
    DROPS_ID = FIRST_OWN_FLAG << 2,
    SELECTS = FIRST_OWN_FLAG << 3,
};
enum { LISTED_AT_ONCE = 32768, NAMED_OBJECTS = 16384, OPENS_FOR_WRITING = 1 };

static const struct library hdf5;

static struct open_file *latest_file;
static hid_t named_objects[NAMED_OBJECTS];

static uint64_t name_hash(hid_t object)
{
    char name[PATH_MAX] = "";
    ASK(H5Fget_name)(object, name, sizeof name);
    return hash_bytes(name, strnlen(name, sizeof name));
}

static struct open_file *file_holding(hid_t object)
{
    struct open_file *file = file_next(&hdf5, NULL);
    uint64_t hash = file ? name_hash(object) : 0;
    while (file && file->name_hash != hash)
        file = file_next(&hdf5, file);
    return latest_file = file;
}

static void note_file(struct call *call, hid_t access)
{
    struct open_file *file = latest_file = call->file;
    hsize_t threshold, alignment = 0;
    hbool_t reads = false, writes = false;
    if (access != H5P_DEFAULT)
        ASK(H5Pget_alignment)(access, &threshold, &alignment);
    if (access != H5P_DEFAULT && file->parallel) {
        ASK(H5Pget_all_coll_metadata_ops)(access, &reads);
        ASK(H5Pget_coll_metadata_write)(access, &writes);
    }
    file->api = NOTED_HDF5;
    file->alignment = (int64_t)alignment;
    file->collective_metadata = reads || writes;
    file->name_hash = name_hash(call->result);
    note_open(call, call->result);
}

static void created(struct call *call)
{
    note_file(call, ARGUMENT(hid_t, 3));
}

static void opened(struct call *call)
{
    /* H5F_ACC_RDWR itself is a macro that calls the library. */
    call->file->read_only = !(ARGUMENT(unsigned, 1) & OPENS_FOR_WRITING);
    note_file(call, ARGUMENT(hid_t, 2));
}

static void named(struct call *call)
{
    named_objects[call->result % NAMED_OBJECTS] = call->result;
}

static int64_t element_of(hid_t type)
{
    H5T_class_t class = ASK(H5Tget_class)(type);
    size_t bytes = ASK(H5Tget_size)(type);
    if (class == H5T_INTEGER || class == H5T_ENUM || class == H5T_FLOAT)
        return ELEMENT(class == H5T_FLOAT ? CLASS_REAL : CLASS_INTEGER, bytes);
    if (class == H5T_VLEN || (class == H5T_STRING && ASK(H5Tis_variable_str)(type) > 0))
        return ELEMENT(CLASS_VARYING, bytes);
    bool pair = class == H5T_COMPOUND && ASK(H5Tget_nmembers)(type) == 2 &&
                ASK(H5Tget_member_class)(type, 0) == H5T_FLOAT &&
                ASK(H5Tget_member_class)(type, 1) == H5T_FLOAT;
    return ELEMENT(pair ? CLASS_COMPLEX : CLASS_OTHER, bytes);
}

static void find_shape(hid_t dataset, hid_t creation, struct variable_facts *facts)
{
    hsize_t size[H5S_MAX_RANK], limit[H5S_MAX_RANK], chunk[H5S_MAX_RANK] = {0};
    hid_t space = ASK(H5Dget_space)(dataset);
    facts->dims = ASK(H5Sget_simple_extent_dims)(space, size, limit);
    ASK(H5Sclose)(space);
    if (ASK(H5Pget_layout)(creation) == H5D_CHUNKED)
        ASK(H5Pget_chunk)(creation, H5S_MAX_RANK, chunk);
    /* Of several unlimited axes, one with chunks of a single index is the likeliest to grow. */
    for (int axis = 0; axis < facts->dims; axis++) {
        int *chosen = &facts->unlimited_axis;
        facts->size[axis] = (int64_t)size[axis];
        facts->chunk[axis] = (int64_t)chunk[axis];
        if (limit[axis] == H5S_UNLIMITED &&
            (*chosen < 0 || (chunk[axis] == 1 && chunk[*chosen] > 1)))
            *chosen = axis;
    }
}

static void note_dataset(const struct open_file *file, hid_t dataset, const char *name,
                         struct cached_variable *variable)
{
    hid_t type = ASK(H5Dget_type)(dataset), creation = ASK(H5Dget_create_plist)(dataset);
    H5D_fill_time_t when = H5D_FILL_TIME_NEVER;
    H5D_fill_value_t value = H5D_FILL_VALUE_DEFAULT;
    ASK(H5Pget_fill_time)(creation, &when);
    ASK(H5Pfill_value_defined)(creation, &value);
    H5D_alloc_time_t allocation = H5D_ALLOC_TIME_DEFAULT;
    ASK(H5Pget_alloc_time)(creation, &allocation);
    /* Chunks that are made ahead, as always in parallel, are filled with the default value too. */
    bool ahead = (file->parallel || allocation == H5D_ALLOC_TIME_EARLY) &&
                 ASK(H5Pget_layout)(creation) == H5D_CHUNKED;
    struct variable_facts facts = {
        .name = name + (*name == '/'),
        .element = element_of(type),
        .fill = when == H5D_FILL_TIME_ALLOC ||
                (when == H5D_FILL_TIME_IFSET && (value == H5D_FILL_VALUE_USER_DEFINED ||
                                                 (value == H5D_FILL_VALUE_DEFAULT && ahead))),
        .unlimited_axis = -1};
    find_shape(dataset, creation, &facts);
    note_variable(variable, &facts);
    for (int i = 0; i < ASK(H5Pget_nfilters)(creation); i++) {
        unsigned values[MOST_FILTER_VALUES];
        size_t count = MOST_FILTER_VALUES;
        H5Z_filter_t id =
            ASK(H5Pget_filter2)(creation, (unsigned)i, NULL, &count, values, 0, NULL, NULL);
        if (id >= 0)
            note_filter(variable, (unsigned)id, values, count);
    }
    ASK(H5Pclose)(creation);
    ASK(H5Tclose)(type);
}

/* The same on all ranks, and each time that it is opened. */
static uint64_t address_of(hid_t dataset)
{
    uint64_t address = (uint32_t)dataset;
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info;
    if (ASK(H5Oget_info3)(dataset, &info, H5O_INFO_BASIC) >= 0)
        memcpy(&address, &info.token, sizeof address);
#else
    H5O_info_t info;
    if (ASK(H5Oget_info2)(dataset, &info, H5O_INFO_BASIC) >= 0)
        address = info.addr;
#endif
    return address;
}

static const struct cached_variable *variable_of(const struct open_file *file, hid_t dataset)
{
    struct cached_variable *variable = variable_find(file, dataset);
    if (variable->id)
        return variable;
    char name[PATH_MAX] = "";
    /* For an object that was not opened by name, HDF5 would search the whole file. */
    if (named_objects[dataset % NAMED_OBJECTS] == dataset)
        ASK(H5Iget_name)(dataset, name, sizeof name);
    if (!*name)
        snprintf(name, sizeof name, "unnamed%" PRIu64,
                 file->collective_metadata ? (uint32_t)dataset : address_of(dataset));
    note_dataset(file, dataset, name, variable);
    return variable;
}

/* Ranks have ids of their own, but create their datasets in the same order. */
static void created_nameless(struct call *call)
{
    char name[32];
    snprintf(name, sizeof name, "nameless%" PRIu64, call->file->nameless_datasets++);
    note_dataset(call->file, call->result, name, variable_find(call->file, call->result));
}

/* h5py writes an array first, and names it afterwards. */
static void linked(struct call *call)
{
    const struct cached_variable *variable = variable_find(call->file, call->arguments[0]);
    const char *name = ARGUMENT(const char *, 2);
    if (variable->id)
        NOTE(NOTE_NAME, name + (*name == '/'), call->file->number, variable->id);
}

static void copied(struct call *call)
{
    static bool told;
    (void)call;
    note_uncounted("with H5Ocopy", &told);
}

struct selection {
    const struct cached_variable *variable;
    hid_t space;
    int64_t shift;
    hsize_t low[H5S_MAX_RANK]; /* unlike its lists, with the offset of H5Soffset_simple */
};

static void list_start(struct listing *listing, struct selection *selection, int axis,
                       hsize_t start, bool first)
{
    bool shifted = axis == selection->variable->shift_axis;
    if (shifted && first)
        selection->shift = (int64_t)start;
    list_number(listing, (int64_t)start - (shifted ? selection->shift : 0));
}

/* HDF5 gives a point as its place, and a block as two corners. */
static bool list_one_by_one(struct listing *listing, struct selection *selection,
                            enum slab_form form)
{
    static hsize_t corners[LISTED_AT_ONCE];
    hid_t space = selection->space;
    int64_t dims = selection->variable->dims, room = LISTED_AT_ONCE / (form * dims);
    int64_t total = form == SLAB_POINT ? ASK(H5Sget_select_elem_npoints)(space)
                                       : ASK(H5Sget_select_hyper_nblocks)(space);
    hsize_t low[H5S_MAX_RANK];
    memset(low, 0xff, sizeof low);
    list_number(listing, form);
    for (int64_t i = 0; i < total; i++) {
        hsize_t count = (hsize_t)(total - i < room ? total - i : room);
        if (i % room == 0 && (form == SLAB_POINT ? ASK(H5Sget_select_elem_pointlist)
                                                 : ASK(H5Sget_select_hyper_blocklist))(
                                 space, (hsize_t)i, count, corners) < 0)
            return false;
        const hsize_t *corner = corners + i % room * form * dims;
        for (int axis = 0; axis < dims; axis++) {
            list_start(listing, selection, axis, corner[axis], i == 0);
            low[axis] = corner[axis] < low[axis] ? corner[axis] : low[axis];
            if (form == SLAB_BOX)
                list_number(listing, (int64_t)(corner[dims + axis] - corner[axis] + 1));
        }
    }
    return total >= 0 && memcmp(low, selection->low, (size_t)dims * sizeof *low) == 0;
}

static bool list_selection(struct listing *listing, void *argument)
{
    struct selection *selection = argument;
    hid_t space = selection->space;
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    if (ASK(H5Sget_select_npoints)(space) == 0) {
        list_number(listing, 0);
        return true;
    }
    H5S_sel_type kind = ASK(H5Sget_select_type)(space);
    if (ASK(H5Sget_simple_extent_dims)(space, count, NULL) != selection->variable->dims)
        return false;
    if (kind != H5S_SEL_ALL && ASK(H5Sget_select_bounds)(space, selection->low, start) < 0)
        return false;
    if (kind == H5S_SEL_POINTS)
        return list_one_by_one(listing, selection, SLAB_POINT);
    bool all = kind == H5S_SEL_ALL;
    if (!all && ASK(H5Sis_regular_hyperslab)(space) <= 0)
        return list_one_by_one(listing, selection, SLAB_BOX);
    if (!all && ASK(H5Sget_regular_hyperslab)(space, start, stride, count, block) < 0)
        return false;
    list_number(listing, SLAB_STRIDED);
    for (int axis = 0; axis < selection->variable->dims; axis++) {
        list_start(listing, selection, axis, selection->low[axis], true);
        list_number(listing, (int64_t)count[axis]);
        list_number(listing, all ? 1 : (int64_t)stride[axis]);
        list_number(listing, all ? 1 : (int64_t)block[axis]);
    }
    return true;
}

/* HDF5 has no call that returns the selection in a transfer list, so its making is followed. */
enum { SPACE_IN_LIST = 2, KNOWN_LISTS = 64, MOST_SLABS = 16 };

static struct listed_selection {
    hid_t list;
    int count; /* past MOST_SLABS, the selection is not known */
    struct listed_slab {
        H5S_seloper_t operation;
        hsize_t numbers[4][H5S_MAX_RANK]; /* start, stride, count, block */
    } slabs[MOST_SLABS];
} listed_selections[KNOWN_LISTS];

static void remember_slab(const struct call *call)
{
    hid_t list = ARGUMENT(hid_t, 0);
    struct listed_selection *known = &listed_selections[(uint64_t)list % KNOWN_LISTS];
    H5S_seloper_t operation = ARGUMENT(H5S_seloper_t, 2);
    if (known->list != list || operation == H5S_SELECT_SET)
        known->count = 0;
    known->list = list;
    if (known->count++ >= MOST_SLABS)
        return;
    struct listed_slab *slab = &known->slabs[known->count - 1];
    slab->operation = known->count == 1 ? H5S_SELECT_SET : operation;
    for (int i = 0; i < 4; i++)
        for (unsigned axis = 0; axis < ARGUMENT(unsigned, 1) && axis < H5S_MAX_RANK; axis++)
            slab->numbers[i][axis] = call->arguments[3 + i] ? ARGUMENT(hsize_t *, 3 + i)[axis] : 1;
}

static bool select_as_listed(hid_t space, hid_t list)
{
    const struct listed_selection *known = &listed_selections[(uint64_t)list % KNOWN_LISTS];
    bool whole = known->list == list && known->count <= MOST_SLABS;
    for (const struct listed_slab *is = known->slabs; whole && is < known->slabs + known->count;
         is++)
        whole = ASK(H5Sselect_hyperslab)(space, is->operation, is->numbers[0], is->numbers[1],
                                         is->numbers[2], is->numbers[3]) >= 0;
    return whole;
}

static void note_selection(struct call *call, hid_t dataset, hid_t type, hid_t space, hid_t options)
{
    H5FD_mpio_xfer_t mode = H5FD_MPIO_INDEPENDENT;
    if (options != H5P_DEFAULT && call->file->parallel)
        ASK(H5Pget_dxpl_mpio)(options, &mode);
    call->flags |= mode == H5FD_MPIO_COLLECTIVE ? CALL_COLLECTIVE : 0;
    /* H5S_ALL and its like are small numbers, and no ids. */
    bool own = space <= INT16_MAX;
    struct selection selection = {variable_of(call->file, dataset),
                                  .space = own ? ASK(H5Dget_space)(dataset) : space};
    if (space == SPACE_IN_LIST && !select_as_listed(selection.space, options)) {
        static bool told;
        note_uncounted("with a selection in a transfer list that was copied, or has many parts",
                       &told);
        ASK(H5Sselect_none)(selection.space);
    }
    int64_t region = note_region(list_selection, &selection);
    int64_t elements = region ? 0 : ASK(H5Sget_select_npoints)(selection.space);
    note_transfer(call, (struct transfer_facts){selection.variable->id, region, selection.shift,
                                                element_of(type),
                                                elements * selection.variable->element_bytes});
    if (own)
        ASK(H5Sclose)(selection.space);
}

static void moved(struct call *call)
{
    note_selection(call, ARGUMENT(hid_t, 0), ARGUMENT(hid_t, 1), ARGUMENT(hid_t, 3),
                   ARGUMENT(hid_t, 4));
}

static void moved_several(struct call *call)
{
    for (size_t i = 0; i < ARGUMENT(size_t, 0); i++)
        note_selection(call, ARGUMENT(hid_t *, 1)[i], ARGUMENT(hid_t *, 2)[i],
                       ARGUMENT(hid_t *, 4)[i], ARGUMENT(hid_t, 5));
}

static void wrote_raw_chunk(struct call *call)
{
    int64_t variable = variable_of(call->file, ARGUMENT(hid_t, 0))->id;
    note_transfer(call, (struct transfer_facts){variable, .bytes = ARGUMENT(int64_t, 4)});
}

/* The call does not tell how much it moved, so its chunk's size stands for that. */
static void read_raw_chunk(struct call *call)
{
    hid_t dataset = ARGUMENT(hid_t, 0);
    hsize_t bytes = 0;
    ASK(H5Dget_chunk_storage_size)(dataset, ARGUMENT(const hsize_t *, 2), &bytes);
    note_transfer(call, (struct transfer_facts){variable_of(call->file, dataset)->id,
                                                .bytes = (int64_t)bytes});
}

/* h5py closes everything, files too, by dropping its last reference. */
static void dropped(struct call *call)
{
    if (call->file->handle != call->arguments[0])
        return;
    note_step(call, ROLE_CLOSE, 0, 0, 0);
    call->file->library = NULL;
}

/* An id that is gone cannot be asked for its file, which is most likely the latest. */
static struct open_file *file_of(const struct call *call)
{
    hid_t object = ARGUMENT(hid_t, 0);
    struct open_file *file = file_find(&hdf5, object);
    if (call->flags & SELECTS)
        return NULL;
    if (call->flags & DROPS_ID &&
        ((int)call->result > 0 || (!file && named_objects[object % NAMED_OBJECTS] != object)))
        return NULL;
    /* A copy of a file's id is closed by the same call, which then only drops a reference. */
    if (call->entry->role == ROLE_CLOSE)
        return file && ASK(H5Iis_valid)(object) > 0 ? NULL : file;
    if (file)
        return file;
    if (call->flags & (CLOSES_ID | DROPS_ID))
        return latest_file && latest_file->library == &hdf5 ? latest_file : NULL;
    if (call->entry->describe == moved_several)
        return object ? file_holding(*ARGUMENT(hid_t *, 1)) : NULL;
    return file_holding(object);
}

/* Asking about an id that is none would print an error. */
static struct open_file *file_before(const struct call *call)
{
    hid_t object = ARGUMENT(hid_t, 0);
    struct open_file *file = file_find(&hdf5, object), *first = file_next(&hdf5, NULL);
    if (file || !first || !file_next(&hdf5, first))
        return file ? file : first;
    if (call->entry->describe == moved_several)
        object = object && call->arguments[1] ? *ARGUMENT(hid_t *, 1) : 0;
    H5I_type_t type = ASK(H5Iis_valid)(object) > 0 ? ASK(H5Iget_type)(object) : H5I_BADID;
    bool in_file = type == H5I_FILE || type == H5I_GROUP || type == H5I_DATASET || type == H5I_ATTR;
    return in_file ? file_holding(object) : NULL;
}

static void before(struct call *call)
{
    if (call->flags & SELECTS)
        remember_slab(call);
}

static void inside(const struct call *call)
{
    if (call->entry->describe == moved && ARGUMENT(hid_t, 3) > INT16_MAX)
        under_way.elements = ASK(H5Sget_select_npoints)(ARGUMENT(hid_t, 3));
}

static bool failed(const struct call *call)
{
    return (call->flags & RETURNS_ID ? call->result : (int)call->result) < 0;
}

static const struct library hdf5 = {.marker = "H5get_libversion",
                                    .failed = failed,
                                    .file_before = file_before,
                                    .file_of = file_of,
                                    .before = before,
                                    .inside = inside};

/* clang-format off */
#define H5(name, ...) ENTRY(hdf5, name, __VA_ARGS__)
/* An asynchronous form starts with the caller's file, function and line. */
#define H5_ASYNC(name, ...) ENTRY(hdf5, name##_async, __VA_ARGS__, .skipped = 3)
#define H5_BOTH(name, ...) H5(name, __VA_ARGS__) H5_ASYNC(name, __VA_ARGS__)

H5_BOTH(H5Fcreate, ROLE_OPEN, RETURNS_ID, created)
H5_BOTH(H5Fopen, ROLE_OPEN, RETURNS_ID, opened)
H5_BOTH(H5Fflush, ROLE_SYNC)
H5_BOTH(H5Fclose, ROLE_CLOSE)
H5(H5Idec_ref, ROLE_OTHER, DROPS_ID, dropped)
H5(H5Dcreate1, ROLE_DEFINE, RETURNS_ID, named)
H5(H5Dcreate2, ROLE_DEFINE, RETURNS_ID, named)
H5_ASYNC(H5Dcreate, ROLE_DEFINE, RETURNS_ID, named)
H5(H5Dcreate_anon, ROLE_DEFINE, RETURNS_ID, created_nameless)
H5(H5Olink, ROLE_OTHER, 0, linked)
H5_BOTH(H5Ocopy, ROLE_OTHER, 0, copied)
H5(H5Dopen1, ROLE_OTHER, RETURNS_ID, named)
H5(H5Dopen2, ROLE_OTHER, RETURNS_ID, named)
H5_ASYNC(H5Dopen, ROLE_OTHER, RETURNS_ID, named)
H5_BOTH(H5Oopen, ROLE_OTHER, RETURNS_ID, named)
H5_BOTH(H5Dset_extent, ROLE_OTHER)
H5(H5Dextend, ROLE_OTHER)
H5(H5Dflush, ROLE_OTHER)
H5(H5Pset_dataset_io_hyperslab_selection, ROLE_OTHER, SELECTS)
H5_BOTH(H5Dclose, ROLE_OTHER, CLOSES_ID)
H5_BOTH(H5Oclose, ROLE_OTHER, CLOSES_ID)
H5_BOTH(H5Dwrite, ROLE_MOVE, CALL_WRITES, moved)
H5_BOTH(H5Dread, ROLE_MOVE, 0, moved)
H5_BOTH(H5Dwrite_multi, ROLE_MOVE, CALL_WRITES, moved_several)
H5_BOTH(H5Dread_multi, ROLE_MOVE, 0, moved_several)
H5(H5Dwrite_chunk, ROLE_MOVE, CALL_WRITES, wrote_raw_chunk)
ENTRY(hdf5, H5Dread_chunk, ROLE_MOVE, 0, read_raw_chunk) /* a macro from HDF5 2.0 on */
H5(H5Dread_chunk1, ROLE_MOVE, 0, read_raw_chunk)
H5(H5Dread_chunk2, ROLE_MOVE, 0, read_raw_chunk)
H5(H5Gcreate1, ROLE_OTHER, RETURNS_ID)
H5(H5Gcreate2, ROLE_OTHER, RETURNS_ID)
H5(H5Gopen1, ROLE_OTHER, RETURNS_ID)
H5(H5Gopen2, ROLE_OTHER, RETURNS_ID)
H5_BOTH(H5Gclose, ROLE_OTHER, CLOSES_ID)
H5(H5Acreate1, ROLE_ATTRIBUTE, RETURNS_ID)
H5(H5Acreate2, ROLE_ATTRIBUTE, RETURNS_ID)
H5_ASYNC(H5Acreate, ROLE_ATTRIBUTE, RETURNS_ID)
H5_BOTH(H5Acreate_by_name, ROLE_ATTRIBUTE, RETURNS_ID)
H5_BOTH(H5Awrite, ROLE_OTHER)
H5_BOTH(H5Aread, ROLE_OTHER)
H5_BOTH(H5Aclose, ROLE_OTHER, CLOSES_ID)
#endif
