#include "bench/launch/slurm.h"

#include "bench/system/clock.h"
#include "bench/system/process.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* The batch script and salloc's shell are steps with numbers from here up. */
#define FIRST_SPECIAL_STEP 0xFFFFFFF0LL

const char *slurm_job_id(void)
{
    const char *id = getenv("SLURM_JOB_ID");
    return id && *id ? intern(id) : NULL;
}

int slurm_step_tasks(void)
{
    long long step = variable_number("SLURM_STEP_ID", -1);
    return step < 0 || step >= FIRST_SPECIAL_STEP ? 0
                                                  : (int)variable_number("SLURM_STEP_NUM_TASKS", 1);
}

bool slurm_is_this_node(const char *name)
{
    const char *own = getenv("SLURMD_NODENAME");
    return own && equal(own, name);
}

bool slurm_parse_counts(const char *text, int *counts, size_t count)
{
    size_t filled = 0;
    while (text && isdigit((unsigned char)*text)) {
        char *end;
        long value = strtol(text, &end, 10), repeats = 1;
        if (starts_with(end, "(x")) {
            repeats = strtol(end + 2, &end, 10);
            end += *end == ')';
        }
        if (value < 1 || value > INT_MAX || repeats < 1 || (size_t)repeats > count - filled)
            return false;
        while (repeats--)
            counts[filled++] = (int)value;
        text = end + (*end == ',');
    }
    return text && !*text && filled == count;
}

int slurm_node_list(const char *variable, struct strings *names, struct problem *problem)
{
    const char *list = getenv(variable);
    if (!list || !*list)
        return FAIL(problem, "SLURM_JOB_ID is set, but %s is not", variable);
    struct text output = {0};
    if (!strchr(list, '['))
        strings_split(names, list, ',');
    else if (process_ask(&output, "scontrol", "show", "hostnames", list, NULL) && output.length)
        strings_split(names, trim(output.data), '\n');
    text_free(&output);
    return names->count ? 0 : FAIL(problem, "scontrol cannot expand the node list %s", list);
}

double slurm_parse_time(const char *text)
{
    double days = 0, seconds = 0;
    while (isdigit((unsigned char)*text)) {
        char *end;
        double field = (double)strtol(text, &end, 10);
        if (*end == '-')
            days = field;
        else
            seconds = 60 * seconds + field;
        text = end + (*end == '-' || *end == ':');
    }
    return 86400 * days + seconds;
}

static int signal_called(const char *words)
{
    for (int number = 1; number < SIGRTMIN; number++)
        if (starts_with(words, strsignal(number)))
            return number;
    return 0;
}

static bool was_killed(const struct task_end *end)
{
    return end->signal == SIGKILL || end->signal == SIGTERM;
}

/* "srun: error: n1: task 1: Exited with exit code 3", "srun: error: n[1-2]: tasks 0,2-3: Killed" */
void slurm_read_task_end(const char *line, struct task_end *end)
{
    static const char exited[] = "Exited with exit code ";
    if (strstr(line, "slurmstepd") || strstr(line, "error: Detected "))
        end->out_of_memory |= strstr(line, "oom-kill") || strstr(line, "oom_kill") ||
                              strstr(line, "xceeded memory limit") ||
                              strstr(line, "xceeded job memory limit");
    const char *error = strstr(line, "srun: error: "),
               *tasks = error ? strstr(error, ": task") : NULL;
    const char *how = tasks ? strstr(tasks + 1, ": ") : NULL;
    if (!how)
        return;
    how += 2;
    struct task_end told = {.seen = true,
                            .out_of_memory = starts_with(how, "Out Of Memory"),
                            .rank = (int)strtol(tasks + strcspn(tasks, "0123456789"), NULL, 10),
                            .signal = signal_called(how)};
    if (starts_with(how, exited))
        told.exit_status = (int)strtol(how + strlen(exited), NULL, 10);
    else if (!told.signal && !told.out_of_memory)
        return;
    /* Slurm kills the rest of a step whose task has failed, and may report those first. */
    if (!end->seen || (was_killed(end) && !was_killed(&told))) {
        told.out_of_memory |= end->out_of_memory;
        *end = told;
    }
    end->out_of_memory |= told.out_of_memory;
}

static bool ask_queue(const char *job_id, const char *format, struct text *answer)
{
    return process_ask(answer, "squeue", "--noheader", "--states=all", "--jobs", job_id, "--format",
                       format, NULL);
}

double slurm_seconds_left(const char *job_id)
{
    struct text answer = {0};
    double seconds = ask_queue(job_id, "%L", &answer) ? slurm_parse_time(text_string(&answer)) : 0;
    text_free(&answer);
    return seconds;
}

bool slurm_job_is_suspended(const char *job_id)
{
    struct text answer = {0};
    bool suspended =
        ask_queue(job_id, "%T", &answer) &&
        (strstr(text_string(&answer), "SUSPENDED") || strstr(text_string(&answer), "STOPPED"));
    text_free(&answer);
    return suspended;
}

bool slurm_job_is_ending(const char *job_id)
{
    struct text answer = {0};
    bool ending = ask_queue(job_id, "%T", &answer) && !strstr(text_string(&answer), "RUNNING");
    text_free(&answer);
    return ending;
}

/* Returns whether there were any. */
static bool kill_steps_named(const char *job_id, const char *name)
{
    struct text answer = {0};
    struct strings lines = {0};
    bool found = false;
    if (process_ask(&answer, "squeue", "--noheader", "--steps", "--jobs", job_id, "--format",
                    "%i %j", NULL))
        strings_split(&lines, text_string(&answer), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        char *rest = lines.items[i];
        const char *step = strsep(&rest, " ");
        if (rest && equal(rest, name) && strchr(step, '.'))
            found |= process_ask(&answer, "scancel", "--signal=KILL", step, NULL);
    }
    strings_free(&lines);
    text_free(&answer);
    return found;
}

void slurm_end_stale_steps(const char *job_id, const char *run_id)
{
    char *name = xformat(SLURM_STEP_PREFIX "%s", run_id);
    for (int tries = 0; tries < 20 && kill_steps_named(job_id, name); tries++)
        clock_sleep(0.5);
    free(name);
}

const char *slurm_mpi_plugin(const char *preferred)
{
    static const char *plugin;
    if (!plugin) {
        const char *chosen = getenv("SLURM_MPI_TYPE");
        struct text list = {0};
        if (!chosen || equal(chosen, "none"))
            chosen = process_ask(&list, "srun", "--mpi=list", NULL) &&
                             strstr(text_string(&list), preferred)
                         ? preferred
                         : "";
        plugin = intern(chosen);
        text_free(&list);
    }
    return *plugin ? plugin : NULL;
}
