/* The program's own files among its descriptors: what the wrappers of POSIX and stdio share. */
#ifndef BENCH_TOOLS_RECORD_PRELOAD_DESCRIPTORS_H
#define BENCH_TOOLS_RECORD_PRELOAD_DESCRIPTORS_H

#include "bench/tools/record/preload/binding.h"
#include "bench/tools/record/preload/call_log.h"

#include <stdio.h>

/* An open file, which several descriptors may share. */
struct description {
    int handle, descriptors;
    bool appends;
    int64_t position; /* the system's, or -1 if it has to be asked for */
    FILE *stream;     /* that may hold unwritten data */
    int64_t longest;  /* of the stream's lines */
};

extern struct description descriptions[CALLS_HANDLES];

/* NULL unless it is one of the program's files and the call is to be noted. Without the lock. */
struct description *description_of(int fd);
int64_t description_position(struct description *file, int fd, bool writing);

/* An opening under way. Both functions come without the lock, and leave errno alone. */
struct opening_call {
    struct recorded_call call;
    const char *function;
    bool noted, early;
};

struct opening_call opening_begin(const char *function, int folder, const char *path, int flags,
                                  const void *caller);
void opening_end(const struct opening_call *opening, int fd);
/* For a file that the C library has created under a name of its choice. */
void descriptor_adopt_new(int fd, const void *caller);
void descriptor_copy(int from, int to);
/* Call it before the descriptor is closed, with the lock. Returns whether it was the file's last,
 * and then descriptor_note_close follows. */
bool descriptor_release(int fd);
void descriptor_note_close(const struct description *file);
/* The same in one step, without the lock, for any descriptor. */
void descriptor_forget(int fd);

/* The C library's function behind a wrapper. All are looked up when we are loaded, since a signal
 * handler may be the first to call one. */
struct system_entry {
    const char *name;
    void *next;
};

#define SYSTEM_ENTRY(variable, symbol) \
    static struct system_entry variable __attribute__((section("system_entries"))) = {#symbol, NULL}

void *system_next(struct system_entry *entry);

/* `handler` gets the entry, the six words of the arguments, the caller, and the row's rest. */
#define SYSTEM_WRAPPER(symbol, handler, ...)                                                       \
    EXPORTED(symbol, word a, word b, word c, word d, word e, word f)                               \
    {                                                                                              \
        SYSTEM_ENTRY(entry, symbol);                                                               \
        const struct system_call call = {&entry, {a, b, c, d, e, f}, __builtin_return_address(0)}; \
        return handler(&call, __VA_ARGS__);                                                        \
    }

struct system_call {
    struct system_entry *entry;
    word arguments[6];
    const void *caller;
};

static inline word system_pass_on(const struct system_call *call)
{
    const word *w = call->arguments;
    void *next = call->entry->next ? call->entry->next : system_next(call->entry);
    /* The first two may be all that a variadic function names. */
    return ((word(*)(word, word, ...))next)(w[0], w[1], w[2], w[3], w[4], w[5]);
}

#endif
