/* A case that is being measured. It gathers samples, and measurement_result gives its record. */
#ifndef BENCH_CASE_RESULTS_MEASUREMENT_H
#define BENCH_CASE_RESULTS_MEASUREMENT_H

#include "bench/case/mpi/selection.h"
#include "bench/case/params/case.h"
#include "bench/case/protocol/failure.h"
#include "bench/case/results/reader.h"
#include "kernels/base/map.h"

struct sample {
    int round;
    union { /* by the metric's unit */
        double number[METRIC_COUNT];
        const char *text[METRIC_COUNT]; /* interned; NULL unless the summary needs it */
    };
};

struct measurement {
    struct bench_case is;   /* its status and reason follow the run */
    struct failure failure; /* what the reason was made from; only the status after a --resume */
    struct failure beside_others;    /* of its shared launch, if it has then passed alone */
    const char *facts[METRIC_COUNT]; /* metrics of the case; interned, or NULL when not known */
    struct warnings warnings;
    struct sample *samples; /* in order; those of round rounds_done + 1 are not yet verified */
    size_t sample_count;
    int rounds_done, rounds_wanted;
    bool alone;     /* gets launches of its own */
    bool checked;   /* by the preflight */
    bool held_back; /* had to be skipped after some good rounds */
};

/* Pointers, so that a measurement stays where it is while more are added. Starts zeroed. */
struct measurements {
    struct measurement **items;
    size_t count;
};

void measurements_add(struct measurements *measurements, struct measurement *measurement);
void measurement_free(struct measurement *measurement);

/* Whether it has times: it ran correctly, though perhaps with a leak. */
bool measurement_has_times(const struct measurement *measurement);
bool measurement_is_pending(const struct measurement *measurement);
int measurement_unverified_samples(const struct measurement *measurement);
bool measurement_is_stonewalled(const struct measurement *measurement);
/* A sample's time for all of the case's bytes, also if a stonewall let it move only some. */
double measurement_sample_s(const struct measurement *measurement, const struct sample *sample);
/* The share of the case's bytes that a sample moved on average: 1 without a stonewall. */
double measurement_share_moved(const struct measurement *measurement);
/* From those times, of the samples of finished rounds. */
struct estimate measurement_estimate(const struct measurement *measurement);
void measurement_set_outcome(struct measurement *measurement, const struct failure *outcome);
void measurement_set_status(struct measurement *measurement, enum status status,
                            const char *reason);
#define measurement_warn(measurement, tag, ...) \
    warnings_add(&(measurement)->warnings, tag, NO_FIGURE, __VA_ARGS__)
/* These two warn when a round is not like the earlier ones, as after a --resume elsewhere. */
void measurement_set_fact(struct measurement *measurement, enum metric_id id, const char *value);
void measurement_add_sample(struct measurement *measurement, const struct metric_row *row);
/* Its record, as results_load will read it from the run's files, but without the samples. Free it
 * with result_free. */
struct result measurement_result(const struct measurement *measurement, double precision);
/* "api=hdf5 ranks=2 ...": the parameters that are not at their defaults, on one line.
 * Interned. */
const char *measurement_describe(const struct measurement *measurement);

#endif
