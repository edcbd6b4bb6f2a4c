/* A history file as climate models write it: hundreds of fields on the same two coordinates. HDF5
 * keeps a list of a coordinate's users among its attributes, which outgrows its place. */
#include "build_config.h"
#include "kernels/hazard/attempt.h"

#if HAVE_NETCDF
#include <netcdf.h>
#include <netcdf_par.h>
#include <stdio.h>
#include <string.h>

enum { FIELDS = 300, ATTRIBUTES = 6, POINTS_A_RANK = 16 };
/* netCDF numbers the variables in the order of their definition. */
enum { TIME_VARIABLE, X_VARIABLE, FIRST_FIELD };

#define NC_TRY(attempt, call)                                                            \
    do {                                                                                 \
        int code_ = (call);                                                              \
        if (code_ != NC_NOERR)                                                           \
            return FAIL((attempt)->problem, "%.*s: %s", (int)strcspn(#call, "("), #call, \
                        nc_strerror(code_));                                             \
    } while (0)

static float value_at(int variable, size_t point)
{
    return (float)(hazard_byte((int64_t)point) + 256 * variable);
}

static int define_coordinate(struct hazard_attempt *attempt, int file, const char *name,
                             size_t length, int *dimension)
{
    int variable;
    NC_TRY(attempt, nc_def_dim(file, name, length, dimension));
    NC_TRY(attempt, nc_def_var(file, name, NC_FLOAT, 1, dimension, &variable));
    for (int i = 0; i < ATTRIBUTES; i++) {
        char key[32];
        snprintf(key, sizeof key, "note%d", i);
        NC_TRY(attempt, nc_put_att_text(file, variable, key, strlen(name), name));
    }
    return 0;
}

static int define_variables(struct hazard_attempt *attempt, int file)
{
    int dimensions[2], variable;
    if (define_coordinate(attempt, file, "time", NC_UNLIMITED, &dimensions[0]) ||
        define_coordinate(attempt, file, "x", (size_t)attempt->ranks * POINTS_A_RANK,
                          &dimensions[1]))
        return -1;
    for (int i = 0; i < FIELDS; i++) {
        char name[32];
        snprintf(name, sizeof name, "field%d", i);
        NC_TRY(attempt, nc_def_var(file, name, NC_FLOAT, 2, dimensions, &variable));
    }
    NC_TRY(attempt, nc_enddef(file));
    return 0;
}

/* Defining the fields is the hazard, so values in a few of them will do. */
static const int filled[] = {X_VARIABLE, FIRST_FIELD, FIRST_FIELD + FIELDS - 1};

int write_coordinates(struct hazard_attempt *attempt)
{
    int file;
    NC_TRY(attempt,
           nc_create_par(attempt->path, NC_NETCDF4, attempt->comm, attempt->context->hints, &file));
    if (define_variables(attempt, file))
        return -1;
    size_t start[] = {0, (size_t)attempt->rank * POINTS_A_RANK}, count[] = {1, POINTS_A_RANK};
    for (size_t i = 0; i < sizeof filled / sizeof *filled; i++) {
        float values[POINTS_A_RANK];
        int skipped = filled[i] == X_VARIABLE;
        for (size_t point = 0; point < POINTS_A_RANK; point++)
            values[point] = value_at(filled[i], start[1] + point);
        NC_TRY(attempt, nc_var_par_access(file, filled[i], NC_COLLECTIVE));
        NC_TRY(attempt,
               nc_put_vara_float(file, filled[i], start + skipped, count + skipped, values));
    }
    NC_TRY(attempt, nc_close(file));
    return 0;
}

int check_coordinates(struct hazard_attempt *attempt)
{
    int file;
    NC_TRY(attempt, nc_open(attempt->path, NC_NOWRITE, &file));
    for (size_t i = 0; i < sizeof filled / sizeof *filled; i++) {
        for (size_t point = 0; point < (size_t)attempt->ranks * POINTS_A_RANK; point++) {
            size_t index[] = {0, point};
            float value;
            NC_TRY(attempt,
                   nc_get_var1_float(file, filled[i], index + (filled[i] == X_VARIABLE), &value));
            if (value != value_at(filled[i], point))
                problem_set(&attempt->context->wrong, STATUS_CORRUPT,
                            "variable %d has %g at point %zu, and not %g", filled[i], value, point,
                            value_at(filled[i], point));
        }
    }
    NC_TRY(attempt, nc_close(file));
    return 0;
}
#endif
