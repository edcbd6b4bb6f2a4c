#include "bench/case/system/resources.h"

#include "bench/case/system/clock.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The number after `label` near the start of a file. */
static int64_t number_in(const char *path, const char *label)
{
    char text[4096];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    const char *found = strstr(text, label);
    return found ? strtoll(found + strlen(label), NULL, 10) : 0;
}

/* Adds the folders of our memory control group and of those above it, the innermost first. */
static void list_control_groups(struct strings *folders)
{
    struct text contents = {0};
    struct strings lines = {0};
    if (read_file("/proc/self/cgroup", (size_t)MIB, &contents, &(struct problem){0}) == 0)
        strings_split(&lines, text_string(&contents), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        char *line = lines.items[i], *old_style = strstr(line, ":memory:");
        if (!old_style && !starts_with(line, "0::"))
            continue;
        char *group = old_style ? old_style + strlen(":memory:") : line + strlen("0::");
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            strings_printf(folders, "/sys/fs/cgroup%s%s", old_style ? "/memory" : "", group);
        }
    }
    strings_free(&lines);
    text_free(&contents);
}

/* From the file of either version of control groups; a folder has only one of them. */
static int64_t number_of_group(const char *folder, const char *file, const char *old_file,
                               const char *label)
{
    char *path = xformat("%s/%s", folder, file), *old_path = xformat("%s/%s", folder, old_file);
    int64_t number = size_max(number_in(path, label), number_in(old_path, label));
    free(path);
    free(old_path);
    return number;
}

/* A limit on any group above ours holds for us too. */
static int64_t control_group_limit(void)
{
    struct strings groups = {0};
    int64_t lowest = INT64_MAX;
    list_control_groups(&groups);
    for (size_t i = 0; i < groups.count; i++) {
        int64_t limit = number_of_group(groups.items[i], "memory.max", "memory.limit_in_bytes", "");
        lowest = limit > 0 ? size_min(lowest, limit) : lowest;
    }
    strings_free(&groups);
    return lowest;
}

int64_t memory_kills(void)
{
    struct strings groups = {0};
    int64_t kills = 0;
    list_control_groups(&groups);
    /* The groups above ours also count the kills in other people's jobs. */
    for (size_t i = 0; i < groups.count; i++)
        if (i == 0 || !starts_with(groups.items[i - 1], groups.items[i]))
            kills += number_of_group(groups.items[i], "memory.events", "memory.oom_control",
                                     "\noom_kill ");
    strings_free(&groups);
    return kills;
}

static int64_t available_now(void)
{
    static int64_t limit;
    if (!limit)
        limit = control_group_limit();
    return size_min(limit, number_in("/proc/meminfo", "MemAvailable:") * KIB);
}

int64_t memory_await(int64_t (*available)(void), int64_t wanted)
{
    int64_t before = 0, now = available();
    while (now < wanted && now > before + 16 * MIB) {
        clock_sleep(0.5);
        before = now;
        now = available();
    }
    return now;
}

int64_t memory_available(int64_t wanted)
{
    static int64_t total;
    if (!total)
        total = number_in("/proc/meminfo", "MemTotal:") * KIB;
    return memory_await(available_now, wanted > total ? 0 : wanted);
}

/* glibc counts the freed chunks in its thread cache as in use, so a cache that fills slowly looks
 * like a leak. A full one adds the same to every reading. It has 64 sizes, and keeps 7 of each. */
static void fill_thread_cache(void)
{
    enum { SIZES = 64, SMALLEST = 24, SIZE_STEP = 16, CHUNKS = 16 };
    for (size_t size = 0; size < SIZES; size++) {
        void *volatile chunks[CHUNKS];
        for (int i = 0; i < CHUNKS; i++)
            chunks[i] = malloc(SMALLEST + size * SIZE_STEP);
        for (int i = 0; i < CHUNKS; i++)
            free(chunks[i]);
    }
}

int64_t process_heap_bytes(void)
{
    fill_thread_cache();
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
    struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
#elif defined(__GLIBC__)
    /* These fields wrap at 4 GiB. Differences between close readings are still right. */
    static unsigned last;
    static int64_t total;
    struct mallinfo heap = mallinfo();
    unsigned now = (unsigned)heap.uordblks + (unsigned)heap.hblkhd;
    total += (int)(now - last);
    last = now;
    return total;
#else
    return 0;
#endif
}

int64_t process_private_bytes(void)
{
    return number_in("/proc/self/status", "RssAnon:") * KIB;
}

int64_t process_open_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return 0;
    int64_t count = -1; /* the folder's own */
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

int64_t process_peak_bytes(void)
{
    return number_in("/proc/self/status", "VmHWM:") * KIB;
}

void process_reset_peak(void)
{
    int fd = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    write_fully(fd, "5", 1);
    close(fd);
}
