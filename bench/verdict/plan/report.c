/* A plan in words, and for programs. */
#include "bench/verdict/plan/plan.h"

#include "bench/case/table/json.h"
#include "bench/case/table/table.h"
#include "bench/verdict/compare/caveats.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <math.h>

/* How far beyond the largest measured size a plan has been checked; see docs/performance.md. */
#define MOST_TRUSTED_GROWTH 4
#define LEAST_NOTABLE_RATIO 1.05

static const char *const fit_names[] = {
    [FIT_NO] = "no", [FIT_UNKNOWN] = "unknown", [FIT_YES] = "yes"};

/* The figures of a plan in words are interned, and empty for what is not known. */
static const char *keep(struct text *text)
{
    const char *kept = intern(text_string(text));
    text_free(text);
    return kept;
}

static const char *range_words(const struct prediction *time)
{
    struct text range = {0};
    if (!isnan(time->low_s))
        text_printf(&range, "%s to %s", format_seconds(time->low_s).text,
                    format_seconds(time->high_s).text);
    return keep(&range);
}

/* This and share_words give a range when extrapolated: one figure would be false precision. */
static const char *duration_words(const struct prediction *time)
{
    if (time->basis == BASIS_EXTRAPOLATED)
        return range_words(time);
    return intern(format_seconds(time->time_s).text);
}

static const char *share_words(const struct prediction *time, double every_s)
{
    struct text share = {0};
    double low = 100 * time->low_s / every_s, high = 100 * time->high_s / every_s;
    double mean = 100 * time->time_s / every_s;
    if (!isnan(mean) && time->basis == BASIS_EXTRAPOLATED)
        text_printf(&share, "%.*f to %.*f%%", low < 10, low, high < 10, high);
    else if (!isnan(mean))
        text_printf(&share, "%.*f%%", (mean < 10) + (mean < 0.1), mean);
    return keep(&share);
}

static const char *bytes_words(const struct forecast *forecast, double bytes)
{
    struct text text = {0};
    if (!isnan(bytes))
        text_printf(&text, "%s%s", format_bytes(bytes).text,
                    forecast->node_local && forecast->nodes > 1 ? " a node" : "");
    return keep(&text);
}

static const char *target_name_of(const struct forecast *forecast)
{
    return forecast->nearest ? target_of(forecast->nearest) : "";
}

static bool forecast_has_time(const struct forecast *forecast)
{
    return forecast->nearest && !isnan(forecast->time.time_s);
}

static const char *tunables_words(const struct plan *plan, const struct forecast *forecast)
{
    return forecast_has_time(forecast)
               ? describe_values(forecast->nearest->values, plan->tunables_shown)
               : "";
}

static const char *flags_of(const struct forecast *forecast)
{
    struct text flags = {0};
    for (int i = 0; i < CAVEAT_COUNT; i++)
        if (forecast->caveats[i])
            text_printf(&flags, "%s%s", flags.length ? ", " : "", caveat_kinds[i].tag);
    return keep(&flags);
}

static void export_bytes(struct export *export, const char *column, double bytes)
{
    if (bytes < 0x1p63)
        export_integer(export, column, (int64_t)bytes);
    else
        export_number(export, column, bytes);
}

