#include "bench/config/matrix.h"

#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdlib.h>

/* One mapping of parameters, in the order of their ids. */
struct block {
    struct axis *axes;
    size_t count;
    const char *origin;
    int line;
};

struct block_list {
    struct block *items;
    size_t count;
};

struct matrix {
    struct block_list blocks, excludes;
};

struct reading {
    const struct overrides *overrides;
    const struct value_scope *scope;
    int64_t total; /* the least that the blocks so far multiply out to */
    struct problem *problem;
};

static const struct axis *block_axis(const struct block *block, enum param_id id)
{
    for (size_t i = 0; i < block->count; i++)
        if (block->axes[i].id == id)
            return &block->axes[i];
    return NULL;
}

static int block_blame(const struct block *block, const char *key, struct problem *problem)
{
    struct node place = {.origin = block->origin, .line = block->line};
    return node_blame(&place, key, problem);
}

/* Fails when the matrix, up to and with `block`, has too many combinations. */
static int block_check_total(const struct block *block, int64_t total, struct problem *problem)
{
    if (total <= CONFIG_MAX_CASES)
        return 0;
    problem_set(problem, STATUS_ERROR,
                "the lists multiply to more than the limit of %d cases, counted before any is "
                "excluded or merged",
                CONFIG_MAX_CASES);
    return block_blame(block, "matrix", problem);
}

static int overlay_entries(struct reading *reading, const struct block *block, struct axis *axis)
{
    const struct node *entries = reading->overrides->entries[axis->id];
    if (!axis->count)
        APPEND(axis->values, axis->count)->text = intern("");
    int result = 0;
    for (size_t i = 0; result == 0 && i < entries->count; i++) {
        struct axis entry = {.id = axis->id};
        if (axis_read(entries->children[i], reading->scope, &entry, reading->problem) ||
            block_check_total(block, size_mul((int64_t)axis->count, (int64_t)entry.count),
                              reading->problem) ||
            axis_overlay(axis, &entry, reading->problem))
            result = -1;
        free(entry.values);
    }
    return result;
}

/* A value that --set replaces is never read, so it may name what this machine lacks. */
static int read_axes(struct reading *reading, const struct node *const given[PARAM_COUNT],
                     struct block *block)
{
    const struct overrides *overrides = reading->overrides;
    for (int id = 0; id < PARAM_COUNT; id++) {
        const struct node *node = overrides->axes[id] ? overrides->axes[id] : given[id];
        if (!node && !overrides->entries[id])
            continue;
        struct axis *axis = APPEND(block->axes, block->count);
        axis->id = (enum param_id)id;
        if (node && axis_read(node, reading->scope, axis, reading->problem))
            return -1;
        if (overrides->entries[id] && overlay_entries(reading, block, axis))
            return -1;
    }
    return 0;
}

static int read_block(struct reading *reading, const struct node *map, const char *key,
                      struct block_list *blocks)
{
    if (map->kind != NODE_MAP)
        return FAIL_AT(
            map, key, reading->problem,
            "expected a mapping of parameters, such as {api: hdf5, ranks: 2}, found %s%s",
            node_kind_name(map), key_advice(map->text));
    const struct node *given[PARAM_COUNT] = {0};
    for (size_t i = 0; i < map->count; i++) {
        const struct node *entry = map->children[i];
        if (key_check(entry->key, KEY_IN_MATRIX, reading->problem))
            return node_blame(entry, key, reading->problem);
        int id = param_find(entry->key);
        if (given[id])
            return FAIL_AT(entry, key, reading->problem, "duplicate key '%s'", params[id].name);
        given[id] = entry;
    }
    struct block *block = APPEND(blocks->items, blocks->count);
    *block = (struct block){.origin = map->origin, .line = map->line};
    return read_axes(reading, given, block);
}

static int count_block(struct reading *reading, const struct block *block)
{
    int64_t product = 1;
    for (size_t i = 0; i < block->count; i++)
        product = size_mul(product, (int64_t)block->axes[i].count);
    reading->total = size_add(reading->total, product);
    return block_check_total(block, reading->total, reading->problem);
}

static int read_blocks(struct reading *reading, const struct node *node, struct block_list *blocks)
{
    bool several = node->kind == NODE_LIST;
    if (several && !node->count)
        return FAIL_AT(node, "matrix", reading->problem, "the list is empty");
    for (size_t i = 0; i < (several ? node->count : 1); i++)
        if (read_block(reading, several ? node->children[i] : node, "matrix", blocks) ||
            count_block(reading, &blocks->items[i]))
            return -1;
    return 0;
}

static int read_excludes(struct reading *reading, const struct node *node, struct block_list *rules)
{
    bool several = node->kind == NODE_LIST;
    if (several && node->count > CONFIG_MAX_EXCLUDES)
        return FAIL_AT(node, "exclude", reading->problem,
                       "there are more entries than the limit of %d", CONFIG_MAX_EXCLUDES);
    for (size_t i = 0; i < (several ? node->count : 1); i++) {
        const struct node *rule = several ? node->children[i] : node;
        if (read_block(reading, rule, "exclude", rules))
            return -1;
        if (!rule->count)
            return FAIL_AT(rule, "exclude", reading->problem,
                           "an empty entry would exclude every case");
    }
    return 0;
}

