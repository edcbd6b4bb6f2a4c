/* The parts of all files that a run of the program wrote, each read where it lies. */
#ifndef BENCH_TOOLS_TRY_FINGERPRINTS_H
#define BENCH_TOOLS_TRY_FINGERPRINTS_H

#include "bench/run/driver/run.h"
#include "bench/tools/record/activity.h"
#include "bench/tools/try/file_parts.h"

struct fingerprint {
    const char *file; /* interned, as file_title gives it */
    bool in_place;    /* the program wrote into an older file */
    bool restarts;    /* and read that first */
    struct file_part part;
};

struct fingerprints {
    struct fingerprint *items;
    size_t count;
};

/* `folder` is one that all nodes see. The caller frees the items. */
struct fingerprints fingerprints_take(struct run *run, const struct activity *activity,
                                      const char *folder);
/* A path as the user knows it, with " on HOST" for a file that only another node has. Interned. */
const char *file_title(const char *path, const char *host);

/* The work of `bench internal fingerprints FOLDER`, on each node. */
int fingerprints_main(const char *folder);

#endif
