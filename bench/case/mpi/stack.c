#include "bench/case/mpi/stack.h"

#include "bench/case/params/mapping.h"
#include "bench/case/system/install.h"
#include "bench/case/system/process.h"
#include "bench/case/table/table.h"
#include "kernels/api/api.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <hwloc.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COMPONENT_MARK "component "
#define VARIABLE_MARK "variable "
#define LIBRARY_MARK "library "
#define SHORTCUT_MARK "shortcut "

void stack_versions(struct strings *versions)
{
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    if (MPI_Get_library_version(mpi, &length) == MPI_SUCCESS) {
        mpi[strcspn(mpi, ",\n")] = '\0';
        char *number = strstr(mpi, "Version:"); /* "MPICH Version:    4.2.1" */
        strings_printf(versions, "mpi=%.*s%s", number ? (int)(number - mpi) : length, mpi,
                       number ? trim(number + strlen("Version:")) : "");
    }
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

struct library_change stack_first_change(const struct node *manifest)
{
    struct library_change change = {0};
    struct strings versions = {0};
    stack_versions(&versions);
    for (size_t i = 0; !change.library && i < versions.count; i++) {
        char *now = versions.items[i];
        const char *library = strsep(&now, "=");
        const char *then = node_text(node_find(manifest, "versions"), library);
        if (then && !equal(then, now) && !equal(library, "compiler"))
            change = (struct library_change){intern(library), intern(then), intern(now)};
    }
    strings_free(&versions);
    return change;
}

void stack_print_versions(void)
{
    struct strings versions = {0};
    stack_versions(&versions);
    for (size_t i = 0; i < versions.count; i++) {
        char *version = versions.items[i];
        const char *library = strsep(&version, "=");
        printf("  %-10s %s\n", library, version);
    }
    strings_free(&versions);
}

/* Adds the names of an enumeration's items, joined by commas. */
static void add_choices(MPI_T_enum choices, struct text *accepts)
{
    int count, value, no_text = 0;
    if (MPI_T_enum_get_info(choices, &count, NULL, &no_text) != MPI_SUCCESS)
        return;
    for (int i = 0; i < count; i++) {
        char name[256];
        int length = sizeof name;
        if (MPI_T_enum_get_item(choices, i, &value, name, &length) != MPI_SUCCESS)
            continue;
        text_separate(accepts, ",");
        text_add(accepts, name);
    }
}

static void print_variables(void)
{
    int count;
    if (MPI_T_cvar_get_num(&count) != MPI_SUCCESS)
        return;
    for (int i = 0; i < count; i++) {
        char name[256];
        int length = sizeof name, no_text = 0, verbosity, binding, scope;
        MPI_Datatype type;
        MPI_T_enum choices;
        struct text accepts = {0};
        if (MPI_T_cvar_get_info(i, name, &length, &verbosity, &type, &choices, NULL, &no_text,
                                &binding, &scope) != MPI_SUCCESS)
            continue;
        if (choices != MPI_T_ENUM_NULL)
            add_choices(choices, &accepts);
        if (!accepts.length)
            text_add(&accepts,
                     type == MPI_CHAR || type == MPI_DOUBLE ? ACCEPTS_TEXT : ACCEPTS_NUMBER);
        printf("\n" VARIABLE_MARK "%s %s\n", name, accepts.data);
        text_free(&accepts);
    }
}

static int print_if_it_reads_hints(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    const char *slash = strrchr(library->dlpi_name, '/');
    if (slash && starts_with_any(slash + 1, LIST("libpnetcdf", "libmpi.", "libmpich.", "mca_io_")))
        printf("\n" LIBRARY_MARK "%s\n", library->dlpi_name);
    return 0;
}

int stack_print_components(void)
{
    struct strings components = {0};
    int level;
    if (MPI_T_init_thread(MPI_THREAD_SINGLE, &level) != MPI_SUCCESS ||
        mpi_flavour->find_components(&components))
        return 1;
    for (size_t i = 0; i < components.count; i++)
        printf("\n" COMPONENT_MARK "%s\n", components.items[i]);
    if (mpi_flavour->mca_prefix)
        print_variables();
    const char *shortcut = mpi_flavour->find_shortcut ? mpi_flavour->find_shortcut() : NULL;
    if (shortcut)
        printf("\n" SHORTCUT_MARK "%s\n", shortcut);
    dl_iterate_phdr(print_if_it_reads_hints, NULL);
    /* MPI_T_finalize crashes in some releases, and there is nothing to save. */
    _Exit(fflush(stdout) != 0);
}

struct installation {
    struct strings components, variables, accepts, libraries;
    struct map places; /* of the variables */
    const char *shortcut;
};

static const struct installation *installation(void)
{
    static struct installation found;
    static bool asked;
    if (asked)
        return &found;
    asked = true;
    struct text output = {0};
    struct strings lines = {0};
    if (process_ask(&output, install_executable(), "internal", "components", NULL))
        strings_split(&lines, text_string(&output), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        char *line = lines.items[i];
        if (starts_with(line, COMPONENT_MARK))
            strings_add_once(&found.components, line + strlen(COMPONENT_MARK));
        if (starts_with(line, LIBRARY_MARK))
            strings_add(&found.libraries, line + strlen(LIBRARY_MARK));
        if (starts_with(line, SHORTCUT_MARK))
            found.shortcut = intern(line + strlen(SHORTCUT_MARK));
        if (!starts_with(line, VARIABLE_MARK))
            continue;
        line += strlen(VARIABLE_MARK);
        const char *name = strsep(&line, " ");
        map_add(&found.places, name, found.variables.count);
        strings_add(&found.variables, name);
        strings_add(&found.accepts, line ? line : ACCEPTS_TEXT);
    }
    strings_sort(&found.components);
    strings_free(&lines);
    text_free(&output);
    return &found;
}

const struct strings *stack_components(void)
{
    return &installation()->components;
}

const char *stack_shortcut(const struct strings *variables)
{
    /* Whoever chooses the pml or the mtl, or files of settings, gets just that. */
    for (size_t i = 0; i < variables->count; i++)
        if (starts_with_any(variables->items[i],
                            LIST("OMPI_MCA_pml=", "OMPI_MCA_mtl=", "OMPI_MCA_mca_base_")))
            return NULL;
    return mpi_flavour->find_shortcut ? installation()->shortcut : NULL;
}

const struct strings *stack_variable_names(void)
{
    return &installation()->variables;
}

const char *stack_variable_accepts(const char *name)
{
    size_t place;
    return map_find(&installation()->places, name, &place) ? installation()->accepts.items[place]
                                                           : NULL;
}

bool stack_names_hint(const char *name)
{
    static struct map known;
    size_t named = false;
    if (map_find(&known, name, &named))
        return named;
    const struct strings *libraries = &installation()->libraries;
    for (size_t i = 0; !named && i < libraries->count; i++) {
        struct text library = {0};
        named = read_file(libraries->items[i], SIZE_MAX, &library, &(struct problem){0}) == 0 &&
                memmem(library.data, library.length, name, strlen(name) + 1);
        text_free(&library);
    }
    return map_add(&known, name, named);
}

static const char *within(const char *entry, const char *framework)
{
    size_t length = strlen(framework);
    if (!starts_with(entry, framework) || entry[length] != '_' || equal(entry + length, "_base"))
        return NULL;
    return entry + length + 1;
}

/* The installed name of a parameter's value ("romio" may be "romio341"), or NULL. */
static const char *installed_name(const char *framework, const char *name)
{
    const struct strings *components = stack_components();
    for (size_t i = 0; i < components->count; i++) {
        const char *component = within(components->items[i], framework);
        if (component && equal(mpi_flavour->plain_name(component), name))
            return component;
    }
    /* Without a list, the launch itself will tell. */
    return components->count ? NULL : name;
}

void stack_list(const char *framework, struct strings *names)
{
    const struct strings *components = stack_components();
    for (size_t i = 0; i < components->count; i++) {
        const char *component = within(components->items[i], framework);
        if (component)
            strings_add_once(names, mpi_flavour->plain_name(component));
    }
}

bool stack_lustre_driver_needs_request(void)
{
    return strings_contain(stack_components(), "adio_lustre-on-request");
}

bool stack_has_lustre_driver(const char *io, const char *env)
{
    if (!stack_lustre_driver_needs_request())
        return installed_name(equal(io, "romio") ? "adio" : "fs", "lustre");
    const char *request = mapping_find(env ? env : "", INTEL_DRIVERS_VARIABLE);
    request = request ? request : getenv(INTEL_DRIVERS_VARIABLE);
    return request && starts_with_any(request, LIST("enable", "yes", "on", "1"));
}

const struct framework *stack_framework(const char *name)
{
    const struct framework *framework = mpi_flavour->frameworks;
    while (framework->name && !equal(framework->name, name))
        framework++;
    return framework;
}

bool stack_needs_hardware(const char *framework, const char *name)
{
    const char *const *portable = stack_framework(framework)->portable;
    while (portable && *portable && !equal(*portable, name))
        portable++;
    return portable && !*portable;
}

bool stack_can_have(enum param_id id, const char *value)
{
    if (mpi_flavour->mca_prefix || !*value || equal(value, params[id].default_value))
        return true;
    if (id == PARAM_IO)
        return equal(value, mpi_flavour->only_io);
    return id != PARAM_PML && id != PARAM_FCOLL && id != PARAM_BTL && id != PARAM_MCA;
}

static int refuse_component(const char *framework, const char *name, struct problem *problem)
{
    struct strings names = {0};
    stack_list(framework, &names);
    return FAIL_AS(problem, STATUS_SKIPPED, "this %s has no %s component %s; it has: %s",
                   mpi_flavour->name, framework, name, join_all(&names, ", "));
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
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        const char *installed = installed_name(framework, names.items[i]);
        result = installed ? 0 : refuse_component(framework, names.items[i], problem);
        text_separate(&value, ",");
        text_add(&value, installed ? installed : "");
    }
    strings_printf(variables, "%s%s=%s", mpi_flavour->mca_prefix, framework, text_string(&value));
    text_free(&value);
    strings_free(&names);
    return result;
}

