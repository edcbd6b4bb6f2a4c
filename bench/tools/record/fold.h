/* Folds what a session read, or what it wrote, into the arrays of a workload. */
#ifndef BENCH_TOOLS_RECORD_FOLD_H
#define BENCH_TOOLS_RECORD_FOLD_H

#include "bench/tools/record/split.h"
#include "kernels/api/spec.h"

/* Something that a replay leaves out, or does in another way. */
struct departure {
    const char *what; /* a literal */
    bool left_out;
    double bytes;
};

struct departures {
    struct departure *items;
    size_t count;
};

void departures_add(struct departures *departures, struct departure departure);

/* Strings are interned. */
struct folded_array {
    const char *first_name, *last_name;
    const char *parameters; /* lines of YAML, without the two counts */
    int64_t variables, records;
    size_t map;
};

struct output {
    const struct session *session;
    enum direction direction;
    const char *parameters; /* the same, for all arrays */
    struct folded_array *arrays;
    size_t array_count;
    int64_t variables;
    double bytes, replay_bytes, seconds, compute_s;
    struct departures departures;

    /* A writer's habits, which later openings may change, so they are not in `parameters`. */
    enum sync sync;
    int64_t redefine, reopenings;
    bool seeks_end;
    /* Of any transfer: a byte in a raw file, or else an index on an unlimited axis. */
    int64_t farthest_start;
};

extern const char *const noted_api_names[];

/* False if the session moved nothing in this direction. */
bool output_fold(struct splitter *splitter, struct session *session, enum direction direction,
                 struct output *output);
void output_free(struct output *output);

#endif
