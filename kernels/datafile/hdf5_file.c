/* HDF5 files, and netCDF-4 files as the HDF5 files that they are. */
#include "kernels/base/memory.h"
#include "kernels/datafile/hdf5_dataset.h"
#include "kernels/hdf5/hdf5_call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* How netCDF-4 stores a variable that has a dimension's name without being its coordinate. */
#define RENAMED_PREFIX "_nc4_non_coord_"

struct state {
    hid_t id;
    H5E_auto2_t printer; /* the process's own, silenced while the file is open */
    void *printer_data;
};

static hid_t file_id(const struct local_file *file)
{
    return ((const struct state *)file->state)->id;
}

static int open_file(struct local_file *file, struct problem *problem)
{
    struct state *state = file->state = xcalloc(1, sizeof *state);
    state->id = H5I_INVALID_HID;
    if (H5Eget_auto2(H5E_DEFAULT, &state->printer, &state->printer_data) < 0 ||
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL) < 0)
        return FAIL(problem, "HDF5 cannot start");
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
static void close_file(struct local_file *file)
{
    struct state *state = file->state;
    if (state->id >= 0)
        (void)H5Fclose(state->id);
    (void)H5Eset_auto2(H5E_DEFAULT, state->printer, state->printer_data);
    free(state);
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
static bool is_variable(hid_t root, const char *name)
{
    hid_t object = H5Oopen(root, name, H5P_DEFAULT);
    if (object < 0)
        return H5Lexists(root, name, H5P_DEFAULT) > 0;
    bool variable = H5Iget_type(object) == H5I_DATASET && !is_bare_dimension(object);
    return H5Oclose(object) >= 0 && variable;
}

static const char *leaf_of(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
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
static char *stored_name(hid_t root, const char *shown)
{
    const char *leaf = leaf_of(shown);
    char *renamed = xformat("%.*s" RENAMED_PREFIX "%s", (int)(leaf - shown), shown, leaf);
    if (is_variable(root, renamed))
        return renamed;
    free(renamed);
    return xstrdup(shown);
}

static herr_t list_link(hid_t root, const char *name, const H5L_info_t *link, void *names)
{
    if (link->type == H5L_TYPE_HARD && is_variable(root, name)) {
        char *shown = shown_name(name);
        strings_add(names, shown);
        free(shown);
    }
    return 0;
}

static int list(struct local_file *file, struct strings *names, struct problem *problem)
{
    if (H5Lvisit(file_id(file), H5_INDEX_NAME, H5_ITER_INC, list_link, names) < 0)
        return fail_with_hdf5_cause("the file is damaged: HDF5 cannot list it", problem);
    return 0;
}

static char *find(struct local_file *file, const char *variable)
{
    char *stored = stored_name(file_id(file), variable);
    char *shown = is_variable(file_id(file), stored) ? shown_name(stored) : NULL;
    free(stored);
    return shown;
}

static hid_t open_dataset(struct local_file *file, const char *name, struct problem *problem)
{
    hid_t dataset = H5Dopen2(file_id(file), name, H5P_DEFAULT);
    if (dataset < 0)
        fail_with_hdf5_cause("HDF5 cannot open it", problem);
    return dataset;
}

static int describe(struct local_file *file, struct variable_info *info, struct problem *problem)
{
    char *stored = stored_name(file_id(file), info->name);
    snprintf(info->hdf5_name, sizeof info->hdf5_name, "%s", stored);
    free(stored);
    hid_t dataset = open_dataset(file, info->hdf5_name, problem);
    if (dataset < 0)
        return -1;
    info->format = FORMAT_HDF5;
    /* Releases before 4.4.1 left no mark on the file, but gave every variable dimension scales. */
    info->made_by_netcdf =
        H5Aexists(file_id(file), "_NCProperties") > 0 || H5Aexists(dataset, "DIMENSION_LIST") > 0;
    return release_id(dataset, dataset_describe(dataset, info, problem), problem);
}

static int measure(struct local_file *file, struct variable_info *info, struct problem *problem)
{
    hid_t dataset = open_dataset(file, info->hdf5_name, problem);
    return dataset < 0
               ? -1
               : release_id(dataset, dataset_measure(file, dataset, info, problem), problem);
}

static int read_box(struct local_file *file, const struct variable_info *info,
                    const struct box *box, void *values, struct problem *problem)
{
    hid_t dataset = open_dataset(file, info->hdf5_name, problem);
    return dataset < 0 ? -1
                       : release_id(dataset, dataset_read(dataset, box, values, problem), problem);
}

/* netCDF-C numbers a file's groups with a short. */
enum { DEEPEST = 100, MOST_GROUPS = 32767 };

struct walk {
    int depth, groups;
    struct problem *problem;
};

static herr_t follow_link(hid_t group, const char *name, const H5L_info_t *link, void *data);

static int enter_group(hid_t group, struct walk *walk)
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
    struct walk *walk = data;
    (void)link;
    hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    if (object < 0)
        return FAIL(walk->problem, "netCDF-C follows every link, and '%.100s' leads nowhere", name);
    int result = H5Iget_type(object) == H5I_GROUP ? enter_group(object, walk) : 0;
    return H5Oclose(object) < 0 ? FAIL(walk->problem, "HDF5 cannot close '%.100s'", name) : result;
}

/* netCDF-C follows every link, into other files and round a cycle of groups without end. This takes
 * the same walk, and fails if a link leads nowhere or the walk does not end. */
static int check_for_netcdf(struct local_file *file, struct problem *obstacle)
{
    return enter_group(file_id(file), &(struct walk){.problem = obstacle});
}

const struct reader hdf5_reader = {
    .open = open_file,
    .close = close_file,
    .list = list,
    .find = find,
    .describe = describe,
    .measure = measure,
    .read = read_box,
    .check_for_netcdf = check_for_netcdf,
};
