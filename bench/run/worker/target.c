#include "bench/run/worker/target.h"

#include "bench/case/params/fit.h"
#include "bench/case/system/filesystem.h"
#include "bench/case/system/lustre.h"
#include "bench/case/system/resources.h"
#include "bench/case/system/scratch.h"
#include "bench/run/worker/watchdog.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"
#include "kernels/dataset/dataset.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The launch's own folder in a target, which holds the cases' folders. */
struct launch_folder {
    const char *name;   /* the last under which the target was reported; interned */
    const char *target; /* its folder */
    char *path;
    bool shared;
    struct filesystem filesystem; /* known to each node's first rank */
    struct problem unusable;
};

static struct launch_folder *launch_folders;
static size_t launch_folder_count;

/* Whether this rank makes and removes it. */
static bool owns(const struct world *world, const struct launch_folder *parent)
{
    return parent->shared ? world->rank == 0 : world->nodes.local_rank == 0;
}

static int make_folder(const char *folder, const char *target, struct problem *skip)
{
    if (mkdir(folder, 0777) == 0 || errno == EEXIST)
        return 0;
    return FAIL_AS(skip, STATUS_SKIPPED, "cannot write to %s: %s", target, strerror(errno));
}

static void name_node(const struct world *world, struct problem *skip)
{
    char host[72] = "";
    if (skip->status && world->nodes.count > 1 && gethostname(host, sizeof host - 1) == 0)
        problem_prefix(skip, "on %s: ", host);
}

/* The room for any number of files with the folder's own layout. */
static void add_lustre_room(const struct launch_folder *parent, struct outgoing *event)
{
    struct node_room room = {.target = &parent->filesystem, .target_path = parent->target};
    fit_find_storage(&room, &(struct spec){0}, &(struct footprint){0}, MANY_FILES, EMPTIEST_OSTS);
    struct lustre_layout layout;
    lustre_wanted_layout(parent->target, &(struct spec){0}, 0, &layout);
    event_integer(event, "usable_bytes", room.storage.bytes);
    event_text(event, "limited_by", room.storage.limit ? room.storage.limit : "");
    event_integer(event, "osts",
                  lustre_usable_osts(parent->target, layout_last_part(&layout, LAYOUT_EOF)->pool));
}

static void report_target(const struct running_case *running, const struct launch_folder *parent)
{
    struct outgoing event;
    event_start(&event, "target");
    event_text(&event, "name", running->spec.target);
    event_text(&event, "type", parent->filesystem.type);
    event_text(&event, "mount_options", parent->filesystem.mount_options);
    event_integer(&event, "free_bytes", parent->filesystem.free_bytes);
    event_integer(&event, "total_bytes", parent->filesystem.total_bytes);
    if (parent->filesystem.lustre && running->world->rank == 0)
        add_lustre_room(parent, &event);
    if (running->world->nodes.count > 1)
        event_text(&event, "shared", parent->shared ? "true" : "false");
    event_send(&event);
}

/* Rank 0 makes a folder whose name no node has looked up before; if all see it, it is shared. */
static int make_launch_folder(struct running_case *running, struct launch_folder *parent)
{
    struct world *world = running->world;
    parent->path = scratch_folder(parent->target, world->run_id, world->order.launch);
    if (world->nodes.local_rank == 0 &&
        filesystem_describe(parent->target, &parent->filesystem, &parent->unusable) == 0 &&
        world->rank == 0)
        make_folder(parent->path, parent->target, &parent->unusable);
    MPI_TRY(&world->problem, MPI_Barrier(MPI_COMM_WORLD));
    int seen = world->nodes.local_rank != 0 || access(parent->path, F_OK) == 0;
    MPI_TRY(&world->problem,
            MPI_Allreduce(MPI_IN_PLACE, &seen, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD));
    parent->shared = seen;
    if (owns(world, parent) && make_folder(parent->path, parent->target, &parent->unusable) == 0 &&
        !world->order.keep)
        watchdog_add_scratch(parent->path);
    name_node(world, &parent->unusable);
    if (world_agree(world, &parent->unusable, NULL))
        return -1;
    if (!parent->unusable.status)
        report_target(running, parent);
    return 0;
}

static int find_launch_folder(struct running_case *running)
{
    for (size_t i = 0; i < launch_folder_count; i++) {
        if (equal(launch_folders[i].target, running->task->folder)) {
            running->launch_folder = &launch_folders[i];
            if (running->launch_folder->name != running->spec.target &&
                !running->launch_folder->unusable.status)
                report_target(running, running->launch_folder);
            running->launch_folder->name = running->spec.target;
            return 0;
        }
    }
    running->launch_folder = APPEND(launch_folders, launch_folder_count);
    running->launch_folder->name = running->spec.target;
    running->launch_folder->target = running->task->folder;
    return make_launch_folder(running, running->launch_folder);
}

