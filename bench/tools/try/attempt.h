/* One run of a command of the user's, to its end or to a limit. None of its processes outlive it.
 */
#ifndef BENCH_TOOLS_TRY_ATTEMPT_H
#define BENCH_TOOLS_TRY_ATTEMPT_H

#include "bench/run/driver/run.h"
#include "bench/run/launch/command_line.h"

/* Without a timeout, a run is given up after this long, and so many times the program's own. */
#define PATIENCE_SECONDS 30.0
#define PATIENCE_FACTOR 4.0

struct program_attempt {
    int launch;
    const char *log; /* within the run's folder; interned */
    struct label start_utc;
    double wall_s;
    bool cut_off; /* at the limit, or by a signal to bench */
    int status;   /* as a shell gives it */
};

/* `input` is its standard input. Fails if the command cannot be started. */
int attempt_run(struct run *run, const struct command_line *line, const struct text *input,
                double limit_s, struct program_attempt *attempt, struct problem *problem);

#endif
