/* A mounted Lustre, through its attribute, its ioctls and its files in /sys and /proc, so that no
 * Lustre tool or library is needed. */
#ifndef BENCH_CASE_SYSTEM_LUSTRE_H
#define BENCH_CASE_SYSTEM_LUSTRE_H

#include "bench/case/system/lustre_layout.h"
#include "kernels/api/spec.h"

int lustre_read_layout(const char *file, struct lustre_layout *layout, struct problem *problem);
int lustre_set_layout(const char *folder, const struct lustre_layout *layout,
                      struct problem *problem);
/* The layout for a case's files of `file_bytes` below the folder. What the case does not set stays
 * as the folder has it, and so does the pool. Returns whether it sets anything. */
bool lustre_wanted_layout(const char *folder, const struct spec *spec, int64_t file_bytes,
                          struct lustre_layout *layout);

/* The release of this node's client, as 21457 for 2.14.57; 0 if it is not known. */
int lustre_client_release(void);
/* How often servers have called one of this node's locks back, for another client that wanted it.
 * NAN where the counter cannot be read, which usually takes root. */
double lustre_lock_callbacks(void);

#endif
