#include "bench/case/system/lustre.h"

#include "kernels/base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define ATTRIBUTE "lustre.lov"

/* From struct lov_user_md_v1 and struct lov_comp_md_v1 of lustre_user.h. */
enum {
    MAGIC_PLAIN = 0x0BD10BD0,
    MAGIC_POOL = 0x0BD30BD0,
    MAGIC_COMPOSITE = 0x0BD60BD0,
    PATTERN_RAID0 = 1,
    PLAIN_BYTES = 32,
    PLAIN_SIZE_AT = 24,
    PLAIN_COUNT_AT = 28,
    POOL_NAME_BYTES = 16,
    COMPOSITE_COUNT_AT = 14,
    COMPOSITE_BYTES = 32,
    ENTRY_BYTES = 48,
    ENTRY_START_AT = 8,
    ENTRY_END_AT = 16,
    ENTRY_LAYOUT_AT = 24,
    ALL_TARGETS = 0xFFFF,
    LONGEST_ATTRIBUTE = 65536,
};

static uint64_t little_endian(const unsigned char *bytes, int length)
{
    uint64_t value = 0;
    while (length-- > 0)
        value = value << 8 | bytes[length];
    return value;
}

static int parse_plain(const unsigned char *layout, size_t length, struct striping *striping,
                       struct problem *problem)
{
    if (length < PLAIN_BYTES)
        return FAIL(problem, "the layout is cut short");
    uint64_t magic = little_endian(layout, 4), count = little_endian(layout + PLAIN_COUNT_AT, 2);
    if (magic != MAGIC_PLAIN && magic != MAGIC_POOL)
        return FAIL(problem, "the layout is of an unknown kind, 0x%08X", (unsigned)magic);
    *striping = (struct striping){.size = (int64_t)little_endian(layout + PLAIN_SIZE_AT, 4)};
    if (magic == MAGIC_POOL && length >= PLAIN_BYTES + POOL_NAME_BYTES)
        memcpy(striping->pool, layout + PLAIN_BYTES, sizeof striping->pool - 1);
    striping->count = count == ALL_TARGETS ? -1 : (int64_t)count;
    return 0;
}

int lustre_parse_layout(const unsigned char *layout, size_t length, int64_t file_bytes,
                        struct striping *striping, struct problem *problem)
{
    if (length < COMPOSITE_BYTES || little_endian(layout, 4) != MAGIC_COMPOSITE)
        return parse_plain(layout, length, striping, problem);
    uint64_t entries = little_endian(layout + COMPOSITE_COUNT_AT, 2);
    uint64_t last = file_bytes > 0 ? (uint64_t)file_bytes - 1 : 0;
    if (COMPOSITE_BYTES + entries * ENTRY_BYTES > length)
        return FAIL(problem, "the layout is cut short");
    for (uint64_t i = 0; i < entries; i++) {
        const unsigned char *entry = layout + COMPOSITE_BYTES + i * ENTRY_BYTES;
        uint64_t at = little_endian(entry + ENTRY_LAYOUT_AT, 4);
        if (little_endian(entry + ENTRY_START_AT, 8) > last ||
            last >= little_endian(entry + ENTRY_END_AT, 8) || at > length)
            continue;
        if (parse_plain(layout + at, length - at, striping, problem))
            return -1;
        striping->progressive = true;
        return 0;
    }
    return FAIL(problem, "no part of the layout holds the file's end");
}

/* A folder's layout is the one that it gives to new files. */
static int read_layout(const char *path, int64_t file_bytes, struct striping *striping,
                       struct problem *problem)
{
    unsigned char *layout = xcalloc(LONGEST_ATTRIBUTE, 1);
    ssize_t length = getxattr(path, ATTRIBUTE, layout, LONGEST_ATTRIBUTE);
    int result = length < 0
                     ? FAIL(problem, "cannot read the layout: %s", strerror(errno))
                     : lustre_parse_layout(layout, (size_t)length, file_bytes, striping, problem);
    free(layout);
    return result;
}

int lustre_read_layout(const char *path, struct striping *striping, struct problem *problem)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL(problem, "cannot read the layout: %s", strerror(errno));
    return read_layout(path, status.st_size, striping, problem);
}

int lustre_set_layout(const char *folder, int64_t count, int64_t size, int64_t file_bytes,
                      struct problem *problem)
{
    /* Lustre would fill in a 0, or a missing pool, from the file system's root. A folder without a
     * layout of its own has none to read, and then that is right. */
    struct striping inherited = {0};
    read_layout(folder, file_bytes, &inherited, &(struct problem){0});
    struct {
        uint32_t magic, pattern;
        uint64_t object[2];
        uint32_t size;
        uint16_t count, first_target;
        char pool[POOL_NAME_BYTES];
    } layout = {.magic = *inherited.pool ? MAGIC_POOL : MAGIC_PLAIN,
                .pattern = PATTERN_RAID0,
                .size = (uint32_t)(size ? size : inherited.size),
                .count = (uint16_t)(count ? count : inherited.count),
                .first_target = ALL_TARGETS};
    _Static_assert(sizeof layout == PLAIN_BYTES + POOL_NAME_BYTES,
                   "Lustre's structure has no padding");
    memcpy(layout.pool, inherited.pool, sizeof layout.pool);
    if (setxattr(folder, ATTRIBUTE, &layout, *inherited.pool ? sizeof layout : PLAIN_BYTES, 0) != 0)
        return FAIL(problem, "Lustre refused the striping of %s: %s", folder, strerror(errno));
    return 0;
}
