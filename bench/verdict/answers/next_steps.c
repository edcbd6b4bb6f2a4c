#include "bench/verdict/answers/next_steps.h"

#include "bench/case/mpi/job_script.h"
#include "bench/case/params/case.h"
#include "bench/case/table/json.h"
#include "bench/case/table/table.h"
#include "bench/verdict/compare/caveats.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"
#include "kernels/base/warning.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Keeps the cases that ran with the leader's values, or to which an axis does not apply. Leaves
 * the list alone, and returns false, if none of them worked with all that apply to the leader. */
static bool narrow_to_leader(const struct ranking *ranking, struct result_list *cases)
{
    const struct axes *axes = &ranking->request.axes;
    const char *const *best = ranking->rows[0].cases.items[0]->values;
    struct result_list kept = {0};
    bool worked = false;
    for (size_t i = 0; i < cases->count; i++) {
        bool equals = true, fits = true;
        for (size_t j = 0; j < axes->count; j++) {
            struct case_axis axis = axes->items[j];
            const char *value = axis_value(axis, cases->items[i]->values);
            equals &= value == axis_value(axis, best);
            fits &= value == axis_value(axis, best) || (!*value && !empty_is_a_value(axis.param));
        }
        worked |= equals && cases->items[i]->status == STATUS_OK;
        if (fits)
            result_list_add(&kept, cases->items[i]);
    }
    result_list_free(worked ? cases : &kept);
    if (worked)
        *cases = kept;
    return worked;
}

/* The value that the working cases share, where it applies; else "". */
static const char *common_value(const struct result_list *cases, enum param_id id)
{
    const char *common = NULL;
    for (size_t i = 0; i < cases->count; i++) {
        const struct result *result = cases->items[i];
        if (result->status != STATUS_OK || (!*result->values[id] && !empty_is_a_value(id)))
            continue;
        if (common && common != result->values[id])
            return "";
        common = result->values[id];
    }
    return common ? common : "";
}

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

static const char *shell_lines(const char *const values[PARAM_COUNT],
                               const struct result_list *cases, const struct node *manifest)
{
    struct strings lines = {0};
    struct text script = {0};
    const char *shown[PARAM_COUNT];
    memcpy(shown, values, sizeof shown);
    job_script_complete_striping(shown, common_fact(cases, METRIC_STRIPE_COUNT),
                                 common_fact(cases, METRIC_STRIPE_SIZE));
    job_script_lines(shown, common_fact(cases, METRIC_IO), manifest, NULL, &lines);
    for (size_t i = 0; i < lines.count; i++)
        text_printf(&script, "%s\n", lines.items[i]);
    strings_free(&lines);
    return intern_text(&script);
}

static bool any_ignored(const struct result_list *cases, enum param_id id)
{
    for (size_t i = 0; i < cases->count; i++)
        if (value_may_be_ignored(cases->items[i], id))
            return true;
    return false;
}

/* `given` is KEY=VALUE. */
static bool is_set_by_script(const char *given)
{
    int id = param_find(intern_format("%.*s", (int)strcspn(given, "="), given));
    return params[id].flags & PARAM_LAUNCH || id == PARAM_HINTS;
}

static const char *describe_caveat(const struct result_list *cases, size_t failures,
                                   struct strings *conditions)
{
    size_t corrupt = count_status(cases, STATUS_CORRUPT), leaking = count_warned(cases, WARN_LEAK);
    struct strings parts = {0};
    if (conditions->count)
        strings_printf(&parts, "with %s", join_words(conditions, "and", MOST_AXES));
    if (failures)
        strings_printf(&parts, "%zu case%s failed even so%s", failures, plural(failures),
                       corrupt ? intern_format(", %zu with wrong data", corrupt) : "");
    if (leaking)
        strings_printf(&parts, "%zu case%s leaked", leaking, plural(leaking));
    char *joined = strings_join(&parts, "; ");
    const char *caveat = parts.count ? intern_format(" (%s)", joined) : "";
    free(joined);
    strings_free(&parts);
    return caveat;
}

/* The lines also set the tunables that the winners had throughout, since the verdicts hold for
 * those. A mapping's recommended keys stand alone where its other keys vary. */
