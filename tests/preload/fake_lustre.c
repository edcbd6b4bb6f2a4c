/* Makes the folder FAKE_LUSTRE look like Lustre. statfs gives its magic number. A folder keeps the
 * lustre.lov that it is given in a file .layout, and all below it inherit that. A file has 1 stripe
 * of 1 MiB where a plain layout says 0, on the first OSTs. With FAKE_LUSTRE_FORBIDS, no striping
 * may be set.
 *
 * FAKE_LUSTRE_OSTS lists each OST's free MiB. FAKE_LUSTRE_FILLS has OST 0 fill up at the first
 * sync, which fails. FAKE_LUSTRE_QUOTA_MIB is what is left of the project's quota. Lustre's files
 * in /sys and /proc are looked up below FAKE_LUSTRE_SYSTEM. FAKE_LUSTRE_OPTIONS are the options of
 * every mount. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <mntent.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { COMPOSITE_MAGIC = 0x0BD60BD0, LISTED_MAGIC = 0x0BD50BD0 };
enum {
    ASK_NAME = 127,
    ASK_LAYOUT = 155,
    ASK_QUOTA = 162,
    ASK_OST = 164,
    PROJECT = 7,
    MIB = 1 << 20
};

/* struct lov_user_md_v1, without its objects. */
struct layout {
    uint32_t magic, pattern;
    uint64_t object[2];
    uint32_t stripe_size;
    uint16_t stripe_count, stripe_offset;
};

static bool has_written;

static bool is_inside(const char *path)
{
    const char *root = getenv("FAKE_LUSTRE");
    return root && strncmp(path, root, strlen(root)) == 0;
}

static bool is_open_inside(int fd, char path[PATH_MAX])
{
    char link[40];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    memset(path, 0, PATH_MAX);
    return readlink(link, path, PATH_MAX - 1) > 0 && is_inside(path);
}

static int refuse(int cause)
{
    errno = cause;
    return -1;
}

/* -1 past the last OST. */
static long free_mib(unsigned ost)
{
    const char *list = getenv("FAKE_LUSTRE_OSTS");
    char *rest = (char *)(list ? list : "900 900 900 900 900 900 900 900");
    long mib = -1;
    for (unsigned i = 0; i <= ost; i++)
        mib = *rest ? strtol(rest, &rest, 10) : -1;
    return !ost && has_written ? 0 : mib;
}

int statfs(const char *file, struct statfs *buf)
{
    int result = (int)syscall(SYS_statfs, file, buf);
    if (result == 0 && is_inside(file))
        buf->f_type = 0x0BD00BD0;
    return result;
}

int open(const char *file, int oflag, ...)
{
    va_list arguments;
    va_start(arguments, oflag);
    mode_t mode = va_arg(arguments, mode_t);
    va_end(arguments);
    const char *system = getenv("FAKE_LUSTRE_SYSTEM");
    char path[PATH_MAX];
    bool moved = system && strstr(file, "/lustre/") &&
                 (strncmp(file, "/sys/", 5) == 0 || strncmp(file, "/proc/", 6) == 0);
    snprintf(path, sizeof path, "%s%s", moved ? system : "", file);
    return (int)syscall(SYS_openat, AT_FDCWD, path, oflag, mode);
}

int fsync(int fd)
{
    char path[PATH_MAX];
    has_written |= getenv("FAKE_LUSTRE_FILLS") && is_open_inside(fd, path);
    return has_written ? refuse(ENOSPC) : (int)syscall(SYS_fsync, fd);
}

/* By the offsets of struct obd_ioctl_data and struct obd_statfs. */
static int answer_ost(const char *request)
{
    uint32_t index, block = MIB;
    char *status, *name;
    memcpy(&status, request + 488, sizeof status);
    memcpy(&name, request + 504, sizeof name);
    memcpy(&index, request + 584, sizeof index);
    if (free_mib(index) < 0)
        return refuse(ENODEV);
    const uint64_t blocks[] = {1000, (uint64_t)free_mib(index), (uint64_t)free_mib(index)};
    memcpy(status + 8, blocks, sizeof blocks);
    memcpy(status + 88, &block, sizeof block);
    snprintf(name, 40, "fake-OST%04x_UUID", index);
    return 0;
}

