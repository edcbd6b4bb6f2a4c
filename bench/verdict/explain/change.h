/* The verdict on one change to a case, from fresh rounds of both: for tune and explain --try. */
#ifndef BENCH_VERDICT_EXPLAIN_CHANGE_H
#define BENCH_VERDICT_EXPLAIN_CHANGE_H

#include "bench/verdict/compare/verdict.h"

/* NULL if the run has no such case. */
const struct result *find_labelled(const struct results *run, const char *label);
/* `family` is the number of changes that share the error rate. */
struct verdict judge_change(const char *usual_name, const struct result *usual,
                            const char *changed_name, const struct result *changed, int family);
/* The verdict's sentences, and whether so many rounds confirm a gain. Interned. */
const char *describe_trial(const struct verdict *verdict, int rounds);

#endif
