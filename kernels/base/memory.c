#include "kernels/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *required(void *memory)
{
    if (!memory) {
        fputs("bench: out of memory\n", stderr);
        _Exit(1);
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return required(calloc(count ? count : 1, size));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return required(NULL);
    return required(realloc(memory, bytes ? bytes : 1));
}

char *xstrdup(const char *text)
{
    return required(strdup(text));
}

char *xformat(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return required(length < 0 ? NULL : text);
}

void *grow_by_one(void *items, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it needs no field of its own. */
    if (!items || (count & (count - 1)) == 0)
        items = xrealloc(items, count ? 2 * count : 1, size);
    memset((char *)items + count * size, 0, size);
    return items;
}
