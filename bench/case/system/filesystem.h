#ifndef BENCH_CASE_SYSTEM_FILESYSTEM_H
#define BENCH_CASE_SYSTEM_FILESYSTEM_H

#include "kernels/base/problem.h"

#include <stdint.h>

#define LUSTRE_MAGIC 0x0BD00BD0U

struct filesystem {
    char type[32];
    char mount_options[400];
    int64_t free_bytes, total_bytes; /* both 0 where the file system does not say */
    bool in_memory;
    bool lustre;
};

struct storage_room {
    int64_t bytes;     /* INT64_MAX where the file system does not say */
    const char *limit; /* "the pool flash", interned; NULL for the file system's free space */
};

/* STATUS_SKIPPED when there is no such folder. */
int filesystem_describe(const char *folder, struct filesystem *filesystem, struct problem *problem);
/* Only the free bytes, which is quicker. */
void filesystem_refresh(const char *folder, struct filesystem *filesystem);
/* Whether each node usually has its own of this type. */
bool filesystem_is_local(const char *type);
/* STATUS_SKIPPED unless we may create files in the folder. */
int filesystem_check_writable(const char *folder, struct problem *problem);

#endif
