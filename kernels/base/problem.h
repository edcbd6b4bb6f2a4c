/* The one error type. Functions that can fail return 0, or -1 after describing the cause here. */
#ifndef KERNELS_BASE_PROBLEM_H
#define KERNELS_BASE_PROBLEM_H

#include <stdbool.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum status {
    STATUS_OK,
    STATUS_SKIPPED,    /* for want of something on this machine */
    STATUS_IMPOSSIBLE, /* cannot exist on any machine; users see "skipped" */
    STATUS_ERROR,
    STATUS_CRASH,
    STATUS_TIMEOUT,
    STATUS_CORRUPT,
    STATUS_LEAK,
};

/* Starts zeroed. The first cause wins: later ones are usually its consequences. */
struct problem {
    enum status status;
    char text[1024];
};

void problem_set(struct problem *problem, enum status status, const char *format, ...)
    PRINTF_LIKE(3);

/* Puts a place, such as "file:line: ", before the cause. */
void problem_prefix(struct problem *problem, const char *format, ...) PRINTF_LIKE(2);

#define FAIL_AS(problem, status, ...) (problem_set(problem, status, __VA_ARGS__), -1)
#define FAIL(problem, ...) FAIL_AS(problem, STATUS_ERROR, __VA_ARGS__)

/* The word in the `status` column. */
const char *status_name(enum status status);
bool status_from_name(const char *name, enum status *status);
bool status_is_skip(enum status status);
bool status_is_failure(enum status status);

#endif
