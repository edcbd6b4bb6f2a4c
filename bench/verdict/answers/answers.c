#include "bench/verdict/answers/answers.h"

#include "bench/case/params/mapping.h"
#include "bench/case/table/json.h"
#include "bench/case/table/table.h"
#include "bench/verdict/compare/ranking_report.h"
#include "bench/verdict/explain/report.h"
#include "bench/verdict/plan/plan.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED = 6 };

static void add_line(struct answers *answers, const char *kind, const char *topic, const char *text)
{
    *APPEND(answers->lines, answers->line_count) = (struct answer){kind, topic, text, NULL};
}

/* Failures. */

static bool answer_unstable(const struct result_list *cases, struct answers *answers)
{
    const struct result *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < cases->count; i++)
        if (cases->items[i]->status == STATUS_OK && result_has_failed(cases->items[i]) && !count++)
            first = cases->items[i];
    if (first)
        *APPEND(answers->lines, answers->line_count) = (struct answer){
            "failure", "failures",
            intern_format("%zu case%s failed among other cases, but not alone.", count,
                          plural(count)),
            intern_format("Case %s: %s.", first->id, result_warning(first, WARN_UNSTABLE))};
    return first;
}

static void answer_failures(const struct result_list *cases, struct answers *answers)
{
    size_t worked = 0, verified = 0;
    for (size_t i = 0; i < cases->count; i++) {
        worked += cases->items[i]->status == STATUS_OK;
        verified += cases->items[i]->status == STATUS_OK && equal(cases->items[i]->verified, "yes");
    }
    answers->faults = find_faults(cases);
    const struct faults *faults = &answers->faults;
    for (size_t i = 0; i < faults->count; i++) {
        add_line(answers, "failure", "failures", describe_fault(&faults->items[i]));
        answers->lines[answers->line_count - 1].detail = describe_example(&faults->items[i]);
    }
    if (faults->others)
        add_line(answers, "failure", "failures",
                 intern_format("%zu more failed in other ways: see summary.csv.", faults->others));
    if (!answer_unstable(cases, answers) && !faults->count && worked)
        add_line(answers, "note", "failures",
                 intern_format("None in %zu case%s%s.", worked, plural(worked),
                               verified == worked
                                   ? ", with the data verified"
                                   : intern_format(", but the data of %zu was not fully verified",
                                                   worked - verified)));
}

/* Axes. */

/* The order of the answers: the tunables, the target, the API, and the rest. */
enum axis_kind { FOR_LAUNCH, FOR_PROGRAM, FOR_PLACE, FOR_LIBRARY, NO_CHOICE, AXIS_KINDS };

static enum axis_kind kind_of(enum param_id id)
{
    if (params[id].flags & PARAM_TUNABLE)
        return params[id].flags & PARAM_LAUNCH ? FOR_LAUNCH : FOR_PROGRAM;
    return id == PARAM_TARGET ? FOR_PLACE : id == PARAM_API ? FOR_LIBRARY : NO_CHOICE;
}

/* The one key in which a mapping varies, or else the whole parameter. */
static struct case_axis narrowest_axis(const struct result_list *cases, enum param_id id)
{
    struct case_axis found = {id, NULL};
    if (!(params[id].flags & PARAM_MAPPING))
        return found;
    struct groups groups = group_by(cases, PARAM_SET(id));
    struct strings entries = {0};
    for (size_t i = 0; i < groups.count && i < 2; i++)
        mapping_entries(groups.items[i].items[0]->values[id], &entries);
    for (size_t i = 0; i < entries.count && !found.key; i++) {
        struct case_axis axis = {
            id, intern_format("%.*s", (int)strcspn(entries.items[i], "="), entries.items[i])};
        const char *rest = value_apart_from(axis, groups.items[0].items[0]->values[id]);
        size_t same = 0;
        while (same < groups.count &&
               value_apart_from(axis, groups.items[same].items[0]->values[id]) == rest)
            same++;
        found = same == groups.count ? axis : found;
    }
    strings_free(&entries);
    groups_free(&groups);
    return found;
}

