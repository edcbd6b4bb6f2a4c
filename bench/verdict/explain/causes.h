/* The rules that turn evidence into findings. docs/speed-up.md says what each means. */
#ifndef BENCH_VERDICT_EXPLAIN_CAUSES_H
#define BENCH_VERDICT_EXPLAIN_CAUSES_H

#include "bench/verdict/explain/evidence.h"

/* Those that bring about others come first, and lead where the shares are equal. */
enum cause_tag {
    CAUSE_STRAGGLER,
    CAUSE_SYNC_EACH_RECORD,
    CAUSE_REOPEN,
    CAUSE_REDEFINE,
    CAUSE_STRIDE,
    CAUSE_CHUNK_OVERREAD,
    CAUSE_SHARED_CHUNKS,
    CAUSE_INDEPENDENT,
    CAUSE_SMALL_CALLS,
    CAUSE_AMPLIFICATION,
    CAUSE_LOCKS,
    CAUSE_FEW_WRITERS,
    CAUSE_MISALIGNED,
    CAUSE_LIBRARY_CPU,
    CAUSE_EXCHANGE,
    CAUSE_CODEC,
    CAUSE_METADATA,
    CAUSE_COORDINATES,
    CAUSE_SYNC,
    CAUSE_AT_THE_LIMIT,
    CAUSE_COUNT
};

struct cause {
    enum cause_tag tag;
    double share;         /* of the case's time; those of related causes overlap */
    const char *evidence; /* a sentence without its full stop */
};

/* The largest share first. */
struct causes {
    struct cause items[CAUSE_COUNT];
    int count;
    const char *doubt;  /* if there are none, why: a sentence without its full stop */
    const char *unseen; /* a cause that the evidence cannot rule out, likewise; or NULL */
};

const char *cause_name(enum cause_tag tag);

struct causes find_causes(const struct evidence *evidence);

/* "131,072 writes of 256 B", for the calls in the size classes below `end`. Interned. */
const char *describe_calls(const struct profile *profile, int end);

#endif
