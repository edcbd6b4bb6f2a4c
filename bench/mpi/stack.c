#include "bench/mpi/stack.h"

#include "bench/system/install.h"
#include "bench/system/process.h"
#include "kernels/api/api.h"
#include "kernels/base/memory.h"

#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COMPONENT_MARK "component "

void stack_versions(struct strings *versions)
{
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    if (MPI_Get_library_version(mpi, &length) == MPI_SUCCESS)
        strings_printf(versions, "mpi=%.*s", (int)strcspn(mpi, ",\n"), mpi);
    for (const struct api *const *api = apis; *api; api++) {
        struct text version = {0};
        if ((*api)->version) {
            (*api)->version(&version);
            strings_printf(versions, "%s=%s", (*api)->name, text_string(&version));
        }
        text_free(&version);
    }
    filter_versions(versions);
    strings_add(versions, "hwloc=" HWLOC_VERSION);
    strings_add(versions, "compiler=" __VERSION__);
}

/* ROMIO's drivers are no components, but its build options name them. */
static bool romio_has_lustre(const char *component)
{
    char variable[300];
    int index, length;
    MPI_T_cvar_handle handle;
    snprintf(variable, sizeof variable, "%s_complete_configure_params", component);
    if (MPI_T_cvar_get_index(variable, &index) != MPI_SUCCESS ||
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &length) != MPI_SUCCESS)
        return false;
    char *options = xcalloc((size_t)length + 65536, 1); /* Open MPI understates the length */
    bool found = MPI_T_cvar_read(handle, options) == MPI_SUCCESS && strstr(options, "lustre");
    free(options);
    return MPI_T_cvar_handle_free(&handle) == MPI_SUCCESS && found;
}

int stack_print_components(void)
{
    int level, count;
    if (MPI_T_init_thread(MPI_THREAD_SINGLE, &level) != MPI_SUCCESS ||
        MPI_T_category_get_num(&count) != MPI_SUCCESS)
        return 1;
    /* Categories are named project_framework_component. */
    for (int i = 0; i < count; i++) {
        char name[256];
        int length = sizeof name, no_text = 0, variables, counters, children;
        if (MPI_T_category_get_info(i, name, &length, NULL, &no_text, &variables, &counters,
                                    &children) != MPI_SUCCESS ||
            !strchr(name, '_'))
            continue;
        const char *component = strchr(name, '_') + 1;
        printf("\n" COMPONENT_MARK "%s\n", component);
        if (starts_with(component, "io_romio") && romio_has_lustre(component))
            puts(COMPONENT_MARK "adio_lustre");
    }
    /* MPI_T_finalize crashes in some releases, and there is nothing to save. */
    _Exit(fflush(stdout) != 0);
}

const struct strings *stack_components(void)
{
    static struct strings components;
    static bool asked;
    if (asked)
        return &components;
    asked = true;
    struct text output = {0};
    struct strings lines = {0};
    if (process_ask(&output, install_executable(), "internal", "components", NULL))
        strings_split(&lines, text_string(&output), '\n');
    for (size_t i = 0; i < lines.count; i++)
        if (starts_with(lines.items[i], COMPONENT_MARK))
            strings_add_once(&components, lines.items[i] + strlen(COMPONENT_MARK));
    strings_sort(&components);
    strings_free(&lines);
    text_free(&output);
    return &components;
}

const char *stack_plain_name(const char *component)
{
    if (starts_with(component, "romio"))
        return "romio";
    return equal(component, "vader") ? "sm" : component;
}

static const char *within(const char *entry, const char *framework)
{
    size_t length = strlen(framework);
    if (!starts_with(entry, framework) || entry[length] != '_' || equal(entry + length, "_base"))
        return NULL;
    return entry + length + 1;
}

const char *stack_component(const char *framework, const char *name)
{
    /* Each major version also lists the other's name for shared memory, as a stub or an alias. */
    const char *shared_memory = OMPI_MAJOR_VERSION < 5 ? "vader" : "sm";
    const struct strings *components = stack_components();
    for (size_t i = 0; i < components->count; i++) {
        const char *component = within(components->items[i], framework);
        if (component && equal(stack_plain_name(component), name))
            return equal(name, "sm") ? shared_memory : component;
    }
    /* Without a list, the launch itself will tell. */
    return components->count ? NULL : name;
}

void stack_list(const char *framework, struct strings *names)
{
    const struct strings *components = stack_components();
    for (size_t i = 0; i < components->count; i++) {
        const char *component = within(components->items[i], framework);
        /* These two wrap another pml. */
        if (component && !equal(component, "v") && !equal(component, "monitoring"))
            strings_add_once(names, stack_plain_name(component));
    }
}

bool stack_has_lustre_driver(const char *io)
{
    return stack_component(equal(io, "romio") ? "adio" : "fs", "lustre");
}

bool stack_needs_hardware(const char *framework, const char *name)
{
    if (equal(framework, "pml"))
        return !equal(name, "ob1") && !equal(name, "ucx");
    return equal(framework, "btl") && !equal(name, "sm") && !equal(name, "tcp") &&
           !equal(name, "self");
}
