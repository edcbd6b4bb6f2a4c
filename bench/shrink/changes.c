#include "bench/mpi/stack.h"
#include "bench/shrink/reduction.h"
#include "kernels/api/api.h"
#include "kernels/base/memory.h"

#include <stdlib.h>

static void try_change(struct reduction *reduction, enum param_id id, const char *value)
{
    const struct bench_case *smallest = &reduction->smallest->is;
    struct variant variant = variant_with(variant_of(smallest), id, value);
    struct bench_case changed;
    /* The parameter may mean nothing here, or have this value already. */
    if (variant_resolve(reduction->run, &variant, &changed, &(struct problem){0}) ||
        !*case_difference(smallest, &changed))
        return;
    struct attempt attempt = reduction_attempt(reduction, &variant);
    for (size_t i = 0; i < reduction->change_count; i++)
        if (reduction->changes[i].measurement == attempt.measurement)
            return;
    if (attempt.outcome != OUTCOME_UNKNOWN)
        *APPEND(reduction->changes, reduction->change_count) = attempt;
}

static void try_components(struct reduction *reduction, enum param_id id)
{
    struct strings names = {0};
    stack_list(params[id].name, &names);
    for (size_t i = 0; i < names.count; i++)
        if (!stack_needs_hardware(params[id].name, names.items[i]))
            try_change(reduction, id, names.items[i]);
    strings_free(&names);
}

static void try_choices(struct reduction *reduction, enum param_id id)
{
    for (const char *const *choice = params[id].choices; *choice; choice++)
        try_change(reduction, id, *choice);
}

/* Those that need no change to a program come first. */
void reduction_try_changes(struct reduction *reduction)
{
    const struct bench_case *smallest = &reduction->smallest->is;
    bool several_ranks = !equal(smallest->values[PARAM_RANKS], "1");
    char *more_steps = xformat("%lld", 2 * strtoll(smallest->values[PARAM_STEPS], NULL, 10));
    try_components(reduction, PARAM_IO);
    try_components(reduction, PARAM_FCOLL);
    try_change(reduction, PARAM_STEPS, more_steps);
    free(more_steps);
    try_components(reduction, PARAM_PML);
    if (several_ranks)
        try_change(reduction, PARAM_BTL, "tcp");
    try_choices(reduction, PARAM_ACCESS);
    try_choices(reduction, PARAM_EXCHANGE);
    for (int id = PARAM_SCALING; id < PARAM_COUNT; id++)
        if (case_has(smallest, id) &&
            (!(params[id].flags & PARAM_LAUNCH) || params[id].flags & PARAM_MAPPING) &&
            id != PARAM_TARGET && id != PARAM_SOURCE && id != PARAM_ITERATIONS)
            try_change(reduction, id, NULL);
    try_choices(reduction, PARAM_LAYOUT);
    if (several_ranks)
        try_change(reduction, PARAM_FILES, "per-rank");
    for (const struct api *const *api = apis; *api; api++)
        try_change(reduction, PARAM_API, (*api)->name);
}
