#include "bench/worker/watch.h"

#include "bench/system/resources.h"
#include "kernels/api/api.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Beyond these, series.csv has only the rank whose memory has grown most. */
enum { RANKS_IN_SERIES = 16 };

struct finding {
    double rates[GAUGE_COUNT];
    struct slowdown slowdown;
};

/* Written at once, so that the pages count as resident from the start. */
static struct reading *touched_readings(size_t count)
{
    struct reading *readings = xcalloc(count, sizeof *readings);
    buffer_poison(readings, (int64_t)(count * sizeof *readings));
    return readings;
}

void watch_create(struct watch *watch, struct trial *trial, int samples)
{
    size_t ranks = trial->context.rank == 0 ? (size_t)trial->context.ranks : 0;
    *watch = (struct watch){.trial = trial,
                            .readings = touched_readings(WATCH_STOPS + (size_t)samples),
                            .latest = touched_readings(ranks),
                            .first = touched_readings(ranks)};
}

static void send_reading(int rank, const struct reading *reading)
{
    static const char *const columns[] = {"heap_bytes", "rss_bytes", "open_fds", "hdf5_ids"};
    struct outgoing event;
    event_start(&event, "series");
    event_integer(&event, "rank", rank);
    event_integer(&event, "iteration", (int64_t)reading->iteration);
    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++)
        if (reading->gauges[gauge] >= 0)
            event_integer(&event, columns[gauge], (int64_t)reading->gauges[gauge]);
    event_real(&event, "iteration_s", reading->pass_s);
    event_send(&event);
}

static double bytes_grown(const struct watch *watch, int rank)
{
    const double *now = watch->latest[rank].gauges, *then = watch->first[rank].gauges;
    return fmax(now[GAUGE_HEAP] - then[GAUGE_HEAP], now[GAUGE_RESIDENT] - then[GAUGE_RESIDENT]);
}

static void send_readings(struct watch *watch)
{
    int ranks = watch->trial->context.ranks, worst = 0;
    if (watch->count == 1)
        memcpy(watch->first, watch->latest, (size_t)ranks * sizeof *watch->first);
    for (int rank = 0; rank < ranks; rank++) {
        if (rank < RANKS_IN_SERIES)
            send_reading(rank, &watch->latest[rank]);
        if (bytes_grown(watch, rank) > bytes_grown(watch, worst))
            worst = rank;
    }
    if (worst >= RANKS_IN_SERIES)
        send_reading(worst, &watch->latest[worst]);
}

int watch_record(struct watch *watch, int64_t passes, double seconds)
{
    struct kernel_context *context = &watch->trial->context;
    const struct api *api = context->spec->api;
    struct reading *reading = &watch->readings[watch->count];
    reading->iteration = (watch->count++ ? reading[-1].iteration : 0) + (double)passes;
    reading->pass_s = seconds / (double)passes;
    reading->gauges[GAUGE_HEAP] = (double)process_heap_bytes();
    reading->gauges[GAUGE_RESIDENT] = (double)process_private_bytes();
    reading->gauges[GAUGE_DESCRIPTORS] = (double)process_open_descriptors();
    reading->gauges[GAUGE_HANDLES] = api && api->open_handles ? (double)api->open_handles() : -1;
    MPI_TRY(&context->problem, MPI_Gather(reading, sizeof *reading, MPI_BYTE, watch->latest,
                                          sizeof *reading, MPI_BYTE, 0, context->comm));
    if (context->rank == 0)
        send_readings(watch);
    return 0;
}

static double leaked_bytes(const struct finding *finding)
{
    return fmax(finding->rates[GAUGE_HEAP], finding->rates[GAUGE_RESIDENT]);
}

/* Memory decides; handles settle a tie. */
static double severity(const struct finding *finding)
{
    return leaked_bytes(finding) + finding->rates[GAUGE_DESCRIPTORS] +
           finding->rates[GAUGE_HANDLES];
}

static void describe_leak(const struct finding *finding, int rank, struct problem *leak)
{
    static const char *const formats[GAUGE_COUNT][2] = {{"the heap", "bytes"},
                                                        {"resident memory", "bytes"},
                                                        {"file descriptors", ""},
                                                        {"open HDF5 ids", ""}};
    struct text growing = {0};
    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        double rate = finding->rates[gauge];
        if (rate <= 0)
            continue;
        text_separate(&growing, ", ");
        text_printf(&growing, "%s by ", formats[gauge][0]);
        if (*formats[gauge][1])
            text_add(&growing, format_bytes(rate).text);
        else
            text_printf(&growing, "%.3g", rate);
    }
    problem_set(leak, STATUS_LEAK, "steady growth on rank %d in each iteration: %s", rank,
                text_string(&growing));
    text_free(&growing);
}

static void conclude(struct kernel_context *context, const struct finding *findings,
                     struct problem *leak, double *growth_bytes)
{
    int worst = 0;
    for (int rank = 0; rank < context->ranks; rank++) {
        const struct slowdown *slowdown = &findings[rank].slowdown;
        if (severity(&findings[rank]) > severity(&findings[worst]))
            worst = rank;
        if (slowdown->last_s > 0)
            context_warn(context, WARN_SLOWDOWN, "a pass went from %s to %s, %.1f times as long",
                         format_seconds(slowdown->first_s).text,
                         format_seconds(slowdown->last_s).text,
                         slowdown->last_s / slowdown->first_s);
    }
    *growth_bytes = leaked_bytes(&findings[worst]);
    if (severity(&findings[worst]) > 0)
        describe_leak(&findings[worst], worst, leak);
}

int watch_judge(struct watch *watch, struct problem *leak, double *growth_bytes)
{
    struct kernel_context *context = &watch->trial->context;
    if (watch->watched < LEAST_READINGS) {
        context_warn(context, WARN_LEAK_CHECK, "not made, since it needs %d iterations",
                     LEAST_READINGS);
        return 0;
    }
    struct finding own = {.slowdown = steady_slowdown(watch->readings, watch->watched)};
    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++)
        own.rates[gauge] = steady_growth(watch->readings, watch->watched, watch->count, gauge);
    struct finding *all = xcalloc(context->rank == 0 ? (size_t)context->ranks : 0, sizeof own);
    int result = MPI_CHECK(&context->problem, MPI_Gather(&own, sizeof own, MPI_BYTE, all,
                                                         sizeof own, MPI_BYTE, 0, context->comm));
    if (result == 0 && context->rank == 0)
        conclude(context, all, leak, growth_bytes);
    free(all);
    return result;
}

void watch_free(struct watch *watch)
{
    free(watch->readings);
    free(watch->latest);
    free(watch->first);
}
