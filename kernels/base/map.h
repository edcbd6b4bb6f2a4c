/* A hash table from strings to indexes, and a pool of shared strings. */
#ifndef KERNELS_BASE_MAP_H
#define KERNELS_BASE_MAP_H

#include "kernels/base/text.h"

/* Starts zeroed, and keeps its own copies of the keys. */
struct map {
    struct map_slot *slots;
    size_t capacity;
    size_t count;
};

bool map_find(const struct map *map, const char *key, size_t *value);
/* Returns the value that `key` has, after giving it `value` if it had none. */
size_t map_add(struct map *map, const char *key, size_t value);
void map_free(struct map *map);

/* Returns a copy that lives as long as the process. Equal strings give the same pointer. */
const char *intern(const char *string);
/* The same for a text, which it frees, and for a format. */
const char *intern_text(struct text *text);
const char *intern_format(const char *format, ...) PRINTF_LIKE(1);

#endif
