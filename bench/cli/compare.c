#include "bench/case/table/table.h"
#include "bench/cli/gates.h"
#include "bench/cli/loaded_runs.h"
#include "bench/verdict/answers/answers.h"
#include "bench/verdict/compare/comparison_print.h"
#include "bench/verdict/compare/compression.h"
#include "bench/verdict/compare/differences.h"

#include <stdlib.h>
#include <string.h>

static const struct option_spec options[] = {
    {"by", "AXIS", "what the sides differ in: io, hints.cb_nodes; with --overall also io,pml",
     false},
    {"overall", NULL, "rank the values of --by over all scenarios, best first", false},
    {"baseline", "VALUE", "the value to compare against (default: the axis's first)", false},
    {"best", NULL, "set each side's fastest tunables against the other's", false},
    {"ratio", "RATIO", "choose the fastest filter, shuffle and chunk that compress this much",
     false},
    {"within", "TIME", "choose those with the smallest file that is written in this time", false},
    WHERE_OPTION,
    GATE_OPTIONS,
    {"drift", "SHARE", "how much two equal runs differ (default: derived from their noise)", false},
    {"csv", NULL, "print CSV instead of a table", false},
    {"json", NULL, "print JSON", false},
    {"shell", NULL, "print only the recommended settings, for a job script to source", false},
    {0},
};

enum mode { ANSWERS, OVERALL, PAIRS, COMPRESSION };
enum format { PROSE, CSV, JSON, SHELL };

struct compare_call {
    enum mode mode;
    enum format format;
    struct question by;
    struct compression_goal goal;
    struct gates gates;
    struct loaded_runs loaded;
    struct checks checks;
    struct text data; /* for standard output; as JSON, an open object */
};

/* With several axes, it has a value for each: ompio,ob1 or io=ompio,pml=ob1. */
static int read_baseline(const char *text, struct question *by, struct problem *problem)
{
    struct strings values = {0};
    if (by->axes.count == 1)
        strings_add(&values, text);
    else
        strings_split(&values, text, ',');
    int result = 0;
    if (values.count != by->axes.count)
        result =
            FAIL(problem, "give a value for each of %s, separated by commas", axes_name(&by->axes));
    for (size_t i = 0; !result && i < values.count; i++) {
        const char *value = by->axes.count > 1 ? trim(values.items[i]) : text;
        const char *prefix = intern_format("%s=", axis_name(by->axes.items[i]));
        value += by->axes.count > 1 && starts_with(value, prefix) ? strlen(prefix) : 0;
        result = axis_parse_value(by->axes.items[i], value, &by->baseline[i], problem);
    }
    strings_free(&values);
    return result;
}

static int read_axes(const struct arguments *arguments, struct question *by,
                     struct problem *problem)
{
    const char *axes = option_value(arguments, "by");
    const char *baseline = option_value(arguments, "baseline");
    if (baseline && (!axes || arguments->operands.count == 2))
        return FAIL(problem,
                    "--baseline goes with --by and one run; of two, the first is the baseline");
    if (axes && axes_parse(axes, &by->axes, problem))
        return option_blame("by", problem);
    if (baseline && read_baseline(baseline, by, problem))
        return option_blame("baseline", problem);
    return 0;
}

static int choose_output(const struct arguments *arguments, struct compare_call *call,
                         struct problem *problem)
{
    bool csv = option_given(arguments, "csv"), json = option_given(arguments, "json");
    bool shell = option_given(arguments, "shell"), overall = option_given(arguments, "overall");
    bool two_runs = arguments->operands.count == 2;
    call->format = csv ? CSV : json ? JSON : shell ? SHELL : PROSE;
    call->mode = overall ? OVERALL : call->by.axes.count || two_runs ? PAIRS : ANSWERS;
    if (option_given(arguments, "drift") && !two_runs)
        return FAIL(problem, "--drift needs two runs: inside one, the rounds interleave");
    if (overall && two_runs)
        return FAIL(problem, "--overall ranks the settings of one run");
    if (overall && (call->by.best || call->gates.slower > 0))
        return FAIL(problem, "%s judges pairs of cases, so it does not go with --overall",
                    call->by.best ? "--best" : "--fail-slower");
    if (!overall && call->by.axes.count > 1)
        return FAIL(problem, "--by takes several axes only with --overall");
    if (shell && call->mode == PAIRS)
        return FAIL(problem, "--shell needs one run, alone or with --by AXIS --overall");
    return 0;
}

