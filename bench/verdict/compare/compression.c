#include "bench/verdict/compare/compression.h"

#include "bench/case/params/case.h"
#include "bench/case/table/json.h"
#include "bench/case/table/table.h"
#include "bench/verdict/compare/question.h"
#include "bench/verdict/compare/wording.h"
#include "kernels/api/api.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define STORAGE_PARAMS PARAM_SET(PARAM_LAYOUT, PARAM_CHUNK, PARAM_FILTER, PARAM_SHUFFLE)

static double ratio_of(const struct result *result)
{
    return (double)result->bytes / (double)result->file_bytes;
}

static bool meets(const struct result *result, struct compression_goal goal)
{
    return goal.ratio > 0 ? ratio_of(result) >= goal.ratio : result->time.typical_s <= goal.seconds;
}

static bool is_better(const struct result *a, const struct result *b, struct compression_goal goal)
{
    if (!b || meets(a, goal) != meets(b, goal))
        return !b || meets(a, goal);
    bool by_size = meets(a, goal) != (goal.ratio > 0) && ratio_of(a) != ratio_of(b);
    return by_size ? ratio_of(a) > ratio_of(b) : result_is_faster(a, b);
}

static const char *codec_of(const struct result *result)
{
    const char *filter = result->values[PARAM_FILTER];
    return intern_format("%.*s", (int)strcspn(filter, ":"), filter);
}

static struct compression_choice choose_among(const struct result_list *group,
                                              const struct strings *corrupting,
                                              struct refusals *refusals,
                                              struct compression_goal goal)
{
    struct compression_choice choice = {0};
    for (size_t i = 0; i < group->count; i++) {
        const struct result *result = group->items[i];
        if (result_has_failed(result) || strings_contain(corrupting, codec_of(result)) ||
            *refusal_of(refusals, result)) {
            choice.left_out++;
        } else if (result->time.samples && result->file_bytes) {
            choice.candidates++;
            bool leads = is_better(result, choice.chosen, goal);
            if (leads || is_better(result, choice.rival, goal))
                choice.rival = leads ? choice.chosen : result;
            choice.chosen = leads ? result : choice.chosen;
        }
    }
    choice.meets_goal = choice.chosen && meets(choice.chosen, goal);
    if (choice.rival && (goal.ratio == 0 || !meets(choice.rival, goal)))
        choice.rival = NULL;
    if (choice.rival)
        choice.lead = contrast_estimates(&choice.rival->time, &choice.chosen->time,
                                         &(struct allowance){.family = (int)choice.candidates - 1});
    return choice;
}

int choose_compression(const struct results *run, const struct result_list *cases,
                       struct compression_choices *choices, struct problem *problem)
{
    struct result_list writes = {0};
    struct strings corrupting = {0};
    struct refusals refusals = refusals_of(run);
    for (size_t i = 0; i < cases->count; i++)
        if (equal(cases->items[i]->values[PARAM_KERNEL], "write"))
            result_list_add(&writes, cases->items[i]);
    for (const struct result *result = run->items; result < run->items + run->count; result++)
        if (result->status == STATUS_CORRUPT && is_changed(result->values, PARAM_FILTER))
            strings_add_once(&corrupting, codec_of(result));
    /* These two apply only to some filters. */
    struct param_set lapsing =
        params_without(PARAM_SET(PARAM_ALIGNMENT, PARAM_NONBLOCKING), varying_params(&writes));
    struct param_set free_params = params_with(STORAGE_PARAMS, lapsing);
    struct groups groups = group_by(&writes, params_without(all_params(), free_params));
    struct param_set telling = params_without(varying_params(&writes), free_params);
    for (size_t i = 0; i < groups.count; i++) {
        struct compression_choice choice =
            choose_among(&groups.items[i], &corrupting, &refusals, choices->goal);
        if (!choice.chosen || isnan(mean_ratio(&groups.items[i])))
            continue;
        choice.scenario = describe_values(choice.chosen->values, telling);
        *APPEND(choices->items, choices->count) = choice;
    }
    groups_free(&groups);
    strings_free(&corrupting);
    refusals_free(&refusals);
    result_list_free(&writes);
    return choices->count
               ? 0
               : FAIL(problem,
                      "no compressed write of this run worked and is safe. Measure some, as "
                      "with --set filter=zlib:1,zstd:3 --set shuffle=none,byte");
}

