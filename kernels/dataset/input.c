/* The launch's ranks take turns at the writers' blocks, so a restart may name more writers than
 * there are ranks. They write in bounded slices: a fault of large writes is not the read's. */
#include "kernels/dataset/dataset.h"
#include "kernels/model/tiling.h"

struct input_writer {
    struct dataset *dataset;
    int rank; /* whose place this one takes */
    struct array_file file;
    struct workspace values;
};

static int write_slice(struct input_writer *input, const struct variable *variable, int64_t record,
                       const struct box *slice)
{
    struct array_file *file = &input->file;
    const struct stored_array *stored = variable->array;
    const struct array *array = array_of(input->dataset, file, variable);
    struct box box = box_relative(slice, &stored->bounds);
    if (array->spec->filter.codec && (!stored->holes || spec_has_runs(array->spec))) {
        struct tiling chunks = tiling_make(&stored->bounds.shape, &stored->chunk);
        box = tiling_snap(&chunks, &box);
    }
    box = box_absolute(&box, &stored->bounds);
    if (workspace_reserve(&input->values, box_elements(&box) * dtype_bytes(array->spec->dtype),
                          file->problem))
        return -1;
    struct transfer transfer = transfer_of_box(variable, record, &box, input->values.data);
    if (array_fill(array, &transfer))
        return -1;
    transfer = transfer_in_file(transfer);
    return file_transfer(file, &transfer) ? -1 : file_complete(file);
}

/* Runs leave no trace in a file, so in their place the file's ranks write it by rows. */
static int write_variable(struct input_writer *input, const struct variable *variable,
                          int64_t record)
{
    const struct array_file *file = &input->file;
    const struct array *array = array_of(input->dataset, file, variable);
    const struct box *bounds = &variable->array->bounds;
    int ranks = input->dataset->context->ranks;
    struct partition writers;
    if (array_writers(array, &writers, file->problem))
        return -1;
    bool by_rows =
        decomp_has_runs(&writers.decomp) || (file->members < ranks && spec_has_runs(array->spec));
    struct box largest =
        by_rows ? box_slice(bounds, 0, 0, file->members) : partition_block(&writers, 0);
    int64_t bytes = box_elements(&largest) * dtype_bytes(array->spec->dtype);
    int64_t slices = size_min(largest.shape.size[0], divide_up(bytes, SLAB_BYTES));
    for (int64_t first = 0; first < (by_rows ? 1 : shape_elements(&writers.grid)); first += ranks) {
        struct box block = by_rows ? box_slice(bounds, 0, file->member, file->members)
                                   : partition_block(&writers, first + input->rank);
        for (int64_t i = 0; i < slices; i++) {
            struct box slice = box_slice(&block, 0, i, slices);
            if (write_slice(input, variable, record, &slice))
                return -1;
        }
    }
    return 0;
}

static int write_file(struct input_writer *input)
{
    struct array_file *file = &input->file;
    file->writing = file->collective = true;
    /* PnetCDF 1.15.0 hangs in a blocking call where a rank has nothing for a record. */
    unsigned flags = file->spec->api->flags;
    file->nonblocking = flags & API_NONBLOCKING && flags & API_NETCDF;
    if (file->ops->open(file))
        return -1;
    for (int64_t record = 0; record < input->dataset->records; record++) {
        if (file_add_record(file, record))
            return -1;
        for (int64_t i = 0; i < file->variable_count; i++)
            if (record < spec_copies(file->variables[i].array->spec) &&
                write_variable(input, &file->variables[i], record))
                return -1;
    }
    return file->ops->sync(file) ? -1 : file->ops->close(file);
}

int dataset_write_input(struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    if (dataset->source)
        return 0;
    struct input_writer input = {.dataset = dataset, .rank = remote_rank(context)};
    if (file_join(dataset, input.rank, dataset->file.serial, &input.file) ||
        (input.file.variable_count && write_file(&input)))
        return -1;
    workspace_free(&input.values);
    if (file_free(&input.file))
        return -1;
    MPI_TRY(&context->problem, MPI_Barrier(context->comm));
    return dataset_check_storage(dataset);
}
