#include "bench/verdict/compare/ranking.h"

#include "bench/case/table/table.h"
#include "bench/verdict/compare/wording.h"
#include "kernels/base/memory.h"
#include "kernels/codec/codec.h"
#include "kernels/codec/filter.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BASELINES_TRIED = 16, MOST_LEADERS_TRIED = 4, MOST_NAMED = 3, MOST_FILTERS_NAMED = 6 };

const char *const *standing_values(const struct standing *row)
{
    return row->cases.items[0]->values;
}

/* "romio" speaks for itself; "4", "true" and "default" need their parameter. */
static bool values_are_names(const struct groups *groups, struct case_axis axis)
{
    static const char *const vague[] = {"true", "false", "default", "auto", "all", "none"};
    for (size_t i = 0; i < groups->count; i++) {
        const char *value = axis_value(axis, groups->items[i].items[0]->values);
        if (arrays_differ_in(groups->items[i].items[0]->values, axis.param))
            return false;
        if (axis.param != PARAM_SHAPE && *value && !isalpha((unsigned char)*value))
            return false;
        for (size_t j = 0; j < COUNT_OF(vague); j++)
            if (equal(value, vague[j]))
                return false;
    }
    return !(params[axis.param].flags & PARAM_MAPPING);
}

static const char *join_values(const struct axes *axes, const char *const *values)
{
    struct text name = {0};
    for (size_t i = 0; i < axes->count; i++) {
        const char *value = axis_value(axes->items[i], values);
        text_printf(&name, "%s%s", name.length && *value ? "/" : "", value);
    }
    return shown_value(intern_text(&name));
}

static void enter_rows(const struct result_list *cases, struct ranking *ranking)
{
    const struct axes *axes = &ranking->question.axes;
    struct groups groups = group_by_axes(cases, axes);
    bool bare = true;
    for (size_t i = 0; i < axes->count; i++)
        bare &= values_are_names(&groups, axes->items[i]);
    for (size_t i = 0; i < groups.count; i++) {
        struct standing row = {.cases = groups.items[i]};
        size_t skips = 0;
        for (size_t j = 0; j < row.cases.count; j++)
            skips += status_is_skip(row.cases.items[j]->status);
        row.name = bare ? join_values(axes, standing_values(&row))
                        : describe_combination(axes, standing_values(&row));
        if (skips == row.cases.count) {
            result_list_add(&ranking->skipped, row.cases.items[0]);
        } else {
            *APPEND(ranking->rows, ranking->count) = row;
            groups.items[i] = (struct result_list){0};
        }
    }
    groups_free(&groups);
}

static bool all_axes_apply(const struct axes *axes, const struct standing *row)
{
    for (size_t i = 0; i < axes->count; i++)
        if (!*standing_values(row)[axes->items[i].param] && !empty_is_a_value(axes->items[i].param))
            return false;
    return true;
}

/* 3 if it worked beside a partner that did, 2 beside any, 1 if it has partners at all, else 0. */
static int fitness_as_baseline(const struct ranking *ranking, const struct standing *row)
{
    int best = 0;
    for (size_t i = 0; i < ranking->count && best < 3; i++) {
        struct pairs pairs = {0};
        if (&ranking->rows[i] != row)
            pair_cases(&row->cases, &ranking->rows[i].cases, &ranking->question, &pairs);
        for (size_t j = 0; j < pairs.count; j++) {
            const struct pair *pair = &pairs.items[j];
            best = (int)fmax(best,
                             1 + (pair->sides[BASELINE]->status == STATUS_OK) + pair_worked(pair));
        }
        free(pairs.items);
    }
    return best;
}

/* Combinations to which an axis does not apply come last: posix, without an io, has few partners.
 */
static struct standing *first_fit_baseline(const struct ranking *ranking)
{
    struct standing *baseline = NULL;
    int best = 0, tried = 0;
    for (size_t i = 0; i < 2 * ranking->count && best < 3 && tried < MOST_BASELINES_TRIED; i++) {
        bool first_time = i < ranking->count;
        struct standing *row = &ranking->rows[first_time ? i : i - ranking->count];
        if (all_axes_apply(&ranking->question.axes, row) != first_time)
            continue;
        int fitness = fitness_as_baseline(ranking, row);
        baseline = fitness > best ? row : baseline;
        best = fitness > best ? fitness : best;
        tried++;
    }
    return baseline;
}

