/* Redistributes an array from one decomposition to another, as a parallel FFT does. */
#include "base/memory.h"
#include "base/warning.h"
#include "kernels/array/exchange.h"
#include "kernels/kernel.h"

#include <limits.h>
#include <stdlib.h>

/* One direction of the hand-packed exchange. */
struct packing {
    int *counts, *offsets;
    char *buffer;
};

struct transpose {
    MPI_Comm comm; /* the ranks that exchange with this one */
    int rank, ranks;
    struct box *from, *to; /* for each of them */
    char *source, *destination;
    struct pattern pattern;
    struct exchange exchange;
    struct packing send, receive;
};

static int geometry(const struct spec *spec, struct shape *shape, struct shape *from,
                    struct shape *to, struct problem *problem)
{
    if (spec_geometry(spec, shape, from, problem))
        return -1;
    return decomp_grid(&spec->to_decomp, shape->dims, spec->ranks, to, problem);
}

static int estimate(const struct spec *spec, struct footprint *footprint, struct problem *problem)
{
    struct shape shape, from, to;
    if (geometry(spec, &shape, &from, &to, problem) ||
        pattern_fits(&spec->pattern, spec->dtype, problem))
        return -1;
    struct amount before = amount_of_array(&shape, &from, spec->dtype);
    struct amount after = amount_of_array(&shape, &to, spec->dtype);
    bool packed = spec->exchange == EXCHANGE_PACKED;
    if (packed && size_max(before.largest, after.largest) / dtype_bytes(spec->dtype) > INT_MAX)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "MPI_Alltoallv cannot address a block of 2^31 elements or more");
    *footprint = (struct footprint){.pass_bytes = before.total,
                                    .memory = amount_times(amount_plus(before, after), 1 + packed)};
    return 0;
}

/* Along an axis that both grids cut alike, no data moves. Ranks that agree along all such axes
 * form a row or column communicator. */
static int group_of(const struct shape *from, const struct shape *to, int rank)
{
    int64_t group = 0, from_stride = 1, to_stride = 1;
    for (int axis = from->dims - 1; axis >= 0; axis--) {
        if (from->size[axis] == to->size[axis] && from_stride == to_stride)
            group = group * from->size[axis] + rank / from_stride % from->size[axis];
        from_stride *= from->size[axis];
        to_stride *= to->size[axis];
    }
    return (int)group;
}

static int join_group(struct job *job, struct shape *shape)
{
    struct transpose *own = job->state;
    struct shape from, to;
    if (geometry(job->spec, shape, &from, &to, &job->problem))
        return -1;
    if (shape_equal(&from, &to))
        job_warn(job, WARN_LOCAL,
                 "decomp and to_decomp give the same grid, %s, so no data leaves its rank",
                 shape_format(&from).text);
    int group = group_of(&from, &to, job->rank);
    MPI_TRY(&job->problem, MPI_Comm_split(job->comm, group, job->rank, &own->comm));
    own->from = xcalloc((size_t)job->ranks, sizeof *own->from);
    own->to = xcalloc((size_t)job->ranks, sizeof *own->to);
    for (int rank = 0; rank < job->ranks; rank++) {
        if (group_of(&from, &to, rank) != group)
            continue;
        own->rank += rank < job->rank;
        own->from[own->ranks] = grid_block(&from, shape, rank);
        own->to[own->ranks++] = grid_block(&to, shape, rank);
    }
    return 0;
}

static int64_t bytes_of(const struct job *job, const struct box *box)
{
    return box_elements(box) * dtype_bytes(job->spec->dtype);
}

static int plan_packing(struct job *job, struct packing *packing, const struct box *block,
                        const struct box *others)
{
    const struct transpose *own = job->state;
    packing->counts = xcalloc((size_t)own->ranks, sizeof(int));
    packing->offsets = xcalloc((size_t)own->ranks, sizeof(int));
    for (int peer = 0, offset = 0; peer < own->ranks; offset += packing->counts[peer++]) {
        struct box common = box_intersect(block, &others[peer]);
        packing->counts[peer] = (int)box_elements(&common);
        packing->offsets[peer] = offset;
    }
    return buffer_allocate(bytes_of(job, block), &packing->buffer, &job->problem);
}

static int create_types(struct job *job)
{
    struct transpose *own = job->state;
    return exchange_create(&own->exchange, own->comm, job->spec->dtype, own->from, own->to, false,
                           &job->problem);
}

