/* What a run shows that bears on the safety of advice. */
#ifndef BENCH_VERDICT_SAFETY_BASIS_H
#define BENCH_VERDICT_SAFETY_BASIS_H

#include "bench/case/results/reader.h"
#include "bench/verdict/safety/outcomes.h"
#include "bench/verdict/safety/wrong_data.h"

/* Free it with safety_basis_free. */
struct safety_basis {
    const char *folder;
    struct node *manifest; /* may be NULL; only the check changes it */
    struct witnesses cases;
    const char *check_command; /* to which the folder is added; NULL for bench doctor --check */
    struct witnesses defaults; /* for each target, a case that left the MPI-IO to the library */
    bool has_few_ranks, has_many_ranks;
    struct results *trials; /* of `explain --try`, the oldest first */
    size_t trial_count;
};

/* Where explain keeps its profiles and trials, unless it is given another folder. Interned. */
const char *profile_folder(const struct results *run);
void safety_basis_add_trials(struct safety_basis *basis, const char *profiles);
/* From all cases of a folder and of its trials: wrong data counts also where --where has left it
 * out. */
struct safety_basis safety_basis_of(const struct results *run);
/* For a run under way, start from {folder, manifest} and add its cases. `values` is not copied, and
 * `io_used` may be NULL. */
void safety_basis_add(struct safety_basis *basis, const char *const *values, enum status status,
                      const char *io_used);
void safety_basis_free(struct safety_basis *basis);

/* "ompio" or "romio" for a value of OMPI_MCA_io that leaves only that one. Else NULL, also for
 * NULL. */
const char *selected_io(const char *selection);
/* The MPI-IO of a program that chooses none. */
const char *default_io(const struct safety_basis *basis, struct check_site site);

struct check_sites {
    struct check_site *items;
    size_t count;
};

/* Where advice for these values must pass the check: at least one site. The caller frees the items.
 */
struct check_sites sites_of(const struct safety_basis *basis, const char *const *values);

#endif
