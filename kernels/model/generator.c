/* Each value of the `pattern` parameter, and the function behind it. */

/* At -O2, GCC leaves loops of unknown length scalar. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("O3", "fp-contract=off")
#endif

#include "kernels/base/checked.h"
#include "kernels/base/choice.h"
#include "kernels/base/hash.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/model/pattern.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Compiles a function for several instruction sets; the loader picks one for the CPU. Elsewhere the
 * baseline (NEON, VSX) already has vectors. AVX-512 is left out: on some CPUs it lowers the clock,
 * which would reach into the next sample. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__)
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif

enum { STRETCH_WORDS = STRETCH_BYTES / 4 };

/* A counter that is hashed. It holds the position times an odd number, plus the key's low half, so
 * that the next position costs an addition. */
struct noise {
    uint32_t spread, key;
};

#define NOISE_STEP 0x9E3779B1U

static struct noise noise_at(uint32_t position, uint64_t key)
{
    return (struct noise){position * NOISE_STEP + (uint32_t)key, (uint32_t)(key >> 32)};
}

/* Only 32-bit operations, which every vector unit has. */
static inline uint32_t noise_next(struct noise *noise)
{
    uint32_t x = noise->spread;
    noise->spread += NOISE_STEP;
    x = (x ^ (x >> 16)) * 0x85EBCA6BU;
    x = (x ^ (x >> 13) ^ noise->key) * 0xC2B2AE35U;
    return x ^ (x >> 16);
}

/* A word with all bits of `exponent` set would be part of a NaN or an infinity. */
static inline uint32_t finite_word(struct noise *noise, uint32_t exponent)
{
    uint32_t word = noise_next(noise);
    return word ^ (exponent & 0x40000000U & -(uint32_t)((word & exponent) == exponent));
}

VECTORIZED static void hash_words(struct noise noise, uint32_t exponent, int count,
                                  uint32_t *restrict words)
{
    for (int i = 0; i < count; i++)
        words[i] = finite_word(&noise, exponent);
}

VECTORIZED static bool words_match(struct noise noise, uint32_t exponent, int count,
                                   const uint32_t *words)
{
    uint32_t differences = 0;
    for (int i = 0; i < count; i++)
        differences |= words[i] ^ finite_word(&noise, exponent);
    return differences == 0;
}

/* A stream of words changes its key every 2^32. Returns how many from `first` on share one. */
static int64_t words_with_key(uint64_t stream, int64_t first, int64_t count, struct noise *noise)
{
    *noise = noise_at((uint32_t)first, mix64(stream + (uint64_t)(first >> 32)));
    return size_min(count, (INT64_C(1) << 32) - (uint32_t)first);
}

static void stream_words(uint64_t stream, int64_t first, int64_t count, uint32_t exponent,
                         uint32_t *words)
{
    for (int64_t done = 0, run; done < count; done += run) {
        struct noise noise;
        run = words_with_key(stream, first + done, count - done, &noise);
        hash_words(noise, exponent, (int)run, words + done);
    }
}

static uint32_t exponent_of(enum dtype dtype)
{
    if (dtype_is_integer(dtype))
        return 0;
    return dtype_part(dtype) == DTYPE_FLOAT32 ? 0x7F800000U : 0x7FF00000U;
}

static void fill_random(const struct pattern *pattern, const struct stretch *stretch, void *values)
{
    int64_t size = dtype_bytes(pattern->dtype);
    int64_t offset = stretch->position * size, bytes = stretch->count * size;
    uint32_t exponent = exponent_of(pattern->dtype);
    if ((offset | bytes | (intptr_t)values) % 4 == 0) {
        stream_words(stretch->key, offset / 4, bytes / 4, exponent, values);
        return;
    }
    uint32_t words[STRETCH_WORDS + 1];
    stream_words(stretch->key, offset / 4, divide_up(offset % 4 + bytes, 4), exponent, words);
    memcpy(values, (char *)words + offset % 4, (size_t)bytes);
}

