/* Whole-file operations, with messages that name the path. */
#ifndef KERNELS_BASE_FILES_H
#define KERNELS_BASE_FILES_H

#include "kernels/base/text.h"

/* Appends the file to `contents`. Fails when it has more than `limit` bytes. */
int read_file(const char *path, size_t limit, struct text *contents, struct problem *problem);
/* Readers see the old contents or the new, however the process ends. A link, a device or a pipe is
 * written through instead, and stays what it is. A read-only file is refused. */
int replace_file(const char *path, const struct text *contents, struct problem *problem);
/* Like mkdir -p. */
int make_folders(const char *path, struct problem *problem);
/* Safe in a signal handler. Leaves errno set when it returns false. */
bool write_fully(int fd, const void *bytes, size_t length);

#endif
