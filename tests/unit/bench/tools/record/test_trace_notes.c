#include "tests/unit/unit.h"

#include "bench/tools/record/fold.h"
#include "bench/tools/record/trace_notes.h"
#include "kernels/base/files.h"
#include "kernels/replay/note.h"

#include <stdlib.h>
#include <unistd.h>

enum { VARIABLE = 7, ROW = 9, WIDTH = 5 };

/* One rank's netCDF file with a variable of records, of which each call writes one. */
static struct text notes_of_records(int64_t records)
{
    struct text notes = {0};
    text_add(&notes, NOTES_MAGIC);
    NOTE_APPEND(&notes, NOTE_PROCESS, "node", 0, 1);
    NOTE_APPEND(&notes, NOTE_OPEN, "out.nc", 0, NOTED_NETCDF, 0, 1, 0, 0, 0);
    NOTE_APPEND(&notes, NOTE_VARIABLE, "u", 0, VARIABLE, ELEMENT(CLASS_REAL, 8), 0, 0, 0, 0, 1, 0,
                WIDTH, 0);
    NOTE_APPEND(&notes, NOTE_REGION, "", ROW, SLAB_BOX, 0, 1, 0, WIDTH);
    NOTE_APPEND(&notes, NOTE_STEP, "", 0, 0, 0, NOTE_TRANSFER, 0, VARIABLE, ROW, 1, 0, 0,
                CALL_WRITES);
    NOTE_APPEND(&notes, NOTE_STEP, "", 0, 0, 1000, NOTE_CALL, 0, ROLE_MOVE);
    if (records > 1)
        NOTE_APPEND(&notes, NOTE_REPEAT, "", 2, 2 * (records - 1), 0, 0, 0, 0, 0,
                    1000 * (records - 1));
    return notes;
}

static int read_notes(const struct text *notes, size_t length, struct trace *trace,
                      struct problem *problem)
{
    char path[] = "/tmp/notes-XXXXXX";
    int fd = mkstemp(path);
    assert_true(fd >= 0 && write_fully(fd, notes->data, length) && close(fd) == 0);
    int result = trace_add_file(trace, path, problem);
    unlink(path);
    trace_finish(trace);
    return result;
}

static void a_long_run_is_counted_and_not_kept(void **state)
{
    (void)state;
    enum { RECORDS = 300000 };
    struct text notes = notes_of_records(RECORDS);
    struct trace trace = {0};
    struct splitter splitter = {.trace = &trace};
    struct output output;
    assert_int_equal(read_notes(&notes, notes.length, &trace, &(struct problem){0}), 0);
    assert_in_range(trace.sessions->variables->transfers[WRITING].count, 1, RECORDS / 2);
    assert_true(output_fold(&splitter, trace.sessions, WRITING, &output));
    assert_int_equal(output.arrays->records, RECORDS);
    assert_contains(output.arrays->parameters, "shape: 5\n");
    assert_true(output.bytes == RECORDS * WIDTH * 8 && output.replay_bytes == output.bytes);
    assert_in_range(output.seconds * 1e6 + 0.5, RECORDS, RECORDS);
    output_free(&output);
    splitter_free(&splitter);
    trace_free(&trace);
    text_free(&notes);
}

static void notes_may_end_anywhere(void **state)
{
    (void)state;
    struct text notes = notes_of_records(2);
    note_append(&notes, NOTE_END, NULL, 0, "");
    for (size_t length = 0; length <= notes.length; length++) {
        struct trace trace = {0};
        assert_int_equal(read_notes(&notes, length, &trace, &(struct problem){0}), 0);
        assert_int_equal(trace.unfinished, length < notes.length);
        trace_free(&trace);
    }
    text_free(&notes);
}

static void damage_is_refused_with_its_place_and_cause(void **state)
{
    (void)state;
    static const struct {
        int kind;
        size_t count;
        int64_t numbers[9];
        const char *cause;
    } faults[] = {
        {NOTE_KINDS, 0, {0}, "of no known kind"},
        {NOTE_STEP, 4, {0, 0, 0, NOTE_OPEN}, "neither a call nor a transfer"},
        {NOTE_REPEAT, 5, {3, 1}, "does not fit"},
        {NOTE_REPEAT, 5, {1, INT64_MAX}, "more steps than"},
        {NOTE_CALL, 2, {0}, "too few numbers"},
        {NOTE_PROCESS, 2, {0, 1}, "not named once"},
        {NOTE_CALL, 5, {1}, "a file that was not opened"},
        {NOTE_CALL, 5, {0, ROLES}, "no valid role"},
        {NOTE_OPEN, 7, {1, NOTED_HDF5, 4, 4}, "an opening has no valid"},
        {NOTE_VARIABLE, 9, {0, 1, 0, 0, -1, 0, 0, -3}, "no valid type or shape"},
        {NOTE_TRANSFER, 8, {0, VARIABLE + 1}, "a transfer has no variable"},
        {NOTE_TRANSFER, 8, {0, VARIABLE, ROW, 0, -1}, "no valid place"},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        struct text notes = notes_of_records(1);
        struct trace trace = {0};
        struct problem problem = {0};
        const char *place = intern_format("damaged at byte %zu: ", notes.length);
        note_append(&notes, faults[i].kind, faults[i].numbers, faults[i].count, "");
        assert_int_equal(read_notes(&notes, notes.length, &trace, &problem), -1);
        assert_contains(problem.text, place);
        assert_contains(problem.text, faults[i].cause);
        trace_free(&trace);
        text_free(&notes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_run_is_counted_and_not_kept),
        cmocka_unit_test(notes_may_end_anywhere),
        cmocka_unit_test(damage_is_refused_with_its_place_and_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
