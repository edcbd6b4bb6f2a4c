#include "bench/tools/try/conclusion.h"

#include "bench/case/table/table.h"
#include "bench/run/launch/environment.h"
#include "bench/tools/check/check.h"
#include "bench/verdict/compare/wording.h"
#include "bench/verdict/safety/outcomes.h"
#include "kernels/base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define OWN "the program's own settings"

/* Of one candidate. Its strings are interned. */
struct ruling {
    struct candidate *candidate;
    struct output_verdict output;
    const char *uncompared; /* a clause on the output that says nothing, or NULL */
    struct verdict verdict;
    struct contrast whole_run;
    struct safety safety;
};

static bool has_run(const struct ruling *ruling)
{
    return ruling->candidate->measurement && measurement_has_times(ruling->candidate->measurement);
}

static const char *describe_uncompared(const struct proof *proof,
                                       const struct output_verdict *output)
{
    struct strings causes = {0};
    if (output->varying)
        strings_printf(&causes, "the program changes %s from run to run", output->varying);
    if (output->unreadable)
        strings_printf(&causes, "%s was gone or unreadable when the command ended",
                       output->unreadable);
    if (proof->outputs.incomplete)
        strings_add(&causes, "the recorder missed some ranks, whose files are not known");
    if (!output->bytes && !causes.count)
        strings_add(&causes, proof->unrecorded             ? proof->unrecorded
                             : proof->outputs.own_runs < 2 ? "it needs two good runs under " OWN
                                                           : "the program left no file");
    if (!causes.count)
        return NULL;
    const char *because = join_words(&causes, "and", causes.count);
    double share = floor(1000.0 * (double)output->compared_bytes / (double)output->bytes) / 10;
    return output->compared_bytes && !proof->outputs.incomplete && !output->unreadable
               ? intern_format("%g%% of the output could be compared, since %s", share, because)
               : intern_format("%s of the output could be compared, since %s",
                               output->compared_bytes ? "only a part" : "none", because);
}

/* A date in a file looks like a difference until a later run under the program's own settings has
 * it too. */
static void record_output(struct proof *proof, struct ruling *ruling)
{
    struct measurement *measurement = ruling->candidate->measurement;
    struct output_verdict *output = &ruling->output;
    bool confirmed = proof->outputs.own_runs > ruling->candidate->changed.own_runs_before;
    struct failure outcome = {0};
    ruling->uncompared = describe_uncompared(proof, output);
    if (output->differences) {
        output->result = confirmed ? OUTPUT_DIFFERS : OUTPUT_UNKNOWN;
        outcome = failure_of(
            confirmed ? STATUS_CORRUPT : STATUS_ERROR,
            intern_format(
                "the output differs in %s%s", output->differences,
                confirmed ? ""
                          : ", though no later run has shown that the program leaves that alone"));
        measurement->facts[METRIC_LOG] = ruling->candidate->log;
    }
    if (output->result == OUTPUT_SAME)
        measurement->facts[METRIC_VERIFIED] = intern(output->written_over ? "weak" : "yes");
    if (output->result)
        measurement->facts[METRIC_OUTPUT] = intern(output_name(output->result));
    if (output->result || output->compared_bytes)
        measurement->facts[METRIC_COMPARED_BYTES] =
            intern_format("%" PRId64, output->compared_bytes);
    if (ruling->uncompared)
        measurement_warn(measurement, WARN_OUTPUT, "%s", ruling->uncompared);
    run_settle(&proof->run, measurement, &outcome);
}

/* The replay writes the program's calls to new files, where a lost write shows. */
static bool replay_was_verified(const struct proof *proof)
{
    const char *verified = proof->replayed ? proof->replayed->facts[METRIC_VERIFIED] : NULL;
    return verified && equal(verified, "yes");
}

