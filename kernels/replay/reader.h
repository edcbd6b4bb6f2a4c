/* Reads one process's recorded calls, one at a time and without MPI. Its memory does not grow with
 * the calls. A recording may come from anyone, so nothing is handed on unchecked: slots are
 * defined, handles are open, and sizes and offsets are within FARTHEST_BYTE. */
#ifndef KERNELS_REPLAY_READER_H
#define KERNELS_REPLAY_READER_H

#include "kernels/replay/note.h"
#include "kernels/replay/typemap.h"

enum { MOST_RECORDED_CALLS = 1000000000, MOST_RECORDED_RANKS = 1 << 24 };

struct rank_group {
    int *numbers; /* those of its CALLS_GROUP, after the slot */
    int axes, run_count;
    const int *sizes, *periodic; /* of the Cartesian axes */
    const int *runs;             /* first, count, step */
    int members, highest;
    uint64_t hash; /* the same on all members */
};

/* Their ranks in the world. The caller frees them. */
int *rank_group_members(const struct rank_group *group);
/* Whether `rank` is a member, and none is so twice. */
bool rank_group_fits(const struct rank_group *group, int rank);

struct recorded_handle {
    bool open, mpi;
    char *path;
    int64_t flags, group; /* of its open */
    /* Its view. POSIX has the one that MPI-IO starts with. */
    int64_t displacement, etype_bytes;
    struct typemap *filetype;
    bool external32;
    int pending; /* requests */
};

struct call_reader {
    /* The latest call. Its offset is whole, and its effect on the handle has been applied. */
    struct recorded_call call;
    struct recorded_handle *handle; /* NULL if it has none */
    /* Of a read or write: the type in memory, the bytes asked for, and their place in the view. */
    struct typemap *memory;
    int64_t bytes, position;
    int64_t calls; /* so far */

    /* By slot. */
    char **paths, **hints;
    struct rank_group *groups;
    struct typemap **types;
    struct recorded_handle *handles;

    /* What the other notes have said so far. The texts are NULL until then. */
    int64_t rank, ranks;
    char *host;
    char *ending; /* of CALLS_END */
    struct {
        char *function, *path;
        int64_t outcome, code;
    } failure; /* the latest */

    struct note_stream notes;
    struct unfolding *unfolding;
};

/* Close it also after a failure. */
int call_reader_open(struct call_reader *reader, const char *path, struct problem *problem);
int call_reader_open_rank(struct call_reader *reader, const char *recording, int64_t rank,
                          struct problem *problem);
/* Returns 1 for a call, 0 at the end, or -1 with the file, the place and the cause. */
int call_reader_next(struct call_reader *reader, struct problem *problem);
void call_reader_close(struct call_reader *reader);

bool call_moves_data(const struct recorded_call *call);
bool call_writes(const struct recorded_call *call);
bool call_opens(const struct recorded_call *call);
bool call_names_path(const struct recorded_call *call);
bool call_removes(const struct recorded_call *call);
/* To `offset` plus `count`. */
bool call_resizes(const struct recorded_call *call);
bool call_has_request(const struct recorded_call *call);
/* Whether it is about a file that is or was there. */
bool call_reader_has_file(const struct call_reader *reader);
/* Also by closing it. */
bool call_reader_removes(const struct call_reader *reader);
/* The bytes that the latest read or write moved, or would have if it had not failed. */
int64_t call_reader_moved(const struct call_reader *reader);
/* The group whose members all make the latest call, or -1 if it is one rank's own. */
int64_t call_reader_group(const struct call_reader *reader);
/* Visits the places in the file of some of the latest read's or write's bytes. */
void call_reader_walk(const struct call_reader *reader, int64_t skip, int64_t bytes,
                      run_visitor *visit, void *argument);
/* Where the first of those that it moved lies, and where the last ends. Both are 0 for none. */
void call_reader_span(const struct call_reader *reader, int64_t *first, int64_t *past);
/* Whether so many bytes from this position in the handle's view have a place in a file. */
bool view_holds(const struct recorded_handle *handle, int64_t position, int64_t bytes);

#endif
