#include "bench/verdict/caveats/caveats.h"

#include "bench/case/mpi/flavour.h"
#include "kernels/base/map.h"
#include "kernels/base/warning.h"

#include <string.h>

/* A detector for a caveat that holds under a condition on `result` and `axes`. */
#define DETECTOR(name, condition, detail)                                              \
    static const char *name(const struct result *result, const struct param_set *axes) \
    {                                                                                  \
        (void)axes;                                                                    \
        return (condition) ? (detail) : NULL;                                          \
    }

static bool has_value(const struct result *result, enum param_id id, const char *value)
{
    return equal(result->values[id], value);
}

static bool is_on_tmpfs(const struct result *result)
{
    return equal(result->fs_type, "tmpfs") || equal(result->fs_type, "ramfs");
}

/* Whether the question is about this parameter, and the case has left its default. */
static bool chose(const struct result *result, const struct param_set *axes, enum param_id id)
{
    return (!axes || axes->has[id]) && is_changed(result->values, id);
}

static bool chose_mpi_variable(const struct result *result, const struct param_set *axes)
{
    const char *prefix = mpi_flavour->mca_prefix, *variables = result->values[PARAM_ENV];
    return chose(result, axes, PARAM_ENV) &&
           ((prefix && strstr(variables, prefix)) || strstr(variables, "PNETCDF_HINTS"));
}

bool is_filtered(const struct result *result)
{
    return !*result->values[PARAM_SOURCE] && filter_used(result->values, &result->summary);
}

/* clang-format off */
DETECTOR(leaks, result_warns(result, WARN_LEAK), "")
DETECTOR(has_uncompared_output, true, result_warning(result, WARN_OUTPUT))
DETECTOR(may_hide_lost_write, true, result_warning(result, WARN_IN_PLACE))
DETECTOR(slows_whole_run, true, result_warning(result, WARN_WHOLE_RUN))
DETECTOR(is_unverified, !equal(result->verified, "yes") && !equal(result->verified, "weak"), "")
DETECTOR(has_ignored_setting,
    !axes || chose(result, axes, PARAM_HINTS) || chose(result, axes, PARAM_MCA) ||
        chose_mpi_variable(result, axes),
    result_warning(result, WARN_IGNORED))
DETECTOR(has_unused_component,
    chose(result, axes, PARAM_FCOLL) || chose(result, axes, PARAM_BTL) ||
        (chose(result, axes, PARAM_ENV) && strstr(result->values[PARAM_ENV], "UCX_TLS=")),
    result_warning(result, WARN_COMPONENT))
DETECTOR(may_be_from_cache,
    (is_on_tmpfs(result) && *result->values[PARAM_API]) || result_warns(result, WARN_CACHED) ||
        (!has_value(result, PARAM_DIRECT, "true") &&
         (has_value(result, PARAM_KERNEL, "write") ? has_value(result, PARAM_SYNC, "false")
          : *result->values[PARAM_RECORDING]
              ? !(result->summary.number[METRIC_SYNC_S] > 0) && !has_value(result, PARAM_CACHE, "cold")
              : has_value(result, PARAM_CACHE, "warm"))), "")
DETECTOR(was_split_by_node,
    has_value(result, PARAM_FILES, "auto") && result->summary.text[METRIC_FILES] &&
        equal(result->summary.text[METRIC_FILES], "per-node"),
    result->values[PARAM_TARGET])
DETECTOR(ran_on_one_node, result->nodes_used == 1, "")
DETECTOR(is_in_memory, is_on_tmpfs(result), "")
DETECTOR(skips_sync, has_value(result, PARAM_SYNC, "false"), "")
DETECTOR(is_lossy, chose(result, axes, PARAM_QUANTIZE), result->values[PARAM_QUANTIZE])
DETECTOR(splits_file, chose(result, axes, PARAM_FILES) && !has_value(result, PARAM_FILES, "shared"),
    result->values[PARAM_FILES])
DETECTOR(is_compressed, chose(result, axes, PARAM_FILTER), result->values[PARAM_FILTER])
DETECTOR(changes_format,
    (axes && axes->has[PARAM_API]) || chose(result, axes, PARAM_LAYOUT) ||
        chose(result, axes, PARAM_CHUNK),
    describe_values(result->values, PARAM_SET(PARAM_API, PARAM_LAYOUT, PARAM_CHUNK)))
DETECTOR(has_synthetic_ratio,
    is_filtered(result) && *result->values[PARAM_PATTERN] &&
        !starts_with(result->values[PARAM_PATTERN], "sample"), "")
DETECTOR(has_few_rounds, result->time.rounds < LEAST_ROUNDS_FOR_INTERVAL, "")
DETECTOR(is_far_model, true, result_warning(result, WARN_FAR_MODEL))
DETECTOR(was_on_other_filesystem, true, result_warning(result, WARN_OTHER_FILESYSTEM))
DETECTOR(had_other_placement, true, result_warning(result, WARN_OTHER_PLACEMENT))
DETECTOR(had_pauses_cut, result_warns(result, WARN_PAUSES), "")
DETECTOR(is_partial_replay, true, result_warning(result, WARN_PART))
DETECTOR(has_unchecked_file, true, result_warning(result, WARN_UNCHECKED))
DETECTOR(is_whole_program, *result->values[PARAM_RECORDING], "")
DETECTOR(is_noisy, result_warns(result, WARN_NOISY), "")
DETECTOR(is_oversubscribed, result_warns(result, WARN_OVERSUBSCRIBED), "")
/* clang-format on */

const struct caveat_kind caveat_kinds[CAVEAT_COUNT] = {
#define CAVEAT(id, ...) {__VA_ARGS__},
#include "bench/verdict/caveats/caveats.def"
#undef CAVEAT
};

const char *case_caveat(const struct result *result, enum caveat_id id,
                        const struct param_set *axes)
{
    return caveat_kinds[id].detect ? caveat_kinds[id].detect(result, axes) : NULL;
}

const char *caveat_clause(enum caveat_id id, const char *detail)
{
    const char *sentence = caveat_kinds[id].sentence, *gap = strstr(sentence, "%s");
    return gap ? intern_format("%.*s%s%s", (int)(gap - sentence), sentence, detail, gap + 2)
               : sentence;
}

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {"note", "doubt", "trade", "void"};
    return names[severity];
}
