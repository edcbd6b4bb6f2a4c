#include "kernels/base/memory.h"
#include "kernels/base/warning.h"
#include "kernels/dataset/dataset.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { CACHED, LOOKED_AT, PAGE_SUMS };

static void count_cached_pages(int fd, int64_t bytes, int64_t *pages)
{
    int64_t page = sysconf(_SC_PAGESIZE);
    unsigned char *resident = xcalloc((size_t)divide_up(size_min(bytes, GIB), page), 1);
    for (int64_t offset = 0; offset < bytes; offset += GIB) {
        size_t length = (size_t)size_min(bytes - offset, GIB);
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

static int evict(const char *path, int64_t *pages, struct problem *problem)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL(problem, "cannot open %s: %s", path, strerror(errno));
    /* Dirty pages cannot be dropped. Whether these two calls worked shows in the count. */
    (void)fdatasync(fd);
    (void)posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    /* For a file that is neither ours nor writable, Linux calls every page resident. */
    if (fstat(fd, &status) == 0 && (status.st_uid == geteuid() || access(path, W_OK) == 0))
        count_cached_pages(fd, status.st_size, pages);
    close(fd);
    return 0;
}

/* These keep a file's data outside the page cache, where we can neither evict nor count it. */
static const char *private_cache(const char *path)
{
    enum { GPFS_MAGIC = 0x47504653, ZFS_MAGIC = 0x2FC12FC1 };
    struct statfs filesystem;
    if (statfs(path, &filesystem) != 0)
        return NULL;
    if (filesystem.f_type == GPFS_MAGIC)
        return "GPFS keeps data in its pagepool";
    return filesystem.f_type == ZFS_MAGIC ? "ZFS keeps data in its ARC" : NULL;
}

int dataset_set_cache(struct dataset *dataset)
{
    struct kernel_context *context = dataset->context;
    if (dataset->spec->cache == CACHE_WARM) {
        context_warn(context, WARN_CACHED, "cache is warm, so the read may not reach storage");
        return 0;
    }
    const char *cache = context->rank == 0 ? private_cache(dataset->file.path) : NULL;
    if (cache)
        context_warn(context, WARN_CACHED,
                     "%s, which bench cannot empty, so the read is cold only for a file that is "
                     "much larger",
                     cache);
    int64_t pages[PAGE_SUMS] = {0};
    bool in_charge = context->files == FILES_PER_RANK || context->nodes->local_rank == 0;
    if (in_charge && dataset->file.variable_count &&
        evict(dataset->file.path, pages, &context->problem))
        return file_blame_deletion(&dataset->file);
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, pages, PAGE_SUMS, MPI_INT64_T, MPI_SUM, context->comm));
    if (pages[CACHED] * 10 > pages[LOOKED_AT])
        context_warn(context, WARN_CACHED,
                     "%.0f%% of the file stayed in memory, so the read is not cold",
                     100.0 * (double)pages[CACHED] / (double)pages[LOOKED_AT]);
    return 0;
}
