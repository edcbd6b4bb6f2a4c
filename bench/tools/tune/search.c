#include "bench/tools/tune/search.h"

#include "bench/case/mpi/job_script.h"
#include "bench/case/mpi/stack.h"
#include "bench/case/system/clock.h"
#include "bench/case/table/table.h"
#include "bench/verdict/compare/caveats.h"
#include "bench/verdict/explain/remedies.h"
#include "kernels/api/api.h"
#include "kernels/base/memory.h"
#include "kernels/kernel.h"

#include <math.h>
#include <stdlib.h>

/* Each step proposes alternatives to the best case so far, which differ in one tunable. */
struct search_step {
    struct run *run;
    const struct config *config;
    const struct measurement *best;
    struct variant base; /* of `best` */
    struct spec spec;    /* likewise */
    bool same_program;   /* only what a job script can set */
    struct measurements candidates;
};

static bool keeps_program(const struct run *run, const struct bench_case *changed, const char *io)
{
    return job_script_can_change(run->measurements.items[0]->is.values, changed->values, io);
}

static void propose(struct search_step *step, struct variant variant)
{
    struct bench_case resolved;
    if (step->same_program &&
        (variant_resolve(step->run, &variant, &resolved, &(struct problem){0}) ||
         !keeps_program(step->run, &resolved, step->best->facts[METRIC_IO])))
        return;
    struct measurement *measurement = trial_add(step->run, &variant, 0);
    if (measurement)
        measurements_add(&step->candidates, measurement);
}

static bool is_open(const struct search_step *step, enum param_id id)
{
    /* Alignment would put gaps between the arrays of a raw file. */
    return *step->best->is.values[id] && !config_sets(step->config, id) &&
           !(id == PARAM_ALIGNMENT && api_has(&step->spec, API_RAW));
}

static bool ran_with(const struct search_step *step, const char *io)
{
    return step->best->facts[METRIC_IO] && equal(step->best->facts[METRIC_IO], io);
}

static bool is_collective(const struct search_step *step)
{
    return uses_collective_buffering(&step->spec, ran_with(step, "romio") ? "romio" : "ompio");
}

static void propose_other_io(struct search_step *step, struct variant variant)
{
    struct strings components = {0};
    stack_list("io", &components);
    for (size_t i = 0; i < components.count; i++)
        if (!ran_with(step, components.items[i]))
            propose(step, variant_with(variant, PARAM_IO, components.items[i]));
    strings_free(&components);
}

/* Cheap and promising ones first, since the budget may end before the last. */
static void propose_components(struct search_step *step)
{
    static const char *const accesses[] = {"aggregate", "collective", "independent"};
    struct strings algorithms = {0};
    stack_list("fcoll", &algorithms);
    for (size_t i = 0; i < COUNT_OF(accesses); i++) {
        struct variant variant = variant_with(step->base, PARAM_ACCESS, accesses[i]);
        propose(step, variant);
        propose_other_io(step, variant);
    }
    struct variant ompio = variant_with(step->base, PARAM_ACCESS, "collective");
    if (!ran_with(step, "ompio"))
        ompio = variant_with(ompio, PARAM_IO, "ompio");
    for (size_t i = 0; i < algorithms.count; i++)
        if (!step->best->facts[METRIC_FCOLL] ||
            !equal(step->best->facts[METRIC_FCOLL], algorithms.items[i]))
            propose(step, variant_with(ompio, PARAM_FCOLL, algorithms.items[i]));
    strings_free(&algorithms);
}

/* ompio's settings are MCA variables here, because those need no change to the user's program. */
static void propose_setting(struct search_step *step, struct variant base, const char *variable,
                            const char *hint, int64_t value)
{
    char *text = xformat("%lld", (long long)value);
    if (ran_with(step, "romio"))
        propose(step, variant_with_entry(base, PARAM_HINTS, hint, text));
    else if (ran_with(step, "ompio") && variable)
        propose(step, variant_with_entry(base, PARAM_MCA, variable, text));
    free(text);
}

