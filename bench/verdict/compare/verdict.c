#include "bench/verdict/compare/verdict.h"

#include "kernels/base/map.h"

#include <math.h>
#include <string.h>

enum { MOST_ROUNDS_WORTH_RUNNING = 100, FIRST_ROUNDS_ADVISED = 12 };

void verdict_advise_rounds(struct verdict *verdict, struct log_mean rival, struct log_mean leader,
                           const struct allowance *allowance, double needed)
{
    if (isnan(verdict->contrast.low)) {
        verdict->rounds_advised = FIRST_ROUNDS_ADVISED;
        return;
    }
    /* A gain that falls short is settled once its interval is below the mark. */
    leader.value += log(needed);
    int rounds = rounds_to_settle_means(&rival, &leader, allowance);
    if (!rounds || rounds > MOST_ROUNDS_WORTH_RUNNING) {
        rounds = 2 * (rival.rounds < leader.rounds ? rival.rounds : leader.rounds);
        while (rounds < MOST_ROUNDS_WORTH_RUNNING &&
               margin_after(&rival, &leader, rounds, allowance) > GAIN_THAT_MATTERS)
            rounds++;
        verdict->margin_then = margin_after(&rival, &leader, rounds, allowance);
    }
    verdict->rounds_advised = rounds;
}

struct verdict judge_candidate(const char *usual_name, const struct estimate *usual,
                               const char *candidate_name, const struct estimate *candidate,
                               int family)
{
    struct allowance allowance = {.family = family};
    struct verdict verdict = {.decision = DECISION_KEEP,
                              .leader = intern(candidate_name),
                              .rival = intern(usual_name),
                              .contrast = contrast_estimates(usual, candidate, &allowance),
                              .scenarios = usual->rounds && candidate->rounds};
    if (!candidate->rounds) {
        verdict_add(&verdict, CAVEAT_FAILURES, NULL,
                    intern_format("%s did not work", candidate_name));
    } else if (!usual->rounds) {
        verdict.decision = DECISION_USE;
        verdict.failing = verdict.rival;
        verdict.failures = verdict.rival_is_barred = true;
    } else if (verdict.contrast.low > GAIN_THAT_MATTERS) {
        verdict.decision = DECISION_USE;
    } else if (!(verdict.contrast.high <= GAIN_THAT_MATTERS)) {
        verdict.decision = verdict.contrast.low > 1 ? DECISION_KEEP : DECISION_CANNOT_TELL;
        verdict_advise_rounds(&verdict, log_mean_of(usual), log_mean_of(candidate), &allowance,
                              GAIN_THAT_MATTERS);
    }
    return verdict;
}

void verdict_note(struct verdict *verdict, struct caveat caveat)
{
    caveat.subject = caveat.subject ? intern(caveat.subject) : NULL;
    caveat.detail = intern(caveat.detail ? caveat.detail : "");
    for (const struct caveat *old = verdict->caveats;
         old < verdict->caveats + verdict->caveat_count; old++)
        if (old->id == caveat.id && old->subject == caveat.subject &&
            old->left_out == caveat.left_out && old->detail == caveat.detail)
            return;
    /* That a faster value was passed over is told first. */
    bool first = caveat.subject && caveat.lead.speedup > 0;
    if (verdict->caveat_count == MOST_CAVEATS && !first)
        return;
    verdict->caveat_count += verdict->caveat_count < MOST_CAVEATS;
    if (first)
        memmove(verdict->caveats + 1, verdict->caveats,
                (verdict->caveat_count - 1) * sizeof caveat);
    verdict->caveats[first ? 0 : verdict->caveat_count - 1] = caveat;
}

void verdict_add(struct verdict *verdict, enum caveat_id id, const char *subject,
                 const char *detail)
{
    verdict_note(verdict, (struct caveat){.id = id, .subject = subject, .detail = detail});
    if (!subject || equal(subject, verdict->leader))
        verdict_limit(verdict, caveat_kinds[id].severity);
}

bool verdict_weigh(struct verdict *verdict, enum caveat_id id, unsigned kinds, const char *detail,
                   const char *partners)
{
    bool shared = detail && partners && equal(detail, partners);
    if (shared && caveat_kinds[id].narrows & kinds)
        verdict_note(verdict, (struct caveat){.id = id, .detail = detail});
    return detail && !shared && (caveat_kinds[id].weighs | caveat_kinds[id].narrows) & kinds;
}

void verdict_limit(struct verdict *verdict, enum severity severity)
{
    if (severity == SEVERITY_VOID) {
        verdict->decision = DECISION_WITHHELD;
        verdict->rounds_advised = 0;
    } else if (severity == SEVERITY_TRADE && verdict->decision == DECISION_USE) {
        verdict->decision = DECISION_TRADE;
    }
}

const struct caveat *verdict_find(const struct verdict *verdict, enum caveat_id id)
{
    for (size_t i = 0; i < verdict->caveat_count; i++)
        if (verdict->caveats[i].id == id)
            return &verdict->caveats[i];
    return NULL;
}

bool verdict_is_clear(const struct verdict *verdict)
{
    return verdict->decision != DECISION_CANNOT_TELL && !verdict->rounds_advised;
}

/* Each look at a verdict is another chance for luck. At a 50th of the usual error rate, all looks
 * together add little to it (Haybittle and Peto). */
bool are_told_apart(const struct estimate *times, size_t count)
{
    static const struct allowance beyond_doubt = {.family = 50};
    for (size_t i = 0; i < count; i++) {
        if (!estimate_has_interval(&times[i]))
            return false;
        for (size_t j = 0; j < i; j++)
            if (contrast_estimates(&times[j], &times[i], &beyond_doubt).verdict == VERDICT_UNCLEAR)
                return false;
    }
    return true;
}
