#include "bench/report/python.h"

#include "bench/system/install.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool can_plot(const char *python, const char *program)
{
    const char *words[] = {python, "-B", program, "--check", NULL};
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&quiet, fd, "/dev/null", O_RDWR, 0);
    pid_t child;
    int status;
    bool ran = posix_spawnp(&child, python, &quiet, NULL, (char *const *)words, environ) == 0 &&
               waitpid(child, &status, 0) == child;
    posix_spawn_file_actions_destroy(&quiet);
    return ran && status == 0;
}

#define NEEDS "matplotlib 3.6 or later"

/* A Python that the user named is never replaced by another. */
static const char *find_python(const char *program, struct problem *problem)
{
    const char *chosen = getenv("BENCH_PYTHON"), *self = install_executable();
    if (chosen && *chosen) {
        if (can_plot(chosen, program))
            return chosen;
        problem_set(problem, STATUS_ERROR, "BENCH_PYTHON=%s is not a Python with " NEEDS, chosen);
        return NULL;
    }
    const char *slash = strrchr(self, '/');
    char *beside = xformat("%.*spython3", slash ? (int)(slash - self + 1) : 0, self);
    const char *candidates[] = {intern(beside), "python3", "/usr/bin/python3"};
    free(beside);
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (can_plot(candidates[i], program))
            return candidates[i];
    problem_set(problem, STATUS_ERROR,
                "plots need a Python with " NEEDS ", and none of %s, python3 on PATH and %s is "
                "one. Install it (python3 -m pip install matplotlib), or name another "
                "Python in BENCH_PYTHON",
                candidates[0], candidates[2]);
    return NULL;
}

int become_python(const struct text *json, struct problem *problem)
{
    char *folder = xformat("%s/plot", install_data_folder());
    const char *program = intern(folder);
    free(folder);
    if (access(program, R_OK))
        return FAIL(problem, "cannot read %s: %s. Install bench again", program, strerror(errno));
    const char *python = find_python(program, problem);
    if (!python)
        return -1;
    FILE *input = tmpfile();
    if (!input || !write_fully(fileno(input), json->data, json->length) ||
        lseek(fileno(input), 0, SEEK_SET) < 0 || dup2(fileno(input), STDIN_FILENO) < 0)
        return FAIL(problem, "cannot hand the results to Python: %s", strerror(errno));
    const char *words[] = {python, "-B", program, NULL};
    execvp(python, (char *const *)words);
    return FAIL(problem, "cannot run %s: %s", python, strerror(errno));
}
