#ifndef BENCH_VERDICT_REPORT_LOG_EXCERPT_H
#define BENCH_VERDICT_REPORT_LOG_EXCERPT_H

#include "kernels/base/problem.h"

#include <stddef.h>

/* About `most` bytes from the start and the end of a run's log, without secrets, which an earlier
 * release left plain. Interned, or NULL with a clause in `problem`. */
const char *log_excerpt(const char *folder, const char *log, size_t most, struct problem *problem);

#endif
