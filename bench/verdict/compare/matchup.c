#include "bench/verdict/compare/matchup.h"

#include "bench/case/mpi/selection.h"
#include "bench/case/table/table.h"
#include "bench/verdict/compare/wording.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_NAMED = 3 };

/* A pair in which both sides worked. */
struct scenario {
    const struct pair *pair;
    uint64_t scopes[SIDES]; /* a bit for each caveat that narrows the question */
    struct round_series times[SIDES];
};

_Static_assert(CAVEAT_COUNT <= 64, "a scope has a bit for each caveat");

struct scenarios {
    struct scenario *items;
    size_t count;
};

/* Partners that all share launches have the same luck, which their difference in each round is free
 * of. The baseline then gets those differences, and the other side a mean of exactly 0. */
static void pool(const struct scenario *items, size_t count, bool share_launches,
                 struct log_mean means[SIDES])
{
    struct round_series *a = xcalloc(2 * count, sizeof *a), *b = a + count;
    for (size_t i = 0; i < count; i++) {
        a[i] = items[i].times[BASELINE];
        b[i] = items[i].times[OTHER];
        if (!share_launches)
            continue;
        int rounds = a[i].rounds < b[i].rounds ? a[i].rounds : b[i].rounds;
        double *logs = xcalloc((size_t)rounds, sizeof *logs);
        for (int round = 0; round < rounds; round++)
            logs[round] = a[i].logs[round] - b[i].logs[round];
        a[i] = (struct round_series){logs, rounds, a[i].offset - b[i].offset};
    }
    means[BASELINE] = pool_series(a, count);
    means[OTHER] = share_launches
                       ? (struct log_mean){.freedom = 1, .rounds = means[BASELINE].rounds}
                       : pool_series(b, count);
    for (size_t i = 0; share_launches && i < count; i++)
        free((void *)a[i].logs);
    free(a);
}

/* A matchup under way. */
struct contest {
    const struct question *question;
    unsigned kinds;
    struct scenarios pooled;
    bool share_launches;
    struct matchup *matchup;
};

/* `total` starts zeroed, and owns its logs. An offset is minus the log of the bytes. */
static void add_time(struct round_series *total, const struct round_series *part)
{
    bool first = !total->logs;
    double *logs = first ? xcalloc((size_t)part->rounds, sizeof *logs) : (double *)total->logs;
    int rounds = first || part->rounds < total->rounds ? part->rounds : total->rounds;
    for (int round = 0; round < rounds; round++)
        logs[round] = log((first ? 0 : exp(logs[round])) + exp(part->logs[round]));
    *total = (struct round_series){logs, rounds,
                                   -log((first ? 0 : exp(-total->offset)) + exp(-part->offset))};
}

/* The pieces of one array count as one scenario, by their total time. A chunk that is k times as
 * fast for a series is about k times as slow for a map, so a geometric mean would see no winner. */
static void pool_with_pieces_added(const struct contest *contest)
{
    struct param_set rest = params_without(all_params(), PARAM_SET(PARAM_PIECE, PARAM_PIECES));
    struct scenarios joined = {0};
    struct map places = {0};
    struct text keys[SIDES] = {0};
    for (size_t i = 0; i < contest->pooled.count; i++) {
        const struct scenario *part = &contest->pooled.items[i];
        const char *piece = pair_value(part->pair, PARAM_PIECE);
        if (!*piece || equal(piece, "block")) {
            *APPEND(joined.items, joined.count) = *part;
            continue;
        }
        values_key(part->pair->sides[BASELINE]->values, rest, &keys[0]);
        text_add(&keys[0], values_key(part->pair->sides[OTHER]->values, rest, &keys[1]));
        size_t place = map_add(&places, keys[0].data, joined.count);
        struct scenario *sum =
            place < joined.count ? &joined.items[place] : APPEND(joined.items, joined.count);
        for (int side = 0; side < SIDES; side++)
            add_time(&sum->times[side], &part->times[side]);
    }
    pool(joined.items, joined.count, contest->share_launches, contest->matchup->means);
    for (size_t i = 0; i < SIDES * joined.count; i++)
        if (!joined.items[i / SIDES].pair)
            free((void *)joined.items[i / SIDES].times[i % SIDES].logs);
    free(joined.items);
    map_free(&places);
    text_free(&keys[0]);
    text_free(&keys[1]);
}

