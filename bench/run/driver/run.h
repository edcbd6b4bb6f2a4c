/* A run: its cases, its folder, and what ends it early. schedule.h takes it through its rounds. */
#ifndef BENCH_RUN_DRIVER_RUN_H
#define BENCH_RUN_DRIVER_RUN_H

#include "bench/case/config/config.h"
#include "bench/case/results/store.h"
#include "bench/run/driver/progress.h"
#include "bench/run/launch/allocation.h"

struct run_options {
    const char *output;         /* NULL for results/NAME-TIME */
    const struct strings *call; /* the command line, for run.yaml */
    const char *made_by;        /* a command that adds cases as it goes, or NULL */
    /* For stop_when_clear: whether these times of a cohort's cases leave nothing in doubt. */
    bool (*is_settled)(const struct estimate *times, size_t count);
    bool keep, silent;
};

/* Starts zeroed. */
struct run {
    struct settings settings; /* shares its lists with the config */
    struct run_options options;
    struct allocation allocation;
    struct case_context context;
    bool *striped; /* for each target */
    struct measurements measurements;
    struct map by_id;

    char id[17];
    struct store store;
    struct node *manifest;
    struct map host_places; /* in the manifest */
    double saved, saving_s;
    int launches;
    struct map described;                /* kinds of launch that have reported their hosts */
    struct warnings *placement_warnings; /* for each of those */
    double started, last_awake, suspended_s;
    double deadline; /* on the clock of clock_now; 0 for none */
    const char *deadline_cause;
    const char *stopped; /* why the run ended early, or NULL */
    struct progress progress;
    /* If the caller lends a mapping, every sample is probed, and its profile is added to the list
     * under the case's id. */
    struct node *profiles;
    bool probes_warmup; /* instead, if there is one, so that the probes slow no sample */
};

/* In the order of use. Call run_free whatever fails. */

/* Finds the allocation, and looks at the targets. */
int run_prepare(struct run *run, const struct settings *settings, struct problem *problem);
/* Adds the config's cases. */
int run_expand(struct run *run, const struct config *config, struct problem *problem);
/* Returns the case's measurement, which may have been added before. It wants the settings' rounds.
 */
struct measurement *run_add(struct run *run, const struct bench_case *added);
/* Makes the folder. `config` is NULL for a run that is `made_by` a command. */
int run_start(struct run *run, const struct config *config, const struct run_options *options,
              struct problem *problem);
/* All of the above, from a run's folder, with the words of --set. Fills in `config`. */
int run_resume(struct run *run, const char *folder, const struct strings *overrides,
               const struct run_options *options, struct config *config, struct problem *problem);
/* Writes summary.csv and run.yaml; unless `now`, only if that has not been done lately. */
void run_save(struct run *run, bool now);
/* Skips the cases that never had their turn, and saves. */
void run_finish(struct run *run);
void run_free(struct run *run);

/* The signal that asked the driver to stop, or 0. */
int run_signal(void);
/* Sets `stopped` when it is time to. */
bool run_must_stop(struct run *run);

/* Gives the case its status, and writes that to the journal. */
void run_settle(struct run *run, struct measurement *measurement, const struct failure *outcome);
/* The folder of the case's target, or "". */
const char *run_target_path(const struct run *run, const struct measurement *measurement);
/* Removes the run's scratch files from the nodes of a launch, or from all if that is NULL. */
void run_clean_up(struct run *run, const struct placement *placement, const char *kept_case);

#endif
