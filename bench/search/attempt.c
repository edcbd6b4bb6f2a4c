#include "base/memory.h"
#include "bench/search/reduction.h"
#include "bench/table/table.h"

#include <stdlib.h>
#include <string.h>

enum { TRIES_WHEN_INTERMITTENT = 5 };

/* A crash is known by its signal and function, and an error by its call. Where a hang is caught,
 * which value is wrong and how much leaks all change with the size. */
static size_t signature_length(enum status status, const char *reason)
{
    if (status == STATUS_CRASH)
        return strcspn(reason, "(");
    return status == STATUS_ERROR ? strcspn(reason, ":0123456789") : 0;
}

static enum outcome outcome_of(const struct reduction *reduction, const struct record *record)
{
    enum status status = record->is.status;
    if (!status_is_failure(status))
        return record_is_measured(record) ? OUTCOME_PASSES : OUTCOME_UNKNOWN;
    bool same =
        status == reduction->status && strncmp(record->is.reason, reduction->reason,
                                               signature_length(status, reduction->reason)) == 0;
    return same ? OUTCOME_SAME : OUTCOME_OTHER;
}

struct attempt reduction_try(struct reduction *reduction, const struct variant *variant, int number)
{
    static const char *const words[] = {"fails", "passes", "fails otherwise", "could not run"};
    struct run *run = reduction->run;
    char *label = number > 1 ? xformat("try %d", number) : NULL;
    struct variant labelled = variant_with(*variant, PARAM_LABEL, label);
    free(label);
    struct record *record = run_must_stop(run) ? NULL : variant_add(run, &labelled);
    if (!record)
        return (struct attempt){OUTCOME_UNKNOWN, NULL};
    record->rounds_wanted = 1;
    bool is_new = record_is_pending(record);
    run_execute(run);
    struct attempt attempt = {outcome_of(reduction, record), record};
    record->rounds_wanted = record->rounds_done;
    if (is_new) {
        const char *change = case_difference(&run->records.items[0]->is, &record->is);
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
