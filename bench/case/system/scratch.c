#include "bench/case/system/scratch.h"

#include "kernels/base/memory.h"
#include "kernels/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

char *scratch_folder(const char *target, const char *run_id, int launch)
{
    return xformat("%s/bench-%s.%d", target, run_id, launch);
}

char *scratch_mpi_folder(const char *run_id)
{
    return xformat(SHARED_MEMORY_FOLDER "/bench-%s.mpi", run_id);
}

char *scratch_path_prefix(const char *folder, const char *run_id, const char *case_id)
{
    return xformat("%s/bench-%s-%s", folder, run_id, case_id);
}

/* With system calls alone, because readdir and nftw allocate. */
static void remove_at(int parent, const char *name)
{
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) {
        unlinkat(parent, name, 0);
        return;
    }
    _Alignas(struct dirent64) char entries[4096];
    for (long length; (length = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < length; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *child = ((struct dirent64 *)(entries + at))->d_name;
            if (!equal(child, ".") && !equal(child, ".."))
                remove_at(folder, child);
        }
    }
    close(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void scratch_remove(const char *folder)
{
    remove_at(AT_FDCWD, folder);
}

static void list_folder(const char *folder, const char *prefix, struct strings *paths)
{
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (starts_with(entry->d_name, prefix))
            strings_printf(paths, "%s/%s", folder, entry->d_name);
    if (listing)
        closedir(listing);
}

void scratch_keep(const char *case_folder, const char *target)
{
    struct strings paths = {0};
    list_folder(case_folder, "bench-", &paths);
    for (size_t i = 0; i < paths.count; i++) {
        const char *name = strrchr(paths.items[i], '/') + 1;
        /* MPI-IO's lock files add a second extension to the data file's name. */
        if (strchr(name, '.') != strrchr(name, '.'))
            continue;
        char *kept = xformat("%s/%s", target, name);
        if (rename(paths.items[i], kept) != 0 && errno != ENOENT)
            fprintf(stderr, "bench: cannot keep %s: %s\n", kept, strerror(errno));
        free(kept);
    }
    strings_free(&paths);
}

static void clean_prefix(const char *folder, char *prefix, const char *kept_case)
{
    struct strings paths = {0};
    list_folder(folder, prefix, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        if (kept_case) {
            char *case_folder = xformat("%s/%s", paths.items[i], kept_case);
            scratch_keep(case_folder, folder);
            free(case_folder);
        }
        scratch_remove(paths.items[i]);
    }
    strings_free(&paths);
    free(prefix);
}

void scratch_clean_target(const char *target, const char *run_id, const char *kept_case)
{
    clean_prefix(target, xformat("bench-%s.", run_id), kept_case);
}

void scratch_clean_node(const char *run_id)
{
    clean_prefix(SHARED_MEMORY_FOLDER, xformat("bench-%s.mpi", run_id), NULL);
    /* MPI-IO may name a semaphore after each open file. */
    struct strings semaphores = {0};
    char *file_name = xformat("bench-%s-", run_id);
    list_folder(SHARED_MEMORY_FOLDER, "sem.", &semaphores);
    for (size_t i = 0; i < semaphores.count; i++)
        if (strstr(semaphores.items[i], file_name))
            scratch_remove(semaphores.items[i]);
    strings_free(&semaphores);
    free(file_name);
}

void scratch_unlink_mapped(const char *prefix)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL;
    for (size_t size = 0; maps && getline(&line, &size, maps) > 0;) {
        char *path = strchr(line, '/');
        if (path && starts_with(path, prefix))
            unlink(trim(path));
    }
    free(line);
    if (maps)
        fclose(maps);
}
