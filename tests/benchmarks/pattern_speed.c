/* How fast one core generates and checks patterns, in a buffer far larger than the caches. Each
 * pass alternates with a memset, which shows what the memory allows. */
#include "bench/case/system/clock.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"
#include "kernels/model/buffer.h"
#include "kernels/model/pattern.h"

#include <stdio.h>
#include <stdlib.h>

enum { PASSES = 9 };
enum { MEMSET, GENERATE, CHECK, KINDS };

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static int measure(const char *name, enum dtype dtype, char *buffer, int64_t bytes,
                   struct problem *problem)
{
    struct pattern pattern = {.dtype = dtype,
                              .shape = {2, {bytes / dtype_bytes(dtype) / 8192, 8192}}};
    struct box whole = box_whole(&pattern.shape);
    struct text spelling = {0};
    int result = pattern_parse(name, &pattern.spec, &spelling, problem);
    text_free(&spelling);
    double speeds[KINDS][PASSES];
    for (int pass = 0; result == 0 && pass < PASSES; pass++) {
        double moments[KINDS + 1] = {clock_now()};
        buffer_poison(buffer, bytes);
        moments[MEMSET + 1] = clock_now();
        pattern_fill(&pattern, (struct instance){0, 0}, &whole, buffer);
        moments[GENERATE + 1] = clock_now();
        result = pattern_check(&pattern, (struct instance){0, 0}, &whole, buffer, problem);
        moments[CHECK + 1] = clock_now();
        for (int kind = 0; kind < KINDS; kind++)
            speeds[kind][pass] = (double)bytes / 1e9 / (moments[kind + 1] - moments[kind]);
    }
    if (result)
        return -1;
    for (int kind = 0; kind < KINDS; kind++)
        qsort(speeds[kind], PASSES, sizeof(double), by_value);
    printf("%-8s %-8s generate %5.1f GB/s, check %5.1f, memset %5.1f\n", name, dtype_names[dtype],
           speeds[GENERATE][PASSES / 2], speeds[CHECK][PASSES / 2], speeds[MEMSET][PASSES / 2]);
    return 0;
}

int main(void)
{
    static const char *const names[] = {"random", "smooth"};
    static const enum dtype dtypes[] = {DTYPE_FLOAT32, DTYPE_FLOAT64, DTYPE_INT16, DTYPE_INT8};
    struct problem problem = {0};
    char *buffer = NULL;
    int result = buffer_allocate(512 * MIB, &buffer, &problem);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (size_t j = 0; result == 0 && j < COUNT_OF(dtypes); j++)
            result = measure(names[i], dtypes[j], buffer, 512 * MIB, &problem);
    free(buffer);
    if (result)
        fprintf(stderr, "pattern_speed: %s\n", problem.text);
    return result != 0;
}
