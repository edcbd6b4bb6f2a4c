#include "bench/case/results/inputs.h"

#include "bench/case/config/workload_file.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/hash.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/replay/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HASHED_PIECES = 64, PIECE_BYTES = 1 << 20 };

/* A source may have terabytes. Of a large file only some pieces are read, and its time of change
 * stands for the rest. Returns NULL, with errno set, if the file cannot be read. */
static const char *fingerprint(const char *path)
{
    struct stat status;
    int fd = stat(path, &status) ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    int64_t size = status.st_size, stride = size_max(PIECE_BYTES, divide_up(size, HASHED_PIECES));
    uint64_t hash = stride > PIECE_BYTES ? (uint64_t)status.st_mtime : 0;
    char *piece = xcalloc(PIECE_BYTES, 1);
    ssize_t length = 0;
    for (int64_t at = 0; at < size && (length = pread(fd, piece, PIECE_BYTES, at)) > 0;
         at += stride)
        hash = mix64(hash) ^ hash_bytes(piece, (size_t)length);
    free(piece);
    close(fd);
    return length < 0 ? NULL : intern_format("%" PRId64 " bytes, hash %016" PRIx64, size, hash);
}

/* Returns the manifest's `inputs` if it lacks the key, else NULL. */
static struct node *inputs_lacking(struct node *manifest, const char *key)
{
    struct node *inputs = node_section(manifest, "inputs");
    return node_find(inputs, key) ? NULL : inputs;
}

/* One that cannot be read is left out: its cases are skipped, or fail with the cause. */
static void note_data_files(const char *const values[PARAM_COUNT], struct node *manifest)
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        const char *start = values[id] && *values[id] ? value_file_start(id, values[id]) : NULL;
        const char *end = start ? strrchr(start, ':') : NULL;
        const char *path = end ? intern_format("%.*s", (int)(end - start), start) : NULL;
        if (id == PARAM_RECORDING && values[id] && *values[id])
            path = intern_format("%s/" CALLS_INDEX, values[id]);
        struct node *inputs = path ? inputs_lacking(manifest, path) : NULL;
        const char *print = inputs ? fingerprint(path) : NULL;
        if (print)
            node_add(inputs, path, node_scalar(print));
    }
}

static int copy_file(const char *from, const char *to, struct problem *problem)
{
    int in = open(from, O_RDONLY | O_CLOEXEC);
    int out = in < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    ssize_t sent = out < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(out, in, NULL, (size_t)GIB);
    if (sent < 0 || fsync(out))
        problem_set(problem, STATUS_ERROR, "cannot copy %s to %s: %s", from, to, strerror(errno));
    if (in >= 0)
        close(in);
    if (out >= 0)
        close(out);
    return problem->status ? -1 : 0;
}

/* Copies a workload, or else the map file at `path`. */
static int keep_copy(const char *name, const struct workload *workload, const char *path,
                     const char *folder, struct node *manifest, struct problem *problem)
{
    const char *key = intern_format("%s%s", COPIES_FOLDER, name);
    const char *copy = intern_format("%s/%s", folder, key);
    struct node *inputs = inputs_lacking(manifest, key);
    if (!inputs)
        return 0;
    int result = make_folders(intern_format("%s/%s", folder, COPIES_FOLDER), problem);
    if (result == 0 && workload) {
        struct text yaml = {0};
        struct node *root = workload_to_node(workload);
        document_write(root, &yaml);
        result = replace_file(copy, &yaml, problem);
        node_free(root);
        text_free(&yaml);
    } else if (result == 0) {
        result = copy_file(path, copy, problem);
    }
    const char *print = result == 0 ? fingerprint(workload ? copy : path) : NULL;
    if (print)
        node_add(inputs, key, node_scalar(print));
    return result;
}

int inputs_keep(const char *const values[PARAM_COUNT], const char *folder, struct node *manifest,
                struct problem *problem)
{
    const struct workload *workload = workload_find(values[PARAM_WORKLOAD]);
    note_data_files(values, manifest);
    for (size_t i = 0; workload && i < workload->count; i++)
        note_data_files(workload->arrays[i].values, manifest);
    int result = workload ? keep_copy(intern_format("%s.yaml", workload->name), workload, NULL,
                                      folder, manifest, problem)
                          : 0;
    struct strings maps = {0};
    map_files_of(values, &maps);
    for (size_t i = 0; result == 0 && i < maps.count; i++)
        result =
            keep_copy(maps.items[i], NULL, map_file_path(maps.items[i]), folder, manifest, problem);
    strings_free(&maps);
    return result;
}

static int keep_axis(const struct axis *axis, const char *folder, struct node *manifest,
                     struct problem *problem)
{
    const char *values[PARAM_COUNT] = {0};
    for (size_t i = 0; i < axis->count; i++) {
        values[axis->id] = axis->values[i].text;
        if (inputs_keep(values, folder, manifest, problem))
            return -1;
    }
    return 0;
}

/* The recorded config also names files of which no case is left. */
int inputs_keep_config(const struct config *config, const char *folder, struct node *manifest,
                       struct problem *problem)
{
    const struct block_list *lists[] = {&config->matrix, &config->excludes};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            for (size_t j = 0; j < lists[list]->items[i].count; j++)
                if (keep_axis(&lists[list]->items[i].axes[j], folder, manifest, problem))
                    return -1;
    return 0;
}

/* A changed copy gives other case ids, which the run's rows then do not match. */
int inputs_check(const struct node *manifest, struct problem *problem)
{
    const struct node *inputs = node_find(manifest, "inputs");
    for (size_t i = 0; inputs && inputs->kind == NODE_MAP && i < inputs->count; i++) {
        const char *path = inputs->children[i]->key, *then = inputs->children[i]->text;
        if (*path != '/' || !then)
            continue;
        const char *now = fingerprint(path);
        if (!now)
            return FAIL(problem, "the run needs %s: %s", path, strerror(errno));
        if (!equal(then, now))
            return FAIL(problem,
                        "%s has changed since the run began (then %s; now %s), and samples of "
                        "other data must not be mixed in: restore it, or start a new run",
                        path, then, now);
    }
    return 0;
}
