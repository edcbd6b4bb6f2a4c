#include "kernels/model/exchange.h"

#include "kernels/base/memory.h"

#include <stdlib.h>

static int create_side(struct exchange_side *side, int ranks, int skipped, enum dtype dtype,
                       const struct box *own, const struct box *others, struct problem *problem)
{
    side->counts = xcalloc((size_t)ranks, sizeof(int));
    side->types = xcalloc((size_t)ranks, sizeof(MPI_Datatype));
    for (int peer = 0; peer < ranks; peer++) {
        struct box common = box_intersect(own, &others[peer]);
        struct message message = {.type = MPI_BYTE};
        if (peer != skipped && message_of_box(&common, own, dtype, &message, problem))
            return -1;
        side->counts[peer] = message.count;
        side->types[peer] = message.type;
    }
    return 0;
}

int exchange_create(struct exchange *exchange, MPI_Comm comm, enum dtype dtype,
                    const struct box *from, const struct box *to, bool skip_self,
                    struct problem *problem)
{
    int rank, ranks;
    MPI_TRY(problem, MPI_Comm_rank(comm, &rank));
    MPI_TRY(problem, MPI_Comm_size(comm, &ranks));
    *exchange = (struct exchange){comm, ranks, xcalloc((size_t)ranks, sizeof(int)), {0}, {0}};
    int skipped = skip_self ? rank : -1;
    if (create_side(&exchange->send, ranks, skipped, dtype, &from[rank], to, problem))
        return -1;
    return create_side(&exchange->receive, ranks, skipped, dtype, &to[rank], from, problem);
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
