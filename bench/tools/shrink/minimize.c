#include "bench/tools/shrink/minimize.h"

#include "bench/case/mpi/job_script.h"
#include "bench/case/mpi/stack.h"
#include "bench/case/params/param_set.h"
#include "bench/case/params/workload.h"
#include "bench/case/system/clock.h"
#include "bench/case/table/table.h"
#include "bench/verdict/explain/evidence.h"
#include "kernels/api/api.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SIZE_RESOLUTION 1.01
#define REDUCING_FRACTION 0.65 /* of the budget; the rest is for single changes */

#define MISS_CHANCE 0.05        /* that a case with an intermittent failure passes all its tries */
#define LONGEST_TRY_SECONDS 5.0 /* of passes, when samples are added to a try */

enum {
    USUAL_TRIES = 3,
    MOST_TRIES = 8,
    MOST_TRIES_WHEN_INTERMITTENT = 30, /* enough for one launch in ten */
    MOST_SAMPLES = 256,                /* in a try, unless the run had more */
    EXPECTED_WRONG_SAMPLES = 10,       /* in a try */
    FEWEST_WRONG_SAMPLES = 3,          /* fewer, and the next try may well have none */
};

/* Only what stays the same at another size counts: not which value is wrong, or how much leaks. */
bool same_failure(const struct failure *a, const struct failure *b)
{
    if (a->status != b->status)
        return false;
    if (a->status == STATUS_CORRUPT)
        return true;
    if (a->status == STATUS_TIMEOUT)
        return a->phase == b->phase && a->slow == b->slow;
    if (a->status == STATUS_LEAK)
        return (a->growth[GAUGE_DESCRIPTORS] > 0) == (b->growth[GAUGE_DESCRIPTORS] > 0) &&
               (a->growth[GAUGE_HANDLES] > 0) == (b->growth[GAUGE_HANDLES] > 0);
    return a->signal == b->signal && a->function == b->function && a->target == b->target &&
           a->exited == b->exited && a->exit_status == b->exit_status;
}

static bool is_as_recorded(const struct shrink_search *search, const struct failure *failure)
{
    const char *now[METRIC_COUNT] = {0};
    failure_to_facts(failure, now);
    const struct result *then = search->recorded;
    enum metric_id telling[] = {METRIC_FAILED_IN, METRIC_FAILED_SIGNAL};
    if (failure->status == STATUS_TIMEOUT)
        telling[0] = METRIC_FAILED_PHASE;
    bool same = failure->status == then->status;
    /* An older folder lacks these columns, and then the status has to do. */
    for (size_t i = 0; i < COUNT_OF(telling) && failure->status != STATUS_CORRUPT; i++) {
        const char *recorded = then->summary.text[telling[i]];
        same &= !recorded || !*recorded || (now[telling[i]] && equal(recorded, now[telling[i]]));
    }
    return same;
}

static enum outcome outcome_of(const struct shrink_search *search,
                               const struct measurement *measurement)
{
    if (!status_is_failure(measurement->is.status))
        return measurement_has_times(measurement) ? OUTCOME_PASSES : OUTCOME_UNKNOWN;
    bool same = search->original ? same_failure(&search->original->failure, &measurement->failure)
                                 : is_as_recorded(search, &measurement->failure);
    return same ? OUTCOME_SAME : OUTCOME_OTHER;
}

/* Try `number` of the variant, from 1. A try that was made before is not made again. */
static struct attempt try_once(struct shrink_search *search, const struct variant *variant,
                               int number)
{
    static const char *const words[] = {[OUTCOME_SAME] = "fails",
                                        [OUTCOME_PASSES] = "passes",
                                        [OUTCOME_OTHER] = "fails otherwise",
                                        [OUTCOME_UNKNOWN] = "could not run"};
    struct run *run = search->run;
    number += search->short_tries;
    struct variant labelled =
        variant_with(*variant, PARAM_LABEL, number > 1 ? intern_format("try %d", number) : NULL);
    struct measurement *measurement = run_must_stop(run) ? NULL : trial_add(run, &labelled, 1);
    if (!measurement)
        return (struct attempt){.outcome = OUTCOME_UNKNOWN};
    bool is_new = measurement_is_pending(measurement);
    run_execute(run);
    struct attempt attempt = {outcome_of(search, measurement), .measurement = measurement};
    measurement->rounds_wanted = measurement->rounds_done;
    if (is_new) {
        const char *change = case_difference(&run->measurements.items[0]->is, &measurement->is);
        print_line(stderr, "%s: %s", *change ? change : "the case as it was",
                   words[attempt.outcome]);
    }
    return attempt;
}

