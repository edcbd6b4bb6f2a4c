#include "bench/run/driver/trials.h"

#include <string.h>

int variant_resolve(const struct run *run, const struct variant *variant,
                    struct bench_case *resolved, struct problem *problem)
{
    struct variant complete = *variant;
    if (!complete.given[PARAM_TARGET])
        complete.given[PARAM_TARGET] = run->settings.targets[0].name;
    const struct target *target = settings_target(&run->settings, complete.given[PARAM_TARGET]);
    if (!target)
        return FAIL(problem, "there is no target %s", complete.given[PARAM_TARGET]);
    struct case_context context = run->context;
    context.striped = run->striped[target - run->settings.targets];
    enum param_id blamed;
    return case_resolve(complete.given, &context, resolved, &blamed, problem);
}

struct measurement *variant_add(struct run *run, const struct variant *variant)
{
    struct bench_case resolved;
    if (variant_resolve(run, variant, &resolved, &(struct problem){0}) ||
        resolved.status == STATUS_IMPOSSIBLE)
        return NULL;
    size_t known = run->measurements.count;
    struct measurement *measurement = run_add(run, &resolved);
    if (run->measurements.count > known)
        measurement->rounds_wanted = 0;
    return measurement;
}

struct node *case_config(const struct settings *settings, const struct bench_case *only)
{
    struct settings narrowed = *settings;
    const struct target *target = settings_target(settings, only->values[PARAM_TARGET]);
    narrowed.targets += target ? target - settings->targets : 0;
    narrowed.target_count = 1;
    narrowed.budget_s = 0;
    struct bench_case brief = *only;
    for (int id = PARAM_SHAPE + 1; id < PARAM_COUNT; id++)
        if (id != PARAM_DTYPE && !case_needs(only, id))
            brief.values[id] = intern("");
    return config_node_of_cases(&narrowed, &brief, 1);
}

void case_write_config(const struct settings *settings, const struct bench_case *only,
                       struct text *yaml)
{
    struct node *config = case_config(settings, only);
    document_write(config, yaml);
    node_free(config);
}
