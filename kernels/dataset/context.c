#include "kernels/dataset/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void context_warn(struct kernel_context *context, const char *tag, const char *format, ...)
{
    for (size_t i = 0; i < context->warnings.count; i++)
        if (starts_with(context->warnings.items[i], tag) &&
            context->warnings.items[i][strlen(tag)] == ':')
            return;
    char text[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    strings_printf(&context->warnings, "%s: %s", tag, text);
}
