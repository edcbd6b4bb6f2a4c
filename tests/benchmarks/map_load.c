/* Checks a map as the driver does, loads the last rank's part as a worker does, and prints what
 * each cost. map_cost.py drives it. */
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/units.h"
#include "kernels/datafile/decomp_map.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static long child_peak_kib(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return usage.ru_maxrss;
}

/* Our own ru_maxrss would include the peak of the program that started this one. */
static long own_peak_kib(void)
{
    struct text status = {0};
    read_file("/proc/self/status", MIB, &status, &(struct problem){0});
    const char *line = strstr(text_string(&status), "VmHWM:");
    long kib = line ? strtol(line + strlen("VmHWM:"), NULL, 10) : 0;
    text_free(&status);
    return kib;
}

int main(int argc, char **argv)
{
    struct problem problem = {0};
    const struct decomp_map *map;
    struct map_part part;
    int64_t ranks;
    if (argc != 3) {
        fputs("usage: map_load FILE[:NAME] RANKS\n", stderr);
        return 2;
    }
    double start = seconds(), checked = 0;
    if (parse_count(argv[2], 1, INT32_MAX, &ranks, &problem) == 0 &&
        decomp_map_describe(argv[1], &map, &problem) == 0) {
        checked = seconds();
        if (decomp_map_load(map, ranks - 1, ranks, &part, &problem) == 0) {
            printf("{\"shape\": \"%s\", \"elements\": %" PRId64 ", \"runs\": %" PRId64
                   ", \"hash\": \"%016" PRIx64
                   "\", \"check_s\": %g, \"check_kib\": %ld, \"load_s\": %g, \"load_kib\": %ld}\n",
                   shape_format(&map->shape).text, map->elements, map->runs, map->hash,
                   checked - start, child_peak_kib(), seconds() - checked, own_peak_kib());
            free(part.runs);
            free(part.boxes);
            return 0;
        }
    }
    fprintf(stderr, "map_load: %s\n", problem.text);
    return 1;
}
