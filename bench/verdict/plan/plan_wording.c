#include "bench/verdict/plan/plan_wording.h"

#include "bench/case/table/json.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/units.h"

#include <ctype.h>
#include <math.h>

static const char *const fit_names[] = {
    [FIT_NO] = "no", [FIT_UNKNOWN] = "unknown", [FIT_YES] = "yes"};

/* The figures of a plan in words are interned, and empty for what is not known. */
static const char *range_words(const struct prediction *time)
{
    return isnan(time->low_s) ? ""
                              : intern_format("%s to %s", format_seconds(time->low_s).text,
                                              format_seconds(time->high_s).text);
}

/* This and share_words give a range when extrapolated: one figure would be false precision. */
static const char *duration_words(const struct prediction *time)
{
    return time->basis == BASIS_EXTRAPOLATED ? range_words(time)
                                             : intern(format_seconds(time->time_s).text);
}

static const char *share_words(const struct prediction *time, double every_s)
{
    double low = 100 * time->low_s / every_s, high = 100 * time->high_s / every_s;
    double mean = 100 * time->time_s / every_s;
    if (isnan(mean))
        return "";
    return time->basis == BASIS_EXTRAPOLATED
               ? intern_format("%.*f to %.*f%%", low < 10, low, high < 10, high)
               : intern_format("%.*f%%", (mean < 10) + (mean < 0.1), mean);
}

static const char *target_name_of(const struct forecast *forecast)
{
    return forecast->nearest ? target_of(forecast->nearest) : "";
}

static bool forecast_has_time(const struct forecast *forecast)
{
    return forecast->nearest && !isnan(forecast->time.time_s);
}

static const char *flags_of(const struct forecast *forecast, enum severity least)
{
    struct text flags = {0};
    for (int i = 0; i < CAVEAT_COUNT; i++)
        if (forecast->caveats[i] && caveat_kinds[i].severity >= least)
            text_printf(&flags, "%s%s", flags.length ? ", " : "", caveat_kinds[i].tag);
    return intern_text(&flags);
}

static void export_row(const struct plan *plan, const struct plan_row *row, struct export *export)
{
    const struct forecast *forecast = &row->forecast;
    const struct limits *limits = &forecast->limits;
    bool timed = forecast_has_time(forecast);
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
    export_number(export, "space_bytes", forecast->space_bytes);
    export_number(export, "node_space_bytes", forecast->node_local ? forecast->need_bytes : NAN);
    export_number(export, "capacity_bytes", forecast->capacity_bytes);
    export_text(export, "fits", fit_names[forecast->fit]);
    export_text(export, "drain_target", target_name_of(&row->drain));
    export_number(export, "drain_s", drain.time_s);
    export_number(export, "drain_s_lo", drain.low_s);
    export_number(export, "drain_s_hi", drain.high_s);
    export_number(export, "time_with_drain_s", time.time_s + drain.time_s);
    export_text(export, "flags", flags_of(forecast, SEVERITY_NOTE));
    export_number(export, "ceiling_s", forecast->least_s);
    for (int id = 0; id < PARAM_COUNT; id++)
        if (params[id].flags & PARAM_APPENDED)
            export_text(export, params[id].name, forecast->nearest->values[id]);
    export_text(export, "check",
                forecast_has_time(forecast) ? clearance_name(forecast->clearance) : "");
    export_text(export, "limit", limit_name(limits->binding));
    export_number(export, "rank_mib_s", timed ? limits->rank_rate / MIB : NAN);
    export_number(export, "node_mib_s", timed ? limits->node_rate / MIB : NAN);
    export_number(export, "target_mib_s",
                  timed && !forecast->node_local ? limits->target_rate / MIB : NAN);
    export_text(export, "limited_by", forecast->limited_by ? forecast->limited_by : "");
    export_text(export, "doubts", flags_of(forecast, SEVERITY_DOUBT));
    export_end_row(export);
}

void plan_add_csv(const struct plan *plan, struct text *csv)
{
    struct export export = {.out = csv};
    for (size_t i = 0; i < plan->count; i++)
        export_row(plan, &plan->rows[i], &export);
}

