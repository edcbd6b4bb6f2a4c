/* Puts calls and definitions into the journal of calls, and folds calls that come round again. */
#ifndef BENCH_TOOLS_RECORD_PRELOAD_REPEATS_H
#define BENCH_TOOLS_RECORD_PRELOAD_REPEATS_H

#include "bench/tools/record/preload/writer.h"

/* `call` is as it is noted, with its offset as a difference. */
void repeats_add(const struct recorded_call *call);
/* Comes before any other note. */
void repeats_flush(void);

#define DEFINE(kind, text, ...) \
    (repeats_flush(), JOURNAL_NOTE(JOURNAL_CALLS, kind, text, __VA_ARGS__))

#endif
