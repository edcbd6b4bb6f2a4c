#include "tests/unit/unit.h"

#include "bench/run/launch/allocation.h"
#include "bench/run/launch/slurm.h"
#include "kernels/base/hash.h"
#include "kernels/base/memory.h"

#include <stdlib.h>

/* A job that asked for 2 tasks on each of three nodes with 4, 4 and 2 CPUs. */
static struct allocated_host hosts[] = {{"a", 2, 4}, {"b", 2, 4}, {"c", 2, 2}};
static const struct allocation job = {.hosts = hosts, .count = 3, .max_ranks = 6, .job_id = "1"};

static void expect(struct spec spec, bool oversubscribe, const char *wanted)
{
    struct placement placement;
    struct problem problem = {0};
    if (placement_make(&job, &spec, oversubscribe, &placement, &problem)) {
        assert_int_equal(problem.status, STATUS_SKIPPED);
        assert_contains(problem.text, wanted);
        return;
    }
    struct text found = {0};
    for (int node = 0; node < placement.nodes; node++)
        text_printf(&found, "%d ", placement.counts[node]);
    text_printf(&found, "%s%s", placement.even ? "even" : "uneven",
                placement.oversubscribed ? " crowded" : "");
    assert_string_equal(text_string(&found), wanted);
    text_free(&found);
    free(placement.counts);
}

static void ranks_are_packed_as_the_job_asked_and_then_up_to_the_cpus(void **state)
{
    (void)state;
    expect((struct spec){.ranks = 1}, false, "1 even");
    expect((struct spec){.ranks = 3}, false, "2 1 uneven");
    expect((struct spec){.ranks = 6}, false, "2 2 2 even");
    expect((struct spec){.ranks = 7}, false, "4 3 uneven");
    expect((struct spec){.ranks = 10}, false, "4 4 2 uneven");
    expect((struct spec){.ranks = 11}, false, "needs 11 CPUs, and the job has 10");
    expect((struct spec){.ranks = 11}, true, "4 4 3 uneven crowded");
}

static void nodes_spread_and_ranks_per_node_fills(void **state)
{
    (void)state;
    expect((struct spec){.ranks = 5, .nodes = 3}, false, "2 2 1 uneven");
    expect((struct spec){.ranks = 7, .ranks_per_node = 3}, false, "3 3 1 uneven");
    expect((struct spec){.ranks = 2, .ranks_per_node = 4}, false, "2 even");
    expect((struct spec){.ranks = 9, .nodes = 3}, false, "needs 3 CPUs on a node");
    expect((struct spec){.ranks = 4, .ranks_per_node = 1}, true, "needs 4 nodes, and there are 3");
}

static void every_rank_is_placed_once(void **state)
{
    (void)state;
    uint64_t seed = 7;
    for (int trial = 0; trial < 2000; trial++) {
        struct spec spec = {.ranks = 3 + (int64_t)(random_next(&seed) % 30)};
        if (trial % 3 == 1)
            spec.nodes = 1 + (int64_t)(random_next(&seed) % 3);
        if (trial % 3 == 2)
            spec.ranks_per_node = (spec.ranks + 2) / 3 + (int64_t)(random_next(&seed) % 9);
        struct placement placement;
        assert_int_equal(placement_make(&job, &spec, true, &placement, &(struct problem){0}), 0);
        int sum = 0;
        for (int node = 0; node < placement.nodes; node++) {
            assert_in_range(placement.counts[node], 1, placement.most);
            sum += placement.counts[node];
        }
        assert_int_equal(sum, spec.ranks);
        assert_in_range(placement.nodes, 1, job.count);
        free(placement.counts);
    }
}

static void slurms_counts_are_read(void **state)
{
    (void)state;
    static const char *const wrong[] = {
        "",       "4,4",    "4(x4)",          "4(x0),1,1,1",    "0,1,1",
        "4(x2)x", "1,1,-1", "4(x9999999999)", "9999999999(x3)", NULL};
    int counts[3];
    assert_true(slurm_parse_counts("128(x2),3", counts, 3));
    assert_memory_equal(counts, ((int[]){128, 128, 3}), sizeof counts);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(slurm_parse_counts(wrong[i], counts, 3));
}

static void slurms_times_are_read(void **state)
{
    (void)state;
    assert_int_equal((int)slurm_parse_time("0:59\n"), 59);
    assert_int_equal((int)slurm_parse_time("1:08:09"), 4089);
    assert_int_equal((int)slurm_parse_time("2-01:00:30"), 2 * 86400 + 3630);
    assert_int_equal((int)slurm_parse_time("UNLIMITED"), 0);
    assert_int_equal((int)slurm_parse_time("INVALID"), 0);
}

static void the_names_of_many_nodes_fit_one_argument(void **state)
{
    (void)state;
    struct text list = {0}, folded = {0};
    text_add(&list, "gpu,gpu,n8,n9,n10,n11,n13,m14,r1n1,r1n2,r2n3");
    for (int node = 1; node <= 20000; node++)
        text_printf(&list, ",nid%06d", node);
    slurm_fold_names(text_string(&list), &folded);
    assert_string_equal(text_string(&folded),
                        "gpu,gpu,n[8-9],n[10-11],n13,m14,r1n[1-2],r2n3,nid[000001-020000]");
    text_free(&list);
    text_free(&folded);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_names_of_many_nodes_fit_one_argument),
        cmocka_unit_test(ranks_are_packed_as_the_job_asked_and_then_up_to_the_cpus),
        cmocka_unit_test(nodes_spread_and_ranks_per_node_fills),
        cmocka_unit_test(every_rank_is_placed_once),
        cmocka_unit_test(slurms_counts_are_read),
        cmocka_unit_test(slurms_times_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
