/* The values in the arrays. Each is a function of the seed, the variable and its global position,
 * so any rank can make or check any part.
 *
 * Record r is the array moved r indices along the first axis. One buffer with a few more rows thus
 * holds every record, and nothing is generated while the clock runs. */
#ifndef KERNELS_MODEL_PATTERN_H
#define KERNELS_MODEL_PATTERN_H

#include "kernels/model/box.h"
#include "kernels/model/dtype.h"

struct pattern_spec {
    const struct generator *generator;
    double low, high;   /* of `uniform`; both are the value of `constant` */
    const char *sample; /* FILE:VARIABLE of `sample`, interned; else NULL */
};

struct pattern {
    struct pattern_spec spec;
    enum dtype dtype;
    struct shape shape; /* the whole array */
    uint64_t seed;
    double tolerance;   /* the relative error that checks allow */
    bool whole_records; /* record r is moved by r times the first axis: the sample has them all */
    struct shape sample_shape;
    char *sample; /* see dataset/sample.h */
};

/* Elements that follow each other in the whole array. */
struct stretch {
    int64_t variable;
    uint64_t key;     /* from the seed and the variable */
    int64_t position; /* of the first, in row-major order */
    int64_t count;    /* at most STRETCH_BYTES' worth */
};

enum { STRETCH_BYTES = 8192 }; /* stays in the first-level cache */

struct generator {
    const char *name;
    bool by_rows; /* a stretch must stay within one row */
    void (*fill)(const struct pattern *pattern, const struct stretch *stretch, void *values);
    /* An optional short cut for checking. False decides nothing: the stretch is then compared. */
    bool (*matches)(const struct pattern *pattern, const struct stretch *stretch,
                    const void *values);
    bool (*is_weak)(const struct pattern *pattern); /* NULL: never */
};

/* One record of one variable. */
struct instance {
    int64_t variable;
    int64_t record;
};

int pattern_parse(const char *text, struct pattern_spec *spec, struct text *canonical,
                  struct problem *problem);
/* STATUS_IMPOSSIBLE when the type cannot hold the values. */
int pattern_fits(const struct pattern_spec *spec, enum dtype dtype, struct problem *problem);
bool pattern_is_random(const struct pattern_spec *spec);
/* Whether a lost or misplaced block could pass the check. */
bool pattern_is_weak(const struct pattern *pattern);
/* Whether a box of this shape holds some of the sample twice. */
bool sample_repeats_in(const struct pattern *pattern, const struct shape *shape);

void pattern_fill(const struct pattern *pattern, struct instance instance, const struct box *box,
                  void *values);
/* STATUS_CORRUPT, with the first wrong index and both values. */
int pattern_check(const struct pattern *pattern, struct instance instance, const struct box *box,
                  const void *values, struct problem *problem);

/* The same for values that are known otherwise. Both buffers hold `box`. */
int values_check(enum dtype dtype, const struct box *box, const void *expected, const void *found,
                 struct problem *problem);

#endif