/* The cases that the next axis is judged on. Once a value is advised against for its failures,
 * they are not held against the values of later axes too: a crash of ompio is not HDF5's. */
struct docket {
    struct result_list cases, excused;
    struct strings avoided;          /* "io=ompio" */
    const char *chosen[PARAM_COUNT]; /* the values recommended so far, or NULL */
    struct param_set answered;
    int goes_with[PARAM_COUNT]; /* the earlier choice that was made along with it, or NO_AXIS */
};

static void excuse_failures(const struct ranking *ranking, struct docket *docket)
{
    struct case_axis axis = ranking->request.axes.items[0];
    for (size_t i = 1; ranking->recommended && i < ranking->count; i++) {
        if (!is_unsound(ranking, &ranking->rows[i]))
            continue;
        const char *const *avoided = ranking->rows[i].cases.items[0]->values;
        size_t kept = 0;
        for (size_t j = 0; j < docket->cases.count; j++) {
            const struct result *result = docket->cases.items[j];
            if (status_is_failure(result->status) &&
                axis_value(axis, result->values) == axis_value(axis, avoided))
                result_list_add(&docket->excused, result);
            else
                docket->cases.items[kept++] = result;
        }
        docket->cases.count = kept;
        strings_add(&docket->avoided, describe_combination(&ranking->request.axes, avoided));
    }
}

/* The leader's excused failures where its rival worked. The others are not its doing. */
static size_t count_own_failures(const struct ranking *ranking, const struct docket *docket)
{
    const struct axes *axes = &ranking->request.axes;
    const char *best = axis_value(axes->items[0], ranking->rows[0].cases.items[0]->values);
    struct result_list failed = {0};
    for (size_t i = 0; i < docket->excused.count; i++)
        if (axis_value(axes->items[0], docket->excused.items[i]->values) == best)
            result_list_add(&failed, docket->excused.items[i]);
    size_t count =
        failed.count ? match_up(&ranking->rival->cases, &failed, axes, 1).other_lapses.failures : 0;
    result_list_free(&failed);
    return count;
}

static const char *describe_ranking(const struct ranking *ranking, const struct docket *docket)
{
    const struct ranking_request *request = &ranking->request;
    const char *advice = ranking_advice(ranking);
    struct text prose = {0};
    if (request->given)
        text_printf(&prose, "With %s, %c", request->given, tolower((unsigned char)*advice++));
    text_add(&prose, advice);
    size_t failures = ranking->recommended ? count_own_failures(ranking, docket) : 0;
    if (failures) {
        struct strings avoided = {0};
        strings_extend(&avoided, &docket->avoided);
        add_sentence(&prose, "With %s, %s failed in %zu case%s where %s worked.",
                     join_words(&avoided, "or", MOST_NAMED), ranking->rows[0].name, failures,
                     plural(failures), ranking->rival->name);
    }
    int partner = ranking->upset ? ranking->upset->under_leader.depends_on : NO_AXIS;
    if (!request->describes && partner != NO_AXIS && kind_of(partner) != NO_CHOICE)
        add_sentence(&prose, "To rank the two together: --by %s,%s --overall.",
                     axes_name(&request->axes), params[partner].name);
    return intern_text(&prose);
}

/* Ranks again, among the cases that have this value of another parameter. */
static bool narrow_ranking(struct ranking *ranking, const struct docket *docket, enum param_id id,
                           const char *given)
{
    struct result_list cases = {0};
    for (size_t i = 0; i < docket->cases.count; i++) {
        const char *value = docket->cases.items[i]->values[id];
        if (value == given || (!*value && !empty_is_a_value(id)))
            result_list_add(&cases, docket->cases.items[i]);
    }
    struct ranking_request request = ranking->request;
    struct ranking narrow = {0};
    request.given = intern_format("%s=%s", params[id].name, shown_value(given));
    bool ranked = rank_settings(&cases, &request, &narrow, &(struct problem){0}) == 0;
    ranking_free(ranked ? ranking : &narrow);
    if (ranked)
        *ranking = narrow;
    result_list_free(&cases);
    return ranked;
}

