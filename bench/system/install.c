#include "bench/system/install.h"

#include "build_config.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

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
    char *path = xformat("%.*s%s", slash ? (int)(slash - executable + 1) : 0, executable, relative);
    const char *kept = resolved(path);
    free(path);
    return kept;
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
