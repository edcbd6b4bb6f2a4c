#include "kernels/base/warning.h"

#include "kernels/base/memory.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A figure is a percentage, a factor, "3 of 8" or a size. Warnings are stored as text, so this also
 * ranks those from before a --resume. One without a figure holds without qualification. */
double warning_severity(const char *warning)
{
    static const char *const sizes[] = {" B", " KiB", " MiB", " GiB", " TiB"};
    /* The less of a sample is used, the worse. */
    bool inverse = starts_with(warning, WARN_WINDOW ":");
    for (char *at = strpbrk(warning, "0123456789"); at; at = strpbrk(at, "0123456789")) {
        double figure = strtod(at, &at);
        if (*at == '%' || starts_with(at, " times"))
            return inverse ? -figure : figure;
        if (starts_with(at, " of ") && isdigit((unsigned char)at[4]))
            return figure / strtod(at + 4, NULL);
        for (size_t power = 0; !inverse && power < COUNT_OF(sizes); power++)
            if (starts_with(at, sizes[power]))
                return ldexp(figure, 10 * (int)power);
    }
    return inverse ? -INFINITY : INFINITY;
}

void warnings_add(struct strings *warnings, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *separator = text; (separator = strstr(separator, WARNING_SEPARATOR));)
        *separator = ',';
    size_t tag = strcspn(text, ":") + 1;
    for (char **old = warnings->items; old && *old; old++) {
        if (strncmp(*old, text, tag) != 0)
            continue;
        if (warning_severity(text) > warning_severity(*old)) {
            free(*old);
            *old = xstrdup(text);
        }
        return;
    }
    strings_add(warnings, text);
}

size_t warning_tag_length(const char *warning)
{
    size_t length = strspn(warning, "abcdefghijklmnopqrstuvwxyz ");
    return warning[length] == ':' ? length : 0;
}

const char *warning_explanation(const char *warning)
{
    const char *text = warning + warning_tag_length(warning) + 1;
    return text + (*text == ' ');
}

/* An explanation in an edited or older file may itself hold the separator. */
static const char *end_of_warning(const char *at)
{
    for (const char *end; (end = strstr(at, WARNING_SEPARATOR));)
        if (warning_tag_length(at = end + strlen(WARNING_SEPARATOR)))
            return end;
    return at + strlen(at);
}

void warnings_split(const char *cell, struct strings *warnings)
{
    while (*cell) {
        const char *end = end_of_warning(cell);
        if (warning_tag_length(cell))
            strings_printf(warnings, "%.*s", (int)(end - cell), cell);
        cell = *end ? end + strlen(WARNING_SEPARATOR) : end;
    }
}