static void choose_files(struct running_case *running, struct problem *skip)
{
    struct kernel_context *context = &running->context;
    context->folder_shared = running->launch_folder->shared;
    context->files =
        running->spec.kernel->flags & KERNEL_COPIES ? FILES_PER_RANK : running->spec.files.kind;
    context->from_folder = running->task->from_folder;
    if (context->files == FILES_AUTO)
        context->files = context->folder_shared ? FILES_SHARED : FILES_PER_NODE;
    bool spans_nodes = context->files == FILES_SHARED;
    for (int rank = 1; context->files == FILES_COUNTED && rank < context->ranks; rank++)
        spans_nodes |= file_number_of(context, rank) == file_number_of(context, rank - 1) &&
                       context->nodes->of_rank[rank] != context->nodes->of_rank[rank - 1];
    if (spans_nodes && !context->folder_shared)
        problem_set(skip, STATUS_IMPOSSIBLE,
                    "each node has its own %s, so a shared file would be silently wrong",
                    running->launch_folder->target);
}

/* How many records of a stonewalled write fit, with a tenth of the room to spare. */
static int64_t records_that_fit(const struct running_case *running, const struct node_room *room)
{
    int64_t fit = 1;
    for (int64_t step = INT64_C(1) << 30; step > 0; step /= 2) {
        struct footprint more = running->footprint;
        more.file = amount_plus(more.file, amount_times(more.record, (fit + step) * 10 / 9));
        if (fit_check(&more, room, &(struct problem){0}) == 0)
            fit += step;
    }
    return fit;
}

static int64_t file_count(const struct running_case *running)
{
    int files = running->context.files;
    if (files == FILES_COUNTED)
        return running->spec.files.count;
    return files == FILES_PER_RANK   ? running->world->ranks
           : files == FILES_PER_NODE ? running->world->nodes.count
                                     : 1;
}

static void check_room(struct running_case *running, struct problem *skip)
{
    int ranks = running->world->nodes.local_ranks;
    struct node_room room = {.ranks = ranks,
                             .memory_bytes =
                                 memory_available(fit_node_memory(&running->footprint, ranks))};
    struct launch_folder *parent = running->launch_folder;
    if (parent && owns(running->world, parent)) {
        filesystem_refresh(parent->target, &parent->filesystem);
        room.target = &parent->filesystem;
        room.target_path = parent->target;
        room.target_shared = parent->shared;
        /* A stonewalled write would go on until an OST is full, which others need too. */
        fit_find_storage(&room, &running->spec, &running->footprint, file_count(running),
                         running->footprint.record.total ? FULLEST_OSTS : EMPTIEST_OSTS);
        if (parent->filesystem.lustre) {
            running->facts.number[METRIC_ROOM_BYTES] = (double)room.storage.bytes;
            running->facts.text[METRIC_ROOM_LIMIT] = room.storage.limit;
            struct node_room for_all = room;
            fit_find_storage(&for_all, &running->spec, &running->footprint, MANY_FILES,
                             EMPTIEST_OSTS);
            running->facts.number[METRIC_LAYOUT_ROOM_BYTES] = (double)for_all.storage.bytes;
            running->facts.text[METRIC_LAYOUT_ROOM_LIMIT] = for_all.storage.limit;
        }
    }
    fit_check(&running->footprint, &room, skip);
    name_node(running->world, skip);
    if (running->footprint.record.total)
        running->context.room_records = records_that_fit(running, &room);
}

static bool wanted_layout(const struct running_case *running, struct lustre_layout *layout)
{
    return lustre_wanted_layout(running->launch_folder->target, &running->spec,
                                running->footprint.file.total / file_count(running), layout);
}

static int make_case_folder(struct running_case *running, struct problem *skip)
{
    struct lustre_layout layout;
    if (make_folder(running->folder, running->launch_folder->target, skip) ||
        !target_is_lustre(running) || !wanted_layout(running, &layout))
        return 0;
    return lustre_set_layout(running->folder, &layout, &running->world->problem);
}

/* ROMIO and PnetCDF take what comes before a colon for a kind of file system, so the libraries
 * reach such a folder through a link that has the same name on every node. The caller frees the
 * path. */
static char *path_for_libraries(const struct running_case *running, struct problem *skip)
{
    const struct world *world = running->world;
    if (!strchr(running->folder, ':'))
        return xstrdup(running->folder);
    char *parent = scratch_mpi_folder(world->run_id);
    char *link = xformat("%s/%s.%d", parent, running->task->id, world->order.launch);
    if (world->nodes.local_rank == 0 && symlink(running->folder, link) != 0)
        problem_set(skip, STATUS_SKIPPED,
                    "%s has a colon, and a link to it cannot be made in %s: %s",
                    running->launch_folder->target, parent, strerror(errno));
    free(parent);
    return link;
}

