/* Each case over many runs, and the runs in which it changed. */
#ifndef BENCH_VERDICT_HISTORY_HISTORY_H
#define BENCH_VERDICT_HISTORY_HISTORY_H

#include "bench/verdict/compare/gate.h"
#include "bench/verdict/history/series.h"

enum change {
    CHANGE_NONE,
    CHANGE_SLOWER,
    CHANGE_FASTER,
    CHANGE_FAILED,
    CHANGE_FIXED,
    CHANGE_COUNT
};

struct history_run {
    const struct results *results;
    const struct result_list *cases;
    size_t index;            /* its place in the caller's arrays */
    const char *started_utc; /* "" when not known */
};

/* One case in one run. */
struct history_entry {
    const struct result *result;
    size_t run;
    enum change status_change; /* failed or fixed, against the last run that ran it, if any */
    enum change speed_change;  /* slower or faster: a new level starts here */
    double shift;              /* then the new level's speed-up over the old, */
    size_t found_in;           /* and the run that proved it: this one or a later one */
    const struct point *point; /* NULL without times */
};

/* One case, in the order of the runs that have it. */
struct track {
    struct history_entry *entries;
    size_t count;
    struct series series;
};

/* What the newest run has shown. */
struct night {
    size_t changes[CHANGE_COUNT], skipped;
    size_t young;        /* cases with too few earlier runs to judge their speed */
    size_t still_slower; /* since an earlier run */
    size_t failing;      /* newly or not */
    size_t absent;       /* cases that the run before had */
    size_t first_run;    /* in which one of the changes began */
};

/* Starts zeroed. The runs stay the caller's. */
struct history {
    struct history_run *runs; /* oldest first */
    size_t run_count;
    struct track *tracks;
    size_t count;
    struct night newest;
};

/* Orders the runs by their start, or keeps their order if one of them does not say. */
void history_make(const struct results *runs, const struct result_list *cases, size_t count,
                  struct history *history);
void history_free(struct history *history);
/* The gates judge the newest run. */
void history_add_checks(const struct history *history, const struct gates *gates,
                        struct checks *checks);
const char *folder_of(const struct history *history, size_t run);

/* A change of status comes before one of speed. */
enum change entry_change(const struct history_entry *entry);
const char *change_name(enum change change);
/* The case's last entry before this one that was not skipped, or NULL. */
const struct history_entry *entry_before(const struct track *track,
                                         const struct history_entry *entry);

/* Whether it is skipped, and was ok the time before. */
bool entry_is_new_skip(const struct track *track, const struct history_entry *entry);
/* The case's entry in the newest run, or NULL. */
const struct history_entry *newest_entry(const struct history *history, const struct track *track);

#endif
