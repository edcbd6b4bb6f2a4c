#include "bench/tools/explain/explain.h"

#include "bench/case/mpi/stack.h"
#include "bench/case/table/table.h"
#include "bench/run/driver/trials.h"
#include "bench/tools/check/check.h"
#include "bench/verdict/answers/answers.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"
#include "kernels/replay/index.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USUAL_BUDGET_SECONDS 1800.0
enum { USUAL_CASES = 3 };

/* The longer a pass, the less it varies, and the fewer it needs. */
static const struct effort {
    double up_to_s;
    int warmup, probed_passes, tried_passes, rounds;
} efforts[] = {{0.15, 1, 7, 3, 8}, {1.5, 1, 3, 1, 6}, {INFINITY, 0, 1, 1, 4}};

struct explain_session {
    const struct results *results;
    const struct explain_request *request;
    struct result_list cases;
    struct config config;
    const char *folder;
};

static const struct effort *effort_for(const struct result *result)
{
    const struct effort *effort = efforts;
    while (result->time.typical_s > effort->up_to_s)
        effort++;
    return effort;
}

/* Choosing. */

static void add_once(struct result_list *cases, const struct result *result)
{
    for (size_t i = 0; i < cases->count; i++)
        if (cases->items[i] == result)
            return;
    result_list_add(cases, result);
}

static int add_named(struct explain_session *session, const char *id, struct problem *problem)
{
    const struct result *found = results_find(session->results, id, problem);
    if (!found)
        return -1;
    if (!found->time.rounds)
        return FAIL(problem, "case %s has no time to explain, as its status is %s%s", found->id,
                    status_name(found->status),
                    status_is_failure(found->status) ? ": bench shrink reduces a failure" : "");
    if (!can_be_explained(found))
        return FAIL(problem, "explain is for the kernels write, read and replay, not %s",
                    found->values[PARAM_KERNEL]);
    add_once(&session->cases, found);
    return 0;
}

static int choose_cases(struct explain_session *session, struct problem *problem)
{
    const struct explain_request *request = session->request;
    for (size_t i = 0; i < request->case_ids.count; i++)
        if (add_named(session, request->case_ids.items[i], problem))
            return -1;
    if (session->cases.count)
        return 0;
    struct result_list selected = {0};
    int result = where_select(&request->where, session->results, &selected, problem);
    session->cases = most_in_need(&selected, request->all ? SIZE_MAX : USUAL_CASES);
    result_list_free(&selected);
    if (result == 0 && !session->cases.count)
        return FAIL_AS(problem, STATUS_SKIPPED, "%s has no write or read that worked",
                       session->results->folder);
    return result;
}

static const char *changed_library(const struct node *manifest)
{
    struct library_change change = stack_first_change(manifest);
    return change.library ? intern_format("it was made with %s %s, and this is %s", change.library,
                                          change.then, change.now)
                          : NULL;
}

/* Why probes here would not show what the run measured, or NULL. */
static const char *why_elsewhere(const struct node *manifest)
{
    const char *launcher = node_text(node_find(manifest, "allocation"), "launcher");
    const struct node *hosts = node_find(manifest, "hosts");
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    if (launcher && equal(launcher, "srun"))
        return getenv("SLURM_JOB_ID") ? changed_library(manifest)
                                      : "it was made in a Slurm job, and this is outside one";
    if (hosts && hosts->kind == NODE_MAP && hosts->count && !node_find(hosts, host))
        return intern_format("it was made on %s", hosts->children[0]->key);
    return changed_library(manifest);
}

/* Running. */

/* The hazard check leaves a run.yaml there. */
static int check_output(const struct explain_session *session, struct problem *problem)
{
    const char *path = intern_format("%s/run.yaml", session->folder);
    const char *id = node_text(session->results->manifest, "id");
    struct node *found = NULL;
    if (access(path, F_OK) != 0)
        return 0;
    bool is_ours = document_read(path, &found, &(struct problem){0}) == 0 && id &&
                   node_text(found, "id") && equal(node_text(found, "id"), id);
    node_free(found);
    return is_ours ? 0 : FAIL(problem, "%s would be replaced: choose another --output", path);
}

