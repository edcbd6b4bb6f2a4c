/* Keeps the page cache out of a figure, and checks that this has worked. */
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"
#include "kernels/dataset/dataset.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { CACHED, LOOKED_AT, PAGE_SUMS };
enum { GPFS_MAGIC = 0x47504653, ZFS_MAGIC = 0x2FC12FC1 };

/* Every node looks, and a shared file grows with the nodes, so a large one is only sampled. */
static void count_cached_pages(int fd, int64_t bytes, int64_t *pages)
{
    enum { MOST_WINDOWS = 1024 };
    int64_t page = sysconf(_SC_PAGESIZE), stride = round_up(divide_up(bytes, MOST_WINDOWS), MIB);
    unsigned char *resident = xcalloc((size_t)divide_up(MIB, page), 1);
    for (int64_t offset = 0; offset < bytes; offset += stride) {
        size_t length = (size_t)size_min(bytes - offset, MIB);
        void *window = mmap(NULL, length, PROT_READ, MAP_SHARED, fd, offset);
        if (window == MAP_FAILED)
            break;
        int64_t count =
            mincore(window, length, resident) == 0 ? divide_up((int64_t)length, page) : 0;
        for (int64_t i = 0; i < count; i++)
            pages[CACHED] += resident[i] & 1;
        pages[LOOKED_AT] += count;
        munmap(window, length);
    }
    free(resident);
}

static int look_at_pages(const char *path, bool evict, int64_t *pages, struct problem *problem)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL(problem, "cannot open %s: %s", path, strerror(errno));
    /* Dirty pages cannot be dropped. Whether these two calls worked shows in the count. */
    if (evict) {
        (void)fdatasync(fd);
        (void)posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    }
    /* For a file that is neither ours nor writable, Linux calls every page resident. */
    if (fstat(fd, &status) == 0 && (status.st_uid == geteuid() || access(path, W_OK) == 0))
        count_cached_pages(fd, status.st_size, pages);
    close(fd);
    return 0;
}

/* Warns if over a tenth of all ranks' pages are in memory. */
static int warn_of_sums(struct kernel_context *context, int64_t *pages, const char *meaning)
{
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, pages, PAGE_SUMS, MPI_INT64_T, MPI_SUM, context->comm));
    pages[CACHED] = size_min(pages[CACHED], pages[LOOKED_AT]);
    double share = 100.0 * (double)pages[CACHED] / (double)size_max(pages[LOOKED_AT], 1);
    if (share > 10)
        warnings_add(&context->warnings, WARN_CACHED, share, "%.0f%% of the file %s", share,
                     meaning);
    return 0;
}

static int warn_of_pages(struct dataset *dataset, bool evict, const char *meaning)
{
    struct kernel_context *context = dataset->context;
    int64_t pages[PAGE_SUMS] = {0};
    bool in_charge = dataset->file.member == 0 || context->nodes->local_rank == 0;
    if (in_charge && dataset->file.variable_count &&
        look_at_pages(dataset->file.path, evict, pages, &context->problem))
        return file_blame_deletion(&dataset->file);
    /* Each node holds its own part of a shared file, whose size must count only once. */
    if (dataset->file.member != 0)
        pages[LOOKED_AT] = 0;
    return warn_of_sums(context, pages, meaning);
}

/* 0 if it cannot be told. */
static uint32_t filesystem_magic(const char *path)
{
    struct statfs filesystem;
    return statfs(path, &filesystem) == 0 ? (uint32_t)filesystem.f_type : 0;
}

/* These keep a file's data outside the page cache, where we can neither evict nor count it. */
static const char *private_cache(const char *path)
{
    uint32_t magic = filesystem_magic(path);
    if (magic == GPFS_MAGIC)
        return "GPFS keeps data in its pagepool";
    return magic == ZFS_MAGIC ? "ZFS keeps data in its ARC" : NULL;
}

