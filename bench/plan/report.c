/* A plan in words, and for programs. */
#include "bench/plan/plan.h"

#include "bench/table/json.h"
#include "bench/table/table.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <math.h>

static const char *const fit_names[] = {
    [FIT_NO] = "no", [FIT_UNKNOWN] = "unknown", [FIT_YES] = "yes"};

static const struct {
    const char *tag, *meaning;
} caveats[CAVEAT_COUNT] = {
    [CAVEAT_FAILED] = {"failed", "these tunables failed in the run, and none did better"},
    [CAVEAT_UNVERIFIED] = {"unverified", "the data was not read back and checked"},
    [CAVEAT_CACHE] = {"page cache", "the time may be that of memory, not of storage: tmpfs, "
                                    "sync=false or a cached read"},
    [CAVEAT_MEMORY] =
        {"no reserve",
         "files on tmpfs take the memory that your program needs: give --reserve-memory"},
    [CAVEAT_RATIO] = {"ratio unused", "trivial or repeated data compresses too well, so the space "
                                      "is uncompressed, and the time may be too short"},
    [CAVEAT_WINDOW] =
        {"window", "the ratio is from a part of the sample, and the whole may compress far less"},
    [CAVEAT_PADDING] = {"padding",
                        "the measured files are larger than their arrays; the space assumes the "
                        "same share, but alignment and partial chunks weigh less in a larger file"},
    [CAVEAT_SIZE] = {"beyond sizes", "outside the measured sizes, so there are only bounds"},
    [CAVEAT_RANKS] = {"beyond ranks", "outside the measured ranks, so the bounds run from perfect "
                                      "scaling to no gain or a continued loss"},
    [CAVEAT_NODES] = {"beyond nodes", "not measured on this number of nodes"},
    [CAVEAT_FEW_ROUNDS] = {"few rounds", "the noise is unknown: an interval needs 3 rounds"},
    [CAVEAT_NOISY] = {"noisy", "the launches disagree"},
    [CAVEAT_OVERSUBSCRIBED] = {"oversubscribed", "ranks shared a core"},
    [CAVEAT_NO_DRAIN] = {"no drain", "the run has no shared target to copy the files to"},
};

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
    return forecast->source ? forecast->source->values[PARAM_TARGET] : "";
}

static bool forecast_has_time(const struct forecast *forecast)
{
    return forecast->source && !isnan(forecast->time.time_s);
}

static const char *tunables_words(const struct plan *plan, const struct forecast *forecast)
{
    return forecast_has_time(forecast)
               ? describe_values(forecast->source->values, plan->tunables_shown)
               : "";
}

static const char *flags_of(const struct forecast *forecast)
{
    struct text flags = {0};
    for (int i = 0; i < CAVEAT_COUNT; i++)
        if (forecast->caveats[i])
            text_printf(&flags, "%s%s", flags.length ? ", " : "", caveats[i].tag);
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
    if (!row->drain.source)
        drain.time_s = drain.low_s = drain.high_s = NAN;
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (id == PARAM_RANKS || id == PARAM_NODES)
            export_integer(export, params[id].name,
                           id == PARAM_RANKS ? forecast->ranks : forecast->nodes);
        else
            export_text(export, params[id].name, forecast->source->values[id]);
    }
    export_text(export, "case", forecast->source->id);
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
                                                 : status_name(forecast->source->status));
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
            table_add(table, forecast->source->values[id]);
    table_printf(table, "%d", forecast->ranks);
    table_printf(table, "%d", forecast->nodes);
    table_add(table, target_name_of(forecast));
    table_add(table, tunables_words(plan, forecast));
    add_time_cells(plan, forecast, table);
    table_add(table, bytes_words(forecast, forecast->need_bytes));
    table_add(table, bytes_words(forecast, forecast->capacity_bytes));
    table_add(table, fit_names[forecast->fit]);
    if (row->drain.source)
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

static void print_notes(const struct plan *plan, FILE *out)
{
    int copies = plan->request->copies;
    print_line(out, "The space is for %d kept cop%s and the one being written.", copies,
               copies == 1 ? "y" : "ies");
    for (int caveat = 0; caveat < CAVEAT_COUNT; caveat++) {
        bool used = false;
        for (size_t i = 0; i < plan->count; i++)
            used |= plan->rows[i].forecast.caveats[caveat];
        if (used)
            print_line(out, "%s: %s.", caveats[caveat].tag, caveats[caveat].meaning);
    }
    for (size_t i = 0; i < plan->count; i++) {
        const struct result *failure = plan->rows[i].forecast.failure;
        struct param_set shown =
            params_with(params_with(plan->tunables_shown, plan->workload_shown),
                        PARAM_SET(PARAM_TARGET, PARAM_RANKS, PARAM_SHAPE));
        if (failure)
            print_line(out, "Avoid %s: %s (%s).", describe_values(failure->values, shown),
                       status_name(failure->status), failure->reason);
    }
    for (size_t i = 0; i < plan->skipped.count; i++)
        print_line(out, "Nothing ran on %s: %s.", plan->skipped.items[i]->values[PARAM_TARGET],
                   plan->skipped.items[i]->reason);
}

