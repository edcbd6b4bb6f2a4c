#include "bench/verdict/compare/comparison_print.h"

#include "bench/case/table/json.h"
#include "bench/case/table/table.h"
#include "kernels/base/memory.h"

#include <math.h>

/* The side's value on the axis, or its run's folder. */
static const char *side_name(const struct comparison *comparison, const struct finding *finding,
                             enum side side)
{
    const struct axes *axes = &comparison->question.axes;
    return axes->count ? axis_shown(axes->items[0], finding->pair.sides[side]->values)
                       : comparison->folders[side];
}

static const char *side_title(const struct comparison *comparison, const struct finding *finding,
                              enum side side)
{
    if (comparison->question.between_runs)
        return side == BASELINE ? "old" : "new";
    return side_name(comparison, finding, side);
}

static const char *describe_doubt(const struct finding *finding, bool between_runs)
{
    if (isnan(finding->contrast.detectable))
        return intern_format("too few rounds: an interval needs %d", LEAST_ROUNDS_FOR_INTERVAL);
    return intern_format("could show %.2fx; %s", finding->contrast.detectable,
                         finding->rounds_needed
                             ? intern_format("%d rounds would settle it", finding->rounds_needed)
                         : between_runs ? "runs drift too much to settle it"
                                        : "too close to settle");
}

static const char *finding_note(const struct comparison *comparison, const struct finding *finding)
{
    const struct question *question = &comparison->question;
    const struct result *const *sides = finding->pair.sides;
    struct param_set axes = axes_params(&question->axes);
    struct strings parts = {0};
    for (int side = 0; side < SIDES; side++) {
        const char *title = side_title(comparison, finding, side);
        if (sides[side]->status != STATUS_OK)
            strings_printf(&parts, "%s: %s (%s)", title, status_name(sides[side]->status),
                           sides[side]->reason);
        else if (result_has_failed(sides[side]))
            strings_printf(&parts, "%s: %s", title, result_outcome(sides[side]));
    }
    if (finding->contrast.verdict == VERDICT_UNCLEAR)
        strings_add(&parts, describe_doubt(finding, question->between_runs));
    /* Partners are not always equal apart from the axis: see pairing.c. */
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *before = sides[BASELINE]->values[id], *after = sides[OTHER]->values[id];
        if (before != after && !axes.has[id] && (empty_is_a_value(id) || (*before && *after)) &&
            !(question->best && params[id].flags & PARAM_TUNABLE))
            strings_printf(&parts, "also %s %s against %s", params[id].name, shown_value(after),
                           shown_value(before));
    }
    if (input_has_changed(&finding->pair))
        strings_add(&parts, "the workload or map has changed");
    for (int i = 0; i < SIDES * CAVEAT_COUNT; i++) {
        enum caveat_id id = i / SIDES;
        const char *detail = caveat_kinds[id].severity == SEVERITY_VOID
                                 ? case_caveat(sides[i % SIDES], id, NULL)
                                 : NULL;
        if (detail)
            strings_add_once(&parts, caveat_clause(id, detail));
    }
    return join_all(&parts, "; ");
}

static const char *finding_warnings(const struct finding *finding)
{
    return warning_tags(&(struct result_list){(const struct result **)finding->pair.sides, SIDES});
}

static const char *axis_title(const struct comparison *comparison)
{
    return comparison->question.axes.count ? axes_name(&comparison->question.axes) : "run";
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
    const struct result *baseline = finding->pair.sides[BASELINE];
    const struct result *other = finding->pair.sides[OTHER];
    export_params(export, finding->values, false);
    export_text(export, "axis", axis_title(comparison));
    export_text(export, "baseline", side_name(comparison, finding, BASELINE));
    export_text(export, "value", side_name(comparison, finding, OTHER));
    export_text(export, "baseline_case", baseline->id);
    export_text(export, "case", other->id);
    export_number(export, "baseline_mib_s", result_mib_s(baseline));
    export_number(export, "mib_s", result_mib_s(other));
    export_contrast(export, &finding->contrast);
    export_text(export, "verdict", verdict_name(finding->contrast.verdict));
    export_number(export, "baseline_time_s", baseline->time.typical_s);
    export_number(export, "time_s", other->time.typical_s);
    export_number(export, "detectable", finding->contrast.detectable);
    export_number(export, "rounds_needed",
                  finding->rounds_needed ? (double)finding->rounds_needed : NAN);
    export_text(export, "gate", gate_name(finding->gate));
    export_text(export, "baseline_tunables", winning_tunables(&comparison->question, baseline));
    export_text(export, "tunables", winning_tunables(&comparison->question, other));
    export_text(export, "warnings", finding_warnings(finding));
    export_text(export, "note", finding_note(comparison, finding));
    export_number(export, "baseline_ratio", result_ratio(baseline));
    export_number(export, "ratio", result_ratio(other));
    export_params(export, finding->values, true);
    export_end_row(export);
}

