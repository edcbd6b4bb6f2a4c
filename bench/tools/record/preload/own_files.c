#include "bench/tools/record/preload/own_files.h"

#include "bench/tools/record/notes.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

bool path_of_descriptor(int fd, char absolute[PATH_MAX])
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, absolute, PATH_MAX - 1);
    absolute[length < 0 ? 0 : length] = '\0';
    return *absolute == '/';
}

bool path_make_absolute(int folder, const char *path, char absolute[PATH_MAX])
{
    char given[PATH_MAX];
    *absolute = '\0';
    if (!path || !*path)
        return false;
    if (*path != '/' && !(folder == AT_FDCWD ? getcwd(absolute, PATH_MAX) != NULL
                                             : path_of_descriptor(folder, absolute)))
        return false;
    if (snprintf(given, sizeof given, "%s%s%s", absolute, *absolute ? "/" : "", path) >= PATH_MAX)
        return false;
    char *name = strrchr(given, '/');
    *name++ = '\0';
    if (!realpath(given, absolute))
        memcpy(absolute, given, strlen(given) + 1);
    size_t length = strcmp(absolute, "/") == 0 ? 0 : strlen(absolute);
    return (size_t)snprintf(absolute + length, PATH_MAX - length, "/%s", name) < PATH_MAX - length;
}

int64_t name_flags(const char *absolute, const char *given)
{
    while (strncmp(given, "./", 2) == 0)
        given += 2;
    int64_t start = (int64_t)strlen(absolute) - (int64_t)strlen(given);
    return start > 0 && strcmp(absolute + start, given) == 0 ? start << OPEN_NAME_SHIFT : 0;
}

int64_t path_found(const char *absolute)
{
    struct stat facts;
    if (fstatat(AT_FDCWD, absolute, &facts, 0) != 0)
        return FOUND_ABSENT;
    return S_ISREG(facts.st_mode) ? facts.st_size : FOUND_UNKNOWN;
}

static bool begins_with_any(const char *text, const char *const *parts)
{
    while (*parts && strncmp(text, *parts, strlen(*parts)) != 0)
        parts++;
    return *parts;
}

static bool has_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts;
}

static bool has_extension(const char *path, const char *const *extensions)
{
    const char *dot = strrchr(path, '.');
    while (*extensions && (!dot || strcmp(dot + 1, *extensions) != 0))
        extensions++;
    return *extensions;
}

/* Not all of /usr: some centres mount a file system for data there. */
static bool is_installed(const char *path)
{
    return begins_with_any(path, NAMES("/etc/", "/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/",
                                       "/usr/share/", "/usr/local/lib/", "/usr/local/share/",
                                       "/var/cache/")) ||
           has_any(path, NAMES("/lib/python", "/lib64/python", "/site-packages/",
                               "/share/zoneinfo/", "/share/locale/", ".so.")) ||
           has_extension(path, NAMES("so", "py", "pyc", "scm", "go", "jl", "ji"));
}

bool path_is_own(const char *absolute, bool writing)
{
    const char *log = getenv("DARSHAN_LOGFILE");
    if (begins_with_any(absolute, NAMES("/proc/", "/sys/", "/dev/")) &&
        !begins_with_any(absolute, NAMES("/dev/shm/")))
        return false;
    if (has_any(absolute, NAMES("/__pycache__/", "/guile/ccache/")) ||
        has_extension(absolute, NAMES("darshan", "darshan_partial")) ||
        (log && strcmp(basename(absolute), basename(log)) == 0))
        return false;
    return writing || !is_installed(absolute);
}

/* Returns 1 for MPI's and 2 for any other, which ends the search. */
static int judge_object(struct dl_phdr_info *object, size_t size, void *address)
{
    (void)size;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD &&
            (uintptr_t)address - object->dlpi_addr - part->p_vaddr < part->p_memsz)
            return 2 - begins_with_any(basename(object->dlpi_name),
                                       NAMES("libmpi.", "libmpi_", "libmpich", "libopen-pal",
                                             "libopen-rte", "libmca_", "mca_", "libpmi", "libslurm",
                                             "libucp.", "libucs.", "libuct", "libucm", "libfabric",
                                             "libpsm", "libibverbs", "libhwloc", "libnuma."));
    return 0;
}

bool caller_is_program(const void *caller)
{
    return dl_iterate_phdr(judge_object, (void *)caller) != 1;
}
