#include "tests/unit/unit.h"

#include "bench/case/mpi/job_script.h"

#include <stdlib.h>

#define UCX_RUN                                                                           \
    "allocation: {max_nodes: 2}\n"                                                        \
    "environment: {added: {OMPI_MCA_pml_ucx_tls: any, OMPI_MCA_btl_tcp_if_include: lo,\n" \
    "                      OMPI_MCA_mpi_yield_when_idle: 1}}\n"

struct values {
    const char *of[PARAM_COUNT];
};

#define VALUES(...) filled((struct values){{__VA_ARGS__}}).of

static struct values filled(struct values values)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        values.of[id] = values.of[id] ? values.of[id] : "";
    return values;
}

static void expect(const char *yaml, const char *const *values, const char *io_used,
                   const char *wanted)
{
    struct node *manifest;
    struct strings lines = {0};
    assert_int_equal(
        document_parse("run.yaml", yaml, strlen(yaml), &manifest, &(struct problem){0}), 0);
    job_script_lines(values, io_used, manifest, NULL, &lines);
    char *script = strings_join(&lines, "\n");
    assert_string_equal(script, wanted);
    free(script);
    strings_free(&lines);
    node_free(manifest);
}

static void components_have_the_names_of_the_runs_release(void **state)
{
    (void)state;
    struct values values = filled((struct values){{[PARAM_IO] = "romio", [PARAM_BTL] = "sm"}});
    expect("versions: {mpi: Open MPI v4.1.4}", values.of, NULL,
           "export OMPI_MCA_io=romio321\nexport OMPI_MCA_btl=vader,self");
    expect("versions: {mpi: Open MPI v5.0.7}", values.of, NULL,
           "export OMPI_MCA_io=romio341\nexport OMPI_MCA_btl=sm,self");
}

static void a_component_brings_what_the_run_added_for_it(void **state)
{
    (void)state;
    const char *run = "versions: {mpi: Open MPI v4.1.4}\n" UCX_RUN;
    expect(run, VALUES([PARAM_PML] = "ucx"), NULL,
           "export OMPI_MCA_pml=ucx\nexport OMPI_MCA_pml_ucx_tls=any");
    expect("{versions: {mpi: Open MPI v4.1.4}, environment: {inherited: "
           "{OMPI_MCA_io_ompio_num_aggregators: 2}}}",
           VALUES([PARAM_IO] = "ompio"), NULL, "export OMPI_MCA_io=ompio");
    /* The loopback interface would cut a job of several nodes apart. */
    expect(run, VALUES([PARAM_PML] = "ob1", [PARAM_BTL] = "tcp"), NULL,
           "export OMPI_MCA_pml=ob1\nexport OMPI_MCA_btl=tcp,self");
}

static void hints_go_by_the_way_that_their_library_has(void **state)
{
    (void)state;
    const char *run = "versions: {mpi: Open MPI v4.1.4}";
    struct values values =
        filled((struct values){{[PARAM_HINTS] = "cb_nodes=2;nc_ibuf_size=9;stripe_width=4"}});
    expect(run, values.of, "romio",
           "export OMPI_MCA_io=romio321\n"
           "printf '%s\\n' 'cb_nodes 2' 'stripe_width 4' "
           "\"$(cat \"${ROMIO_HINTS:-/etc/romio-hints}\" 2>/dev/null)\" "
           ">bench-romio-hints-5b514a7e.txt\n"
           "export ROMIO_HINTS=\"$PWD/bench-romio-hints-5b514a7e.txt\"\n"
           "export PNETCDF_HINTS=nc_ibuf_size=9");
    expect(run, values.of, "ompio",
           "export OMPI_MCA_io=ompio\nexport OMPI_MCA_io_ompio_num_aggregators=2\n"
           "export PNETCDF_HINTS=nc_ibuf_size=9\n"
           "# In the program, with MPI_Info_set: stripe_width=4");
    assert_true(job_script_can_change(VALUES(NULL), values.of, "romio"));
    assert_false(job_script_can_change(VALUES(NULL), values.of, "ompio"));
    assert_false(job_script_can_change(VALUES([PARAM_HINTS] = "cb_nodes=1"), values.of, "romio"));
}

