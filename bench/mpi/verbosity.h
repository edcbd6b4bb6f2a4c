/* Open MPI says which components it selected only in its verbose output, which slows small samples
 * by a quarter. So rank 0 turns it on for one untimed pass, and the driver reads it. */
#ifndef BENCH_MPI_VERBOSITY_H
#define BENCH_MPI_VERBOSITY_H

#include <stdbool.h>

/* Before MPI_Init. Does nothing with an Open MPI whose output could not be turned off again. */
void verbosity_request(void);
void verbosity_switch(bool on);

#endif
