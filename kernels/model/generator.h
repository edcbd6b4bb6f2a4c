/* The functions behind the patterns. */
#ifndef KERNELS_MODEL_GENERATOR_H
#define KERNELS_MODEL_GENERATOR_H

#include "kernels/model/pattern.h"

/* Elements that follow each other in the whole array. */
struct stretch {
    int64_t array;
    uint64_t key;     /* from the seed and the array */
    int64_t position; /* of the first, in row-major order */
    int64_t count;    /* at most STRETCH_BYTES' worth */
};

enum { STRETCH_BYTES = 8192 }; /* stays in the first-level cache */

struct generator {
    const char *name;
    bool by_rows; /* a stretch must stay within one row */
    void (*fill)(const struct pattern *pattern, const struct stretch *stretch, void *values);
    /* An optional short cut for checking. False decides nothing: the stretch is then compared. */
    bool (*matches)(const struct pattern *pattern, const struct stretch *stretch,
                    const void *values);
    bool (*is_weak)(const struct pattern *pattern); /* NULL: never */
};

extern const struct generator generator_random, generator_smooth, generator_uniform, generator_ramp,
    generator_constant, generator_zeros, generator_sample;

/* Compiles a function for several instruction sets; the loader picks one for the CPU. Elsewhere the
 * baseline (NEON, VSX) already has vectors. AVX-512 is left out: on some CPUs it lowers the clock,
 * which would reach into the next sample. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__)
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif

#endif