/* A setting may also move time into or out of I/O, so the whole run can decide too. */
static void judge(const struct proof *proof, struct ruling *ruling)
{
    struct measurement *usual = proof->candidates->measurement,
                       *tried = ruling->candidate->measurement;
    const char *name = ruling->candidate->name;
    int family = (int)proof->run.measurements.count - 1;
    struct estimate times[] = {measurement_estimate(usual), measurement_estimate(tried),
                               wall_estimate(usual), wall_estimate(tried)};
    struct verdict by_wall = judge_candidate(OWN, &times[2], name, &times[3], family);
    ruling->verdict = judge_candidate(OWN, &times[0], name, &times[1], family);
    ruling->whole_run = by_wall.contrast;
    if (by_wall.decision == DECISION_USE && ruling->verdict.decision != DECISION_USE)
        ruling->verdict = by_wall;
    if (ruling->candidate->ignored) {
        measurement_warn(tried, WARN_IGNORED, "%s", ruling->candidate->ignored);
        verdict_add(&ruling->verdict, CAVEAT_IGNORED, name, ruling->candidate->ignored);
    }
    if (ruling->verdict.decision == DECISION_USE && by_wall.contrast.verdict == VERDICT_SLOWER) {
        const char *clause = "the I/O is faster, but the whole run is slower";
        measurement_warn(tried, WARN_WHOLE_RUN, "%s", clause);
        verdict_add(&ruling->verdict, CAVEAT_WHOLE_RUN, name, clause);
    }
    if (ruling->output.written_over && !replay_was_verified(proof)) {
        const char *clause = "the program's old files would hide a lost write";
        measurement_warn(tried, WARN_IN_PLACE, "%s", clause);
        if (ruling->verdict.decision == DECISION_USE)
            verdict_add(&ruling->verdict, CAVEAT_IN_PLACE, name, clause);
    }
}

static bool is_unwanted(const struct ruling *ruling)
{
    return ruling->verdict.decision == DECISION_WITHHELD ||
           ruling->verdict.contrast.verdict == VERDICT_SLOWER ||
           ruling->whole_run.verdict == VERDICT_SLOWER;
}

static int by_time(const void *a, const void *b)
{
    const struct ruling *first = a, *second = b;
    double x =
        has_run(first) ? measurement_estimate(first->candidate->measurement).typical_s : INFINITY;
    double y =
        has_run(second) ? measurement_estimate(second->candidate->measurement).typical_s : INFINITY;
    return x != y ? (x > y) - (x < y)
                  : (first->candidate > second->candidate) - (first->candidate < second->candidate);
}

/* The hazards inherit our environment, so they have not run without what a script unsets. */
static void doubt_unsetting(const struct candidate *candidate, struct safety *safety)
{
    for (size_t i = 0; safety->clearance != CLEARANCE_REFUSED && i < candidate->unset.count; i++) {
        if (!environment_is_tuning(intern_format("%s=", candidate->unset.items[i])))
            continue;
        safety->clearance = CLEARANCE_UNCHECKED;
        safety->unfinished = true;
        safety->sentence = intern_format(
            "These settings are unchecked, because the hazards ran with %s, which they unset. So "
            "their lines for a job script are commented out. Unset it yourself, and run bench "
            "doctor.",
            candidate->unset.items[i]);
    }
}

static bool may_be_advised(struct proof *proof, struct ruling *ruling, double *check_s)
{
    struct run *run = &proof->run;
    struct safety_basis basis = {.folder = run->store.folder, .manifest = run->manifest};
    check_add_witnesses(&basis, run);
    if (replay_was_verified(proof))
        safety_basis_add(&basis, proof->replayed->is.values, proof->replayed->is.status,
                         proof->replayed->facts[METRIC_IO]);
    struct proposal proposal = proposal_of(ruling->candidate->measurement->is.values, NULL);
    struct safety safety = check_proposal(&basis, &proposal, check_s);
    safety_basis_free(&basis);
    doubt_unsetting(ruling->candidate, &safety);
    ruling->safety = safety;
    if (safety.clearance == CLEARANCE_REFUSED)
        ruling->verdict.decision = DECISION_WITHHELD;
    return safety.clearance != CLEARANCE_REFUSED;
}

static void add_time(struct table *table, const char *title, double seconds)
{
    table_right(table, title, isnan(seconds) ? "" : format_seconds(seconds).text);
}

static void print_table(const struct proof *proof)
{
    struct table table = {0};
    for (size_t i = 0; i < proof->count; i++) {
        const struct measurement *measurement = proof->candidates[i].measurement;
        if (!measurement)
            continue;
        table_left(&table, "settings", i ? proof->candidates[i].name : "its own");
        table_left(&table, "status", status_name(measurement->is.status));
        table_left(&table, "output",
                   measurement->facts[METRIC_OUTPUT] ? measurement->facts[METRIC_OUTPUT] : "");
        add_time(&table, "in I/O",
                 proof->unrecorded ? NAN : measurement_estimate(measurement).typical_s);
        add_time(&table, "whole run", wall_estimate(measurement).typical_s);
        table_right(&table, "rounds", intern_format("%d", measurement->rounds_done));
        table_end_row(&table);
    }
    putchar('\n');
    table_print(&table, stdout);
    table_free(&table);
}

