/* Open MPI 4 to 6. */
#include "bench/case/mpi/flavour.h"
#include "bench/case/mpi/transport.h"
#include "bench/case/system/process.h"
#include "bench/case/system/topology.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <dlfcn.h>
#include <glob.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION < 5
#define SHARED_MEMORY_BTL "vader"
#define SOCKET "socket"
#else
#define SHARED_MEMORY_BTL "sm"
#define SOCKET "package"
#endif

#if defined(OMPI_MAJOR_VERSION) && \
    OMPI_MAJOR_VERSION * 10000 + OMPI_MINOR_VERSION * 100 + OMPI_RELEASE_VERSION < 40106
#define STRIPING_HINTS "stripe_size", "stripe_width"
#else
#define STRIPING_HINTS "stripe_size", "stripe_width", "striping_unit", "striping_factor"
#endif

#define LOOPBACK_VARIABLE "OMPI_MCA_btl_tcp_if_include"

static bool has_fabric(void)
{
    struct text fabrics = {0};
    host_fabrics(&fabrics);
    bool found = fabrics.length;
    text_free(&fabrics);
    return found;
}

static void add_needed_variables(const struct launch_conditions *launch, struct strings *needed)
{
    if (launch->mpirun_as_root) {
        strings_add(needed, "OMPI_ALLOW_RUN_AS_ROOT=1");
        strings_add(needed, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1");
    }
    /* Ranks that spin on a shared core make a collective take a hundred times as long. */
    if (launch->shared_cores)
        strings_add(needed, "OMPI_MCA_mpi_yield_when_idle=1");
    /* Otherwise the ucx pml declines to run without InfiniBand. */
    if (strings_contain(launch->of_case, "OMPI_MCA_pml=ucx") && !has_fabric()) {
        strings_add(needed, "OMPI_MCA_pml_ucx_tls=any");
        strings_add(needed, "OMPI_MCA_pml_ucx_devices=any");
    }
    /* To see whether this component could serve, ompio creates FILE.locktest.RANK at every open,
     * even a read-only one. Nothing here uses a shared file pointer. */
    if (launch->spec && launch->spec->source && !getenv("OMPI_MCA_sharedfp"))
        strings_add(needed, "OMPI_MCA_sharedfp=^lockedfile");
    /* A machine may have no other interface, and tcp leaves this one out. */
    if (launch->spec && launch->spec->btl && strstr(launch->spec->btl, "tcp") && launch->one_node &&
        !variable_value(launch->of_case, "OMPI_MCA_btl_tcp_if_exclude"))
        strings_add(needed, LOOPBACK_VARIABLE "=lo");
}

static void add_mpirun_flags(enum bind bind, const char *hosts, const struct strings *exported,
                             struct strings *argv)
{
    static const char *const bindings[] = {"none", "core", SOCKET, "numa"};
    strings_split(argv, "--map-by slot:OVERSUBSCRIBE --bind-to", ' ');
    strings_printf(argv, "%s%s", bindings[bind], bind ? ":overload-allowed" : "");
    if (!hosts)
        return;
    strings_add(argv, "--host");
    strings_add(argv, hosts);
    for (size_t i = 0; i < exported->count; i++) {
        strings_add(argv, "-x");
        strings_printf(argv, "%.*s", (int)strcspn(exported->items[i], "="), exported->items[i]);
    }
}

static const char *find_cause(const char *output, const struct strings *environment)
{
    static const struct {
        const char *variable, *symptom, *effect;
    } causes[] = {
        {"OMPI_MCA_btl", "unable to reach each other", "leaves ob1 no way to the other ranks"},
        {"OMPI_MCA_btl", "Framework: btl", "names no usable component"},
        {"OMPI_MCA_pml", "Framework: pml", "names no usable component"},
        {"OMPI_MCA_io", "Framework: io", "names no usable component"},
        {"OMPI_MCA_fcoll", "Framework: fcoll", "names no usable component"},
    };
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        const char *inherited = getenv(causes[i].variable);
        /* Open MPI 4 often loses the message of a rank that aborts, and says so instead. */
        bool lost = inherited && equal(inherited, "self") && strstr(output, "util/show_help.c");
        if (!inherited || !(lost || strstr(output, causes[i].symptom)) ||
            !equal(inherited, variable_value(environment, causes[i].variable)))
            continue;
        const char *cause = intern_format(
            "the inherited %s=%s %s: unset it, or give %s in the config", causes[i].variable,
            inherited, causes[i].effect, causes[i].variable + strlen("OMPI_MCA_"));
        const char *kept = intern(cause);
        return kept;
    }
    return transport_fault(output);
}

