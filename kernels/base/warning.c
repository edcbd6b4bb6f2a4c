#include "kernels/base/warning.h"

#include "kernels/base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATOR "; "

void warnings_add(struct warnings *warnings, const char *tag, double figure, const char *format,
                  ...)
{
    struct warning *warning = (struct warning *)warnings_find(warnings, tag);
    if (warning && figure <= warning->figure)
        return;
    warning = warning ? warning : APPEND(warnings->items, warnings->count);
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    free(warning->text);
    *warning = (struct warning){.text = text_take(&text), .figure = figure};
    snprintf(warning->tag, sizeof warning->tag, "%s", tag);
    for (char *separator = warning->text; (separator = strstr(separator, SEPARATOR));)
        *separator = ',';
}

void warnings_extend(struct warnings *warnings, const struct warnings *more)
{
    for (size_t i = 0; i < more->count; i++)
        warnings_add(warnings, more->items[i].tag, more->items[i].figure, "%s",
                     more->items[i].text);
}

const struct warning *warnings_find(const struct warnings *warnings, const char *tag)
{
    for (size_t i = 0; i < warnings->count; i++)
        if (equal(warnings->items[i].tag, tag))
            return &warnings->items[i];
    return NULL;
}

void warnings_free(struct warnings *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        free(warnings->items[i].text);
    free(warnings->items);
    *warnings = (struct warnings){0};
}

char *warnings_to_cell(const struct warnings *warnings)
{
    struct text cell = {0};
    for (size_t i = 0; i < warnings->count; i++)
        text_printf(&cell, "%s%s: %s", i ? SEPARATOR : "", warnings->items[i].tag,
                    warnings->items[i].text);
    return text_take(&cell);
}

/* A cell has no place for the figure. It is the text's first percentage, factor, "3 of 8" or size.
 */
static double stored_figure(const char *tag, const char *text)
{
    static const char *const sizes[] = {" B", " KiB", " MiB", " GiB", " TiB"};
    /* The less of a sample is used, the worse. */
    bool inverse = equal(tag, WARN_WINDOW);
    for (char *at = strpbrk(text, "0123456789"); at; at = strpbrk(at, "0123456789")) {
        double figure = strtod(at, &at);
        if (*at == '%' || starts_with(at, " times"))
            return inverse ? -figure : figure;
        if (starts_with(at, " of ") && isdigit((unsigned char)at[4]))
            return figure / strtod(at + 4, NULL);
        for (size_t power = 0; !inverse && power < COUNT_OF(sizes); power++)
            if (starts_with(at, sizes[power]))
                return ldexp(figure, 10 * (int)power);
    }
    return inverse ? -NO_FIGURE : NO_FIGURE;
}

/* 0 for a text that starts with no tag. */
static size_t tag_length(const char *entry)
{
    size_t length = strspn(entry, "abcdefghijklmnopqrstuvwxyz ");
    return entry[length] == ':' ? length : 0;
}

void warnings_from_cell(struct warnings *warnings, const char *cell, const char *dropped)
{
    char *copy = xstrdup(cell);
    for (char *entry = copy, *next; entry; entry = next) {
        /* A text in an edited or older file may itself hold the separator. */
        next = entry;
        while ((next = strstr(next, SEPARATOR)) && !tag_length(next += strlen(SEPARATOR)))
            ;
        if (next)
            *(next - strlen(SEPARATOR)) = '\0';
        size_t length = tag_length(entry);
        if (!length)
            continue;
        entry[length] = '\0';
        const char *text = trim(entry + length + 1);
        if (!dropped || !equal(entry, dropped))
            warnings_add(warnings, entry, stored_figure(entry, text), "%s", text);
    }
    free(copy);
}
