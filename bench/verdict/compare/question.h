/* What is asked of some cases: which value of these axes is best, or which of two runs. */
#ifndef BENCH_VERDICT_COMPARE_QUESTION_H
#define BENCH_VERDICT_COMPARE_QUESTION_H

#include "bench/case/results/result_list.h"
#include "bench/verdict/caveats/caveats.h"
#include "bench/verdict/safety/safety.h"
#include "kernels/base/map.h"

/* Why a run's cases must not be advised. Each combination of settings is judged once. */
struct refusals {
    struct safety_basis basis;
    struct map places;
    const char **reasons;
};

struct refusals refusals_of(const struct results *run);
void refusals_free(struct refusals *refusals);
/* The reason as a clause, which is NULL if there is none. The caller may set one. */
const char **refusal_of(struct refusals *refusals, const struct result *result);
const char *refusal_clause(const struct safety *safety);

struct question {
    struct axes axes;                /* in which the sides differ; between runs, perhaps none */
    const char *baseline[MOST_AXES]; /* all NULL for the first combination that has partners */
    bool best;                       /* only the fastest tunables of each scenario take part */
    bool between_runs;
    bool other_mpi;            /* so components may differ, where no partner has the same ones */
    double drift;              /* between runs, as a share; below 0 to derive it from the noise */
    struct refusals *refusals; /* or NULL */
};

/* The choices, in the order in which they are made. The others are traits of the program. */
enum axis_kind { FOR_LAUNCH, FOR_PROGRAM, FOR_PLACE, FOR_FILES, NO_CHOICE, AXIS_KINDS };

enum axis_kind axis_kind_of(enum param_id id);
/* Its kinds, as a set of `enum asked`. */
unsigned question_kinds(const struct question *question);
/* Whether its axes have a default, which holds unless something else is advised. */
bool question_has_default(const struct question *question);
bool keeps_default(const struct question *question, const struct result *result);
/* Like case_caveat, and knows of refusals. */
const char *caveat_in(const struct question *question, const struct result *result,
                      enum caveat_id id);

/* "ranks (1, 2), io (ompio, romio)", for a message. Interned. */
const char *describe_axes(const struct result_list *cases, struct param_set axes);
/* Fails with the reason why no two cases of one run pair up. */
int explain_no_pairs(const struct result_list *cases, const struct question *question,
                     struct problem *problem);

#endif
