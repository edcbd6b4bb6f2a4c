#include "bench/verdict/compare/gate.h"

#include "bench/case/table/json.h"
#include "bench/case/table/table.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool gates_given(const struct gates *gates)
{
    return gates->slower > 0 || gates->floor_mib_s > 0 || gates->unclear;
}

const char *gate_name(enum gate gate)
{
    static const char *const names[GATE_COUNT] = {
        "", "pass", "cannot tell", "regression", "new failure", "new skip", "below", "failure"};
    return names[gate];
}

enum gate gate_of_status(const struct result *before, const struct result *now)
{
    if (fails_worse(now, before))
        return GATE_NEW_FAILURE;
    if (status_is_skip(now->status) && before && before->status == STATUS_OK)
        return GATE_NEW_SKIP;
    return now->status == STATUS_CORRUPT ? GATE_FAILURE : GATE_NONE;
}

void checks_add_named(struct checks *checks, const char *kind, const char *name, enum gate gate,
                      const char *message)
{
    *APPEND(checks->items, checks->count) =
        (struct check){intern(kind), intern(name), intern(message), .gate = gate};
}

void checks_add(struct checks *checks, const char *kind, const struct result *result,
                enum gate gate, const char *message)
{
    const char *values = describe_values(result->values, changed_params(result->values));
    checks_add_named(checks, kind, intern_format("%s %s", result->id, values), gate, message);
    checks->items[checks->count - 1].case_id = intern(result->id);
}

static void check_floor(struct checks *checks, const struct result *result, double floor)
{
    double mib_s = result_mib_s(result);
    double least = mib_s * result->time.typical_s / result->time.high_s;
    if (status_is_skip(result->status) || result_has_failed(result))
        checks_add(checks, "below", result, result_has_failed(result) ? GATE_FAILURE : GATE_NONE,
                   result_outcome(result));
    else if (isnan(mib_s))
        checks_add(checks, "below", result, GATE_NONE, "it moves no bytes");
    else
        checks_add(checks, "below", result,
                   mib_s < floor    ? GATE_BELOW
                   : least >= floor ? GATE_PASS
                                    : GATE_CANNOT_TELL,
                   intern_format("%.4g MiB/s (%s), against a floor of %g MiB/s", mib_s,
                                 isnan(least) ? "too few rounds for an interval"
                                              : intern_format("at least %.4g", least),
                                 floor));
}

void checks_add_floor(struct checks *checks, const struct result_list *cases,
                      const struct gates *gates)
{
    bool judged = gates->floor_mib_s == 0;
    for (size_t i = 0; gates->floor_mib_s > 0 && i < cases->count; i++) {
        check_floor(checks, cases->items[i], gates->floor_mib_s);
        judged |= checks->items[checks->count - 1].gate != GATE_NONE;
    }
    if (!judged)
        checks_add_named(checks, "below", "the run", GATE_FAILURE, "no case has a bandwidth");
}

void checks_add_statuses(struct checks *checks, const struct result_list *cases)
{
    for (size_t i = 0; i < cases->count; i++) {
        const struct result *result = cases->items[i];
        enum gate unless_failed = status_is_skip(result->status) ? GATE_NONE : GATE_PASS;
        checks_add(checks, "status", result,
                   result_has_failed(result) ? GATE_FAILURE : unless_failed,
                   result_outcome(result));
    }
}

void checks_add_wrong_data(struct checks *checks, const struct result_list *cases)
{
    struct map tripped = {0};
    for (size_t i = 0; i < checks->count; i++)
        if (checks->items[i].case_id && checks->items[i].gate > GATE_CANNOT_TELL)
            map_add(&tripped, checks->items[i].case_id, i);
    for (size_t i = 0; i < cases->count; i++)
        if (cases->items[i]->status == STATUS_CORRUPT &&
            !map_find(&tripped, cases->items[i]->id, &(size_t){0}))
            checks_add(checks, "slower", cases->items[i], GATE_FAILURE,
                       result_outcome(cases->items[i]));
    map_free(&tripped);
}

bool has_lost_lustre(const struct result *old, const struct result_list *new_cases)
{
    bool target_is_there = false;
    if (old->status != STATUS_OK || !*old->values[PARAM_TARGET] || !equal(old->fs_type, "lustre"))
        return false;
    for (size_t i = 0; i < new_cases->count; i++) {
        const struct result *now = new_cases->items[i];
        if (now->values[PARAM_TARGET] != old->values[PARAM_TARGET])
            continue;
        if (*now->values[PARAM_STRIPE_COUNT] || equal(now->fs_type, "lustre"))
            return false;
        target_is_there = true;
    }
    return target_is_there;
}

void checks_add_lost_lustre(struct checks *checks, const struct result *old)
{
    checks_add(checks, "slower", old, GATE_NEW_SKIP,
               intern_format("the target %s is no longer on Lustre", old->values[PARAM_TARGET]));
}

void checks_free(struct checks *checks)
{
    free(checks->items);
    *checks = (struct checks){0};
}

static bool fails(const struct gates *gates, enum gate gate)
{
    return gate > GATE_CANNOT_TELL || (gate == GATE_CANNOT_TELL && gates->unclear);
}

bool gate_trips(const struct gates *gates, const struct checks *checks)
{
    for (size_t i = 0; gates_given(gates) && i < checks->count; i++)
        if (fails(gates, checks->items[i].gate))
            return true;
    return false;
}