static bool is_write(const struct forecast *forecast)
{
    return equal(forecast->source->values[PARAM_KERNEL], "write");
}

/* The advice is for the first workload that writes, at its most ranks. Among its targets, one that
 * fits and whose time is that of storage comes before a faster one. */
static bool is_better_advice(const struct plan *plan, const struct forecast *a,
                             const struct forecast *b)
{
    if (is_write(a) != is_write(b))
        return is_write(a);
    struct param_set workload = params_without(plan->workload_shown, PLACEMENT_PARAMS);
    if (describe_values(a->source->values, workload) !=
        describe_values(b->source->values, workload))
        return false;
    const int leads[] = {a->ranks - b->ranks, (int)a->fit - (int)b->fit,
                         b->caveats[CAVEAT_CACHE] - a->caveats[CAVEAT_CACHE]};
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (leads[i])
            return leads[i] > 0;
    return a->fit == FIT_NO ? a->need_bytes / a->capacity_bytes < b->need_bytes / b->capacity_bytes
                            : a->time.time_s < b->time.time_s;
}

static void add_recommendation(const struct plan *plan, const struct plan_row *row,
                               struct text *advice)
{
    const struct forecast *forecast = &row->forecast;
    const char *tunables = tunables_words(plan, forecast);
    double every_s = plan->request->every_s;
    text_printf(advice, "use %s%s%s: one %s takes %s", target_name_of(forecast),
                *tunables ? " with " : "", tunables, forecast->source->values[PARAM_KERNEL],
                duration_words(&forecast->time));
    if (!isnan(every_s))
        text_printf(advice, " (%s of the interval)", share_words(&forecast->time, every_s));
    text_printf(advice, ", and the files take %s%s.", bytes_words(forecast, forecast->need_bytes),
                forecast->fit == FIT_UNKNOWN ? " (give --capacity to check that)" : "");
    if (row->drain.source)
        text_printf(advice, " Draining to %s adds %s.", target_name_of(&row->drain),
                    duration_words(&row->drain.time));
    if (row->drain.source && row->drain.fit == FIT_NO)
        text_printf(advice, " %s has no room for all the copies.", target_name_of(&row->drain));
    if (forecast->time.low_s + row->drain.time.low_s > every_s)
        text_add(advice, " That cannot keep up with the interval.");
    else if (fmax(forecast->time.high_s, forecast->time.time_s) +
                 fmax(row->drain.time.high_s, row->drain.time.time_s) >
             every_s)
        text_add(advice, " That may not keep up with the interval.");
    if (forecast->caveats[CAVEAT_CACHE])
        text_add(advice, " The page cache may explain this time.");
    if (forecast->time.basis == BASIS_EXTRAPOLATED)
        text_add(advice, " Measure nearer to this size and these ranks to narrow the bounds.");
}

static void print_advice(const struct plan *plan, FILE *out)
{
    const struct plan_row *best = NULL;
    for (const struct plan_row *row = plan->rows; row < plan->rows + plan->count; row++)
        if (forecast_has_time(&row->forecast) && !row->forecast.caveats[CAVEAT_FAILED] &&
            (!best || is_better_advice(plan, &row->forecast, &best->forecast)))
            best = row;
    if (!best) {
        print_line(out,
                   "Every choice of tunables failed somewhere: see bench shrink for the cause.");
        return;
    }
    const struct forecast *forecast = &best->forecast;
    const char *workload = describe_values(forecast->source->values, plan->workload_shown);
    struct text advice = {0};
    text_printf(&advice, "For %s on %d rank%s%s%s, ",
                format_bytes((double)plan->request->bytes).text, forecast->ranks,
                plural((size_t)forecast->ranks), *workload ? " with " : "", workload);
    if (forecast->fit == FIT_NO)
        text_printf(&advice,
                    "no target has room. The nearest is %s, which has %s of the %s needed: keep "
                    "fewer copies, %sor get more space.",
                    target_name_of(forecast), format_bytes(forecast->capacity_bytes).text,
                    bytes_words(forecast, forecast->need_bytes),
                    forecast->ratio > 1 ? "" : "compress, ");
    else
        add_recommendation(plan, best, &advice);
    if (forecast->caveats[CAVEAT_WINDOW] || forecast->caveats[CAVEAT_PADDING])
        text_add(&advice, " The space is uncertain: measure a larger shape.");
    print_line(out, "%s", text_string(&advice));
    text_free(&advice);
}

void plan_print(const struct plan *plan, FILE *out)
{
    print_table(plan, out);
    fputs("\n", out);
    print_notes(plan, out);
    fputs("\n", out);
    print_advice(plan, out);
}
