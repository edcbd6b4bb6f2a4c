/* Describing a variable once, and surviving a file that crashes the library. */
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Processor time, so that a slow file system is never taken for an endless loop. */
enum { MOST_CPU_SECONDS = 120 };

struct answer {
    struct variable_info info;
    struct problem problem;
};

int datafile_split(const char *reference, char **path, char **variable, struct problem *problem)
{
    const char *colon = strrchr(reference, ':');
    if (!colon || colon == reference || !colon[1])
        return FAIL(problem, "'%.200s' is not FILE:VARIABLE, such as /data/ocean.nc:temp",
                    reference);
    *path = xformat("%.*s", (int)(colon - reference), reference);
    *variable = xstrdup(colon + 1);
    return 0;
}

static _Noreturn void answer_as_child(const char *path, const char *variable, int out)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        signal(faults[i], SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_CPU_SECONDS, MOST_CPU_SECONDS + 1});
    struct answer answer = {0};
    survey_file(path, variable, &answer.info, &answer.problem);
    _exit(write_fully(out, &answer, sizeof answer) ? 0 : 1);
}

static void await_child(pid_t child, int in, struct answer *answer)
{
    size_t received = 0;
    while (received < sizeof *answer) {
        ssize_t got = read(in, (char *)answer + received, sizeof *answer - received);
        if (got > 0)
            received += (size_t)got;
        else if (got == 0 || errno != EINTR)
            break;
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (received == sizeof *answer)
        return;
    *answer = (struct answer){0};
    problem_set(&answer->problem, STATUS_ERROR,
                "the file is damaged: the library crashed on it (%s)",
                WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
}

/* An MPI process must not fork, and the driver has been through the file before it. */
static void survey_apart(const char *path, const char *variable, struct answer *answer)
{
    int in_mpi = 0, ends[2];
    if (MPI_Initialized(&in_mpi) != MPI_SUCCESS || in_mpi || pipe2(ends, O_CLOEXEC)) {
        survey_file(path, variable, &answer->info, &answer->problem);
        return;
    }
    pid_t child = fork();
    if (child == 0)
        answer_as_child(path, variable, ends[1]);
    close(ends[1]);
    if (child > 0)
        await_child(child, ends[0], answer);
    else
        survey_file(path, variable, &answer->info, &answer->problem);
    close(ends[0]);
}

/* Changes when the file does. */
static char *cache_key(const char *path, const char *variable)
{
    struct stat status;
    if (stat(path, &status))
        status = (struct stat){0};
    return xformat("%ju %jd %jd.%ld %zu %s%s%s", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                   (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec, strlen(path), path,
                   variable ? ":" : "", variable ? variable : "");
}

int datafile_describe(const char *path, const char *variable, struct variable_info *info,
                      struct problem *problem)
{
    static struct map known;
    static struct answer *answers;
    static size_t answer_count;
    char *key = cache_key(path, variable);
    size_t index = map_add(&known, key, answer_count);
    free(key);
    if (!answers || index == answer_count)
        survey_apart(path, variable, APPEND(answers, answer_count));
    const struct answer *answer = &answers[index];
    if (answer->problem.status != STATUS_OK)
        return FAIL_AS(problem, answer->problem.status, "%s: %s", path, answer->problem.text);
    *info = answer->info;
    return 0;
}
