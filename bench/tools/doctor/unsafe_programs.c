#include "bench/tools/doctor/unsafe_programs.h"

#include "bench/case/mpi/stack.h"
#include "bench/case/table/table.h"
#include "bench/tools/check/check.h"

/* With fewer, ompio does not aggregate. */
enum { HAZARD_RANKS = 4 };
/* For the settings that matter most, since a race may spare one try. */
enum { CAREFUL_REPETITIONS = 6 };

struct hazard_survey {
    const struct measurement *trials[HAZARD_COUNT];
    unsigned passed, failed;
    const char *io; /* that ran, or NULL */
};

static struct hazard_survey survey(struct run *run, struct variant variant, unsigned set,
                                   int repetitions)
{
    struct hazard_survey found = {0};
    run->settings.repetitions = repetitions;
    run_hazards(run, variant, set, found.trials);
    for (int id = 0; id < HAZARD_COUNT; id++) {
        const struct measurement *trial = found.trials[id];
        if (!trial || !hazard_has_outcome(trial))
            continue;
        *(hazard_status(trial) == STATUS_OK ? &found.passed : &found.failed) |= HAZARD_BIT(id);
        found.io = hazard_status(trial) == STATUS_OK ? trial->facts[METRIC_IO] : found.io;
    }
    return found;
}

static const char *harm_of(enum status status)
{
    return status == STATUS_CORRUPT   ? "wrong data"
           : status == STATUS_TIMEOUT ? "a hang"
           : status == STATUS_ERROR   ? "an error"
                                      : "a crash";
}

/* Says what differs from the hazards that have failed by default. */
static void print_survey(const char *settings, const struct hazard_survey *found, unsigned usual)
{
    unsigned broken = found->failed & ~usual, mended = found->passed & usual;
    if (broken)
        print_wrapped(stdout, "  With %s, programs are %sunsafe if they", settings,
                      usual ? "also " : "");
    else if (found->passed == HAZARD_BIT(HAZARD_SMALL_WRITES))
        print_wrapped(stdout, "  With %s, %s passed.", settings, hazard_names[HAZARD_SMALL_WRITES]);
    else if (found->passed)
        print_wrapped(stdout, "  With %s, no %shazard failed.", settings, usual ? "other " : "");
    for (int id = 0; id < HAZARD_COUNT; id++)
        if (broken & HAZARD_BIT(id))
            print_wrapped(stdout, "    - %s (%s: %s)", hazards[id].programs, hazard_names[id],
                          harm_of(hazard_status(found->trials[id])));
    if (mended)
        print_wrapped(stdout, "    It mends %s.", describe_programs(mended));
    const char *said = NULL;
    for (int id = 0; id < HAZARD_COUNT; id++) {
        const struct measurement *trial = found->trials[id];
        if (trial && !hazard_has_outcome(trial) && trial->is.reason != said)
            print_wrapped(stdout, "  With %s, not every hazard could be tried: %s", settings,
                          *(said = trial->is.reason) ? said : "the run ended early");
    }
    fflush(stdout);
}

static void print_components(struct run *run, struct variant variant, enum param_id id,
                             const struct hazard_survey *usual)
{
    struct strings names = {0};
    bool switches_io = id == PARAM_FCOLL && usual->io && !equal(usual->io, "ompio");
    stack_list(params[id].name, &names);
    for (size_t i = 0; i < names.count && !run->stopped; i++) {
        if (usual->io && equal(names.items[i], usual->io))
            continue;
        struct hazard_survey found =
            survey(run, variant_with(variant, id, names.items[i]), ALL_HAZARDS, 1);
        /* A race that passes so few tries is not shown to be mended. */
        found.passed &= ~racing_hazards();
        print_survey(intern_format("%s%s=%s", switches_io ? "io=ompio " : "", params[id].name,
                                   names.items[i]),
                     &found, usual->failed);
    }
    strings_free(&names);
}

void print_unsafe_programs(struct run *run, const char *target)
{
    struct variant base = variant_with((struct variant){{0}}, PARAM_TARGET, target);
    base = variant_with_count(base, PARAM_RANKS, HAZARD_RANKS);
    base = variant_with_count(base, PARAM_NODES, hazard_nodes(run->manifest, target));
    run->settings = hazard_settings(&run->settings);
    print_wrapped(stdout, "Faults of the libraries, from the hazards on %d ranks in the target %s:",
                  HAZARD_RANKS, target);
    struct hazard_survey usual = survey(run, base, ALL_HAZARDS, CAREFUL_REPETITIONS);
    print_survey(usual.io ? intern_format("the default settings (%s)", usual.io)
                          : "the default settings",
                 &usual, 0);
    print_components(run, base, PARAM_IO, &usual);
    base = variant_with(base, PARAM_IO, "ompio");
    print_components(run, base, PARAM_FCOLL, &usual);
    if (!mpi_flavour->aggregators_mca || run->stopped)
        return;
    struct hazard_survey several =
        survey(run, variant_with_entry(base, PARAM_MCA, mpi_flavour->aggregators_mca, "2"),
               HAZARD_BIT(HAZARD_SMALL_WRITES), 2 * CAREFUL_REPETITIONS);
    print_survey("several of ompio's aggregators", &several, usual.failed);
}
