#include "bench/launch/placement.h"

#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <stdlib.h>

static void add_node(struct placement *placement, int64_t count)
{
    size_t nodes = (size_t)placement->nodes++;
    placement->counts = grow_by_one(placement->counts, nodes, sizeof(int));
    placement->counts[nodes] = (int)count;
    placement->most = (int)size_max(placement->most, count);
    placement->even = nodes == 0 || (placement->even && count == placement->counts[0]);
}

static void spread(struct placement *placement, int64_t nodes)
{
    for (int64_t node = 0; node < nodes; node++)
        add_node(placement, placement->ranks / nodes + (node < placement->ranks % nodes));
}

static int64_t total_cpus(const struct allocation *allocation)
{
    int64_t cpus = 0;
    for (size_t i = 0; i < allocation->count; i++)
        cpus += allocation->hosts[i].cpus;
    return cpus;
}

/* As the job asked while that is enough, then up to the CPUs. */
static void pack(const struct allocation *allocation, struct placement *placement)
{
    if (placement->ranks > total_cpus(allocation)) {
        spread(placement, (int64_t)allocation->count);
        return;
    }
    bool as_asked = placement->ranks <= allocation->max_ranks;
    for (int left = placement->ranks; left > 0; left -= placement->counts[placement->nodes - 1]) {
        const struct allocated_host *host = &allocation->hosts[placement->nodes];
        add_node(placement, size_min(left, as_asked ? host->tasks : host->cpus));
    }
}

static int too_few_cpus(const struct allocation *allocation, const struct placement *placement,
                        struct problem *problem)
{
    int64_t cpus = total_cpus(allocation);
    if (placement->ranks <= cpus)
        return FAIL_AS(problem, STATUS_SKIPPED,
                       "needs %d CPUs on a node, which has fewer: ask for "
                       "more, or set oversubscribe: true",
                       placement->most);
    return FAIL_AS(problem, STATUS_SKIPPED,
                   "needs %d CPUs, and %s has %d: ask for more, as in `srun "
                   "-n %d bench ...`, or set oversubscribe: true",
                   placement->ranks, allocation->job_id ? "the job" : "this machine", (int)cpus,
                   placement->ranks);
}

int placement_make(const struct allocation *allocation, const struct spec *spec, bool oversubscribe,
                   struct placement *placement, struct problem *problem)
{
    int64_t nodes =
        spec->ranks_per_node ? divide_up(spec->ranks, spec->ranks_per_node) : spec->nodes;
    if (nodes > (int64_t)allocation->count && !allocation->open_ended)
        return FAIL_AS(problem, STATUS_SKIPPED,
                       "needs %d nodes, and there %s %zu: ask for more, as in "
                       "`srun -N %d -n %d bench ...`",
                       (int)nodes, allocation->count == 1 ? "is" : "are", allocation->count,
                       (int)nodes, (int)spec->ranks);
    struct placement made = {.ranks = (int)spec->ranks, .bind = spec->bind};
    for (int64_t left = spec->ranks; spec->ranks_per_node && left > 0; left -= spec->ranks_per_node)
        add_node(&made, size_min(left, spec->ranks_per_node));
    if (!spec->ranks_per_node && nodes)
        spread(&made, nodes);
    else if (!nodes)
        pack(allocation, &made);
    for (int node = 0; !allocation->open_ended && node < made.nodes; node++)
        made.oversubscribed |= made.counts[node] > allocation->hosts[node].cpus;
    if (made.oversubscribed && !oversubscribe) {
        too_few_cpus(allocation, &made, problem);
        free(made.counts);
        return -1;
    }
    *placement = made;
    return 0;
}

struct placement placement_one_a_node(int nodes)
{
    struct placement placement = {.ranks = nodes};
    spread(&placement, nodes);
    return placement;
}