/* The value of a variable that is text, wherever it was set. Interned, or NULL. */
static const char *text_variable(const char *name)
{
    int index, length;
    MPI_T_cvar_handle handle;
    if (MPI_T_cvar_get_index(name, &index) != MPI_SUCCESS ||
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &length) != MPI_SUCCESS)
        return NULL;
    char *buffer = xcalloc((size_t)length + 65536, 1); /* Open MPI understates the length */
    const char *value = MPI_T_cvar_read(handle, buffer) == MPI_SUCCESS ? intern(buffer) : NULL;
    free(buffer);
    return MPI_T_cvar_handle_free(&handle) == MPI_SUCCESS ? value : NULL;
}

/* ROMIO's drivers are no components, but its build options name them. */
static bool romio_has_lustre(const char *component)
{
    const char *options = text_variable(intern_format("%s_complete_configure_params", component));
    return options && romio_options_have_lustre(options);
}

/* The libraries of these two sleep for 0.2 s as they load, and without their hardware the
 * components then decline. What the site rules out stays ruled out. */
static const char *find_shortcut(void)
{
    const char *site = text_variable("mtl");
    glob_t devices = {0};
    bool absent = glob("/dev/{ipath,hfi1}*", GLOB_BRACE, NULL, &devices) == GLOB_NOMATCH;
    globfree(&devices);
    if (!absent || !site || (*site && *site != '^'))
        return NULL;
    return intern_format("OMPI_MCA_mtl=^psm,psm2%s%s", *site ? "," : "", site + (*site == '^'));
}

static int find_components(struct strings *components)
{
    int count;
    if (MPI_T_category_get_num(&count) != MPI_SUCCESS)
        return -1;
    /* Categories are named project_framework_component. */
    for (int i = 0; i < count; i++) {
        char name[256];
        int length = sizeof name, no_text = 0, variables, counters, children;
        if (MPI_T_category_get_info(i, name, &length, NULL, &no_text, &variables, &counters,
                                    &children) != MPI_SUCCESS ||
            !strchr(name, '_'))
            continue;
        const char *component = strchr(name, '_') + 1;
        /* Each major version also lists the other's name for shared memory, as a stub or alias. */
        if (equal(component, "btl_vader") || equal(component, "btl_sm"))
            component = "btl_" SHARED_MEMORY_BTL;
        /* These two only wrap another component. */
        if (!equal(component, "pml_v") && !equal(component, "pml_monitoring"))
            strings_add(components, component);
        if (starts_with(component, "io_romio") && romio_has_lustre(component))
            strings_add(components, "adio_lustre");
    }
    return 0;
}

static const char *plain_name(const char *component)
{
    if (starts_with(component, "romio"))
        return "romio";
    return equal(component, "vader") ? "sm" : component;
}

static const char *real_name(const char *value, const char *version)
{
    long major = strtol(version + strcspn(version, "0123456789"), NULL, 10);
    if (equal(value, "sm"))
        return major == 4 ? "vader" : "sm";
    if (!equal(value, "romio"))
        return value;
    /* Ruling out the other one works in any release. */
    return major == 4 ? "romio321" : major == 5 ? "romio341" : "^ompio";
}

/* Open MPI names its selection only in verbose output, which slows small samples by a quarter.
 * Odd levels tell our streams from those that the user turned on. */
#define SELECTION_LEVEL 11
#define TRANSPORT_LEVEL 61
#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

enum { STREAMS = 64 };

static int (*get_level)(int stream);
static void (*set_level)(int stream, int level);

