#include "tests/unit/unit.h"

#include "bench/run/driver/manifest.h"

#include <stdio.h>

static void report_host(struct node *manifest, struct map *places, const char *placement,
                        int number, const char *bindings)
{
    char fields[80];
    int length = snprintf(fields, sizeof fields, "host%cname=n%d%ccpu=n%d%cbindings=%s", 0, number,
                          0, number, 0, bindings);
    manifest_add_host(manifest, places, placement, &(struct event){fields, fields + length});
}

static void report_hosts(struct node *manifest, int first, int end)
{
    struct map places = {0};
    for (int i = first; i < end; i++) {
        report_host(manifest, &places, "one", i, "0:0");
        report_host(manifest, &places, "two", i, "0:0 1:1");
    }
    map_free(&places);
}

static void each_host_is_listed_once_also_after_a_resume(void **state)
{
    (void)state;
    struct node *manifest = node_new(NODE_MAP);
    report_hosts(manifest, 0, 20000);
    report_hosts(manifest, 10000, 30000);
    const struct node *hosts = node_find(manifest, "hosts");
    const struct node *bindings = node_find(manifest, "bindings");
    assert_int_equal(hosts->count, 30000);
    assert_int_equal(node_find(bindings, "two")->count, 30000);
    assert_string_equal(node_text(node_find(hosts, "n15000"), "cpu"), "n15000");
    assert_string_equal(node_text(node_find(bindings, "one"), "n15000"), "0:0");
    assert_string_equal(node_text(node_find(bindings, "two"), "n15000"), "0:0 1:1");
    node_free(manifest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_host_is_listed_once_also_after_a_resume),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
