#include "bench/run/launch/allocation.h"

#include "bench/case/system/process.h"
#include "bench/case/system/topology.h"
#include "bench/run/launch/parent.h"
#include "bench/run/launch/slurm.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdlib.h>

/* Each name is one task. */
static void add_tasks(struct allocation *allocation, const struct strings *names)
{
    struct map places = {0};
    for (size_t i = 0; i < names->count; i++) {
        const char *name = trim(names->items[i]);
        if (!*name)
            continue;
        size_t place = map_add(&places, name, allocation->count);
        if (place == allocation->count)
            APPEND(allocation->hosts, allocation->count)->name = intern(name);
        allocation->hosts[place].cpus = ++allocation->hosts[place].tasks;
    }
    map_free(&places);
}

/* PBS and LSF list the job's slots in a file. */
static int read_host_file(struct allocation *allocation, struct problem *problem)
{
    const char *path = getenv("PBS_NODEFILE");
    if (!path)
        path = getenv("LSB_DJOB_HOSTFILE");
    if (!path)
        return 0;
    struct text contents = {0};
    struct strings names = {0};
    int result = read_file(path, (size_t)GIB, &contents, problem);
    strings_split(&names, text_string(&contents), '\n');
    add_tasks(allocation, &names);
    strings_free(&names);
    text_free(&contents);
    return result;
}