static bool uses_aggregators(const struct search_step *step)
{
    const char *fcoll = step->best->facts[METRIC_FCOLL];
    return is_collective(step) && !(fcoll && equal(fcoll, "individual"));
}

static void propose_aggregators(struct search_step *step)
{
    const char *used = step->best->facts[METRIC_NODES];
    int64_t nodes = used ? size_max(1, strtol(used, NULL, 10)) : 1;
    /* Left to itself, ROMIO takes at most one aggregator from each node. */
    struct variant base = ran_with(step, "romio")
                              ? variant_with_entry(step->base, PARAM_HINTS, "cb_config_list", "*:*")
                              : step->base;
    const int64_t counts[] = {nodes / 4, nodes, 2 * nodes, 4 * nodes, 16 * nodes};
    for (size_t i = 0; uses_aggregators(step) && step->spec.ranks > 1 && i < COUNT_OF(counts); i++)
        propose_setting(step, base, mpi_flavour->aggregators_mca, "cb_nodes",
                        size_min(size_max(counts[i], 1), step->spec.ranks));
}

static void propose_buffers(struct search_step *step)
{
    static const int64_t sizes[] = {MIB, 4 * MIB, 64 * MIB};
    const char *sieve =
        kernel_has(&step->spec, KERNEL_WRITES) ? "ind_wr_buffer_size" : "ind_rd_buffer_size";
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (uses_aggregators(step))
            propose_setting(step, step->base, mpi_flavour->buffer_mca, "cb_buffer_size", sizes[i]);
        else if (step->spec.access == ACCESS_INDEPENDENT)
            propose_setting(step, step->base, NULL, sieve, sizes[i]);
    }
}

static void propose_romio_switches(struct search_step *step)
{
    bool writes = kernel_has(&step->spec, KERNEL_WRITES);
    const char *buffering = writes ? "romio_cb_write" : "romio_cb_read";
    if (!ran_with(step, "romio") || step->spec.access == ACCESS_AGGREGATE)
        return;
    if (is_collective(step)) {
        propose(step, variant_with_entry(step->base, PARAM_HINTS, buffering, "enable"));
        propose(step, variant_with_entry(step->base, PARAM_HINTS, buffering, "disable"));
    }
    propose(step, variant_with_entry(step->base, PARAM_HINTS,
                                     writes ? "romio_ds_write" : "romio_ds_read", "disable"));
}

/* Chunks change a raw file's format, but are invisible to readers of HDF5. */
static void propose_chunks(struct search_step *step)
{
    static const int64_t limits[] = {MIB, 16 * MIB};
    const struct spec *spec = &step->spec;
    bool may_chunk =
        spec->layout == LAYOUT_CHUNKED || (api_has(spec, API_HDF5) && is_open(step, PARAM_LAYOUT));
    struct shape shape, grid;
    if (!may_chunk || config_sets(step->config, PARAM_CHUNK))
        return;
    struct variant chunked = variant_with(step->base, PARAM_LAYOUT, "chunked");
    propose(step, variant_with(chunked, PARAM_CHUNK, "rank"));
    const struct spec *first = spec_array(spec, 0);
    if (!spec->shape.dims || spec_geometry(first, &shape, &grid, &(struct problem){0}))
        return;
    struct shape block = grid_block(&grid, &shape, 0).shape;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct shape chunk = shape_halved_to(&block, limits[i] / dtype_bytes(first->dtype));
        if (!shape_equal(&chunk, &block))
            propose(step, variant_with(chunked, PARAM_CHUNK, shape_format(&chunk).text));
    }
}

