#include "tests/unit/unit.h"

#include "bench/case/mpi/transport.h"
#include "kernels/base/memory.h"

static void the_last_selection_of_each_framework_counts(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "[n1:7] select: component ob1 selected",
        "[n1:7] select: component cm not selected / finalized",
        "[n1:7] mca: bml: Using self btl for send to [[1,1],0] on node n1",
        "[n1:7] mca: bml: Using vader btl for send to [[1,1],1] on node n1",
        "[n1:7] mca: bml: Using tcp btl for send to [[1,1],2] on node n2",
        "[n1:7] mca: bml: Not using uct btl for send to [[1,1],2] on node n2",
        "[n1:7] io:base:file_select: new file: x",
        "[n1:7] select: component individual selected",
        "[n1:7] io:base:file_select: Selected io module romio341",
        "[n1:7] select: component vulcan selected"};
    struct components_seen seen = {0};
    assert_null(btls_used(&seen));
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        open_mpi.read_selection(&seen, lines[i]);
    assert_string_equal(seen.pml, "ob1");
    assert_string_equal(seen.io, "romio");
    assert_string_equal(seen.fcoll, "vulcan");
    assert_string_equal(btls_used(&seen), "sm+tcp");
    assert_string_equal(transport_used(&seen), "tcp");
    assert_true(open_mpi.read_selection(&seen, "[n1:7] mca: base: close: component sm closed"));
    assert_false(open_mpi.read_selection(&seen, "[n1:7] *** An error occurred in MPI_Init"));
    strings_free(&seen.transports);
}

static void a_backtrace_in_a_torn_line_is_no_chatter(void **state)
{
    (void)state;
    struct components_seen seen = {0};
    assert_true(open_mpi.read_selection(&seen, "[n1:7] select: query returned priority 10"));
    assert_false(open_mpi.read_selection(
        &seen, "[n1:7] select: querank 1 frame 1: f in lib.so at offset 4"));
}

static void romio_has_lustre_only_if_that_is_among_its_file_systems(void **state)
{
    (void)state;
    assert_true(romio_options_have_lustre("CC=gcc --with-file-system=ufs+lustre+nfs --prefix=/x"));
    assert_true(romio_options_have_lustre("'--with-file-system=ufs+lustre' CC=gcc"));
    assert_true(romio_options_have_lustre("--with-file-system='ufs lustre'"));
    assert_false(romio_options_have_lustre("--prefix=/lustre/apps --without-lustre"));
    assert_false(romio_options_have_lustre("--with-file-system=ufs+nfs lustre -I/lustre/include"));
    assert_false(romio_options_have_lustre("--with-file-system=lustre --with-file-system=ufs"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_selection_of_each_framework_counts),
        cmocka_unit_test(a_backtrace_in_a_torn_line_is_no_chatter),
        cmocka_unit_test(romio_has_lustre_only_if_that_is_among_its_file_systems),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
