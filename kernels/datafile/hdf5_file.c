/* HDF5 files, and netCDF-4 files as the HDF5 files that they are. */
#include "build_config.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/hdf5_dataset.h"
#include "kernels/hdf5/hdf5_call.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if HAVE_NETCDF
#include <netcdf.h>
#endif

/* How netCDF-4 stores a variable that has a dimension's name without being its coordinate. */
#define RENAMED_PREFIX "_nc4_non_coord_"

/* A variable's name has room for this many bytes, and so for half as many levels of groups. */
enum { LONGEST_NAME = sizeof((struct variable_info *)NULL)->name - 1 };

struct open_hdf5 {
    hid_t id;
    /* The groups on the way to the latest variable stay open. HDF5 would walk the whole path for
     * each look-up, which is quadratic in the depth. */
    char path[LONGEST_NAME + 1];
    struct open_group {
        hid_t id;
        size_t path_length;
    } groups[LONGEST_NAME / 2 + 1];
    int depth;
    H5E_auto2_t printer; /* the process's own, silenced while the file is open */
    void *printer_data;
};

static hid_t file_id(const struct local_file *file)
{
    return ((const struct open_hdf5 *)file->state)->id;
}

static int open_file(struct local_file *file, struct problem *problem)
{
    struct open_hdf5 *state = file->state = xcalloc(1, sizeof *state);
    state->id = H5I_INVALID_HID;
    if (H5Eget_auto2(H5E_DEFAULT, &state->printer, &state->printer_data) < 0 ||
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL) < 0)
        return FAIL(problem, "HDF5 cannot start, perhaps for want of memory");
    if (filter_install_others(problem))
        return -1;
    hid_t access;
    H5_TRY(problem, access = H5Pcreate(H5P_FILE_ACCESS));
    if (hdf5_serial_access(access, problem) == 0) {
        state->id = H5Fopen(file->path, H5F_ACC_RDONLY, access);
        if (state->id < 0)
            fail_with_hdf5_cause("HDF5 cannot open the file", problem);
    }
    H5_TRY(problem, H5Pclose(access));
    return state->id < 0 ? -1 : 0;
}

/* Nothing was written, so a failure here loses nothing. */
static void close_ids(struct open_hdf5 *state)
{
    while (state->depth)
        (void)H5Oclose(state->groups[--state->depth].id);
    if (state->id >= 0)
        (void)H5Fclose(state->id);
    state->id = H5I_INVALID_HID;
}

static void close_file(struct local_file *file)
{
    struct open_hdf5 *state = file->state;
    close_ids(state);
    (void)H5Eset_auto2(H5E_DEFAULT, state->printer, state->printer_data);
    free(state);
}

