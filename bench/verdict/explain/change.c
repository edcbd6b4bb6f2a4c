#include "bench/verdict/explain/change.h"

#include "bench/verdict/compare/wording.h"
#include "kernels/base/map.h"

#include <math.h>

const struct result *find_labelled(const struct results *run, const char *label)
{
    for (size_t i = 0; i < run->count; i++)
        if (equal(run->items[i].values[PARAM_LABEL], label))
            return &run->items[i];
    return NULL;
}

struct verdict judge_change(const char *usual_name, const struct result *usual,
                            const char *changed_name, const struct result *changed, int family)
{
    static const struct estimate none;
    bool fails = result_has_failed(changed), usual_fails = result_has_failed(usual);
    /* A case that never had its turn has not failed. */
    if ((!fails && !changed->time.rounds) || (!fails && !usual_fails && !usual->time.rounds))
        return (struct verdict){DECISION_CANNOT_TELL,
                                intern(changed_name),
                                intern(usual_name),
                                {NAN, NAN, NAN, VERDICT_UNCLEAR, NAN},
                                .rounds_advised = LEAST_ROUNDS_FOR_INTERVAL};
    struct verdict verdict = judge_candidate(usual_name, usual_fails ? &none : &usual->time,
                                             changed_name, fails ? &none : &changed->time, family);
    verdict.corrupt = usual->status == STATUS_CORRUPT;
    struct param_set axes =
        params_differing((const char *const *[]){usual->values, changed->values}, 2);
    for (enum caveat_id id = 0; id < CAVEAT_COUNT; id++) {
        const char *detail = case_caveat(changed, id, &axes);
        if (!verdict_weigh(&verdict, id, ON_SETTING, detail, case_caveat(usual, id, &axes)))
            continue;
        verdict_note(&verdict, (struct caveat){id, changed_name, .detail = detail});
        if (caveat_kinds[id].weighs & ON_SETTING)
            verdict_limit(&verdict, caveat_kinds[id].severity);
    }
    return verdict;
}

const char *describe_trial(const struct verdict *verdict, int rounds)
{
    if (verdict->decision != DECISION_USE || !verdict->scenarios)
        return verdict_text(verdict);
    return intern_format("%s Confirmed: the figure is from %d fresh rounds.", verdict_text(verdict),
                         rounds);
}
