/* A config or a workload that writes what a user's own file holds. */
#ifndef BENCH_TOOLS_IMPORT_IMPORT_H
#define BENCH_TOOLS_IMPORT_IMPORT_H

#include "kernels/base/text.h"

/* Mirrors the variable that is `named`. When that is NULL, `operand` is FILE:VARIABLE, or a file
 * whose fullest variable is taken. */
int import_config(const char *operand, const char *named, struct text *yaml,
                  struct problem *problem);
/* Mirrors every variable of the file, as a workload. */
int import_workload(const char *file, struct text *yaml, struct problem *problem);

#endif
