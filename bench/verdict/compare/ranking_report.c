#include "bench/verdict/compare/ranking_report.h"

#include "bench/case/table/json.h"
#include "bench/case/table/table.h"
#include "bench/verdict/compare/caveats.h"
#include "bench/verdict/compare/report.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <math.h>

enum { MOST_NAMED = 3 };

static const char *row_verdict(const struct standing *row)
{
    return row->is_baseline ? "baseline" : verdict_name(row->over_baseline.contrast.verdict);
}

/* The geometric mean of its compression ratios, or NAN. */
static double row_ratio(const struct standing *row)
{
    double sum = 0, count = 0;
    for (size_t i = 0; i < row->cases.count; i++) {
        double ratio = result_ratio(row->cases.items[i]);
        sum += isnan(ratio) ? 0 : log(ratio);
        count += !isnan(ratio);
    }
    return count > 0 ? exp(sum / count) : NAN;
}

static const char *row_dependence(const struct standing *row)
{
    int id = row->over_baseline.depends_on;
    return row->is_baseline || id == NO_AXIS ? "" : params[id].name;
}

static void export_rows(const struct ranking *ranking, struct export *export)
{
    const struct axes *axes = &ranking->request.axes;
    for (const struct standing *row = ranking->rows; row < ranking->rows + ranking->count; row++) {
        const struct matchup *matchup = &row->over_baseline;
        for (size_t i = 0; i < axes->count; i++)
            export_text(export, axis_name(axes->items[i]),
                        axis_value(axes->items[i], row->cases.items[0]->values));
        export_number(export, "speedup", matchup->contrast.speedup);
        export_number(export, "speedup_lo", matchup->contrast.low);
        export_number(export, "speedup_hi", matchup->contrast.high);
        export_text(export, "verdict", row_verdict(row));
        export_number(export, "worst_speedup", matchup->worst.speedup);
        export_integer(export, "workloads", (int64_t)matchup->workloads);
        export_integer(export, "failures", (int64_t)row->failures);
        export_text(export, "worst_workload",
                    matchup->worst_workload ? matchup->worst_workload : "");
        export_text(export, "depends_on", row_dependence(row));
        export_number(export, "ratio", row_ratio(row));
        export_text(export, "warnings", warning_tags(&row->cases));
        export_end_row(export);
    }
}

void ranking_print_csv(const struct ranking *ranking, FILE *out)
{
    struct text csv = {0};
    export_rows(ranking, &(struct export){.out = &csv});
    fputs(text_string(&csv), out);
    text_free(&csv);
}

void ranking_add_members(const struct ranking *ranking, struct text *json)
{
    const struct matchup *matchup = &ranking->rival->under_leader;
    const struct axes *axes = &ranking->request.axes;
    json_text(json, "axis", axes_name(axes));
    json_text(json, "given", ranking->request.given);
    json_text(json, "best", describe_combination(axes, ranking->rows[0].cases.items[0]->values));
    json_flag(json, "recommended", ranking->recommended);
    json_text(json, "rival", describe_combination(axes, ranking->rival->cases.items[0]->values));
    json_number(json, "speedup", matchup->contrast.speedup);
    json_number(json, "speedup_lo", matchup->contrast.low);
    json_number(json, "speedup_hi", matchup->contrast.high);
    json_text(json, "verdict", verdict_name(matchup->contrast.verdict));
    json_text(json, "depends_on",
              ranking->upset ? params[ranking->upset->under_leader.depends_on].name : NULL);
    json_number(json, "rounds_advised",
                ranking->rounds_advised ? (double)ranking->rounds_advised : NAN);
    json_open(json, "ranking", "[");
    export_rows(ranking, &(struct export){.out = json, .json = true});
    json_close(json, "]");
}

