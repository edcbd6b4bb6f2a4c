/* Reads an input as a decomposition map. The parts of one that is accepted must lie inside its
 * array, overlap only if it says so, and add up. */
#include "tests/fuzz/fuzz.h"

#include "kernels/base/files.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/decomp_map.h"

enum { RANKS = 3, MOST_ELEMENTS = 1 << 20 };

static void check_parts(const struct decomp_map *map)
{
    int64_t size = shape_elements(&map->shape), total = 0, in_boxes = 0, distinct = 0;
    bool *owned = xcalloc((size_t)size, sizeof *owned);
    for (int rank = 0; rank < RANKS; rank++) {
        struct problem problem = {0};
        struct map_part part;
        REQUIRE(decomp_map_load(map, rank, RANKS, &part, &problem) == 0, problem.text);
        for (int64_t i = 0; i < part.run_count; i++) {
            const struct flat_run *run = &part.runs[i];
            for (int64_t at = run->start; at < run->start + run->count; at++, total++) {
                REQUIRE(at >= 0 && at < size && (!owned[at] || *map->conflict), "");
                distinct += !owned[at];
                owned[at] = true;
            }
        }
        for (int64_t i = 0; i < part.box_count; i++)
            in_boxes += box_elements(&part.boxes[i]);
        free(part.runs);
        free(part.boxes);
    }
    REQUIRE(total == map->elements && in_boxes == (map->boxes ? total : 0), "");
    REQUIRE(distinct == map->distinct, "");
    free(owned);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *copy = FUZZ_FOLDER "/map";
    make_fuzz_folder();
    int fd = open(copy, O_WRONLY | O_CREAT | O_EXCL, 0600);
    REQUIRE(fd >= 0 && write_fully(fd, data, size) && close(fd) == 0, copy);
    struct problem problem = {0};
    struct decomp_map map;
    if (decomp_map_scan(copy, &map, &problem))
        REQUIRE(*problem.text, "");
    else if (shape_elements(&map.shape) <= MOST_ELEMENTS)
        check_parts(&map);
    free(map.marks);
    unlink(copy);
    return 0;
}
