#include "bench/config/axis.h"

#include "bench/case/mapping.h"
#include "bench/config/paths.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_DIMENSIONS = 6 };

/* Every case repeats its values, so their length multiplies the cost of a matrix. */
static int check_length(const char *text, struct problem *problem)
{
    if (strlen(text) > CONFIG_MAX_VALUE_BYTES)
        return FAIL(problem, "the value is longer than the limit of %d bytes",
                    CONFIG_MAX_VALUE_BYTES);
    return 0;
}

static int canonicalize(enum param_id id, const char *text, const char **canonical,
                        struct problem *problem)
{
    if (params[id].flags & PARAM_MAPPING && (!*text || strcasecmp(text, "none") == 0)) {
        *canonical = intern("");
        return 0;
    }
    if (check_length(text, problem) || param_canonical(id, text, canonical, problem))
        return -1;
    return check_length(*canonical, problem);
}

static bool value_takes_ranges(enum param_id id)
{
    return id == PARAM_RANKS || id == PARAM_NODES;
}

static int join_range(const char *first, const char *last, const char **canonical,
                      struct problem *problem)
{
    long from = strtol(first, NULL, 10), to = strtol(last, NULL, 10);
    if (from < 1 || (to < from && !equal(last, "max")))
        return FAIL(problem, "a range goes from a number up to a number or max, as in 1..max");
    *canonical = intern_format("%s..%s", first, last);
    return 0;
}

static int read_range(enum param_id id, const char *text, const char **canonical,
                      struct problem *problem)
{
    char *copy = xstrdup(text), *dots = strstr(copy, "..");
    *dots = '\0';
    const char *first, *last;
    bool failed = canonicalize(id, trim(copy), &first, problem) ||
                  canonicalize(id, trim(dots + 2), &last, problem) ||
                  join_range(first, last, canonical, problem);
    if (failed)
        problem_prefix(problem, "in the range '%.100s': ", text);
    free(copy);
    return failed ? -1 : 0;
}

const char *value_file_start(enum param_id id, const char *text)
{
    static const char prefix[] = "sample:";
    text += strspn(text, " ");
    if (id == PARAM_PATTERN && strncasecmp(text, prefix, strlen(prefix)) == 0)
        return text + strlen(prefix);
    return id == PARAM_SOURCE ? text : NULL;
}

/* The colon before VARIABLE, or NULL. FILE may have colons of its own. */
static const char *file_end(enum param_id id, const char *text)
{
    const char *start = value_file_start(id, text);
    return start ? strrchr(start, ':') : NULL;
}

static int read_file_value(enum param_id id, const char *text, const char *folder,
                           const char **canonical, struct problem *problem)
{
    const char *start = value_file_start(id, text), *end = file_end(id, text), *path;
    const char *written = intern_format("%.*s", (int)(end - start), start);
    struct problem cause = {0};
    if (path_expand(written + strspn(written, " "), folder, &path, &cause))
        return FAIL(problem, "in '%.200s': %s", text, cause.text);
    return canonicalize(id, intern_format("%.*s%s%s", (int)(start - text), text, path, end),
                        canonical, problem);
}

static int read_text(enum param_id id, const char *text, const struct value_scope *scope,
                     const char **canonical, struct problem *problem)
{
    if (id == PARAM_TARGET)
        return settings_choose_target(scope->settings, text, canonical, problem);
    if (value_takes_ranges(id) && strstr(text, ".."))
        return read_range(id, text, canonical, problem);
    if (file_end(id, text))
        return read_file_value(id, text, scope->folder, canonical, problem);
    return canonicalize(id, text, canonical, problem);
}

static int check_entry(const struct node *entry, struct problem *problem)
{
    if (!*entry->key || strchr(entry->key, '='))
        return FAIL(problem, "'%.100s' is not a key: write {key: value}", entry->key);
    if (node_is_blank(entry))
        return FAIL(problem,
                    "'%.100s' has no value. Write \"\" for an empty one, and put quotes round one "
                    "that has a comma",
                    entry->key);
    if (entry->kind != NODE_SCALAR)
        return FAIL(problem,
                    "'%.100s' takes one value, and this is %s. For several cases write a list of "
                    "mappings: [{key: 1}, {key: 2}]",
                    entry->key, node_kind_name(entry));
    return 0;
}

