#include "bench/tune/tune.h"

#include "bench/case/mapping.h"
#include "bench/driver/preflight.h"
#include "bench/mpi/stack.h"
#include "bench/results/digest.h"
#include "bench/stats/contrast.h"
#include "bench/table/table.h"
#include "bench/tune/search.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_BUDGET_SECONDS 600.0

enum { CONFIRMING_ROUNDS = 12 };

struct tuning {
    const struct config *config;
    struct run search, confirmation;
};

static int check_one_workload(const struct measurements *measurements, struct problem *problem)
{
    const struct bench_case *first = &measurements->items[0]->is;
    for (size_t i = 1; i < measurements->count; i++) {
        const char *const *values = measurements->items[i]->is.values;
        for (int id = 0; id < PARAM_COUNT; id++)
            if (!(params[id].flags & PARAM_TUNABLE) && values[id] != first->values[id] &&
                *values[id] && *first->values[id])
                return FAIL(problem,
                            "tune takes one workload, but %s is both %s and %s: choose one, "
                            "as in --set %s=%s",
                            params[id].name, first->values[id], values[id], params[id].name,
                            first->values[id]);
    }
    if (*first->values[PARAM_ITERATIONS])
        return FAIL(problem, "tune is for the kernels write and read, not %s",
                    first->values[PARAM_KERNEL]);
    return 0;
}

static int check_runnable(struct run *search, struct problem *problem)
{
    struct measurement *original = search->measurements.items[0];
    run_preflight(search, original, search->allocation.local);
    if (original->is.status == STATUS_OK)
        return 0;
    return FAIL_AS(problem, STATUS_SKIPPED, "the workload cannot run: %s", original->is.reason);
}

static int start(struct tuning *tuning, struct run_options chosen, struct problem *problem)
{
    struct settings settings = tuning->config->settings;
    settings.verify = true;
    settings.precision = 0;
    settings.rounds = (int)size_max(settings.rounds, CONFIRMING_ROUNDS);
    if (settings.budget_s == 0)
        settings.budget_s = USUAL_BUDGET_SECONDS;
    struct settings quick = settings;
    quick.rounds = quick.repetitions = 1;
    quick.warmup = (int)size_min(settings.warmup, 1);
    chosen.made_by = "tune";
    if (run_prepare(&tuning->search, &quick, problem) ||
        run_expand(&tuning->search, tuning->config, problem) ||
        check_one_workload(&tuning->search.measurements, problem) ||
        check_runnable(&tuning->search, problem) ||
        run_prepare(&tuning->confirmation, &settings, problem) ||
        run_start(&tuning->confirmation, NULL, &chosen, problem))
        return -1;
    char *folder = store_path(&tuning->confirmation.store, "search");
    chosen.output = intern(folder);
    chosen.silent = true;
    free(folder);
    return run_start(&tuning->search, NULL, &chosen, problem);
}

static struct measurement *enter(struct run *run, const struct measurement *found,
                                 const char *label)
{
    struct variant variant = variant_with(variant_of(&found->is), PARAM_LABEL, label);
    struct measurement *measurement = variant_add(run, &variant);
    if (measurement)
        measurement->rounds_wanted = run->settings.rounds;
    return measurement;
}

static void add_export(struct strings *lines, const char *entry)
{
    struct text line = {0};
    size_t name = strcspn(entry, "=");
    text_printf(&line, "export %.*s=", (int)name, entry);
    text_add_shell_word(&line, entry + name + 1);
    strings_add(lines, text_string(&line));
    text_free(&line);
}

static void add_hints_file(struct run *run, const struct strings *hints, struct strings *script)
{
    struct text contents = {0};
    for (size_t i = 0; i < hints->count; i++) {
        size_t key = strcspn(hints->items[i], "=");
        text_printf(&contents, "%.*s %s\n", (int)key, hints->items[i], hints->items[i] + key + 1);
    }
    store_replace(&run->store, "romio-hints.txt", &contents);
    char *folder = realpath(run->store.folder, NULL);
    char *entry = xformat("ROMIO_HINTS=%s/romio-hints.txt", folder ? folder : run->store.folder);
    add_export(script, entry);
    free(entry);
    free(folder);
}

static void add_striping(const struct spec *spec, struct strings *script)
{
    struct text line = {0};
    if (spec->stripe_count)
        text_printf(&line, " -c %lld", (long long)spec->stripe_count);
    if (spec->stripe_size)
        text_printf(&line, " -S %lldK", (long long)spec->stripe_size / 1024);
    if (line.length)
        strings_printf(script, "lfs setstripe%s \"$OUTPUT_FOLDER\"", line.data);
    text_free(&line);
}

