#include "kernels/replay/expected.h"

#include "kernels/base/memory.h"
#include "kernels/base/warning.h"
#include "kernels/replay/calls.h"
#include "kernels/replay/scratch_files.h"
#include "kernels/replay/values.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* `count` runs in a window, `stride` bytes apart. */
struct strip {
    int32_t at, bytes, count, stride;
};

/* A file's latest write, to which more may be added. */
struct open_write {
    struct deed deed;
    struct strip *strips;
    size_t count;
};

/* A write, and how much of it is left in which file at the end. */
struct lasting_write {
    const struct deed *deed;
    int64_t file, limit;
};

/* All numbers, and 0 if nothing is known, so that ranks can combine them by their maximum. */
struct final_file {
    int64_t exists, bytes, unknown;
    int64_t input_bytes; /* that are left from before the program */
};

struct expected {
    struct kernel_context *context;
    const struct replay_index *index;
    struct open_write *open_writes; /* by file */
    struct text *outboxes;          /* by rank, and then one for all */
    char *inboxes[2];
    struct lasting_write *writes;
    size_t write_count;
    struct final_file *finals; /* for twice the index's files */
};

struct expected *expected_create(struct kernel_context *context, const struct replay_index *index)
{
    struct expected *expected = xcalloc(1, sizeof *expected);
    expected->context = context;
    expected->index = index;
    expected->open_writes = xcalloc(index->file_count, sizeof *expected->open_writes);
    expected->outboxes = xcalloc((size_t)context->ranks + 1, sizeof *expected->outboxes);
    expected->finals = xcalloc(2 * index->file_count, sizeof *expected->finals);
    return expected;
}

static void close_write(struct expected *expected, size_t file)
{
    struct open_write *write = &expected->open_writes[file];
    if (!write->count)
        return;
    struct text *outbox = &expected->outboxes[window_owner(
        expected->context, &expected->index->files[file], write->deed.argument)];
    write->deed.strips = (int32_t)write->count;
    text_add_bytes(outbox, (const char *)&write->deed, sizeof write->deed);
    text_add_bytes(outbox, (const char *)write->strips, write->count * sizeof *write->strips);
    free(write->strips);
    *write = (struct open_write){0};
}

void expected_add(struct expected *expected, const struct deed *deed)
{
    const struct indexed_file *file = &expected->index->files[deed->file];
    close_write(expected, (size_t)deed->file);
    if (deed->kind == DEED_RENAME)
        close_write(expected, (size_t)deed->argument);
    int64_t to =
        windows_are_dealt(expected->context, file) ? expected->context->ranks : file->first_rank;
    text_add_bytes(&expected->outboxes[to], (const char *)deed, sizeof *deed);
}

static void add_strip(struct open_write *write, int32_t at, int32_t bytes)
{
    struct strip *last = write->count ? &write->strips[write->count - 1] : NULL;
    if (last && last->count == 1 && last->at + last->bytes == at) {
        last->bytes += bytes;
    } else if (last && last->bytes == bytes && at > last->at &&
               (last->count == 1 || at == last->at + last->count * last->stride)) {
        last->stride = (at - last->at) / last->count++;
    } else {
        *APPEND(write->strips, write->count) = (struct strip){at, bytes, 1, 0};
    }
}

void expected_add_run(struct expected *expected, const struct deed *write, int64_t at,
                      int64_t bytes)
{
    struct open_write *open = &expected->open_writes[write->file];
    for (int64_t share; bytes > 0; at += share, bytes -= share) {
        int64_t window = at / WINDOW_BYTES;
        if (!open->count || open->deed.argument != window || open->deed.order != write->order ||
            open->deed.stamp != write->stamp) {
            close_write(expected, (size_t)write->file);
            open->deed = *write;
            open->deed.argument = window;
        }
        share = size_min(bytes, WINDOW_BYTES - at % WINDOW_BYTES);
        add_strip(open, (int32_t)(at % WINDOW_BYTES), (int32_t)share);
    }
}

void expected_give_up(struct expected *expected, size_t file)
{
    expected->finals[expected->index->files[file].family].unknown = true;
}

