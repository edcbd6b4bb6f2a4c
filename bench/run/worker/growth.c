#include "bench/run/worker/growth.h"

#include "bench/case/system/resources.h"
#include "kernels/api/api.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOWS = 4, LEAST_PASSES = 2, MOST_PASSES = 1000 };

/* A write or read that loses this much in a pass has the status `leak`, not just the warning. */
#define LARGE_LEAK_BYTES (16.0 * MIB)

/* Each window, and the time after them, must have this share of the mean growth. */
#define STEADY_SHARE 0.4
#define SLOWDOWN_FACTOR 1.5

/* Less than this over all windows is within what allocators and free lists do by themselves. */
static const double least_growth[GAUGE_COUNT] = {
    [GAUGE_HEAP] = 8192, [GAUGE_RESIDENT] = 1 << 20, [GAUGE_DESCRIPTORS] = 4, [GAUGE_HANDLES] = 4};

/* The lowest of three, so that a buffer held for a moment does not count. */
static const struct reading *lowest_near(const struct reading *readings, size_t at,
                                         enum gauge gauge)
{
    const struct reading *lowest = &readings[at - 2];
    for (size_t i = at - 1; i <= at; i++)
        if (readings[i].gauges[gauge] < lowest->gauges[gauge])
            lowest = &readings[i];
    return lowest;
}

static double rate_between(const struct reading *from, const struct reading *to, enum gauge gauge)
{
    return (to->gauges[gauge] - from->gauges[gauge]) / (to->iteration - from->iteration);
}

double steady_growth(const struct reading *readings, size_t evenly, size_t count, enum gauge gauge)
{
    /* Caches and free lists fill during the first quarter. */
    size_t first = evenly / 4, last = evenly - 1;
    const struct reading *end = lowest_near(readings, last, gauge);
    double rate = rate_between(lowest_near(readings, first, gauge), end, gauge);
    if (rate * (readings[last].iteration - readings[first].iteration) < least_growth[gauge])
        return 0;
    for (size_t window = 0; window < WINDOWS; window++) {
        size_t from = first + (last - first) * window / WINDOWS;
        size_t to = first + (last - first) * (window + 1) / WINDOWS;
        if (rate_between(lowest_near(readings, from, gauge), lowest_near(readings, to, gauge),
                         gauge) < STEADY_SHARE * rate)
            return 0;
    }
    for (size_t at = evenly; at < count; end = &readings[at++])
        if (rate_between(end, &readings[at], gauge) < STEADY_SHARE * rate)
            return 0;
    return rate;
}

/* Verification lies between the passes, and may leak or tidy up by itself. So growth must show
 * both within the passes `from` to `to`, and from the end of one to the end of the next. */
static double rate_in_passes(const struct reading *readings, size_t from, size_t to,
                             enum gauge gauge)
{
    double within = 0;
    for (size_t pass = from; pass < to; pass++)
        within += readings[2 * pass + 1].gauges[gauge] - readings[2 * pass].gauges[gauge];
    double since = from ? readings[2 * from - 1].gauges[gauge] : readings[0].gauges[gauge];
    return fmin(within, readings[2 * to - 1].gauges[gauge] - since) / (double)(to - from);
}

double growth_in_passes(const struct reading *readings, size_t passes, enum gauge gauge)
{
    /* So few readings cannot show a curve that levels off, so it takes more than free lists hold.
     */
    static const double least[GAUGE_COUNT] = {[GAUGE_HEAP] = 128 << 10,
                                              [GAUGE_RESIDENT] = 48 << 20,
                                              [GAUGE_DESCRIPTORS] = LEAST_PASSES,
                                              [GAUGE_HANDLES] = LEAST_PASSES};
    size_t first = passes / 4, count = passes - first, windows = count < WINDOWS ? count : WINDOWS;
    double rate = passes < LEAST_PASSES ? 0 : rate_in_passes(readings, first, passes, gauge);
    if (rate * (double)count < least[gauge])
        return 0;
    for (size_t window = 0; window < windows; window++)
        if (rate_in_passes(readings, first + count * window / windows,
                           first + count * (window + 1) / windows, gauge) < STEADY_SHARE * rate)
            return 0;
    return rate;
}

