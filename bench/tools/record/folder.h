/* The folder that `bench record` fills. The program may write there too, under any name, so a
 * recording is made in a hidden draft and takes its place only at the end. */
#ifndef BENCH_TOOLS_RECORD_FOLDER_H
#define BENCH_TOOLS_RECORD_FOLDER_H

#include "kernels/base/text.h"

/* Strings are interned. */
struct recording_folder {
    const char *given;
    const char *draft;  /* absolute */
    const char *source; /* holds the ranks' notes: the draft, or a finished recording */
};

/* `given` must be new or empty. */
int folder_begin(const char *given, struct recording_folder *folder, struct problem *problem);
/* For the notes that an earlier call left or kept in `given`. */
int folder_resume(const char *given, struct recording_folder *folder, struct problem *problem);

/* Moves the draft's files into the folder, or into a new one inside it if any of their names is
 * taken by something else. `place` is set to the one that has them. */
int folder_publish(const struct recording_folder *folder, const char **place,
                   struct problem *problem);
/* Removes a part of the draft, or with "" all of it. */
void folder_discard(const struct recording_folder *folder, const char *part);

/* Those that match a shell's pattern, in the order of their numbers. None if it cannot be read. */
struct strings names_in_folder(const char *folder, const char *pattern);
/* Only for folders that we have made. */
void remove_tree(const char *path);

#endif
