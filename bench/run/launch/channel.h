/* The driver's end of a running launch: sends the order, and sorts output into events and log. */
#ifndef BENCH_RUN_LAUNCH_CHANNEL_H
#define BENCH_RUN_LAUNCH_CHANNEL_H

#include "bench/case/mpi/selection.h"
#include "bench/case/protocol/event.h"
#include "bench/case/system/process.h"
#include "bench/run/launch/command_line.h"
#include "bench/run/launch/slurm.h"

#include <stdio.h>

struct channel {
    struct process process;
    struct text unsent, unread;
    size_t sent, read;
    size_t asked_for; /* of `unsent`, by rank 0 */
    bool ends_input;  /* once all is sent */
    bool closed;
    struct components_seen seen;
    struct task_end task_end;
    bool keep_chatter; /* the user asked for verbose output too */
    FILE *log;
    size_t logged;
    struct strings environment; /* the launcher's */
    struct text command;        /* as a shell would take it */
    struct text recent;         /* the log since channel_mark */
};

enum channel_news { CHANNEL_EVENT, CHANNEL_QUIET, CHANNEL_CLOSED };

/* Takes over `input`. Call channel_free also after a failure. */
int channel_open(struct channel *channel, const struct command_line *line, struct text *input,
                 const char *log_path, struct problem *problem);
/* Waits a moment for the next event, which is valid until the next call. Answers pings. */
enum channel_news channel_next(struct channel *channel, struct event *event);
/* Adds a line of our own to the log, and starts `recent` afresh. */
void channel_mark(struct channel *channel, const char *format, ...) PRINTF_LIKE(2);
/* Ends the launcher if it still runs, and logs its last words. */
void channel_close(struct channel *channel);
/* The line of `recent` that most likely says what went wrong. */
void channel_explain(const struct channel *channel, struct text *explanation);
/* What in the environment explains the failure in `recent`. Interned, or NULL. */
const char *channel_find_cause(const struct channel *channel);
void channel_free(struct channel *channel);

#endif