static void export_row(const struct plan *plan, const struct plan_row *row, struct export *export)
{
    const struct forecast *forecast = &row->forecast;
    struct prediction time = forecast->time, drain = row->drain.time;
    if (!row->drain.nearest)
        drain.time_s = drain.low_s = drain.high_s = NAN;
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (id == PARAM_RANKS || id == PARAM_NODES)
            export_integer(export, params[id].name,
                           id == PARAM_RANKS ? forecast->ranks : forecast->nodes);
        else if (!(params[id].flags & PARAM_APPENDED))
            export_text(export, params[id].name, forecast->nearest->values[id]);
    }
    export_text(export, "case", forecast->nearest->id);
    export_integer(export, "size_bytes", plan->request->bytes);
    export_text(export, "basis", forecast_has_time(forecast) ? basis_name(time.basis) : "");
    export_number(export, "time_s", time.time_s);
    export_number(export, "time_s_lo", time.low_s);
    export_number(export, "time_s_hi", time.high_s);
    export_number(export, "worst_s", time.worst_s);
    export_number(export, "model_error", time.model_error);
    export_number(export, "interval_share", time.time_s / plan->request->every_s);
    export_number(export, "ratio", forecast->ratio);
    export_bytes(export, "space_bytes", forecast->space_bytes);
    export_bytes(export, "node_space_bytes", forecast->node_local ? forecast->need_bytes : NAN);
    export_bytes(export, "capacity_bytes", forecast->capacity_bytes);
    export_text(export, "fits", fit_names[forecast->fit]);
    export_text(export, "drain_target", target_name_of(&row->drain));
    export_number(export, "drain_s", drain.time_s);
    export_number(export, "drain_s_lo", drain.low_s);
    export_number(export, "drain_s_hi", drain.high_s);
    export_number(export, "time_with_drain_s", time.time_s + drain.time_s);
    export_text(export, "flags", flags_of(forecast));
    export_number(export, "ceiling_s", forecast->least_s);
    for (int id = 0; id < PARAM_COUNT; id++)
        if (params[id].flags & PARAM_APPENDED)
            export_text(export, params[id].name, forecast->nearest->values[id]);
    export_end_row(export);
}

void plan_print_csv(const struct plan *plan, FILE *out)
{
    struct text csv = {0};
    struct export export = {.out = &csv};
    for (size_t i = 0; i < plan->count; i++)
        export_row(plan, &plan->rows[i], &export);
    fputs(text_string(&csv), out);
    text_free(&csv);
}

static void add_time_cells(const struct plan *plan, const struct forecast *forecast,
                           struct table *table)
{
    const struct prediction *time = &forecast->time;
    bool single = forecast_has_time(forecast) && time->basis != BASIS_EXTRAPOLATED;
    table_add(table, forecast_has_time(forecast) ? duration_words(time)
                                                 : status_name(forecast->nearest->status));
    table_add(table, single ? range_words(time) : "");
    if (forecast_has_time(forecast) && !single)
        table_printf(table, "%.1fx", time->worst_s / time->time_s);
    else
        table_add(table, single ? format_seconds(time->worst_s).text : "");
    table_add(table, share_words(time, plan->request->every_s));
    if (isnan(time->model_error))
        table_add(table, "");
    else
        table_printf(table, "%.0f%%", 100 * time->model_error);
}

static void add_table_row(const struct plan *plan, const struct plan_row *row, struct table *table)
{
    const struct forecast *forecast = &row->forecast;
    for (int id = 0; id < PARAM_COUNT; id++)
        if (plan->workload_shown.has[id])
            table_add(table, forecast->nearest->values[id]);
    table_printf(table, "%d", forecast->ranks);
    table_printf(table, "%d", forecast->nodes);
    table_add(table, target_name_of(forecast));
    table_add(table, tunables_words(plan, forecast));
    add_time_cells(plan, forecast, table);
    table_add(table, bytes_words(forecast, forecast->need_bytes));
    table_add(table, bytes_words(forecast, forecast->capacity_bytes));
    table_add(table, is_source_read(forecast->nearest) ? "" : fit_names[forecast->fit]);
    if (row->drain.nearest)
        table_printf(table, "%s (%s)", duration_words(&row->drain.time),
                     target_name_of(&row->drain));
    else
        table_add(table, "");
    table_add(table, flags_of(forecast));
}

static void print_table(const struct plan *plan, FILE *out)
{
    static const struct {
        const char *title;
        enum table_alignment alignment;
    } columns[] = {
        {"ranks", TABLE_RIGHT},   {"nodes", TABLE_RIGHT},     {"target", TABLE_LEFT},
        {"tunables", TABLE_LEFT}, {"mean time", TABLE_RIGHT}, {"95% interval", TABLE_RIGHT},
        {"worst", TABLE_RIGHT},   {"share", TABLE_RIGHT},     {"model error", TABLE_RIGHT},
        {"space", TABLE_RIGHT},   {"capacity", TABLE_RIGHT},  {"fits", TABLE_LEFT},
        {"drain", TABLE_LEFT},    {"flags", TABLE_LEFT},
    };
    struct table table = {0};
    for (int id = 0; id < PARAM_COUNT; id++)
        if (plan->workload_shown.has[id])
            table_add_column(&table, params[id].name, TABLE_LEFT);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_add_column(&table, columns[i].title, columns[i].alignment);
    for (size_t i = 0; i < plan->count; i++)
        add_table_row(plan, &plan->rows[i], &table);
    table_print(&table, out);
    table_free(&table);
}

