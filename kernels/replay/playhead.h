/* One rank's way through its recorded calls. A replay goes this way once to work out what the files
 * must hold, and again in each pass. What both must agree on is decided here. */
#ifndef KERNELS_REPLAY_PLAYHEAD_H
#define KERNELS_REPLAY_PLAYHEAD_H

#include "kernels/dataset/context.h"
#include "kernels/replay/index.h"
#include "kernels/replay/reader.h"

struct playhead {
    struct kernel_context *context;
    const struct replay_index *index;
    struct call_reader reader;

    /* Of the latest call. */
    size_t file;   /* in the index; for a rename, the old name's */
    size_t target; /* the new name's */
    MPI_Comm comm; /* of those who all make it, or MPI_COMM_NULL */
    int64_t epoch;

    /* Of a read or write, after playhead_place. */
    uint32_t stamp;
    bool placed; /* otherwise the library chooses, and the reader's position means nothing */

    struct playhead_state *state;
};

/* Writes at the shared pointer that have filled this part of a view, in some order. */
struct loose_writes {
    struct typemap *filetype;
    int64_t displacement, position, bytes;
    bool lost; /* nobody knows where */
};

void playhead_create(struct playhead *playhead, struct kernel_context *context,
                     const struct replay_index *index);
int playhead_rewind(struct playhead *playhead);
/* Like call_reader_next. The first call on a group is collective, and makes its communicator. */
int playhead_next(struct playhead *playhead);
/* Collective, for an OP_MEET. Takes this rank's time on some clock and yields the latest member's,
 * and does the same for the shortest `own_ns`. Of the program's meetings that follow each other on
 * all members, it makes up to `most_in_a_row`. */
int playhead_meet(struct playhead *playhead, int64_t most_in_a_row, int64_t *clock,
                  int64_t *own_ns);
/* For every other call, and collective if that is. `loose` is valid until the next. */
int playhead_place(struct playhead *playhead, struct loose_writes *loose);
/* Whether ranks may wait for each other before the latest call without risk of a deadlock. */
bool playhead_blocks(const struct playhead *playhead);
/* Whether nothing changes the latest call's file but this rank, from here on. */
bool playhead_has_file_alone(const struct playhead *playhead);
/* Whether the latest call takes the last contents from a file that was written. Those are kept
 * under another name, to be verified. */
bool playhead_discards(const struct playhead *playhead);
int playhead_free(struct playhead *playhead);

#endif
