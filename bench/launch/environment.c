#include "bench/launch/environment.h"

#include "bench/case/mapping.h"
#include "bench/launch/outer.h"
#include "bench/mpi/stack.h"
#include "bench/system/topology.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Lists of prefixes; one that ends in = is a whole name. */
static const char *const of_any_launcher[] = {"SLURM", "SRUN_", "PMIX_", "PMI_", NULL};
static const char *const of_mpirun[] = {"OMPI_",
                                        "PRTE_",
                                        "ORTE_",
                                        "OPAL_USER_PARAMS_GIVEN=",
                                        "HFI_NO_BACKTRACE=",
                                        "IPATH_NO_BACKTRACE=",
                                        NULL};
static const char *const of_user[] = {
    "SLURM_JOB_ID=", "SLURM_CONF=", "SLURM_PMIX_DIRECT",      "PMIX_MCA_",
    "PRTE_MCA_",     "OMPI_MCA_",   "OMPI_ALLOW_RUN_AS_ROOT", NULL};
static const char *const mca_of_mpirun[] = {"OMPI_MCA_orte_",
                                            "OMPI_MCA_ess",
                                            "OMPI_MCA_pmix=",
                                            "OMPI_MCA_mpi_oversub",
                                            "OMPI_MCA_shmem_RUNTIME",
                                            "OMPI_MCA_initial_wdir=",
                                            "OMPI_MCA_num_procs=",
                                            "OMPI_MCA_cpu_type=",
                                            "OMPI_MCA_rmaps_",
                                            "OMPI_MCA_hwloc_base_",
                                            "OMPI_MCA_plm=",
                                            "PRTE_MCA_ess",
                                            "PRTE_MCA_plm=",
                                            "PRTE_MCA_prte_hnp",
                                            "PRTE_MCA_rmaps_",
                                            "PRTE_MCA_hwloc_",
                                            NULL};
static const char *const of_interest[] = {
    "OMPI_MCA_",   "PMIX_MCA_",        "PRTE_MCA_", "UCX_",   "FI_",    "PSM",
    "HDF5_",       "NETCDF",           "PNETCDF_",  "ROMIO_", "BLOSC_", "MALLOC_",
    "LD_PRELOAD=", "LD_LIBRARY_PATH=", NULL};
/* Leaves out those that a site may set anew for each job, such as devices and paths. */
static const char *const of_tuning[] = {"OMPI_MCA_io",   "OMPI_MCA_fcoll",
                                        "OMPI_MCA_fs",   "OMPI_MCA_fbtl",
                                        "OMPI_MCA_coll", "OMPI_MCA_pml=",
                                        "OMPI_MCA_btl=", "OMPI_MCA_mtl=",
                                        "UCX_TLS=",      "HDF5_",
                                        "PNETCDF_",      "ROMIO_",
                                        "BLOSC_",        NULL};

static bool matches(const char *entry, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (starts_with(entry, *prefixes))
            return true;
    return false;
}

static bool is_inherited(const char *entry)
{
    bool mpirun = outer_mpirun_hosts();
    if (mpirun && matches(entry, mca_of_mpirun))
        return false;
    if (matches(entry, of_user))
        return true;
    return !matches(entry, of_any_launcher) && !(mpirun && matches(entry, of_mpirun));
}

static char **find(const struct strings *variables, const char *entry)
{
    size_t length = strcspn(entry, "=");
    for (size_t i = 0; i < variables->count; i++)
        if (strncmp(variables->items[i], entry, length) == 0 && variables->items[i][length] == '=')
            return &variables->items[i];
    return NULL;
}

void environment_put(struct strings *variables, const char *entry)
{
    char **old = find(variables, entry);
    if (!old) {
        strings_add(variables, entry);
        return;
    }
    free(*old);
    *old = xstrdup(entry);
}

static void copy_as(struct strings *variables, const char *name, const char *source)
{
    const char *value = getenv(source);
    if (value)
        strings_printf(variables, "%s=%s", name, value);
}

void environment_for_launcher(const struct allocation *allocation, struct strings *variables)
{
    for (char **entry = environ; *entry; entry++)
        if (is_inherited(*entry))
            strings_add(variables, *entry);
    if (!allocation->job_id || allocation->launcher == LAUNCHER_SRUN)
        return;
    /* mpirun learns of the job from these, and reaches its nodes with an srun of its own. */
    copy_as(variables, "SLURM_JOBID", "SLURM_JOB_ID");
    copy_as(variables, "SLURM_NODELIST", "SLURM_JOB_NODELIST");
    copy_as(variables, "SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE");
    copy_as(variables, "SLURM_JOB_CPUS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE");
    strings_add(variables, "SLURM_OVERLAP=1");
}

