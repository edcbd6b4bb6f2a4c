/* The libraries above MPI-IO. Each one's file ends in a table of entry points, and all of them lead
 * to `intercept`, which notes the outermost call for the model. */
#ifndef BENCH_TOOLS_RECORD_PRELOAD_INTERCEPT_H
#define BENCH_TOOLS_RECORD_PRELOAD_INTERCEPT_H

#include "bench/tools/record/notes.h"
#include "bench/tools/record/preload/datatypes.h"

struct open_file {
    const struct library *library; /* NULL in a free slot */
    word handle;
    int64_t number;
    enum noted_api api;
    bool parallel, collective_metadata, read_only;
    int64_t alignment;
    uint64_t name_hash, nameless_datasets; /* HDF5 */
};

struct call {
    const struct entry *entry;
    const word *arguments;
    word result;
    unsigned flags;
    int64_t attribute_bytes;
    struct open_file *file;
};

struct entry {
    const struct library *library;
    const char *name;
    enum role role;
    unsigned flags;                  /* call_flag, and from FIRST_OWN_FLAG on the library's own */
    void (*describe)(struct call *); /* after a call that succeeded on a known file; may be NULL */
    int skipped;                     /* leading arguments of no interest */
};

enum { FIRST_OWN_FLAG = 1 << 8 };

struct library {
    const char *marker;
    int path_at;       /* among an opening's arguments */
    int64_t open_flag; /* for its MPI-IO files */
    bool (*failed)(const struct call *call);
    /* The file of a call that opens none, or NULL. The first is asked before the call, whose
     * arguments may be wrong, and the second after its success. */
    struct open_file *(*file_before)(const struct call *call);
    struct open_file *(*file_of)(const struct call *call);
    /* Both may be NULL. They come before an outermost call, and before one inside another. */
    void (*before)(struct call *call);
    void (*inside)(const struct call *call);
};

/* What the thread's outermost call has been seen to do further down. Asking the library for the
 * same would be collective, and could hang the program. */
extern _Thread_local struct under_way {
    const struct entry *entry; /* NULL between calls */
    void *library;             /* the innermost's */
    bool collective, wants_elements;
    int member, members;
    int64_t elements;
} under_way __attribute__((tls_model("initial-exec")));

word intercept(const struct entry *entry, const word *arguments, const void *caller);

/* The rest of a row is a `struct entry` from its role on. */
#define ENTRY(in, symbol, ...)                                                   \
    EXPORTED_AS(entry_##symbol, #symbol, ENTRY_WORDS)                            \
    {                                                                            \
        static const struct entry entry = {&(in), #symbol, .role = __VA_ARGS__}; \
        return intercept(&entry, ALL_WORDS, __builtin_return_address(0));        \
    }

/* ASK(H5Tget_size)(type) calls the program's own copy of a library. */
#define ASK(function) BOUND(under_way.library, function)

/* NULL when the file is not one that is being recorded. */
struct open_file *file_find(const struct library *library, word handle);
/* The one after `file`, or the first after NULL. */
struct open_file *file_next(const struct library *library, struct open_file *file);
/* For the `describe` of a call that opens. */
void note_open(struct call *call, word handle);
/* Takes the communicator and the hints for the file that a library is opening, if one is. */
void remember_opening(MPI_Comm comm, MPI_Info info);

enum { HINTS_BYTES = 16384 };
/* A line of key=value for each. False if there are none. */
bool hints_describe(MPI_Info info, char text[HINTS_BYTES]);

#define NOTE(kind, text, ...) JOURNAL_NOTE(JOURNAL_NOTES, kind, text, __VA_ARGS__)
/* For a call on a file. Its transfers come first. */
void note_step(const struct call *call, enum role role, unsigned flags, int64_t pause_ns,
               int64_t own_ns);

struct transfer_facts {
    int64_t variable, region, shift, memory_element;
    int64_t bytes; /* only without a region */
};

void note_transfer(const struct call *call, struct transfer_facts is);
/* Says once that data moved in a way that the model lacks. */
void note_uncounted(const char *how, bool *told);

/* A region's numbers are listed once for their hash, and again only if that is new. */
struct listing {
    uint64_t hash;
    int64_t count;
    bool writing;
};

static inline void list_number(struct listing *listing, int64_t number)
{
    listing->hash = hash_number(listing->hash, number);
    listing->count++;
    if (listing->writing)
        journal_add(JOURNAL_NOTES, number);
}

/* Returns the region's id, or 0 if `list` fails. */
int64_t note_region(bool (*list)(struct listing *, void *), void *argument);

struct cached_variable {
    int64_t file; /* its number, plus 1 */
    word key;
    int64_t id, element_bytes;
    int dims, shift_axis;
};

struct variable_facts {
    const char *name;
    int64_t group, element;
    bool fill, is_coordinate;
    int unlimited_axis, quantize_mode, quantize_digits, dims;
    int64_t size[NOTES_MAX_DIMS], chunk[NOTES_MAX_DIMS];
};

/* Its place in a cache. While its `id` is 0, it has to be noted. */
struct cached_variable *variable_find(const struct open_file *file, word key);
void note_variable(struct cached_variable *variable, const struct variable_facts *facts);
void note_filter(const struct cached_variable *variable, unsigned id, const unsigned *values,
                 size_t count);
enum { MOST_FILTER_VALUES = 32 };

#endif