/* For one of `parts` parts of the matchup, any of which might have stood out by chance. */
static struct contrast contrast_part(const struct contest *contest, const struct scenario *items,
                                     size_t count, size_t parts)
{
    struct log_mean means[SIDES];
    struct allowance allowance = contest->matchup->allowance;
    allowance.family *= (int)parts;
    pool(items, count, contest->share_launches, means);
    return contrast_means(&means[BASELINE], &means[OTHER], &allowance);
}

static void tell(const struct contest *contest, enum caveat_id id, const char *detail)
{
    if (caveat_kinds[id].weighs & contest->kinds)
        verdict_note(&contest->matchup->draft, (struct caveat){.id = id, .detail = detail});
}

/* Where each side wins. */

/* The scenarios by their value of one parameter. */
struct scenario_split {
    struct scenarios *parts;
    size_t count;
};

static struct scenario_split split_by(const struct scenarios *all, enum param_id id)
{
    struct scenario_split split = {0};
    struct map indexes = {0};
    for (size_t i = 0; i < all->count; i++) {
        const char *value = pair_value(all->items[i].pair, id);
        if (!*value && !empty_is_a_value(id))
            continue;
        size_t index = map_add(&indexes, value, split.count);
        struct scenarios *part =
            index < split.count ? &split.parts[index] : APPEND(split.parts, split.count);
        *APPEND(part->items, part->count) = all->items[i];
    }
    map_free(&indexes);
    return split;
}

static struct param_set telling_params(const struct contest *contest)
{
    struct param_set set = {0};
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *seen = NULL;
        for (size_t i = 0; i < contest->pooled.count; i++) {
            const char *value = pair_value(contest->pooled.items[i].pair, id);
            if (!*value && !empty_is_a_value(id))
                continue;
            set.has[id] |= seen && seen != value;
            seen = value;
        }
    }
    set = params_without(set, axes_params(&contest->question->axes));
    return contest->question->best ? params_common(set, work_params()) : set;
}

/* The values of a parameter with which one side wins beyond doubt. */
struct stronghold {
    struct strings values;
    double lead, least_lead; /* the largest of its speed-ups there, and the surest */
};

static const char *describe_stronghold(struct stronghold *wins, enum param_id id, const char *name)
{
    const char *up_to = wins->values.count > 1 ? "up to " : "";
    return intern_format("with %s=%s, %s is %s%s times as fast", params[id].name,
                         join_words(&wins->values, "or", MOST_NAMED), name, up_to,
                         format_factor(wins->lead).text);
}

/* The winner depends on a parameter if each side wins with some of its values. */
static void find_dependence(const struct contest *contest, struct param_set telling)
{
    struct matchup *matchup = contest->matchup;
    struct scenario_split splits[PARAM_COUNT] = {0};
    size_t parts = 0;
    for (int id = 0; id < PARAM_COUNT; id++) {
        splits[id] = telling.has[id] ? split_by(&contest->pooled, id) : splits[id];
        parts += splits[id].count;
    }
    double surest = 1;
    const char *detail = NULL;
    for (int id = 0; id < PARAM_COUNT; id++) {
        struct stronghold wins[SIDES] = {0};
        for (size_t i = 0; i < splits[id].count; i++) {
            struct scenarios *part = &splits[id].parts[i];
            struct contrast contrast = contrast_part(contest, part->items, part->count, parts);
            struct stronghold *side = &wins[contrast.verdict == VERDICT_FASTER];
            if (contrast.verdict == VERDICT_FASTER || contrast.verdict == VERDICT_SLOWER) {
                strings_add(&side->values, shown_value(pair_value(part->items[0].pair, id)));
                side->lead = fmax(side->lead, fmax(contrast.speedup, 1 / contrast.speedup));
                side->least_lead = fmax(side->least_lead, fmax(contrast.low, 1 / contrast.high));
            }
            free(part->items);
        }
        if (fmin(wins[BASELINE].least_lead, wins[OTHER].least_lead) > surest) {
            surest = fmin(wins[BASELINE].least_lead, wins[OTHER].least_lead);
            matchup->depends_on = id;
            detail = intern_format("%s: %s; %s", params[id].name,
                                   describe_stronghold(&wins[OTHER], id, matchup->draft.leader),
                                   describe_stronghold(&wins[BASELINE], id, matchup->draft.rival));
        }
        strings_free(&wins[BASELINE].values);
        strings_free(&wins[OTHER].values);
        free(splits[id].parts);
    }
    if (detail)
        tell(contest, CAVEAT_DEPENDS, detail);
}

