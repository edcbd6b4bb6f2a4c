/* Each case over many runs, and the runs in which it changed. */
#ifndef BENCH_VERDICT_HISTORY_HISTORY_H
#define BENCH_VERDICT_HISTORY_HISTORY_H

#include "bench/case/results/result_list.h"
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
struct entry {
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
    struct entry *entries;
    size_t count;
    struct series series;
};

/* Starts zeroed. The runs stay the caller's. */
struct history {
    struct history_run *runs; /* oldest first */
    size_t run_count;
    struct track *tracks;
    size_t count;
};

/* Orders the runs by their start, or keeps their order if one of them does not say. */
void history_make(const struct results *runs, const struct result_list *cases, size_t count,
                  struct history *history);
void history_free(struct history *history);

/* A change of status comes before one of speed. */
enum change entry_change(const struct entry *entry);
const char *change_name(enum change change);
/* The case's last entry before this one that was not skipped, or NULL. */
const struct entry *entry_before(const struct track *track, const struct entry *entry);

/* Whether it is skipped, and was ok the time before. */
bool entry_is_new_skip(const struct track *track, const struct entry *entry);
/* The entry at which the case's present level of speed began, or NULL if it has had but one. */
const struct entry *track_last_shift(const struct track *track);

/* Shifts that follow each other, and the factor by which they lengthen the time together. */
struct slide {
    const struct entry *first, *last; /* NULL without shifts */
    double slowdown;
};

/* The case's latest slide. One ends when it has passed `limit`, a share, or is made up for. */
struct slide track_slide(const struct track *track, double limit);
/* The case's entry in the newest run, or NULL. */
const struct entry *newest_entry(const struct history *history, const struct track *track);

#endif
