#include "bench/shrink/reduction.h"

#include "bench/system/clock.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <math.h>

#define SIZE_RESOLUTION 1.01
#define REDUCING_SHARE 0.65 /* of the budget; the rest is for single changes */

enum { USUAL_TRIES = 3, MOST_TRIES = 8 };

static struct variant smallest(const struct reduction *reduction)
{
    return variant_of(&reduction->smallest->is);
}

static struct spec spec_of(const struct measurement *measurement)
{
    struct spec spec;
    case_to_spec(measurement->is.values, &spec, &(struct problem){0});
    return spec;
}

static struct attempt adopt_if_failing(struct reduction *reduction, struct variant variant)
{
    struct attempt attempt = reduction_attempt(reduction, &variant);
    if (attempt.outcome == OUTCOME_SAME)
        reduction->smallest = attempt.measurement;
    return attempt;
}

static bool adopt(struct reduction *reduction, struct variant variant)
{
    return adopt_if_failing(reduction, variant).outcome == OUTCOME_SAME;
}

static void reproduce(struct reduction *reduction, const struct variant *failing)
{
    for (int number = 1; number <= (reduction->original ? USUAL_TRIES : MOST_TRIES); number++) {
        struct attempt attempt = reduction_try(reduction, failing, number);
        if (attempt.outcome == OUTCOME_UNKNOWN)
            break;
        reduction->first_tries++;
        reduction->first_failures += attempt.outcome == OUTCOME_SAME;
        if (attempt.outcome == OUTCOME_SAME && !reduction->original)
            reduction->original = reduction->smallest = attempt.measurement;
    }
    reduction->intermittent = reduction->first_failures < reduction->first_tries;
}

/* Open MPI selects other components for fewer ranks, so those that it chose are now asked for. */
static void pin_components(struct reduction *reduction)
{
    static const struct {
        enum param_id id;
        enum fact fact;
    } components[] = {{PARAM_IO, FACT_IO}, {PARAM_FCOLL, FACT_FCOLL}, {PARAM_PML, FACT_PML}};
    const struct measurement *measurement = reduction->smallest;
    struct variant pinned = smallest(reduction);
    for (size_t i = 0; i < COUNT_OF(components); i++) {
        const char *used = measurement->facts[components[i].fact];
        if (used && *used && !equal(used, UNVERIFIED))
            pinned = variant_with(pinned, components[i].id, used);
    }
    adopt(reduction, pinned);
}

/* The last first, because later parameters depend on earlier ones. */
static void drop_needless(struct reduction *reduction)
{
    for (int id = PARAM_COUNT - 1; id > PARAM_SHAPE; id--) {
        bool identifies = id == PARAM_TARGET || id == PARAM_IO || id == PARAM_FCOLL ||
                          id == PARAM_PML || id == PARAM_ITERATIONS || id == PARAM_SOURCE ||
                          id == PARAM_LABEL;
        if (!identifies && case_has(&reduction->smallest->is, id))
            adopt(reduction, variant_with(smallest(reduction), id, NULL));
    }
}

/* Gives each rank of the variant the block that rank 0 of the smallest case has. */
static struct variant with_same_blocks(const struct reduction *reduction, struct variant variant)
{
    struct spec before = spec_of(reduction->smallest), after;
    struct bench_case resolved;
    struct shape shape, grid;
    struct problem ignored = {0};
    if (before.source || before.scaling == SCALING_WEAK ||
        spec_geometry(&before, &shape, &grid, &ignored) ||
        variant_resolve(reduction->run, &variant, &resolved, &ignored) ||
        case_to_spec(resolved.values, &after, &ignored))
        return variant;
    after.shape = grid_block(&grid, &shape, 0).shape;
    after.scaling = SCALING_WEAK;
    if (spec_geometry(&after, &shape, &grid, &ignored))
        return variant;
    return variant_with(variant, PARAM_SHAPE, shape_format(&shape).text);
}

static bool adopt_ranks(struct reduction *reduction, struct variant variant, int64_t ranks)
{
    variant = variant_with_count(variant, PARAM_RANKS, ranks);
    return adopt(reduction, with_same_blocks(reduction, variant)) || adopt(reduction, variant);
}

