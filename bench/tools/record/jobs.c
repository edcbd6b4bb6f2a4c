#include "bench/tools/record/jobs.h"

#include "bench/tools/record/folder.h"
#include "bench/tools/record/notes.h"
#include "kernels/base/map.h"

#include <string.h>
#include <unistd.h>

const char *job_folder(const char *folder, size_t number)
{
    return intern_format("%s/job-%zu", folder, number);
}

static bool has_calls(const char *folder)
{
    return access(intern_format("%s/" CALLS_FOLDER, folder), F_OK) == 0;
}

struct strings jobs_list(const char *folder)
{
    struct strings jobs = {0};
    for (bool moved_up = has_calls(folder);;) {
        const char *next = job_folder(folder, jobs.count + 1);
        if (!has_calls(next) && !moved_up)
            return jobs;
        moved_up &= has_calls(next);
        strings_add(&jobs, has_calls(next) ? next : folder);
    }
}

static int visit_rank(const char *path, size_t job, struct call_visitor visitor,
                      struct problem *problem)
{
    struct call_reader reader;
    int got = call_reader_open(&reader, path, problem);
    if (visitor.rank_begins)
        visitor.rank_begins(visitor.state, job);
    while (got >= 0 && (got = call_reader_next(&reader, problem)) > 0)
        visitor.call(visitor.state, &reader);
    if (got == 0 && reader.host && visitor.rank_ends)
        visitor.rank_ends(visitor.state, &reader, job);
    call_reader_close(&reader);
    return got;
}

int jobs_visit(const struct strings *jobs, struct call_visitor visitor, struct problem *problem)
{
    int result = 0;
    for (size_t job = 0; result == 0 && job < jobs->count; job++) {
        const char *calls = intern_format("%s/" CALLS_FOLDER, jobs->items[job]);
        struct strings ranks = names_in_folder(calls, "[0-9]*");
        for (size_t i = 0; result == 0 && i < ranks.count; i++)
            result =
                visit_rank(intern_format("%s/%s", calls, ranks.items[i]), job, visitor, problem);
        strings_free(&ranks);
    }
    return result;
}

const char *name_as_given(const struct recorded_handle *handle)
{
    size_t start = (size_t)((uint64_t)handle->flags >> OPEN_NAME_SHIFT);
    return handle->path + (start < strlen(handle->path) ? start : 0);
}