static void add_gain(struct text *prose, const char *what, struct contrast gain)
{
    const char *interval = format_interval(&gain);
    add_sentence(prose, "%s is %s times as fast%s.", what, format_factor(gain.speedup).text,
                 *interval ? intern_format(" (95%% interval %s)", interval) : " so far");
}

static void add_output(struct text *prose, const struct ruling *ruling)
{
    const struct output_verdict *output = &ruling->output;
    const char *extent =
        intern_format("%s in %s%zu file%s", format_bytes((double)output->compared_bytes).text,
                      output->variables ? intern_format("%zu variable%s and ", output->variables,
                                                        plural(output->variables))
                                        : "",
                      output->files, plural(output->files));
    if (ruling->uncompared)
        add_sentence(prose, "Note that %s.", ruling->uncompared);
    if (output->compared_bytes && output->written_over)
        add_sentence(prose, "No wrong value was seen in %s.", extent);
    else if (output->compared_bytes)
        add_sentence(prose, "%s is unchanged: %s.%s",
                     ruling->uncompared ? "That part" : "The output", extent,
                     output->variables ? " Of attributes, only the variables' scales, fill values "
                                         "and valid ranges were compared."
                                       : "");
}

static void print_ruling(const struct proof *proof, const struct ruling *ruling)
{
    const struct candidate *candidate = ruling->candidate;
    const struct measurement *measurement = candidate->measurement;
    bool is_own = candidate == proof->candidates;
    struct text prose = {0};
    if (!measurement) {
        text_printf(&prose, "%s was left out: %s.", candidate->name,
                    candidate->skip.status ? candidate->skip.text : "it is the same as another");
    } else if (status_is_failure(measurement->is.status)) {
        const char *reason = measurement->is.reason;
        bool fails_anyway = status_is_failure(proof->candidates->measurement->is.status) &&
                            measurement->is.status != STATUS_CORRUPT;
        text_printf(&prose,
                    is_own         ? "The program fails under %s"
                    : fails_anyway ? "It also fails under %s"
                                   : "Do not use %s",
                    is_own ? "its own settings" : candidate->name);
        text_printf(&prose, ": %s%s Its log is %s/%s.", reason,
                    *reason && reason[strlen(reason) - 1] == '.' ? "" : ".",
                    proof->run.store.folder, measurement->facts[METRIC_LOG]);
    } else if (!is_own && !has_run(ruling)) {
        text_printf(&prose, "%s was skipped: %s.", candidate->name, measurement->is.reason);
    } else if (!is_own) {
        text_add(&prose, verdict_text(&ruling->verdict));
        struct estimate before = measurement_estimate(proof->candidates->measurement),
                        after = measurement_estimate(measurement);
        bool by_wall = ruling->verdict.contrast.speedup == ruling->whole_run.speedup;
        if (before.rounds && proof->unrecorded)
            add_sentence(&prose, "The figure is for the whole run.");
        else if (before.rounds)
            add_gain(&prose,
                     by_wall ? "The figure is for the whole run, and its I/O"
                             : "The figure is for the time in I/O, and the whole run",
                     by_wall ? contrast_estimates(&before, &after, NULL) : ruling->whole_run);
        add_output(&prose, ruling);
        if (candidate->left_out.count)
            add_sentence(&prose, "Its lfs commands were not tried, since " STRIPING_OBSTACLE ".");
        if (ruling->safety.clearance == CLEARANCE_REFUSED)
            add_sentence(&prose, "%s is not advised. %s", candidate->name, ruling->safety.sentence);
        else if (ruling->safety.sentence && !proof->replayed)
            add_sentence(&prose, "%s", ruling->safety.sentence);
    }
    if (prose.length) {
        putchar('\n');
        print_wrapped(stdout, "%s", prose.data);
    }
    text_free(&prose);
}

