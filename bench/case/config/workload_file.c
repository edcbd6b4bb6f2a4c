#include "bench/case/config/workload_file.h"

#include "bench/case/config/paths.h"
#include "bench/case/system/install.h"
#include "kernels/base/checked.h"
#include "kernels/base/choice.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* netCDF allows 256 bytes, and a variable's number follows its array's name. */
enum { LONGEST_ARRAY_NAME = 240 };

static bool belongs_in_file(enum param_id id)
{
    return id != PARAM_WORKLOAD && id != PARAM_TARGET && id != PARAM_SOURCE &&
           id != PARAM_RECORDING;
}

/* Returns the parameter, or -1. */
static int find_key(const struct node *entry, bool in_array, struct problem *problem)
{
    int id = param_find(entry->key);
    if (id >= 0 && !belongs_in_file(id))
        return FAIL_AT(entry, NULL, problem, "'%s' belongs in the config's matrix", entry->key);
    if (id >= 0 && in_array && !(params[id].flags & PARAM_ARRAY))
        return FAIL_AT(entry, NULL, problem,
                       "'%s' is the same for all arrays: it belongs at the top level", entry->key);
    if (id >= 0)
        return id;
    if (equal(entry->key, "matrix"))
        return FAIL_AT(entry, NULL, problem,
                       "this is a config, not a workload: give it to --config");
    if (!in_array && key_check(entry->key, KEY_AT_TOP, &(struct problem){0}) == 0)
        return FAIL_AT(entry, NULL, problem, "'%s' is a setting: it belongs in the config",
                       entry->key);
    const char *names[PARAM_COUNT + 2] = {in_array ? "name" : "arrays"};
    size_t count = 1;
    for (id = 0; id < PARAM_COUNT; id++)
        if (belongs_in_file(id) && (!in_array || params[id].flags & PARAM_ARRAY))
            names[count++] = params[id].name;
    if (choose("key", entry->key, names, problem) >= 0)
        problem_set(problem, STATUS_ERROR, "write the key '%s' in lower case", entry->key);
    return node_blame(entry, NULL, problem);
}

/* Reads every entry of `map` but the one that holds its arrays or its name. */
static int read_values(const struct node *map, bool in_array, const struct value_scope *scope,
                       const char *values[PARAM_COUNT], struct problem *problem)
{
    for (size_t i = 0; i < map->count; i++) {
        const struct node *entry = map->children[i];
        if (equal(entry->key, in_array ? "name" : "arrays") || starts_with(entry->key, "x-"))
            continue;
        int id = find_key(entry, in_array, problem);
        if (id < 0)
            return -1;
        bool range = value_takes_ranges(id) && entry->text && strstr(entry->text, "..");
        if (entry->kind == NODE_LIST || range)
            return FAIL_AT(entry, entry->key, problem,
                           "a workload gives one value%s. Several belong in the config's matrix",
                           id == PARAM_SHAPE || id == PARAM_CHUNK ? ", such as 72x866" : "");
        if (value_read(id, entry, scope, &values[id], problem))
            return -1;
    }
    return 0;
}

