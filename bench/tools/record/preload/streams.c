/* The entry points of stdio. The C library's own system calls pass no wrapper, so they are worked
 * out from a stream's buffer before and after each call. Time within the buffer is a pause. */
#include "bench/tools/record/preload/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <string.h>

enum stream_use { PUTS, GETS, FLUSHES, SEEKS, CLOSES };
enum { UNKNOWN_BYTES = -1, USUAL_LINE = 128 };
/* In place of the stream's argument. A program may have put a file of its own there. */
enum { ON_STDOUT = -1, ON_STDIN = -2 };

struct stream_call {
    struct description *file; /* NULL if it is only passed on */
    const char *function;
    FILE *stream;
    enum stream_use use;
    bool timed, was_at_end;
    int64_t unwritten, room, unread, position;
    const char *read_next;
};

static int64_t unwritten_in(const FILE *stream)
{
    return stream->_IO_write_ptr - stream->_IO_write_base;
}

static int64_t unread_in(const FILE *stream)
{
    return unwritten_in(stream) ? 0 : stream->_IO_read_end - stream->_IO_read_ptr;
}

/* Takes the clock and the lock only if the call may well reach the system. */
static struct stream_call stream_begin(const char *function, FILE *stream, enum stream_use use,
                                       int64_t bytes)
{
    struct description *file = stream ? description_of(stream->_fileno) : NULL;
    if (!file || stream->_mode > 0)
        return (struct stream_call){0};
    struct stream_call call = {
        file, function, stream, use,
        /* A read of whole blocks tries again at the end, and no other does. */
        .was_at_end = feof_unlocked(stream) && bytes < stream->_IO_buf_end - stream->_IO_buf_base,
        .unwritten = unwritten_in(stream), .room = stream->_IO_write_end - stream->_IO_write_ptr,
        .unread = unread_in(stream), .read_next = stream->_IO_read_ptr};
    bool writing = use == PUTS || call.unwritten;
    call.position = description_position(file, stream->_fileno, writing);
    /* Writing goes on where the program has read to, and not where the buffer has. */
    if (writing && !file->appends)
        call.position -=
            stream->_IO_read_end - (call.unwritten ? stream->_IO_write_base : call.read_next);
    if (use == PUTS)
        file->stream = stream;
    bytes = bytes == UNKNOWN_BYTES ? USUAL_LINE + 2 * file->longest : bytes;
    call.timed = (use > GETS || bytes > (use == PUTS ? call.room : call.unread)) && log_enter();
    if (call.timed)
        log_start(NULL, function, file->handle);
    return call;
}

static void note_move(struct description *file, enum call_op op, int64_t count, int64_t moved)
{
    if (count > 0)
        log_call((struct recorded_call){.op = op,
                                        .handle = file->handle,
                                        .offset = file->position,
                                        .count = count,
                                        .moved = moved});
    file->position += moved;
}

/* The buffer is filled and written, and then whole blocks go past it. */
static void note_writes(const struct stream_call *call, int64_t written)
{
    int64_t first = call->unwritten + call->room;
    if (call->use != PUTS || first <= 0 || first > written || __flbf(call->stream))
        first = written;
    call->file->position = call->position;
    note_move(call->file, OP_POSIX_WRITE, first, first);
    note_move(call->file, OP_POSIX_WRITE, written - first, written - first);
}

/* Whole blocks come past the buffer, and then that is filled. */
static void note_reads(const struct stream_call *call, int64_t read, bool met_end)
{
    const FILE *stream = call->stream;
    int64_t size = stream->_IO_buf_end - stream->_IO_buf_base;
    int64_t filled = stream->_IO_read_end - stream->_IO_read_base;
    filled = filled < read ? filled : read;
    if (call->file->position < 0)
        call->file->position = call->position;
    note_move(call->file, OP_POSIX_READ, read - filled, read - filled);
    note_move(call->file, OP_POSIX_READ, filled ? size : 0, filled);
    note_move(call->file, OP_POSIX_READ, met_end ? size : 0, 0);
    if (met_end || call->file->appends)
        call->file->position = -1;
}

/* A seek for reading goes to the start of a block, and reads from there. */
static void note_seek(const struct stream_call *call)
{
    struct description *file = call->file;
    int64_t before = file->position;
    file->position = -1;
    int64_t after = description_position(file, call->stream->_fileno, false);
    int64_t filled = after == before ? 0 : call->stream->_IO_read_end - call->stream->_IO_read_base;
    file->position = after - (filled < after ? filled : after);
    log_call((struct recorded_call){
        .op = OP_POSIX_SEEK, .handle = file->handle, .offset = file->position});
    note_reads(call, filled, false);
}

