#include "bench/verdict/compare/wording.h"

#include "bench/case/table/table.h"
#include "kernels/base/map.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static const struct {
    const char *name, *opening;
} decisions[] = {
    [DECISION_USE] = {"use", "use"},
    [DECISION_KEEP] = {"keep", "keep the default"},
    [DECISION_EITHER] = {"either", "either will do"},
    [DECISION_TRADE] = {"trade", "it is a trade"},
    [DECISION_DEPENDS] = {"depends", "there is no one winner"},
    [DECISION_CANNOT_TELL] = {"cannot tell", "cannot tell"},
    [DECISION_WITHHELD] = {"withheld", "no advice"},
    [DECISION_FIGURE] = {"figure", ""},
    [DECISION_FASTER] = {"faster", "the new run is faster"},
    [DECISION_SLOWER] = {"slower", "the new run is slower"},
    [DECISION_SAME] = {"same", "the new run is as fast as before"},
};

const char *decision_name(enum decision decision)
{
    return decisions[decision].name;
}

struct label format_factor(double factor)
{
    struct label label = {""};
    if (!isnan(factor))
        snprintf(label.text, sizeof label.text,
                 factor < 0.1  ? "%.2g"
                 : factor < 10 ? "%.2f"
                               : "%.1f",
                 factor);
    return label;
}

const char *format_interval(const struct contrast *contrast)
{
    if (isnan(contrast->low))
        return "";
    return intern_format("%s to %s", format_factor(contrast->low).text,
                         format_factor(contrast->high).text);
}

void export_contrast(struct export *export, const struct contrast *contrast)
{
    export_number(export, "speedup", contrast->speedup);
    export_number(export, "speedup_lo", contrast->low);
    export_number(export, "speedup_hi", contrast->high);
}

static const char *capitalised(const char *clause)
{
    return *clause ? intern_format("%c%s", toupper((unsigned char)*clause), clause + 1) : "";
}

/* "romio is 1.84 times as fast as ompio (95% interval 1.52 to 2.21, 24 scenarios)" */
static const char *speed_clause(const struct verdict *verdict, const char *leader)
{
    bool behind = verdict->contrast.verdict == VERDICT_SLOWER && verdict->rival_is_barred;
    struct contrast contrast = behind ? contrast_reversed(verdict->contrast) : verdict->contrast;
    const char *first = behind ? verdict->rival : leader;
    const char *second = behind ? verdict->leader : verdict->rival;
    const char *interval = format_interval(&contrast);
    const char *extent =
        verdict->scenarios > 1 ? intern_format(", %zu scenarios", verdict->scenarios) : "";
    bool unclear = contrast.verdict == VERDICT_UNCLEAR && *interval;
    const char *times = intern_format(verdict->sizes_differ ? "has %s times the bandwidth of"
                                                            : "is %s times as fast as",
                                      unclear ? interval : format_factor(contrast.speedup).text);
    if (!*interval)
        return intern_format("%s %s %s so far", first, times, second);
    return intern_format("%s %s %s (95%% interval%s%s%s)", first,
                         contrast.verdict == VERDICT_SAME ? "is within 5% of" : times, second,
                         unclear ? "" : " ", unclear ? "" : interval, extent);
}

const char *failure_clause(const char *failing, size_t failures, size_t corrupt, const char *spared)
{
    if (corrupt >= failures)
        return intern_format("%s gave wrong data in %zu case%s where %s did not", failing, corrupt,
                             plural(corrupt), spared);
    return intern_format("%s failed in %zu case%s where %s worked%s", failing, failures,
                         plural(failures), spared,
                         corrupt ? intern_format(", %zu with wrong data", corrupt) : "");
}

/* One that only says what a value brings with it. Several of those share a sentence. */
static bool is_plain(const struct caveat *caveat)
{
    return caveat->subject && !(caveat->lead.speedup > 0) &&
           caveat_kinds[caveat->id].severity != SEVERITY_VOID;
}

/* The values of which the same is to be said: "zlib or zstd". NULL if they are both sides. */
static const char *subjects_of(const struct verdict *verdict, const struct caveat *caveat)
{
    const char *clause = caveat_clause(caveat->id, caveat->detail);
    struct strings subjects = {0};
    for (const struct caveat *each = verdict->caveats;
         each < verdict->caveats + verdict->caveat_count; each++)
        if (is_plain(each) && caveat_clause(each->id, each->detail) == clause)
            strings_add_once(&subjects, each->subject);
    bool both = subjects.count == 2 && !verdict->beaten &&
                strings_contain(&subjects, verdict->leader) &&
                strings_contain(&subjects, verdict->rival);
    const char *names = join_words(&subjects, "or", MOST_CAVEATS);
    return both ? NULL : names;
}

static const char *plain_text(const struct verdict *verdict, const struct caveat *caveat)
{
    const char *subjects = subjects_of(verdict, caveat);
    if (!subjects)
        return intern_format("%s.", capitalised(caveat_clause(caveat->id, caveat->detail)));
    struct strings clauses = {0};
    for (const struct caveat *each = verdict->caveats;
         each < verdict->caveats + verdict->caveat_count; each++)
        if (is_plain(each) && subjects_of(verdict, each) == subjects)
            strings_add_once(&clauses, caveat_clause(each->id, each->detail));
    return intern_format("With %s, %s.", subjects, join_all(&clauses, "; and "));
}

