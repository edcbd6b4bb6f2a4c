/* Tells the rank that crashed in a call from those that were killed while they waited for it. */
#ifndef BENCH_TOOLS_RECORD_PRELOAD_CRASH_H
#define BENCH_TOOLS_RECORD_PRELOAD_CRASH_H

/* Goes in front of the handlers that MPI and the program have so far, which still get their turn.
 */
void crash_watch(void (*listener)(int signal));

#endif