static struct standing *choose_baseline(const struct ranking *ranking)
{
    const struct question *question = &ranking->question;
    if (!question->baseline[0])
        return first_fit_baseline(ranking);
    for (size_t at = 0; at < ranking->count; at++) {
        struct standing *row = &ranking->rows[at];
        bool matches = true;
        for (size_t i = 0; i < question->axes.count; i++)
            matches &= equal(axis_value(question->axes.items[i], standing_values(row)),
                             question->baseline[i]);
        if (matches)
            return fitness_as_baseline(ranking, row) ? row : NULL;
    }
    return NULL;
}

static struct matchup match_rows(const struct ranking *ranking, const struct standing *baseline,
                                 const struct standing *other, size_t family)
{
    struct pairs pairs = {0};
    pair_cases(&baseline->cases, &other->cases, &ranking->question, &pairs);
    struct matchup matchup =
        match_up(&pairs, &ranking->question, baseline->name, other->name, (int)family);
    free(pairs.items);
    return matchup;
}

static void measure_against_baseline(struct ranking *ranking, struct standing baseline)
{
    struct pairs *pairs = xcalloc(ranking->count, sizeof *pairs);
    size_t kept = 0;
    for (size_t i = 0; i < ranking->count; i++) {
        struct standing *row = &ranking->rows[i];
        if (!row->is_baseline)
            pair_cases(&baseline.cases, &row->cases, &ranking->question, &pairs[kept]);
        if (row->is_baseline || pairs[kept].count)
            ranking->rows[kept++] = *row;
        else
            result_list_free(&row->cases);
    }
    ranking->unpaired = ranking->count - kept;
    ranking->count = kept;
    size_t worked = count_status(&baseline.cases, STATUS_OK);
    double one = worked ? 1 : NAN;
    struct matchup itself = {
        .draft = {.contrast = {one, one, one, VERDICT_SAME, NAN}, .scenarios = worked},
        .worst_speedup = one,
        .worst_scenario = "",
        .depends_on = NO_AXIS};
    for (size_t i = 0; i < kept; i++) {
        struct standing *row = &ranking->rows[i];
        row->over_baseline = row->is_baseline ? itself
                                              : match_up(&pairs[i], &ranking->question,
                                                         baseline.name, row->name, (int)kept - 1);
        free(pairs[i].items);
    }
    free(pairs);
}

/* Wrong data goes unnoticed in a real program, so it outweighs any number of other failures. */
static int64_t gravity(const struct party *party)
{
    return ((int64_t)party->corrupt << 32) + (int64_t)party->failures;
}

/* Above 0 if the other side must rank behind the baseline, however fast it is: for being void, then
 * for its failures, then for what it gives up. */
static int64_t handicap(const struct ranking *ranking, const struct matchup *matchup)
{
    int64_t burdens[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const struct party *party = &matchup->parties[side];
        burdens[side] = ((int64_t)(party->severity == SEVERITY_VOID) << 61) + 4 * gravity(party) +
                        party->severity;
    }
    return question_kinds(&ranking->question) & ON_CHOICE ? burdens[OTHER] - burdens[BASELINE] : 0;
}

static bool ranks_before(const struct ranking *ranking, const struct standing *a,
                         const struct standing *b)
{
    const struct matchup *x = &a->over_baseline, *y = &b->over_baseline;
    if (handicap(ranking, x) != handicap(ranking, y))
        return handicap(ranking, x) < handicap(ranking, y);
    return x->draft.scenarios && !(x->draft.contrast.speedup <= y->draft.contrast.speedup);
}

static void move_up(struct standing *rows, size_t from, size_t to)
{
    struct standing moved = rows[from];
    memmove(rows + to + 1, rows + to, (from - to) * sizeof *rows);
    rows[to] = moved;
}

/* By insertion, so that equal rows keep the order of the run. */
static void sort_rows(struct ranking *ranking)
{
    for (size_t i = 1; i < ranking->count; i++) {
        size_t place = i;
        while (place && ranks_before(ranking, &ranking->rows[i], &ranking->rows[place - 1]))
            place--;
        move_up(ranking->rows, i, place);
    }
}

/* Any two might have come out first and last, so the error rate is shared by all pairs of rows.
 * Returns the first row that is ahead of the leader head to head, or 0. */