static const char *leaf_of(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

/* The group that holds `name`, open until the next call. Negative when there is none. */
static hid_t group_of(struct local_file *file, const char *name)
{
    struct open_hdf5 *state = file->state;
    size_t length = (size_t)(leaf_of(name) - name), shared = 0;
    if (length > LONGEST_NAME)
        return H5I_INVALID_HID;
    while (shared < length && name[shared] == state->path[shared])
        shared++;
    while (state->depth && state->groups[state->depth - 1].path_length > shared)
        (void)H5Oclose(state->groups[--state->depth].id);
    struct open_group last =
        state->depth ? state->groups[state->depth - 1] : (struct open_group){state->id, 0};
    memcpy(state->path, name, length);
    while (last.id >= 0 && last.path_length < length) {
        char *step = state->path + last.path_length;
        size_t step_length = strcspn(name + last.path_length, "/");
        last.path_length += step_length + 1;
        if (step_length == 0)
            continue;
        step[step_length] = '\0';
        last.id = H5Oopen(last.id, step, H5P_DEFAULT);
        step[step_length] = '/';
        if (last.id >= 0)
            state->groups[state->depth++] = last;
    }
    return last.id;
}

/* netCDF-4 stores a dimension without values as a dataset that says so in its NAME. */
static bool is_bare_dimension(hid_t dataset)
{
    char name[128] = "";
    if (H5Aexists(dataset, "NAME") <= 0)
        return false;
    hid_t attribute = H5Aopen(dataset, "NAME", H5P_DEFAULT), type = H5Aget_type(attribute);
    bool read = type >= 0 && H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0 &&
                H5Aget_storage_size(attribute) < sizeof name && H5Aread(attribute, type, name) >= 0;
    (void)H5Tclose(type);
    (void)H5Aclose(attribute);
    return read && starts_with(name, "This is a netCDF dimension but not a netCDF variable");
}

/* An object that cannot be opened counts, so that describing it reports the damage. */
static bool is_variable(hid_t group, const char *name)
{
    hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    if (object < 0)
        return H5Lexists(group, name, H5P_DEFAULT) > 0;
    bool variable = H5Iget_type(object) == H5I_DATASET && !is_bare_dimension(object);
    return H5Oclose(object) >= 0 && variable;
}

/* The name that netCDF shows for a dataset. The caller frees it. */
static char *shown_name(const char *stored)
{
    const char *leaf = leaf_of(stored);
    size_t prefix = strlen(RENAMED_PREFIX);
    bool renamed = starts_with(leaf, RENAMED_PREFIX) && leaf[prefix];
    return xformat("%.*s%s", (int)(leaf - stored), stored, renamed ? leaf + prefix : leaf);
}

/* The reverse. The caller frees it. */
static char *stored_name(struct local_file *file, const char *shown)
{
    const char *leaf = leaf_of(shown);
    char *renamed = xformat("%.*s" RENAMED_PREFIX "%s", (int)(leaf - shown), shown, leaf);
    if (is_variable(group_of(file, shown), leaf_of(renamed)))
        return renamed;
    free(renamed);
    return xstrdup(shown);
}

struct name_listing {
    struct strings *names;
    struct text path;
    struct map seen; /* an object may have many names, and groups may form a cycle */
};

static bool is_new(hid_t object, struct name_listing *listing)
{
    struct text key = {0};
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info;
    if (H5Oget_info3(object, &info, H5O_INFO_BASIC) < 0)
        return true;
    for (size_t i = 0; i < sizeof info.token; i++)
        text_printf(&key, "%02x", ((const unsigned char *)&info.token)[i]);
#else
    H5O_info_t info;
    if (H5Oget_info2(object, &info, H5O_INFO_BASIC) < 0)
        return true;
    text_printf(&key, "%ju", (uintmax_t)info.addr);
#endif
    text_printf(&key, " %lu", info.fileno);
    size_t count = listing->seen.count;
    map_add(&listing->seen, text_string(&key), 0);
    text_free(&key);
    return listing->seen.count > count;
}

/* What cannot be opened, or lies too deep, is listed too, so that describing it gives the cause.
 * What a soft link leads to has a name of its own. */
static herr_t list_link(hid_t group, const char *name, const H5L_info_t *link, void *data)
{
    struct name_listing *listing = data;
    if (link->type == H5L_TYPE_SOFT && H5Oexists_by_name(group, name, H5P_DEFAULT) > 0)
        return 0;
    size_t length = listing->path.length;
    text_add(&listing->path, name);
    hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    H5I_type_t type = object < 0 ? H5I_BADID : H5Iget_type(object);
    bool first_name = object < 0 || is_new(object, listing);
    herr_t code = 0;
    if (first_name && type == H5I_GROUP && listing->path.length <= LONGEST_NAME) {
        text_add(&listing->path, "/");
        code = H5Literate(object, H5_INDEX_NAME, H5_ITER_INC, NULL, list_link, listing);
    } else if (first_name && type != H5I_DATATYPE &&
               !(type == H5I_DATASET && is_bare_dimension(object))) {
        char *shown = shown_name(text_string(&listing->path));
        strings_add(listing->names, shown);
        free(shown);
    }
    listing->path.data[listing->path.length = length] = '\0';
    return object >= 0 && H5Oclose(object) < 0 ? -1 : code;
}

static int list(struct local_file *file, struct strings *names, struct problem *problem)
{
    struct name_listing listing = {.names = names};
    (void)is_new(file_id(file), &listing);
    int result = 0;
    if (H5Literate(file_id(file), H5_INDEX_NAME, H5_ITER_INC, NULL, list_link, &listing) < 0)
        result = fail_with_hdf5_cause("the file is damaged: HDF5 cannot list it", problem);
    text_free(&listing.path);
    map_free(&listing.seen);
    return result;
}

static char *find(struct local_file *file, const char *variable)
{
    if (strlen(variable) > LONGEST_NAME) /* describing it gives the cause */
        return xstrdup(variable);
    char *stored = stored_name(file, variable);
    char *shown = is_variable(group_of(file, stored), leaf_of(stored)) ? shown_name(stored) : NULL;
    free(stored);
    return shown;
}

/* Fails if `name` is a soft or an external link, and says where it leads. */
static int blame_link(hid_t group, const char *name, struct problem *problem)
{
    H5L_info_t link;
    char value[2 * (LONGEST_NAME + 1)] = "";
    const char *other = NULL, *target = value;
    if (H5Lget_info(group, name, &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD ||
        link.u.val_size >= sizeof value ||
        H5Lget_val(group, name, value, sizeof value, H5P_DEFAULT) < 0 ||
        (link.type != H5L_TYPE_SOFT &&
         H5Lunpack_elink_val(value, link.u.val_size, NULL, &other, &target) < 0))
        return 0;
    if (!other)
        return FAIL(problem, "it is a link to %.200s, which is missing", target);
    return FAIL(problem, "it is an external link to %.200s in %.200s, which cannot be opened",
                target, other);
}

static hid_t open_dataset(struct local_file *file, const char *name, struct problem *problem)
{
    hid_t group = group_of(file, name), dataset = H5Dopen2(group, leaf_of(name), H5P_DEFAULT);
    if (dataset < 0) {
        struct problem cause = {0};
        fail_with_hdf5_cause("HDF5 cannot open it", &cause);
        if (blame_link(group, leaf_of(name), problem) == 0)
            problem_set(problem, STATUS_ERROR, "%s", cause.text);
    }
    return dataset;
}

static int describe(struct local_file *file, struct variable_info *info, struct problem *problem)
{
    char *stored = stored_name(file, info->name);
    snprintf(info->hdf5_name, sizeof info->hdf5_name, "%s", stored);
    free(stored);
    hid_t dataset = open_dataset(file, info->hdf5_name, problem);
    if (dataset < 0)
        return -1;
    info->format = FORMAT_HDF5;
    /* Releases before 4.4.1 left no mark on the file, but gave every variable dimension scales. */
    info->made_by_netcdf =
        H5Aexists(file_id(file), "_NCProperties") > 0 || H5Aexists(dataset, "DIMENSION_LIST") > 0;
    return release_id(dataset, hdf5_dataset_describe(dataset, info, problem), problem);
}

static int measure(struct local_file *file, struct variable_info *info, struct problem *problem)
{
    hid_t dataset = open_dataset(file, info->hdf5_name, problem);
    return dataset < 0
               ? -1
               : release_id(dataset, hdf5_dataset_measure(file, dataset, info, problem), problem);
}

static int read_box(struct local_file *file, const struct variable_info *info,
                    const struct box *box, void *values, struct problem *problem)
{
    hid_t dataset = open_dataset(file, info->hdf5_name, problem);
    return dataset < 0
               ? -1
               : release_id(dataset, hdf5_dataset_read(dataset, box, values, problem), problem);
}

static int read_shape(struct local_file *file, const char *name, struct shape *shape,
                      struct problem *problem)
{
    if (H5Aexists(file_id(file), name) <= 0)
        return FAIL(problem, "is missing");
    hid_t attribute = H5Aopen(file_id(file), name, H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute), type = H5Aget_type(attribute);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    int result = 0;
    if (count < 1 || count > MAX_DIMS || H5Tget_class(type) != H5T_INTEGER)
        result = reject_sizes(problem);
    else if (H5Aread(attribute, H5T_NATIVE_INT64, shape->size) < 0)
        result = fail_with_hdf5_cause("is damaged", problem);
    else
        shape->dims = (int)count;
    return release_id(attribute, release_id(space, release_id(type, result, problem), problem),
                      problem);
}

/* netCDF-C numbers a file's groups with a short. */
enum { DEEPEST = 100, MOST_GROUPS = 32767 };

struct link_walk {
    int depth, groups;
    struct problem *problem;
};

static herr_t follow_link(hid_t group, const char *name, const H5L_info_t *link, void *data);

static int enter_group(hid_t group, struct link_walk *walk)
{
    if (walk->depth == DEEPEST)
        return FAIL(walk->problem, "the file's groups form a cycle, or lie over %d deep", DEEPEST);
    if (++walk->groups > MOST_GROUPS)
        return FAIL(walk->problem, "the file has over %d groups", MOST_GROUPS);
    walk->depth++;
    herr_t code = H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, follow_link, walk);
    walk->depth--;
    return code < 0 ? FAIL(walk->problem, "HDF5 cannot list one of the file's groups") : 0;
}

static herr_t follow_link(hid_t group, const char *name, const H5L_info_t *link, void *data)
{
    struct link_walk *walk = data;
    (void)link;
    hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    if (object < 0)
        return FAIL(walk->problem, "netCDF-C follows every link, and '%.100s' leads nowhere", name);
    int result = H5Iget_type(object) == H5I_GROUP ? enter_group(object, walk) : 0;
    return H5Oclose(object) < 0 ? FAIL(walk->problem, "HDF5 cannot close '%.100s'", name) : result;
}

/* netCDF-C follows every link, into other files and round a cycle of groups without end. This takes
 * the same walk, and fails if a link leads nowhere or the walk does not end. */
static int check_links(struct local_file *file, struct problem *obstacle)
{
    return enter_group(file_id(file), &(struct link_walk){.problem = obstacle});
}

#if HAVE_NETCDF
static int find_variable(int file, const char *name, int *group, int *variable)
{
    const char *slash = strrchr(name, '/');
    *group = file;
    if (slash) {
        char *groups = xformat("/%.*s", (int)(slash - name), name);
        int code = nc_inq_grp_full_ncid(file, groups, group);
        free(groups);
        if (code != NC_NOERR)
            return code;
    }
    return nc_inq_varid(*group, slash ? slash + 1 : name, variable);
}

static int ask_shape(int group, int variable, struct shape *shape)
{
    int dimensions[MAX_DIMS];
    int code = nc_inq_varndims(group, variable, &shape->dims);
    if (code == NC_NOERR)
        code = shape->dims > MAX_DIMS ? NC_EMAXDIMS : nc_inq_vardimid(group, variable, dimensions);
    for (int axis = 0; code == NC_NOERR && axis < shape->dims; axis++) {
        size_t length = 0;
        code = nc_inq_dimlen(group, dimensions[axis], &length);
        shape->size[axis] = (int64_t)length;
    }
    return code;
}

static int probe_variable(int file, struct variable_info *info, struct problem *obstacle)
{
    int group, variable;
    struct shape shape = {0};
    int code = find_variable(file, info->name, &group, &variable);
    if (code != NC_NOERR)
        return FAIL(obstacle, "netCDF-C opens the file, but leaves this variable out");
    code = ask_shape(group, variable, &shape);
    if (code != NC_NOERR)
        return FAIL(obstacle, "netCDF-C cannot tell the variable's shape (%s)", nc_strerror(code));
    if (shape.dims != info->shape.dims)
        return FAIL(obstacle, "netCDF-C gives the variable %d dimensions", shape.dims);
    info->netcdf_shape = shape;
    return 0;
}

/* Fails unless netCDF-C sees this variable of an HDF5 file, which must not be open. */
static int netcdf_probe(const char *path, struct variable_info *info, struct problem *obstacle)
{
    int file, code = nc_open(path, NC_NOWRITE, &file);
    if (code != NC_NOERR)
        return FAIL(obstacle, "netCDF-C cannot open the file (%s)", nc_strerror(code));
    int result = probe_variable(file, info, obstacle);
    code = nc_close(file);
    if (code != NC_NOERR)
        return FAIL(obstacle, "netCDF-C cannot close the file (%s)", nc_strerror(code));
    return result;
}
#else
static int netcdf_probe(const char *path, struct variable_info *info, struct problem *obstacle)
{
    (void)path;
    return info->made_by_netcdf ? 0 : FAIL(obstacle, "this build has no netCDF");
}
#endif

static size_t open_ids(hid_t **ids)
{
    ssize_t count = H5Fget_obj_count((hid_t)H5F_OBJ_ALL, H5F_OBJ_ALL);
    *ids = xcalloc(count > 0 ? (size_t)count : 0, sizeof **ids);
    if (count > 0)
        count = H5Fget_obj_ids((hid_t)H5F_OBJ_ALL, H5F_OBJ_ALL, (size_t)count, *ids);
    return count > 0 ? (size_t)count : 0;
}

/* netCDF-C and HDF5's dimension scales leave ids open, as on a dataset with a CLASS of its own. The
 * file then stays open with their settings, and HDF5 refuses to open it with ours. */
static void close_ids_opened_since(const hid_t *before, size_t before_count)
{
    hid_t *ids;
    for (size_t i = open_ids(&ids); i-- > 0;) {
        bool keep = H5Iget_type(ids[i]) == H5I_DATATYPE && H5Tcommitted(ids[i]) <= 0;
        for (size_t old = 0; old < before_count; old++)
            keep |= before[old] == ids[i];
        while (!keep && H5Idec_ref(ids[i]) > 0)
            continue;
    }
    free(ids);
}

static int try_netcdf(struct local_file *file, struct variable_info *info, struct problem *problem)
{
    struct problem obstacle = {0};
    if (check_links(file, &obstacle) == 0) {
        close_ids(file->state);
        hid_t *before;
        size_t count = open_ids(&before);
        errno = 0;
        if (netcdf_probe(file->path, info, &obstacle) == 0)
            info->format = FORMAT_NETCDF4;
        else if (errno == ENOMEM) /* no property of the file */
            problem_set(problem, STATUS_ERROR, "netCDF-C ran out of memory");
        close_ids_opened_since(before, count);
        free(before);
    }
    snprintf(info->netcdf_obstacle, sizeof info->netcdf_obstacle, "%.255s", obstacle.text);
    return problem->status == STATUS_OK ? 0 : -1;
}

const struct file_reader hdf5_reader = {
    .open = open_file,
    .close = close_file,
    .list = list,
    .find = find,
    .describe = describe,
    .measure = measure,
    .read = read_box,
    .read_shape = read_shape,
    .try_netcdf = try_netcdf,
};
