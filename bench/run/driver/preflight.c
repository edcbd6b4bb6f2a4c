#include "bench/run/driver/preflight.h"

#include "bench/case/mpi/stack.h"
#include "bench/case/params/fit.h"
#include "bench/case/system/resources.h"
#include "kernels/api/api.h"

#include <stdlib.h>
#include <string.h>

static int check_here(const struct spec *spec, const struct footprint *footprint,
                      const struct placement *placement, const struct target *target,
                      struct problem *skip)
{
    static struct filesystem filesystem;
    static const char *described; /* reading the mounts again for each case would take long */
    struct node_room room = {.ranks = placement->most,
                             .memory_bytes =
                                 memory_available(fit_node_memory(footprint, placement->most)),
                             .target_shared = placement->nodes == 1};
    if (target) {
        if (described != intern(target->path) &&
            filesystem_describe(target->path, &filesystem, skip))
            return -1;
        described = intern(target->path);
        filesystem_refresh(target->path, &filesystem);
        if (filesystem_check_writable(target->path, skip))
            return -1;
        room.target = &filesystem;
        room.target_path = target->path;
        /* Only the ranks know how many files there will be. */
        fit_find_storage(&room, spec, footprint, MANY_FILES, EMPTIEST_OSTS);
    }
    return fit_check(footprint, &room, skip);
}

/* A run may be resumed in an allocation of another shape. */
static int check_same_nodes(const struct run *run, const struct measurement *measurement,
                            const struct placement *placement, struct problem *skip)
{
    const char *before = measurement->facts[METRIC_NODES];
    if (!measurement->rounds_done || !before || run->allocation.launcher == LAUNCHER_TEMPLATE ||
        strtol(before, NULL, 10) == placement->nodes)
        return 0;
    return FAIL_AS(skip, STATUS_SKIPPED, "its ranks were on another number of nodes: %s, not %d",
                   before, placement->nodes);
}

/* Release 0.1.0 made PnetCDF 1.15 use MPI-IO, and recorded no driver. */
static int check_same_driver(const struct run *run, const struct measurement *measurement,
                             const struct spec *spec, struct problem *skip)
{
    const char *pnetcdf = node_text(node_find(run->manifest, "versions"), "pnetcdf");
    if (!measurement->rounds_done || measurement->facts[METRIC_DRIVER] || !spec->api ||
        !spec->api->driver || !pnetcdf || strverscmp(pnetcdf, "1.15") < 0 ||
        spec_steers_mpiio(spec))
        return 0;
    return FAIL_AS(skip, STATUS_SKIPPED,
                   "its samples are of PnetCDF's MPI-IO driver, and new ones would be of its own");
}

static int check(struct run *run, const struct measurement *measurement, bool here,
                 int64_t *memory_bytes, struct problem *skip)
{
    const struct target *target =
        settings_target(&run->settings, measurement->is.values[PARAM_TARGET]);
    struct spec spec;
    struct footprint footprint;
    struct placement placement;
    if (case_to_spec(measurement->is.values, &spec, skip) ||
        spec.kernel->estimate(&spec, &footprint, skip))
        return -1;
    if (!spec.kernel->pass)
        return FAIL_AS(skip, STATUS_SKIPPED, "only bench try runs a program: bench try -- COMMAND");
    *memory_bytes = fit_node_memory(&footprint, spec.ranks);
    if (target && target->missing)
        return FAIL_AS(skip, STATUS_SKIPPED, "target %s: %s", target->name, target->missing);
    const struct target *from =
        settings_target(&run->settings, measurement->is.values[PARAM_FROM_TARGET]);
    if (from && from->missing)
        return FAIL_AS(skip, STATUS_SKIPPED, "target %s: %s", from->name, from->missing);
    if (placement_make(&run->allocation, &spec, run->settings.oversubscribe, &placement, skip))
        return -1;
    *memory_bytes = fit_node_memory(&footprint, placement.most);
    struct strings variables = {0};
    int result = stack_case_variables(&spec, &variables, skip);
    if (result == 0)
        result = check_same_nodes(run, measurement, &placement, skip);
    if (result == 0)
        result = check_same_driver(run, measurement, &spec, skip);
    if (result == 0 && here)
        result = check_here(&spec, &footprint, &placement, target, skip);
    strings_free(&variables);
    free(placement.counts);
    return result;
}

int64_t run_preflight(struct run *run, struct measurement *measurement, bool here)
{
    struct problem skip = {0};
    int64_t memory_bytes = 0;
    measurement->checked = true;
    if (measurement->is.status == STATUS_OK &&
        check(run, measurement, here, &memory_bytes, &skip)) {
        struct failure outcome = failure_of(skip.status, skip.text);
        run_settle(run, measurement, &outcome);
    }
    return memory_bytes;
}
