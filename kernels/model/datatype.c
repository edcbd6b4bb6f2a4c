#include "kernels/model/datatype.h"

#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <limits.h>
#include <stdlib.h>

MPI_Datatype dtype_mpi(enum dtype dtype)
{
    const MPI_Datatype types[] = {
        MPI_FLOAT, MPI_DOUBLE,    MPI_SIGNED_CHAR,      MPI_SHORT,
        MPI_INT,   MPI_LONG_LONG, MPI_C_DOUBLE_COMPLEX, MPI_C_FLOAT_COMPLEX};
    return types[dtype];
}

int message_free(struct message *message, struct problem *problem)
{
    if (message->derived)
        MPI_TRY(problem, MPI_Type_free(&message->type));
    *message = (struct message){.type = MPI_BYTE};
    return 0;
}

/* Puts `type`, which was built from the message's old one, in its place. */
static int replace(struct message *message, MPI_Datatype type, struct problem *problem)
{
    MPI_TRY(problem, MPI_Type_commit(&type));
    if (message_free(message, problem))
        return -1;
    *message = (struct message){1, type, true};
    return 0;
}

/* Repeats a message `count` times, `stride` bytes apart. */
static int repeat(struct message *message, int64_t count, int64_t stride, struct problem *problem)
{
    enum { GROUP = 1 << 30 };
    MPI_Datatype group, parts[2], repeated;
    if (count <= INT_MAX) {
        MPI_TRY(problem, MPI_Type_create_hvector((int)count, 1, stride, message->type, &repeated));
        return replace(message, repeated, problem);
    }
    int lengths[2] = {1, 1};
    MPI_Aint offsets[2] = {0, count / GROUP * GROUP * stride};
    MPI_TRY(problem, MPI_Type_create_hvector(GROUP, 1, stride, message->type, &group));
    MPI_TRY(problem,
            MPI_Type_create_hvector((int)(count / GROUP), 1, GROUP * stride, group, &parts[0]));
    MPI_TRY(problem,
            MPI_Type_create_hvector((int)(count % GROUP), 1, stride, message->type, &parts[1]));
    MPI_TRY(problem,
            MPI_Type_create_struct(count % GROUP ? 2 : 1, lengths, offsets, parts, &repeated));
    MPI_TRY(problem, MPI_Type_free(&group));
    MPI_TRY(problem, MPI_Type_free(&parts[0]));
    MPI_TRY(problem, MPI_Type_free(&parts[1]));
    return replace(message, repeated, problem);
}

int message_of_run(int64_t count, enum dtype dtype, struct message *message,
                   struct problem *problem)
{
    enum { GROUP = 1 << 30 };
    *message = (struct message){.count = (int)(count % GROUP), .type = dtype_mpi(dtype)};
    if (count <= INT_MAX) {
        message->count = (int)count;
        return 0;
    }
    /* Contiguous parts, because ROMIO flattens a vector element by element. */
    MPI_Datatype group;
    MPI_TRY(problem, MPI_Type_contiguous(GROUP, message->type, &group));
    struct message parts[2] = {{(int)(count / GROUP), group, true}, *message};
    MPI_Aint offsets[2] = {0, count / GROUP * GROUP * dtype_bytes(dtype)};
    return message_join(parts, offsets, count % GROUP ? 2 : 1, dtype, message, problem);
}

int message_set_extent(struct message *message, int64_t bytes, struct problem *problem)
{
    MPI_Datatype resized;
    MPI_TRY(problem, MPI_Type_create_resized(message->type, 0, bytes, &resized));
    return replace(message, resized, problem);
}