int target_enter(struct running_case *running, struct problem *skip)
{
    struct world *world = running->world;
    running->context.files = FILES_SHARED;
    running->context.folder_shared = true;
    running->context.room_records = INT64_MAX;
    if (*running->task->folder) {
        if (find_launch_folder(running))
            return -1;
        *skip = running->launch_folder->unusable;
        choose_files(running, skip);
        running->folder = xformat("%s/%s", running->launch_folder->path, running->task->id);
        char *path = path_for_libraries(running, skip);
        running->context.path_prefix = running->path_prefix =
            scratch_path_prefix(path, world->run_id, running->task->id);
        free(path);
    }
    if (!skip->status && world->nodes.local_rank == 0)
        check_room(running, skip);
    if (!skip->status && running->launch_folder && owns(world, running->launch_folder) &&
        make_case_folder(running, skip))
        return -1;
    watchdog_set_probe_folder(running->folder);
    if (running->footprint.record.total)
        MPI_TRY(&world->problem, MPI_Allreduce(MPI_IN_PLACE, &running->context.room_records, 1,
                                               MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD));
    return world_agree(world, skip, NULL);
}

void target_report_files(const struct running_case *running)
{
    const struct kernel_context *context = &running->context;
    struct metric_row facts = metric_row_empty();
    struct filesystem of_source;
    facts.text[METRIC_CHUNK] = intern(shape_format(&context->chunk).text);
    facts.text[METRIC_FILTER] = context->filter;
    if (running->launch_folder) {
        facts.text[METRIC_FILES] = context->files == FILES_COUNTED
                                       ? running->task->values[PARAM_FILES]
                                       : params[PARAM_FILES].choices[context->files];
        facts.text[METRIC_FS_TYPE] = running->launch_folder->filesystem.type;
        facts.text[METRIC_FILE] = strrchr(context->path, '/') + 1;
    } else if (context->path && context->rank == 0 &&
               filesystem_describe(context->path, &of_source, &(struct problem){0}) == 0) {
        facts.text[METRIC_FS_TYPE] = of_source.type;
    }
    event_send_metrics("facts", &facts);
}

bool target_is_lustre(const struct running_case *running)
{
    return running->launch_folder && running->launch_folder->filesystem.lustre;
}

/* A file does not remember whether its OSTs were chosen. Returns the first part that is not as it
 * was asked to be, or NULL. */
static const struct layout_part *match_parts(struct lustre_layout *found,
                                             const struct lustre_layout *wanted)
{
    const struct layout_part *differing = NULL;
    for (int i = 0; i < found->part_count && i < wanted->part_count; i++) {
        struct layout_part *part = &found->parts[i];
        const struct layout_part *asked = &wanted->parts[i];
        if (part->ost_count)
            part->choice = asked->choice;
        if (!differing && ((asked->count > 0 && asked->count != part->count) ||
                           (asked->size && asked->size != part->size) ||
                           (*asked->pool && !equal(asked->pool, part->pool))))
            differing = part;
    }
    return differing;
}

void target_check_striping(struct running_case *running)
{
    struct problem problem = {0};
    struct lustre_layout found, wanted;
    struct stat status = {0};
    if (!target_is_lustre(running) || !running->context.path)
        return;
    if (lustre_read_layout(running->context.path, &found, &problem)) {
        context_warn(&running->context, WARN_STRIPING, "%s", problem.text);
        return;
    }
    bool asked = wanted_layout(running, &wanted);
    const struct layout_part *differing = match_parts(&found, &wanted);
    const struct layout_part *last =
        layout_last_part(&found, stat(running->context.path, &status) ? 0 : status.st_size);
    struct text arguments = {0};
    layout_format(&found, &arguments);
    running->facts.text[METRIC_LAYOUT] = intern_text(&arguments);
    running->facts.text[METRIC_STRIPE_COUNT] = last->count < 0 ? "all" : NULL;
    running->facts.number[METRIC_STRIPE_COUNT] = (double)last->count;
    running->facts.number[METRIC_STRIPE_SIZE] = (double)last->size;
    /* Since 2.14.52, a client answers ompio's question with the striping of the last part. */
    int release = lustre_client_release();
    if (found.composite && release && release < 21452) {
        struct outgoing event;
        event_start(&event, "progressive");
        event_send(&event);
    }
    if (asked && differing)
        context_warn(&running->context, WARN_STRIPING,
                     "the file has %d stripes of %s, not what was asked for", differing->count,
                     format_bytes((double)differing->size).text);
}

int target_leave(struct running_case *running)
{
    struct world *world = running->world;
    const struct kernel_context *context = &running->context;
    watchdog_set_probe_folder(NULL);
    MPI_TRY(&world->problem, MPI_Barrier(MPI_COMM_WORLD));
    /* Or one rank would remove the files of all, one after another. */
    if (running->launch_folder && context->files == FILES_PER_RANK && !world->order.keep) {
        if (context->path && starts_with(context->path, running->path_prefix))
            unlink(context->path);
        MPI_TRY(&world->problem, MPI_Barrier(MPI_COMM_WORLD));
    }
    if (running->launch_folder && owns(world, running->launch_folder)) {
        if (world->order.keep)
            scratch_keep(running->folder, running->launch_folder->target);
        scratch_remove(running->folder);
    }
    free(running->folder);
    free(running->path_prefix);
    return 0;
}

void target_leave_all(const struct world *world)
{
    for (size_t i = 0; i < launch_folder_count; i++)
        if (owns(world, &launch_folders[i]))
            scratch_remove(launch_folders[i].path);
}
