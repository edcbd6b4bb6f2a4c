#include "bench/tools/try/try.h"

#include "bench/case/table/table.h"
#include "bench/tools/record/program.h"
#include "bench/tools/try/conclusion.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *try_obstacle(enum param_id id)
{
    return candidate_obstacle(id);
}

/* `compare` pairs cases that differ in one parameter, or in their label. */
static void label_scripts(struct proof *proof, size_t first)
{
    bool needed = false;
    int only = -1;
    for (size_t i = first; i < proof->count; i++) {
        int count = 0;
        for (int id = 0; id < PARAM_COUNT; id++)
            if (proof->candidates[i].variant.given[id]) {
                needed |= only >= 0 && only != id;
                only = id;
                count++;
            }
        needed |= count != 1;
    }
    for (size_t i = 0; needed && i < proof->count; i++)
        proof->candidates[i].variant.given[PARAM_LABEL] =
            i ? proof->candidates[i].name : intern("own");
}

static int add_candidates(const struct try_request *request, struct proof *proof,
                          struct problem *problem)
{
    candidate_of_own(APPEND(proof->candidates, proof->count));
    for (size_t i = 0; i < request->variant_count; i++)
        if (candidate_of_variant(&request->variants[i], APPEND(proof->candidates, proof->count),
                                 problem))
            return -1;
    for (size_t i = 0; request->scripts && i < request->scripts->count; i++)
        if (candidate_of_script(request->scripts->items[i], APPEND(proof->candidates, proof->count),
                                problem))
            return -1;
    label_scripts(proof, 1 + request->variant_count);
    return 0;
}

/* A file can be given to every run. A terminal or a pipe cannot. */
static int read_input(struct text *input, struct problem *problem)
{
    struct stat status;
    bool is_file = fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode);
    return is_file ? read_file("/dev/stdin", (size_t)(256 * MIB), input, problem) : 0;
}

static int start(const struct try_request *request, struct proof *proof, struct problem *problem)
{
    struct settings settings = *request->settings;
    char *here = getcwd(NULL, 0);
    proof->target = (struct target){intern("output"), intern(here ? here : "."), NULL};
    free(here);
    settings.name = equal(settings.name, "run") ? intern("try") : settings.name;
    settings.targets = &proof->target;
    settings.target_count = 1;
    settings.repetitions = 1;
    settings.warmup = 0;
    if (program_check_recorder(problem) || read_input(&proof->input, problem) ||
        add_candidates(request, proof, problem) ||
        trials_start(&proof->run, &settings, "try", request->output, request->call, problem))
        return -1;
    char *folder = realpath(proof->run.store.folder, NULL);
    for (size_t i = 1; folder && i < proof->count && !problem->status; i++)
        candidate_apply(&proof->candidates[i], proof->run.manifest,
                        intern_format("%s/logs/setting-%zu", folder, i), problem);
    free(folder);
    return problem->status ? -1 : 0;
}

static enum exit_code finish(struct proof *proof, struct try_outcome *outcome)
{
    const struct run *run = &proof->run;
    bool tried = false;
    *outcome = proof_conclude(proof);
    for (size_t i = 0; i < run->measurements.count; i++) {
        enum status status = run->measurements.items[i]->is.status;
        outcome->differs |= status == STATUS_CORRUPT;
        outcome->fails |= status_is_failure(status) && status != STATUS_CORRUPT;
        tried |= i && status == STATUS_OK;
    }
    outcome->can_go_on = !run->stopped && proof->candidates->measurement->is.status == STATUS_OK;
    if (run->stopped)
        print_wrapped(stdout, "Ended early: %s.", run->stopped);
    print_line(stdout, "Results are in %s.", run->store.folder);
    return tried && !outcome->differs && !outcome->fails && !proof->broke_off ? EXIT_OK
                                                                              : EXIT_FAILED;
}

enum exit_code try_program(const struct try_request *request, struct try_outcome *outcome,
                           struct problem *problem)
{
    struct proof proof = {
        .command = request->command, .prepare = request->prepare, .replayed = request->replayed};
    enum exit_code code = EXIT_USAGE;
    *outcome = (struct try_outcome){.advised = -1};
    if (start(request, &proof, problem) == 0 && proof_run(&proof, problem) == 0) {
        code = finish(&proof, outcome);
        *problem = proof.run.store.problem;
        code = problem->status ? EXIT_FAILED : code;
    } else if (proof.run.store.folder && !proof.prepare && !proof.traits.recorded) {
        /* Nothing of the user's has run, so all in the folder is ours. */
        store_discard(&proof.run.store);
    }
    proof_free(&proof);
    return code;
}
