#include "tests/unit/unit.h"

#include "bench/case/system/scratch.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/replay/hints.h"
#include "kernels/replay/reader.h"
#include "kernels/replay/survey.h"

#include <stdlib.h>
#include <sys/resource.h>

static char folder[] = "/tmp/test-recorded-calls-XXXXXX";
static struct problem problem;
static struct text notes;

#define NOTE(kind, text, ...) NOTE_APPEND(&notes, kind, text, __VA_ARGS__)
#define CALL(...) \
    note_append(&notes, CALLS_CALL, &(struct recorded_call){__VA_ARGS__}.pause_ns, CALL_NUMBERS, "")

/* With /data/out open on handle 0, and an int in slot 0. */
static void begin(int rank, int ranks)
{
    problem = (struct problem){0};
    text_clear(&notes);
    text_add(&notes, CALLS_MAGIC);
    NOTE(CALLS_PROCESS, "node", rank, ranks);
    NOTE(CALLS_PATH, "/data/out", 0);
    NOTE(CALLS_TYPE, "", 0, TYPE_BASIC, 4, 0, 4, BASIC_INTEGER);
    CALL(.op = OP_MPI_OPEN, .flags = OPEN_WRITES | OPEN_CREATES,
         .offset = rank ? FOUND_UNKNOWN : FOUND_ABSENT);
}

static void write_ints(int64_t step, int64_t count)
{
    CALL(.op = OP_MPI_WRITE, .flags = TRAIT_AT_OFFSET | TRAIT_COLLECTIVE, .offset = step,
         .count = count, .pause_ns = 10);
}

static void save(const char *name)
{
    assert_int_equal(replace_file(intern_format("%s/calls/%s", folder, name), &notes, &problem), 0);
}