/* Noise only ever adds time, so the quickest stretch of a window stands for it. */
struct slowdown steady_slowdown(const struct reading *readings, size_t evenly)
{
    double quickest[WINDOWS];
    for (size_t window = 0; window < WINDOWS; window++) {
        quickest[window] = INFINITY;
        for (size_t at = evenly * window / WINDOWS; at < evenly * (window + 1) / WINDOWS; at++)
            quickest[window] = fmin(quickest[window], readings[at].pass_s);
        if (window && quickest[window] < 1.05 * quickest[window - 1])
            return (struct slowdown){0, 0};
    }
    if (quickest[WINDOWS - 1] < SLOWDOWN_FACTOR * quickest[0])
        return (struct slowdown){0, 0};
    return (struct slowdown){quickest[0], quickest[WINDOWS - 1]};
}

/* Beyond these, series.csv has only the rank whose memory has grown most. */
enum { RANKS_IN_SERIES = 16 };

struct leak_finding {
    double rates[GAUGE_COUNT];
    struct slowdown slowdown;
};

void growth_start(struct growth *growth, struct running_case *running, int samples)
{
    size_t room = (size_t)(running->spec.iterations ? MOST_READINGS + samples
                                                    : 2 * size_min(samples, MOST_PASSES));
    *growth = (struct growth){
        .running = running, .room = room, .readings = xcalloc(room, sizeof(struct reading))};
    /* Written at once, so that the pages count as resident from the start. */
    buffer_poison(growth->readings, (int64_t)(room * sizeof(struct reading)));
}

/* Gives every rank the `record` of the first rank with the highest score, and that rank. */
static int share_worst(struct kernel_context *context, double score, void *record, int bytes,
                       int *rank)
{
    struct rank_time worst = {score, context->rank};
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_DOUBLE_INT, MPI_MAXLOC, context->comm));
    *rank = worst.rank;
    return MPI_CHECK(&context->problem,
                     MPI_Bcast(record, bytes, MPI_BYTE, worst.rank, context->comm));
}

static void send_reading(int rank, const struct reading *reading)
{
    static const enum metric_id columns[GAUGE_COUNT] = {METRIC_HEAP_BYTES, METRIC_RSS_BYTES,
                                                        METRIC_OPEN_FDS, METRIC_HDF5_IDS};
    struct metric_row row = metric_row_empty();
    row.number[METRIC_RANK] = rank;
    row.number[METRIC_ITERATION] = reading->iteration;
    row.number[METRIC_ITERATION_S] = reading->pass_s;
    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++)
        if (reading->gauges[gauge] >= 0)
            row.number[columns[gauge]] = reading->gauges[gauge];
    event_send_metrics("series", &row);
}

static int send_readings(struct growth *growth)
{
    struct kernel_context *context = &growth->running->context;
    struct reading worst = growth->readings[growth->count - 1], own[RANKS_IN_SERIES] = {0},
                   first_ranks[RANKS_IN_SERIES];
    const double *now = worst.gauges, *then = growth->readings[0].gauges;
    double grown =
        fmax(now[GAUGE_HEAP] - then[GAUGE_HEAP], now[GAUGE_RESIDENT] - then[GAUGE_RESIDENT]);
    int worst_rank = 0;
    /* A gather of the first ranks alone: the others add zeros. */
    if (context->rank < RANKS_IN_SERIES)
        own[context->rank] = worst;
    MPI_TRY(&context->problem,
            MPI_Reduce(own, first_ranks, sizeof own, MPI_BYTE, MPI_BOR, 0, context->comm));
    if (context->ranks > RANKS_IN_SERIES &&
        share_worst(context, grown, &worst, sizeof worst, &worst_rank))
        return -1;
    if (context->rank != 0)
        return 0;
    for (int rank = 0; rank < size_min(context->ranks, RANKS_IN_SERIES); rank++)
        send_reading(rank, &first_ranks[rank]);
    if (worst_rank >= RANKS_IN_SERIES)
        send_reading(worst_rank, &worst);
    return 0;
}

