/* For the commands that decide what to run as they go, such as tune, shrink, explain and doctor.
 * A trial is a case of such a run:
 *
 *     struct settings settings = trial_settings(given, 600);
 *     struct run run = {0};
 *     if (trials_start(&run, &settings, "doctor", folder, call, problem) == 0) {
 *         const struct measurement *trial = trial_add(&run, &variant, rounds);
 *         trials_finish(&run);
 *     }
 *     run_free(&run);
 *
 * run_execute measures what has been added so far, for a command that wants to look before it adds
 * more. `run.settings` may change between two such calls. */
#ifndef BENCH_RUN_DRIVER_TRIALS_H
#define BENCH_RUN_DRIVER_TRIALS_H

#include "bench/case/params/variant.h"
#include "bench/run/driver/schedule.h"

/* `given`, with every sample verified, exactly the rounds that are asked for, and this budget
 * unless it has one. */
struct settings trial_settings(const struct settings *given, double usual_budget_s);
/* PARENT/KIND-1, or the next such folder that is free. Interned. */
const char *trials_folder(const char *parent, const char *kind);
/* Makes the folder of a run that shows no progress; results/NAME-TIME if `folder` is NULL.
 * `settings` is NULL after run_prepare, for a command that looks at its cases first. */
int trials_start(struct run *run, const struct settings *settings, const char *command,
                 const char *folder, const struct strings *call, struct problem *problem);
/* The variant's measurement, which now wants at least so many rounds in all. A variant that was
 * added before gives the same one. NULL if there can be no such case. */
struct measurement *trial_add(struct run *run, const struct variant *variant, int rounds);
/* Moves the time at which the run must stop, and lets one go on that had stopped for the old. */
void trials_set_deadline(struct run *run, double deadline);
/* Measures what is still wanted, and saves the run. */
void trials_finish(struct run *run);

/* Removes the scratch files of the trials in and below `folder`, which a killed command leaves.
 * Trials that are still running keep theirs. Returns how many runs it has cleaned up after. */
size_t trials_clean_up(const char *folder);

int variant_resolve(const struct run *run, const struct variant *variant,
                    struct bench_case *resolved, struct problem *problem);
/* A config of these settings and this one case, with only its own target and no budget. */
struct node *case_config(const struct settings *settings, const struct bench_case *only);
void case_write_config(const struct settings *settings, const struct bench_case *only,
                       struct text *yaml);

#endif
