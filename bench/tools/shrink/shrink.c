#include "bench/tools/shrink/shrink.h"

#include "bench/case/results/result_list.h"
#include "bench/case/table/table.h"
#include "bench/tools/check/check.h"
#include "bench/tools/shrink/minimize.h"
#include "bench/verdict/explain/evidence.h"
#include "build_config.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"
#include "kernels/kernel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_BUDGET_SECONDS 1800.0

enum { LOG_LINES = 60 };

struct shrinking {
    struct results results;
    struct config config;
    struct run run;
    struct variant failing;
    struct shrink_search search;
};

static const struct result *find_failure(const struct results *results, const char *id,
                                         struct problem *problem)
{
    const struct result *found = results_find(results, id, problem);
    struct strings failed = {0};
    if (!found || status_is_failure(found->status))
        return found;
    for (size_t i = 0; i < results->count; i++)
        if (status_is_failure(results->items[i].status))
            strings_add(&failed, results->items[i].id);
    problem_set(problem, STATUS_ERROR, "case %s is %s; %s", found->id, status_name(found->status),
                failed.count ? intern_format("failed cases are %s", join_words(&failed, "and", 8))
                             : "no case of that run failed");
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
    config->origin = recorded->origin; /* beside the copies of its workloads */
    int result = config_from_node(config, overrides, &shrinking->config, problem);
    node_free(config);
    config_free(&original);
    return result;
}

static int prepare(struct shrinking *shrinking, struct problem *problem)
{
    struct settings settings = trial_settings(&shrinking->config.settings, USUAL_BUDGET_SECONDS);
    settings.name = intern_format("%.100s-shrink", settings.name);
    settings.rounds = 1;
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
    shrinking->search = (struct shrink_search){.run = &shrinking->run, .recorded = failure};
    return trials_start(&shrinking->run, NULL, "shrink", chosen.output, chosen.call, problem);
}

/* The same findings go to the terminal and to Markdown, where users' text is set as code. */
struct page {
    struct text text;
    bool markdown;
};

static void add_code(struct page *page, const char *code)
{
    size_t start = page->text.length + 1;
    text_add(&page->text, page->markdown ? "`" : "");
    text_add_printable(&page->text, code);
    for (size_t i = start; page->markdown && i < page->text.length; i++)
        if (page->text.data[i] == '`')
            page->text.data[i] = '\'';
    text_add(&page->text, page->markdown ? "`" : "");
}

static void add_indented(struct text *text, const char *block, size_t most_lines)
{
    struct strings lines = {0};
    strings_split(&lines, block, '\n');
    for (size_t i = 0; i < lines.count && i < most_lines; i++) {
        text_add(text, *lines.items[i] ? "    " : "");
        text_add_printable(text, lines.items[i]);
        text_add(text, "\n");
    }
    strings_free(&lines);
}

static bool avoided_by(const struct shrink_search *search, enum param_id id)
{
    for (size_t i = 0; i < search->change_count; i++) {
        const struct attempt *change = &search->changes[i];
        if (change->outcome == OUTCOME_PASSES && *change->measurement->is.values[id] &&
            change->measurement->is.values[id] != search->smallest->is.values[id])
            return true;
    }
    return false;
}

static double block_bytes(const struct measurement *measurement, bool in_one_call)
{
    struct spec spec;
    struct shape shape, grid;
    struct problem ignored = {0};
    double largest = 0;
    if (case_to_spec(measurement->is.values, &spec, &ignored))
        return 0;
    for (int64_t i = 0; i < spec_array_count(&spec); i++) {
        const struct spec *array = spec_array(&spec, i);
        if (spec_geometry(array, &shape, &grid, &ignored) == 0)
            largest = fmax(largest, (double)amount_of_array(&shape, &grid, array->dtype).largest /
                                        (double)(in_one_call ? size_max(array->steps, 1) : 1));
    }
    return largest;
}

