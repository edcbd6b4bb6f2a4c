#include "bench/case/system/install.h"

#include "build_config.h"
#include "kernels/base/choice.h"
#include "kernels/base/map.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *resolved(const char *path)
{
    char *real = realpath(path, NULL);
    const char *kept = intern(real ? real : path);
    free(real);
    return kept;
}

const char *install_executable(void)
{
    /* Asked once: after a rebuild during a run, the link no longer names the file. */
    static const char *path;
    if (!path)
        path = access("/proc/self/exe", F_OK) == 0 ? resolved("/proc/self/exe")
                                                   : resolved(program_invocation_name);
    return path;
}

static const char *beside_executable(const char *relative)
{
    const char *executable = install_executable();
    const char *slash = strrchr(executable, '/');
    return resolved(
        intern_format("%.*s%s", slash ? (int)(slash - executable + 1) : 0, executable, relative));
}

static bool runs_from_build_folder(void)
{
    return access(beside_executable("../meson-info"), F_OK) == 0;
}

const char *install_data_folder(void)
{
    return beside_executable(runs_from_build_folder() ? SOURCE_FROM_BUILD : DATA_FROM_BIN);
}

const char *install_plugin_folder(void)
{
    return beside_executable(runs_from_build_folder() ? "../plugins" : PLUGINS_FROM_BIN);
}

const char *install_recorder(void)
{
    const char *folder = runs_from_build_folder() ? "tools/record" : RECORDER_FROM_BIN;
    return intern_format("%s/libbench_record.so", beside_executable(folder));
}

void install_list(const char *folder, struct strings *names)
{
    DIR *listing = opendir(intern_format("%s/%s", install_data_folder(), folder));
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (equal(strchrnul(entry->d_name, '.'), ".yaml"))
            strings_add(names, entry->d_name);
    if (listing)
        closedir(listing);
    strings_sort(names);
}

int install_find(const char *folder, const char *what, const char *given, const char **path,
                 struct problem *problem)
{
    struct strings names = {0};
    install_list(folder, &names);
    const char *name = intern_format("%s%s", given, strchr(given, '.') ? "" : ".yaml");
    int index = names.count
                    ? choose(intern_format("shipped %s", what), name,
                             (const char *const *)names.items, problem)
                    : FAIL(problem, "no %ss are installed in %s", what, install_data_folder());
    if (index >= 0)
        *path = intern_format("%s/%s/%s", install_data_folder(), folder, names.items[index]);
    else
        problem_prefix(problem, "there is no file %s here, and ", given);
    strings_free(&names);
    return index < 0 ? -1 : 0;
}
