#include "bench/tools/check/folder.h"

#include "bench/case/table/table.h"
#include "bench/tools/check/check.h"
#include "bench/verdict/answers/answers.h"

#include <string.h>

/* For one combination. The user has asked for nothing else, so this only guards against hangs. */
#define PATIENT_SECONDS 600.0

struct folder_check {
    struct safety_basis basis;
    struct map seen;
    size_t unchecked;
};

static void check_settings(struct folder_check *check, const char *const *values,
                           struct param_set chosen)
{
    const char *kept[PARAM_COUNT] = {0};
    chosen = params_common(chosen, changed_params(values));
    const char *name = describe_values(values, chosen);
    size_t known = check->seen.count;
    if (!*name || map_add(&check->seen, name, known) != known)
        return;
    for (int id = 0; id < PARAM_COUNT; id++)
        kept[id] = chosen.has[id] ? values[id] : NULL;
    struct proposal proposal = proposal_of(kept, NULL);
    struct safety safety = check_proposal(&check->basis, &proposal, &(double){PATIENT_SECONDS});
    bool open = safety.clearance == CLEARANCE_UNCHECKED;
    bool says_more = safety.sentence && !open;
    check->unchecked += open;
    print_wrapped(stdout, "%s: %s.%s%s", name, clearance_name(safety.clearance),
                  says_more ? " " : "", says_more ? safety.sentence : "");
    fflush(stdout);
}

static void check_cases(struct folder_check *check, const struct results *run)
{
    struct param_set script = script_params();
    for (const struct result *result = run->items; result < run->items + run->count; result++) {
        if (!result->time.rounds)
            continue;
        for (int id = 0; id < PARAM_COUNT; id++)
            if (script.has[id])
                check_settings(check, result->values, PARAM_SET(id));
        check_settings(check, result->values, script);
    }
}

/* Settings that the check refuses make room for the next best, which then need it. */
static void check_answers(const struct results *run, double seconds_left)
{
    struct safety_basis basis = safety_basis_of(run);
    struct result_list cases = all_cases(run);
    struct param_set choosable = params_common(varying_params(&cases), script_params());
    for (bool refused = memchr(choosable.has, true, sizeof choosable.has); refused;) {
        struct choices choices = {0};
        choose_all(run, &cases, &choices);
        const struct safety *advised = &choices.recommendation.safety;
        refused = advised->clearance == CLEARANCE_UNCHECKED &&
                  find_next_steps(run, &choices).settings &&
                  check_proposal(&basis, &advised->proposal, &seconds_left).clearance ==
                      CLEARANCE_REFUSED;
        choices_free(&choices);
    }
    result_list_free(&cases);
    safety_basis_free(&basis);
}

int check_and_answer(const char *folder, struct problem *problem)
{
    struct results run;
    int result = results_load(folder, &run, problem);
    if (result == 0) {
        check_answers(&run, CHECK_SECONDS);
        result = answers_end_run(&run, stdout, problem);
    }
    results_free(&run);
    return result;
}

enum exit_code check_folder(const char *folder, struct problem *problem)
{
    struct results run;
    struct store store = {0};
    enum exit_code code = EXIT_USAGE;
    if (results_load(folder, &run, problem) == 0 && store_open(&store, run.folder, problem) == 0) {
        struct folder_check check = {.basis = safety_basis_of(&run)};
        check_cases(&check, &run);
        check_answers(&run, PATIENT_SECONDS);
        if (!check.seen.count)
            puts("These cases have no setting that a job script could make.");
        code = check.unchecked ? EXIT_FAILED : EXIT_OK;
        if (!node_text(run.manifest, "made_by") && answers_end_run(&run, stdout, problem))
            code = EXIT_FAILED;
        safety_basis_free(&check.basis);
        map_free(&check.seen);
    }
    store_close(&store);
    results_free(&run);
    return code;
}
