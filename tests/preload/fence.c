/* Each block that is allocated within MPI_File_write_at_all ends at a page that cannot be touched.
 * A library that overruns one then gets SIGSEGV on the spot, whatever the heap's layout. */
#include <malloc.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ARENA_BYTES ((size_t)1 << 38)
enum { ALIGNMENT = 16 };

/* NOLINTBEGIN(bugprone-reserved-identifier,clang-diagnostic-reserved-identifier,cert-dcl*) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
void __libc_free(void *ptr);
/* NOLINTEND(bugprone-reserved-identifier,clang-diagnostic-reserved-identifier,cert-dcl*) */

static _Thread_local bool fencing;
static char *arena;
static size_t used;

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

/* It is zeroed and never used again. Its size lies just before it. */
static void *fenced_block(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), padded = round_up(size, ALIGNMENT),
           span = round_up(padded + ALIGNMENT, page);
    if (size > ARENA_BYTES || used + span + page > ARENA_BYTES ||
        mprotect(arena + used, span, PROT_READ | PROT_WRITE))
        return NULL;
    char *block = arena + used + span - padded;
    memcpy(block - ALIGNMENT, &size, sizeof size);
    used += span + page;
    return block;
}

static bool is_fenced(const void *block)
{
    return arena && (uintptr_t)block - (uintptr_t)arena < ARENA_BYTES;
}

void *malloc(size_t size)
{
    return fencing ? fenced_block(size) : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fencing ? fenced_block(nmemb * size) : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    if (!is_fenced(ptr))
        return ptr ? __libc_realloc(ptr, size) : malloc(size);
    size_t old;
    memcpy(&old, (char *)ptr - ALIGNMENT, sizeof old);
    void *moved = malloc(size);
    return moved ? memcpy(moved, ptr, old < size ? old : size) : NULL;
}

void free(void *ptr)
{
    if (!is_fenced(ptr))
        __libc_free(ptr);
}

int MPI_File_write_at_all(MPI_File fh, MPI_Offset offset, const void *buf, int count,
                          MPI_Datatype datatype, MPI_Status *status)
{
    if (!arena)
        arena = mmap(NULL, ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arena == MAP_FAILED)
        abort();
    fencing = true;
    int code = PMPI_File_write_at_all(fh, offset, buf, count, datatype, status);
    fencing = false;
    return code;
}
