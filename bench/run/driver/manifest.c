#include "bench/run/driver/manifest.h"
#include "bench/case/system/install.h"

#include "bench/case/mpi/stack.h"
#include "bench/case/system/clock.h"
#include "bench/case/system/secrets.h"
#include "bench/run/launch/environment.h"
#include "build_config.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

static void put_entries(struct node *map, const struct strings *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        char *key = xstrdup(entries->items[i]), *value = key;
        strsep(&value, "=");
        node_put(map, key, node_scalar(value ? value : ""));
        free(key);
    }
}

static struct node *inherited_variables(const struct allocation *allocation)
{
    struct node *variables = node_new(NODE_MAP);
    struct strings entries = {0};
    environment_of_interest(allocation, &entries);
    put_entries(variables, &entries);
    strings_free(&entries);
    return variables;
}

struct node *manifest_new(const char *run_id, const struct strings *call, struct node *config,
                          const struct allocation *allocation)
{
    struct node *manifest = node_new(NODE_MAP);
    node_put(manifest, "format", node_scalar(event_digits(MANIFEST_FORMAT).text));
    node_put(manifest, "bench", node_scalar(install_version()));
    node_put(manifest, "id", node_scalar(run_id));
    node_put(manifest, "started_utc", node_scalar(clock_utc().text));
    struct node *command = node_put(manifest, "command", node_new(NODE_LIST));
    for (size_t i = 0; i < call->count; i++)
        node_append(command, node_scalar(call->items[i]));
    node_put(manifest, "config", config);
    struct node *given = node_section(manifest, "allocation");
    node_put(given, "launcher", node_scalar(allocation_launcher_name(allocation)));
    node_put(given, "max_ranks", node_scalar(event_digits(allocation->max_ranks).text));
    node_put(given, "max_nodes", node_scalar(event_digits((int64_t)allocation->count).text));

    struct strings versions = {0};
    stack_versions(&versions);
    put_entries(node_section(manifest, "versions"), &versions);
    node_section(manifest, "hosts");
    node_section(manifest, "bindings");
    node_section(manifest, "file_systems");
    node_put(node_section(manifest, "environment"), "inherited", inherited_variables(allocation));
    node_section(node_section(manifest, "environment"), "added");
    strings_free(&versions);
    return manifest;
}

bool manifest_is_id(const char *id)
{
    return id && strlen(id) == 16 && !id[strspn(id, "0123456789abcdef")];
}

static int check_resumable(const char *path, const struct node *manifest, struct problem *problem)
{
    const char *format = node_text(manifest, "format"), *id = node_text(manifest, "id");
    const struct node *allocation = node_find(manifest, "allocation");
    if (format && strtol(format, NULL, 10) > MANIFEST_FORMAT)
        return FAIL(problem, "%s has format %s, and this bench knows up to %d: use a newer one",
                    path, format, MANIFEST_FORMAT);
    if (!format || !manifest_is_id(id) || !node_find(manifest, "config") ||
        !node_text(allocation, "max_ranks") || !node_text(allocation, "max_nodes"))
        return FAIL(problem, "%s is damaged: it needs format, id, config and allocation", path);
    if (node_text(manifest, "made_by"))
        return FAIL(problem, "%s belongs to bench %s, which cannot be resumed: run it again", path,
                    node_text(manifest, "made_by"));
    struct library_change change = stack_first_change(manifest);
    if (change.library)
        return FAIL(
            problem,
            "%s: the run used %s %s, and this bench uses %s; their samples must not be mixed", path,
            change.library, change.then, change.now);
    return 0;
}

int manifest_read_to_resume(const char *path, struct node **manifest, struct problem *problem)
{
    struct node *read;
    if (document_read(path, &read, problem))
        return -1;
    if (check_resumable(path, read, problem)) {
        node_free(read);
        return -1;
    }
    *manifest = read;
    return 0;
}

