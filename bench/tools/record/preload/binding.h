/* Finds the functions that the program would have called without us. We link none of its libraries:
 * it may load them late, privately as Python does, in two builds at once, or not at all. */
#ifndef BENCH_TOOLS_RECORD_PRELOAD_BINDING_H
#define BENCH_TOOLS_RECORD_PRELOAD_BINDING_H

#include <stddef.h>

struct binding {
    void *function; /* NULL if there is none */
    void *library;  /* the handle of the object that defines it */
};

/* `name` is told by its address. `marker` is a function that only the library itself defines, and
 * no tool that wraps it. `within` is the library whose call is under way, or NULL. */
struct binding binding_find(const char *name, const char *marker, const void *caller, void *within);

/* A function of `library` or of one that it uses, or else one that returns -1. */
void *binding_query(void *library, const char *name, struct binding *cache);
void *binding_symbol(void *library, const char *name);

#endif
