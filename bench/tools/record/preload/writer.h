/* Writes this process's notes. After any failure they are discarded, and nothing else changes. The
 * caller holds the recorder's lock. */
#ifndef BENCH_TOOLS_RECORD_PRELOAD_WRITER_H
#define BENCH_TOOLS_RECORD_PRELOAD_WRITER_H

#include "bench/tools/record/notes.h"

#include <stdbool.h>
#include <stddef.h>

void writer_open(const char *folder);
void writer_flush(void);
/* Flushes if that has so far cost little beside the time in I/O, to which this call's is added. */
void writer_flush_if_cheap(int64_t call_ns);
/* `why` is empty at the end of the process. */
void writer_end(const char *why);
int64_t now_ns(void);

void note(enum note_kind kind, const int64_t *numbers, size_t count, const char *text);
#define NOTE(kind, text, ...)                  \
    note(kind, (const int64_t[]){__VA_ARGS__}, \
         sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t), text)

/* A region's numbers are listed once for their hash, and again only if that is new. */
struct listing {
    uint64_t hash;
    int64_t count;
    bool writing;
};

void writer_add_number(int64_t number);

static inline void list_number(struct listing *listing, int64_t number)
{
    uint64_t mixed = (listing->hash ^ (uint64_t)number) * UINT64_C(0x9E3779B97F4A7C15);
    listing->hash = mixed ^ mixed >> 29;
    listing->count++;
    if (listing->writing)
        writer_add_number(number);
}

/* Returns the region's id, or 0 if `list` fails. */
int64_t note_region(bool (*list)(struct listing *, void *), void *argument);

#endif
