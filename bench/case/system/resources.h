/* Memory and handles, as Linux and the C library count them. What cannot be read is 0. */
#ifndef BENCH_CASE_SYSTEM_RESOURCES_H
#define BENCH_CASE_SYSTEM_RESOURCES_H

#include <stdint.h>

/* Waits while less than `wanted` is available and the amount is rising: a launcher ends before its
 * killed ranks have given back their memory. Returns the last amount. */
int64_t memory_await(int64_t (*available)(void), int64_t wanted);
/* What this node can give us after such a wait, within our control group's limit. */
int64_t memory_available(int64_t wanted);
/* How many processes of our control group the kernel has killed for want of memory. */
int64_t memory_kills(void);

/* These leave the heap as they found it. */
int64_t process_heap_bytes(void);
int64_t process_private_bytes(void); /* resident, without files and shared memory */
int64_t process_open_descriptors(void);
int64_t process_peak_bytes(void); /* resident, since the last reset */
void process_reset_peak(void);

#endif