/* The mean may hide a scenario in which a side that does not win over all is far ahead. */
static void find_exception(const struct contest *contest, struct param_set telling, enum side side)
{
    struct matchup *matchup = contest->matchup;
    const struct scenario *all = contest->pooled.items, *extreme = all;
    double largest = -INFINITY;
    for (const struct scenario *one = all; one < all + contest->pooled.count; one++) {
        struct log_mean means[SIDES];
        pool(one, 1, contest->share_launches, means);
        extreme = means[!side].value - means[side].value > largest ? one : extreme;
        largest = fmax(largest, means[!side].value - means[side].value);
    }
    const char *values[PARAM_COUNT];
    for (int id = 0; id < PARAM_COUNT; id++)
        values[id] = pair_value(extreme->pair, id);
    const char *where = describe_values(values, telling);
    struct contrast there = contrast_part(contest, extreme, 1, contest->pooled.count);
    if (side == BASELINE) {
        matchup->worst_speedup = there.speedup;
        matchup->worst_scenario = where;
    }
    enum speed_verdict wins = side == OTHER ? VERDICT_FASTER : VERDICT_SLOWER;
    if (there.verdict == wins && matchup->draft.contrast.verdict != wins &&
        matchup->depends_on == NO_AXIS)
        tell(contest, CAVEAT_EXCEPTION,
             intern_format("%s, %s is %s times as fast", where, matchup->parties[side].name,
                           format_factor(exp(largest)).text));
}

/* What is pooled, and what tells the sides apart. */

static struct scenario scenario_of(const struct contest *contest, const struct pair *pair)
{
    struct scenario scenario = {.pair = pair};
    bool by_bandwidth = pair->sides[BASELINE]->bytes && pair->sides[OTHER]->bytes;
    for (int side = 0; side < SIDES; side++) {
        const struct result *result = pair->sides[side];
        scenario.times[side] =
            (struct round_series){result->log_medians, result->time.rounds,
                                  by_bandwidth ? -log((double)result->bytes) : 0};
        for (int id = 0; id < CAVEAT_COUNT; id++)
            if (caveat_kinds[id].narrows & contest->kinds &&
                caveat_in(contest->question, result, id))
                scenario.scopes[side] |= UINT64_C(1) << id;
    }
    return scenario;
}

/* The worst caveat of a scope, or `otherwise`. */
static enum caveat_id worst_of(uint64_t scope, enum caveat_id otherwise)
{
    int worst = -1;
    for (int id = 0; id < CAVEAT_COUNT; id++)
        if (scope >> id & 1 &&
            (worst < 0 || caveat_kinds[id].severity > caveat_kinds[worst].severity))
            worst = id;
    return worst < 0 ? otherwise : (enum caveat_id)worst;
}

/* Least for the scenario that says most. One rank, or one node in a question about the network,
 * says less than any scenario that may be advised. */
static double narrowness(const struct scenario *scenario)
{
    const double beside_the_point = SEVERITY_VOID - 0.5;
    bool one_rank = equal(pair_value(scenario->pair, PARAM_RANKS), "1");
    double sum = one_rank ? pow(CAVEAT_COUNT, beside_the_point) : 0;
    for (int i = 0; i < SIDES * CAVEAT_COUNT; i++) {
        int id = i / SIDES;
        if (scenario->scopes[i % SIDES] >> id & 1)
            sum += pow(CAVEAT_COUNT,
                       id == CAVEAT_ONE_NODE ? beside_the_point : caveat_kinds[id].severity);
    }
    return sum;
}

