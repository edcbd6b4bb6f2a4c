#include "bench/verdict/compare/ranking.h"

#include "bench/verdict/compare/caveats.h"
#include "bench/verdict/compare/comparison.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CLOSE_ENOUGH 1.1 /* an interval this near to 1 is not worth more rounds */

enum { MOST_BASELINES_TRIED = 16, MOST_ROUNDS_WORTH_RUNNING = 100, FIRST_ROUNDS_ADVISED = 12 };

static const char *const *values_of(const struct standing *row)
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
    const struct axes *axes = &ranking->request.axes;
    struct groups groups = group_by_axes(cases, axes);
    bool bare = true;
    for (size_t i = 0; i < axes->count; i++)
        bare &= values_are_names(&groups, axes->items[i]);
    for (size_t i = 0; i < groups.count; i++) {
        struct standing row = {.cases = groups.items[i]};
        size_t skips = 0;
        for (size_t j = 0; j < row.cases.count; j++) {
            skips += status_is_skip(row.cases.items[j]->status);
            row.failures += status_is_failure(row.cases.items[j]->status);
        }
        row.name =
            bare ? join_values(axes, values_of(&row)) : describe_combination(axes, values_of(&row));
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
        if (!*values_of(row)[axes->items[i].param] && !empty_is_a_value(axes->items[i].param))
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
            pair_cases(&row->cases, &ranking->rows[i].cases,
                       &(struct pairing_rule){.axes = ranking->request.axes}, &pairs);
        for (size_t j = 0; j < pairs.count; j++) {
            bool worked = pairs.items[j].baseline.result->status == STATUS_OK;
            int fitness = 1 + worked + (worked && pairs.items[j].other.result->status == STATUS_OK);
            best = fitness > best ? fitness : best;
        }
        pairs_free(&pairs);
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
        if (all_axes_apply(&ranking->request.axes, row) != first_time)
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
    const struct ranking_request *request = &ranking->request;
    if (!request->baseline[0])
        return first_fit_baseline(ranking);
    for (struct standing *row = ranking->rows; row < ranking->rows + ranking->count; row++) {
        bool matches = true;
        for (size_t i = 0; i < request->axes.count; i++)
            matches &=
                equal(axis_value(request->axes.items[i], values_of(row)), request->baseline[i]);
        if (matches)
            return fitness_as_baseline(ranking, row) ? row : NULL;
    }
    return NULL;
}

static struct matchup match_rows(const struct ranking *ranking, const struct standing *baseline,
                                 const struct standing *other, size_t family)
{
    return match_up(&baseline->cases, &other->cases, &ranking->request.axes, (int)family);
}

static void drop_unpaired(struct ranking *ranking, struct standing baseline)
{
    size_t kept = 0;
    for (size_t i = 0; i < ranking->count; i++) {
        struct standing *row = &ranking->rows[i];
        struct pairs pairs = {0};
        if (!row->is_baseline)
            pair_cases(&baseline.cases, &row->cases,
                       &(struct pairing_rule){.axes = ranking->request.axes}, &pairs);
        if (row->is_baseline || pairs.count)
            ranking->rows[kept++] = *row;
        else
            result_list_free(&row->cases);
        pairs_free(&pairs);
    }
    ranking->unpaired = ranking->count - kept;
    ranking->count = kept;
}

static void measure_against_baseline(struct ranking *ranking, struct standing baseline)
{
    for (struct standing *row = ranking->rows; row < ranking->rows + ranking->count; row++) {
        if (!row->is_baseline) {
            row->over_baseline = match_rows(ranking, &baseline, row, ranking->count - 1);
            continue;
        }
        struct matchup *itself = &row->over_baseline;
        for (size_t i = 0; i < row->cases.count; i++)
            itself->workloads += row->cases.items[i]->status == STATUS_OK;
        double one = itself->workloads ? 1 : NAN;
        itself->contrast = itself->worst = (struct contrast){one, one, one, VERDICT_SAME, NAN};
    }
}

/* Wrong data goes unnoticed in a real program, so it outweighs any number of other failures. */
static int64_t gravity(const struct lapses *lapses)
{
    return ((int64_t)lapses->corrupt << 32) + (int64_t)lapses->failures;
}

/* Above 0 if the other side failed worse than the baseline. */
static int64_t excess_failures(const struct ranking *ranking, const struct matchup *matchup)
{
    return ranking->request.describes
               ? 0
               : gravity(&matchup->other_lapses) - gravity(&matchup->baseline_lapses);
}

static bool ranks_before(const struct ranking *ranking, const struct standing *a,
                         const struct standing *b)
{
    const struct matchup *x = &a->over_baseline, *y = &b->over_baseline;
    if (excess_failures(ranking, x) != excess_failures(ranking, y))
        return excess_failures(ranking, x) < excess_failures(ranking, y);
    return x->workloads && !(x->contrast.speedup <= y->contrast.speedup);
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
        *matchup = match_rows(ranking, &ranking->rows[i], &ranking->rows[0], family);
        int64_t excess = excess_failures(ranking, matchup);
        if (excess > 0 || (excess == 0 && matchup->contrast.speedup < 1 - 1e-9))
            ahead = i;
    }
    return ahead;
}

bool is_unsound(const struct ranking *ranking, const struct standing *rival)
{
    return excess_failures(ranking, &rival->under_leader) < 0;
}

