/* A case's explanation, and its forms: prose, CSV, JSON, and a line among a run's answers. */
#ifndef BENCH_VERDICT_EXPLAIN_REPORT_H
#define BENCH_VERDICT_EXPLAIN_REPORT_H

#include "bench/case/results/result_list.h"
#include "bench/verdict/explain/causes.h"

#include <stdio.h>

struct explanation {
    const struct result *result;
    struct evidence evidence;
    struct causes causes;
    const char *difference; /* what it does that its faster `io` partner does not, or NULL */
};

/* Starts zeroed. The caller frees `items`. */
struct explanations {
    struct explanation *items;
    size_t count;
    struct param_set shown; /* the parameters that tell the run's cases apart */
};

/* Up to `most` of the cases that can be explained: first those that lose most time against the
 * fastest case of their kernel and target. The caller frees the list. */
struct result_list most_in_need(const struct result_list *cases, size_t most);

void explanations_add(struct explanations *all, const struct result *result,
                      const struct evidence *evidence);
/* Once all are added. Partners that are not among them are judged by what the folder has. */
void explanations_compare(struct explanations *all, const struct results *run,
                          const char *profiles);

void explanations_print(const struct explanations *all, FILE *out);
void explanations_add_csv(const struct explanations *all, struct text *csv);
void explanations_add_json(const struct explanations *all, struct text *json, const char *key);

/* For the report: of the cases that have been probed, those most in need. */
void explanations_load(const struct results *run, const struct result_list *cases,
                       struct explanations *all);

/* The leading cause of the case most in need, in a few words, or NULL. Interned. */
const char *describe_leading_cause(const struct results *run, const struct result_list *cases);

#endif
