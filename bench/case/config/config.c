#include "bench/case/config/config.h"

#include "bench/case/config/overrides.h"
#include "bench/case/config/paths.h"
#include "bench/case/params/mapping.h"
#include "bench/case/system/secrets.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

const struct axis *block_axis(const struct block *block, enum param_id id)
{
    for (size_t i = 0; i < block->count; i++)
        if (block->axes[i].id == id)
            return &block->axes[i];
    return NULL;
}

int block_check_total(const struct block *block, int64_t total, struct problem *problem)
{
    if (total <= CONFIG_MAX_CASES)
        return 0;
    return FAIL_AT(&block->place, "matrix", problem,
                   "the lists multiply to more than the limit of %d cases, counted before any is "
                   "excluded or merged",
                   CONFIG_MAX_CASES);
}

void blocks_free(struct block_list *blocks)
{
    for (size_t i = 0; i < blocks->count; i++) {
        for (size_t j = 0; j < blocks->items[i].count; j++)
            free(blocks->items[i].axes[j].values);
        free(blocks->items[i].axes);
    }
    free(blocks->items);
}

struct matrix_reading {
    const struct overrides *overrides;
    struct value_scope scope;
    int64_t total; /* the least that the blocks so far multiply out to */
    struct problem *problem;
};

static int overlay_entries(struct matrix_reading *reading, const struct block *block,
                           struct axis *axis)
{
    const struct node *entries = reading->overrides->entries[axis->id];
    if (!axis->count)
        APPEND(axis->values, axis->count)->text = intern("");
    int result = 0;
    for (size_t i = 0; result == 0 && i < entries->count; i++) {
        struct axis entry = {.id = axis->id};
        if (axis_read(entries->children[i], &reading->scope, &entry, reading->problem) ||
            block_check_total(block, size_mul((int64_t)axis->count, (int64_t)entry.count),
                              reading->problem) ||
            axis_overlay(axis, &entry, reading->problem))
            result = -1;
        free(entry.values);
    }
    return result;
}

/* A workload's maps get their shapes as its file is read, so the order is needed before its turn.
 */
static int read_map_order(struct matrix_reading *reading, const struct node *node)
{
    struct axis axis = {.id = PARAM_MAP_ORDER};
    int result = node ? axis_read(node, &reading->scope, &axis, reading->problem) : 0;
    reading->scope.map_order =
        axis.count && !equal(axis.values->text, "auto") ? axis.values->text : NULL;
    free(axis.values);
    return result;
}

/* A value that --set replaces is never read, so it may name what this machine lacks. */
static int read_axes(struct matrix_reading *reading, const struct node *const given[PARAM_COUNT],
                     struct block *block)
{
    const struct overrides *overrides = reading->overrides;
    const struct node *order = overrides->axes[PARAM_MAP_ORDER];
    if (read_map_order(reading, order ? order : given[PARAM_MAP_ORDER]))
        return -1;
    for (int id = 0; id < PARAM_COUNT; id++) {
        const struct node *node = overrides->axes[id] ? overrides->axes[id] : given[id];
        if (!node && !overrides->entries[id])
            continue;
        struct axis *axis = APPEND(block->axes, block->count);
        axis->id = (enum param_id)id;
        if (node && axis_read(node, &reading->scope, axis, reading->problem))
            return -1;
        if (overrides->entries[id] && overlay_entries(reading, block, axis))
            return -1;
    }
    return 0;
}

static int read_block(struct matrix_reading *reading, const struct node *map, const char *key,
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
        given[param_find(entry->key)] = entry;
    }
    struct block *block = APPEND(blocks->items, blocks->count);
    *block = (struct block){.place = {.origin = map->origin, .line = map->line}};
    return read_axes(reading, given, block);
}

static int count_block(struct matrix_reading *reading, const struct block *block)
{
    int64_t product = 1;
    for (size_t i = 0; i < block->count; i++)
        product = size_mul(product, (int64_t)block->axes[i].count);
    reading->total = size_add(reading->total, product);
    return block_check_total(block, reading->total, reading->problem);
}

static int read_blocks(struct matrix_reading *reading, const struct node *node,
                       struct block_list *blocks)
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

static int read_excludes(struct matrix_reading *reading, const struct node *node,
                         struct block_list *rules)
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

