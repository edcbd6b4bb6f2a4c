#include "bench/run/launch/channel.h"

#include "bench/case/protocol/order.h"
#include "bench/case/system/secrets.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A library that complains in every iteration must not fill the disk. */
#define LOG_BYTES ((size_t)(16 * MIB))
#define RECENT_BYTES ((size_t)(512 * KIB))
#define LINE_BYTES ((size_t)MIB)

static void log_line(struct channel *channel, const char *line)
{
    line = secrets_mask(line);
    if (channel->logged <= LOG_BYTES) {
        channel->logged += strlen(line) + 1;
        fprintf(channel->log, "%s\n%s", line, channel->logged > LOG_BYTES ? "[cut here]\n" : "");
    }
    if (channel->recent.length > 2 * RECENT_BYTES) {
        struct text tail = {0};
        text_printf(&tail, "[cut]%s", strchrnul(channel->recent.data + RECENT_BYTES, '\n'));
        text_free(&channel->recent);
        channel->recent = tail;
    }
    text_printf(&channel->recent, "%s\n", line);
}

int channel_open(struct channel *channel, const struct command_line *line, struct text *input,
                 const char *log_path, struct problem *problem)
{
    *channel = (struct channel){
        .unsent = *input, .asked_for = ORDER_LENGTH_DIGITS + ORDER_PIECE_BYTES, .closed = true};
    *input = (struct text){0};
    text_add(&channel->command, secrets_mask_command(&line->argv));
    for (size_t i = 0; i < line->environment.count; i++)
        channel->keep_chatter |= mpi_flavour->verbose_mark &&
                                 strstr(line->environment.items[i], mpi_flavour->verbose_mark);
    strings_extend(&channel->environment, &line->environment);
    channel->log = fopen(log_path, "we");
    if (!channel->log)
        return FAIL(problem, "cannot write %s: %s", log_path, strerror(errno));
    fprintf(channel->log, "$ %s\n", text_string(&channel->command));
    if (process_start(&line->argv, &line->environment, &channel->process, problem))
        return -1;
    channel->closed = false;
    return 0;
}

/* A launcher that has closed its input is about to say why, so errors only stop the sending. */
static bool send_more(struct channel *channel)
{
    size_t end = (size_t)size_min((int64_t)channel->unsent.length, (int64_t)channel->asked_for),
           left = end - channel->sent;
    if (left == 0)
        return false;
    ssize_t written = write(channel->process.input, channel->unsent.data + channel->sent, left);
    if (written < 0 && errno != EAGAIN && errno != EINTR)
        written = (ssize_t)left;
    channel->sent += written > 0 ? (size_t)written : 0;
    return channel->sent < end;
}

static char *take_line(struct channel *channel, bool unfinished_too)
{
    size_t left = channel->unread.length - channel->read;
    if (left == 0)
        return NULL;
    char *line = channel->unread.data + channel->read, *end = memchr(line, '\n', left);
    if (!end && !unfinished_too && left < LINE_BYTES)
        return NULL;
    size_t length = end ? (size_t)(end - line) : left;
    channel->read += length + (end != NULL);
    line[length] = '\0';
    for (char *zero = line; (zero = memchr(zero, '\0', length - (size_t)(zero - line)));)
        *zero = ' ';
    return line;
}

static bool next_buffered(struct channel *channel, bool unfinished_too, struct event *event)
{
    for (char *line; (line = take_line(channel, unfinished_too));) {
        bool is_event = event_parse(line, event);
        if ((*line || !is_event) &&
            (!mpi_flavour->read_selection(&channel->seen, line) || channel->keep_chatter))
            log_line(channel, line);
        slurm_read_task_end(line, &channel->task_end);
        if (is_event && equal(event->kind, "ping")) {
            text_add(&channel->unsent, ".");
            channel->asked_for = channel->unsent.length;
        }
        if (is_event && equal(event->kind, "more"))
            channel->asked_for += ORDER_PIECE_BYTES;
        if (is_event)
            return true;
    }
    if (channel->read) {
        channel->unread.length -= channel->read;
        memmove(channel->unread.data, channel->unread.data + channel->read,
                channel->unread.length + 1);
        channel->read = 0;
    }
    return false;
}

enum channel_news channel_next(struct channel *channel, struct event *event)
{
    if (next_buffered(channel, false, event))
        return CHANNEL_EVENT;
    fflush(channel->log);
    bool sending = send_more(channel);
    if (!sending && channel->ends_input && channel->process.input >= 0) {
        close(channel->process.input);
        channel->process.input = -1;
    }
    if (!process_read(&channel->process, sending ? 0.002 : 0.5, &channel->unread))
        return CHANNEL_CLOSED;
    return next_buffered(channel, false, event) ? CHANNEL_EVENT : CHANNEL_QUIET;
}

void channel_mark(struct channel *channel, const char *format, ...)
{
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_clear(&channel->recent);
    log_line(channel, line);
}

void channel_close(struct channel *channel)
{
    if (channel->closed)
        return;
    channel->closed = true;
    process_end(&channel->process, &channel->unread);
    for (struct event late; next_buffered(channel, true, &late);)
        continue;
}

static bool is_prose(const char *line)
{
    struct components_seen seen = {0};
    bool selection =
        mpi_flavour->read_selection(&seen, line) || seen.pml || seen.io || seen.transports.count;
    selection |= seen.ucx_transports.count > 0;
    strings_free(&seen.transports);
    strings_free(&seen.ucx_transports);
    return !selection && !starts_with(line, "== ") && line[strspn(line, "-*= \t")];
}

/* srun marks its failures as such, and remarks on harmless things in any launch. */
static bool is_remark(const char *line)
{
    return starts_with(line, "srun: ") && !starts_with(line, "srun: error: ") &&
           !starts_with(line, "srun: fatal: ");
}

void channel_explain(const struct channel *channel, struct text *explanation)
{
    struct strings lines = {0};
    strings_split(&lines, text_string(&channel->recent), '\n');
    /* The first line of prose; a remark only if there is nothing else. */
    size_t first = lines.count;
    for (size_t i = lines.count; i-- > 0;)
        if (is_prose(lines.items[i]) &&
            (first == lines.count || !is_remark(lines.items[i]) || is_remark(lines.items[first])))
            first = i;
    /* A sentence may be wrapped over several lines. */
    for (size_t i = first; i < lines.count && is_prose(lines.items[i]) && explanation->length < 160;
         i++) {
        text_separate(explanation, " ");
        text_printf(explanation, "%.300s", trim(lines.items[i]));
    }
    strings_free(&lines);
}

const char *channel_find_cause(const struct channel *channel)
{
    if (strstr(text_string(&channel->recent), ROMIO_LOCK_SYMPTOM))
        return intern(ROMIO_LOCK_CAUSE);
    return mpi_flavour->find_cause(text_string(&channel->recent), &channel->environment);
}

void channel_free(struct channel *channel)
{
    channel_close(channel);
    if (channel->log)
        fclose(channel->log);
    strings_free(&channel->seen.transports);
    strings_free(&channel->seen.ucx_transports);
    strings_free(&channel->environment);
    text_free(&channel->unsent);
    text_free(&channel->unread);
    text_free(&channel->command);
    text_free(&channel->recent);
}