static void add_threshold(struct page *page, const struct shrink_search *search)
{
    const struct measurement *smallest = search->smallest, *passing = search->nearest_pass;
    if (is_replay(smallest->is.values)) {
        text_add(&page->text,
                 "A replay keeps its program's ranks and sizes, and needs its recording.\n");
        return;
    }
    if (!passing) {
        text_add(&page->text, *smallest->is.values[PARAM_SHAPE]
                                  ? "No smaller size was seen to pass.\n"
                                  : "The arrays differ in shape, so no smaller size was tried.\n");
        return;
    }
    bool call = avoided_by(search, PARAM_STEPS);
    double failing_bytes = block_bytes(smallest, call), passing_bytes = block_bytes(passing, call);
    const char *where = call ? "in one rank's call" : "in one rank's block";
    if (failing_bytes < 1.1 * passing_bytes)
        text_printf(&page->text, "It begins at about %s %s",
                    format_bytes((failing_bytes + passing_bytes) / 2).text, where);
    else
        text_printf(&page->text, "It begins between %s and %s %s", format_bytes(passing_bytes).text,
                    format_bytes(failing_bytes).text, where);
    text_printf(&page->text, ": shape %s fails, and %s passes.\n", smallest->is.values[PARAM_SHAPE],
                passing->is.values[PARAM_SHAPE]);
}

static void add_changes(struct page *page, const struct shrink_search *search, enum outcome outcome,
                        const char *title)
{
    bool first = true;
    for (size_t i = 0; i < search->change_count; i++) {
        const struct measurement *measurement = search->changes[i].measurement;
        if (search->changes[i].outcome != outcome)
            continue;
        if (first)
            text_printf(&page->text, "\n%s:\n%s", title, page->markdown ? "\n" : "");
        text_add(&page->text, page->markdown ? "- " : "  ");
        add_code(page, case_difference(&search->smallest->is, &measurement->is));
        if (outcome == OUTCOME_OTHER) {
            text_printf(&page->text, ": %s, ", status_name(measurement->is.status));
            add_code(page, measurement->is.reason);
        }
        if (search->changes[i].danger)
            text_printf(&page->text, ". %s", search->changes[i].danger);
        text_add(&page->text, "\n");
        first = false;
    }
}

static void add_case(struct page *page, const char *title, const struct measurement *measurement)
{
    struct measurement unlabelled = *measurement;
    unlabelled.is.values[PARAM_LABEL] = intern("");
    text_printf(&page->text, "%s%s: ", page->markdown ? "- " : "", title);
    add_code(page, measurement_describe(&unlabelled));
    text_add(&page->text, "\n");
}

static void add_findings(struct page *page, const struct shrink_search *search)
{
    add_case(page, "First seen with", search->original);
    add_case(page, "Smallest that fails", search->smallest);
    text_printf(&page->text, "%sFailure: %s, ", page->markdown ? "- " : "",
                status_name(search->recorded->status));
    add_code(page, search->smallest->is.reason);
    text_add(&page->text, "\n\n");
    add_threshold(page, search);
    int samples = search->tries_each * search->run->settings.repetitions;
    if (search->intermittent)
        text_printf(
            &page->text,
            "The failure is intermittent: %d of %d tries of the first case failed, and %d of "
            "%d of the smallest. A case counts as passing after %d sample%s in %d launch%s, and "
            "may have been lucky.\n",
            search->first_failures, search->first_tries, search->last_failures, search->last_tries,
            samples, plural(samples), search->tries_each, search->tries_each == 1 ? "" : "es");
    else if (search->last_tries)
        text_printf(&page->text, "The smallest case failed in %d of %d tries.\n",
                    search->last_failures, search->last_tries);
    if (search->cut_short)
        text_add(
            &page->text,
            "The search ended early, so a smaller case may fail, and other changes may help.\n");
    add_changes(page, search, OUTCOME_PASSES, "Avoided by any one of");
    add_changes(page, search, OUTCOME_UNSAFE, "Avoided, but not safely, by");
    add_changes(page, search, OUTCOME_SAME, "Not avoided by");
    add_changes(page, search, OUTCOME_OTHER, "Fails in another way with");
}