static bool uses_caveat(const struct plan *plan, enum caveat_id caveat)
{
    for (size_t i = 0; i < plan->count; i++)
        if (plan->rows[i].forecast.caveats[caveat])
            return true;
    return false;
}

static struct strings notes_of(const struct plan *plan)
{
    struct strings notes = {0};
    int copies = plan->request->copies;
    bool stores = false;
    for (size_t i = 0; i < plan->count; i++)
        stores |= !isnan(plan->rows[i].forecast.need_bytes);
    if (stores)
        strings_printf(&notes, "The space is for %d kept cop%s and the one being written.", copies,
                       copies == 1 ? "y" : "ies");
    for (int caveat = 0; caveat < CAVEAT_COUNT; caveat++)
        if (uses_caveat(plan, caveat))
            strings_printf(&notes, "%s: %s.", caveat_kinds[caveat].tag,
                           caveat_kinds[caveat].sentence);
    struct param_set shown = params_with(params_with(plan->tunables_shown, plan->workload_shown),
                                         PARAM_SET(PARAM_TARGET, PARAM_RANKS, PARAM_SHAPE));
    for (size_t i = 0; i < plan->count; i++) {
        const struct result *failure = plan->rows[i].forecast.failure;
        shown.has[PARAM_SCALE] = failure && *failure->values[PARAM_WORKLOAD];
        if (failure)
            strings_printf(&notes, "Avoid %s: %s (%s).", describe_values(failure->values, shown),
                           status_name(failure->status), failure->reason);
    }
    for (size_t i = 0; i < plan->skipped.count; i++)
        strings_printf(&notes, "Nothing ran on %s: %s.", target_of(plan->skipped.items[i]),
                       plan->skipped.items[i]->reason);
    return notes;
}

static void add_pace(const struct plan_row *row, double every_s, struct text *text)
{
    if (plan_least_s(row) > every_s)
        text_add(text, " That cannot keep up with the interval.");
    else if (plan_most_s(row) > every_s)
        text_add(text, " That may not keep up with the interval.");
}

static void add_recommendation(const struct plan *plan, const struct plan_row *row,
                               struct text *text)
{
    const struct forecast *forecast = &row->forecast;
    const char *tunables = tunables_words(plan, forecast);
    double every_s = plan->request->every_s;
    if (!is_source_read(forecast->nearest))
        text_printf(text, "use %s%s%s: ", target_name_of(forecast), *tunables ? " with " : "",
                    tunables);
    else if (*tunables)
        text_printf(text, "use %s: ", tunables);
    text_printf(text, "one %s takes %s", forecast->nearest->values[PARAM_KERNEL],
                duration_words(&forecast->time));
    if (!isnan(every_s))
        text_printf(text, " (%s of the interval)", share_words(&forecast->time, every_s));
    if (!isnan(forecast->need_bytes))
        text_printf(text, ", and the files take %s%s", bytes_words(forecast, forecast->need_bytes),
                    forecast->fit == FIT_UNKNOWN ? " (give --capacity to check that)" : "");
    text_add(text, ".");
    if (row->drain.nearest)
        text_printf(text, " Draining to %s adds %s.", target_name_of(&row->drain),
                    duration_words(&row->drain.time));
    if (row->drain.nearest && row->drain.fit == FIT_NO)
        text_printf(text, " %s has no room for all the copies.", target_name_of(&row->drain));
    add_pace(row, every_s, text);
    if (forecast->caveats[CAVEAT_CACHE])
        text_add(text, " The page cache may explain this time.");
    if (forecast->time.time_s <= forecast->least_s * (1 + 1e-9))
        text_add(text, " The time rests on the given ceiling, and the real one may be longer.");
    if (forecast->time.basis == BASIS_EXTRAPOLATED)
        text_add(text, " Measure nearer to this size and these ranks to narrow the bounds.");
}

