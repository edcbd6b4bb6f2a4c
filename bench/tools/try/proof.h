/* The runs of a program under its own settings and the candidates, and what they have shown. */
#ifndef BENCH_TOOLS_TRY_PROOF_H
#define BENCH_TOOLS_TRY_PROOF_H

#include "bench/run/driver/trials.h"
#include "bench/tools/try/candidate.h"
#include "bench/verdict/safety/outcomes.h"

/* Starts zeroed, and then gets its run and the fields up to `input`. */
struct proof {
    struct run run;
    const struct strings *command;
    const char *prepare;
    const struct measurement *replayed; /* as in the request */
    struct candidate *candidates;       /* the first is the program's own */
    size_t count;
    struct text input; /* of each run */

    struct target target; /* where the program writes */
    struct outputs outputs;
    const char *unrecorded;          /* why the time in I/O is not known, as a clause; or NULL */
    struct program_traits traits;    /* by its first run */
    const struct candidate *on_disk; /* of the last run; NULL after --prepare */
    bool last_was_cut_off;
    bool broke_off;             /* the program could not be prepared or started again */
    struct strings trial_files; /* that the program has not written again since a trial did */
    struct strings own_files;
};

/* Runs the rounds, and ends under the program's own settings unless it is interrupted. Fails, with
 * no case in the run, if the program cannot be started. */
int proof_run(struct proof *proof, struct problem *problem);
void proof_free(struct proof *proof);

/* Of the whole command. */
struct estimate wall_estimate(const struct measurement *measurement);

#endif
