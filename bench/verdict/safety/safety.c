#include "bench/verdict/safety/safety.h"

#include "bench/case/table/table.h"
#include "bench/verdict/safety/rules.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct proposal proposal_of(const char *const *values, const char *const *baseline)
{
    struct proposal proposal;
    for (int id = 0; id < PARAM_COUNT; id++) {
        proposal.values[id] = values[id] ? values[id] : "";
        proposal.baseline[id] = baseline && baseline[id] ? baseline[id] : "";
    }
    return proposal;
}

const char *clearance_name(enum clearance clearance)
{
    return (const char *[]){"checked", "conditional", "unchecked", "refused"}[clearance];
}

const char *safety_guard_script(const struct safety *safety, const char *lines)
{
    struct text script = {0};
    for (const char *at = lines; *at; at++) {
        if (safety->unfinished && (at == lines || at[-1] == '\n'))
            text_add(&script, "# ");
        text_add_bytes(&script, at, 1);
    }
    return intern_text(&script);
}

const char *describe_programs(unsigned set)
{
    struct strings kinds = {0};
    for (int id = 0; id < HAZARD_COUNT; id++)
        if (set & HAZARD_BIT(id))
            strings_add(&kinds, hazards[id].programs);
    return intern_format("programs that %s", join_words(&kinds, "or", HAZARD_COUNT));
}

static const char *io_under(const struct safety_basis *basis, struct check_site site,
                            const char *const *values)
{
    const char *io = selected_io(mca_value(values, "io"));
    io = io ? io : selected_io(outcomes_find(basis->manifest, site, values).io_used);
    return io ? io : default_io(basis, site);
}

/* A proposal at one site. */
struct hearing {
    const struct safety_basis *basis;
    struct check_site site;
    struct situation proposed;
    const char *baseline[PARAM_COUNT];
    struct program_traits program;
    bool sets_nothing, switches_io;
    struct hazard_outcomes before, after;
    /* The switch of MPI-IO without the other settings, which tells whose fault a failure is. */
    const char *bare[PARAM_COUNT];
    struct hazard_outcomes after_bare;
};

static bool sets_nothing(const char *const *values, const char *const *baseline)
{
    struct param_set script = script_params();
    for (int id = 0; id < PARAM_COUNT; id++)
        if (script.has[id] && is_changed(values, id) && !equal(values[id], baseline[id]))
            return false;
    return true;
}

static struct hearing hear(const struct safety_basis *basis, const struct proposal *proposal,
                           struct check_site site)
{
    const char *const *values = proposal->values;
    struct hearing hearing = {
        basis,
        site,
        {basis->manifest, site.target, values, io_under(basis, site, values)},
        .program = program_traits_find(basis->manifest),
    };
    memcpy(hearing.baseline, proposal->baseline, sizeof hearing.baseline);
    if (hearing.program.io && !mca_value(hearing.baseline, "io") &&
        !equal(hearing.program.io, default_io(basis, site)))
        hearing.baseline[PARAM_IO] = hearing.program.io;
    memcpy(hearing.bare, hearing.baseline, sizeof hearing.bare);
    hearing.bare[PARAM_IO] = hearing.proposed.io;
    hearing.bare[PARAM_FCOLL] = "";
    hearing.sets_nothing = sets_nothing(values, hearing.baseline);
    hearing.switches_io = !hearing.sets_nothing &&
                          !equal(hearing.proposed.io, io_under(basis, site, hearing.baseline));
    hearing.before = outcomes_find(basis->manifest, site, hearing.baseline);
    hearing.after = outcomes_find(basis->manifest, site, values);
    hearing.after_bare = outcomes_find(basis->manifest, site, hearing.bare);
    return hearing;
}

static unsigned not_run(struct hazard_outcomes outcomes)
{
    return ALL_HAZARDS & ~(outcomes.passed | outcomes.failed | outcomes.absent);
}

static unsigned broken(const struct hearing *hearing)
{
    return hearing->before.passed & hearing->after.failed;
}

static unsigned suspected_of(const char *io)
{
    unsigned set = 0;
    for (int id = 0; id < HAZARD_COUNT; id++)
        set |= hazards[id].suspect && equal(hazards[id].suspect, io) ? HAZARD_BIT(id) : 0;
    return set;
}

/* The races that have passed, perhaps by luck. */
static unsigned lucky(struct hazard_outcomes outcomes)
{
    return outcomes.passed & racing_hazards() & ~outcomes.insisted;
}