/* Counts are in words, so that an int holds more. */
static int place_counts(struct kernel_context *context, const int *counts, int *places, char **box)
{
    int64_t words = 0;
    for (int rank = 0; rank < context->ranks; words += counts[rank++])
        places[rank] = (int)words;
    if (words > INT_MAX)
        return FAIL(&context->problem, "the recording has too many pieces to verify");
    places[context->ranks] = (int)words;
    return buffer_allocate(words * (int64_t)sizeof words, box, &context->problem);
}

static int words_in(const struct text *outbox)
{
    return (int)size_min((int64_t)(outbox->length / sizeof(int64_t)), INT_MAX);
}

static void list_deeds(struct expected *expected, const char *inbox, int words)
{
    for (const char *at = inbox; at < inbox + (size_t)words * sizeof(int64_t);) {
        const struct deed *deed = (const void *)at;
        APPEND(expected->writes, expected->write_count)->deed = deed;
        at += sizeof *deed + (size_t)deed->strips * sizeof(struct strip);
    }
}

struct word_counts {
    int *sent, *sent_at, *got, *got_at;
};

static int send_to_owners(struct expected *expected, const struct word_counts *words)
{
    struct kernel_context *context = expected->context;
    char *outgoing;
    for (int rank = 0; rank < context->ranks; rank++)
        words->sent[rank] = words_in(&expected->outboxes[rank]);
    MPI_TRY(&context->problem,
            MPI_Alltoall(words->sent, 1, MPI_INT, words->got, 1, MPI_INT, context->comm));
    if (place_counts(context, words->got, words->got_at, &expected->inboxes[0]) ||
        place_counts(context, words->sent, words->sent_at, &outgoing))
        return -1;
    for (int rank = 0; rank < context->ranks; rank++) {
        memcpy(outgoing + (size_t)words->sent_at[rank] * sizeof(int64_t),
               text_string(&expected->outboxes[rank]), expected->outboxes[rank].length);
        text_free(&expected->outboxes[rank]);
    }
    int result =
        MPI_CHECK(&context->problem, MPI_Alltoallv(outgoing, words->sent, words->sent_at,
                                                   MPI_INT64_T, expected->inboxes[0], words->got,
                                                   words->got_at, MPI_INT64_T, context->comm));
    free(outgoing);
    if (result == 0)
        list_deeds(expected, expected->inboxes[0], words->got_at[context->ranks]);
    return result;
}

static int send_to_all(struct expected *expected, const struct word_counts *words)
{
    struct kernel_context *context = expected->context;
    struct text *outbox = &expected->outboxes[context->ranks];
    int sent = words_in(outbox);
    MPI_TRY(&context->problem,
            MPI_Allgather(&sent, 1, MPI_INT, words->got, 1, MPI_INT, context->comm));
    if (place_counts(context, words->got, words->got_at, &expected->inboxes[1]))
        return -1;
    MPI_TRY(&context->problem,
            MPI_Allgatherv(text_string(outbox), sent, MPI_INT64_T, expected->inboxes[1], words->got,
                           words->got_at, MPI_INT64_T, context->comm));
    text_free(outbox);
    list_deeds(expected, expected->inboxes[1], words->got_at[context->ranks]);
    return 0;
}

