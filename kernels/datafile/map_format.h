/* One format of decomposition maps. Messages give the place in the file, but not its name. */
#ifndef KERNELS_DATAFILE_MAP_FORMAT_H
#define KERNELS_DATAFILE_MAP_FORMAT_H

#include "kernels/datafile/local_file.h"
#include "kernels/model/region.h"

#include <inttypes.h>

#define MAP_MOST_ENTRIES INT64_C(500000000) /* holes included */
#define MAP_MOST_ELEMENTS (INT64_C(1) << 33)
#define MAP_MOST_RANKS (INT64_C(1) << 22)

struct map_file {
    struct local_file file;
    const struct map_format *format;
    struct shape shape;
    int64_t ranks;
    int64_t first_index;  /* what the format calls the array's first element: 0 or 1 */
    int64_t position;     /* of the next rank's entries, in the format's own unit */
    bool has_own_entries; /* ranges or boxes, which only `bench record` writes */
    int64_t entries;      /* read so far */
    void *state;          /* the format's own; one allocation */

    /* Takes each entry that is no hole, with `start` from 0. It may lie anywhere. */
    int (*visit)(struct map_file *map, struct flat_run entry, struct problem *problem);
    /* Takes an entry that is a box inside the array, before `visit` takes its runs. May be NULL. */
    int (*visit_box)(struct map_file *map, const struct box *box, struct problem *problem);
    void *visitor;
};

struct map_format {
    /* Sets the shape, the ranks and the first position. `name` may be NULL. */
    int (*open)(struct map_file *map, const char *name, struct problem *problem);
    /* Visits the entries at `position`, which are this rank's, and moves it past them. */
    int (*read_rank)(struct map_file *map, int64_t rank, struct problem *problem);
};

extern const struct map_format map_text, map_netcdf;

/* Counts a rank's entries before they are read, so that a map past the limit is refused early. */
static inline int map_expect(struct map_file *map, int64_t entries, struct problem *problem)
{
    if (entries < 0)
        return FAIL(problem, "%" PRId64 " is not a number of entries", entries);
    if (entries > MAP_MOST_ENTRIES - map->entries)
        return FAIL(problem, "the map has more than the limit of %" PRId64 " million entries",
                    MAP_MOST_ENTRIES / 1000000);
    map->entries += entries;
    return 0;
}

#endif
