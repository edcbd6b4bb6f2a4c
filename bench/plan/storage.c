#include "bench/plan/storage.h"

#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <math.h>

static const char *const local_types[] = {"tmpfs", "ramfs", "ext",  "xfs",
                                          "btrfs", "zfs",   "f2fs", "overlay"};

static double number_in(const struct node *map, const char *key)
{
    const char *text = node_text(map, key);
    double value;
    return text && parse_real(text, &value, &(struct problem){0}) == 0 ? value : NAN;
}

/* Only a launch on several nodes shows whether they share a folder; else the type must tell. */
static bool is_node_local(const struct node *file_system, const char *type)
{
    const char *text = node_text(file_system, "shared");
    bool shared;
    if (text && parse_flag(text, &shared, &(struct problem){0}) == 0)
        return !shared;
    for (size_t i = 0; i < COUNT_OF(local_types); i++)
        if (starts_with(type, local_types[i]))
            return true;
    return false;
}

struct storage storage_of(const struct node *manifest, const struct result_list *cases)
{
    const struct node *file_system =
        node_find(node_find(manifest, "file_systems"), cases->items[0]->values[PARAM_TARGET]);
    const struct node *hosts = node_find(manifest, "hosts");
    const struct node *allocation = node_find(manifest, "allocation");
    const char *type = node_text(file_system, "type");
    for (size_t i = 0; (!type || !*type) && i < cases->count; i++)
        type = cases->items[i]->fs_type;
    type = type ? type : "";
    struct storage storage = {
        .node_local = is_node_local(file_system, type),
        .in_memory = equal(type, "tmpfs") || equal(type, "ramfs"),
        .free_bytes = number_in(file_system, "free_bytes"),
        .memory_bytes = NAN,
        .ranks_a_node = number_in(allocation, "max_ranks") / number_in(allocation, "max_nodes"),
    };
    for (size_t i = 0; hosts && i < hosts->count; i++)
        storage.memory_bytes =
            fmin(storage.memory_bytes, number_in(hosts->children[i], "memory_bytes"));
    return storage;
}
