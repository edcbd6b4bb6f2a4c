#include "tests/unit/unit.h"

#include "bench/case/mpi/stack.h"
#include "bench/case/params/case.h"
#include "bench/verdict/explain/remedies.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

static struct bench_case resolved;

/* A pass of a second in which 4 ranks move 64 MiB, against a baseline of 0.1 s. */
static struct evidence evidence_of(const char *settings)
{
    const char *given[PARAM_COUNT] = {0};
    struct strings words = {0};
    struct problem problem = {0};
    enum param_id blamed;
    strings_split(&words, intern_format("ranks=4 shape=4096x4096 target=tmp %s", settings), ' ');
    for (size_t i = 0; i < words.count; i++) {
        char *value = words.items[i];
        int id = param_find(strsep(&value, "="));
        assert_int_equal(param_canonical(id, value, &given[id], &problem), 0);
    }
    strings_free(&words);
    assert_int_equal(
        case_resolve(given,
                     &(struct case_context){4, 1, starts_with(settings, "target=lustre"), NULL},
                     &resolved, &blamed, &problem),
        0);
    struct evidence evidence = {
        .values = resolved.values,
        .figures = metric_row_empty(),
        .bytes = 64 * MIB,
        .flavour = &open_mpi,
        .probed = true,
        .steady = true,
        .has_baseline = true,
        .profile = {.seconds = 1, .peer_s = -1, .block_bytes = 4096, .most_rank_bytes = 16 * MIB},
        .baseline = {.seconds = 0.1, .blamed = {[ACTIVITY_CALLS] = 0.05, [ACTIVITY_SYNC] = 0.05}}};
    evidence.figures.text[METRIC_IO] = "ompio";
    evidence.figures.text[METRIC_CHUNK] = given[PARAM_CHUNK];
    return evidence;
}

static void add_calls(struct evidence *evidence, double count, double bytes, double seconds)
{
    struct profile *profile = &evidence->profile;
    int class = ilogb(bytes);
    profile->calls[class] = profile->writes = profile->jumps = count;
    profile->call_bytes[class] = count * bytes;
    profile->call_s[class] = profile->blamed[ACTIVITY_CALLS] = seconds;
}

static struct cause assert_leads(const struct evidence *evidence, const char *name)
{
    struct causes causes = find_causes(evidence);
    assert_true(causes.count > 0);
    assert_string_equal(cause_name(causes.items[0].tag), name);
    return causes.items[0];
}

/* For the leading cause, with | between them, and * after those that a job script applies. */
static const char *remedies_of(const struct evidence *evidence, enum tune_step step)
{
    struct remedies found = step ? remedies_for_step(evidence, step)
                                 : remedies_for_cause(evidence, find_causes(evidence).items[0].tag);
    struct text text = {0};
    for (size_t i = 0; i < found.count; i++)
        text_printf(&text, "%s%s%s", i ? "|" : "", found.items[i].settings,
                    found.items[i].applied_by == BY_JOB_SCRIPT ? "*" : "");
    free(found.items);
    return intern_text(&text);
}

static void a_row_gives_a_remedy_for_each_value_that_changes_the_case(void **state)
{
    (void)state;
    struct evidence evidence = evidence_of("api=hdf5 decomp=cols");
    assert_string_equal(remedies_of(&evidence, STEP_CHUNKS),
                        "layout=chunked chunk=rank|layout=chunked chunk=256x1024");
    assert_string_equal(remedies_of(&evidence, STEP_AGGREGATORS),
                        "mca.io_ompio_num_aggregators=1*|mca.io_ompio_num_aggregators=2*|"
                        "mca.io_ompio_num_aggregators=4*");
    assert_string_equal(remedies_of(&evidence, STEP_STRIPE_COUNT), "");
    /* A job script cannot override the program's own hint. */
    evidence = evidence_of("io=romio hints=romio_cb_write=disable");
    evidence.figures.text[METRIC_IO] = "romio";
    assert_string_equal(remedies_of(&evidence, STEP_SWITCHES),
                        "hints.romio_cb_write=enable|hints.romio_ds_write=disable*");
}

static void a_habit_leads_what_it_brings_about(void **state)
{
    (void)state;
    static const struct {
        const char *settings, *cause, *remedies;
        enum activity activity;
    } habits[] = {
        {"records=9 sync=record", "sync each record", "sync=true", ACTIVITY_SYNC},
        {"records=9 reopen=true", "reopen", "reopen=false", ACTIVITY_METADATA},
        {"api=hdf5 redefine=600", "redefine", "redefine=0", ACTIVITY_METADATA},
        {"api=netcdf stride=1x5", "stride", "stride_calls=loop", ACTIVITY_LIBRARY},
    };
    for (size_t i = 0; i < COUNT_OF(habits); i++) {
        struct evidence evidence = evidence_of(habits[i].settings);
        evidence.profile.blamed[habits[i].activity] = 0.8;
        assert_leads(&evidence, habits[i].cause);
        assert_string_equal(remedies_of(&evidence, NOT_SEARCHED), habits[i].remedies);
    }
    struct evidence evidence = evidence_of("api=pnetcdf records=20 redefine=600");
    add_calls(&evidence, 1280, MIB, 0.8);
    assert_leads(&evidence, "redefine");
    assert_string_equal(remedies_of(&evidence, NOT_SEARCHED), "header_room=16384|redefine=0");
}