/* The run's own config makes its workloads and maps known. */
static int load_config(struct explain_session *session, struct problem *problem)
{
    const struct strings *overrides = session->request->overrides;
    for (size_t i = 0; i < overrides->count; i++) {
        const char *key =
            intern_format("%.*s", (int)strcspn(overrides->items[i], "=."), overrides->items[i]);
        if (param_find(key) >= 0)
            return FAIL(
                problem,
                "--set %s would make another case: explain takes only settings, such as rounds",
                key);
    }
    if (check_output(session, problem) ||
        config_from_node(node_find(session->results->manifest, "config"), overrides,
                         &session->config, problem))
        return -1;
    if (make_folders(session->folder, problem) == 0)
        return 0;
    problem_prefix(problem, "give --output DIR or --counts: ");
    return -1;
}

static bool is_overridden(const struct explain_session *session, const char *assignment)
{
    for (size_t i = 0; i < session->request->overrides->count; i++)
        if (starts_with(session->request->overrides->items[i], assignment))
            return true;
    return false;
}

/* In a folder of its own, KIND-1 or the next that is free. */
static int start_run(const struct explain_session *session, const char *kind, enum verify verify,
                     struct run *run, struct problem *problem)
{
    struct settings settings = trial_settings(&session->config.settings, 0);
    settings.verify = verify;
    if (!is_overridden(session, "budget="))
        settings.budget_s = USUAL_BUDGET_SECONDS;
    return trials_start(run, &settings, "explain", trials_folder(session->folder, kind),
                        session->request->call, problem);
}

/* The same bytes, ranks and target, in one aligned call a rank for each GiB. */
static struct variant baseline_of(const struct result *result)
{
    static const enum param_id kept[] = {
        PARAM_KERNEL, PARAM_RANKS, PARAM_NODES,        PARAM_RANKS_PER_NODE,
        PARAM_TARGET, PARAM_SYNC,  PARAM_CACHE,        PARAM_BIND,
        PARAM_PML,    PARAM_BTL,   PARAM_STRIPE_COUNT, PARAM_STRIPE_SIZE,
        PARAM_MCA,    PARAM_ENV,   PARAM_DIRECT,       PARAM_SETSTRIPE};
    struct variant original = variant_of_values(result->values), baseline = {{0}};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        baseline.given[kept[i]] = original.given[kept[i]];
    const struct replay_index *index;
    if (is_replay(result->values) &&
        replay_index_find(result->values[PARAM_RECORDING], &index, &(struct problem){0}) == 0) {
        bool writes = index->totals.written_bytes >= index->totals.read_bytes;
        baseline = variant_with(baseline, PARAM_KERNEL, writes ? "write" : "read");
        baseline = variant_with(baseline, PARAM_SYNC,
                                result->summary.number[METRIC_SYNC_S] > 0 ? NULL : "false");
    }
    int64_t ranks = size_max(strtoll(result->values[PARAM_RANKS], NULL, 10), 1);
    int64_t each = divide_up(result->bytes, ranks), records = divide_up(each, GIB);
    each = divide_up(each, records);
    if (records > 1)
        baseline = variant_with_count(baseline, PARAM_RECORDS, records);
    each = round_up(each, each >= 8 * MIB ? MIB : 4 * KIB);
    baseline = variant_with(variant_with(baseline, PARAM_API, "posix"), PARAM_DTYPE, "int32");
    /* A record starts one row further into the buffer, so rows are pages. */
    return variant_with(baseline, PARAM_SHAPE,
                        intern_format("%lldx1024", (long long)(ranks * each / (4 * KIB))));
}

static struct measurement *want(struct run *run, struct variant variant, int rounds)
{
    return trial_add(run, &variant, rounds);
}

struct probed_case {
    const struct result *result;
    const struct measurement *itself, *baseline;
};

/* Cases of like effort share launches. A baseline is short, and gets the most passes. */
static void run_probes(struct run *run, struct probed_case *cases, size_t count)
{
    for (const struct effort *effort = efforts; effort < efforts + COUNT_OF(efforts); effort++) {
        run->settings.warmup = effort->warmup;
        run->settings.repetitions = effort->probed_passes;
        for (struct probed_case *each = cases; each < cases + count; each++) {
            if (effort_for(each->result) == effort)
                each->itself = want(run, variant_of_values(each->result->values), 1);
            /* A source lies on a file system where bench writes nothing. */
            if (*each->result->values[PARAM_TARGET] &&
                effort == (each->result->bytes < GIB ? efforts : effort_for(each->result)))
                each->baseline = want(run, baseline_of(each->result), 1);
        }
        run_execute(run);
    }
    run_finish(run);
}

