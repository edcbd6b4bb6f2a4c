#include "bench/case/mpi/selection.h"

#include "bench/case/mpi/stack.h"
#include "bench/case/mpi/transport.h"
#include "bench/case/params/case.h"
#include "bench/case/params/mapping.h"
#include "bench/case/params/param_set.h"
#include "kernels/api/api.h"
#include "kernels/base/map.h"
#include "kernels/base/warning.h"
#include "kernels/kernel.h"
#include "kernels/replay/index.h"

bool uses_collective_buffering(const struct spec *spec, const char *io)
{
    if (kernel_has(spec, KERNEL_REPLAYS))
        return recording_has_use(spec->recording, USE_COLLECTIVE);
    /* ompio turns MPI_File_iwrite_all and its kin into independent calls. */
    if (spec->nonblocking && api_has(spec, API_RAW) && equal(io, "ompio"))
        return false;
    if (spec->access != ACCESS_AGGREGATE)
        return spec->access == ACCESS_COLLECTIVE;
    return !kernel_has(spec, KERNEL_READS) && slabs_are_written_collectively(spec);
}

static const char *confirm(const char *const *values, enum param_id id, const char *seen,
                           struct problem *problem)
{
    if (seen && !equal(values[id], "default") && !equal(values[id], seen))
        problem_set(problem, STATUS_ERROR, "%s is %s, but %s selected %s", params[id].name,
                    values[id], mpi_flavour->name, seen);
    return intern(seen ? seen : UNVERIFIED);
}

/* Where the layer above went another way, a choice has no effect. */
static void warn_if_chosen(const char *const *values, enum param_id id, const char *instead,
                           struct warnings *warnings)
{
    if (*values[id] && !equal(values[id], "default"))
        warnings_add(warnings, WARN_COMPONENT, NO_FIGURE,
                     "%s %s had no effect, since %s selected %s", params[id].name, values[id],
                     mpi_flavour->name, instead);
}

static const char *check_fcoll(const struct components_seen *seen, const char *const *values,
                               struct warnings *warnings, struct problem *problem)
{
    struct spec spec;
    if (seen->io && !equal(seen->io, "ompio")) {
        warn_if_chosen(values, PARAM_FCOLL, seen->io, warnings);
        return NULL;
    }
    if (!*values[PARAM_FCOLL] || case_to_spec(values, &spec, problem))
        return NULL;
    /* ompio selects an fcoll for every file, also if no call will use it. */
    if (uses_collective_buffering(&spec, "ompio"))
        return confirm(values, PARAM_FCOLL, seen->fcoll, problem);
    if (spec.fcoll)
        warnings_add(warnings, WARN_COMPONENT, NO_FIGURE,
                     "fcoll %s had no effect, since ompio's %s calls use none", spec.fcoll,
                     spec.nonblocking ? "nonblocking" : "independent");
    return NULL;
}

/* Both pmls pass over a transport that does not work, if another will do. */
static void warn_of_unused_transports(const struct components_seen *seen, const char *const *values,
                                      const char *used, struct warnings *warnings)
{
    struct strings asked = {0};
    if (seen->transports.count && is_changed(values, PARAM_BTL))
        strings_split(&asked, values[PARAM_BTL], '+');
    for (size_t i = 0; i < asked.count; i++)
        if (stack_needs_hardware("btl", asked.items[i]) &&
            !strings_contain(&seen->transports, asked.items[i]))
            warnings_add(warnings, WARN_COMPONENT, NO_FIGURE,
                         "btl %s was not used: %s carried the messages", asked.items[i], used);
    strings_free(&asked);
    if (seen->ucx_lacks && mapping_find(values[PARAM_ENV], "UCX_TLS"))
        warnings_add(warnings, WARN_COMPONENT, NO_FIGURE,
                     "UCX has no transport %s here: %s carried the messages", seen->ucx_lacks,
                     used);
}

int selection_check(const struct components_seen *seen, const char *const *values,
                    const char *driver, struct components_used *used, struct warnings *warnings,
                    struct problem *problem)
{
    bool bypassed = driver && !equal(driver, "mpiio"), has_io = *values[PARAM_IO] && !bypassed;
    if (bypassed && (is_changed(values, PARAM_IO) || is_changed(values, PARAM_FCOLL)))
        warnings_add(warnings, WARN_COMPONENT, NO_FIGURE,
                     "io and fcoll had no effect, since PnetCDF's driver %s bypasses MPI-IO",
                     driver);
    if (mpi_flavour->only_io) {
        *used = (struct components_used){.io = has_io ? intern(mpi_flavour->only_io) : NULL};
        return 0;
    }
    const char *transports = btls_used(seen);
    *used = (struct components_used){.pml = confirm(values, PARAM_PML, seen->pml, problem)};
    if (seen->pml && !equal(seen->pml, "ob1"))
        warn_if_chosen(values, PARAM_BTL, seen->pml, warnings);
    else
        used->btl = intern(transports ? transports : UNVERIFIED);
    used->transport = transport_used(seen) ? transport_used(seen) : intern(UNVERIFIED);
    warn_of_unused_transports(seen, values, used->transport, warnings);
    if (has_io) {
        used->io = confirm(values, PARAM_IO, seen->io, problem);
        used->fcoll = check_fcoll(seen, values, warnings, problem);
    }
    return problem->status ? -1 : 0;
}
