#include "bench/config/matrix.h"

#include "bench/config/keys.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdlib.h>

struct reading {
    const struct overrides *overrides;
    const struct value_scope *scope;
    int64_t total; /* the least that the blocks so far multiply out to */
    struct problem *problem;
};

const struct axis *block_axis(const struct block *block, enum param_id id)
{
    for (size_t i = 0; i < block->count; i++)
        if (block->axes[i].id == id)
            return &block->axes[i];
    return NULL;
}

int block_blame(const struct block *block, const char *key, struct problem *problem)
{
    struct node place = {.origin = block->origin, .line = block->line};
    return node_blame(&place, key, problem);
}

int block_check_total(const struct block *block, int64_t total, struct problem *problem)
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
                const struct value_scope *scope, struct matrix *matrix, struct problem *problem)
{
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
    free_blocks(&matrix->blocks);
    free_blocks(&matrix->excludes);
}