static void add_c_string(struct text *text, const char *string, size_t length)
{
    text_add(text, "\"");
    for (size_t i = 0; i < length; i++)
        text_printf(text, "%s%c", strchr("\"\\?", string[i]) ? "\\" : "", string[i]);
    text_add(text, "\"");
}

static void add_info_calls(const struct strings *hints, struct strings *program)
{
    for (size_t i = 0; i < hints->count; i++) {
        const char *entry = hints->items[i], *value = strchr(entry, '=') + 1;
        struct text line = {0};
        add_c_string(&line, entry, (size_t)(value - 1 - entry));
        text_add(&line, ", ");
        add_c_string(&line, value, strlen(value));
        strings_printf(program, "MPI_Info_set(info, %s);", line.data);
        text_free(&line);
    }
}

static void add_changes(const struct bench_case *original, const struct measurement *tuned,
                        const struct spec *spec, struct strings *program)
{
    static const char *const accesses[] = {
        "use collective reads and writes",
        "use independent reads and writes",
        "exchange the blocks into contiguous slabs with MPI_Alltoallw, and let each rank move its "
        "slab",
    };
    const char *const *before = original->values, *const *after = tuned->is.values;
    if (before[PARAM_ACCESS] != after[PARAM_ACCESS])
        strings_printf(program, "/* %s */", accesses[spec->access]);
    if (before[PARAM_CHUNK] != after[PARAM_CHUNK] && tuned->facts[METRIC_CHUNK])
        strings_printf(program, "/* chunks of %s: H5Pset_chunk, nc_def_var_chunking */",
                       tuned->facts[METRIC_CHUNK]);
    if (before[PARAM_ALIGNMENT] != after[PARAM_ALIGNMENT])
        strings_printf(program,
                       "/* align to %s bytes: H5Pset_alignment, nc_set_alignment, ncmpi__enddef */",
                       after[PARAM_ALIGNMENT]);
    if (before[PARAM_COLLECTIVE_METADATA] != after[PARAM_COLLECTIVE_METADATA] &&
        spec->collective_metadata)
        strings_add(program,
                    "H5Pset_all_coll_metadata_ops(fapl, 1); H5Pset_coll_metadata_write(fapl, 1);");
}

/* The tunables that the search never changes, but that a case of the config may have brought in. */
static void add_other_changes(const struct bench_case *original, const struct bench_case *tuned,
                              struct strings *program)
{
    static const enum param_id ids[] = {PARAM_STEPS, PARAM_LAYOUT, PARAM_FILTER,      PARAM_SHUFFLE,
                                        PARAM_FILES, PARAM_FILL,   PARAM_NONBLOCKING, PARAM_BIND};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const char *value = tuned->values[ids[i]];
        if (*value && value != original->values[ids[i]] && !case_is_implied(tuned, ids[i]) &&
            (case_has(tuned, ids[i]) || case_has(original, ids[i])))
            strings_printf(program, "/* %s: %s */", params[ids[i]].name, value);
    }
}

static void print_part(const char *title, struct strings *lines)
{
    if (lines->count)
        printf("\n%s\n", title);
    for (size_t i = 0; i < lines->count; i++)
        print_line(stdout, "  %s", lines->items[i]);
    strings_free(lines);
}

/* Prints what to paste, and writes tuned.yaml and, for ROMIO, romio-hints.txt. */
static void print_instructions(struct run *run, const struct bench_case *original,
                               const struct measurement *tuned)
{
    struct spec spec;
    struct problem ignored = {0};
    struct strings variables = {0}, hints = {0}, script = {0}, program = {0};
    if (case_to_spec(tuned->is.values, &spec, &ignored) == 0 &&
        stack_case_variables(&spec, &variables, &ignored) == 0) {
        for (size_t i = 0; i < variables.count; i++)
            add_export(&script, variables.items[i]);
        mapping_entries(tuned->is.values[PARAM_HINTS], &hints);
        if (hints.count && tuned->facts[METRIC_IO] && equal(tuned->facts[METRIC_IO], "romio"))
            add_hints_file(run, &hints, &script);
        add_striping(&spec, &script);
        add_changes(original, tuned, &spec, &program);
        add_other_changes(original, &tuned->is, &program);
        add_info_calls(&hints, &program);
    }
    print_part("In the job script:", &script);
    print_part("In the program:", &program);
    struct text yaml = {0};
    case_write_config(&run->settings, &tuned->is, &yaml);
    store_replace(&run->store, "tuned.yaml", &yaml);
    strings_free(&variables);
    strings_free(&hints);
}

