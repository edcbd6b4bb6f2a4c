#include "bench/case/config/axis_values.h"

#include "bench/case/config/workload_file.h"
#include "bench/case/params/mapping.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DIMENSIONS = 6 };

int axis_blame(const struct axis_value *value, enum param_id id, struct problem *problem)
{
    struct node place = {.origin = value->origin, .line = value->line};
    return node_blame(&place, params[id].name, problem);
}

static bool has_dimensions(enum param_id id)
{
    return id == PARAM_SHAPE || id == PARAM_PIECE || id == PARAM_CHUNK || id == PARAM_DECOMP ||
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
    if (axis->id == PARAM_WORKLOAD ? workload_load(node, scope, &value.text, problem)
                                   : value_read(axis->id, node, scope, &value.text, problem))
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
            if (value_canonical(axis->id, mapping_overlay(axis->values[i].text, value.text),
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
        return value_to_node(axis->id, axis->values[0].text, COPIES_FOLDER);
    struct node *list = node_new(NODE_LIST);
    for (size_t i = 0; i < axis->count; i++)
        node_append(list, value_to_node(axis->id, axis->values[i].text, COPIES_FOLDER));
    return list;
}
