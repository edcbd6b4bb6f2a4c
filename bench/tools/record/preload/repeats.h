/* Puts calls and definitions into a journal, and folds calls that come round again. */
#ifndef BENCH_TOOLS_RECORD_PRELOAD_REPEATS_H
#define BENCH_TOOLS_RECORD_PRELOAD_REPEATS_H

#include "bench/tools/record/preload/writer.h"

/* The numbers of a CALLS_CALL or a NOTE_STEP, which start with their times. */
void repeats_add(enum journal_id id, const int64_t numbers[CALL_NUMBERS]);
/* Comes before any other note. */
void repeats_flush(enum journal_id id);

void repeats_note(enum journal_id id, int kind, const int64_t *numbers, size_t count,
                  const char *text);
#define JOURNAL_NOTE(id, kind, text, ...)                  \
    repeats_note(id, kind, (const int64_t[]){__VA_ARGS__}, \
                 sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t), text)
#define DEFINE(kind, text, ...) JOURNAL_NOTE(JOURNAL_CALLS, kind, text, __VA_ARGS__)

#endif
