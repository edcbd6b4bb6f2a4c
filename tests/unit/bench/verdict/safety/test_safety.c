#include "tests/unit/unit.h"

#include "bench/verdict/safety/safety.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#define VALUES(...) ((const char *[PARAM_COUNT]){__VA_ARGS__})
#define DEFAULTS VALUES(NULL)
#define ROMIO [PARAM_IO] = "romio"
#define OMPIO_FAULTS (HAZARD_BIT(HAZARD_APPEND) | HAZARD_BIT(HAZARD_COORDINATES))
#define ROMIO_FAULTS \
    (HAZARD_BIT(HAZARD_STACKED_VIEW) | HAZARD_BIT(HAZARD_COLON) | HAZARD_BIT(HAZARD_COORDINATES))

static struct safety_basis basis;

static int forget_run(void **state)
{
    (void)state;
    safety_basis_free(&basis);
    node_free(basis.manifest);
    basis.manifest = NULL;
    return 0;
}

static void start_run(const char *release, const char *target, const char *more)
{
    const char *yaml = intern_format("versions: {mpi: Open MPI v%s}\nfile_systems: {tmp: {%s}}\n%s",
                                     release, target, more);
    forget_run(NULL);
    basis.folder = "my run";
    assert_int_equal(
        document_parse("run.yaml", yaml, strlen(yaml), &basis.manifest, &(struct problem){0}), 0);
}

static void add_case(const char *const *values, enum status status, const char *io_used)
{
    static struct proposal kept[32];
    kept[basis.cases.count] = proposal_of(values, NULL);
    safety_basis_add(&basis, kept[basis.cases.count].values, status, io_used);
}

static struct safety judge(const char *const *values)
{
    struct proposal proposal = proposal_of(values, NULL);
    return safety_judge(&basis, &proposal);
}

static void assert_refused(const char *const *values, const char *reason)
{
    assert_int_equal(judge(values).clearance, CLEARANCE_REFUSED);
    assert_contains(judge(values).sentence, reason);
}

#define assert_allowed(values) assert_int_not_equal(judge(values).clearance, CLEARANCE_REFUSED)

typedef unsigned failing_hazards(const struct wanted_check *wanted);

static unsigned usual_faults(const struct wanted_check *wanted)
{
    bool romio = equal(wanted->values[PARAM_IO], "romio");
    return (romio ? ROMIO_FAULTS : OMPIO_FAULTS) |
           (*wanted->values[PARAM_ENV] ? HAZARD_BIT(HAZARD_PADDED_STRUCT) : 0);
}

/* Stands in for the check, and returns how many sets of hazards it was asked to run. */
static int check(const char *const *values, failing_hazards *failing)
{
    struct proposal proposal = proposal_of(values, NULL);
    int asked = 0;
    for (struct wanted_check wanted; safety_wants_check(&basis, &proposal, &wanted); asked++)
        for (int id = 0; id < HAZARD_COUNT; id++)
            if (wanted.hazards & HAZARD_BIT(id))
                outcomes_put(basis.manifest, &wanted, id,
                             failing(&wanted) & HAZARD_BIT(id) ? STATUS_CORRUPT : STATUS_OK, NULL);
    return asked;
}

static void two_phase_is_refused_by_any_route(void **state)
{
    (void)state;
    assert_refused(VALUES([PARAM_FCOLL] = "two_phase"), "padded structs");
    assert_refused(VALUES([PARAM_MCA] = "fcoll=two_phase"), "padded structs");
    assert_refused(VALUES([PARAM_MCA] = "fcoll_two_phase_priority=100"), "padded structs");
    assert_refused(VALUES([PARAM_ENV] = "OMPI_MCA_fcoll=two_phase,vulcan"), "padded structs");
    assert_allowed(VALUES([PARAM_ENV] = "OMPI_MCA_fcoll=^two_phase"));
}

static void what_no_script_sets_needs_no_check(void **state)
{
    (void)state;
    assert_int_equal(judge(VALUES([PARAM_ACCESS] = "aggregate")).clearance, CLEARANCE_CHECKED);
    struct safety safety = judge(VALUES([PARAM_PML] = "ucx"));
    assert_int_equal(safety.clearance, CLEARANCE_UNCHECKED);
}

static void aggregators_need_sieving_off_until_the_library_is_mended(void **state)
{
    (void)state;
    static const struct {
        const char *release, *target;
        bool needs;
    } stacks[] = {{"4.0.5", "", false}, {"4.1.4", "", true},   {"4.1.7", "", false},
                  {"5.0.5", "", true},  {"5.0.11", "", false}, {"5.0.11", "type: lustre", true}};
    for (size_t i = 0; i < COUNT_OF(stacks); i++) {
        start_run(stacks[i].release, stacks[i].target, "");
        struct variant several[] = {{{[PARAM_MCA] = "io_ompio_num_aggregators=2"}},
                                    {{[PARAM_HINTS] = "cb_nodes=4"}}};
        for (size_t j = 0; j < COUNT_OF(several); j++) {
            assert_int_equal(judge(several[j].given).clearance == CLEARANCE_REFUSED,
                             stacks[i].needs);
            assert_allowed(safety_with_companions(&basis, several[j], NULL).given);
        }
        assert_allowed(VALUES([PARAM_MCA] = "io_ompio_num_aggregators=1"));
        assert_allowed(VALUES(ROMIO, [PARAM_HINTS] = "cb_nodes=4"));
    }
}

