/* The calls of a recorded command, which may have started several MPI jobs. The nth has its calls
 * in job-N/calls, but one of them may have been moved up to calls. */
#ifndef BENCH_TOOLS_RECORD_JOBS_H
#define BENCH_TOOLS_RECORD_JOBS_H

#include "kernels/replay/reader.h"

/* Of the job with that number, from 1, before any has been moved up. Interned. */
const char *job_folder(const char *folder, size_t number);
/* The folders that hold a job's calls, in the order in which they started. */
struct strings jobs_list(const char *folder);

/* The first and the last function may be NULL. `job` counts from 0. */
struct call_visitor {
    void (*rank_begins)(void *state, size_t job);
    void (*call)(void *state, const struct call_reader *reader);
    void (*rank_ends)(void *state, const struct call_reader *reader, size_t job);
    void *state;
};

/* Goes through the ranks that have left calls, in order. */
int jobs_visit(const struct strings *jobs, struct call_visitor visitor, struct problem *problem);

/* The part of an opened file's path that the program gave. */
const char *name_as_given(const struct recorded_handle *handle);

#endif
