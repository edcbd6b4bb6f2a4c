/* Memory and handles, as Linux and the C library count them. What cannot be read is 0. */
#ifndef BENCH_SYSTEM_RESOURCES_H
#define BENCH_SYSTEM_RESOURCES_H

#include <stdint.h>

/* What this node can still give us, within our control group's limit. While that is less than
 * `wanted` but rising, waits: a launcher ends before its killed ranks have given back their memory.
 */
int64_t memory_available(int64_t wanted);

/* These leave the heap as they found it. */
int64_t process_heap_bytes(void);
int64_t process_private_bytes(void); /* resident, without files and shared memory */
int64_t process_open_descriptors(void);
int64_t process_peak_bytes(void); /* resident, since the last reset */
void process_reset_peak(void);

#endif
