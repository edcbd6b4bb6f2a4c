/* The notes of all processes, read back and joined by file. Strings are interned. */
#ifndef BENCH_TOOLS_RECORD_TRACE_H
#define BENCH_TOOLS_RECORD_TRACE_H

#include "bench/tools/record/notes.h"
#include "kernels/base/map.h"
#include "kernels/codec/filter.h"
#include "kernels/replay/typemap.h"

enum direction { READING, WRITING, DIRECTIONS };

struct noted_region {
    int64_t id, *numbers;
    size_t count;
    /* What runs.c has made of the numbers so far. */
    struct slab_bounds *bounds;
    struct typemap *view;
    bool no_view;
};

struct noted_transfer {
    struct noted_region *region; /* NULL if it could not be described */
    int64_t shift, position, bytes, memory_element;
    int64_t order; /* rises from call to call of one member */
    int member;
    unsigned flags;
    int64_t collective_call;          /* its number among the opening's, from 1; or 0 */
    int64_t later_calls, later_bytes; /* of the member's transfers after it, which are not kept */
};

struct transfer_list {
    struct noted_transfer *items;
    size_t count;
};

/* A file of MPI-IO or POSIX has one, without a name or axes. */
struct noted_variable {
    const char *name, *quantize;
    int64_t element, size[NOTES_MAX_DIMS], chunk[NOTES_MAX_DIMS];
    int dims, unlimited_axis;
    bool fill, is_coordinate, other_filters;
    struct filter filter;
    struct transfer_list transfers[DIRECTIONS];
};

/* One process's use of a file, from open to close. */
struct opening {
    int member;
    bool closed;
    double moving_s[DIRECTIONS], other_s, pause_before_s;
    int64_t calls[ROLES], waits_with_work;
    int64_t late_attributes, late_bytes; /* put after data had been moved */
};

/* The same for all that share the file, or that each have a file of their own with a like name. */
struct session {
    const char *path, *hints;
    enum noted_api api;
    int members;
    bool alone;         /* each member opened it by itself */
    bool several_files; /* and under another path */
    bool serial;        /* without MPI-IO */
    bool collective_metadata, read_only, seeks_end;
    int64_t alignment;
    struct opening *openings;
    size_t opening_count;
    double *pauses_s; /* between the first and last transfer of the first opening that has any */
    size_t pause_count;
    bool has_transfers;
    struct noted_variable *variables;
    size_t variable_count;
};

/* Starts zeroed. */
struct trace {
    struct session *sessions;
    size_t session_count;
    int ranks;
    const char *component;
    struct map hosts;
    struct strings obstacles;
    struct strings uncounted; /* ways in which data moved without a transfer */
    size_t processes, unfinished;
    int64_t most_repeats; /* of one process's steps, if not the usual limit */
    int64_t steps_left;   /* bounds the work of turning regions into runs */

    struct noted_region **regions;
    size_t region_count;
    struct map region_places, session_places, variable_places, opening_counters;
    size_t *openings_so_far;
    void **allocations;
    size_t allocation_count;
};

/* After the last notes. */
void trace_finish(struct trace *trace);
/* The region with that id, which is added without numbers if there is none and `add` is set. */
struct noted_region *trace_region(struct trace *trace, int64_t id, bool add);
/* Zeroed memory that is freed with the trace. */
void *trace_allocate(struct trace *trace, size_t count, size_t size);
void trace_free(struct trace *trace);

/* The path with # for each number in it, which is what a series of outputs shares. */
const char *path_without_numbers(const char *path);

#endif