static int read_mapping(enum param_id id, const struct node *map, const char **canonical,
                        struct problem *problem)
{
    for (size_t i = 0; i < map->count; i++)
        if (check_entry(map->children[i], problem))
            return node_blame(map->children[i], params[id].name, problem);
    struct text mapping = {0};
    for (size_t i = 0; i < map->count; i++)
        mapping_add(&mapping, map->children[i]->key, map->children[i]->text);
    int result = canonicalize(id, intern_text(&mapping), canonical, problem);
    return result ? node_blame(map, params[id].name, problem) : 0;
}

/* Yields the canonical text, interned, which may be a range. */
static int value_read(enum param_id id, const struct node *node, const struct value_scope *scope,
                      const char **canonical, struct problem *problem)
{
    const struct param *param = &params[id];
    if (node->kind == NODE_MAP && param->flags & PARAM_MAPPING)
        return read_mapping(id, node, canonical, problem);
    if (node->kind != NODE_SCALAR || node_is_blank(node))
        return FAIL_AT(node, param->name, problem, "expected a value, found %s. Accepted: %s",
                       node_kind_name(node), param_accepted(param));
    struct problem cause = {0};
    if (read_text(id, node->text, scope, canonical, &cause) == 0)
        return 0;
    bool listed = strchr(node->text, ',') && !(param->flags & PARAM_MAPPING);
    return FAIL_AT(node, param->name, problem, "%s%s", cause.text,
                   listed ? ". Several values go in brackets: [a, b]" : "");
}

static struct node *mapping_to_node(const char *mapping)
{
    struct node *map = node_new(NODE_MAP);
    struct strings entries = {0};
    mapping_entries(mapping, &entries);
    for (size_t i = 0; i < entries.count; i++) {
        char *value = entries.items[i];
        const char *key = strsep(&value, "=");
        node_add(map, key, node_scalar(value));
    }
    strings_free(&entries);
    return map;
}

struct node *value_to_node(enum param_id id, const char *canonical)
{
    if (params[id].flags & PARAM_MAPPING)
        return mapping_to_node(canonical);
    const char *end = file_end(id, canonical);
    if (!end)
        return node_scalar(canonical);
    const char *file = intern_format("%.*s", (int)(end - canonical), canonical);
    return node_scalar(intern_format("%s%s", path_escaped(file), end));
}

int axis_blame(const struct axis_value *value, enum param_id id, struct problem *problem)
{
    struct node place = {.origin = value->origin, .line = value->line};
    return node_blame(&place, params[id].name, problem);
}

static bool has_dimensions(enum param_id id)
{
    return id == PARAM_SHAPE || id == PARAM_CHUNK || id == PARAM_DECOMP ||
           id == PARAM_WRITE_DECOMP || id == PARAM_TO_DECOMP;
}

/* Sizes that rise are a sweep over one dimension. Any others were probably meant as one shape. */
static bool looks_like_one_shape(const struct axis *axis)
{
    if (!has_dimensions(axis->id) || axis->count > MOST_DIMENSIONS)
        return false;
    bool rising = true;
    long long previous = -1;
    for (size_t i = 0; i < axis->count; i++) {
        char *end;
        long long size = strtoll(axis->values[i].text, &end, 10);
        if (*end)
            return false;
        rising = rising && size > previous;
        previous = size;
    }
    return !rising;
}

static int refuse_dimension_list(const struct node *list, const struct axis *axis,
                                 struct problem *problem)
{
    struct text shape = {0};
    for (size_t i = 0; i < axis->count; i++)
        text_printf(&shape, "%s%s", i ? "x" : "", axis->values[i].text);
    return FAIL_AT(list, params[axis->id].name, problem,
                   "this list is ambiguous: write %s for one value of %zu dimensions, or list "
                   "one-dimensional sizes in rising order",
                   intern_text(&shape), axis->count);
}

/* Open MPI's own spelling of one choice of transports. */
static bool lists_self(const struct axis *axis)
{
    for (size_t i = 0; axis->id == PARAM_BTL && axis->count > 1 && i < axis->count; i++)
        if (equal(axis->values[i].text, "self"))
            return true;
    return false;
}

