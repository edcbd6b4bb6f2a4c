#include "bench/run/launch/slurm.h"

#include "bench/case/system/clock.h"
#include "bench/case/system/process.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"

#include <ctype.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The batch script and salloc's shell are steps with numbers from here up. */
#define FIRST_SPECIAL_STEP 0xFFFFFFF0LL

const char *slurm_job_id(void)
{
    const char *id = getenv("SLURM_JOB_ID");
    return id && *id ? intern(id) : NULL;
}

/* The parent's id, after reading the process's title. 0 if it is out of sight. */
static long look_at_process(long pid, struct text *title)
{
    struct text status = {0};
    struct problem problem = {0};
    text_clear(title);
    bool seen =
        read_file(intern_format("/proc/%ld/status", pid), (size_t)MIB, &status, &problem) == 0 &&
        read_file(intern_format("/proc/%ld/cmdline", pid), (size_t)(4 * MIB), title, &problem) == 0;
    const char *parent = seen ? strstr(text_string(&status), "\nPPid:") : NULL;
    long id = parent ? strtol(parent + strlen("\nPPid:"), NULL, 10) : 0;
    text_free(&status);
    return id;
}

/* A job that was submitted from inside a step keeps that step's variables, since Slurm sets none
 * for a batch script or salloc's shell. Only the nearest of Slurm's own processes above us tells.
 */
static bool step_is_inherited(void)
{
    struct text title = {0};
    bool inherited = false;
    for (long pid = getppid(); pid > 0 && !inherited;) {
        pid = look_at_process(pid, &title);
        const char *name = basename(text_string(&title));
        inherited = equal(name, "salloc");
        if (starts_with(name, "slurmstepd")) {
            inherited = strstr(name, ".batch") || strstr(name, ".interactive");
            break;
        }
    }
    text_free(&title);
    return inherited;
}

int slurm_step_tasks(void)
{
    static int tasks = -1;
    if (tasks < 0) {
        long long step = variable_number("SLURM_STEP_ID", -1);
        bool in_step = step >= 0 && step < FIRST_SPECIAL_STEP && !step_is_inherited();
        tasks = in_step ? (int)variable_number("SLURM_STEP_NUM_TASKS", 1) : 0;
    }
    return tasks;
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

/* Where the number starts that a name ends with; its length if there is none. */
static int stem_length(const char *name)
{
    enum { MOST_DIGITS = 9 };
    int length = (int)strlen(name), stem = length;
    while (stem > 0 && isdigit((unsigned char)name[stem - 1]))
        stem--;
    return length - stem > MOST_DIGITS ? length : stem;
}

static bool is_next_name(const char *name, const char *next)
{
    int stem = stem_length(name);
    return name[stem] && strlen(name) == strlen(next) && stem_length(next) == stem &&
           strncmp(name, next, (size_t)stem) == 0 &&
           strtol(next + stem, NULL, 10) == strtol(name + stem, NULL, 10) + 1;
}

void slurm_fold_names(const char *list, struct text *folded)
{
    struct strings names = {0};
    strings_split(&names, list, ',');
    for (size_t first = 0, last; first < names.count; first = last + 1) {
        const char *name = names.items[first];
        int stem = stem_length(name);
        for (last = first;
             last + 1 < names.count && is_next_name(names.items[last], names.items[last + 1]);)
            last++;
        text_separate(folded, ",");
        if (last == first)
            text_add(folded, name);
        else
            text_printf(folded, "%.*s[%s-%s]", stem, name, name + stem, names.items[last] + stem);
    }
    strings_free(&names);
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

/* Runs squeue or scancel without the user's filters, which could hide our own job from them. Adds
 * the lines of the answer, but not the program's remarks. */
static bool ask(struct strings *answer, const char *const *words)
{
    static const char *const filters[] = {"SQUEUE_", "SCANCEL_", "SLURM_CLUSTERS=", NULL};
    struct strings argv = {0}, environment = {0}, lines = {0};
    struct text output = {0};
    for (const char *const *word = words; *word; word++)
        strings_add(&argv, *word);
    for (char **entry = environ; *entry; entry++)
        if (!starts_with_any(*entry, filters))
            strings_add(&environment, *entry);
    bool answered = process_capture(&argv, &environment, 30, &output, &(struct problem){0}) == 0;
    strings_split(&lines, text_string(&output), '\n');
    for (size_t i = 0; answered && answer && i < lines.count; i++)
        if (*lines.items[i] && !starts_with(lines.items[i], words[0]))
            strings_add(answer, lines.items[i]);
    text_free(&output);
    strings_free(&argv);
    strings_free(&environment);
    strings_free(&lines);
    return answered;
}

/* One field of our job. Interned, and "" without an answer. */
static const char *job_field(const char *job_id, const char *format)
{
    /* One task of an array has the array's id, by which squeue would list them all. */
    const char *array = getenv("SLURM_ARRAY_JOB_ID"), *task = getenv("SLURM_ARRAY_TASK_ID");
    const char *job =
        array && task && equal(array, job_id) ? intern_format("%s_%s", array, task) : job_id;
    struct strings answer = {0};
    ask(&answer, (const char *[]){"squeue", "--noheader", "--states=all", "--jobs", job, "--format",
                                  format, NULL});
    const char *field = intern(answer.count ? answer.items[0] : "");
    strings_free(&answer);
    return field;
}

double slurm_seconds_left(const char *job_id)
{
    return slurm_parse_time(job_field(job_id, "%L"));
}

bool slurm_job_is_suspended(const char *job_id)
{
    const char *state = job_field(job_id, "%T");
    return equal(state, "SUSPENDED") || equal(state, "STOPPED");
}

bool slurm_job_is_ending(const char *job_id)
{
    static const char *const alive[] = {"RUNNING",  "SUSPENDED",   "STOPPED", "SIGNALING",
                                        "RESIZING", "CONFIGURING", NULL};
    const char *state = job_field(job_id, "%T");
    return *state && !starts_with_any(state, alive);
}

bool slurm_signal_step(const char *step, const char *signal)
{
    return ask(NULL, (const char *[]){"scancel", "--signal", signal, step, NULL});
}

/* Returns whether there were any. */
static bool kill_steps_named(const char *job_id, const char *name)
{
    struct strings lines = {0};
    bool found = false;
    ask(&lines, (const char *[]){"squeue", "--noheader", "--steps", "--jobs", job_id, "--format",
                                 "%i %j", NULL});
    for (size_t i = 0; i < lines.count; i++) {
        char *rest = lines.items[i];
        const char *step = strsep(&rest, " ");
        if (rest && equal(rest, name) && strchr(step, '.'))
            found |= slurm_signal_step(step, "KILL");
    }
    strings_free(&lines);
    return found;
}

void slurm_end_stale_steps(const char *job_id, const char *run_id)
{
    const char *name = intern_format(SLURM_STEP_PREFIX "%s", run_id);
    for (int tries = 0; tries < 20 && kill_steps_named(job_id, name); tries++)
        clock_sleep(0.5);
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