/* None without a profile of the case. */
static struct causes causes_of(const struct run *run, const struct measurement *measurement)
{
    struct estimate time = measurement_estimate(measurement);
    struct evidence evidence = {.values = measurement->is.values,
                                .figures = measurement_figures(measurement, &time),
                                .bytes = (double)measurement->is.pass_bytes,
                                .flavour = mpi_flavour};
    evidence_add_passes(&evidence, node_find(run->profiles, measurement->is.id));
    return evidence.probed ? causes_with_remedies(&evidence) : (struct causes){0};
}

/* Only those that leave the file as it is. */
static void propose_remedies(struct search_step *step)
{
    /* A pass that was cut off leaves no profile, and most of its neighbours would be cut off too.
     */
    if (step->best->is.status == STATUS_TIMEOUT) {
        propose(step, variant_with(step->base, PARAM_ACCESS, "aggregate"));
        propose_other_io(step, step->base);
    }
    struct causes causes = causes_of(step->run, step->best);
    if (causes.count)
        print_line(stderr, "the default: %s", causes.items[0].evidence);
    for (const struct cause *cause = causes.items; cause < causes.items + causes.count; cause++)
        for (int i = 0; i < cause->remedy_count; i++)
            if (starts_with_any(cause->remedies[i].settings,
                                LIST("access=", "io=", "fcoll=", "hints.")))
                propose(step, variant_with_remedy(step->base, &cause->remedies[i]));
}

/* In the order of their usual effect. Without a function, a parameter gets its `values` in turn. */
static const struct tunable {
    const char *name;
    void (*propose)(struct search_step *step);
    enum param_id id;
    const char *values[5];
} tunables[] = {
    {"access and components", .propose = propose_components},
    {"stripe count", NULL, PARAM_STRIPE_COUNT, {"1", "4", "16", "all"}},
    {"chunk shape", .propose = propose_chunks},
    {"aggregators", .propose = propose_aggregators},
    {"buffer size", .propose = propose_buffers},
    {"ROMIO's switches", .propose = propose_romio_switches},
    {"stripe size", NULL, PARAM_STRIPE_SIZE, {"1MiB", "4MiB", "16MiB"}},
    {"alignment", NULL, PARAM_ALIGNMENT, {"4KiB", "1MiB"}},
    {"collective metadata", NULL, PARAM_COLLECTIVE_METADATA, {"true"}},
};

/* A change must win by this much to be worth making. */
#define LEAST_SPEEDUP 1.05
#define MENDING_SPEEDUP 2.0
#define HANGING_FRACTION 0.1 /* of the budget: a pass that takes longer cannot be tuned in it */
#define CONFIRMATION_FRACTION 0.5 /* of the budget, at most */

/* After each round, only so many go on, and only those within this factor of the fastest. */
static const struct {
    size_t most;
    double within;
} cuts[] = {{4, 1.6}, {2, 1.25}};

enum { SEARCH_ROUNDS = sizeof cuts / sizeof cuts[0] + 1 };

static double seconds_of(const struct measurement *measurement)
{
    bool correct = measurement && measurement->is.status == STATUS_OK && measurement->rounds_done;
    return correct ? measurement_estimate(measurement).typical_s : INFINITY;
}

static int by_speed(const void *a, const void *b)
{
    double left = seconds_of(*(struct measurement *const *)a),
           right = seconds_of(*(struct measurement *const *)b);
    return (left > right) - (left < right);
}

static void measure_round(struct run *run, const struct measurements *remaining,
                          struct measurement *best)
{
    for (size_t i = 0; i < remaining->count; i++)
        remaining->items[i]->rounds_wanted = remaining->items[i]->rounds_done + 1;
    /* So that its figure is not only from before the machine changed. */
    if (best)
        best->rounds_wanted = best->rounds_done + 1;
    run_execute(run);
}

static bool has_idle_setting(const struct measurement *measurement)
{
    for (size_t i = 0; i < measurement->warnings.count; i++)
        if (starts_with_any(measurement->warnings.items[i], no_effect_tags))
            return true;
    return false;
}

