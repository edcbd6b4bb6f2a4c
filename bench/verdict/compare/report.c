#include "bench/verdict/compare/report.h"

#include "bench/case/table/json.h"
#include "bench/case/table/table.h"
#include "bench/verdict/compare/caveats.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

static void explain_failure(const char *name, const struct result *result, struct text *note)
{
    if (result->status == STATUS_OK && !result_has_failed(result))
        return;
    text_separate(note, "; ");
    if (result->status == STATUS_OK)
        text_printf(note, "%s: %s", name, result_outcome(result));
    else
        text_printf(note, "%s: %s (%s)", name, status_name(result->status), result->reason);
}

static void explain_unclear(const struct finding *finding, bool between, struct text *note)
{
    if (isnan(finding->contrast.detectable)) {
        text_printf(note, "too few rounds: an interval needs %d", LEAST_ROUNDS_FOR_INTERVAL);
        return;
    }
    text_printf(note, "could show %.2fx; ", finding->contrast.detectable);
    if (finding->rounds_needed)
        text_printf(note, "%d rounds would settle it", finding->rounds_needed);
    else
        text_add(note, between ? "runs drift too much to settle it" : "too close to settle");
}

/* Partners are not always equal apart from the axis: see pairing.c. */
static void explain_differences(const struct compare_request *request,
                                const struct finding *finding, struct text *note)
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *before = finding->baseline->values[id], *after = finding->other->values[id];
        if (before == after || id == request->axis ||
            (request->best && params[id].flags & PARAM_TUNABLE))
            continue;
        if (empty_is_a_value(id) || (*before && *after)) {
            text_separate(note, "; ");
            text_printf(note, "also %s %s against %s", params[id].name, shown_value(after),
                        shown_value(before));
        }
    }
}

/* The caller frees the note. */
static char *finding_note(const struct comparison *comparison, const struct finding *finding)
{
    struct text note = {0};
    bool between = comparison->old_folder;
    explain_failure(between ? "old" : side_name(comparison, finding, true), finding->baseline,
                    &note);
    explain_failure(between ? "new" : side_name(comparison, finding, false), finding->other, &note);
    if (finding->contrast.verdict == VERDICT_UNCLEAR)
        explain_unclear(finding, between, &note);
    explain_differences(&comparison->request, finding, &note);
    if (input_has_changed(finding)) {
        text_separate(&note, "; ");
        text_add(&note, "the workload or map has changed");
    }
    for (const char *const *tag = no_effect_tags; *tag; tag++) {
        const char *ignored = result_warning(finding->other, *tag);
        ignored = ignored ? ignored : result_warning(finding->baseline, *tag);
        if (ignored) {
            text_separate(&note, "; ");
            text_add(&note, ignored);
        }
    }
    return text_take(&note);
}

static const char *finding_warnings(const struct finding *finding)
{
    return warning_tags(
        &(struct result_list){(const struct result *[]){finding->baseline, finding->other}, 2});
}

/* Under --best, the tunables that won. */
static const char *winning_tunables(const struct comparison *comparison, const struct result *side)
{
    if (!comparison->request.best)
        return "";
    struct param_set set = params_common(changed_params(side->values), tunable_params());
    if (!comparison->request.key)
        set = params_without(set, PARAM_SET(comparison->request.axis));
    const char *text = describe_values(side->values, set);
    return *text ? text : "defaults";
}

static const char *axis_title(const struct comparison *comparison)
{
    struct axes axes = request_axes(&comparison->request);
    return axes.count ? axes_name(&axes) : "run";
}

static void export_params(struct export *export, const char *const *values, bool appended)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if (!(params[id].flags & PARAM_APPENDED) != appended)
            export_text(export, params[id].name, values[id]);
}

