#include "bench/tools/check/check.h"

#include "bench/case/mpi/stack.h"
#include "bench/case/system/clock.h"
#include "bench/case/system/scratch.h"
#include "bench/case/table/table.h"
#include "bench/run/driver/manifest.h"
#include "bench/run/driver/supervise.h"
#include "kernels/base/files.h"

#include <stdlib.h>

/* For ending a launch that hangs, and removing its files. */
#define WINDING_UP_SECONDS 1.5
/* A hazard takes well under a second on fast storage, and its hang must be seen within the check's
 * time. */
#define LEAST_HANG_SECONDS 3.0
#define MOST_HANG_SECONDS 20.0

enum { INSISTENT_REPETITIONS = 12 };

void check_add_witnesses(struct safety_basis *basis, const struct run *run)
{
    for (size_t i = 0; i < run->measurements.count; i++) {
        const struct measurement *each = run->measurements.items[i];
        if (each->rounds_done || each->is.status != STATUS_OK)
            safety_basis_add(basis, each->is.values, each->is.status, each->facts[METRIC_IO]);
    }
}

struct settings hazard_settings(const struct settings *given)
{
    struct settings settings = trial_settings(given, 0);
    settings.rounds = settings.repetitions = 1;
    settings.warmup = 0;
    settings.verify = VERIFY_LAST; /* so the first wrong sample ends the case */
    settings.isolate = false;
    settings.oversubscribe = true;
    return settings;
}

void run_hazards(struct run *run, struct variant variant, unsigned set,
                 const struct measurement *trials[HAZARD_COUNT])
{
    struct measurements batch = {0};
    variant = variant_with(variant, PARAM_KERNEL, "hazard");
    for (int id = 0; id < HAZARD_COUNT; id++) {
        variant = variant_with(variant, PARAM_HAZARD, hazard_names[id]);
        struct measurement *trial = set & HAZARD_BIT(id) ? trial_add(run, &variant, 1) : NULL;
        trials[id] = trial;
        run_check_cases(run);
        if (trial && measurement_is_pending(trial))
            measurements_add(&batch, trial);
    }
    /* Not run_execute, which would shuffle them. */
    supervise_batch(run, &batch);
    free(batch.items);
}

static bool blames_libraries(const struct failure *failure)
{
    return status_is_failure(failure->status) && !failure->slow &&
           (!failure->target || equal(failure->target, ROMIO_LOCK_CAUSE));
}

bool hazard_has_outcome(const struct measurement *trial)
{
    if (trial->is.status == STATUS_OK)
        return trial->rounds_done;
    return trial->facts[METRIC_NODES] && blames_libraries(&trial->failure);
}

enum status hazard_status(const struct measurement *trial)
{
    return trial->is.status == STATUS_OK && blames_libraries(&trial->beside_others)
               ? trial->beside_others.status
               : trial->is.status;
}

int hazard_nodes(const struct node *manifest, const char *target)
{
    const char *shared =
        node_text(node_find(node_find(manifest, "file_systems"), target), "shared");
    const char *nodes = node_text(node_find(manifest, "allocation"), "max_nodes");
    return shared && equal(shared, "true") && !(nodes && equal(nodes, "1")) ? 2 : 1;
}

static struct variant variant_for(const struct node *manifest, const struct wanted_check *wanted)
{
    struct variant variant = {{0}};
    struct param_set script = script_params();
    for (int id = 0; id < PARAM_COUNT; id++)
        if (script.has[id] && is_changed(wanted->values, id))
            variant = variant_with(variant, id, wanted->values[id]);
    variant = variant_with_count(variant, PARAM_NODES, hazard_nodes(manifest, wanted->site.target));
    variant = variant_with_count(variant, PARAM_RANKS, wanted->site.ranks);
    variant = variant_with(variant, PARAM_LABEL, wanted->insists ? "again" : NULL);
    return variant_with(variant, PARAM_TARGET, wanted->site.target);
}

static const char *why_unfinished(const struct run *run, const struct measurement *trial)
{
    if (!trial)
        return "its settings do not fit the run's config";
    if (trial->is.status != STATUS_OK)
        return trial->is.reason;
    return run->stopped && run->stopped != run->deadline_cause ? run->stopped : "its time ran out";
}

