/* Which files are the program's own, and their names. */
#ifndef BENCH_TOOLS_RECORD_PRELOAD_OWN_FILES_H
#define BENCH_TOOLS_RECORD_PRELOAD_OWN_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* Resolves the folder but not the last name, which may be absent or a link that is to be removed.
 * `folder` is a descriptor or AT_FDCWD. False if there is no such name. */
bool path_make_absolute(int folder, const char *path, char absolute[PATH_MAX]);
bool path_of_descriptor(int fd, char absolute[PATH_MAX]);
/* For the flags of an opening. */
int64_t name_flags(const char *absolute, const char *given);

/* The size of a regular file, FOUND_ABSENT, or for anything else FOUND_UNKNOWN. */
int64_t path_found(const char *absolute);

/* False for the system's files, for code that is loaded, and for a profiler's log. */
bool path_is_own(const char *absolute, bool writing);
/* False for MPI, and for what lies beneath it. */
bool caller_is_program(const void *caller);

#endif
