/* A pass that a time ends. As in IO500, no further record starts after the wall, but every rank
 * finishes the furthest record that any has begun, so that slow ranks count and the file is whole.
 */
#include "kernels/base/warning.h"
#include "kernels/dataset/dataset.h"

/* Whether a record needs no collective call. Otherwise a rank that went on alone would hang. */
static bool ranks_move_alone(const struct dataset *dataset)
{
    const struct spec *spec = dataset->spec;
    if (dataset->context->files == FILES_PER_RANK)
        return true;
    if (spec->sync == SYNC_RECORD || spec->reopen || spec->redefine || spec->coordinates)
        return false;
    if (!(spec->api->flags & API_MPIIO))
        return spec->access != ACCESS_AGGREGATE;
    /* Changing the view is collective, and so are filling a record and extending a dataset. */
    return spec->access == ACCESS_INDEPENDENT && dataset->array_count == 1 &&
           dataset->arrays->spec->layout == LAYOUT_CONTIGUOUS && !spec->fill &&
           !array_has_boxes(dataset->arrays);
}

struct record_bytes {
    int64_t own, all; /* this rank's, and all ranks' */
};

static struct record_bytes bytes_of(const struct dataset *dataset, int64_t record)
{
    struct record_bytes bytes = {0, 0};
    for (int64_t i = 0; i < dataset->array_count; i++) {
        const struct array *array = &dataset->arrays[i];
        const struct spec *spec = array->spec;
        int64_t all = array_pass_bytes(array);
        int64_t own = spec->piece.dims ? all / spec->ranks
                                       : region_elements(&array->region) * dtype_bytes(spec->dtype);
        int64_t variables = record < spec_copies(spec) ? spec_variables(spec) : 0;
        bytes.own += own * variables;
        bytes.all += all * variables;
    }
    return bytes;
}

static int agree_on_most(struct kernel_context *context, int64_t *value)
{
    return MPI_CHECK(&context->problem,
                     MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INT64_T, MPI_MAX, context->comm));
}

static void count_moved(struct dataset *dataset, int64_t records)
{
    struct kernel_context *context = dataset->context;
    dataset->moved_records = records;
    if (dataset->file.writing)
        dataset->file.records = records;
    context->pass_bytes = 0;
    for (int64_t i = 0; i < dataset->array_count; i++) {
        const struct spec *spec = dataset->arrays[i].spec;
        context->pass_bytes += array_pass_bytes(&dataset->arrays[i]) * spec_variables(spec) *
                               size_min(spec_copies(spec), records);
    }
}

int dataset_move_until_stonewall(struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    const struct spec *spec = dataset->spec;
    bool alone = ranks_move_alone(dataset), agreed = false;
    int64_t most = dataset->file.writing ? size_min(dataset->records, context->room_records)
                                         : dataset->records;
    int64_t end = most, reached = 1;
    for (int64_t record = 0; record < end; record++) {
        int64_t late = record > 0 && !agreed &&
                       context->elapsed(context) + spec->compute_s >= spec->stonewall_s;
        if (record > 0 && !alone && agree_on_most(context, &late))
            return -1;
        if (late) {
            agreed = true;
            end = alone ? reached : record;
            if (alone && agree_on_most(context, &end))
                return -1;
        }
        if (record >= end)
            break;
        if (record > 0 && dataset_between_records(dataset, record))
            return -1;
        struct record_bytes bytes = bytes_of(dataset, record);
        context->record_starts(context, bytes.own, bytes.all);
        if (dataset_move_record(dataset, record))
            return -1;
        /* A rank with nothing to move gets through any number of records at once. */
        reached = bytes.own ? record + 1 : reached;
    }
    context->record_starts(context, 0, 0);
    if (alone && !agreed) {
        end = reached;
        if (agree_on_most(context, &end))
            return -1;
    }
    count_moved(dataset, end);
    if (end == most)
        context_warn(context, WARN_STONEWALL, "a pass was not cut short by time, since %s",
                     most < dataset->records ? "the target has room for no more records"
                                             : "its records ran out: give more");
    return 0;
}
