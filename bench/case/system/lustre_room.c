#include "bench/case/system/lustre_room.h"

#include "bench/case/system/clock.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The requests and their structures are those of Lustre's lustre_user.h and lustre_ioctl.h. */
struct ost_statfs {
    uint64_t type, blocks, free_blocks, available_blocks, files, free_files;
    char id[40];
    uint32_t block_bytes, name_length;
    uint64_t largest_object;
    uint32_t state, unused[9];
};

struct ost_request {
    uint32_t length, version;
    char unused[472];
    struct {
        uint32_t length;
        void *at;
    } answers[2], arguments[4];
    uint32_t kind, padding, index, more_padding; /* the first two arguments */
};

struct quota_request {
    uint32_t command, kind, id, unused[9];
    uint64_t hard_kib, soft_kib, used_bytes, others[6];
    char device[56];
};

_Static_assert(sizeof(struct ost_statfs) == 144 && sizeof(struct quota_request) == 176,
               "as Lustre has them");

#define ASK_OST _IOWR('f', 164, struct ost_statfs *)
#define ASK_QUOTA _IOWR('f', 162, struct quota_request)
#define ASK_CLIENT_NAME _IOR('f', 127, char[128])
/* Asking costs a message to each OST, and a launch has many cases. */
#define SURVEY_LASTS_SECONDS 2.0

enum {
    REQUEST_VERSION = 0x00010004,
    OST_WITHOUT_WAITING = 2 | 4,
    OST_READ_ONLY_OR_CLOSED = 2 | 4,
    GET_QUOTA = 0x800007,
    GET_POOL_QUOTA = 0x80000f,
    MOST_OSTS = 0xFFE0,
};

struct ost {
    int index;
    char name[40]; /* "scratch-OST0003" */
    int64_t free_bytes;
    bool full, closed;
};

/* Fails with ENODEV past the last OST, and otherwise for a gap or for one that does not answer. */
static int ask_ost(int folder, int index, struct ost *ost)
{
    struct ost_statfs status = {0};
    *ost = (struct ost){.index = index};
    struct ost_request request = {
        .length = sizeof request,
        .version = REQUEST_VERSION,
        .answers = {{sizeof status, &status}, {sizeof ost->name, ost->name}},
        .arguments = {{sizeof request.kind, NULL}, {sizeof request.index, NULL}},
        .kind = OST_WITHOUT_WAITING,
        .index = (uint32_t)index};
    if (ioctl(folder, ASK_OST, &request) != 0)
        return errno == ENOTTY ? ENODEV : errno;
    ost->name[sizeof ost->name - 1] = '\0';
    char *suffix = strstr(ost->name, "_UUID");
    if (suffix)
        *suffix = '\0';
    ost->free_bytes = size_mul((int64_t)status.available_blocks, status.block_bytes);
    /* Below a thousandth, Lustre itself stops using an OST. Writes fail earlier on a small one,
     * since its last tens of MiB are promised to other clients. */
    ost->full = status.available_blocks < status.blocks / 1000 || ost->free_bytes < 32 * MIB;
    ost->closed = status.state & OST_READ_ONLY_OR_CLOSED;
    return 0;
}

static int by_room(const void *a, const void *b)
{
    const struct ost *first = a, *second = b;
    if (first->free_bytes != second->free_bytes)
        return first->free_bytes > second->free_bytes ? -1 : 1;
    return first->index - second->index;
}

struct ost_survey {
    int folder;
    char client[128]; /* its name in /proc and /sys */
    struct ost *osts; /* the emptiest first */
    size_t count;
    const char *path;
    double made;
};

static const struct ost_survey *survey_osts(const char *path)
{
    static struct ost_survey survey = {.folder = -1};
    if (survey.path == intern(path) && clock_now() < survey.made + SURVEY_LASTS_SECONDS)
        return &survey;
    if (survey.folder >= 0)
        close(survey.folder);
    free(survey.osts);
    survey = (struct ost_survey){.folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                                 .path = intern(path)};
    if (survey.folder < 0 || ioctl(survey.folder, ASK_CLIENT_NAME, survey.client) != 0)
        return &survey;
    struct ost ost;
    for (int i = 0, cause; i < MOST_OSTS && (cause = ask_ost(survey.folder, i, &ost)) != ENODEV;
         i++)
        if (!cause)
            *APPEND(survey.osts, survey.count) = ost;
    if (survey.count)
        qsort(survey.osts, survey.count, sizeof ost, by_room);
    survey.made = clock_now();
    return &survey;
}

