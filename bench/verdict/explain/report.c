#include "bench/verdict/explain/report.h"

#include "bench/case/table/json.h"
#include "bench/case/table/table.h"
#include "bench/verdict/explain/remedies.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOTABLY_SLOWER 1.2
#define LEAST_ANSWERED_SECONDS 0.02
enum { MOST_IN_REPORT = 12, LABEL_WIDTH = 16 };

struct need {
    const struct result *result;
    double lost_s;
};

static int by_need(const void *a, const void *b)
{
    const struct need *left = a, *right = b;
    if (left->lost_s != right->lost_s)
        return left->lost_s < right->lost_s ? 1 : -1;
    return (left->result > right->result) - (left->result < right->result);
}

struct result_list most_in_need(const struct result_list *cases, size_t most)
{
    struct result_list timed = {0}, chosen = {0};
    for (size_t i = 0; i < cases->count; i++)
        if (can_be_explained(cases->items[i]))
            result_list_add(&timed, cases->items[i]);
    struct groups groups = group_by(&timed, PARAM_SET(PARAM_KERNEL, PARAM_TARGET));
    struct need *needs = xcalloc(timed.count + 1, sizeof *needs), *next = needs;
    for (const struct result_list *group = groups.items; group < groups.items + groups.count;
         group++) {
        double best = 0;
        for (size_t i = 0; i < group->count; i++)
            best = fmax(best, result_mib_s(group->items[i]));
        /* The fastest loses a little too, so that the longest of them comes first. */
        for (size_t i = 0; i < group->count; i++)
            *next++ =
                (struct need){group->items[i], group->items[i]->time.typical_s *
                                                   (1.01 - result_mib_s(group->items[i]) / best)};
    }
    qsort(needs, timed.count, sizeof *needs, by_need);
    for (size_t i = 0; i < timed.count && i < most; i++)
        result_list_add(&chosen, needs[i].result);
    free(needs);
    groups_free(&groups);
    result_list_free(&timed);
    return chosen;
}

void explanations_add(struct explanations *all, const struct result *result,
                      const struct evidence *evidence)
{
    *APPEND(all->items, all->count) =
        (struct explanation){result, *evidence, causes_with_remedies(evidence), NULL};
}

/* A difference. */

static const char *io_of(const struct result *result)
{
    const char *used = result->summary.text[METRIC_IO];
    return used && equal(result->values[PARAM_IO], "default") ? used : result->values[PARAM_IO];
}

static const char *describe_difference(const struct explanation *slow, const struct result *partner,
                                       const struct evidence *fast)
{
    static const char *const places[ACTIVITY_COUNT] = {
        "in system calls", "on locks",    "waiting for messages",           "on the exchange",
        "in the codec",    "on metadata", "in the library's own computing", "on the sync"};
    const struct profile *ours = &slow->evidence.profile, *theirs = &fast->profile;
    int most = 0;
    for (int i = 1; i < ACTIVITY_COUNT; i++)
        if (ours->blamed[i] - theirs->blamed[i] > ours->blamed[most] - theirs->blamed[most])
            most = i;
    struct text text = {0};
    const char *place = places[most];
    if (most == ACTIVITY_LIBRARY && !(slow->evidence.probed && fast->probed))
        place = isnan(slow->evidence.figures.number[METRIC_CALL_S] +
                      fast->figures.number[METRIC_CALL_S])
                    ? "in the transfer"
                    : "outside system calls";
    text_printf(&text, "%s takes %.1f times as long as %s", io_of(slow->result),
                result_mib_s(partner) / result_mib_s(slow->result), io_of(partner));
    if (slow->evidence.probed && fast->probed &&
        ours->seconds / slow->evidence.bytes < SAME_WITHIN * theirs->seconds / fast->bytes) {
        text_printf(&text, " in the run, but not under the probes (%s against %s)",
                    format_seconds(ours->seconds).text, format_seconds(theirs->seconds).text);
        return intern_text(&text);
    }
    text_printf(&text, ": it spends %s %s against %s", format_seconds(ours->blamed[most]).text,
                place, format_seconds(theirs->blamed[most]).text);
    const char *our_calls = describe_calls(ours, SIZE_CLASSES);
    const char *their_calls = describe_calls(theirs, SIZE_CLASSES);
    if (sum_classes(ours->calls, 0, SIZE_CLASSES) > 0 && !equal(our_calls, their_calls))
        text_printf(&text, ", and makes %s against %s", our_calls, their_calls);
    if (ours->locks > 2 * theirs->locks)
        text_printf(&text, ", under %.0f locks against %.0f", ours->locks, theirs->locks);
    return intern_text(&text);
}

