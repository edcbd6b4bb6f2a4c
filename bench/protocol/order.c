/* Both ends are the same executable, so the encoding is the struct as it is, then strings. */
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
    add_integer(&body, PARAM_COUNT);
    add_integer(&body, sizeof *order);
    text_add_bytes(&body, (const char *)order, sizeof *order);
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
    if (take_integer(&reader) != PARAM_COUNT || take_integer(&reader) != sizeof *order ||
        reader.end - reader.next < (ptrdiff_t)sizeof *order)
        return FAIL(problem, "the driver and the workers are different builds of bench");
    memcpy(order, reader.next, sizeof *order);
    reader.next += sizeof *order;
    size_t count = order->count;
    for (order->tasks = NULL, order->count = 0; order->count < count && !reader.overrun;) {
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