/* A failed write is noted with what it tried. */
static void note_failure(const struct stream_call *call, int64_t tried, int error)
{
    log_failure(call->function, call->file->handle, error, call->use == PUTS || call->unwritten);
    if (tried > 0)
        log_call((struct recorded_call){.op = OP_POSIX_WRITE,
                                        .handle = call->file->handle,
                                        .offset = call->position,
                                        .count = tried,
                                        .outcome = OUTCOME_FAILED});
    call->file->position = -1;
}

/* `bytes` went between the program and the stream. A closed stream is not looked at. */
static void stream_end(const struct stream_call *call, int64_t bytes, bool failed)
{
    struct description *file = call->file;
    int error = errno;
    bool gets = call->use == GETS;
    int64_t written = call->unwritten + (call->use == PUTS ? bytes : 0) -
                      (call->use == CLOSES ? 0 : unwritten_in(call->stream));
    int64_t read = gets ? bytes + unread_in(call->stream) - call->unread : 0;
    bool met_end = gets && feof_unlocked(call->stream) && !call->was_at_end;
    if (call->timed)
        log_return();
    else if ((written <= 0 && read <= 0 && !failed) || !log_enter())
        return;
    if (failed)
        note_failure(call, written, error);
    else if (written > 0)
        note_writes(call, written);
    if (read > 0 || met_end)
        note_reads(call, read > 0 ? read : 0, met_end);
    if (call->use == SEEKS && !failed)
        note_seek(call);
    if (call->use == FLUSHES && call->unread)
        file->position = -1;
    log_leave();
    errno = error;
}

static void line_end(const struct stream_call *call, int64_t bytes, bool failed)
{
    if (bytes > call->file->longest)
        call->file->longest = bytes;
    stream_end(call, bytes > 0 ? bytes : 0, failed);
}

static FILE *stream_of(const struct system_call *call, int stream_at)
{
    return stream_at == ON_STDOUT  ? stdout
           : stream_at == ON_STDIN ? stdin
                                   : ARGUMENT(FILE *, stream_at);
}

/* fread and fwrite, whose size and count come before the stream. */
static word moved_items(const struct system_call *call, enum stream_use use, int stream_at)
{
    word size = call->arguments[stream_at - 2], count = call->arguments[stream_at - 1];
    struct stream_call noted = stream_begin(call->entry->name, stream_of(call, stream_at), use,
                                            (int64_t)((size_t)size * (size_t)count));
    word result = system_pass_on(call);
    bool failed = noted.file && size && result < count && ferror_unlocked(noted.stream);
    if (noted.file)
        stream_end(&noted, size * (failed && use == PUTS ? count : result), failed);
    return result;
}

static word moved_character(const struct system_call *call, enum stream_use use, int stream_at)
{
    struct stream_call noted = stream_begin(call->entry->name, stream_of(call, stream_at), use, 1);
    word result = system_pass_on(call);
    if (noted.file)
        stream_end(&noted, (int)result != EOF, (int)result == EOF && ferror_unlocked(noted.stream));
    return result;
}

static word put_line(const struct system_call *call, int stream_at)
{
    struct stream_call noted =
        stream_begin(call->entry->name, stream_of(call, stream_at), PUTS, UNKNOWN_BYTES);
    word result = system_pass_on(call);
    if (noted.file)
        line_end(&noted, (int64_t)strlen(ARGUMENT(const char *, 0)) + (stream_at == ON_STDOUT),
                 (int)result == EOF);
    return result;
}

static word printed(const struct system_call *call, int stream_at)
{
    struct stream_call noted =
        stream_begin(call->entry->name, stream_of(call, stream_at), PUTS, UNKNOWN_BYTES);
    word result = system_pass_on(call);
    if (noted.file)
        line_end(&noted, (int)result, (int)result < 0);
    return result;
}

enum line_result { GIVES_TEXT, GIVES_LENGTH, GIVES_NEITHER };

/* fscanf tells only by the buffer, which is right unless it takes more than a whole one. */
static int64_t bytes_scanned(const struct stream_call *call)
{
    const FILE *stream = call->stream;
    if (call->unread && stream->_IO_read_ptr >= call->read_next && !feof_unlocked(call->stream))
        return stream->_IO_read_ptr - call->read_next;
    return call->unread + (stream->_IO_read_ptr - stream->_IO_read_base);
}

