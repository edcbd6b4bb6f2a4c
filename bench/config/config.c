#include "bench/config/config.h"

#include "bench/mpi/flavour.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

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

/* Changes `root`. `folder` is that of the config file, or NULL. */
static int read_tree(struct node *root, const char *folder, const struct strings *words,
                     struct config *config, struct problem *problem)
{
    struct overrides overrides = {0};
    int result = check_root(root, problem);
    for (size_t i = 0; result == 0 && words && i < words->count; i++)
        result = overrides_add(words->items[i], root, &overrides, problem);
    struct config made = {0};
    struct value_scope scope = {&made.settings, folder};
    if (result == 0)
        result = settings_read(root, &made.settings, problem);
    if (result == 0)
        result = matrix_read(root, &overrides, &scope, &made.matrix, problem);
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
    int result = read_tree(copy, NULL, overrides, config, problem);
    node_free(copy);
    return result;
}

static void name_after_file(struct node *root, const char *file)
{
    const char *dot = strrchr(file, '.');
    char *name = xformat("%.*s", (int)(dot ? (size_t)(dot - file) : strlen(file)), file);
    if (*name && root->kind == NODE_MAP && !node_find(root, "name"))
        node_add(root, "name", node_scalar(name))->origin = root->origin;
    free(name);
}

int config_load(const char *path, const struct strings *overrides, struct config *config,
                struct problem *problem)
{
    if (!path)
        return config_from_node(&(struct node){.kind = NODE_MAP}, overrides, config, problem);
    struct node *root;
    if (document_read_up_to(path, CONFIG_MAX_MIB * MIB, &root, problem))
        return -1;
    const char *slash = strrchr(path, '/');
    char *folder = slash ? xformat("%.*s", (int)(slash - path), path) : NULL;
    name_after_file(root, slash ? slash + 1 : path);
    int result = read_tree(root, folder, overrides, config, problem);
    free(folder);
    node_free(root);
    return result;
}

struct node *config_to_node(const struct config *config)
{
    struct node *root = settings_to_node(&config->settings);
    matrix_add_to_node(config->matrix, root);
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
                         value_to_node((enum param_id)id, cases[i].values[id]));
    }
    return root;
}

void config_free(struct config *config)
{
    settings_free(&config->settings);
    matrix_free(config->matrix);
    *config = (struct config){0};
}

bool config_sets(const struct config *config, enum param_id id)
{
    return matrix_sets(config->matrix, id);
}

int config_expand(const struct config *config, int max_ranks, int max_nodes, const bool *striped,
                  struct case_list *cases, struct problem *problem)
{
    struct case_context context = {
        .max_ranks = max_ranks, .max_nodes = max_nodes, .mca_prefix = mpi_flavour->mca_prefix};
    return matrix_expand(config->matrix, &config->settings, &context, striped, cases, problem);
}
