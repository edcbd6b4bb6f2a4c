#include "bench/case/system/lustre.h"

#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ASK_LAYOUT _IOW('f', 155, long) /* LL_IOC_LOV_GETSTRIPE of lustre_user.h */

int lustre_read_layout(const char *file, struct lustre_layout *layout, struct problem *problem)
{
    unsigned char *bytes = xcalloc(XATTR_SIZE_MAX, 1);
    ssize_t length = getxattr(file, LAYOUT_ATTRIBUTE, bytes, XATTR_SIZE_MAX);
    const char *fault = length < 0 ? strerror(errno) : layout_decode(bytes, (size_t)length, layout);
    free(bytes);
    return fault ? FAIL(problem, "cannot read the layout: %s", fault) : 0;
}

/* By an ioctl, because the attribute hides a first OST that `lfs setstripe -i` has chosen. A folder
 * without a layout of its own has none to read, and then the defaults are right. */
static void read_folder_layout(const char *folder, struct lustre_layout *layout)
{
    unsigned char *bytes = xcalloc(XATTR_SIZE_MAX, 1);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || ioctl(fd, ASK_LAYOUT, bytes) != 0 ||
        layout_decode_folder(bytes, XATTR_SIZE_MAX, layout))
        layout_parse("", layout, &(struct problem){0});
    if (fd >= 0)
        close(fd);
    free(bytes);
}

int lustre_set_layout(const char *folder, const struct lustre_layout *layout,
                      struct problem *problem)
{
    struct text bytes = {0}, arguments = {0};
    layout_encode(layout, &bytes);
    layout_format(layout, &arguments);
    int result = setxattr(folder, LAYOUT_ATTRIBUTE, bytes.data, bytes.length, 0) == 0
                     ? 0
                     : FAIL(problem, "Lustre refused the striping %.200s for %s: %s",
                            arguments.data, folder, strerror(errno));
    text_free(&bytes);
    text_free(&arguments);
    return result;
}

bool lustre_wanted_layout(const char *folder, const struct spec *spec, int64_t file_bytes,
                          struct lustre_layout *layout)
{
    read_folder_layout(folder, layout);
    if (!spec_sets_striping(spec))
        return false;
    struct layout_part inherited = *layout_last_part(layout, file_bytes);
    layout_parse(spec->setstripe ? spec->setstripe : "", layout, &(struct problem){0});
    bool names_pool = false;
    for (int i = 0; i < layout->part_count; i++)
        names_pool |= *layout->parts[i].pool;
    /* Lustre would fill in a 0, or a missing pool, from the file system's root. */
    for (int i = 0; i < layout->part_count; i++) {
        struct layout_part *part = &layout->parts[i];
        if (!names_pool && !part->on_mdt && !part->choice)
            memcpy(part->pool, inherited.pool, sizeof part->pool);
    }
    if (spec->setstripe)
        return true;
    layout->parts->count = spec->stripe_count ? (int)spec->stripe_count : inherited.count;
    layout->parts->overstriped = !spec->stripe_count && inherited.overstriped;
    layout->parts->size = spec->stripe_size  ? spec->stripe_size
                          : inherited.on_mdt ? 0
                                             : inherited.size;
    return true;
}

int lustre_client_release(void)
{
    struct text version = {0};
    int release = 0;
    if (read_file("/sys/fs/lustre/version", PATH_MAX, &version, &(struct problem){0}) == 0 &&
        version.length) {
        char *at = version.data + strcspn(version.data, "0123456789");
        for (int field = 0; field < 3; field++, at += *at == '.')
            release = 100 * release + (int)(strtol(at, &at, 10) % 100);
    }
    text_free(&version);
    return release;
}

double lustre_lock_callbacks(void)
{
    static const char counter[] = "\nldlm_bl_callback ";
    struct text stats = {0};
    double count = NAN;
    if (read_file("/sys/kernel/debug/lustre/ldlm/services/ldlm_cbd/stats", 1 << 16, &stats,
                  &(struct problem){0}) == 0) {
        const char *line = strstr(text_string(&stats), counter); /* absent until the first */
        count = line ? strtod(line + strlen(counter), NULL) : 0;
    }
    text_free(&stats);
    return count;
}
