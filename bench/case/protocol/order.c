/* Both ends are the same executable, so the encoding is the struct as it is, then strings. */
#include "bench/case/protocol/order.h"

#include "bench/case/params/workload.h"
#include "kernels/base/map.h"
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

/* Only those that are given, each after its id. */
static void add_given(struct text *bytes, const char *const values[PARAM_COUNT])
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (values[id]) {
            add_integer(bytes, id);
            add_string(bytes, values[id]);
        }
    }
    add_integer(bytes, -1);
}

/* Workloads travel whole, so that nodes need not see their files. Maps are too large for that. */
static void add_workloads(struct text *bytes, const struct order *order)
{
    struct strings names = {0}, maps = {0};
    for (size_t i = 0; i < order->count; i++) {
        map_files_of(order->tasks[i].values, &maps);
        if (workload_find(order->tasks[i].values[PARAM_WORKLOAD]))
            strings_add_once(&names, order->tasks[i].values[PARAM_WORKLOAD]);
    }
    add_integer(bytes, (int64_t)maps.count);
    for (size_t i = 0; i < maps.count; i++) {
        add_string(bytes, maps.items[i]);
        add_string(bytes, map_file_path(maps.items[i]));
    }
    add_integer(bytes, (int64_t)names.count);
    for (size_t i = 0; i < names.count; i++) {
        const struct workload *workload = workload_find(names.items[i]);
        add_string(bytes, workload->name);
        add_integer(bytes, (int64_t)workload->count);
        for (size_t j = 0; j < workload->count; j++) {
            add_string(bytes, workload->arrays[j].name);
            add_given(bytes, workload->arrays[j].values);
        }
    }
    strings_free(&names);
    strings_free(&maps);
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
        add_string(&body, task->from_folder ? task->from_folder : "");
        add_integer(&body, task->samples_done);
        for (int id = 0; id < PARAM_COUNT; id++)
            add_string(&body, task->values[id]);
    }
    add_workloads(&body, order);
    text_printf(bytes, "%0*zu", ORDER_LENGTH_DIGITS, body.length);
    text_add_bytes(bytes, body.data, body.length);
    text_free(&body);
}

struct order_reader {
    const char *next, *end;
    bool overrun;
};

static const char *take_string(struct order_reader *reader)
{
    const char *string = reader->next;
    const char *end = memchr(string, '\0', (size_t)(reader->end - string));
    reader->overrun |= !end;
    if (!end)
        return "";
    reader->next = end + 1;
    return string;
}

static int64_t take_integer(struct order_reader *reader)
{
    return strtoll(take_string(reader), NULL, 10);
}

static void take_workloads(struct order_reader *reader)
{
    for (int64_t left = take_integer(reader); left > 0 && !reader->overrun; left--) {
        const char *name = intern(take_string(reader));
        map_file_put((struct named_map){name, intern(take_string(reader))});
    }
    for (int64_t left = take_integer(reader); left > 0 && !reader->overrun; left--) {
        struct workload workload = {.origin = "the order", .name = take_string(reader)};
        for (int64_t arrays = take_integer(reader); arrays > 0 && !reader->overrun; arrays--) {
            struct workload_array *array = APPEND(workload.arrays, workload.count);
            array->name = intern(take_string(reader));
            for (int64_t id;
                 (id = take_integer(reader)) >= 0 && id < PARAM_COUNT && !reader->overrun;)
                array->values[id] = intern(take_string(reader));
        }
        workload_add(&workload);
    }
}

int order_decode(const char *bytes, size_t length, struct order *order, struct problem *problem)
{
    struct order_reader reader = {bytes, bytes + length, false};
    *order = (struct order){0};
    int64_t parameters = take_integer(&reader);
    if (parameters != PARAM_COUNT || take_integer(&reader) != sizeof *order ||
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
        task->from_folder = take_string(&reader);
        task->samples_done = (int)take_integer(&reader);
        task->values = values;
        for (int id = 0; id < PARAM_COUNT; id++)
            values[id] = take_string(&reader);
    }
    take_workloads(&reader);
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
