#include "kernels/replay/rebuilt_types.h"

#include "kernels/base/memory.h"

#include <limits.h>
#include <stdlib.h>

/* The arguments in both of MPI's types, and the handles of the parts. */
struct ingredients {
    int *integers;
    MPI_Aint *addresses;
    MPI_Datatype *parts;
};

static int free_handle(MPI_Datatype *handle, struct problem *problem)
{
    int counts[3], combiner;
    MPI_TRY(problem, MPI_Type_get_envelope(*handle, &counts[0], &counts[1], &counts[2], &combiner));
    return combiner == MPI_COMBINER_NAMED ? 0 : MPI_CHECK(problem, MPI_Type_free(handle));
}

static int make_basic(const struct typemap *type, MPI_Datatype *made)
{
    const struct {
        enum basic_class class;
        int64_t size;
        MPI_Datatype handle;
    } named[] = {
        {BASIC_BYTES, 1, MPI_BYTE},
        {BASIC_INTEGER, 1, MPI_CHAR},
        {BASIC_INTEGER, 2, MPI_SHORT},
        {BASIC_INTEGER, 4, MPI_INT},
        {BASIC_INTEGER, 8, MPI_INT64_T},
        {BASIC_REAL, 4, MPI_FLOAT},
        {BASIC_REAL, 8, MPI_DOUBLE},
        {BASIC_COMPLEX, 8, MPI_C_FLOAT_COMPLEX},
        {BASIC_COMPLEX, 16, MPI_C_DOUBLE_COMPLEX},
    };
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        *made = named[i].handle;
        if (named[i].class == type->arguments[0] && named[i].size == type->size)
            return MPI_SUCCESS;
    }
    return type->size > INT_MAX ? MPI_ERR_COUNT
                                : MPI_Type_contiguous((int)type->size, MPI_BYTE, made);
}

static int mpi_order(int order)
{
    return order == AXES_C ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
}

static int make_darray(int *given, MPI_Datatype part, MPI_Datatype *made)
{
    static const int distributions[] = {[DEALT_NONE] = MPI_DISTRIBUTE_NONE,
                                        [DEALT_BLOCK] = MPI_DISTRIBUTE_BLOCK,
                                        [DEALT_CYCLIC] = MPI_DISTRIBUTE_CYCLIC};
    int axes = given[2], *sizes = given + 3, *dealings = sizes + axes, *blocks = dealings + axes,
        *grid = blocks + axes;
    for (int i = 0; i < axes; i++) {
        blocks[i] = blocks[i] && dealings[i] != DEALT_NONE ? blocks[i] : MPI_DISTRIBUTE_DFLT_DARG;
        dealings[i] = distributions[dealings[i]];
    }
    return MPI_Type_create_darray(given[0], given[1], axes, sizes, dealings, blocks, grid,
                                  mpi_order(grid[axes]), part, made);
}

static int construct(const struct typemap *type, const struct ingredients *with, MPI_Datatype *made)
{
    int *is = with->integers, count = is[0];
    const MPI_Aint *at = with->addresses;
    MPI_Datatype part = with->parts[0];
    switch (type->kind) {
    case TYPE_BASIC:
        return make_basic(type, made);
    case TYPE_DUP:
        return MPI_Type_dup(part, made);
    case TYPE_CONTIGUOUS:
        return MPI_Type_contiguous(count, part, made);
    case TYPE_VECTOR:
        return MPI_Type_vector(count, is[1], is[2], part, made);
    case TYPE_HVECTOR:
        return MPI_Type_create_hvector(count, is[1], at[2], part, made);
    case TYPE_INDEXED:
        return MPI_Type_indexed(count, is + 1, is + 1 + count, part, made);
    case TYPE_HINDEXED:
        return MPI_Type_create_hindexed(count, is + 1, at + 1 + count, part, made);
    case TYPE_INDEXED_BLOCK:
        return MPI_Type_create_indexed_block(count, is[1], is + 2, part, made);
    case TYPE_HINDEXED_BLOCK:
        return MPI_Type_create_hindexed_block(count, is[1], at + 2, part, made);
    case TYPE_STRUCT:
        return MPI_Type_create_struct(count, is + 1, at + 1 + count, with->parts, made);
    case TYPE_SUBARRAY:
        return MPI_Type_create_subarray(count, is + 1, is + 1 + count, is + 1 + 2L * count,
                                        mpi_order(is[1 + 3 * count]), part, made);
    case TYPE_DARRAY:
        return make_darray(is, part, made);
    default:
        return MPI_Type_create_resized(part, at[0], at[1], made);
    }
}

