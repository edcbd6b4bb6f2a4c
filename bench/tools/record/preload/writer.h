/* Writes this process's two journals. After any failure a journal ends, and nothing else changes.
 * The caller holds that journal's lock. */
#ifndef BENCH_TOOLS_RECORD_PRELOAD_WRITER_H
#define BENCH_TOOLS_RECORD_PRELOAD_WRITER_H

#include "bench/tools/record/tail.h"

#include <stdbool.h>
#include <stddef.h>

extern struct tail *tail;

/* False if this process is not to be recorded, or cannot be. */
bool writer_open(void);
/* The first touch of the tail, after which a full disk may raise SIGBUS at any time. */
void writer_begin(void);
/* At the end of the process. */
void writer_finish(void);
bool journal_is_open(enum journal_id id);
/* It ends with its last whole note. */
void journal_close(enum journal_id id);
/* For a signal handler. If the fault lies in the tail, moves that off its file and returns true. */
bool writer_survive_fault(const void *address);

/* A note is its kind, the count of its numbers, those, and then journal_end_note. */
void journal_add(enum journal_id id, int64_t number);
void journal_end_note(enum journal_id id, const char *text);

/* For telling definitions apart. */
static inline uint64_t hash_number(uint64_t hash, int64_t number)
{
    uint64_t mixed = (hash ^ (uint64_t)number) * UINT64_C(0x9E3779B97F4A7C15);
    return mixed ^ mixed >> 29;
}

#endif
