/* The parameters of a case. Their table is params.def. */
#ifndef BENCH_CASE_PARAMS_PARAMS_H
#define BENCH_CASE_PARAMS_PARAMS_H

#include "kernels/base/text.h"

#include <stdio.h>

enum param_id {
#define PARAM(id, ...) PARAM_##id,
#include "bench/case/params/params.def"
#undef PARAM
    PARAM_COUNT
};

enum param_flag {
    PARAM_TUNABLE = 1,   /* how the work is done; without it, part of the workload */
    PARAM_MAPPING = 2,   /* written "key=value;key=value", see mapping.h */
    PARAM_LAUNCH = 4,    /* cases share a launch only if they agree in it */
    PARAM_STRIPING = 8,  /* applies only on Lustre */
    PARAM_ARRAY = 16,    /* each array of a workload has its own */
    PARAM_APPENDED = 32, /* its CSV column comes last, so that older ones keep their places */
};

struct spec;
struct param;

/* Stores `text` in the parameter's field of a spec, and adds its one spelling to `canonical`. */
typedef int param_parser(const struct param *param, const char *text, void *field,
                         struct text *canonical, struct problem *problem);

struct param {
    bool (*applies)(const struct spec *spec);
    const char *where; /* the same in words */
    const char *name;
    const char *default_value; /* "" when it follows from other parameters */
    const char *values;        /* read it with param_accepted */
    const char *help;
    unsigned flags;
    param_parser *parse;
    size_t offset; /* in struct spec */
    const char *const *choices;
    long least, most;
    const char *const *(*list)(void); /* for `values` that come from a registry */
};

extern const struct param params[PARAM_COUNT];

/* Returns the id, or -1. */
int param_find(const char *name);
/* The values that it accepts, in words. */
const char *param_accepted(const struct param *param);
/* What follows "map:" in a decomposition. NULL for any other value, and for NULL. */
const char *param_map(enum param_id id, const char *value);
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

/* Whether the case's kernel, or the API of a kernel that has files, has any of these flags. */
bool kernel_has(const struct spec *spec, unsigned flags);
bool api_has(const struct spec *spec, unsigned flags);

void params_print_help(FILE *out);
/* docs/parameters.md */
int params_print_page(FILE *out);

#endif
