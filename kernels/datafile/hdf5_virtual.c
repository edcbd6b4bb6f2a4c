/* How much of a virtual dataset is there. HDF5 reads fill values in place of a missing source, and
 * says nothing. */
#include "kernels/base/memory.h"
#include "kernels/datafile/hdf5_dataset.h"
#include "kernels/hdf5/hdf5_call.h"

#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Where HDF5 looks for a source file, in its order. */
static void list_places(const char *holder, const char *name, struct strings *places)
{
    char *copy = xstrdup(holder);
    const char *folder = dirname(copy), *variable = getenv("HDF5_VDS_PREFIX");
    struct strings prefixes = {0};
    strings_add(places, equal(name, ".") ? holder : *name == '/' ? name : "");
    if (*name == '/')
        name = strrchr(name, '/') + 1;
    if (variable)
        strings_split(&prefixes, variable, ':');
    for (size_t i = 0; i < prefixes.count; i++) {
        bool beside = starts_with(prefixes.items[i], "${ORIGIN}");
        strings_printf(places, "%s%s/%s", beside ? folder : "",
                       prefixes.items[i] + (beside ? strlen("${ORIGIN}") : 0), name);
    }
    strings_printf(places, "%s/%s", folder, name);
    strings_add(places, name);
    strings_free(&prefixes);
    free(copy);
}

static bool source_exists(const char *holder, const char *file, const char *name, hid_t access)
{
    struct strings places = {0};
    hid_t opened = H5I_INVALID_HID;
    list_places(holder, file, &places);
    for (size_t i = 0; opened < 0 && i < places.count; i++)
        opened = H5Fopen(places.items[i], H5F_ACC_RDONLY, access);
    strings_free(&places);
    bool found = opened >= 0 && H5Oexists_by_name(opened, name, H5P_DEFAULT) > 0;
    return opened >= 0 && H5Fclose(opened) >= 0 && found;
}

/* Adds a mapping's share if its source is there, or else names that in `missing`. */
static int measure_mapping(const char *holder, hid_t creation, size_t index, hid_t access,
                           struct variable_info *info, struct problem *missing)
{
    char file[PATH_MAX], name[PATH_MAX];
    if (H5Pget_virtual_filename(creation, index, file, sizeof file) < 0 ||
        H5Pget_virtual_dsetname(creation, index, name, sizeof name) < 0)
        return -1;
    /* Numbered sources, and unlimited selections, reach only as far as there is data. */
    bool numbered = strstr(file, "%b") || strstr(name, "%b");
    if (!numbered && !source_exists(holder, file, name, access)) {
        problem_set(missing, STATUS_ERROR, "%.200s:%.200s", file, name);
        return 0;
    }
    hid_t space = H5Pget_virtual_vspace(creation, index);
    hssize_t points = H5Sget_select_npoints(space);
    info->stored_share += points < 0 ? 1 : (double)points / (double)shape_elements(&info->shape);
    return H5Sclose(space) < 0 ? -1 : 0;
}

int hdf5_virtual_measure(hid_t dataset, hid_t creation, struct variable_info *info,
                         struct problem *problem)
{
    char holder[PATH_MAX];
    size_t count;
    struct problem missing = {0};
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    bool failed = access < 0 || hdf5_serial_access(access, problem) ||
                  H5Fget_name(dataset, holder, sizeof holder) < 0 ||
                  H5Pget_virtual_count(creation, &count) < 0;
    info->stored_share = 0;
    for (size_t i = 0; !failed && i < count; i++)
        failed = measure_mapping(holder, creation, i, access, info, &missing);
    if (release_id(access,
                   failed ? fail_with_hdf5_cause("HDF5 cannot list its sources", problem) : 0,
                   problem))
        return -1;
    info->stored_share = fmin(info->stored_share, 1);
    if (info->stored_share == 0 && missing.status)
        return FAIL(problem, "it is virtual, and its source %s is missing", missing.text);
    return 0;
}
