#include "bench/run/launch/command_line.h"

#include "bench/case/mpi/stack.h"
#include "bench/case/system/install.h"
#include "bench/case/system/process.h"
#include "bench/run/launch/environment.h"
#include "bench/run/launch/slurm.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* "n1,n2", or with `counts`, "n1:4,n2:4". Interned. */
static const char *host_list(const struct launch_request *request, bool counts)
{
    struct text list = {0};
    for (int node = 0; node < request->placement->nodes && node < (int)request->allocation->count;
         node++) {
        text_separate(&list, ",");
        text_add(&list, request->allocation->hosts[node].name);
        if (counts)
            text_printf(&list, ":%d", request->placement->counts[node]);
    }
    return intern_text(&list);
}

/* The case's variables go to the workers alone: a preloaded library is not for the launcher. */
static void add_worker(const struct launch_request *request, struct strings *argv)
{
    strings_add(argv, install_executable());
    strings_add(argv, "internal");
    if (request->variables->count) {
        strings_add(argv, "with");
        strings_extend(argv, request->variables);
    }
    strings_extend(argv, request->words);
}

static int place_unevenly(const struct launch_request *request, struct command_line *line,
                          struct problem *problem)
{
    struct text hosts = {0};
    for (int node = 0; node < request->placement->nodes; node++)
        text_printf(&hosts, "%s*%d\n", request->allocation->hosts[node].name,
                    request->placement->counts[node]);
    int result = replace_file(request->host_file, &hosts, problem);
    text_free(&hosts);
    strings_printf(&line->environment, "SLURM_HOSTFILE=%s", request->host_file);
    strings_add(&line->argv, "--distribution=arbitrary");
    return result;
}

static bool asks_for_gpus(const struct strings *words)
{
    static const char *const options[] = {"--gres",     "--gpu", "--ntasks-per-gpu",
                                          "--tres-per", "-G",    NULL};
    for (size_t i = 0; i < words->count; i++)
        if (starts_with_any(words->items[i], options))
            return true;
    return false;
}

static int use_srun(const struct launch_request *request, struct command_line *line,
                    struct problem *problem)
{
    static const char *const bindings[] = {"none", "cores", "sockets", "ldoms"};
    const struct placement *placement = request->placement;
    struct strings *argv = &line->argv;
    /* bench's own step holds the CPUs, and it is the driver that ends a failed launch. */
    strings_split(argv, "srun --overlap --kill-on-bad-exit=0 --wait=0 --input=0 --export=ALL", ' ');
    strings_printf(argv, "--job-name=" SLURM_STEP_PREFIX "%s", request->run_id);
    const char *plugin = slurm_mpi_plugin(mpi_flavour->srun_plugin);
    if (plugin)
        strings_printf(argv, "--mpi=%s", plugin);
    /* A step inherits the job's request for GPUs, which other ranks or fewer nodes cannot meet. */
    if (!asks_for_gpus(&request->settings->launcher_args))
        strings_add(argv, "--gres=none");
    strings_printf(argv, "--ntasks=%d", placement->ranks);
    strings_printf(argv, "--cpu-bind=%s", bindings[placement->bind]);
    if (placement->oversubscribed)
        strings_add(argv, "--overcommit");
    if (!placement->even)
        return place_unevenly(request, line, problem);
    strings_printf(argv, "--nodes=%d", placement->nodes);
    strings_printf(argv, "--ntasks-per-node=%d", placement->most);
    struct text nodes = {0};
    slurm_fold_names(host_list(request, false), &nodes);
    strings_printf(argv, "--nodelist=%s", text_string(&nodes));
    text_free(&nodes);
    return 0;
}

