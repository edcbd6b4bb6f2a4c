#include "kernels/base/problem.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *const status_names[] = {
    [STATUS_OK] = "ok",           [STATUS_SKIPPED] = "skipped", [STATUS_IMPOSSIBLE] = "skipped",
    [STATUS_ERROR] = "error",     [STATUS_CRASH] = "crash",     [STATUS_TIMEOUT] = "timeout",
    [STATUS_CORRUPT] = "corrupt", [STATUS_LEAK] = "leak",
};

/* A cut in the middle of a character would make the result files invalid UTF-8. */
static void drop_cut_character(char *text, size_t capacity)
{
    size_t end = strlen(text);
    if (end < capacity - 1)
        return;
    while (end > 0 && ((unsigned char)text[end - 1] & 0xC0) == 0x80)
        end--;
    if (end > 0 && (unsigned char)text[end - 1] >= 0xC0)
        end--;
    text[end] = '\0';
}

void problem_set(struct problem *problem, enum status status, const char *format, ...)
{
    if (problem->status != STATUS_OK)
        return;
    problem->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
    drop_cut_character(problem->text, sizeof problem->text);
}

void problem_prefix(struct problem *problem, const char *format, ...)
{
    struct problem cause = *problem;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
    size_t used = strlen(problem->text);
    size_t length = strnlen(cause.text, sizeof problem->text - 1 - used);
    memcpy(problem->text + used, cause.text, length);
    problem->text[used + length] = '\0';
    drop_cut_character(problem->text, sizeof problem->text);
}

const char *status_name(enum status status)
{
    return status_names[status];
}

bool status_from_name(const char *name, enum status *status)
{
    for (size_t i = 0; i < sizeof status_names / sizeof *status_names; i++) {
        if (strcmp(name, status_names[i]) == 0) {
            *status = (enum status)i;
            return true;
        }
    }
    return false;
}

bool status_is_skip(enum status status)
{
    return status == STATUS_SKIPPED || status == STATUS_IMPOSSIBLE;
}

bool status_is_failure(enum status status)
{
    return status != STATUS_OK && !status_is_skip(status);
}
