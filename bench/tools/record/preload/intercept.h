/* The library that `bench record` preloads. Each library's file ends in a table of entry points,
 * and all of them lead to `intercept`, which notes the outermost call. */
#ifndef BENCH_TOOLS_RECORD_PRELOAD_INTERCEPT_H
#define BENCH_TOOLS_RECORD_PRELOAD_INTERCEPT_H

#include "bench/tools/record/preload/binding.h"
#include "bench/tools/record/preload/writer.h"

#include <mpi.h>

/* Every argument and result of these libraries is an integer or a pointer, and none takes more than
 * twelve. On 64-bit Linux one signature therefore passes any call on; spare words are ignored. */
typedef intptr_t word;

struct open_file {
    const struct library *library; /* NULL in a free slot */
    word handle;
    int64_t number;
    enum noted_api api;
    word inner_handle; /* MPI-IO's, in a file of another library */
    bool parallel, collective_metadata, read_only;
    int64_t alignment;
    uint64_t name_hash, nameless_datasets;   /* HDF5 */
    int64_t view, displacement, etype_bytes; /* MPI-IO */
    int64_t pointer; /* the individual one, or -1 if it has to be asked for */
};

struct call {
    const struct entry *entry;
    const word *arguments;
    word result;
    unsigned flags;
    struct open_file *file;
    int64_t position;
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
    bool (*failed)(const struct call *call);
    /* The file of a call that succeeded and opened none, or NULL. */
    struct open_file *(*file_of)(const struct call *call);
    /* Both may be NULL. They come before an outermost call, and before one inside another. */
    void (*before)(struct call *call);
    void (*inside)(const struct call *call);
    /* The handle from an opening inside another library's. May be NULL. */
    word (*inner_handle)(const struct call *call);
};

/* What the thread's outermost call has been seen to do further down. Asking the library for the
 * same would be collective, and could hang the program. */
extern _Thread_local struct under_way {
    const struct entry *entry; /* NULL between calls */
    void *library;             /* the innermost's */
    bool collective, wants_elements;
    int member, members;
    int64_t elements;
    word inner_handle;
} under_way __attribute__((tls_model("initial-exec")));

word intercept(const struct entry *entry, const word *arguments, const void *caller);

#define ENTRY_WORDS \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l
/* The rest of a row is a `struct entry` from its role on. */
#define ENTRY(in, symbol, ...)                                                                \
    __attribute__((visibility("default"))) word entry_##symbol(ENTRY_WORDS) __asm__(#symbol); \
    word entry_##symbol(ENTRY_WORDS)                                                          \
    {                                                                                         \
        static const struct entry entry = {&(in), #symbol, .role = __VA_ARGS__};              \
        return intercept(&entry, (const word[]){a, b, c, d, e, f, g, h, i, j, k, l},          \
                         __builtin_return_address(0));                                        \
    }

#define ARGUMENT(type, index) ((type)call->arguments[index])

/* ASK(H5Tget_size)(type) calls the program's own copy of a library. */
#define ASK(function)                                                                 \
    __extension__({                                                                   \
        static struct binding cache;                                                  \
        (__typeof__(&(function)))binding_query(under_way.library, #function, &cache); \
    })

/* NULL when the file is not one that is being recorded. */
struct open_file *file_find(const struct library *library, word handle);
/* The one after `file`, or the first after NULL. */
struct open_file *file_next(const struct library *library, struct open_file *file);
/* For the `describe` of a call that opens. */
void note_open(struct call *call, word handle, const char *path);

struct variable {
    int64_t file; /* its number, plus 1 */
    word key;
    int64_t id, element_bytes;
    int dims, shift_axis;
};

struct variable_facts {
    const char *name;
    int64_t group, element;
    bool fill;
    int unlimited_axis, quantize_mode, quantize_digits, dims;
    int64_t size[NOTES_MAX_DIMS], chunk[NOTES_MAX_DIMS];
};

/* Its place in a cache. While its `id` is 0, it has to be noted. */
struct variable *variable_find(const struct open_file *file, word key);
void note_variable(struct variable *variable, const struct variable_facts *facts);
void note_filter(const struct variable *variable, unsigned id, const unsigned *values,
                 size_t count);
enum { MOST_FILTER_VALUES = 32 };

/* In mpiio.c, for all libraries. */

/* False until MPI has started in this process. */
bool world_find(int *rank, int *ranks, const char **obstacle);
/* The MPI-IO component that the environment asks for, or NULL. */
const char *requested_component(void);
/* Takes the communicator and the hints for the file that is being opened. */
void remember_opening(MPI_Comm comm, MPI_Info info);
void note_remembered_hints(const struct open_file *file);
/* The first basic type in it, as an ELEMENT. */
int64_t datatype_element(MPI_Datatype type);
int64_t datatype_bytes(MPI_Datatype type);
bool datatype_is_null(MPI_Datatype type);

#endif
