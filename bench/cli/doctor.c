#include "bench/cli/shipped.h"
#include "bench/doctor/checks.h"
#include "bench/doctor/linkage.h"
#include "bench/mpi/stack.h"
#include "bench/system/install.h"
#include "bench/system/scratch.h"
#include "bench/table/table.h"
#include "build_config.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define CHECK_TIMEOUT_SECONDS 20.0

static const struct option_spec options[] = {
    {"config", "FILE", "take the targets and the launcher from this config", false},
    {"set", "KEY=VALUE", "replace a setting: targets.scratch=/mnt/x", true},
    {0},
};

/* Frees the list. */
static void print_list(const char *title, struct strings *items)
{
    char *joined = strings_join(items, ", ");
    print_line(stdout, "  %-10s %s", title, *joined ? joined : "none");
    free(joined);
    strings_free(items);
}

static void print_stack(void)
{
    static const char *const frameworks[] = {"io", "fcoll", "fs", "pml", "btl"};
    struct strings items = {0};
    puts("bench " BENCH_VERSION "\n\nLibraries:");
    stack_versions(&items);
    for (size_t i = 0; i < items.count; i++) {
        char *version = items.items[i];
        const char *library = strsep(&version, "=");
        printf("  %-10s %s\n", library, version);
    }
    strings_free(&items);
    linkage_libraries(&items);
    print_list("loaded", &items);
    puts("\nComponents and filters:");
    for (size_t i = 0; i < COUNT_OF(frameworks); i++) {
        stack_list(frameworks[i], &items);
        print_list(frameworks[i], &items);
    }
    filter_list(&items);
    print_list("filter", &items);
    struct text folder = {0};
    text_add_shell_word(&folder, install_plugin_folder());
    puts("\nFor h5dump and ncdump to read files with bench's filters:");
    print_line(stdout, "  export HDF5_PLUGIN_PATH=%s", folder.data);
    text_free(&folder);
    fflush(stdout);
}

static const char *field(const struct node *map, const char *key)
{
    const char *text = node_text(map, key);
    return text ? text : "";
}

static struct label bytes_field(const struct node *map, const char *key)
{
    return format_bytes(strtod(field(map, key), NULL));
}

static void print_machine(const struct run *run)
{
    enum { MOST_HOSTS = 8 };
    const struct node *hosts = node_find(run->manifest, "hosts");
    const struct node *targets = node_find(run->manifest, "file_systems");
    printf("\nTopology: %d rank%s on %zu node%s, started with %s\n", run->allocation.max_ranks,
           plural(run->allocation.max_ranks), run->allocation.count, plural(run->allocation.count),
           allocation_launcher_name(&run->allocation));
    for (size_t i = 0; hosts && i < hosts->count && i < MOST_HOSTS; i++) {
        const struct node *host = hosts->children[i];
        print_line(
            stdout, "  %-10s %s; sockets %s, NUMA nodes %s, cores %s, threads %s; %s; fabric: %s",
            host->key, field(host, "cpu"), field(host, "sockets"), field(host, "numa_nodes"),
            field(host, "cores"), field(host, "threads"), bytes_field(host, "memory_bytes").text,
            *field(host, "fabrics") ? field(host, "fabrics") : "none");
    }
    puts("\nTargets:");
    for (size_t i = 0; i < run->settings.target_count; i++) {
        const struct target *target = &run->settings.targets[i];
        const struct node *found = node_find(targets, target->name);
        const char *shared = field(found, "shared");
        if (found)
            print_line(stdout, "  %-10s %s: %s, %s free%s", target->name, target->path,
                       field(found, "type"), bytes_field(found, "free_bytes").text,
                       !*shared                ? ""
                       : equal(shared, "true") ? ", shared"
                                               : ", local to each node");
        else
            print_line(stdout, "  %-10s %s: not reached", target->name, target->path);
    }
}

static size_t print_linkage(void)
{
    struct strings faults = {0};
    linkage_check(&faults);
    size_t count = faults.count;
    for (size_t i = 0; i < count; i++)
        print_line(stdout, "Linking: %s", faults.items[i]);
    strings_free(&faults);
    return count;
}

static int examine(struct run *run, const struct arguments *arguments, const char *folder)
{
    struct problem problem = {0};
    struct run_options chosen = {
        .output = folder, .call = &arguments->call, .made_by = "doctor", .silent = true};
    struct checks checks = {0};
    if (run_start(run, NULL, &chosen, &problem))
        return report_problem(&problem, EXIT_FAILED);
    print_stack();
    checks_plan(run, &checks);
    run_execute(run);
    run_finish(run);
    if (run->stopped) {
        free(checks.items);
        print_line(stdout, "\nEnded early, without a diagnosis: %s.", run->stopped);
        return EXIT_FAILED;
    }
    print_machine(run);
    puts("\nA tiny verified run of each part:");
    size_t broken = checks_print(&checks, folder, stdout);
    free(checks.items);
    putchar('\n');
    broken += print_linkage();
    if (broken)
        printf("%zu problem%s.\n", broken, plural(broken));
    else
        puts("No problems.");
    return broken ? EXIT_FAILED : EXIT_OK;
}

static int doctor(const struct arguments *arguments, struct config *config, struct run *run)
{
    struct problem problem = {0};
    if (shipped_load(arguments, config, &problem))
        return report_problem(&problem, EXIT_USAGE);
    struct settings settings = config->settings;
    settings.rounds = settings.repetitions = settings.warmup = 1;
    settings.verify = true;
    settings.precision = 0;
    if (settings.timeout_s == 0)
        settings.timeout_s = CHECK_TIMEOUT_SECONDS;
    if (run_prepare(run, &settings, &problem))
        return report_problem(&problem, EXIT_USAGE);
    const char *temporary = getenv("TMPDIR");
    char *folder = xformat("%s/bench-doctor-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(folder))
        problem_set(&problem, STATUS_ERROR, "cannot create %s: %s", folder, strerror(errno));
    int code =
        problem.status ? report_problem(&problem, EXIT_FAILED) : examine(run, arguments, folder);
    /* The logs stay only if the findings point to them. */
    if (code == EXIT_OK || run->stopped)
        scratch_remove(folder);
    free(folder);
    return run_signal() ? 128 + run_signal() : code;
}

static int run_doctor(const struct arguments *arguments)
{
    struct config config = {0};
    struct run run = {0};
    int code = doctor(arguments, &config, &run);
    run_free(&run);
    config_free(&config);
    return code;
}

const struct command command_doctor = {
    .name = "doctor",
    .usage = "[OPTION...]",
    .summary = "Show the stack as found, and try each part of it with a tiny verified run.",
    .options = options,
    .launches = true,
    .run = run_doctor,
};
