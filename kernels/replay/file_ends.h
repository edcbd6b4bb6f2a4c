/* A collective or nonblocking read does not tell that it met the end of its file. This works that
 * out for files that are opened only for reading. */
#ifndef KERNELS_REPLAY_FILE_ENDS_H
#define KERNELS_REPLAY_FILE_ENDS_H

#include "kernels/base/map.h"
#include "kernels/replay/reader.h"

/* Starts zeroed. Only a group's first member has looked at a file, so give it the ranks in order.
 */
struct file_ends {
    struct map places;
    int64_t *sizes, of_handle[CALLS_HANDLES]; /* negative where it is not known */
    size_t count;
};

/* After each call that opens. */
void file_ends_note(struct file_ends *ends, const struct call_reader *reader);
/* As call_reader_moved, without what lay beyond the end. */
int64_t file_ends_moved(const struct file_ends *ends, const struct call_reader *reader);
void file_ends_free(struct file_ends *ends);

#endif
