#include "bench/verdict/answers/next_steps.h"

#include "bench/case/mpi/job_script.h"
#include "bench/case/params/case.h"
#include "bench/case/table/table.h"
#include "kernels/base/warning.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What all of them that report it have in common, as text; or NULL. */
static const char *common_fact(const struct result_list *cases, enum metric_id id)
{
    const char *common = NULL;
    for (size_t i = 0; i < cases->count; i++) {
        const struct metric_row *row = &cases->items[i]->summary;
        const char *used = row->text[id] || isnan(row->number[id])
                               ? row->text[id]
                               : intern_format("%.0f", row->number[id]);
        if (common && used && used != common)
            return NULL;
        common = used ? used : common;
    }
    return common;
}

/* The largest file has reached the most components of a progressive layout. */
static const char *largest_layout(const struct result_list *cases)
{
    const struct result *largest = NULL;
    for (size_t i = 0; i < cases->count; i++)
        if (cases->items[i]->summary.text[METRIC_LAYOUT] &&
            (!largest || cases->items[i]->file_bytes > largest->file_bytes))
            largest = cases->items[i];
    return largest ? largest->summary.text[METRIC_LAYOUT] : NULL;
}

/* Of these parameters alone. */
static const char *shell_lines(const struct recommendation *advised, struct param_set set,
                               const struct node *manifest)
{
    const struct result_list *cases = &advised->cases;
    struct strings lines = {0};
    const char *values[PARAM_COUNT];
    for (int id = 0; id < PARAM_COUNT; id++)
        values[id] = set.has[id] ? advised->values[id] : "";
    job_script_complete_striping(values, largest_layout(cases),
                                 common_fact(cases, METRIC_STRIPE_COUNT),
                                 common_fact(cases, METRIC_STRIPE_SIZE));
    job_script_lines(values, common_fact(cases, METRIC_IO), manifest, NULL, &lines);
    return lines.count ? intern_format("%s\n", join_all(&lines, "\n")) : NULL;
}

static void find_settings(const struct results *run, const struct recommendation *advised,
                          struct next_steps *steps)
{
    const struct result_list *cases = &advised->cases;
    size_t corrupt = count_status(cases, STATUS_CORRUPT), leaking = count_warned(cases, WARN_LEAK);
    struct strings parts = {0};
    if (!shell_lines(advised, advised->chosen, run->manifest))
        return;
    steps->settings =
        safety_guard_script(&advised->safety, shell_lines(advised, all_params(), run->manifest));
    for (size_t i = 0; i < cases->count; i++)
        steps->failures += result_has_failed(cases->items[i]);
    if (advised->condition)
        strings_printf(&parts, "with %s", advised->condition);
    if (steps->failures)
        strings_printf(&parts, "%zu case%s failed even so%s", steps->failures,
                       plural(steps->failures),
                       corrupt ? intern_format(", %zu with wrong data", corrupt) : "");
    if (leaking)
        strings_printf(&parts, "%zu case%s leaked", leaking, plural(leaking));
    steps->proviso = parts.count ? intern_format(" (%s)", join_all(&parts, "; ")) : "";
}

/* What the open verdicts ask of a resumed run. */
struct wish {
    int rounds;
    int fewest_so_far;
    double longest_s; /* of the samples behind them */
};

static void add_wish(const struct ranking *ranking, struct wish *wish)
{
    struct pairs pairs = {0};
    if (ranking->verdict.rounds_advised > wish->rounds)
        wish->rounds = ranking->verdict.rounds_advised;
    /* Whatever its limits, a run has enough rounds for a first verdict. */
    if (isnan(ranking->verdict.contrast.low))
        return;
    pair_cases(&ranking->rival->cases, &ranking->rows[0].cases, &ranking->question, &pairs);
    for (const struct pair *pair = pairs.items; pair < pairs.items + pairs.count; pair++) {
        for (int side = 0; side < SIDES && pair_worked(pair); side++) {
            const struct result *result = pair->sides[side];
            wish->longest_s =
                fmax(wish->longest_s, result->time.typical_s * passes_in_sample(result->values));
            wish->fewest_so_far = (int)fmin(wish->fewest_so_far, result->time.rounds);
        }
    }
    free(pairs.items);
}