void ranking_print_table(const struct ranking *ranking, FILE *out)
{
    const struct axes *axes = &ranking->request.axes;
    struct table table = {0};
    for (size_t i = 0; i < axes->count; i++)
        table_add_column(&table, axis_name(axes->items[i]), TABLE_LEFT);
    table_add_column(&table, "speedup", TABLE_RIGHT);
    table_add_column(&table, "95% interval", TABLE_RIGHT);
    table_add_column(&table, "verdict", TABLE_LEFT);
    table_add_column(&table, "worst", TABLE_RIGHT);
    table_add_column(&table, "workloads", TABLE_RIGHT);
    table_add_column(&table, "failures", TABLE_RIGHT);
    table_add_column(&table, "ratio", TABLE_RIGHT);
    table_add_column(&table, "depends on", TABLE_LEFT);
    table_add_column(&table, "warnings", TABLE_LEFT);
    for (const struct standing *row = ranking->rows; row < ranking->rows + ranking->count; row++) {
        const struct matchup *matchup = &row->over_baseline;
        for (size_t i = 0; i < axes->count; i++)
            table_add(&table, axis_shown(axes->items[i], row->cases.items[0]->values));
        table_add(&table, format_factor(matchup->contrast.speedup).text);
        table_add(&table, row->is_baseline ? "" : format_interval(&matchup->contrast));
        table_add(&table, row_verdict(row));
        table_add(&table, row->is_baseline ? "" : format_factor(matchup->worst.speedup).text);
        table_printf(&table, "%zu", matchup->workloads);
        table_printf(&table, "%zu", row->failures);
        table_add(&table, format_factor(row_ratio(row)).text);
        table_add(&table, row_dependence(row));
        table_add(&table, warning_tags(&row->cases));
    }
    table_print(&table, out);
    table_free(&table);
    if (ranking->unpaired)
        print_wrapped(out,
                      "Left out: %zu combination%s without a workload in common with the baseline.",
                      ranking->unpaired, plural(ranking->unpaired));
}

/* The sentences. */

/* "is 1.84 times as fast as", where `factor` may also be a range. */
static const char *times_as_fast(const struct matchup *matchup, const char *factor)
{
    return intern_format(
        matchup->sizes_differ ? "has %s times the bandwidth of" : "is %s times as fast as", factor);
}

/* "romio is 1.84 times as fast as ompio (95% interval 1.52 to 2.21, 24 workloads)" */
static const char *speed_clause(const char *leader, const struct standing *rival)
{
    const struct matchup *matchup = &rival->under_leader;
    struct contrast contrast = matchup->contrast;
    const char *first = leader, *second = rival->name;
    const char *extent =
        matchup->workloads > 1 ? intern_format(", %zu workloads", matchup->workloads) : "";
    if (contrast.speedup < 1 && contrast.verdict != VERDICT_SAME && !(contrast.high >= 1)) {
        contrast = (struct contrast){1 / contrast.speedup, 1 / contrast.high, 1 / contrast.low,
                                     contrast.verdict, NAN};
        first = rival->name;
        second = leader;
    }
    const char *times = times_as_fast(matchup, format_factor(contrast.speedup).text);
    if (isnan(contrast.low))
        return intern_format("%s %s %s so far, but a verdict needs %d rounds", first, times, second,
                             LEAST_ROUNDS_FOR_INTERVAL);
    const char *interval = format_interval(&contrast);
    if (contrast.verdict == VERDICT_SAME)
        return intern_format("%s is within 5%% of %s (95%% interval %s%s)", first, second, interval,
                             extent);
    if (contrast.verdict == VERDICT_UNCLEAR)
        return intern_format("%s %s %s (95%% interval%s)", first, times_as_fast(matchup, interval),
                             second, extent);
    return intern_format("%s %s %s (95%% interval %s%s)", first, times, second, interval, extent);
}

/* The rivals of one kind: "hdf5 and netcdf". */
static const char *name_rivals(const struct ranking *ranking,
                               bool (*is_named)(const struct ranking *, const struct standing *),
                               size_t *count)
{
    struct strings names = {0};
    for (size_t i = 1; i < ranking->count; i++)
        if (is_named(ranking, &ranking->rows[i]))
            strings_add(&names, ranking->rows[i].name);
    *count = names.count;
    return join_words(&names, "and", MOST_NAMED);
}

static bool is_beaten(const struct ranking *ranking, const struct standing *rival)
{
    return !is_unsound(ranking, rival) && !is_tied(ranking, rival);
}

