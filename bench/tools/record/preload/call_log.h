/* This process's calls to MPI-IO and to the system, with the time between them.
 *
 * A wrapper goes: log_enter, describe the call, log_start, make it, log_return, log_call, and
 * log_leave. It holds the log's lock all that time, but for the call itself. */
#ifndef BENCH_TOOLS_RECORD_PRELOAD_CALL_LOG_H
#define BENCH_TOOLS_RECORD_PRELOAD_CALL_LOG_H

#include "bench/tools/record/preload/repeats.h"

enum log_state { LOG_WAITING, LOG_MPI_STARTS, LOG_RECORDING, LOG_STOPPED };
extern _Atomic enum log_state log_state;

extern _Thread_local struct log_thread {
    bool in_call;    /* whatever comes now is done on behalf of a call that is being noted */
    bool in_mpi;     /* MPI starts or ends, and the files that are opened are not the program's */
    bool in_library; /* HDF5, netCDF or PnetCDF */
    bool met_inside; /* the call has made a collective one through MPI's public interface */
    int64_t began, ended;
} log_thread __attribute__((tls_model("initial-exec")));

int64_t now_ns(void);

/* Launchers and shells inherit the preload too. Only a process of an MPI job is recorded. */
void log_open(int rank, int ranks);
/* The calls end here. The first cause wins. */
void log_stop(const char *why);
/* The process has ended in good order, though more calls may follow. */
void log_finish(void);
/* False in a child that shares our memory, as after vfork. */
bool log_is_own_process(void);

/* False if the call is only to be passed on. */
bool log_enter(void);
/* `call` may be NULL, and `function` too if nobody asks whether it returned. */
void log_start(const struct recorded_call *call, const char *function, int path);
void log_return(void);
/* The first after a log_return gets the call's time. */
void log_call(struct recorded_call call);
/* In place of that: the time was spent on I/O, but by no call that could be made again. */
void log_progress(void);
void log_meeting(int group);
void log_leave(void);

/* Around the outermost call to a library, without the lock. */
void log_enter_library(const char *function, int path);
void log_leave_library(void);
/* Has no effect inside a library, which may only have been probing. */
void log_failure(const char *function, int path, int64_t code, bool loses_data);

/* The slots of paths: a handle's is its own number, and then come these. */
enum {
    PATH_NAMED = CALLS_HANDLES, /* of a call without a handle */
    PATH_RENAMED,
    FIRST_LIBRARY_PATH,
    LIBRARY_PATHS = 1024,
};
void log_path(int slot, const char *absolute);
/* Returns -1 after stopping the log. */
int log_take_handle(void);
void log_free_handle(int handle);

#endif
