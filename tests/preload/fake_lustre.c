/* Makes the folder FAKE_LUSTRE look like Lustre: statfs gives its magic number, a folder keeps the
 * lustre.lov that it is given in a file .layout, and all below it inherit that. A file has 1 stripe
 * of 1 MiB where a plain layout says 0. There are 8 storage targets. With FAKE_LUSTRE_FORBIDS, no
 * striping may be set. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { LAYOUT_MAGIC = 0x0BD10BD0, POOL_MAGIC = 0x0BD30BD0, COMPOSITE_MAGIC = 0x0BD60BD0 };
enum { TARGETS = 8, STRIPE_UNIT = 65536, DEFAULT_SIZE = 1 << 20 };

/* struct lov_user_md_v1, without its objects. */
struct layout {
    uint32_t magic, pattern;
    uint64_t object[2];
    uint32_t stripe_size;
    uint16_t stripe_count, stripe_offset;
};

static bool is_inside(const char *path)
{
    const char *root = getenv("FAKE_LUSTRE");
    return root && strncmp(path, root, strlen(root)) == 0;
}

static int refuse(int cause)
{
    errno = cause;
    return -1;
}

int statfs(const char *file, struct statfs *buf)
{
    int result = (int)syscall(SYS_statfs, file, buf);
    if (result == 0 && is_inside(file))
        buf->f_type = 0x0BD00BD0;
    return result;
}

static int open_default(const char *folder, size_t length, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/.layout", (int)length, folder);
    return open(path, flags | O_CLOEXEC, 0600);
}

int setxattr(const char *path, const char *name, const void *value, size_t size, int flags)
{
    if (!is_inside(path) || strcmp(name, "lustre.lov") != 0)
        return (int)syscall(SYS_setxattr, path, name, value, size, flags);
    if (getenv("FAKE_LUSTRE_FORBIDS"))
        return refuse(EPERM);
    struct layout layout;
    if (size < sizeof layout)
        return refuse(ERANGE);
    memcpy(&layout, value, sizeof layout);
    if (layout.magic != (size > sizeof layout ? POOL_MAGIC : LAYOUT_MAGIC) || layout.pattern > 1 ||
        layout.stripe_size % STRIPE_UNIT)
        return refuse(EINVAL);
    int fd = open_default(path, strlen(path), O_WRONLY | O_CREAT);
    bool written = fd >= 0 && write(fd, value, size) == (ssize_t)size;
    return fd >= 0 && close(fd) == 0 && written ? 0 : -1;
}

ssize_t getxattr(const char *path, const char *name, void *value, size_t size)
{
    if (!is_inside(path) || strcmp(name, "lustre.lov") != 0)
        return syscall(SYS_getxattr, path, name, value, size);
    struct layout layout = {.magic = LAYOUT_MAGIC, .pattern = 1};
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    if (size < sizeof layout)
        return refuse(ERANGE);
    int fd = -1;
    const char *root = getenv("FAKE_LUSTRE");
    for (size_t length = strlen(path); root && fd < 0 && length >= strlen(root); length--)
        if (!path[length] || path[length] == '/')
            fd = open_default(path, length, O_RDONLY);
    ssize_t length = fd < 0 ? (ssize_t)sizeof layout : read(fd, value, size);
    if (length < (ssize_t)sizeof layout || (fd >= 0 && close(fd) != 0))
        abort();
    if (fd >= 0)
        memcpy(&layout, value, sizeof layout);
    if (S_ISDIR(status.st_mode) || layout.magic == COMPOSITE_MAGIC)
        return fd < 0 ? refuse(ENODATA) : length;
    if (layout.stripe_size == 0)
        layout.stripe_size = DEFAULT_SIZE;
    if (layout.stripe_count == 0)
        layout.stripe_count = 1;
    if (layout.stripe_count > TARGETS)
        layout.stripe_count = TARGETS;
    memcpy(value, &layout, sizeof layout);
    return length;
}