static void a_new_pnetcdf_keeps_its_driver_unless_that_was_measured(void **state)
{
    (void)state;
    const char *new = "versions: {mpi: Open MPI v5.0.7, pnetcdf: 1.15.0}";
    struct values values = filled((struct values){
        {[PARAM_API] = "pnetcdf", [PARAM_IO] = "ompio", [PARAM_STRIPE_COUNT] = "4"}});
    expect(new, values.of, NULL,
           "export OMPI_MCA_io=ompio\n"
           "# PnetCDF's own driver ignores MPI-IO's settings. Before you switch it off, compare: "
           "--set hints.nc_driver=gio,mpiio\n"
           "export PNETCDF_HINTS=file_striping=inherit\n"
           "lfs setstripe -c 4 \"${OUTPUT_FOLDER:?}\"");
    expect("versions: {mpi: Open MPI v5.0.7, pnetcdf: 1.9.0}", values.of, NULL,
           "export OMPI_MCA_io=ompio\nlfs setstripe -c 4 \"${OUTPUT_FOLDER:?}\"");
    expect(new, VALUES([PARAM_API] = "hdf5", [PARAM_IO] = "ompio"), NULL,
           "export OMPI_MCA_io=ompio");
    expect(new, VALUES([PARAM_API] = "pnetcdf"), NULL, "");
    expect(new, VALUES([PARAM_API] = "pnetcdf", [PARAM_HINTS] = "nc_num_aggrs_per_node=1"), NULL,
           "export PNETCDF_HINTS=nc_num_aggrs_per_node=1");
    expect(new, VALUES([PARAM_IO] = "ompio", [PARAM_HINTS] = "nc_driver=mpiio"), NULL,
           "export OMPI_MCA_io=ompio\nexport PNETCDF_HINTS=nc_driver=mpiio");
}

static void what_only_spared_a_source_is_no_advice(void **state)
{
    (void)state;
    const char *yaml = "versions: {mpi: Open MPI v4.1.4}\nenvironment: {added: "
                       "{OMPI_MCA_sharedfp: ^lockedfile, OMPI_MCA_mpi_yield_when_idle: 1}}";
    struct node *manifest;
    struct strings lines = {0};
    assert_int_equal(
        document_parse("run.yaml", yaml, strlen(yaml), &manifest, &(struct problem){0}), 0);
    job_script_machine_lines(manifest, &lines);
    assert_int_equal(lines.count, 1);
    assert_string_equal(lines.items[0], "export OMPI_MCA_mpi_yield_when_idle=1");
    strings_free(&lines);
    node_free(manifest);
}

static void users_text_stays_text(void **state)
{
    (void)state;
    expect("{}",
           VALUES([PARAM_ENV] = "A=$(rm x) 'y'", [PARAM_STRIPE_COUNT] = "all",
                  [PARAM_STRIPE_SIZE] = "4194304"),
           NULL,
           "export A='$(rm x) '\\''y'\\'''\nlfs setstripe -c 128 -S 4M \"${OUTPUT_FOLDER:?}\"");
}

static void striping_is_the_measured_layout_with_its_pool(void **state)
{
    (void)state;
    struct values values = filled((struct values){{[PARAM_STRIPE_COUNT] = "all"}});
    job_script_complete_striping(values.of, "-E 1G -c 40 -S 1M -p capacity -E -1 -c -1", "40",
                                 "1048576");
    expect("{}", values.of, NULL,
           "lfs setstripe -E 1G -c 40 -S 1M -p capacity -E -1 -c 128 -S 1M -p capacity "
           "\"${OUTPUT_FOLDER:?}\"");
    values = filled((struct values){{0}});
    job_script_complete_striping(values.of, "-c 1 -S 1M", "1", "1048576");
    expect("{}", values.of, NULL, "");
}

static void crays_mpich_gets_its_hints_in_its_own_variable(void **state)
{
    (void)state;
    expect("versions: {mpi: 'MPI VERSION    : CRAY MPICH version 8.1.25.17 (ANL base 3.4a2)'}",
           VALUES([PARAM_HINTS] = "cb_config_list=*:2;cray_cb_write_lock_mode=2"), NULL,
           "export MPICH_MPIIO_HINTS=\"${MPICH_MPIIO_HINTS:+$MPICH_MPIIO_HINTS,}\""
           "'*:cb_config_list=#*:2#:cray_cb_write_lock_mode=2'");
}

static void access_is_the_programs_and_components_are_not(void **state)
{
    (void)state;
    assert_true(job_script_can_change(VALUES([PARAM_IO] = "default"), VALUES([PARAM_IO] = "romio"),
                                      "romio"));
    assert_false(job_script_can_change(VALUES([PARAM_ACCESS] = "collective"),
                                       VALUES([PARAM_ACCESS] = "aggregate"), "ompio"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(components_have_the_names_of_the_runs_release),
        cmocka_unit_test(a_component_brings_what_the_run_added_for_it),
        cmocka_unit_test(hints_go_by_the_way_that_their_library_has),
        cmocka_unit_test(a_new_pnetcdf_keeps_its_driver_unless_that_was_measured),
        cmocka_unit_test(what_only_spared_a_source_is_no_advice),
        cmocka_unit_test(users_text_stays_text),
        cmocka_unit_test(striping_is_the_measured_layout_with_its_pool),
        cmocka_unit_test(crays_mpich_gets_its_hints_in_its_own_variable),
        cmocka_unit_test(access_is_the_programs_and_components_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