/* A workload's arrays each have their own chunk. */
static const char *settings_of(const struct result *result)
{
    const char *values[PARAM_COUNT];
    memcpy(values, result->values, sizeof values);
    if (result->summary.text[METRIC_CHUNK] && *values[PARAM_CHUNK] && !*values[PARAM_WORKLOAD])
        values[PARAM_CHUNK] = result->summary.text[METRIC_CHUNK];
    return describe_values(values, *values[PARAM_CHUNK]
                                       ? PARAM_SET(PARAM_CHUNK, PARAM_FILTER, PARAM_SHUFFLE)
                                       : STORAGE_PARAMS);
}

static const char *advice_of(const struct compression_choice *choice, struct compression_goal goal)
{
    const struct result *chosen = choice->chosen;
    struct text prose = {0};
    const char *aim = goal.ratio > 0
                          ? intern_format("reach a ratio of %g", goal.ratio)
                          : intern_format("take at most %s", format_seconds(goal.seconds).text);
    if (choice->meets_goal)
        add_sentence(&prose, "Use %s. Of the settings that %s, it is the %s.", settings_of(chosen),
                     aim, goal.ratio > 0 ? "fastest" : "smallest");
    else
        add_sentence(&prose, "None of %zu settings could %s. The nearest is %s.",
                     choice->candidates, aim, settings_of(chosen));
    add_sentence(&prose, "It has a ratio of %.2f and takes %s.", ratio_of(chosen),
                 format_seconds(chosen->time.typical_s).text);
    if (choice->rival && choice->lead.verdict == VERDICT_FASTER)
        add_sentence(&prose, "It is %s times as fast as the next (95%% interval %s).",
                     format_factor(choice->lead.speedup).text, format_interval(&choice->lead));
    else if (choice->rival)
        add_sentence(&prose, "%s may be as fast, with a ratio of %.2f.", settings_of(choice->rival),
                     ratio_of(choice->rival));
    if (choice->meets_goal && goal.seconds > 0 && !(chosen->time.high_s <= goal.seconds))
        add_sentence(&prose, "More rounds are needed to be sure that it keeps within the time.");
    if (choice->left_out)
        add_sentence(
            &prose,
            "Left out: %zu that failed, or have a setting that is unsafe or gave wrong data.",
            choice->left_out);
    if (is_changed(chosen->values, PARAM_QUANTIZE))
        add_sentence(&prose, "That is with quantize=%s, which changes the values.",
                     chosen->values[PARAM_QUANTIZE]);
    if (result_warns(chosen, WARN_UNSTORED))
        add_sentence(&prose, "Note that %s.", result_warning(chosen, WARN_UNSTORED));
    const char *pattern = chosen->values[PARAM_PATTERN];
    if (*pattern && !starts_with(pattern, "sample:"))
        add_sentence(&prose,
                     "The values were made up, so repeat this with pattern: sample:FILE:VARIABLE.");
    if (result_warns(chosen, "repeated data"))
        add_sentence(&prose, "A chunk holds the sample more than once, which inflates the ratio.");
    return intern_text(&prose);
}

