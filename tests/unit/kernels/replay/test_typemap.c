#include "tests/unit/draws.h"

#include "kernels/base/checked.h"
#include "kernels/replay/rebuilt_types.h"

#include <stdlib.h>

enum { ARENA_BYTES = 1 << 22, MOST_NUMBERS = 32, LEVELS = 3 };

static struct problem problem;
static struct typemap *slots[CALLS_TYPES];

struct recipe {
    int64_t numbers[MOST_NUMBERS];
    size_t count;
};

static int64_t add(struct recipe *recipe, int64_t number)
{
    return recipe->numbers[recipe->count++] = number;
}

/* These return how many copies of the inner type the new one has. */
static int64_t draw_list(uint64_t *seed, enum type_kind kind, struct recipe *recipe)
{
    bool one_length = kind == TYPE_INDEXED_BLOCK || kind == TYPE_HINDEXED_BLOCK;
    int64_t count = add(recipe, draw(seed, 1, 3)), copies = 0;
    for (int64_t i = 0; i < (one_length ? 1 : count); i++)
        copies += add(recipe, draw(seed, one_length, 3)) * (one_length ? count : 1);
    for (int64_t i = 0; i < count; i++)
        add(recipe, draw(seed, -4, 12));
    return copies;
}

static int64_t draw_subarray(uint64_t *seed, struct recipe *recipe)
{
    int64_t axes = add(recipe, draw(seed, 1, 3)), *sizes = recipe->numbers + recipe->count;
    int64_t copies = 1;
    for (int64_t i = 0; i < axes; i++)
        add(recipe, draw(seed, 1, 4));
    for (int64_t i = 0; i < axes; i++)
        copies *= add(recipe, draw(seed, 1, sizes[i]));
    for (int64_t i = 0; i < axes; i++)
        add(recipe, draw(seed, 0, sizes[i] - sizes[axes + i]));
    add(recipe, draw(seed, AXES_C, AXES_FORTRAN));
    return copies;
}

static int64_t draw_darray(uint64_t *seed, struct recipe *recipe)
{
    int64_t grid[] = {draw(seed, 1, 3), draw(seed, 1, 2)}, copies = 1;
    int64_t rank = draw(seed, 0, add(recipe, grid[0] * grid[1]) - 1);
    int64_t place[] = {rank / grid[1], rank % grid[1]},
            *sizes = recipe->numbers + recipe->count + 2;
    add(recipe, rank);
    add(recipe, 2);
    recipe->count += 8;
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = sizes[axis] = draw(seed, 1, 9), own = 0;
        int64_t dealing = sizes[2 + axis] = draw(seed, grid[axis] > 1, DEALT_CYCLIC);
        int64_t block = sizes[4 + axis] = dealing == DEALT_CYCLIC ? draw(seed, 0, 3) : 0;
        sizes[6 + axis] = grid[axis];
        block = dealing == DEALT_CYCLIC ? size_max(block, 1) : divide_up(size, grid[axis]);
        for (int64_t i = 0; i < size; i++)
            own += i / block % grid[axis] == place[axis];
        copies *= own;
    }
    add(recipe, draw(seed, AXES_C, AXES_FORTRAN));
    return copies;
}

static int64_t draw_arguments(uint64_t *seed, enum type_kind kind, struct recipe *recipe)
{
    int64_t copies = 1;
    switch (kind) {
    case TYPE_DUP:
        return 1;
    case TYPE_CONTIGUOUS:
        return add(recipe, draw(seed, 1, 3));
    case TYPE_VECTOR:
    case TYPE_HVECTOR:
        copies = add(recipe, draw(seed, 1, 3));
        copies *= add(recipe, draw(seed, 1, 3));
        add(recipe, draw(seed, 2, 9));
        return copies;
    case TYPE_SUBARRAY:
        return draw_subarray(seed, recipe);
    case TYPE_DARRAY:
        return draw_darray(seed, recipe);
    case TYPE_RESIZED:
        add(recipe, recipe->numbers[2]);
        add(recipe, recipe->numbers[3]);
        return 1;
    default:
        return draw_list(seed, kind, recipe);
    }
}

static void define(int slot, const int64_t *numbers, size_t count)
{
    struct typemap *type;
    if (typemap_create(numbers, count, slots, &type, &problem))
        fail_msg("%s", problem.text);
    typemap_release(slots[slot]);
    slots[slot] = type;
}