static void lustre_is_striped_within_its_osts_and_its_own_locks_are_weighed(void **state)
{
    (void)state;
    struct evidence evidence = evidence_of("target=lustre stripe_count=4");
    evidence.osts = 40;
    assert_string_equal(remedies_of(&evidence, STEP_STRIPE_COUNT),
                        "stripe_count=default|stripe_count=1|stripe_count=16|stripe_count=40");
    add_calls(&evidence, 4, 16 * MIB, 1);
    evidence.figures.text[METRIC_FS_TYPE] = "lustre";
    assert_null(find_causes(&evidence).unseen);
    evidence.figures.text[METRIC_NODES] = "2";
    assert_contains(find_causes(&evidence).unseen, "extent locks");
    evidence.figures.number[METRIC_LOCK_CALLBACKS] = 5000;
    assert_contains(assert_leads(&evidence, "locks").evidence, "5,000 extent locks");
    assert_contains(remedies_of(&evidence, NOT_SEARCHED), "|files=per-node|");
    assert_null(find_causes(&evidence).unseen);
    evidence.figures.number[METRIC_LOCK_CALLBACKS] = 0;
    assert_int_not_equal(find_causes(&evidence).items[0].tag, CAUSE_LOCKS);
}

static void small_calls_are_blamed_on_independence_only_where_ranks_interleave(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"decomp=cols", "small calls", "access=aggregate|fcoll=vulcan*|io=romio*"},
        {"decomp=cols access=independent", "independent",
         "access=aggregate|access=collective fcoll=vulcan"},
        {"steps=1024 access=independent", "small calls",
         "steps=1|access=aggregate|access=collective fcoll=vulcan|io=romio*"}};
    for (size_t i = 0; i < 3; i++) {
        struct evidence evidence = evidence_of(cases[i][0]);
        evidence.figures.text[METRIC_FCOLL] = "individual";
        add_calls(&evidence, 262144, 256, 0.97);
        struct cause cause = assert_leads(&evidence, cases[i][1]);
        assert_contains(cause.evidence, "262,144 writes of 256 B");
        assert_contains(cause.evidence, "97% of the time");
        assert_string_equal(remedies_of(&evidence, NOT_SEARCHED), cases[i][2]);
    }
}

static void an_activity_that_takes_the_time_is_its_own_finding(void **state)
{
    (void)state;
    static const char *const names[ACTIVITY_COUNT] = {
        NULL, "locks", "exchange", "exchange", "codec", "metadata", "library cpu", "sync"};
    for (int activity = ACTIVITY_LOCKS; activity < ACTIVITY_COUNT; activity++) {
        struct evidence evidence = evidence_of("api=hdf5");
        add_calls(&evidence, 4, 16 * MIB, 0.05);
        evidence.profile.locks = 4;
        evidence.profile.blamed[activity] = 0.95;
        assert_true(fabs(assert_leads(&evidence, names[activity]).share - 0.95) < 1e-9);
    }
}

static void large_calls_are_slow_for_three_reasons(void **state)
{
    (void)state;
    struct evidence evidence = evidence_of("decomp=cols");
    add_calls(&evidence, 16, 16 * MIB, 1);
    evidence.profile.most_rank_bytes = 64 * MIB;
    assert_contains(assert_leads(&evidence, "amplification").evidence, "4.0 times");
    add_calls(&evidence, 4, 16 * MIB, 1);
    assert_contains(assert_leads(&evidence, "few writers").evidence, "1 of 4 ranks");
    struct evidence nearer = evidence;
    nearer.baseline.seconds = nearer.baseline.blamed[ACTIVITY_CALLS] = 0.7;
    assert_leads(&nearer, "few writers");
    evidence.has_baseline = false;
    assert_leads(&evidence, "at the limit");
    evidence.has_baseline = true;
    evidence.profile.most_rank_bytes = 16 * MIB;
    evidence.profile.misaligned = 4;
    evidence.profile.misaligned_s = 1;
    assert_leads(&evidence, "misaligned");
}

static void what_costs_nothing_against_the_baseline_is_no_fault(void **state)
{
    (void)state;
    struct evidence evidence = evidence_of("decomp=cols");
    add_calls(&evidence, 4, 16 * MIB, 0.7);
    evidence.profile.most_rank_bytes = 64 * MIB;
    evidence.profile.misaligned_s = 0.7;
    evidence.profile.blamed[ACTIVITY_EXCHANGE] = 0.3;
    evidence.baseline.seconds = 0.9;
    assert_contains(assert_leads(&evidence, "at the limit").evidence, "1.11 times");
    assert_int_equal(find_causes(&evidence).count, 1);
}