static int read_matrix(const struct node *root, const struct overrides *overrides,
                       const char *folder, struct config *config, struct problem *problem)
{
    static const struct overrides none;
    const struct node *blocks = node_find(root, "matrix"), *excludes = node_find(root, "exclude");
    const struct node implied = {.kind = NODE_MAP, .origin = root->origin};
    struct matrix_reading reading = {
        overrides, {&config->settings, folder, NULL}, .problem = problem};
    if (read_blocks(&reading, blocks ? blocks : &implied, &config->matrix))
        return -1;
    reading.overrides = &none;
    return excludes ? read_excludes(&reading, excludes, &config->excludes) : 0;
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

static int check_root(const struct node *root, struct problem *problem)
{
    if (root->kind != NODE_MAP)
        return FAIL_AT(root, NULL, problem,
                       "a config is a mapping of settings and a matrix, and this is %s%s",
                       node_kind_name(root), key_advice(root->text));
    for (size_t i = 0; i < root->count; i++) {
        const char *key = root->children[i]->key;
        if (!starts_with(key, "x-") && key_check(key, KEY_AT_TOP, problem))
            return node_blame(root->children[i], NULL, problem);
    }
    return 0;
}

/* Fails for a word that was hidden before, and whose value is not at hand. */
static int hide_words(struct strings *words, struct problem *problem)
{
    struct strings hidden = {0};
    int result = secrets_convert_words(words, true, &hidden, problem);
    strings_free(words);
    *words = hidden;
    return result;
}

static void hide_in_axis(struct axis *axis, bool stored, struct strings *entries)
{
    if (!(params[axis->id].flags & PARAM_MAPPING) || axis->id == PARAM_HINTS)
        return;
    for (size_t i = 0; i < axis->count; i++) {
        mapping_entries(axis->values[i].text, entries);
        /* The case ids of an earlier release's run were made from the plain values. */
        if (!stored)
            axis->values[i].text = mapping_hide_secrets(axis->values[i].text);
    }
}

static int hide_variables(struct block_list *blocks, bool stored, struct problem *problem)
{
    struct strings entries = {0};
    for (size_t i = 0; i < blocks->count; i++)
        for (size_t j = 0; j < blocks->items[i].count; j++)
            hide_in_axis(&blocks->items[i].axes[j], stored, &entries);
    int result = hide_words(&entries, problem);
    strings_free(&entries);
    return result;
}

/* A run stores its map_order, because one without it is from a release that knew only fortran. */
static void state_map_order(struct block *block, bool stored)
{
    bool mapped = false;
    for (size_t i = 0; i < block->count; i++)
        for (size_t j = 0; j < block->axes[i].count; j++)
            mapped |= param_map(block->axes[i].id, block->axes[i].values[j].text) != NULL;
    if (!mapped || block_axis(block, PARAM_MAP_ORDER) || block_axis(block, PARAM_SHAPE))
        return;
    struct axis *place = APPEND(block->axes, block->count);
    for (; place > block->axes && place[-1].id > PARAM_MAP_ORDER; place--)
        *place = place[-1];
    *place = (struct axis){.id = PARAM_MAP_ORDER};
    *APPEND(place->values, place->count) = (struct axis_value){
        intern(stored ? "fortran" : "auto"), block->place.origin, .line = block->place.line};
}

/* Changes `root`. `folder` is that of the config file, or NULL. `stored` is a run's own config. */
static int read_tree(struct node *root, const char *folder, bool stored,
                     const struct strings *words, struct config *config, struct problem *problem)
{
    struct overrides overrides = {0};
    int result = check_root(root, problem);
    for (size_t i = 0; result == 0 && words && i < words->count; i++)
        result = overrides_add(words->items[i], root, &overrides, problem);
    struct config made = {0};
    if (result == 0)
        result = settings_read(root, &made.settings, problem);
    if (result == 0)
        result = read_matrix(root, &overrides, folder, &made, problem);
    for (size_t i = 0; result == 0 && i < made.matrix.count; i++)
        state_map_order(&made.matrix.items[i], stored);
    if (result == 0 && (hide_words(&made.settings.launcher, problem) ||
                        hide_words(&made.settings.launcher_args, problem) ||
                        hide_variables(&made.matrix, stored, problem) ||
                        hide_variables(&made.excludes, stored, problem)))
        result = -1;
    if (result == 0)
        *config = made;
    else
        config_free(&made);
    overrides_free(&overrides);
    return result;
}

int config_from_node(const struct node *root, const struct strings *overrides,
                     struct config *config, struct problem *problem)
{
    struct node *copy = node_copy(root);
    int result = read_tree(copy, root->origin ? path_folder(root->origin) : NULL, true, overrides,
                           config, problem);
    node_free(copy);
    return result;
}

int config_load(const char *path, const struct strings *overrides, struct config *config,
                struct problem *problem)
{
    struct node *root = path ? NULL : node_new(NODE_MAP);
    if (path && document_read_up_to(path, CONFIG_MAX_MIB * MIB, &root, problem))
        return -1;
    if (path && root->kind == NODE_MAP && !node_find(root, "name") && *path_base_name(path))
        node_add(root, "name", node_scalar(path_base_name(path)))->origin = root->origin;
    int result =
        read_tree(root, path ? path_folder(path) : NULL, false, overrides, config, problem);
    node_free(root);
    return result;
}

struct node *config_to_node(const struct config *config)
{
    struct node *root = settings_to_node(&config->settings);
    const struct block_list *blocks = &config->matrix;
    node_add(root, "matrix",
             blocks->count == 1 ? block_to_node(blocks->items) : blocks_to_node(blocks));
    if (config->excludes.count)
        node_add(root, "exclude", blocks_to_node(&config->excludes));
    return root;
}

struct node *config_node_of_cases(const struct settings *settings, const struct bench_case *cases,
                                  size_t count)
{
    struct node *root = settings_to_node(settings);
    struct node *blocks = node_add(root, "matrix", node_new(NODE_LIST));
    for (size_t i = 0; i < count; i++) {
        struct node *block = node_append(blocks, node_new(NODE_MAP));
        for (int id = 0; id < PARAM_COUNT; id++)
            if (*cases[i].values[id])
                node_add(block, params[id].name,
                         value_to_node((enum param_id)id, cases[i].values[id], COPIES_FOLDER));
    }
    return root;
}

void config_free(struct config *config)
{
    settings_free(&config->settings);
    blocks_free(&config->matrix);
    blocks_free(&config->excludes);
    *config = (struct config){0};
}

bool config_sets(const struct config *config, enum param_id id)
{
    for (size_t i = 0; i < config->matrix.count; i++)
        if (block_axis(&config->matrix.items[i], id))
            return true;
    return false;
}
