/* The answer to one question. It is decided once; wording.h only renders it. */
#ifndef BENCH_VERDICT_COMPARE_VERDICT_H
#define BENCH_VERDICT_COMPARE_VERDICT_H

#include "bench/case/stats/contrast.h"
#include "bench/verdict/caveats/caveats.h"

/* Leaving the default is advised only when the whole interval clears this. */
#define GAIN_THAT_MATTERS 1.1

enum decision {
    DECISION_USE,         /* the leader is the one to use */
    DECISION_KEEP,        /* the default stays, since nothing surely gains enough over it */
    DECISION_EITHER,      /* the difference does not matter */
    DECISION_TRADE,       /* the fastest value gives something up, so the user must choose */
    DECISION_DEPENDS,     /* each side wins in some scenarios */
    DECISION_CANNOT_TELL, /* see `rounds_advised` */
    DECISION_WITHHELD,    /* a caveat voids the advice */
    DECISION_FIGURE,      /* the question is no choice, so there is only the figure */
    DECISION_FASTER,      /* these three are said of a new run */
    DECISION_SLOWER,
    DECISION_SAME,
};

/* Its strings are interned. */
struct caveat {
    enum caveat_id id;
    const char *subject; /* the value that has it, or NULL if it is the whole verdict's */
    const char *detail;
    size_t left_out;      /* scenarios that have it, and are not in the verdict's figure */
    struct contrast lead; /* the leader's in those, or the subject's over the leader; or zeroed */
};

enum { MOST_CAVEATS = 24 };

/* Its strings are interned, and it needs no freeing. */
struct verdict {
    enum decision decision;
    const char *leader, *rival; /* names for a sentence */
    struct contrast contrast;   /* the leader's speed over the rival's */
    size_t scenarios;           /* behind that */
    bool sizes_differ;          /* so it is of bandwidths */
    bool tied;                  /* the rival may be as good */
    bool rival_is_barred;       /* it is not for its speed that the rival is behind */
    const char *given;          /* "io=romio", where it holds only with another choice; or NULL */
    int rounds_advised;         /* would settle or narrow it; 0 if there is no call for more */
    double margin_then; /* the factor to which those would tell; 0 if they would settle it */

    /* The values that failed where the leader worked, in so many cases. */
    const char *failing;
    size_t failures, corrupt;
    /* The others that the leader beats, by up to so much. */
    const char *beaten;
    double largest_lead;

    struct caveat caveats[MOST_CAVEATS];
    size_t caveat_count;
};

/* Whether to leave the usual setting for a candidate: DECISION_USE, DECISION_KEEP or
 * DECISION_CANNOT_TELL. The candidate is the leader, however it did. A side without samples has
 * failed. `family` is the number of candidates that share the error rate. */
struct verdict judge_candidate(const char *usual_name, const struct estimate *usual,
                               const char *candidate_name, const struct estimate *candidate,
                               int family);
/* Sets `rounds_advised` for a verdict whose interval does not clear the gain `needed`. */
void verdict_advise_rounds(struct verdict *verdict, struct log_mean rival, struct log_mean leader,
                           const struct allowance *allowance, double needed);

/* Adds a caveat, unless the verdict has it. One of the leader or of the whole verdict that voids or
 * trades takes back a DECISION_USE. `subject` and `detail` may be NULL. */
void verdict_add(struct verdict *verdict, enum caveat_id id, const char *subject,
                 const char *detail);
/* The same, but leaves the decision alone. */
void verdict_note(struct verdict *verdict, struct caveat caveat);
/* Weighs a caveat of one side, in a question of these kinds. One that the partner has alike counts
 * against neither, and is told only as the verdict's scope. Returns whether it is the side's own.
 * Either detail may be NULL. */
bool verdict_weigh(struct verdict *verdict, enum caveat_id id, unsigned kinds, const char *detail,
                   const char *partners);
/* Takes back what a caveat of that severity on the leader does not allow. */
void verdict_limit(struct verdict *verdict, enum severity severity);
/* Its first caveat of that kind, or NULL. */
const struct caveat *verdict_find(const struct verdict *verdict, enum caveat_id id);
bool verdict_is_clear(const struct verdict *verdict);

/* Whether no two of these times are left in doubt, so that a run may stop early. */
bool are_told_apart(const struct estimate *times, size_t count);

#endif
