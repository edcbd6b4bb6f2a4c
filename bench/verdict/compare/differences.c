#include "bench/verdict/compare/differences.h"

#include "bench/case/table/json.h"
#include "bench/case/table/table.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <fnmatch.h>
#include <stdlib.h>

enum { OLD = BASELINE, NEW = OTHER, MOST_VALUES_SHOWN = 4 };

/* What differs between any two runs, or is compared case by case. */
static const char *const ignored_paths[] = {"id",
                                            "started_utc",
                                            "command",
                                            "config.name",
                                            "config.matrix",
                                            "config.exclude",
                                            "config.seed",
                                            "file_systems.*.free_bytes"};

/* A setting, and the distinct values that each run has for it. */
struct fact {
    const char *path;
    struct strings values[2];
    struct map known[2]; /* the same, since there may be one for each of many hosts */
};

struct facts {
    struct fact *items;
    size_t count;
    struct map indexes;
};

static void note(struct facts *facts, int run, const char *path, const char *value)
{
    size_t index = map_add(&facts->indexes, path, facts->count);
    if (index == facts->count)
        APPEND(facts->items, facts->count)->path = intern(path);
    struct fact *fact = &facts->items[index];
    size_t count = fact->values[run].count;
    if (map_add(&fact->known[run], value, count) == count)
        strings_add(&fact->values[run], value);
}

static bool is_ignored(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(ignored_paths); i++)
        if (fnmatch(ignored_paths[i], path, 0) == 0)
            return true;
    return false;
}

/* Two jobs seldom get the same nodes, so hosts are compared as a whole and not by name. */
static void flatten(const struct node *node, const char *path, bool keyed_by_host, int run,
                    struct facts *facts)
{
    if (is_ignored(path))
        return;
    if (node->kind == NODE_SCALAR)
        note(facts, run, path, node->text);
    for (size_t i = 0; i < node->count; i++) {
        const struct node *child = node->children[i];
        if (node->kind == NODE_LIST || keyed_by_host) {
            if (child->key && equal(path, "hosts"))
                note(facts, run, path, child->key);
            flatten(child, path, false, run, facts);
            continue;
        }
        const char *longer = intern_format("%s%s%s", path, *path ? "." : "", child->key);
        flatten(child, longer, equal(longer, "hosts") || equal(path, "bindings"), run, facts);
    }
}

static void note_what_ran(const struct pairs *pairs, struct facts *facts)
{
    static const enum metric_id used[] = {METRIC_IO,    METRIC_PML,   METRIC_BTL,    METRIC_FCOLL,
                                          METRIC_FILES, METRIC_CHUNK, METRIC_FS_TYPE};
    for (size_t i = 0; i < pairs->count; i++) {
        const struct result *const *sides = pairs->items[i].sides;
        for (size_t j = 0; j < COUNT_OF(used); j++) {
            const char *before = sides[OLD]->summary.text[used[j]];
            const char *after = sides[NEW]->summary.text[used[j]];
            if (before && after && before != after) {
                note(facts, OLD, metrics[used[j]].name, before);
                note(facts, NEW, metrics[used[j]].name, after);
            }
        }
    }
}

static bool has_changed(const struct fact *fact)
{
    for (size_t i = 0; i < fact->values[OLD].count; i++)
        if (!map_find(&fact->known[NEW], fact->values[OLD].items[i], &(size_t){0}))
            return true;
    return fact->values[OLD].count != fact->values[NEW].count;
}

static const char *list_values(const struct strings *values)
{
    struct text cell = {0};
    for (size_t i = 0; i < values->count && i < MOST_VALUES_SHOWN; i++)
        text_printf(&cell, "%s%s", i ? ", " : "", values->items[i]);
    if (values->count > MOST_VALUES_SHOWN)
        text_printf(&cell, " and %zu more", values->count - MOST_VALUES_SHOWN);
    return shown_value(intern_text(&cell));
}

struct differences find_differences(const struct results *old_run, const struct results *new_run,
                                    const struct pairs *pairs)
{
    struct facts facts = {0};
    struct differences differences = {.recorded = old_run->manifest && new_run->manifest};
    if (differences.recorded) {
        flatten(old_run->manifest, "", false, OLD, &facts);
        flatten(new_run->manifest, "", false, NEW, &facts);
    }
    note_what_ran(pairs, &facts);
    for (size_t i = 0; i < facts.count; i++) {
        struct fact *fact = &facts.items[i];
        if (has_changed(fact))
            *APPEND(differences.items, differences.count) = (struct difference){
                fact->path, list_values(&fact->values[OLD]), list_values(&fact->values[NEW])};
        for (int run = OLD; run <= NEW; run++) {
            strings_free(&fact->values[run]);
            map_free(&fact->known[run]);
        }
    }
    map_free(&facts.indexes);
    free(facts.items);
    return differences;
}

void differences_print(const struct differences *differences, FILE *out)
{
    struct table table = {0};
    for (size_t i = 0; i < differences->count; i++) {
        table_left(&table, "changed", differences->items[i].name);
        table_left(&table, "old", differences->items[i].before);
        table_left(&table, "new", differences->items[i].after);
        table_end_row(&table);
    }
    table_print(&table, out);
    table_free(&table);
    if (!differences->count)
        fputs(differences->recorded
                  ? "Nothing changed in the recorded environment.\n"
                  : "The environments cannot be compared without both run.yaml files.\n",
              out);
}

void differences_add_json(const struct differences *differences, struct text *json, const char *key)
{
    json_open(json, key, "[");
    for (size_t i = 0; i < differences->count; i++) {
        json_open(json, NULL, "{");
        json_text(json, "name", differences->items[i].name);
        json_text(json, "old", differences->items[i].before);
        json_text(json, "new", differences->items[i].after);
        json_close(json, "}");
    }
    json_close(json, "]");
}
