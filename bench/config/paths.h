/* Paths as users write them: with ~, $VAR, ${VAR} and ${VAR:-default}, and $$ for a dollar sign. */
#ifndef BENCH_CONFIG_PATHS_H
#define BENCH_CONFIG_PATHS_H

#include "kernels/base/text.h"

/* Yields the absolute path, interned. A relative one starts at the current folder, unless it only
 * exists in the folder `beside`, which may be NULL. Fails with STATUS_SKIPPED when a variable or a
 * home folder is lacking, and with STATUS_ERROR when the text is wrong. */
int path_expand(const char *written, const char *beside, const char **path,
                struct problem *problem);

/* Adds an absolute path so that path_expand gives it back. */
void path_add_escaped(struct text *written, const char *path, size_t length);

#endif