static void add_filter_calls(const struct spec *spec, const struct shape *chunk, bool netcdf,
                             struct strings *calls)
{
    int64_t size = dtype_bytes(spec->dtype);
    struct filter_stage stage = filter_stage(&spec->filter, size, shape_elements(chunk) * size);
    struct text values = {0};
    for (size_t i = 0; i < stage.value_count; i++)
        text_printf(&values, "%s%u", i ? ", " : "(const unsigned[]){", stage.values[i]);
    text_add(&values, stage.value_count ? "}" : "NULL");
    if (stage.after_shuffle)
        strings_add(calls, netcdf ? "nc_def_var_deflate(ncid, varid, 1, 0, 0); /* the shuffle */"
                                  : "H5Pset_shuffle(dcpl);");
    if (netcdf)
        strings_printf(calls, "nc_def_var_filter(ncid, varid, %u, %zu, %s);", stage.id,
                       stage.value_count, values.data);
    else
        strings_printf(calls, "H5Pset_filter(dcpl, %u, H5Z_FLAG_%s, %zu, %s);", stage.id,
                       stage.optional ? "OPTIONAL" : "MANDATORY", stage.value_count, values.data);
    /* HDF5 keeps the lower numbers for its own. */
    if (stage.id > 255)
        strings_add(calls,
                    "/* Writers and readers need this filter's plugin on HDF5_PLUGIN_PATH. */");
    text_free(&values);
}

/* The calls that gave the file its storage. */
static void list_calls(const struct compression_choice *choice, struct strings *calls)
{
    const struct result *result = choice->chosen;
    const char *used = result->summary.text[METRIC_CHUNK];
    struct problem unknown = {0};
    struct spec spec;
    struct shape chunk;
    if (!choice->meets_goal || *result->values[PARAM_WORKLOAD] || !used ||
        shape_parse(used, &chunk, &unknown) || case_to_spec(result->values, &spec, &unknown) ||
        !spec.api || !(spec.api->flags & API_HDF5))
        return;
    bool netcdf = spec.api->flags & API_NETCDF;
    struct text sizes = {0};
    text_add(&sizes, spec.records ? "1" : "");
    for (int axis = 0; axis < chunk.dims; axis++)
        text_printf(&sizes, "%s%" PRId64, sizes.length ? ", " : "", chunk.size[axis]);
    if (netcdf)
        strings_printf(calls, "nc_def_var_chunking(ncid, varid, NC_CHUNKED, (const size_t[]){%s});",
                       sizes.data);
    else
        strings_printf(calls, "H5Pset_chunk(dcpl, %d, (const hsize_t[]){%s});",
                       chunk.dims + (spec.records > 0), sizes.data);
    static const char *const methods[] = {NULL, "BITGROOM", "GRANULARBR", "BITROUND"};
    if (netcdf && spec.quantize.method)
        strings_printf(calls, "nc_def_var_quantize(ncid, varid, NC_QUANTIZE_%s, %d);",
                       methods[spec.quantize.method], spec.quantize.kept);
    if (spec.filter.codec)
        add_filter_calls(&spec, &chunk, netcdf, calls);
    text_free(&sizes);
}

void compression_print(const struct compression_choices *choices, FILE *out)
{
    for (size_t i = 0; i < choices->count; i++) {
        const struct compression_choice *choice = &choices->items[i];
        struct strings calls = {0};
        fputs(i ? "\n" : "", out);
        if (*choice->scenario)
            print_line(out, "With %s:", choice->scenario);
        print_wrapped(out, "%s", advice_of(choice, choices->goal));
        list_calls(choice, &calls);
        for (size_t line = 0; line < calls.count; line++)
            fprintf(out, "  %s\n", calls.items[line]);
        strings_free(&calls);
    }
}

void compression_add_members(const struct compression_choices *choices, struct text *json)
{
    json_open(json, "choices", "[");
    for (size_t i = 0; i < choices->count; i++) {
        const struct compression_choice *choice = &choices->items[i];
        struct strings calls = {0};
        json_open(json, NULL, "{");
        json_text(json, "scenario", choice->scenario);
        json_text(json, "case", choice->chosen->id);
        json_text(json, "best", settings_of(choice->chosen));
        json_flag(json, "recommended", choice->meets_goal);
        json_number(json, "ratio", ratio_of(choice->chosen));
        json_number(json, "time_s", choice->chosen->time.typical_s);
        json_text(json, "rival", choice->rival ? settings_of(choice->rival) : NULL);
        json_text(json, "advice", advice_of(choice, choices->goal));
        list_calls(choice, &calls);
        json_strings(json, "calls", &calls);
        json_close(json, "}");
        strings_free(&calls);
    }
    json_close(json, "]");
}
