/* The rules that need no run. A race may pass any number of tries, so these hold whatever the check
 * finds. */
#ifndef BENCH_VERDICT_SAFETY_RULES_H
#define BENCH_VERDICT_SAFETY_RULES_H

#include "bench/case/params/params.h"
#include "bench/case/yaml/document.h"

/* Settings on one target of a run. */
struct situation {
    const struct node *manifest;
    const char *target;
    const char *const *values;
    const char *io; /* "ompio" or "romio": the one that they run on */
};

/* An entry of `hints` or `mca` without which other settings are unsafe. */
struct companion {
    enum param_id param;
    const char *key, *value;
    const char *danger; /* a sentence, interned */
};

/* The value that the settings give an MCA variable by any route, or NULL. */
const char *mca_value(const char *const *values, const char *name);
bool selects_two_phase(const char *const *values);
/* One that the settings lack. Its key is NULL if they need none. */
struct companion missing_companion(const struct situation *situation);

#endif
