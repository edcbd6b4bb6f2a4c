/* Multiplies the matrix out into cases. */
#include "bench/case/config/config.h"

#include "bench/case/mpi/stack.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdlib.h>

struct expansion {
    const struct settings *settings;
    const bool *striped;
    struct case_context context;
    struct block_list excludes; /* with ranges and `max` spelled out */
    struct map ids;
    struct case_list cases;
    struct problem *problem;
};

/* A block's combinations, one at a time. An axis without values is one that is not given. */
struct odometer {
    const struct block *block;
    struct axis axes[PARAM_COUNT];
    size_t at[PARAM_COUNT];
};

/* An axis whose values are all another MPI's would leave no case to run. */
static void keep_runnable(struct axis *axis)
{
    for (size_t i = 0; i < axis->count; i++)
        if (stack_can_have(axis->id, axis->values[i].text))
            return;
    if (axis->count) {
        struct axis_value usual = axis->values[0];
        usual.text = intern(params[axis->id].default_value);
        *APPEND(axis->values, axis->count) = usual;
    }
}

static void odometer_start(const struct expansion *expansion, const struct block *block,
                           struct odometer *odometer)
{
    *odometer = (struct odometer){.block = block};
    for (size_t i = 0; i < block->count; i++)
        odometer->axes[block->axes[i].id] =
            axis_without_ranges(&block->axes[i], &expansion->context);
    for (size_t i = 0; i < block->count; i++)
        keep_runnable(&odometer->axes[block->axes[i].id]);
    if (block_axis(block, PARAM_TARGET))
        return;
    struct axis *targets = &odometer->axes[PARAM_TARGET];
    for (size_t i = 0; i < expansion->settings->target_count; i++)
        *APPEND(targets->values, targets->count) = (struct axis_value){
            expansion->settings->targets[i].name, block->place.origin, block->place.line, 0};
}

static bool odometer_advance(struct odometer *odometer)
{
    for (int id = PARAM_COUNT - 1; id >= 0; id--) {
        if (++odometer->at[id] < odometer->axes[id].count)
            return true;
        odometer->at[id] = 0;
    }
    return false;
}

static const struct axis_value *odometer_value(const struct odometer *odometer, int id)
{
    return odometer->axes[id].count ? &odometer->axes[id].values[odometer->at[id]] : NULL;
}

static void odometer_free(struct odometer *odometer)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        free(odometer->axes[id].values);
}

static int check_size(const struct expansion *expansion, const struct block_list *blocks)
{
    int64_t total = 0;
    for (size_t i = 0; i < blocks->count; i++) {
        struct odometer odometer;
        odometer_start(expansion, &blocks->items[i], &odometer);
        int64_t product = 1;
        for (int id = 0; id < PARAM_COUNT; id++)
            product = size_mul(product, size_max(1, (int64_t)odometer.axes[id].count));
        odometer_free(&odometer);
        total = size_add(total, product);
        if (block_check_total(&blocks->items[i], total, expansion->problem))
            return -1;
    }
    return 0;
}

/* `text` is interned, or NULL. */
static bool axis_has(const struct axis *axis, const char *text)
{
    for (size_t i = 0; i < axis->count; i++)
        if (axis->values[i].text == text)
            return true;
    return false;
}

static void spell_out_excludes(struct expansion *expansion, const struct block_list *written)
{
    for (size_t entry = 0; entry < written->count; entry++) {
        const struct block *from = &written->items[entry];
        struct block *rule = APPEND(expansion->excludes.items, expansion->excludes.count);
        for (size_t i = 0; i < from->count; i++) {
            struct axis *axis = APPEND(rule->axes, rule->count);
            *axis = axis_without_ranges(&from->axes[i], &expansion->context);
            int most = axis_max(axis->id, &expansion->context);
            if (most && axis_has(axis, intern("max")))
                APPEND(axis->values, axis->count)->text = intern_format("%d", most);
        }
    }
}

/* An entry matches by the value that the matrix gave, or by the one that the case came to. So
 * `io: romio` matches the POSIX case that came from it, although that case has no `io`. */
static bool rule_matches(const struct block *rule, const char *const given[PARAM_COUNT],
                         const char *const resolved[PARAM_COUNT])
{
    for (size_t i = 0; i < rule->count; i++) {
        const struct axis *axis = &rule->axes[i];
        const char *before = given[axis->id], *after = resolved[axis->id];
        bool changed = !before || (*after && after != before);
        if (!axis_has(axis, before) && !(changed && axis_has(axis, after)))
            return false;
    }
    return true;
}

