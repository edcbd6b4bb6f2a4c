/* The files that stand for the program's. Their names are numbers in the case's own folder: nothing
 * of a recorded path is used, but that it has a colon. */
#ifndef KERNELS_REPLAY_SCRATCH_FILES_H
#define KERNELS_REPLAY_SCRATCH_FILES_H

#include "kernels/dataset/context.h"
#include "kernels/replay/index.h"

#include <limits.h>

/* Files are made and verified in windows of this size, which are dealt to the ranks. */
enum { WINDOW_BYTES = 4 << 20 };

struct scratch_path {
    char text[PATH_MAX + 32];
};

/* Numbers from the index's file_count on stand for what is kept of removed files, in that order. */
struct scratch_path scratch_file_path(const struct kernel_context *context,
                                      const struct replay_index *index, size_t file);
/* The same on all ranks, and for a whole family. */
int window_owner(const struct kernel_context *context, const struct indexed_file *file,
                 int64_t window);
bool windows_are_dealt(const struct kernel_context *context, const struct indexed_file *file);

/* Collective. Leaves what the program found: the files that it changes, or those that it does not.
 */
int scratch_files_reset(struct kernel_context *context, const struct replay_index *index,
                        bool changed);
/* Collective. Takes the files that the program found out of the page cache. */
int scratch_files_evict(struct kernel_context *context, const struct replay_index *index);
/* The bytes that a file takes on the target, at most. */
int64_t scratch_file_bytes(const struct indexed_file *file);

#endif
