#include "bench/launch/allocation.h"

#include "bench/launch/outer.h"
#include "bench/launch/slurm.h"
#include "bench/system/topology.h"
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
        name = allocation->job_id && !outer_mpirun_hosts() ? "srun" : "mpirun";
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
    const struct strings *outer = outer_mpirun_hosts();
    if (outer)
        add_tasks(allocation, outer);
    else if (allocation->job_id ? slurm_hosts(allocation, problem)
                                : read_host_file(allocation, problem))
        return -1;
    bool unlisted = allocation->count == 0;
    allocation->open_ended = unlisted && allocation->launcher == LAUNCHER_TEMPLATE;
    if (unlisted || (outer && allocation->count == 1))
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
