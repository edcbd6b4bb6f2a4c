#include "bench/case/system/process.h"

#include "bench/case/system/clock.h"
#include "bench/case/system/orphans.h"
#include "bench/case/system/secrets.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define TERMINATION_SECONDS 10.0

enum { INPUT, OUTPUT, EXEC_ERROR, PIPES };

/* UCX's libucs takes SIGHUP for itself as it loads, which undoes nohup. So we look before the
 * constructors of the shared libraries run, and mend it after them. */
static bool hangup_was_ignored;

static void note_hangup(void)
{
    struct sigaction action;
    hangup_was_ignored = sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

__attribute__((section(".preinit_array"),
               used)) static void (*before_libraries)(void) = note_hangup;

__attribute__((constructor)) static void keep_ignoring_hangup(void)
{
    if (hangup_was_ignored)
        signal(SIGHUP, SIG_IGN);
}

static void become(const struct strings *argv, const struct strings *environment,
                   int pipes[PIPES][2], pid_t parent)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() == parent &&
        orphans_insert_keeper(parent, (const int *)pipes, 2 * (size_t)PIPES) &&
        dup2(pipes[INPUT][0], STDIN_FILENO) >= 0 && dup2(pipes[OUTPUT][1], STDOUT_FILENO) >= 0 &&
        dup2(pipes[OUTPUT][1], STDERR_FILENO) >= 0)
        execvpe(argv->items[0], argv->items, environment ? environment->items : environ);
    int cause = errno;
    write_fully(pipes[EXEC_ERROR][1], &cause, sizeof cause);
    _exit(127);
}

static int start_plain(const struct strings *argv, const struct strings *environment,
                       struct process *process, struct problem *problem)
{
    int pipes[PIPES][2], cause;
    for (int i = 0; i < PIPES; i++)
        if (pipe2(pipes[i], O_CLOEXEC) != 0)
            return FAIL(problem, "cannot make a pipe: %s", strerror(errno));
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        become(argv, environment, pipes, parent);
    cause = pid < 0 ? errno : 0;
    close(pipes[INPUT][0]);
    close(pipes[OUTPUT][1]);
    close(pipes[EXEC_ERROR][1]);
    while (pid > 0 && read(pipes[EXEC_ERROR][0], &cause, sizeof cause) < 0 && errno == EINTR)
        continue;
    close(pipes[EXEC_ERROR][0]);
    fcntl(pipes[INPUT][1], F_SETFL, O_NONBLOCK);
    *process = (struct process){pid, pipes[INPUT][1], pipes[OUTPUT][0], pid < 0, 0};
    if (!cause)
        return 0;
    struct text ignored = {0};
    process_end(process, &ignored);
    text_free(&ignored);
    return FAIL(problem, "cannot start %s: %s", argv->items[0], strerror(cause));
}

int process_start(const struct strings *argv, const struct strings *environment,
                  struct process *process, struct problem *problem)
{
    struct strings words = {0}, variables = {0};
    bool failed = secrets_convert_words(argv, false, &words, problem) ||
                  secrets_convert_words(environment, false, &variables, problem) ||
                  start_plain(&words, environment ? &variables : NULL, process, problem);
    strings_free(&words);
    strings_free(&variables);
    return failed ? -1 : 0;
}