/* A hazard that fails anyway matters only for what a switch of MPI-IO mends. */
static bool find_wanted(const struct hearing *hearing, struct wanted_check *wanted)
{
    unsigned if_switched = hearing->switches_io ? ALL_HAZARDS : 0;
    unsigned unexplained = if_switched & broken(hearing) & ~suspected_of(hearing->proposed.io);
    const struct {
        const char *const *values;
        unsigned hazards;
        bool insists;
    } steps[] = {
        {hearing->baseline, not_run(hearing->before), false},
        {hearing->proposed.values, not_run(hearing->after) & (if_switched | hearing->before.passed),
         false},
        {hearing->baseline, lucky(hearing->before) & hearing->after.failed, true},
        {hearing->proposed.values,
         lucky(hearing->after) & if_switched & suspected_of(hearing->proposed.io), true},
        {hearing->bare, not_run(hearing->after_bare) & unexplained, false},
        {hearing->bare, lucky(hearing->after_bare) & unexplained, true},
    };
    for (size_t i = 0; !hearing->sets_nothing && i < COUNT_OF(steps); i++) {
        if (!steps[i].hazards)
            continue;
        *wanted = (struct wanted_check){hearing->site, .hazards = steps[i].hazards,
                                        .insists = steps[i].insists};
        memcpy(wanted->values, steps[i].values, sizeof wanted->values);
        return true;
    }
    return false;
}

/* Refusals. Each is a sentence, or NULL. */

static const char *refuse_by_rule(const struct hearing *hearing)
{
    if (selects_two_phase(hearing->proposed.values))
        return intern_format("It silently damages %s.",
                             describe_programs(HAZARD_BIT(HAZARD_PADDED_STRUCT)));
    struct companion companion = missing_companion(&hearing->proposed);
    /* A program that has ROMIO already is not asked to take on its need of locks. */
    if (!companion.key || (companion.param == PARAM_HINTS && hearing->sets_nothing))
        return NULL;
    return intern_format("%s Measure it together with --set %s.%s=%s.", companion.danger,
                         params[companion.param].name, companion.key, companion.value);
}

static const char *refuse_for_wrong_data(const struct hearing *hearing)
{
    struct strings proposed = {0}, had = {0};
    single_settings(hearing->proposed.values, &proposed);
    single_settings(hearing->baseline, &had);
    if (hearing->switches_io)
        strings_printf(&proposed, "io=%s", hearing->proposed.io);
    const char *refusal = NULL;
    for (size_t i = 0; !refusal && i < proposed.count; i++)
        if (gave_wrong_data(&hearing->basis->cases, proposed.items[i]) &&
            !strings_contain(&had, proposed.items[i]))
            refusal = intern_format("It has %s, under which a case of this run gave wrong data.",
                                    proposed.items[i]);
    strings_free(&proposed);
    strings_free(&had);
    return refusal;
}

static const char *refuse_for_hazards(const struct hearing *hearing)
{
    struct hazard_outcomes without = hearing->switches_io ? hearing->after_bare : hearing->before;
    unsigned own = broken(hearing) & without.passed & ~lucky(without);
    return own ? intern_format("It breaks %s, which work without it.", describe_programs(own))
               : NULL;
}

/* What a switch of MPI-IO breaks, or is known to break and has not passed here. That the other one
 * fails a hazard too is no comfort, since it may fail in other programs. */
static unsigned endangered(const struct hearing *hearing)
{
    unsigned set = broken(hearing) | (suspected_of(hearing->proposed.io) & ~hearing->after.passed);
    return hearing->switches_io ? set : 0;
}

static const char *refuse_for_path(const struct hearing *hearing)
{
    const char *target = hearing->proposed.target;
    const struct node *manifest = hearing->basis->manifest;
    const char *path = node_text(node_find(node_find(manifest, "file_systems"), target), "path");
    if (!path || !strchr(path, ':') || !(endangered(hearing) & HAZARD_BIT(HAZARD_COLON)))
        return NULL;
    return intern_format("It cannot open files in %s, because that path has a colon.", path);
}

/* A replay that is yet to be tried will speak for itself. */
static bool replay_decides(const struct hearing *hearing)
{
    const struct witnesses *cases = &hearing->basis->cases;
    bool passed = equal(hearing->proposed.values[PARAM_KERNEL], "replay");
    for (size_t at = 0; at < cases->count; at++) {
        const struct witness *ran = &cases->items[at];
        const char *io = ran->io_used ? ran->io_used : ran->values[PARAM_IO];
        if (!equal(ran->values[PARAM_KERNEL], "replay") || !equal(io, hearing->proposed.io))
            continue;
        if (ran->status == STATUS_CRASH || ran->status == STATUS_ERROR)
            return false;
        passed |= ran->status == STATUS_OK;
    }
    return passed;
}

static const char *refuse_for_program(const struct hearing *hearing)
{
    /* A replay has its own file names, and a race may spare it. It decides all else. */
    unsigned beyond_replay =
        hearing->program.known ? HAZARD_BIT(HAZARD_COLON) | racing_hazards() : 0;
    unsigned met = endangered(hearing) & hearing->program.uses;
    if (met && replay_decides(hearing))
        met &= beyond_replay;
    if (!met)
        return NULL;
    const char *kernel = hearing->proposed.values[PARAM_KERNEL];
    const char *doubt = "the recorded program may be one of them";
    if (!hearing->program.known)
        doubt = "this recording does not show whether the program is one of them. Record it again, "
                "and run its replay.yaml";
    else if (!(met & beyond_replay) && equal(kernel, "program"))
        doubt =
            "the program may be one of them. `bench tune -- COMMAND` decides that on its replay";
    else if (!(met & beyond_replay) && !equal(kernel, "replay"))
        doubt = "the recorded program may be one of them. A run of its replay.yaml can decide that";
    return intern_format("It %s %s, and %s.", met & ~broken(hearing) ? "may break" : "breaks",
                         describe_programs(met), doubt);
}

