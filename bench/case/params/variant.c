#include "bench/case/params/variant.h"

#include "bench/case/params/mapping.h"
#include "kernels/base/map.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct variant variant_of(const struct bench_case *original)
{
    struct variant variant = {{0}};
    for (int id = 0; id < PARAM_COUNT; id++)
        if (case_needs(original, id))
            variant.given[id] = original->values[id];
    return variant;
}

struct variant variant_of_values(const char *const values[PARAM_COUNT])
{
    struct bench_case original = {0};
    memcpy(original.values, values, sizeof original.values);
    return variant_of(&original);
}

struct variant variant_with(struct variant variant, enum param_id id, const char *value)
{
    variant.given[id] = value ? intern(value) : NULL;
    return variant;
}

struct variant variant_with_count(struct variant variant, enum param_id id, int64_t count)
{
    return variant_with(variant, id, intern_format("%" PRId64, count));
}

struct variant variant_with_entry(struct variant variant, enum param_id id, const char *key,
                                  const char *value)
{
    struct text entry = {0};
    mapping_add(&entry, key, value);
    const char *base = variant.given[id] ? variant.given[id] : "";
    return variant_with(variant, id, mapping_overlay(base, intern_text(&entry)));
}

const char *case_difference(const struct bench_case *original, const struct bench_case *changed)
{
    struct text text = {0};
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *value = changed->values[id];
        bool dropped = !*value && (params[id].flags & PARAM_MAPPING);
        if (id == PARAM_LABEL || value == original->values[id] || case_is_implied(changed, id) ||
            (!*value && !dropped) || (!*original->values[id] && !case_has(changed, id)))
            continue;
        text_separate(&text, " ");
        text_printf(&text, "%s=%s", params[id].name, dropped ? "{}" : value);
    }
    return intern_text(&text);
}
