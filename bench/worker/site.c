/* A case's place on its target. Only the first rank of each node touches the file system. */
#include "bench/case/fit.h"
#include "bench/system/lustre.h"
#include "bench/system/resources.h"
#include "bench/system/scratch.h"
#include "bench/worker/guard.h"
#include "bench/worker/worker.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool leads_node(const struct worker *worker)
{
    return worker->nodes.local_rank == 0;
}

static bool tends(const struct worker *worker, const struct site *site)
{
    return site->shared ? worker->rank == 0 : leads_node(worker);
}

static int make_folder(const char *folder, const char *target, struct problem *skip)
{
    if (mkdir(folder, 0777) == 0 || errno == EEXIST)
        return 0;
    return FAIL_AS(skip, STATUS_SKIPPED, "cannot write to %s: %s", target, strerror(errno));
}

static void name_node(const struct worker *worker, struct problem *skip)
{
    char host[72] = "";
    if (skip->status && worker->nodes.count > 1 && gethostname(host, sizeof host - 1) == 0)
        problem_prefix(skip, "on %s: ", host);
}

static void report_site(const struct trial *trial, const struct site *site)
{
    struct outgoing event;
    event_start(&event, "target");
    event_text(&event, "name", trial->spec.target);
    event_text(&event, "type", site->filesystem.type);
    event_text(&event, "mount_options", site->filesystem.mount_options);
    event_integer(&event, "free_bytes", site->filesystem.free_bytes);
    event_integer(&event, "total_bytes", site->filesystem.total_bytes);
    if (trial->worker->nodes.count > 1)
        event_text(&event, "shared", site->shared ? "true" : "false");
    worker_send(trial->worker, &event);
}

/* Rank 0 makes a folder whose name no node has looked up before; if all see it, it is shared. */
static int explore(struct trial *trial, struct site *site)
{
    struct worker *worker = trial->worker;
    site->folder = scratch_folder(site->target, worker->run_id, worker->order.launch);
    if (leads_node(worker) &&
        filesystem_describe(site->target, &site->filesystem, &site->unusable) == 0 &&
        worker->rank == 0)
        make_folder(site->folder, site->target, &site->unusable);
    MPI_TRY(&worker->problem, MPI_Barrier(MPI_COMM_WORLD));
    int seen = !leads_node(worker) || access(site->folder, F_OK) == 0;
    MPI_TRY(&worker->problem,
            MPI_Allreduce(MPI_IN_PLACE, &seen, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD));
    site->shared = seen;
    if (tends(worker, site) && make_folder(site->folder, site->target, &site->unusable) == 0 &&
        !worker->order.keep)
        guard_add_scratch(site->folder);
    name_node(worker, &site->unusable);
    if (worker_agree(worker, &site->unusable))
        return -1;
    if (!site->unusable.status)
        report_site(trial, site);
    return 0;
}

static int find_site(struct trial *trial)
{
    struct worker *worker = trial->worker;
    for (size_t i = 0; i < worker->site_count; i++) {
        if (equal(worker->sites[i].target, trial->task->folder)) {
            trial->site = &worker->sites[i];
            if (trial->site->name != trial->spec.target && !trial->site->unusable.status)
                report_site(trial, trial->site);
            trial->site->name = trial->spec.target;
            return 0;
        }
    }
    trial->site = APPEND(worker->sites, worker->site_count);
    trial->site->name = trial->spec.target;
    trial->site->target = trial->task->folder;
    return explore(trial, trial->site);
}

static void choose_files(struct trial *trial, struct problem *skip)
{
    struct kernel_context *context = &trial->context;
    context->folder_shared = trial->site->shared;
    context->files = trial->spec.files;
    if (context->files == FILES_AUTO)
        context->files = context->folder_shared ? FILES_SHARED : FILES_PER_NODE;
    if (context->files == FILES_SHARED && !context->folder_shared)
        problem_set(skip, STATUS_IMPOSSIBLE,
                    "each node has its own %s, so a shared file would be silently wrong",
                    trial->site->target);
}

