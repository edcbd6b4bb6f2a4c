#include "tests/unit/unit.h"

#include "bench/protocol/event.h"
#include "bench/protocol/order.h"
#include "kernels/base/memory.h"

#include <stdio.h>

enum { LINE_BYTES = 2 * EVENT_BYTES };

/* As the driver gets it: after a library's unfinished line, and without the newline. */
static void receive(struct outgoing *sent, const char *noise, char *line)
{
    event_finish(sent);
    snprintf(line, LINE_BYTES, "%s%.*s", noise, (int)sent->length - 1, sent->line);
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

static void long_text_is_cut_between_characters(void **state)
{
    (void)state;
    static const char *const keys[] = {"odd", "even"};
    for (size_t key = 0; key < COUNT_OF(keys); key++) {
        struct outgoing sent;
        struct event event;
        char line[LINE_BYTES];
        event_start(&sent, "warning");
        event_text(&sent, keys[key], "");
        for (int i = 0; i < EVENT_BYTES; i++)
            event_more(&sent, "é");
        receive(&sent, "", line);
        assert_true(event_parse(line, &event));
        size_t length = strlen(event_get(&event, keys[key]));
        assert_true(length > 900 && length % 2 == 0);
    }
}

static void an_order_arrives_whole_or_not_at_all(void **state)
{
    (void)state;
    const char *values[PARAM_COUNT];
    for (int id = 0; id < PARAM_COUNT; id++)
        values[id] = id == PARAM_LABEL ? "two\nlines" : "";
    struct task tasks[] = {{"c1", values, "", 0}, {"c2", values, "/a b", 3}};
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
        cmocka_unit_test(long_text_is_cut_between_characters),
        cmocka_unit_test(an_order_arrives_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
