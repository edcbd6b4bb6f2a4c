/* Makes a rank's recorded calls again. player.c has what MPI-IO and POSIX share. */
#ifndef KERNELS_REPLAY_PLAYER_H
#define KERNELS_REPLAY_PLAYER_H

#include "kernels/replay/cargo.h"
#include "kernels/replay/expected.h"
#include "kernels/replay/pace.h"
#include "kernels/replay/rebuilt_types.h"
#include "kernels/replay/scratch_files.h"

enum { POINTER_UNKNOWN = -1 };

struct live_handle {
    int64_t opened_by; /* the call's number, or 0 while it is closed */
    bool mpi;
    MPI_File file;
    int fd;
    int64_t pointer; /* the individual one, in the units of a call's offset */
};

struct live_request {
    struct live_handle *handle; /* NULL while it is free */
    MPI_Request request;
    int64_t flags;
    bool writes;
    struct cargo cargo;
};

struct player {
    struct kernel_context *context;
    struct playhead playhead;
    struct replay_pace pace;
    struct expected *expected;
    struct rebuilt_types types;
    struct cargo cargo;   /* of blocking calls */
    struct cargo *spares; /* from requests that have ended */
    size_t spare_count;
    bool impatient; /* a file did not come in time */
    struct live_handle handles[CALLS_HANDLES];
    struct live_request requests[CALLS_REQUESTS];
};

/* Collective. */
int player_pass(struct player *player);

/* For the playhead's latest call. */
int play_mpiio_call(struct player *player);
int play_posix_call(struct player *player);
/* Completes its requests too. */
int play_mpiio_leftover(struct player *player, struct live_handle *handle);

/* The file of the latest call, once it is there as the program found it. */
struct scratch_path player_await_file(struct player *player);
/* Before a call that removes a file. */
int player_keep_contents(struct player *player);
/* Names the program's file in the problem, and returns -1. */
int player_blame_file(const struct player *player);
void player_check_read(const struct player *player, const struct cargo *cargo);

#endif
