/* Lustre's striping, through the extended attribute lustre.lov, so that no Lustre tool is needed.
 */
#ifndef BENCH_CASE_SYSTEM_LUSTRE_H
#define BENCH_CASE_SYSTEM_LUSTRE_H

#include "kernels/base/problem.h"

#include <stddef.h>
#include <stdint.h>

struct striping {
    int64_t count;    /* -1: all targets; 0: the default */
    int64_t size;     /* 0: the default */
    char pool[16];    /* of storage targets, or "" */
    bool progressive; /* other parts of the file have other stripes */
};

/* Of a composite layout, gives the part that holds the last of the file's `file_bytes`. */
int lustre_parse_layout(const unsigned char *layout, size_t length, int64_t file_bytes,
                        struct striping *striping, struct problem *problem);
int lustre_read_layout(const char *path, struct striping *striping, struct problem *problem);
/* For the files of `file_bytes` that will be created in the folder, as `lfs setstripe` does. A
 * `count` or `size` of 0, and the pool, stay as the folder has them. */
int lustre_set_layout(const char *folder, int64_t count, int64_t size, int64_t file_bytes,
                      struct problem *problem);

#endif