/* The later choice's value in the best pair, if the axis's own winner is not in that; or NULL. */
static const char *value_in_better_pair(const struct ranking *ranking, const struct docket *docket,
                                        enum param_id later)
{
    struct case_axis axis = ranking->request.axes.items[0];
    struct ranking_request request = {.axes = {{axis, {later, NULL}}, 2}};
    struct ranking pairs = {0};
    const char *value = NULL;
    if (rank_settings(&docket->cases, &request, &pairs, &(struct problem){0}) == 0 &&
        pairs.recommended) {
        const char *const *best = pairs.rows[0].cases.items[0]->values;
        const char *const *own = ranking->rows[0].cases.items[0]->values;
        if (!ranking->recommended || axis_value(axis, best) != axis_value(axis, own))
            value = *best[later] || empty_is_a_value(later) ? best[later] : NULL;
    }
    ranking_free(&pairs);
    return value;
}

/* Two winners may be a poor pair. So where a verdict depends on another choice, it is given for the
 * value that was or will be recommended there. Returns a sentence on what that hides, or NULL. */
static const char *follow_other_choice(struct ranking *ranking, struct docket *docket)
{
    enum param_id own = ranking->request.axes.items[0].param;
    int other = docket->goes_with[own];
    if (other == NO_AXIS && ranking->upset)
        other = ranking->upset->under_leader.depends_on;
    if (other == NO_AXIS || ranking->request.describes || kind_of(other) == NO_CHOICE)
        return NULL;
    if (docket->answered.has[other]) {
        if (docket->chosen[other])
            narrow_ranking(ranking, docket, other, docket->chosen[other]);
        return NULL;
    }
    const char *value = value_in_better_pair(ranking, docket, other);
    const char *dependence = ranking_dependence(ranking);
    if (!value || !narrow_ranking(ranking, docket, other, value))
        return NULL;
    docket->goes_with[other] = (int)own;
    return dependence;
}

/* Returns false if there is nothing to say, as no two cases differ in this axis alone. */
static bool answer_axis(enum param_id id, struct docket *docket, struct answers *answers)
{
    struct ranking_request request = {.axes = {{narrowest_axis(&docket->cases, id)}, 1},
                                      .describes = kind_of(id) == NO_CHOICE};
    struct ranking ranking = {0};
    const char *topic = axes_name(&request.axes);
    if (rank_settings(&docket->cases, &request, &ranking, &(struct problem){0}) == 0) {
        const char *hidden = follow_other_choice(&ranking, docket);
        const char *advice = describe_ranking(&ranking, docket);
        add_line(answers, "axis", topic, hidden ? intern_format("%s %s", advice, hidden) : advice);
        excuse_failures(&ranking, docket);
        if (ranking.recommended && !request.axes.items[0].key)
            docket->chosen[id] = ranking.rows[0].cases.items[0]->values[id];
        *APPEND(answers->rankings, answers->ranking_count) = ranking;
        return true;
    }
    const struct result *skipped = ranking.skipped.count ? ranking.skipped.items[0] : NULL;
    if (skipped && ranking.count && !request.describes)
        add_line(answers, "declined", topic,
                 intern_format("Cannot tell: nothing ran with %s (%s).",
                               describe_combination(&request.axes, skipped->values),
                               skipped->reason));
    ranking_free(&ranking);
    return skipped;
}

/* The choices that vary among cases that do the same work. */
static struct param_set contested_params(const struct result_list *cases)
{
    struct groups workloads =
        group_by(cases, params_without(work_params(), PARAM_SET(PARAM_API, PARAM_TARGET)));
    struct param_set contested = {0};
    for (size_t i = 0; i < workloads.count; i++)
        contested = params_with(contested, varying_params(&workloads.items[i]));
    groups_free(&workloads);
    return contested;
}