bool process_has_ended(struct process *process)
{
    int status;
    if (!process->ended && waitpid(process->pid, &status, WNOHANG) == process->pid) {
        process->ended = true;
        process->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return process->ended;
}

bool process_read(struct process *process, double seconds, struct text *output)
{
    /* A descendant may hold the pipe open after the child has ended. */
    bool ended = process->ended;
    struct pollfd wanted = {.fd = process->output, .events = POLLIN};
    if (process->output < 0)
        seconds = 0.001;
    if (poll(&wanted, 1, ended ? 0 : (int)(seconds * 1000)) <= 0) {
        process_has_ended(process);
        return !ended;
    }
    char buffer[65536];
    ssize_t length = read(process->output, buffer, sizeof buffer);
    if (length > 0) {
        text_add_bytes(output, buffer, (size_t)length);
    } else if (length == 0 || errno != EINTR) {
        close(process->output);
        process->output = -1;
    }
    return true;
}

static bool read_until(struct process *process, double deadline, struct text *output)
{
    while (process_read(process, 0.05, output))
        if (clock_now() > deadline)
            return false;
    return true;
}

void process_end(struct process *process, struct text *output)
{
    if (!process_has_ended(process)) {
        kill(process->pid, SIGTERM);
        if (!read_until(process, clock_now() + TERMINATION_SECONDS, output) && !process->ended) {
            kill(-process->pid, SIGKILL);
            read_until(process, clock_now() + TERMINATION_SECONDS, output);
        }
    }
    if (process->input >= 0)
        close(process->input);
    if (process->output >= 0)
        close(process->output);
}

static bool file_contains(const char *folder, const char *name, const char *words)
{
    char *path = xformat("%s/%s", folder, name);
    struct text text = {0};
    bool found = read_file(path, 1 << 22, &text, &(struct problem){0}) == 0 &&
                 memmem(text_string(&text), text.length, words, strlen(words));
    text_free(&text);
    free(path);
    return found;
}

bool process_any_stopped(const char *word)
{
    glob_t processes = {0};
    bool found = false;
    glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &processes);
    for (size_t i = 0; !found && i < processes.gl_pathc; i++)
        found = file_contains(processes.gl_pathv[i], "status", "State:\tT") &&
                file_contains(processes.gl_pathv[i], "cmdline", word);
    globfree(&processes);
    return found;
}

int process_capture(const struct strings *argv, const struct strings *environment, double seconds,
                    struct text *output, struct problem *problem)
{
    struct process process;
    if (process_start(argv, environment, &process, problem))
        return -1;
    close(process.input);
    process.input = -1;
    bool in_time = read_until(&process, clock_now() + seconds, output);
    process_end(&process, output);
    if (!in_time)
        return FAIL(problem, "%s did not end within %s", argv->items[0],
                    format_seconds(seconds).text);
    if (process.status != 0)
        return FAIL(problem, "%s ended with status %d: %.*s", argv->items[0], process.status,
                    (int)strcspn(text_string(output), "\n"), text_string(output));
    return 0;
}

bool process_ask(struct text *output, const char *program, ...)
{
    struct strings argv = {0};
    struct problem ignored = {0};
    va_list words;
    va_start(words, program);
    for (const char *word = program; word; word = va_arg(words, const char *))
        strings_add(&argv, word);
    va_end(words);
    bool answered = argv.count && process_capture(&argv, NULL, 30, output, &ignored) == 0;
    strings_free(&argv);
    return answered;
}

static char **find_variable(const struct strings *variables, const char *entry)
{
    size_t length = strcspn(entry, "=");
    for (size_t i = 0; i < variables->count; i++)
        if (strncmp(variables->items[i], entry, length) == 0 && variables->items[i][length] == '=')
            return &variables->items[i];
    return NULL;
}

void variable_put(struct strings *variables, const char *entry)
{
    char **old = find_variable(variables, entry);
    if (!old) {
        strings_add(variables, entry);
        return;
    }
    free(*old);
    *old = xstrdup(entry);
}

const char *variable_value(const struct strings *variables, const char *name)
{
    char **listed = find_variable(variables, name),
         *bare = xformat("%.*s", (int)strcspn(name, "="), name);
    const char *value = listed ? *listed + strlen(bare) + 1 : getenv(bare);
    free(bare);
    return value;
}

long long variable_number(const char *name, long long otherwise)
{
    const char *value = getenv(name);
    return value && *value ? strtoll(value, NULL, 10) : otherwise;
}
