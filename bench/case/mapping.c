#include "bench/case/mapping.h"

#include "base/map.h"

#include <string.h>

static void add_protected(struct text *mapping, const char *text)
{
    while (*text) {
        if (*text == ';' || *text == '\\')
            text_add(mapping, "\\");
        size_t plain = 1 + strcspn(text + 1, ";\\");
        text_add_bytes(mapping, text, plain);
        text += plain;
    }
}

void mapping_add(struct text *mapping, const char *key, const char *value)
{
    text_separate(mapping, ";");
    add_protected(mapping, key);
    text_add(mapping, "=");
    add_protected(mapping, value);
}

void mapping_entries(const char *mapping, struct strings *entries)
{
    struct text entry = {0};
    for (const char *next = mapping; *next;) {
        text_clear(&entry);
        for (; *next && *next != ';'; next++) {
            next += next[0] == '\\' && (next[1] == ';' || next[1] == '\\');
            text_add_bytes(&entry, next, 1);
        }
        next += *next == ';';
        if (entry.length)
            strings_add(entries, text_string(&entry));
    }
    text_free(&entry);
}

const char *mapping_find(const char *mapping, const char *key)
{
    if (!strpbrk(key, ";\\") && !strstr(mapping, key))
        return NULL;
    struct strings entries = {0};
    mapping_entries(mapping, &entries);
    const char *value = NULL;
    size_t length = strlen(key);
    for (size_t i = 0; i < entries.count; i++)
        if (starts_with(entries.items[i], key) && entries.items[i][length] == '=')
            value = intern(entries.items[i] + length + 1);
    strings_free(&entries);
    return value;
}