static void answer_axes(const struct result_list *cases, struct answers *answers,
                        struct strings *unpaired)
{
    struct docket docket = {0};
    struct param_set varying = varying_params(cases), following = {0}, open = {0};
    /* These name different tasks, so that one is faster than another tells nothing. */
    varying = params_without(varying, PARAM_SET(PARAM_WORKLOAD, PARAM_PIECE));
    for (size_t i = 0; i < cases->count; i++)
        result_list_add(&docket.cases, cases->items[i]);
    for (int id = 0; id < PARAM_COUNT; id++)
        docket.goes_with[id] = NO_AXIS;
    for (enum axis_kind kind = 0; kind < AXIS_KINDS; kind++) {
        for (int id = 0; id < PARAM_COUNT; id++) {
            if (!varying.has[id] || kind_of(id) != kind)
                continue;
            open.has[id] = !answer_axis(id, &docket, answers);
            docket.answered.has[id] = true;
            following = params_with(following, following_params(&(struct axes){{{id, NULL}}, 1}));
        }
    }
    /* Beside the run's questions, a value that only comes with one workload is none. */
    if (answers->ranking_count && !answers->rankings[0].request.describes)
        open = params_common(open, contested_params(cases));
    for (int id = 0; id < PARAM_COUNT; id++)
        if (open.has[id] && !following.has[id] && kind_of(id) != NO_CHOICE)
            strings_add(unpaired, params[id].name);
    result_list_free(&docket.cases);
    result_list_free(&docket.excused);
    strings_free(&docket.avoided);
}

/* Targets. */

static const char *describe_speed(const char *verb, const struct result *result)
{
    return intern_format("%s %s at %s/s on %s rank%s%s", verb,
                         format_bytes((double)result->bytes).text,
                         format_bytes(result_mib_s(result) * MIB).text, result->values[PARAM_RANKS],
                         equal(result->values[PARAM_RANKS], "1") ? "" : "s",
                         is_filtered(result) ? " with compression" : "");
}

static const char *describe_target(const struct target_summary *target)
{
    struct text text = {0};
    struct strings speeds = {0};
    text_add(&text, target->name);
    if (target->fs_type && *target->fs_type)
        text_printf(&text, " (%s%s)", target->fs_type, target->in_memory ? ", in memory" : "");
    if (isnan(target->capacity_bytes))
        text_add(&text, " has an unknown amount of room");
    else
        text_printf(&text, " has room for %s%s", format_bytes(target->capacity_bytes).text,
                    target->node_local ? " on each node" : "");
    if (target->write)
        strings_add(&speeds, describe_speed("wrote", target->write));
    if (target->read)
        strings_add(&speeds, describe_speed("read", target->read));
    if (speeds.count)
        text_printf(&text, ", and at best %s%s.", join_words(&speeds, "and", 2),
                    target->cached && !target->in_memory ? ", which the page cache may explain"
                                                         : "");
    else
        text_add(&text, ", but no write or read worked there.");
    return intern_text(&text);
}

/* Notes. */

/* Counts equal strings. Starts zeroed. */
struct census {
    struct map places;
    struct strings keys;
    size_t *counts;
};

static void census_add(struct census *census, const char *key)
{
    size_t count = census->keys.count, place = map_add(&census->places, key, count);
    if (place == count) {
        APPEND(census->counts, count);
        strings_add(&census->keys, key);
    }
    census->counts[place]++;
}

static void census_free(struct census *census)
{
    map_free(&census->places);
    strings_free(&census->keys);
    free(census->counts);
}

static void answer_skips(const struct result_list *cases, struct answers *answers)
{
    struct census reasons = {0};
    size_t total = 0, commonest = 0;
    for (size_t i = 0; i < cases->count; i++)
        if (status_is_skip(cases->items[i]->status))
            census_add(&reasons, cases->items[i]->reason);
    for (size_t i = 0; i < reasons.keys.count; i++) {
        total += reasons.counts[i];
        commonest = reasons.counts[i] > reasons.counts[commonest] ? i : commonest;
    }
    if (total)
        add_line(answers, "note", "skipped",
                 intern_format("%zu of %zu cases%s: %s.", total, cases->count,
                               reasons.keys.count > 1 ? ", such as for this" : "",
                               reasons.keys.items[commonest]));
    census_free(&reasons);
}