int dataset_set_cache(struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    bool direct = dataset->spec->direct;
    if (dataset->spec->cache == CACHE_WARM && !direct) {
        context_warn(context, WARN_CACHED, "cache is warm, so the read may not reach storage");
        return 0;
    }
    const char *cache = context->rank == 0 && !direct ? private_cache(dataset->file.path) : NULL;
    if (cache)
        context_warn(context, WARN_CACHED,
                     "%s, which bench cannot empty, so the read is cold only for a file that is "
                     "much larger",
                     cache);
    return warn_of_pages(dataset, true, "stayed in memory, so the read is not cold");
}

int cache_evict_own_file(struct kernel_context *context, int fd)
{
    int64_t pages[PAGE_SUMS] = {0};
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (filesystem_magic(path) != TMPFS_MAGIC &&
        look_at_pages(path, true, pages, &context->problem))
        return -1;
    if (private_cache(path))
        context_warn(context, WARN_CACHED, "%s, which bench cannot empty", private_cache(path));
    return warn_of_sums(context, pages, "stayed in memory, so the read is not cold");
}

enum { OPENED, OPENED_DIRECT, IN_MEMORY, OPEN_SUMS };

/* Libraries hide their descriptors, and take a hint without a word even if they ignore it. So this
 * asks the kernel about every descriptor that the process has for the file. */
static int find_descriptors(const char *path, int *found, struct problem *problem)
{
    struct stat file, other;
    if (stat(path, &file) != 0)
        return FAIL(problem, "cannot open %s: %s", path, strerror(errno));
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return FAIL(problem, "cannot list /proc/self/fd: %s", strerror(errno));
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10), flags = fcntl(fd, F_GETFL);
        if (flags < 0 || fstat(fd, &other) != 0 || other.st_dev != file.st_dev ||
            other.st_ino != file.st_ino)
            continue;
        found[OPENED] = true;
        found[OPENED_DIRECT] |= (flags & O_DIRECT) != 0;
    }
    closedir(listing);
    uint32_t magic = filesystem_magic(path);
    found[IN_MEMORY] = magic == TMPFS_MAGIC || magic == RAMFS_MAGIC;
    return 0;
}

static void explain_no_direct(const struct api *api, struct problem *skip)
{
    if (!(api->flags & API_MPIIO))
        problem_set(skip, STATUS_SKIPPED, "the file system does not take O_DIRECT");
    else
        problem_set(skip, STATUS_SKIPPED,
                    "%s did not open the file with O_DIRECT, which takes an MPI-IO that obeys "
                    "direct_write%s: use api: posix",
                    api->name,
                    equal(api->name, "hdf5") ? ", or HDF5's direct driver and files: per-rank"
                                             : "");
}

int dataset_confirm_direct(struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    const struct array_file *file = &dataset->file;
    int ranks[OPEN_SUMS] = {0};
    if (!file->direct)
        return 0;
    if (dataset_open(dataset) ||
        (file->variable_count && find_descriptors(file->path, ranks, &context->problem)) ||
        dataset_close(dataset))
        return -1;
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, ranks, OPEN_SUMS, MPI_INT, MPI_SUM, context->comm));
    /* Recent kernels accept the flag there. */
    if (ranks[IN_MEMORY])
        problem_set(
            &context->skip, STATUS_SKIPPED,
            "the file system keeps its files in the page cache, so O_DIRECT cannot bypass it");
    else if (ranks[OPENED] == 0 || ranks[OPENED_DIRECT] < ranks[OPENED])
        explain_no_direct(dataset->spec->api, &context->skip);
    else if (context->rank == 0 && filesystem_magic(file->path) == ZFS_MAGIC)
        context_warn(context, WARN_CACHED,
                     "ZFS ignores O_DIRECT before release 2.3, and bench cannot look into its ARC");
    return context->skip.status && !dataset->source ? dataset_remove_file(dataset) : 0;
}

int dataset_check_direct(struct dataset *dataset)
{
    return dataset->file.direct
               ? warn_of_pages(dataset, false, "is in the page cache, in spite of O_DIRECT")
               : 0;
}