static void add_what_to_measure(const struct plan *plan, const struct forecast *forecast,
                                struct text *text)
{
    const struct result *nearest = forecast->nearest;
    const bool *beyond = forecast->caveats;
    double wanted = (double)plan->request->bytes, measured = (double)nearest->bytes;
    if (forecast->time.basis != BASIS_EXTRAPOLATED) {
        text_add(text, " To find out, measure this size with more rounds: --set rounds=12.");
        return;
    }
    text_add(text, " To find out, measure ");
    if (wanted > measured)
        text_printf(
            text, "%s or more",
            format_bytes(fmin(wanted, fmax(wanted / MOST_TRUSTED_GROWTH, 2 * measured))).text);
    else
        text_add(text, format_bytes(wanted).text);
    if (beyond[CAVEAT_RANKS] || beyond[CAVEAT_NODES])
        text_printf(text, " on %d rank%s and %d node%s", forecast->ranks,
                    plural((size_t)forecast->ranks), forecast->nodes,
                    plural((size_t)forecast->nodes));
    text_printf(text, "; the nearest case has %s on %s rank%s.", format_bytes(measured).text,
                nearest->values[PARAM_RANKS], equal(nearest->values[PARAM_RANKS], "1") ? "" : "s");
    if (isnan(forecast->least_s))
        text_add(text, " A known --ceiling or --link may narrow the bounds.");
}

static void add_cannot_tell(const struct plan *plan, const struct plan_row *row, struct text *text)
{
    const struct forecast *forecast = &row->forecast;
    text_printf(text, "the measurements cannot tell how long a %s takes: anything from %s",
                forecast->nearest->values[PARAM_KERNEL], range_words(&forecast->time));
    if (!isnan(forecast->need_bytes))
        text_printf(text, " on %s, where the files take %s%s", target_name_of(forecast),
                    bytes_words(forecast, forecast->need_bytes),
                    forecast->fit == FIT_YES ? " and fit" : "");
    text_add(text, ".");
    add_pace(row, plan->request->every_s, text);
    add_what_to_measure(plan, forecast, text);
}

/* So that nobody takes a faster target that is too small, or trusts a lead that is none. */
static void add_rivals(const struct plan *plan, const struct advice *advice, struct text *text)
{
    const struct forecast *best = &advice->row->forecast;
    for (size_t i = 0; i < plan->count; i++) {
        const struct forecast *rival = &plan->rows[i].forecast;
        if (rival == best || !plan_rivals(plan, best, rival) || !plan_is_usable(rival))
            continue;
        if (rival->fit == FIT_NO)
            text_printf(text, " %s has no room: it has %s, and the files take %s.",
                        target_name_of(rival), format_bytes(rival->capacity_bytes).text,
                        bytes_words(rival, rival->need_bytes));
        else if (advice->verdict == ADVICE_USE && rival->time.low_s <= best->time.high_s &&
                 rival->caveats[CAVEAT_CACHE] <= best->caveats[CAVEAT_CACHE])
            text_printf(text, " %s may be as fast: %s.", target_name_of(rival),
                        range_words(&rival->time));
    }
}

static void add_tunable_doubts(const struct forecast *forecast, struct text *text)
{
    if (forecast->caveats[CAVEAT_FAILED_LARGER]) {
        const struct result *failure = forecast->suspect->failure;
        text_printf(text, " Beware: %s failed (%s) at %s with ranks=%s.",
                    describe_values(failure->values, PARAM_SET(forecast->suspect->param)),
                    status_name(failure->status), format_bytes((double)failure->bytes).text,
                    failure->values[PARAM_RANKS]);
    }
    for (const char *const *tag = no_effect_tags; *tag; tag++) {
        const char *warning = result_warning(forecast->nearest, *tag);
        if (warning)
            text_printf(text, " Warning, %s: %s.", *tag, warning);
    }
    if (forecast->unproven)
        text_printf(text, " With under %d rounds, these tunables may be the fastest by luck.",
                    LEAST_ROUNDS_FOR_INTERVAL);
}

static void add_space_doubts(const struct forecast *forecast, struct text *text)
{
    double plain_bytes = forecast->need_bytes * forecast->ratio;
    if (forecast->caveats[CAVEAT_SYNTHETIC] && forecast->ratio > LEAST_NOTABLE_RATIO)
        text_printf(text,
                    " The ratio of %.1f is that of synthetic data, and yours may compress less: "
                    "uncompressed, the files take %s%s.",
                    forecast->ratio, bytes_words(forecast, plain_bytes),
                    plain_bytes > forecast->capacity_bytes ? " and do not fit" : "");
    if (forecast->caveats[CAVEAT_WINDOW] || forecast->caveats[CAVEAT_PADDING])
        text_printf(text, " The space is uncertain: measure a larger %s.",
                    *forecast->nearest->values[PARAM_WORKLOAD] ? "scale" : "shape");
}