static word got_line(const struct system_call *call, int stream_at, enum line_result form)
{
    struct stream_call noted =
        stream_begin(call->entry->name, stream_of(call, stream_at), GETS, UNKNOWN_BYTES);
    word result = system_pass_on(call);
    if (noted.file)
        line_end(&noted,
                 form == GIVES_NEITHER          ? bytes_scanned(&noted)
                 : form == GIVES_TEXT && result ? (int64_t)strlen((const char *)result)
                                                : result,
                 false);
    return result;
}

static word sought(const struct system_call *call, bool has_result)
{
    struct stream_call noted = stream_begin(call->entry->name, ARGUMENT(FILE *, 0), SEEKS, 0);
    word result = system_pass_on(call);
    if (noted.file)
        stream_end(&noted, 0, has_result && (int)result != 0);
    return result;
}

static word flush_one(const struct system_call *call)
{
    struct stream_call noted = stream_begin(call->entry->name, ARGUMENT(FILE *, 0), FLUSHES, 0);
    word result = system_pass_on(call);
    if (noted.file)
        stream_end(&noted, 0, (int)result != 0);
    return result;
}

/* Without a stream, it flushes all. Ours go first, one by one. */
static word flushed(const struct system_call *call, int unused)
{
    (void)unused;
    bool failed = false;
    for (int i = 0; !call->arguments[0] && log_state == LOG_RECORDING && i < CALLS_HANDLES; i++) {
        FILE *stream = descriptions[i].stream;
        if (stream && unwritten_in(stream))
            failed |= (int)flush_one(&(struct system_call){call->entry, {(word)stream}}) != 0;
    }
    word result = flush_one(call);
    return failed ? EOF : result;
}

static word closed(const struct system_call *call, int unused)
{
    (void)unused;
    FILE *stream = ARGUMENT(FILE *, 0);
    struct stream_call noted = stream_begin(call->entry->name, stream, CLOSES, 0);
    int fd = stream ? stream->_fileno : -1;
    if (!noted.timed) {
        descriptor_forget(fd);
        return system_pass_on(call);
    }
    log_return();
    bool last = descriptor_release(fd);
    log_start(NULL, noted.function, noted.file->handle);
    word result = system_pass_on(call);
    stream_end(&noted, 0, (int)result != 0);
    int error = errno;
    if (last && log_enter()) {
        descriptor_note_close(noted.file);
        log_leave();
    }
    errno = error;
    return result;
}

/* What the C library will write by itself: at the exit, or before it reopens a stream. */
static void note_last_write(FILE *stream)
{
    struct stream_call noted = stream_begin("fflush", stream, CLOSES, 0);
    if (noted.file)
        stream_end(&noted, 0, false);
}

__attribute__((destructor)) static void finish_streams(void)
{
    for (int i = 0; log_state == LOG_RECORDING && i < CALLS_HANDLES; i++)
        note_last_write(descriptions[i].stream);
}