static void put_passes(struct node *probes, const char *key, const struct run *run,
                       const struct measurement *measurement)
{
    const struct node *passes = measurement && measurement_has_times(measurement)
                                    ? node_find(run->profiles, measurement->is.id)
                                    : NULL;
    if (passes)
        node_put(probes, key, node_copy(passes));
}

/* Saves what the probes saw. `all` is NULL for a case that is only another's partner. */
static int keep_probes(const struct explain_session *session, const struct run *run,
                       const struct probed_case *probed, struct explanations *all,
                       struct problem *problem)
{
    struct node *probes = node_new(NODE_MAP);
    struct evidence evidence;
    struct text yaml = {0};
    int result = 0;
    put_passes(probes, "passes", run, probed->itself);
    put_passes(probes, "baseline", run, probed->baseline);
    evidence_of_result(session->results, probed->result, probes, &evidence);
    document_write(probes, &yaml);
    if (evidence.probed)
        result = replace_file(intern_format("%s/%s.yaml", session->folder, probed->result->id),
                              &yaml, problem);
    else
        print_line(stderr, "bench: warning: %s did not run again (%s), so only its counts are used",
                   probed->result->id,
                   probed->itself ? probed->itself->is.reason : "it cannot exist here");
    if (all)
        explanations_add(all, probed->result, &evidence, session->request->case_ids.count);
    text_free(&yaml);
    node_free(probes);
    return result;
}

static int probe_cases(const struct explain_session *session, struct explanations *all,
                       struct problem *problem)
{
    struct result_list results = {0};
    result_list_extend(&results, &session->cases);
    for (size_t i = 0; i < session->cases.count; i++) {
        const struct result *partner = io_partner(session->results, results.items[i]);
        if (partner && result_mib_s(partner) > result_mib_s(results.items[i]))
            add_once(&results, partner);
    }
    struct probed_case *cases = xcalloc(results.count, sizeof *cases);
    for (size_t i = 0; i < results.count; i++)
        cases[i].result = results.items[i];
    /* The run has verified these cases. */
    struct run run = {.profiles = node_new(NODE_MAP)};
    int result = start_run(session, "probes", VERIFY_NONE, &run, problem);
    if (result == 0) {
        print_line(stderr, "Running %zu case%s again under the probes, in %s.", results.count,
                   plural(results.count), run.store.folder);
        run_probes(&run, cases, results.count);
    }
    for (size_t i = 0; result == 0 && i < results.count; i++)
        result =
            keep_probes(session, &run, &cases[i], i < session->cases.count ? all : NULL, problem);
    node_free(run.profiles);
    run_free(&run);
    free(cases);
    result_list_free(&results);
    return result;
}

/* Checking and trying. */

/* The remedies on offer for a case, each once. The caller frees `items`. */
static struct remedies on_offer(const struct explanation *each)
{
    struct remedies found = {0};
    struct map seen = {0};
    for (const struct prescriptions *all = each->remedies; all < each->remedies + CAUSE_COUNT;
         all++)
        for (const struct prescription *one = all->items; one < all->items + all->count; one++)
            if (one->clearance != CLEARANCE_REFUSED &&
                map_add(&seen, one->remedy.settings, found.count) == found.count)
                *APPEND(found.items, found.count) = one->remedy;
    map_free(&seen);
    return found;
}

/* A remedy that the check refuses makes room for another, which then needs the check. Once a
 * check has not finished, the others would not either. */
static void check_remedies(const struct explain_session *session, struct explanations *all)
{
    struct safety_basis basis = safety_basis_of(session->results);
    basis.folder = session->request->output ? session->folder : basis.folder;
    bool in_time = true;
    for (bool refused = true; refused;) {
        refused = false;
        explanations_prescribe(all, session->results, session->folder);
        for (const struct explanation *each = all->items; each < all->items + all->count; each++) {
            struct remedies remedies = on_offer(each);
            for (size_t i = 0; i < remedies.count; i++) {
                struct proposal proposal = remedy_proposal(each->result, &remedies.items[i]);
                if (!in_time || safety_judge(&basis, &proposal).clearance != CLEARANCE_UNCHECKED)
                    continue;
                enum clearance clearance =
                    check_proposal(&basis, &proposal, &(double){CHECK_SECONDS}).clearance;
                refused |= clearance == CLEARANCE_REFUSED;
                in_time = clearance != CLEARANCE_UNCHECKED;
            }
            free(remedies.items);
        }
    }
    safety_basis_free(&basis);
}