/* "ompio failed in 8 cases where romio worked", or NULL. */
static const char *failure_clause(const struct ranking *ranking)
{
    size_t count, failures = 0, corrupt = 0;
    const char *names = name_rivals(ranking, is_unsound, &count), *leader = ranking->rows[0].name;
    for (const struct standing *row = ranking->rows + 1; row < ranking->rows + ranking->count;
         row++) {
        failures += is_unsound(ranking, row) ? row->under_leader.baseline_lapses.failures : 0;
        corrupt += is_unsound(ranking, row) ? row->under_leader.baseline_lapses.corrupt : 0;
    }
    if (corrupt && corrupt >= failures)
        return intern_format("%s gave wrong data in %zu case%s where %s did not", names, corrupt,
                             plural(corrupt), leader);
    return count ? intern_format("%s failed in %zu case%s where %s worked%s", names, failures,
                                 plural(failures), leader,
                                 corrupt ? intern_format(", %zu with wrong data", corrupt) : "")
                 : NULL;
}

static const char *stronghold_clause(const struct matchup *matchup, const struct stronghold *wins,
                                     const char *name)
{
    return intern_format("with %s=%s, %s is %s%s times as fast", params[matchup->depends_on].name,
                         wins->values, name, wins->count > 1 ? "up to " : "",
                         format_factor(wins->lead).text);
}

/* "depends on decomp: with decomp=cols, ...; with decomp=rows, ..." */
static const char *dependence_clause(const char *leader, const struct standing *rival)
{
    const struct matchup *matchup = &rival->under_leader;
    return intern_format("depends on %s: %s; %s", params[matchup->depends_on].name,
                         stronghold_clause(matchup, &matchup->other_wins, leader),
                         stronghold_clause(matchup, &matchup->baseline_wins, rival->name));
}

static const char *lead_in(const struct ranking *ranking)
{
    const struct contrast *contrast = &ranking->rival->under_leader.contrast;
    if (ranking->request.describes)
        return ranking->undecided ? "Cannot tell: " : "";
    if (contrast->verdict == VERDICT_SAME)
        return "Either will do: ";
    if (!ranking->undecided || ranking->rounds_advised)
        return "Cannot tell: ";
    return contrast->low > 0.9 && contrast->high < 1.11 ? "Too close to matter: " : "Cannot tell: ";
}

static void add_rounds(const struct ranking *ranking, struct text *prose)
{
    const struct matchup *matchup = &ranking->rival->under_leader;
    int rounds = ranking->rounds_advised;
    if (!rounds || isnan(matchup->contrast.low))
        return;
    double margin =
        margin_after(&matchup->baseline_mean, &matchup->other_mean, rounds, &matchup->allowance);
    if (ranking->rounds_settle)
        add_sentence(prose, "About %d rounds would settle it.", rounds);
    else
        add_sentence(prose, "%d rounds would tell to within %.0f%%.", rounds, 100 * (margin - 1));
}

/* A target in memory, or with a file on each node, does not do the job of a shared file system. */
static bool leader_is_a_stopgap(const struct ranking *ranking)
{
    const struct result_list *cases = &ranking->rows[0].cases;
    bool of_targets = axes_params(&ranking->request.axes).has[PARAM_TARGET];
    for (size_t i = 0; of_targets && i < cases->count; i++)
        if (is_in_memory(cases->items[i]) || was_split_by_node(cases->items[i]))
            return true;
    return false;
}