static void find_settings(const struct results *run, const struct result_list *all,
                          const struct ranking *rankings, size_t count, struct next_steps *steps)
{
    struct result_list cases = {0};
    struct strings conditions = {0};
    const char *values[PARAM_COUNT];
    for (size_t i = 0; i < all->count; i++)
        result_list_add(&cases, all->items[i]);
    for (int id = 0; id < PARAM_COUNT; id++)
        values[id] = "";
    for (const struct ranking *ranking = rankings; ranking < rankings + count; ranking++) {
        const struct axes *axes = &ranking->request.axes;
        bool tunes = params[axes->items[0].param].flags & PARAM_TUNABLE || axes->count > 1;
        if (!ranking->recommended || !tunes || !narrow_to_leader(ranking, &cases))
            continue;
        if (ranking->request.given && !is_set_by_script(ranking->request.given))
            strings_add_once(&conditions, ranking->request.given);
        for (size_t i = 0; i < axes->count; i++) {
            struct case_axis axis = axes->items[i];
            values[axis.param] =
                value_with(axis, values[axis.param],
                           axis_value(axis, ranking->rows[0].cases.items[0]->values));
        }
    }
    if (*shell_lines(values, &cases, run->manifest)) {
        for (int id = 0; id < PARAM_COUNT; id++) {
            const char *common = common_value(&cases, id);
            if (params[id].flags & PARAM_TUNABLE && *common && !any_ignored(&cases, id))
                values[id] = common;
        }
        steps->settings = shell_lines(values, &cases, run->manifest);
        for (size_t i = 0; i < cases.count; i++)
            steps->failures += result_has_failed(cases.items[i]);
        steps->caveat = describe_caveat(&cases, steps->failures, &conditions);
    }
    strings_free(&conditions);
    result_list_free(&cases);
}

/* What the open verdicts ask of a resumed run. */
struct wish {
    int rounds;
    int fewest_so_far;
    double longest_s; /* of the samples behind them */
};

static double sample_seconds(const struct result *result)
{
    return result->time.typical_s * passes_in_sample(result->values);
}

static void add_wish(const struct ranking *ranking, struct wish *wish)
{
    struct pairs pairs = {0};
    if (ranking->rounds_advised > wish->rounds)
        wish->rounds = ranking->rounds_advised;
    /* Whatever its limits, a run has enough rounds for a first verdict. */
    if (isnan(ranking->rival->under_leader.contrast.low))
        return;
    pair_cases(&ranking->rival->cases, &ranking->rows[0].cases,
               &(struct pairing_rule){.axes = ranking->request.axes}, &pairs);
    for (size_t i = 0; i < pairs.count; i++) {
        const struct result *a = pairs.items[i].baseline.result, *b = pairs.items[i].other.result;
        if (a->status != STATUS_OK || b->status != STATUS_OK)
            continue;
        wish->longest_s = fmax(wish->longest_s, fmax(sample_seconds(a), sample_seconds(b)));
        if (a->time.rounds < wish->fewest_so_far)
            wish->fewest_so_far = a->time.rounds;
    }
    pairs_free(&pairs);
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

/* The workloads behind the open verdicts must get all the rounds that the advice counts on. The
 * pass budget grows only that far, so that it still spares longer workloads. */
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

/* More rounds are for the choices, unless the run has none. */
static void find_command(const struct results *run, const struct ranking *rankings, size_t count,
                         struct next_steps *steps)
{
    struct strings open = {0};
    bool has_choices = false;
    struct wish wish = {.fewest_so_far = INT_MAX};
    for (size_t i = 0; i < count; i++)
        has_choices |= !rankings[i].request.describes;
    for (const struct ranking *ranking = rankings; ranking < rankings + count; ranking++) {
        if (!ranking->rounds_advised || (has_choices && ranking->request.describes))
            continue;
        strings_add(&open, axes_name(&ranking->request.axes));
        add_wish(ranking, &wish);
    }
    if (wish.rounds) {
        steps->command = resume_command(run, wish);
        steps->command_is_for = join_words(&open, "and", MOST_AXES);
    }
}

struct next_steps find_next_steps(const struct results *run, const struct result_list *cases,
                                  const struct ranking *rankings, size_t count)
{
    struct next_steps steps = {0};
    find_settings(run, cases, rankings, count, &steps);
    /* The folders of tune, shrink and doctor cannot be resumed. */
    if (run->manifest && !node_text(run->manifest, "made_by"))
        find_command(run, rankings, count, &steps);
    return steps;
}

/* Lines for the shell are never wrapped or indented, so that they can be pasted. */
void next_steps_print(const struct next_steps *steps, FILE *out)
{
    if (steps->settings) {
        struct strings lines = {0};
        strings_split(&lines, steps->settings, '\n');
        fputs("\n", out);
        print_wrapped(out, "For your job script%s:", steps->caveat);
        for (size_t i = 0; i + 1 < lines.count; i++)
            print_line(out, "%s", lines.items[i]);
        strings_free(&lines);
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
    json_text(json, "command", steps->command);
}

void next_steps_add_script(const struct next_steps *steps, struct text *script)
{
    if (steps->settings) {
        /* A value in the caveat must not end the comment. */
        text_add(script, "# The settings that bench measured to be best");
        text_add_printable(script, steps->caveat);
        text_printf(script, ".\n%s", steps->settings);
    } else {
        text_add(script, "# bench found no setting to recommend that a job script can make.\n");
    }
}
