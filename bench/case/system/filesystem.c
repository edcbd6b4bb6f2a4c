#include "bench/case/system/filesystem.h"

#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/text.h"

#include <errno.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

static bool is_below(const char *path, const char *mount)
{
    size_t length = strlen(mount);
    return starts_with(path, mount) && (length == 1 || !path[length] || path[length] == '/');
}

/* Of the mounts that contain the path, the last one hides the others. */
static void find_mount(const char *folder, struct filesystem *filesystem)
{
    char *path = realpath(folder, NULL);
    FILE *mounts = path ? setmntent("/proc/self/mounts", "re") : NULL;
    size_t longest = 0;
    for (struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        if (!is_below(path, mount->mnt_dir) || strlen(mount->mnt_dir) < longest)
            continue;
        longest = strlen(mount->mnt_dir);
        snprintf(filesystem->type, sizeof filesystem->type, "%s", mount->mnt_type);
        snprintf(filesystem->mount_options, sizeof filesystem->mount_options, "%s",
                 mount->mnt_opts);
    }
    if (mounts)
        endmntent(mounts);
    free(path);
}

static void store_space(const struct statfs *status, struct filesystem *filesystem)
{
    int64_t block = status->f_frsize ? status->f_frsize : status->f_bsize;
    filesystem->free_bytes = size_mul((int64_t)status->f_bavail, block);
    filesystem->total_bytes = size_mul((int64_t)status->f_blocks, block);
}

int filesystem_describe(const char *folder, struct filesystem *filesystem, struct problem *problem)
{
    struct statfs status;
    if (statfs(folder, &status) != 0)
        return FAIL_AS(problem, STATUS_SKIPPED, "cannot use %s: %s", folder, strerror(errno));
    uint32_t magic = (uint32_t)status.f_type;
    *filesystem = (struct filesystem){.type = "unknown",
                                      .in_memory = magic == TMPFS_MAGIC || magic == RAMFS_MAGIC,
                                      .lustre = magic == LUSTRE_MAGIC};
    store_space(&status, filesystem);
    find_mount(folder, filesystem);
    /* A container may show it under the name of a bind mount. */
    if (filesystem->lustre)
        snprintf(filesystem->type, sizeof filesystem->type, "lustre");
    return 0;
}

void filesystem_refresh(const char *folder, struct filesystem *filesystem)
{
    struct statfs status;
    if (statfs(folder, &status) == 0)
        store_space(&status, filesystem);
}

bool filesystem_is_local(const char *type)
{
    static const char *const local[] = {"tmpfs", "ramfs", "ext",     "xfs", "btrfs",
                                        "zfs",   "f2fs",  "overlay", NULL};
    return starts_with_any(type, local);
}

int filesystem_check_writable(const char *folder, struct problem *problem)
{
    if (access(intern_format("%s/.", folder), W_OK | X_OK) == 0)
        return 0;
    return FAIL_AS(problem, STATUS_SKIPPED, "cannot write to %s: %s", folder, strerror(errno));
}