static void export_finding(const struct comparison *comparison, const struct finding *finding,
                           struct export *export)
{
    const struct result *baseline = finding->baseline, *other = finding->other;
    const struct contrast *contrast = &finding->contrast;
    char *note = finding_note(comparison, finding);
    export_params(export, finding->values, false);
    export_text(export, "axis", axis_title(comparison));
    export_text(export, "baseline", side_name(comparison, finding, true));
    export_text(export, "value", side_name(comparison, finding, false));
    export_text(export, "baseline_case", baseline->id);
    export_text(export, "case", other->id);
    export_number(export, "baseline_mib_s", result_mib_s(baseline));
    export_number(export, "mib_s", result_mib_s(other));
    export_number(export, "speedup", contrast->speedup);
    export_number(export, "speedup_lo", contrast->low);
    export_number(export, "speedup_hi", contrast->high);
    export_text(export, "verdict", verdict_name(contrast->verdict));
    export_number(export, "baseline_time_s", baseline->time.typical_s);
    export_number(export, "time_s", other->time.typical_s);
    export_number(export, "detectable", contrast->detectable);
    export_number(export, "rounds_needed",
                  finding->rounds_needed ? (double)finding->rounds_needed : NAN);
    export_text(export, "gate", gate_name(finding->gate));
    export_text(export, "baseline_tunables", winning_tunables(comparison, baseline));
    export_text(export, "tunables", winning_tunables(comparison, other));
    export_text(export, "warnings", finding_warnings(finding));
    export_text(export, "note", note);
    export_number(export, "baseline_ratio", result_ratio(baseline));
    export_number(export, "ratio", result_ratio(other));
    export_params(export, finding->values, true);
    export_end_row(export);
    free(note);
}

void comparison_print_csv(const struct comparison *comparison, FILE *out)
{
    struct text csv = {0};
    struct export export = {.out = &csv};
    for (size_t i = 0; i < comparison->count; i++)
        export_finding(comparison, &comparison->findings[i], &export);
    fputs(text_string(&csv), out);
    text_free(&csv);
}

void comparison_add_members(const struct comparison *comparison, struct text *json)
{
    struct export export = {.out = json, .json = true};
    json_text(json, "axis", axis_title(comparison));
    json_text(json, "advice", comparison_advice(comparison));
    json_integer(json, "skipped_pairs", (int64_t)comparison->skipped.count);
    json_integer(json, "unpaired_cases", (int64_t)comparison->unpaired.count);
    json_open(json, "pairs", "[");
    for (size_t i = 0; i < comparison->count; i++)
        export_finding(comparison, &comparison->findings[i], &export);
    json_close(json, "]");
}

void comparison_add_json(const struct comparison *comparison, struct text *json, const char *key)
{
    json_open(json, key, "{");
    comparison_add_members(comparison, json);
    json_close(json, "}");
}

void comparison_add_checks(const struct comparison *comparison, struct checks *checks)
{
    bool limited = comparison->request.limit > 0;
    for (size_t i = 0; i < comparison->count; i++) {
        const struct finding *finding = &comparison->findings[i];
        const struct contrast *contrast = &finding->contrast;
        enum gate clarity = contrast->verdict == VERDICT_UNCLEAR  ? GATE_CANNOT_TELL
                            : contrast->verdict == VERDICT_FAILED ? GATE_NONE
                                                                  : GATE_PASS;
        struct text message = {0};
        char *note = finding_note(comparison, finding);
        if (!isnan(contrast->speedup))
            text_printf(&message, "%s times as fast as %s", format_factor(contrast->speedup).text,
                        side_name(comparison, finding, true));
        if (!isnan(contrast->low))
            text_printf(&message, " (95%% interval %s)", format_interval(contrast));
        text_printf(&message, "%s%s", message.length && *note ? "; " : "", note);
        checks_add(checks, limited ? "slower" : "verdict", finding->other,
                   limited ? finding->gate : clarity, intern_text(&message));
        if (comparison->old_folder && finding->gate == GATE_CANNOT_TELL &&
            !finding->rounds_would_tell)
            checks->way_to_tell = "Longer runs would not settle that: loosen the limit, or give "
                                  "this machine's --drift.";
        free(note);
    }
    for (size_t i = 0; limited && i < comparison->lost.count; i++)
        checks_add_lost_lustre(checks, comparison->lost.items[i]);
    for (size_t i = 0; limited && i < comparison->failing.count; i++)
        checks_add(checks, "slower", comparison->failing.items[i], GATE_NEW_FAILURE,
                   result_outcome(comparison->failing.items[i]));
}

