#include "bench/tools/record/stand_in.h"

#include "kernels/base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Files of one series whose contents differ get this many workloads, and then share them. */
enum { MOST_KINDS_IN_SERIES = 3 };

/* Equal outputs, which may or may not get a workload of their own. */
struct variety {
    const char *series;
    size_t first, outputs;
    double bytes; /* of each */
    bool chosen;
    size_t stand_in; /* the chosen variety of its series that is nearest in size */
};

struct varieties {
    struct variety *items;
    size_t count;
    size_t *of_output;
};

static struct varieties find_varieties(const struct output *outputs, size_t count)
{
    struct varieties all = {xcalloc(count, sizeof *all.items), 0, xcalloc(count, sizeof(size_t))};
    struct map places = {0};
    for (size_t index = 0; index < count; index++) {
        const struct output *output = &outputs[index];
        if (!output->array_count)
            continue;
        struct text content = {0};
        text_add(&content, output->parameters);
        for (size_t i = 0; i < output->array_count; i++)
            text_printf(&content, "%" PRId64 " %" PRId64 "%s", output->arrays[i].variables,
                        output->arrays[i].records, output->arrays[i].parameters);
        size_t place = all.of_output[index] = map_add(&places, text_string(&content), all.count);
        if (place >= all.count)
            all.items[all.count++] =
                (struct variety){intern_format("%d %d %s", output->direction, output->session->api,
                                               path_without_numbers(output->session->path)),
                                 index, .bytes = output->bytes, .stand_in = SIZE_MAX};
        all.items[place].outputs++;
        text_free(&content);
    }
    map_free(&places);
    return all;
}

/* The bytes by which a replay would be off for each of its outputs. */
static double misfit(const struct varieties *all, const struct variety *is)
{
    return fabs(is->bytes - (is->stand_in == SIZE_MAX ? 0 : all->items[is->stand_in].bytes));
}

/* Each choice is the variety of the series that those before it stand for worst. */
static void choose_in_series(struct varieties *all, struct variety *first)
{
    struct variety *end = all->items + all->count;
    for (int choice = 0; choice < MOST_KINDS_IN_SERIES; choice++) {
        struct variety *worst = NULL;
        for (struct variety *is = first; is < end; is++)
            if (is->series == first->series && !is->chosen &&
                (!worst || (double)is->outputs * misfit(all, is) >
                               (double)worst->outputs * misfit(all, worst)))
                worst = is;
        if (!worst)
            return;
        for (struct variety *is = first; is < end; is++)
            if (is->series == first->series && (is == worst || is->stand_in == SIZE_MAX ||
                                                fabs(is->bytes - worst->bytes) < misfit(all, is)))
                is->stand_in = (size_t)(worst - all->items);
        worst->chosen = true;
    }
}

struct stand_in *choose_stand_ins(const struct output *outputs, size_t count)
{
    struct varieties all = find_varieties(outputs, count);
    struct stand_in *chosen = xcalloc(count, sizeof *chosen);
    for (size_t i = 0; i < count; i++) {
        if (!outputs[i].array_count)
            continue;
        struct variety *own = &all.items[all.of_output[i]];
        if (own->stand_in == SIZE_MAX)
            choose_in_series(&all, own);
        chosen[i] = (struct stand_in){all.items[own->stand_in].first, own->chosen};
    }
    free(all.items);
    free(all.of_output);
    return chosen;
}