static void add_headline(const struct ranking *ranking, struct text *prose)
{
    const struct standing *rival = ranking->rival;
    const char *leader = ranking->rows[0].name, *failed = failure_clause(ranking);
    bool has_speed = rival->under_leader.workloads, sound = !is_unsound(ranking, rival);
    bool stopgap = leader_is_a_stopgap(ranking);
    const char *use = stopgap ? "For speed alone, use" : "Use";
    if (failed && (!sound || !has_speed)) {
        add_sentence(prose, "%s %s: %s.", ranking->recommended && !stopgap ? "Use" : "The best is",
                     leader, failed);
        if (has_speed)
            add_sentence(prose, "Where both work, %s.", speed_clause(leader, rival));
        if (has_speed && rival->under_leader.depends_on != NO_AXIS)
            add_sentence(prose, "That %s.", dependence_clause(leader, rival));
        return;
    }
    if (!has_speed) {
        add_sentence(prose, "Cannot tell: no workload worked with both %s and %s.", leader,
                     rival->name);
    } else if (ranking->recommended && !is_tied(ranking, rival)) {
        add_sentence(prose, "%s %s: %s.", use, leader, speed_clause("it", rival));
    } else if (ranking->recommended) {
        add_sentence(prose, "%s %s or %s: %s.", use, leader, rival->name,
                     speed_clause(leader, rival));
    } else if (ranking->upset) {
        add_sentence(prose, "%s", ranking_dependence(ranking));
        add_sentence(prose, "Over all, %s.", speed_clause(leader, rival));
    } else {
        add_sentence(prose, "%s%s.", lead_in(ranking), speed_clause(leader, rival));
    }
    if (ranking->recommended && ranking->upset)
        add_sentence(prose, "But it %s.", dependence_clause(leader, ranking->upset));
    if (!ranking->request.describes)
        add_rounds(ranking, prose);
    if (failed)
        add_sentence(prose, "Beware: %s.", failed);
}

/* Where a leader that wins over all does worst against its closest rival. */
static void add_worst(const struct ranking *ranking, struct text *prose)
{
    const struct matchup *matchup = &ranking->rival->under_leader;
    if (ranking->upset || matchup->depends_on != NO_AXIS || ranking->request.describes ||
        matchup->contrast.verdict != VERDICT_FASTER || matchup->workloads < 2)
        return;
    struct label worst = format_factor(matchup->worst.speedup);
    if (matchup->worst.verdict == VERDICT_SLOWER)
        add_sentence(prose, "It loses with %s (%s times).", matchup->worst_workload, worst.text);
    else if (matchup->worst.speedup < 1)
        add_sentence(prose, "It has no clear loss (at worst %s times as fast).", worst.text);
    else
        add_sentence(prose, "It loses on no workload.");
}

/* A draw over all workloads may hide one on which a side is far ahead. */
static void add_exceptions(const struct ranking *ranking, struct text *prose)
{
    const struct standing *sides[] = {&ranking->rows[0], ranking->rival};
    const struct matchup *draw = &ranking->rival->under_leader;
    if (ranking->upset || ranking->request.describes || !is_tied(ranking, ranking->rival) ||
        draw->workloads < 2)
        return;
    for (int ahead = 0; ahead < 2; ahead++) {
        struct matchup matchup = ahead ? *draw
                                       : match_up(&sides[0]->cases, &sides[1]->cases,
                                                  &ranking->request.axes, draw->allowance.family);
        if (matchup.worst.high < 1 / SAME_WITHIN)
            add_sentence(prose, "But with %s, %s is %s times as fast.", matchup.worst_workload,
                         sides[ahead]->name, format_factor(1 / matchup.worst.speedup).text);
    }
}

/* The rivals besides the closest: the sound ones that it beats, and failing ones that beat it. */
static void add_field(const struct ranking *ranking, struct text *prose)
{
    struct strings beaten = {0};
    const struct standing *fastest = NULL;
    double lead = 0;
    for (const struct standing *row = ranking->rows + 1; row < ranking->rows + ranking->count;
         row++) {
        const struct contrast *contrast = &row->under_leader.contrast;
        if (row == ranking->rival)
            continue;
        if (is_beaten(ranking, row)) {
            strings_add(&beaten, row->name);
            lead = fmax(lead, contrast->speedup);
        } else if (contrast->verdict == VERDICT_SLOWER &&
                   (!fastest || contrast->speedup < fastest->under_leader.contrast.speedup)) {
            fastest = row;
        }
    }
    if (fastest)
        add_sentence(prose, "Where both work, %s.", speed_clause(ranking->rows[0].name, fastest));
    const char *up_to = beaten.count > 1 ? "up to " : "";
    if (beaten.count)
        add_sentence(prose, "Slower: %s, by %s%s times.", join_words(&beaten, "and", MOST_NAMED),
                     up_to, format_factor(lead).text);
}