static void add_environment(struct text *text, const struct node *manifest)
{
    static const char *const sections[] = {"versions", "hosts", "file_systems", "environment"};
    struct node *excerpt = node_new(NODE_MAP);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (node_find(manifest, sections[i]))
            node_put(excerpt, sections[i], node_copy(node_find(manifest, sections[i])));
    struct text yaml = {0};
    document_write(excerpt, &yaml);
    add_indented(text, text_string(&yaml), 2 * LOG_LINES);
    text_free(&yaml);
    node_free(excerpt);
}

static void add_log(struct text *text, const struct shrink_search *search)
{
    const char *name = search->smallest->facts[METRIC_LOG];
    const struct failure *failure = &search->smallest->failure;
    const char *path = store_path(&search->run->store, "%s", name ? name : "");
    const char *prefix = intern_format("rank %d frame ", failure->rank);
    struct text log = {0}, frames = {0};
    if (read_file(path, (size_t)(4 * MIB), &log, &(struct problem){0}) == 0) {
        for (const char *line = text_string(&log); failure->phase && (line = strstr(line, prefix));
             line++)
            text_printf(&frames, "%.*s\n", (int)strcspn(line, "\n"), line);
        text_printf(text, "## %s\n\n", frames.length ? "Backtrace" : "Log");
        add_indented(text, text_string(frames.length ? &frames : &log), LOG_LINES);
    }
    text_free(&frames);
    text_free(&log);
}

static void write_report(const struct shrink_search *search, const char *config)
{
    const struct bench_case *smallest = &search->smallest->is;
    struct page page = {.markdown = true};
    text_printf(&page.text, "# %s in %s %s: ", status_name(search->recorded->status),
                *smallest->values[PARAM_API] ? smallest->values[PARAM_API] : "MPI",
                smallest->values[PARAM_KERNEL]);
    struct failure anywhere = search->smallest->failure;
    anywhere.phase = PHASE_NONE;
    add_code(&page, anywhere.exited ? smallest->reason : failure_reason(&anywhere));
    text_add(&page.text, "\n\n");
    add_findings(&page, search);
    text_add(&page.text,
             "\n## To reproduce\n\nWith bench " BENCH_VERSION ", an MPI I/O benchmark, run "
             "`bench --config minimal.yaml` on this config:\n\n");
    add_indented(&page.text, config, SIZE_MAX);
    add_log(&page.text, search);
    text_add(&page.text, "\n## Versions and machine\n\n");
    add_environment(&page.text, search->run->manifest);
    store_replace(&search->run->store, "report.md", &page.text);
}

/* Prints the findings, and writes minimal.yaml and report.md into the run's folder. */
static void report(const struct shrink_search *search)
{
    struct run *run = search->run;
    struct bench_case smallest = search->smallest->is;
    struct text config = {0};
    struct page page = {0};
    smallest.values[PARAM_LABEL] = intern("");
    case_write_config(&run->settings, &smallest, &config);
    write_report(search, text_string(&config));
    store_replace(&run->store, "minimal.yaml", &config);
    add_findings(&page, search);
    fputs(text_string(&page.text), stdout);
    text_free(&page.text);
    putchar('\n');
    print_line(stdout, "The config is %s/minimal.yaml, and the report is %s/report.md.",
               run->store.folder, run->store.folder);
}

/* Users take what avoids a failure for advice. */
static void check_changes(struct shrinking *shrinking)
{
    struct shrink_search *search = &shrinking->search;
    struct run *run = &shrinking->run;
    struct safety_basis basis = {run->store.folder, .manifest = run->manifest};
    double seconds_left = CHECK_SECONDS;
    check_add_witnesses(&basis, run);
    for (struct attempt *each = search->changes; each < search->changes + search->change_count;
         each++) {
        if (each->outcome != OUTCOME_PASSES)
            continue;
        struct proposal proposal =
            proposal_of(each->measurement->is.values, search->smallest->is.values);
        struct safety safety = check_proposal(&basis, &proposal, &seconds_left);
        each->danger = safety.sentence;
        if (safety.clearance != CLEARANCE_UNCHECKED)
            seconds_left = CHECK_SECONDS;
        if (safety.clearance == CLEARANCE_REFUSED)
            each->outcome = OUTCOME_UNSAFE;
    }
    safety_basis_free(&basis);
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
        check_changes(&shrinking);
        if (search->original)
            report(search);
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