/* As in [1,000]. */
static bool splits_thousands(const struct node *before, const struct node *item)
{
    return before->kind == NODE_SCALAR && item->kind == NODE_SCALAR && !item->quoted &&
           before->line == item->line && isdigit((unsigned char)*before->text) &&
           *item->text == '0' && strspn(item->text, "0123456789") == 3;
}

static int add_value(const struct node *node, const struct value_scope *scope, struct axis *axis,
                     struct problem *problem)
{
    struct axis_value value = {.origin = node->origin, .line = node->line};
    if (value_read(axis->id, node, scope, &value.text, problem))
        return -1;
    *APPEND(axis->values, axis->count) = value;
    return 0;
}

int axis_read(const struct node *node, const struct value_scope *scope, struct axis *axis,
              struct problem *problem)
{
    const struct param *param = &params[axis->id];
    if (node->kind != NODE_LIST)
        return add_value(node, scope, axis, problem);
    if (!node->count)
        return FAIL_AT(node, param->name, problem, "the list is empty. Accepted: %s",
                       param_accepted(param));
    for (size_t i = 0; i < node->count; i++) {
        const struct node *item = node->children[i];
        if (i && axis->id != PARAM_LABEL && splits_thousands(node->children[i - 1], item))
            return FAIL_AT(item, param->name, problem,
                           "'%.50s,%.50s' is ambiguous: a comma separates values, so write "
                           "thousands as in 30_000",
                           node->children[i - 1]->text, item->text);
        if (add_value(item, scope, axis, problem))
            return -1;
    }
    if (lists_self(axis))
        return FAIL_AT(node, param->name, problem,
                       "a list with self is ambiguous: self is implied, and the transports of one "
                       "case are joined with +, as in sm+tcp");
    return looks_like_one_shape(axis) ? refuse_dimension_list(node, axis, problem) : 0;
}

int axis_overlay(struct axis *axis, const struct axis *entries, struct problem *problem)
{
    struct axis result = {.id = axis->id};
    for (size_t i = 0; i < axis->count; i++) {
        for (size_t j = 0; j < entries->count; j++) {
            struct axis_value value = entries->values[j];
            if (canonicalize(axis->id, mapping_overlay(axis->values[i].text, value.text),
                             &value.text, problem)) {
                free(result.values);
                return axis_blame(&value, axis->id, problem);
            }
            *APPEND(result.values, result.count) = value;
        }
    }
    free(axis->values);
    *axis = result;
    return 0;
}

int axis_max(enum param_id id, const struct case_context *context)
{
    if (id == PARAM_NODES)
        return context->max_nodes;
    return id == PARAM_RANKS || id == PARAM_WRITE_RANKS ? context->max_ranks : 0;
}

/* A start above `max` stays, to be skipped with a reason rather than to vanish. */
static void add_range(struct axis *axis, struct axis_value value, int most)
{
    char *dots;
    int64_t next = strtoll(value.text, &dots, 10);
    value.range_start = equal(dots, "..max") ? (int)next : 0;
    int64_t last = value.range_start ? size_max(most, next) : strtoll(dots + 2, NULL, 10);
    for (;; next = size_min(size_mul(next, 2), last)) {
        value.text = intern_format("%" PRId64, next);
        *APPEND(axis->values, axis->count) = value;
        if (next >= last)
            return;
    }
}

struct axis axis_without_ranges(const struct axis *axis, const struct case_context *context)
{
    struct axis plain = {.id = axis->id};
    for (size_t i = 0; i < axis->count; i++) {
        if (value_takes_ranges(axis->id) && strstr(axis->values[i].text, ".."))
            add_range(&plain, axis->values[i], axis_max(axis->id, context));
        else
            *APPEND(plain.values, plain.count) = axis->values[i];
    }
    return plain;
}

struct node *axis_to_node(const struct axis *axis)
{
    if (axis->count == 1)
        return value_to_node(axis->id, axis->values[0].text);
    struct node *list = node_new(NODE_LIST);
    for (size_t i = 0; i < axis->count; i++)
        node_append(list, value_to_node(axis->id, axis->values[i].text));
    return list;
}
