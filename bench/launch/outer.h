/* The driver's names for two functions of parent.h. */
#include "bench/launch/parent.h"

#define outer_mpirun_has_died parent_mpirun_has_died
#define outer_release_if_orphaned release_idle_tasks_if_orphaned
