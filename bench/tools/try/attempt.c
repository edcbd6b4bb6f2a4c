#include "bench/tools/try/attempt.h"

#include "bench/case/system/clock.h"
#include "bench/run/launch/channel.h"
#include "kernels/base/files.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* For a writer in the background to finish, and then for a launcher to end its ranks. */
#define STRAGGLER_SECONDS 2.0
#define TERMINATION_SECONDS 10.0

static void list_children(struct strings *children)
{
    glob_t processes = {0};
    glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &processes);
    for (size_t i = 0; i < processes.gl_pathc; i++) {
        struct text stat = {0};
        read_file(processes.gl_pathv[i], 1 << 16, &stat, &(struct problem){0});
        const char *name_end = strrchr(text_string(&stat), ')'); /* PID (NAME) STATE PARENT */
        if (name_end && strtol(name_end + strlen(") S"), NULL, 10) == getpid())
            strings_printf(children, "%ld", strtol(stat.data, NULL, 10));
        text_free(&stat);
    }
    globfree(&processes);
}

/* Whatever the command has left behind has become our child, in whichever session it is. The
 * `earlier` children are not the command's. */
static void end_orphans(const struct strings *earlier, double patience_s)
{
    struct strings told = {0};
    double start = clock_now();
    for (bool any = true; any && clock_now() < start + patience_s + 2 * TERMINATION_SECONDS;) {
        struct strings children = {0};
        double waited = clock_now() - start;
        list_children(&children);
        any = false;
        for (size_t i = 0; i < children.count; i++) {
            pid_t child = (pid_t)strtol(children.items[i], NULL, 10);
            if (strings_contain(earlier, children.items[i]))
                continue;
            any = true;
            if (waitpid(child, NULL, WNOHANG) == child || waited < patience_s)
                continue;
            if (waited > patience_s + TERMINATION_SECONDS)
                kill(child, SIGKILL);
            else if (!strings_contain(&told, children.items[i]) && kill(child, SIGTERM) == 0)
                strings_add(&told, children.items[i]);
        }
        strings_free(&children);
        clock_sleep(any ? 0.02 : 0);
    }
    strings_free(&told);
}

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

int attempt_run(struct run *run, const struct command_line *line, const struct text *input,
                double limit_s, struct program_attempt *attempt, struct problem *problem)
{
    struct channel channel;
    struct strings earlier = {0};
    struct text copy = {0};
    *attempt = (struct program_attempt){.launch = ++run->launches, .start_utc = clock_utc()};
    attempt->log = intern_format("logs/launch-%d.log", attempt->launch);
    text_add_bytes(&copy, text_string(input), input->length);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    list_children(&earlier);
    double start = clock_now();
    int result = channel_open(&channel, line, &copy,
                              intern_format("%s/%s", run->store.folder, attempt->log), problem);
    attempt->cut_off = result == 0 && !follow(run, &channel, limit_s);
    attempt->wall_s = clock_now() - start;
    channel_close(&channel);
    end_orphans(&earlier, attempt->cut_off || channel.process.status ? 0 : STRAGGLER_SECONDS);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    attempt->status = channel.process.status;
    channel_free(&channel);
    strings_free(&earlier);
    return result;
}