static void add_speed(struct table *table, const struct result *result)
{
    double mib_s = result_mib_s(result);
    if (!result->time.rounds)
        table_add(table, status_name(result->status));
    else if (isnan(mib_s))
        table_add(table, format_seconds(result->time.typical_s).text);
    else
        table_printf(table, mib_s < 100 ? "%.3g MiB/s" : "%.0f MiB/s", mib_s);
}

static bool has_several_values(const struct comparison *comparison)
{
    for (size_t i = 1; !comparison->old_folder && i < comparison->count; i++)
        if (!equal(side_name(comparison, &comparison->findings[i], false),
                   side_name(comparison, &comparison->findings[0], false)))
            return true;
    return false;
}

static void add_titles(const struct comparison *comparison, struct param_set shown, bool several,
                       struct table *table)
{
    static const char *const numbers[] = {"speedup", "95% interval", "baseline_ratio", "ratio"};
    static const char *const words[] = {"verdict",  "gate",     "baseline_tunables",
                                        "tunables", "warnings", "note"};
    const struct finding *first = &comparison->findings[0];
    bool between = comparison->old_folder;
    for (int id = 0; id < PARAM_COUNT; id++)
        if (shown.has[id])
            table_add_column(table, params[id].name, TABLE_LEFT);
    if (several && comparison->request.key)
        table_add_column(table, axis_title(comparison), TABLE_LEFT);
    const char *other = several ? "other" : side_name(comparison, first, false);
    table_add_column(table, between ? "old" : side_name(comparison, first, true), TABLE_RIGHT);
    table_add_column(table, between ? "new" : other, TABLE_RIGHT);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        table_add_column(table, numbers[i], TABLE_RIGHT);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        table_add_column(table, words[i], TABLE_LEFT);
}

static void add_table_row(const struct comparison *comparison, const struct finding *finding,
                          struct param_set shown, bool several, struct table *table)
{
    char *note = finding_note(comparison, finding);
    for (int id = 0; id < PARAM_COUNT; id++)
        if (shown.has[id])
            table_add(table, *finding->values[id] ? finding->values[id] : "-");
    if (several && comparison->request.key)
        table_add(table, side_name(comparison, finding, false));
    add_speed(table, finding->baseline);
    add_speed(table, finding->other);
    table_add(table, format_factor(finding->contrast.speedup).text);
    table_add(table, format_interval(&finding->contrast));
    table_add(table, format_factor(result_ratio(finding->baseline)).text);
    table_add(table, format_factor(result_ratio(finding->other)).text);
    table_add(table, verdict_name(finding->contrast.verdict));
    table_add(table, gate_name(finding->gate));
    table_add(table, winning_tunables(comparison, finding->baseline));
    table_add(table, winning_tunables(comparison, finding->other));
    table_add(table, finding_warnings(finding));
    table_add(table, note);
    free(note);
}

void comparison_print_table(const struct comparison *comparison, FILE *out)
{
    struct table table = {0};
    bool several = has_several_values(comparison);
    struct param_set shown = params_with(
        comparison->shown,
        PARAM_SET(several && !comparison->request.key ? comparison->request.axis : NO_AXIS));
    add_titles(comparison, shown, several, &table);
    for (size_t i = 0; i < comparison->count; i++)
        add_table_row(comparison, &comparison->findings[i], shown, several, &table);
    table_print(&table, out);
    table_free(&table);
}

void comparison_print_omissions(const struct comparison *comparison, FILE *out)
{
    const struct result_list *skipped = &comparison->skipped, *unpaired = &comparison->unpaired;
    if (skipped->count)
        print_wrapped(out, "Left out: %zu pair%s with a skipped side, such as %s (%s).",
                      skipped->count, plural(skipped->count), skipped->items[0]->id,
                      skipped->items[0]->reason);
    if (unpaired->count)
        print_wrapped(out, "Left out: %zu case%s without a partner, such as %s.", unpaired->count,
                      plural(unpaired->count), unpaired->items[0]->id);
}