static int prepare(struct job *job)
{
    struct transpose *own = job->state = xcalloc(1, sizeof *own);
    struct shape shape;
    if (join_group(job, &shape) || job_pattern(job, job->spec, &shape, &own->pattern))
        return -1;
    const struct box *from = &own->from[own->rank], *to = &own->to[own->rank];
    if (buffer_allocate(bytes_of(job, from), &own->source, &job->problem) ||
        buffer_allocate(bytes_of(job, to), &own->destination, &job->problem))
        return -1;
    pattern_fill(&own->pattern, (struct instance){0, 0}, from, own->source);
    if (job->spec->exchange == EXCHANGE_PACKED)
        return plan_packing(job, &own->send, from, own->to)
                   ? -1
                   : plan_packing(job, &own->receive, to, own->from);
    return job->spec->exchange == EXCHANGE_SUBARRAY_RECREATE ? 0 : create_types(job);
}

static int before_sample(struct job *job)
{
    struct transpose *own = job->state;
    int64_t bytes = bytes_of(job, &own->to[own->rank]);
    buffer_poison(own->destination, bytes);
    if (own->receive.buffer)
        buffer_poison(own->receive.buffer, bytes);
    return 0;
}

static int exchange_packed(struct job *job)
{
    struct transpose *own = job->state;
    const struct box *from = &own->from[own->rank], *to = &own->to[own->rank];
    int64_t size = dtype_bytes(job->spec->dtype);
    MPI_Datatype type = dtype_mpi(job->spec->dtype);
    for (int peer = 0; peer < own->ranks; peer++) {
        struct box part = box_intersect(from, &own->to[peer]);
        box_copy(&part, size, from, own->source, &part,
                 own->send.buffer + own->send.offsets[peer] * size);
    }
    MPI_TRY(&job->problem, MPI_Alltoallv(own->send.buffer, own->send.counts, own->send.offsets,
                                         type, own->receive.buffer, own->receive.counts,
                                         own->receive.offsets, type, own->comm));
    for (int peer = 0; peer < own->ranks; peer++) {
        struct box part = box_intersect(to, &own->from[peer]);
        box_copy(&part, size, &part, own->receive.buffer + own->receive.offsets[peer] * size, to,
                 own->destination);
    }
    return 0;
}

static int exchange_once(struct job *job)
{
    struct transpose *own = job->state;
    switch (job->spec->exchange) {
    case EXCHANGE_PACKED:
        return exchange_packed(job);
    case EXCHANGE_NONBLOCKING:
        return exchange_run_nonblocking(&own->exchange, own->source, own->destination,
                                        &job->problem);
    case EXCHANGE_SUBARRAY_RECREATE:
        if (create_types(job) ||
            exchange_run(&own->exchange, own->source, own->destination, &job->problem))
            return -1;
        return exchange_free(&own->exchange, &job->problem);
    default:
        return exchange_run(&own->exchange, own->source, own->destination, &job->problem);
    }
}

static int pass(struct job *job)
{
    if (exchange_once(job))
        return -1;
    job->stage_done(job, STAGE_TRANSFER);
    return 0;
}

static int check_destination(struct job *job)
{
    const struct transpose *own = job->state;
    return pattern_check(&own->pattern, (struct instance){0, 0}, &own->to[own->rank],
                         own->destination, &job->problem);
}

/* Earlier passes would cover up for one that stopped delivering, hence one more on poison. */
static int verify(struct job *job)
{
    if (check_destination(job) || before_sample(job) || exchange_once(job))
        return -1;
    return check_destination(job);
}

static void free_packing(struct packing *packing)
{
    free(packing->counts);
    free(packing->offsets);
    free(packing->buffer);
}

static int release(struct job *job)
{
    struct transpose *own = job->state;
    if (exchange_free(&own->exchange, &job->problem))
        return -1;
    MPI_TRY(&job->problem, MPI_Comm_free(&own->comm));
    free_packing(&own->send);
    free_packing(&own->receive);
    job_pattern_free(&own->pattern);
    free(own->source);
    free(own->destination);
    free(own->from);
    free(own->to);
    free(own);
    return 0;
}

const struct kernel kernel_alltoallw = {
    .name = "alltoallw",
    .flags = KERNEL_ITERATES | KERNEL_REDISTRIBUTES,
    .iterations = "100",
    .estimate = estimate,
    .prepare = prepare,
    .before_sample = before_sample,
    .pass = pass,
    .verify = verify,
    .release = release,
};
