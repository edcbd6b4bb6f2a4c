#include "kernels/base/text.h"

#include "kernels/base/memory.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *reserve(struct text *text, size_t more)
{
    if (!text->data || text->length + more >= text->capacity) {
        text->capacity = 2 * (text->length + more) + 16;
        text->data = xrealloc(text->data, text->capacity, 1);
    }
    return text->data + text->length;
}

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
    memcpy(reserve(text, length), bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char brief[256];
    int length = vsnprintf(brief, sizeof brief, format, again);
    va_end(again);
    if (length >= (int)sizeof brief)
        vsnprintf(reserve(text, (size_t)length), (size_t)length + 1, format, arguments);
    else if (length >= 0)
        memcpy(reserve(text, (size_t)length), brief, (size_t)length + 1);
    text->length += length > 0 ? (size_t)length : 0;
}

void text_printf(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

void text_separate(struct text *text, const char *separator)
{
    if (text->length)
        text_add(text, separator);
}

const char *text_string(const struct text *text)
{
    return text->data ? text->data : "";
}

char *text_take(struct text *text)
{
    char *string = text->data ? text->data : xstrdup("");
    *text = (struct text){0};
    return string;
}

void text_clear(struct text *text)
{
    text->length = 0;
    if (text->data)
        text->data[0] = '\0';
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}

static void strings_adopt(struct strings *list, char *string)
{
    if (!list->items)
        list->items = grow_by_one(NULL, 0, sizeof(char *));
    list->items = grow_by_one(list->items, list->count + 1, sizeof(char *));
    list->items[list->count++] = string;
}

void strings_add(struct strings *list, const char *string)
{
    strings_adopt(list, xstrdup(string));
}

void strings_printf(struct strings *list, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    strings_adopt(list, text_take(&text));
}

void strings_add_once(struct strings *list, const char *string)
{
    if (!strings_contain(list, string))
        strings_add(list, string);
}

void strings_extend(struct strings *list, const struct strings *more)
{
    for (size_t i = 0; i < more->count; i++)
        strings_add(list, more->items[i]);
}

void strings_split(struct strings *list, const char *string, char separator)
{
    for (;;) {
        const char *end = strchrnul(string, separator);
        strings_printf(list, "%.*s", (int)(end - string), string);
        if (!*end)
            return;
        string = end + 1;
    }
}

bool strings_contain(const struct strings *list, const char *string)
{
    for (size_t i = 0; i < list->count; i++)
        if (equal(list->items[i], string))
            return true;
    return false;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof(char *), compare_strings);
}

char *strings_join(const struct strings *list, const char *separator)
{
    struct text text = {0};
    for (size_t i = 0; i < list->count; i++)
        text_printf(&text, "%s%s", i ? separator : "", list->items[i]);
    return text_take(&text);
}

void strings_free(struct strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){0};
}

bool equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool starts_with_any(const char *string, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (starts_with(string, *prefixes))
            return true;
    return false;
}

char *trim(char *string)
{
    while (isspace((unsigned char)*string))
        string++;
    size_t length = strlen(string);
    while (length && isspace((unsigned char)string[length - 1]))
        string[--length] = '\0';
    return string;
}

void text_add_shell_word(struct text *text, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=/.,:@%";
    if (*word && !word[strspn(word, plain)]) {
        text_add(text, word);
        return;
    }
    text_add(text, "'");
    for (; *word; word++) {
        if (*word == '\'')
            text_add(text, "'\\''");
        else
            text_add_bytes(text, word, 1);
    }
    text_add(text, "'");
}
