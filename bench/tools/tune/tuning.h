/* One search and its confirmation, and which of their cases may be advised. */
#ifndef BENCH_TOOLS_TUNE_TUNING_H
#define BENCH_TOOLS_TUNE_TUNING_H

#include "bench/run/driver/trials.h"
#include "bench/verdict/safety/safety.h"

struct tuning {
    const struct config *config;
    struct run search;         /* its first case is the default */
    struct run confirmation;   /* its folder holds the search's, and the hazard checks */
    const char *folder;        /* for settings.sh and its like */
    const char *replay;        /* of a recorded program's model: its replay.yaml; or NULL */
    const struct tuning *twin; /* the model's or the replay's, whose wrong data counts too */
    bool on_program;     /* settings.sh must hold no more than what the program was tried with */
    const char *untried; /* sentences on a switch of MPI-IO that was left out, or NULL */
    double overhead_s;   /* of a launch, beside its passes */
    double cutoff_s;     /* the timeout that the default had last */
    double checking_s;   /* that the search has spent on hazards */
};

struct measurement *tuning_default(const struct tuning *tuning);
/* "io=romio": what a case has otherwise than the default. Interned. */
const char *tuning_name(const struct tuning *tuning, const struct bench_case *is);
/* Whether a job script or the file system can turn the default into the case. */
bool keeps_program(const struct tuning *tuning, const struct bench_case *is, const char *io_used);

/* Adds the settings that make the variant safe. */
struct variant tuning_make_safe(struct tuning *tuning, struct variant variant, const char *io_used);
/* By all that both runs have seen. A case that has yet to run is taken to work. */
struct safety tuning_judge(struct tuning *tuning, const struct bench_case *is);
/* The same, after running the hazards that the judgement lacks. */
struct safety tuning_check(struct tuning *tuning, const struct bench_case *is);
/* Whether the search may build on the case. It checks only in the search's own time, and for
 * all but a winner only in a share of that. */
bool tuning_clears(struct tuning *tuning, const struct bench_case *is, bool is_winner);

#endif
