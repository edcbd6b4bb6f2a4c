/* Why a case did not end well. It travels as these fields, and is a sentence only where printed. */
#ifndef BENCH_CASE_PROTOCOL_FAILURE_H
#define BENCH_CASE_PROTOCOL_FAILURE_H

#include "bench/case/protocol/event.h"

enum phase { PHASE_NONE, PHASE_PREPARE, PHASE_TIMED, PHASE_VERIFY, PHASE_FINALIZE };

enum { NO_RANK = -1 };

/* What may grow in a leak. */
enum gauge { GAUGE_HEAP, GAUGE_RESIDENT, GAUGE_DESCRIPTORS, GAUGE_HANDLES, GAUGE_COUNT };

/* Zeroed, it is no failure. In the driver its strings are interned, so equal ones are the same
 * pointer; what it lacks is NULL. */
struct failure {
    enum status status;
    enum phase phase;     /* PHASE_NONE for a leak, and for a launch that did not start */
    int rank;             /* with a phase or a leak; NO_RANK if the launch ended without a word */
    int signal;           /* that ended the rank, or 0 */
    const char *function; /* where a rank crashed or hung, or the call that returned an error */
    const char *message;  /* of a skip, an error or wrong data; or the launcher's last words */
    const char *target;   /* a fault of the target or the environment, which explains the rest */
    bool out_of_memory;   /* the kernel or Slurm has said that this is why the rank was killed */
    bool exited;          /* a rank or the launcher ended early, with `exit_status` */
    int exit_status;

    /* Of a timeout. */
    bool slow;           /* data was still moving, so it is no hang */
    bool awaits_peers;   /* so it is probably the victim of another rank */
    double waited_s;     /* since the work began if it is slow, else since data last moved */
    double done;         /* the share of the pass that the rank had behind it; 0 if not known */
    int64_t moved_bytes; /* by the rank's system calls */

    /* Of wrong data, where every sample is verified. None may be wrong but a warm-up. */
    int wrong_samples, checked_samples;
    double growth[GAUGE_COUNT]; /* of a leak, in each iteration */
};

/* A failure that is only a status and a message. */
struct failure failure_of(enum status status, const char *message);
/* The `reason` column. Interned. */
const char *failure_reason(const struct failure *failure);
/* Puts the fields that have columns into `facts`, interned. */
void failure_to_facts(const struct failure *failure, const char *facts[METRIC_COUNT]);
/* "the heap by 272 B, file descriptors by 1" */
void growth_describe(const double growth[GAUGE_COUNT], struct text *text);

/* Adds the fields that a rank knows. Safe in a signal handler, unless it is a leak. */
void failure_to_event(const struct failure *failure, struct outgoing *event);
/* From rank 0, for an outcome that does not end the launch. */
void failure_send_verdict(const struct failure *verdict);
struct failure failure_from_event(const struct event *event);

#endif
