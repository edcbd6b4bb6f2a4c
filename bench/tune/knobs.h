/* The settings that `bench tune` tries. A knob offers alternatives to the best case so far. */
#ifndef BENCH_TUNE_KNOBS_H
#define BENCH_TUNE_KNOBS_H

#include "bench/driver/variant.h"

struct turning {
    struct run *run;
    const struct config *config;
    const struct measurement *best;
    struct variant base; /* of `best` */
    struct spec spec;    /* likewise */
    struct measurements offers;
};

struct knob {
    const char *name;
    void (*offer)(struct turning *turning);
};

/* The kinds of access under each io and fcoll component. These are tried first, all at once. */
extern const struct knob knob_route;
/* In the order of their usual effect. Ends with a zeroed entry. */
extern const struct knob knobs[];

#endif