static bool random_matches(const struct pattern *pattern, const struct stretch *stretch,
                           const void *values)
{
    int64_t size = dtype_bytes(pattern->dtype);
    int64_t offset = stretch->position * size, bytes = stretch->count * size;
    struct noise noise;
    return (offset | bytes | (intptr_t)values) % 4 == 0 &&
           words_with_key(stretch->key, offset / 4, bytes / 4, &noise) == bytes / 4 &&
           words_match(noise, exponent_of(pattern->dtype), (int)(bytes / 4), values);
}

/* Two parabolas that resemble a sine, of period 2^32 and within 2^20 of zero. */
static inline int32_t wave(uint32_t phase)
{
    int32_t x = (int32_t)phase >> 16;
    return (x * (32768 - (x < 0 ? -x : x))) >> 8;
}

#define COLUMN_PHASE 0x000A3D71U

/* A wave along a row, whose phase and level drift from row to row. */
struct ripple {
    uint32_t phase, step;
    int32_t level;
    struct noise noise;
};

/* The low 7 bits of the level are noise. */
static inline int32_t next_level(struct ripple *ripple, uint32_t *noise)
{
    *noise = noise_next(&ripple->noise);
    int32_t level = (wave(ripple->phase) >> 1) + ripple->level + (int32_t)(*noise & 127);
    ripple->phase += ripple->step;
    return level;
}

/* One loop for each type, so that the compiler vectorizes it. */
#define STORE_EACH(type, value)                      \
    for (int i = 0; i < count; i++) {                \
        uint32_t noise;                              \
        int32_t level = next_level(&ripple, &noise); \
        ((type *)values)[i] = (type)(value);         \
    }

/* Scales levels so that each type keeps about as many noisy bits as model output has. The int8
 * or int16 in one word share a level and a hash, and count as one. */
VECTORIZED static void store_ripple(enum dtype dtype, struct ripple ripple, int count,
                                    void *restrict values)
{
    if (dtype == DTYPE_FLOAT32) {
        STORE_EACH(float, 288.0F + (float)level * 0x1p-15F)
    } else if (dtype == DTYPE_INT8) {
        STORE_EACH(uint32_t, (uint32_t)(level >> 14) * 0x01010101U + (noise >> 6 & 0x03030303U))
    } else if (dtype == DTYPE_INT16) {
        STORE_EACH(uint32_t, (uint32_t)(level >> 7) * 0x00010001U + (noise >> 12 & 0x000F000FU))
    } else if (dtype == DTYPE_INT32) {
        STORE_EACH(int32_t, level)
    } else if (dtype == DTYPE_INT64) {
        STORE_EACH(int64_t, (int64_t)level * 4096 + (noise >> 20))
    } else {
        STORE_EACH(double, 288.0 + level * 0x1p-15 + (int)(noise >> 20) * 0x1p-27)
    }
}

/* A complex number counts as two real ones. */
static int64_t parts_of(enum dtype dtype)
{
    return dtype_is_complex(dtype) ? 2 : 1;
}

/* The wave of a stretch's row, at `shift` columns from the stretch's start. */
static struct ripple ripple_at(const struct pattern *pattern, const struct stretch *stretch,
                               int64_t shift)
{
    int64_t width = pattern->shape.size[pattern->shape.dims - 1];
    uint32_t row = pattern->shape.dims > 1 ? (uint32_t)(stretch->position / width) : 0;
    int64_t column = pattern->shape.dims > 1 ? stretch->position % width : stretch->position;
    return (struct ripple){
        .phase = (uint32_t)stretch->key + (uint32_t)wave(row * 0x00123457U) * 1024U +
                 (uint32_t)((column + shift) * parts_of(pattern->dtype)) * COLUMN_PHASE,
        .step = COLUMN_PHASE,
        .level = wave((uint32_t)(stretch->key >> 32) + row * 0x000C1F35U) >> 1};
}

/* Stores `count` levels of `size` bytes each, from the stream's `first` on. */
static void stream_ripple(enum dtype dtype, struct ripple ripple, uint64_t stream, int64_t first,
                          int64_t count, int64_t size, void *values)
{
    for (int64_t done = 0, run; done < count; done += run) {
        run = words_with_key(stream, first + done, count - done, &ripple.noise);
        store_ripple(dtype, ripple, (int)run, (char *)values + done * size);
        ripple.phase += (uint32_t)run * ripple.step;
    }
}