/* The free bytes of the pool's OSTs that take new files, the most first. The caller frees them. */
static int64_t *pool_rooms(const struct ost_survey *survey, const char *pool, size_t *count)
{
    struct text members = {0};
    int64_t *rooms = xcalloc(survey->count + 1, sizeof *rooms);
    /* Lustre takes any OST for a pool that does not exist. */
    if (*pool)
        read_file(intern_format("/proc/fs/lustre/lov/%s/pools/%s", survey->client, pool), 16 * MIB,
                  &members, &(struct problem){0});
    *count = 0;
    for (const struct ost *ost = survey->osts; ost < survey->osts + survey->count; ost++)
        if (!ost->full && !ost->closed && (!members.length || strstr(members.data, ost->name)))
            rooms[(*count)++] = ost->free_bytes;
    text_free(&members);
    return rooms;
}

int lustre_usable_osts(const char *folder, const char *pool)
{
    size_t count;
    free(pool_rooms(survey_osts(folder), pool, &count));
    return (int)count;
}

static int default_count(const struct ost_survey *survey)
{
    struct text count = {0};
    read_file(intern_format("/sys/fs/lustre/lov/%s/stripecount", survey->client), PATH_MAX, &count,
              &(struct problem){0});
    int found = (int)strtol(text_string(&count), NULL, 10);
    text_free(&count);
    return found ? found : 1;
}

static void narrow(struct storage_room *room, struct storage_room other)
{
    if (other.bytes < room->bytes)
        *room = other;
}

/* Stripes are equal, so the fullest of the chosen OSTs sets the limit. */
static struct storage_room room_on_chosen(const struct ost_survey *survey, const uint16_t *chosen,
                                          int stripes)
{
    struct storage_room room = {INT64_MAX, NULL};
    for (const struct ost *ost = survey->osts; ost < survey->osts + survey->count; ost++) {
        int times = 0;
        for (int i = 0; i < stripes; i++)
            times += chosen[i] == ost->index;
        if (times && size_mul(ost->free_bytes / times, stripes) < room.bytes)
            room = (struct storage_room){size_mul(ost->free_bytes / times, stripes),
                                         intern_format("the layout's OST %s", ost->name)};
    }
    return room;
}

static struct storage_room room_of_part(const struct ost_survey *survey,
                                        const struct lustre_layout *layout,
                                        const struct layout_part *part, int64_t files,
                                        enum ost_luck luck)
{
    int stripes = part->count ? part->count : default_count(survey);
    if (part->choice == OSTS_ALL_CHOSEN || (part->choice && stripes == 1))
        return room_on_chosen(survey, layout->osts + part->osts_at, stripes);
    size_t usable;
    int64_t *rooms = pool_rooms(survey, part->pool, &usable), sum = 0;
    /* A component that extends itself moves on to other OSTs when its own are full. */
    int64_t reach = stripes < 0 || part->extension ? INT64_MAX : size_mul(stripes, files);
    size_t used = (size_t)size_min(reach, (int64_t)usable);
    for (size_t i = 0; i < used; i++)
        sum = size_add(sum, rooms[i]);
    bool can_balance = luck == EMPTIEST_OSTS && (files >= MANY_FILES || part->extension);
    int64_t least = used ? rooms[(luck == EMPTIEST_OSTS ? used : usable) - 1] : 0;
    free(rooms);
    const char *limit = used < usable
                            ? intern_format("striping over %zu OST%s", used, used == 1 ? "" : "s")
                        : *part->pool ? intern_format("the pool %s", part->pool)
                        : can_balance ? "the OSTs that take new files"
                                      : "the fullest OST";
    struct storage_room room = {can_balance ? sum : size_mul(least, (int64_t)used), limit};
    /* Every file has a stripe on a first OST that was chosen. */
    if (part->choice && stripes > 0 && !part->extension) {
        struct storage_room first = room_on_chosen(survey, layout->osts + part->osts_at, 1);
        narrow(&room, (struct storage_room){size_mul(first.bytes, stripes), first.limit});
    }
    return room;
}

