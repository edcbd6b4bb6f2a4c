#include "bench/case/params/mapping.h"

#include "bench/case/system/secrets.h"
#include "kernels/base/map.h"

#include <string.h>

/* Adds one character and those up to the next special one. Returns how many. */
static size_t add_plain(struct text *text, const char *from)
{
    size_t length = 1 + strcspn(from + 1, ";\\");
    text_add_bytes(text, from, length);
    return length;
}

static void add_protected(struct text *mapping, const char *text)
{
    while (*text) {
        if (*text == ';' || *text == '\\')
            text_add(mapping, "\\");
        text += add_plain(mapping, text);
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
        while (*next && *next != ';') {
            next += next[0] == '\\' && (next[1] == ';' || next[1] == '\\');
            next += add_plain(&entry, next);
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

const char *mapping_overlay(const char *base, const char *over)
{
    struct strings entries = {0};
    struct text mapping = {0};
    text_add(&mapping, over);
    mapping_entries(base, &entries);
    for (size_t i = 0; i < entries.count; i++) {
        char *value = entries.items[i];
        const char *key = strsep(&value, "=");
        if (!mapping_find(over, key))
            mapping_add(&mapping, key, value);
    }
    strings_free(&entries);
    return intern_text(&mapping);
}

const char *mapping_hide_secrets(const char *mapping)
{
    struct strings entries = {0};
    struct text hidden = {0};
    mapping_entries(mapping, &entries);
    for (size_t i = 0; i < entries.count; i++) {
        text_separate(&hidden, ";");
        add_protected(&hidden, secret_hide(entries.items[i]));
    }
    strings_free(&entries);
    return intern_text(&hidden);
}