static void fill_smooth_packed(const struct pattern *pattern, const struct stretch *stretch,
                               void *values)
{
    uint32_t words[STRETCH_WORDS + 1];
    int64_t size = dtype_bytes(pattern->dtype);
    int64_t offset = stretch->position * size, bytes = stretch->count * size;
    struct ripple ripple = ripple_at(pattern, stretch, -(offset % 4) / size);
    ripple.step *= (uint32_t)(4 / size);
    stream_ripple(pattern->dtype, ripple, stretch->key, offset / 4,
                  divide_up(offset % 4 + bytes, 4), 4, words);
    memcpy(values, (char *)words + offset % 4, (size_t)bytes);
}

static void fill_smooth(const struct pattern *pattern, const struct stretch *stretch, void *values)
{
    int64_t parts = parts_of(pattern->dtype);
    if (dtype_bytes(pattern->dtype) < 4)
        fill_smooth_packed(pattern, stretch, values);
    else
        stream_ripple(dtype_part(pattern->dtype), ripple_at(pattern, stretch, 0), stretch->key,
                      stretch->position * parts, stretch->count * parts,
                      dtype_bytes(pattern->dtype) / parts, values);
}

/* Integers wrap. */
static inline void store(enum dtype dtype, void *values, int64_t i, int64_t whole, double real)
{
    if (dtype == DTYPE_FLOAT32)
        ((float *)values)[i] = (float)real;
    else if (dtype == DTYPE_INT8)
        ((int8_t *)values)[i] = (int8_t)whole;
    else if (dtype == DTYPE_INT16)
        ((int16_t *)values)[i] = (int16_t)whole;
    else if (dtype == DTYPE_INT32)
        ((int32_t *)values)[i] = (int32_t)whole;
    else if (dtype == DTYPE_INT64)
        ((int64_t *)values)[i] = whole;
    else
        ((double *)values)[i] = real;
}

VECTORIZED static void store_uniform(enum dtype dtype, double low, double span, int count,
                                     const uint32_t *restrict noise, void *restrict values)
{
    if (dtype_is_integer(dtype))
        for (int i = 0; i < count; i++)
            store(dtype, values, i, (int64_t)low + (int64_t)(span * noise[i] * 0x1p-32), 0);
    else
        for (int i = 0; i < count; i++)
            store(dtype, values, i, 0, low + span * (noise[i] * 0x1p-32));
}

static void fill_uniform(const struct pattern *pattern, const struct stretch *stretch, void *values)
{
    int64_t parts = parts_of(pattern->dtype), total = stretch->count * parts;
    int64_t size = dtype_bytes(pattern->dtype) / parts;
    double low = pattern->spec.low;
    double span = pattern->spec.high - low + dtype_is_integer(pattern->dtype);
    for (int64_t done = 0; done < total; done += STRETCH_WORDS) {
        uint32_t noise[STRETCH_WORDS] = {0};
        int count = (int)size_min(total - done, STRETCH_WORDS);
        stream_words(stretch->key, stretch->position * parts + done, count, 0, noise);
        store_uniform(dtype_part(pattern->dtype), low, span, count, noise,
                      (char *)values + done * size);
    }
}

VECTORIZED static void store_ramp(enum dtype dtype, int64_t first, int64_t count,
                                  void *restrict values)
{
    for (int64_t i = 0; i < count; i++)
        store(dtype, values, i, first + i, (double)(first + i));
}

static void fill_ramp(const struct pattern *pattern, const struct stretch *stretch, void *values)
{
    int64_t parts = parts_of(pattern->dtype);
    store_ramp(dtype_part(pattern->dtype), stretch->position * parts + stretch->variable,
               stretch->count * parts, values);
}

