/* What the probes of `bench explain` saw in one pass. Its size is fixed, however many ranks and
 * calls there were. It travels as an event, and is stored as a YAML mapping with the same keys. */
#ifndef BENCH_CASE_PROTOCOL_PROFILE_H
#define BENCH_CASE_PROTOCOL_PROFILE_H

#include "bench/case/protocol/event.h"
#include "bench/case/yaml/document.h"

enum activity {
    ACTIVITY_CALLS, /* reads and writes of the data files */
    ACTIVITY_LOCKS,
    ACTIVITY_WAITING, /* for other ranks */
    ACTIVITY_EXCHANGE,
    ACTIVITY_CODEC,
    ACTIVITY_METADATA,
    ACTIVITY_LIBRARY,
    ACTIVITY_SYNC,
    ACTIVITY_COUNT
};

extern const char *const activity_names[ACTIVITY_COUNT];

enum {
    SIZE_CLASSES = 32, /* class n has the calls of 2^n bytes up to twice that */
    TIMELINE_RANKS = 24,
    TIMELINE_STEPS = 96,
};

#define STRAGGLER_FACTOR 3.0 /* ranks that take turns at one file differ by up to 2 */

struct profile {
    double seconds;
    double spent[ACTIVITY_COUNT]; /* the mean over the ranks */
    /* What the pass was waiting for: each moment counts for what the working ranks did in it, and
     * as waiting only if none worked. Like `spent`, it adds up to `seconds`. */
    double blamed[ACTIVITY_COUNT];

    /* Over all ranks. */
    double calls[SIZE_CLASSES], call_bytes[SIZE_CLASSES], call_s[SIZE_CLASSES];
    double writes, locks;
    double jumps;                    /* calls that did not start where the rank's last one ended */
    double misaligned, misaligned_s; /* calls of a block or more that start inside a block */

    double block_bytes;
    double most_rank_bytes; /* that one rank moved */

    /* The rank that worked longest on the data, and the median of those that moved at least half
     * as much. `peer_s` is below 0 without such ranks. Of several stragglers, it is the first. */
    double busiest_rank, busiest_s, peer_s;
    double stragglers; /* the ranks that worked nearly as long, and far longer than the peers */
    char busiest_host[72];

    /* Where most of the library's own computing was, and what share of that. */
    char function[128];
    double function_share;

    /* For some of the ranks, one after the other: a digit for the activity in each step. */
    char timeline[TIMELINE_RANKS * TIMELINE_STEPS + 1];
    double timeline_ranks[TIMELINE_RANKS];
};

struct node *profile_to_node(const struct profile *profile);
/* False if the node is no whole profile. */
bool profile_from_node(const struct node *node, struct profile *profile);

void profile_send(const struct profile *profile);
struct node *profile_node_of_event(const struct event *event);

#endif
