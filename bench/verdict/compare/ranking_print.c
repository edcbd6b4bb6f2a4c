#include "bench/verdict/compare/ranking_print.h"

#include "bench/case/table/json.h"
#include "bench/case/table/table.h"

static const char *row_verdict(const struct standing *row)
{
    return row->is_baseline ? "baseline" : verdict_name(row->over_baseline.draft.contrast.verdict);
}

static const char *param_name(int id)
{
    return id == NO_AXIS ? "" : params[id].name;
}

void ranking_export(const struct ranking *ranking, struct text *out, bool json)
{
    const struct axes *axes = &ranking->question.axes;
    struct export export = {.out = out, .json = json};
    for (size_t at = 0; at < ranking->count; at++) {
        const struct standing *row = &ranking->rows[at];
        const struct matchup *matchup = &row->over_baseline;
        for (size_t i = 0; i < axes->count; i++)
            export_text(&export, axis_name(axes->items[i]),
                        axis_value(axes->items[i], standing_values(row)));
        export_contrast(&export, &matchup->draft.contrast);
        export_text(&export, "verdict", row_verdict(row));
        export_number(&export, "worst_speedup", matchup->worst_speedup);
        export_integer(&export, "workloads", (int64_t)matchup->draft.scenarios);
        export_integer(&export, "failures", (int64_t)row->failures);
        export_text(&export, "worst_workload", matchup->worst_scenario);
        export_text(&export, "depends_on", param_name(matchup->depends_on));
        export_number(&export, "ratio", mean_ratio(&row->cases));
        export_text(&export, "warnings", warning_tags(&row->cases));
        export_end_row(&export);
    }
}

void ranking_print_table(const struct ranking *ranking, FILE *out)
{
    const struct axes *axes = &ranking->question.axes;
    struct table table = {0};
    for (size_t at = 0; at < ranking->count; at++) {
        const struct standing *row = &ranking->rows[at];
        const struct matchup *matchup = &row->over_baseline;
        const struct contrast *contrast = &matchup->draft.contrast;
        for (size_t i = 0; i < axes->count; i++)
            table_left(&table, axis_name(axes->items[i]),
                       axis_shown(axes->items[i], standing_values(row)));
        table_right(&table, "speedup", format_factor(contrast->speedup).text);
        table_right(&table, "95% interval", row->is_baseline ? "" : format_interval(contrast));
        table_left(&table, "verdict", row_verdict(row));
        table_right(&table, "worst",
                    row->is_baseline ? "" : format_factor(matchup->worst_speedup).text);
        table_right(&table, "scenarios", intern_format("%zu", matchup->draft.scenarios));
        table_right(&table, "failures", intern_format("%zu", row->failures));
        table_right(&table, "ratio", format_factor(mean_ratio(&row->cases)).text);
        table_left(&table, "depends on", param_name(matchup->depends_on));
        table_left(&table, "warnings", warning_tags(&row->cases));
        table_end_row(&table);
    }
    table_print(&table, out);
    table_free(&table);
    if (ranking->unpaired)
        print_wrapped(out,
                      "Left out: %zu combination%s without a scenario in common with the baseline.",
                      ranking->unpaired, plural(ranking->unpaired));
}

void ranking_add_sides(const struct ranking *ranking, struct text *json)
{
    const struct axes *axes = &ranking->question.axes;
    json_text(json, "best", describe_combination(axes, standing_values(&ranking->rows[0])));
    json_flag(json, "recommended", ranking->verdict.decision == DECISION_USE);
    json_text(json, "rival", describe_combination(axes, standing_values(ranking->rival)));
    json_text(json, "depends_on",
              ranking->depends_on == NO_AXIS ? NULL : params[ranking->depends_on].name);
}

void ranking_add_members(const struct ranking *ranking, const struct ranking *table,
                         struct text *json)
{
    json_text(json, "axis", axes_name(&ranking->question.axes));
    ranking_add_sides(ranking, json);
    verdict_add_members(&ranking->verdict, json);
    json_open(json, "ranking", "[");
    ranking_export(table, json, true);
    json_close(json, "]");
}

void verdict_add_check(const struct verdict *verdict, const char *name, struct checks *checks)
{
    checks_add_named(checks, "verdict", name,
                     verdict_is_clear(verdict) ? GATE_PASS : GATE_CANNOT_TELL,
                     verdict_text(verdict));
}

void choices_add_checks(const struct choices *choices, struct checks *checks)
{
    for (size_t i = 0; i < choices->count; i++) {
        const struct ranking *each = &choices->rankings[i];
        if (is_decisive(choices, each))
            verdict_add_check(&each->verdict, axes_name(&each->question.axes), checks);
    }
}

void safety_add_member(const struct safety *safety, struct text *json)
{
    if (!safety) {
        json_text(json, "check", NULL);
        return;
    }
    json_open(json, "check", "{");
    json_text(json, "outcome", clearance_name(safety->clearance));
    json_text(json, "text", safety->sentence);
    json_close(json, "}");
}