/* Does nothing with an Open MPI whose output could not be turned off again. */
static void request_selection(void)
{
    ucx_request_transports();
    *(void **)&get_level = dlsym(RTLD_DEFAULT, "opal_output_get_verbosity");
    *(void **)&set_level = dlsym(RTLD_DEFAULT, "opal_output_set_verbosity");
    if (!get_level || !set_level)
        return;
    setenv("OMPI_MCA_io_base_verbose", TEXT(SELECTION_LEVEL), 0);
    setenv("OMPI_MCA_fcoll_base_verbose", TEXT(SELECTION_LEVEL), 0);
    setenv("OMPI_MCA_pml_base_verbose", TEXT(SELECTION_LEVEL), 0);
    setenv("OMPI_MCA_btl_base_verbose", TEXT(TRANSPORT_LEVEL), 0);
}

static void report_selection(bool on)
{
    /* The I/O streams come into being at the first open, so each call looks at all of them. */
    static bool selection[STREAMS];
    for (int stream = 0; get_level && set_level && stream < STREAMS; stream++) {
        int level = get_level(stream);
        selection[stream] |= level == SELECTION_LEVEL;
        if (selection[stream] || level == TRANSPORT_LEVEL)
            set_level(stream, on && selection[stream] ? SELECTION_LEVEL : 0);
    }
}

/* Each format ends in %n, which is reached only if all before it matched. */
static const char *scan_name(const char *message, const char *format)
{
    char name[64];
    int end = 0;
    return sscanf(message, format, name, &end) == 1 && end ? intern(plain_name(name)) : NULL;
}

static bool read_selection(struct components_seen *seen, const char *line)
{
    static const char *const chatter[] = {"mca: base: ", "select: ", "check:select", "selected ",
                                          "io:",         "fcoll:",   "btl:",         "mca: bml: "};
    const char *message = strstr(line, "] "), *name; /* after "[host:pid]" */
    if (!message)
        return false;
    if (ucx_read_transports(seen, line))
        return true;
    /* Open MPI 5 may tear such a line, and put another rank's backtrace into the gap. */
    if (strstr(message, " frame "))
        return false;
    message += 2;
    seen->in_file |= starts_with(message, "io:");
    if ((name = scan_name(message, "io:base:file_select: Selected io module %63s%n")))
        seen->io = name;
    else if ((name = scan_name(message, "select: component %63s selected%n")))
        *(seen->in_file ? &seen->fcoll : &seen->pml) = name;
    else if ((name = scan_name(message, "mca: bml: Using %63s btl for send%n")))
        strings_add_once(&seen->transports, name);
    for (size_t i = 0; !name && i < COUNT_OF(chatter); i++)
        if (starts_with(message, chatter[i]))
            return true;
    return false;
}

static bool is_mpirun(const char *path)
{
    const char *name = path ? basename(path) : "";
    return equal(name, "orterun") || equal(name, "prterun") ||
           (equal(name, "mpirun") &&
            access(intern_format("%.*sompi_info", (int)(name - path), path), X_OK) == 0);
}

/* mpirun has two ways to be told, and refuses a mix of them. */
static void export_variables(const char *const *names, const char *path,
                             const struct strings *command, struct strings *flags,
                             struct strings *environment)
{
    const char *list = getenv("OMPI_MCA_mca_base_env_list");
    bool takes_flags = !list && is_mpirun(path) && !strings_contain(command, "mca_base_env_list");
    for (; *names; names++) {
        if (list)
            list = intern_format("%s;%s", list, *names);
        if (takes_flags)
            strings_split(flags, intern_format("-x %s", *names), ' ');
    }
    if (list)
        variable_put(environment, intern_format("OMPI_MCA_mca_base_env_list=%s", list));
}

static const struct framework frameworks[] = {
    {"io", NULL, "Choose the other one, with OMPI_MCA_io."},
    {"fcoll", NULL, "Choose another, with OMPI_MCA_fcoll, or rule it out: OMPI_MCA_fcoll=^NAME."},
    {"fs", NULL, NULL},
    {"pml", LIST("ob1", "ucx"),
     "Check `ucx_info -d` and the UCX_ variables for ucx, or choose another with OMPI_MCA_pml."},
    {"btl", LIST("sm", "tcp", "self"),
     "Check the space in /dev/shm for sm, and OMPI_MCA_btl_tcp_if_include for tcp."},
    {0},
};