static size_t measure_against_leader(struct ranking *ranking)
{
    size_t ahead = 0, family = ranking->count * (ranking->count - 1) / 2;
    for (size_t i = ranking->count - 1; i > 0; i--) {
        struct matchup *matchup = &ranking->rows[i].under_leader;
        /* Of two rows, the baseline has met the leader already. */
        *matchup = family == 1 && ranking->rows[i].is_baseline
                       ? ranking->rows[0].over_baseline
                       : match_rows(ranking, &ranking->rows[i], &ranking->rows[0], family);
        int64_t behind = handicap(ranking, matchup);
        if (behind > 0 || (behind == 0 && matchup->draft.contrast.speedup < 1 - 1e-9))
            ahead = i;
    }
    return ahead;
}

static void count_failures(struct ranking *ranking)
{
    struct standing *leader = ranking->rows, *baseline = leader;
    while (!baseline->is_baseline)
        baseline++;
    for (struct standing *row = leader; row < leader + ranking->count; row++) {
        struct standing *sides[][SIDES] = {{baseline, row}, {row, leader}};
        const struct matchup *matchups[] = {&row->over_baseline, &row->under_leader};
        for (size_t i = 0; i < COUNT_OF(matchups); i++)
            for (int side = 0; side < SIDES; side++)
                if (matchups[i]->parties[side].failures > sides[i][side]->failures)
                    sides[i][side]->failures = matchups[i]->parties[side].failures;
    }
}

/* The verdict. */

bool fails_more(const struct standing *rival)
{
    const struct party *parties = rival->under_leader.parties;
    return gravity(&parties[BASELINE]) > gravity(&parties[OTHER]);
}

static bool is_barred(const struct ranking *ranking, const struct standing *rival)
{
    return handicap(ranking, &rival->under_leader) < 0;
}

/* What the leader must surely gain. */
static double gain_needed(const struct ranking *ranking)
{
    const struct question *question = &ranking->question;
    bool changes =
        question_has_default(question) && !keeps_default(question, ranking->rows[0].cases.items[0]);
    return changes ? GAIN_THAT_MATTERS : 1;
}

/* Unless the run has the default, either of two components may be it. So beating a third is no
 * reason to name one, but avoiding a failure is. */
static bool any_component_will_do(const struct ranking *ranking)
{
    for (const struct standing *row = ranking->rows; row < ranking->rows + ranking->count; row++)
        if (keeps_default(&ranking->question, row->cases.items[0]) ||
            (row > ranking->rows && fails_more(row)))
            return false;
    return true;
}

static bool differs_in(const struct ranking *ranking, const struct standing *rival,
                       enum param_id id)
{
    return axes_params(&ranking->question.axes).has[id] &&
           standing_values(rival)[id] != standing_values(ranking->rows)[id];
}

/* A switch of MPI-IO always counts, since it endangers some programs. */
static bool may_be_default(const struct ranking *ranking, const struct standing *rival)
{
    bool other_component = differs_in(ranking, rival, PARAM_PML) ||
                           differs_in(ranking, rival, PARAM_FCOLL) ||
                           differs_in(ranking, rival, PARAM_BTL);
    return (other_component && ranking->any_component_will_do) ||
           differs_in(ranking, rival, PARAM_IO) ||
           keeps_default(&ranking->question, rival->cases.items[0]);
}

/* From the rival that the verdict need speak of least. */
enum closeness { UNTIMED, BARRED, BEATEN, TIED, TIED_DEFAULT };

static enum closeness closeness_of(const struct ranking *ranking, const struct standing *rival)
{
    const struct contrast *contrast = &rival->under_leader.draft.contrast;
    if (contrast->verdict == VERDICT_FAILED)
        return UNTIMED;
    if (is_barred(ranking, rival))
        return BARRED;
    if (contrast->verdict == VERDICT_FASTER && contrast->low > gain_needed(ranking))
        return BEATEN;
    return may_be_default(ranking, rival) ? TIED_DEFAULT : TIED;
}

static const struct standing *closest_rival(const struct ranking *ranking)
{
    const struct standing *closest = &ranking->rows[1];
    for (const struct standing *row = closest; row < ranking->rows + ranking->count; row++) {
        int lead = (int)closeness_of(ranking, row) - (int)closeness_of(ranking, closest);
        if (lead > 0 || (lead == 0 && row->under_leader.draft.contrast.low <
                                          closest->under_leader.draft.contrast.low))
            closest = row;
    }
    return closest;
}

/* The other rivals: those that fail, that the leader beats, that are barred although they are
 * faster, or that win in some scenarios. */
