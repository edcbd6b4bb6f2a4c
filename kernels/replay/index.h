/* calls/index: what has to be known of a whole recording before any call is replayed. With it, no
 * rank reads the calls of another. */
#ifndef KERNELS_REPLAY_INDEX_H
#define KERNELS_REPLAY_INDEX_H

#include "kernels/base/map.h"

#include <stdint.h>

enum file_use {
    USE_MPIIO = 1 << 0,
    USE_LIBRARY = 1 << 1, /* its format is HDF5's or netCDF's */
    USE_SHARED_POINTER = 1 << 2,
    USE_WRITTEN = 1 << 3,
    USE_CHANGED = 1 << 4, /* also created, resized, renamed or removed */
    USE_SEVERAL_RANKS = 1 << 5,
    USE_COLLECTIVE = 1 << 6, /* in a blocking read or write */
    USE_INPUT = 1 << 7,      /* the program found it, and read it */
};

/* One path. Those that a rename connects are a family, and agree in the first four fields. */
struct indexed_file {
    int64_t family; /* the first of them */
    int64_t uses;
    int64_t first_rank;
    int64_t last_write; /* the meetings of all ranks before the last change but a removal, or -1 */
    int64_t found;      /* its size before the program, or FOUND_ABSENT */
    int64_t most_bytes; /* its size at the largest */
    int64_t read_first, read_past;
    int64_t moved_bytes;
};

struct indexed_rank {
    int64_t hash;  /* of its notes */
    int64_t calls; /* to replay: a collective call that not all members reached is the end */
    int64_t node;  /* numbered in the order of their first ranks */
};

struct indexed_group {
    int64_t hash;     /* as in struct rank_group, and 0 for the world */
    int64_t meetings; /* that all members reached */
};

struct replay_totals {
    int64_t nodes;
    int64_t written_bytes, read_bytes;
    int64_t buffer_bytes;     /* the most that a rank has in calls at one time */
    int64_t io_ns;            /* the slowest rank's time in I/O */
    int64_t longest_pause_ns; /* longer ones are cut to this */
    int64_t pause_ns;         /* the most that a rank paused in all */
    int64_t cut_pauses;       /* the most of a rank's that are longer */
    int64_t left_calls;       /* that are not replayed */
    int64_t incomplete_ranks; /* whose notes end before they did */
    int64_t main_file;        /* the busiest, on the file system with the most traffic */
    int64_t filesystem;       /* its kind, as statfs gave it, or 0 */
};

struct replay_index {
    uint64_t hash; /* the recording's identity */
    struct replay_totals totals;
    struct indexed_rank *ranks;
    size_t rank_count;
    struct indexed_group *groups;
    size_t group_count;
    struct indexed_file *files;
    size_t file_count;
    struct strings paths; /* of the files */
    struct map numbers;   /* from a path to its file */
};

int replay_index_save(const struct replay_index *index, const char *recording,
                      struct problem *problem);
/* The result is kept for the life of the process. */
int replay_index_find(const char *recording, const struct replay_index **index,
                      struct problem *problem);
/* Fails unless this rank's calls are those that the index was made from. */
int replay_index_check(const struct replay_index *index, const char *recording, int64_t rank,
                       struct problem *problem);
/* Of any file. A recording that cannot be read may have every use. */
bool recording_has_use(const char *recording, enum file_use use);

/* Without the keeping. Free the index also after a failure. */
int replay_index_read(const char *recording, struct replay_index *index, struct problem *problem);
void replay_index_free(struct replay_index *index);

#endif
