/* What a figure or a verdict must not be read without. Their table is caveats.def. */
#ifndef BENCH_VERDICT_CAVEATS_CAVEATS_H
#define BENCH_VERDICT_CAVEATS_CAVEATS_H

#include "bench/case/params/param_set.h"
#include "bench/case/results/reader.h"

enum caveat_id {
#define CAVEAT(id, ...) CAVEAT_##id,
#include "bench/verdict/caveats/caveats.def"
#undef CAVEAT
    CAVEAT_COUNT
};

/* What a caveat does to a value that has it. */
enum severity {
    SEVERITY_NOTE,  /* nothing: it is only told */
    SEVERITY_DOUBT, /* its time may mislead, so it ranks behind the values without */
    SEVERITY_TRADE, /* it gives something up, so its speed is told as a trade */
    SEVERITY_VOID,  /* it is never advised */
};

/* The kinds of question. One may be of several kinds. */
enum asked {
    ON_SETTING = 1, /* a choice other than the target */
    ON_NETWORK = 2, /* pml or btl */
    ON_TARGET = 4,
    ON_TRAIT = 8, /* what describes the program, such as its shape */
    ON_RUNS = 16, /* two runs */
    ON_PLAN = 32,
    ON_CHOICE = ON_SETTING | ON_TARGET,
    ON_AXIS = ON_CHOICE | ON_TRAIT,
};

struct caveat_kind {
    const char *tag;
    enum severity severity;
    unsigned weighs;  /* the questions in which it counts against the side that has it */
    unsigned narrows; /* those whose scope it is: cases with and without it are not pooled */
    /* NULL if the case is free of it, else the detail for the sentence, interned. `axes` are those
     * of the question, or NULL. Without this function, whoever decides adds the caveat. */
    const char *(*detect)(const struct result *result, const struct param_set *axes);
    const char *sentence; /* a clause; %s stands for the detail */
};

extern const struct caveat_kind caveat_kinds[CAVEAT_COUNT];

/* The detail, as `detect` gives it. */
const char *case_caveat(const struct result *result, enum caveat_id id,
                        const struct param_set *axes);
/* Its sentence with the detail, without a capital or a full stop. Interned. */
const char *caveat_clause(enum caveat_id id, const char *detail);
const char *severity_name(enum severity severity);
/* Whether bench compressed the case's files; a source is the user's. */
bool is_filtered(const struct result *result);

#endif
