#include "bench/tools/try/attempt.h"

#include "bench/case/system/clock.h"
#include "bench/case/system/orphans.h"
#include "bench/case/table/table.h"
#include "bench/run/launch/channel.h"

/* The budget is in the limit, since a run under the program's own settings must go on past it. */
static bool follow(struct run *run, struct channel *channel, double limit_s)
{
    double start = clock_now() - run->suspended_s;
    channel->asked_for = channel->unsent.length;
    channel->ends_input = true;
    for (struct event event;;) {
        if (channel_next(channel, &event) == CHANNEL_CLOSED)
            return true;
        run_must_stop(run);
        if (run_signal() ||
            (clock_now() - run->suspended_s > start + limit_s && !channel->process.ended))
            return false;
        if (run->progress.round)
            progress_tick(&run->progress);
    }
}

/* A process whose output nobody reads would block or die. */
static bool keep_logging(void *channel)
{
    for (struct event event; channel_next(channel, &event) == CHANNEL_EVENT;)
        continue;
    return !run_signal();
}

int attempt_run(struct run *run, const struct command_line *line, const struct text *input,
                double limit_s, struct program_attempt *attempt, struct problem *problem)
{
    struct channel channel;
    struct text copy = {0};
    *attempt = (struct program_attempt){.launch = ++run->launches, .start_utc = clock_utc()};
    attempt->log = intern_format("logs/launch-%d.log", attempt->launch);
    text_add_bytes(&copy, text_string(input), input->length);
    orphans_adopt();
    double start = clock_now();
    int result = channel_open(&channel, line, &copy,
                              intern_format("%s/%s", run->store.folder, attempt->log), problem);
    attempt->cut_off = result == 0 && !follow(run, &channel, limit_s);
    attempt->wall_s = clock_now() - start;
    bool succeeded = result == 0 && !attempt->cut_off && !channel.process.status;
    if (!succeeded)
        channel_close(&channel);
    /* A script may still be copying the output in the background. */
    double patience_s = succeeded ? PATIENCE_SECONDS + PATIENCE_FACTOR * attempt->wall_s : 0;
    if (orphans_end(patience_s, succeeded ? keep_logging : NULL, &channel) && succeeded)
        print_wrapped(stderr,
                      "bench: warning: the command left processes running, which were ended. "
                      "If they are to finish, end its script with wait.");
    channel_close(&channel);
    attempt->status = channel.process.status;
    channel_free(&channel);
    return result;
}
