/* The parameter table. It drives configs, --set, validation, CSV columns, help and the reference.
 */
#ifndef BENCH_CASE_PARAMS_H
#define BENCH_CASE_PARAMS_H

#include "kernels/base/text.h"

/* The order of the CSV columns, and of nesting in the matrix: the last varies fastest. */
enum param_id {
    PARAM_KERNEL,
    PARAM_API,
    PARAM_RANKS,
    PARAM_SHAPE,
    PARAM_SCALING,
    PARAM_DTYPE,
    PARAM_DECOMP,
    PARAM_VARIABLES,
    PARAM_GROUPS,
    PARAM_RECORDS,
    PARAM_PATTERN,
    PARAM_SOURCE,
    PARAM_SYNC,
    PARAM_CACHE,
    PARAM_TARGET,
    PARAM_ITERATIONS,
    PARAM_WRITE_RANKS,
    PARAM_WRITE_DECOMP,
    PARAM_TO_DECOMP,
    PARAM_CHURN_READ,
    PARAM_QUANTIZE,
    PARAM_NODES,
    PARAM_RANKS_PER_NODE,
    PARAM_LABEL,
    PARAM_ACCESS,
    PARAM_STEPS,
    PARAM_LAYOUT,
    PARAM_CHUNK,
    PARAM_FILTER,
    PARAM_SHUFFLE,
    PARAM_FILES,
    PARAM_FILL,
    PARAM_ALIGNMENT,
    PARAM_COLLECTIVE_METADATA,
    PARAM_NONBLOCKING,
    PARAM_EXCHANGE,
    PARAM_STRIPE_COUNT,
    PARAM_STRIPE_SIZE,
    PARAM_BIND,
    PARAM_IO,
    PARAM_PML,
    PARAM_FCOLL,
    PARAM_BTL,
    PARAM_HINTS,
    PARAM_MCA,
    PARAM_ENV,
    PARAM_COUNT
};

enum param_flag {
    PARAM_TUNABLE = 1,  /* how the work is done; without it, part of the workload */
    PARAM_MAPPING = 2,  /* written "key=value;key=value", see mapping.h */
    PARAM_LAUNCH = 4,   /* cases share a launch only if they agree in it */
    PARAM_STRIPING = 8, /* applies only on Lustre */
};

struct spec;
struct param;

/* Stores `text` in the parameter's field of a spec, and adds its one spelling to `canonical`. */
typedef int param_parser(const struct param *param, const char *text, void *field,
                         struct text *canonical, struct problem *problem);

struct param {
    const char *name;
    const char *default_value; /* the default; "" when it follows from other parameters */
    const char *values;        /* what is accepted, for help */
    const char *help;
    unsigned flags;
    param_parser *parse;
    size_t offset; /* in struct spec */
    const char *const *choices;
    long least, most;
    bool (*applies)(const struct spec *spec); /* NULL: always */
    const char *where;                        /* the same in words */
};

extern const struct param params[PARAM_COUNT];

/* Returns the id, or -1. */
int param_find(const char *name);
/* Whether an empty value is a choice (no hints), rather than "does not apply". */
bool empty_is_a_value(enum param_id id);

/* Checks one value, and yields its one spelling, interned: "OMPIO" gives "ompio", "1e5 x 3e4"
 * gives "100000x30000". `max` stays `max`; ranges such as 1..max are the matrix's business.
 * The message names the value and what is accepted, but not the key or the place. */
int param_canonical(enum param_id id, const char *text, const char **canonical,
                    struct problem *problem);
/* The same, and stores the value in its field of `spec`. `canonical` may be NULL. */
int param_store(enum param_id id, const char *text, struct spec *spec, const char **canonical,
                struct problem *problem);

#endif