/* The first tuning variable that `other` lacks or has with another value, or NULL. */
static const char *first_changed(const struct node *variables, const struct node *other)
{
    const char *changed = NULL;
    for (size_t i = 0; variables && variables->kind == NODE_MAP && !changed && i < variables->count;
         i++) {
        const char *name = variables->children[i]->key;
        const char *value = node_text(variables, name), *other_value = node_text(other, name);
        if (environment_is_tuning(intern_format("%s=", name)) &&
            !equal(secrets_mask(value ? value : ""), secrets_mask(other_value ? other_value : "")))
            changed = name;
    }
    return changed;
}

int manifest_check_environment(const struct node *manifest, const struct allocation *allocation,
                               struct problem *problem)
{
    const struct node *then = node_find(node_find(manifest, "environment"), "inherited");
    struct node *now = inherited_variables(allocation);
    const char *name = first_changed(then, now);
    if (!name)
        name = first_changed(now, then);
    if (name)
        problem_set(problem, STATUS_ERROR,
                    "the run was made with %s %s%s, and samples with another value must not be "
                    "mixed in: restore it, and resume again",
                    name, node_text(then, name) ? "set to " : "unset",
                    node_text(then, name) ? secrets_mask(node_text(then, name)) : "");
    node_free(now);
    return name ? -1 : 0;
}

static void put_fields(struct node *map, const struct event *event, const char *const *keys)
{
    for (; *keys; keys++)
        if (*event_get(event, *keys) && !node_find(map, *keys))
            node_put(map, *keys, node_scalar(event_get(event, *keys)));
}

/* The sections share `places`, so a host's key there starts with its section's. */
static size_t place_of(struct map *places, const struct node *hosts, const char *name, size_t next)
{
    char *key = xformat("%s/%s", hosts->key, name);
    size_t place = map_add(places, key, next);
    free(key);
    return place;
}

/* In constant time. Makes an empty entry for a host that has none. */
static struct node *host_entry(struct node *hosts, struct map *places, const char *name,
                               enum node_kind kind)
{
    size_t place;
    if (!map_find(places, hosts->key, &place)) {
        map_add(places, hosts->key, 0);
        for (size_t i = 0; i < hosts->count; i++) /* those from before a --resume */
            place_of(places, hosts, hosts->children[i]->key, i);
    }
    place = place_of(places, hosts, name, hosts->count);
    return place < hosts->count ? hosts->children[place] : node_add(hosts, name, node_new(kind));
}

void manifest_add_host(struct node *manifest, struct map *places, const char *placement,
                       const struct event *host)
{
    static const char *const keys[] = {"cpu",     "kernel",       "sockets", "numa_nodes", "cores",
                                       "threads", "memory_bytes", "fabrics", NULL};
    struct node *entry =
        host_entry(node_section(manifest, "hosts"), places, event_get(host, "name"), NODE_MAP);
    if (entry->kind == NODE_MAP)
        put_fields(entry, host, keys);
    if (!*event_get(host, "bindings"))
        return;
    entry = host_entry(node_section(node_section(manifest, "bindings"), placement), places,
                       event_get(host, "name"), NODE_SCALAR);
    free(entry->text);
    entry->text = xstrdup(event_get(host, "bindings"));
}

void manifest_add_target(struct node *manifest, const char *path, const struct event *target)
{
    static const char *const keys[] = {"type",        "mount_options", "free_bytes",
                                       "total_bytes", "usable_bytes",  "limited_by",
                                       "osts",        "shared",        NULL};
    struct node *entry =
        node_section(node_section(manifest, "file_systems"), event_get(target, "name"));
    node_put(entry, "path", node_scalar(path));
    put_fields(entry, target, keys);
}

void manifest_add_variables(struct node *manifest, const struct strings *added)
{
    put_entries(node_section(node_section(manifest, "environment"), "added"), added);
}

const char *manifest_fabrics(const struct node *manifest)
{
    const struct node *hosts = node_find(manifest, "hosts");
    return hosts && hosts->count ? node_text(hosts->children[0], "fabrics") : NULL;
}
