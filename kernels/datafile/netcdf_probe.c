#include "base/memory.h"
#include "build_config.h"
#include "kernels/datafile/reader.h"

#if HAVE_NETCDF
#include <netcdf.h>
#include <stdlib.h>
#include <string.h>

static bool has_variable(int file, const struct variable_info *info)
{
    const char *slash = strrchr(info->name, '/');
    int group = file, variable, dims;
    if (slash) {
        char *groups = xformat("/%.*s", (int)(slash - info->name), info->name);
        int code = nc_inq_grp_full_ncid(file, groups, &group);
        free(groups);
        if (code != NC_NOERR)
            return false;
    }
    return nc_inq_varid(group, slash ? slash + 1 : info->name, &variable) == NC_NOERR &&
           nc_inq_varndims(group, variable, &dims) == NC_NOERR && dims == info->shape.dims;
}

bool netcdf_sees(const char *path, const struct variable_info *info)
{
    int file;
    if (nc_open(path, NC_NOWRITE, &file) != NC_NOERR)
        return false;
    bool seen = has_variable(file, info);
    return nc_close(file) == NC_NOERR && seen;
}
#else
bool netcdf_sees(const char *path, const struct variable_info *info)
{
    (void)path;
    return info->made_by_netcdf;
}
#endif
