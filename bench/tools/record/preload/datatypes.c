#include "bench/tools/record/preload/datatypes.h"

#include "bench/tools/record/notes.h"
#include "bench/tools/record/type_constants.h"
#include "kernels/base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { KNOWN_HANDLES = 4096, HEAD = 5, DEEPEST_TYPE = 60 };

/* Slots are taken in turn, and a definition is used again until half of them have been. That leaves
 * the other half for the parts of one type. */
static int64_t definitions;
static struct known_definition {
    uint64_t hash;
    int64_t number; /* from 1 */
} by_hash[CALLS_TYPES];
static struct known_handle {
    _Atomic word handle;
    int64_t number, size;
} by_handle[KNOWN_HANDLES];

/* The constructor's arguments, as the classic MPI_Type_get_contents orders them. */
struct type_contents {
    int combiner;
    size_t argument_count, part_count;
    int64_t *numbers; /* HEAD that are free, the arguments, and room for a slot for each part */
    MPI_Datatype *parts;
};

struct envelope {
    MPI_Count integers, addresses, large, parts;
    int combiner;
};

static bool read_envelope(MPI_Datatype type, struct envelope *is)
{
#if MPI_VERSION >= 4
    /* The older call is fatal for a type that was made with large counts. */
    return !MPI(Type_get_envelope_c)(type, &is->integers, &is->addresses, &is->large, &is->parts,
                                     &is->combiner);
#else
    int integers = 0, addresses = 0, parts = 0, combiner = 0;
    int error = MPI(Type_get_envelope)(type, &integers, &addresses, &parts, &combiner);
    *is = (struct envelope){integers, addresses, 0, parts, combiner};
    return !error;
#endif
}

static bool read_arguments(MPI_Datatype type, const struct envelope *has, struct type_contents *is)
{
    MPI_Count *large = malloc((is->argument_count + 1) * sizeof *large);
    if (!large)
        return false;
    MPI_Aint *addresses = (MPI_Aint *)(large + has->large);
    int *integers = (int *)(addresses + has->addresses);
#if MPI_VERSION >= 4
    int error = MPI(Type_get_contents_c)(type, has->integers, has->addresses, has->large,
                                         has->parts, integers, addresses, large, is->parts);
#else
    int error = MPI(Type_get_contents)(type, (int)has->integers, (int)has->addresses,
                                       (int)has->parts, integers, addresses, is->parts);
#endif
    /* Large counts stand where the classic form has the same numbers as integers. */
    MPI_Count before = !has->large                              ? 0
                       : has->combiner == MPI_COMBINER_SUBARRAY ? 1
                       : has->combiner == MPI_COMBINER_DARRAY   ? 3
                                                                : 0;
    int64_t *next = is->numbers + HEAD;
    for (MPI_Count i = 0; !error && i < has->integers + has->large; i++)
        *next++ = i < before                ? integers[i]
                  : i < before + has->large ? large[i - before]
                                            : integers[i - has->large];
    for (MPI_Count i = 0; !error && i < has->addresses; i++)
        *next++ = addresses[i];
    free(large);
    return !error;
}

/* Free them also after a failure. A basic type has no parts, and neither has an empty structure. */
static bool read_contents(MPI_Datatype type, struct type_contents *is)
{
    struct envelope has = {0};
    *is = (struct type_contents){MPI_COMBINER_NAMED};
    if (!read_envelope(type, &has))
        return false;
    size_t count = has.parts ? (size_t)(has.integers + has.addresses + has.large) : 0;
    is->numbers = malloc((HEAD + 1 + count + (size_t)has.parts) * sizeof *is->numbers);
    if (!is->numbers || !has.parts)
        return is->numbers;
    is->combiner = has.combiner;
    is->argument_count = count;
    is->parts = malloc((size_t)has.parts * sizeof(MPI_Datatype));
    if (!is->parts || !read_arguments(type, &has, is))
        return false;
    is->part_count = (size_t)has.parts;
    return true;
}

static bool is_derived(MPI_Datatype type)
{
    struct envelope has = {0};
    return read_envelope(type, &has) && (has.parts || has.combiner == MPI_COMBINER_STRUCT);
}

static void free_contents(struct type_contents *is)
{
    for (size_t i = 0; i < is->part_count; i++)
        if (is_derived(is->parts[i]))
            MPI(Type_free)(&is->parts[i]);
    free(is->parts);
    free(is->numbers);
}

bool datatype_is_null(MPI_Datatype type)
{
    return !type || type == NO_DATATYPE;
}

