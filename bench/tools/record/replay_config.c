#include "bench/tools/record/replay_config.h"

#include "bench/case/config/paths.h"
#include "bench/case/table/table.h"
#include "bench/tools/import/lines.h"
#include "bench/tools/record/hazard_uses.h"
#include "bench/tools/record/jobs.h"
#include "bench/tools/record/notes.h"
#include "bench/verdict/safety/outcomes.h"
#include "kernels/base/files.h"
#include "kernels/replay/index.h"
#include "kernels/replay/survey.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* The ranks of one job that have left calls. */
struct job_ranks {
    const struct rank_activity *first;
    size_t count;
    double io_s;
};

static struct job_ranks ranks_of_job(const struct activity *activity, size_t job)
{
    struct job_ranks own = {0};
    for (size_t i = 0; i < activity->rank_count; i++) {
        const struct rank_activity *is = &activity->ranks[i];
        if ((size_t)is->job == job) {
            own.first = own.count++ ? own.first : is;
            own.io_s = fmax(own.io_s, is->io_s);
        }
    }
    return own;
}

/* The program may have removed its folder, or only have read one that is not the user's. */
static const char *writable_folder_of(const char *path)
{
    const char *folder = path_folder(path);
    while (folder && strlen(folder) > 1 && access(folder, F_OK) != 0)
        folder = path_folder(folder);
    return folder && strlen(folder) > 1 && !folder[utf8_span(folder)] && access(folder, W_OK) == 0
               ? folder
               : NULL;
}

/* Where most was moved, or else where the program could write. */
static const char *find_target(const struct replay_index *index)
{
    size_t main = (size_t)index->totals.main_file;
    const char *folder = writable_folder_of(index->paths.items[main]);
    for (size_t i = 0; !folder && i < index->file_count; i++)
        if (index->files[i].uses & USE_WRITTEN)
            folder = writable_folder_of(index->paths.items[i]);
    return folder;
}

static void add_placement(struct text *yaml, const struct replay_index *index)
{
    int64_t ranks = (int64_t)index->rank_count, nodes = index->totals.nodes, on_first = 1;
    bool filled_in_turn = true;
    for (int64_t rank = 1; rank < ranks; rank++)
        on_first += index->ranks[rank].node == 0;
    for (int64_t rank = 0; rank < ranks; rank++)
        filled_in_turn &= index->ranks[rank].node == rank / on_first;
    text_printf(yaml, "  ranks: %lld\n", (long long)ranks);
    if (filled_in_turn && on_first * nodes != ranks)
        text_printf(yaml, "  ranks_per_node: %lld\n", (long long)on_first);
    else
        text_printf(yaml, "  nodes: %lld%s\n", (long long)nodes,
                    filled_in_turn ? ""
                                   : "  # the program's ranks were dealt to them in another order");
}

void replay_config_add_target(struct text *yaml, const char *target)
{
    text_add(yaml,
             target ? "targets:\n"
                    : "# targets: {scratch: /a/folder/on/the/file/system/that/the/program/uses}\n");
    if (target)
        add_entry(yaml, "  ", "scratch", path_escaped(target), "the program's file system");
}

static int write_config(const char *folder, const struct replay_index *index,
                        const struct activity *activity, const char *target,
                        struct problem *problem)
{
    struct text yaml = {0};
    text_add(&yaml, "# The calls of a recorded program, made again with made-up values.\n"
                    "name: replay\n");
    replay_config_add_target(&yaml, target);
    add_entry(&yaml, "", "oversubscribe", "true", "the program's ranks, even on fewer cores");
    text_add(&yaml, "matrix:\n  kernel: replay\n  recording: .\n");
    add_placement(&yaml, index);
    if (index->totals.read_bytes)
        add_entry(&yaml, "  ", "cache", "warm", "cold reads the inputs from storage");
    if (activity->io_chosen && activity->io_used)
        add_entry(&yaml, "  ", "io", activity->io_used, "as the program had");
    int result = replace_file(intern_format("%s/" REPLAY_CONFIG, folder), &yaml, problem);
    text_free(&yaml);
    return result;
}