static void read_gauges(const struct api *api, struct reading *reading)
{
    reading->gauges[GAUGE_HEAP] = (double)process_heap_bytes();
    reading->gauges[GAUGE_RESIDENT] = (double)process_private_bytes();
    reading->gauges[GAUGE_DESCRIPTORS] = (double)process_open_descriptors();
    reading->gauges[GAUGE_HANDLES] = api && api->open_handles ? (double)api->open_handles() : -1;
}

void growth_read_beside_pass(struct growth *growth)
{
    if (growth->count < growth->room)
        read_gauges(growth->running->spec.api, &growth->readings[growth->count++]);
}

int growth_read(struct growth *growth, int64_t passes, double seconds)
{
    struct kernel_context *context = &growth->running->context;
    struct reading *reading = &growth->readings[growth->count];
    reading->iteration = (growth->count++ ? reading[-1].iteration : 0) + (double)passes;
    reading->pass_s = seconds / (double)passes;
    read_gauges(context->spec->api, reading);
    return send_readings(growth);
}

static double leaked_bytes(const struct leak_finding *finding)
{
    return fmax(finding->rates[GAUGE_HEAP], finding->rates[GAUGE_RESIDENT]);
}

/* Memory decides; handles settle a tie. */
static double severity(const struct leak_finding *finding)
{
    return leaked_bytes(finding) + finding->rates[GAUGE_DESCRIPTORS] +
           finding->rates[GAUGE_HANDLES];
}

static void conclude(struct running_case *running, const struct leak_finding *finding, int worst)
{
    struct kernel_context *context = &running->context;
    const struct slowdown *slowdown = &finding->slowdown;
    if (slowdown->last_s > 0)
        warnings_add(&context->warnings, WARN_SLOWDOWN, slowdown->last_s / slowdown->first_s,
                     "a pass went from %s to %s, %.1f times as long",
                     format_seconds(slowdown->first_s).text, format_seconds(slowdown->last_s).text,
                     slowdown->last_s / slowdown->first_s);
    double bytes = leaked_bytes(finding);
    bool iterates = running->spec.iterations;
    if (iterates || bytes > 0)
        running->facts.number[METRIC_GROWTH] = bytes;
    if (severity(finding) <= 0)
        return;
    if (iterates || bytes >= LARGE_LEAK_BYTES) {
        running->leak = (struct failure){.status = STATUS_LEAK, .rank = worst};
        memcpy(running->leak.growth, finding->rates, sizeof running->leak.growth);
        return;
    }
    struct text growing = {0};
    growth_describe(finding->rates, &growing);
    if (bytes > 0 && running->spec.records > 1)
        text_printf(&growing, " (%s a record)",
                    format_bytes(bytes / (double)running->spec.records).text);
    warnings_add(&context->warnings, WARN_LEAK, bytes > 0 ? bytes : NO_FIGURE,
                 "steady growth on rank %d in each pass: %s", worst, text_string(&growing));
    text_free(&growing);
}

int growth_judge(struct growth *growth)
{
    struct kernel_context *context = &growth->running->context;
    bool iterates = context->spec->iterations;
    if (iterates && growth->evenly < LEAST_READINGS) {
        context_warn(context, WARN_LEAK_CHECK, "not made, since it needs %d iterations",
                     LEAST_READINGS);
        return 0;
    }
    struct leak_finding own = {0};
    if (iterates)
        own.slowdown = steady_slowdown(growth->readings, growth->evenly);
    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++)
        own.rates[gauge] =
            iterates ? steady_growth(growth->readings, growth->evenly, growth->count, gauge)
                     : growth_in_passes(growth->readings, growth->count / 2, gauge);
    /* The rank that leaks most need not be the one that slows down most. */
    double factor = own.slowdown.last_s > 0 ? own.slowdown.last_s / own.slowdown.first_s : 0;
    int worst;
    if ((iterates && share_worst(context, factor, &own.slowdown, sizeof own.slowdown, &worst)) ||
        share_worst(context, severity(&own), own.rates, sizeof own.rates, &worst))
        return -1;
    if (context->rank == 0)
        conclude(growth->running, &own, worst);
    return 0;
}

void growth_free(struct growth *growth)
{
    free(growth->readings);
}
