#include "bench/launch/slurm.h"

#include "bench/system/clock.h"
#include "bench/system/process.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The batch script and salloc's shell are steps with numbers from here up. */
#define FIRST_SPECIAL_STEP 0xFFFFFFF0LL

static long long number_of(const char *variable, long long otherwise)
{
    const char *value = getenv(variable);
    return value && *value ? strtoll(value, NULL, 10) : otherwise;
}

const char *slurm_job_id(void)
{
    const char *id = getenv("SLURM_JOB_ID");
    return id && *id ? intern(id) : NULL;
}

int slurm_step_tasks(void)
{
    long long step = number_of("SLURM_STEP_ID", -1);
    return step < 0 || step >= FIRST_SPECIAL_STEP ? 0 : (int)number_of("SLURM_STEP_NUM_TASKS", 1);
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

static int expand_hosts(const char *variable, struct strings *names, struct problem *problem)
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

static int read_job(struct allocation *allocation, struct problem *problem)
{
    struct strings names = {0};
    if (expand_hosts("SLURM_JOB_NODELIST", &names, problem))
        return -1;
    int *cpus = xcalloc(2 * names.count, sizeof *cpus), *tasks = cpus + names.count;
    bool known = slurm_parse_counts(getenv("SLURM_JOB_CPUS_PER_NODE"), cpus, names.count);
    /* One task is how a shell or a bare srun asks; it says nothing about ranks. */
    bool asked = !slurm_step_tasks() && number_of("SLURM_NTASKS", 2) > 1 &&
                 slurm_parse_counts(getenv("SLURM_TASKS_PER_NODE"), tasks, names.count);
    for (size_t i = 0; i < names.count; i++) {
        int limit = (int)size_max(known ? cpus[i] : 1, asked ? tasks[i] : 1);
        *APPEND(allocation->hosts, allocation->count) =
            (struct allocated_host){intern(names.items[i]), asked ? tasks[i] : limit, limit};
    }
    free(cpus);
    strings_free(&names);
    return 0;
}

/* An srun of several tasks says which of the job's hosts to use, and how many ranks on each. */
static int narrow_to_step(struct allocation *allocation, struct problem *problem)
{
    struct strings names = {0};
    struct map places = {0};
    if (expand_hosts("SLURM_STEP_NODELIST", &names, problem))
        return -1;
    for (size_t i = 0; i < allocation->count; i++)
        map_add(&places, allocation->hosts[i].name, i);
    int *tasks = xcalloc(names.count, sizeof *tasks);
    struct allocated_host *hosts = xcalloc(names.count, sizeof *hosts);
    int result = slurm_parse_counts(getenv("SLURM_STEP_TASKS_PER_NODE"), tasks, names.count)
                     ? 0
                     : FAIL(problem, "SLURM_STEP_TASKS_PER_NODE does not match the step's nodes");
    for (size_t i = 0, place; i < names.count; i++) {
        int cpus = map_find(&places, names.items[i], &place) ? allocation->hosts[place].cpus : 1;
        hosts[i] = (struct allocated_host){intern(names.items[i]), tasks[i],
                                           (int)size_max(cpus, tasks[i])};
    }
    free(allocation->hosts);
    allocation->hosts = hosts;
    allocation->count = names.count;
    free(tasks);
    map_free(&places);
    strings_free(&names);
    return result;
}

int slurm_hosts(struct allocation *allocation, struct problem *problem)
{
    if (read_job(allocation, problem))
        return -1;
    return slurm_step_tasks() > 1 ? narrow_to_step(allocation, problem) : 0;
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

const char *slurm_mpi_plugin(void)
{
    static const char *plugin;
    if (!plugin) {
        const char *chosen = getenv("SLURM_MPI_TYPE");
        struct text list = {0};
        if (!chosen || equal(chosen, "none"))
            chosen =
                process_ask(&list, "srun", "--mpi=list", NULL) && strstr(text_string(&list), "pmix")
                    ? "pmix"
                    : "";
        plugin = intern(chosen);
        text_free(&list);
    }
    return *plugin ? plugin : NULL;
}