/* A case that only adds a setting without effect can win by noise alone. */
static void drop_ineffective(struct measurements *remaining, const struct measurement *best)
{
    size_t kept = 0;
    for (size_t i = 0; i < remaining->count; i++) {
        const struct measurement *candidate = remaining->items[i];
        bool differs = candidate->facts[METRIC_IO] != best->facts[METRIC_IO];
        for (int id = 0; id < PARAM_COUNT; id++)
            differs |= id != PARAM_FCOLL && id != PARAM_LABEL &&
                       !(params[id].flags & PARAM_MAPPING) &&
                       candidate->is.values[id] != best->is.values[id];
        if (differs || !has_idle_setting(candidate) || has_idle_setting(best))
            remaining->items[kept++] = remaining->items[i];
    }
    remaining->count = kept;
}

static void drop_slow(struct measurements *remaining, const struct measurement *best, size_t number)
{
    if (!remaining->count)
        return;
    qsort(remaining->items, remaining->count, sizeof(struct measurement *), by_speed);
    double fastest = fmin(seconds_of(remaining->items[0]), seconds_of(best));
    size_t kept = 0;
    while (kept < remaining->count && isfinite(seconds_of(remaining->items[kept])) &&
           (number + 1 == SEARCH_ROUNDS ||
            (kept < cuts[number].most &&
             seconds_of(remaining->items[kept]) <= cuts[number].within * fastest)))
        kept++;
    remaining->count = kept;
}

/* Returns the fastest candidate if it clearly beats `best`, else `best`. */
static struct measurement *pick_fastest(struct run *run, const struct measurements *candidates,
                                        struct measurement *best)
{
    struct measurements remaining = {0};
    struct map seen = {0};
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->items[i] != best && map_add(&seen, candidates->items[i]->is.id, i) == i)
            measurements_add(&remaining, candidates->items[i]);
    for (size_t number = 0; number < SEARCH_ROUNDS && remaining.count && !run->stopped; number++) {
        /* A far lead needs no second look, only the choice among those that have it. */
        bool is_far = number && MENDING_SPEEDUP * seconds_of(remaining.items[0]) < seconds_of(best);
        if (is_far && remaining.count == 1)
            break;
        measure_round(run, &remaining, number && !is_far ? best : NULL);
        drop_ineffective(&remaining, best);
        drop_slow(&remaining, best, number);
    }
    if (remaining.count && seconds_of(remaining.items[0]) * LEAST_SPEEDUP < seconds_of(best))
        best = remaining.items[0];
    free(remaining.items);
    map_free(&seen);
    return best;
}

/* Returns the best case after trying one tunable, beside any candidates that `step` has. */
static struct measurement *try_tunable(struct search_step step, const struct tunable *tunable,
                                       struct measurement *best)
{
    step.best = best;
    step.base = variant_of(&best->is);
    case_to_spec(best->is.values, &step.spec, &(struct problem){0});
    if (tunable->propose)
        tunable->propose(&step);
    for (const char *const *value = tunable->values; *value && is_open(&step, tunable->id); value++)
        propose(&step, variant_with(step.base, tunable->id, *value));
    struct measurement *winner = pick_fastest(step.run, &step.candidates, best);
    if (step.candidates.count && isfinite(seconds_of(winner))) {
        const char *change = case_difference(&step.run->measurements.items[0]->is, &winner->is);
        print_line(stderr, "after %s%s: %.0f MiB/s with %s", tunable->name,
                   step.same_program ? ", for the program as it is" : "",
                   measurement_mib_s(winner, seconds_of(winner)), *change ? change : "the default");
    }
    free(step.candidates.items);
    return winner;
}

/* Whether a remedy has won by far, and left no cause that takes most of the time. Stripes may gain
 * even then, and a small pass is mostly latency. */
