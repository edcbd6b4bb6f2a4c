/* What may make a case faster. The table in remedies.def drives explain, tune and the report. */
#ifndef BENCH_VERDICT_EXPLAIN_REMEDIES_H
#define BENCH_VERDICT_EXPLAIN_REMEDIES_H

#include "bench/case/params/variant.h"
#include "bench/verdict/explain/causes.h"

enum applier { BY_JOB_SCRIPT, BY_FILE_SYSTEM, BY_PROGRAM };

/* The steps of tune's search, in the order of their usual effect. */
enum tune_step {
    NOT_SEARCHED,
    STEP_COMPONENTS,
    STEP_STRIPE_COUNT,
    STEP_CHUNKS,
    STEP_AGGREGATORS,
    STEP_BUFFERS,
    STEP_SWITCHES,
    STEP_STRIPE_SIZE,
    STEP_ALIGNMENT,
    STEP_METADATA,
    STEP_COUNT
};

/* A row of the table, with its values for one case. Strings are interned. */
struct remedy {
    const char *settings; /* words for --set, separated by spaces */
    const char *action;   /* what to do: a sentence without its full stop */
    enum applier applied_by;
    const char *gives_up; /* completes "It gives up ...", or is NULL */
    enum tune_step step;
};

/* The caller frees `items`. */
struct remedies {
    struct remedy *items;
    size_t count;
};

/* Those that apply to the case and change it, the most promising first. A replay gets only those
 * that need no change to its program. */
struct remedies remedies_for_cause(const struct evidence *evidence, enum cause_tag cause);
struct remedies remedies_for_step(const struct evidence *evidence, enum tune_step step);
/* The row by which tune makes this change to a program, without `settings`; or a zeroed one. */
struct remedy remedy_of_change(enum param_id id, const char *value);

struct variant variant_with_remedy(struct variant variant, const struct remedy *remedy);
/* "job script", "file system" or "program". */
const char *applier_name(enum applier applier);
const char *tune_step_name(enum tune_step step);

#endif
