#include "bench/tools/record/reopening.h"

#include "kernels/base/checked.h"

/* Of several alike, the one with records is not the fixed one that was written at the start. */
static struct folded_array *array_like(const struct output *output, const struct folded_array *like)
{
    struct folded_array *found = NULL;
    for (size_t i = 0; i < output->array_count; i++) {
        struct folded_array *is = &output->arrays[i];
        if (is->parameters == like->parameters && is->variables == like->variables &&
            (!found || is->records > found->records))
            found = is;
    }
    return found;
}

/* A checkpoint has the same arrays each time too, but in the same place. */
static bool appends_record(const struct output *output, const struct output *later)
{
    bool appends = later->array_count && later->farthest_start > output->farthest_start &&
                   later->session->api == output->session->api &&
                   later->session->members == output->session->members;
    for (size_t i = 0; appends && i < output->array_count; i++)
        appends = output->arrays[i].records <= output->reopenings + 1;
    for (size_t i = 0; appends && i < later->array_count; i++)
        appends = later->arrays[i].records <= 1 && array_like(output, &later->arrays[i]);
    return appends;
}

bool output_take_reopening(struct output *output, const struct output *later)
{
    if (!appends_record(output, later))
        return false;
    for (size_t i = 0; i < later->array_count; i++) {
        struct folded_array *array = array_like(output, &later->arrays[i]);
        array->records = size_max(array->records, 1) + 1;
    }
    for (size_t i = 0; i < later->departures.count; i++)
        departures_add(&output->departures, later->departures.items[i]);
    output->bytes += later->bytes;
    output->replay_bytes += later->replay_bytes;
    output->seconds += later->seconds;
    output->farthest_start = later->farthest_start;
    output->reopenings++;
    output->compute_s +=
        (later->session->openings->pause_before_s - output->compute_s) / (double)output->reopenings;
    output->seeks_end |= later->seeks_end;
    output->sync = later->sync == SYNC_NEVER ? output->sync : SYNC_RECORD;
    output->redefine = later->redefine;
    return true;
}
