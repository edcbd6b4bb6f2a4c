#include "bench/verdict/answers/answers.h"

#include "bench/case/table/table.h"
#include "bench/verdict/explain/explanation.h"
#include "bench/verdict/plan/plan.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED = 6 };

static void add_line(struct answers *answers, const char *kind, const char *topic, const char *text)
{
    *APPEND(answers->lines, answers->line_count) = (struct answer){kind, topic, text, NULL};
}

static void answer_failures(const struct result_list *cases, struct answers *answers)
{
    size_t worked = 0, verified = 0;
    for (size_t i = 0; i < cases->count; i++) {
        worked += cases->items[i]->status == STATUS_OK;
        verified += cases->items[i]->status == STATUS_OK && equal(cases->items[i]->verified, "yes");
    }
    const struct faults *faults = &answers->faults;
    for (size_t i = 0; i < faults->count; i++) {
        add_line(answers, "failure", "failures", describe_fault(&faults->items[i]));
        answers->lines[answers->line_count - 1].detail = describe_example(&faults->items[i]);
    }
    if (faults->others)
        add_line(answers, "failure", "failures",
                 intern_format("%zu more failed in other ways: see summary.csv.", faults->others));
    if (!faults->count && worked)
        add_line(answers, "note", "failures",
                 intern_format("None in %zu case%s%s.", worked, plural(worked),
                               verified == worked
                                   ? ", with the data verified"
                                   : intern_format(", but the data of %zu was not fully verified",
                                                   worked - verified)));
}

static void answer_axes(struct answers *answers)
{
    const struct choices *choices = &answers->choices;
    for (const struct ranking *each = choices->rankings; each < choices->rankings + choices->count;
         each++)
        add_line(answers, each->rival ? "axis" : "declined", axes_name(&each->question.axes),
                 verdict_text(&each->verdict));
}

static void answer_unpaired(struct answers *answers)
{
    struct strings names = {0};
    for (int id = 0; id < PARAM_COUNT; id++)
        if (answers->choices.unpaired.has[id])
            strings_add(&names, params[id].name);
    if (names.count)
        add_line(answers, "note", "no verdict",
                 intern_format("No two cases differ in %s alone.",
                               join_words(&names, "or", MOST_NAMED)));
}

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
    if (target->limited_by)
        text_printf(&text, " (the limit is %s)", target->limited_by);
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

static bool an_axis_tells(const struct choices *choices, const char *reason)
{
    for (size_t i = 0; i < choices->count; i++)
        if (choices->rankings[i].skipped.count &&
            choices->rankings[i].skipped.items[0]->reason == reason)
            return true;
    return false;
}

static void answer_skips(const struct result_list *cases, struct answers *answers)
{
    struct groups reasons = group_skips(cases);
    size_t total = 0, commonest = 0;
    for (size_t i = 0; i < reasons.count; i++) {
        total += reasons.items[i].count;
        commonest = reasons.items[i].count > reasons.items[commonest].count ? i : commonest;
    }
    if (total &&
        (reasons.count > 1 || !an_axis_tells(&answers->choices, reasons.items->items[0]->reason)))
        add_line(answers, "note", "skipped",
                 intern_format("%zu of %zu cases%s: %s.", total, cases->count,
                               reasons.count > 1 ? ", such as for this" : "",
                               reasons.items[commonest].items[0]->reason));
    groups_free(&reasons);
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
    struct strings tags = list_warning_tags(cases), counted = {0};
    for (size_t i = 0; i < tags.count; i++) {
        size_t count = count_warned(cases, tags.items[i]);
        strings_printf(&counted, "%s (%zu case%s)", tags.items[i], count, plural(count));
    }
    if (counted.count)
        add_line(answers, "note", "warnings",
                 intern_format("%s: see summary.csv.", join_words(&counted, "and", MOST_NAMED)));
    strings_free(&tags);
}

void answers_make(const struct results *run, const struct result_list *cases,
                  struct answers *answers)
{
    answers->faults = find_faults(cases);
    choose_all(run, cases, &answers->choices);
    answers->target_count = target_summaries(run, cases, &answers->targets);
    answers->steps = find_next_steps(run, &answers->choices);
    const char *why = describe_leading_cause(run, cases);

    answer_one_rank(run, cases, answers);
    answer_failures(cases, answers);
    answer_axes(answers);
    if (why)
        add_line(answers, "note", "why", why);
    for (size_t i = 0; i < answers->target_count; i++)
        add_line(answers, "target", "capacity", describe_target(&answers->targets[i]));
    answer_unpaired(answers);
    answer_skips(cases, answers);
    answer_warnings(cases, answers);
}

void answers_free(struct answers *answers)
{
    choices_free(&answers->choices);
    free(answers->faults.items);
    free(answers->targets);
    free(answers->lines);
    *answers = (struct answers){0};
}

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
        json_text(json, "status", result_status(fault->smallest));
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
        json_text(json, "limited_by", target->limited_by);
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
    for (size_t i = 0; i < answers->choices.count; i++) {
        const struct ranking *ranking = &answers->choices.rankings[i];
        if (!ranking->rival)
            continue;
        json_open(json, NULL, "{");
        ranking_add_members(ranking, ranking, json);
        json_close(json, "}");
    }
    json_close(json, "]");
    add_targets(answers, json);
    next_steps_add_members(&answers->steps, json);
}

/* A run without choices leaves the file alone, as it may be that of `bench tune`. */
static int leave_script(const struct answers *answers, const char *folder, struct problem *problem)
{
    struct text script = {0};
    text_add(&script, next_steps_script(&answers->steps));
    int result = has_choice(&answers->choices)
                     ? replace_file(intern_format("%s/settings.sh", folder), &script, problem)
                     : 0;
    text_free(&script);
    return result;
}

int answers_end_run(const struct results *run, FILE *out, struct problem *problem)
{
    struct result_list cases = all_cases(run);
    struct answers answers = {0};
    answers_make(run, &cases, &answers);
    if (out) {
        fputs("\n", out);
        answers_print(&answers, out);
    }
    int result = leave_script(&answers, run->folder, problem);
    answers_free(&answers);
    result_list_free(&cases);
    return result;
}