int matrix_read(const struct node *root, const struct overrides *overrides,
                const struct value_scope *scope, struct matrix **made, struct problem *problem)
{
    struct matrix *matrix = *made = xcalloc(1, sizeof *matrix);
    static const struct overrides none;
    const struct node *blocks = node_find(root, "matrix"), *excludes = node_find(root, "exclude");
    const struct node implied = {.kind = NODE_MAP, .origin = root->origin};
    struct reading reading = {.overrides = overrides, .scope = scope, .problem = problem};
    if (read_blocks(&reading, blocks ? blocks : &implied, &matrix->blocks))
        return -1;
    reading.overrides = &none;
    return excludes ? read_excludes(&reading, excludes, &matrix->excludes) : 0;
}

static struct node *block_to_node(const struct block *block)
{
    struct node *map = node_new(NODE_MAP);
    for (size_t i = 0; i < block->count; i++)
        node_add(map, params[block->axes[i].id].name, axis_to_node(&block->axes[i]));
    return map;
}

static struct node *blocks_to_node(const struct block_list *blocks)
{
    struct node *list = node_new(NODE_LIST);
    for (size_t i = 0; i < blocks->count; i++)
        node_append(list, block_to_node(&blocks->items[i]));
    return list;
}

void matrix_add_to_node(const struct matrix *matrix, struct node *root)
{
    const struct block_list *blocks = &matrix->blocks;
    node_add(root, "matrix",
             blocks->count == 1 ? block_to_node(blocks->items) : blocks_to_node(blocks));
    if (matrix->excludes.count)
        node_add(root, "exclude", blocks_to_node(&matrix->excludes));
}

static void free_blocks(struct block_list *blocks)
{
    for (size_t i = 0; i < blocks->count; i++) {
        for (size_t j = 0; j < blocks->items[i].count; j++)
            free(blocks->items[i].axes[j].values);
        free(blocks->items[i].axes);
    }
    free(blocks->items);
}

void matrix_free(struct matrix *matrix)
{
    if (!matrix)
        return;
    free_blocks(&matrix->blocks);
    free_blocks(&matrix->excludes);
    free(matrix);
}

bool matrix_sets(const struct matrix *matrix, enum param_id id)
{
    for (size_t i = 0; i < matrix->blocks.count; i++)
        if (block_axis(&matrix->blocks.items[i], id))
            return true;
    return false;
}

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

static void odometer_start(const struct expansion *expansion, const struct block *block,
                           struct odometer *odometer)
{
    *odometer = (struct odometer){.block = block};
    for (size_t i = 0; i < block->count; i++)
        odometer->axes[block->axes[i].id] =
            axis_without_ranges(&block->axes[i], &expansion->context);
    if (block_axis(block, PARAM_TARGET))
        return;
    struct axis *targets = &odometer->axes[PARAM_TARGET];
    for (size_t i = 0; i < expansion->settings->target_count; i++)
        *APPEND(targets->values, targets->count) = (struct axis_value){
            expansion->settings->targets[i].name, block->origin, block->line, 0};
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
            char most[16];
            snprintf(most, sizeof most, "%d", axis_max(axis->id, &expansion->context));
            if (!equal(most, "0") && axis_has(axis, intern("max")))
                APPEND(axis->values, axis->count)->text = intern(most);
        }
    }
}

/* An entry matches by the value that the matrix gave, or by the one that the case came to. So
 * `io: romio` matches the POSIX case that came from it, although that case has no `io`. */
static bool rule_matches(const struct block *rule, const char *const given[PARAM_COUNT],
                         const char *const resolved[PARAM_COUNT])
{
    for (const struct axis *axis = rule->axes; axis < rule->axes + rule->count; axis++) {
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
    return block_blame(odometer->block, starts_with(cause->text, key) ? NULL : key,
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
    if (ranks && ranks->range_start && (given[PARAM_NODES] || given[PARAM_RANKS_PER_NODE]) &&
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

static int add_matrix(struct expansion *expansion, const struct matrix *matrix)
{
    for (size_t i = 0; i < matrix->blocks.count; i++)
        if (add_block(expansion, &matrix->blocks.items[i]))
            return -1;
    if (expansion->cases.count)
        return 0;
    problem_set(expansion->problem, STATUS_ERROR, "every case is excluded");
    return block_blame(matrix->excludes.items, "exclude", expansion->problem);
}

int matrix_expand(const struct matrix *matrix, const struct settings *settings,
                  const struct case_context *context, const bool *striped, struct case_list *cases,
                  struct problem *problem)
{
    struct expansion expansion = {
        .settings = settings,
        .striped = striped,
        .context = *context,
        .problem = problem,
    };
    if (check_size(&expansion, &matrix->blocks))
        return -1;
    spell_out_excludes(&expansion, &matrix->excludes);
    int result = add_matrix(&expansion, matrix);
    if (result == 0)
        *cases = expansion.cases;
    else
        free(expansion.cases.items);
    free_blocks(&expansion.excludes);
    map_free(&expansion.ids);
    return result;
}