/* Returns the calls, or -1. */
static int64_t read_all(struct recorded_call *last)
{
    struct call_reader reader;
    save("0");
    int got = call_reader_open_rank(&reader, folder, 0, &problem);
    while (got >= 0 && (got = call_reader_next(&reader, &problem)) > 0)
        *last = reader.call;
    int64_t calls = got < 0 ? -1 : reader.calls;
    call_reader_close(&reader);
    return calls;
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void a_repetition_unfolds_in_constant_memory(void **state)
{
    enum { STEPS = 500000 };
    struct recorded_call last = {0};
    (void)state;
    begin(0, 1);
    write_ints(100, 25);
    CALL(.op = OP_MPI_SYNC);
    NOTE(CALLS_REPEAT, "", 2, 2 * STEPS - 1, 7 * STEPS, 0, 0, 0, 0, 0);
    long before = peak_kib();
    assert_int_equal(read_all(&last), 2 * STEPS + 2);
    assert_in_range(peak_kib() - before, 0, 4096);
    assert_int_equal(last.op, OP_MPI_WRITE);
    assert_int_equal(last.offset, 100 * (STEPS + 1));
    assert_int_equal(last.pause_ns, 7);
}

static void a_file_may_end_anywhere(void **state)
{
    struct recorded_call last;
    int64_t calls = 3;
    (void)state;
    begin(0, 1);
    write_ints(0, 1);
    CALL(.op = OP_MPI_CLOSE);
    for (; notes.length; notes.length--) {
        int64_t now = read_all(&last);
        assert_in_range(now, size_max(calls - 1, 0), calls);
        calls = now;
    }
    assert_int_equal(calls, 0);
}

#define REFUSED(cause, ...)                                    \
    do {                                                       \
        begin(0, 1);                                           \
        __VA_ARGS__;                                           \
        assert_true(read_all(&(struct recorded_call){0}) < 0); \
        assert_contains(problem.text, "calls/0 is damaged");   \
        assert_contains(problem.text, cause);                  \
    } while (0)

static void damage_is_refused_with_its_cause(void **state)
{
    (void)state;
    REFUSED("version", notes.data[3] = 'x');
    REFUSED("no known kind", NOTE(99, "", 0));
    REFUSED("64 bits", text_add(&notes, "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"));
    REFUSED("no valid slot", NOTE(CALLS_PATH, "/x", CALLS_PATHS));
    REFUSED("no valid rank", NOTE(CALLS_PROCESS, "", 2, 2));
    REFUSED("path that is not defined", CALL(.op = OP_POSIX_UNLINK, .path = 1));
    REFUSED("not open", CALL(.op = OP_MPI_SYNC, .handle = 1));
    REFUSED("not open", CALL(.op = OP_POSIX_WRITE));
    REFUSED("opened twice", CALL(.op = OP_MPI_OPEN));
    REFUSED("no request", CALL(.op = OP_MPI_WAIT));
    REFUSED("time", CALL(.op = OP_MPI_SYNC, .pause_ns = -1));
    REFUSED("out of range", write_ints(-1, 1));
    REFUSED("more bytes", write_ints(0, FARTHEST_BYTE));
    REFUSED("repetition", NOTE(CALLS_REPEAT, "", 2, 5, 0, 0, 0));
    REFUSED("limit", NOTE(CALLS_REPEAT, "", 1, INT64_MAX, 0, 0, 0));
    REFUSED("members", NOTE(CALLS_GROUP, "", 2, 0, 0, 3, -1));
}

static void a_datatype_cannot_lie_about_its_bytes(void **state)
{
    (void)state;
    REFUSED("claims 4 bytes", NOTE(CALLS_TYPE, "", 1, TYPE_CONTIGUOUS, 4, 0, 4, 1000, 0));
    REFUSED("not defined", NOTE(CALLS_TYPE, "", 1, TYPE_DUP, 4, 0, 4, 1));
    REFUSED("arguments", NOTE(CALLS_TYPE, "", 1, TYPE_INDEXED, 4, 0, 4, 1000, 1, 0, 0));
    REFUSED("out of range", NOTE(CALLS_TYPE, "", 1, TYPE_SUBARRAY, 8, 0, 8, 1, 2, 2, 1, 0, 0));
    REFUSED("out of range",
            NOTE(CALLS_TYPE, "", 1, TYPE_HVECTOR, 16, 0, 4, 4, 1, FARTHEST_BYTE, 0));
    REFUSED("nest", for (int i = 0; i < 100; i++) NOTE(CALLS_TYPE, "", 0, TYPE_DUP, 4, 0, 4, 0));
    REFUSED("no place", NOTE(CALLS_TYPE, "", 1, TYPE_HINDEXED, 4, -8, 4, 1, 1, -8, 0);
            CALL(.op = OP_MPI_SET_VIEW, .type = 1); write_ints(0, 1));
}

/* Rank 1 was killed one write before rank 0. */
static void record_two_ranks(struct replay_index *index)
{
    for (int rank = 0; rank < 2; rank++) {
        begin(rank, 2);
        write_ints(40L * rank, 10);
        for (int step = 1; step < 4 - rank; step++)
            write_ints(80, 10);
        save(rank ? "1" : "0");
    }
    assert_int_equal(replay_index_write(folder, &problem), 0);
    assert_int_equal(replay_index_read(folder, index, &problem), 0);
}

static void ranks_stop_at_the_last_collective_call_that_all_reached(void **state)
{
    struct replay_index index;
    (void)state;
    record_two_ranks(&index);
    assert_int_equal(index.ranks[0].calls, 4);
    assert_int_equal(index.totals.left_calls, 1);
    assert_int_equal(index.totals.written_bytes, 240);
    assert_int_equal(index.files[0].most_bytes, 240);
    assert_int_equal(index.files[0].found, FOUND_ABSENT);
    replay_index_free(&index);
}

static void a_change_after_the_recording_is_noticed(void **state)
{
    struct replay_index index;
    (void)state;
    record_two_ranks(&index);
    assert_int_equal(replay_index_check(&index, folder, 1, &problem), 0);
    notes.length--;
    save("1");
    assert_int_equal(replay_index_check(&index, folder, 1, &problem), -1);
    assert_contains(problem.text, "calls/1 is damaged");
    replay_index_free(&index);

    text_clear(&notes);
    assert_int_equal(read_file(intern_format("%s/calls/index", folder), MIB, &notes, &problem), 0);
    for (size_t i = 0; i < notes.length; i++) {
        problem = (struct problem){0};
        notes.data[i] ^= 2;
        save("index");
        assert_int_equal(replay_index_read(folder, &index, &problem), -1);
        assert_contains(problem.text, "calls/index is damaged");
        replay_index_free(&index);
        notes.data[i] ^= 2;
    }
}

static void long_pauses_are_cut_until_they_take_no_longer_than_the_calls(void **state)
{
    struct replay_index index;
    (void)state;
    begin(0, 1);
    CALL(.op = OP_MPI_SYNC, .pause_ns = 5000000000, .own_ns = 10000000);
    NOTE(CALLS_REPEAT, "", 1, 99, 99 * 5000000000, 0, 99 * 10000000L);
    save("0");
    assert_int_equal(replay_index_write(folder, &problem), 0);
    assert_int_equal(replay_index_read(folder, &index, &problem), 0);
    assert_int_equal(index.totals.cut_pauses, 100);
    assert_in_range(index.totals.longest_pause_ns, 5000000, 10000000);
    replay_index_free(&index);
}

static void no_hint_can_name_a_place(void **state)
{
    (void)state;
    assert_true(hint_is_harmless("cb_nodes", "4"));
    assert_true(hint_is_harmless("cb_config_list", "*:2"));
    assert_false(hint_is_harmless("cb_config_list", "n17:1"));
    assert_false(hint_is_harmless("filename", "other"));
    assert_false(hint_is_harmless("romio_filesystem_type", "daos:"));
    assert_false(hint_is_harmless("cb_log", "../log"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repetition_unfolds_in_constant_memory),
        cmocka_unit_test(a_file_may_end_anywhere),
        cmocka_unit_test(damage_is_refused_with_its_cause),
        cmocka_unit_test(a_datatype_cannot_lie_about_its_bytes),
        cmocka_unit_test(ranks_stop_at_the_last_collective_call_that_all_reached),
        cmocka_unit_test(a_change_after_the_recording_is_noticed),
        cmocka_unit_test(long_pauses_are_cut_until_they_take_no_longer_than_the_calls),
        cmocka_unit_test(no_hint_can_name_a_place),
    };
    if (!mkdtemp(folder) || make_folders(intern_format("%s/calls", folder), &problem))
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    scratch_remove(folder);
    return failed;
}