/* Only scenarios of one scope are pooled. The others go into `left_out`, by their reason. */
static void choose_scope(struct contest *contest, const struct pairs *pairs,
                         struct scenarios left_out[CAVEAT_COUNT])
{
    struct scenarios all = {0};
    struct scenario widest = {0};
    for (size_t i = 0; i < pairs->count; i++) {
        if (!pair_worked(&pairs->items[i]))
            continue;
        struct scenario scenario = scenario_of(contest, &pairs->items[i]);
        widest = !widest.pair || narrowness(&scenario) < narrowness(&widest) ? scenario : widest;
        *APPEND(all.items, all.count) = scenario;
    }
    for (size_t i = 0; i < all.count; i++) {
        const uint64_t *own = all.items[i].scopes, *wide = widest.scopes;
        uint64_t extra = (own[BASELINE] & ~wide[BASELINE]) | (own[OTHER] & ~wide[OTHER]);
        struct scenarios *list = own[BASELINE] == wide[BASELINE] && own[OTHER] == wide[OTHER]
                                     ? &contest->pooled
                                     : &left_out[worst_of(extra, CAVEAT_ONE_RANK)];
        *APPEND(list->items, list->count) = all.items[i];
        for (int id = 0; id < PARAM_COUNT; id++)
            if (params[id].flags & PARAM_LAUNCH && all.items[i].pair->sides[BASELINE]->values[id] !=
                                                       all.items[i].pair->sides[OTHER]->values[id])
                contest->share_launches = false;
    }
    free(all.items);
}

static void tell_left_out(const struct contest *contest, enum caveat_id id,
                          const struct scenarios *left_out)
{
    struct caveat caveat = {.id = id, .left_out = left_out->count};
    for (int side = 0; side < SIDES && !caveat.detail; side++)
        caveat.detail = caveat_in(contest->question, left_out->items[0].pair->sides[side], id);
    if (caveat_kinds[id].severity != SEVERITY_VOID)
        caveat.lead = contrast_part(contest, left_out->items, left_out->count, 1);
    verdict_note(&contest->matchup->draft, caveat);
}

/* No void caveat lets a side leave the default, even if the other side has it too. */
static void weigh_caveats(const struct contest *contest, const struct pair *pair)
{
    for (int id = 0; id < CAVEAT_COUNT; id++) {
        const struct caveat_kind *kind = &caveat_kinds[id];
        const char *details[SIDES] = {0};
        for (int side = 0; side < SIDES && (kind->weighs | kind->narrows) & contest->kinds; side++)
            if (pair->sides[side]->status == STATUS_OK)
                details[side] = caveat_in(contest->question, pair->sides[side], id);
        for (int side = 0; side < SIDES; side++) {
            struct party *party = &contest->matchup->parties[side];
            bool weighs = kind->weighs & contest->kinds;
            bool bars = details[side] && weighs && kind->severity == SEVERITY_VOID &&
                        question_has_default(contest->question) &&
                        !keeps_default(contest->question, pair->sides[side]);
            if (!verdict_weigh(&contest->matchup->draft, id, contest->kinds, details[side],
                               bars ? NULL : details[!side]))
                continue;
            party->caveats[id] = details[side];
            if (weighs && kind->severity > party->severity)
                party->severity = kind->severity;
        }
    }
}

/* A failure counts only where the partner did better, and once however many partners it has. */
static void count_lapses(const struct pairs *pairs, enum side side, struct party *party)
{
    struct map counted = {0};
    for (size_t i = 0; i < pairs->count; i++) {
        const struct result *own = pairs->items[i].sides[side];
        const struct result *partner = pairs->items[i].sides[!side];
        bool skipped = status_is_skip(own->status) && partner->status == STATUS_OK;
        bool failed = fails_worse(own, partner) && !status_is_skip(partner->status);
        if ((!skipped && !failed) || map_add(&counted, own->id, i) != i)
            continue;
        party->failures += failed;
        party->corrupt += own->status == STATUS_CORRUPT;
        party->skips += skipped;
        party->skip_reason = skipped ? own->reason : party->skip_reason;
    }
    map_free(&counted);
}

static void tell_of_leader(const struct contest *contest)
{
    struct verdict *draft = &contest->matchup->draft;
    const struct party *own = &contest->matchup->parties[OTHER];
    for (int id = 0; id < CAVEAT_COUNT; id++)
        if (own->caveats[id])
            verdict_note(draft, (struct caveat){id, own->name, .detail = own->caveats[id]});
    if (own->failures)
        tell(contest, CAVEAT_FAILURES,
             failure_clause(own->name, own->failures, own->corrupt, draft->rival));
    if (own->skips)
        tell(contest, CAVEAT_NOT_RUN,
             intern_format("%zu case%s of %s could not run with %s: %s", own->skips,
                           plural(own->skips), draft->rival, own->name, own->skip_reason));
}