static void print_files(const struct proof *proof, const struct output_verdict *output)
{
    const char *remedy = proof->prepare
                             ? "Have --prepare reset that too"
                             : "Reset that before each run, as with --prepare 'rm -f FILE'";
    const struct candidate *last = proof->on_disk;
    struct text prose = {0};
    if (output->appended)
        add_sentence(&prose,
                     "The program appends to or restarts from %s, so its runs are not alike. %s.",
                     output->appended, remedy);
    else if (output->result == OUTPUT_VARIES && !proof->prepare)
        add_sentence(&prose,
                     "If the program restarts from its own output, reset that with --prepare.");
    else if (output->written_over && !output->left_by_trial && proof->outputs.trial_runs)
        add_sentence(&prose,
                     "The program writes over %s in place, where a lost write would leave the "
                     "right values of the run before. %s.",
                     output->written_over,
                     replay_was_verified(proof) ? "Its replay has lost none" : remedy);
    if (output->left_by_trial)
        add_sentence(&prose,
                     "Values from a trial are still in %s, which the program writes over in place. "
                     "Remove that, and run the program again.",
                     output->left_by_trial);
    if (last && last != proof->candidates)
        add_sentence(&prose, "The last run was a trial of %s, so do not keep its output.",
                     last->name);
    else if (last && proof->last_was_cut_off)
        add_sentence(&prose, "The last run was cut short, so the program's files are incomplete.");
    else if (!last)
        add_sentence(&prose, "The program has not run since --prepare did.");
    if (proof->trial_files.count)
        add_sentence(&prose, "These files came from a trial, and not from " OWN ":");
    if (prose.length) {
        putchar('\n');
        print_wrapped(stdout, "%s", prose.data);
    }
    for (size_t i = 0; i < proof->trial_files.count; i++)
        print_line(stdout, "  %s", file_title(proof->trial_files.items[i], NULL));
    text_free(&prose);
}

static void write_script(struct proof *proof, const struct ruling *advised)
{
    struct text script = {0};
    const char *lines = candidate_script(advised->candidate, proof->run.manifest);
    text_add(&script,
             *lines ? "# From bench try. Source this in the job script, before the launcher.\n"
                    : "# From bench try, which advises no change.\n");
    if (advised->safety.sentence)
        add_comment(&script, advised->safety.sentence);
    for (size_t i = 0; i < advised->candidate->left_out.count; i++) {
        text_add(&script, "# Not tried, so add it yourself if you want it: ");
        text_add_printable(&script, advised->candidate->left_out.items[i]);
        text_add(&script, "\n");
    }
    text_add(&script, safety_guard_script(&advised->safety, lines));
    store_replace(&proof->run.store, "settings.sh", &script);
    if (*lines && !proof->replayed && !advised->safety.unfinished)
        print_line(stdout, "In the job script, before the launcher: source %s/settings.sh",
                   proof->run.store.folder);
}

struct try_outcome proof_conclude(struct proof *proof)
{
    struct run *run = &proof->run;
    struct try_outcome outcome = {.folder = intern(run->store.folder)};
    struct ruling *rulings = xcalloc(proof->count, sizeof *rulings), *advised = rulings;
    for (size_t i = 0; i < proof->count; i++) {
        struct candidate *candidate = rulings[i].candidate = &proof->candidates[i];
        rulings[i].output = outputs_judge(&proof->outputs, i ? &candidate->changed : NULL);
        /* Wrong data stays wrong, whatever ended a later run. */
        if (has_run(&rulings[i]) || (rulings[i].output.differences && candidate->measurement))
            record_output(proof, &rulings[i]);
        if (i && has_run(&rulings[i])) {
            judge(proof, &rulings[i]);
            outcome.unwanted |= is_unwanted(&rulings[i]);
        }
    }
    /* A program whose output could be held against a fresh one has answered for itself. */
    if (rulings->output.result != OUTPUT_SAME || rulings->output.written_over)
        program_traits_put(run->manifest, &proof->traits);
    run_finish(run);
    qsort(rulings + 1, proof->count - 1, sizeof *rulings, by_time);
    double check_s = WINNER_CHECK_SECONDS;
    for (struct ruling *each = rulings + 1; each < rulings + proof->count; each++) {
        if (!has_run(each) || each->verdict.decision != DECISION_USE)
            continue;
        if (advised != rulings)
            each->verdict.decision = DECISION_FASTER;
        else if (may_be_advised(proof, each, &check_s))
            advised = each;
        else
            outcome.refused = true;
    }
    print_table(proof);
    for (size_t i = 0; i < proof->count; i++)
        print_ruling(proof, &rulings[i]);
    print_files(proof, &rulings->output);
    putchar('\n');
    write_script(proof, advised);
    outcome.advised = (int)(advised->candidate - proof->candidates) - 1;
    free(rulings);
    return outcome;
}