/* The columns that matter least come last, since a narrow table puts those under their row. */
static void add_table_row(const struct plan *plan, const struct plan_row *row, struct table *table)
{
    const struct forecast *own = &row->forecast, *drain = &row->drain;
    const struct prediction *time = &own->time;
    bool timed = forecast_has_time(own), single = timed && time->basis != BASIS_EXTRAPOLATED;
    for (int id = 0; id < PARAM_COUNT; id++)
        if (plan->workload_shown.has[id])
            table_left(table, params[id].name, own->nearest->values[id]);
    table_right(table, "ranks", intern_format("%d", own->ranks));
    table_right(table, "nodes", intern_format("%d", own->nodes));
    table_left(table, "target", target_name_of(own));
    table_right(table, "mean time", timed ? duration_words(time) : result_status(own->nearest));
    table_left(table, "fits", is_source_read(own->nearest) ? "" : fit_names[own->fit]);
    table_right(table, "space", forecast_bytes(own, own->need_bytes));
    table_right(table, "capacity", forecast_bytes(own, own->capacity_bytes));
    table_left(table, "limit", limit_name(own->limits.binding));
    table_right(table, "95% interval", single ? range_words(time) : "");
    table_right(table, "share", share_words(time, plan->request->every_s));
    table_right(table, "worst", timed ? intern_format("%.1fx", time->worst_s / time->time_s) : "");
    table_right(table, "model error",
                isnan(time->model_error) ? "" : intern_format("%.0f%%", 100 * time->model_error));
    table_left(table, "tunables",
               timed ? describe_values(own->nearest->values, plan->tunables_shown) : "");
    table_left(table, "check", own->clearance ? clearance_name(own->clearance) : "");
    table_left(table, "drain",
               drain->nearest
                   ? intern_format("%s (%s)", duration_words(&drain->time), target_name_of(drain))
                   : "");
    table_left(table, "flags", flags_of(own, SEVERITY_NOTE));
    table_end_row(table);
}

void plan_add_table(const struct plan *plan, struct table *table)
{
    for (size_t i = 0; i < plan->count; i++)
        add_table_row(plan, &plan->rows[i], table);
}

struct strings plan_notes(const struct plan *plan)
{
    struct strings notes = {0};
    const struct plan_row *end = plan->count ? plan->rows + plan->count : plan->rows;
    struct param_set shown = params_with(params_with(plan->tunables_shown, plan->workload_shown),
                                         PARAM_SET(PARAM_TARGET, PARAM_RANKS, PARAM_SHAPE));
    int copies = plan->request->copies;
    for (const struct plan_row *row = plan->rows; row < end && !notes.count; row++)
        if (!isnan(row->forecast.need_bytes))
            strings_printf(&notes, "The space is for %d kept cop%s and the one being written.",
                           copies, copies == 1 ? "y" : "ies");
    for (const struct plan_row *row = plan->rows; row < end; row++)
        if (is_staged(row) && copies > 1)
            strings_add_once(
                &notes,
                intern_format("%s holds only two outputs, since the others are copied away.",
                              target_name_of(&row->forecast)));
    for (int id = 0; id < CAVEAT_COUNT; id++)
        for (const struct plan_row *row = plan->rows; row < end; row++)
            if (row->forecast.caveats[id])
                strings_add_once(&notes,
                                 intern_format("%s: %s.", caveat_kinds[id].tag,
                                               caveat_clause(id, row->forecast.caveats[id])));
    for (const struct plan_row *row = plan->rows; row < end; row++) {
        const struct result *failure = row->forecast.failure;
        shown.has[PARAM_SCALE] = failure && *failure->values[PARAM_WORKLOAD];
        if (failure)
            strings_printf(&notes, "Avoid %s: %s.", describe_values(failure->values, shown),
                           result_outcome(failure));
    }
    for (size_t i = 0; i < plan->results->count; i++) {
        const struct result *copy = &plan->results->items[i];
        if (equal(copy->values[PARAM_KERNEL], "copy") && result_has_failed(copy))
            strings_add_once(&notes, intern_format("A copy from %s to %s has failed: %s.",
                                                   copy->values[PARAM_FROM_TARGET], target_of(copy),
                                                   result_outcome(copy)));
    }
    for (size_t i = 0; i < plan->skipped.count; i++)
        strings_printf(&notes, "Nothing ran on %s: %s.", target_of(plan->skipped.items[i]),
                       plan->skipped.items[i]->reason);
    return notes;
}

static void add_limit(const struct forecast *forecast, struct text *text)
{
    const struct limits *limits = &forecast->limits;
    struct label in_all = format_bytes(limits->target_rate);
    if (limits->binding == LIMIT_TARGET)
        add_sentence(text,
                     "The limit is %s as a whole, at %s/s, so more ranks or nodes do not help.",
                     target_name_of(forecast), in_all.text);
    else if (limits->binding == LIMIT_NODE_OR_TARGET)
        add_sentence(text,
                     "More ranks do not help beyond %s/s, and the run does not show whether more "
                     "nodes would.",
                     in_all.text);
    else if (limits->binding != LIMIT_UNKNOWN)
        add_sentence(
            text, "As far as was measured, the limit is each %s, at %s/s.",
            limit_name(limits->binding),
            format_bytes(limits->binding == LIMIT_RANK ? limits->rank_rate : limits->node_rate)
                .text);
    else if (forecast->placement_span > 1)
        add_sentence(text, "The run does not show where more ranks stop helping.");
}

