/* Explanations as CSV and as JSON, which the report is drawn from too. */
#include "bench/verdict/explain/explanation.h"

#include "bench/case/table/json.h"
#include "bench/verdict/compare/wording.h"
#include "kernels/base/map.h"

#include <math.h>
#include <string.h>

static void export_gain(struct export *export, const struct prescription *each)
{
    export_text(export, "remedy", each ? each->remedy.settings : "");
    export_contrast(export,
                    each ? &each->gain : &(struct contrast){NAN, NAN, NAN, .detectable = NAN});
    export_text(export, "verdict", each && each->trial ? verdict_name(each->gain.verdict) : NULL);
}

static void export_terms(struct export *export, const struct prescription *each)
{
    export_text(export, "applied_by", each ? applier_name(each->remedy.applied_by) : NULL);
    export_text(export, "action", each ? each->remedy.action : NULL);
    export_text(export, "gives_up", each ? each->remedy.gives_up : NULL);
    export_text(export, "clearance", each ? clearance_name(each->clearance) : NULL);
    export_text(export, "check", each ? each->check : NULL);
    export_text(export, "decision", each && each->trial ? decision_name(each->decision) : NULL);
    export_text(export, "text", each ? each->trial : NULL);
}

/* Of those on offer, the confirmed one with the largest gain, or else the first. May be NULL. */
static const struct prescription *best_remedy(const struct prescriptions *all)
{
    const struct prescription *first = NULL, *best = NULL;
    for (const struct prescription *each = all->items; each < all->items + all->count; each++) {
        if (each->clearance == CLEARANCE_REFUSED)
            continue;
        first = first ? first : each;
        if (each->trial && each->decision == DECISION_USE &&
            (!best || each->gain.speedup > best->gain.speedup))
            best = each;
    }
    return best ? best : first;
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
            export_gain(export, best_remedy(&each->remedies[i]));
            export_text(export, "basis", each->evidence.probed ? "probes" : "counts");
            export_text(export, "difference", each->difference);
            export_terms(export, best_remedy(&each->remedies[i]));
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

static void add_remedies(const struct prescriptions *all, bool refused, struct text *json)
{
    struct export rows = {.out = json, .json = true};
    json_open(json, refused ? "withheld" : "remedies", "[");
    for (const struct prescription *each = all->items; each < all->items + all->count; each++) {
        if ((each->clearance == CLEARANCE_REFUSED) != refused)
            continue;
        export_gain(&rows, each);
        export_terms(&rows, each);
        export_end_row(&rows);
    }
    json_close(json, "]");
}

static void add_findings(const struct explanation *each, struct text *json)
{
    json_open(json, "findings", "[");
    for (int i = 0; i < each->causes.count; i++) {
        const struct cause *cause = &each->causes.items[i];
        json_open(json, NULL, "{");
        json_text(json, "finding", cause_name(cause->tag));
        json_number(json, "share", cause->share);
        json_text(json, "evidence", cause->evidence);
        add_remedies(&each->remedies[i], false, json);
        add_remedies(&each->remedies[i], true, json);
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
        json_text(json, "not_ruled_out", each->causes.unseen);
        add_profile(&evidence->profile, json);
        add_findings(each, json);
        json_close(json, "}");
    }
    json_close(json, "]");
    json_close(json, "}");
}
