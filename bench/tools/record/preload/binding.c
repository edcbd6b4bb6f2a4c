#include "bench/tools/record/preload/binding.h"

#include "kernels/base/hash.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { CALL_SITES = 4096, PROBES = 16 };

/* Filled once, so that threads read it without a lock. */
static struct call_site {
    atomic_bool taken, ready;
    const char *name;
    const void *caller;
    struct binding binding;
} call_sites[CALL_SITES];

static Dl_info object_at(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) ? info : (Dl_info){0};
}

static bool is_ours(const void *address)
{
    return object_at(address).dli_fbase == object_at(call_sites).dli_fbase;
}

static void *handle_of(const char *path)
{
    return path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static void *defined_under(void *handle, const char *name)
{
    void *function = handle ? dlsym(handle, name) : NULL;
    return function && !is_ours(function) ? function : NULL;
}

/* Whether it is the library's own, and not the wrapper of a tool such as Darshan. */
static bool is_original(const void *function, const char *marker)
{
    Dl_info object = object_at(function);
    void *marked = defined_under(handle_of(object.dli_fname), marker);
    return marked && object_at(marked).dli_fbase == object.dli_fbase;
}

/* For a caller that reached us through a pointer or a tail call. */
static void *defined_anywhere(const char *name, const char *marker)
{
    void *unmarked = NULL;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        void *function = defined_under(handle_of(map->l_name), name);
        if (is_original(function, marker))
            return function;
        unmarked = function ? function : unmarked;
    }
    return unmarked;
}

/* The next definition may be a tool's wrapper, which keeps its turn. If it is a build of the
 * library, the caller may have been linked to another, such as the parallel beside the serial. A
 * tool in front of us has had its turn, and would call us again. */
static void *resolve(const char *name, const char *marker, const void *caller, void *within)
{
    void *next = dlsym(RTLD_NEXT, name);
    if (next && !is_original(next, marker))
        return next;
    void *own = defined_under(within ? within : handle_of(object_at(caller).dli_fname), name);
    return is_original(own, marker) ? own : next ? next : defined_anywhere(name, marker);
}

struct binding binding_find(const char *name, const char *marker, const void *caller, void *within)
{
    const void *origin = within ? within : caller;
    uint64_t first = mix64((uintptr_t)name ^ (uint64_t)(uintptr_t)origin << 16);
    for (uint64_t i = 0; i < PROBES; i++) {
        const struct call_site *site = &call_sites[(first + i) % CALL_SITES];
        if (site->ready && site->name == name && site->caller == origin)
            return site->binding;
    }
    struct binding found = {.function = resolve(name, marker, caller, within)};
    found.library = handle_of(object_at(found.function).dli_fname);
    for (uint64_t i = 0; found.function && i < PROBES; i++) {
        struct call_site *site = &call_sites[(first + i) % CALL_SITES];
        if (!atomic_exchange(&site->taken, true)) {
            site->name = name;
            site->caller = origin;
            site->binding = found;
            site->ready = true;
            break;
        }
    }
    return found;
}

void *binding_symbol(void *library, const char *name)
{
    void *symbol = library ? dlsym(library, name) : NULL;
    return symbol ? symbol : dlsym(RTLD_DEFAULT, name);
}

static intptr_t missing(void)
{
    return -1;
}

void *binding_query(void *library, const char *name, struct binding *cache)
{
    if (!cache->function || cache->library != library)
        *cache = (struct binding){binding_symbol(library, name), library};
    return cache->function ? cache->function : (void *)missing;
}