/* The mpirun on PATH may belong to another MPI than the one that we run with. */
static void add_own_mpirun(struct strings *argv)
{
    const char *const *beside_library = mpi_flavour->mpirun_paths;
    Dl_info library;
    void *function = dlsym(RTLD_DEFAULT, "PMPI_Init");
    const char *slash =
        function && dladdr(function, &library) ? strrchr(library.dli_fname, '/') : NULL;
    for (size_t i = 0; slash && beside_library[i] && !argv->count; i++) {
        const char *path = intern_format("%.*s/%s", (int)(slash - library.dli_fname),
                                         library.dli_fname, beside_library[i]);
        if (access(path, X_OK) == 0)
            strings_add(argv, path);
    }
    if (!argv->count)
        strings_add(argv, "mpirun");
}

static void use_mpirun(const struct launch_request *request, struct command_line *line)
{
    const struct placement *placement = request->placement;
    struct strings *argv = &line->argv, exported = {0};
    add_own_mpirun(argv);
    strings_add(argv, "-n");
    strings_printf(argv, "%d", placement->ranks);
    bool elsewhere = !request->allocation->local || request->allocation->job_id;
    environment_of_interest(request->allocation, &exported);
    mpi_flavour->add_mpirun_flags(placement->bind, elsewhere ? host_list(request, true) : NULL,
                                  &exported, argv);
    strings_free(&exported);
}

static void add_filled(const struct launch_request *request, const char *word, struct strings *argv)
{
    const struct placement *placement = request->placement;
    struct text filled = {0};
    while (*word) {
        size_t length = strcspn(word, "}") + 1;
        if (starts_with(word, "{ranks}"))
            text_printf(&filled, "%d", placement->ranks);
        else if (starts_with(word, "{nodes}"))
            text_printf(&filled, "%d", placement->nodes);
        else if (starts_with(word, "{ranks_per_node}"))
            text_printf(&filled, "%d", placement->most);
        else if (starts_with(word, "{hosts}"))
            text_add(&filled, host_list(request, false));
        else if (starts_with(word, "{bind}"))
            text_add(&filled, params[PARAM_BIND].choices[placement->bind]);
        else
            text_add_bytes(&filled, word, length = 1);
        word += length;
    }
    strings_add(argv, text_string(&filled));
    text_free(&filled);
}

static void use_template(const struct launch_request *request, struct strings *argv)
{
    const struct strings *words = &request->settings->launcher;
    for (size_t i = 0; i < words->count; i++) {
        if (!equal(words->items[i], "{command}")) {
            add_filled(request, words->items[i], argv);
            continue;
        }
        strings_extend(argv, &request->settings->launcher_args);
        add_worker(request, argv);
    }
}

/* Some of MPI's variables are mpirun's own. But it puts those that it finds on ssh's command line,
 * so one that a shell might act on goes to the workers alone. */
static bool is_for_launcher(const char *variable)
{
    return starts_with(variable, mpi_flavour->prefix) && !strpbrk(variable, "\"'`$\\;&|<>()\n");
}

int command_line_make(const struct launch_request *request, struct command_line *line,
                      struct problem *problem)
{
    *line = (struct command_line){0};
    environment_for_launcher(request->allocation, &line->environment);
    if (mpi_flavour->mpirun_variable)
        variable_put(&line->environment, mpi_flavour->mpirun_variable);
    for (size_t i = 0; i < request->variables->count; i++)
        if (is_for_launcher(request->variables->items[i]))
            variable_put(&line->environment, request->variables->items[i]);
    bool here = request->allocation->local && request->allocation->launcher != LAUNCHER_TEMPLATE;
    if (here && !request->settings->launcher_args.count && stack_shortcut(&line->environment))
        variable_put(&line->environment, stack_shortcut(&line->environment));
    if (request->allocation->launcher == LAUNCHER_TEMPLATE) {
        use_template(request, &line->argv);
        return 0;
    }
    if (request->allocation->launcher == LAUNCHER_MPIRUN)
        use_mpirun(request, line);
    else if (use_srun(request, line, problem))
        return -1;
    strings_extend(&line->argv, &request->settings->launcher_args);
    add_worker(request, &line->argv);
    return 0;
}

void command_line_free(struct command_line *line)
{
    strings_free(&line->argv);
    strings_free(&line->environment);
}