static void romio_sieves_only_where_locks_work(void **state)
{
    (void)state;
    static const struct {
        const char *target;
        bool locks;
    } mounts[] = {
        {"type: lustre, mount_options: 'rw,flock,lazystatfs', shared: true", true},
        {"type: lustre, mount_options: 'rw,localflock,lazystatfs'", true},
        {"type: lustre, mount_options: 'rw,localflock,lazystatfs', shared: true", false},
        {"type: lustre, mount_options: 'rw,checksum,lazystatfs,nolock'", false},
        {"type: lustre, mount_options: 'rw,noflock'", false},
        {"type: nfs, mount_options: 'rw,local_lock=all', shared: true", false},
    };
    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        start_run("4.1.4", mounts[i].target, "");
        struct variant romio = {{ROMIO}}, mended = safety_with_companions(&basis, romio, NULL);
        assert_int_equal(judge(romio.given).clearance != CLEARANCE_REFUSED, mounts[i].locks);
        assert_int_equal(!mended.given[PARAM_HINTS], mounts[i].locks);
        assert_allowed(mended.given);
    }
}

static void a_switch_names_what_it_breaks_and_other_settings_may_break_nothing(void **state)
{
    (void)state;
    start_run("4.1.4", "path: /tmp", "");
    assert_contains(judge(VALUES(ROMIO)).sentence, "bench doctor --check 'my run'");
    assert_int_equal(check(VALUES(ROMIO), usual_faults), 2);
    struct safety safety = judge(VALUES(ROMIO));
    assert_int_equal(safety.clearance, CLEARANCE_CONDITIONAL);
    assert_int_equal(safety.breaks, ROMIO_FAULTS & ~OMPIO_FAULTS);
    assert_int_equal(safety.mends, HAZARD_BIT(HAZARD_APPEND));
    assert_contains(safety.sentence, "mends programs that append");

    /* The outcome is of one combination and one number of ranks. */
    assert_int_equal(judge(VALUES(ROMIO, [PARAM_PML] = "ucx")).clearance, CLEARANCE_UNCHECKED);
    assert_int_equal(judge(VALUES(ROMIO, [PARAM_RANKS] = "64")).clearance, CLEARANCE_UNCHECKED);
    check(VALUES([PARAM_ENV] = "A=1"), usual_faults);
    assert_refused(VALUES([PARAM_ENV] = "A=1"), "breaks programs that write arrays of padded");
    check(VALUES(ROMIO, [PARAM_ENV] = "A=1"), usual_faults);
    assert_refused(VALUES(ROMIO, [PARAM_ENV] = "A=1"), "padded structs, which");
}

static unsigned race_spares_first_try(const struct wanted_check *wanted)
{
    unsigned races = HAZARD_BIT(HAZARD_CARTESIAN) | HAZARD_BIT(HAZARD_COORDINATES);
    return *wanted->values[PARAM_PML] || wanted->insists ? races : 0;
}

static void a_race_that_the_default_passed_by_luck_is_not_held_against_a_setting(void **state)
{
    (void)state;
    start_run("4.1.4", "", "");
    assert_int_equal(check(VALUES([PARAM_PML] = "ucx"), race_spares_first_try), 3);
    assert_int_equal(judge(VALUES([PARAM_PML] = "ucx")).clearance, CLEARANCE_CHECKED);
}

static unsigned no_faults(const struct wanted_check *wanted)
{
    (void)wanted;
    return 0;
}

static void lines_are_comments_from_an_unfinished_check_until_one_finishes(void **state)
{
    (void)state;
    const char *lines = "export A='1\n2'\nexport B=3\n";
    struct proposal ucx = proposal_of(VALUES([PARAM_PML] = "ucx"), NULL);
    start_run("4.1.4", "", "");
    struct safety safety = judge(ucx.values);
    assert_string_equal(safety_guard_script(&safety, lines), lines);
    outcomes_put_unfinished(basis.manifest, (struct check_site){"tmp", 2}, ucx.values, "no time");
    safety = judge(ucx.values);
    assert_string_equal(safety_guard_script(&safety, lines), "# export A='1\n# 2'\n# export B=3\n");
    check(ucx.values, no_faults);
    safety = judge(ucx.values);
    assert_string_equal(safety_guard_script(&safety, lines), lines);
}

static void a_colon_in_the_target_rules_romio_out(void **state)
{
    (void)state;
    start_run("4.1.4", "path: '/data/12:00'", "");
    assert_refused(VALUES(ROMIO), "/data/12:00");
    assert_allowed(VALUES([PARAM_PML] = "ucx"));
}