/* Puts a constructor round the type in slot 0. */
static void wrap(uint64_t *seed)
{
    enum type_kind kind = (enum type_kind)draw(seed, TYPE_DUP, TYPE_KINDS - 1);
    struct recipe recipe = {{kind, 0, 0, draw(seed, 1, 64)}, 4};
    recipe.numbers[1] = draw_arguments(seed, kind, &recipe) * slots[0]->size;
    if (draw(seed, 0, 1) && kind != TYPE_RESIZED)
        recipe.numbers[3] = size_max(recipe.numbers[1], 1);
    for (int64_t i = 0; i < (kind == TYPE_STRUCT ? recipe.numbers[4] : 1); i++)
        add(&recipe, 0);
    if (recipe.numbers[1])
        define(0, recipe.numbers, recipe.count);
}

struct gathering {
    const unsigned char *origin;
    unsigned char *next;
    int64_t first, past;
    bool overlaps;
};

static int visited_in[ARENA_BYTES], trial;

static void gather(void *argument, int64_t at, int64_t bytes)
{
    struct gathering *gathering = argument;
    assert_true(at >= gathering->first && at + bytes <= gathering->past);
    memcpy(gathering->next, gathering->origin + at, (size_t)bytes);
    gathering->next += bytes;
    for (int *mark = visited_in + ARENA_BYTES / 2 + at; bytes--; *mark++ = trial)
        gathering->overlaps |= *mark == trial;
}

static void any_nest_of_constructors_has_its_bytes_where_mpi_has_them(void **state)
{
    static unsigned char arena[ARENA_BYTES], packed[ARENA_BYTES], walked[ARENA_BYTES];
    static struct rebuilt_types types;
    uint64_t seed = 1;
    (void)state;
    for (size_t i = 0; i < sizeof arena; i++)
        arena[i] = (unsigned char)mix64(i);
    for (trial = 1; trial < 4 * TRIALS; trial++) {
        define(0, (int64_t[]){TYPE_BASIC, 4, 0, 4, BASIC_INTEGER}, 5);
        for (int level = 0; level < LEVELS; level++)
            wrap(&seed);
        const struct rebuilt_type *type;
        struct gathering gathering = {arena + ARENA_BYTES / 2, walked, 0, 0, false};
        int count = (int)draw(&seed, 1, 3), bytes = 0;
        assert_true(typemap_bounds(slots[0], count, &gathering.first, &gathering.past));
        assert_int_equal(rebuilt_type_find(&types, AS_MEMORY, 0, slots[0], true, &type, &problem),
                         0);
        MPI_Pack(gathering.origin, count, type->handle, packed, ARENA_BYTES, &bytes, MPI_COMM_SELF);
        assert_int_equal(bytes, count * slots[0]->size);
        int64_t cut = draw(&seed, 0, bytes);
        typemap_walk(slots[0], 0, 0, cut, gather, &gathering);
        typemap_walk(slots[0], 0, cut, bytes - cut, gather, &gathering);
        assert_int_equal(gathering.next - walked, bytes);
        assert_memory_equal(packed, walked, (size_t)bytes);
        assert_int_equal(typemap_overlaps(slots[0], count), gathering.overlaps);
    }
    assert_int_equal(rebuilt_types_clear(&types, &problem), 0);
}

static void blocks_all_over_the_address_space_are_brought_together(void **state)
{
    (void)state;
    int64_t far = INT64_C(1) << 46;
    define(0, (int64_t[]){TYPE_BASIC, 8, 0, 8, BASIC_REAL}, 5);
    define(1, (int64_t[]){TYPE_HINDEXED, 48, 64, far, 3, 1, 2, 3, far, far + 8, 64, 0}, 12);
    struct typemap *near = typemap_gathered(slots[1]);
    assert_int_equal(near->size, 48);
    assert_in_range(near->past - near->first, 49, 4096);
    assert_int_equal(near->blocks[1].at, near->blocks[0].at + 8);
    assert_true(near->blocks[2].at > near->blocks[1].at + 16);
    typemap_release(near);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_nest_of_constructors_has_its_bytes_where_mpi_has_them),
        cmocka_unit_test(blocks_all_over_the_address_space_are_brought_together),
    };
    /* One process needs no daemon and no network. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 1);
    setenv("OMPI_MCA_pml", "ob1", 1);
    setenv("OMPI_MCA_btl", "self", 1);
    if (MPI_Init(NULL, NULL) != MPI_SUCCESS)
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return MPI_Finalize() != MPI_SUCCESS || failed;
}
