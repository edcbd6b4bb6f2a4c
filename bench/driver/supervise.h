/* One launch: some cases that share ranks, placement and environment, in one MPI job. */
#ifndef BENCH_DRIVER_SUPERVISE_H
#define BENCH_DRIVER_SUPERVISE_H

#include "bench/driver/run.h"
#include "bench/launch/channel.h"

/* Where a launch was when it ended. */
enum launch_stage { LAUNCH_STARTING, LAUNCH_IN_CASE, LAUNCH_BETWEEN_CASES, LAUNCH_FINALIZING };

struct launch {
    struct run *run;
    struct measurement **cases;
    size_t count; /* launch_run may lower it */
    bool recheck; /* only to see whether it fails: no samples, and no round is counted */

    /* The outcome. */
    size_t finished; /* cases that have had their turn */
    enum launch_stage stage;
    struct problem failure;
    bool lost_contact; /* an event or an answer was lost, which is no fault of the case */

    /* Shared by launch.c and events.c. */
    int number;
    size_t events;    /* numbered ones so far */
    struct spec spec; /* of the first case */
    struct placement placement;
    struct channel channel;
    struct strings *warnings; /* about the placement */
    char phase[16];
    double allowed_s;
    int nodes, first_node_ranks;
    struct problem verdict;
    bool cause_known;
    size_t failed_task; /* from 1; past the last for MPI_Finalize; 0 before the first */
};

/* Runs the cases in order until one fails, and cleans up after a launch that does not end well.
 * Records the cases that finish; what the failure means is for the caller to decide. */
void launch_run(struct launch *launch);
/* Writes the launch's last output to a log, and returns its path within the run's folder. */
const char *launch_save_log(const struct launch *launch, const struct measurement *measurement,
                            const struct problem *outcome);
void launch_free(struct launch *launch);

/* The parameters that cases must share to run in one launch. The caller frees it. */
char *launch_key(const struct measurement *measurement);

/* events.c */
void launch_handle(struct launch *launch, const struct event *event);
/* Notes what Open MPI selected for the present case. Fails if that is not what was asked for. */
int launch_note_components(struct launch *launch, struct measurement *measurement,
                           struct problem *problem);

#endif