void comparison_export(const struct comparison *comparison, struct text *out, bool json)
{
    struct export export = {.out = out, .json = json};
    for (size_t i = 0; i < comparison->count; i++)
        export_finding(comparison, &comparison->findings[i], &export);
}

void comparison_add_members(const struct comparison *comparison, struct text *json)
{
    json_text(json, "axis", axis_title(comparison));
    if (comparison->ranking)
        ranking_add_sides(comparison->ranking, json);
    verdict_add_members(&comparison->verdict, json);
    safety_add_member(comparison->safety.sentence ? &comparison->safety : NULL, json);
    json_integer(json, "skipped_pairs", (int64_t)comparison->skipped.count);
    json_integer(json, "unpaired_cases", (int64_t)comparison->unpaired.count);
    json_open(json, "pairs", "[");
    comparison_export(comparison, json, true);
    json_close(json, "]");
}

void comparison_add_checks(const struct comparison *comparison, struct checks *checks)
{
    if (comparison->limit == 0) {
        verdict_add_check(&comparison->verdict, axis_title(comparison), checks);
        return;
    }
    bool regresses = false;
    for (size_t i = 0; i < comparison->count; i++) {
        const struct finding *finding = &comparison->findings[i];
        const struct contrast *contrast = &finding->contrast;
        struct text message = {0};
        const char *note = finding_note(comparison, finding);
        if (!isnan(contrast->speedup))
            text_printf(&message, "%s times as fast as %s", format_factor(contrast->speedup).text,
                        side_name(comparison, finding, BASELINE));
        if (!isnan(contrast->low))
            text_printf(&message, " (95%% interval %s)", format_interval(contrast));
        text_printf(&message, "%s%s", message.length && *note ? "; " : "", note);
        checks_add(checks, "slower", finding->pair.sides[OTHER], finding->gate,
                   intern_text(&message));
        regresses |= finding->gate == GATE_REGRESSION;
        if (comparison->question.between_runs && finding->gate == GATE_CANNOT_TELL &&
            !finding->rounds_would_tell)
            checks->way_to_tell = "Longer runs would not settle that: loosen the limit, or give "
                                  "this machine's --drift.";
    }
    /* The pairs together may prove what none of them does alone. */
    if (!regresses && comparison->verdict.decision == DECISION_SLOWER &&
        comparison->verdict.contrast.high < 1 / (1 + comparison->limit))
        checks_add_named(checks, "slower", "the run", GATE_REGRESSION,
                         verdict_text(&comparison->verdict));
    for (size_t i = 0; i < comparison->unpaired_checks.count; i++)
        *APPEND(checks->items, checks->count) = comparison->unpaired_checks.items[i];
}

static const char *describe_speed(const struct result *result)
{
    double mib_s = result_mib_s(result);
    if (!result->time.rounds)
        return status_name(result->status);
    return isnan(mib_s) ? intern(format_seconds(result->time.typical_s).text)
                        : intern_format(mib_s < 100 ? "%.3g MiB/s" : "%.0f MiB/s", mib_s);
}

void comparison_print_table(const struct comparison *comparison, FILE *out)
{
    const struct question *question = &comparison->question;
    const struct finding *first = comparison->findings, *end = first + comparison->count;
    struct table table = {0};
    bool several = side_title(comparison, first, OTHER) != side_title(comparison, end - 1, OTHER);
    for (const struct finding *finding = first; finding < end; finding++) {
        const struct result *baseline = finding->pair.sides[BASELINE];
        const struct result *other = finding->pair.sides[OTHER];
        for (int id = 0; id < PARAM_COUNT; id++)
            if (comparison->shown.has[id])
                table_left(&table, params[id].name,
                           *finding->values[id] ? finding->values[id] : "-");
        if (several)
            table_left(&table, axis_title(comparison), side_name(comparison, finding, OTHER));
        table_right(&table, side_title(comparison, first, BASELINE), describe_speed(baseline));
        table_right(&table, several ? "other" : side_title(comparison, first, OTHER),
                    describe_speed(other));
        table_right(&table, "speedup", format_factor(finding->contrast.speedup).text);
        table_right(&table, "95% interval", format_interval(&finding->contrast));
        table_right(&table, "baseline_ratio", format_factor(result_ratio(baseline)).text);
        table_right(&table, "ratio", format_factor(result_ratio(other)).text);
        table_left(&table, "verdict", verdict_name(finding->contrast.verdict));
        table_left(&table, "gate", gate_name(finding->gate));
        table_left(&table, "baseline_tunables", winning_tunables(question, baseline));
        table_left(&table, "tunables", winning_tunables(question, other));
        table_left(&table, "warnings", finding_warnings(finding));
        table_left(&table, "note", finding_note(comparison, finding));
        table_end_row(&table);
    }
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
