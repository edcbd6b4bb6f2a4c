/* Counts what reaches the file system. The executable defines the C library's read, write and lock
 * functions, so every library calls those, and they pass each call on to the next definition: a
 * user's preloaded library, or the C library. Nothing here is collective. */
#ifndef BENCH_RUN_WORKER_SYSCALLS_H
#define BENCH_RUN_WORKER_SYSCALLS_H

#include <stdbool.h>
#include <stdint.h>

/* This process's, on the data files. */
struct syscall_counts {
    int64_t calls, bytes; /* reads and writes */
    int64_t locks;        /* taken */
    double seconds;       /* in those, in part from samples; INFINITY if unseen */
    double sync_s;        /* in syncs */
    double last_moved;    /* when data last moved, on the clock of clock_now; or 0 */
};

/* The data files are the file at `path`, or those in the folder at `path`. NULL for none. */
void syscalls_choose_files(const char *path);
void syscalls_reset(void);
/* Since the reset. Safe in a signal handler, as is the next. */
struct syscall_counts syscalls_counted(void);
enum call_kind { MOVES_DATA, TAKES_LOCK, SYNCS, ONLY_WAITS };

struct seen_call {
    enum call_kind kind;
    int fd;
    bool writes, queued;
    int64_t offset; /* below 0 if the call names none */
    int64_t bytes;
};

struct syscall_watcher {
    void (*before)(void);
    void (*after)(const struct seen_call *call);
};

/* Tells `watcher` of this thread's calls on the data files, until it is set to NULL. */
void syscalls_watch(const struct syscall_watcher *watcher);

/* Whether `function` is one of those that the executable defines in the C library's place. */
bool syscalls_is_wrapper(const char *function);

#endif
