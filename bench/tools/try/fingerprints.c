/* The driver and the nodes talk through files of records that end in a zero byte. A question is
 * "FILE HOST IDENTITY PATH", and an answer "FILE KIND IS_VARIABLE BYTES HASH NAME". */
#include "bench/tools/try/fingerprints.h"

#include "bench/case/system/process.h"
#include "bench/case/table/table.h"
#include "bench/run/driver/cleanup.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SAME_AS_DRIVERS = -1 }; /* in place of a kind */

static const char *this_host(void)
{
    struct utsname system;
    return intern(uname(&system) == 0 ? system.nodename : "");
}

const char *file_title(const char *path, const char *host)
{
    char here[PATH_MAX];
    if (getcwd(here, sizeof here) && starts_with(path, here) && path[strlen(here)] == '/')
        path += strlen(here) + 1;
    return host ? intern_format("%s on %s", path, host) : intern(path);
}

/* The same on every node that sees one file, or "-" for what is no file. Opening it makes NFS ask
 * its server. */
static const char *identity_of(const char *path, dev_t *device)
{
    struct stat status;
    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY) : -2;
    if (fd == -2)
        return "-";
    if (fd >= 0) {
        fstat(fd, &status);
        close(fd);
    }
    *device = status.st_dev;
    return intern_format("%ju:%jd:%jd.%ld", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                         (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

static bool answer(int out, size_t file, struct file_parts *parts)
{
    struct text records = {0};
    for (const struct file_part *part = parts->items; part < parts->items + parts->count; part++)
        text_printf(&records, "%zu %d %d %" PRId64 " %" PRIu64 " %s%c", file, (int)part->kind,
                    part->is_variable, part->bytes, part->hash, part->name, 0);
    bool written = write_fully(out, text_string(&records), records.length);
    text_free(&records);
    free(parts->items);
    return written;
}

/* A setting may have damaged the file so that HDF5 crashes on it, so a child reads it. */
static bool answer_for_file(int out, size_t file, const char *path)
{
    struct file_parts parts = {0};
    int status = 1;
    pid_t child = fork();
    if (child == 0) {
        signal(SIGINT, SIG_DFL);
        signal(SIGTERM, SIG_DFL);
        _exit(parts_of_variables(path, &parts) && answer(out, file, &parts) ? 0 : 1);
    }
    if (child > 0 && waitpid(child, &status, 0) == child && (status == 0 || run_signal()))
        return true;
    parts_of_bytes(path, &parts);
    return answer(out, file, &parts);
}

static const char *answers_path(const char *folder, const char *host)
{
    return intern_format("%s/fingerprints-of-%s", folder, host);
}

static int open_answers(const char *folder, const char *name)
{
    return open(answers_path(folder, name), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
}

int fingerprints_main(const char *folder)
{
    struct text questions = {0};
    int out = open_answers(folder, this_host());
    bool done = out >= 0 && read_file(intern_format("%s/questions", folder), SIZE_MAX, &questions,
                                      &(struct problem){0}) == 0;
    for (size_t at = 0; done && at < questions.length;) {
        char *path = questions.data + at;
        at += strlen(path) + 1;
        size_t file = strtoull(strsep(&path, " "), NULL, 10);
        const char *host = strsep(&path, " "), *drivers = strsep(&path, " ");
        const char *own = path && equal(host, this_host()) ? identity_of(path, &(dev_t){0}) : "-";
        if (!equal(own, "-"))
            done = equal(own, drivers) ? dprintf(out, "%zu %d%c", file, SAME_AS_DRIVERS, 0) > 0
                                       : answer_for_file(out, file, path);
    }
    text_free(&questions);
    if (out >= 0 && close(out) == 0 && done)
        return EXIT_OK;
    unlink(answers_path(folder, this_host()));
    return EXIT_FAILED;
}

struct gathering {
    const struct activity *activity;
    const char *folder;
    bool *is_here, *is_answered; /* for each file: the driver sees it; it has a print */
    struct fingerprints prints;
};

static void add_print(struct gathering *gathering, size_t index, const char *host,
                      struct file_part part)
{
    const struct written_file *file = &gathering->activity->files[index];
    gathering->is_answered[index] = true;
    *APPEND(gathering->prints.items, gathering->prints.count) =
        (struct fingerprint){file_title(file->path, host), file->existed, file->was_read, part};
}

/* `host` is NULL for the driver's own answers. False if there are none. */
static bool read_answers(struct gathering *gathering, const char *host)
{
    struct text answers = {0};
    bool found = read_file(answers_path(gathering->folder, host ? host : "+"), SIZE_MAX, &answers,
                           &(struct problem){0}) == 0;
    for (size_t at = 0; at < answers.length; at += strlen(answers.data + at) + 1) {
        char *rest = answers.data + at;
        size_t file = strtoull(rest, &rest, 10);
        long kind = strtol(rest, &rest, 10);
        if (file >= gathering->activity->file_count)
            continue;
        gathering->is_here[file] |= kind == SAME_AS_DRIVERS;
        struct file_part part = {.kind = (enum part_kind)kind};
        part.is_variable = strtol(rest, &rest, 10);
        part.bytes = strtoll(rest, &rest, 10);
        part.hash = strtoull(rest, &rest, 10);
        part.name = intern(rest + (*rest == ' '));
        if (kind != SAME_AS_DRIVERS)
            add_print(gathering, file, host, part);
    }
    text_free(&answers);
    return found;
}

/* The ranks have written their notes to the folder, so its file system is shared. */
static void write_questions(struct gathering *gathering, struct strings *hosts, struct text *text)
{
    struct stat shared = {0};
    struct map known = {0};
    stat(gathering->folder, &shared);
    for (size_t i = 0; i < gathering->activity->file_count; i++) {
        const struct written_file *file = &gathering->activity->files[i];
        dev_t device = 0;
        const char *identity = identity_of(file->path, &device);
        gathering->is_here[i] = device == shared.st_dev;
        for (size_t j = 0; device != shared.st_dev && j < file->hosts.count; j++) {
            const char *host = file->hosts.items[j];
            if (equal(host, this_host())) {
                gathering->is_here[i] = !equal(identity, "-");
                continue;
            }
            text_printf(text, "%zu %s %s %s%c", i, host, identity, file->path, 0);
            if (map_add(&known, host, hosts->count) == hosts->count)
                strings_add(hosts, host);
        }
    }
    map_free(&known);
}

static void add_unreached(struct gathering *gathering, const char *host)
{
    for (size_t i = 0; i < gathering->activity->file_count; i++)
        if (strings_contain(&gathering->activity->files[i].hosts, host))
            add_print(gathering, i, host,
                      (struct file_part){.name = intern(""), .kind = PART_UNREADABLE});
}

static void ask_nodes(struct run *run, struct gathering *gathering)
{
    struct strings hosts = {0}, words = {0};
    struct text questions = {0};
    struct problem problem = {0};
    write_questions(gathering, &hosts, &questions);
    strings_add(&words, "fingerprints");
    strings_add(&words, gathering->folder);
    struct launch_request request = {&run->allocation, &run->settings, .words = &words,
                                     .run_id = run->id};
    if (hosts.count && !run->allocation.local &&
        (replace_file(intern_format("%s/questions", gathering->folder), &questions, &problem) ||
         run_on_each_node(request, INFINITY, &problem)))
        print_wrapped(stderr, "bench: warning: cannot read the files on other nodes: %s",
                      problem.text);
    for (size_t i = 0; i < hosts.count; i++)
        if (!read_answers(gathering, hosts.items[i]))
            add_unreached(gathering, hosts.items[i]);
    strings_free(&hosts);
    strings_free(&words);
    text_free(&questions);
}

/* A script may have moved or packed a file after the program, or its folder has a new name. */
static void add_gone(struct gathering *gathering)
{
    for (size_t i = 0; i < gathering->activity->file_count; i++)
        if (!gathering->is_answered[i] && !gathering->activity->files[i].may_be_removed &&
            access(gathering->activity->files[i].path, F_OK) != 0)
            add_print(gathering, i, NULL,
                      (struct file_part){.name = intern(""), .kind = PART_UNREADABLE});
}

struct fingerprints fingerprints_take(struct run *run, const struct activity *activity,
                                      const char *folder)
{
    struct gathering gathering = {activity, folder, xcalloc(activity->file_count, sizeof(bool)),
                                  .is_answered = xcalloc(activity->file_count, sizeof(bool))};
    ask_nodes(run, &gathering);
    int out = open_answers(folder, "+");
    bool done = out >= 0;
    for (size_t i = 0; done && i < activity->file_count && !run_signal(); i++)
        done = !gathering.is_here[i] || answer_for_file(out, i, activity->files[i].path);
    if (out < 0 || close(out) != 0 || !done || !read_answers(&gathering, NULL))
        problem_set(&run->store.problem, STATUS_ERROR, "cannot write fingerprints to %s", folder);
    add_gone(&gathering);
    free(gathering.is_here);
    free(gathering.is_answered);
    return gathering.prints;
}
