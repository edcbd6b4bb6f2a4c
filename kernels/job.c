#include "kernels/job.h"

#include "kernels/array/sample.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const stage_names[STAGE_COUNT] = {"open_s", "transfer_s", "sync_s", "close_s"};

void job_warn(struct job *job, const char *tag, const char *format, ...)
{
    for (size_t i = 0; i < job->warnings.count; i++)
        if (starts_with(job->warnings.items[i], tag) && job->warnings.items[i][strlen(tag)] == ':')
            return;
    char text[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    strings_printf(&job->warnings, "%s: %s", tag, text);
}

int job_pattern(struct job *job, const struct spec *spec, const struct shape *shape,
                struct pattern *pattern)
{
    *pattern = (struct pattern){.spec = spec->pattern,
                                .dtype = spec->dtype,
                                .shape = *shape,
                                .seed = job->seed,
                                .tolerance = quantize_tolerance(&spec->quantize)};
    if (spec->pattern.sample && sample_load(job, spec->filter.codec != NULL, pattern))
        return -1;
    job->weak |= pattern_is_weak(pattern);
    return 0;
}

void job_pattern_free(struct pattern *pattern)
{
    free(pattern->sample);
    pattern->sample = NULL;
}
