#ifndef TESTS_UNIT_KERNELS_CODEC_FILTERS_H
#define TESTS_UNIT_KERNELS_CODEC_FILTERS_H

#include "kernels/codec/filter.h"
#include "tests/unit/unit.h"

static inline struct filter parsed(const char *text, enum shuffle shuffle)
{
    struct filter filter = {.shuffle = shuffle};
    struct text canonical = {0};
    struct problem problem = {0};
    if (filter_parse(text, &filter, &canonical, &problem))
        fail_msg("%s: %s", text, problem.text);
    text_free(&canonical);
    return filter;
}

#endif
