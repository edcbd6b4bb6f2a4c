/* Which remedies a case is offered: those of the table, less what is unsafe or has failed. */
#include "bench/verdict/explain/explanation.h"

#include "bench/verdict/explain/change.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The run, and what `explain --try` has added to it. */
struct case_history {
    const struct results *run;
    struct safety_basis basis;
};

struct proposal remedy_proposal(const struct result *result, const struct remedy *remedy)
{
    struct variant changed;
    memcpy(changed.given, result->values, sizeof changed.given);
    changed = variant_with_remedy(changed, remedy);
    if (equal(changed.given[PARAM_IO], "romio"))
        changed.given[PARAM_FCOLL] = NULL;
    return proposal_of(changed.given, result->values);
}

static void add_companions(const struct safety_basis *basis, const struct result *result,
                           struct remedy *remedy)
{
    struct strings had = {0}, needed = {0};
    struct variant changed;
    memcpy(changed.given, remedy_proposal(result, remedy).values, sizeof changed.given);
    single_settings(changed.given, &had);
    single_settings(safety_with_companions(basis, changed, result->summary.text[METRIC_IO]).given,
                    &needed);
    for (size_t i = 0; i < needed.count; i++)
        if (!strings_contain(&had, needed.items[i]))
            remedy->settings = intern_format("%s %s", remedy->settings, needed.items[i]);
    strings_free(&had);
    strings_free(&needed);
}

/* The case that the run already has of a proposal, or NULL. */
static const struct result *find_in_run(const struct results *run, const struct proposal *proposal)
{
    for (const struct result *each = run->items; each < run->items + run->count; each++) {
        bool same = true;
        for (int id = 0; same && id < PARAM_COUNT; id++)
            same = equal(each->values[id], proposal->values[id]) ||
                   (!empty_is_a_value(id) && (!*each->values[id] || !*proposal->values[id]));
        if (same)
            return each;
    }
    return NULL;
}

static void judge_trial(const struct results *trials, const struct result *usual,
                        const struct result *changed, struct prescription *prescription)
{
    struct verdict verdict = judge_change("the default", usual, prescription->remedy.settings,
                                          changed, (int)trials->count - 1);
    prescription->gain = verdict.contrast;
    prescription->decision = verdict.decision;
    prescription->trial = describe_trial(&verdict, changed->time.rounds);
}

static struct prescription prescribe(const struct case_history *history,
                                     const struct result *result, struct remedy remedy)
{
    add_companions(&history->basis, result, &remedy);
    struct proposal proposal = remedy_proposal(result, &remedy);
    struct safety safety = safety_judge(&history->basis, &proposal);
    struct prescription prescription = {remedy, safety.clearance, safety.sentence,
                                        .gain = {.speedup = NAN, .low = NAN, .high = NAN}};
    const struct result *latest = find_in_run(history->run, &proposal);
    for (size_t i = 0; i < history->basis.trial_count; i++) {
        const struct result *usual = find_labelled(&history->basis.trials[i], result->id),
                            *changed = find_labelled(&history->basis.trials[i], remedy.settings);
        if (usual && changed) {
            judge_trial(&history->basis.trials[i], usual, changed, &prescription);
            latest = latest && result_has_failed(latest) ? latest : changed;
        }
    }
    if (latest && result_has_failed(latest) && safety.clearance != CLEARANCE_REFUSED) {
        prescription.clearance = CLEARANCE_REFUSED;
        prescription.check = intern_format("It failed on this case (%s).", result_outcome(latest));
    } else if (latest && !prescription.trial && safety.clearance != CLEARANCE_REFUSED &&
               contrast_estimates(&result->time, &latest->time, NULL).verdict == VERDICT_SLOWER) {
        prescription.clearance = CLEARANCE_REFUSED;
        prescription.check = intern("It was slower in this run.");
    }
    return prescription;
}

static struct prescriptions prescribe_for(const struct case_history *history,
                                          const struct explanation *each, enum cause_tag cause)
{
    struct prescriptions chosen = {0};
    struct remedies remedies = remedies_for_cause(&each->evidence, cause);
    int offered = 0;
    for (size_t i = 0;
         i < remedies.count && offered < MOST_REMEDIES && chosen.count < MOST_PRESCRIPTIONS; i++) {
        chosen.items[chosen.count] = prescribe(history, each->result, remedies.items[i]);
        offered += chosen.items[chosen.count++].clearance != CLEARANCE_REFUSED;
    }
    free(remedies.items);
    return chosen;
}

void explanations_prescribe(struct explanations *all, const struct results *run,
                            const char *profiles)
{
    struct case_history history = {run, .basis = safety_basis_of(run)};
    history.basis.check_command = "bench explain";
    if (!equal(profiles, profile_folder(run)))
        safety_basis_add_trials(&history.basis, profiles);
    for (struct explanation *each = all->items; each < all->items + all->count; each++)
        for (int i = 0; !each->is_negligible && i < each->causes.count; i++)
            each->remedies[i] = prescribe_for(&history, each, each->causes.items[i].tag);
    safety_basis_free(&history.basis);
}