static int read_goal(const struct arguments *arguments, struct compare_call *call,
                     struct problem *problem)
{
    const char *ratio = option_value(arguments, "ratio"), *time = option_value(arguments, "within");
    if (!ratio && !time)
        return 0;
    if ((ratio && time) || call->mode != ANSWERS || call->format == CSV || call->format == SHELL)
        return FAIL(
            problem,
            "give one of --ratio and --within, with one run, and without --by, --csv or --shell");
    call->mode = COMPRESSION;
    if (time ? parse_seconds(time, &call->goal.seconds, problem) == 0
             : parse_real(ratio, &call->goal.ratio, problem) == 0 && call->goal.ratio >= 1)
        return 0;
    problem_set(problem, STATUS_ERROR, "it is the arrays' size over the file's, and at least 1");
    return option_blame(time ? "within" : "ratio", problem);
}

static int prepare(const struct arguments *arguments, struct compare_call *call,
                   struct problem *problem)
{
    call->by.best = option_given(arguments, "best");
    call->by.drift = -1;
    call->loaded.where.keeps_inapplicable = true;
    if (read_axes(arguments, &call->by, problem) || gates_parse(arguments, &call->gates, problem) ||
        choose_output(arguments, call, problem) || read_goal(arguments, call, problem) ||
        option_share(arguments, "drift", &call->by.drift, problem) ||
        runs_load(arguments, &arguments->operands, &call->loaded, problem))
        return -1;
    for (size_t i = 0; i < call->loaded.count; i++)
        if (gates_check_run(&call->gates, &call->loaded.runs[i], problem))
            return -1;
    return 0;
}

/* Standard output is for the data, where that is what was asked for. */
static FILE *prose_stream(const struct compare_call *call)
{
    return call->format == PROSE ? stdout : stderr;
}

/* Alone, --fail-unclear is about the verdicts; beside another gate, about that gate. */
static bool judges_verdicts(const struct gates *gates)
{
    return gates->unclear && gates->slower == 0 && gates->floor_mib_s == 0;
}

static void give_answers(struct compare_call *call)
{
    struct answers answers = {0};
    answers_make(&call->loaded.runs[0], &call->loaded.cases[0], &answers);
    if (call->format == JSON)
        answers_add_members(&answers, &call->data);
    else if (call->format == SHELL)
        text_add(&call->data, next_steps_script(&answers.steps));
    else
        answers_print(&answers, stdout);
    if (call->format == PROSE && gates_given(&call->gates))
        putchar('\n');
    if (judges_verdicts(&call->gates))
        choices_add_checks(&answers.choices, &call->checks);
    answers_free(&answers);
}

static int give_compression(struct compare_call *call, struct problem *problem)
{
    struct compression_choices choices = {.goal = call->goal};
    if (choose_compression(&call->loaded.runs[0], &call->loaded.cases[0], &choices, problem))
        return -1;
    if (call->format == JSON)
        compression_add_members(&choices, &call->data);
    else
        compression_print(&choices, stdout);
    free(choices.items);
    return 0;
}

/* The table is of all cases against the user's baseline. The verdict is that of the answers. */
static void print_ranking(struct compare_call *call, const struct ranking *table,
                          const struct choices *choices)
{
    struct next_steps steps = find_next_steps(&call->loaded.runs[0], choices);
    if (call->format == JSON) {
        ranking_add_members(choices->rankings, table, &call->data);
        next_steps_add_members(&steps, &call->data);
    } else if (call->format == SHELL) {
        text_add(&call->data, next_steps_script(&steps));
    } else if (call->format == CSV) {
        ranking_export(table, &call->data, false);
    } else {
        ranking_print_table(table, stdout);
        putchar('\n');
        print_wrapped(stdout, "%s", verdict_text(&choices->rankings->verdict));
        next_steps_print(&steps, stdout);
    }
    if (judges_verdicts(&call->gates))
        choices_add_checks(choices, &call->checks);
}

static int give_ranking(struct compare_call *call, struct problem *problem)
{
    struct choices choices = {0};
    struct ranking table = {0};
    int result =
        choose_one(&call->loaded.runs[0], &call->loaded.cases[0], &call->by, &choices, problem);
    call->by.refusals = choices.refusals;
    result = result || rank_settings(&call->loaded.cases[0], &call->by, &table, problem);
    if (!result)
        print_ranking(call, &table, &choices);
    ranking_free(&table);
    choices_free(&choices);
    return result;
}

static void print_pairs(struct compare_call *call, const struct comparison *comparison,
                        const struct differences *differences)
{
    FILE *prose = prose_stream(call);
    const char *check = comparison->safety.sentence;
    if (call->format == CSV)
        comparison_export(comparison, &call->data, false);
    else
        comparison_print_table(comparison, stdout);
    comparison_print_omissions(comparison, prose);
    if (call->loaded.count == 2) {
        fputs("\n", prose);
        differences_print(differences, prose);
    }
    if (call->format == CSV && !gates_given(&call->gates) && !call->by.best)
        return;
    fputs("\n", prose);
    print_wrapped(prose, "%s %s", verdict_text(&comparison->verdict), check ? check : "");
}

