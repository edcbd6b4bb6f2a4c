/* The one place that says whether settings may be advised. It reads only a run's cases and its
 * run.yaml, which holds the outcomes of the hazard check (bench/tools/check). */
#ifndef BENCH_VERDICT_SAFETY_SAFETY_H
#define BENCH_VERDICT_SAFETY_SAFETY_H

#include "bench/case/params/variant.h"
#include "bench/verdict/safety/basis.h"

/* Settings that might be advised. Both lists are a case's values, where NULL and "" leave a
 * parameter alone. Without a target or ranks, the advice is for all those of the run. */
struct proposal {
    const char *values[PARAM_COUNT];
    const char *baseline[PARAM_COUNT]; /* what the program has without the advice */
};

/* `baseline` is NULL for the machine's defaults. */
struct proposal proposal_of(const char *const *values, const char *const *baseline);

/* From better to worse. */
enum clearance {
    CLEARANCE_CHECKED,     /* breaks no hazard, or sets nothing that a job script can set */
    CLEARANCE_CONDITIONAL, /* a switch of MPI-IO, whose sentence names the programs that it breaks
                            */
    CLEARANCE_UNCHECKED,   /* may be advised, but only with its sentence */
    CLEARANCE_REFUSED,     /* must not be advised */
};

struct safety {
    struct proposal proposal;
    enum clearance clearance;
    unsigned breaks, mends; /* sets of hazards, beside the baseline */
    /* Whole sentences, interned, which go wherever the advice goes; NULL if there is nothing to
     * say. A refusal starts with "It", so name the setting first: "fcoll=two_phase is faster, but
     * is not advised. It damages programs that ...". */
    const char *sentence;
    bool unfinished; /* unchecked although the check was tried */
};

struct safety safety_judge(const struct safety_basis *basis, const struct proposal *proposal);
/* "checked", "conditional", "unchecked" or "refused". None is "safe", since the hazards are only
 * the faults that we know of. */
const char *clearance_name(enum clearance clearance);
/* A job script's lines as they may be handed out: as comments, after an unfinished check. Interned.
 */
const char *safety_guard_script(const struct safety *safety, const char *lines);

/* Adds what a candidate needs beside it to be safe, so that it is measured with that. `io_used` is
 * the MPI-IO that it will run on if it names none, or NULL. */
struct variant safety_with_companions(const struct safety_basis *basis, struct variant variant,
                                      const char *io_used);

/* The next thing that an unchecked proposal waits for. False if there is none. */
bool safety_wants_check(const struct safety_basis *basis, const struct proposal *proposal,
                        struct wanted_check *wanted);
/* "programs that append at MPI_SEEK_END or have a colon in a file's name". Interned. */
const char *describe_programs(unsigned set);

#endif