/* In one dimension, a later record reaches past the row's end. */
static void fill_row_ramp(const struct pattern *pattern, const struct stretch *stretch,
                          void *values)
{
    int64_t parts = parts_of(pattern->dtype), width = pattern->shape.size[pattern->shape.dims - 1];
    for (int64_t done = 0, count; done < stretch->count; done += count) {
        int64_t column = (stretch->position + done) % width;
        count = size_min(stretch->count - done, width - column);
        store_ramp(dtype_part(pattern->dtype), column * parts, count * parts,
                   (char *)values + done * dtype_bytes(pattern->dtype));
    }
}

VECTORIZED static void store_constant(enum dtype dtype, double value, int64_t count,
                                      void *restrict values)
{
    int64_t whole = dtype_is_integer(dtype) ? (int64_t)value : 0;
    for (int64_t i = 0; i < count; i++)
        store(dtype, values, i, whole, value);
}

static void fill_constant(const struct pattern *pattern, const struct stretch *stretch,
                          void *values)
{
    store_constant(dtype_part(pattern->dtype), pattern->spec.low,
                   stretch->count * parts_of(pattern->dtype), values);
}

static void fill_zeros(const struct pattern *pattern, const struct stretch *stretch, void *values)
{
    memset(values, 0, (size_t)(stretch->count * dtype_bytes(pattern->dtype)));
}

static bool always(const struct pattern *pattern)
{
    (void)pattern;
    return true;
}

static bool uniform_is_constant(const struct pattern *pattern)
{
    if (dtype_part(pattern->dtype) == DTYPE_FLOAT32)
        return (float)pattern->spec.low == (float)pattern->spec.high;
    return pattern->spec.low == pattern->spec.high;
}

static bool ramp_repeats(const struct pattern *pattern)
{
    int bits =
        dtype_part(pattern->dtype) == DTYPE_FLOAT32 ? 24 : 8 * (int)dtype_bytes(pattern->dtype);
    return (double)shape_elements(&pattern->shape) * (double)parts_of(pattern->dtype) >
           ldexp(1, bits);
}

bool sample_repeats_in(const struct pattern *pattern, const struct shape *shape)
{
    struct shape held = shape_clip(shape, &pattern->sample_shape);
    return !shape_equal(&held, shape);
}

static void fill_sample(const struct pattern *pattern, const struct stretch *stretch, void *values)
{
    const struct shape *window = &pattern->sample_shape;
    int last = window->dims - 1;
    int64_t size = dtype_bytes(pattern->dtype), width = window->size[last];
    int64_t point[MAX_DIMS] = {0}, rest = stretch->position;
    for (int axis = last; axis > 0; axis--) {
        point[axis] = rest % pattern->shape.size[axis] % window->size[axis];
        rest /= pattern->shape.size[axis];
    }
    point[0] = rest % window->size[0];
    /* Each variable starts at another column. */
    int64_t column = (point[last] + stretch->variable) % width;
    point[last] = 0;
    struct box whole = box_whole(window);
    const char *row = pattern->sample + box_offset(&whole, point) * size;
    for (int64_t done = 0; done < stretch->count; column = 0) {
        int64_t count = size_min(stretch->count - done, width - column);
        memcpy((char *)values + done * size, row + column * size, (size_t)(count * size));
        done += count;
    }
}

/* Repeats hide a block that moved by their period, and a flat sample hides any. */
static bool sample_is_weak(const struct pattern *pattern)
{
    int64_t size = dtype_bytes(pattern->dtype);
    size_t bytes = (size_t)((shape_elements(&pattern->sample_shape) - 1) * size);
    return sample_repeats_in(pattern, &pattern->shape) ||
           memcmp(pattern->sample, pattern->sample + size, bytes) == 0;
}

static const struct generator generators[] = {
    {.name = "random", .fill = fill_random, .matches = random_matches},
    {.name = "smooth", .by_rows = true, .fill = fill_smooth},
    {.name = "uniform", .fill = fill_uniform, .is_weak = uniform_is_constant},
    {.name = "ramp", .fill = fill_ramp, .is_weak = ramp_repeats},
    {.name = "row-ramp", .by_rows = true, .fill = fill_row_ramp, .is_weak = always},
    {.name = "constant", .fill = fill_constant, .is_weak = always},
    {.name = "zeros", .fill = fill_zeros, .is_weak = always},
    {.name = "sample", .by_rows = true, .fill = fill_sample, .is_weak = sample_is_weak},
};

