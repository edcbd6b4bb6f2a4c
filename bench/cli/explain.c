#include "bench/tools/explain/explain.h"
#include "bench/case/table/table.h"
#include "bench/cli/command.h"
#include "bench/run/driver/run.h"

#include <math.h>
#include <stdlib.h>

enum { LABEL_WIDTH = 16 };

static const struct option_spec options[] = {
    {"try", NULL, "run each remedy against the case in fresh rounds, and report its gain", false},
    {"all", NULL, "explain every case, not only the three that most need it", false},
    WHERE_OPTION,
    {"counts", NULL, "run nothing, and say what the run's counts alone show", false},
    {"here", NULL, "run the cases on this machine, although the run was made on another", false},
    {"set", "KEY=VALUE", "replace a setting: rounds=12 for --try, budget=5m (30m unless given)",
     true},
    {"output", "DIR", "the folder for its runs and profiles; DIR/explain unless given", false},
    {"csv", NULL, "print CSV, with a row for each finding", false},
    {"json", NULL, "print JSON", false},
    {0},
};

static int read_request(const struct arguments *arguments, struct explain_request *request,
                        struct problem *problem)
{
    *request = (struct explain_request){
        .case_ids = {arguments->operands.items + 1, arguments->operands.count - 1},
        .overrides = option_values(arguments, "set"),
        .call = &arguments->call,
        .output = option_value(arguments, "output"),
        .all = option_given(arguments, "all"),
        .try_remedies = option_given(arguments, "try"),
        .counts_only = option_given(arguments, "counts"),
        .here = option_given(arguments, "here")};
    if (request->try_remedies && request->counts_only)
        return FAIL(problem, "give --try or --counts, not both");
    if (request->case_ids.count && (request->all || option_given(arguments, "where")))
        return FAIL(problem, "name the cases, or choose them with --all and --where, not both");
    return where_parse(option_values(arguments, "where"), &request->where, problem);
}

static const char *describe_division(const struct evidence *evidence)
{
    struct text text = {0};
    bool listed[ACTIVITY_COUNT] = {0};
    const double *spent = evidence->profile.spent;
    for (;;) {
        int most = -1;
        for (int i = 0; i < ACTIVITY_COUNT; i++)
            most = !listed[i] && (most < 0 || spent[i] > spent[most]) ? i : most;
        if (most < 0 || spent[most] < 0.005 * evidence->profile.seconds)
            return intern_text(&text);
        listed[most] = true;
        const char *name = activity_names[most];
        if (most == ACTIVITY_LIBRARY && !evidence->probed)
            name = isnan(evidence->figures.number[METRIC_CALL_S]) ? "transfer"
                                                                  : "rest of the transfer";
        text_separate(&text, ", ");
        text_printf(&text, "%s %.0f%%", name, 100 * spent[most] / evidence->profile.seconds);
    }
}

static void print_flags(const char *settings, FILE *out)
{
    struct strings words = {0};
    struct text flags = {0};
    strings_split(&words, settings, ' ');
    for (size_t i = 0; i < words.count; i++)
        text_printf(&flags, " --set %s", shell_word(words.items[i]));
    print_line(out, "%*s%s", LABEL_WIDTH + 1, "", intern_text(&flags));
    strings_free(&words);
}

/* `told` are the remedies that earlier findings of the case have described. */
static void print_remedy(const struct prescription *each, struct strings *told, FILE *out)
{
    const struct remedy *remedy = &each->remedy;
    bool again = strings_contain(told, remedy->settings);
    strings_add(told, remedy->settings);
    if (each->clearance == CLEARANCE_REFUSED) {
        if (!again)
            print_wrapped(out, "%*sDo not use %s. %s", LABEL_WIDTH, "", remedy->settings,
                          each->check);
        return;
    }
    if (again) {
        print_wrapped(out, "%*s%s, as above.", LABEL_WIDTH, "", remedy->action);
        return;
    }
    print_wrapped(out, "%*s%s (applied by the %s).%s", LABEL_WIDTH, "", remedy->action,
                  applier_name(remedy->applied_by),
                  remedy->gives_up ? intern_format(" That gives up %s.", remedy->gives_up) : "");
    print_flags(remedy->settings, out);
    if (each->trial)
        print_wrapped(out, "%*s%s", LABEL_WIDTH + 2, "", each->trial);
    if (each->check)
        print_wrapped(out, "%*s%s", LABEL_WIDTH + 2, "", each->check);
}

