/* How far a mount's file locks reach. */
#ifndef BENCH_VERDICT_SAFETY_LOCKS_H
#define BENCH_VERDICT_SAFETY_LOCKS_H

enum lock_reach { LOCKS_EVERYWHERE, LOCKS_ON_ONE_NODE, LOCKS_NOWHERE };

struct lock_mode {
    const char *option; /* of the mount; NULL if it has none about locks */
    enum lock_reach reach;
    const char *meaning; /* a sentence */
};

/* Both are as in /proc/mounts, or NULL. */
const struct lock_mode *lock_mode_of(const char *type, const char *options);

#endif
