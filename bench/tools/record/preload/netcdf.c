/* The entry points of netCDF-C and PnetCDF, whose calls have the same forms. */
#include "bench/tools/record/preload/intercept.h"
#include "build_config.h"

#if HAVE_NETCDF
#include <netcdf.h>
#include <netcdf_filter.h>
#endif
#if HAVE_PNETCDF
#include <pnetcdf.h>
#endif

#if HAVE_NETCDF || HAVE_PNETCDF
#include <string.h>

/* The arrays that follow the variable's id, and whether an MPI datatype follows the buffer. Above
 * them, the flags hold the type that the call's name gives to memory. */
enum {
    STARTS = FIRST_OWN_FLAG,
    COUNTS = FIRST_OWN_FLAG << 1,
    STRIDES = FIRST_OWN_FLAG << 2,
    MAPPED = FIRST_OWN_FLAG << 3,
    LISTS = FIRST_OWN_FLAG << 4,
    FLEXIBLE = FIRST_OWN_FLAG << 5,
    MEMORY_TYPE = FIRST_OWN_FLAG << 6,
};

/* size_t, ptrdiff_t and MPI_Offset all have 64 bits. */
typedef const int64_t *indexes;

struct request {
    const struct cached_variable *variable;
    int64_t boxes, shift;
    const indexes *starts, *counts; /* for each box; NULL means 0 and 1 on every axis */
    indexes stride;
};

/* NC_WRITE is 1 in both libraries. */
static bool is_read_only(const struct call *call, int mode)
{
    return strstr(call->entry->name, "_open") && !(mode & 1);
}

static bool list_request(struct listing *shared, void *argument)
{
    struct request *request = argument;
    struct listing listing = *shared; /* stays in registers over millions of boxes */
    int dims = request->variable->dims, shifted = request->variable->shift_axis;
    bool any = dims && request->boxes && request->starts && *request->starts;
    int64_t shift = request->shift = any ? request->starts[0][shifted] : 0;
    list_number(&listing, !request->boxes ? 0 : request->stride ? SLAB_STRIDED : SLAB_BOX);
    for (int64_t box = 0; dims && box < request->boxes; box++) {
        indexes start = request->starts ? request->starts[box] : NULL;
        indexes count = request->counts ? request->counts[box] : NULL;
        for (int axis = 0; axis < dims; axis++) {
            list_number(&listing, (start ? start[axis] : 0) - (axis == shifted ? shift : 0));
            list_number(&listing, count ? count[axis] : 1);
            if (request->stride) {
                list_number(&listing, request->stride[axis]);
                list_number(&listing, 1);
            }
        }
    }
    *shared = listing;
    return true;
}

static void note_request(const struct call *call, struct request *request, int64_t memory)
{
    int64_t region = note_region(list_request, request);
    note_transfer(call,
                  (struct transfer_facts){request->variable->id, region, request->shift, memory});
}

static int64_t element_of(nc_type type, size_t bytes)
{
    return ELEMENT(type == NC_FLOAT || type == NC_DOUBLE ? CLASS_REAL
                   : type <= NC_UINT64                   ? CLASS_INTEGER
                                                         : CLASS_OTHER,
                   bytes);
}

/* The forms for text and strings have no type before the length. */
static void attribute_put(struct call *call)
{
    bool typeless = strstr(call->entry->name, "_text") || strstr(call->entry->name, "_string");
    int64_t length = ARGUMENT(int64_t, typeless ? 3 : 4);
    int64_t size = element_bytes(call->flags / MEMORY_TYPE);
    call->attribute_bytes = length * (size ? size : 1);
}

static bool failed(const struct call *call)
{
    /* Values out of range were still moved. */
    return (int)call->result != NC_NOERR && (int)call->result != NC_ERANGE;
}