/* "2.00 TiB (the limit is the pool flash)" */
static const char *room_words(const struct forecast *forecast)
{
    if (!forecast->limited_by)
        return intern(format_bytes(forecast->capacity_bytes).text);
    return intern_format("%s (the limit is %s%s)", format_bytes(forecast->capacity_bytes).text,
                         forecast->limited_by,
                         forecast->striped_narrowly ? ", which wider striping would lift" : "");
}

static void add_other_way(const struct plan_advice *advice, struct text *text)
{
    static const char *const drawbacks[] = {
        [STAGING_DOUBTFUL] = "but the first may be only the page cache's time",
        [STAGING_LAGS] = "which may not end before the next output",
        [STAGING_NO_SURE_GAIN] = "so the program would not surely wait less",
    };
    const struct forecast *local = &advice->staged->forecast, *direct = &advice->direct->forecast;
    if (advice->staging == STAGING_PAYS)
        add_sentence(text, "Writing straight to %s would keep the program waiting for %s.",
                     target_name_of(direct), duration_words(&direct->time));
    else if (advice->staging != STAGING_NO_ROOM)
        add_sentence(text, "Writing to %s would take %s and the copy from there another %s, %s.",
                     target_name_of(local), duration_words(&local->time),
                     duration_words(&advice->staged->drain.time), drawbacks[advice->staging]);
}

static void add_costs(const struct plan *plan, const struct plan_advice *advice, struct text *text)
{
    const struct forecast *own = &advice->row->forecast, *drain = &advice->row->drain;
    const char *share = share_words(&own->time, plan->request->every_s);
    add_sentence(text, "One %s of %s on %d rank%s takes %s%s.", own->nearest->values[PARAM_KERNEL],
                 format_bytes((double)plan->request->bytes).text, own->ranks,
                 plural((size_t)own->ranks), duration_words(&own->time),
                 *share ? intern_format(", which is %s of the interval", share) : "");
    if (drain->nearest)
        add_sentence(text, "The copy to %s takes another %s%s.", target_name_of(drain),
                     duration_words(&drain->time),
                     drain->fit == FIT_NO ? ", and there is no room for all the outputs"
                                          : ", which must pass between two outputs");
    if (advice->pace != PACE_KEPT)
        add_sentence(text, "That %s keep up with the interval.",
                     advice->pace == PACE_LOST ? "cannot" : "may not");
    add_limit(own, text);
    if (advice->staged)
        add_other_way(advice, text);
    if (!isnan(own->need_bytes))
        add_sentence(text, "The files take %s on %s%s.", forecast_bytes(own, own->need_bytes),
                     target_name_of(own),
                     own->fit == FIT_YES ? ", and fit" : " (give --capacity to check that)");
}

static void add_further_run(const struct further_run *run, struct text *text)
{
    struct strings changes = {0};
    if (run->bytes > 0)
        strings_printf(&changes, "a size of %s", format_bytes(run->bytes).text);
    if (run->ranks)
        strings_printf(&changes, "--set ranks=%d --set nodes=%d", run->ranks, run->nodes);
    if (run->rounds)
        strings_printf(&changes, "--set rounds=%d", run->rounds);
    if (changes.count)
        add_sentence(text, "To narrow the bounds, measure again with %s.",
                     join_words(&changes, "and", changes.count));
}

static void add_opening(const struct plan_advice *advice, struct text *text)
{
    const struct forecast *own = &advice->row->forecast;
    const char *tunables = describe_values(own->nearest->values, own->advised),
               *target = target_name_of(own);
    bool staged = is_staged(advice->row);
    if (advice->verdict == PLAN_FAILED)
        text_add(text, own->clearance == CLEARANCE_REFUSED
                           ? "nothing can be advised, since even the best setting is unsafe."
                           : "nothing can be advised, since every setting failed somewhere.");
    else if (advice->verdict == PLAN_NO_ROOM)
        text_printf(text,
                    "keep fewer copies, %sor get more space: no target has room. The nearest is "
                    "%s, which has %s of the %s needed.",
                    own->ratio > 1 ? "" : "compress, ", target, room_words(own),
                    forecast_bytes(own, own->need_bytes));
    else if (advice->verdict == PLAN_CANNOT_TELL)
        text_printf(text, "the measurements cannot tell how long it takes on %s%s%s.", target,
                    *tunables ? " with " : "", tunables);
    else
        text_printf(text, "%s %s%s%s%s%s%s.", is_write(own->nearest) ? "write to" : "read from",
                    is_source_read(own->nearest) ? "the " : "", target, *tunables ? " with " : "",
                    tunables, staged ? ", and copy the files to " : "",
                    staged ? target_name_of(&advice->row->drain) : "");
}

