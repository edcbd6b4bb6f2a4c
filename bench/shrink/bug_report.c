#include "bench/shrink/bug_report.h"

#include "bench/table/table.h"
#include "build_config.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"
#include "kernels/kernel.h"

#include <stdlib.h>
#include <string.h>

enum { LOG_LINES = 60 };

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
    if (case_to_spec(measurement->is.values, &spec, &ignored) ||
        spec_geometry(&spec, &shape, &grid, &ignored))
        return 0;
    return (double)amount_of_array(&shape, &grid, spec.dtype).largest /
           (double)(in_one_call ? size_max(spec.steps, 1) : 1);
}

static void add_threshold(struct page *page, const struct shrink_search *search)
{
    const struct measurement *smallest = search->smallest, *passing = search->nearest_pass;
    if (!passing) {
        text_add(&page->text, "No smaller size was seen to pass.\n");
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
        text_printf(&page->text, first ? "\n%s:\n%s" : "", title, page->markdown ? "\n" : "");
        text_add(&page->text, page->markdown ? "- " : "  ");
        add_code(page, case_difference(&search->smallest->is, &measurement->is));
        if (outcome == OUTCOME_OTHER) {
            text_printf(&page->text, ": %s, ", status_name(measurement->is.status));
            add_code(page, measurement->is.reason);
        }
        text_add(&page->text, "\n");
        first = false;
    }
}

static void add_case(struct page *page, const char *title, const struct measurement *measurement)
{
    struct measurement unlabelled = *measurement;
    unlabelled.is.values[PARAM_LABEL] = intern("");
    char *description = measurement_describe(&unlabelled);
    text_printf(&page->text, "%s%s: ", page->markdown ? "- " : "", title);
    add_code(page, description);
    text_add(&page->text, "\n");
    free(description);
}

static void add_findings(struct page *page, const struct shrink_search *search)
{
    add_case(page, "First seen with", search->original);
    add_case(page, "Smallest that fails", search->smallest);
    text_printf(&page->text, "%sFailure: %s, ", page->markdown ? "- " : "",
                status_name(search->status));
    add_code(page, search->smallest->is.reason);
    text_add(&page->text, "\n\n");
    add_threshold(page, search);
    if (search->intermittent)
        text_printf(
            &page->text,
            "The failure is intermittent: %d of %d tries of the first case failed, and %d of "
            "%d of the smallest. A case that passed may have been lucky.\n",
            search->first_failures, search->first_tries, search->last_failures, search->last_tries);
    else if (search->last_tries)
        text_printf(&page->text, "The smallest case failed in %d of %d tries.\n",
                    search->last_failures, search->last_tries);
    if (search->cut_short)
        text_add(
            &page->text,
            "The search ended early, so a smaller case may fail, and other changes may help.\n");
    add_changes(page, search, OUTCOME_PASSES, "Avoided by any one of");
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

static void find_frames(const char *log, int rank, struct text *frames)
{
    char *prefix = xformat("rank %d frame ", rank);
    for (const char *line = log; (line = strstr(line, prefix)); line++)
        text_printf(frames, "%.*s\n", (int)strcspn(line, "\n"), line);
    free(prefix);
}

static void add_log(struct text *text, const struct shrink_search *search)
{
    const char *name = search->smallest->facts[METRIC_LOG];
    const struct failure *failure = &search->smallest->failure;
    char *path = store_path(&search->run->store, "%s", name ? name : "");
    struct text log = {0}, frames = {0};
    if (read_file(path, (size_t)(4 * MIB), &log, &(struct problem){0}) == 0) {
        if (failure->phase && failure->rank != NO_RANK)
            find_frames(text_string(&log), failure->rank, &frames);
        text_printf(text, "## %s\n\n", frames.length ? "Backtrace" : "Log");
        add_indented(text, text_string(frames.length ? &frames : &log), LOG_LINES);
    }
    text_free(&frames);
    text_free(&log);
    free(path);
}

static void write_report(const struct shrink_search *search, const char *config)
{
    const struct bench_case *smallest = &search->smallest->is;
    struct page page = {.markdown = true};
    text_printf(&page.text, "# %s in %s %s: ", status_name(search->status),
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

void bug_report_write(const struct shrink_search *search, FILE *out)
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
    fputs(text_string(&page.text), out);
    text_free(&page.text);
    fputc('\n', out);
    print_line(out, "The config is %s/minimal.yaml, and the report is %s/report.md.",
               run->store.folder, run->store.folder);
}