/* False, with the reason, if it cannot be replayed. */
static bool index_job(const char *job, struct job_ranks ranks, bool is_new,
                      struct replay_index *index, struct problem *reason)
{
    *index = (struct replay_index){0};
    if (!ranks.count || ranks.count < (size_t)ranks.first->ranks)
        return !FAIL(reason,
                     "only %zu of its ranks left calls. Do all nodes see the folder, and "
                     "get the variables LD_PRELOAD and " NOTES_VARIABLE "?",
                     ranks.count);
    return !(is_new && replay_index_write(job, reason)) && !replay_index_read(job, index, reason);
}

static int write_traits(const char *folder, const struct strings *jobs,
                        const struct activity *activity, struct problem *problem)
{
    struct program_traits traits = {.recorded = true, .known = true, .io = activity->io_used};
    if (hazard_uses_find(jobs, &traits.uses, problem))
        return -1;
    traits.uses |= activity->complete ? 0 : ALL_HAZARDS;
    struct node *document = node_new(NODE_MAP);
    struct strings failures = activity_failures(activity);
    struct text yaml = {0};
    program_traits_put(document, &traits);
    struct node *list = failures.count ? node_put(document, "failures", node_new(NODE_LIST)) : NULL;
    for (size_t i = 0; i < failures.count; i++)
        node_append(list, node_scalar(failures.items[i]));
    text_add(&yaml, "# The hazards that the program's calls do not rule out, and its MPI-IO.\n");
    document_write(document, &yaml);
    int result = replace_file(intern_format("%s/" PROGRAM_TRAITS, folder), &yaml, problem);
    text_free(&yaml);
    strings_free(&failures);
    node_free(document);
    return result;
}

static int move_up(const char *job, const char *folder, struct problem *problem)
{
    const char *to = intern_format("%s/" CALLS_FOLDER, folder);
    if (access(to, F_OK) == 0)
        return 0;
    if (rename(intern_format("%s/" CALLS_FOLDER, job), to) != 0)
        return FAIL(problem, "cannot write %s: %s", to, strerror(errno));
    rmdir(job);
    return 0;
}

static int write_for_job(const struct recording_folder *folder, const char *job, size_t number,
                         const struct activity *activity, FILE *out, const char **target,
                         struct problem *problem)
{
    bool is_main = equal(job, folder->source), is_new = folder->source == folder->draft;
    struct replay_index index;
    struct problem reason = {0};
    struct job_ranks ranks = ranks_of_job(activity, number);
    const char *name = is_main ? "the program" : intern_format("job %zu", number + 1);
    int result = 0;
    if (index_job(job, ranks, is_new, &index, &reason)) {
        const char *own_target = find_target(&index);
        *target = is_main ? own_target : *target;
        if (is_main || is_new)
            result =
                write_config(is_main ? folder->draft : job, &index, activity, own_target, problem);
        if (!is_main)
            print_wrapped(out,
                          "The command started several MPI jobs. " REPLAY_CONFIG
                          " is for the one with the most "
                          "time in I/O, and %s/" REPLAY_CONFIG " for %s.",
                          basename(job), name);
    } else if (!is_new) {
        result = FAIL(problem, "%s", reason.text);
    } else if (ranks.io_s > 0) {
        print_wrapped(out, "bench: %s has no replay: %s", name, reason.text);
    }
    replay_index_free(&index);
    return result;
}

int replay_configs_write(const struct recording_folder *folder, const struct activity *activity,
                         FILE *out, const char **target, struct problem *problem)
{
    struct strings jobs = jobs_list(folder->source);
    size_t main = 0;
    for (size_t job = 1; job < jobs.count; job++)
        main = ranks_of_job(activity, job).io_s > ranks_of_job(activity, main).io_s ? job : main;
    int result = jobs.count ? write_traits(folder->draft, &jobs, activity, problem) : 0;
    if (result == 0 && jobs.count && folder->source == folder->draft)
        result = move_up(jobs.items[main], folder->draft, problem);
    strings_free(&jobs);
    jobs = jobs_list(folder->source);
    *target = NULL;
    for (size_t job = 0; result == 0 && job < jobs.count; job++)
        result = write_for_job(folder, jobs.items[job], job, activity, out, target, problem);
    strings_free(&jobs);
    return result;
}