const struct mpi_flavour open_mpi = {
    .name = "Open MPI",

    .prefix = "OMPI_",
    .mca_prefix = "OMPI_MCA_",
    .rank_variable = "OMPI_COMM_WORLD_RANK",
    .size_variable = "OMPI_COMM_WORLD_SIZE",
    .local_size_variable = "OMPI_COMM_WORLD_LOCAL_SIZE",
    .set_by_mpirun = LIST("OMPI_", "PRTE_", "ORTE_",
                          "OPAL_USER_PARAMS_GIVEN=", "HFI_NO_BACKTRACE=", "IPATH_NO_BACKTRACE="),
    .set_by_user = LIST("PMIX_MCA_", "PRTE_MCA_", "OMPI_MCA_", "OMPI_ALLOW_RUN_AS_ROOT"),
    .never_set_by_user = LIST(
        "OMPI_MCA_orte_", "OMPI_MCA_ess", "OMPI_MCA_pmix=", "OMPI_MCA_mpi_oversub",
        "OMPI_MCA_shmem_RUNTIME",
        "OMPI_MCA_initial_wdir=", "OMPI_MCA_num_procs=", "OMPI_MCA_cpu_type=", "OMPI_MCA_rmaps_",
        "OMPI_MCA_hwloc_base_", "OMPI_MCA_plm=", "PRTE_MCA_ess",
        "PRTE_MCA_plm=", "PRTE_MCA_prte_hnp", "PRTE_MCA_rmaps_", "PRTE_MCA_hwloc_"),
    .recorded = LIST("OMPI_MCA_", "PMIX_MCA_", "PRTE_MCA_"),
    .tuning = LIST("OMPI_MCA_io", "OMPI_MCA_fcoll", "OMPI_MCA_fs", "OMPI_MCA_fbtl", "OMPI_MCA_coll",
                   "OMPI_MCA_pml=", "OMPI_MCA_btl=", "OMPI_MCA_mtl="),
    .shared_memory_variable = "OMPI_MCA_btl_" SHARED_MEMORY_BTL "_backing_directory",
    .aggregators_mca = "io_ompio_num_aggregators",
    .buffer_mca = "io_ompio_bytes_per_agg",
    .loopback_variable = LOOPBACK_VARIABLE,
    /* Those of mpirun, and those that come into being in MPI_Init. */
    .unlisted_mca = LIST("orte_", "prte_", "rmaps_", "ras_", "plm", "odls", "ess", "oob", "routed",
                         "iof", "grpcomm", "errmgr", "hwloc_", "pmix", "event_", "opal_event",
                         "opal_cr", "ompi_", "btl_tcp_bandwidth_", "btl_tcp_latency_"),
    .ompio_hints = LIST("cb_nodes", "cb_buffer_size", "collective_buffering", STRIPING_HINTS),
    .add_needed_variables = add_needed_variables,

    .mpirun_paths = LIST("../bin/mpirun", "../../bin/mpirun.openmpi"),
    /* Otherwise mpirun takes two seconds to end a launch that has failed. */
    .mpirun_variable = "OMPI_MCA_odls_base_sigkill_timeout=0",
    .srun_plugin = "pmix",
    .add_mpirun_flags = add_mpirun_flags,
    .export_variables = export_variables,
    .find_cause = find_cause,

    .frameworks = frameworks,
    .find_components = find_components,
    .find_shortcut = find_shortcut,
    .plain_name = plain_name,
    .real_name = real_name,

    .request_selection = request_selection,
    .report_selection = report_selection,
    .read_selection = read_selection,
    .verbose_mark = "_base_verbose=",

    .copying_frames = LIST("opal_generic_simple_", "opal_pack_", "opal_unpack_"),
    .messaging_frames = LIST("opal_", "libopen-pal", "mca_pml_", "mca_btl_", "ompi_sync_wait",
                             "ompi_request_", "ompi_coll_libnbc_progress"),
    .communicating_frames = LIST("opal_progress", "mca_pml_", "mca_btl_", "mca_coll_", "ompi_coll_",
                                 "ompi_request_default_", "ompi_sync_wait"),
    .file_frames = LIST("ADIO", "mca_fcoll_", "mca_io_", "mca_common_ompio_file"),
};
