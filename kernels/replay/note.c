#include "kernels/replay/note.h"

#include "kernels/base/hash.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_NUMBERS = 1 << 27, MOST_TEXT_BYTES = 1 << 20 };

static void append_number(struct text *file, int64_t number)
{
    unsigned char bytes[NOTE_NUMBER_BYTES];
    text_add_bytes(file, (const char *)bytes, (size_t)(note_encode_number(bytes, number) - bytes));
}

void note_append(struct text *file, int kind, const int64_t *numbers, size_t count,
                 const char *text)
{
    append_number(file, kind);
    append_number(file, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        append_number(file, numbers[i]);
    append_number(file, (int64_t)strlen(text));
    text_add(file, text);
}

int note_stream_open(struct note_stream *stream, const char *path, const char *magic,
                     struct problem *problem)
{
    struct stat status;
    *stream = (struct note_stream){0};
    /* A pipe in its place would block. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return FAIL(problem, "cannot read %s: %s", path, strerror(errno));
    if (fstat(fd, &status) || !S_ISREG(status.st_mode) || !(stream->file = fdopen(fd, "r"))) {
        close(fd);
        return FAIL(problem, "%s is not a regular file", path);
    }
    for (int byte; *magic && (byte = getc_unlocked(stream->file)) != EOF; stream->position++)
        if (byte != (unsigned char)*magic++)
            return FAIL(problem,
                        "%s is damaged, or was not written by this version of bench record", path);
    return 0;
}

/* These return like note_stream_next. */
static int read_byte(struct note_stream *stream, int *byte, struct problem *problem)
{
    *byte = getc_unlocked(stream->file);
    if (*byte == EOF)
        return ferror(stream->file) ? FAIL(problem, "%s", strerror(errno)) : 0;
    stream->position++;
    return 1;
}

static int read_number(struct note_stream *stream, int64_t *number, struct problem *problem)
{
    uint64_t bits = 0;
    for (int shift = 0, byte = 128; byte & 128; shift += 7) {
        int got = read_byte(stream, &byte, problem);
        if (got <= 0)
            return got;
        if (shift == 63 && byte > 1)
            return FAIL(problem, "a number has more than 64 bits");
        bits |= (uint64_t)(byte & 127) << shift;
    }
    *number = (int64_t)(bits & 1 ? ~(bits >> 1) : bits >> 1);
    return 1;
}

static int read_length(struct note_stream *stream, int64_t most, int64_t *length,
                       struct problem *problem)
{
    int got = read_number(stream, length, problem);
    if (got > 0 && (*length < 0 || *length > most))
        return FAIL(problem, "a note claims a length of %lld", (long long)*length);
    return got;
}

/* Memory is taken as the numbers arrive, whatever their count claims. */
static int read_numbers(struct note_stream *stream, struct problem *problem)
{
    int64_t count = 0;
    int got = read_length(stream, MOST_NUMBERS, &count, problem);
    for (stream->count = 0; got > 0 && (int64_t)stream->count < count; stream->count++) {
        if (stream->count == stream->capacity) {
            stream->capacity = 2 * stream->capacity + 32;
            stream->numbers = xrealloc(stream->numbers, stream->capacity, sizeof(int64_t));
        }
        got = read_number(stream, &stream->numbers[stream->count], problem);
    }
    return got;
}

static int read_text(struct note_stream *stream, struct problem *problem)
{
    int64_t length = 0;
    int got = read_length(stream, MOST_TEXT_BYTES, &length, problem), byte;
    text_clear(&stream->text);
    while (got > 0 && length-- > 0 && (got = read_byte(stream, &byte, problem)) > 0) {
        if (!byte)
            return FAIL(problem, "a text has a zero byte");
        text_add_bytes(&stream->text, &(char){(char)byte}, 1);
    }
    return got;
}

static void add_to_hash(struct note_stream *stream)
{
    uint64_t hash = mix64(stream->hash + (uint64_t)stream->kind + 1);
    for (size_t i = 0; i < stream->count; i++)
        hash = mix64(hash + (uint64_t)stream->numbers[i] + 1);
    stream->hash = hash ^ hash_bytes(text_string(&stream->text), stream->text.length);
}

int note_stream_next(struct note_stream *stream, struct problem *problem)
{
    stream->start = stream->position;
    int got = read_number(stream, &stream->kind, problem);
    if (got > 0)
        got = read_numbers(stream, problem);
    if (got > 0)
        got = read_text(stream, problem);
    if (got > 0)
        add_to_hash(stream);
    else if (stream->position > stream->start)
        stream->cut = true;
    return got;
}

void note_stream_close(struct note_stream *stream)
{
    if (stream->file)
        fclose(stream->file);
    free(stream->numbers);
    text_free(&stream->text);
    *stream = (struct note_stream){0};
}
