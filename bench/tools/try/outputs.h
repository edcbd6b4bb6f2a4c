/* Sets the output of trials against that of the program under its own settings, part by part. */
#ifndef BENCH_TOOLS_TRY_OUTPUTS_H
#define BENCH_TOOLS_TRY_OUTPUTS_H

#include "bench/tools/try/fingerprints.h"

/* What the runs have shown so far. Starts zeroed. */
struct outputs {
    struct known_part *parts;
    size_t count;
    struct map places;
    struct strings first_files;
    struct map by_name, by_pattern; /* places among those */
    int own_runs, trial_runs;
    bool incomplete; /* some ranks' files are not known */
};

/* The parts that some run of one trial had otherwise than the first run. Starts zeroed; the caller
 * frees the items. */
struct changed_parts {
    bool *items;
    size_t count;
    int own_runs_before; /* its last run */
};

/* Comes before the next two. It gives a file whose name has other digits in each run, such as the
 * time, the name of its counterpart in the first run. */
void outputs_match_names(struct outputs *outputs, struct fingerprints *prints);
void outputs_add_own(struct outputs *outputs, const struct fingerprints *prints);
void outputs_add_trial(struct outputs *outputs, const struct fingerprints *prints,
                       struct changed_parts *changed);
void outputs_free(struct outputs *outputs);

enum output_result { OUTPUT_UNKNOWN, OUTPUT_SAME, OUTPUT_DIFFERS, OUTPUT_VARIES };

/* Its strings are interned clauses, or NULL where there is nothing to say. */
struct output_verdict {
    enum output_result result;
    int64_t bytes, compared_bytes;
    size_t files, variables;   /* that were compared */
    const char *differences;   /* "out.nc differs in 2 of 14 variables: T and U" */
    const char *varying;       /* the parts that change from run to run, as a list */
    const char *unreadable;    /* and those that were gone or could not be read */
    const char *appended;      /* files that grow, or that the program restarts from */
    bool depends_on_last_run;  /* those are the bulk of the output, or more than text */
    const char *written_over;  /* files in which a lost write would leave the last run's values */
    const char *left_by_trial; /* those that did keep a trial's values */
};

/* `changed` is NULL for the program's own settings. */
struct output_verdict outputs_judge(const struct outputs *outputs,
                                    const struct changed_parts *changed);
/* The `output` column. */
const char *output_name(enum output_result result);

#endif