/* Returns how many settings it tried. */
static size_t print_search(const struct run *search)
{
    size_t tried = 0, slow = 0, failed = 0;
    for (size_t i = 0; i < search->measurements.count; i++) {
        enum status status = search->measurements.items[i]->is.status;
        tried += !status_is_skip(status);
        slow += status == STATUS_TIMEOUT;
        failed += status_is_failure(status) && status != STATUS_TIMEOUT;
    }
    printf("\nThe search tried %zu setting%s", tried, plural(tried));
    if (slow || failed)
        printf(", and discarded %zu that failed and %zu that took too long", failed, slow);
    if (search->stopped)
        printf(", until %s", search->stopped == search->deadline_cause
                                 ? "its share of the budget ended"
                                 : search->stopped);
    print_line(stdout, ". They are in %s.", search->store.folder);
    return tried;
}

/* Returns whether the tuned case is to be recommended. */
static bool print_verdict(const struct measurement *usual, const struct measurement *tuned)
{
    const char *change = case_difference(&usual->is, &tuned->is);
    if (!measurement_has_times(tuned)) {
        print_line(stdout, "No gain: %s was not confirmed (%s).", change, tuned->is.reason);
        return false;
    }
    if (status_is_failure(usual->is.status)) {
        print_line(stdout, "The default fails (%s), and %s works.", status_name(usual->is.status),
                   change);
        return true;
    }
    struct estimate before = measurement_estimate(usual), after = measurement_estimate(tuned);
    struct contrast contrast = contrast_estimates(&before, &after, NULL);
    if (isnan(contrast.low))
        print_line(stdout,
                   "No gain confirmed: %s led the search, but the budget left too few fresh rounds "
                   "to tell. Give it more, with --set budget=TIME.",
                   change);
    else if (contrast.verdict != VERDICT_FASTER)
        print_line(
            stdout,
            "No gain: %s led the search, but in %d fresh rounds it was %.2f times as fast as "
            "the default (95%% interval %.2f to %.2f). Keep the default.",
            change, after.rounds, contrast.speedup, contrast.low, contrast.high);
    else
        print_line(
            stdout,
            "Confirmed: %s is %.2f times as fast as the default (95%% interval %.2f to %.2f, "
            "from %d fresh rounds).",
            change, contrast.speedup, contrast.low, contrast.high, after.rounds);
    return contrast.verdict == VERDICT_FASTER;
}

/* The search's figures are biased by picking the best, so only fresh rounds count. */
static enum exit_code confirm(struct tuning *tuning, const struct measurement *winner,
                              struct problem *problem)
{
    struct run *run = &tuning->confirmation;
    const struct measurement *original = tuning->search.measurements.items[0];
    struct measurement *usual = enter(run, original, "default");
    struct measurement *tuned = winner && winner != original ? enter(run, winner, "tuned") : NULL;
    if (usual && !tuned)
        usual->rounds_wanted = LEAST_ROUNDS_FOR_INTERVAL;
    /* The budget is not to be spent on waiting for the same hang again. */
    if (usual && original->is.status == STATUS_TIMEOUT)
        run_settle(run, usual, &original->failure);
    progress_start(&run->progress, false, run->deadline);
    run_execute(run);
    run_finish(run);
    digest_print(&run->measurements, 0, run->store.folder, stdout);
    size_t tried = print_search(&tuning->search);
    /* Without a fresh round, the search's word that the default works still holds. */
    bool works = usual && !status_is_failure(usual->is.status) && measurement_has_times(original);
    if (usual && tuned && print_verdict(usual, tuned)) {
        print_instructions(run, &usual->is, tuned);
        works = true;
    } else if (works && !tuned && tried < 2 && tuning->search.stopped) {
        puts("No verdict: the search ended before it had tried anything but the default.");
    } else if (works && !tuned) {
        puts("No gain: nothing that was tried beat the default.");
    } else if (!tuned) {
        puts(status_is_failure(original->is.status) ? "No setting that was tried works."
                                                    : "The default was not measured to the end.");
    }
    putchar('\n');
    print_line(stdout, "Results are in %s.", run->store.folder);
    *problem = run->store.problem.status ? run->store.problem : tuning->search.store.problem;
    return works && !problem->status ? EXIT_OK : EXIT_FAILED;
}

enum exit_code tune(const struct config *config, const struct run_options *options,
                    struct problem *problem)
{
    struct tuning tuning = {.config = config};
    enum exit_code code;
    if (start(&tuning, *options, problem)) {
        code = status_is_skip(problem->status) ? EXIT_FAILED : EXIT_USAGE;
    } else {
        const struct measurement *winner =
            tune_search(&tuning.search, config, tuning.confirmation.deadline,
                        tuning.confirmation.settings.rounds);
        run_finish(&tuning.search);
        code = confirm(&tuning, winner, problem);
    }
    run_free(&tuning.search);
    run_free(&tuning.confirmation);
    return code;
}