/* A case's id goes by the content of its workload and maps, and pairs go by their names. */
static void take_old_names(const struct results *old, struct results *new)
{
    struct map places = {0};
    for (size_t i = 0; i < old->count; i++)
        map_add(&places, old->items[i].id, i);
    for (size_t i = 0, place; i < new->count; i++) {
        const char **values = new->items[i].values;
        if (!map_find(&places, new->items[i].id, &place))
            continue;
        for (int id = 0; id < PARAM_COUNT; id++)
            if (names_input_file(values, id) && names_input_file(old->items[place].values, id))
                values[id] = old->items[place].values[id];
    }
    map_free(&places);
}

static int give_pairs(struct compare_call *call, struct problem *problem)
{
    struct comparison comparison = {.question = call->by, .limit = call->gates.slower};
    struct differences differences = {0};
    int result;
    if (call->loaded.count == 2) {
        take_old_names(&call->loaded.runs[0], &call->loaded.runs[1]);
        result = compare_between(call->loaded.runs, call->loaded.cases, 0, 1, &comparison, problem);
        differences =
            find_differences(&call->loaded.runs[0], &call->loaded.runs[1], &comparison.pairs);
    } else {
        result =
            compare_within(&call->loaded.runs[0], &call->loaded.cases[0], &comparison, problem);
    }
    if (!result && call->format == JSON) {
        comparison_add_members(&comparison, &call->data);
        differences_add_json(&differences, &call->data, "changed");
    } else if (!result) {
        print_pairs(call, &comparison, &differences);
    }
    if (call->gates.slower > 0 || judges_verdicts(&call->gates))
        comparison_add_checks(&comparison, &call->checks);
    if (call->gates.slower > 0)
        checks_add_wrong_data(&call->checks, &call->loaded.cases[call->loaded.count - 1]);
    free(differences.items);
    comparison_free(&comparison);
    return result;
}

/* The answers have no CSV form, and no pairs for --best or --fail-slower to judge. */
static bool lacks_axis(const struct compare_call *call)
{
    return call->loaded.count == 1 && !call->by.axes.count &&
           (call->mode == OVERALL || call->format == CSV || call->by.best ||
            call->gates.slower > 0);
}

static int carry_out(const struct arguments *arguments, struct compare_call *call,
                     struct problem *problem)
{
    static const char *const mode_names[] = {"answers", "overall", "pairs", "compression"};
    if (prepare(arguments, call, problem))
        return EXIT_USAGE;
    if (runs_select(&call->loaded, problem))
        return EXIT_FAILED;
    const struct result_list *newest = &call->loaded.cases[call->loaded.count - 1];
    if (lacks_axis(call)) {
        problem_set(problem, STATUS_ERROR, "give --by AXIS%s. Axes that vary: %s",
                    call->mode == OVERALL ? "" : ", or a second run",
                    describe_axes(newest, varying_params(newest)));
        return EXIT_USAGE;
    }
    if (call->format == JSON) {
        json_open(&call->data, NULL, "{");
        json_integer(&call->data, "format", 1);
        json_text(&call->data, "kind", mode_names[call->mode]);
    }
    if (call->mode == ANSWERS)
        give_answers(call);
    else if (call->mode == COMPRESSION ? give_compression(call, problem)
             : call->mode == OVERALL   ? give_ranking(call, problem)
                                       : give_pairs(call, problem))
        return EXIT_FAILED;
    checks_add_floor(&call->checks, newest, &call->gates);
    if (call->gates.junit && !gates_given(&call->gates))
        checks_add_statuses(&call->checks, newest);
    if (call->format == JSON) {
        checks_add_json(&call->gates, &call->checks, &call->data, "gate");
        json_close(&call->data, "}");
        text_add(&call->data, "\n");
    }
    fputs(text_string(&call->data), stdout);
    return gates_finish(arguments, &call->gates, &call->checks, prose_stream(call), problem);
}

static int run(const struct arguments *arguments, struct problem *problem)
{
    struct compare_call call = {0};
    int code = carry_out(arguments, &call, problem);
    checks_free(&call.checks);
    text_free(&call.data);
    runs_free(&call.loaded);
    return code;
}

const struct command command_compare = {
    .name = "compare",
    .usage = "DIR [--by AXIS [--overall]] | OLD NEW [options]",
    .summary = "Say what failed, which setting or run is faster, and whether that is real.",
    .options = options,
    .least_operands = 1,
    .most_operands = 2,
    .run = run,
};
