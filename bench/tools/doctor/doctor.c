#include "bench/tools/doctor/doctor.h"

#include "bench/case/mpi/stack.h"
#include "bench/case/system/filesystem.h"
#include "bench/case/system/install.h"
#include "bench/case/system/scratch.h"
#include "bench/case/table/table.h"
#include "bench/run/driver/trials.h"
#include "bench/tools/doctor/linkage.h"
#include "bench/tools/doctor/unsafe_programs.h"
#include "bench/verdict/safety/locks.h"
#include "build_config.h"
#include "kernels/api/api.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define CHECK_TIMEOUT_SECONDS 20.0
#define CHECK_MODULE \
    "Check that the library was built with this MPI, and that its module is loaded."
#define REBUILD "Install the library, and build bench again."

/* A tiny verified run of one part of the stack. */
struct doctor_check {
    const char *part; /* "io romio"; interned */
    struct measurement *measurement;
    bool optional;      /* needs hardware or a library that many machines lack */
    const char *advice; /* for when it does not work */
};

struct doctor_checks {
    struct run *run;
    struct variant base;
    struct doctor_check *items;
    size_t count;
};

static void add(struct doctor_checks *checks, struct variant variant, enum param_id id,
                const char *value, bool optional, const char *advice)
{
    variant = variant_with(variant, id, value);
    struct measurement *measurement = trial_add(checks->run, &variant, 1);
    if (!measurement)
        return;
    *APPEND(checks->items, checks->count) = (struct doctor_check){
        intern_format("%s %s", params[id].name, value), measurement, optional, advice};
}

static void add_components(struct doctor_checks *checks, struct variant variant, enum param_id id)
{
    const char *advice = stack_framework(params[id].name)->advice;
    struct strings names = {0};
    stack_list(params[id].name, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        bool optional = stack_needs_hardware(params[id].name, name);
        /* Shared memory reaches no other node. */
        if (!equal(name, "self"))
            add(checks, equal(name, "sm") ? variant_with(variant, PARAM_NODES, "1") : variant, id,
                name, optional,
                optional
                    ? "It needs its own network hardware; without that, leave it out of configs."
                    : advice);
    }
    strings_free(&names);
}

static void add_filters(struct doctor_checks *checks)
{
    struct variant variant = variant_with(checks->base, PARAM_PATTERN, "smooth");
    variant = variant_with(variant, PARAM_LAYOUT, "chunked");
    for (const struct api *const *api = apis; *api; api++)
        if ((*api)->ops && ((*api)->flags & API_HDF5) && !variant.given[PARAM_API])
            variant = variant_with(variant, PARAM_API, (*api)->name);
    struct strings filters = {0};
    filter_list(&filters);
    for (size_t i = 0; i < filters.count; i++)
        add(checks, variant, PARAM_FILTER, filters.items[i], true,
            "Parallel filters need HDF5 1.10.2 or later, built with the codec; use another filter "
            "until then.");
    strings_free(&filters);
}

static const char *usable_target(const struct settings *settings)
{
    for (size_t i = 0; i < settings->target_count; i++)
        if (!settings->targets[i].missing &&
            filesystem_check_writable(settings->targets[i].path, &(struct problem){0}) == 0)
            return settings->targets[i].name;
    return settings->targets[0].name;
}

static void plan_checks(struct doctor_checks *checks)
{
    struct run *run = checks->run;
    checks->base =
        variant_with(variant_with(checks->base, PARAM_SHAPE, "128x128"), PARAM_DECOMP, "cols");
    struct variant everywhere = checks->base;
    /* One rank would use no transport at all. */
    run->settings.oversubscribe = true;
    checks->base = variant_with_count(checks->base, PARAM_RANKS, 2);
    checks->base = variant_with(checks->base, PARAM_TARGET, usable_target(&run->settings));
    struct variant apart =
        variant_with_count(checks->base, PARAM_NODES, size_min(2, (int64_t)run->allocation.count));
    for (const struct api *const *api = apis; *api; api++)
        add(checks, checks->base, PARAM_API, (*api)->name, !(*api)->ops,
            (*api)->ops ? CHECK_MODULE : REBUILD);
    add_components(checks, checks->base, PARAM_IO);
    add_components(checks, variant_with(checks->base, PARAM_IO, "ompio"), PARAM_FCOLL);
    add_components(checks, apart, PARAM_PML);
    add_components(checks, variant_with(apart, PARAM_PML, "ob1"), PARAM_BTL);
    add_filters(checks);
    for (size_t i = 0; i < run->settings.target_count; i++)
        add(checks, everywhere, PARAM_TARGET, run->settings.targets[i].name, false,
            "Name a folder that exists on every node and has space: --set targets.NAME=FOLDER.");
}

/* When nothing works, the parts are not to blame. */
static bool none_works(const struct doctor_checks *checks)
{
    for (size_t i = 0; i < checks->count; i++)
        if (checks->items[i].measurement->is.status == STATUS_OK)
            return false;
    return true;
}

