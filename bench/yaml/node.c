#include "bench/yaml/document.h"

#include "kernels/base/memory.h"

#include <stdlib.h>

struct node *node_new(enum node_kind kind)
{
    struct node *node = xcalloc(1, sizeof *node);
    node->kind = kind;
    node->text = kind == NODE_SCALAR ? xstrdup("") : NULL;
    return node;
}

struct node *node_scalar(const char *text)
{
    struct node *node = xcalloc(1, sizeof *node);
    *node = (struct node){.kind = NODE_SCALAR, .text = xstrdup(text), .quoted = !*text};
    return node;
}

void node_free(struct node *node)
{
    if (!node)
        return;
    for (size_t i = 0; i < node->count; i++)
        node_free(node->children[i]);
    free(node->children);
    free(node->key);
    free(node->text);
    free(node);
}

struct node *node_copy(const struct node *node)
{
    struct node *copy = xcalloc(1, sizeof *copy);
    *copy = *node;
    copy->key = NULL;
    copy->text = node->text ? xstrdup(node->text) : NULL;
    copy->children = NULL;
    copy->count = 0;
    for (size_t i = 0; i < node->count; i++)
        node_add(copy, node->children[i]->key, node_copy(node->children[i]));
    return copy;
}

static struct node **slot_of(const struct node *map, const char *key)
{
    for (size_t i = 0; map && map->kind == NODE_MAP && i < map->count; i++)
        if (equal(map->children[i]->key, key))
            return &map->children[i];
    return NULL;
}

struct node *node_find(const struct node *map, const char *key)
{
    struct node **slot = slot_of(map, key);
    return slot ? *slot : NULL;
}

const char *node_text(const struct node *map, const char *key)
{
    const struct node *node = node_find(map, key);
    return node && node->kind == NODE_SCALAR ? node->text : NULL;
}

static void set_key(struct node *node, const char *key)
{
    char *copy = key ? xstrdup(key) : NULL;
    free(node->key);
    node->key = copy;
}

struct node *node_add(struct node *map, const char *key, struct node *child)
{
    set_key(child, key);
    *APPEND(map->children, map->count) = child;
    return child;
}

struct node *node_put(struct node *map, const char *key, struct node *child)
{
    struct node **slot = slot_of(map, key);
    if (!slot)
        return node_add(map, key, child);
    set_key(child, key);
    node_free(*slot);
    *slot = child;
    return child;
}

struct node *node_append(struct node *list, struct node *child)
{
    return node_add(list, NULL, child);
}

int node_blame(const struct node *node, const char *key, struct problem *problem)
{
    if (key)
        problem_prefix(problem, "%.100s: ", key);
    if (node->origin && node->line)
        problem_prefix(problem, "%s:%d: ", node->origin, node->line);
    else if (node->origin)
        problem_prefix(problem, "%s: ", node->origin);
    return -1;
}

bool node_is_blank(const struct node *node)
{
    return node->kind == NODE_SCALAR && !*node->text && !node->quoted;
}

const char *node_kind_name(const struct node *node)
{
    static const char *const names[] = {
        [NODE_SCALAR] = "a value", [NODE_LIST] = "a list", [NODE_MAP] = "a mapping"};
    return node_is_blank(node) ? "nothing" : names[node->kind];
}