static void the_worst_of_several_targets_decides(void **state)
{
    (void)state;
    /* The text of a target may close its mapping and begin the next. */
    start_run("4.1.4", "path: '/data/12:00'}, second: {path: /tmp", "");
    assert_refused(VALUES(ROMIO), "/data/12:00");
    assert_allowed(VALUES(ROMIO, [PARAM_TARGET] = "second"));
    start_run("4.1.4", "path: /tmp}, second: {path: '/data/12:00'", "");
    assert_refused(VALUES(ROMIO), "/data/12:00");
}

static void a_replay_that_has_passed_clears_no_race(void **state)
{
    (void)state;
    start_run("4.1.4", "", "recorded_program: {uses: [cartesian], io: romio}");
    add_case(VALUES([PARAM_IO] = "ompio", [PARAM_KERNEL] = "replay"), STATUS_OK, "ompio");
    assert_refused(VALUES([PARAM_IO] = "ompio", [PARAM_KERNEL] = "replay"), "Cartesian");
}

static void a_recording_withholds_a_switch_that_it_cannot_clear(void **state)
{
    (void)state;
    start_run("4.1.4", "", "config: {name: replay}");
    assert_refused(VALUES(ROMIO), "Record it again");
    start_run("4.1.4", "", "recorded_program: {uses: [stacked-view]}");
    assert_refused(VALUES(ROMIO), "through one file view");
    assert_allowed(VALUES([PARAM_IO] = "ompio"));
    assert_allowed(VALUES(ROMIO, [PARAM_KERNEL] = "replay"));
    assert_refused(VALUES(ROMIO, [PARAM_KERNEL] = "program"), "bench tune -- COMMAND");
    add_case(VALUES(ROMIO, [PARAM_KERNEL] = "replay"), STATUS_OK, "romio");
    assert_allowed(VALUES(ROMIO, [PARAM_KERNEL] = "program"));
    add_case(VALUES(ROMIO, [PARAM_KERNEL] = "replay"), STATUS_CRASH, "romio");
    assert_refused(VALUES(ROMIO, [PARAM_KERNEL] = "replay"), "through one file view");
    start_run("4.1.4", "", "recorded_program: {uses: [colon]}");
    assert_refused(VALUES(ROMIO, [PARAM_KERNEL] = "replay"), "colon");
    start_run("4.1.4", "", "recorded_program: {uses: [append], io: romio}");
    assert_refused(VALUES([PARAM_IO] = "ompio"), "MPI_SEEK_END");
    start_run("4.1.4", "", "recorded_program: {uses: [append]}");
    check(VALUES(ROMIO), no_faults);
    assert_int_equal(judge(VALUES(ROMIO)).clearance, CLEARANCE_CHECKED);
}

static void wrong_data_rules_a_setting_out_in_every_variant_and_no_other(void **state)
{
    (void)state;
    start_run("4.1.4", "", "");
    add_case(VALUES(ROMIO, [PARAM_PML] = "ob1"), STATUS_CORRUPT, "romio");
    add_case(VALUES(ROMIO, [PARAM_PML] = "ob1", [PARAM_ACCESS] = "independent"), STATUS_OK,
             "romio");
    add_case(VALUES([PARAM_PML] = "ob1"), STATUS_OK, "ompio");
    add_case(VALUES([PARAM_FCOLL] = "dynamic", [PARAM_IO] = "ompio"), STATUS_CORRUPT, "ompio");
    assert_refused(VALUES(ROMIO, [PARAM_ACCESS] = "independent"), "io=romio");
    assert_refused(VALUES([PARAM_MCA] = "io=romio321"), "io=romio");
    assert_refused(VALUES([PARAM_FCOLL] = "dynamic", [PARAM_PML] = "ucx"), "fcoll=dynamic");
    assert_allowed(VALUES([PARAM_IO] = "ompio"));
    assert_allowed(VALUES([PARAM_PML] = "ob1"));
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, forget_run)
    const struct CMUnitTest tests[] = {
        TEST(two_phase_is_refused_by_any_route),
        TEST(what_no_script_sets_needs_no_check),
        TEST(aggregators_need_sieving_off_until_the_library_is_mended),
        TEST(romio_sieves_only_where_locks_work),
        TEST(a_switch_names_what_it_breaks_and_other_settings_may_break_nothing),
        TEST(a_race_that_the_default_passed_by_luck_is_not_held_against_a_setting),
        TEST(lines_are_comments_from_an_unfinished_check_until_one_finishes),
        TEST(a_colon_in_the_target_rules_romio_out),
        TEST(the_worst_of_several_targets_decides),
        TEST(a_replay_that_has_passed_clears_no_race),
        TEST(a_recording_withholds_a_switch_that_it_cannot_clear),
        TEST(wrong_data_rules_a_setting_out_in_every_variant_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
