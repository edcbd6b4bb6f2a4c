/* What carries the messages, and why a transport cannot start, from what the libraries print. */
#ifndef BENCH_CASE_MPI_TRANSPORT_H
#define BENCH_CASE_MPI_TRANSPORT_H

#include "bench/case/mpi/flavour.h"

/* Has UCX name the transports that it chooses. For rank 0, before MPI_Init. */
void ucx_request_transports(void);
/* Returns true if the line is UCX's, and need not be logged. */
bool ucx_read_transports(struct components_seen *seen, const char *line);

/* "sm+tcp", or "self" alone; NULL until seen. */
const char *btls_used(const struct components_seen *seen);
/* Of those that the pml used, the ones that reach furthest: "tcp" of sm and tcp. NULL until seen.
 */
const char *transport_used(const struct components_seen *seen);
/* The telling line of a transport's failure, and what to set. Interned, or NULL. */
const char *transport_fault(const char *output);

#endif
