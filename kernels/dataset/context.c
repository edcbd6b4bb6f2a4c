#include "kernels/dataset/context.h"

#include "kernels/dataset/sample.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const stage_names[STAGE_COUNT] = {"open_s", "transfer_s", "sync_s", "close_s"};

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

int context_pattern(struct kernel_context *context, const struct spec *spec,
                    const struct shape *shape, struct pattern *pattern)
{
    *pattern = (struct pattern){.spec = spec->pattern,
                                .dtype = spec->dtype,
                                .shape = *shape,
                                .seed = context->seed,
                                .tolerance = quantize_tolerance(&spec->quantize)};
    if (spec->pattern.sample && sample_load(context, spec->filter.codec != NULL, pattern))
        return -1;
    context->weak |= pattern_is_weak(pattern);
    return 0;
}

void context_pattern_free(struct pattern *pattern)
{
    free(pattern->sample);
    pattern->sample = NULL;
}
