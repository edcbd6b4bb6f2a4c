#include "tests/unit/draws.h"

#include "kernels/base/checked.h"
#include "kernels/model/datatype.h"

#include <stdlib.h>
#include <sys/mman.h>

static struct problem problem;

static void assert_spans(const struct message *message, int64_t bytes, int64_t first, int64_t end)
{
    MPI_Count size, lower, extent;
    assert_int_equal(MPI_Type_size_x(message->type, &size), MPI_SUCCESS);
    assert_int_equal(MPI_Type_get_true_extent_x(message->type, &lower, &extent), MPI_SUCCESS);
    assert_int_equal(message->count, 1);
    assert_int_equal(size, bytes);
    assert_int_equal(lower, first);
    assert_int_equal(lower + extent, end);
}

static void pack(const void *buffer, struct message *message, void *packed, int64_t bytes)
{
    int position = 0;
    assert_int_equal(MPI_Pack(buffer, message->count, message->type, packed, (int)bytes, &position,
                              MPI_COMM_SELF),
                     MPI_SUCCESS);
    assert_int_equal(position, bytes);
    assert_int_equal(message_free(message, &problem), 0);
}

static void a_box_selects_exactly_its_elements_in_order(void **state)
{
    (void)state;
    int32_t places[MOST_ELEMENTS], packed[MOST_ELEMENTS];
    for (int i = 0; i < MOST_ELEMENTS; i++)
        places[i] = i;
    for (uint64_t trial = 0, seed = 5; trial < TRIALS; trial++) {
        struct box whole = {.shape = draw_any_shape(&seed)};
        struct box frame = draw_part(&seed, &whole), part = draw_part(&seed, &frame);
        struct message message;
        assert_int_equal(message_of_box(&part, &frame, DTYPE_INT32, &message, &problem), 0);
        pack(places, &message, packed, 4 * box_elements(&part));
        for (int64_t n = 0; n < box_elements(&part); n++)
            assert_int_equal(packed[n], place_of(&part, n, &frame));
    }
}

/* Only the pages that the part touches exist. */
static void a_box_within_an_axis_beyond_int_does_too(void **state)
{
    (void)state;
    const struct box frame = {.shape = {2, {3, 2 * GIB + 50}}};
    const struct box part = {{2, {2, 40}}, {1, 2 * GIB - 10}};
    size_t bytes = (size_t)box_elements(&frame);
    char packed[80], *buffer = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(buffer, MAP_FAILED);
    for (int n = 0; n < 80; n++)
        buffer[place_of(&part, n, &frame)] = (char)(n + 1);
    struct message message;
    assert_int_equal(message_of_box(&part, &frame, DTYPE_INT8, &message, &problem), 0);
    pack(buffer, &message, packed, sizeof packed);
    for (int n = 0; n < 80; n++)
        assert_int_equal(packed[n], n + 1);
    munmap(buffer, bytes);
}

static void counts_beyond_int_become_one_type_of_the_right_size(void **state)
{
    (void)state;
    for (uint64_t trial = 0, seed = 6; trial < 20; trial++) {
        int64_t count = trial ? draw(&seed, 2 * GIB, 64 * GIB) : 3 * GIB;
        struct box frame = {.shape = {2, {count + 7, 5}}}, part = {{2, {count, 2}}, {4, 1}};
        struct message run, tall;
        assert_int_equal(message_of_run(count, DTYPE_INT16, &run, &problem), 0);
        assert_int_equal(message_of_box(&part, &frame, DTYPE_INT16, &tall, &problem), 0);
        assert_spans(&run, 2 * count, 0, 2 * count);
        assert_spans(&tall, 4 * count, 2 * place_of(&part, 0, &frame),
                     2 * place_of(&part, 2 * count - 1, &frame) + 2);
        assert_int_equal(message_free(&run, &problem) || message_free(&tall, &problem), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_box_selects_exactly_its_elements_in_order),
        cmocka_unit_test(a_box_within_an_axis_beyond_int_does_too),
        cmocka_unit_test(counts_beyond_int_become_one_type_of_the_right_size),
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