static struct attempt try_variant(struct shrink_search *search, const struct variant *variant)
{
    struct attempt attempt = try_once(search, variant, 1);
    for (int number = 2; attempt.outcome == OUTCOME_PASSES && number <= search->tries_each;
         number++)
        attempt = try_once(search, variant, number);
    return attempt;
}

static bool only_some_samples_wrong(const struct failure *failure)
{
    return failure->wrong_samples < failure->checked_samples;
}

/* A smaller case in which the fault has become much rarer is no better a test of it. */
static bool fails_reliably(const struct shrink_search *search, const struct attempt *attempt)
{
    if (attempt->outcome != OUTCOME_SAME)
        return false;
    const struct failure *failure = &attempt->measurement->failure;
    return !only_some_samples_wrong(failure) ||
           failure->wrong_samples >=
               size_min(FEWEST_WRONG_SAMPLES, search->original->failure.wrong_samples);
}

static struct variant smallest(const struct shrink_search *search)
{
    return variant_of(&search->smallest->is);
}

static struct spec spec_of(const struct measurement *measurement)
{
    struct spec spec;
    case_to_spec(measurement->is.values, &spec, &(struct problem){0});
    return spec;
}

/* Makes the variant the smallest case if it fails in the same way. */
static bool adopt(struct shrink_search *search, struct variant variant)
{
    struct attempt attempt = try_variant(search, &variant);
    bool fails = fails_reliably(search, &attempt);
    if (fails)
        search->smallest = attempt.measurement;
    return fails;
}

/* More samples in a launch meet a rare fault far sooner than more launches do. */
static bool add_samples(struct shrink_search *search, const struct attempt *attempt)
{
    const struct failure *failure = &attempt->measurement->failure;
    int *samples = &search->run->settings.repetitions;
    double wanted = 0;
    if (attempt->outcome == OUTCOME_PASSES && !*attempt->measurement->is.values[PARAM_ITERATIONS])
        wanted = fmin(4.0 * *samples,
                      LONGEST_TRY_SECONDS / measurement_estimate(attempt->measurement).typical_s);
    else if (attempt->outcome == OUTCOME_SAME && only_some_samples_wrong(failure))
        wanted = EXPECTED_WRONG_SAMPLES * (double)failure->checked_samples /
                 fmax(failure->wrong_samples, 1);
    wanted = fmin(wanted, MOST_SAMPLES);
    if (wanted < 1.25 * *samples + 1)
        return false;
    *samples = (int)wanted;
    return true;
}

/* So many that a failure which came this often is unlikely to be missed. */
static void choose_tries(struct shrink_search *search, const struct measurement *failed,
                         int failures, int tries)
{
    bool sure = !search->intermittent || failed->failure.wrong_samples >= FEWEST_WRONG_SAMPLES;
    if (failures == tries && sure)
        return;
    double needed = ceil(log(MISS_CHANCE) / log(1 - fmax(failures, 1) / (tries + 2.0)));
    search->tries_each = (int)fmax(search->tries_each, fmin(needed, MOST_TRIES_WHEN_INTERMITTENT));
}

static void reproduce(struct shrink_search *search, const struct variant *failing)
{
    bool had_good_rounds = search->recorded->summary.number[METRIC_ROUNDS] > 0;
    int tries = 0, failures = 0; /* with the present number of samples */
    while (failures < USUAL_TRIES &&
           search->first_tries <
               (search->original || had_good_rounds ? MOST_TRIES_WHEN_INTERMITTENT : MOST_TRIES)) {
        struct attempt attempt = try_once(search, failing, tries + 1);
        if (attempt.outcome == OUTCOME_UNKNOWN)
            break;
        bool same = attempt.outcome == OUTCOME_SAME;
        search->first_tries++;
        search->first_failures += same;
        if (same && failures == 0)
            search->original = search->smallest = attempt.measurement;
        tries++;
        failures += same;
        if (add_samples(search, &attempt)) {
            search->short_tries = search->first_tries;
            tries = failures = 0;
        }
    }
    if (!search->original)
        return;
    search->intermittent = search->first_failures < search->first_tries ||
                           only_some_samples_wrong(&search->original->failure);
    search->tries_each = 1;
    choose_tries(search, search->original, failures, tries);
}

