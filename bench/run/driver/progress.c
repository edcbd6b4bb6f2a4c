#include "bench/run/driver/progress.h"

#include "bench/case/system/clock.h"
#include "bench/case/table/table.h"
#include "kernels/base/checked.h"

#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BAR_EVERY_SECONDS 0.2
#define LINE_EVERY_SECONDS 30.0

enum { BAR_WIDTH = 24 };

/* Only the proportions matter: a case costs something by itself, and more with its bytes. */
static double work_of(const struct measurement *measurement)
{
    double passes = passes_in_sample(measurement->is.values);
    return 1 + passes * (0.01 + (double)measurement->is.pass_bytes / (double)(16 * MIB));
}

void progress_start(struct progress *progress, bool silent, double deadline)
{
    const char *terminal = getenv("TERM");
    *progress = (struct progress){.silent = silent,
                                  .terminal = isatty(STDERR_FILENO) &&
                                              !(terminal && equal(terminal, "dumb")),
                                  .last_case = clock_now(),
                                  .deadline = deadline};
}

/* A bar that wraps cannot be drawn over. */
static int usable_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col - 1 : 79;
}

static void show(struct progress *progress)
{
    double now = progress->shown = clock_now();
    struct text text = {0};
    if (progress->terminal) {
        double share = progress->work_done / fmax(progress->work_done + progress->work_left, 1);
        int filled = (int)fmin(share * BAR_WIDTH, BAR_WIDTH);
        text_printf(&text, "[%.*s%*s] %3.0f%%  ", filled, "########################",
                    BAR_WIDTH - filled, "", 100 * share);
    }
    text_printf(&text, "round %d of %d: %zu of %zu cases", progress->round, progress->rounds,
                progress->cases_done, progress->cases);
    if (progress->work_done > 0) {
        double left = progress->work_s * progress->work_left / progress->work_done -
                      (now - progress->last_case);
        if (progress->deadline > 0)
            left = fmin(left, progress->deadline - now);
        left = ceil(fmax(left, 1));
        if (left < 120)
            text_printf(&text, ", about %.0f s left", left);
        else
            text_printf(&text, ", about %s left", format_seconds(left).text);
    }
    if (progress->terminal)
        fprintf(stderr, "\r\033[K%.*s", usable_columns(), text_string(&text));
    else
        print_wrapped(stderr, "%s", text_string(&text));
    text_free(&text);
}

void progress_round(struct progress *progress, const struct measurements *all, int round,
                    size_t cases)
{
    progress->round = progress->rounds = round;
    progress->cases = cases;
    progress->cases_done = 0;
    progress->work_left = 0;
    for (size_t i = 0; i < all->count; i++) {
        const struct measurement *measurement = all->items[i];
        if (!measurement_is_pending(measurement))
            continue;
        progress->work_left +=
            work_of(measurement) * (measurement->rounds_wanted - measurement->rounds_done);
        progress->rounds = (int)size_max(progress->rounds, measurement->rounds_wanted);
    }
    if (!progress->silent)
        show(progress);
}

void progress_case(struct progress *progress, const struct measurement *measurement)
{
    bool goes_on = measurement->is.status == STATUS_OK;
    int rounds_gone = goes_on ? 1 : measurement->rounds_wanted - measurement->rounds_done;
    progress->cases_done++;
    double now = clock_now();
    progress->work_done += goes_on ? work_of(measurement) : 0;
    progress->work_s += goes_on ? now - progress->last_case : 0;
    progress->last_case = now;
    progress->work_left = fmax(0, progress->work_left - work_of(measurement) * rounds_gone);
    if (progress->silent || !status_is_failure(measurement->is.status))
        return;
    progress_clear(progress);
    print_wrapped(stderr, "%s: %s: %s", status_name(measurement->is.status),
                  measurement_describe(measurement), measurement->is.reason);
}

void progress_tick(struct progress *progress)
{
    double every = progress->terminal ? BAR_EVERY_SECONDS : LINE_EVERY_SECONDS;
    if (!progress->silent && clock_now() >= progress->shown + every)
        show(progress);
}

void progress_clear(struct progress *progress)
{
    if (progress->terminal && !progress->silent)
        fputs("\r\033[K", stderr);
}