/* A caveat that weighs nothing and has no detail is told under the table alone. */
const char *plan_advice_text(const struct plan *plan, const struct plan_advice *advice)
{
    const struct forecast *own = &advice->row->forecast;
    const char *scenario = describe_values(
        own->nearest->values, params_without(plan->workload_shown, PARAM_SET(PARAM_KERNEL)));
    struct text text = {0};
    if (*scenario)
        text_printf(&text, "With %s, ", scenario);
    add_opening(advice, &text);
    text.data[0] = (char)toupper(text.data[0]);
    if (advice->verdict <= PLAN_CANNOT_TELL)
        add_costs(plan, advice, &text);
    if (advice->stranded)
        add_sentence(&text, "The files that are fastest to write to %s would not fit on %s.",
                     target_name_of(&advice->stranded->forecast), target_name_of(own));
    for (size_t i = 0; i < advice->rival_count; i++) {
        const struct forecast *rival = advice->rivals[i];
        if (rival->fit == FIT_NO)
            add_sentence(&text, "%s has no room: it has %s, and the files take %s.",
                         target_name_of(rival), room_words(rival),
                         forecast_bytes(rival, rival->need_bytes));
        else
            add_sentence(&text, "%s may be as fast: %s.", target_name_of(rival),
                         range_words(&rival->time));
    }
    for (int id = 0; id < CAVEAT_COUNT; id++)
        if (own->caveats[id] && (*own->caveats[id] || caveat_kinds[id].severity > SEVERITY_NOTE))
            add_sentence(&text, "Note that %s.", caveat_clause(id, own->caveats[id]));
    add_further_run(&advice->further, &text);
    if (own->refused)
        add_sentence(&text, "%s is faster, but is not advised. %s",
                     describe_values(own->refused->values, plan->tunables_shown), own->refusal);
    return intern_text(&text);
}

static void add_advice(const struct plan *plan, const struct plan_advice *advice, struct text *json)
{
    static const char *const verdicts[] = {"use", "cannot tell", "no room", "failed"};
    const struct forecast *own = &advice->row->forecast;
    json_open(json, NULL, "{");
    json_text(json, "verdict", verdicts[advice->verdict]);
    json_text(json, "target", advice->verdict == PLAN_USE ? target_name_of(own) : NULL);
    json_text(json, "copy_to",
              advice->verdict == PLAN_USE && is_staged(advice->row)
                  ? target_name_of(&advice->row->drain)
                  : NULL);
    json_integer(json, "row", advice->row - plan->rows);
    json_text(json, "text", plan_advice_text(plan, advice));
    json_open(json, "further_run", "{");
    json_number(json, "size_bytes", advice->further.bytes > 0 ? advice->further.bytes : NAN);
    json_number(json, "ranks", advice->further.ranks ? (double)advice->further.ranks : NAN);
    json_number(json, "nodes", advice->further.nodes ? (double)advice->further.nodes : NAN);
    json_number(json, "rounds", advice->further.rounds ? (double)advice->further.rounds : NAN);
    json_close(json, "}");
    json_open(json, "check", "{");
    json_text(json, "outcome", clearance_name(own->clearance));
    json_text(json, "text", advice->check);
    json_close(json, "}");
    json_open(json, "no_room", "[");
    for (size_t i = 0; i <= advice->rival_count; i++) {
        const struct forecast *each = i < advice->rival_count ? advice->rivals[i] : own;
        if (each->fit == FIT_NO)
            json_text(json, NULL, target_name_of(each));
    }
    json_close(json, "]");
    json_close(json, "}");
}

void plan_add_json(const struct plan *plan, struct text *json, const char *key)
{
    struct export export = {.out = json, .json = true};
    struct strings notes = plan_notes(plan);
    json_open(json, key, "{");
    json_integer(json, "format", 1);
    json_integer(json, "size_bytes", plan->request->bytes);
    json_integer(json, "copies", plan->request->copies);
    json_number(json, "every_s", plan->request->every_s);
    json_open(json, "advice", "[");
    for (size_t i = 0; i < plan->advice_count; i++)
        add_advice(plan, &plan->advice[i], json);
    json_close(json, "]");
    json_open(json, "rows", "[");
    for (size_t i = 0; i < plan->count; i++)
        export_row(plan, &plan->rows[i], &export);
    json_close(json, "]");
    json_strings(json, "notes", &notes);
    json_close(json, "}");
    strings_free(&notes);
}