/* A bare srun would give the run one task. */
static void add_launcher(const struct node *allocation, struct text *command)
{
    const char *launcher = node_text(allocation, "launcher");
    const char *nodes = node_text(allocation, "max_nodes");
    const char *ranks = node_text(allocation, "max_ranks");
    if (!launcher || !equal(launcher, "srun"))
        return;
    text_add(command, "srun ");
    if (nodes && ranks)
        text_printf(command, "-N %ld -n %ld ", strtol(nodes, NULL, 10), strtol(ranks, NULL, 10));
}

/* The cases behind the open verdicts must get all the rounds that the advice counts on. The
 * pass budget grows only that far, so that it still spares longer cases. */
static void lift_limits(const struct node *config, const struct wish *wish, struct text *command)
{
    const char *budget = node_text(config, "pass_budget"), *rounds = node_text(config, "rounds");
    const char *stops = node_text(config, "stop_when_clear");
    double budget_s;
    if (budget && parse_seconds(budget, &budget_s, &(struct problem){0}) == 0 && budget_s > 0 &&
        wish->longest_s > budget_s)
        text_printf(command, " --set pass_budget=%.0fs", ceil(wish->longest_s));
    if (stops && equal(stops, "true") && rounds && wish->fewest_so_far < strtol(rounds, NULL, 10))
        text_add(command, " --set stop_when_clear=false");
}

static const char *resume_command(const struct results *run, struct wish wish)
{
    struct text command = {0};
    for (size_t i = 0; i < run->count; i++)
        if (run->items[i].time.rounds > wish.rounds)
            wish.rounds = run->items[i].time.rounds;
    add_launcher(node_find(run->manifest, "allocation"), &command);
    text_add(&command, "bench --resume ");
    text_add_shell_word(&command, run->folder);
    text_printf(&command, " --set rounds=%d", wish.rounds);
    lift_limits(node_find(run->manifest, "config"), &wish, &command);
    return intern_text(&command);
}

struct next_steps find_next_steps(const struct results *run, const struct choices *choices)
{
    struct next_steps steps = {.choices = choices};
    struct strings open = {0};
    struct wish wish = {.fewest_so_far = INT_MAX};
    find_settings(run, &choices->recommendation, &steps);
    /* The folders of tune, shrink and doctor cannot be resumed. */
    if (!run->manifest || node_text(run->manifest, "made_by"))
        return steps;
    for (const struct ranking *each = choices->rankings; each < choices->rankings + choices->count;
         each++) {
        if (each->verdict.rounds_advised && is_decisive(choices, each)) {
            strings_add(&open, axes_name(&each->question.axes));
            add_wish(each, &wish);
        }
    }
    if (wish.rounds) {
        steps.command = resume_command(run, wish);
        steps.command_is_for = join_words(&open, "and", MOST_AXES);
    }
    return steps;
}

/* Lines for the shell are never wrapped or indented, so that they can be pasted. */
void next_steps_print(const struct next_steps *steps, FILE *out)
{
    const char *check = steps->choices->recommendation.safety.sentence;
    if (steps->settings) {
        fputs("\n", out);
        if (check)
            print_wrapped(out, "%s", check);
        print_wrapped(out, "For your job script%s:", steps->proviso);
        for (const char *line = steps->settings; *line; line += strcspn(line, "\n") + 1)
            print_line(out, "%.*s", (int)strcspn(line, "\n"), line);
    }
    if (steps->command) {
        fputs("\n", out);
        print_wrapped(out, "To decide %s, measure longer:", steps->command_is_for);
        print_line(out, "%s", steps->command);
    }
}

void next_steps_add_members(const struct next_steps *steps, struct text *json)
{
    json_text(json, "settings", steps->settings);
    json_integer(json, "settings_failures", (int64_t)steps->failures);
    safety_add_member(steps->settings ? &steps->choices->recommendation.safety : NULL, json);
    json_text(json, "command", steps->command);
}

const char *next_steps_script(const struct next_steps *steps)
{
    const struct choices *choices = steps->choices;
    struct text script = {0};
    add_comment(&script, steps->settings
                             ? intern_format("The settings that bench measured to be best%s.",
                                             steps->proviso)
                             : "bench found no setting to recommend that a job script can make.");
    text_add(&script, steps->settings ? steps->settings : "");
    if (steps->settings && choices->recommendation.safety.sentence)
        add_comment(&script, choices->recommendation.safety.sentence);
    for (const struct ranking *each = choices->rankings; each < choices->rankings + choices->count;
         each++)
        if (question_kinds(&each->question) & ON_CHOICE)
            add_comment(&script, intern_format("%s: %s", axes_name(&each->question.axes),
                                               verdict_text(&each->verdict)));
    return intern_text(&script);
}
