#include "bench/tools/tune/tuning.h"

#include "bench/case/mpi/job_script.h"
#include "bench/case/params/mapping.h"
#include "bench/case/system/clock.h"
#include "bench/run/launch/environment.h"
#include "bench/tools/check/check.h"

#include <math.h>
#include <string.h>

#define CHECKING_FRACTION 0.1 /* of the budget */
#define LEAST_CHECK_SECONDS 3.0

struct measurement *tuning_default(const struct tuning *tuning)
{
    return tuning->search.measurements.items[0];
}

const char *tuning_name(const struct tuning *tuning, const struct bench_case *is)
{
    const char *change = case_difference(&tuning_default(tuning)->is, is);
    return *change ? change : "the default";
}

bool keeps_program(const struct tuning *tuning, const struct bench_case *is, const char *io_used)
{
    return job_script_can_change(tuning_default(tuning)->is.values, is->values, io_used);
}

static struct safety_basis basis_of(struct tuning *tuning)
{
    struct safety_basis basis = {tuning->confirmation.store.folder,
                                 .manifest = tuning->confirmation.manifest};
    /* The confirmation has seen no target before its first launch. */
    const struct node *targets = node_find(tuning->search.manifest, "file_systems");
    if (targets && !tuning->confirmation.launches)
        node_put(basis.manifest, "file_systems", node_copy(targets));
    check_add_witnesses(&basis, &tuning->search);
    check_add_witnesses(&basis, &tuning->confirmation);
    if (tuning->twin) {
        check_add_witnesses(&basis, &tuning->twin->search);
        check_add_witnesses(&basis, &tuning->twin->confirmation);
    }
    return basis;
}

struct variant tuning_make_safe(struct tuning *tuning, struct variant variant, const char *io_used)
{
    struct safety_basis basis = basis_of(tuning);
    variant = safety_with_companions(&basis, variant, io_used);
    safety_basis_free(&basis);
    return variant;
}

static const char *without_mpi_variables(const char *variables)
{
    struct strings entries = {0};
    struct text kept = {0};
    mapping_entries(variables, &entries);
    for (size_t i = 0; i < entries.count; i++) {
        char *value = entries.items[i];
        if (!environment_is_tuning(value) && strsep(&value, "=") && value)
            mapping_add(&kept, entries.items[i], value);
    }
    strings_free(&entries);
    return intern_text(&kept);
}

static struct safety judge(struct tuning *tuning, const struct bench_case *is, double check_s)
{
    struct safety_basis basis = basis_of(tuning);
    struct proposal proposal = proposal_of(is->values, tuning_default(tuning)->is.values);
    /* settings.sh also exports the config's own choices for MPI-IO, which a program may not have.
     */
    proposal.baseline[PARAM_IO] = proposal.baseline[PARAM_FCOLL] = proposal.baseline[PARAM_MCA] =
        "";
    proposal.baseline[PARAM_ENV] = without_mpi_variables(proposal.baseline[PARAM_ENV]);
    safety_basis_add(&basis, is->values, is->status, NULL);
    struct safety safety = check_s > LEAST_CHECK_SECONDS
                               ? check_proposal(&basis, &proposal, &check_s)
                               : safety_judge(&basis, &proposal);
    safety_basis_free(&basis);
    return safety;
}

struct safety tuning_judge(struct tuning *tuning, const struct bench_case *is)
{
    return judge(tuning, is, 0);
}

struct safety tuning_check(struct tuning *tuning, const struct bench_case *is)
{
    return judge(tuning, is, WINNER_CHECK_SECONDS);
}

bool tuning_clears(struct tuning *tuning, const struct bench_case *is, bool is_winner)
{
    double start = clock_now();
    bool has_share = tuning->checking_s < CHECKING_FRACTION * tuning->search.settings.budget_s;
    struct safety safety =
        judge(tuning, is,
              has_share || is_winner ? fmin(CHECK_SECONDS, tuning->search.deadline - start) : 0);
    tuning->checking_s += clock_now() - start;
    return safety.clearance != CLEARANCE_REFUSED;
}
