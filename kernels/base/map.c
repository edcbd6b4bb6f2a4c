#include "kernels/base/map.h"

#include "kernels/base/hash.h"
#include "kernels/base/memory.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct map_slot {
    char *key;
    size_t value;
};

static struct map_slot *slot_for(const struct map *map, const char *key)
{
    size_t at = hash_bytes(key, strlen(key)) & (map->capacity - 1);
    while (map->slots[at].key && strcmp(map->slots[at].key, key) != 0)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->slots = xcalloc(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *slot_for(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

static struct map_slot *insert(struct map *map, const char *key, size_t value)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    struct map_slot *slot = slot_for(map, key);
    if (!slot->key) {
        *slot = (struct map_slot){xstrdup(key), value};
        map->count++;
    }
    return slot;
}

bool map_find(const struct map *map, const char *key, size_t *value)
{
    const struct map_slot *slot = map->capacity ? slot_for(map, key) : NULL;
    if (!slot || !slot->key)
        return false;
    *value = slot->value;
    return true;
}

size_t map_add(struct map *map, const char *key, size_t value)
{
    return insert(map, key, value)->value;
}

void map_free(struct map *map)
{
    for (size_t i = 0; i < map->capacity; i++)
        free(map->slots[i].key);
    free(map->slots);
    *map = (struct map){0};
}

const char *intern(const char *string)
{
    static struct map pool;
    return insert(&pool, string, 0)->key;
}

const char *intern_text(struct text *text)
{
    const char *kept = intern(text_string(text));
    text_free(text);
    return kept;
}

const char *intern_format(const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    return intern_text(&text);
}
