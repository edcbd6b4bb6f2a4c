#include "kernels/api/raw.h"
#include "kernels/base/warning.h"
#include "kernels/dataset/dataset.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Opening makes a network file system fetch the present size. */
static int measure(const char *path, int64_t *bytes, struct problem *problem)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int result = 0;
    if (fd < 0 || fstat(fd, &status) != 0)
        result = FAIL_AS(problem, STATUS_CORRUPT, "cannot open %s: %s", path, strerror(errno));
    else
        *bytes = status.st_size;
    if (fd >= 0)
        close(fd);
    return result;
}

static int check_size(const struct dataset *dataset, int64_t bytes)
{
    const struct spec *spec = dataset->spec;
    if (spec->filter.codec || dataset->share.holes || dataset->source)
        return 0;
    bool raw = spec->api->flags & API_RAW;
    int64_t expected = raw ? raw_file_bytes(&dataset->file)
                           : box_elements(&dataset->share.frame) * dtype_bytes(spec->dtype) *
                                 spec_arrays(spec) * spec_copies(spec);
    if (raw ? bytes == expected : bytes >= expected)
        return 0;
    return FAIL_AS(dataset->file.problem, STATUS_CORRUPT,
                   "the file has %" PRId64 " bytes instead of %s%" PRId64, bytes,
                   raw ? "" : "at least ", expected);
}

static int inspect(struct dataset *dataset)
{
    struct storage_report report = {0};
    dataset->inspected = true;
    if (dataset->spec->api->inspect(&dataset->file, &report))
        return -1;
    if (report.chunks_unfiltered && report.chunks_unfiltered == report.chunks_seen)
        return FAIL(dataset->file.problem, "the filter was not applied: chunks are stored raw");
    if (report.chunks_unfiltered)
        context_warn(dataset->context, WARN_FILTER,
                     "%" PRId64 " of %" PRId64 " chunks looked at are stored raw",
                     report.chunks_unfiltered, report.chunks_seen);
    return 0;
}

int dataset_audit(struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    enum { BYTES, HOLES, SUMS };
    int64_t sums[SUMS] = {0};
    if (dataset->share.member == 0 && box_elements(&dataset->share.frame)) {
        if (measure(dataset->file.path, &sums[BYTES], &context->problem) ||
            check_size(dataset, sums[BYTES]))
            return -1;
        sums[HOLES] = dataset->share.holes;
    }
    if (context->rank == 0 && dataset->spec->api->inspect && !dataset->inspected &&
        !dataset->source && inspect(dataset))
        return -1;
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, sums, SUMS, MPI_INT64_T, MPI_SUM, context->comm));
    /* A user's file holds more than the one variable. */
    context->file_bytes = dataset->source ? 0 : sums[BYTES];
    if (sums[HOLES])
        context_warn(context, WARN_HOLES,
                     "a node's blocks do not form a box, so file_bytes includes gaps");
    if (dataset->file.fallback)
        context_warn(context, WARN_INDEPENDENT,
                     "HDF5 did a collective call independently, because %s",
                     dataset->file.fallback);
    return 0;
}
