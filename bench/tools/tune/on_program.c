/* `bench tune -- COMMAND`: the replay's winners, tried on the program until one holds. */
#include "bench/tools/tune/tune.h"

#include "bench/case/table/table.h"
#include "bench/tools/try/try.h"
#include "bench/tools/tune/confirmation.h"
#include "bench/tools/tune/instructions.h"

#include <stdlib.h>

enum { MOST_TRIED = 4 };

/* The file system's settings cannot be tried without changing the user's folder. */
static bool sets_any(const struct tuning *tuning, const struct bench_case *is, bool striping)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if (is->values[id] != tuning_default(tuning)->is.values[id] &&
            (striping ? params[id].flags & PARAM_STRIPING : !try_obstacle(id)))
            return true;
    return false;
}

static enum exit_code try_candidate(const struct tune_request *request, const struct tuning *tuning,
                                    const struct measurement *candidate,
                                    struct try_outcome *outcome, struct problem *problem)
{
    struct settings settings = request->config->settings;
    struct variant variant = variant_of(&candidate->is);
    if (variant.given[PARAM_HINTS])
        variant = variant_with(variant, PARAM_IO, candidate->facts[METRIC_IO]);
    /* Under the replay's name, the trial would pass for an old recording that shows no hazards. */
    settings.name = intern("try");
    settings.stop_when_clear = true;
    /* A timeout was given for a pass of the replay, which leaves the computing out. */
    settings.timeout_s = 0;
    print_wrapped(stdout, "Trying %s on the program.", tuning_name(tuning, &candidate->is));
    fflush(stdout);
    struct try_request trial = {request->command,   request->call,
                                request->prepare,   trials_folder(tuning->folder, "tried"),
                                &settings,          .variants = &variant,
                                .variant_count = 1, .replayed = candidate};
    return try_program(&trial, outcome, problem);
}

/* What fails on the program has failed, whatever its replay did. */
static struct measurement *hold_against(struct tuning *tuning, const struct measurement *candidate,
                                        const struct try_outcome *outcome)
{
    struct variant variant = variant_of(&candidate->is);
    struct failure failure = failure_of(outcome->differs ? STATUS_CORRUPT : STATUS_ERROR,
                                        intern_format("the program %s with it: see %s",
                                                      outcome->differs ? "wrote other output"
                                                      : outcome->fails ? "failed"
                                                                       : "would be unsafe",
                                                      outcome->folder));
    struct measurement *held = trial_add(&tuning->search, &variant, 0);
    run_settle(&tuning->search, held, &failure);
    run_save(&tuning->search, true);
    return held;
}

/* That a variant of it passed on the replay means nothing now. */
static bool shares_setting(const struct tuning *tuning, const struct measurement *candidate,
                           const struct measurements *failed)
{
    struct strings usual = {0}, own = {0}, suspects = {0};
    bool shares = false;
    single_settings(tuning_default(tuning)->is.values, &usual);
    single_settings(candidate->is.values, &own);
    for (size_t i = 0; i < failed->count; i++)
        single_settings(failed->items[i]->is.values, &suspects);
    for (size_t i = 0; i < own.count; i++)
        shares |=
            strings_contain(&suspects, own.items[i]) && !strings_contain(&usual, own.items[i]);
    strings_free(&usual);
    strings_free(&own);
    strings_free(&suspects);
    return shares;
}

static const struct measurement *next_best(struct tuning *tuning, const struct measurements *failed)
{
    struct measurements others = search_runners_up(tuning);
    const struct measurement *next = NULL;
    for (size_t i = 0; !next && i < others.count; i++)
        if (!shares_setting(tuning, others.items[i], failed) &&
            tuning_check(tuning, &others.items[i]->is).clearance != CLEARANCE_REFUSED)
            next = others.items[i];
    free(others.items);
    return next;
}

/* Returns the setting that held, or NULL. `confirmed` says whether the replay's fresh rounds have
 * shown the winner's gain. `works` is cleared if the program could not be tried to the end. */
static const struct measurement *prove(const struct tune_request *request, struct tuning *tuning,
                                       const struct measurement *candidate, bool confirmed,
                                       bool *works, struct problem *problem)
{
    struct measurement *held[MOST_TRIED];
    struct measurements failed = {held, 0};
    if (confirm_safety(tuning, candidate).clearance == CLEARANCE_REFUSED) {
        candidate = next_best(tuning, &failed);
        confirmed = false;
    }
    while (candidate) {
        struct try_outcome outcome = {.advised = -1, .can_go_on = true};
        putchar('\n');
        if (sets_any(tuning, &candidate->is, false))
            try_candidate(request, tuning, candidate, &outcome, problem);
        bool broke = outcome.differs || outcome.fails || outcome.refused;
        if (!broke && !outcome.unwanted && sets_any(tuning, &candidate->is, true) &&
            (outcome.advised == 0 || (confirmed && outcome.can_go_on))) {
            puts("The striping was measured on the replay only.");
            return candidate;
        }
        if (outcome.advised == 0)
            return candidate;
        *works = outcome.can_go_on;
        if (!outcome.can_go_on || !broke)
            break;
        held[failed.count++] = hold_against(tuning, candidate, &outcome);
        candidate = failed.count < MOST_TRIED ? next_best(tuning, &failed) : NULL;
        confirmed = false;
    }
    return NULL;
}

static bool tune_and_prove(const struct tune_request *request, struct tuning *tuning,
                           struct problem *problem)
{
    struct tune_winners winners = tune_search(tuning), fresh = tuning_confirm(tuning, winners);
    enum decision decision = DECISION_KEEP;
    bool works = !run_signal();
    puts("On the replay:");
    if (fresh.overall)
        decision = tuning_print_verdict(tuning, fresh.overall);
    else
        tuning_print_no_winner(tuning);
    /* What the replay leaves open, the program may settle. */
    bool promising = decision == DECISION_USE || decision == DECISION_CANNOT_TELL;
    const struct measurement *proven =
        promising && works
            ? prove(request, tuning, winners.overall, decision == DECISION_USE, &works, problem)
            : NULL;
    if (proven && give_instructions(tuning, proven, ""))
        return true;
    keep_default(tuning);
    putchar('\n');
    print_wrapped(
        stdout,
        "No gain was confirmed, so keep the program's own settings. %s/settings.sh sets nothing.",
        tuning->folder);
    return works;
}

enum exit_code tune_program(const struct tune_request *request, struct problem *problem)
{
    struct tuning tuning = {request->config, .folder = request->output, .on_program = true};
    bool works = tuning_start(&tuning, intern_format("%s/replay", request->output), request->call,
                              problem) == 0 &&
                 tune_and_prove(request, &tuning, problem);
    tuning_finish(&tuning, problem);
    return works && !problem->status ? EXIT_OK : EXIT_FAILED;
}
