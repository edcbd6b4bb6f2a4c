/* The launch's ranks take turns at the writers' blocks, so a restart may name more writers than
 * there are ranks. They write in bounded pieces: a fault of large writes is not the read's. */
#include "kernels/dataset/dataset.h"

struct seeding {
    struct dataset *dataset;
    struct share share;
    struct array_file file;
    struct shape writers;
    struct workspace values;
};

static int write_slice(struct seeding *seeding, struct instance instance, const struct box *slice)
{
    struct dataset *dataset = seeding->dataset;
    struct array_file *file = &seeding->file;
    struct box piece = box_relative(slice, &seeding->share.frame);
    if (dataset->spec->filter.codec && !seeding->share.holes) {
        struct tiling chunks = tiling_make(&file->shape, &file->chunk);
        piece = tiling_snap(&chunks, &piece);
    }
    int64_t bytes = box_elements(&piece) * dtype_bytes(dataset->spec->dtype);
    if (workspace_reserve(&seeding->values, bytes, file->problem))
        return -1;
    struct box global = box_absolute(&piece, &seeding->share.frame);
    pattern_fill(&dataset->pattern, instance, &global, seeding->values.data);
    dataset->context->progress();
    return file->ops->transfer(file, &(struct transfer){instance, piece, seeding->values.data});
}

static int write_instance(struct seeding *seeding, struct instance instance)
{
    const struct dataset *dataset = seeding->dataset;
    int64_t writers = shape_elements(&seeding->writers);
    struct box largest = grid_block(&seeding->writers, &dataset->shape, 0);
    int64_t bytes = box_elements(&largest) * dtype_bytes(dataset->spec->dtype);
    int64_t slices = size_min(largest.shape.size[0], divide_up(bytes, PIECE_BYTES));
    for (int64_t first = 0; first < writers; first += dataset->context->ranks) {
        int64_t writer = first + seeding->share.role;
        struct box block = {.shape.dims = dataset->shape.dims};
        if (writer < writers)
            block = grid_block(&seeding->writers, &dataset->shape, writer);
        for (int64_t i = 0; i < slices; i++) {
            struct box slice = box_slice(&block, 0, i, slices);
            if (write_slice(seeding, instance, &slice))
                return -1;
        }
    }
    return 0;
}

static int write_file(struct seeding *seeding)
{
    struct array_file *file = &seeding->file;
    file->writing = file->collective = true;
    if (file->ops->open(file))
        return -1;
    for (int64_t record = 0; record < spec_copies(file->spec); record++)
        for (int64_t array = 0; array < file->arrays; array++)
            if (write_instance(seeding, (struct instance){array, record}))
                return -1;
    return file->ops->sync(file) ? -1 : file->ops->close(file);
}

int dataset_seed(struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    struct seeding seeding = {.dataset = dataset,
                              .share = share_of(dataset, share_far_role(context))};
    if (writer_grid(dataset->spec, &seeding.writers, &context->problem))
        return -1;
    if (context->files != FILES_SHARED && !shape_equal(&seeding.writers, &dataset->grid))
        return FAIL_AS(&context->problem, STATUS_SKIPPED,
                       "a restart with another decomposition needs a folder that all nodes share");
    if (share_file_join(dataset, &seeding.share, &seeding.file) ||
        (box_elements(&seeding.share.frame) && write_file(&seeding)))
        return -1;
    workspace_free(&seeding.values);
    if (share_file_leave(&seeding.file))
        return -1;
    MPI_TRY(&context->problem, MPI_Barrier(context->comm));
    return dataset_audit(dataset);
}
