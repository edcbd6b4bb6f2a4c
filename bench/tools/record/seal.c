#include "bench/tools/record/seal.h"

#include "bench/tools/record/folder.h"
#include "bench/tools/record/jobs.h"
#include "bench/tools/record/notes.h"
#include "bench/tools/record/tail.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The nth process that starts as some rank of like jobs belongs to the nth of those. */
struct job_numbers {
    struct map seats, jobs;
};

static size_t job_number(struct job_numbers *numbers, const struct tail *tail)
{
    const char *like = intern_format("%" PRId64 " %s", tail->ranks, tail->job);
    for (size_t nth = 0;; nth++) {
        size_t seats = numbers->seats.count;
        char *seat = xformat("%zu %" PRId64 " %s", nth, tail->rank, like);
        bool is_free = map_add(&numbers->seats, seat, seats) == seats;
        free(seat);
        if (is_free)
            return map_add(&numbers->jobs, intern_format("%zu %s", nth, like),
                           numbers->jobs.count) +
                   1;
    }
}

static bool is_sound(const struct journal *journal)
{
    return journal->flushed >= 0 && journal->whole >= 0 &&
           journal->whole - journal->flushed <= JOURNAL_BYTES && journal->repeat.count >= 0 &&
           journal->repeat.period >= 0 && journal->repeat.period <= CALLS_LONGEST_PERIOD;
}

/* False for one that its process could not begin to fill. */
static bool read_tail(const char *path, struct tail *tail)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool whole = fd >= 0 && read(fd, tail, sizeof *tail) == sizeof *tail;
    if (fd >= 0)
        close(fd);
    tail->job[sizeof tail->job - 1] = tail->obstacle[sizeof tail->obstacle - 1] = '\0';
    tail->current.function[FUNCTION_BYTES - 1] = tail->failed.function[FUNCTION_BYTES - 1] = '\0';
    tail->failed.path[PATH_MAX - 1] = '\0';
    return whole && memcmp(tail->magic, TAIL_MAGIC, sizeof TAIL_MAGIC) == 0 && tail->rank >= 0 &&
           tail->rank < tail->ranks && is_sound(&tail->journals[JOURNAL_CALLS]) &&
           is_sound(&tail->journals[JOURNAL_NOTES]);
}

static void add_open_repeat(const struct journal *journal, int kind, struct text *ending)
{
    const struct open_repeat *run = &journal->repeat;
    size_t places = (size_t)(run->count < run->period ? run->count : run->period);
    int64_t *numbers = xcalloc(2 + 3 * places, sizeof *numbers);
    numbers[0] = run->period;
    numbers[1] = run->count;
    memcpy(numbers + 2, run->sums, places * sizeof *run->sums);
    if (places && !journal->lost)
        note_append(ending, kind, numbers, 2 + 3 * places, "");
    free(numbers);
}

/* A program that ends well has dealt with the failures that lose no data, such as a missing file.
 */
static void add_failures(const struct tail *tail, struct text *ending)
{
    enum { FAILED_PATH = CALLS_PATHS - 1 };
    bool ended_well = tail->exited && !tail->status;
    if (*tail->failed.function && (tail->failed.loses_data || !ended_well)) {
        if (*tail->failed.path)
            NOTE_APPEND(ending, CALLS_PATH, tail->failed.path, FAILED_PATH);
        NOTE_APPEND(ending, CALLS_FAILURE, tail->failed.function, OUTCOME_FAILED, tail->failed.code,
                    *tail->failed.path ? FAILED_PATH : NO_PATH);
    }
    /* The cause of an abort says more than a call that was cut short by it. */
    if (*tail->current.function && (!tail->failed.loses_data || tail->current.signal))
        NOTE_APPEND(ending, CALLS_FAILURE, tail->current.function, OUTCOME_UNFINISHED,
                    tail->current.signal, tail->current.path);
}

static void end_calls(const struct tail *tail, struct text *ending)
{
    add_open_repeat(&tail->journals[JOURNAL_CALLS], CALLS_REPEAT, ending);
    if (tail->current.has_call && !*tail->obstacle) {
        struct recorded_call call = tail->current.call;
        int64_t numbers[CALL_NUMBERS];
        call.outcome = OUTCOME_UNFINISHED;
        memcpy(numbers, &call, sizeof numbers);
        note_append(ending, CALLS_CALL, numbers, CALL_NUMBERS, "");
    }
    add_failures(tail, ending);
    if (tail->exited || *tail->obstacle)
        note_append(ending, CALLS_END, NULL, 0, tail->obstacle);
}

/* The file may have more than the journal knows of, or less where the page did not reach us. */
static int complete(const char *path, const struct journal *journal, const struct text *ending,
                    struct problem *problem)
{
    struct stat facts;
    int64_t kept = journal->whole < journal->flushed ? journal->whole : journal->flushed;
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    bool written = fd >= 0 && fstat(fd, &facts) == 0;
    if (written && facts.st_size >= kept)
        written = ftruncate(fd, kept) == 0 &&
                  write_fully(fd, journal->bytes, (size_t)(journal->whole - kept)) &&
                  write_fully(fd, text_string(ending), ending->length);
    if (fd >= 0 && close(fd) != 0)
        written = false;
    return written ? 0 : FAIL(problem, "cannot write %s: %s", path, strerror(errno));
}

static int seal_process(const char *folder, const char *name, const struct tail *tail, size_t job,
                        struct problem *problem)
{
    const struct journal *notes = &tail->journals[JOURNAL_NOTES];
    const char *calls = intern_format("%s/" CALLS_FOLDER, job_folder(folder, job));
    const char *from = intern_format("%s/" TAILS_FOLDER "/%s" TAIL_CALLS_SUFFIX, folder, name);
    const char *to = intern_format("%s/%" PRId64, calls, tail->rank);
    struct text ending = {0};
    add_open_repeat(notes, NOTE_REPEAT, &ending);
    if (tail->exited && !notes->lost)
        note_append(&ending, NOTE_END, NULL, 0, "");
    int result = notes->whole ? complete(intern_format("%s/" NOTES_FOLDER "/%s", folder, name),
                                         notes, &ending, problem)
                              : 0;
    text_clear(&ending);
    end_calls(tail, &ending);
    if (result == 0)
        result = make_folders(calls, problem);
    if (result == 0 && rename(from, to) != 0 && errno != ENOENT)
        result = FAIL(problem, "cannot write %s: %s", to, strerror(errno));
    if (result == 0)
        result = complete(to, &tail->journals[JOURNAL_CALLS], &ending, problem);
    text_free(&ending);
    return result;
}

int seal_processes(const char *folder, size_t *silent, struct problem *problem)
{
    const char *tails = intern_format("%s/" TAILS_FOLDER, folder);
    struct strings names = names_in_folder(tails, NOTES_NAME_PATTERN);
    struct job_numbers numbers = {0};
    struct tail *tail = xcalloc(1, sizeof *tail);
    int result = 0;
    for (size_t i = 0; result == 0 && i < names.count; i++)
        if (read_tail(intern_format("%s/%s", tails, names.items[i]), tail))
            result =
                seal_process(folder, names.items[i], tail, job_number(&numbers, tail), problem);
        else
            ++*silent;
    if (result == 0)
        remove_tree(tails);
    free(tail);
    map_free(&numbers.seats);
    map_free(&numbers.jobs);
    strings_free(&names);
    return result;
}
