/* Layouts are built from the structures of Lustre's lustre_user.h, and not from offsets. */
#include "tests/unit/unit.h"

#include "bench/case/system/lustre.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <stdlib.h>

struct plain {
    uint32_t magic, pattern;
    uint64_t object[2];
    uint32_t stripe_size;
    uint16_t stripe_count, generation;
};

struct pooled {
    struct plain plain;
    char pool[16];
};

struct entry {
    uint32_t id, flags;
    uint64_t start, end;
    uint32_t offset, size;
    uint64_t padding[2];
};

struct composite {
    uint32_t magic, size, generation;
    uint16_t flags, entry_count;
    uint64_t padding[2];
    struct entry entries[3];
    struct plain small;
    struct pooled medium;
    struct plain large;
};

#define PART(field) offsetof(struct composite, field), sizeof(((struct composite *)0)->field)

static const struct composite progressive = {
    .magic = 0x0BD60BD0,
    .size = sizeof(struct composite),
    .entry_count = 3,
    .entries = {{1, 0x10, 0, 4 * MIB, PART(small), {0}},
                {2, 0x10, 4 * MIB, 8 * GIB, PART(medium), {0}},
                {3, 0, 8 * GIB, UINT64_MAX, PART(large), {0}}},
    .small = {0x0BD10BD0, 1, {5, 6}, MIB, 1, 9},
    .medium = {{0x0BD30BD0, 1, {5, 6}, 4 * MIB, 300, 9}, "flash"},
    .large = {0x0BD10BD0, 1, {5, 6}, 2 * GIB, 0xFFFF, 9}};

static void expect(const void *layout, size_t length, int64_t file_bytes, struct striping wanted)
{
    struct striping found;
    assert_int_equal(lustre_parse_layout(layout, length, file_bytes, &found, &(struct problem){0}),
                     0);
    assert_int_equal(found.count, wanted.count);
    assert_int_equal(found.size, wanted.size);
}

/* From a copy of just that length, so that a sanitizer sees a read beyond it. */
static void expect_refusal(const void *layout, size_t length, const char *cause)
{
    struct striping found;
    struct problem problem = {0};
    unsigned char *copy = memcpy(xcalloc(length, 1), layout, length);
    assert_int_equal(lustre_parse_layout(copy, length, 9 * GIB, &found, &problem), -1);
    assert_contains(problem.text, cause);
    free(copy);
}

static void plain_and_pool_layouts_are_read(void **state)
{
    (void)state;
    expect(&progressive.small, sizeof(struct plain), GIB,
           (struct striping){.count = 1, .size = MIB});
    expect(&progressive.medium, sizeof(struct pooled), GIB,
           (struct striping){.count = 300, .size = 4 * MIB});
}

static void a_composite_layout_gives_the_part_that_holds_the_end(void **state)
{
    (void)state;
    expect(&progressive, sizeof progressive, 0, (struct striping){.count = 1, .size = MIB});
    expect(&progressive, sizeof progressive, 4 * MIB, (struct striping){.count = 1, .size = MIB});
    expect(&progressive, sizeof progressive, 4 * MIB + 1,
           (struct striping){.count = 300, .size = 4 * MIB});
    expect(&progressive, sizeof progressive, 9 * GIB,
           (struct striping){.count = -1, .size = 2 * GIB});
}

static void damaged_and_foreign_layouts_are_refused(void **state)
{
    (void)state;
    for (size_t length = 0; length < sizeof progressive; length++)
        expect_refusal(&progressive, length, "layout");
    expect_refusal(&(struct plain){.magic = 0x0BD70BD0}, sizeof(struct plain), "0x0BD70BD0");
    struct composite damaged = progressive;
    damaged.entries[2].offset = UINT32_MAX;
    expect_refusal(&damaged, sizeof damaged, "no part");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_and_pool_layouts_are_read),
        cmocka_unit_test(a_composite_layout_gives_the_part_that_holds_the_end),
        cmocka_unit_test(damaged_and_foreign_layouts_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
