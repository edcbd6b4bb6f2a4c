#include "bench/tools/tune/tune.h"

#include "bench/case/table/table.h"
#include "bench/tools/record/recording.h"
#include "bench/tools/tune/chunks.h"
#include "bench/tools/tune/confirmation.h"
#include "bench/tools/tune/instructions.h"

#include <string.h>

/* Returns whether settings.sh has a gain. `works` is set if any setting is advised. */
static bool advise(struct tuning *tuning, struct tune_winners fresh, bool *works)
{
    const struct measurement *tuned = fresh.overall;
    if (!tuned) {
        tuning_print_no_winner(tuning);
        return false;
    }
    enum decision decision = tuning_print_verdict(tuning, tuned);
    bool needs_change = !keeps_program(tuning, &tuned->is, tuned->facts[METRIC_IO]);
    /* A recorded program is run again as it is, so its settings.sh must not count on a change. */
    bool set_aside = decision == DECISION_TRADE ||
                     (needs_change && recording_traits(&tuning_default(tuning)->is).recorded);
    bool advised = (decision == DECISION_USE || decision == DECISION_TRADE) &&
                   give_instructions(tuning, tuned, set_aside ? "-changed-program" : "");
    bool has_settings = advised && !set_aside;
    if (needs_change) {
        puts("\nWith no change to the program:");
        if (!fresh.same_program)
            tuning_print_no_winner(tuning);
        else if (tuning_print_verdict(tuning, fresh.same_program) == DECISION_USE)
            has_settings |=
                give_instructions(tuning, fresh.same_program, has_settings ? "-same-program" : "");
    }
    *works |= advised || has_settings;
    return has_settings;
}

/* Returns whether any setting works. */
static bool conclude(struct tuning *tuning, struct tune_winners fresh)
{
    bool works = default_works(tuning);
    if (!advise(tuning, fresh, &works) && default_works(tuning))
        keep_default(tuning);
    return works;
}

/* Of the words of --set, those that mean the same for the program as it is. */
static int load_replay(const struct tuning *model, const struct strings *overrides,
                       struct config *config, struct problem *problem)
{
    struct strings kept = {0};
    for (size_t i = 0; i < overrides->count; i++) {
        const char *word = overrides->items[i] + strspn(overrides->items[i], " ");
        int id = param_find(intern_format("%.*s", (int)strcspn(word, "=. "), word));
        if (id < 0 || id == PARAM_TARGET ||
            (params[id].flags & PARAM_TUNABLE &&
             params[id].flags & (PARAM_LAUNCH | PARAM_STRIPING)))
            strings_add(&kept, word);
    }
    int result = config_load(model->replay, &kept, config, problem);
    config->settings.budget_s = model->confirmation.settings.budget_s / 2;
    strings_free(&kept);
    return result;
}

static void advise_changes(struct tuning *model, const struct measurement *tuned)
{
    puts("With changes to the program, as measured on its model:");
    if (!tuned) {
        tuning_print_no_winner(model);
        return;
    }
    if (keeps_program(model, &tuned->is, tuned->facts[METRIC_IO])) {
        puts("No change to the program that was tried beat a job script's settings.");
        return;
    }
    enum decision decision = tuning_print_verdict(model, tuned);
    if (decision == DECISION_USE || decision == DECISION_TRADE)
        give_instructions(model, tuned, "-changed-program");
}

/* The model shows what a change to the program would gain. It lacks the program's own calls, so
 * settings.sh comes from the replay alone. */
static bool tune_model_and_replay(struct tuning *model, const struct tune_request *request)
{
    struct config config = {0};
    struct problem problem = {0};
    struct tuning replay = {&config, .folder = model->folder, .twin = model};
    struct tune_winners settings = {0};
    print_line(stderr, "First the program's own calls, from %s.", model->replay);
    bool started = load_replay(model, request->overrides, &config, &problem) == 0 &&
                   tuning_start(&replay, intern_format("%s/replay", model->folder), request->call,
                                &problem) == 0;
    if (started) {
        settings = tuning_confirm(&replay, tune_search(&replay));
        model->twin = &replay;
    }
    print_line(stderr, "Now the model.");
    advise_changes(model, tuning_confirm(model, tune_search(model)).overall);
    puts("\nWith no change to the program, as measured on its replay:");
    bool works = started && conclude(&replay, settings);
    if (!started) {
        print_wrapped(stdout, "Nothing can be advised, since the replay did not run: %s",
                      problem.text);
        keep_default(model);
    }
    model->twin = NULL;
    tuning_finish(&replay, started ? &model->confirmation.store.problem : &problem);
    config_free(&config);
    return works;
}

enum exit_code tune(const struct tune_request *request, struct problem *problem)
{
    struct tuning tuning = {.config = request->config};
    if (tuning_start(&tuning, request->output, request->call, problem)) {
        tuning_finish(&tuning, problem);
        return status_is_skip(problem->status) ? EXIT_FAILED : EXIT_USAGE;
    }
    bool works = tunes_chunks(&tuning.search.measurements) ? chunks_tune(&tuning)
                 : tuning.replay                           ? tune_model_and_replay(&tuning, request)
                                 : conclude(&tuning, tuning_confirm(&tuning, tune_search(&tuning)));
    putchar('\n');
    print_line(stdout, "Results are in %s.", tuning.folder);
    tuning_finish(&tuning, problem);
    return works && !problem->status ? EXIT_OK : EXIT_FAILED;
}
