#include "bench/verdict/safety/locks.h"

#include "kernels/base/text.h"

#include <string.h>

#define ON_ONE_NODE                                                                          \
    "File locks hold on one node only, so ROMIO's data sieving can silently lose data in a " \
    "job on several nodes. Give such jobs the hint romio_ds_write=disable."

static const struct lock_mode lustre_modes[] = {
    {"noflock", LOCKS_NOWHERE,
     "There are no file locks, so ROMIO aborts when it sieves data for a write. Use ompio, or the "
     "hint romio_ds_write=disable. HDF5 may need HDF5_USE_FILE_LOCKING=FALSE."},
    {"localflock", LOCKS_ON_ONE_NODE, ON_ONE_NODE},
    {"flock", LOCKS_EVERYWHERE, "File locks hold across nodes."},
    {NULL, LOCKS_EVERYWHERE, NULL},
};

/* Lustre lists a nolock too, which is not about file locks. */
static const struct lock_mode nfs_modes[] = {
    {"nolock", LOCKS_ON_ONE_NODE, ON_ONE_NODE},
    {"local_lock=all", LOCKS_ON_ONE_NODE, ON_ONE_NODE},
    {"local_lock=posix", LOCKS_ON_ONE_NODE, ON_ONE_NODE},
    {NULL, LOCKS_EVERYWHERE, NULL},
};

const struct lock_mode *lock_mode_of(const char *type, const char *options)
{
    struct strings words = {0};
    strings_split(&words, options ? options : "", ',');
    const struct lock_mode *mode = type && starts_with(type, "nfs") ? nfs_modes : lustre_modes;
    while (mode->option && !strings_contain(&words, mode->option))
        mode++;
    strings_free(&words);
    /* Lustre lists nothing for noflock. Another of its own options shows that the list is its. */
    if (!mode->option && type && equal(type, "lustre") && options && strstr(options, "lazystatfs"))
        return lustre_modes;
    return mode;
}