/* A soft limit binds too, since writes fail once its grace period is over. */
static void narrow_by_quota(int folder, uint32_t kind, uint32_t id, const char *pool,
                            struct storage_room *room)
{
    static const char *const owners[] = {"user", "group", "project"};
    struct {
        struct quota_request quota;
        char pool[16];
    } request = {.quota = {.command = *pool ? GET_POOL_QUOTA : GET_QUOTA, .kind = kind, .id = id}};
    snprintf(request.pool, sizeof request.pool, "%s", pool);
    if (!id || ioctl(folder, ASK_QUOTA, &request) != 0)
        return;
    const uint64_t limits[] = {request.quota.hard_kib, request.quota.soft_kib};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        int64_t left = size_mul((int64_t)limits[i], KIB) - (int64_t)request.quota.used_bytes;
        if (limits[i])
            narrow(room, (struct storage_room){size_max(left, 0),
                                               intern_format("the %s's quota%s%s", owners[kind],
                                                             *pool ? " in the pool " : "", pool)});
    }
}

/* New files take the project, and the group, of a folder that passes them on. */
static void narrow_by_quotas(int folder, const char *pool, struct storage_room *room)
{
    struct stat status;
    struct fsxattr project = {0};
    bool passes_group = fstat(folder, &status) == 0 && status.st_mode & S_ISGID;
    narrow_by_quota(folder, 0, geteuid(), pool, room);
    narrow_by_quota(folder, 1, passes_group ? status.st_gid : getegid(), pool, room);
    if (ioctl(folder, FS_IOC_FSGETXATTR, &project) == 0 &&
        project.fsx_xflags & FS_XFLAG_PROJINHERIT)
        narrow_by_quota(folder, 2, project.fsx_projid, pool, room);
}

void lustre_narrow_room(const char *folder, const struct lustre_layout *layout, int64_t files,
                        enum ost_luck luck, struct storage_room *room)
{
    const struct ost_survey *survey = survey_osts(folder);
    if (!survey->count)
        return;
    narrow_by_quotas(survey->folder, "", room);
    for (int i = 0; i < layout->part_count; i++) {
        const struct layout_part *part = &layout->parts[i];
        bool is_last = part->end == LAYOUT_EOF;
        /* Unknown numbers of files say nothing on how far each gets in a progressive layout. */
        if (part->on_mdt || (!is_last && (part->extension || files >= MANY_FILES)))
            continue;
        struct storage_room own = room_of_part(survey, layout, part, files, luck);
        if (*part->pool)
            narrow_by_quotas(survey->folder, part->pool, &own);
        bool binds = own.bytes < size_mul(part->end - part->start, files);
        own.bytes = size_add(own.bytes, files < MANY_FILES ? size_mul(part->start, files) : 0);
        if (binds)
            narrow(room, own);
    }
}

static const char *full_ost_of(const char *path, const bool *full, int folder)
{
    static unsigned char bytes[XATTR_SIZE_MAX];
    static struct lustre_layout layout;
    static struct ost ost;
    ssize_t length = getxattr(path, LAYOUT_ATTRIBUTE, bytes, sizeof bytes);
    if (length < 0 || layout_decode(bytes, (size_t)length, &layout))
        return NULL;
    for (int i = 0; i < layout.ost_count; i++)
        if (full[layout.osts[i]] && ask_ost(folder, layout.osts[i], &ost) == 0)
            return ost.name;
    return NULL;
}

static const char *find_file_on(const bool *full, const char *path, int folder)
{
    static _Alignas(struct dirent64) char entries[4096];
    static char file[PATH_MAX + NAME_MAX + 2];
    /* A file cannot even be created on a full OST that the folder's layout names. */
    const char *name = full_ost_of(path, full, folder);
    for (long length;
         !name && (length = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;)
        for (long at = 0; !name && at < length;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            stpcpy(stpcpy(stpcpy(file, path), "/"), entry->d_name);
            name = entry->d_type == DT_DIR ? NULL : full_ost_of(file, full, folder);
            at += entry->d_reclen;
        }
    return name;
}

const char *lustre_full_ost(const char *folder)
{
    static bool full[UINT16_MAX + 1];
    struct statfs system;
    if (statfs(folder, &system) != 0 || (uint32_t)system.f_type != LUSTRE_MAGIC)
        return NULL;
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), with_room = 0, without = 0;
    if (fd < 0)
        return NULL;
    struct ost ost;
    for (int i = 0, cause; i < MOST_OSTS && (cause = ask_ost(fd, i, &ost)) != ENODEV; i++) {
        full[i] = !cause && ost.full;
        without += full[i];
        with_room += !cause && !ost.full;
    }
    const char *name = with_room && without ? find_file_on(full, folder, fd) : NULL;
    close(fd);
    return name;
}
