/* Asking about a user's file once, and surviving a file that crashes the library. */
#ifndef KERNELS_DATAFILE_ANSWER_H
#define KERNELS_DATAFILE_ANSWER_H

#include "kernels/base/text.h"

struct file_answer {
    bool known;
    struct problem problem;
    struct text bytes;
};

typedef void question(const void *subject, struct text *bytes, struct problem *problem);

/* The place for what `topic` yields for `name`, which may be NULL, in the file as it is now. It
 * lives as long as the process. */
struct file_answer *answer_for(const char *topic, const char *path, const char *name);

/* Unless the answer is known, asks in a child process. An MPI process must not fork and asks
 * directly: the driver has been through the file before it. */
void answer_obtain(struct file_answer *answer, question *ask, const void *subject);

#endif