/* A part that this machine cannot have is skipped, or fails before any case has begun. */
static bool is_excused(const struct doctor_check *check)
{
    const struct measurement *measurement = check->measurement;
    return check->optional &&
           (status_is_skip(measurement->is.status) || !measurement->facts[METRIC_NODES]);
}

static void print_trouble(const struct doctor_check *check, const char *folder)
{
    const struct measurement *measurement = check->measurement;
    print_line(stdout, "      %s", measurement->is.reason);
    print_line(stdout, "      %s", check->advice);
    if (measurement->facts[METRIC_LOG] && !is_excused(check))
        print_line(stdout, "      Log: %s/%s", folder, measurement->facts[METRIC_LOG]);
}

/* Returns how many parts that should work do not. */
static size_t print_checks(const struct doctor_checks *checks, const char *folder)
{
    if (checks->count && none_works(checks)) {
        struct doctor_check launch = *checks->items;
        launch.advice = "No part works, so look at the launcher (the settings launcher and "
                        "launcher_args) and the target.";
        puts("  every part failed");
        print_trouble(&launch, folder);
        return 1;
    }
    size_t broken = 0;
    for (const struct doctor_check *check = checks->items; check < checks->items + checks->count;
         check++) {
        enum status status = check->measurement->is.status;
        if (status == STATUS_OK) {
            print_line(stdout, "  %-24s ok", check->part);
            continue;
        }
        broken += !is_excused(check);
        print_line(stdout, "  %-24s %s", check->part,
                   is_excused(check) ? "not usable here" : status_name(status));
        print_trouble(check, folder);
    }
    return broken;
}

/* Frees the list. */
static void print_list(const char *title, struct strings *items)
{
    print_line(stdout, "  %-10s %s", title, items->count ? join_all(items, ", ") : "none");
}

static void print_stack(void)
{
    struct strings items = {0};
    printf("bench %s\n\nLibraries:\n", install_version());
    stack_print_versions();
    linkage_libraries(&items);
    print_list("loaded", &items);
    puts("\nComponents and filters:");
    for (const struct framework *kind = mpi_flavour->frameworks; kind->name; kind++) {
        stack_list(kind->name, &items);
        print_list(kind->name, &items);
    }
    filter_list(&items);
    print_list("filter", &items);
    puts("\nFor h5dump and ncdump to read files with bench's filters:");
    print_line(stdout, "  export HDF5_PLUGIN_PATH=%s", shell_word(install_plugin_folder()));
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
        const struct lock_mode *locks =
            lock_mode_of(field(found, "type"), field(found, "mount_options"));
        if (locks->option)
            print_labelled(stdout, "", 13,
                           intern_format("Mounted with %s. %s", locks->option, locks->meaning));
    }
}

static enum exit_code examine(struct doctor_checks *checks, const char *folder)
{
    struct run *run = checks->run;
    print_stack();
    plan_checks(checks);
    trials_finish(run);
    if (run->stopped) {
        print_line(stdout, "\nEnded early, without a diagnosis: %s.", run->stopped);
        return EXIT_FAILED;
    }
    print_machine(run);
    puts("\nA tiny verified run of each part:");
    size_t broken = print_checks(checks, folder);
    putchar('\n');
    if (!none_works(checks)) {
        print_unsafe_programs(run, checks->base.given[PARAM_TARGET]);
        run_finish(run);
        puts("These are faults of the libraries, so they do not count as problems.\n");
    }
    if (run->stopped) {
        print_line(stdout, "Ended early: %s.", run->stopped);
        return EXIT_FAILED;
    }
    broken += linkage_check();
    if (broken)
        printf("%zu problem%s.\n", broken, plural(broken));
    else
        puts("No problems.");
    return broken ? EXIT_FAILED : EXIT_OK;
}

enum exit_code doctor(const struct settings *given, const struct strings *call,
                      struct problem *problem)
{
    struct settings settings = trial_settings(given, 0);
    settings.rounds = settings.repetitions = settings.warmup = 1;
    if (settings.timeout_s == 0)
        settings.timeout_s = CHECK_TIMEOUT_SECONDS;
    const char *temporary = getenv("TMPDIR");
    char *folder = xformat("%s/bench-doctor-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    struct run run = {0};
    struct doctor_checks checks = {.run = &run};
    enum exit_code code = EXIT_FAILED;
    if (run_prepare(&run, &settings, problem))
        code = EXIT_USAGE;
    else if (!mkdtemp(folder))
        problem_set(problem, STATUS_ERROR, "cannot create %s: %s", folder, strerror(errno));
    else if (trials_start(&run, NULL, "doctor", folder, call, problem) == 0)
        code = examine(&checks, folder);
    free(checks.items);
    /* The logs stay only if the findings point to them. */
    if (code == EXIT_OK || run.stopped)
        scratch_remove(folder);
    free(folder);
    run_free(&run);
    return code;
}
