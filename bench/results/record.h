/* All that a run knows about one case. */
#ifndef BENCH_RESULTS_RECORD_H
#define BENCH_RESULTS_RECORD_H

#include "base/map.h"
#include "bench/case/case.h"
#include "bench/stats/estimate.h"
#include "kernels/job.h"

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

struct record {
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
struct records {
    struct record **items;
    size_t count;
};

void records_add(struct records *records, struct record *record);
void record_free(struct record *record);

/* Whether it has times: it ran correctly, though perhaps with a leak. */
bool record_is_measured(const struct record *record);
bool record_is_pending(const struct record *record);
int record_unverified_samples(const struct record *record);
/* From the samples of finished rounds. */
struct estimate record_estimate(const struct record *record);
/* NAN without times or bytes. */
double record_mib_s(const struct record *record, double seconds);
void record_set_status(struct record *record, enum status status, const char *reason);
/* Takes "tag: text", and keeps the first of each tag. */
void record_warn(struct record *record, const char *format, ...) PRINTF_LIKE(2);
/* These two warn when a round is not like the earlier ones, as after a --resume elsewhere. */
void record_set_fact(struct record *record, enum fact fact, const char *value);
void record_add_sample(struct record *record, const struct sample *sample);
/* Its warnings, and the ones that follow from its times. */
void record_all_warnings(const struct record *record, const struct estimate *estimate,
                         double precision, struct strings *warnings);
/* "api=hdf5 ranks=2 ...": the parameters that are not at their defaults. The caller frees it. */
char *record_describe(const struct record *record);

#endif
