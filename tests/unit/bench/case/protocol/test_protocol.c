#include "tests/unit/unit.h"

#include "bench/case/protocol/failure.h"
#include "bench/case/protocol/order.h"
#include "kernels/base/memory.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { LINE_BYTES = 1100 };

static FILE *sent_lines;
static int usual_stderr;

static void start_listening(void)
{
    sent_lines = tmpfile();
    usual_stderr = dup(STDERR_FILENO);
    assert_true(sent_lines && usual_stderr >= 0);
    dup2(fileno(sent_lines), STDERR_FILENO);
}

/* Without their newlines. */
static struct strings stop_listening(void)
{
    dup2(usual_stderr, STDERR_FILENO);
    close(usual_stderr);
    assert_int_equal(fseek(sent_lines, 0, SEEK_SET), 0);
    struct strings lines = {0};
    for (char line[LINE_BYTES]; fgets(line, sizeof line, sent_lines);) {
        assert_true(strlen(line) <= 1000);
        strings_printf(&lines, "%.*s", (int)strlen(line) - 1, line);
    }
    fclose(sent_lines);
    return lines;
}

/* As the driver gets it: after a library's unfinished line. */
static void receive(struct outgoing *sent, const char *noise, char *line)
{
    start_listening();
    event_send(sent);
    struct strings lines = stop_listening();
    snprintf(line, LINE_BYTES, "%s%s", noise, lines.items[0]);
    strings_free(&lines);
}

static void an_event_arrives_after_noise(void **state)
{
    (void)state;
    struct outgoing sent;
    struct event event;
    char line[LINE_BYTES];
    event_start(&sent, "sample");
    event_text(&sent, "text", "a=b\tc\n@bench-event\tend");
    event_integer(&sent, "least", INT64_MIN);
    event_real(&sent, "seconds", 0.125);
    receive(&sent, "noise @bench-event\ttorn", line);
    assert_true(event_parse(line, &event));
    assert_string_equal(line, "noise @bench-event\ttorn");
    assert_string_equal(event.kind, "sample");
    assert_string_equal(event_get(&event, "text"), "a=b c @bench-event end");
    assert_string_equal(event_get(&event, "least"), "-9223372036854775808");
    assert_true(event_number(&event, "seconds") == 0.125);
    assert_string_equal(event_get(&event, "absent"), "");
}

static void a_cut_or_changed_event_is_not_believed(void **state)
{
    (void)state;
    struct outgoing sent;
    struct event event;
    char line[LINE_BYTES];
    event_start(&sent, "sample");
    event_real(&sent, "total_s", 1.5);
    receive(&sent, "", line);
    for (size_t at = strlen(line); at-- > 0;) {
        line[at] ^= 1;
        assert_false(event_parse(line, &event));
        line[at] ^= 1;
    }
    for (size_t at = strlen(line); at-- > 0;) {
        line[at] = '\0';
        assert_false(event_parse(line, &event));
    }
}

static struct strings long_event_from(int rank, const char *text)
{
    struct outgoing sent;
    start_listening();
    event_set_rank(rank);
    event_start_urgent(&sent, "warning");
    event_text(&sent, "text", text);
    for (int field = 0; field < 500; field++)
        event_integer(&sent, event_digits(field).text, field + rank);
    event_send(&sent);
    event_set_rank(0);
    return stop_listening();
}

static void long_events_of_two_ranks_arrive_whole_unless_a_piece_is_lost(void **state)
{
    (void)state;
    struct text text = {0};
    for (int i = 0; i < 3000; i++)
        text_add(&text, "é");
    for (size_t lost = 0; lost < 3; lost++) {
        struct strings lines[] = {long_event_from(1, text.data), long_event_from(2, text.data)};
        struct event_pieces pieces = {0};
        int arrived = 0;
        assert_int_equal(lines[0].count, lines[1].count);
        for (size_t i = 0; i < 2 * lines[0].count; i++) {
            struct event event;
            char *line = lines[i % 2].items[i / 2];
            assert_null(strstr(line, "\xC3\t"));
            assert_true(event_parse(line, &event));
            if ((lost && i == 2 * (lost - 1)) || !event_join(&pieces, &event))
                continue;
            arrived++;
            assert_string_equal(event.kind, "warning");
            assert_string_equal(event_get(&event, "text"), text.data);
            assert_int_equal(event_number(&event, "499"), 500 + i % 2);
        }
        assert_int_equal(arrived, lost ? 1 : 2);
        event_pieces_free(&pieces);
        strings_free(&lines[0]);
        strings_free(&lines[1]);
    }
    text_free(&text);
}

static void a_failure_travels_as_fields(void **state)
{
    (void)state;
    struct outgoing sent;
    struct event event;
    char line[LINE_BYTES];
    event_start_urgent(&sent, "failure");
    failure_to_event(&(struct failure){STATUS_CRASH, PHASE_TIMED, 3, SIGSEGV, .function = "f"},
                     &sent);
    receive(&sent, "", line);
    assert_true(event_parse(line, &event));
    struct failure found = failure_from_event(&event);
    assert_true(found.status == STATUS_CRASH && found.signal == SIGSEGV && !found.message);
    assert_string_equal(failure_reason(&found), "SIGSEGV in f (timed phase, rank 3)");
}

static void an_order_arrives_whole_or_not_at_all(void **state)
{
    (void)state;
    const char *values[PARAM_COUNT];
    for (int id = 0; id < PARAM_COUNT; id++)
        values[id] = id == PARAM_LABEL ? "two\nlines" : "";
    struct task tasks[] = {{"c1", values, "", 0, NULL}, {"c2", values, "/a b", 3, "/c"}};
    struct order sent = {.launch = 4,
                         .repetitions = 5,
                         .keep = true,
                         .seed = INT64_MAX,
                         .timeout_s = 0.5,
                         .tasks = tasks,
                         .count = 2},
                 found;
    struct text bytes = {0};
    order_encode(&sent, &bytes);
    const char *body = bytes.data + ORDER_LENGTH_DIGITS;
    size_t length = bytes.length - ORDER_LENGTH_DIGITS;
    assert_int_equal(order_decode(body, length, &found, &(struct problem){0}), 0);
    assert_true(found.launch == 4 && found.repetitions == 5 && found.keep && !found.verify);
    assert_true(found.seed == INT64_MAX && found.timeout_s == 0.5 && found.count == 2);
    assert_string_equal(found.tasks[1].folder, "/a b");
    assert_string_equal(found.tasks[1].values[PARAM_LABEL], "two\nlines");
    assert_int_equal(found.tasks[1].samples_done, 3);
    order_free_decoded(&found);
    while (length-- > 0) {
        assert_int_equal(order_decode(body, length, &found, &(struct problem){0}), -1);
        order_free_decoded(&found);
    }
    text_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_arrives_after_noise),
        cmocka_unit_test(a_cut_or_changed_event_is_not_believed),
        cmocka_unit_test(long_events_of_two_ranks_arrive_whole_unless_a_piece_is_lost),
        cmocka_unit_test(a_failure_travels_as_fields),
        cmocka_unit_test(an_order_arrives_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
