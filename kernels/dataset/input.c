/* The launch's ranks take turns at the writers' blocks, so a restart may name more writers than
 * there are ranks. They write in bounded pieces: a fault of large writes is not the read's. */
#include "kernels/dataset/dataset.h"

struct input_writer {
    struct dataset *dataset;
    struct part part;
    struct array_file file;
    struct shape writers;
    struct workspace values;
};

static int write_slice(struct input_writer *input, struct instance instance,
                       const struct box *slice)
{
    struct dataset *dataset = input->dataset;
    struct array_file *file = &input->file;
    struct box piece = box_relative(slice, &input->part.frame);
    if (dataset->spec->filter.codec && !input->part.holes) {
        struct tiling chunks = tiling_make(&file->shape, &file->chunk);
        piece = tiling_snap(&chunks, &piece);
    }
    int64_t bytes = box_elements(&piece) * dtype_bytes(dataset->spec->dtype);
    if (workspace_reserve(&input->values, bytes, file->problem))
        return -1;
    struct box global = box_absolute(&piece, &input->part.frame);
    pattern_fill(&dataset->pattern, instance, &global, input->values.data);
    dataset->context->progress();
    return file->ops->transfer(file, &(struct transfer){instance, piece, input->values.data});
}

static int write_instance(struct input_writer *input, struct instance instance)
{
    const struct dataset *dataset = input->dataset;
    int64_t writers = shape_elements(&input->writers);
    struct box largest = grid_block(&input->writers, &dataset->shape, 0);
    int64_t bytes = box_elements(&largest) * dtype_bytes(dataset->spec->dtype);
    int64_t slices = size_min(largest.shape.size[0], divide_up(bytes, PIECE_BYTES));
    for (int64_t first = 0; first < writers; first += dataset->context->ranks) {
        int64_t writer = first + input->part.rank;
        struct box block = {.shape.dims = dataset->shape.dims};
        if (writer < writers)
            block = grid_block(&input->writers, &dataset->shape, writer);
        for (int64_t i = 0; i < slices; i++) {
            struct box slice = box_slice(&block, 0, i, slices);
            if (write_slice(input, instance, &slice))
                return -1;
        }
    }
    return 0;
}

static int write_file(struct input_writer *input)
{
    struct array_file *file = &input->file;
    file->writing = file->collective = true;
    if (file->ops->open(file))
        return -1;
    for (int64_t record = 0; record < spec_copies(file->spec); record++)
        for (int64_t array = 0; array < file->arrays; array++)
            if (write_instance(input, (struct instance){array, record}))
                return -1;
    return file->ops->sync(file) ? -1 : file->ops->close(file);
}

int dataset_write_input(struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    struct input_writer input = {.dataset = dataset,
                                 .part = part_of(dataset, remote_rank(context))};
    if (writer_grid(dataset->spec, &input.writers, &context->problem))
        return -1;
    if (context->files != FILES_SHARED && !shape_equal(&input.writers, &dataset->grid))
        return FAIL_AS(&context->problem, STATUS_SKIPPED,
                       "a restart with another decomposition needs a folder that all nodes share");
    if (file_join(dataset, &input.part, &input.file) ||
        (box_elements(&input.part.frame) && write_file(&input)))
        return -1;
    workspace_free(&input.values);
    if (file_leave(&input.file))
        return -1;
    MPI_TRY(&context->problem, MPI_Barrier(context->comm));
    return dataset_check_storage(dataset);
}
