#include "bench/case/results/store.h"

#include "bench/case/system/scratch.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const struct {
    const char *name;
    unsigned columns;
} files[STORE_FILES] = {
    {"samples.csv", IN_SAMPLES}, {"journal.csv", IN_JOURNAL}, {"series.csv", IN_SERIES}};

const char *store_path(const struct store *store, const char *format, ...)
{
    char name[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    return intern_format("%s/%s", store->folder, name);
}

static bool has_entries(const char *folder)
{
    DIR *listing = opendir(folder);
    bool found = false;
    for (const struct dirent *entry; listing && !found && (entry = readdir(listing));)
        found = !equal(entry->d_name, ".") && !equal(entry->d_name, "..");
    if (listing)
        closedir(listing);
    return found;
}

/* Two runs that start in the same second get different folders. */
static const char *claim_default_folder(const char *name, struct problem *problem)
{
    char stamp[32];
    struct tm parts;
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
    if (make_folders("results", problem))
        return NULL;
    for (int attempt = 1;; attempt++) {
        const char *folder =
            intern_format(attempt > 1 ? "results/%s-%s-%d" : "results/%s-%s", name, stamp, attempt);
        if (mkdir(folder, 0777) == 0)
            return folder;
        if (errno != EEXIST) {
            problem_set(problem, STATUS_ERROR, "cannot create the folder %s: %s", folder,
                        strerror(errno));
            return NULL;
        }
    }
}

/* Making logs/ is the claim, so that of two runs given one folder, one is refused. */
static int claim(const char *folder, struct problem *problem)
{
    if (make_folders(folder, problem))
        return -1;
    const char *logs = intern_format("%s/logs", folder);
    int cause = has_entries(folder) ? EEXIST : mkdir(logs, 0777) ? errno : 0;
    if (cause == EEXIST)
        return FAIL(problem,
                    "%s is not empty, and bench overwrites nothing: give another --output, "
                    "or --resume an interrupted run",
                    folder);
    return cause ? FAIL(problem, "cannot write to %s: %s", folder, strerror(cause)) : 0;
}

int store_create(struct store *store, const char *folder, const char *name, struct problem *problem)
{
    folder = folder ? folder : claim_default_folder(name, problem);
    if (!folder || claim(folder, problem) || store_open(store, folder, problem))
        return -1;
    store_append(store, STORE_SAMPLES, NULL, NULL);
    store_append(store, STORE_JOURNAL, NULL, NULL);
    return 0;
}

int store_open(struct store *store, const char *folder, struct problem *problem)
{
    /* A limit on the size of files is then an error like any other, from the first write on. */
    signal(SIGXFSZ, SIG_IGN);
    /* Over NFS, only a lock on a file that is open for writing reaches other hosts. */
    const char *logs = intern_format("%s/logs", folder), *path = intern_format("%s/.lock", logs);
    int lock = make_folders(logs, problem) ? -1 : open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0)
        return FAIL(problem, "cannot open %s: %s", folder, strerror(errno));
    /* A file system without locks is no reason to refuse. */
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(lock);
        return FAIL(problem, "the run in %s is still going on", folder);
    }
    *store = (struct store){.folder = xstrdup(folder), .lock = lock, .descriptors = {-1, -1, -1}};
    for (size_t end = strlen(folder); end > 1 && folder[end - 1] == '/'; end--)
        store->folder[end - 1] = '\0';
    return 0;
}

static void note_failure(struct store *store, enum store_file file)
{
    problem_set(&store->problem, STATUS_ERROR, "cannot write %s/%s: %s", store->folder,
                files[file].name, strerror(errno));
}

void store_append(struct store *store, enum store_file file, const struct measurement *measurement,
                  const struct metric_row *row)
{
    struct text lines = {0};
    int *fd = &store->descriptors[file];
    /* After a failure the last line may be torn, and another row would glue itself to it. */
    if (store->problem.status)
        return;
    if (*fd < 0) {
        const char *path = store_path(store, "%s", files[file].name);
        *fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        if (*fd >= 0 && lseek(*fd, 0, SEEK_END) == 0)
            rows_header(&lines, files[file].columns);
    }
    if (measurement && file == STORE_JOURNAL)
        rows_journal(&lines, measurement);
    else if (measurement)
        rows_add(&lines, files[file].columns, measurement, row);
    if (*fd < 0 || !write_fully(*fd, text_string(&lines), lines.length))
        note_failure(store, file);
    text_free(&lines);
}

void store_replace(struct store *store, const char *name, struct text *contents)
{
    replace_file(store_path(store, "%s", name), contents, &store->problem);
    text_free(contents);
}

void store_sync(struct store *store)
{
    for (int file = 0; file < STORE_FILES; file++)
        if (store->descriptors[file] >= 0 && fdatasync(store->descriptors[file]) != 0 &&
            errno != EINVAL)
            note_failure(store, file);
}

int store_last_launch(const struct store *store)
{
    DIR *listing = opendir(store_path(store, "logs"));
    int64_t last = 0;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (starts_with(entry->d_name, "launch-"))
            last = size_max(last, strtol(entry->d_name + strlen("launch-"), NULL, 10));
    if (listing)
        closedir(listing);
    return (int)last;
}

int store_restore(struct store *store, const struct restored_run *run, struct problem *problem)
{
    struct text rewritten[STORE_FILES] = {{0}};
    int result = 0;
    for (int file = 0; result == 0 && file < STORE_FILES; file++) {
        const char *path = store_path(store, "%s", files[file].name);
        if (file != STORE_SERIES || access(path, F_OK) == 0)
            result = rows_restore(path, files[file].columns, run, &rewritten[file], problem);
    }
    /* Nothing is replaced unless everything was understood. */
    for (int file = 0; file < STORE_FILES; file++) {
        if (result == 0 && rewritten[file].length)
            store_replace(store, files[file].name, &rewritten[file]);
        text_free(&rewritten[file]);
    }
    return result;
}

void store_discard(struct store *store)
{
    /* store_create found it empty, so all in it is ours. */
    DIR *listing = opendir(store->folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *path = store_path(store, "%s", entry->d_name);
        if (!equal(entry->d_name, ".") && !equal(entry->d_name, "..") && unlink(path) != 0)
            scratch_remove(path);
    }
    if (listing)
        closedir(listing);
    store_close(store);
}

void store_close(struct store *store)
{
    if (!store->folder)
        return;
    for (int file = 0; file < STORE_FILES; file++)
        if (store->descriptors[file] >= 0)
            close(store->descriptors[file]);
    close(store->lock);
    free(store->folder);
    store->folder = NULL;
}