/* How many of the first arguments are an int. */
static size_t integer_count(const struct typemap *type)
{
    switch (type->kind) {
    case TYPE_RESIZED:
        return 0;
    case TYPE_HVECTOR:
    case TYPE_HINDEXED_BLOCK:
        return 2;
    case TYPE_HINDEXED:
    case TYPE_STRUCT:
        return 1 + (size_t)type->arguments[0];
    default:
        return type->argument_count;
    }
}

/* Our own arithmetic sizes the buffers, so MPI must agree with it. Libraries pad differently. */
static int fit_bounds(const struct typemap *type, MPI_Datatype *made, struct problem *problem)
{
    MPI_Count size, lower, extent;
    MPI_Datatype plain = *made;
    MPI_TRY(problem, MPI_Type_size_x(plain, &size));
    MPI_TRY(problem, MPI_Type_get_extent_x(plain, &lower, &extent));
    if (size != type->size)
        return FAIL(problem, "MPI gives a datatype %lld bytes, and the recording %lld",
                    (long long)size, (long long)type->size);
    if (lower == type->lower && extent == type->extent)
        return 0;
    MPI_TRY(problem, MPI_Type_create_resized(plain, type->lower, type->extent, made));
    return free_handle(&plain, problem);
}

static int rebuild(const struct typemap *type, MPI_Datatype *made, struct problem *problem);

static bool repeats_part(const struct typemap *type, size_t i)
{
    return i && type->parts[i] == type->parts[i - 1];
}

static int rebuild_with(const struct typemap *type, const struct ingredients *with,
                        MPI_Datatype *made, struct problem *problem)
{
    for (size_t i = 0; i < type->argument_count; i++) {
        with->integers[i] = (int)(with->addresses[i] = type->arguments[i]);
        if (i < integer_count(type) && with->integers[i] != type->arguments[i])
            return FAIL(problem, "a datatype with a count of 2^31 or more cannot be replayed");
    }
    for (size_t i = 0; i < type->part_count; i++)
        if (repeats_part(type, i))
            with->parts[i] = with->parts[i - 1];
        else if (rebuild(type->parts[i], &with->parts[i], problem))
            return -1;
    if (mpi_check(problem, construct(type, with, made), "MPI_Type_create"))
        return -1;
    for (size_t i = 0; i < type->part_count; i++)
        if (!repeats_part(type, i) && free_handle(&with->parts[i], problem))
            return -1;
    return fit_bounds(type, made, problem);
}

static int rebuild(const struct typemap *type, MPI_Datatype *made, struct problem *problem)
{
    struct ingredients with = {xcalloc(type->argument_count + 1, sizeof(int)),
                               xcalloc(type->argument_count + 1, sizeof(MPI_Aint)),
                               xcalloc(type->part_count + 1, sizeof(MPI_Datatype))};
    int result = rebuild_with(type, &with, made, problem);
    free(with.integers);
    free(with.addresses);
    free(with.parts);
    return result;
}

static int forget(struct rebuilt_type *type, struct problem *problem)
{
    if (!type->recorded)
        return 0;
    typemap_release(type->recorded);
    typemap_release(type->layout);
    type->recorded = NULL;
    return free_handle(&type->handle, problem);
}

int rebuilt_type_find(struct rebuilt_types *types, enum type_role role, int64_t slot,
                      struct typemap *recorded, bool fresh, const struct rebuilt_type **type,
                      struct problem *problem)
{
    struct rebuilt_type *kept = &types->kept[role][slot % KEPT_TYPES];
    *type = kept;
    if (kept->recorded == recorded && !fresh)
        return 0;
    if (forget(kept, problem))
        return -1;
    kept->recorded = typemap_keep(recorded);
    kept->layout = role == AS_MEMORY ? typemap_gathered(recorded) : typemap_keep(recorded);
    if (rebuild(kept->layout, &kept->handle, problem))
        return -1;
    return MPI_CHECK(problem, MPI_Type_commit(&kept->handle));
}

int rebuilt_types_clear(struct rebuilt_types *types, struct problem *problem)
{
    for (int role = 0; role < TYPE_ROLES; role++)
        for (int i = 0; i < KEPT_TYPES; i++)
            if (forget(&types->kept[role][i], problem))
                return -1;
    return 0;
}
