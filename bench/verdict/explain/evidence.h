/* What is known about how a case spends its time: the counts of its run, and a profile if the
 * probes of `bench explain` have left one in the run's folder. */
#ifndef BENCH_VERDICT_EXPLAIN_EVIDENCE_H
#define BENCH_VERDICT_EXPLAIN_EVIDENCE_H

#include "bench/case/mpi/flavour.h"
#include "bench/case/protocol/profile.h"
#include "bench/verdict/safety/basis.h"

struct evidence {
    const char *const *values;
    struct metric_row figures; /* as in summary.csv */
    double bytes;              /* of the arrays, in a pass */
    const char *fell_back;     /* why a collective call was not collective, or NULL */
    const struct mpi_flavour *flavour;
    int64_t osts; /* of its target; 0 if that is not known to be Lustre */

    bool probed;            /* otherwise the profile has only what the counts give */
    struct profile profile; /* of a typical pass */
    bool steady;            /* the same rank was the busiest in nearly all passes */

    /* The same bytes in one aligned POSIX call a rank. */
    bool has_baseline;
    struct profile baseline;
};

/* Whether the case makes a recorded program's calls, which no parameter can change. */
bool is_replay(const char *const *values);
/* Whether it is a write, a read or a replay that has times. */
bool can_be_explained(const struct result *result);

/* `probes` may be NULL. Otherwise it has lists of profiles under "passes" and "baseline". */
void evidence_of_result(const struct results *run, const struct result *result,
                        const struct node *probes, struct evidence *evidence);

/* The same with the probes that a folder of profiles has. */
void evidence_load(const struct results *run, const char *folder, const struct result *result,
                   struct evidence *evidence);

/* Takes the pass of median time from a list of profiles. Does nothing if there is none. */
void evidence_add_passes(struct evidence *evidence, const struct node *passes);

/* The case that differs only in its MPI-IO component, or NULL. Of several, the fastest. */
const struct result *io_partner(const struct results *run, const struct result *result);

int64_t osts_of_target(const struct node *manifest, const char *target);
/* Whether several nodes write one file on Lustre, and so take its extent locks from each other. */
bool contends_on_lustre(const struct evidence *evidence);

/* NULL if nothing in the file is compressed. */
const char *filter_in_file(const struct evidence *evidence);

/* Over the size classes from `first` up to `end`. */
double sum_classes(const double *classes, int first, int end);

#endif
