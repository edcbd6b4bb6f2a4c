/* Mix-ups among the shared libraries of this process, which end in crashes far from their cause. */
#ifndef BENCH_TOOLS_DOCTOR_LINKAGE_H
#define BENCH_TOOLS_DOCTOR_LINKAGE_H

#include "kernels/base/text.h"

/* Adds the paths of the MPI and HDF5 libraries in use. */
void linkage_libraries(struct strings *paths);
/* Prints each mix-up with what to do, and counts them. Loads the plugins of HDF5_PLUGIN_PATH. */
size_t linkage_check(void);

#endif
