/* Compressor, level, shuffle and chunk depend on each other, so they are chosen together. */
#ifndef BENCH_VERDICT_COMPARE_COMPRESSION_H
#define BENCH_VERDICT_COMPARE_COMPRESSION_H

#include "bench/case/results/result_list.h"
#include "bench/case/stats/contrast.h"

/* One of them is above 0. */
struct compression_goal {
    double ratio;   /* the fastest that reaches it */
    double seconds; /* the smallest that takes no longer */
};

/* For the writes that differ only in those four. */
struct compression_choice {
    const char *scenario;        /* what tells it from the run's others; may be empty */
    const struct result *chosen; /* the nearest to the goal, if none meets it */
    bool meets_goal;
    const struct result *rival;  /* for a ratio: the next fastest that reaches it, or NULL */
    struct contrast lead;        /* over that */
    size_t candidates, left_out; /* the latter failed, or may not be advised */
};

struct compression_choices {
    struct compression_goal goal;
    struct compression_choice *items; /* the caller frees them */
    size_t count;
};

/* Sets all but the goal. Fails if no compressed write worked. */
int choose_compression(const struct results *run, const struct result_list *cases,
                       struct compression_choices *choices, struct problem *problem);
void compression_print(const struct compression_choices *choices, FILE *out);
void compression_add_members(const struct compression_choices *choices, struct text *json);

#endif
