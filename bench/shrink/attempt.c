#include "bench/shrink/reduction.h"
#include "bench/table/table.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { TRIES_WHEN_INTERMITTENT = 5 };

static bool mentions_alike(const char *a, const char *b, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (!strstr(a, *phrases) != !strstr(b, *phrases))
            return false;
    return true;
}

/* The words before the first colon or number: "H5Dwrite", "pwrite at byte". */
static size_t call_length(const char *reason)
{
    size_t length = 0;
    while (reason[length] && reason[length] != ':' &&
           !(reason[length] == ' ' && isdigit((unsigned char)reason[length + 1])))
        length++;
    return length;
}

/* Only what stays the same at another size counts: not which value is wrong, or how much leaks. */
bool same_failure(enum status status, const char *a, const char *b)
{
    static const char *const handles[] = {"file descriptors", "HDF5 ids", NULL};
    static const char *const phases[] = {"(prepare phase", "(timed phase", "(verify phase", NULL};
    if (status == STATUS_CRASH)
        return strncmp(a, b, strcspn(a, "(")) == 0;
    if (status == STATUS_ERROR)
        return strncmp(a, b, call_length(a) + 1) == 0;
    return status == STATUS_CORRUPT ||
           mentions_alike(a, b, status == STATUS_LEAK ? handles : phases);
}

static enum outcome outcome_of(const struct reduction *reduction,
                               const struct measurement *measurement)
{
    enum status status = measurement->is.status;
    if (!status_is_failure(status))
        return measurement_has_times(measurement) ? OUTCOME_PASSES : OUTCOME_UNKNOWN;
    bool same = status == reduction->status &&
                same_failure(status, reduction->reason, measurement->is.reason);
    return same ? OUTCOME_SAME : OUTCOME_OTHER;
}

struct attempt reduction_try(struct reduction *reduction, const struct variant *variant, int number)
{
    static const char *const words[] = {"fails", "passes", "fails otherwise", "could not run"};
    struct run *run = reduction->run;
    char *label = number > 1 ? xformat("try %d", number) : NULL;
    struct variant labelled = variant_with(*variant, PARAM_LABEL, label);
    free(label);
    struct measurement *measurement = run_must_stop(run) ? NULL : variant_add(run, &labelled);
    if (!measurement)
        return (struct attempt){OUTCOME_UNKNOWN, NULL};
    measurement->rounds_wanted = 1;
    bool is_new = measurement_is_pending(measurement);
    run_execute(run);
    struct attempt attempt = {outcome_of(reduction, measurement), measurement};
    measurement->rounds_wanted = measurement->rounds_done;
    if (is_new) {
        const char *change = case_difference(&run->measurements.items[0]->is, &measurement->is);
        print_line(stderr, "%s: %s", *change ? change : "the case as it was",
                   words[attempt.outcome]);
    }
    return attempt;
}

struct attempt reduction_attempt(struct reduction *reduction, const struct variant *variant)
{
    struct attempt attempt = reduction_try(reduction, variant, 1);
    for (int number = 2; reduction->intermittent && attempt.outcome == OUTCOME_PASSES &&
                         number <= TRIES_WHEN_INTERMITTENT;
         number++)
        attempt = reduction_try(reduction, variant, number);
    return attempt;
}
