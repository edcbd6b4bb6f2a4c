#include "kernels/hazard/hazards.h"

#include "build_config.h"
#include "kernels/hazard/attempt.h"

#include <stddef.h>

const char *const hazard_names[HAZARD_COUNT + 1] = {
    "nonblocking-cyclic", "stacked-view", "padded-struct", "holes",       "append", "colon",
    "small-writes",       "cartesian",    "locks",         "coordinates", NULL,
};

const struct hazard hazards[HAZARD_COUNT] = {
    [HAZARD_NONBLOCKING_CYCLIC] = {"use nonblocking collective writes", "romio", false,
                                   write_nonblocking_cyclic, check_bytes},
    [HAZARD_PADDED_STRUCT] = {"write arrays of padded structs", NULL, false, write_padded_struct,
                              check_bytes},
    [HAZARD_STACKED_VIEW] = {"write several arrays through one file view", "romio", false,
                             write_stacked_view, check_bytes},
    [HAZARD_HOLES] = {"expect zeros in the gaps of a file", "romio", false, write_holes,
                      check_bytes},
    [HAZARD_APPEND] = {"append at MPI_SEEK_END", "ompio", false, write_append, check_bytes},
    [HAZARD_COLON] = {"have a colon in a file's name", "romio", false, write_colon, check_bytes},
    [HAZARD_SMALL_WRITES] = {"make small collective writes", NULL, true, write_small, check_bytes},
    [HAZARD_CARTESIAN] = {"make small writes on a Cartesian communicator", "ompio", true,
                          write_cartesian, check_bytes},
    [HAZARD_LOCKS] = {"interleave independent writes", NULL, true, write_locks, check_bytes},
    [HAZARD_COORDINATES] = {.programs = "put hundreds of fields on netCDF-4 coordinates",
                            .races = true,
#if HAVE_NETCDF
                            .write = write_coordinates,
                            .check = check_coordinates
#endif
    },
};

unsigned racing_hazards(void)
{
    unsigned set = 0;
    for (int id = 0; id < HAZARD_COUNT; id++)
        set |= hazards[id].races ? HAZARD_BIT(id) : 0;
    return set;
}
