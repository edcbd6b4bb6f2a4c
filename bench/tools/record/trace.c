#include "bench/tools/record/trace.h"

#include "kernels/base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_STEPS (INT64_C(1) << 32)

const char *path_without_numbers(const char *path)
{
    struct text plain = {0};
    for (const char *next = path; *next; next++)
        if (!isdigit((unsigned char)*next))
            text_add_bytes(&plain, next, 1);
        else if (!isdigit((unsigned char)next[1]))
            text_add(&plain, "#");
    return intern_text(&plain);
}

static int by_member(const void *a, const void *b)
{
    return (*(struct opening *const *)a)->member - (*(struct opening *const *)b)->member;
}

/* Those that opened a file alone are numbered among themselves. */
static void number_members(struct session *session)
{
    struct opening **ranked = xcalloc(session->opening_count, sizeof(struct opening *));
    for (size_t i = 0; i < session->opening_count; i++)
        ranked[i] = &session->openings[i];
    qsort(ranked, session->opening_count, sizeof(struct opening *), by_member);
    for (size_t i = 0; i < session->opening_count; i++)
        ranked[i]->member = (int)i;
    session->members = (int)session->opening_count;
    free(ranked);
}

void trace_finish(struct trace *trace)
{
    trace->steps_left = MOST_STEPS;
    for (size_t place = 0; place < trace->session_count; place++) {
        struct session *session = &trace->sessions[place];
        if (session->alone)
            number_members(session);
        for (size_t i = 0; i < session->variable_count * DIRECTIONS; i++) {
            struct transfer_list *list =
                &session->variables[i / DIRECTIONS].transfers[i % DIRECTIONS];
            for (size_t at = 0; at < list->count; at++)
                list->items[at].member = session->openings[list->items[at].member].member;
        }
    }
}

struct noted_region *trace_region(struct trace *trace, int64_t id, bool add)
{
    char key[24];
    size_t place = trace->region_count;
    snprintf(key, sizeof key, "%" PRIx64, (uint64_t)id);
    if (!map_find(&trace->region_places, key, &place) && add) {
        map_add(&trace->region_places, key, place);
        *APPEND(trace->regions, trace->region_count) =
            trace_allocate(trace, 1, sizeof(struct noted_region));
        trace->regions[place]->id = id;
    }
    return place < trace->region_count ? trace->regions[place] : NULL;
}

void *trace_allocate(struct trace *trace, size_t count, size_t size)
{
    return *APPEND(trace->allocations, trace->allocation_count) = xcalloc(count, size);
}

void trace_free(struct trace *trace)
{
    for (size_t place = 0; place < trace->session_count; place++) {
        struct session *session = &trace->sessions[place];
        for (size_t i = 0; i < session->variable_count * DIRECTIONS; i++)
            free(session->variables[i / DIRECTIONS].transfers[i % DIRECTIONS].items);
        free(session->pauses_s);
        free(session->openings);
        free(session->variables);
    }
    for (size_t i = 0; i < trace->region_count; i++)
        typemap_release(trace->regions[i]->view);
    for (size_t i = 0; i < trace->allocation_count; i++)
        free(trace->allocations[i]);
    free(trace->allocations);
    free(trace->sessions);
    free(trace->regions);
    free(trace->openings_so_far);
    strings_free(&trace->obstacles);
    strings_free(&trace->uncounted);
    map_free(&trace->hosts);
    map_free(&trace->region_places);
    map_free(&trace->session_places);
    map_free(&trace->variable_places);
    map_free(&trace->opening_counters);
}