static const char *advice_words(const struct plan *plan, const struct advice *advice)
{
    const struct forecast *forecast = &advice->row->forecast;
    const char *workload = describe_values(
        forecast->nearest->values, params_without(plan->workload_shown, PARAM_SET(PARAM_KERNEL)));
    struct text text = {0};
    if (advice->verdict == ADVICE_FAILED) {
        text_add(&text, "Every choice of tunables failed somewhere");
        if (plan->advice_count > 1)
            text_printf(&text, " with %s", workload);
        text_add(&text, ": see bench shrink for the cause.");
        return keep(&text);
    }
    text_printf(&text, "For %s on %d rank%s%s%s, ", format_bytes((double)plan->request->bytes).text,
                forecast->ranks, plural((size_t)forecast->ranks), *workload ? " with " : "",
                workload);
    if (advice->verdict == ADVICE_NO_ROOM) {
        text_printf(&text,
                    "no target has room. The nearest is %s, which has %s of the %s needed: keep "
                    "fewer copies, %sor get more space.",
                    target_name_of(forecast), format_bytes(forecast->capacity_bytes).text,
                    bytes_words(forecast, forecast->need_bytes),
                    forecast->ratio > 1 ? "" : "compress, ");
    } else {
        (advice->verdict == ADVICE_USE ? add_recommendation : add_cannot_tell)(plan, advice->row,
                                                                               &text);
        add_tunable_doubts(forecast, &text);
        add_rivals(plan, advice, &text);
    }
    add_space_doubts(forecast, &text);
    return keep(&text);
}

void plan_print(const struct plan *plan, FILE *out)
{
    struct strings notes = notes_of(plan);
    print_table(plan, out);
    fputs(notes.count ? "\n" : "", out);
    for (size_t i = 0; i < notes.count; i++)
        print_wrapped(out, "%s", notes.items[i]);
    fputs("\n", out);
    for (size_t i = 0; i < plan->advice_count; i++)
        print_wrapped(out, "%s", advice_words(plan, &plan->advice[i]));
    strings_free(&notes);
}

void plan_add_json(const struct plan *plan, struct text *json, const char *key)
{
    static const char *const verdicts[] = {[ADVICE_USE] = "use",
                                           [ADVICE_CANNOT_TELL] = "cannot tell",
                                           [ADVICE_NO_ROOM] = "no room",
                                           [ADVICE_FAILED] = "failed"};
    struct export export = {.out = json, .json = true};
    struct strings notes = notes_of(plan);
    json_open(json, key, "{");
    json_integer(json, "format", 1);
    json_integer(json, "size_bytes", plan->request->bytes);
    json_integer(json, "copies", plan->request->copies);
    json_number(json, "every_s", plan->request->every_s);
    json_open(json, "advice", "[");
    for (const struct advice *each = plan->advice; each < plan->advice + plan->advice_count;
         each++) {
        json_open(json, NULL, "{");
        json_text(json, "verdict", verdicts[each->verdict]);
        json_text(json, "target",
                  each->verdict == ADVICE_USE ? target_name_of(&each->row->forecast) : NULL);
        json_integer(json, "row", each->row - plan->rows);
        json_text(json, "text", advice_words(plan, each));
        json_close(json, "}");
    }
    json_close(json, "]");
    json_open(json, "rows", "[");
    for (size_t i = 0; i < plan->count; i++)
        export_row(plan, &plan->rows[i], &export);
    json_close(json, "]");
    json_open(json, "notes", "[");
    for (size_t i = 0; i < notes.count; i++)
        json_text(json, NULL, notes.items[i]);
    json_close(json, "]");
    json_close(json, "}");
    strings_free(&notes);
}

void plan_print_json(const struct plan *plan, FILE *out)
{
    struct text json = {0};
    plan_add_json(plan, &json, NULL);
    fprintf(out, "%s\n", text_string(&json));
    text_free(&json);
}
