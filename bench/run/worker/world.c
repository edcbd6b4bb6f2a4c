#include "bench/run/worker/world.h"

#include "bench/case/system/topology.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* Open MPI picks a peer's transport at first contact, and rank 0 reports what it picked. */
static int greet_peers(struct world *world)
{
    int near = 0, far = 0;
    for (int rank = world->ranks - 1; rank > 0; rank--)
        *(world->nodes.of_rank[rank] == 0 ? &near : &far) = rank;
    const int peers[] = {near, far};
    for (size_t i = 0; i < COUNT_OF(peers); i++) {
        if (peers[i] && world->rank == 0)
            MPI_TRY(&world->problem, MPI_Send(NULL, 0, MPI_BYTE, peers[i], 0, MPI_COMM_WORLD));
        else if (peers[i] && world->rank == peers[i])
            MPI_TRY(&world->problem,
                    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
    return 0;
}

static int map_nodes(struct world *world)
{
    struct problem *problem = &world->problem;
    struct node_map *nodes = &world->nodes;
    MPI_TRY(problem, MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, world->rank,
                                         MPI_INFO_NULL, &world->node_comm));
    MPI_TRY(problem, MPI_Comm_rank(world->node_comm, &nodes->local_rank));
    MPI_TRY(problem, MPI_Comm_size(world->node_comm, &nodes->local_ranks));
    int leader = world->rank;
    MPI_TRY(problem, MPI_Bcast(&leader, 1, MPI_INT, 0, world->node_comm));
    nodes->of_rank = xcalloc((size_t)world->ranks, sizeof(int));
    MPI_TRY(problem,
            MPI_Allgather(&leader, 1, MPI_INT, nodes->of_rank, 1, MPI_INT, MPI_COMM_WORLD));
    /* Leaders' ranks become node numbers; a leader comes before the rest of its node. */
    for (int rank = 0; rank < world->ranks; rank++) {
        leader = nodes->of_rank[rank];
        nodes->of_rank[rank] = leader == rank ? nodes->count++ : nodes->of_rank[leader];
        nodes->first_node_ranks += nodes->of_rank[rank] == 0;
    }
    return greet_peers(world);
}

static void send_host(const struct host *host)
{
    struct outgoing event;
    event_start(&event, "host");
    event_text(&event, "name", host->name);
    event_integer(&event, "cores_shared", host->cores_shared);
    event_integer(&event, "spans_cores", host->spans_cores);
    event_integer(&event, "spans_sockets", host->spans_sockets);
    event_integer(&event, "spans_numa_nodes", host->spans_numa_nodes);
    event_text(&event, "cpu", host->cpu);
    event_text(&event, "kernel", host->kernel);
    event_integer(&event, "sockets", host->sockets);
    event_integer(&event, "numa_nodes", host->numa_nodes);
    event_integer(&event, "cores", host->cores);
    event_integer(&event, "threads", host->threads);
    event_integer(&event, "memory_bytes", host->memory_bytes);
    event_text(&event, "fabrics", host->fabrics);
    event_text(&event, "bindings", host->bindings);
    event_send(&event);
}

static int report_hosts(struct world *world, const struct bound_rank *ranks, MPI_Comm leaders)
{
    struct host own;
    if (host_describe(ranks, world->nodes.local_ranks, &own, &world->problem))
        return -1;
    int count = world->rank == 0 ? world->nodes.count : 0;
    struct host *all = xcalloc((size_t)count, sizeof *all);
    int result = MPI_CHECK(&world->problem, MPI_Gather(&own, sizeof own, MPI_BYTE, all, sizeof own,
                                                       MPI_BYTE, 0, leaders));
    for (int node = 0; result == 0 && node < count; node++)
        send_host(&all[node]);
    free(all);
    return result;
}

/* One rank of each node looks at the hardware for all of them. */
static int describe_nodes(struct world *world)
{
    struct problem *problem = &world->problem;
    bool leader = world->nodes.local_rank == 0;
    MPI_Comm leaders;
    MPI_TRY(problem,
            MPI_Comm_split(MPI_COMM_WORLD, leader ? 0 : MPI_UNDEFINED, world->rank, &leaders));
    struct bound_rank own = {world->rank, getpid()};
    struct bound_rank *ranks = xcalloc((size_t)world->nodes.local_ranks, sizeof own);
    int result = MPI_CHECK(problem, MPI_Gather(&own, sizeof own, MPI_BYTE, ranks, sizeof own,
                                               MPI_BYTE, 0, world->node_comm));
    if (result == 0 && leader)
        result = report_hosts(world, ranks, leaders);
    free(ranks);
    if (result == 0 && leader)
        result = MPI_CHECK(problem, MPI_Comm_free(&leaders));
    return result;
}

int world_discover(struct world *world)
{
    if (map_nodes(world) || (world->order.describe && describe_nodes(world)))
        return -1;
    struct outgoing event;
    event_start(&event, "ready");
    event_integer(&event, "nodes", world->nodes.count);
    event_integer(&event, "first_node_ranks", world->nodes.first_node_ranks);
    event_send(&event);
    return 0;
}

int world_agree(struct world *world, struct problem *shared, int *first)
{
    int lowest = shared->status ? world->rank : world->ranks;
    MPI_TRY(&world->problem,
            MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD));
    if (lowest < world->ranks)
        MPI_TRY(&world->problem,
                MPI_Bcast(shared, sizeof *shared, MPI_BYTE, lowest, MPI_COMM_WORLD));
    if (first)
        *first = lowest;
    return 0;
}

/* All ranks must have a number for the same metrics, or INFINITY to leave one unknown. Two
 * reductions serve every rule: a minimum is the maximum of the negatives, and the slowest rank's
 * value a sum to which the others add 0. */
int world_combine(struct world *world, struct metric_row *row)
{
    struct rank_time slowest = {fmax(row->number[METRIC_TOTAL_S], 0), world->rank};
    MPI_TRY(&world->problem,
            MPI_Allreduce(MPI_IN_PLACE, &slowest, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD));
    double sums[METRIC_COUNT], maxima[METRIC_COUNT];
    for (int id = 0; id < METRIC_COUNT; id++) {
        enum over_ranks rule = metrics[id].over_ranks;
        sums[id] = rule == RANKS_SUM || world->rank == slowest.rank ? row->number[id] : 0;
        maxima[id] = rule == RANKS_MIN ? -row->number[id] : row->number[id];
    }
    MPI_TRY(&world->problem,
            MPI_Allreduce(MPI_IN_PLACE, sums, METRIC_COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD));
    MPI_TRY(&world->problem,
            MPI_Allreduce(MPI_IN_PLACE, maxima, METRIC_COUNT, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD));
    for (int id = 0; id < METRIC_COUNT; id++) {
        const double combined[] = {[RANKS_FIRST] = row->number[id],
                                   [RANKS_SLOWEST] = sums[id],
                                   [RANKS_MAX] = maxima[id],
                                   [RANKS_MIN] = -maxima[id],
                                   [RANKS_SUM] = sums[id]};
        double value = combined[metrics[id].over_ranks];
        row->number[id] = isinf(value) ? NAN : value;
    }
    return 0;
}
