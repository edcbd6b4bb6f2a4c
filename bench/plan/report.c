#include "bench/plan/report.h"

#include "bench/plan/words.h"
#include "bench/table/csv.h"
#include "bench/table/table.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <math.h>
#include <stdlib.h>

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

/* The caller frees the result. */
static char *flags_of(const struct forecast *forecast)
{
    struct text flags = {0};
    for (int i = 0; i < CAVEAT_COUNT; i++)
        if (forecast->caveats[i])
            text_printf(&flags, "%s%s", flags.length ? ", " : "", caveats[i].tag);
    return text_take(&flags);
}

static void add_csv_parameters(const struct forecast *forecast, struct text *csv)
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (id == PARAM_RANKS || id == PARAM_NODES)
            csv_add_integer(csv, id == PARAM_RANKS ? forecast->ranks : forecast->nodes);
        else
            csv_add_text(csv, forecast->source->values[id]);
    }
}

static void add_csv_bytes(struct text *csv, double bytes)
{
    if (bytes < 0x1p63)
        csv_add_integer(csv, (int64_t)bytes);
    else
        csv_add_number(csv, bytes);
}

static void add_csv_row(const struct plan *plan, const struct plan_row *row, struct text *csv)
{
    const struct forecast *forecast = &row->forecast;
    const struct prediction *time = &forecast->time, *drain = &row->drain.time;
    const double times[] = {time->time_s,      time->low_s,
                            time->high_s,      time->worst_s,
                            time->model_error, time->time_s / plan->request->every_s,
                            forecast->ratio};
    const double drains[] = {drain->time_s, drain->low_s, drain->high_s,
                             time->time_s + drain->time_s};
    add_csv_parameters(forecast, csv);
    csv_add_text(csv, forecast->source->id);
    csv_add_integer(csv, plan->request->bytes);
    csv_add_text(csv, forecast_has_time(forecast) ? basis_name(time->basis) : "");
    for (size_t i = 0; i < COUNT_OF(times); i++)
        csv_add_number(csv, times[i]);
    add_csv_bytes(csv, forecast->space_bytes);
    add_csv_bytes(csv, forecast->node_local ? forecast->need_bytes : NAN);
    add_csv_bytes(csv, forecast->capacity_bytes);
    csv_add_text(csv, fit_names[forecast->fit]);
    csv_add_text(csv, target_name_of(&row->drain));
    for (size_t i = 0; i < COUNT_OF(drains); i++)
        csv_add_number(csv, row->drain.source ? drains[i] : NAN);
    char *flags = flags_of(forecast);
    csv_add_text(csv, flags);
    free(flags);
    csv_end_row(csv);
}

void plan_print_csv(const struct plan *plan, FILE *out)
{
    struct text csv = {0};
    for (int id = 0; id < PARAM_COUNT; id++)
        csv_add_text(&csv, params[id].name);
    text_add(&csv, "case,size_bytes,basis,time_s,time_s_lo,time_s_hi,worst_s,model_error,"
                   "interval_share,ratio,space_bytes,node_space_bytes,capacity_bytes,fits,"
                   "drain_target,drain_s,drain_s_lo,drain_s_hi,time_with_drain_s,flags\n");
    for (size_t i = 0; i < plan->count; i++)
        add_csv_row(plan, &plan->rows[i], &csv);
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
    char *flags = flags_of(forecast);
    table_add(table, flags);
    free(flags);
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

void plan_print(const struct plan *plan, FILE *out)
{
    print_table(plan, out);
    fputs("\n", out);
    print_notes(plan, out);
    fputs("\n", out);
    plan_print_advice(plan, out);
}
