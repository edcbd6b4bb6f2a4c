/* What the driver asks of one launch. It reaches rank 0 on standard input. */
#ifndef BENCH_CASE_PROTOCOL_ORDER_H
#define BENCH_CASE_PROTOCOL_ORDER_H

#include "bench/case/config/settings.h"
#include "bench/case/params/params.h"

#include <stdint.h>

struct task {
    const char *id;
    const char *const *values; /* PARAM_COUNT of them */
    const char *folder;        /* of the target; "" for none */
    int samples_done;          /* in this round, by a launch that was cut short */
    const char *from_folder;   /* of from_target; NULL or "" for none */
};

enum probed_passes { PROBE_NONE, PROBE_SAMPLES, PROBE_FIRST_WARMUP };

struct order {
    int launch;
    int warmup, repetitions;
    enum verify verify;
    bool keep;
    bool describe;            /* report the hosts and the bindings */
    enum probed_passes probe; /* send a profile of these */
    int64_t seed;
    double timeout_s; /* 0: by the bytes */
    struct task *tasks;
    size_t count;
};

/* The encoding starts with the length of the rest, in this many decimal digits. */
enum { ORDER_LENGTH_DIGITS = 12 };
/* Hydra gives up when the pipe to rank 0 is full, so rank 0 asks for each piece after the first. */
enum { ORDER_PIECE_BYTES = 32768 };

void order_encode(const struct order *order, struct text *bytes);
/* Takes what follows the length. The order points into `bytes`, and its tasks' workloads become
 * known to this process. */
int order_decode(const char *bytes, size_t length, struct order *order, struct problem *problem);
void order_free_decoded(struct order *order);

#endif
