#include "bench/run/driver/trials.h"

#include "bench/run/driver/manifest.h"
#include "bench/run/launch/slurm.h"
#include "kernels/base/checked.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

struct settings trial_settings(const struct settings *given, double usual_budget_s)
{
    struct settings settings = *given;
    settings.verify = VERIFY_EVERY;
    settings.precision = settings.pass_budget_s = 0;
    settings.stop_when_clear = false;
    if (settings.budget_s == 0)
        settings.budget_s = usual_budget_s;
    return settings;
}

const char *trials_folder(const char *parent, const char *kind)
{
    for (int number = 1;; number++) {
        const char *folder = intern_format("%s/%s-%d", parent, kind, number);
        if (access(folder, F_OK) != 0)
            return folder;
    }
}

int trials_start(struct run *run, const struct settings *settings, const char *command,
                 const char *folder, const struct strings *call, struct problem *problem)
{
    struct run_options options = {
        .output = folder, .call = call, .made_by = command, .silent = true};
    if (settings && run_prepare(run, settings, problem))
        return -1;
    return run_start(run, NULL, &options, problem);
}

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

struct measurement *trial_add(struct run *run, const struct variant *variant, int rounds)
{
    struct bench_case resolved;
    if (variant_resolve(run, variant, &resolved, &(struct problem){0}) ||
        resolved.status == STATUS_IMPOSSIBLE)
        return NULL;
    size_t known = run->measurements.count;
    struct measurement *measurement = run_add(run, &resolved);
    bool is_new = run->measurements.count > known;
    measurement->rounds_wanted = (int)size_max(is_new ? 0 : measurement->rounds_wanted, rounds);
    return measurement;
}

void trials_set_deadline(struct run *run, double deadline)
{
    if (run->stopped == run->deadline_cause)
        run->stopped = NULL;
    run->deadline = deadline;
}

void trials_finish(struct run *run)
{
    run_execute(run);
    run_finish(run);
}

/* The folder's lock tells a command that was killed from one that is at work. */
static bool clean_up_after(const char *folder)
{
    struct problem ignored = {0};
    struct settings settings = {0};
    struct run run = {0};
    bool found = document_read(intern_format("%s/run.yaml", folder), &run.manifest, &ignored) == 0;
    const char *id = found ? node_text(run.manifest, "id") : NULL;
    found = manifest_is_id(id) && node_text(run.manifest, "made_by") &&
            node_find(run.manifest, "config") && store_open(&run.store, folder, &ignored) == 0 &&
            settings_read(node_find(run.manifest, "config"), &settings, &ignored) == 0 &&
            run_prepare(&run, &settings, &ignored) == 0;
    if (found) {
        memcpy(run.id, id, sizeof run.id);
        if (run.allocation.job_id)
            slurm_end_stale_steps(run.allocation.job_id, run.id);
        run_clean_up(&run, NULL, NULL);
    }
    run_free(&run);
    settings_free(&settings);
    return found;
}

size_t trials_clean_up(const char *folder)
{
    size_t cleaned = clean_up_after(folder);
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.' && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN))
            cleaned += trials_clean_up(intern_format("%s/%s", folder, entry->d_name));
    if (listing)
        closedir(listing);
    return cleaned;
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
