/* The room that files have on Lustre. It is less than the file system's free space, since a file
 * can only use the OSTs of its layout and pool, and its owners' quotas. */
#ifndef BENCH_CASE_SYSTEM_LUSTRE_ROOM_H
#define BENCH_CASE_SYSTEM_LUSTRE_ROOM_H

#include "bench/case/system/filesystem.h"
#include "bench/case/system/lustre_layout.h"

/* So many files that they reach every OST that the layout allows. */
enum { MANY_FILES = 1 << 20 };

/* Lustre chooses a file's OSTs itself. It prefers those with the most room, but promises nothing.
 */
enum ost_luck { EMPTIEST_OSTS, FULLEST_OSTS };

/* Lowers `room` to what that many equal files with this layout can hold together in the folder, and
 * names the limit. What the client does not tell leaves it as it is. */
void lustre_narrow_room(const char *folder, const struct lustre_layout *layout, int64_t files,
                        enum ost_luck luck, struct storage_room *room);
/* How many OSTs of the pool, or of all if that is "", take new files. 0 if that is not known. */
int lustre_usable_osts(const char *folder, const char *pool);

/* A full OST that holds part of a file in the folder, by name, in a buffer of its own. NULL if
 * there is none, or if all OSTs are full. Safe in a signal handler. */
const char *lustre_full_ost(const char *folder);

#endif