static int read_slurm_job(struct allocation *allocation, struct problem *problem)
{
    struct strings names = {0};
    if (slurm_node_list("SLURM_JOB_NODELIST", &names, problem))
        return -1;
    int *cpus = xcalloc(2 * names.count, sizeof *cpus), *tasks = cpus + names.count;
    bool known = slurm_parse_counts(getenv("SLURM_JOB_CPUS_PER_NODE"), cpus, names.count);
    /* One task is how a shell or a bare srun asks; it says nothing about ranks. */
    bool asked = !slurm_step_tasks() && variable_number("SLURM_NTASKS", 2) > 1 &&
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
    if (slurm_node_list("SLURM_STEP_NODELIST", &names, problem))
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

static int read_slurm_hosts(struct allocation *allocation, struct problem *problem)
{
    if (read_slurm_job(allocation, problem))
        return -1;
    return slurm_step_tasks() > 1 ? narrow_to_step(allocation, problem) : 0;
}

static int use_this_machine(struct allocation *allocation, struct problem *problem)
{
    struct host host;
    if (host_describe(NULL, 0, &host, problem))
        return -1;
    if (allocation->count == 0)
        *APPEND(allocation->hosts, allocation->count) =
            (struct allocated_host){intern(host.name), host.usable_cores, 0};
    allocation->hosts[0].cpus = (int)size_max(allocation->hosts[0].cpus, host.usable_cores);
    return 0;
}

static int choose_launcher(const struct strings *words, struct allocation *allocation,
                           struct problem *problem)
{
    const char *name = words->count == 1 ? words->items[0] : "";
    if (equal(name, "auto"))
        name = allocation->job_id && !parent_mpirun_hosts() ? "srun" : "mpirun";
    if (equal(name, "srun") && !allocation->job_id)
        return FAIL(problem, "launcher is srun, but this is no Slurm job: start bench with srun, "
                             "sbatch or salloc");
    allocation->launcher = equal(name, "srun")     ? LAUNCHER_SRUN
                           : equal(name, "mpirun") ? LAUNCHER_MPIRUN
                                                   : LAUNCHER_TEMPLATE;
    return 0;
}

int allocation_find(const struct strings *launcher, struct allocation *allocation,
                    struct problem *problem)
{
    *allocation = (struct allocation){.job_id = slurm_job_id()};
    if (choose_launcher(launcher, allocation, problem))
        return -1;
    const struct strings *of_mpirun = parent_mpirun_hosts();
    if (of_mpirun)
        add_tasks(allocation, of_mpirun);
    else if (allocation->job_id ? read_slurm_hosts(allocation, problem)
                                : read_host_file(allocation, problem))
        return -1;
    bool unlisted = allocation->count == 0;
    allocation->open_ended = unlisted && allocation->launcher == LAUNCHER_TEMPLATE;
    if (unlisted || (of_mpirun && allocation->count == 1))
        allocation->local = !allocation->open_ended;
    else if (allocation->count == 1)
        allocation->local = slurm_is_this_node(allocation->hosts[0].name);
    if ((unlisted || (allocation->local && !allocation->job_id)) &&
        use_this_machine(allocation, problem))
        return -1;
    for (size_t i = 0; i < allocation->count; i++)
        allocation->max_ranks += allocation->hosts[i].tasks;
    return 0;
}

void allocation_free(struct allocation *allocation)
{
    free(allocation->hosts);
}

const char *allocation_launcher_name(const struct allocation *allocation)
{
    static const char *const names[] = {"mpirun", "srun", "template"};
    return names[allocation->launcher];
}

static void add_node(struct placement *placement, int64_t count)
{
    size_t nodes = (size_t)placement->nodes++;
    placement->counts = grow_by_one(placement->counts, nodes, sizeof(int));
    placement->counts[nodes] = (int)count;
    placement->most = (int)size_max(placement->most, count);
    placement->even = nodes == 0 || (placement->even && count == placement->counts[0]);
}

static void spread(struct placement *placement, int64_t nodes)
{
    for (int64_t node = 0; node < nodes; node++)
        add_node(placement, placement->ranks / nodes + (node < placement->ranks % nodes));
}

static int64_t total_cpus(const struct allocation *allocation)
{
    int64_t cpus = 0;
    for (size_t i = 0; i < allocation->count; i++)
        cpus += allocation->hosts[i].cpus;
    return cpus;
}

/* As the job asked while that is enough, then up to the CPUs. */
static void pack(const struct allocation *allocation, struct placement *placement)
{
    if (placement->ranks > total_cpus(allocation)) {
        spread(placement, (int64_t)allocation->count);
        return;
    }
    bool as_asked = placement->ranks <= allocation->max_ranks;
    for (int left = placement->ranks; left > 0; left -= placement->counts[placement->nodes - 1]) {
        const struct allocated_host *host = &allocation->hosts[placement->nodes];
        add_node(placement, size_min(left, as_asked ? host->tasks : host->cpus));
    }
}

static int too_few_cpus(const struct allocation *allocation, const struct placement *placement,
                        struct problem *problem)
{
    int64_t cpus = total_cpus(allocation);
    if (placement->ranks <= cpus)
        return FAIL_AS(problem, STATUS_SKIPPED,
                       "needs %d CPUs on a node, which has fewer: ask for "
                       "more, or set oversubscribe: true",
                       placement->most);
    return FAIL_AS(problem, STATUS_SKIPPED,
                   "needs %d CPUs, and %s has %d: ask for more, as in `srun "
                   "-n %d bench ...`, or set oversubscribe: true",
                   placement->ranks, allocation->job_id ? "the job" : "this machine", (int)cpus,
                   placement->ranks);
}

int placement_make(const struct allocation *allocation, const struct spec *spec, bool oversubscribe,
                   struct placement *placement, struct problem *problem)
{
    int64_t nodes =
        spec->ranks_per_node ? divide_up(spec->ranks, spec->ranks_per_node) : spec->nodes;
    if (nodes > (int64_t)allocation->count && !allocation->open_ended)
        return FAIL_AS(problem, STATUS_SKIPPED,
                       "needs %d nodes, and there %s %zu: ask for more, as in "
                       "`srun -N %d -n %d bench ...`",
                       (int)nodes, allocation->count == 1 ? "is" : "are", allocation->count,
                       (int)nodes, (int)spec->ranks);
    struct placement made = {.ranks = (int)spec->ranks, .bind = spec->bind};
    for (int64_t left = spec->ranks; spec->ranks_per_node && left > 0; left -= spec->ranks_per_node)
        add_node(&made, size_min(left, spec->ranks_per_node));
    if (!spec->ranks_per_node && nodes)
        spread(&made, nodes);
    else if (!nodes)
        pack(allocation, &made);
    for (int node = 0; !allocation->open_ended && node < made.nodes; node++)
        made.oversubscribed |= made.counts[node] > allocation->hosts[node].cpus;
    if (made.oversubscribed && !oversubscribe) {
        too_few_cpus(allocation, &made, problem);
        free(made.counts);
        return -1;
    }
    *placement = made;
    return 0;
}

struct placement placement_one_a_node(int nodes)
{
    struct placement placement = {.ranks = nodes};
    spread(&placement, nodes);
    return placement;
}