static int flags_of_mode(const char *mode)
{
    if (!mode)
        return 0;
    int access = strchr(mode, '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
    return access | (*mode == 'w' ? O_CREAT | O_TRUNC : 0) |
           (*mode == 'a' ? O_CREAT | O_APPEND : 0) | (strchr(mode, 'x') ? O_EXCL : 0);
}

static word opened(const struct system_call *call, bool again)
{
    if (again && call->arguments[2]) {
        note_last_write(ARGUMENT(FILE *, 2));
        descriptor_forget(ARGUMENT(FILE *, 2)->_fileno);
    }
    struct opening_call opening =
        opening_begin(call->entry->name, AT_FDCWD, ARGUMENT(const char *, 0),
                      flags_of_mode(ARGUMENT(const char *, 1)), call->caller);
    word result = system_pass_on(call);
    opening_end(&opening, result ? ((FILE *)result)->_fileno : -1);
    return result;
}

/* A function with a list of arguments goes on as its twin with a va_list. */
#define LISTED(symbol, twin, handler, last, parameters, words, ...)                \
    EXPORTED(symbol, UNWRAP parameters, ...)                                       \
    {                                                                              \
        SYSTEM_ENTRY(entry, twin);                                                 \
        va_list list;                                                              \
        va_start(list, last);                                                      \
        const struct system_call call = {&entry, {UNWRAP words, LIST_WORD(list)}}; \
        word result = handler(&call, __VA_ARGS__);                                 \
        va_end(list);                                                              \
        return result;                                                             \
    }                                                                              \
    SYSTEM_WRAPPER(twin, handler, __VA_ARGS__)
#define UNWRAP(...) __VA_ARGS__
/* On these a va_list is passed by its address, and elsewhere it is a pointer itself. */
#if defined(__x86_64__) || defined(__aarch64__) || defined(__s390x__)
#define LIST_WORD(list) (word)(&(list))
#else
#define LIST_WORD(list) (word)(list)
#endif

/* clang-format off */
#define WITH_UNLOCKED(symbol, ...) \
    SYSTEM_WRAPPER(symbol, __VA_ARGS__) SYSTEM_WRAPPER(symbol##_unlocked, __VA_ARGS__)
#define SCANS(symbol, twin) LISTED(symbol, twin, got_line, b, (word a, word b), (a, b), 0, GIVES_NEITHER)
#define SCANS_STDIN(symbol, twin) LISTED(symbol, twin, got_line, a, (word a), (a), ON_STDIN, GIVES_NEITHER)

SYSTEM_WRAPPER(fopen, opened, false)
SYSTEM_WRAPPER(fopen64, opened, false)
SYSTEM_WRAPPER(freopen, opened, true)
SYSTEM_WRAPPER(freopen64, opened, true)
SYSTEM_WRAPPER(fclose, closed, 0)
WITH_UNLOCKED(fflush, flushed, 0)
SYSTEM_WRAPPER(fseek, sought, true)
SYSTEM_WRAPPER(fseeko, sought, true)
SYSTEM_WRAPPER(fseeko64, sought, true)
SYSTEM_WRAPPER(fsetpos, sought, true)
SYSTEM_WRAPPER(fsetpos64, sought, true)
SYSTEM_WRAPPER(rewind, sought, false)

WITH_UNLOCKED(fwrite, moved_items, PUTS, 3)
WITH_UNLOCKED(fputc, moved_character, PUTS, 1)
WITH_UNLOCKED(putc, moved_character, PUTS, 1)
SYSTEM_WRAPPER(_IO_putc, moved_character, PUTS, 1)
SYSTEM_WRAPPER(__overflow, moved_character, PUTS, 0)
WITH_UNLOCKED(fputs, put_line, 1)
LISTED(fprintf, vfprintf, printed, b, (word a, word b), (a, b), 0)
LISTED(__fprintf_chk, __vfprintf_chk, printed, c, (word a, word b, word c), (a, b, c), 0)
WITH_UNLOCKED(putchar, moved_character, PUTS, ON_STDOUT)
SYSTEM_WRAPPER(puts, put_line, ON_STDOUT)
LISTED(printf, vprintf, printed, a, (word a), (a), ON_STDOUT)
LISTED(__printf_chk, __vprintf_chk, printed, b, (word a, word b), (a, b), ON_STDOUT)

WITH_UNLOCKED(fread, moved_items, GETS, 3)
SYSTEM_WRAPPER(__fread_chk, moved_items, GETS, 4)
SYSTEM_WRAPPER(__fread_unlocked_chk, moved_items, GETS, 4)
WITH_UNLOCKED(fgetc, moved_character, GETS, 0)
WITH_UNLOCKED(getc, moved_character, GETS, 0)
SYSTEM_WRAPPER(_IO_getc, moved_character, GETS, 0)
SYSTEM_WRAPPER(__uflow, moved_character, GETS, 0)
WITH_UNLOCKED(fgets, got_line, 2, GIVES_TEXT)
SYSTEM_WRAPPER(__fgets_chk, got_line, 3, GIVES_TEXT)
SYSTEM_WRAPPER(__fgets_unlocked_chk, got_line, 3, GIVES_TEXT)
SYSTEM_WRAPPER(getline, got_line, 2, GIVES_LENGTH)
SYSTEM_WRAPPER(getdelim, got_line, 3, GIVES_LENGTH)
SYSTEM_WRAPPER(__getdelim, got_line, 3, GIVES_LENGTH)
SCANS(fscanf, vfscanf)
SCANS(__isoc99_fscanf, __isoc99_vfscanf)
SCANS(__isoc23_fscanf, __isoc23_vfscanf)
WITH_UNLOCKED(getchar, moved_character, GETS, ON_STDIN)
SCANS_STDIN(scanf, vscanf)
SCANS_STDIN(__isoc99_scanf, __isoc99_vscanf)
SCANS_STDIN(__isoc23_scanf, __isoc23_vscanf)