static void print_pass(const struct result *result, const struct evidence *evidence, FILE *out)
{
    struct text text = {0};
    double bytes = (double)result->bytes, probed_s = evidence->profile.seconds;
    text_printf(&text, "%s in %s", format_bytes(bytes).text,
                format_seconds(result->time.typical_s).text);
    if (evidence->probed)
        text_printf(&text, ", and %s%s under the probes",
                    evidence->bytes == bytes
                        ? ""
                        : intern_format("%s in ", format_bytes(evidence->bytes).text),
                    format_seconds(probed_s).text);
    double copied_s = fmax(result->summary.number[METRIC_LIBRARY_S], 0);
    if (copied_s > 0.05 * result->time.typical_s)
        text_printf(
            &text,
            ". The run's time includes %s that the program's library spent above MPI-IO, which "
            "no setting changes",
            format_seconds(copied_s).text);
    if (evidence->probed &&
        (result->time.typical_s - copied_s) / bytes > 2 * probed_s / evidence->bytes)
        text_add(&text, ". That is much faster, so the probes may not show what slowed the run");
    print_labelled(out, "a pass", LABEL_WIDTH, intern_text(&text));
}

static void print_explanation(const struct explanations *all, const struct explanation *each,
                              FILE *out)
{
    const struct result *result = each->result;
    const struct evidence *evidence = &each->evidence;
    print_wrapped(
        out, "%s  %s", result->id,
        describe_values(result->values,
                        params_with(params_common(all->shown, changed_params(result->values)),
                                    PARAM_SET(PARAM_KERNEL, PARAM_API, PARAM_RANKS, PARAM_WORKLOAD,
                                              PARAM_SHAPE))));
    print_pass(result, evidence, out);
    print_labelled(out, evidence->probed ? "a rank's time" : "its time", LABEL_WIDTH,
                   describe_division(evidence));
    if (each->difference)
        print_labelled(out, "difference", LABEL_WIDTH, each->difference);
    if (!each->causes.count)
        print_labelled(out, "no finding", LABEL_WIDTH, each->causes.doubt);
    struct strings told = {0};
    for (int i = 0; i < each->causes.count; i++) {
        const struct cause *cause = &each->causes.items[i];
        print_labelled(out, cause_name(cause->tag), LABEL_WIDTH, cause->evidence);
        for (int j = 0; j < each->remedies[i].count; j++)
            print_remedy(&each->remedies[i].items[j], &told, out);
    }
    strings_free(&told);
    if (each->causes.unseen)
        print_labelled(out, "not ruled out", LABEL_WIDTH, each->causes.unseen);
    if (each->is_negligible)
        print_labelled(out, "no remedy", LABEL_WIDTH,
                       "the pass is too short to gain anything worth having");
}

static void print(const struct arguments *arguments, const struct explanations *all)
{
    struct text text = {0};
    if (option_given(arguments, "json")) {
        explanations_add_json(all, &text, NULL);
        text_add(&text, "\n");
    } else if (option_given(arguments, "csv")) {
        explanations_add_csv(all, &text);
    } else {
        for (size_t i = 0; i < all->count; i++) {
            fputs(i ? "\n" : "", stdout);
            print_explanation(all, &all->items[i], stdout);
        }
    }
    fputs(text_string(&text), stdout);
    text_free(&text);
}

static int run_explain(const struct arguments *arguments, struct problem *problem)
{
    struct explain_request request;
    struct results run = {0};
    struct explanations all = {0};
    int code = EXIT_OK;
    if (read_request(arguments, &request, problem) ||
        results_load(arguments->operands.items[0], &run, problem) ||
        explain(&run, &request, &all, problem))
        code = status_is_skip(problem->status) ? EXIT_FAILED : EXIT_USAGE;
    else
        print(arguments, &all);
    free(all.items);
    results_free(&run);
    where_free(&request.where);
    return code;
}

const struct command command_explain = {
    .name = "explain",
    .usage = "DIR [CASE...] [OPTION...]",
    .summary = "Say why a write, read or replay takes its time, and what to change.\n"
               "It runs the cases again under probes. The start of a case's id is enough.",
    .options = options,
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .launches = true,
    .run = run_explain,
};
