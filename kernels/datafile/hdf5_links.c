#include "kernels/datafile/hdf5_links.h"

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

int links_check_finite(hid_t file, struct problem *problem)
{
    return enter_group(file, &(struct walk){.problem = problem});
}
