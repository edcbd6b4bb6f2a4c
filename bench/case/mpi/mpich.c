/* MPICH, with its launcher Hydra. It has ROMIO built in, and no components to choose among. */
#include "bench/case/mpi/flavour.h"
#include "bench/case/mpi/transport.h"

#include <mpi.h>
#include <stddef.h>

static void add_needed_variables(const struct launch_conditions *launch, struct strings *needed)
{
    /* A rank that waits would otherwise spin away the time of those that share its core. */
    if (launch->shared_cores)
        strings_add(needed, "MPIR_CVAR_ENABLE_HEAVY_YIELD=1");
}

/* Hydra passes all variables on, and starts as many ranks as it is asked to. */
static void add_mpirun_flags(enum bind bind, const char *hosts, const struct strings *exported,
                             struct strings *argv)
{
    static const char *const bindings[] = {"none", "core", "socket", "numa"};
    (void)exported;
    strings_add(argv, "-bind-to");
    strings_add(argv, bindings[bind]);
    if (hosts) {
        strings_add(argv, "-hosts");
        strings_add(argv, hosts);
    }
}

static const char *find_cause(const char *output, const struct strings *environment)
{
    (void)environment;
    return transport_fault(output);
}

/* The version text has the options of MPICH's configure, which ROMIO's got too. */
static int find_components(struct strings *components)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    if (MPI_Get_library_version(version, &length) != MPI_SUCCESS)
        return -1;
    strings_add(components, "io_romio");
    if (mpi_is_intel(version))
        strings_add(components, "adio_lustre-on-request");
    else if (mpi_is_cray(version) || romio_options_have_lustre(version))
        strings_add(components, "adio_lustre");
    return 0;
}

static const char *plain_name(const char *component)
{
    return component;
}

static void request_selection(void)
{
}

static void report_selection(bool on)
{
    (void)on;
}

static bool read_selection(struct components_seen *seen, const char *line)
{
    (void)seen, (void)line;
    return false;
}

static const struct framework frameworks[] = {
    {"io", NULL, "Check that MPICH was built with ROMIO, and with this file system."},
    {0},
};

const struct mpi_flavour mpich = {
    .name = "MPICH",

    .prefix = "MPIR_CVAR_",
    .rank_variable = "PMI_RANK",
    .size_variable = "PMI_SIZE",
    .local_size_variable = "MPI_LOCALNRANKS",
    .set_by_mpirun = LIST("HYDI_", "MPI_LOCAL", "MPIR_CVAR_CH3_INTERFACE_HOSTNAME="),
    .set_by_user = LIST(NULL),
    .never_set_by_user = LIST(NULL),
    .recorded = LIST("MPIR_CVAR_", "MPICH_", "HYDRA_", "I_MPI_"),
    .tuning =
        LIST("MPIR_CVAR_CH4_NETMOD=", "MPIR_CVAR_NOLOCAL=", "MPICH_MPIIO_", INTEL_DRIVERS_VARIABLE),
    .shared_memory_prefix = "/dev/shm/mpich_shm_",
    .add_needed_variables = add_needed_variables,

    .mpirun_paths = LIST("../bin/mpiexec.hydra", "../../bin/mpiexec.hydra", "../bin/mpiexec"),
    .srun_plugin = "pmi2",
    .add_mpirun_flags = add_mpirun_flags,
    .find_cause = find_cause,

    .frameworks = frameworks,
    .only_io = "romio",
    .find_components = find_components,
    .plain_name = plain_name,

    .request_selection = request_selection,
    .report_selection = report_selection,
    .read_selection = read_selection,

    .copying_frames = LIST("yaksa_", "yaksur", "MPIR_Typerep_"),
    .messaging_frames = LIST("libfabric", "MPIDI_", "MPID_Progress", "MPIR_Wait"),
    .communicating_frames = LIST("libfabric", "MPIDI_", "MPID_Progress", "MPIR_Wait", "MPIC_"),
    .file_frames = LIST("ADIO"),
};