void explanations_compare(struct explanations *all, const struct results *run, const char *profiles)
{
    struct result_list cases = {0};
    for (size_t i = 0; i < run->count; i++)
        result_list_add(&cases, &run->items[i]);
    all->shown = varying_params(&cases);
    result_list_free(&cases);
    for (struct explanation *each = all->items; each < all->items + all->count; each++) {
        const struct result *partner = io_partner(run, each->result);
        if (!partner || result_mib_s(partner) < NOTABLY_SLOWER * result_mib_s(each->result))
            continue;
        struct evidence fast;
        evidence_load(run, profiles, partner, &fast);
        if (!each->evidence.probed)
            evidence_of_result(run, partner, NULL, &fast);
        for (size_t i = 0; i < all->count; i++)
            if (all->items[i].result == partner)
                fast = all->items[i].evidence;
        each->difference = describe_difference(each, partner, &fast);
    }
}

void explanations_load(const struct results *run, const struct result_list *cases,
                       struct explanations *all)
{
    struct result_list ranked = most_in_need(cases, SIZE_MAX);
    for (size_t i = 0; i < ranked.count && all->count < MOST_IN_REPORT; i++) {
        struct evidence evidence;
        char *path = xformat("%s/%s.yaml", profile_folder(run), ranked.items[i]->id);
        if (access(path, F_OK) == 0) {
            evidence_load(run, profile_folder(run), ranked.items[i], &evidence);
            if (evidence.probed)
                explanations_add(all, ranked.items[i], &evidence);
        }
        free(path);
    }
    result_list_free(&ranked);
    if (all->count)
        explanations_compare(all, run, profile_folder(run));
}

/* The slowest of several is named by what sets it apart. */
const char *describe_leading_cause(const struct results *run, const struct result_list *cases)
{
    struct result_list first = most_in_need(cases, 1);
    const struct result *result = first.count ? first.items[0] : NULL;
    result_list_free(&first);
    if (!result || result->time.typical_s < LEAST_ANSWERED_SECONDS)
        return NULL;
    struct evidence evidence;
    evidence_load(run, profile_folder(run), result, &evidence);
    struct causes causes = causes_with_remedies(&evidence);
    if (!causes.count || causes.items[0].tag == CAUSE_AT_THE_LIMIT)
        return NULL;
    const struct cause *cause = &causes.items[0];
    const char *values = describe_values(
        result->values, params_common(varying_params(cases), changed_params(result->values)));
    const char *gist = cause_name(cause->tag);
    if (cause->tag == CAUSE_SMALL_CALLS)
        gist = intern_format("small calls (%s)", describe_calls(&evidence.profile, SIZE_CLASSES));
    else if (cause->tag == CAUSE_STRAGGLER)
        gist = intern_format("a straggler (rank %.0f)", evidence.profile.busiest_rank);
    else if (cause->tag == CAUSE_LIBRARY_CPU && !evidence.probed)
        gist = "library cpu or exchange";
    return intern_format("%s%s: %s, %.0f%% of the time. `bench explain` says more.",
                         *values ? "With " : "The leading cause", values, gist, 100 * cause->share);
}

/* Prose. */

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

static const char *describe_trial(const struct remedy *remedy)
{
    const struct contrast *gain = &remedy->gain;
    if (remedy->failure)
        return intern_format("not measured: %s", remedy->failure);
    if (isnan(gain->low))
        return intern_format("not confirmed: %.2f times as fast, in too few rounds", gain->speedup);
    return intern_format("%s: %.*f times as fast (95%% interval %.2f to %.2f, %d rounds)",
                         gain->verdict == VERDICT_FASTER ? "confirmed" : "no gain",
                         gain->speedup < 10 ? 2 : 1, gain->speedup, gain->low, gain->high,
                         remedy->rounds);
}

static void print_remedy(const struct remedy *remedy, FILE *out)
{
    struct strings words = {0};
    struct text flags = {0};
    strings_split(&words, remedy->settings, ' ');
    for (size_t i = 0; i < words.count; i++) {
        text_add(&flags, i ? " --set " : "--set ");
        text_add_shell_word(&flags, words.items[i]);
    }
    print_line(out, "%*s%s", LABEL_WIDTH, "", text_string(&flags));
    if (remedy->tried)
        print_wrapped(out, "%*s%s", LABEL_WIDTH + 2, "", describe_trial(remedy));
    text_free(&flags);
    strings_free(&words);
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
    if (evidence->probed && result->time.typical_s / bytes > 2 * probed_s / evidence->bytes)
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
    for (int i = 0; i < each->causes.count; i++) {
        const struct cause *cause = &each->causes.items[i];
        print_labelled(out, cause_name(cause->tag), LABEL_WIDTH, cause->evidence);
        for (int j = 0; j < cause->remedy_count; j++)
            print_remedy(&cause->remedies[j], out);
    }
}

void explanations_print(const struct explanations *all, FILE *out)
{
    for (size_t i = 0; i < all->count; i++) {
        fputs(i ? "\n" : "", out);
        print_explanation(all, &all->items[i], out);
    }
}

/* For programs. */

