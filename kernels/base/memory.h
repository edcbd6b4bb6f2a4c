/* Allocation for bookkeeping. These end the process when memory runs out, so buffers whose size
 * the user chooses use malloc and report a problem instead. */
#ifndef KERNELS_BASE_MEMORY_H
#define KERNELS_BASE_MEMORY_H

#include "kernels/base/problem.h"

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xformat(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

/* Makes room for one more item, zeroed, in an array that only ever grew through this call. */
void *grow_by_one(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Appends a zeroed item to `items`, which holds `count`, and yields its address. */
#define APPEND(items, count) \
    ((items) = grow_by_one(items, count, sizeof(__typeof__(*(items)))), &(items)[(count)++])

#endif
