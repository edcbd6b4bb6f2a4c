#include "bench/worker/frames.h"

#include "base/files.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FRAMES = 64 };

void frames_prepare(void)
{
    void *frame;
    backtrace(&frame, 1);
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* These carry out what their caller asked for: a bad memcpy or an endless wait is not theirs. */
static bool is_messenger(const Dl_info *place)
{
    static const char *const libraries[] = {"libc.so", "libpthread", "linux-vdso", "ld-linux",
                                            "libevent"};
    static const char *const functions[] = {"opal_progress",
                                            "ompi_sync_wait",
                                            "ompi_request_",
                                            "opal_timer",
                                            "mca_btl_",
                                            "mca_pml_ucx_progress",
                                            "ucp_worker_progress",
                                            "ompi_coll_libnbc_progress"};
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (starts_with(base_name(place->dli_fname), libraries[i]))
            return true;
    for (size_t i = 0; place->dli_sname && i < COUNT_OF(functions); i++)
        if (starts_with(place->dli_sname, functions[i]))
            return true;
    return false;
}

/* The innermost library function that has a name; failing that, the innermost library. */
static const char *culprit(void *const *frames, int count)
{
    Dl_info own, place;
    const char *library = NULL;
    if (!dladdr(frames[0], &own))
        return NULL;
    for (int i = 0; i < count; i++) {
        if (!dladdr(frames[i], &place) || !place.dli_fname || is_messenger(&place))
            continue;
        bool ours = place.dli_fbase == own.dli_fbase;
        if (!ours && place.dli_sname)
            return place.dli_sname;
        if (!ours && !library)
            library = base_name(place.dli_fname);
    }
    return library ? library : "bench";
}

void frames_report(int rank, struct outgoing *event)
{
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    /* One write for each line, with the rank, since other ranks may print theirs at once. */
    for (int i = 1; i < count; i++) {
        struct outgoing line = {.length = 0};
        Dl_info place;
        if (!dladdr(frames[i], &place) || !place.dli_fname)
            continue;
        event_more(&line, "rank ");
        event_more_integer(&line, rank);
        event_more(&line, " frame ");
        event_more_integer(&line, i);
        event_more(&line, ": ");
        event_more(&line, place.dli_sname ? place.dli_sname : "?");
        event_more(&line, " in ");
        event_more(&line, base_name(place.dli_fname));
        event_more(&line, " at offset ");
        event_more_integer(&line, (char *)frames[i] - (char *)place.dli_fbase);
        line.line[line.length] = '\n';
        write_fully(STDERR_FILENO, line.line, line.length + 1);
    }
    const char *name = count ? culprit(frames, count) : NULL;
    if (name) {
        event_more(event, " in ");
        event_more(event, name);
    }
}
