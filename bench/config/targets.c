#include "bench/config/targets.h"

#include "bench/config/paths.h"
#include "kernels/base/choice.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <string.h>

static int read_target(const struct node *entry, struct target *target, struct problem *problem)
{
    if (!*entry->key)
        return FAIL(problem, "a target needs a name");
    if (param_canonical(PARAM_TARGET, entry->key, &target->name, problem))
        return -1;
    if (entry->kind != NODE_SCALAR || node_is_blank(entry))
        return FAIL(problem, "expected a folder, found %s", node_kind_name(entry));
    if (!entry->quoted && equal(entry->text, "null"))
        return FAIL(problem, "null is ambiguous: write ./null for a folder of that name, or \"~\"");
    struct problem cause = {0};
    if (path_expand(entry->text, NULL, &target->path, &cause) == 0)
        return 0;
    if (cause.status != STATUS_SKIPPED)
        return FAIL(problem, "%s", cause.text);
    target->path = intern(entry->text);
    target->missing = intern(cause.text);
    return 0;
}

int targets_read(const struct node *map, struct settings *settings, struct problem *problem)
{
    if (map->kind != NODE_MAP || !map->count)
        return FAIL_AT(map, "targets", problem,
                       "expected names with their folders, such as {tmp: /tmp}, found %s",
                       map->kind == NODE_MAP ? "none" : node_kind_name(map));
    if (map->count > CONFIG_MAX_TARGETS)
        return FAIL_AT(map, "targets", problem, "there are more than the limit of %d",
                       CONFIG_MAX_TARGETS);
    for (size_t i = 0; i < map->count; i++) {
        const struct node *entry = map->children[i];
        struct target target = {0};
        if (read_target(entry, &target, problem)) {
            problem_prefix(problem, "targets.%.100s: ", entry->key);
            return node_blame(entry, NULL, problem);
        }
        if (settings_target(settings, target.name))
            return FAIL_AT(entry, "targets", problem, "duplicate name '%.100s'", target.name);
        *APPEND(settings->targets, settings->target_count) = target;
    }
    return 0;
}

struct node *targets_to_node(const struct settings *settings)
{
    struct node *map = node_new(NODE_MAP);
    for (size_t i = 0; i < settings->target_count; i++) {
        const struct target *target = &settings->targets[i];
        struct text escaped = {0};
        path_add_escaped(&escaped, target->path, strlen(target->path));
        node_add(map, target->name,
                 node_scalar(target->missing ? target->path : text_string(&escaped)));
        text_free(&escaped);
    }
    return map;
}

const struct target *settings_target(const struct settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->target_count; i++)
        if (equal(settings->targets[i].name, name))
            return &settings->targets[i];
    return NULL;
}

int targets_choose(const struct settings *settings, const char *word, const char **name,
                   struct problem *problem)
{
    const struct target *exact = settings_target(settings, word);
    if (exact) {
        *name = exact->name;
        return 0;
    }
    if (strchr(word, '/'))
        return FAIL(problem,
                    "'%.200s' is a folder, not a target's name: name it under targets, or with "
                    "--set targets.NAME=FOLDER",
                    word);
    const char *names[CONFIG_MAX_TARGETS + 1] = {0};
    for (size_t i = 0; i < settings->target_count; i++)
        names[i] = settings->targets[i].name;
    int index = choose("target", word, names, problem);
    if (index < 0)
        return -1;
    *name = names[index];
    return 0;
}