static void what_is_far_slower_than_the_baseline_is_not_at_the_limit(void **state)
{
    (void)state;
    struct evidence evidence = evidence_of("decomp=rows");
    evidence.baseline.calls[24] = 4;
    evidence.baseline.call_bytes[24] = 64 * MIB;
    add_calls(&evidence, 4, 16 * MIB, 1);
    assert_int_equal(find_causes(&evidence).count, 0);
    assert_contains(find_causes(&evidence).doubt, "10.0 times as long as the POSIX baseline's");
    add_calls(&evidence, 0, 16 * MIB, 0);
    add_calls(&evidence, 32, 2 * MIB, 1);
    assert_contains(assert_leads(&evidence, "small calls").evidence, "32 writes of 2.00 MiB");
}

static void a_straggler_needs_peers_and_must_recur(void **state)
{
    (void)state;
    struct evidence evidence = evidence_of("decomp=rows");
    add_calls(&evidence, 4, 16 * MIB, 1);
    evidence.profile.busiest_rank = 2;
    evidence.profile.busiest_s = 1;
    evidence.baseline = evidence.profile;
    assert_leads(&evidence, "at the limit");
    evidence.profile.peer_s = 0.1;
    assert_contains(assert_leads(&evidence, "straggler").evidence, "rank 2");
    evidence.steady = false;
    assert_leads(&evidence, "at the limit");
}

static void chunks_are_held_against_what_the_ranks_want(void **state)
{
    (void)state;
    struct evidence evidence = evidence_of("api=hdf5 decomp=cols filter=zlib chunk=4096x4096");
    evidence.profile.blamed[ACTIVITY_CODEC] = 1;
    evidence.profile.spent[ACTIVITY_CODEC] = 0.25;
    assert_contains(assert_leads(&evidence, "shared chunks").evidence, "4.0 ranks");
    evidence.figures.text[METRIC_FILES] = "per-rank";
    assert_true(assert_leads(&evidence, "codec").share == 1);
    evidence = evidence_of("api=hdf5 decomp=cols filter=zlib chunk=4096x4096 access=aggregate");
    evidence.profile.blamed[ACTIVITY_CODEC] = 1;
    assert_true(assert_leads(&evidence, "codec").share == 1);
    evidence = evidence_of("api=hdf5 decomp=cols filter=zlib chunk=4096x1024");
    evidence.profile.blamed[ACTIVITY_CODEC] = 1;
    assert_leads(&evidence, "codec");
    evidence = evidence_of("api=hdf5 kernel=read filter=zlib chunk=1x4096 piece=*x1");
    evidence.profile.blamed[ACTIVITY_CODEC] = 1;
    assert_leads(&evidence, "chunk overread");
    assert_string_equal(remedies_of(&evidence, NOT_SEARCHED), "chunk=4096x8|chunk_cache=256MiB");
    evidence.profile.blamed[ACTIVITY_CODEC] = 0;
    evidence.profile.blamed[ACTIVITY_EXCHANGE] = 1;
    assert_leads(&evidence, "exchange");
    assert_string_equal(remedies_of(&evidence, NOT_SEARCHED), "files=per-rank");
}

static void only_open_mpi_is_told_to_change_its_component(void **state)
{
    (void)state;
    struct evidence evidence = evidence_of("decomp=cols");
    evidence.figures.text[METRIC_IO] = "romio";
    evidence.profile.blamed[ACTIVITY_LIBRARY] = 1;
    assert_string_equal(remedies_of(&evidence, NOT_SEARCHED), "access=aggregate|io=ompio*");
    evidence.flavour = &mpich;
    assert_string_equal(remedies_of(&evidence, NOT_SEARCHED), "access=aggregate");
}

static void a_stored_profile_is_whole_or_not_used(void **state)
{
    (void)state;
    struct profile stored = {.seconds = 2, .calls = {[31] = 5}, .function = "sort"}, read = {0};
    struct node *node = profile_to_node(&stored);
    assert_true(profile_from_node(node, &read));
    assert_true(read.calls[31] == 5 && equal(read.function, "sort"));
    node_put(node, "calls", node_scalar("1 2 3"));
    assert_false(profile_from_node(node, &read));
    node_free(node);
}

int main(int count, char **words)
{
    /* The remedies ask this program's own file which components are installed. */
    if (equal(words[count - 1], "components"))
        return stack_print_components();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_gives_a_remedy_for_each_value_that_changes_the_case),
        cmocka_unit_test(a_habit_leads_what_it_brings_about),
        cmocka_unit_test(lustre_is_striped_within_its_osts_and_its_own_locks_are_weighed),
        cmocka_unit_test(small_calls_are_blamed_on_independence_only_where_ranks_interleave),
        cmocka_unit_test(an_activity_that_takes_the_time_is_its_own_finding),
        cmocka_unit_test(large_calls_are_slow_for_three_reasons),
        cmocka_unit_test(what_costs_nothing_against_the_baseline_is_no_fault),
        cmocka_unit_test(what_is_far_slower_than_the_baseline_is_not_at_the_limit),
        cmocka_unit_test(a_straggler_needs_peers_and_must_recur),
        cmocka_unit_test(chunks_are_held_against_what_the_ranks_want),
        cmocka_unit_test(only_open_mpi_is_told_to_change_its_component),
        cmocka_unit_test(a_stored_profile_is_whole_or_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
