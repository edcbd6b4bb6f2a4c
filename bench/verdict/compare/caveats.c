#include "bench/verdict/compare/caveats.h"

#include "bench/case/mpi/flavour.h"
#include "bench/case/table/table.h"
#include "kernels/base/warning.h"
#include "kernels/codec/codec.h"
#include "kernels/codec/filter.h"

#include <math.h>
#include <string.h>

enum { MOST_WARNINGS = 3, MOST_LISTED = 6 };

const char *const no_effect_tags[] = {WARN_IGNORED, WARN_COMPONENT, NULL};
const char *const unsound_tags[] = {WARN_UNSTABLE, WARN_LEAK, NULL};

bool value_may_be_ignored(const struct result *result, enum param_id id)
{
    const char *prefix = mpi_flavour->mca_prefix, *value = result->values[id];
    if (!is_changed(result->values, id))
        return false;
    if (id == PARAM_FCOLL || id == PARAM_BTL)
        return result_warns(result, WARN_COMPONENT);
    bool checked =
        id == PARAM_HINTS || id == PARAM_MCA ||
        (id == PARAM_ENV && ((prefix && strstr(value, prefix)) || strstr(value, "PNETCDF_HINTS")));
    return checked && result_warns(result, WARN_IGNORED);
}

bool is_ignored_setting(const struct result *result, const struct axes *axes)
{
    for (size_t i = 0; i < axes->count; i++) {
        struct case_axis axis = axes->items[i];
        if (*axis_value(axis, result->values) && value_may_be_ignored(result, axis.param))
            return true;
    }
    return false;
}

static void add_ignored(const struct result_list *cases, const char *tag, struct text *prose)
{
    struct strings warnings = {0};
    for (size_t i = 0; i < cases->count && warnings.count <= MOST_WARNINGS; i++) {
        const char *warning = result_warning(cases->items[i], tag);
        if (warning)
            strings_add_once(&warnings, warning);
    }
    for (size_t i = 0; i < warnings.count && i < MOST_WARNINGS; i++)
        add_sentence(prose, "Warning, %s: %s.", tag, warnings.items[i]);
    if (warnings.count > MOST_WARNINGS)
        add_sentence(prose, "summary.csv has more such warnings.");
    strings_free(&warnings);
}

/* "2.90 with zstd:3", or nothing for cases without a ratio. */
static void add_ratio(const struct result_list *same_filter, struct strings *ratios,
                      bool *synthetic)
{
    double least = NAN, most = NAN;
    for (size_t i = 0; i < same_filter->count; i++) {
        const struct result *result = same_filter->items[i];
        least = fmin(least, result_ratio(result));
        most = fmax(most, result_ratio(result));
        *synthetic |= !isnan(result_ratio(result)) && *result->values[PARAM_PATTERN] &&
                      !starts_with(result->values[PARAM_PATTERN], "sample:");
    }
    const char *filter = same_filter->items[0]->values[PARAM_FILTER];
    filter = *filter ? filter : "the arrays' own filters";
    if (most > least * 1.05)
        strings_printf(ratios, "%.2f to %.2f with %s", least, most, filter);
    else if (!isnan(least))
        strings_printf(ratios, "%.2f with %s", least, filter);
}

static void add_plugin(const char *value, struct strings *plugins)
{
    struct filter filter = {0};
    struct text spelling = {0};
    if (*value && !filter_parse(value, &filter, &spelling, &(struct problem){0}) && filter.codec) {
        if (filter.codec->flags & CODEC_EXTERNAL)
            strings_add_once(plugins, value);
        else if (filter.codec->id >= FIRST_PLUGIN_ID)
            strings_add_once(plugins, filter.codec->name);
    }
    text_free(&spelling);
}

static void add_filters(const struct result_list *cases, struct text *prose)
{
    struct groups filters = group_by(cases, PARAM_SET(PARAM_FILTER));
    struct strings ratios = {0}, plugins = {0};
    bool synthetic = false;
    for (size_t i = 0; i < filters.count; i++) {
        add_ratio(&filters.items[i], &ratios, &synthetic);
        add_plugin(filters.items[i].items[0]->values[PARAM_FILTER], &plugins);
    }
    if (ratios.count)
        add_sentence(prose, "The compression ratio is %s%s.",
                     join_words(&ratios, "and", MOST_LISTED),
                     synthetic ? ", on synthetic data: yours will differ" : "");
    if (plugins.count)
        add_sentence(prose, "Readers need an HDF5 plugin for %s.",
                     join_words(&plugins, "and", MOST_LISTED));
    groups_free(&filters);
}

bool is_in_memory(const struct result *result)
{
    return equal(result->fs_type, "tmpfs") || equal(result->fs_type, "ramfs");
}

bool was_split_by_node(const struct result *result)
{
    const char *files = result->summary.text[METRIC_FILES];
    return files && equal(files, "per-node") && equal(result->values[PARAM_FILES], "auto");
}

static void add_targets(const struct result_list *cases, struct text *prose)
{
    struct strings in_memory = {0}, local = {0};
    for (size_t i = 0; i < cases->count; i++) {
        const struct result *result = cases->items[i];
        if (is_in_memory(result))
            strings_add_once(&in_memory, result->values[PARAM_TARGET]);
        if (was_split_by_node(result))
            strings_add_once(&local, result->values[PARAM_TARGET]);
    }
    if (in_memory.count)
        add_sentence(prose, "Files on %s take up memory, and are not on storage.",
                     join_words(&in_memory, "and", MOST_LISTED));
    if (local.count)
        add_sentence(prose, "The nodes do not share %s, so each had its own file.",
                     join_words(&local, "and", MOST_LISTED));
}

static bool ran_on_one_node(const struct result_list *cases)
{
    int64_t most = 0;
    for (size_t i = 0; i < cases->count; i++)
        most = cases->items[i]->nodes_used > most ? cases->items[i]->nodes_used : most;
    return most == 1;
}

void add_caveats(const struct result_list *cases, const struct axes *axes, struct text *prose)
{
    struct param_set compared = axes_params(axes);
    if (compared.has[PARAM_FILTER])
        add_filters(cases, prose);
    if (compared.has[PARAM_TARGET])
        add_targets(cases, prose);
    if (compared.has[PARAM_PML] && ran_on_one_node(cases))
        add_sentence(prose, "This ran on one node, so it says nothing about the network.");
    for (const char *const *tag = no_effect_tags; *tag; tag++)
        add_ignored(cases, *tag, prose);
}