int stack_case_variables(const struct spec *spec, struct strings *variables,
                         struct problem *problem)
{
    static const char *const io_names[] = {NULL, "ompio", "romio"};
    if (!mpi_flavour->mca_prefix) {
        static const char *const names[] = {"ompio", "pml", "fcoll", "btl", "mca"};
        const bool given[] = {spec->io == IO_OMPIO, spec->pml, spec->fcoll, spec->btl, spec->mca};
        struct strings foreign = {0};
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (given[i])
                strings_add(&foreign, names[i]);
        const char *verb = foreign.count > 1 ? "are" : "is";
        if (foreign.count)
            return FAIL_AS(problem, STATUS_SKIPPED, "%s %s Open MPI's, and this bench runs on %s",
                           join_words(&foreign, "and", COUNT_OF(names)), verb, mpi_flavour->name);
        mapping_entries(spec->env ? spec->env : "", variables);
        return 0;
    }
    if (select_components("io", io_names[spec->io], variables, problem) ||
        select_components("pml", spec->pml, variables, problem) ||
        select_components("fcoll", spec->fcoll, variables, problem) ||
        select_components("btl", spec->btl, variables, problem))
        return -1;
    /* Asking takes a moment of processor time, which must not fall into a launch. */
    if (spec->mca || (spec->env && strstr(spec->env, mpi_flavour->mca_prefix)))
        installation();
    struct strings mca = {0};
    mapping_entries(spec->mca ? spec->mca : "", &mca);
    for (size_t i = 0; i < mca.count; i++)
        strings_printf(variables, "%s%s", mpi_flavour->mca_prefix, mca.items[i]);
    strings_free(&mca);
    mapping_entries(spec->env ? spec->env : "", variables);
    return 0;
}
