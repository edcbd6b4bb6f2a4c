#include "bench/case/system/orphans.h"

#include "bench/case/system/clock.h"
#include "kernels/base/files.h"

#include <glob.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* For a launcher to end its ranks. */
#define TERMINATION_SECONDS 10.0
/* A process with a session of its own is a daemon, which would never end by itself. */
#define DAEMON_SECONDS 2.0

static bool adopting;
static struct strings earlier; /* children that are not the command's */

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

void orphans_adopt(void)
{
    adopting = true;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    list_children(&earlier);
}

bool orphans_end(double patience_s, bool (*goes_on)(void *context), void *context)
{
    struct strings told = {0};
    double start = clock_now();
    bool cut_short = false;
    for (bool any = true; any && clock_now() < start + patience_s + 2 * TERMINATION_SECONDS;) {
        struct strings children = {0};
        double waited = clock_now() - start;
        patience_s = goes_on && !goes_on(context) ? fmin(patience_s, waited) : patience_s;
        list_children(&children);
        any = false;
        for (size_t i = 0; i < children.count; i++) {
            pid_t child = (pid_t)strtol(children.items[i], NULL, 10);
            if (strings_contain(&earlier, children.items[i]))
                continue;
            any = true;
            bool is_daemon = getsid(child) == child;
            double allowed_s = is_daemon ? fmin(patience_s, DAEMON_SECONDS) : patience_s;
            if (waitpid(child, NULL, WNOHANG) == child || waited < allowed_s)
                continue;
            cut_short |= !is_daemon;
            if (waited > allowed_s + TERMINATION_SECONDS)
                kill(child, SIGKILL);
            else if (!strings_contain(&told, children.items[i]) && kill(child, SIGTERM) == 0)
                strings_add(&told, children.items[i]);
        }
        strings_free(&children);
        clock_sleep(any ? 0.02 : 0);
    }
    strings_free(&told);
    strings_free(&earlier);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    adopting = false;
    return cut_short;
}

/* Ends as the command does, and passes SIGTERM on to it. */
static _Noreturn void keep(pid_t command, pid_t parent)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    sigaddset(&wanted, SIGCHLD);
    while (getppid() == parent) {
        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == command && getppid() == parent)
                _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
        if (sigwaitinfo(&wanted, NULL) == SIGTERM && getppid() == parent)
            kill(command, SIGTERM);
    }
    orphans_end(0, NULL, NULL);
    _exit(EXIT_FAILURE);
}

bool orphans_insert_keeper(pid_t parent, const int *pipe_ends, size_t count)
{
    if (!adopting)
        return true;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    strings_free(&earlier);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t command = fork();
    if (command <= 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        return command == 0;
    }
    for (size_t i = 0; i < count; i++)
        close(pipe_ends[i]);
    keep(command, parent);
}