static bool is_mended(const struct run *run, const struct measurement *best)
{
    const struct target *target = settings_target(&run->settings, best->is.values[PARAM_TARGET]);
    if (!(MENDING_SPEEDUP * seconds_of(best) < seconds_of(run->measurements.items[0])) ||
        best->is.pass_bytes < 8 * MIB || (target && run->striped[target - run->settings.targets]))
        return false;
    struct causes causes = causes_of(run, best);
    return causes.count && (causes.items[0].tag >= CAUSE_SYNC || causes.items[0].share < 0.5);
}

/* The candidates of `step` compete in the first tunable. NULL if nothing works. */
static struct measurement *try_tunables(struct search_step step, struct measurement *best)
{
    /* For the program as it is, the candidates are the components, as already measured. */
    best = try_tunable(step, step.same_program ? &(struct tunable){.name = "components"} : tunables,
                       best);
    step.candidates = (struct measurements){0};
    for (size_t i = 1;
         i < COUNT_OF(tunables) && isfinite(seconds_of(best)) && !run_must_stop(step.run); i++)
        best = try_tunable(step, &tunables[i], best);
    return isfinite(seconds_of(best)) ? best : NULL;
}

/* The fastest few of the cases so far that beat the default and need no change to the program. */
static struct measurements fastest_for_same_program(const struct run *run)
{
    struct measurements found = {0};
    for (size_t i = 1; i < run->measurements.count; i++) {
        struct measurement *tried = run->measurements.items[i];
        if (seconds_of(tried) * LEAST_SPEEDUP < seconds_of(run->measurements.items[0]) &&
            keeps_program(run, &tried->is, tried->facts[METRIC_IO]))
            measurements_add(&found, tried);
    }
    if (found.count)
        drop_slow(&found, run->measurements.items[0], 0);
    return found;
}

struct tune_winners tune_search(struct run *run, const struct config *config, double end,
                                int rounds)
{
    struct search_step step = {.run = run, .config = config};
    for (size_t i = 1; i < run->measurements.count; i++) {
        run->measurements.items[i]->rounds_wanted = 0;
        measurements_add(&step.candidates, run->measurements.items[i]);
    }
    double start = clock_now();
    /* A default that hangs must leave time for the others. */
    double given_timeout = run->settings.timeout_s;
    if (given_timeout == 0)
        run->settings.timeout_s = fmax(1, HANGING_FRACTION * (end - start));
    struct node *profiles = run->profiles = node_new(NODE_MAP);
    run->probes_warmup = true;
    run_execute(run);
    double now = clock_now(), launch_s = now - start,
           pass_s = seconds_of(run->measurements.items[0]);
    /* Confirming runs the default and two winners, with the config's passes instead of one. */
    double passes = config->settings.repetitions + config->settings.warmup;
    double round_s = 3 * launch_s + (isfinite(pass_s) ? 2 * passes * pass_s : 0);
    run->deadline = end - fmin(rounds * round_s, CONFIRMATION_FRACTION * (end - start));
    /* What is many times slower than the default need not be waited for. */
    if (isfinite(pass_s) && given_timeout == 0)
        run->settings.timeout_s = 1 + 5 * pass_s;

    struct measurement *usual = run->measurements.items[0];
    struct measurement *best =
        try_tunable(step, &(struct tunable){"the remedies", .propose = propose_remedies}, usual);
    bool mended = is_mended(run, best);
    run->profiles = NULL;
    node_free(profiles);
    step.candidates = (struct measurements){0};
    struct tune_winners winners = {.overall = mended ? best : try_tunables(step, best)};
    if (winners.overall &&
        !keeps_program(run, &winners.overall->is, winners.overall->facts[METRIC_IO])) {
        step.same_program = true;
        step.candidates = fastest_for_same_program(run);
        /* Another remedy may do nearly as well. */
        if (mended && step.candidates.count &&
            MENDING_SPEEDUP * seconds_of(step.candidates.items[0]) < seconds_of(usual)) {
            winners.same_program = step.candidates.items[0];
            free(step.candidates.items);
        } else {
            winners.same_program = try_tunables(step, usual);
        }
    }
    return winners;
}