/* The case and its remedies take turns in a run of their own, so that a drift of the machine
 * favours none. */
static int try_remedies(const struct explain_session *session, const struct explanation *each,
                        struct problem *problem)
{
    const struct effort *effort = effort_for(each->result);
    int rounds =
        is_overridden(session, "rounds=") ? session->config.settings.rounds : effort->rounds;
    struct remedies remedies = on_offer(each);
    struct variant original = variant_of_values(each->result->values);
    struct run run = {0};
    int result = remedies.count ? start_run(session, "trials", VERIFY_EVERY, &run, problem) : 0;
    if (remedies.count && result == 0) {
        want(&run, variant_with(original, PARAM_LABEL, each->result->id), rounds);
        for (const struct remedy *one = remedies.items; one < remedies.items + remedies.count;
             one++)
            want(&run, variant_with(variant_with_remedy(original, one), PARAM_LABEL, one->settings),
                 rounds);
        run.settings.warmup = effort->warmup;
        run.settings.repetitions = effort->tried_passes;
        print_line(stderr, "Trying %zu remed%s for %s in %d rounds, in %s.", remedies.count,
                   remedies.count == 1 ? "y" : "ies", each->result->id, rounds, run.store.folder);
        trials_finish(&run);
    }
    run_free(&run);
    free(remedies.items);
    return result;
}

/* The run's script may have a setting under which a trial has now given wrong data. */
static int renew_script(const struct results *run, struct problem *problem)
{
    struct safety_basis basis = safety_basis_of(run);
    bool wrong = false;
    for (const struct results *each = basis.trials; each && each < basis.trials + basis.trial_count;
         each++)
        for (size_t i = 0; i < each->count; i++)
            wrong |= each->items[i].status == STATUS_CORRUPT;
    safety_basis_free(&basis);
    return wrong && !node_text(run->manifest, "made_by") ? answers_end_run(run, NULL, problem) : 0;
}

static int run_cases(struct explain_session *session, struct explanations *all,
                     struct problem *problem)
{
    if (load_config(session, problem) || probe_cases(session, all, problem))
        return -1;
    check_remedies(session, all);
    for (size_t i = 0; session->request->try_remedies && i < all->count && !run_signal(); i++)
        if (try_remedies(session, &all->items[i], problem))
            return -1;
    return session->request->try_remedies ? renew_script(session->results, problem) : 0;
}

static int explain_cases(struct explain_session *session, struct explanations *all,
                         struct problem *problem)
{
    const struct explain_request *request = session->request;
    const struct results *run = session->results;
    bool has_config = node_find(run->manifest, "config");
    const char *obstacle = !has_config     ? "it has no run.yaml with a config"
                           : request->here ? NULL
                                           : why_elsewhere(run->manifest);
    const char *advice = has_config ? " (--here runs them all the same)" : "";
    if (obstacle && request->try_remedies)
        return FAIL(problem, "--try cannot run the cases of %s again: %s%s", run->folder, obstacle,
                    advice);
    if (!obstacle && !request->counts_only)
        return run_cases(session, all, problem);
    if (!request->counts_only)
        print_wrapped(stderr,
                      "The cases of %s are not run again, since %s%s. This is what its counts, and "
                      "any earlier probes, show.",
                      run->folder, obstacle, advice);
    for (size_t i = 0; i < session->cases.count; i++) {
        struct evidence evidence;
        if (request->counts_only)
            evidence_of_result(run, session->cases.items[i], NULL, &evidence);
        else
            evidence_load(run, session->folder, session->cases.items[i], &evidence);
        explanations_add(all, session->cases.items[i], &evidence, request->case_ids.count);
    }
    return 0;
}

int explain(const struct results *run, const struct explain_request *request,
            struct explanations *all, struct problem *problem)
{
    struct explain_session session = {.results = run,
                                      .request = request,
                                      .folder =
                                          request->output ? request->output : profile_folder(run)};
    int result = choose_cases(&session, problem) || explain_cases(&session, all, problem) ? -1 : 0;
    if (result == 0) {
        explanations_compare(all, run, session.folder);
        explanations_prescribe(all, run, session.folder);
    }
    config_free(&session.config);
    result_list_free(&session.cases);
    return result;
}