static void answer_one_rank(const struct results *run, const struct result_list *cases,
                            struct answers *answers)
{
    bool any = false;
    for (size_t i = 0; i < cases->count; i++) {
        if (status_is_skip(cases->items[i]->status))
            continue;
        if (!equal(cases->items[i]->values[PARAM_RANKS], "1"))
            return;
        any = true;
    }
    const struct node *allocation = node_find(run->manifest, "allocation");
    const char *launcher = node_text(allocation, "launcher");
    const char *tasks = node_text(allocation, "max_ranks");
    bool bare_srun = launcher && tasks && equal(launcher, "srun") && equal(tasks, "1");
    if (any)
        add_line(
            answers, "note", "one rank",
            intern_format("Every case ran on one rank, so this compares nothing collective.%s",
                          bare_srun ? " Ask for more tasks, as in srun -N 2 -n 8 bench." : ""));
}

static void answer_warnings(const struct result_list *cases, struct answers *answers)
{
    struct census census = {0};
    struct strings counted = {0};
    for (size_t i = 0; i < cases->count; i++) {
        struct strings tags = {0};
        result_warning_tags(cases->items[i], &tags);
        for (size_t j = 0; j < tags.count; j++)
            census_add(&census, tags.items[j]);
        strings_free(&tags);
    }
    for (size_t i = 0; i < census.keys.count; i++)
        strings_printf(&counted, "%s (%zu case%s)", census.keys.items[i], census.counts[i],
                       plural(census.counts[i]));
    if (counted.count)
        add_line(answers, "note", "warnings",
                 intern_format("%s: see summary.csv.", join_words(&counted, "and", MOST_NAMED)));
    census_free(&census);
}

void answers_make(const struct results *run, const struct result_list *cases,
                  struct answers *answers)
{
    struct strings unpaired = {0};
    answer_one_rank(run, cases, answers);
    answer_failures(cases, answers);
    answer_axes(cases, answers, &unpaired);
    const char *why = describe_leading_cause(run, cases);
    if (why)
        add_line(answers, "note", "why", why);
    answers->target_count = target_summaries(run, cases, &answers->targets);
    for (size_t i = 0; i < answers->target_count; i++)
        add_line(answers, "target", "capacity", describe_target(&answers->targets[i]));
    if (unpaired.count)
        add_line(answers, "note", "no verdict",
                 intern_format("No two cases differ in %s alone.",
                               join_words(&unpaired, "or", MOST_NAMED)));
    answer_skips(cases, answers);
    answer_warnings(cases, answers);
    answers->steps = find_next_steps(run, cases, answers->rankings, answers->ranking_count);
}

void answers_free(struct answers *answers)
{
    for (size_t i = 0; i < answers->ranking_count; i++)
        ranking_free(&answers->rankings[i]);
    free(answers->rankings);
    free(answers->faults.items);
    free(answers->targets);
    free(answers->lines);
    *answers = (struct answers){0};
}

/* Output. */

void answers_print(const struct answers *answers, FILE *out)
{
    size_t widest = 0;
    for (size_t i = 0; i < answers->line_count; i++)
        widest =
            strlen(answers->lines[i].topic) > widest ? strlen(answers->lines[i].topic) : widest;
    for (size_t i = 0; i < answers->line_count; i++) {
        const struct answer *line = &answers->lines[i];
        print_labelled(out, i && equal(line->topic, line[-1].topic) ? "" : line->topic, widest + 2,
                       line->detail ? intern_format("%s %s", line->text, line->detail)
                                    : line->text);
    }
    next_steps_print(&answers->steps, out);
}