static void survey_field(struct ranking *ranking)
{
    struct verdict *verdict = &ranking->verdict;
    struct strings failing = {0}, beaten = {0};
    size_t barred = 0;
    for (struct standing *row = ranking->rows + 1; row < ranking->rows + ranking->count; row++) {
        const struct matchup *matchup = &row->under_leader;
        const struct verdict *draft = &matchup->draft;
        if (fails_more(row) && question_kinds(&ranking->question) & ON_CHOICE) {
            strings_add(&failing, row->name);
            verdict->failures += matchup->parties[BASELINE].failures;
            verdict->corrupt += matchup->parties[BASELINE].corrupt;
        }
        if (row == ranking->rival
                ? draft->contrast.verdict != VERDICT_FASTER
                : draft->contrast.verdict == VERDICT_SLOWER && barred++ < MOST_NAMED)
            tell_of_baseline(matchup, verdict);
        if (row != ranking->rival && !fails_more(row) &&
            draft->contrast.verdict == VERDICT_FASTER) {
            strings_add(&beaten, row->name);
            verdict->largest_lead = fmax(verdict->largest_lead, draft->contrast.speedup);
        }
        if (ranking->depends_on == NO_AXIS && !is_barred(ranking, row))
            ranking->depends_on = matchup->depends_on;
        if (ranking->depends_on != NO_AXIS && !verdict_find(verdict, CAVEAT_DEPENDS))
            verdict_note(verdict, *verdict_find(draft, CAVEAT_DEPENDS));
    }
    verdict->failing = failing.count ? join_words(&failing, "and", MOST_NAMED) : NULL;
    verdict->beaten = beaten.count ? join_words(&beaten, "and", MOST_NAMED) : NULL;
}

static bool is_close_enough(const struct contrast *contrast)
{
    return contrast->low >= 1 / GAIN_THAT_MATTERS && contrast->high <= GAIN_THAT_MATTERS;
}

/* Where no rival is left but those that are barred. */
static enum decision decide_alone(const struct ranking *ranking)
{
    const struct matchup *matchup = &ranking->rival->under_leader;
    enum speed_verdict speed = matchup->draft.contrast.verdict;
    if (fails_more(ranking->rival) || speed == VERDICT_FASTER)
        return DECISION_USE;
    if (matchup->draft.scenarios && isnan(matchup->draft.contrast.low) &&
        matchup->parties[BASELINE].severity != SEVERITY_VOID)
        return DECISION_CANNOT_TELL;
    if (speed == VERDICT_SLOWER && matchup->parties[BASELINE].severity == SEVERITY_TRADE)
        return DECISION_TRADE;
    bool stays = keeps_default(&ranking->question, ranking->rows[0].cases.items[0]);
    return stays ? DECISION_KEEP : DECISION_USE;
}

/* A leader that may be no better than the default, or than all its rivals, is not advised. */
static enum decision decide(const struct ranking *ranking)
{
    const struct contrast *contrast = &ranking->verdict.contrast;
    enum closeness closeness = closeness_of(ranking, ranking->rival);
    bool is_choice = question_kinds(&ranking->question) & ON_CHOICE;
    bool ahead_of_one = ranking->verdict.failing;
    for (size_t i = 1; i < ranking->count; i++)
        ahead_of_one |= closeness_of(ranking, &ranking->rows[i]) == BEATEN;
    if (is_choice && ranking->verdict.rival_is_barred)
        return count_status(&ranking->rows[0].cases, STATUS_OK) ? decide_alone(ranking)
                                                                : DECISION_WITHHELD;
    if (is_choice && ahead_of_one && closeness != TIED_DEFAULT)
        return DECISION_USE;
    if (ranking->depends_on != NO_AXIS && closeness != BEATEN)
        return DECISION_DEPENDS;
    if (contrast->verdict == VERDICT_FASTER)
        return is_choice ? DECISION_KEEP : DECISION_FIGURE;
    if (is_close_enough(contrast))
        return is_choice ? DECISION_EITHER : DECISION_FIGURE;
    return DECISION_CANNOT_TELL;
}

static void add_plugin(const char *value, struct strings *plugins)
{
    struct filter filter = {0};
    struct text spelling = {0};
    if (*value && !filter_parse(value, &filter, &spelling, &(struct problem){0}) && filter.codec &&
        (filter.codec->flags & CODEC_EXTERNAL || filter.codec->id >= FIRST_PLUGIN_ID))
        strings_add_once(plugins,
                         filter.codec->flags & CODEC_EXTERNAL ? value : filter.codec->name);
    text_free(&spelling);
}

