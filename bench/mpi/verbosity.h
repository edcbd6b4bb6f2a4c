/* The worker's names for two entries of the flavour table. */
#include "bench/mpi/flavour.h"

#define verbosity_request mpi_flavour->request_selection
#define verbosity_switch mpi_flavour->report_selection
