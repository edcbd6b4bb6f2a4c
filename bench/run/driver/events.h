/* What the events of a launch do to its measurements. A launch is one MPI job, of cases that share
 * ranks, placement and environment. */
#ifndef BENCH_RUN_DRIVER_EVENTS_H
#define BENCH_RUN_DRIVER_EVENTS_H

#include "bench/run/driver/run.h"
#include "bench/run/launch/channel.h"

/* Where a launch was when it ended. */
enum launch_stage { LAUNCH_STARTING, LAUNCH_IN_CASE, LAUNCH_BETWEEN_CASES, LAUNCH_FINALIZING };

struct launch {
    struct run *run;
    struct measurement **cases;
    size_t count; /* may be lowered at the start */
    bool recheck; /* only to see whether it fails: no samples, and no round is counted */

    /* The outcome. */
    size_t finished; /* cases that have had their turn */
    enum launch_stage stage;
    struct failure failure;
    bool lost_contact; /* an event or an answer was lost, which is no fault of the case */

    int number;
    size_t events;    /* numbered ones so far */
    struct spec spec; /* of the first case */
    struct placement placement;
    struct channel channel;
    struct event_pieces pieces;
    struct warnings *warnings; /* about the placement */
    enum phase phase;
    double allowed_s;
    int nodes, first_node_ranks;
    bool progressive_layout; /* of the present case's file */
    struct failure verdict;
    bool cause_known;
    size_t failed_task; /* from 1; past the last for MPI_Finalize; 0 before the first */
};

void launch_handle(struct launch *launch, struct event *event);
/* Notes what MPI selected for the present case. Fails if that is not what was asked for. */
int launch_note_components(struct launch *launch, struct measurement *measurement,
                           struct problem *problem);
/* Writes the launch's last output to a log, and returns its path within the run's folder. */
const char *launch_save_log(const struct launch *launch, const struct measurement *measurement,
                            const struct failure *outcome);

#endif