static int run_wanted(struct run *run, struct node *manifest, const struct wanted_check *wanted,
                      struct problem *problem)
{
    const struct measurement *trials[HAZARD_COUNT];
    run->settings.repetitions = wanted->insists ? INSISTENT_REPETITIONS : 1;
    run_hazards(run, variant_for(manifest, wanted), wanted->hazards, trials);
    for (int id = 0; id < HAZARD_COUNT; id++) {
        const struct measurement *trial = trials[id];
        if (!(wanted->hazards & HAZARD_BIT(id)))
            continue;
        if (!hazards[id].write)
            outcomes_put(manifest, wanted, id, STATUS_SKIPPED, NULL);
        else if (trial && hazard_has_outcome(trial))
            outcomes_put(manifest, wanted, id, hazard_status(trial), trial->facts[METRIC_IO]);
        else
            problem_set(problem, trial && trial->failure.slow ? STATUS_TIMEOUT : STATUS_ERROR, "%s",
                        why_unfinished(run, trial));
    }
    return problem->status ? -1 : 0;
}

/* The outcomes are about the libraries and variables that they ran with. */
static int start(struct run *run, const struct safety_basis *basis, struct settings *given,
                 double seconds, struct problem *problem)
{
    const struct node *config = node_find(basis->manifest, "config");
    if (!config)
        return FAIL(problem, "%s has no run.yaml with a config", basis->folder);
    if (run_signal())
        return FAIL(problem, "it was interrupted");
    if (seconds <= WINDING_UP_SECONDS)
        return FAIL(problem, "its time ran out");
    struct library_change change = stack_first_change(basis->manifest);
    if (change.library && equal(change.library, "mpi"))
        return FAIL(problem, "the run used %s, and this bench has another MPI", change.then);
    if (settings_read(config, given, problem))
        return -1;
    struct settings settings = hazard_settings(given);
    settings.budget_s = seconds - WINDING_UP_SECONDS;
    if (run_prepare(run, &settings, problem) ||
        manifest_check_environment(basis->manifest, &run->allocation, problem))
        return -1;
    return trials_start(run, NULL, "the hazard check", trials_folder(basis->folder, "hazards"),
                        &(struct strings){0}, problem);
}

static int save_outcomes(const struct safety_basis *basis, struct problem *problem)
{
    struct text yaml = {0};
    document_write(basis->manifest, &yaml);
    int result = replace_file(intern_format("%s/run.yaml", basis->folder), &yaml, problem);
    text_free(&yaml);
    return result;
}

/* The problem has STATUS_TIMEOUT if a hazard was only too slow for `hang_s`. */
static void run_check(const struct safety_basis *basis, const struct proposal *proposal,
                      double hang_s, double *seconds_left, struct problem *problem)
{
    double began = clock_now();
    struct settings given = {0};
    struct run run = {0};
    if (start(&run, basis, &given, *seconds_left, problem) == 0) {
        run.settings.timeout_s = hang_s;
        for (struct wanted_check wanted; safety_wants_check(basis, proposal, &wanted) &&
                                         run_wanted(&run, basis->manifest, &wanted, problem) == 0;)
            continue;
        run_finish(&run);
        if (!run.launches)
            scratch_remove(run.store.folder);
    }
    run_free(&run);
    settings_free(&given);
    *seconds_left -= clock_now() - began;
}

struct safety check_proposal(const struct safety_basis *basis, const struct proposal *proposal,
                             double *seconds_left)
{
    struct proposal whole = proposal_of(proposal->values, proposal->baseline);
    struct wanted_check wanted;
    struct problem problem = {0};
    if (!safety_wants_check(basis, &whole, &wanted))
        return safety_judge(basis, &whole);
    bool hurries = *seconds_left <= WINNER_CHECK_SECONDS;
    run_check(basis, &whole, hurries ? LEAST_HANG_SECONDS : MOST_HANG_SECONDS, seconds_left,
              &problem);
    if (hurries && problem.status == STATUS_TIMEOUT && *seconds_left > CHECK_SECONDS) {
        problem = (struct problem){0};
        run_check(basis, &whole, MOST_HANG_SECONDS, seconds_left, &problem);
    }
    if (basis->manifest) {
        if (safety_wants_check(basis, &whole, &wanted))
            outcomes_put_unfinished(basis->manifest, wanted.site, whole.values, problem.text);
        save_outcomes(basis, &problem);
    }
    static const char *last_said;
    if (problem.status && intern(problem.text) != last_said)
        print_wrapped(stderr, "bench: the hazard check did not finish: %s",
                      last_said = intern(problem.text));
    return safety_judge(basis, proposal);
}