static int exchange_deeds(struct expected *expected)
{
    size_t each = (size_t)expected->context->ranks + 1;
    int *all = xcalloc(4 * each, sizeof *all);
    struct word_counts words = {all, all + each, all + 2 * each, all + 3 * each};
    int result = send_to_owners(expected, &words) || send_to_all(expected, &words) ? -1 : 0;
    free(all);
    return result;
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_time(const void *left, const void *right)
{
    const struct deed *a = ((const struct lasting_write *)left)->deed,
                      *b = ((const struct lasting_write *)right)->deed;
    return a->order != b->order ? compare(a->order, b->order)
           : a->rank != b->rank ? compare(a->rank, b->rank)
                                : compare(a->call, b->call);
}

static int by_place(const void *left, const void *right)
{
    const struct lasting_write *a = left, *b = right;
    return a->file != b->file                       ? compare(a->file, b->file)
           : a->deed->argument != b->deed->argument ? compare(a->deed->argument, b->deed->argument)
                                                    : by_time(a, b);
}

static int64_t end_of(const struct deed *write)
{
    const struct strip *strips = (const void *)(write + 1);
    int64_t end = 0;
    for (const struct strip *is = strips; is < strips + write->strips; is++)
        end = size_max(end, is->at + (is->count - 1) * is->stride + is->bytes);
    return write->argument * WINDOW_BYTES + end;
}

/* Seen from the end: what becomes of the bytes that are now under a name. */
struct fate {
    int64_t file; /* or -1: they are lost */
    int64_t limit;
    bool removed_later;

    /* Of the deeds that have this order. -1 for no rank, and -2 for several. */
    int64_t order;
    int32_t writer, cutter;
    int64_t written_past, cut_at;
};

static int32_t with_rank(int32_t ranks, int32_t rank)
{
    return ranks == -1 || ranks == rank ? rank : -2;
}

/* Whether a rank has cut off what another may or may not have written by then. */
static bool races(struct fate *fate, const struct deed *deed, int64_t end)
{
    if (fate->order != deed->order)
        *fate = (struct fate){fate->file, fate->limit, fate->removed_later, deed->order, -1, -1,
                              0,          INT64_MAX};
    if (deed->kind == DEED_WRITE || deed->kind == DEED_EXTEND) {
        fate->writer = with_rank(fate->writer, deed->rank);
        fate->written_past = size_max(fate->written_past, end);
    } else if (deed->kind != DEED_CREATE) {
        fate->cutter = with_rank(fate->cutter, deed->rank);
        fate->cut_at = size_min(fate->cut_at, end);
    }
    return fate->cut_at < fate->written_past && (fate->writer != fate->cutter || fate->writer < 0);
}

static void go_back_over(struct expected *expected, struct fate *fates, struct lasting_write *item)
{
    const struct deed *deed = item->deed;
    struct fate *fate = &fates[deed->file];
    bool resizes = deed->kind == DEED_TRUNCATE || deed->kind == DEED_EXTEND;
    int64_t end = deed->kind == DEED_WRITE ? end_of(deed) : resizes ? deed->argument : 0;
    if (races(fate, deed, end))
        expected_give_up(expected, (size_t)deed->file);
    if (deed->kind == DEED_REMOVE) {
        bool kept = deed->argument && !fate->removed_later;
        fate->file = kept ? (int64_t)expected->index->file_count + deed->file : -1;
        fate->limit = INT64_MAX;
        fate->removed_later |= kept;
    } else if (deed->kind == DEED_RENAME && deed->argument != deed->file) {
        fate->file = fates[deed->argument].file;
        fate->limit = fates[deed->argument].limit;
        fates[deed->argument].file = -1;
    } else if (fate->file >= 0) {
        struct final_file *final = &expected->finals[fate->file];
        final->exists |= deed->kind == DEED_CREATE;
        final->bytes = size_max(final->bytes, size_min(end, fate->limit));
        if (deed->kind == DEED_TRUNCATE)
            fate->limit = size_min(fate->limit, end);
    }
    item->file = deed->kind == DEED_WRITE ? fate->file : -1;
    item->limit = fate->limit;
}

static void go_back_to_start(struct expected *expected)
{
    const struct replay_index *index = expected->index;
    struct fate *fates = xcalloc(index->file_count, sizeof *fates);
    for (size_t i = 0; i < index->file_count; i++)
        fates[i] = (struct fate){.file = (int64_t)i, .limit = INT64_MAX, .order = -1};
    for (size_t i = expected->write_count; i-- > 0;)
        go_back_over(expected, fates, &expected->writes[i]);
    for (size_t i = 0; i < index->file_count; i++) {
        if (index->files[i].found < 0 || fates[i].file < 0 ||
            window_owner(expected->context, &index->files[i], 0) != expected->context->rank)
            continue;
        struct final_file *final = &expected->finals[fates[i].file];
        final->exists = true;
        final->input_bytes = size_min(index->files[i].found, fates[i].limit);
        final->bytes = size_max(final->bytes, final->input_bytes);
    }
    free(fates);
}

static void sort_writes(struct expected *expected, int (*by)(const void *, const void *))
{
    if (expected->write_count)
        qsort(expected->writes, expected->write_count, sizeof *expected->writes, by);
}

int expected_settle(struct expected *expected)
{
    struct kernel_context *context = expected->context;
    const struct replay_index *index = expected->index;
    for (size_t i = 0; i < index->file_count; i++)
        close_write(expected, i);
    if (exchange_deeds(expected))
        return -1;
    sort_writes(expected, by_time);
    go_back_to_start(expected);
    sort_writes(expected, by_place);
    int numbers = (int)(2 * index->file_count * (sizeof *expected->finals / sizeof(int64_t)));
    MPI_TRY(&context->problem, MPI_Allreduce(MPI_IN_PLACE, expected->finals, numbers, MPI_INT64_T,
                                             MPI_MAX, context->comm));
    /* It was written through a handle that outlived its name. */
    for (size_t i = 0; i < 2 * index->file_count; i++)
        if (!expected->finals[i].exists && expected->finals[i].bytes)
            expected_give_up(expected, i % index->file_count);
    return 0;
}

bool expected_is_unknown(const struct expected *expected, size_t file)
{
    const struct replay_index *index = expected->index;
    return expected->finals[index->files[file % index->file_count].family].unknown;
}

int64_t expected_bytes(const struct expected *expected, size_t file)
{
    return expected->finals[file].exists ? expected->finals[file].bytes : FOUND_ABSENT;
}

struct expectation {
    struct expected *expected;
    const struct lasting_write *next;
    size_t file;
    const char *program_path;
    int fd;
    unsigned char *wanted, *found;
    int64_t stale_bytes;
};

static void paint(const struct expectation *check, const struct lasting_write *write, int64_t start,
                  int64_t bytes)
{
    const struct strip *strips = (const void *)(write->deed + 1);
    int64_t past = size_min(bytes, write->limit - start);
    for (const struct strip *is = strips; is < strips + write->deed->strips; is++)
        for (int64_t i = 0, at = is->at; i < is->count && at < past; i++, at += is->stride)
            values_make(check->expected->context->seed, write->deed->stamp, start + at,
                        size_min(is->bytes, past - at), check->wanted + at);
}

static void paint_window(struct expectation *check, int64_t window, int64_t bytes)
{
    const struct expected *expected = check->expected;
    int64_t start = window * WINDOW_BYTES, file = (int64_t)check->file;
    memset(check->wanted, 0, (size_t)bytes);
    values_make(expected->context->seed, STAMP_INPUT, start,
                size_min(bytes, expected->finals[file].input_bytes - start), check->wanted);
    for (; check->next != expected->writes + expected->write_count; check->next++) {
        const struct lasting_write *write = check->next;
        if (write->file > file || (write->file == file && write->deed->argument > window))
            break;
        if (write->file == file && write->deed->argument == window)
            paint(check, write, start, bytes);
    }
}

static void compare_window(struct expectation *check, int64_t start, int64_t bytes)
{
    struct kernel_context *context = check->expected->context;
    const struct replay_index *index = check->expected->index;
    /* HDF5 and netCDF promise nothing of what they have not written. */
    bool gaps_matter = !(index->files[check->file % index->file_count].uses & USE_LIBRARY);
    int64_t wrong = 0, first = 0;
    for (int64_t i = 0; i < bytes; i++) {
        unsigned char wanted = check->wanted[i], found = check->found[i];
        if (wanted == found ||
            (value_is_loose(wanted) &&
             (value_is_loose(found) || values_in_place(context->seed, start + i, 1, &found))))
            continue;
        if (!wanted && !gaps_matter)
            check->stale_bytes++;
        else if (!wrong++)
            first = i;
    }
    if (wrong)
        problem_set(&context->wrong, STATUS_CORRUPT,
                    "%s: byte %lld %s, and %lld of the %lld bytes from %lld on are wrong",
                    check->program_path, (long long)start + first,
                    !check->wanted[first]  ? "was never written but is not zero"
                    : !check->found[first] ? "was written but is zero"
                                           : "is not what was written last",
                    (long long)wrong, (long long)bytes, (long long)start);
}

static int check_window(struct expectation *check, int64_t window, int64_t bytes)
{
    struct kernel_context *context = check->expected->context;
    paint_window(check, window, bytes);
    for (int64_t done = 0, got; done < bytes; done += got) {
        got = pread(check->fd, check->found + done, (size_t)(bytes - done),
                    window * WINDOW_BYTES + done);
        if (got <= 0)
            return FAIL(&context->problem, "cannot read the replay's %s: %s", check->program_path,
                        got ? strerror(errno) : "it has shrunk");
    }
    if (memcmp(check->wanted, check->found, (size_t)bytes) != 0)
        compare_window(check, window * WINDOW_BYTES, bytes);
    context->progress();
    return 0;
}

static bool has_its_size(const struct expectation *check, int64_t bytes)
{
    struct problem *wrong = &check->expected->context->wrong;
    struct stat status;
    if (check->fd < 0 || fstat(check->fd, &status))
        problem_set(wrong, STATUS_CORRUPT, "%s cannot be opened: %s", check->program_path,
                    strerror(errno));
    else if (status.st_size != bytes)
        problem_set(wrong, STATUS_CORRUPT, "%s has %lld bytes, and should have %lld",
                    check->program_path, (long long)status.st_size, (long long)bytes);
    return !wrong->status;
}

static int check_file(struct expectation *check)
{
    struct kernel_context *context = check->expected->context;
    const struct replay_index *index = check->expected->index;
    const struct indexed_file *file = &index->files[check->file % index->file_count];
    int64_t bytes = expected_bytes(check->expected, check->file), window = 0;
    int64_t step = windows_are_dealt(context, file) ? context->ranks : 1;
    while (window < step && window_owner(context, file, window) != context->rank)
        window++;
    if (bytes < 0 || !(file->uses & USE_CHANGED) || window == step ||
        (window && window * WINDOW_BYTES >= bytes) ||
        expected_is_unknown(check->expected, check->file))
        return 0;
    check->program_path = index->paths.items[check->file % index->file_count];
    check->fd = open(scratch_file_path(context, index, check->file).text, O_RDONLY | O_CLOEXEC);
    int result = 0;
    for (bool sized = has_its_size(check, bytes);
         sized && result == 0 && window * WINDOW_BYTES < bytes; window += step)
        result = check_window(check, window, size_min(bytes - window * WINDOW_BYTES, WINDOW_BYTES));
    if (check->fd >= 0)
        close(check->fd);
    return result;
}

int expected_verify(struct expected *expected)
{
    struct kernel_context *context = expected->context;
    struct expectation check = {.expected = expected,
                                .next = expected->writes,
                                .wanted = xcalloc(WINDOW_BYTES, 1),
                                .found = xcalloc(WINDOW_BYTES, 1)};
    int result = 0;
    for (; result == 0 && check.file < 2 * expected->index->file_count; check.file++)
        result = check_file(&check);
    free(check.wanted);
    free(check.found);
    if (result)
        return -1;
    int64_t stale = check.stale_bytes;
    MPI_TRY(&context->problem,
            MPI_Allreduce(MPI_IN_PLACE, &stale, 1, MPI_INT64_T, MPI_SUM, context->comm));
    if (stale)
        context_warn(context, WARN_STALE,
                     "%lld bytes that HDF5 or netCDF never wrote are not zero in the file",
                     (long long)stale);
    return 0;
}

void expected_free(struct expected *expected)
{
    free(expected->open_writes);
    free(expected->outboxes);
    free(expected->inboxes[0]);
    free(expected->inboxes[1]);
    free(expected->writes);
    free(expected->finals);
    free(expected);
}
