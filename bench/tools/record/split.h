/* How the ranks split an array: as a named decomposition if one fits, and otherwise as a map. */
#ifndef BENCH_TOOLS_RECORD_SPLIT_H
#define BENCH_TOOLS_RECORD_SPLIT_H

#include "bench/tools/record/runs.h"

/* Strings are interned. */
struct split {
    struct shape shape;
    const char *decomp, *imbalance; /* the latter may be NULL */
    const char *remark;             /* for a comment, or NULL */
    int64_t elements;               /* each counted once */
    int root;                       /* the member that has all of such an array */
    bool has_calls;                 /* the map lists each call's box */
    bool joins_calls;               /* a replay has far fewer runs than the program's calls */
    size_t map;                     /* its number from 1, or 0 */
};

/* Starts zeroed, but for the trace. */
struct splitter {
    struct trace *trace;
    struct strings maps; /* the text of each */
    struct map map_places, known_places;
    struct split *known;
    size_t known_count;
};

enum split_option {
    SPLIT_REGULAR_ONLY = 1 << 0, /* fail rather than make a map */
    SPLIT_KEEP_CALLS = 1 << 1,   /* separate calls cost separately, though their runs touch */
};

/* Equal for fields whose transfers are alike. */
uint64_t field_signature(struct trace *trace, const struct field *field);

/* `shape` has the field's elements. Fails also for a map past the limits. */
int split_find(struct splitter *splitter, const struct field *field, const struct shape *shape,
               int members, unsigned options, struct split *split);
/* A row of as many elements as the members have together, with their imbalance. */
struct split split_by_amounts(const int64_t *elements, int members);
const char *split_map_name(size_t number);
void splitter_free(struct splitter *splitter);

#endif
