/* Mix-ups among the shared libraries of this process, which end in crashes far from their cause. */
#ifndef BENCH_DOCTOR_LINKAGE_H
#define BENCH_DOCTOR_LINKAGE_H

#include "kernels/base/text.h"

/* Adds the paths of the MPI and HDF5 libraries in use. */
void linkage_libraries(struct strings *paths);
/* Adds a sentence, with what to do, for each mix-up. Loads the plugins of HDF5_PLUGIN_PATH. */
void linkage_check(struct strings *faults);

#endif
