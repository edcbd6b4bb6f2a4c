#include "kernels/model/pattern.h"

#include "kernels/base/checked.h"
#include "kernels/base/hash.h"
#include "kernels/model/quantize.h"

#include <inttypes.h>
#include <string.h>

/* Checking goes in short stretches, so that fetching the next overlaps generating this one. */
enum { CHECKED_BYTES = 1024, CACHE_LINE_BYTES = 64 };

/* Visits a box in stretches, in the order of a buffer that holds it. */
struct stretch_walk {
    struct stretch stretch;
    int64_t offset; /* of the stretch in the buffer */
    struct box box, whole;
    int64_t point[MAX_DIMS];
    int outer_axes;
    int64_t run, left_in_run, longest;
};

static struct stretch_walk walk_start(const struct pattern *pattern, struct instance instance,
                                      const struct box *box)
{
    struct stretch_walk walk = {
        .stretch = {.variable = instance.variable,
                    .key = mix64(mix64(pattern->seed) + (uint64_t)instance.variable)},
        .box = *box,
        .whole = box_whole(&pattern->shape),
        .outer_axes = box->shape.dims - 1,
        .run = box->shape.size[box->shape.dims - 1],
        .longest = STRETCH_BYTES / dtype_bytes(pattern->dtype),
    };
    while (!pattern->spec.generator->by_rows && walk.outer_axes > 0 &&
           box->shape.size[walk.outer_axes] == pattern->shape.size[walk.outer_axes])
        walk.run *= box->shape.size[--walk.outer_axes];
    walk.box.start[0] += instance.record * (pattern->whole_records ? pattern->shape.size[0] : 1);
    memcpy(walk.point, walk.box.start, sizeof walk.point);
    walk.stretch.position = box_offset(&walk.whole, walk.point);
    walk.left_in_run = walk.run;
    return walk;
}

static bool walk_next(struct stretch_walk *walk)
{
    walk->offset += walk->stretch.count;
    walk->stretch.position += walk->stretch.count;
    if (walk->left_in_run == 0) {
        if (!box_advance(&walk->box, walk->outer_axes, walk->point))
            return false;
        walk->stretch.position = box_offset(&walk->whole, walk->point);
        walk->left_in_run = walk->run;
    }
    walk->stretch.count = size_min(walk->left_in_run, walk->longest);
    walk->left_in_run -= walk->stretch.count;
    return true;
}

void pattern_fill(const struct pattern *pattern, struct instance instance, const struct box *box,
                  void *values)
{
    if (!box_elements(box))
        return;
    int64_t size = dtype_bytes(pattern->dtype);
    for (struct stretch_walk walk = walk_start(pattern, instance, box); walk_next(&walk);)
        pattern->spec.generator->fill(pattern, &walk.stretch, (char *)values + walk.offset * size);
}

static int report_difference(enum dtype dtype, const struct box *box, int64_t offset,
                             const void *expected, const void *found, struct problem *problem)
{
    struct shape index = box->shape;
    for (int axis = index.dims - 1; axis >= 0; axis--) {
        index.size[axis] = box->start[axis] + offset % box->shape.size[axis];
        offset /= box->shape.size[axis];
    }
    struct shape_label label = shape_format(&index);
    for (char *sign = label.text; (sign = strchr(sign, 'x'));)
        *sign = ',';
    return FAIL_AS(problem, STATUS_CORRUPT, "wrong value at index [%s]: expected %s, found %s",
                   label.text, dtype_format(dtype, expected).text, dtype_format(dtype, found).text);
}

/* Returns the first element that differs by more than the tolerance, or `count`. */
static int64_t first_difference(enum dtype dtype, double tolerance, const char *expected,
                                const char *found, int64_t count)
{
    int64_t size = dtype_bytes(dtype), i = 0;
    if (memcmp(expected, found, (size_t)(count * size)) == 0)
        return count;
    while (i < count && (memcmp(expected + i * size, found + i * size, (size_t)size) == 0 ||
                         (tolerance > 0 && quantize_accepts(tolerance, dtype, expected + i * size,
                                                            found + i * size))))
        i++;
    return i;
}

int pattern_check(const struct pattern *pattern, struct instance instance, const struct box *box,
                  const void *values, struct problem *problem)
{
    if (!box_elements(box))
        return 0;
    const struct generator *generator = pattern->spec.generator;
    _Alignas(64) char expected[STRETCH_BYTES];
    int64_t size = dtype_bytes(pattern->dtype);
    struct stretch_walk walk = walk_start(pattern, instance, box);
    walk.longest = CHECKED_BYTES / size;
    while (walk_next(&walk)) {
        const char *found = (const char *)values + walk.offset * size;
        for (int64_t line = 0; line < walk.stretch.count * size; line += CACHE_LINE_BYTES)
            __builtin_prefetch(found + 2 * CHECKED_BYTES + line);
        if (generator->matches && generator->matches(pattern, &walk.stretch, found))
            continue;
        generator->fill(pattern, &walk.stretch, expected);
        int64_t at = first_difference(pattern->dtype, pattern->tolerance, expected, found,
                                      walk.stretch.count);
        if (at == walk.stretch.count)
            continue;
        report_difference(pattern->dtype, box, walk.offset + at, expected + at * size,
                          found + at * size, problem);
        if (instance.variable || instance.record)
            problem_prefix(problem, "array %" PRId64 ", record %" PRId64 ": ", instance.variable,
                           instance.record);
        return -1;
    }
    return 0;
}

int values_check(enum dtype dtype, const struct box *box, const void *expected, const void *found,
                 struct problem *problem)
{
    int64_t count = box_elements(box), size = dtype_bytes(dtype);
    int64_t at = first_difference(dtype, 0, expected, found, count);
    if (at == count)
        return 0;
    return report_difference(dtype, box, at, (const char *)expected + at * size,
                             (const char *)found + at * size, problem);
}