/* clang-format off */
#define IN_MEMORY(class, type) (ELEMENT(class, sizeof(type)) * MEMORY_TYPE)
#define EACH_TYPE(ROW, head, tail, role, how, describe) \
    ROW(head##_text##tail, role, (how) | IN_MEMORY(CLASS_INTEGER, char), describe) \
    ROW(head##_schar##tail, role, (how) | IN_MEMORY(CLASS_INTEGER, char), describe) \
    ROW(head##_uchar##tail, role, (how) | IN_MEMORY(CLASS_INTEGER, char), describe) \
    ROW(head##_short##tail, role, (how) | IN_MEMORY(CLASS_INTEGER, short), describe) \
    ROW(head##_ushort##tail, role, (how) | IN_MEMORY(CLASS_INTEGER, short), describe) \
    ROW(head##_int##tail, role, (how) | IN_MEMORY(CLASS_INTEGER, int), describe) \
    ROW(head##_uint##tail, role, (how) | IN_MEMORY(CLASS_INTEGER, int), describe) \
    ROW(head##_long##tail, role, (how) | IN_MEMORY(CLASS_INTEGER, long), describe) \
    ROW(head##_longlong##tail, role, (how) | IN_MEMORY(CLASS_INTEGER, long long), describe) \
    ROW(head##_ulonglong##tail, role, (how) | IN_MEMORY(CLASS_INTEGER, long long), describe) \
    ROW(head##_float##tail, role, (how) | IN_MEMORY(CLASS_REAL, float), describe) \
    ROW(head##_double##tail, role, (how) | IN_MEMORY(CLASS_REAL, double), describe)
#define EACH_FORM(TYPES, head, tail, how, describe) \
    TYPES(head##_var, tail, ROLE_MOVE, how, describe) \
    TYPES(head##_var1, tail, ROLE_MOVE, (how) | STARTS, describe) \
    TYPES(head##_vara, tail, ROLE_MOVE, (how) | STARTS | COUNTS, describe) \
    TYPES(head##_vars, tail, ROLE_MOVE, (how) | STARTS | COUNTS | STRIDES, describe) \
    TYPES(head##_varm, tail, ROLE_MOVE, (how) | STARTS | COUNTS | STRIDES | MAPPED, describe)
/* clang-format on */
#endif

#if HAVE_NETCDF
static const struct library netcdf;

enum { GROUP_BITS = 16, MOST_UNLIMITED = 1024, MOST_FILTERS = 32, HDF5_SHUFFLE = 2 };

static struct open_file *netcdf_file_of(const struct call *call)
{
    return file_find(&netcdf, ARGUMENT(int, 0) >> GROUP_BITS);
}

/* An opening's row has the place of the new id among the arguments, in the flags. */
static void netcdf_opened(struct call *call)
{
    int id = *ARGUMENT(int *, call->flags / MEMORY_TYPE), format = NC_FORMAT_NETCDF4;
    ASK(nc_inq_format)(id, &format);
    bool classic = format != NC_FORMAT_NETCDF4 && format != NC_FORMAT_NETCDF4_CLASSIC;
    call->file->api = classic ? NOTED_PNETCDF : NOTED_NETCDF;
    call->file->read_only = is_read_only(call, ARGUMENT(int, 1));
    note_open(call, id >> GROUP_BITS);
}

static bool is_unlimited(int group, int dimension)
{
    int count, ids[MOST_UNLIMITED];
    do {
        if (ASK(nc_inq_unlimdims)(group, &count, NULL) || count > MOST_UNLIMITED ||
            ASK(nc_inq_unlimdims)(group, &count, ids))
            return !ASK(nc_inq_unlimdim)(group, ids) && *ids == dimension;
        while (count--)
            if (ids[count] == dimension)
                return true;
    } while (ASK(nc_inq_grp_parent)(group, &group) == NC_NOERR);
    return false;
}

/* netCDF-4 finds the length of an unlimited dimension collectively, so that is not asked for: it
 * follows from the elements that the call moved. */
static bool netcdf_shape(const struct open_file *file, int group, int id,
                         struct variable_facts *facts)
{
    int dimensions[NOTES_MAX_DIMS];
    int64_t rest = under_way.elements;
    if (ASK(nc_inq_varndims)(group, id, &facts->dims) || facts->dims > NOTES_MAX_DIMS ||
        ASK(nc_inq_vardimid)(group, id, dimensions))
        return false;
    bool collective = file->parallel && file->api == NOTED_NETCDF;
    facts->unlimited_axis = -1;
    for (int axis = facts->dims - 1; axis >= 0; axis--) {
        size_t length = 1;
        bool unlimited = is_unlimited(group, dimensions[axis]);
        if (unlimited)
            facts->unlimited_axis = axis;
        if (!(unlimited && collective))
            ASK(nc_inq_dimlen)(group, dimensions[axis], &length);
        facts->size[axis] = (int64_t)length;
        rest /= length ? (int64_t)length : 1;
    }
    if (collective && facts->unlimited_axis >= 0)
        facts->size[facts->unlimited_axis] = rest;
    return true;
}

static void note_netcdf_filters(int group, int id, const struct cached_variable *variable)
{
    unsigned filters[MOST_FILTERS], values[MOST_FILTER_VALUES];
    size_t count = 0, length;
    int shuffle = 0;
    if (!ASK(nc_inq_var_deflate)(group, id, &shuffle, NULL, NULL) && shuffle)
        note_filter(variable, HDF5_SHUFFLE, NULL, 0);
    if (ASK(nc_inq_var_filter_ids)(group, id, &count, NULL) || count > MOST_FILTERS ||
        ASK(nc_inq_var_filter_ids)(group, id, &count, filters))
        return;
    for (size_t i = 0; i < count; i++)
        if (!ASK(nc_inq_var_filter_info)(group, id, filters[i], &length, NULL) &&
            length <= MOST_FILTER_VALUES &&
            !ASK(nc_inq_var_filter_info)(group, id, filters[i], &length, values))
            note_filter(variable, filters[i], values, length);
}

static void note_netcdf_variable(const struct open_file *file, int group, int id,
                                 struct cached_variable *variable)
{
    char name[NC_MAX_NAME + 1];
    struct variable_facts facts = {.name = name, .group = group % (1 << GROUP_BITS)};
    size_t bytes, chunk[NOTES_MAX_DIMS];
    int type, class = 0, storage = NC_CONTIGUOUS, no_fill = true;
    if (!netcdf_shape(file, group, id, &facts) ||
        ASK(nc_inq_var)(group, id, name, &type, NULL, NULL, NULL) ||
        ASK(nc_inq_type)(group, type, NULL, &bytes))
        return;
    if (type > NC_STRING)
        ASK(nc_inq_user_type)(group, type, NULL, NULL, NULL, NULL, &class);
    bool varying = type == NC_STRING || class == NC_VLEN;
    facts.element = varying ? ELEMENT(CLASS_VARYING, bytes) : element_of(type, bytes);
    ASK(nc_inq_var_fill)(group, id, &no_fill, NULL);
    facts.fill = !no_fill;
    if (file->api == NOTED_NETCDF) {
        facts.is_coordinate =
            facts.dims == 1 && ASK(nc_inq_dimid)(group, name, &(int){0}) == NC_NOERR;
        ASK(nc_inq_var_chunking)(group, id, &storage, chunk);
#ifdef NC_QUANTIZE_BITGROOM
        ASK(nc_inq_var_quantize)(group, id, &facts.quantize_mode, &facts.quantize_digits);
#endif
    }
    for (int axis = 0; storage == NC_CHUNKED && axis < facts.dims; axis++)
        facts.chunk[axis] = (int64_t)chunk[axis];
    note_variable(variable, &facts);
    if (file->api == NOTED_NETCDF)
        note_netcdf_filters(group, id, variable);
}

static bool lacks_counts(const struct call *call)
{
    return !(call->flags & STARTS) || (call->flags & COUNTS && !call->arguments[3]);
}

static void netcdf_before(struct call *call)
{
    under_way.wants_elements = call->entry->role == ROLE_MOVE && lacks_counts(call);
}

static void netcdf_moved(struct call *call)
{
    int group = ARGUMENT(int, 0), id = ARGUMENT(int, 1);
    struct cached_variable *variable = variable_find(call->file, (word)group << 32 | id);
    if (!variable->id)
        note_netcdf_variable(call->file, group, id, variable);
    indexes start = call->flags & STARTS ? ARGUMENT(indexes, 2) : NULL;
    indexes count = call->flags & COUNTS ? ARGUMENT(indexes, 3) : NULL;
    struct request request = {
        variable, 1, 0, &start, &count, call->flags & STRIDES ? ARGUMENT(indexes, 4) : NULL};
    struct variable_facts whole;
    if (lacks_counts(call) && netcdf_shape(call->file, group, id, &whole)) {
        for (int axis = 0; start && axis < whole.dims; axis++)
            whole.size[axis] -= whole.size[axis] > start[axis] ? start[axis] : 0;
        count = whole.size;
    }
    call->flags |= under_way.collective ? CALL_COLLECTIVE : 0;
    if (variable->id)
        note_request(call, &request, call->flags / MEMORY_TYPE);
}

static const struct library netcdf = {.marker = "nc_inq_libvers",
                                      .open_flag = OPEN_FOR_NETCDF,
                                      .failed = failed,
                                      .file_before = netcdf_file_of,
                                      .file_of = netcdf_file_of,
                                      .before = netcdf_before};

/* clang-format off */
#define NC(name, ...) ENTRY(netcdf, name, __VA_ARGS__)
#define NC_OPEN(name, id_at) NC(name, ROLE_OPEN, (id_at) * MEMORY_TYPE, netcdf_opened)
#define NC_TYPES(head, tail, role, how, describe) \
    EACH_TYPE(NC, head, tail, role, how, describe) \
    NC(head, role, how, describe) \
    NC(head##_ubyte, role, how, describe) \
    NC(head##_string, role, how, describe)

NC_OPEN(nc_create, 2)
NC_OPEN(nc_open, 2)
NC_OPEN(nc__create, 4)
NC_OPEN(nc__open, 3)
NC_OPEN(nc_create_par, 4)
NC_OPEN(nc_open_par, 4)
NC_OPEN(nc_create_par_fortran, 4)
NC_OPEN(nc_open_par_fortran, 4)
NC(nc_close, ROLE_CLOSE)
NC(nc_abort, ROLE_CLOSE)
NC(nc_sync, ROLE_SYNC)
NC(nc_def_var, ROLE_DEFINE)
NC(nc_def_dim, ROLE_OTHER)
NC(nc_def_grp, ROLE_OTHER)
NC(nc_enddef, ROLE_OTHER)
NC(nc__enddef, ROLE_OTHER)
NC(nc_redef, ROLE_OTHER)
NC(nc_var_par_access, ROLE_OTHER)
NC_TYPES(nc_put_att, , ROLE_ATTRIBUTE, 0, attribute_put)
EACH_FORM(NC_TYPES, nc_put, , CALL_WRITES, netcdf_moved)
EACH_FORM(NC_TYPES, nc_get, , 0, netcdf_moved)
/* clang-format on */
#endif

#if HAVE_PNETCDF
static const struct library pnetcdf;

static struct open_file *pnetcdf_file_of(const struct call *call)
{
    return file_find(&pnetcdf, ARGUMENT(int, 0));
}

static void pnetcdf_opening(const struct call *call)
{
    if (call->entry->role == ROLE_OPEN)
        remember_opening(ARGUMENT(MPI_Comm, 0), ARGUMENT(MPI_Info, 3));
}

static void pnetcdf_before(struct call *call)
{
    pnetcdf_opening(call);
}

static void pnetcdf_opened(struct call *call)
{
    call->file->api = NOTED_PNETCDF;
    call->file->read_only = is_read_only(call, ARGUMENT(int, 2));
    note_open(call, *ARGUMENT(int *, 4));
}

static bool pnetcdf_shape(int file, int id, struct variable_facts *facts)
{
    int dimensions[NOTES_MAX_DIMS], unlimited;
    if (ASK(ncmpi_inq_varndims)(file, id, &facts->dims) || facts->dims > NOTES_MAX_DIMS ||
        ASK(ncmpi_inq_vardimid)(file, id, dimensions) || ASK(ncmpi_inq_unlimdim)(file, &unlimited))
        return false;
    facts->unlimited_axis = facts->dims && *dimensions == unlimited ? 0 : -1;
    for (int axis = 0; axis < facts->dims; axis++) {
        MPI_Offset length = 0;
        ASK(ncmpi_inq_dimlen)(file, dimensions[axis], &length);
        facts->size[axis] = length;
    }
    return true;
}

static const struct cached_variable *pnetcdf_variable(const struct open_file *open, int id)
{
    static const size_t bytes[] = {[NC_BYTE] = 1,  [NC_CHAR] = 1,   [NC_SHORT] = 2, [NC_INT] = 4,
                                   [NC_FLOAT] = 4, [NC_DOUBLE] = 8, [NC_UBYTE] = 1, [NC_USHORT] = 2,
                                   [NC_UINT] = 4,  [NC_INT64] = 8,  [NC_UINT64] = 8};
    struct cached_variable *variable = variable_find(open, id);
    if (variable->id)
        return variable;
    char name[NC_MAX_NAME + 1];
    struct variable_facts facts = {.name = name};
    int file = (int)open->handle, type, no_fill = true;
    if (!pnetcdf_shape(file, id, &facts) ||
        ASK(ncmpi_inq_var)(file, id, name, &type, NULL, NULL, NULL) || type > NC_UINT64)
        return NULL;
    ASK(ncmpi_inq_var_fill)(file, id, &no_fill, NULL);
    facts.fill = !no_fill;
    facts.element = element_of(type, bytes[type]);
    note_variable(variable, &facts);
    return variable;
}

/* `given` are the call's arguments for one variable, from the first array on. */
static void note_pnetcdf_request(const struct call *call, int id, const word *given)
{
    unsigned flags = call->flags;
    struct request request = {.variable = pnetcdf_variable(call->file, id), .boxes = 1};
    struct variable_facts whole;
    indexes start = flags & STARTS ? (indexes)*given++ : NULL;
    indexes count = flags & COUNTS ? (indexes)*given++ : NULL;
    request.stride = flags & STRIDES ? (indexes)*given++ : NULL;
    request.starts = &start;
    request.counts = &count;
    given += flags & MAPPED ? 1 : 0;
    if (flags & LISTS) {
        request.boxes = (int)*given++;
        request.starts = (const indexes *)*given++;
        request.counts = (const indexes *)*given++;
    } else if (!(flags & STARTS) && pnetcdf_shape((int)call->file->handle, id, &whole)) {
        count = whole.size;
    }
    /* With MPI_DATATYPE_NULL, which must not be asked about, memory has the file's type. */
    int64_t memory = flags / MEMORY_TYPE;
    MPI_Datatype type = flags & FLEXIBLE ? (MPI_Datatype)given[2] : 0;
    if (type && !datatype_is_null(type)) {
        memory = datatype_element(type);
        request.boxes = given[1] ? request.boxes : 0;
    }
    if (request.variable)
        note_request(call, &request, memory);
}

static void pnetcdf_moved(struct call *call)
{
    note_pnetcdf_request(call, ARGUMENT(int, 1), call->arguments + 2);
}

/* Each argument is an array with an entry for each variable. */
static void pnetcdf_moved_several(struct call *call)
{
    int arrays = __builtin_popcount(call->flags & (STARTS | COUNTS | STRIDES | MAPPED));
    call->flags |= CALL_QUEUED;
    for (int i = 0; i < ARGUMENT(int, 1); i++) {
        word given[7] = {0};
        for (int at = 0; at < arrays; at++)
            given[at] = call->arguments[3 + at] ? ARGUMENT(const word *, 3 + at)[i] : 0;
        if (call->flags & FLEXIBLE) {
            given[arrays + 1] = (word)ARGUMENT(const MPI_Offset *, 4 + arrays)[i];
            given[arrays + 2] = (word)ARGUMENT(const MPI_Datatype *, 5 + arrays)[i];
        }
        note_pnetcdf_request(call, ARGUMENT(const int *, 2)[i], given);
    }
    note_step(call, ROLE_WAIT, call->flags & CALL_COLLECTIVE, 0, 0);
}

/* Such a datatype may reach into other variables, so only its bytes are noted. */
static void pnetcdf_moved_by_datatype(struct call *call)
{
    const struct cached_variable *variable = pnetcdf_variable(call->file, ARGUMENT(int, 1));
    MPI_Datatype type = ARGUMENT(MPI_Datatype, 2);
    if (variable && !datatype_is_null(type))
        note_transfer(call, (struct transfer_facts){variable->id, .bytes = datatype_bytes(type)});
}

static const struct library pnetcdf = {.marker = "ncmpi_inq_libvers",
                                       .path_at = 1,
                                       .failed = failed,
                                       .file_before = pnetcdf_file_of,
                                       .file_of = pnetcdf_file_of,
                                       .before = pnetcdf_before,
                                       .inside = pnetcdf_opening};

/* clang-format off */
#define PNC(name, ...) ENTRY(pnetcdf, name, __VA_ARGS__)
#define PNC_TYPES(head, tail, role, how, describe) \
    EACH_TYPE(PNC, head, tail, role, how, describe) \
    PNC(head##tail, role, (how) | FLEXIBLE, describe)
#define PNC_FORMS(head, tail, how) \
    EACH_FORM(PNC_TYPES, head, tail, how, pnetcdf_moved) \
    PNC_TYPES(head##_varn, tail, ROLE_MOVE, (how) | LISTS, pnetcdf_moved)
#define PNC_MOVES(verb, way) \
    PNC_FORMS(ncmpi_##verb, , way) \
    PNC_FORMS(ncmpi_##verb, _all, (way) | CALL_COLLECTIVE) \
    PNC_FORMS(ncmpi_i##verb, , (way) | CALL_QUEUED) \
    EACH_FORM(PNC_TYPES, ncmpi_m##verb, , way, pnetcdf_moved_several) \
    EACH_FORM(PNC_TYPES, ncmpi_m##verb, _all, (way) | CALL_COLLECTIVE, pnetcdf_moved_several) \
    PNC(ncmpi_##verb##_vard, ROLE_MOVE, way, pnetcdf_moved_by_datatype) \
    PNC(ncmpi_##verb##_vard_all, ROLE_MOVE, (way) | CALL_COLLECTIVE, pnetcdf_moved_by_datatype)

PNC(ncmpi_create, ROLE_OPEN, 0, pnetcdf_opened)
PNC(ncmpi_open, ROLE_OPEN, 0, pnetcdf_opened)
PNC(ncmpi_close, ROLE_CLOSE)
PNC(ncmpi_abort, ROLE_CLOSE)
PNC(ncmpi_sync, ROLE_SYNC)
PNC(ncmpi_wait, ROLE_WAIT)
PNC(ncmpi_wait_all, ROLE_WAIT, CALL_COLLECTIVE)
PNC(ncmpi_def_var, ROLE_DEFINE)
PNC(ncmpi_def_dim, ROLE_OTHER)
PNC(ncmpi_enddef, ROLE_OTHER)
PNC(ncmpi__enddef, ROLE_OTHER)
PNC(ncmpi_redef, ROLE_OTHER)
PNC(ncmpi_flush, ROLE_OTHER)
PNC(ncmpi_sync_numrecs, ROLE_OTHER)
PNC(ncmpi_fill_var_rec, ROLE_OTHER)
PNC(ncmpi_begin_indep_data, ROLE_OTHER)
PNC(ncmpi_end_indep_data, ROLE_OTHER)
PNC_TYPES(ncmpi_put_att, , ROLE_ATTRIBUTE, 0, attribute_put)
PNC_MOVES(put, CALL_WRITES)
PNC_MOVES(get, 0)
PNC_FORMS(ncmpi_bput, , CALL_WRITES | CALL_QUEUED)
#endif
