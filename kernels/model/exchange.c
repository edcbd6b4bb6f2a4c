#include "kernels/model/exchange.h"

#include "kernels/base/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

void exchange_allocate(struct exchange *exchange, MPI_Comm comm, int ranks)
{
    size_t count = (size_t)ranks;
    *exchange =
        (struct exchange){comm,
                          ranks,
                          xcalloc(count, sizeof(int)),
                          {xcalloc(count, sizeof(int)), xcalloc(count, sizeof(MPI_Datatype))},
                          {xcalloc(count, sizeof(int)), xcalloc(count, sizeof(MPI_Datatype))}};
}

static int describe_side(struct exchange_side *side, int ranks, enum dtype dtype,
                         const struct box *own, const struct box *others, struct problem *problem)
{
    for (int peer = 0; peer < ranks; peer++) {
        struct box common = box_intersect(own, &others[peer]);
        struct message message;
        if (message_of_box(&common, own, dtype, &message, problem))
            return -1;
        side->counts[peer] = message.count;
        side->types[peer] = message.type;
    }
    return 0;
}

int exchange_create(struct exchange *exchange, MPI_Comm comm, enum dtype dtype,
                    const struct box *from, const struct box *to, struct problem *problem)
{
    int rank, ranks;
    MPI_TRY(problem, MPI_Comm_rank(comm, &rank));
    MPI_TRY(problem, MPI_Comm_size(comm, &ranks));
    exchange_allocate(exchange, comm, ranks);
    if (describe_side(&exchange->send, ranks, dtype, &from[rank], to, problem))
        return -1;
    return describe_side(&exchange->receive, ranks, dtype, &to[rank], from, problem);
}

int exchange_run(const struct exchange *exchange, const void *source, void *destination,
                 struct problem *problem)
{
    return MPI_CHECK(problem,
                     MPI_Alltoallw(source, exchange->send.counts, exchange->zeros,
                                   exchange->send.types, destination, exchange->receive.counts,
                                   exchange->zeros, exchange->receive.types, exchange->comm));
}

int exchange_run_nonblocking(const struct exchange *exchange, const void *source, void *destination,
                             struct problem *problem)
{
    MPI_Request request;
    MPI_TRY(problem,
            MPI_Ialltoallw(source, exchange->send.counts, exchange->zeros, exchange->send.types,
                           destination, exchange->receive.counts, exchange->zeros,
                           exchange->receive.types, exchange->comm, &request));
    return MPI_CHECK(problem, MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static int free_side(struct exchange_side *side, int ranks, struct problem *problem)
{
    for (int peer = 0; peer < ranks; peer++)
        if (side->counts[peer])
            MPI_TRY(problem, MPI_Type_free(&side->types[peer]));
    free(side->counts);
    free(side->types);
    return 0;
}

int exchange_free(struct exchange *exchange, struct problem *problem)
{
    if (free_side(&exchange->send, exchange->ranks, problem) ||
        free_side(&exchange->receive, exchange->ranks, problem))
        return -1;
    free(exchange->zeros);
    *exchange = (struct exchange){0};
    return 0;
}

int runs_exchange(const struct flat_run *runs, int *counts, int *starts, MPI_Comm comm,
                  struct flat_run **received, struct problem *problem)
{
    int ranks;
    MPI_Datatype type;
    MPI_TRY(problem, MPI_Comm_size(comm, &ranks));
    MPI_TRY(problem, MPI_Type_contiguous(2, MPI_INT64_T, &type));
    MPI_TRY(problem, MPI_Type_commit(&type));
    size_t bytes = (size_t)ranks * sizeof(int);
    int *sent = memcpy(xcalloc(2, bytes), counts, bytes),
        *sent_from = memcpy(sent + ranks, starts, bytes);
    int result = MPI_CHECK(problem, MPI_Alltoall(sent, 1, MPI_INT, counts, 1, MPI_INT, comm));
    int64_t total = 0;
    for (int rank = 0; rank < ranks; total += counts[rank++])
        starts[rank] = (int)total;
    if (total > INT_MAX)
        result = FAIL(problem, "a rank cannot take over 2^31 runs");
    if (result == 0) {
        *received = xcalloc((size_t)total, sizeof **received);
        result = MPI_CHECK(problem, MPI_Alltoallv(runs, sent, sent_from, type, *received, counts,
                                                  starts, type, comm));
    }
    free(sent);
    return result ? -1 : MPI_CHECK(problem, MPI_Type_free(&type));
}
