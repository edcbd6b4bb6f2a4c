/* What the files must hold after a pass. Each rank says what its calls do, the owners of the
 * windows put that in order, and they compare it with what plain reads find. Overwritten bytes
 * must be those of the last write, wherever the program fixes an order. */
#ifndef KERNELS_REPLAY_EXPECTED_H
#define KERNELS_REPLAY_EXPECTED_H

#include "kernels/dataset/context.h"
#include "kernels/replay/index.h"

enum deed_kind {
    DEED_WRITE,
    DEED_CREATE,
    DEED_TRUNCATE, /* to `argument` bytes */
    DEED_EXTEND,   /* to at least that many */
    DEED_REMOVE,   /* `argument` says whether its contents are kept */
    DEED_RENAME,   /* to the file `argument` */
};

/* What a rank does to a file. Deeds with a lower `order` come first; for equal ones, that is known
 * only within a rank, by `call`. */
struct deed {
    int64_t order;
    int32_t rank, call;
    int32_t kind, file;
    int64_t argument; /* of a write: the window */
    uint32_t stamp;
    int32_t strips; /* that follow it */
};

struct expected *expected_create(struct kernel_context *context, const struct replay_index *index);
void expected_add(struct expected *expected, const struct deed *deed);
/* One run of a write. */
void expected_add_run(struct expected *expected, const struct deed *write, int64_t at,
                      int64_t bytes);
/* Nothing can be said of this file's values. */
void expected_give_up(struct expected *expected, size_t file);
/* Collective, after the last of those. */
int expected_settle(struct expected *expected);

/* These take the numbers of scratch_file_path. */
bool expected_is_unknown(const struct expected *expected, size_t file);
/* FOUND_ABSENT for a file that is gone. */
int64_t expected_bytes(const struct expected *expected, size_t file);

/* Collective. Notes wrong data in the context. */
int expected_verify(struct expected *expected);
void expected_free(struct expected *expected);

#endif
