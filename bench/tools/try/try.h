/* Runs the user's own program under some settings and under its own, and says whether one is faster
 * and leaves the output as it was. */
#ifndef BENCH_TOOLS_TRY_TRY_H
#define BENCH_TOOLS_TRY_TRY_H

#include "bench/case/config/settings.h"
#include "bench/case/params/variant.h"
#include "bench/case/results/measurement.h"
#include "bench/case/system/process.h"
#include "bench/tools/try/outcome.h"

struct try_request {
    const struct strings *command, *call;
    const char *prepare; /* a shell's command that runs before each run, or NULL */
    const char *output;  /* a new folder; NULL for results/NAME-TIME */
    /* `rounds`, `stop_when_clear`, `precision`, `budget` and `timeout` count. */
    const struct settings *settings;
    /* What to try. Of a variant, only what a job script's variables can set is used. */
    const struct variant *variants;
    size_t variant_count;
    const struct strings *scripts; /* files to source, or NULL */
    /* From tune, which gives the advice itself: the program's replay under the one variant. */
    const struct measurement *replayed;
};

/* Prints its progress and its verdict. EXIT_USAGE if the program never ran. */
enum exit_code try_program(const struct try_request *request, struct try_outcome *outcome,
                           struct problem *problem);

/* Why a job script cannot try this parameter on a program, as a clause; NULL if it can. */
const char *try_obstacle(enum param_id id);

#endif