static int parse_range(const char *text, struct pattern_spec *spec, struct text *canonical,
                       struct problem *problem)
{
    struct strings ends = {0};
    strings_split(&ends, text, ':');
    int result = 0;
    if (ends.count != 2)
        result = FAIL(problem, "uniform needs its range, as in uniform:0:100");
    else if (parse_real(ends.items[0], &spec->low, problem) ||
             parse_real(ends.items[1], &spec->high, problem))
        result = -1;
    else if (spec->low > spec->high)
        result = FAIL(problem, "in uniform:%s, the low end is above the high end", text);
    text_printf(canonical, ":%.15g:%.15g", spec->low, spec->high);
    strings_free(&ends);
    return result;
}

/* `text` is NULL when no value was given. */
static int parse_constant(const char *text, struct pattern_spec *spec, struct text *canonical,
                          struct problem *problem)
{
    enum { USUAL_VALUE = 42 };
    spec->low = USUAL_VALUE;
    if (text && parse_real(text, &spec->low, problem))
        return -1;
    spec->high = spec->low;
    if (spec->low != USUAL_VALUE)
        text_printf(canonical, ":%.15g", spec->low);
    return 0;
}

int pattern_parse(const char *text, struct pattern_spec *spec, struct text *canonical,
                  struct problem *problem)
{
    const char *names[COUNT_OF(generators) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(generators); i++)
        names[i] = generators[i].name;
    size_t length = strcspn(text, ":");
    const char *rest = text + length + (text[length] == ':');
    char *name = xformat("%.*s", (int)length, text);
    int index = choose("pattern", trim(name), names, problem);
    free(name);
    if (index < 0)
        return -1;
    *spec = (struct pattern_spec){.generator = &generators[index]};
    text_add(canonical, names[index]);
    if (spec->generator->fill == fill_uniform)
        return parse_range(rest, spec, canonical, problem);
    if (spec->generator->fill == fill_constant)
        return parse_constant(text[length] ? rest : NULL, spec, canonical, problem);
    if (spec->generator->fill != fill_sample)
        return text[length] ? FAIL(problem, "the pattern %s takes no values", names[index]) : 0;
    if (!strchr(rest, ':'))
        return FAIL(problem, "'%s' lacks a part: write sample:FILE:VARIABLE", text);
    spec->sample = intern(rest);
    text_printf(canonical, ":%s", rest);
    return 0;
}

int pattern_fits(const struct pattern_spec *spec, enum dtype dtype, struct problem *problem)
{
    double limit = dtype_part(dtype) == DTYPE_FLOAT32 ? FLT_MAX : DBL_MAX / 2;
    if (dtype_is_integer(dtype)) {
        if (spec->low != floor(spec->low) || spec->high != floor(spec->high))
            return FAIL_AS(problem, STATUS_IMPOSSIBLE, "%s needs %s", dtype_names[dtype],
                           spec->generator->fill == fill_constant ? "a whole number"
                                                                  : "a range of whole numbers");
        limit = ldexp(1, (int)size_min(8 * dtype_bytes(dtype) - 1, 53));
    }
    if (spec->low >= -limit && spec->high < limit)
        return 0;
    if (spec->generator->fill == fill_constant)
        return FAIL_AS(problem, STATUS_IMPOSSIBLE, "%g does not fit %s", spec->low,
                       dtype_names[dtype]);
    return FAIL_AS(problem, STATUS_IMPOSSIBLE, "the range %g to %g does not fit %s", spec->low,
                   spec->high, dtype_names[dtype]);
}

bool pattern_is_weak(const struct pattern *pattern)
{
    return pattern->spec.generator->is_weak && pattern->spec.generator->is_weak(pattern);
}

bool pattern_is_random(const struct pattern_spec *spec)
{
    return spec->generator && spec->generator->fill == fill_random;
}