bool is_tied(const struct ranking *ranking, const struct standing *rival)
{
    return !is_unsound(ranking, rival) && rival->under_leader.contrast.verdict != VERDICT_FASTER;
}

/* Larger for a rival that the conclusion must rather speak of. */
static int closeness(const struct ranking *ranking, const struct standing *rival)
{
    enum speed_verdict verdict = rival->under_leader.contrast.verdict;
    if (verdict == VERDICT_FAILED)
        return 0;
    if (is_unsound(ranking, rival))
        return 1;
    return verdict == VERDICT_FASTER ? 2 : verdict == VERDICT_SAME ? 3 : 4;
}

static bool is_default(const struct axes *axes, const struct standing *row)
{
    for (size_t i = 0; i < axes->count; i++) {
        const char *value = axis_value(axes->items[i], values_of(row));
        if (*value && !equal(value, params[axes->items[i].param].default_value))
            return false;
    }
    return true;
}

/* Whether some case of it worked with settings that took effect. */
static bool has_proven_itself(const struct axes *axes, const struct standing *row)
{
    for (size_t i = 0; i < row->cases.count; i++)
        if (row->cases.items[i]->status == STATUS_OK &&
            !is_ignored_setting(row->cases.items[i], axes))
            return true;
    return false;
}

static void advise_rounds(struct ranking *ranking)
{
    const struct matchup *matchup = &ranking->rival->under_leader;
    const struct log_mean *a = &matchup->baseline_mean, *b = &matchup->other_mean;
    int rounds = rounds_to_settle_means(a, b, &matchup->allowance);
    if (isnan(matchup->contrast.low)) {
        ranking->rounds_advised = FIRST_ROUNDS_ADVISED;
    } else if (matchup->contrast.low * CLOSE_ENOUGH >= 1 &&
               matchup->contrast.high <= CLOSE_ENOUGH) {
        ranking->rounds_advised = 0;
    } else if (rounds && rounds <= MOST_ROUNDS_WORTH_RUNNING) {
        ranking->rounds_advised = rounds;
        ranking->rounds_settle = true;
    } else {
        rounds = 2 * (a->rounds < b->rounds ? a->rounds : b->rounds);
        while (rounds < MOST_ROUNDS_WORTH_RUNNING &&
               margin_after(a, b, rounds, &matchup->allowance) > CLOSE_ENOUGH)
            rounds++;
        ranking->rounds_advised = rounds;
    }
}

/* A leader that may be no better than the default, or than all its rivals, is not recommended. */
static void conclude(struct ranking *ranking)
{
    const struct axes *axes = &ranking->request.axes;
    bool ahead_of_one = false, tied_with_default = false;
    ranking->rival = &ranking->rows[1];
    for (const struct standing *row = ranking->rows + 1; row < ranking->rows + ranking->count;
         row++) {
        const struct matchup *matchup = &row->under_leader;
        int lead = closeness(ranking, row) - closeness(ranking, ranking->rival);
        if (lead > 0 || (lead == 0 &&
                         matchup->contrast.speedup < ranking->rival->under_leader.contrast.speedup))
            ranking->rival = row;
        if (!ranking->upset && matchup->depends_on != NO_AXIS && !is_unsound(ranking, row))
            ranking->upset = row;
        ahead_of_one |= !is_tied(ranking, row);
        tied_with_default |= is_tied(ranking, row) && is_default(axes, row);
    }
    bool proven = has_proven_itself(axes, &ranking->rows[0]);
    ranking->recommended =
        !ranking->request.describes && ahead_of_one && !tied_with_default && proven;
    ranking->undecided = closeness(ranking, ranking->rival) == 4;
    if (ranking->undecided && !ranking->upset && proven)
        advise_rounds(ranking);
}

static int explain_nothing(const struct result_list *cases, const struct ranking *ranking,
                           struct problem *problem)
{
    const struct ranking_request *request = &ranking->request;
    const char *axes = describe_axes(cases, varying_params(cases));
    if (ranking->skipped.count && ranking->count < 2)
        return FAIL(problem, "nothing to compare: every case with %s was skipped (%s)",
                    describe_combination(&request->axes, ranking->skipped.items[0]->values),
                    ranking->skipped.items[0]->reason);
    return FAIL(
        problem,
        "nothing to compare: no two cases that ran differ in %s alone%s. Axes that vary: %s",
        axes_name(&request->axes), request->baseline[0] ? ", with one at the baseline" : "", axes);
}

int rank_settings(const struct result_list *cases, const struct ranking_request *request,
                  struct ranking *ranking, struct problem *problem)
{
    ranking->request = *request;
    enter_rows(cases, ranking);
    struct standing *chosen = choose_baseline(ranking);
    if (!chosen)
        return explain_nothing(cases, ranking, problem);
    chosen->is_baseline = true;
    struct standing baseline = *chosen;
    drop_unpaired(ranking, baseline);
    measure_against_baseline(ranking, baseline);
    sort_rows(ranking);
    /* Rows may have met the baseline on different workloads. */
    size_t ahead = measure_against_leader(ranking);
    if (ahead) {
        move_up(ranking->rows, ahead, 0);
        measure_against_leader(ranking);
    }
    conclude(ranking);
    return 0;
}

void ranking_free(struct ranking *ranking)
{
    for (size_t i = 0; i < ranking->count; i++)
        result_list_free(&ranking->rows[i].cases);
    free(ranking->rows);
    result_list_free(&ranking->skipped);
    *ranking = (struct ranking){0};
}
