#include "tests/unit/unit.h"

#include "kernels/replay/hints.h"

#include <stdlib.h>

#define RECORDED "cb_nodes=1\nstriping_unit=4096\ncb_config_list=n7:2\nfilename=out\n"

static struct kernel_context context;

/* `expected` has KEY=VALUE for those of the keys that are set. Frees the hints. */
static void assert_hints(MPI_Info hints, const char *expected)
{
    static const char *const keys[] = {"cb_nodes", "striping_unit", "romio_ds_write",
                                       "cb_config_list", "filename"};
    struct text found = {0};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        char value[MPI_MAX_INFO_VAL + 1];
        int is_set;
        assert_int_equal(MPI_Info_get(hints, keys[i], MPI_MAX_INFO_VAL, value, &is_set), 0);
        if (is_set)
            text_printf(&found, "%s%s=%s", found.length ? " " : "", keys[i], value);
    }
    assert_string_equal(text_string(&found), expected);
    text_free(&found);
    assert_int_equal(MPI_Info_free(&hints), 0);
}

static void the_programs_hints_win_over_the_cases_and_that_is_said(void **state)
{
    (void)state;
    MPI_Info hints;
    assert_int_equal(hints_for_open(&context, RECORDED, &hints), 0);
    assert_hints(hints, "cb_nodes=1 striping_unit=4096 romio_ds_write=disable");
    assert_non_null(warnings_find(&context.warnings, WARN_IGNORED));
    assert_int_equal(hints_for_change(&context, RECORDED, false, &hints), 0);
    assert_hints(hints, "cb_nodes=1 striping_unit=4096");
    warnings_free(&context.warnings);
}

static void those_that_a_library_hands_back_give_way(void **state)
{
    (void)state;
    MPI_Info hints;
    assert_int_equal(hints_for_change(&context, RECORDED, true, &hints), 0);
    assert_hints(hints, "striping_unit=4096");
    assert_null(warnings_find(&context.warnings, WARN_IGNORED));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_programs_hints_win_over_the_cases_and_that_is_said),
        cmocka_unit_test(those_that_a_library_hands_back_give_way),
    };
    /* One process needs no daemon and no network. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 1);
    setenv("OMPI_MCA_pml", "ob1", 1);
    setenv("OMPI_MCA_btl", "self", 1);
    if (MPI_Init(NULL, NULL) || MPI_Info_create(&context.hints) ||
        MPI_Info_set(context.hints, "cb_nodes", "4") ||
        MPI_Info_set(context.hints, "romio_ds_write", "disable"))
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return MPI_Info_free(&context.hints) || MPI_Finalize() || failed;
}
