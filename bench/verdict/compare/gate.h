/* Gates: the checks that decide the exit status of `compare` and `history`, and their reports. */
#ifndef BENCH_VERDICT_COMPARE_GATE_H
#define BENCH_VERDICT_COMPARE_GATE_H

#include "bench/case/results/result_list.h"

/* What was asked for. Zeroed, it is no gate. */
struct gates {
    double slower;      /* --fail-slower, as a share */
    double floor_mib_s; /* --fail-below */
    bool unclear;       /* --fail-unclear */
    const char *junit;  /* --junit */
};

enum gate {
    GATE_NONE, /* there was nothing to judge */
    GATE_PASS,
    GATE_CANNOT_TELL,
    GATE_REGRESSION,
    GATE_NEW_FAILURE,
    GATE_NEW_SKIP,
    GATE_BELOW,
    GATE_FAILURE,
    GATE_COUNT
};

/* Its strings are interned. */
struct check {
    const char *kind; /* "slower", "below", "verdict" or "status" */
    const char *name, *message;
    enum gate gate;
    const char *case_id; /* NULL unless it is about one case */
};

/* Starts zeroed. */
struct checks {
    struct check *items;
    size_t count;
    const char *way_to_tell; /* a sentence, where it cannot tell and rounds would not help */
};

bool gates_given(const struct gates *gates);
const char *gate_name(enum gate gate);

/* What a case's status does to --fail-slower. Wrong data trips it every time, and any other failure
 * or a skip only when it is new. `before` may be NULL. */
enum gate gate_of_status(const struct result *before, const struct result *now);

/* The check is named for the case's id and parameters. */
void checks_add(struct checks *checks, const char *kind, const struct result *result,
                enum gate gate, const char *message);
void checks_add_named(struct checks *checks, const char *kind, const char *name, enum gate gate,
                      const char *message);
/* Holds each case to --fail-below, if that was given. */
void checks_add_floor(struct checks *checks, const struct result_list *cases,
                      const struct gates *gates);
/* For the cases with wrong data that have tripped no check, as the baseline or without a partner.
 */
void checks_add_wrong_data(struct checks *checks, const struct result_list *cases);
/* A check for each case, of whether it worked: what --junit reports without a gate. */
void checks_add_statuses(struct checks *checks, const struct result_list *cases);
/* Striping applies only on Lustre, so with the mount a striped case loses its id and is not even
 * skipped. For a case that the new run lacks, this tells whether that is why. */
bool has_lost_lustre(const struct result *old, const struct result_list *new_cases);
void checks_add_lost_lustre(struct checks *checks, const struct result *old);
void checks_free(struct checks *checks);

bool gate_trips(const struct gates *gates, const struct checks *checks);
/* Starts with "The gate fails" exactly when it trips. Interned. */
const char *gate_sentence(const struct gates *gates, const struct checks *checks);
/* An object, or null without a gate. */
void checks_add_json(const struct gates *gates, const struct checks *checks, struct text *json,
                     const char *key);
int checks_write_junit(const struct gates *gates, const struct checks *checks, const char *suite,
                       struct problem *problem);

#endif
