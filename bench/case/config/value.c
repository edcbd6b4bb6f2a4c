#include "bench/case/config/value.h"

#include "bench/case/config/paths.h"
#include "bench/case/params/mapping.h"
#include "bench/case/params/workload.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/decomp_map.h"
#include "kernels/replay/calls.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Every case repeats its values, so their length multiplies the cost of a matrix. */
static int check_length(const char *text, struct problem *problem)
{
    if (strlen(text) > CONFIG_MAX_VALUE_BYTES)
        return FAIL(problem, "the value is longer than the limit of %d bytes",
                    CONFIG_MAX_VALUE_BYTES);
    return 0;
}

int value_canonical(enum param_id id, const char *text, const char **canonical,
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

bool value_takes_ranges(enum param_id id)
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
    bool failed = value_canonical(id, trim(copy), &first, problem) ||
                  value_canonical(id, trim(dots + 2), &last, problem) ||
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
    if (path_find(written + strspn(written, " "), folder, false, &path, &cause))
        return FAIL(problem, "in '%.200s': %s", text, cause.text);
    return value_canonical(id, intern_format("%.*s%s%s", (int)(start - text), text, path, end),
                           canonical, problem);
}

int value_find_file(const struct node *node, const char *written, const struct value_scope *scope,
                    const char **path, struct problem *problem)
{
    bool typed = node->origin && starts_with(node->origin, "--set ");
    struct problem cause = {0};
    if (path_find(written, scope->folder, !typed, path, &cause))
        return FAIL(problem, "in '%.200s': %s", written, cause.text);
    return 0;
}

static int read_map(enum param_id id, const struct node *node, const struct value_scope *scope,
                    const char **canonical, struct problem *problem)
{
    char *written;
    const char *part, *path;
    const struct decomp_map *map;
    decomp_map_split(param_map(id, node->text), &written, &part);
    int result = value_find_file(node, trim(written), scope, &path, problem);
    free(written);
    if (result)
        return -1;
    const char *brief =
        intern_format("map:%s%s%s", map_file_add(path), part ? ":" : "", part ? part : "");
    return value_canonical(id, brief, canonical, problem) ||
                   case_find_map(*canonical, &map, problem)
               ? -1
               : 0;
}

/* A folder is looked for by a file in it. */
static int read_recording(const struct node *node, const struct value_scope *scope,
                          const char **canonical, struct problem *problem)
{
    const char *path;
    if (value_find_file(node, intern_format("%s/" CALLS_INDEX, *node->text ? node->text : "."),
                        scope, &path, problem))
        return -1;
    *canonical = intern_format("%.*s", (int)(strlen(path) - strlen("/" CALLS_INDEX)), path);
    return 0;
}

static int read_text(enum param_id id, const struct node *node, const struct value_scope *scope,
                     const char **canonical, struct problem *problem)
{
    const char *text = node->text;
    if (id == PARAM_RECORDING)
        return read_recording(node, scope, canonical, problem);
    if (param_map(id, text))
        return read_map(id, node, scope, canonical, problem);
    if (id == PARAM_TARGET || id == PARAM_FROM_TARGET)
        return settings_choose_target(scope->settings, text, canonical, problem);
    if (value_takes_ranges(id) && strstr(text, ".."))
        return read_range(id, text, canonical, problem);
    if (file_end(id, text))
        return read_file_value(id, text, scope->folder, canonical, problem);
    return value_canonical(id, text, canonical, problem);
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
    int result = value_canonical(id, intern_text(&mapping), canonical, problem);
    return result ? node_blame(map, params[id].name, problem) : 0;
}

int value_read(enum param_id id, const struct node *node, const struct value_scope *scope,
               const char **canonical, struct problem *problem)
{
    const struct param *param = &params[id];
    if (node->kind == NODE_MAP && param->flags & PARAM_MAPPING)
        return read_mapping(id, node, canonical, problem);
    if (node->kind != NODE_SCALAR || node_is_blank(node))
        return FAIL_AT(node, param->name, problem, "expected a value, found %s. Accepted: %s",
                       node_kind_name(node), param_accepted(param));
    struct problem cause = {0};
    if (read_text(id, node, scope, canonical, &cause) == 0)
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

struct node *value_to_node(enum param_id id, const char *canonical, const char *copies)
{
    if (id == PARAM_WORKLOAD)
        return node_scalar(intern_format("%s%s.yaml", copies, path_escaped(canonical)));
    if (id == PARAM_RECORDING)
        return node_scalar(path_escaped(canonical));
    const char *map = param_map(id, canonical);
    if (map) {
        const char *part = strchrnul(map, ':');
        const char *file = path_escaped(intern_format("%.*s", (int)(part - map), map));
        return node_scalar(intern_format("map:%s%s%s", copies, file, part));
    }
    if (params[id].flags & PARAM_MAPPING)
        return mapping_to_node(canonical);
    const char *end = file_end(id, canonical);
    if (!end)
        return node_scalar(canonical);
    const char *file = intern_format("%.*s", (int)(end - canonical), canonical);
    return node_scalar(intern_format("%s%s", path_escaped(file), end));
}