static const char *describe_trips(const struct gates *gates, const size_t counts[GATE_COUNT])
{
    struct strings causes = {0};
    for (int gate = GATE_REGRESSION; gate < GATE_COUNT; gate++) {
        size_t count = counts[gate];
        if (count && gate == GATE_REGRESSION)
            strings_printf(&causes, "%zu regression%s beyond %g%%", count, plural(count),
                           100 * gates->slower);
        else if (count && gate == GATE_NEW_SKIP)
            strings_printf(&causes, "%zu case%s ok before and skipped now", count, plural(count));
        else if (count && gate == GATE_BELOW)
            strings_printf(&causes, "%zu case%s below %g MiB/s", count, plural(count),
                           gates->floor_mib_s);
        else if (count)
            strings_printf(&causes, "%zu %s%s", count, gate_name(gate), plural(count));
    }
    if (gates->unclear && counts[GATE_CANNOT_TELL])
        strings_printf(&causes, "%zu unclear result%s", counts[GATE_CANNOT_TELL],
                       plural(counts[GATE_CANNOT_TELL]));
    return join_words(&causes, "and", GATE_COUNT);
}

/* "over 10% slower or below 500 MiB/s", or "". */
static const char *describe_limits(const struct gates *gates)
{
    struct strings limits = {0};
    if (gates->slower > 0)
        strings_printf(&limits, "over %g%% slower", 100 * gates->slower);
    if (gates->floor_mib_s > 0)
        strings_printf(&limits, "below %g MiB/s", gates->floor_mib_s);
    return join_words(&limits, "or", 2);
}

const char *gate_sentence(const struct gates *gates, const struct checks *checks)
{
    size_t counts[GATE_COUNT] = {0};
    for (size_t i = 0; i < checks->count; i++)
        counts[checks->items[i].gate]++;
    const char *limits = describe_limits(gates);
    if (gate_trips(gates, checks))
        return intern_format("The gate fails: %s.", describe_trips(gates, counts));
    if (counts[GATE_CANNOT_TELL])
        return intern_format(
            "The gate found no regression, but the runs are too short or too noisy to tell: %zu of "
            "%zu may be %s. %s",
            counts[GATE_CANNOT_TELL], counts[GATE_CANNOT_TELL] + counts[GATE_PASS], limits,
            checks->way_to_tell ? checks->way_to_tell : "Add rounds, or loosen the limit.");
    if (!counts[GATE_PASS])
        return "The gate had nothing to judge.";
    const char *unjudged =
        counts[GATE_NONE] ? intern_format(" It could not judge %zu more.", counts[GATE_NONE]) : "";
    if (!*limits)
        return intern_format("The gate passes: every verdict is clear.%s", unjudged);
    return intern_format("The gate passes: no case is %s, and none %sfails.%s", limits,
                         gates->floor_mib_s > 0 ? "" : "newly ", unjudged);
}

void checks_add_json(const struct gates *gates, const struct checks *checks, struct text *json,
                     const char *key)
{
    if (!gates_given(gates)) {
        json_text(json, key, NULL);
        return;
    }
    json_open(json, key, "{");
    json_flag(json, "tripped", gate_trips(gates, checks));
    json_text(json, "text", gate_sentence(gates, checks));
    json_open(json, "checks", "[");
    for (size_t i = 0; i < checks->count; i++) {
        const struct check *check = &checks->items[i];
        json_open(json, NULL, "{");
        json_text(json, "kind", check->kind);
        json_text(json, "name", check->name);
        json_text(json, "gate", gate_name(check->gate));
        json_text(json, "message", check->message);
        json_close(json, "}");
    }
    json_close(json, "]");
    json_close(json, "}");
}

/* XML cannot hold control characters or broken UTF-8, even escaped. */
static void add_attribute(struct text *xml, const char *name, const char *value)
{
    struct text printable = {0};
    text_add_printable(&printable, value);
    text_printf(xml, " %s=\"", name);
    for (const char *at = text_string(&printable); *at; at++) {
        if (strchr("&<>\"", *at))
            text_printf(xml, "&#%d;", *at);
        else
            text_add_bytes(xml, at, 1);
    }
    text_add(xml, "\"");
    text_free(&printable);
}

static void add_test_case(struct text *xml, const char *suite, const struct check *check,
                          const char *outcome)
{
    text_add(xml, "    <testcase");
    add_attribute(xml, "classname", intern_format("%s.%s", suite, check->kind));
    add_attribute(xml, "name", check->name);
    if (outcome) {
        text_printf(xml, ">\n      <%s", outcome);
        add_attribute(xml, "message",
                      intern_format("%s%s%s", gate_name(check->gate), check->gate ? ": " : "",
                                    check->message));
    }
    text_add(xml, outcome ? "/>\n    </testcase>\n" : "/>\n");
}

int checks_write_junit(const struct gates *gates, const struct checks *checks, const char *suite,
                       struct problem *problem)
{
    struct text tests = {0}, xml = {0};
    size_t failures = 0, skipped = 0;
    for (size_t i = 0; i < checks->count; i++) {
        const struct check *check = &checks->items[i];
        bool failed = fails(gates, check->gate), open = !failed && check->gate != GATE_PASS;
        failures += failed;
        skipped += open;
        add_test_case(&tests, suite, check, failed ? "failure" : open ? "skipped" : NULL);
    }
    text_add(&xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite");
    add_attribute(&xml, "name", suite);
    text_printf(&xml, " tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n%s",
                checks->count, failures, skipped, text_string(&tests));
    text_add(&xml, "  </testsuite>\n</testsuites>\n");
    int result = replace_file(gates->junit, &xml, problem);
    text_free(&tests);
    text_free(&xml);
    return result;
}
