#include "tests/unit/unit.h"

#include "bench/case/system/lustre_layout.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

/* `folder` is NULL where it reads back as `given`. `file` and `osts` are from lfs getstripe. */
static const struct {
    const char *name, *given, *folder, *file, *osts;
} recorded[] = {
    {"all", "-c -1 -S 256K", NULL, "-c 4 -S 256K", NULL},
    {"dom", "-E 128K -L mdt -E -1 -c 2 -S 128K", NULL, "-E 128K -L mdt -E -1 -c 2 -S 128K", "30"},
    {"flr", "-N -c 1 -S 256K -N -c 2 -S 512K", NULL, "-N -c 1 -S 256K -N -c 2 -S 512K", "130"},
    /* Lustre leaves the first OST out of a folder's attribute. */
    {"index", "-i 1 -c 1 -S 256K", "-c 1 -S 256K", "-c 1 -S 256K", "1"},
    {"list", "-o 1,3 -S 256K", NULL, "-c 2 -S 256K", "13"},
    {"none", NULL, NULL, "-c 1 -S 4M", "1"},
    {"over", "-C 8 -S 128K", NULL, "-C 8 -S 128K", NULL},
    {"overall", "-C -2 -S 128K", NULL, "-C 8 -S 128K", "23012301"},
    {"pfl", "-E 256K -c 1 -S 64K -E 4M -c 2 -S 256K -E -1 -c 4 -S 1M", NULL,
     "-E 256K -c 1 -S 64K -E 4M -c 2 -S 256K -E -1 -c 4 -S 1M", NULL},
    {"pflpool", "-E 256K -c 1 -S 64K -p flash -E -1 -c -1 -S 256K -p flash", NULL,
     "-E 256K -c 1 -S 64K -p flash -E -1 -c 2 -S 256K -p flash", "232"},
    {"plain", "-c 2 -S 256K", NULL, "-c 2 -S 256K", NULL},
    {"pool", "-c 1 -S 256K -p flash", NULL, "-c 1 -S 256K -p flash", NULL},
    {"sel", "-E 128M -z 64M -c 1 -E -1 -z 64M -c 2", NULL,
     "-E 128M -z 64M -c 1 -S 4M -E -1 -z 64M -c 2 -S 4M", "1"},
};

static struct lustre_layout layout;

static struct text bytes_of(const char *name, const char *kind)
{
    struct text bytes = {0};
    const char *path = intern_format("%s/lustre-layouts/%s.%s.lov", TESTS_FOLDER, name, kind);
    assert_int_equal(read_file(path, MIB, &bytes, &(struct problem){0}), 0);
    return bytes;
}

static const char *formatted(void)
{
    struct text text = {0};
    layout_format(&layout, &text);
    return intern_text(&text);
}

static const char *decoded(struct text bytes)
{
    assert_null(layout_decode((const unsigned char *)bytes.data, bytes.length, &layout));
    text_free(&bytes);
    return formatted();
}

static const char *parsed(const char *arguments)
{
    struct problem problem = {0};
    return layout_parse(arguments, &layout, &problem) ? intern(problem.text) : formatted();
}

static void recorded_layouts_read_as_lfs_reads_them(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(recorded); i++) {
        if (recorded[i].given)
            assert_string_equal(decoded(bytes_of(recorded[i].name, "dir")),
                                recorded[i].folder ? recorded[i].folder : recorded[i].given);
        assert_string_equal(decoded(bytes_of(recorded[i].name, "file")), recorded[i].file);
        char osts[32] = "";
        for (int at = 0; at < layout.ost_count; at++)
            osts[at] = (char)('0' + layout.osts[at]);
        if (recorded[i].osts)
            assert_string_equal(osts, recorded[i].osts);
    }
}

static void our_bytes_are_those_that_lfs_sets(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(recorded); i++) {
        if (!recorded[i].given)
            continue;
        struct text ours = {0}, theirs = bytes_of(recorded[i].name, "dir");
        assert_string_equal(parsed(recorded[i].given), recorded[i].given);
        layout_encode(&layout, &ours);
        assert_int_equal(ours.length, theirs.length);
        if (layout.composite) /* the head and the entries; lfs leaves stray bytes in the rest */
            assert_memory_equal(ours.data, theirs.data, 32 + 48 * (size_t)ours.data[14]);
        assert_string_equal(decoded(ours), decoded(theirs));
    }
}

static void other_spellings_give_one_text(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"lfs setstripe --stripe-count=4  --stripe-size 1024k", "-c 4 -S 1M"},
        {"-c4\t-S1MiB --pool fs.flash -i -1", "-c 4 -S 1M -p flash"},
        {"-E 64m -c 2 -S 1M -p flash -E eof",
         "-E 64M -c 2 -S 1M -p flash -E -1 -c 2 -S 1M -p flash"},
        {"-E 1M -p flash -E -1 -p none", "-E 1M -p flash -E -1 -p none"},
        {"-o 0-2 -o 7", "-o 0,1,2,7"},
        {"-N2 -c 1", "-N -c 1 -N -c 1"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_string_equal(parsed(pairs[i][0]), pairs[i][1]);
}

static void bad_arguments_are_refused_with_their_cause(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"-c 4 /scratch", "without a folder"},
        {"-c", "needs a value"},
        {"-c 2001", "-1 to 2000"},
        {"-S 100K", "multiple of 64K"},
        {"-S 8G", "smaller than 4G"},
        {"-S 99999999P", "no size"},
        {"-E 4M -E 1M", "not beyond"},
        {"-E 4M -c 1", "-E -1"},
        {"-c 1 -E -1", "must come before"},
        {"-L mdt", "first component"},
        {"-p 'a;b'", "no pool"},
        {"-o 0-9999", "too many OSTs"},
        {"-z 64M", "needs -E"},
        {"-N16 -E 1M -E 2M -E -1", "32 components"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_contains(parsed(pairs[i][0]), pairs[i][1]);
}

static void the_last_part_is_the_one_that_holds_the_end(void **state)
{
    (void)state;
    parsed("-N -E 4M -c 1 -E -1 -c 2 -N -c 3");
    assert_int_equal(layout_last_part(&layout, 4 * MIB)->count, 1);
    assert_int_equal(layout_last_part(&layout, 4 * MIB + 1)->count, 2);
    assert_int_equal(layout_last_part(&layout, LAYOUT_EOF)->count, 2);
}

static void cut_and_foreign_layouts_are_refused(void **state)
{
    (void)state;
    struct text bytes = bytes_of("pflpool", "file");
    for (size_t length = 0; length < bytes.length; length++) {
        /* A copy of just that length, so that a sanitizer sees a read beyond it. */
        unsigned char *copy = memcpy(xcalloc(length, 1), bytes.data, length);
        assert_non_null(layout_decode(copy, length, &layout));
        free(copy);
    }
    bytes.data[2] = (char)0xD7;
    assert_contains(layout_decode((unsigned char *)bytes.data, bytes.length, &layout), "unknown");
    text_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recorded_layouts_read_as_lfs_reads_them),
        cmocka_unit_test(our_bytes_are_those_that_lfs_sets),
        cmocka_unit_test(other_spellings_give_one_text),
        cmocka_unit_test(bad_arguments_are_refused_with_their_cause),
        cmocka_unit_test(the_last_part_is_the_one_that_holds_the_end),
        cmocka_unit_test(cut_and_foreign_layouts_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
