#include "bench/case/params/workload.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

static struct workload **workloads;
static size_t workload_count;

static struct named_map *map_files;
static size_t map_file_count;

const struct workload *workload_find(const char *name)
{
    for (size_t i = 0; name && i < workload_count; i++)
        if (equal(workloads[i]->name, name))
            return workloads[i];
    return NULL;
}

static bool same_content(const struct workload *a, const struct workload *b)
{
    bool same = a->count == b->count && !memcmp(a->values, b->values, sizeof a->values);
    for (size_t i = 0; same && i < a->count; i++)
        same = a->arrays[i].name == b->arrays[i].name &&
               !memcmp(a->arrays[i].values, b->arrays[i].values, sizeof a->values);
    return same;
}

static const char *numbered(const char *name, int number)
{
    const char *dot = strchrnul(name, '.');
    return number > 1 ? intern_format("%.*s-%d%s", (int)(dot - name), name, number, dot)
                      : intern(name);
}

const char *workload_add(const struct workload *workload)
{
    for (int number = 1;; number++) {
        const char *name = numbered(workload->name, number);
        const struct workload *known = workload_find(name);
        if (known && same_content(known, workload)) {
            free(workload->arrays);
            return name;
        }
        if (!known) {
            struct workload *added = *APPEND(workloads, workload_count) = xcalloc(1, sizeof *added);
            *added = *workload;
            return added->name = name;
        }
    }
}

bool workload_gives(const struct workload *workload, enum param_id id)
{
    for (size_t i = 0; workload && i < workload->count; i++)
        if (workload->values[id] || workload->arrays[i].values[id])
            return true;
    return false;
}

const char *workload_default(const struct workload *workload, enum param_id id)
{
    const char *usual = params[id].default_value, *common = NULL;
    if (!(params[id].flags & PARAM_ARRAY))
        return workload->values[id] ? workload->values[id] : usual;
    for (size_t i = 0; i < workload->count; i++) {
        const char *value = workload->arrays[i].values[id] ? workload->arrays[i].values[id] : usual;
        if (common && !equal(common, value))
            return "";
        common = value;
    }
    return common;
}

const char *map_file_path(const char *name)
{
    for (size_t i = 0; i < map_file_count; i++)
        if (equal(map_files[i].name, name))
            return map_files[i].path;
    return NULL;
}

void map_file_put(struct named_map file)
{
    if (!map_file_path(file.name))
        *APPEND(map_files, map_file_count) = file;
}

const char *map_file_add(const char *path)
{
    /* A colon would start the name of a part, and NAME.yaml may be the copy of a workload. */
    const char *suffix = strrchr(path, '.');
    char *plain = xformat("%s%s", basename(path), suffix && equal(suffix, ".yaml") ? ".map" : "");
    for (char *colon = plain; (colon = strchr(colon, ':'));)
        *colon = '_';
    const char *name = NULL;
    for (int number = 1; !name || !equal(map_file_path(name), path); number++)
        map_file_put((struct named_map){name = numbered(plain, number), intern(path)});
    free(plain);
    return name;
}

static const char *name_in(const char *reference)
{
    return intern_format("%.*s", (int)strcspn(reference, ":"), reference);
}

const char *map_file_reference(enum param_id id, const char *value)
{
    const char *reference = param_map(id, value);
    const char *path = reference ? map_file_path(name_in(reference)) : NULL;
    return path ? intern_format("%s%s", path, strchrnul(reference, ':')) : reference;
}

static void add_map_names(const char *const values[PARAM_COUNT], struct strings *names)
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *reference = param_map(id, values[id]);
        if (reference && map_file_path(name_in(reference)))
            strings_add_once(names, name_in(reference));
    }
}

void map_files_of(const char *const values[PARAM_COUNT], struct strings *names)
{
    const struct workload *workload = workload_find(values[PARAM_WORKLOAD]);
    add_map_names(values, names);
    for (size_t i = 0; workload && i < workload->count; i++)
        add_map_names(workload->arrays[i].values, names);
}