static const char *verdict_of(const struct remedy *remedy)
{
    return !remedy->tried ? NULL : verdict_name(remedy->gain.verdict);
}

static void export_remedy(struct export *export, const struct remedy *remedy)
{
    bool measured = remedy->tried && !remedy->failure;
    export_text(export, "remedy", remedy->settings ? remedy->settings : "");
    export_number(export, "speedup", measured ? remedy->gain.speedup : NAN);
    export_number(export, "speedup_lo", measured ? remedy->gain.low : NAN);
    export_number(export, "speedup_hi", measured ? remedy->gain.high : NAN);
    export_text(export, "verdict", verdict_of(remedy));
}

/* The confirmed one with the largest gain, or else the first. */
static const struct remedy *best_remedy(const struct cause *cause)
{
    const struct remedy *best = NULL;
    for (const struct remedy *each = cause->remedies; each < cause->remedies + cause->remedy_count;
         each++)
        if (each->tried && each->gain.verdict == VERDICT_FASTER &&
            (!best || each->gain.speedup > best->gain.speedup))
            best = each;
    return best ? best : cause->remedies;
}

static void export_findings(const struct explanations *all, struct export *export)
{
    for (const struct explanation *each = all->items; each < all->items + all->count; each++) {
        for (int i = 0; i < each->causes.count || i == 0; i++) {
            const struct cause *cause = &each->causes.items[i];
            bool found = each->causes.count;
            export_text(export, "case", each->result->id);
            export_text(export, "finding", found ? cause_name(cause->tag) : "");
            export_number(export, "share", found ? round(1e4 * cause->share) / 1e4 : NAN);
            export_text(export, "evidence", found ? cause->evidence : each->causes.doubt);
            export_remedy(export, best_remedy(cause));
            export_text(export, "basis", each->evidence.probed ? "probes" : "counts");
            export_text(export, "difference", each->difference);
            export_end_row(export);
        }
    }
}

void explanations_add_csv(const struct explanations *all, struct text *csv)
{
    export_findings(all, &(struct export){.out = csv});
}

static void add_profile(const struct profile *profile, struct text *json)
{
    json_open(json, "time", "{");
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
        json_number(json, activity_names[activity], profile->spent[activity]);
    json_close(json, "}");
    json_open(json, "calls", "[");
    for (int class = 0; class < SIZE_CLASSES; class ++) {
        if (profile->calls[class] <= 0)
            continue;
        json_open(json, NULL, "{");
        json_integer(json, "from_bytes", INT64_C(1) << class);
        json_number(json, "calls", profile->calls[class]);
        json_number(json, "bytes", profile->call_bytes[class]);
        json_number(json, "seconds", profile->call_s[class]);
        json_close(json, "}");
    }
    json_close(json, "]");
    json_open(json, "timeline", "[");
    for (size_t row = 0; row < strlen(profile->timeline) / TIMELINE_STEPS; row++) {
        json_open(json, NULL, "{");
        json_number(json, "rank", profile->timeline_ranks[row]);
        json_text(json, "steps",
                  intern_format("%.*s", TIMELINE_STEPS, profile->timeline + row * TIMELINE_STEPS));
        json_close(json, "}");
    }
    json_close(json, "]");
}

static void add_findings(const struct causes *causes, struct text *json)
{
    json_open(json, "findings", "[");
    for (const struct cause *cause = causes->items; cause < causes->items + causes->count;
         cause++) {
        struct export remedies = {.out = json, .json = true};
        json_open(json, NULL, "{");
        json_text(json, "finding", cause_name(cause->tag));
        json_number(json, "share", cause->share);
        json_text(json, "evidence", cause->evidence);
        json_open(json, "remedies", "[");
        for (int i = 0; i < cause->remedy_count; i++) {
            export_remedy(&remedies, &cause->remedies[i]);
            export_end_row(&remedies);
        }
        json_close(json, "]");
        json_close(json, "}");
    }
    json_close(json, "]");
}

void explanations_add_json(const struct explanations *all, struct text *json, const char *key)
{
    json_open(json, key, "{");
    json_integer(json, "format", 1);
    json_open(json, "rows", "[");
    export_findings(all, &(struct export){.out = json, .json = true});
    json_close(json, "]");
    json_open(json, "cases", "[");
    for (const struct explanation *each = all->items; each < all->items + all->count; each++) {
        const struct evidence *evidence = &each->evidence;
        json_open(json, NULL, "{");
        json_text(json, "case", each->result->id);
        json_text(json, "basis", evidence->probed ? "probes" : "counts");
        json_number(json, "pass_s", evidence->profile.seconds);
        json_number(json, "baseline_s", evidence->has_baseline ? evidence->baseline.seconds : NAN);
        json_text(json, "difference", each->difference);
        add_profile(&evidence->profile, json);
        add_findings(&each->causes, json);
        json_close(json, "}");
    }
    json_close(json, "]");
    json_close(json, "}");
}