static void add_faults(const struct faults *faults, struct text *json)
{
    json_open(json, "failures", "[");
    for (const struct fault *fault = faults->items; fault < faults->items + faults->count;
         fault++) {
        json_open(json, NULL, "{");
        json_text(json, "status", status_name(fault->smallest->status));
        json_text(json, "settings", fault->settings);
        json_integer(json, "failed", (int64_t)fault->failed);
        json_integer(json, "cases", (int64_t)fault->alike);
        json_text(json, "case", fault->smallest->id);
        json_text(json, "reason", fault->smallest->reason);
        json_integer(json, "bytes", fault->smallest->bytes);
        json_text(json, "largest_ok_case", fault->largest_ok ? fault->largest_ok->id : NULL);
        json_close(json, "}");
    }
    json_close(json, "]");
}

static void add_targets(const struct answers *answers, struct text *json)
{
    json_open(json, "targets", "[");
    for (size_t i = 0; i < answers->target_count; i++) {
        const struct target_summary *target = &answers->targets[i];
        json_open(json, NULL, "{");
        json_text(json, "target", target->name);
        json_text(json, "fs_type", target->fs_type);
        json_number(json, "capacity_bytes", target->capacity_bytes);
        json_flag(json, "node_local", target->node_local);
        json_number(json, "write_mib_s", target->write ? result_mib_s(target->write) : NAN);
        json_number(json, "read_mib_s", target->read ? result_mib_s(target->read) : NAN);
        json_flag(json, "cached", target->cached);
        json_close(json, "}");
    }
    json_close(json, "]");
}

void answers_add_members(const struct answers *answers, struct text *json)
{
    json_open(json, "lines", "[");
    for (size_t i = 0; i < answers->line_count; i++) {
        json_open(json, NULL, "{");
        json_text(json, "kind", answers->lines[i].kind);
        json_text(json, "topic", answers->lines[i].topic);
        json_text(json, "text", answers->lines[i].text);
        json_text(json, "detail", answers->lines[i].detail);
        json_close(json, "}");
    }
    json_close(json, "]");
    add_faults(&answers->faults, json);
    json_open(json, "axes", "[");
    for (size_t i = 0; i < answers->ranking_count; i++) {
        json_open(json, NULL, "{");
        ranking_add_members(&answers->rankings[i], json);
        json_close(json, "}");
    }
    json_close(json, "]");
    add_targets(answers, json);
    next_steps_add_members(&answers->steps, json);
}

void answers_add_json(const struct answers *answers, struct text *json, const char *key)
{
    json_open(json, key, "{");
    answers_add_members(answers, json);
    json_close(json, "}");
}

void answers_add_checks(const struct answers *answers, struct checks *checks)
{
    bool has_choices = false;
    for (size_t i = 0; i < answers->ranking_count; i++)
        has_choices |= !answers->rankings[i].request.describes;
    for (size_t i = 0; i < answers->ranking_count; i++)
        if (!has_choices || !answers->rankings[i].request.describes)
            ranking_add_check(&answers->rankings[i], checks);
    for (size_t i = 0; i < answers->line_count; i++)
        if (equal(answers->lines[i].kind, "declined"))
            checks_add_named(checks, "verdict", answers->lines[i].topic, GATE_CANNOT_TELL,
                             answers->lines[i].text);
}

/* A run without verdicts leaves the file alone, as it may be that of `bench tune`. */
static int leave_script(const struct answers *answers, const char *folder, struct problem *problem)
{
    struct text script = {0};
    next_steps_add_script(&answers->steps, &script);
    int result = 0;
    if (answers->ranking_count && !answers->rankings[0].request.describes)
        result = replace_file(intern_format("%s/settings.sh", folder), &script, problem);
    text_free(&script);
    return result;
}

int answers_end_run(const char *folder, FILE *out, struct problem *problem)
{
    struct results run;
    struct result_list cases = {0};
    struct answers answers = {0};
    int result = results_load(folder, &run, problem) ||
                         where_select(&(struct where){0}, &run, &cases, problem)
                     ? -1
                     : 0;
    if (!result) {
        answers_make(&run, &cases, &answers);
        fputs("\n", out);
        answers_print(&answers, out);
        result = leave_script(&answers, folder, problem);
    }
    answers_free(&answers);
    result_list_free(&cases);
    results_free(&run);
    return result;
}
