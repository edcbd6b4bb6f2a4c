/* Paths as users write them: with ~, $VAR, ${VAR} and ${VAR:-default}, and $$ for a dollar sign. */
#ifndef BENCH_CASE_CONFIG_PATHS_H
#define BENCH_CASE_CONFIG_PATHS_H

#include "kernels/base/text.h"

/* Yields the absolute path, interned. A relative one starts at the current folder, or at `beside`,
 * which may be NULL, if a file is only there or `beside_first`. Fails with STATUS_SKIPPED when a
 * variable or a home folder is lacking, and with STATUS_ERROR when the text is wrong. */
int path_find(const char *written, const char *beside, bool beside_first, const char **path,
              struct problem *problem);
bool path_is_file(const char *path);

/* What path_find turns back into this absolute path. */
const char *path_escaped(const char *path);
/* Both are interned. The folder is NULL for a path without one, and the name lacks its suffix. */
const char *path_folder(const char *path);
const char *path_base_name(const char *path);

#endif
