/* PnetCDF, writing CDF-5. It has no groups, so "g0/v0" is the variable "g0_v0". */
#include "build_config.h"
#include "kernels/api/api.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/datafile.h"

#if HAVE_PNETCDF
#include "kernels/model/datatype.h"

#include <limits.h>
#include <pnetcdf.h>
#include <stdlib.h>
#include <string.h>

#define PNC_TRY(problem, call)                                                \
    do {                                                                      \
        int code_ = (call);                                                   \
        if (code_ != NC_NOERR)                                                \
            return FAIL(problem, "%.*s: %s", (int)strcspn(#call, "("), #call, \
                        ncmpi_strerror(code_));                               \
    } while (0)

/* The boxes of a varn call, which an array's variables share. */
struct box_list {
    struct transfer made_for;
    int count;
    MPI_Offset **starts, **counts, *numbers;
};

struct pnetcdf_file {
    int *requests;
    size_t request_count;
    struct box_list boxes;
};

static int define_coordinate(struct array_file *file, const char *name, int dimension)
{
    int id;
    PNC_TRY(file->problem, ncmpi_def_var(file->id, name, NC_DOUBLE, 1, &dimension, &id));
    for (const char *const *pair = coordinate_attributes; *pair; pair += 2)
        PNC_TRY(file->problem,
                ncmpi_put_att_text(file->id, id, pair[0], (MPI_Offset)strlen(pair[1]), pair[1]));
    return 0;
}

static int define_dimensions(struct array_file *file, const struct stored_array *array, int *ids)
{
    struct file_extent extent = file_extent(array, NC_UNLIMITED, array->bounds.shape.size);
    for (int axis = 0; axis < extent.dims; axis++) {
        struct label name = dimension_name(array, axis);
        if (ncmpi_inq_dimid(file->id, name.text, &ids[axis]) == NC_NOERR)
            continue;
        PNC_TRY(file->problem,
                ncmpi_def_dim(file->id, name.text, extent.pnetcdf[axis], &ids[axis]));
        if (file->spec->coordinates && define_coordinate(file, name.text, ids[axis]))
            return -1;
    }
    return 0;
}

static int define_variable(struct array_file *file, struct variable *variable,
                           const int *dimensions)
{
    static const nc_type types[DTYPE_COUNT] = {NC_FLOAT, NC_DOUBLE, NC_BYTE,
                                               NC_SHORT, NC_INT,    NC_INT64};
    const struct stored_array *array = variable->array;
    int dims = array->bounds.shape.dims + (array->spec->records > 0);
    PNC_TRY(file->problem,
            ncmpi_def_var(file->id, variable_path(variable, "_").name, types[array->spec->dtype],
                          dims, dimensions, &variable->id));
    return variable_move_attributes(file, variable);
}

static int end_definitions(struct array_file *file, int64_t room)
{
    int64_t alignment = file->spec->alignment;
    if (alignment || room)
        PNC_TRY(file->problem, ncmpi__enddef(file->id, room, alignment, 0, alignment));
    else
        PNC_TRY(file->problem, ncmpi_enddef(file->id));
    return 0;
}

static int define_variables(struct array_file *file)
{
    const struct spec *spec = file->spec;
    int dimensions[MAX_DIMS + 1], old_fill;
    PNC_TRY(file->problem, ncmpi_set_fill(file->id, spec->fill ? NC_FILL : NC_NOFILL, &old_fill));
    for (int64_t i = 0; i < file->open_count; i++) {
        struct variable *variable = &file->variables[i];
        if (((i == 0 || variable->array != variable[-1].array) &&
             define_dimensions(file, variable->array, dimensions)) ||
            define_variable(file, variable, dimensions))
            return -1;
    }
    return end_definitions(file, spec->header_room);
}

static int pnetcdf_attribute(struct array_file *file, const struct variable *variable,
                             const char *name, char *text, size_t room)
{
    int id = variable ? variable->id : NC_GLOBAL;
    MPI_Offset length;
    if (!file->writing) {
        PNC_TRY(file->problem, ncmpi_inq_attlen(file->id, id, name, &length));
        if (length < (MPI_Offset)room)
            PNC_TRY(file->problem, ncmpi_get_att_text(file->id, id, name, text));
        return 0;
    }
    if (!variable)
        PNC_TRY(file->problem, ncmpi_redef(file->id));
    PNC_TRY(file->problem, ncmpi_put_att_text(file->id, id, name, (MPI_Offset)strlen(text), text));
    if (!variable && end_definitions(file, 0))
        return -1;
    if (!variable && !file->collective)
        PNC_TRY(file->problem, ncmpi_begin_indep_data(file->id));
    return 0;
}

/* Queued, since PnetCDF 1.15.0 hangs in a blocking call where a rank has nothing for a record. */
static int pnetcdf_coordinate(struct array_file *file, const char *name, int64_t start,
                              int64_t count, double *values)
{
    MPI_Offset first = start, length = count;
    int id, request, status;
    PNC_TRY(file->problem, ncmpi_inq_varid(file->id, name, &id));
    if (file->writing)
        PNC_TRY(file->problem,
                ncmpi_iput_vara_double(file->id, id, &first, &length, values, &request));
    else
        PNC_TRY(file->problem,
                ncmpi_iget_vara_double(file->id, id, &first, &length, values, &request));
    if (file->collective)
        PNC_TRY(file->problem, ncmpi_wait_all(file->id, 1, &request, &status));
    else
        PNC_TRY(file->problem, ncmpi_wait(file->id, 1, &request, &status));
    return status == NC_NOERR ? 0 : FAIL(file->problem, "ncmpi_wait: %s", ncmpi_strerror(status));
}

static int find_variables(struct array_file *file)
{
    for (int64_t i = 0; i < file->open_count; i++) {
        struct variable_name path = variable_path(&file->variables[i], "_");
        PNC_TRY(file->problem,
                ncmpi_inq_varid(file->id, file->source_name ? file->source_name : path.name,
                                &file->variables[i].id));
        if (variable_move_attributes(file, &file->variables[i]))
            return -1;
    }
    return 0;
}

static int hint_unless_given(MPI_Info hints, const char *key, const char *value,
                             struct problem *problem)
{
    int length, given;
    MPI_TRY(problem, MPI_Info_get_valuelen(hints, key, &length, &given));
    return given ? 0 : MPI_CHECK(problem, MPI_Info_set(hints, key, value));
}

/* From 1.15 on, PnetCDF bypasses MPI-IO and chooses a new file's striping. It is told not to only
 * where the case is about those. */
static int make_hints(const struct array_file *file, MPI_Info *hints)
{
    const struct spec *spec = file->spec;
    if (file->hints == MPI_INFO_NULL)
        MPI_TRY(file->problem, MPI_Info_create(hints));
    else
        MPI_TRY(file->problem, MPI_Info_dup(file->hints, hints));
    if (spec_steers_mpiio(spec) && hint_unless_given(*hints, "nc_driver", "mpiio", file->problem))
        return -1;
    return spec_sets_striping(spec)
               ? hint_unless_given(*hints, "file_striping", "inherit", file->problem)
               : 0;
}

/* Of the case's first file. */
static char driver_name[16];

static int note_driver(const struct array_file *file)
{
    MPI_Info used;
    int named = false;
    if (strverscmp(ncmpi_inq_libvers(), "1.15") >= 0) {
        PNC_TRY(file->problem, ncmpi_inq_file_info(file->id, &used));
        MPI_TRY(file->problem,
                MPI_Info_get(used, "nc_driver", sizeof driver_name - 1, driver_name, &named));
        MPI_TRY(file->problem, MPI_Info_free(&used));
    }
    if (!named)
        memcpy(driver_name, "mpiio", sizeof "mpiio");
    return 0;
}

static const char *driver(void)
{
    return *driver_name ? driver_name : NULL;
}

static int prepare(const struct spec *spec, struct problem *problem)
{
    (void)spec;
    (void)problem;
    *driver_name = '\0';
    return 0;
}

static int pnetcdf_open(struct array_file *file)
{
    file->handle = xcalloc(1, sizeof(struct pnetcdf_file));
    struct problem *problem = file->problem;
    MPI_Info hints;
    if (make_hints(file, &hints))
        return -1;
    if (file->found_records)
        PNC_TRY(problem, ncmpi_open(file->comm, file->path, NC_WRITE, hints, &file->id));
    else if (file->writing)
        PNC_TRY(problem, ncmpi_create(file->comm, file->path, NC_64BIT_DATA, hints, &file->id));
    else
        PNC_TRY(problem,
                ncmpi_open(file->comm, path_for_reading(file), NC_NOWRITE, hints, &file->id));
    MPI_TRY(problem, MPI_Info_free(&hints));
    if (!*driver_name && note_driver(file))
        return -1;
    if (file->writing && !file->found_records ? define_variables(file) : find_variables(file))
        return -1;
    if (!file->collective)
        PNC_TRY(problem, ncmpi_begin_indep_data(file->id));
    return 0;
}

/* PnetCDF fills fixed-size variables by itself, but records only on request. */
static int pnetcdf_add_record(struct array_file *file, int64_t record)
{
    if (!file->spec->fill)
        return 0;
    if (!file->collective)
        PNC_TRY(file->problem, ncmpi_end_indep_data(file->id));
    for (int64_t i = 0; i < file->open_count; i++)
        if (record < file->variables[i].array->spec->records)
            PNC_TRY(file->problem, ncmpi_fill_var_rec(file->id, file->variables[i].id, record));
    if (!file->collective)
        PNC_TRY(file->problem, ncmpi_begin_indep_data(file->id));
    return 0;
}

static int list_box(const struct box *box, int64_t offset, void *argument)
{
    (void)offset;
    struct box_list *list = argument;
    const struct stored_array *array = list->made_for.variable->array;
    struct file_extent start = file_extent(array, list->made_for.record, box->start);
    struct file_extent count = file_extent(array, 1, box->shape.size);
    size_t dims = (size_t)start.dims;
    MPI_Offset *numbers = list->numbers + 2 * dims * (size_t)list->count;
    list->starts[list->count] = memcpy(numbers, start.pnetcdf, dims * sizeof *numbers);
    list->counts[list->count++] = memcpy(numbers + dims, count.pnetcdf, dims * sizeof *numbers);
    return 0;
}

static int list_boxes(struct box_list *list, const struct transfer *transfer,
                      struct problem *problem)
{
    const struct region *region = &transfer->region, *listed = &list->made_for.region;
    if (region->runs == listed->runs && region->run_count == listed->run_count &&
        transfer->record == list->made_for.record)
        return 0;
    size_t count = (size_t)region_box_count(region), axes = (size_t)region->box.shape.dims + 1;
    if (count > INT_MAX)
        return FAIL(problem, "a varn call cannot have over 2^31 boxes");
    list->made_for = *transfer;
    list->count = 0;
    list->starts = xrealloc(list->starts, 2 * count, sizeof *list->starts);
    list->counts = list->starts + count;
    list->numbers = xrealloc(list->numbers, 2 * count * axes, sizeof *list->numbers);
    return region_visit(region, list_box, list);
}

/* Makes the call of a family, vara, vars or varn, that the file's access asks for. */
#define CALL(family, ...)                                                  \
    if (request && file->writing)                                          \
        PNC_TRY(file->problem, ncmpi_iput_##family(__VA_ARGS__, request)); \
    else if (request)                                                      \
        PNC_TRY(file->problem, ncmpi_iget_##family(__VA_ARGS__, request)); \
    else if (file->collective && file->writing)                            \
        PNC_TRY(file->problem, ncmpi_put_##family##_all(__VA_ARGS__));     \
    else if (file->collective)                                             \
        PNC_TRY(file->problem, ncmpi_get_##family##_all(__VA_ARGS__));     \
    else if (file->writing)                                                \
        PNC_TRY(file->problem, ncmpi_put_##family(__VA_ARGS__));           \
    else                                                                   \
        PNC_TRY(file->problem, ncmpi_get_##family(__VA_ARGS__))

static int pnetcdf_transfer(struct array_file *file, const struct transfer *transfer)
{
    struct pnetcdf_file *own = file->handle;
    const struct stored_array *array = transfer->variable->array;
    const struct box *box = &transfer->region.box;
    int id = transfer->variable->id;
    MPI_Offset count = region_elements(&transfer->region);
    /* The slabs of many variables lie side by side, and PnetCDF merges the requests. */
    bool queued = file->nonblocking || (array->regions == REGIONS_SLABS && file->open_count > 1);
    if (count == 0 && (queued || !file->collective))
        return 0;
    int *request = queued ? APPEND(own->requests, own->request_count) : NULL;
    /* A null type means that the buffer has the variable's own. */
    struct message memory = {.type = transfer->dtype == array->spec->dtype
                                         ? MPI_DATATYPE_NULL
                                         : dtype_mpi(transfer->dtype)};
    if (transfer_has_halo(transfer)) {
        if (message_of_box(box, &transfer->memory, transfer->dtype, &memory, file->problem))
            return -1;
        count = 1;
    }
    if (transfer->lattice) {
        CALL(vars, file->id, id,
             file_extent(array, transfer->record, transfer->lattice->start).pnetcdf,
             file_extent(array, 1, transfer->lattice->shape.size).pnetcdf,
             file_extent(array, 1, array->spec->stride.size).pnetcdf, transfer->values, count,
             memory.type);
    } else if (region_has_runs(&transfer->region)) {
        if (list_boxes(&own->boxes, transfer, file->problem))
            return -1;
        CALL(varn, file->id, id, own->boxes.count, own->boxes.starts, own->boxes.counts,
             transfer->values, count, memory.type);
    } else {
        CALL(vara, file->id, id, file_extent(array, transfer->record, box->start).pnetcdf,
             file_extent(array, 1, box->shape.size).pnetcdf, transfer->values, count, memory.type);
    }
    return message_free(&memory, file->problem);
}

static int pnetcdf_complete(struct array_file *file)
{
    struct pnetcdf_file *own = file->handle;
    if (!file->nonblocking && own->request_count == 0)
        return 0;
    int count = (int)own->request_count;
    int *statuses = xcalloc(own->request_count, sizeof *statuses);
    int code = file->collective ? ncmpi_wait_all(file->id, count, own->requests, statuses)
                                : ncmpi_wait(file->id, count, own->requests, statuses);
    for (int i = 0; code == NC_NOERR && i < count; i++)
        code = statuses[i];
    free(statuses);
    own->request_count = 0;
    return code == NC_NOERR ? 0 : FAIL(file->problem, "ncmpi_wait: %s", ncmpi_strerror(code));
}

static int pnetcdf_sync(struct array_file *file)
{
    PNC_TRY(file->problem, ncmpi_sync(file->id));
    return 0;
}

static int pnetcdf_close(struct array_file *file)
{
    struct pnetcdf_file *own = file->handle;
    PNC_TRY(file->problem, ncmpi_close(file->id));
    free(own->boxes.starts);
    free(own->boxes.numbers);
    free(own->requests);
    free(own);
    return 0;
}

static const struct file_ops ops = {.open = pnetcdf_open,
                                    .add_record = pnetcdf_add_record,
                                    .transfer = pnetcdf_transfer,
                                    .complete = pnetcdf_complete,
                                    .attribute = pnetcdf_attribute,
                                    .coordinate = pnetcdf_coordinate,
                                    .sync = pnetcdf_sync,
                                    .close = pnetcdf_close};

static void version(struct text *text)
{
    const char *full = ncmpi_inq_libvers();
    text_add_bytes(text, full, strcspn(full, " "));
}
#endif

const struct api api_pnetcdf = {
    .name = "pnetcdf",
    .extension = "nc",
    .flags = API_MPIIO | API_FILL | API_NONBLOCKING | API_CONVERTS | API_NETCDF | API_ATTRIBUTES |
             API_HEADER,
    .formats = FORMAT_CLASSIC,
#if HAVE_PNETCDF
    .ops = &ops,
    .version = version,
    .prepare = prepare,
    .driver = driver,
#endif
};
