/* Redistributes an array from one decomposition to another, as a parallel FFT does. */
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"
#include "kernels/dataset/sample.h"
#include "kernels/kernel.h"
#include "kernels/model/exchange.h"

#include <limits.h>
#include <stdlib.h>

/* One direction of the hand-packed exchange. */
struct transpose_packing {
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
    struct transpose_packing send, receive;
};

static int geometry(const struct spec *spec, struct shape *shape, struct shape *from,
                    struct shape *to, struct problem *problem)
{
    if (spec->decomp.kind == DECOMP_ROOT || spec->to_decomp.kind == DECOMP_ROOT ||
        decomp_has_runs(&spec->decomp) || decomp_has_runs(&spec->to_decomp))
        return FAIL_AS(problem, STATUS_IMPOSSIBLE,
                       "alltoallw goes between grids of ranks: rows, cols, blocks or one like 2x4");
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

static int join_group(struct kernel_context *context, struct shape *shape)
{
    struct transpose *own = context->state;
    struct shape from, to;
    if (geometry(context->spec, shape, &from, &to, &context->problem))
        return -1;
    if (shape_equal(&from, &to))
        context_warn(context, WARN_LOCAL,
                     "decomp and to_decomp give the same grid, %s, so no data leaves its rank",
                     shape_format(&from).text);
    int group = group_of(&from, &to, context->rank);
    MPI_TRY(&context->problem, MPI_Comm_split(context->comm, group, context->rank, &own->comm));
    own->from = xcalloc((size_t)context->ranks, sizeof *own->from);
    own->to = xcalloc((size_t)context->ranks, sizeof *own->to);
    for (int rank = 0; rank < context->ranks; rank++) {
        if (group_of(&from, &to, rank) != group)
            continue;
        own->rank += rank < context->rank;
        own->from[own->ranks] = grid_block(&from, shape, rank);
        own->to[own->ranks++] = grid_block(&to, shape, rank);
    }
    return 0;
}

static int64_t bytes_of(const struct kernel_context *context, const struct box *box)
{
    return box_elements(box) * dtype_bytes(context->spec->dtype);
}

static int plan_packing(struct kernel_context *context, struct transpose_packing *packing,
                        const struct box *block, const struct box *others)
{
    const struct transpose *own = context->state;
    packing->counts = xcalloc((size_t)own->ranks, sizeof(int));
    packing->offsets = xcalloc((size_t)own->ranks, sizeof(int));
    for (int peer = 0, offset = 0; peer < own->ranks; offset += packing->counts[peer++]) {
        struct box common = box_intersect(block, &others[peer]);
        packing->counts[peer] = (int)box_elements(&common);
        packing->offsets[peer] = offset;
    }
    return buffer_allocate(bytes_of(context, block), &packing->buffer, &context->problem);
}

static int create_types(struct kernel_context *context)
{
    struct transpose *own = context->state;
    return exchange_create(&own->exchange, own->comm, context->spec->dtype, own->from, own->to,
                           &context->problem);
}

static int prepare(struct kernel_context *context)
{
    struct transpose *own = context->state = xcalloc(1, sizeof *own);
    struct shape shape;
    if (join_group(context, &shape) ||
        pattern_create(context, context->spec, &shape, &own->pattern))
        return -1;
    const struct box *from = &own->from[own->rank], *to = &own->to[own->rank];
    if (buffer_allocate(bytes_of(context, from), &own->source, &context->problem) ||
        buffer_allocate(bytes_of(context, to), &own->destination, &context->problem))
        return -1;
    pattern_fill(&own->pattern, (struct instance){0, 0}, from, own->source);
    if (context->spec->exchange == EXCHANGE_PACKED)
        return plan_packing(context, &own->send, from, own->to)
                   ? -1
                   : plan_packing(context, &own->receive, to, own->from);
    return context->spec->exchange == EXCHANGE_SUBARRAY_RECREATE ? 0 : create_types(context);
}

static int before_sample(struct kernel_context *context)
{
    struct transpose *own = context->state;
    int64_t bytes = bytes_of(context, &own->to[own->rank]);
    buffer_poison(own->destination, bytes);
    if (own->receive.buffer)
        buffer_poison(own->receive.buffer, bytes);
    return 0;
}

static int exchange_packed(struct kernel_context *context)
{
    struct transpose *own = context->state;
    const struct box *from = &own->from[own->rank], *to = &own->to[own->rank];
    int64_t size = dtype_bytes(context->spec->dtype);
    MPI_Datatype type = dtype_mpi(context->spec->dtype);
    for (int peer = 0; peer < own->ranks; peer++) {
        struct box part = box_intersect(from, &own->to[peer]);
        box_copy(&part, size, from, own->source, &part,
                 own->send.buffer + own->send.offsets[peer] * size);
    }
    MPI_TRY(&context->problem, MPI_Alltoallv(own->send.buffer, own->send.counts, own->send.offsets,
                                             type, own->receive.buffer, own->receive.counts,
                                             own->receive.offsets, type, own->comm));
    for (int peer = 0; peer < own->ranks; peer++) {
        struct box part = box_intersect(to, &own->from[peer]);
        box_copy(&part, size, &part, own->receive.buffer + own->receive.offsets[peer] * size, to,
                 own->destination);
    }
    return 0;
}

static int exchange_once(struct kernel_context *context)
{
    struct transpose *own = context->state;
    switch (context->spec->exchange) {
    case EXCHANGE_PACKED:
        return exchange_packed(context);
    case EXCHANGE_NONBLOCKING:
        return exchange_run_nonblocking(&own->exchange, own->source, own->destination,
                                        &context->problem);
    case EXCHANGE_SUBARRAY_RECREATE:
        if (create_types(context) ||
            exchange_run(&own->exchange, own->source, own->destination, &context->problem))
            return -1;
        return exchange_free(&own->exchange, &context->problem);
    default:
        return exchange_run(&own->exchange, own->source, own->destination, &context->problem);
    }
}

static int pass(struct kernel_context *context)
{
    if (exchange_once(context))
        return -1;
    context->stage_done(context, STAGE_TRANSFER);
    return 0;
}

static void check_destination(struct kernel_context *context)
{
    const struct transpose *own = context->state;
    pattern_check(&own->pattern, (struct instance){0, 0}, &own->to[own->rank], own->destination,
                  &context->wrong);
}

/* Earlier passes would cover up for one that stopped delivering, hence one more on poison. */
static int verify(struct kernel_context *context)
{
    check_destination(context);
    if (before_sample(context) || exchange_once(context))
        return -1;
    check_destination(context);
    return 0;
}

static void free_packing(struct transpose_packing *packing)
{
    free(packing->counts);
    free(packing->offsets);
    free(packing->buffer);
}

static int release(struct kernel_context *context)
{
    struct transpose *own = context->state;
    if (exchange_free(&own->exchange, &context->problem))
        return -1;
    MPI_TRY(&context->problem, MPI_Comm_free(&own->comm));
    free_packing(&own->send);
    free_packing(&own->receive);
    pattern_free(&own->pattern);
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
