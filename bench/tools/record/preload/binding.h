/* Finds the functions that the program would have called without us. We link none of its libraries:
 * it may load them late, privately as Python does, in two builds at once, or not at all. */
#ifndef BENCH_TOOLS_RECORD_PRELOAD_BINDING_H
#define BENCH_TOOLS_RECORD_PRELOAD_BINDING_H

#include <stddef.h>
#include <stdint.h>

/* Every argument and result of these libraries is an integer or a pointer, and none takes more than
 * twelve. On 64-bit Linux one signature therefore passes any call on; spare words are ignored. */
typedef intptr_t word;

#define ENTRY_WORDS \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l
#define ALL_WORDS ((const word[]){a, b, c, d, e, f, g, h, i, j, k, l})
#define ARGUMENT(type, index) ((type)call->arguments[index])

/* Starts the definition of a function that the program finds under that name. */
#define EXPORTED(symbol, ...) EXPORTED_AS(entry_##symbol, #symbol, __VA_ARGS__)
#define EXPORTED_AS(function, name, ...)                                             \
    __attribute__((visibility("default"))) word function(__VA_ARGS__) __asm__(name); \
    word function(__VA_ARGS__)

static inline word pass_on(void *function, const word *w)
{
    return ((word(*)(ENTRY_WORDS))function)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8],
                                            w[9], w[10], w[11]);
}

struct binding {
    void *function; /* NULL if there is none */
    void *library;  /* the handle of the object that defines it */
};

/* `name` is told by its address. `marker` is a function that only the library itself defines, and
 * no tool that wraps it. `within` is the library whose call is under way, or NULL. */
struct binding binding_find(const char *name, const char *marker, const void *caller, void *within);

/* A function of `library` or of one that it uses, or else one that returns -1. */
void *binding_query(void *library, const char *name, struct binding *cache);
#define BOUND(library, function)                                            \
    __extension__({                                                         \
        static struct binding cache;                                        \
        (__typeof__(&(function)))binding_query(library, #function, &cache); \
    })
void *binding_symbol(void *library, const char *name);

#endif
