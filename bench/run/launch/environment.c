#include "bench/run/launch/environment.h"

#include "bench/case/mpi/flavour.h"
#include "bench/case/system/process.h"
#include "bench/case/system/secrets.h"
#include "bench/run/launch/parent.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <unistd.h>

/* Lists of prefixes; one that ends in = is a whole name. The MPI flavour adds its own to each. */
static const char *const set_by_launchers[] = {"SLURM", "SRUN_", "PMIX_", "PMI_", NULL};
static const char *const set_by_user[] = {
    "SLURM_JOB_ID=", "SLURM_CONF=", "SLURM_CONF_SERVER=", "SLURM_PMIX_", NULL};
static const char *const set_by_srun[] = {
    "SLURM_PMIX_MAPPING_SERV=", "SLURM_PMIX_SRV_TMPDIR=", NULL};
static const char *const recorded[] = {
    "UCX_",   "FI_",    "PSM",     "HDF5_",       "NETCDF",           "PNETCDF_",
    "ROMIO_", "BLOSC_", "MALLOC_", "LD_PRELOAD=", "LD_LIBRARY_PATH=", NULL};
/* Leaves out those that a site may set anew for each job, such as devices and paths. */
static const char *const tuning[] = {"UCX_TLS=", "HDF5_", "PNETCDF_", "ROMIO_", "BLOSC_", NULL};

static bool is_inherited(const char *entry)
{
    bool under_mpirun = parent_mpirun_hosts();
    if (starts_with_any(entry, set_by_srun) ||
        (under_mpirun && starts_with_any(entry, mpi_flavour->never_set_by_user)))
        return false;
    if (starts_with_any(entry, set_by_user) || starts_with_any(entry, mpi_flavour->set_by_user))
        return true;
    return !starts_with_any(entry, set_by_launchers) &&
           !(under_mpirun && starts_with_any(entry, mpi_flavour->set_by_mpirun));
}

void environment_for_launcher(const struct allocation *allocation, struct strings *variables)
{
    for (char **entry = environ; *entry; entry++)
        if (is_inherited(*entry))
            strings_add(variables, *entry);
    if (!allocation->job_id || allocation->launcher == LAUNCHER_SRUN)
        return;
    /* mpirun learns of the job from these, and reaches its nodes with an srun of its own. */
    static const char *const copies[][2] = {{"SLURM_JOBID", "SLURM_JOB_ID"},
                                            {"SLURM_NODELIST", "SLURM_JOB_NODELIST"},
                                            {"SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"},
                                            {"SLURM_JOB_CPUS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"}};
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        if (getenv(copies[i][1]))
            strings_printf(variables, "%s=%s", copies[i][0], getenv(copies[i][1]));
    strings_add(variables, "SLURM_OVERLAP=1");
}

void environment_of_interest(const struct allocation *allocation, struct strings *variables)
{
    struct strings all = {0};
    environment_for_launcher(allocation, &all);
    for (size_t i = 0; i < all.count; i++)
        if (starts_with_any(all.items[i], recorded) ||
            starts_with_any(all.items[i], mpi_flavour->recorded))
            strings_add(variables, secrets_mask(all.items[i]));
    strings_sort(variables);
    strings_free(&all);
}

bool environment_is_tuning(const char *entry)
{
    return !is_secret_name(entry) &&
           (starts_with_any(entry, tuning) || starts_with_any(entry, mpi_flavour->tuning));
}

void environment_additions(const struct allocation *allocation, const struct spec *spec,
                           const struct placement *placement, const struct strings *of_case,
                           struct strings *added)
{
    bool more_than_the_machine_has = allocation->job_id && getenv("SLURMD_NODENAME") &&
                                     placement->most > sysconf(_SC_NPROCESSORS_ONLN);
    struct launch_conditions launch = {
        .mpirun_as_root = geteuid() == 0 && allocation->launcher != LAUNCHER_SRUN,
        .shared_cores = placement->oversubscribed || more_than_the_machine_has,
        .one_node = placement->nodes == 1 && !allocation->open_ended,
        .spec = spec,
        .of_case = of_case,
    };
    struct strings needed = {0};
    mpi_flavour->add_needed_variables(&launch, &needed);
    for (size_t i = 0; i < needed.count; i++)
        if (!variable_value(of_case, needed.items[i]))
            strings_add(added, needed.items[i]);
    strings_free(&needed);
}
