#include "build_config.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/reader.h"

#if HAVE_NETCDF
#include <netcdf.h>
#include <stdlib.h>
#include <string.h>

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

int netcdf_probe(const char *path, struct variable_info *info, struct problem *obstacle)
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
int netcdf_probe(const char *path, struct variable_info *info, struct problem *obstacle)
{
    (void)path;
    return info->made_by_netcdf ? 0 : FAIL(obstacle, "this build has no netCDF");
}
#endif
