/* All that a run knows about one case. */
#ifndef BENCH_RESULTS_MEASUREMENT_H
#define BENCH_RESULTS_MEASUREMENT_H

#include "bench/case/case.h"
#include "bench/stats/estimate.h"
#include "kernels/base/map.h"
#include "kernels/dataset/context.h"

/* Columns of summary.csv and journal.csv that are reported, not computed. */
enum fact {
    FACT_VERIFIED,
    FACT_PEAK_RSS,
    FACT_GROWTH,
    FACT_NODES,
    FACT_IO,
    FACT_PML,
    FACT_BTL,
    FACT_FCOLL,
    FACT_FILES,
    FACT_CHUNK,
    FACT_STRIPE_COUNT,
    FACT_STRIPE_SIZE,
    FACT_FS_TYPE,
    FACT_FILE,
    FACT_LOG,
    FACT_COUNT
};

#define UNVERIFIED "unverified" /* a component whose selection was not seen */

extern const char *const fact_names[FACT_COUNT];

struct sample {
    int round, repetition, launch;
    char start_utc[28];
    int64_t file_bytes;
    double stage_s[STAGE_COUNT], total_s, fastest_s;
};

struct measurement {
    struct bench_case is;          /* its status and reason follow the run */
    const char *facts[FACT_COUNT]; /* interned; NULL when not known */
    struct strings warnings;
    struct sample *samples; /* in order; those of round rounds_done + 1 are not yet verified */
    size_t sample_count;
    int rounds_done, rounds_wanted;
    bool alone;     /* gets launches of its own */
    bool checked;   /* by the preflight */
    bool held_back; /* had to be skipped after some good rounds */
};

/* Pointers, so that a record stays where it is while more are added. Starts zeroed. */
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
/* From the samples of finished rounds. */
struct estimate measurement_estimate(const struct measurement *measurement);
/* NAN without times or bytes. */
double measurement_mib_s(const struct measurement *measurement, double seconds);
void measurement_set_status(struct measurement *measurement, enum status status,
                            const char *reason);
/* Takes "tag: text", and keeps the first of each tag. */
void measurement_warn(struct measurement *measurement, const char *format, ...) PRINTF_LIKE(2);
/* These two warn when a round is not like the earlier ones, as after a --resume elsewhere. */
void measurement_set_fact(struct measurement *measurement, enum fact fact, const char *value);
void measurement_add_sample(struct measurement *measurement, const struct sample *sample);
/* Its warnings, and the ones that follow from its times. */
void measurement_all_warnings(const struct measurement *measurement,
                              const struct estimate *estimate, double precision,
                              struct strings *warnings);
/* "api=hdf5 ranks=2 ...": the parameters that are not at their defaults. The caller frees it. */
char *measurement_describe(const struct measurement *measurement);

#endif
