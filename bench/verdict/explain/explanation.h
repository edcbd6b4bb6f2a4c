/* Why a case takes its time, and what to change. */
#ifndef BENCH_VERDICT_EXPLAIN_EXPLANATION_H
#define BENCH_VERDICT_EXPLAIN_EXPLANATION_H

#include "bench/case/results/result_list.h"
#include "bench/verdict/compare/verdict.h"
#include "bench/verdict/explain/remedies.h"
#include "bench/verdict/safety/safety.h"

enum { MOST_REMEDIES = 3, MOST_PRESCRIPTIONS = 2 * MOST_REMEDIES };

/* A remedy for one case, with what is known of it. Strings are interned. */
struct prescription {
    struct remedy remedy;     /* with the settings that make it safe */
    enum clearance clearance; /* a refused one is told of, but not offered */
    const char *check;        /* sentences on its safety, or NULL */
    const char *trial;        /* those on its gain, or NULL if it was not tried */
    enum decision decision;   /* if it was */
    struct contrast gain;
};

/* For one cause, the most promising first. */
struct prescriptions {
    struct prescription items[MOST_PRESCRIPTIONS];
    int count;
};

struct explanation {
    const struct result *result;
    struct evidence evidence;
    struct causes causes;
    struct prescriptions remedies[CAUSE_COUNT]; /* in the order of the causes */
    const char *difference; /* what it does that its faster `io` partner does not, or NULL */
    bool is_negligible;     /* too short to gain anything worth having, so it gets no remedies */
};

/* Starts zeroed. The caller frees `items`. */
struct explanations {
    struct explanation *items;
    size_t count;
    struct param_set shown; /* the parameters that tell the run's cases apart */
};

/* Up to `most` of the cases that can be explained: first those that lose most time against the
 * fastest case of their kernel and target. Negligible ones are left out, unless `most` is SIZE_MAX
 * or there is no other. The caller frees the list. */
struct result_list most_in_need(const struct result_list *cases, size_t most);

/* A case that the user has `named` gets remedies however short it is. */
void explanations_add(struct explanations *all, const struct result *result,
                      const struct evidence *evidence, bool named);
/* Once all are added. Partners that are not among them are judged by what the folder has. */
void explanations_compare(struct explanations *all, const struct results *run,
                          const char *profiles);
/* Chooses the remedies afresh, by the run's cases and hazard checks and by the trials that the
 * folder `profiles` has. Each such run holds a case labelled with its id, and its remedies
 * labelled with their settings. */
void explanations_prescribe(struct explanations *all, const struct results *run,
                            const char *profiles);
/* What a job that follows the remedy sets, beside what the case has. */
struct proposal remedy_proposal(const struct result *result, const struct remedy *remedy);

void explanations_add_csv(const struct explanations *all, struct text *csv);
void explanations_add_json(const struct explanations *all, struct text *json, const char *key);

/* For the report: of the cases that have been probed, those most in need. */
void explanations_load(const struct results *run, const struct result_list *cases,
                       struct explanations *all);

/* The leading cause of the case most in need, in a few words, or NULL. Interned. */
const char *describe_leading_cause(const struct results *run, const struct result_list *cases);

#endif