static const char *caveat_text(const struct verdict *verdict, const struct caveat *caveat)
{
    const char *clause = caveat_clause(caveat->id, caveat->detail);
    struct label lead = format_factor(caveat->lead.speedup);
    bool voids = caveat_kinds[caveat->id].severity == SEVERITY_VOID;
    if (caveat->left_out && voids)
        return intern_format("Left out: %zu scenario%s with settings that are not advised.",
                             caveat->left_out, plural(caveat->left_out));
    if (caveat->left_out)
        return intern_format("Left out: %zu scenario%s where %s. There, %s is %s times as fast.",
                             caveat->left_out, plural(caveat->left_out), clause, verdict->leader,
                             lead.text);
    if (caveat->lead.speedup > 0)
        return intern_format("%s is %s times as fast as %s (95%% interval %s), but %s%s.",
                             caveat->subject, lead.text, verdict->leader,
                             format_interval(&caveat->lead), voids ? "is not advised: " : "",
                             clause);
    if (is_plain(caveat))
        return plain_text(verdict, caveat);
    if (caveat->subject)
        return intern_format("%s is not advised: %s.", caveat->subject, clause);
    return intern_format("%s%s.", voids ? "These settings are not advised: " : "",
                         voids ? clause : capitalised(clause));
}

/* Whether a caveat gives the rival's lead, so that the opening need not. */
static bool tells_rivals_lead(const struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->caveat_count; i++)
        if (verdict->caveats[i].subject == verdict->rival && verdict->caveats[i].lead.speedup > 0)
            return true;
    return false;
}

static void add_opening(const struct verdict *verdict, struct text *prose)
{
    const char *action = decisions[verdict->decision].opening, *reason = NULL;
    bool uses = verdict->decision == DECISION_USE;
    bool by_failures = verdict->failing && verdict->rival_is_barred;
    bool gives_speed = verdict->scenarios && !tells_rivals_lead(verdict);
    const char *failed = verdict->failing ? failure_clause(verdict->failing, verdict->failures,
                                                           verdict->corrupt, verdict->leader)
                                          : NULL;
    if (uses)
        action = intern_format("use %s%s%s", verdict->leader, verdict->tied ? " or " : "",
                               verdict->tied ? verdict->rival : "");
    if (by_failures)
        reason = failed;
    else if (gives_speed)
        reason =
            speed_clause(verdict, (uses && !verdict->tied) || verdict->decision >= DECISION_FASTER
                                      ? "it"
                                      : verdict->leader);
    else if (verdict->decision == DECISION_CANNOT_TELL && verdict->rival)
        reason = intern_format("no scenario worked with both %s and %s", verdict->leader,
                               verdict->rival);
    if (verdict->given)
        text_printf(prose, "With %s, ", verdict->given);
    text_printf(prose, "%s%s%s.", verdict->given ? action : capitalised(action),
                *action && reason ? ": " : "", reason ? reason : "");
    if (by_failures && gives_speed)
        add_sentence(prose, "Where both work, %s.", speed_clause(verdict, verdict->leader));
    if (verdict->failing && !by_failures)
        add_sentence(prose, "Beware: %s.", failed);
}

const char *verdict_text(const struct verdict *verdict)
{
    struct text prose = {0};
    bool ahead = verdict->contrast.verdict == VERDICT_FASTER;
    add_opening(verdict, &prose);
    if (verdict->decision == DECISION_KEEP && ahead)
        add_sentence(&prose, "A change is advised only for a sure gain of %.0f%%.",
                     100 * (GAIN_THAT_MATTERS - 1));
    if (verdict->rounds_advised && verdict->margin_then > 0)
        add_sentence(&prose, "%d rounds would tell to within %.0f%%.", verdict->rounds_advised,
                     100 * (verdict->margin_then - 1));
    else if (verdict->rounds_advised)
        add_sentence(&prose, "About %d rounds %s settle it.", verdict->rounds_advised,
                     isnan(verdict->contrast.low) ? "may" : "would");
    if (verdict->decision == DECISION_USE && ahead && verdict->scenarios > 1 &&
        !verdict_find(verdict, CAVEAT_EXCEPTION) && !verdict_find(verdict, CAVEAT_DEPENDS))
        add_sentence(&prose, "It was not clearly slower in any of them.");
    if (verdict->beaten)
        add_sentence(&prose, "Slower: %s, by up to %s times.", verdict->beaten,
                     format_factor(verdict->largest_lead).text);
    for (size_t i = 0; i < verdict->caveat_count; i++) {
        const char *sentence = caveat_text(verdict, &verdict->caveats[i]);
        if (!strstr(text_string(&prose), sentence))
            add_sentence(&prose, "%s", sentence);
    }
    return intern_text(&prose);
}

void verdict_add_members(const struct verdict *verdict, struct text *json)
{
    json_text(json, "decision", decision_name(verdict->decision));
    json_text(json, "given", verdict->given);
    json_number(json, "speedup", verdict->contrast.speedup);
    json_number(json, "speedup_lo", verdict->contrast.low);
    json_number(json, "speedup_hi", verdict->contrast.high);
    json_text(json, "verdict", verdict_name(verdict->contrast.verdict));
    json_number(json, "rounds_advised",
                verdict->rounds_advised ? (double)verdict->rounds_advised : NAN);
    json_text(json, "failing", verdict->failing);
    json_open(json, "caveats", "[");
    for (const struct caveat *caveat = verdict->caveats;
         caveat < verdict->caveats + verdict->caveat_count; caveat++) {
        json_open(json, NULL, "{");
        json_text(json, "tag", caveat_kinds[caveat->id].tag);
        json_text(json, "severity", severity_name(caveat_kinds[caveat->id].severity));
        json_text(json, "subject", caveat->subject);
        json_integer(json, "left_out", (int64_t)caveat->left_out);
        json_text(json, "text", caveat_text(verdict, caveat));
        json_close(json, "}");
    }
    json_close(json, "]");
    json_text(json, "advice", verdict_text(verdict));
}
