/* Picking one word from a list, with a helpful message when it is not there. */
#ifndef KERNELS_BASE_CHOICE_H
#define KERNELS_BASE_CHOICE_H

#include "kernels/base/problem.h"

/* `names` ends with NULL. Returns the one that `word` probably misspells, or NULL. */
const char *closest_name(const char *word, const char *const *names);

/* Returns the index of `word` in `names`, ignoring case. Otherwise fails with
 * "unknown WHAT 'word'; did you mean 'x'? Accepted: x, y". */
int choose(const char *what, const char *word, const char *const *names, struct problem *problem);

#endif