void tell_of_baseline(const struct matchup *matchup, struct verdict *verdict)
{
    const struct party *party = &matchup->parties[BASELINE];
    bool leads = matchup->draft.contrast.verdict == VERDICT_SLOWER;
    for (int severity = SEVERITY_VOID; severity >= 0; severity--) {
        for (int id = 0; id < CAVEAT_COUNT; id++) {
            struct caveat caveat = {id, party->name, .detail = party->caveats[id]};
            if (!caveat.detail || (int)caveat_kinds[id].severity != severity)
                continue;
            if (leads && severity && party->severity == caveat_kinds[id].severity)
                caveat.lead = contrast_reversed(matchup->draft.contrast);
            leads &= !caveat.lead.speedup;
            verdict_note(verdict, caveat);
        }
    }
}

static void tell_of_transports(const struct contest *contest, const struct pair *pair)
{
    const struct verdict *draft = &contest->matchup->draft;
    const char *rival = pair->sides[BASELINE]->summary.text[METRIC_TRANSPORT];
    const char *own = pair->sides[OTHER]->summary.text[METRIC_TRANSPORT];
    if (own && rival && pair->sides[OTHER]->nodes_used > 1 && !equal(own, UNVERIFIED) &&
        !equal(rival, UNVERIFIED))
        tell(contest, CAVEAT_TRANSPORT,
             own == rival
                 ? intern_format("both used %s", own)
                 : intern_format("%s used %s and %s used %s, so this compares two transports",
                                 draft->leader, own, draft->rival, rival));
}

/* Takes in what the pooled pairs show besides their times. */
static void survey(const struct contest *contest)
{
    const struct question *question = contest->question;
    struct matchup *matchup = contest->matchup;
    struct allowance *allowance = &matchup->allowance;
    struct param_set axes = axes_params(&question->axes);
    struct strings also_differ = {0};
    for (size_t i = 0; i < contest->pooled.count; i++) {
        const struct pair *pair = contest->pooled.items[i].pair;
        const struct result *a = pair->sides[BASELINE], *b = pair->sides[OTHER];
        weigh_caveats(contest, pair);
        tell_of_transports(contest, pair);
        matchup->draft.sizes_differ |= a->bytes != b->bytes;
        allowance->baseline_picks = (int)fmax(allowance->baseline_picks, pair->picks[BASELINE]);
        allowance->other_picks = (int)fmax(allowance->other_picks, pair->picks[OTHER]);
        allowance->drift += pair_drift(pair, question) / (double)contest->pooled.count;
        for (int id = 0; !question->best && id < PARAM_COUNT; id++)
            if (empty_is_a_value(id) && !axes.has[id] && a->values[id] != b->values[id])
                strings_add_once(&also_differ, params[id].name);
    }
    if (also_differ.count)
        tell(contest, CAVEAT_ALSO_DIFFER, join_words(&also_differ, "and", MOST_NAMED));
}

struct matchup match_up(const struct pairs *pairs, const struct question *question,
                        const char *baseline_name, const char *other_name, int family)
{
    struct matchup matchup = {.parties = {{.name = baseline_name}, {.name = other_name}},
                              .allowance.family = family,
                              .draft = {.leader = other_name, .rival = baseline_name},
                              .worst_speedup = NAN,
                              .worst_scenario = "",
                              .depends_on = NO_AXIS};
    struct contest contest = {
        question, question_kinds(question), {0}, !question->between_runs, &matchup};
    struct scenarios left_out[CAVEAT_COUNT] = {0};
    for (int side = 0; side < SIDES; side++)
        count_lapses(pairs, side, &matchup.parties[side]);
    choose_scope(&contest, pairs, left_out);
    survey(&contest);
    matchup.draft.scenarios = contest.pooled.count;
    if (contest.pooled.count)
        pool_with_pieces_added(&contest);
    for (size_t i = 0; !contest.pooled.count && i < pairs->count; i++)
        weigh_caveats(&contest, &pairs->items[i]);
    matchup.draft.contrast =
        contrast_means(&matchup.means[BASELINE], &matchup.means[OTHER], &matchup.allowance);
    tell_of_leader(&contest);
    if (contest.pooled.count) {
        struct param_set telling = telling_params(&contest);
        find_dependence(&contest, telling);
        find_exception(&contest, telling, BASELINE);
        find_exception(&contest, telling, OTHER);
    }
    for (int id = 0; id < CAVEAT_COUNT; id++) {
        if (left_out[id].count)
            tell_left_out(&contest, id, &left_out[id]);
        free(left_out[id].items);
    }
    free(contest.pooled.items);
    return matchup;
}
