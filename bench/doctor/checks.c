#include "bench/doctor/checks.h"

#include "bench/mpi/stack.h"
#include "bench/system/filesystem.h"
#include "bench/table/table.h"
#include "kernels/api/api.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <stdlib.h>

#define REBUILD "Install the library, and build bench again."

struct planning {
    struct run *run;
    struct checks *checks;
    struct variant base;
};

static void add(struct planning *planning, struct variant variant, enum param_id id,
                const char *value, bool optional, const char *advice)
{
    variant = variant_with(variant, id, value);
    struct measurement *measurement = variant_add(planning->run, &variant);
    if (!measurement)
        return;
    measurement->rounds_wanted = 1;
    char *part = xformat("%s %s", params[id].name, value);
    *APPEND(planning->checks->items, planning->checks->count) =
        (struct check){intern(part), measurement, optional, advice};
    free(part);
}

static void add_components(struct planning *planning, struct variant variant, enum param_id id,
                           const char *advice)
{
    struct strings names = {0};
    stack_list(params[id].name, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        bool optional = stack_needs_hardware(params[id].name, name);
        /* Shared memory reaches no other node. */
        if (!equal(name, "self"))
            add(planning, equal(name, "sm") ? variant_with(variant, PARAM_NODES, "1") : variant, id,
                name, optional,
                optional
                    ? "It needs its own network hardware; without that, leave it out of configs."
                    : advice);
    }
    strings_free(&names);
}

static void add_apis(struct planning *planning)
{
    for (const struct api *const *api = apis; *api; api++)
        add(planning, planning->base, PARAM_API, (*api)->name, !(*api)->ops,
            (*api)->ops
                ? "Check that the library was built with this MPI, and that its module is loaded."
                : REBUILD);
}

static void add_filters(struct planning *planning)
{
    struct variant variant = variant_with(planning->base, PARAM_PATTERN, "smooth");
    variant = variant_with(variant, PARAM_LAYOUT, "chunked");
    for (const struct api *const *api = apis; *api; api++)
        if ((*api)->ops && ((*api)->flags & API_HDF5) && !variant.given[PARAM_API])
            variant = variant_with(variant, PARAM_API, (*api)->name);
    struct strings filters = {0};
    filter_list(&filters);
    for (size_t i = 0; i < filters.count; i++)
        add(planning, variant, PARAM_FILTER, filters.items[i], true,
            "Parallel filters need HDF5 1.10.2 or later, built with the codec; use another filter "
            "until then.");
    strings_free(&filters);
}

static const char *usable_target(const struct settings *settings)
{
    for (size_t i = 0; i < settings->target_count; i++)
        if (!settings->targets[i].missing &&
            filesystem_check_writable(settings->targets[i].path, &(struct problem){0}) == 0)
            return settings->targets[i].name;
    return settings->targets[0].name;
}

void checks_plan(struct run *run, struct checks *checks)
{
    struct planning planning = {run, checks,
                                variant_with((struct variant){{0}}, PARAM_SHAPE, "128x128")};
    planning.base = variant_with(planning.base, PARAM_DECOMP, "cols");
    struct variant everywhere = planning.base;
    /* One rank would use no transport at all. */
    run->settings.oversubscribe = true;
    planning.base = variant_with_count(planning.base, PARAM_RANKS, 2);
    planning.base = variant_with(planning.base, PARAM_TARGET, usable_target(&run->settings));
    struct variant apart =
        variant_with_count(planning.base, PARAM_NODES, size_min(2, (int64_t)run->allocation.count));
    add_apis(&planning);
    add_components(&planning, planning.base, PARAM_IO, "Choose the other one, with OMPI_MCA_io.");
    add_components(&planning, variant_with(planning.base, PARAM_IO, "ompio"), PARAM_FCOLL,
                   "Choose another, with OMPI_MCA_fcoll, or rule it out: OMPI_MCA_fcoll=^NAME.");
    add_components(
        &planning, apart, PARAM_PML,
        "Check `ucx_info -d` and the UCX_ variables for ucx, or choose another with OMPI_MCA_pml.");
    add_components(&planning, variant_with(apart, PARAM_PML, "ob1"), PARAM_BTL,
                   "Check the space in /dev/shm for sm, and OMPI_MCA_btl_tcp_if_include for tcp.");
    add_filters(&planning);
    for (size_t i = 0; i < run->settings.target_count; i++)
        add(&planning, everywhere, PARAM_TARGET, run->settings.targets[i].name, false,
            "Name a folder that exists on every node and has space: --set targets.NAME=FOLDER.");
}

/* When nothing works, the parts are not to blame. */
static bool none_works(const struct checks *checks)
{
    for (size_t i = 0; i < checks->count; i++)
        if (checks->items[i].measurement->is.status == STATUS_OK)
            return false;
    return true;
}

/* A part that this machine cannot have is skipped, or fails before any case has begun. */
static bool is_excused(const struct check *check)
{
    const struct measurement *measurement = check->measurement;
    return check->optional &&
           (status_is_skip(measurement->is.status) || !measurement->facts[FACT_NODES]);
}

static void print_trouble(const struct check *check, const char *folder, FILE *out)
{
    const struct measurement *measurement = check->measurement;
    print_line(out, "      %s", measurement->is.reason);
    print_line(out, "      %s", check->advice);
    if (measurement->facts[FACT_LOG] && !is_excused(check))
        print_line(out, "      Log: %s/%s", folder, measurement->facts[FACT_LOG]);
}

size_t checks_print(const struct checks *checks, const char *folder, FILE *out)
{
    if (checks->count && none_works(checks)) {
        struct check launch = *checks->items;
        launch.advice = "No part works, so look at the launcher (the settings launcher and "
                        "launcher_args) and the target.";
        fputs("  every part failed\n", out);
        print_trouble(&launch, folder, out);
        return 1;
    }
    size_t broken = 0;
    for (const struct check *check = checks->items; check < checks->items + checks->count;
         check++) {
        enum status status = check->measurement->is.status;
        if (status == STATUS_OK) {
            print_line(out, "  %-24s ok", check->part);
            continue;
        }
        broken += !is_excused(check);
        print_line(out, "  %-24s %s", check->part,
                   is_excused(check) ? "not usable here" : status_name(status));
        print_trouble(check, folder, out);
    }
    return broken;
}