/* netCDF's rule, which is the strictest among the formats. */
static bool is_variable_name(const char *name)
{
    size_t length = strlen(name);
    for (const char *next = name; *next; next++)
        if (*next == '/' || iscntrl((unsigned char)*next))
            return false;
    return length && length <= LONGEST_ARRAY_NAME && name[length - 1] != ' ' &&
           (isalnum((unsigned char)*name) || *name == '_' || !isascii(*name));
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

/* Several variables of the array u are u_0, u_1 and so on. */
static int check_numbered_names(const struct workload *workload, const struct map *names,
                                struct problem *problem)
{
    for (size_t i = 0, other; i < workload->count; i++) {
        const char *name = workload->arrays[i].name, *mark = strrchr(name, '_');
        if (!mark || !is_number(mark + 1) ||
            !map_find(names, intern_format("%.*s", (int)(mark - name), name), &other))
            continue;
        const char *variables = workload->arrays[other].values[PARAM_VARIABLES];
        long count = variables ? strtol(variables, NULL, 10) : 1;
        if (count > 1 && strtol(mark + 1, NULL, 10) < count)
            return FAIL(problem, "%s:%d: name: '%s' is also a variable of the array on line %d",
                        workload->origin, workload->arrays[i].line, name,
                        workload->arrays[other].line);
    }
    return 0;
}

static int read_name(const struct node *map, struct workload *workload, struct map *names,
                     struct problem *problem)
{
    size_t index = workload->count - 1;
    const struct node *given = node_find(map, "name");
    const char *name = given ? given->text : intern_format("array%zu", workload->count);
    if (!name || !is_variable_name(name))
        return FAIL_AT(given, "name", problem,
                       "a name starts with a letter, a digit or _, has no / and no space at its "
                       "end, and has up to %d bytes",
                       LONGEST_ARRAY_NAME);
    if (equal(name, "record") || equal(name, "complex") || equal(name, "complex64") ||
        equal(name, "dim") || (starts_with(name, "dim_") && is_number(name + strlen("dim_"))))
        return FAIL_AT(given, "name", problem, "the files use '%s' for a dimension or a type",
                       name);
    size_t first = map_add(names, name, index);
    if (first != index)
        return FAIL_AT(map, "name", problem, "the array on line %d is also called '%s'",
                       workload->arrays[first].line, name);
    workload->arrays[index].name = intern(name);
    return 0;
}

/* The shape stays the map's when a matrix gives another decomposition. */
static int settle_shape(const struct node *map, const struct value_scope *scope,
                        struct workload_array *array, struct problem *problem)
{
    const char **shape = &array->values[PARAM_SHAPE];
    const char *order =
        scope->map_order && !*shape ? scope->map_order : array->values[PARAM_MAP_ORDER];
    const struct decomp_map *owners;
    if (case_find_map(array->values[PARAM_DECOMP], &owners, problem))
        return node_blame(map, "decomp", problem);
    if (!*shape && !owners)
        return FAIL_AT(map, NULL, problem,
                       "the array '%s' has no shape: give one, such as shape: 72x866", array->name);
    if (owners && case_map_shape(owners, order, shape, problem)) {
        problem_prefix(problem, "the array '%s': ", array->name);
        return node_blame(map, "shape", problem);
    }
    return 0;
}

static int read_arrays(const struct node *list, const struct value_scope *scope,
                       struct workload *workload, struct problem *problem)
{
    if (list->kind != NODE_LIST || !list->count)
        return FAIL_AT(list, "arrays", problem,
                       "expected a list such as [{name: u, shape: 72x866}], found %s",
                       list->kind == NODE_LIST ? "none" : node_kind_name(list));
    if (list->count > WORKLOAD_MAX_ARRAYS)
        return FAIL_AT(list, "arrays", problem,
                       "there are more than the limit of %d. Join those that are alike, with "
                       "variables: N",
                       WORKLOAD_MAX_ARRAYS);
    struct workload_array common = {0};
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (params[id].flags & PARAM_ARRAY) {
            common.values[id] = workload->values[id];
            workload->values[id] = NULL;
        }
    }
    struct map names = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < list->count; i++) {
        const struct node *map = list->children[i];
        struct workload_array *array = APPEND(workload->arrays, workload->count);
        *array = common;
        array->line = map->line;
        if (map->kind != NODE_MAP)
            result = FAIL_AT(map, "arrays", problem,
                             "expected an array such as {name: u, shape: 72x866}, found %s%s",
                             node_kind_name(map), key_advice(map->text));
        else if (read_values(map, true, scope, array->values, problem) ||
                 read_name(map, workload, &names, problem) ||
                 settle_shape(map, scope, array, problem))
            result = -1;
    }
    if (result == 0)
        result = check_numbered_names(workload, &names, problem);
    map_free(&names);
    return result;
}

int workload_read(const struct node *root, const char *origin, const struct value_scope *scope,
                  const char **name, struct problem *problem)
{
    if (root->kind != NODE_MAP)
        return FAIL_AT(root, NULL, problem,
                       "a workload is a mapping with its list under arrays, and this is %s%s",
                       node_kind_name(root), key_advice(root->text));
    const char *base = path_base_name(origin);
    struct workload workload = {.name = *base ? base : "workload", .origin = intern(origin)};
    const struct node *arrays = node_find(root, "arrays");
    if (read_values(root, false, scope, workload.values, problem))
        return -1;
    if (!arrays)
        return FAIL_AT(root, NULL, problem,
                       "arrays is missing: list them, as in arrays: [{name: u, shape: 72x866}]");
    if (read_arrays(arrays, scope, &workload, problem)) {
        free(workload.arrays);
        return -1;
    }
    *name = workload_add(&workload);
    return 0;
}

static int locate(const struct node *node, const struct value_scope *scope, const char **path,
                  struct problem *problem)
{
    if (node->kind != NODE_SCALAR || !*node->text)
        return FAIL(problem, "expected a file or a shipped name, found %s", node_kind_name(node));
    if (value_find_file(node, node->text, scope, path, problem))
        return -1;
    if (path_is_file(*path) || strchr(node->text, '/'))
        return 0;
    return install_find("configs/workloads", "workload", node->text, path, problem);
}

int workload_load(const struct node *node, const struct value_scope *scope, const char **name,
                  struct problem *problem)
{
    const char *path;
    struct node *root;
    if (locate(node, scope, &path, problem) ||
        document_read_up_to(path, WORKLOAD_MAX_MIB * MIB, &root, problem))
        return node_blame(node, "workload", problem);
    struct value_scope inside = {scope->settings, path_folder(path), scope->map_order};
    int result = workload_read(root, path, &inside, name, problem);
    node_free(root);
    return result ? node_blame(node, "workload", problem) : 0;
}

static struct node *add_values(struct node *map, const char *const values[PARAM_COUNT])
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if (values[id])
            node_add(map, params[id].name, value_to_node(id, values[id], ""));
    return map;
}

struct node *workload_to_node(const struct workload *workload)
{
    struct node *root = add_values(node_new(NODE_MAP), workload->values);
    struct node *list = node_add(root, "arrays", node_new(NODE_LIST));
    for (size_t i = 0; i < workload->count; i++) {
        struct node *map = node_append(list, node_new(NODE_MAP));
        node_add(map, "name", node_scalar(workload->arrays[i].name));
        add_values(map, workload->arrays[i].values);
    }
    return root;
}
