#include "kernels/dataset/context.h"

#include "kernels/base/warning.h"

#include <stdarg.h>
#include <stdio.h>

void context_warn(struct kernel_context *context, const char *tag, const char *format, ...)
{
    char text[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    warnings_add(&context->warnings, "%s: %s", tag, text);
}