/* A written grid fits one rank count only, so it has to shrink along. */
static void reduce_grid(struct reduction *reduction)
{
    struct spec spec = spec_of(reduction->smallest);
    struct shape shape, grid;
    if (spec.decomp.kind != DECOMP_GRID ||
        spec_geometry(&spec, &shape, &grid, &(struct problem){0}))
        return;
    for (int axis = 0; axis < grid.dims; axis++) {
        struct shape smaller = grid;
        for (smaller.size[axis] = 1; smaller.size[axis] < grid.size[axis]; smaller.size[axis] *= 2)
            if (adopt_ranks(
                    reduction,
                    variant_with(smallest(reduction), PARAM_DECOMP, shape_format(&smaller).text),
                    shape_elements(&smaller)))
                grid = smaller;
    }
}

static void reduce_ranks(struct reduction *reduction)
{
    int64_t passing = 0, failing = spec_of(reduction->smallest).ranks;
    /* Upwards from 1 while that is shorter than halving the gap: few ranks are cheap to try. */
    while (failing - passing > 1 && !reduction->run->stopped) {
        int64_t ranks = size_min(size_max(2 * passing, 1), (passing + failing) / 2);
        *(adopt_ranks(reduction, smallest(reduction), ranks) ? &failing : &passing) = ranks;
    }
}

static bool adopt_size(struct reduction *reduction, int axis, int64_t size)
{
    struct shape shape = spec_of(reduction->smallest).shape;
    shape.size[axis] = size;
    struct attempt attempt = adopt_if_failing(
        reduction, variant_with(smallest(reduction), PARAM_SHAPE, shape_format(&shape).text));
    const struct measurement *nearest = reduction->nearest_pass;
    if (nearest && nearest->is.pass_bytes >= reduction->smallest->is.pass_bytes)
        reduction->nearest_pass = NULL;
    if (attempt.outcome == OUTCOME_PASSES &&
        (!reduction->nearest_pass || attempt.measurement->is.pass_bytes > nearest->is.pass_bytes))
        reduction->nearest_pass = attempt.measurement;
    return attempt.outcome == OUTCOME_SAME;
}

static int64_t just_below(int64_t size)
{
    return size_min(size - 1, (int64_t)((double)size / SIZE_RESOLUTION));
}

/* Bisects on a logarithmic scale. */
static void reduce_axis(struct reduction *reduction, int axis)
{
    int64_t passing = 1, failing = spec_of(reduction->smallest).shape.size[axis];
    if (failing == 1 || adopt_size(reduction, axis, 1))
        return;
    /* If it is the bytes that matter, an earlier axis has already brought them to the edge. */
    if (axis > 0 && !adopt_size(reduction, axis, just_below(failing)))
        return;
    while (passing < just_below(failing) && !reduction->run->stopped) {
        int64_t size = size_max(passing + 1, llround(sqrt((double)passing * (double)failing)));
        *(adopt_size(reduction, axis, size) ? &failing : &passing) = size;
    }
}

static void reduce_shape(struct reduction *reduction)
{
    int dims = spec_of(reduction->smallest).shape.dims;
    for (int axis = 0; axis < dims; axis++)
        reduce_axis(reduction, axis);
    /* A later axis may have shrunk the case below what passed along an earlier one. */
    for (int axis = 0; axis < dims && !reduction->nearest_pass; axis++) {
        int64_t size = spec_of(reduction->smallest).shape.size[axis];
        if (size > 1 && adopt_size(reduction, axis, just_below(size)))
            reduce_axis(reduction, axis);
    }
}

static void count_final_failures(struct reduction *reduction)
{
    struct variant variant = smallest(reduction);
    for (int number = 1; number <= (reduction->intermittent ? MOST_TRIES : USUAL_TRIES); number++) {
        enum outcome outcome = reduction_try(reduction, &variant, number).outcome;
        reduction->last_tries += outcome != OUTCOME_UNKNOWN;
        reduction->last_failures += outcome == OUTCOME_SAME;
    }
    reduction->intermittent |= reduction->last_failures < reduction->last_tries;
}

void reduction_search(struct reduction *reduction, const struct variant *failing)
{
    struct run *run = reduction->run;
    double end = run->deadline;
    run->deadline -= (1 - REDUCING_SHARE) * (end - clock_now());
    reproduce(reduction, failing);
    if (reduction->original) {
        pin_components(reduction);
        drop_needless(reduction);
        reduce_ranks(reduction);
        reduce_grid(reduction);
        reduce_shape(reduction);
    }
    reduction->cut_short = run->stopped;
    if (!reduction->original)
        return;
    run->deadline = end;
    if (run->stopped == run->deadline_cause)
        run->stopped = NULL;
    count_final_failures(reduction);
    reduction_try_changes(reduction);
    reduction->cut_short |= run->stopped != NULL;
}
