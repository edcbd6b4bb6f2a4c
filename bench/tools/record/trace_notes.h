/* Reads notes into a trace, one at a time. They may come from anyone. */
#ifndef BENCH_TOOLS_RECORD_TRACE_NOTES_H
#define BENCH_TOOLS_RECORD_TRACE_NOTES_H

#include "bench/tools/record/trace.h"

/* One process's file, which may end anywhere. Fails with the place and the cause if it is damaged.
 * Processes come in the order in which they started. */
int trace_add_file(struct trace *trace, const char *path, struct problem *problem);
/* All of them in a folder. */
int trace_add_folder(struct trace *trace, const char *folder, struct problem *problem);

/* For one process's notes that come from elsewhere. */
struct note_taker *note_taker_create(struct trace *trace);
/* Returns what is wrong with the note, or NULL. */
const char *note_taker_add(struct note_taker *taker, int64_t kind, const int64_t *numbers,
                           size_t count, const char *text);
void note_taker_free(struct note_taker *taker); /* takes NULL */

#endif
