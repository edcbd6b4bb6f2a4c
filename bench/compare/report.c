#include "bench/compare/report.h"

#include "bench/table/json.h"
#include "bench/table/table.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <math.h>
#include <stdlib.h>

static const char *const gate_names[GATE_COUNT] = {"", "pass", "cannot tell", "regression",
                                                   "new failure"};

static void explain_failure(const char *name, const struct result *result, struct text *note)
{
    if (result->status == STATUS_OK)
        return;
    text_separate(note, "; ");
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
        text_printf(note, "%d rounds would not settle it%s", MOST_ROUNDS_ADVISED,
                    between ? ", as runs drift" : "");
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
    return text_take(&note);
}

/* The caller frees the list. */
static char *finding_warnings(const struct finding *finding)
{
    struct strings tags = {0};
    result_warning_tags(finding->baseline, &tags);
    result_warning_tags(finding->other, &tags);
    char *joined = strings_join(&tags, ", ");
    strings_free(&tags);
    return joined;
}

/* Under --best, the tunables that won. */
static const char *winning_tunables(const struct comparison *comparison, const struct result *side)
{
    struct param_set set = {0};
    for (int id = 0; comparison->request.best && id < PARAM_COUNT; id++)
        if (id != comparison->request.axis && !equal(side->values[id], params[id].default_value))
            set.has[id] = true;

    const char *text = describe_values(side->values, params_common(set, tunable_params()));
    return *text || !comparison->request.best ? text : "defaults";
}

static const char *axis_name(const struct comparison *comparison)
{
    return comparison->request.axis == NO_AXIS ? "run" : params[comparison->request.axis].name;
}

static void export_finding(const struct comparison *comparison, const struct finding *finding,
                           struct export *export)
{
    const struct result *baseline = finding->baseline, *other = finding->other;
    const struct contrast *contrast = &finding->contrast;
    char *note = finding_note(comparison, finding), *warnings = finding_warnings(finding);
    for (int id = 0; id < PARAM_COUNT; id++)
        export_text(export, params[id].name, finding->values[id]);
    export_text(export, "axis", axis_name(comparison));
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
    export_text(export, "gate", gate_names[finding->gate]);
    export_text(export, "baseline_tunables", winning_tunables(comparison, baseline));
    export_text(export, "tunables", winning_tunables(comparison, other));
    export_text(export, "warnings", warnings);
    export_text(export, "note", note);
    export_end_row(export);
    free(note);
    free(warnings);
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

void comparison_add_json(const struct comparison *comparison, struct text *json, const char *key)
{
    struct export export = {.out = json, .json = true};
    json_open(json, key, "{");
    json_text(json, "axis", axis_name(comparison));
    json_text(json, "advice", comparison_advice(comparison));
    json_integer(json, "skipped_pairs", (int64_t)comparison->skipped.count);
    json_integer(json, "unpaired_cases", (int64_t)comparison->unpaired.count);
    json_open(json, "pairs", "[");
    for (size_t i = 0; i < comparison->count; i++)
        export_finding(comparison, &comparison->findings[i], &export);
    json_close(json, "]");
    json_close(json, "}");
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

static void add_ratio(struct table *table, double ratio)
{
    if (isnan(ratio))
        table_add(table, "");
    else
        table_printf(table, ratio < 0.1 ? "%.2g" : "%.2f", ratio);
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
    static const char *const numbers[] = {"speedup", "speedup_lo", "speedup_hi"};
    static const char *const words[] = {"verdict",  "gate",     "baseline_tunables",
                                        "tunables", "warnings", "note"};
    const struct finding *first = &comparison->findings[0];
    bool between = comparison->old_folder;
    for (int id = 0; id < PARAM_COUNT; id++)
        if (shown.has[id])
            table_add_column(table, params[id].name, TABLE_LEFT);
    const char *other = several ? "other" : side_name(comparison, first, false);
    table_add_column(table, between ? "old" : side_name(comparison, first, true), TABLE_RIGHT);
    table_add_column(table, between ? "new" : other, TABLE_RIGHT);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        table_add_column(table, numbers[i], TABLE_RIGHT);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        table_add_column(table, words[i], TABLE_LEFT);
}

static void add_table_row(const struct comparison *comparison, const struct finding *finding,
                          struct param_set shown, struct table *table)
{
    char *note = finding_note(comparison, finding), *warnings = finding_warnings(finding);
    for (int id = 0; id < PARAM_COUNT; id++)
        if (shown.has[id])
            table_add(table, *finding->values[id] ? finding->values[id] : "-");
    add_speed(table, finding->baseline);
    add_speed(table, finding->other);
    add_ratio(table, finding->contrast.speedup);
    add_ratio(table, finding->contrast.low);
    add_ratio(table, finding->contrast.high);
    table_add(table, verdict_name(finding->contrast.verdict));
    table_add(table, gate_names[finding->gate]);
    table_add(table, winning_tunables(comparison, finding->baseline));
    table_add(table, winning_tunables(comparison, finding->other));
    table_add(table, warnings);
    table_add(table, note);
    free(note);
    free(warnings);
}

void comparison_print_table(const struct comparison *comparison, FILE *out)
{
    struct table table = {0};
    bool several = has_several_values(comparison);
    struct param_set shown =
        params_with(comparison->shown, PARAM_SET(several ? comparison->request.axis : NO_AXIS));
    add_titles(comparison, shown, several, &table);
    for (size_t i = 0; i < comparison->count; i++)
        add_table_row(comparison, &comparison->findings[i], shown, &table);
    table_print(&table, out);
    table_free(&table);
}

void comparison_print_omissions(const struct comparison *comparison, FILE *out)
{
    const struct result_list *skipped = &comparison->skipped, *unpaired = &comparison->unpaired;
    if (skipped->count)
        print_line(out, "Left out: %zu pair%s with a skipped side, such as %s (%s).",
                   skipped->count, plural(skipped->count), skipped->items[0]->id,
                   skipped->items[0]->reason);
    if (unpaired->count)
        print_line(out, "Left out: %zu case%s without a partner, such as %s.", unpaired->count,
                   plural(unpaired->count), unpaired->items[0]->id);
}
