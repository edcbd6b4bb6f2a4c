#include "bench/tools/doctor/linkage.h"

#include "bench/case/table/table.h"
#include "build_config.h"
#include "kernels/base/map.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

static int add_loaded(struct dl_phdr_info *library, size_t size, void *paths)
{
    (void)size;
    if (*library->dlpi_name)
        strings_add(paths, library->dlpi_name);
    return 0;
}

/* Not counting the libraries that it depends on. */
static bool defines(const char *path, const char *symbol)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    void *address = library ? dlsym(library, symbol) : NULL;
    Dl_info place;
    bool found = address && dladdr(address, &place) && equal(place.dli_fname, path);
    if (library)
        dlclose(library);
    return found;
}

/* By symbols rather than file names, which every distribution spells differently. */
static void find_definers(const char *symbol, struct strings *paths)
{
    struct strings loaded = {0};
    dl_iterate_phdr(add_loaded, &loaded);
    for (size_t i = 0; i < loaded.count; i++)
        if (defines(loaded.items[i], symbol))
            strings_add_once(paths, loaded.items[i]);
    strings_free(&loaded);
}

/* Profilers define MPI_Init too, but not its PMPI twin. */
#define MPI_SYMBOL "PMPI_Init"
#define HDF5_SYMBOL "H5Fcreate"

void linkage_libraries(struct strings *paths)
{
    find_definers(MPI_SYMBOL, paths);
    find_definers(HDF5_SYMBOL, paths);
}

static bool is_serial_hdf5(const char *path)
{
    return defines(path, HDF5_SYMBOL) && !defines(path, "H5Pset_fapl_mpio");
}

static void check_library(const char *symbol, const char *name, struct strings *faults)
{
    struct strings paths = {0};
    find_definers(symbol, &paths);
    if (paths.count > 1)
        strings_printf(faults,
                       "there is a second %s in the process: %s and %s. Check LD_PRELOAD, "
                       "LD_LIBRARY_PATH and the loaded modules, and rebuild against one.",
                       name, paths.items[0], paths.items[1]);
    for (size_t i = 0; HAVE_HDF5 && i < paths.count; i++)
        if (is_serial_hdf5(paths.items[i]))
            strings_printf(faults,
                           "%s is a serial HDF5. Load the parallel HDF5 that bench was built with.",
                           paths.items[i]);
    strings_free(&paths);
}

static void check_plugin(const char *path, struct strings *faults)
{
    struct strings before = {0}, after = {0};
    linkage_libraries(&before);
    void *plugin = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!plugin)
        strings_printf(faults, "the plugin %s does not load: %s. Rebuild it against this HDF5.",
                       path, dlerror());
    linkage_libraries(&after);
    for (size_t i = 0; i < after.count; i++)
        if (!strings_contain(&before, after.items[i]))
            strings_printf(faults,
                           "the plugin %s brings %s%s into the process. Rebuild it against the "
                           "parallel HDF5, or use bench's plugins.",
                           path, is_serial_hdf5(after.items[i]) ? "the serial HDF5 " : "",
                           after.items[i]);
    if (plugin)
        dlclose(plugin);
    strings_free(&before);
    strings_free(&after);
}

static void check_plugins(struct strings *faults)
{
    const char *search_path = getenv("HDF5_PLUGIN_PATH");
    struct strings folders = {0};
    if (HAVE_HDF5 && search_path)
        strings_split(&folders, search_path, ':');
    for (size_t i = 0; i < folders.count; i++) {
        const char *pattern = intern_format("%s/lib*.so*", folders.items[i]);
        glob_t found;
        if (glob(pattern, 0, NULL, &found) == 0) {
            for (size_t j = 0; j < found.gl_pathc; j++)
                check_plugin(found.gl_pathv[j], faults);
            globfree(&found);
        }
    }
    strings_free(&folders);
}

size_t linkage_check(void)
{
    struct strings faults = {0};
    check_library(MPI_SYMBOL, "MPI", &faults);
    check_library(HDF5_SYMBOL, "HDF5", &faults);
    check_plugins(&faults);
    size_t count = faults.count;
    for (size_t i = 0; i < count; i++)
        print_line(stdout, "Linking: %s", faults.items[i]);
    strings_free(&faults);
    return count;
}