/* Open MPI selects other components for fewer ranks, so those that it chose are now asked for. */
static void pin_components(struct shrink_search *search)
{
    static const struct {
        enum param_id id;
        enum metric_id fact;
    } components[] = {{PARAM_IO, METRIC_IO}, {PARAM_FCOLL, METRIC_FCOLL}, {PARAM_PML, METRIC_PML}};
    const struct measurement *measurement = search->smallest;
    struct variant pinned = smallest(search);
    for (size_t i = 0; i < COUNT_OF(components); i++) {
        const char *used = measurement->facts[components[i].fact];
        if (used && *used && !equal(used, UNVERIFIED))
            pinned = variant_with(pinned, components[i].id, used);
    }
    adopt(search, pinned);
}

static bool adopt_without_arrays(struct shrink_search *search, const struct workload *workload,
                                 size_t first, size_t count)
{
    struct workload fewer = *workload;
    fewer.arrays = xcalloc(workload->count, sizeof *fewer.arrays);
    fewer.count = 0;
    fewer.name = search->original->is.values[PARAM_WORKLOAD];
    for (size_t i = 0; i < workload->count; i++)
        if (i < first || i >= first + count)
            fewer.arrays[fewer.count++] = workload->arrays[i];
    return adopt(search, variant_with(smallest(search), PARAM_WORKLOAD, workload_add(&fewer)));
}

/* Drops ever shorter stretches of a workload's arrays. A last one becomes an ordinary case. */
static void reduce_workload(struct shrink_search *search)
{
    const struct workload *workload = workload_find(search->smallest->is.values[PARAM_WORKLOAD]);
    if (!workload)
        return;
    for (size_t stretch = workload->count; stretch > 1 && !search->run->stopped;) {
        stretch = (stretch + 1) / 2;
        for (size_t first = 0; first < workload->count && stretch < workload->count;) {
            if (adopt_without_arrays(search, workload, first, stretch))
                workload = workload_find(search->smallest->is.values[PARAM_WORKLOAD]);
            else
                first += stretch;
        }
    }
    struct bench_case array;
    if (workload->count == 1 &&
        case_array(search->smallest->is.values, 0, &array, &(struct problem){0}) == 0 &&
        adopt(search, variant_of(&array)))
        return;
    /* Leaving these out would only bring the file's own values back. */
    static const enum param_id ids[] = {PARAM_VARIABLES, PARAM_RECORDS, PARAM_ATTRIBUTES};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        adopt(search, variant_with(smallest(search), ids[i], params[ids[i]].default_value));
}

/* What to give a parameter so that it has its default. NULL leaves it out. */
static const char *undoing(const struct shrink_search *search, enum param_id id)
{
    const struct workload *workload = workload_find(search->smallest->is.values[PARAM_WORKLOAD]);
    bool in_file = workload_gives(workload, id) && !(params[id].flags & PARAM_MAPPING);
    return in_file ? params[id].default_value : NULL;
}

/* The last first, because later parameters depend on earlier ones. */
static void drop_needless(struct shrink_search *search)
{
    for (int id = PARAM_COUNT - 1; id > PARAM_SHAPE; id--) {
        bool identifies = id == PARAM_TARGET || id == PARAM_IO || id == PARAM_FCOLL ||
                          id == PARAM_PML || id == PARAM_ITERATIONS || id == PARAM_SOURCE ||
                          id == PARAM_LABEL;
        if (!identifies && is_changed(search->smallest->is.values, id))
            adopt(search, variant_with(smallest(search), id, undoing(search, id)));
    }
}