static const char *(*const refusals[])(const struct hearing *hearing) = {
    refuse_for_wrong_data, refuse_by_rule, refuse_for_hazards, refuse_for_path, refuse_for_program,
};

/* Judging. */

static const char *describe_unchecked(const struct hearing *hearing)
{
    struct text text = {0};
    text_add(&text, "These settings are unchecked: they may damage the data of a correct program.");
    if (endangered(hearing))
        add_sentence(&text, "io=%s is known to break %s.", hearing->proposed.io,
                     describe_programs(endangered(hearing)));
    if (hearing->after.unfinished)
        add_sentence(&text, "Their check did not finish, so their lines for a job script are "
                            "commented out.");
    add_sentence(&text, "To check them, run this where the run was made: %s ",
                 hearing->basis->check_command ? hearing->basis->check_command
                                               : "bench doctor --check");
    text_add_shell_word(&text, hearing->basis->folder ? hearing->basis->folder : "DIR");
    return intern_text(&text);
}

static const char *describe_switch(const char *io, const struct safety *safety)
{
    struct text text = {0};
    if (safety->breaks)
        add_sentence(&text, "Here io=%s breaks %s.", io, describe_programs(safety->breaks));
    if (safety->mends)
        add_sentence(&text, "%s mends %s.", safety->breaks ? "It" : intern_format("Here io=%s", io),
                     describe_programs(safety->mends));
    return text.length ? intern_text(&text) : NULL;
}

/* Leaves out what a switch of MPI-IO breaks and mends. */
static struct safety judge_hearing(const struct hearing *hearing)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        const char *refusal = refusals[i](hearing);
        if (refusal)
            return (struct safety){.clearance = CLEARANCE_REFUSED, .sentence = refusal};
    }
    if (!find_wanted(hearing, &(struct wanted_check){0}))
        return (struct safety){.clearance = CLEARANCE_CHECKED};
    return (struct safety){.clearance = CLEARANCE_UNCHECKED,
                           .sentence = describe_unchecked(hearing),
                           .unfinished = hearing->after.unfinished};
}

struct safety safety_judge(const struct safety_basis *basis, const struct proposal *proposal)
{
    struct proposal whole = proposal_of(proposal->values, proposal->baseline);
    struct check_sites sites = sites_of(basis, whole.values);
    struct safety worst = {0};
    unsigned breaks = 0, mends = ALL_HAZARDS;
    const char *io = NULL;
    for (size_t i = 0; i < sites.count; i++) {
        struct hearing hearing = hear(basis, &whole, sites.items[i]);
        struct safety here = judge_hearing(&hearing);
        worst = here.clearance > worst.clearance ? here : worst;
        breaks |= broken(&hearing);
        mends &= hearing.before.failed & hearing.after.passed;
        io = hearing.switches_io ? hearing.proposed.io : io;
    }
    free(sites.items);
    struct safety safety = {whole, worst.clearance, breaks,
                            mends, worst.sentence,  worst.unfinished};
    if (safety.clearance == CLEARANCE_CHECKED && io) {
        safety.clearance = breaks ? CLEARANCE_CONDITIONAL : CLEARANCE_CHECKED;
        safety.sentence = describe_switch(io, &safety);
    }
    return safety;
}

bool safety_wants_check(const struct safety_basis *basis, const struct proposal *proposal,
                        struct wanted_check *wanted)
{
    struct safety safety = safety_judge(basis, proposal);
    struct check_sites sites = sites_of(basis, safety.proposal.values);
    bool wants = false;
    for (size_t i = 0; safety.clearance == CLEARANCE_UNCHECKED && !wants && i < sites.count; i++) {
        struct hearing hearing = hear(basis, &safety.proposal, sites.items[i]);
        wants = find_wanted(&hearing, wanted);
    }
    free(sites.items);
    return wants;
}

struct variant safety_with_companions(const struct safety_basis *basis, struct variant variant,
                                      const char *io_used)
{
    struct proposal proposal = proposal_of(variant.given, NULL);
    struct check_sites sites = sites_of(basis, proposal.values);
    const char *io = selected_io(mca_value(proposal.values, "io"));
    io = io ? io : selected_io(io_used);
    for (size_t i = 0; i < sites.count; i++) {
        struct companion companion = missing_companion(
            &(struct situation){basis->manifest, sites.items[i].target, proposal.values,
                                io ? io : default_io(basis, sites.items[i])});
        if (companion.key)
            variant = variant_with_entry(variant, companion.param, companion.key, companion.value);
    }
    free(sites.items);
    return variant;
}
