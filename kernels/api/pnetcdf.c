/* PnetCDF, writing CDF-5. It has no groups, so "g0/v0" is the variable "g0_v0". */
#include "build_config.h"
#include "kernels/api/api.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/datafile.h"

#if HAVE_PNETCDF
#include <pnetcdf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PNC_TRY(problem, call)                                                \
    do {                                                                      \
        int code_ = (call);                                                   \
        if (code_ != NC_NOERR)                                                \
            return FAIL(problem, "%.*s: %s", (int)strcspn(#call, "("), #call, \
                        ncmpi_strerror(code_));                               \
    } while (0)

struct pnetcdf_array {
    int variable;
    int64_t records_filled;
};

struct pnetcdf_file {
    int handle;
    struct pnetcdf_array *arrays;
    int *requests;
    size_t request_count;
};

struct pnetcdf_extent {
    int dims;
    MPI_Offset size[MAX_DIMS + 1];
};

struct flat_name {
    char text[2 * sizeof(struct array_name)];
};

static struct pnetcdf_extent pnetcdf_extent(const struct array_file *file, int64_t record_axis,
                                            const int64_t *axes)
{
    struct file_extent extent = file_extent(file, record_axis, axes);
    struct pnetcdf_extent converted = {.dims = extent.dims};
    for (int axis = 0; axis < extent.dims; axis++)
        converted.size[axis] = extent.size[axis];
    return converted;
}

static struct flat_name flat_name(const struct array_file *file, int64_t array)
{
    struct array_name name = array_name(file->spec, array);
    struct flat_name flat;
    snprintf(flat.text, sizeof flat.text, "%s%s%s", name.group_name, name.group < 0 ? "" : "_",
             name.name);
    return flat;
}

static int define_arrays(struct array_file *file)
{
    static const nc_type types[] = {NC_FLOAT, NC_DOUBLE, NC_BYTE, NC_SHORT,
                                    NC_INT,   NC_INT64,  NC_NAT};
    struct pnetcdf_file *own = file->handle;
    const struct spec *spec = file->spec;
    struct pnetcdf_extent extent = pnetcdf_extent(file, NC_UNLIMITED, file->shape.size);
    int dimensions[MAX_DIMS + 1], old_fill, first = extent.dims - file->shape.dims;
    PNC_TRY(file->problem,
            ncmpi_set_fill(own->handle, spec->fill ? NC_FILL : NC_NOFILL, &old_fill));
    for (int axis = 0; axis < extent.dims; axis++) {
        char name[] = {'d', (char)('0' + axis - first), '\0'};
        PNC_TRY(file->problem, ncmpi_def_dim(own->handle, axis < first ? "record" : name,
                                             extent.size[axis], &dimensions[axis]));
    }
    for (int64_t i = 0; i < file->arrays; i++)
        PNC_TRY(file->problem,
                ncmpi_def_var(own->handle, flat_name(file, i).text, types[spec->dtype], extent.dims,
                              dimensions, &own->arrays[i].variable));
    if (spec->alignment)
        PNC_TRY(file->problem, ncmpi__enddef(own->handle, 0, spec->alignment, 0, spec->alignment));
    else
        PNC_TRY(file->problem, ncmpi_enddef(own->handle));
    return 0;
}

static int find_arrays(struct array_file *file)
{
    struct pnetcdf_file *own = file->handle;
    for (int64_t i = 0; i < file->arrays; i++) {
        struct flat_name name = flat_name(file, i);
        PNC_TRY(file->problem,
                ncmpi_inq_varid(own->handle, file->variable ? file->variable : name.text,
                                &own->arrays[i].variable));
    }
    return 0;
}

/* From 1.15 on, PnetCDF bypasses the MPI-IO that the case is about, unless told otherwise. */
static int make_hints(const struct array_file *file, MPI_Info *hints)
{
    int length, given;
    if (file->hints == MPI_INFO_NULL)
        MPI_TRY(file->problem, MPI_Info_create(hints));
    else
        MPI_TRY(file->problem, MPI_Info_dup(file->hints, hints));
    MPI_TRY(file->problem, MPI_Info_get_valuelen(*hints, "nc_driver", &length, &given));
    if (!given)
        MPI_TRY(file->problem, MPI_Info_set(*hints, "nc_driver", "mpiio"));
    return 0;
}

static int pnetcdf_open(struct array_file *file)
{
    struct pnetcdf_file *own = file->handle = xcalloc(1, sizeof *own);
    struct problem *problem = file->problem;
    own->arrays = xcalloc((size_t)file->arrays, sizeof *own->arrays);
    MPI_Info hints;
    if (make_hints(file, &hints))
        return -1;
    if (file->writing)
        PNC_TRY(problem, ncmpi_create(file->comm, file->path, NC_64BIT_DATA, hints, &own->handle));
    else
        PNC_TRY(problem,
                ncmpi_open(file->comm, path_for_reading(file), NC_NOWRITE, hints, &own->handle));
    MPI_TRY(problem, MPI_Info_free(&hints));
    if (file->writing ? define_arrays(file) : find_arrays(file))
        return -1;
    if (!file->collective)
        PNC_TRY(problem, ncmpi_begin_indep_data(own->handle));
    return 0;
}

/* PnetCDF fills fixed-size variables by itself, but records only on request. */
static int fill_record(struct array_file *file, struct instance instance)
{
    const struct pnetcdf_file *own = file->handle;
    struct pnetcdf_array *array = &own->arrays[instance.array];
    if (array->records_filled > instance.record)
        return 0;
    array->records_filled = instance.record + 1;
    if (!file->collective)
        PNC_TRY(file->problem, ncmpi_end_indep_data(own->handle));
    PNC_TRY(file->problem, ncmpi_fill_var_rec(own->handle, array->variable, instance.record));
    if (!file->collective)
        PNC_TRY(file->problem, ncmpi_begin_indep_data(own->handle));
    return 0;
}

static int pnetcdf_transfer(struct array_file *file, const struct transfer *transfer)
{
    struct pnetcdf_file *own = file->handle;
    struct problem *problem = file->problem;
    if (file->writing && file->spec->fill && file->spec->records &&
        fill_record(file, transfer->instance))
        return -1;
    struct pnetcdf_extent start =
        pnetcdf_extent(file, transfer->instance.record, transfer->box.start);
    struct pnetcdf_extent count = pnetcdf_extent(file, 1, transfer->box.shape.size);
    /* A null type means: the buffer has the variable's own. */
#define SELECTION                                                                        \
    own->handle, own->arrays[transfer->instance.array].variable, start.size, count.size, \
        transfer->values, 0, MPI_DATATYPE_NULL
    int *request = file->nonblocking ? APPEND(own->requests, own->request_count) : NULL;
    if (request && file->writing)
        PNC_TRY(problem, ncmpi_iput_vara(SELECTION, request));
    else if (request)
        PNC_TRY(problem, ncmpi_iget_vara(SELECTION, request));
    else if (file->collective && file->writing)
        PNC_TRY(problem, ncmpi_put_vara_all(SELECTION));
    else if (file->collective)
        PNC_TRY(problem, ncmpi_get_vara_all(SELECTION));
    else if (file->writing)
        PNC_TRY(problem, ncmpi_put_vara(SELECTION));
    else
        PNC_TRY(problem, ncmpi_get_vara(SELECTION));
#undef SELECTION
    return 0;
}

static int pnetcdf_complete(struct array_file *file)
{
    struct pnetcdf_file *own = file->handle;
    if (!file->nonblocking)
        return 0;
    int count = (int)own->request_count;
    int *statuses = xcalloc(own->request_count, sizeof *statuses);
    int code = file->collective ? ncmpi_wait_all(own->handle, count, own->requests, statuses)
                                : ncmpi_wait(own->handle, count, own->requests, statuses);
    for (int i = 0; code == NC_NOERR && i < count; i++)
        code = statuses[i];
    free(statuses);
    own->request_count = 0;
    return code == NC_NOERR ? 0 : FAIL(file->problem, "ncmpi_wait: %s", ncmpi_strerror(code));
}

static int pnetcdf_sync(struct array_file *file)
{
    const struct pnetcdf_file *own = file->handle;
    PNC_TRY(file->problem, ncmpi_sync(own->handle));
    return 0;
}

static int pnetcdf_close(struct array_file *file)
{
    struct pnetcdf_file *own = file->handle;
    PNC_TRY(file->problem, ncmpi_close(own->handle));
    free(own->arrays);
    free(own->requests);
    free(own);
    return 0;
}

static const struct file_ops *choose_ops(const struct array_file *file)
{
    static const struct file_ops ops = {.open = pnetcdf_open,
                                        .transfer = pnetcdf_transfer,
                                        .complete = pnetcdf_complete,
                                        .sync = pnetcdf_sync,
                                        .close = pnetcdf_close};
    (void)file;
    return &ops;
}

static void version(struct text *text)
{
    const char *full = ncmpi_inq_libvers();
    text_add_bytes(text, full, strcspn(full, " "));
}
#endif

const struct api api_pnetcdf = {
    .name = "pnetcdf",
    .extension = "nc",
    .flags = API_MPIIO | API_FILL | API_NONBLOCKING,
    .formats = FORMAT_CLASSIC,
#if HAVE_PNETCDF
    .ops = choose_ops,
    .version = version,
#endif
};
