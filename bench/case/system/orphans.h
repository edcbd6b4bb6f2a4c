/* Ends whatever a user's command leaves behind, in whichever session, also if we are killed. */
#ifndef BENCH_CASE_SYSTEM_ORPHANS_H
#define BENCH_CASE_SYSTEM_ORPHANS_H

#include <stdbool.h>
#include <sys/types.h>

/* From now on, the orphans of the processes that we start become our children. */
void orphans_adopt(void);
/* Gives them `patience_s` to end by themselves, ends the rest, and adopts no more. Meanwhile it
 * calls `goes_on`, unless that is NULL. Returns whether it had to end one that is no daemon. */
bool orphans_end(double patience_s, bool (*goes_on)(void *context), void *context);

/* For process_start, between fork and exec. While we adopt, it forks again, and returns only in the
 * child. The process in between closes `pipe_ends`, and ends all below it if `parent` dies. False
 * if it cannot fork. */
bool orphans_insert_keeper(pid_t parent, const int *pipe_ends, size_t count);

#endif