int64_t datatype_bytes(MPI_Datatype type)
{
    MPI_Count bytes = 0;
    return MPI(Type_size_x)(type, &bytes) ? 0 : bytes;
}

static enum basic_class class_of(MPI_Datatype type)
{
    char name[MPI_MAX_OBJECT_NAME] = "";
    int length;
    MPI(Type_get_name)(type, name, &length);
    if (strstr(name, "COMPLEX"))
        return BASIC_COMPLEX;
    if (strstr(name, "DOUBLE") || strstr(name, "FLOAT") || strstr(name, "REAL"))
        return BASIC_REAL;
    return strstr(name, "BYTE") || strstr(name, "PACKED") ? BASIC_BYTES : BASIC_INTEGER;
}

int64_t datatype_element(MPI_Datatype type)
{
    struct type_contents is;
    int64_t element = !read_contents(type, &is) ? 0
                      : is.part_count           ? datatype_element(*is.parts)
                                      : basic_element(class_of(type), datatype_bytes(type));
    free_contents(&is);
    return element;
}

static bool is_recent(int64_t number)
{
    return number && definitions - number < CALLS_TYPES / 2;
}

/* The first of the numbers is left for the slot. */
static int64_t define(int64_t *numbers, size_t count)
{
    uint64_t hash = 1;
    for (size_t i = 1; i < count; i++)
        hash = hash_number(hash, numbers[i]);
    struct known_definition *known = &by_hash[hash % CALLS_TYPES];
    if (known->hash != hash || !is_recent(known->number)) {
        *known = (struct known_definition){hash, ++definitions};
        *numbers = definitions % CALLS_TYPES;
        repeats_note(JOURNAL_CALLS, CALLS_TYPE, numbers, count, "");
    }
    return known->number;
}

/* Returns the number of its definition, or 0. */
static int64_t describe(MPI_Datatype type, int depth)
{
    struct type_contents is;
    MPI_Count lower = 0, extent = 0;
    int64_t number = 0, first = definitions;
    bool whole = read_contents(type, &is) && depth < DEEPEST_TYPE &&
                 !MPI(Type_get_extent_x)(type, &lower, &extent);
    enum type_kind kind = type_kind_of(is.combiner);
    size_t count = HEAD + is.argument_count;
    for (size_t i = 0; whole && i < is.part_count; i++) {
        if (i == 0 || is.parts[i] != is.parts[i - 1])
            number = describe(is.parts[i], depth + 1);
        is.numbers[count++] = number % CALLS_TYPES;
        whole = number && kind != TYPE_BASIC && definitions - first < CALLS_TYPES / 2 - 1;
    }
    if (whole) {
        memcpy(is.numbers, (int64_t[HEAD]){0, kind, datatype_bytes(type), lower, extent},
               sizeof(int64_t[HEAD]));
        if (kind == TYPE_BASIC)
            is.numbers[count++] = class_of(type);
        name_constants(kind, is.numbers + HEAD, is.argument_count);
        number = define(is.numbers, count);
    }
    free_contents(&is);
    return whole ? number : 0;
}

static struct known_handle *place_of(word handle)
{
    return &by_handle[mix64((uint64_t)handle) % KNOWN_HANDLES];
}

struct logged_type datatype_log(MPI_Datatype type)
{
    struct known_handle *known = place_of((word)type);
    bool seen = type && known->handle == (word)type;
    if (!seen && datatype_is_null(type))
        return (struct logged_type){(int)(define((int64_t[HEAD + 1]){0}, HEAD + 1) % CALLS_TYPES)};
    if (!seen || !is_recent(known->number)) {
        known->number = describe(type, 0);
        known->size = datatype_bytes(type);
        known->handle = (word)type;
    }
    if (known->number)
        return (struct logged_type){(int)(known->number % CALLS_TYPES), known->size,
                                    !seen && is_derived(type)};
    log_stop("a datatype has over 32,000 different parts or 60 levels, or could not be read");
    return (struct logged_type){-1};
}

/* Its handle may come back for another type. */
static word freed(const struct mpi_call *call, int unused)
{
    (void)unused;
    if (log_state == LOG_RECORDING && !log_thread.in_call && call->arguments[0]) {
        word handle = (word)*ARGUMENT(MPI_Datatype *, 0);
        if (place_of(handle)->handle == handle)
            place_of(handle)->handle = 0;
    }
    return mpi_pass_on(call);
}

MPI_WRAPPER(Type_free, freed, 0)
