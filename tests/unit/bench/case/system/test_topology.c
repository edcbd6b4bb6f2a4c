/* On a made-up machine with one CPU a socket, where each socket has a second, CPU-less memory. */
#include "tests/unit/unit.h"

#include "bench/case/system/topology.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

static struct host described(void)
{
    struct host host;
    assert_int_equal(
        host_describe(&(struct bound_rank){0, getpid()}, 1, &host, &(struct problem){0}), 0);
    return host;
}

static void memory_without_cpus_does_not_make_a_binding_look_wide(void **state)
{
    (void)state;
    cpu_set_t cpus;
    setenv("HWLOC_SYNTHETIC", "package:1024 [numa] [numa] core:1 pu:1", 1);
    setenv("HWLOC_THISSYSTEM", "1", 1);
    assert_int_equal(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    assert_int_equal(described().spans_numa_nodes, CPU_COUNT(&cpus) > 1);

    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    assert_int_equal(sched_setaffinity(0, sizeof cpus, &cpus), 0);
    struct host host = described();
    assert_int_equal(host.numa_nodes, 2 * host.sockets);
    assert_false(host.spans_numa_nodes || host.spans_sockets || host.spans_cores);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_without_cpus_does_not_make_a_binding_look_wide)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
