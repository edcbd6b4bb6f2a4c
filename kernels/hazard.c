/* Runs one hazard, and checks its file without the library that wrote it. */
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"
#include "kernels/hazard/attempt.h"
#include "kernels/hazard/hazards.h"
#include "kernels/kernel.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int estimate(const struct spec *spec, struct footprint *footprint, struct problem *problem)
{
    if (!hazards[spec->hazard].write)
        return FAIL_AS(problem, STATUS_SKIPPED, "the hazard %s needs a build with netCDF-4",
                       hazard_names[spec->hazard]);
    int64_t most = 20 * MIB + spec->ranks * 128 * KIB;
    *footprint = (struct footprint){.file = {most, most}};
    return 0;
}

static int prepare(struct kernel_context *context)
{
    struct hazard_attempt *attempt = context->state = xcalloc(1, sizeof *attempt);
    *attempt = (struct hazard_attempt){.context = context, .problem = &context->problem};
    context->path = attempt->path = intern_format(
        "%s%s", context->path_prefix, context->spec->hazard == HAZARD_COLON ? "_00:00" : ".bin");
    int group = context->folder_shared ? 0 : context->nodes->of_rank[context->rank];
    MPI_TRY(attempt->problem, MPI_Comm_split(context->comm, group, 0, &attempt->comm));
    MPI_TRY(attempt->problem, MPI_Comm_rank(attempt->comm, &attempt->rank));
    return MPI_CHECK(attempt->problem, MPI_Comm_size(attempt->comm, &attempt->ranks));
}

static int before_sample(struct kernel_context *context)
{
    struct hazard_attempt *attempt = context->state;
    attempt->bytes = 0;
    if (attempt->rank == 0 && unlink(attempt->path) != 0 && errno != ENOENT)
        return FAIL(attempt->problem, "unlink: %s: %s", attempt->path, strerror(errno));
    return 0;
}

static int pass(struct kernel_context *context)
{
    /* Opening the file is all that this one does. */
    bool rehearses = context->rehearsal && context->spec->hazard != HAZARD_COLON;
    if ((rehearses ? write_nothing : hazards[context->spec->hazard].write)(context->state))
        return -1;
    context->stage_done(context, STAGE_TRANSFER);
    return 0;
}

/* After every sample, whatever `verify` is, since the outcome is all that a hazard is run for. */
static int after_sample(struct kernel_context *context)
{
    struct hazard_attempt *attempt = context->state;
    MPI_TRY(attempt->problem, MPI_Barrier(attempt->comm));
    if (attempt->rank != 0 || context->wrong.status)
        return 0;
    return hazards[context->spec->hazard].check(attempt);
}

static int verify(struct kernel_context *context)
{
    (void)context;
    return 0;
}

static int release(struct kernel_context *context)
{
    struct hazard_attempt *attempt = context->state;
    MPI_TRY(attempt->problem, MPI_Comm_free(&attempt->comm));
    free(attempt);
    return 0;
}

const struct kernel kernel_hazard = {
    .name = "hazard",
    .flags = KERNEL_OWN_CALLS | KERNEL_HAZARDS,
    .estimate = estimate,
    .prepare = prepare,
    .before_sample = before_sample,
    .pass = pass,
    .after_sample = after_sample,
    .verify = verify,
    .release = release,
};
