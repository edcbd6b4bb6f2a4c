#include "bench/shrink/shrink.h"

#include "bench/results/reader.h"
#include "bench/shrink/bug_report.h"
#include "bench/table/table.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

#define USUAL_BUDGET_SECONDS 1800.0

struct shrinking {
    struct results results;
    struct config config;
    struct run run;
    struct variant failing;
    struct shrink_search search;
};

static void list_failures(const struct results *results, struct problem *problem)
{
    struct text ids = {0};
    for (size_t i = 0; i < results->count && ids.length < 200; i++) {
        if (!status_is_failure(results->items[i].status))
            continue;
        text_separate(&ids, ", ");
        text_add(&ids, results->items[i].id);
    }
    struct problem whole = {0};
    problem_set(&whole, STATUS_ERROR, "%s; %s%s", problem->text,
                ids.length ? "failed cases are " : "no case of that run failed", text_string(&ids));
    *problem = whole;
    text_free(&ids);
}

/* The start of an id is enough. */
static const struct result *find_failure(const struct results *results, const char *id,
                                         struct problem *problem)
{
    const struct result *found = NULL;
    for (size_t i = 0; i < results->count; i++) {
        if (!starts_with(results->items[i].id, id))
            continue;
        if (found)
            problem_set(problem, STATUS_ERROR, "several cases start with '%s'", id);
        found = &results->items[i];
    }
    if (!found)
        problem_set(problem, STATUS_ERROR, "%s has no case '%s'", results->folder, id);
    else if (!status_is_failure(found->status))
        problem_set(problem, STATUS_ERROR, "case %s is %s", found->id, status_name(found->status));
    if (!problem->status)
        return found;
    list_failures(results, problem);
    return NULL;
}

/* The run's settings with the one case as the matrix, so that --set works as it does for a run. */
static int load_config(struct shrinking *shrinking, const struct result *failure,
                       const struct strings *overrides, struct problem *problem)
{
    const struct node *recorded = node_find(shrinking->results.manifest, "config");
    struct config original;
    if (!recorded)
        return FAIL(problem, "%s has no run.yaml with a config", shrinking->results.folder);
    if (config_from_node(recorded, NULL, &original, problem))
        return -1;
    struct bench_case only = {0};
    memcpy(only.values, failure->values, sizeof only.values);
    struct node *config = case_config(&original.settings, &only);
    int result = config_from_node(config, overrides, &shrinking->config, problem);
    node_free(config);
    config_free(&original);
    return result;
}

static int prepare(struct shrinking *shrinking, struct problem *problem)
{
    struct settings settings = shrinking->config.settings;
    char *name = xformat("%.100s-shrink", settings.name);
    settings.name = intern(name);
    free(name);
    settings.rounds = 1;
    settings.precision = 0;
    /* A change that turns a crash into a bad file is no way out. */
    settings.verify = true;
    if (settings.budget_s == 0)
        settings.budget_s = USUAL_BUDGET_SECONDS;
    struct run *run = &shrinking->run;
    struct case_list cases = {0};
    if (run_prepare(run, &settings, problem) ||
        config_expand(&shrinking->config, run->context.max_ranks, run->context.max_nodes,
                      run->striped, &cases, problem))
        return -1;
    shrinking->failing = variant_of(&cases.items[0]);
    free(cases.items);
    return cases.count == 1
               ? 0
               : FAIL(problem, "--set makes %zu cases of the one to shrink", cases.count);
}

static int start(struct shrinking *shrinking, const char *folder, const char *case_id,
                 const struct strings *overrides, struct run_options chosen,
                 struct problem *problem)
{
    if (results_load(folder, &shrinking->results, problem))
        return -1;
    const struct result *failure = find_failure(&shrinking->results, case_id, problem);
    if (!failure || load_config(shrinking, failure, overrides, problem) ||
        prepare(shrinking, problem))
        return -1;
    shrinking->search = (struct shrink_search){
        .run = &shrinking->run, .status = failure->status, .reason = failure->reason};
    chosen.made_by = "shrink";
    chosen.silent = true;
    return run_start(&shrinking->run, NULL, &chosen, problem);
}

static void print_no_failure(const struct shrink_search *search)
{
    const struct run *run = search->run;
    const struct measurement *last =
        run->measurements.count ? run->measurements.items[run->measurements.count - 1] : NULL;
    if (search->first_tries == 0)
        print_line(stdout, "The case could not be tried: %s",
                   last ? last->is.reason : "there was no time");
    else
        print_line(
            stdout,
            "The case did not fail in the same way in %d tries (the last: %s%s%s). The failure is "
            "intermittent, or needs something that is different now.",
            search->first_tries, last ? status_name(last->is.status) : "",
            last && *last->is.reason ? ", " : "", last ? last->is.reason : "");
}

enum exit_code shrink(const char *folder, const char *case_id, const struct strings *overrides,
                      const struct run_options *options, struct problem *problem)
{
    struct shrinking shrinking = {0};
    struct shrink_search *search = &shrinking.search;
    enum exit_code code = EXIT_USAGE;
    if (start(&shrinking, folder, case_id, overrides, *options, problem) == 0) {
        minimize(search, &shrinking.failing);
        run_finish(&shrinking.run);
        if (search->original)
            bug_report_write(search, stdout);
        else
            print_no_failure(search);
        *problem = shrinking.run.store.problem;
        code = search->original && !problem->status ? EXIT_OK : EXIT_FAILED;
    }
    free(search->changes);
    run_free(&shrinking.run);
    config_free(&shrinking.config);
    results_free(&shrinking.results);
    return code;
}