/* Speed is not what a filter is chosen for. */
static void tell_of_filters(struct ranking *ranking)
{
    struct strings ratios = {0}, plugins = {0};
    bool synthetic = false;
    for (size_t at = 0; at < ranking->count; at++) {
        struct standing *row = &ranking->rows[at];
        if (isnan(mean_ratio(&row->cases)))
            continue;
        strings_printf(&ratios, "%.2f with %s", mean_ratio(&row->cases), row->name);
        add_plugin(standing_values(row)[PARAM_FILTER], &plugins);
        for (size_t i = 0; i < row->cases.count; i++)
            synthetic |= case_caveat(row->cases.items[i], CAVEAT_SYNTHETIC, NULL) != NULL;
    }
    if (ratios.count)
        verdict_add(&ranking->verdict, CAVEAT_RATIOS, NULL,
                    join_words(&ratios, "and", MOST_FILTERS_NAMED));
    if (synthetic)
        verdict_add(&ranking->verdict, CAVEAT_SYNTHETIC, NULL, NULL);
    if (plugins.count)
        verdict_add(&ranking->verdict, CAVEAT_PLUGIN, NULL,
                    join_words(&plugins, "and", MOST_FILTERS_NAMED));
}

static void conclude(struct ranking *ranking)
{
    struct verdict *verdict = &ranking->verdict;
    ranking->any_component_will_do = any_component_will_do(ranking);
    ranking->rival = closest_rival(ranking);
    const struct matchup *matchup = &ranking->rival->under_leader;
    *verdict = matchup->draft;
    verdict->rival_is_barred = is_barred(ranking, ranking->rival);
    verdict->tied = closeness_of(ranking, ranking->rival) >= TIED;
    survey_field(ranking);
    const struct party *rival = &matchup->parties[BASELINE];
    if (rival->failures && !fails_more(ranking->rival) &&
        question_kinds(&ranking->question) & ON_CHOICE)
        verdict_add(verdict, CAVEAT_FAILURES, NULL,
                    failure_clause(rival->name, rival->failures, rival->corrupt, verdict->leader));
    verdict->decision = decide(ranking);
    bool open = verdict->tied || (verdict->decision == DECISION_CANNOT_TELL && verdict->scenarios);
    if (open && ranking->depends_on == NO_AXIS && !is_close_enough(&verdict->contrast))
        verdict_advise_rounds(verdict, matchup->means[BASELINE], matchup->means[OTHER],
                              &matchup->allowance, gain_needed(ranking));
    verdict_limit(verdict, matchup->parties[OTHER].severity);
    if (axes_params(&ranking->question.axes).has[PARAM_FILTER])
        tell_of_filters(ranking);
}

int rank_settings(const struct result_list *cases, const struct question *question,
                  struct ranking *ranking, struct problem *problem)
{
    *ranking = (struct ranking){.question = *question,
                                .verdict.decision = DECISION_CANNOT_TELL,
                                .depends_on = NO_AXIS,
                                .given_param = NO_AXIS};
    enter_rows(cases, ranking);
    struct standing *baseline = choose_baseline(ranking);
    if (baseline) {
        baseline->is_baseline = true;
        measure_against_baseline(ranking, *baseline);
        sort_rows(ranking);
        /* Rows may have met the baseline in different scenarios. */
        for (size_t tries = 0, ahead;
             (ahead = measure_against_leader(ranking)) && tries < MOST_LEADERS_TRIED; tries++) {
            move_up(ranking->rows, ahead, 0);
            ranking->rows[0].under_leader = (struct matchup){0};
        }
        conclude(ranking);
        count_failures(ranking);
    }
    const char *unrun = NULL;
    if (ranking->skipped.count) {
        const struct result *first = ranking->skipped.items[0];
        size_t more = ranking->skipped.count - 1;
        unrun = intern_format("nothing ran with %s%s (%s)",
                              describe_combination(&question->axes, first->values),
                              more ? intern_format(" and %zu more", more) : "", first->reason);
        verdict_add(&ranking->verdict, CAVEAT_NOT_RUN, NULL, unrun);
    }
    if (baseline)
        return 0;
    return unrun && ranking->count < 2 ? FAIL(problem, "nothing to compare: %s", unrun)
                                       : explain_no_pairs(cases, question, problem);
}

void ranking_free(struct ranking *ranking)
{
    for (size_t i = 0; i < ranking->count; i++)
        result_list_free(&ranking->rows[i].cases);
    free(ranking->rows);
    result_list_free(&ranking->skipped);
    *ranking = (struct ranking){0};
}