static void check_room(struct trial *trial, struct problem *skip)
{
    int ranks = trial->worker->nodes.local_ranks;
    struct node_room room = {.ranks = ranks,
                             .memory_bytes =
                                 memory_available(fit_node_memory(&trial->footprint, ranks))};
    struct site *site = trial->site;
    if (site && tends(trial->worker, site)) {
        filesystem_refresh(site->target, &site->filesystem);
        room.target = &site->filesystem;
        room.target_path = site->target;
        room.target_shared = site->shared;
    }
    fit_check(&trial->footprint, &room, skip);
    name_node(trial->worker, skip);
}

static int make_case_folder(struct trial *trial, struct problem *skip)
{
    struct striping striping = {trial->spec.stripe_count, trial->spec.stripe_size};
    if (make_folder(trial->folder, trial->site->target, skip) || !(striping.count || striping.size))
        return 0;
    return lustre_set_layout(trial->folder, striping, &trial->worker->problem);
}

/* ROMIO and PnetCDF take what comes before a colon for a kind of file system, so the libraries
 * reach such a folder through a link that has the same name on every node. The caller frees the
 * path. */
static char *path_for_libraries(const struct trial *trial, struct problem *skip)
{
    const struct worker *worker = trial->worker;
    if (!strchr(trial->folder, ':'))
        return xstrdup(trial->folder);
    char *parent = scratch_mpi_folder(worker->run_id);
    char *link = xformat("%s/%s.%d", parent, trial->task->id, worker->order.launch);
    if (leads_node(worker) && symlink(trial->folder, link) != 0)
        problem_set(skip, STATUS_SKIPPED,
                    "%s has a colon, and a link to it cannot be made in %s: %s",
                    trial->site->target, parent, strerror(errno));
    free(parent);
    return link;
}

int site_enter(struct trial *trial, struct problem *skip)
{
    struct worker *worker = trial->worker;
    trial->context.files = FILES_SHARED;
    trial->context.folder_shared = true;
    if (*trial->task->folder) {
        if (find_site(trial))
            return -1;
        *skip = trial->site->unusable;
        choose_files(trial, skip);
        trial->folder = xformat("%s/%s", trial->site->folder, trial->task->id);
        char *path = path_for_libraries(trial, skip);
        trial->context.path_prefix = trial->path_prefix =
            scratch_path_prefix(path, worker->run_id, trial->task->id);
        free(path);
    }
    if (!skip->status && leads_node(worker))
        check_room(trial, skip);
    if (!skip->status && trial->site && tends(worker, trial->site) && make_case_folder(trial, skip))
        return -1;
    guard_set_probe_folder(trial->folder);
    return worker_agree(worker, skip);
}

void site_check_striping(struct trial *trial, struct outgoing *facts)
{
    const struct spec *spec = &trial->spec;
    struct problem problem = {0};
    struct striping found;
    if (!trial->site || !trial->site->filesystem.lustre)
        return;
    if (lustre_read_layout(trial->context.path, &found, &problem)) {
        context_warn(&trial->context, WARN_STRIPING, "%s", problem.text);
        return;
    }
    if (found.count < 0)
        event_text(facts, "stripe_count_used", "all");
    else
        event_integer(facts, "stripe_count_used", found.count);
    event_integer(facts, "stripe_size_used", found.size);
    if ((spec->stripe_count > 0 && spec->stripe_count != found.count) ||
        (spec->stripe_size && spec->stripe_size != found.size))
        context_warn(&trial->context, WARN_STRIPING,
                     "the file has %" PRId64 " stripes of %s, not what was asked for", found.count,
                     format_bytes((double)found.size).text);
}

int site_leave(struct trial *trial)
{
    struct worker *worker = trial->worker;
    guard_set_probe_folder(NULL);
    MPI_TRY(&worker->problem, MPI_Barrier(MPI_COMM_WORLD));
    if (trial->site && tends(worker, trial->site)) {
        if (worker->order.keep)
            scratch_keep(trial->folder, trial->site->target);
        scratch_remove(trial->folder);
    }
    free(trial->folder);
    free(trial->path_prefix);
    return 0;
}

void sites_close(struct worker *worker)
{
    for (size_t i = 0; i < worker->site_count; i++)
        if (tends(worker, &worker->sites[i]))
            scratch_remove(worker->sites[i].folder);
}