/* By the offsets of struct if_quotactl. */
static int answer_quota(char *request)
{
    const char *left = getenv("FAKE_LUSTRE_QUOTA_MIB");
    uint32_t head[3];
    memcpy(head, request, sizeof head);
    if (!left || head[1] != 2 || head[2] != PROJECT)
        return refuse(ESRCH);
    const uint64_t hard_soft_used[] = {(1 + strtoull(left, NULL, 10)) * 1024, 0, MIB};
    memcpy(request + 48, hard_soft_used, sizeof hard_soft_used);
    return 0;
}

static ssize_t read_layout(const char *path, void *value, size_t size);

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    char path[PATH_MAX];
    if ((_IOC_TYPE(request) != 'f' && request != FS_IOC_FSGETXATTR) || !is_open_inside(fd, path))
        return (int)syscall(SYS_ioctl, fd, request, argument);
    if (request == FS_IOC_FSGETXATTR)
        *(struct fsxattr *)argument =
            (struct fsxattr){.fsx_xflags = FS_XFLAG_PROJINHERIT, .fsx_projid = PROJECT};
    else if (_IOC_NR(request) == ASK_NAME)
        stpcpy(argument, "fake-clilov");
    else if (_IOC_NR(request) == ASK_LAYOUT)
        return read_layout(path, argument, XATTR_SIZE_MAX) < 0 ? -1 : 0;
    else if (_IOC_NR(request) == ASK_OST)
        return answer_ost(argument);
    else
        return _IOC_NR(request) == ASK_QUOTA ? answer_quota(argument) : refuse(ENOTTY);
    return 0;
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
    int fd = open_default(path, strlen(path), O_WRONLY | O_CREAT);
    bool written = fd >= 0 && write(fd, value, size) == (ssize_t)size;
    return fd >= 0 && close(fd) == 0 && written ? 0 : -1;
}

static ssize_t make_objects(struct layout layout, char *value, ssize_t length)
{
    layout.stripe_size = layout.stripe_size ? layout.stripe_size : MIB;
    uint32_t count = 0;
    for (; count < (layout.stripe_count ? layout.stripe_count : 1U) && free_mib(count) >= 0;
         count++) {
        const uint32_t object[6] = {[5] = count};
        memcpy(value + length + count * sizeof object, object, sizeof object);
    }
    layout.stripe_count = (uint16_t)count;
    memcpy(value, &layout, sizeof layout);
    return length + (ssize_t)count * 24;
}

static ssize_t read_layout(const char *path, void *value, size_t size)
{
    struct layout layout = {.magic = 0x0BD10BD0, .pattern = 1};
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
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
    if (S_ISDIR(status.st_mode) || layout.magic == COMPOSITE_MAGIC || layout.magic == LISTED_MAGIC)
        return fd < 0 ? refuse(ENODATA) : length;
    return make_objects(layout, value, length);
}

/* Lustre leaves the first OST out of the attribute. */
ssize_t getxattr(const char *path, const char *name, void *value, size_t size)
{
    if (!is_inside(path) || strcmp(name, "lustre.lov") != 0)
        return syscall(SYS_getxattr, path, name, value, size);
    ssize_t length = read_layout(path, value, size);
    struct layout *layout = value;
    if (length > 0 && layout->magic != COMPOSITE_MAGIC)
        layout->stripe_offset = UINT16_MAX;
    return length;
}

struct mntent *getmntent(FILE *stream)
{
    static struct mntent mount;
    static char line[4096];
    char *options = getenv("FAKE_LUSTRE_OPTIONS");
    if (!getmntent_r(stream, &mount, line, sizeof line))
        return NULL;
    mount.mnt_opts = options ? options : mount.mnt_opts;
    return &mount;
}
