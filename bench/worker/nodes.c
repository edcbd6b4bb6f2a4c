/* Which ranks share a node, and what those nodes are. */
#include "bench/system/topology.h"
#include "bench/worker/worker.h"
#include "kernels/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Open MPI picks a peer's transport at first contact, and rank 0 reports what it picked. */
static int greet_peers(struct worker *worker)
{
    int near = 0, far = 0;
    for (int rank = worker->ranks - 1; rank > 0; rank--)
        *(worker->nodes.of_rank[rank] == 0 ? &near : &far) = rank;
    const int peers[] = {near, far};
    for (size_t i = 0; i < COUNT_OF(peers); i++) {
        if (peers[i] && worker->rank == 0)
            MPI_TRY(&worker->problem, MPI_Send(NULL, 0, MPI_BYTE, peers[i], 0, MPI_COMM_WORLD));
        else if (peers[i] && worker->rank == peers[i])
            MPI_TRY(&worker->problem,
                    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
    return 0;
}

int nodes_discover(struct worker *worker)
{
    struct problem *problem = &worker->problem;
    struct node_map *nodes = &worker->nodes;
    MPI_TRY(problem, MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, worker->rank,
                                         MPI_INFO_NULL, &worker->node_comm));
    MPI_TRY(problem, MPI_Comm_rank(worker->node_comm, &nodes->local_rank));
    MPI_TRY(problem, MPI_Comm_size(worker->node_comm, &nodes->local_ranks));
    int leader = worker->rank;
    MPI_TRY(problem, MPI_Bcast(&leader, 1, MPI_INT, 0, worker->node_comm));
    nodes->of_rank = xcalloc((size_t)worker->ranks, sizeof(int));
    MPI_TRY(problem,
            MPI_Allgather(&leader, 1, MPI_INT, nodes->of_rank, 1, MPI_INT, MPI_COMM_WORLD));
    /* Leaders' ranks become node numbers; a leader comes before the rest of its node. */
    for (int rank = 0; rank < worker->ranks; rank++) {
        leader = nodes->of_rank[rank];
        nodes->of_rank[rank] = leader == rank ? nodes->count++ : nodes->of_rank[leader];
        nodes->first_node_ranks += nodes->of_rank[rank] == 0;
    }
    return greet_peers(worker);
}

static void send_host(const struct host *host)
{
    enum { PIECE = 700 };
    struct outgoing event;
    event_start(&event, "host");
    event_text(&event, "name", host->name);
    event_integer(&event, "cores_shared", host->cores_shared);
    event_integer(&event, "widest_binding", host->widest_binding);
    event_text(&event, "cpu", host->cpu);
    event_text(&event, "kernel", host->kernel);
    event_integer(&event, "sockets", host->sockets);
    event_integer(&event, "numa_nodes", host->numa_nodes);
    event_integer(&event, "cores", host->cores);
    event_integer(&event, "threads", host->threads);
    event_integer(&event, "memory_bytes", host->memory_bytes);
    event_text(&event, "fabrics", host->fabrics);
    event_send(&event);
    for (size_t at = 0; at < strlen(host->bindings); at += PIECE) {
        char piece[PIECE + 1];
        snprintf(piece, sizeof piece, "%.*s", (int)PIECE, host->bindings + at);
        event_start(&event, "binding");
        event_text(&event, "name", host->name);
        event_integer(&event, "continued", at > 0);
        event_text(&event, "text", piece);
        event_send(&event);
    }
}

static int report_hosts(struct worker *worker, const struct bound_rank *ranks, MPI_Comm leaders)
{
    struct host own;
    if (host_describe(ranks, worker->nodes.local_ranks, &own, &worker->problem))
        return -1;
    int count = worker->rank == 0 ? worker->nodes.count : 0;
    struct host *all = xcalloc((size_t)count, sizeof *all);
    int result = MPI_CHECK(&worker->problem, MPI_Gather(&own, sizeof own, MPI_BYTE, all, sizeof own,
                                                        MPI_BYTE, 0, leaders));
    for (int node = 0; result == 0 && node < count; node++)
        send_host(&all[node]);
    free(all);
    return result;
}

/* One rank of each node looks at the hardware for all of them. */
static int describe_nodes(struct worker *worker)
{
    struct problem *problem = &worker->problem;
    bool leader = worker->nodes.local_rank == 0;
    MPI_Comm leaders;
    MPI_TRY(problem,
            MPI_Comm_split(MPI_COMM_WORLD, leader ? 0 : MPI_UNDEFINED, worker->rank, &leaders));
    struct bound_rank own = {worker->rank, getpid()};
    struct bound_rank *ranks = xcalloc((size_t)worker->nodes.local_ranks, sizeof own);
    int result = MPI_CHECK(problem, MPI_Gather(&own, sizeof own, MPI_BYTE, ranks, sizeof own,
                                               MPI_BYTE, 0, worker->node_comm));
    if (result == 0 && leader)
        result = report_hosts(worker, ranks, leaders);
    free(ranks);
    if (result == 0 && leader)
        result = MPI_CHECK(problem, MPI_Comm_free(&leaders));
    return result;
}

int nodes_report(struct worker *worker)
{
    if (worker->order.describe && describe_nodes(worker))
        return -1;
    struct outgoing event;
    event_start(&event, "ready");
    event_integer(&event, "nodes", worker->nodes.count);
    event_integer(&event, "first_node_ranks", worker->nodes.first_node_ranks);
    worker_send(worker, &event);
    return 0;
}