/* Gives each rank of the variant the block that rank 0 of the smallest case has. */
static struct variant with_same_blocks(const struct shrink_search *search, struct variant variant)
{
    struct spec before = spec_of(search->smallest), after;
    struct bench_case resolved;
    struct shape shape, grid;
    struct problem ignored = {0};
    if (before.source || before.workload || decomp_has_runs(&before.decomp) ||
        before.scaling == SCALING_WEAK || spec_geometry(&before, &shape, &grid, &ignored) ||
        variant_resolve(search->run, &variant, &resolved, &ignored) ||
        case_to_spec(resolved.values, &after, &ignored))
        return variant;
    after.shape = grid_block(&grid, &shape, 0).shape;
    after.scaling = SCALING_WEAK;
    if (spec_geometry(&after, &shape, &grid, &ignored))
        return variant;
    return variant_with(variant, PARAM_SHAPE, shape_format(&shape).text);
}

static bool adopt_ranks(struct shrink_search *search, struct variant variant, int64_t ranks)
{
    variant = variant_with_count(variant, PARAM_RANKS, ranks);
    return adopt(search, with_same_blocks(search, variant)) || adopt(search, variant);
}

/* A written grid fits one rank count only, so it has to shrink along. */
static void reduce_grid(struct shrink_search *search)
{
    struct spec spec = spec_of(search->smallest);
    struct shape shape, grid;
    if (spec.workload || spec.decomp.kind != DECOMP_GRID ||
        spec_geometry(&spec, &shape, &grid, &(struct problem){0}))
        return;
    for (int axis = 0; axis < grid.dims; axis++) {
        struct shape smaller = grid;
        for (smaller.size[axis] = 1; smaller.size[axis] < grid.size[axis]; smaller.size[axis] *= 2)
            if (adopt_ranks(
                    search,
                    variant_with(smallest(search), PARAM_DECOMP, shape_format(&smaller).text),
                    shape_elements(&smaller)))
                grid = smaller;
    }
}

static void reduce_ranks(struct shrink_search *search)
{
    int64_t passing = 0, failing = spec_of(search->smallest).ranks;
    /* Upwards from 1 while that is shorter than halving the gap: few ranks are cheap to try. */
    while (failing - passing > 1 && !search->run->stopped) {
        int64_t ranks = size_min(size_max(2 * passing, 1), (passing + failing) / 2);
        *(adopt_ranks(search, smallest(search), ranks) ? &failing : &passing) = ranks;
    }
}

static bool adopt_size(struct shrink_search *search, int axis, int64_t size)
{
    struct shape shape = spec_of(search->smallest).shape;
    shape.size[axis] = size;
    struct variant variant = variant_with(smallest(search), PARAM_SHAPE, shape_format(&shape).text);
    struct attempt attempt = try_variant(search, &variant);
    bool fails = fails_reliably(search, &attempt);
    if (fails)
        search->smallest = attempt.measurement;
    const struct measurement *nearest = search->nearest_pass;
    if (nearest && nearest->is.pass_bytes >= search->smallest->is.pass_bytes)
        search->nearest_pass = NULL;
    if (attempt.outcome == OUTCOME_PASSES &&
        (!search->nearest_pass || attempt.measurement->is.pass_bytes > nearest->is.pass_bytes))
        search->nearest_pass = attempt.measurement;
    return fails;
}

static int64_t just_below(int64_t size)
{
    return size_min(size - 1, (int64_t)((double)size / SIZE_RESOLUTION));
}

/* Bisects on a logarithmic scale. */
static void reduce_axis(struct shrink_search *search, int axis)
{
    int64_t passing = 1, failing = spec_of(search->smallest).shape.size[axis];
    if (failing == 1 || adopt_size(search, axis, 1))
        return;
    /* If it is the bytes that matter, an earlier axis has already brought them to the edge. */
    if (axis > 0 && !adopt_size(search, axis, just_below(failing)))
        return;
    while (passing < just_below(failing) && !search->run->stopped) {
        int64_t size = size_max(passing + 1, llround(sqrt((double)passing * (double)failing)));
        *(adopt_size(search, axis, size) ? &failing : &passing) = size;
    }
}

static void reduce_shape(struct shrink_search *search)
{
    int dims = spec_of(search->smallest).shape.dims;
    for (int axis = 0; axis < dims; axis++)
        reduce_axis(search, axis);
    /* A later axis may have shrunk the case below what passed along an earlier one. */
    for (int axis = 0; axis < dims && !search->nearest_pass; axis++) {
        int64_t size = spec_of(search->smallest).shape.size[axis];
        if (size > 1 && adopt_size(search, axis, just_below(size)))
            reduce_axis(search, axis);
    }
}

