#include "bench/mpi/flavour.h"

const struct mpi_flavour *const mpi_flavour = &open_mpi;
