#include "bench/case/system/topology.h"

#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <glob.h>
#include <hwloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

static void add_devices(struct strings *devices, const char *pattern, const char *wanted)
{
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct text state = {0};
        struct problem ignored = {0};
        struct strings parts = {0};
        strings_split(&parts, found.gl_pathv[i], '/');
        if (!wanted || (read_file(found.gl_pathv[i], 4096, &state, &ignored) == 0 &&
                        strstr(text_string(&state), wanted)))
            strings_add_once(devices, parts.items[4]); /* "", sys, class, kind, device */
        strings_free(&parts);
        text_free(&state);
    }
    globfree(&found);
}

void host_fabrics(struct text *names)
{
    struct strings devices = {0};
    add_devices(&devices, "/sys/class/infiniband/*/ports/*/state", ": ACTIVE");
    add_devices(&devices, "/sys/class/cxi/*", NULL);
    for (size_t i = 0; i < devices.count; i++) {
        text_separate(names, " ");
        text_add(names, devices.items[i]);
    }
    strings_free(&devices);
}

void host_unbind(void)
{
    /* The kernel keeps only the CPUs that our control group allows. */
    cpu_set_t all;
    memset(&all, 0xFF, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
}

static int cores_within(hwloc_topology_t topology, hwloc_const_bitmap_t cpus)
{
    int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE), count = 0;
    for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_by_depth(topology, depth, core));)
        count += hwloc_bitmap_intersects(core->cpuset, cpus);
    return count;
}

/* Ranks share cores if more of them are confined to some rank's cores than there are such cores. */
static bool crowded(hwloc_topology_t topology, hwloc_bitmap_t *bindings, int count)
{
    for (int i = 0; i < count; i++) {
        int inside = 0;
        if (i && hwloc_bitmap_isequal(bindings[i], bindings[i - 1]))
            continue;
        for (int j = 0; j < count; j++)
            inside += hwloc_bitmap_isincluded(bindings[j], bindings[i]);
        if (inside > cores_within(topology, bindings[i]))
            return true;
    }
    return false;
}

static void widen_to_cores(hwloc_topology_t topology, hwloc_bitmap_t cpus)
{
    for (hwloc_obj_t core = NULL;
         (core = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_CORE, core));)
        if (hwloc_bitmap_intersects(core->cpuset, cpus))
            hwloc_bitmap_or(cpus, cpus, core->cpuset);
}

/* Whether the CPUs lie partly within some object of this type. Counting the objects would not do:
 * memory without CPUs of its own (HBM, CXL) is a NUMA node too, and shares those near it. */
static bool spans(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_const_bitmap_t cpus)
{
    for (hwloc_obj_t part = NULL; (part = hwloc_get_next_obj_by_type(topology, type, part));)
        if (hwloc_bitmap_intersects(cpus, part->cpuset) &&
            !hwloc_bitmap_isincluded(cpus, part->cpuset))
            return true;
    return false;
}

static int describe_bindings(hwloc_topology_t topology, const struct bound_rank *ranks, int count,
                             struct host *host, struct problem *problem)
{
    hwloc_bitmap_t *bindings = xcalloc((size_t)count, sizeof *bindings);
    struct text text = {0};
    int result = 0;
    for (int i = 0; result == 0 && i < count; i++) {
        char cpus[256] = "unknown";
        bindings[i] = hwloc_bitmap_alloc();
        if (!bindings[i])
            result = FAIL(problem, "hwloc is out of memory");
        /* A rank in another container is out of sight. */
        else if (hwloc_get_proc_cpubind(topology, ranks[i].pid, bindings[i],
                                        HWLOC_CPUBIND_THREAD) != 0)
            hwloc_bitmap_fill(bindings[i]);
        else
            hwloc_bitmap_list_snprintf(cpus, sizeof cpus, bindings[i]);
        if (result)
            break;
        hwloc_bitmap_and(bindings[i], bindings[i], hwloc_topology_get_topology_cpuset(topology));
        widen_to_cores(topology, bindings[i]);
        host->spans_cores |= cores_within(topology, bindings[i]) > 1;
        host->spans_sockets |= spans(topology, HWLOC_OBJ_PACKAGE, bindings[i]);
        host->spans_numa_nodes |= spans(topology, HWLOC_OBJ_NUMANODE, bindings[i]);
        text_printf(&text, "%s%d:%s", i ? " " : "", ranks[i].rank, cpus);
    }
    host->cores_shared = result == 0 && crowded(topology, bindings, count);
    snprintf(host->bindings, sizeof host->bindings, "%s", text_string(&text));
    for (int i = 0; i < count; i++)
        hwloc_bitmap_free(bindings[i]);
    free(bindings);
    text_free(&text);
    return result;
}

static void describe_hardware(hwloc_topology_t topology, struct host *host)
{
    hwloc_obj_t root = hwloc_get_root_obj(topology);
    hwloc_obj_t socket = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    const char *model = hwloc_obj_get_info_by_name(socket ? socket : root, "CPUModel");
    snprintf(host->cpu, sizeof host->cpu, "%s", model ? model : "unknown");
    host->sockets = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE);
    host->numa_nodes = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE);
    host->threads = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
    host->cores = host->usable_cores = cores_within(topology, root->cpuset);
    host->memory_bytes = (int64_t)root->total_memory;
    hwloc_bitmap_t own = hwloc_bitmap_alloc();
    if (own && hwloc_get_cpubind(topology, own, HWLOC_CPUBIND_THREAD) == 0)
        host->usable_cores = cores_within(topology, own);
    hwloc_bitmap_free(own);
}

int host_describe(const struct bound_rank *ranks, int count, struct host *host,
                  struct problem *problem)
{
    *host = (struct host){0};
    struct utsname system;
    if (uname(&system) == 0) {
        snprintf(host->name, sizeof host->name, "%s", system.nodename);
        snprintf(host->kernel, sizeof host->kernel, "%s", system.release);
    }
    struct text fabrics = {0};
    host_fabrics(&fabrics);
    snprintf(host->fabrics, sizeof host->fabrics, "%s", text_string(&fabrics));
    text_free(&fabrics);

    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return FAIL(problem, "hwloc_topology_init: %s", strerror(errno));
    int result = hwloc_topology_load(topology)
                     ? FAIL(problem, "hwloc_topology_load: %s", strerror(errno))
                     : 0;
    if (result == 0) {
        describe_hardware(topology, host);
        result = describe_bindings(topology, ranks, count, host, problem);
    }
    hwloc_topology_destroy(topology);
    return result;
}