void environment_of_interest(const struct allocation *allocation, struct strings *variables)
{
    struct strings all = {0};
    environment_for_launcher(allocation, &all);
    for (size_t i = 0; i < all.count; i++)
        if (matches(all.items[i], of_interest))
            strings_add(variables, all.items[i]);
    strings_sort(variables);
    strings_free(&all);
}

bool environment_is_tuning(const char *entry)
{
    return matches(entry, of_tuning);
}

static int add_installed(const char *framework, const char *name, struct text *value,
                         struct problem *problem)
{
    const char *installed = stack_component(framework, name);
    if (installed) {
        text_separate(value, ",");
        text_add(value, installed);
        return 0;
    }
    struct strings names = {0};
    stack_list(framework, &names);
    char *list = strings_join(&names, ", ");
    problem_set(problem, STATUS_SKIPPED, "this Open MPI has no %s component %s; it has: %s",
                framework, name, list);
    free(list);
    strings_free(&names);
    return -1;
}

static int select_components(const char *framework, const char *wanted, struct strings *variables,
                             struct problem *problem)
{
    if (!wanted)
        return 0;
    struct strings names = {0};
    struct text value = {0};
    strings_split(&names, wanted, '+');
    /* Without it, a rank cannot send to itself. */
    if (equal(framework, "btl"))
        strings_add_once(&names, "self");
    int result = 0;
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = add_installed(framework, names.items[i], &value, problem);
    strings_printf(variables, "OMPI_MCA_%s=%s", framework, text_string(&value));
    text_free(&value);
    strings_free(&names);
    return result;
}

int environment_of_case(const struct spec *spec, struct strings *variables, struct problem *problem)
{
    static const char *const io_names[] = {NULL, "ompio", "romio"};
    if (select_components("io", io_names[spec->io], variables, problem) ||
        select_components("pml", spec->pml, variables, problem) ||
        select_components("fcoll", spec->fcoll, variables, problem) ||
        select_components("btl", spec->btl, variables, problem))
        return -1;
    struct strings mca = {0};
    mapping_entries(spec->mca ? spec->mca : "", &mca);
    for (size_t i = 0; i < mca.count; i++)
        strings_printf(variables, "OMPI_MCA_%s", mca.items[i]);
    strings_free(&mca);
    mapping_entries(spec->env ? spec->env : "", variables);
    return 0;
}

static bool is_set(const struct strings *of_case, const char *entry)
{
    char *name = xformat("%.*s", (int)strcspn(entry, "="), entry);
    bool set = getenv(name) || find(of_case, entry);
    free(name);
    return set;
}

static void offer(const struct strings *of_case, struct strings *added, const char *entry)
{
    if (!is_set(of_case, entry))
        strings_add(added, entry);
}

static bool has_fabric(void)
{
    struct text fabrics = {0};
    host_fabrics(&fabrics);
    bool found = fabrics.length;
    text_free(&fabrics);
    return found;
}

void environment_additions(const struct allocation *allocation, const struct spec *spec,
                           const struct placement *placement, const struct strings *of_case,
                           struct strings *added)
{
    if (geteuid() == 0 && allocation->launcher != LAUNCHER_SRUN) {
        offer(of_case, added, "OMPI_ALLOW_RUN_AS_ROOT=1");
        offer(of_case, added, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1");
    }
    /* Ranks that spin on a shared core make a collective take a hundred times as long. */
    if (placement->oversubscribed ||
        (allocation->job_id && placement->most > sysconf(_SC_NPROCESSORS_ONLN) &&
         getenv("SLURMD_NODENAME")))
        offer(of_case, added, "OMPI_MCA_mpi_yield_when_idle=1");
    if (!spec)
        return;
    /* Otherwise the ucx pml declines to run without InfiniBand. */
    if (strings_contain(of_case, "OMPI_MCA_pml=ucx") && !has_fabric()) {
        offer(of_case, added, "OMPI_MCA_pml_ucx_tls=any");
        offer(of_case, added, "OMPI_MCA_pml_ucx_devices=any");
    }
    /* A machine may have no other interface, and tcp leaves this one out. */
    if (spec->btl && strstr(spec->btl, "tcp") && placement->nodes == 1 && !allocation->open_ended &&
        !is_set(of_case, "OMPI_MCA_btl_tcp_if_exclude"))
        offer(of_case, added, "OMPI_MCA_btl_tcp_if_include=lo");
}
