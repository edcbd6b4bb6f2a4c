/* The hazard check: runs the hazards under settings that are about to be advised, and under those
 * that they would replace. bench/verdict/safety says which are wanted, and what the outcomes mean.
 */
#ifndef BENCH_TOOLS_CHECK_CHECK_H
#define BENCH_TOOLS_CHECK_CHECK_H

#include "bench/run/driver/trials.h"
#include "bench/verdict/safety/safety.h"

/* What all the checks of one command may add to its time. */
#define CHECK_SECONDS 10.0
/* For the winner of tune or try, whose minutes of work an unfinished check would waste. */
#define WINNER_CHECK_SECONDS 60.0

/* Runs what the judgement lacks in FOLDER/hazards-N, adds the outcomes to the basis's manifest and
 * to FOLDER/run.yaml, and judges again. It takes its time off `*seconds_left`. If it cannot finish,
 * it says why on standard error, and the proposal stays unchecked and is marked as unfinished. */
struct safety check_proposal(const struct safety_basis *basis, const struct proposal *proposal,
                             double *seconds_left);

/* Adds the cases of a run under way that have had their turn. */
void check_add_witnesses(struct safety_basis *basis, const struct run *run);

/* The run's settings, made fit for hazards. */
struct settings hazard_settings(const struct settings *given);
/* Two, if the run has shared the target among nodes. */
int hazard_nodes(const struct node *manifest, const char *target);
/* Runs a set of hazards under the variant's settings, in as few launches as their failures allow.
 * `trials` gets the measurement of each, or NULL. */
void run_hazards(struct run *run, struct variant variant, unsigned set,
                 const struct measurement *trials[HAZARD_COUNT]);
/* Whether the trial says something about the libraries: it ran, and neither the launcher nor the
 * target nor the clock was what ended it. */
bool hazard_has_outcome(const struct measurement *trial);
/* Of one that has. A crash or a hang that did not come again alone counts too. */
enum status hazard_status(const struct measurement *trial);

#endif