static bool is_excluded(const struct expansion *expansion, const char *const given[PARAM_COUNT],
                        const char *const resolved[PARAM_COUNT])
{
    for (size_t i = 0; i < expansion->excludes.count; i++)
        if (rule_matches(&expansion->excludes.items[i], given, resolved))
            return true;
    return false;
}

/* A combination that is wrong in itself has no resolved values, but `exclude` may still name it. */
static int refuse_unless_excluded(struct expansion *expansion, const struct odometer *odometer,
                                  const char *const given[PARAM_COUNT], enum param_id blamed,
                                  const struct problem *cause)
{
    const char *values[PARAM_COUNT];
    for (int id = 0; id < PARAM_COUNT; id++)
        values[id] = given[id] ? given[id] : intern(params[id].default_value);
    if (is_excluded(expansion, given, values))
        return 0;
    problem_set(expansion->problem, STATUS_ERROR, "%s", cause->text);
    const struct axis_value *value = odometer_value(odometer, blamed);
    if (value)
        return axis_blame(value, blamed, expansion->problem);
    const char *key = params[blamed].name;
    return node_blame(&odometer->block->place, starts_with(cause->text, key) ? NULL : key,
                      expansion->problem);
}

/* With `nodes` or `ranks_per_node`, `max` is not the whole allocation. The values of a range that
 * reach the combination's own `max` become it, and merge. NULL drops a value. */
static const char *ranks_within_max(const struct expansion *expansion,
                                    const struct axis_value *ranks, const char *given[PARAM_COUNT])
{
    struct bench_case largest;
    enum param_id blamed;
    given[PARAM_RANKS] = intern("max");
    if (case_resolve(given, &expansion->context, &largest, &blamed, &(struct problem){0}))
        return ranks->text;
    long most = strtol(largest.values[PARAM_RANKS], NULL, 10),
         count = strtol(ranks->text, NULL, 10);
    if (ranks->range_start > most)
        return count == ranks->range_start ? ranks->text : NULL;
    return count >= size_min(most, expansion->context.max_ranks) ? intern("max") : ranks->text;
}

static int add_case(struct expansion *expansion, const struct odometer *odometer)
{
    const char *given[PARAM_COUNT];
    for (int id = 0; id < PARAM_COUNT; id++) {
        const struct axis_value *value = odometer_value(odometer, id);
        given[id] = value ? value->text : NULL;
    }
    const struct settings *settings = expansion->settings;
    const struct target *target = settings_target(settings, given[PARAM_TARGET]);
    expansion->context.striped =
        expansion->striped && expansion->striped[target - settings->targets];
    const struct axis_value *ranks = odometer_value(odometer, PARAM_RANKS);
    if (ranks && ranks->range_start &&
        (given[PARAM_NODES] || given[PARAM_RANKS_PER_NODE] || given[PARAM_WORKLOAD]) &&
        !(given[PARAM_RANKS] = ranks_within_max(expansion, ranks, given)))
        return 0;
    struct bench_case resolved;
    enum param_id blamed = PARAM_KERNEL;
    struct problem cause = {0};
    if (case_resolve(given, &expansion->context, &resolved, &blamed, &cause))
        return refuse_unless_excluded(expansion, odometer, given, blamed, &cause);
    struct case_list *cases = &expansion->cases;
    if (!is_excluded(expansion, given, resolved.values) &&
        map_add(&expansion->ids, resolved.id, cases->count) == cases->count)
        *APPEND(cases->items, cases->count) = resolved;
    return 0;
}

static int add_block(struct expansion *expansion, const struct block *block)
{
    struct odometer odometer;
    odometer_start(expansion, block, &odometer);
    int result;
    do
        result = add_case(expansion, &odometer);
    while (result == 0 && odometer_advance(&odometer));
    odometer_free(&odometer);
    return result;
}

int config_expand(const struct config *config, int max_ranks, int max_nodes, const bool *striped,
                  struct case_list *cases, struct problem *problem)
{
    struct expansion expansion = {
        &config->settings,
        striped,
        {.max_ranks = max_ranks, .max_nodes = max_nodes, .mca_prefix = mpi_flavour->mca_prefix},
        .problem = problem};
    int result = check_size(&expansion, &config->matrix);
    spell_out_excludes(&expansion, &config->excludes);
    for (size_t i = 0; result == 0 && i < config->matrix.count; i++)
        result = add_block(&expansion, &config->matrix.items[i]);
    if (result == 0 && !expansion.cases.count)
        result =
            FAIL_AT(&config->excludes.items->place, "exclude", problem, "every case is excluded");
    if (result == 0)
        *cases = expansion.cases;
    else
        free(expansion.cases.items);
    blocks_free(&expansion.excludes);
    map_free(&expansion.ids);
    return result;
}
