/* YAML as a tree of text, lists and mappings. */
#ifndef BENCH_CASE_YAML_DOCUMENT_H
#define BENCH_CASE_YAML_DOCUMENT_H

#include "kernels/base/text.h"

enum node_kind { NODE_SCALAR, NODE_LIST, NODE_MAP };

/* A node owns its children. Aliases and merge keys are already expanded. */
struct node {
    enum node_kind kind;
    char *key;  /* in a mapping */
    char *text; /* of a scalar */
    struct node **children;
    size_t count;
    const char *origin; /* interned: a file, or "--set key=value" */
    int line;           /* from 1; 0 for none */
    bool quoted;        /* tells "" from a value that was left out */
};

enum {
    DOCUMENT_MAX_DEPTH = 32,
    DOCUMENT_MAX_COPIES = 200000, /* nodes that aliases and merge keys may add */
    DOCUMENT_MAX_COPIED_MIB = 8,  /* and their text */
};

#define COLON_ADVICE ". Write 'key: value', with a space after the colon"

int document_read(const char *path, struct node **root, struct problem *problem);
/* Refuses a file of more than `limit` bytes. */
int document_read_up_to(const char *path, size_t limit, struct node **root,
                        struct problem *problem);
int document_parse(const char *origin, const char *bytes, size_t length, struct node **root,
                   struct problem *problem);
/* Any YAML reader gets the same text back from what this adds. */
void document_write(const struct node *root, struct text *yaml);

/* How many bytes at the start of `text` are UTF-8, which is all that YAML can hold. */
size_t utf8_span(const char *text);

struct node *node_new(enum node_kind kind);
struct node *node_scalar(const char *text);
void node_free(struct node *node);
/* NULL when `map` is NULL, is no mapping or lacks the key. */
struct node *node_find(const struct node *map, const char *key);
/* The scalar under `key`, or NULL. */
const char *node_text(const struct node *map, const char *key);
/* These take over `child` and return it. node_put replaces an entry of the same key. */
struct node *node_put(struct node *map, const char *key, struct node *child);
struct node *node_append(struct node *list, struct node *child);
/* node_put in constant time, for a key that the mapping is known to lack. */
struct node *node_add(struct node *map, const char *key, struct node *child);
/* The mapping under `key`. An empty one takes the place of whatever else is there. */
struct node *node_section(struct node *map, const char *key);
struct node *node_copy(const struct node *node);

/* Puts "file:line: key: " before the problem's cause, and returns -1. `key` may be NULL. */
int node_blame(const struct node *node, const char *key, struct problem *problem);
#define FAIL_AT(node, key, problem, ...) \
    (problem_set(problem, STATUS_ERROR, __VA_ARGS__), node_blame(node, key, problem), -1)
/* Whether the value was left out, as in "key:". */
bool node_is_blank(const struct node *node);
/* "a value", "a list", "a mapping" or "nothing". */
const char *node_kind_name(const struct node *node);

#endif
