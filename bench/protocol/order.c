/* Both ends are the same executable, so the encoding is just strings in a fixed order. */
#include "bench/protocol/order.h"

#include "kernels/base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void add_string(struct text *bytes, const char *string)
{
    text_add_bytes(bytes, string, strlen(string) + 1);
}

static void add_integer(struct text *bytes, int64_t value)
{
    text_printf(bytes, "%" PRId64 "%c", value, '\0');
}

void order_encode(const struct order *order, struct text *bytes)
{
    struct text body = {0};
    const int64_t numbers[] = {
        PARAM_COUNT,          order->launch, order->warmup,
        order->repetitions,   order->verify, order->keep,
        order->describe,      order->seed,   (int64_t)(order->timeout_s * 1e9),
        (int64_t)order->count};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        add_integer(&body, numbers[i]);
    for (const struct task *task = order->tasks; task < order->tasks + order->count; task++) {
        add_string(&body, task->id);
        add_string(&body, task->folder);
        add_integer(&body, task->samples_done);
        for (int id = 0; id < PARAM_COUNT; id++)
            add_string(&body, task->values[id]);
    }
    text_printf(bytes, "%0*zu", ORDER_LENGTH_DIGITS, body.length);
    text_add_bytes(bytes, body.data, body.length);
    text_free(&body);
}

struct reader {
    const char *next, *end;
    bool overrun;
};

static const char *take_string(struct reader *reader)
{
    const char *string = reader->next;
    const char *end = memchr(string, '\0', (size_t)(reader->end - string));
    reader->overrun |= !end;
    if (!end)
        return "";
    reader->next = end + 1;
    return string;
}

static int64_t take_integer(struct reader *reader)
{
    return strtoll(take_string(reader), NULL, 10);
}

int order_decode(const char *bytes, size_t length, struct order *order, struct problem *problem)
{
    struct reader reader = {bytes, bytes + length, false};
    *order = (struct order){0};
    if (take_integer(&reader) != PARAM_COUNT)
        return FAIL(problem, "the driver and the workers are different builds of bench");
    order->launch = (int)take_integer(&reader);
    order->warmup = (int)take_integer(&reader);
    order->repetitions = (int)take_integer(&reader);
    order->verify = take_integer(&reader);
    order->keep = take_integer(&reader);
    order->describe = take_integer(&reader);
    order->seed = take_integer(&reader);
    order->timeout_s = (double)take_integer(&reader) * 1e-9;
    for (int64_t left = take_integer(&reader); left > 0 && !reader.overrun; left--) {
        struct task *task = APPEND(order->tasks, order->count);
        const char **values = xcalloc(PARAM_COUNT, sizeof *values);
        task->id = take_string(&reader);
        task->folder = take_string(&reader);
        task->samples_done = (int)take_integer(&reader);
        task->values = values;
        for (int id = 0; id < PARAM_COUNT; id++)
            values[id] = take_string(&reader);
    }
    if (reader.overrun || reader.next != reader.end)
        return FAIL(problem, "the driver's order was damaged on its way through the launcher");
    return 0;
}

void order_free_decoded(struct order *order)
{
    for (size_t i = 0; i < order->count; i++)
        free((void *)order->tasks[i].values);
    free(order->tasks);
}