/* For a value that the reader may well choose. */
static void add_failures_of(const struct standing *row, const struct standing *other,
                            const char *emphasis, struct text *prose)
{
    size_t corrupt = count_status(&row->cases, STATUS_CORRUPT);
    if (row->failures)
        add_sentence(prose, "Beware: %s%s failed in %zu case%s%s.", row->name, emphasis,
                     row->failures, plural(row->failures),
                     corrupt ? intern_format(", %zu with wrong data", corrupt) : "");
    /* Where the other value has them as often, they are due to something else. */
    for (const char *const *tag = unsound_tags; *tag; tag++) {
        size_t count = count_warned(&row->cases, *tag);
        if (count > count_warned(&other->cases, *tag))
            add_sentence(prose, "Beware: %s has the warning %s in %zu case%s.", row->name, *tag,
                         count, plural(count));
    }
}

static void add_gaps(const struct ranking *ranking, struct text *prose)
{
    const struct standing *leader = &ranking->rows[0];
    const struct matchup *matchup = &ranking->rival->under_leader;
    const struct lapses *lapses = &matchup->other_lapses;
    add_failures_of(leader, ranking->rival, " itself", prose);
    if (is_tied(ranking, ranking->rival))
        add_failures_of(ranking->rival, leader, "", prose);
    for (size_t i = 1; ranking->recommended && i < ranking->count; i++) {
        if (ranking->rows[i].under_leader.untried) {
            add_sentence(prose, "Beware: %s was not tried everywhere that %s failed.", leader->name,
                         ranking->rows[i].name);
            break;
        }
    }
    if (lapses->skips)
        add_sentence(prose, "But %s could not run %zu case%s that %s did: %s.", leader->name,
                     lapses->skips, plural(lapses->skips), ranking->rival->name,
                     lapses->skip_reason);
    struct strings others = {0};
    for (int id = 0; id < PARAM_COUNT; id++)
        if (matchup->also_differ.has[id])
            strings_add(&others, params[id].name);
    if (others.count)
        add_sentence(prose, "The two sides also differ in %s.",
                     join_words(&others, "and", MOST_NAMED));
    if (matchup->short_workloads)
        add_sentence(prose, "Left out: %zu workload%s with under %d rounds.",
                     matchup->short_workloads, plural(matchup->short_workloads),
                     LEAST_ROUNDS_FOR_INTERVAL);
    if (ranking->skipped.count)
        add_sentence(
            prose, "Not measured: %s%s (%s).",
            describe_combination(&ranking->request.axes, ranking->skipped.items[0]->values),
            ranking->skipped.count > 1 ? intern_format(" and %zu more", ranking->skipped.count - 1)
                                       : "",
            ranking->skipped.items[0]->reason);
}

const char *ranking_dependence(const struct ranking *ranking)
{
    return intern_format("It %s.", dependence_clause(ranking->rows[0].name, ranking->upset));
}

const char *ranking_advice(const struct ranking *ranking)
{
    struct text prose = {0};
    struct result_list cases = {0};
    for (size_t i = 0; i < ranking->count; i++)
        for (size_t j = 0; j < ranking->rows[i].cases.count; j++)
            result_list_add(&cases, ranking->rows[i].cases.items[j]);
    add_headline(ranking, &prose);
    add_worst(ranking, &prose);
    add_exceptions(ranking, &prose);
    add_field(ranking, &prose);
    if (!ranking->request.describes)
        add_gaps(ranking, &prose);
    add_caveats(&cases, &ranking->request.axes, &prose);
    result_list_free(&cases);
    return intern_text(&prose);
}

void ranking_add_check(const struct ranking *ranking, struct checks *checks)
{
    bool clear =
        ranking->rival->under_leader.workloads ? !ranking->undecided : ranking->recommended;
    checks_add_named(checks, "verdict", axes_name(&ranking->request.axes),
                     clear ? GATE_PASS : GATE_CANNOT_TELL, ranking_advice(ranking));
}