static int message_of_huge_box(const struct box *part, const struct box *frame, enum dtype dtype,
                               struct message *message, struct problem *problem)
{
    int last = part->shape.dims - 1;
    int64_t stride = dtype_bytes(dtype);
    MPI_Aint origin = 0, corner = box_offset(frame, part->start) * stride;
    struct message row, rows;
    if (message_of_run(part->shape.size[last], dtype, &row, problem) ||
        message_join(&row, &origin, 1, dtype, &rows, problem))
        return -1;
    for (int axis = last - 1; axis >= 0; axis--) {
        stride *= frame->shape.size[axis + 1];
        if (repeat(&rows, part->shape.size[axis], stride, problem))
            return -1;
    }
    if (message_join(&rows, &corner, 1, dtype, message, problem))
        return -1;
    return message_set_extent(message, stride * frame->shape.size[0], problem);
}

int message_of_box(const struct box *part, const struct box *frame, enum dtype dtype,
                   struct message *message, struct problem *problem)
{
    *message = (struct message){.type = dtype_mpi(dtype)};
    if (!box_elements(part))
        return 0;
    int sizes[MAX_DIMS], counts[MAX_DIMS], starts[MAX_DIMS];
    for (int axis = 0; axis < frame->shape.dims; axis++) {
        if (frame->shape.size[axis] > INT_MAX)
            return message_of_huge_box(part, frame, dtype, message, problem);
        sizes[axis] = (int)frame->shape.size[axis];
        counts[axis] = (int)part->shape.size[axis];
        starts[axis] = (int)(part->start[axis] - frame->start[axis]);
    }
    MPI_Datatype subarray;
    MPI_TRY(problem, MPI_Type_create_subarray(frame->shape.dims, sizes, counts, starts, MPI_ORDER_C,
                                              message->type, &subarray));
    return replace(message, subarray, problem);
}

int message_of_runs(const struct flat_run *runs, int64_t count, enum dtype dtype,
                    struct message *message, struct problem *problem)
{
    *message = (struct message){.type = dtype_mpi(dtype)};
    int64_t blocks = 0, size = dtype_bytes(dtype);
    for (int64_t i = 0; i < count; i++)
        blocks += divide_up(runs[i].count, INT_MAX);
    if (blocks == 0)
        return 0;
    if (blocks > INT_MAX)
        return FAIL(problem, "an MPI datatype cannot have over 2^31 parts");
    int *lengths = xcalloc((size_t)blocks, sizeof *lengths);
    MPI_Aint *offsets = xcalloc((size_t)blocks, sizeof *offsets);
    for (int64_t i = 0, block = 0; i < count; i++) {
        for (int64_t done = 0; done < runs[i].count; done += lengths[block++]) {
            lengths[block] = (int)size_min(runs[i].count - done, INT_MAX);
            offsets[block] = (runs[i].start + done) * size;
        }
    }
    MPI_Datatype indexed;
    int result = MPI_CHECK(
        problem, MPI_Type_create_hindexed((int)blocks, lengths, offsets, message->type, &indexed));
    free(lengths);
    free(offsets);
    return result ? -1 : replace(message, indexed, problem);
}

int message_join(struct message *parts, const MPI_Aint *offsets, int64_t count, enum dtype dtype,
                 struct message *message, struct problem *problem)
{
    *message = (struct message){.type = dtype_mpi(dtype)};
    if (count == 0)
        return 0;
    if (count > INT_MAX)
        return FAIL(problem, "an MPI datatype cannot have over 2^31 parts");
    int *lengths = xcalloc((size_t)count, sizeof *lengths);
    MPI_Datatype *types = xcalloc((size_t)count, sizeof(MPI_Datatype)), joined;
    for (int64_t i = 0; i < count; i++) {
        lengths[i] = parts[i].count;
        types[i] = parts[i].type;
    }
    int result =
        MPI_CHECK(problem, MPI_Type_create_struct((int)count, lengths, offsets, types, &joined));
    free(lengths);
    free(types);
    for (int64_t i = 0; result == 0 && i < count; i++)
        result = message_free(&parts[i], problem);
    return result ? -1 : replace(message, joined, problem);
}
