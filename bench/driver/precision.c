#include "bench/case/mapping.h"
#include "bench/driver/run.h"
#include "kernels/base/checked.h"

#include <stdlib.h>

/* Stopping at the first narrow interval would make intervals too narrow; from 10 rounds on it
 * hardly does. Without a budget, a case that never settles must not go on for ever. */
enum { LEAST_ROUNDS = 10, MOST_ROUNDS_WITHOUT_BUDGET = 100 };

/* Cases that do the same work, by whatever means and on whatever target, are compared with each
 * other, so they keep running side by side. */
static char *comparison_key(const struct measurement *measurement)
{
    struct text key = {0};
    for (int id = 0; id < PARAM_COUNT; id++)
        if (!(params[id].flags & PARAM_TUNABLE) && id != PARAM_API && id != PARAM_TARGET &&
            id != PARAM_LABEL)
            mapping_add(&key, params[id].name, measurement->is.values[id]);
    return text_take(&key);
}

static bool needs_more(const struct run *run, const struct measurement *measurement)
{
    if (measurement->rounds_done < LEAST_ROUNDS)
        return true;
    if (run->settings.budget_s == 0 && measurement->rounds_done >= MOST_ROUNDS_WITHOUT_BUDGET)
        return false;
    return measurement_estimate(measurement).margin > run->settings.precision;
}

static bool may_go_on(const struct measurement *measurement)
{
    return measurement->is.status == STATUS_OK && measurement->rounds_done > 0 &&
           !measurement->held_back;
}

bool run_extend_for_precision(struct run *run)
{
    struct map wanting = {0};
    for (int assigning = 0; run->settings.precision > 0 && assigning <= 1; assigning++) {
        for (size_t i = 0, unused; i < run->measurements.count; i++) {
            struct measurement *measurement = run->measurements.items[i];
            if (!may_go_on(measurement))
                continue;
            char *key = comparison_key(measurement);
            if (!assigning && needs_more(run, measurement))
                map_add(&wanting, key, 0);
            if (assigning && map_find(&wanting, key, &unused))
                measurement->rounds_wanted =
                    (int)size_max(measurement->rounds_done + 1, LEAST_ROUNDS);
            free(key);
        }
    }
    bool extended = wanting.count > 0;
    map_free(&wanting);
    return extended;
}