static void count_final_failures(struct shrink_search *search)
{
    struct variant variant = smallest(search);
    for (int number = 1;
         number <=
         (search->tries_each > 1 ? size_max(search->tries_each, MOST_TRIES) : USUAL_TRIES);
         number++) {
        enum outcome outcome = try_once(search, &variant, number).outcome;
        search->last_tries += outcome != OUTCOME_UNKNOWN;
        search->last_failures += outcome == OUTCOME_SAME;
    }
    search->intermittent |= search->last_failures < search->last_tries;
    choose_tries(search, search->smallest, search->last_failures, search->last_tries);
}

static void try_change(struct shrink_search *search, enum param_id id, const char *value)
{
    const struct bench_case *failing = &search->smallest->is;
    struct variant variant = variant_with(variant_of(failing), id, value);
    struct bench_case changed;
    /* The parameter may mean nothing here, or have this value already. */
    if (variant_resolve(search->run, &variant, &changed, &(struct problem){0}) ||
        !*case_difference(failing, &changed) || equal(changed.id, failing->id) ||
        (is_replay(failing->values) &&
         !job_script_can_change(failing->values, changed.values, NULL)))
        return;
    struct attempt attempt = try_variant(search, &variant);
    for (size_t i = 0; i < search->change_count; i++)
        if (search->changes[i].measurement == attempt.measurement)
            return;
    if (attempt.outcome != OUTCOME_UNKNOWN)
        *APPEND(search->changes, search->change_count) = attempt;
}

static void try_components(struct shrink_search *search, enum param_id id)
{
    struct strings names = {0};
    stack_list(params[id].name, &names);
    for (size_t i = 0; i < names.count; i++)
        if (!stack_needs_hardware(params[id].name, names.items[i]))
            try_change(search, id, names.items[i]);
    strings_free(&names);
}

static void try_choices(struct shrink_search *search, enum param_id id)
{
    for (const char *const *choice = params[id].choices; *choice; choice++)
        try_change(search, id, *choice);
}

/* Those that need no change to a program come first. */
static void try_single_changes(struct shrink_search *search)
{
    const struct bench_case *failing = &search->smallest->is;
    bool several_ranks = !equal(failing->values[PARAM_RANKS], "1");
    try_components(search, PARAM_IO);
    try_components(search, PARAM_FCOLL);
    try_change(search, PARAM_STEPS,
               intern_format("%lld", 2 * strtoll(failing->values[PARAM_STEPS], NULL, 10)));
    try_components(search, PARAM_PML);
    if (several_ranks)
        try_change(search, PARAM_BTL, "tcp");
    try_choices(search, PARAM_ACCESS);
    try_choices(search, PARAM_EXCHANGE);
    for (int id = PARAM_SCALING; id < PARAM_COUNT; id++)
        if (is_changed(failing->values, id) &&
            (!(params[id].flags & PARAM_LAUNCH) || params[id].flags & PARAM_MAPPING) &&
            id != PARAM_TARGET && id != PARAM_SOURCE && id != PARAM_ITERATIONS)
            try_change(search, id, undoing(search, id));
    try_choices(search, PARAM_LAYOUT);
    if (several_ranks)
        try_change(search, PARAM_FILES, "per-rank");
    for (const struct api *const *api = apis; *api; api++)
        try_change(search, PARAM_API, (*api)->name);
}

void minimize(struct shrink_search *search, const struct variant *failing)
{
    struct run *run = search->run;
    double end = run->deadline;
    run->deadline -= (1 - REDUCING_FRACTION) * (end - clock_now());
    reproduce(search, failing);
    if (search->original) {
        pin_components(search);
        reduce_workload(search);
        drop_needless(search);
    }
    /* A replay's ranks and sizes are its program's. */
    if (search->original && !is_replay(search->original->is.values)) {
        reduce_ranks(search);
        reduce_grid(search);
        reduce_shape(search);
    }
    search->cut_short = run->stopped;
    if (!search->original)
        return;
    trials_set_deadline(run, end);
    count_final_failures(search);
    /* A race may stay away for a whole launch, and what avoids it is the advice that users take. */
    if (search->intermittent)
        search->tries_each = (int)size_max(search->tries_each, USUAL_TRIES);
    try_single_changes(search);
    search->cut_short |= run->stopped != NULL;
}
