#include "bench/protocol/event.h"

#include "kernels/base/files.h"
#include "kernels/base/hash.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MARK "@bench-event\t"

enum { CHECKSUM_DIGITS = 8, TRAILER_BYTES = CHECKSUM_DIGITS + 2 };

static void add(struct outgoing *event, const char *text, bool plain)
{
    size_t room = sizeof event->line - TRAILER_BYTES - event->length, length = strnlen(text, room);
    while (length && ((unsigned char)text[length] & 0xC0) == 0x80)
        length--;
    for (size_t i = 0; i < length; i++)
        event->line[event->length++] =
            (char)(plain && (unsigned char)text[i] < ' ' ? ' ' : text[i]);
}

static void checksum(const char *bytes, size_t length, char *digits)
{
    uint64_t hash = hash_bytes(bytes, length);
    for (int i = 0; i < CHECKSUM_DIGITS; i++, hash >>= 4)
        digits[i] = "0123456789abcdef"[hash & 15];
}

void event_start_urgent(struct outgoing *event, const char *kind)
{
    event->length = 0;
    add(event, MARK, false);
    add(event, kind, true);
}

void event_start(struct outgoing *event, const char *kind)
{
    static int64_t started;
    event_start_urgent(event, kind);
    event_integer(event, "number", ++started);
}

void event_text(struct outgoing *event, const char *key, const char *value)
{
    add(event, "\t", false);
    add(event, key, true);
    add(event, "=", true);
    add(event, value, true);
}

void event_more(struct outgoing *event, const char *text)
{
    add(event, text, true);
}

void event_more_integer(struct outgoing *event, int64_t value)
{
    char digits[24], *first = digits + sizeof digits;
    *--first = '\0';
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        *--first = (char)('0' + rest % 10);
    } while (rest /= 10);
    if (value < 0)
        *--first = '-';
    add(event, first, true);
}

void event_integer(struct outgoing *event, const char *key, int64_t value)
{
    event_text(event, key, "");
    event_more_integer(event, value);
}

void event_real(struct outgoing *event, const char *key, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.9g", value);
    event_text(event, key, text);
}

void event_finish(struct outgoing *event)
{
    event->line[event->length] = '\t';
    checksum(event->line, event->length, event->line + event->length + 1);
    event->length += TRAILER_BYTES;
    event->line[event->length - 1] = '\n';
}

void event_send(struct outgoing *event)
{
    event_finish(event);
    write_fully(STDERR_FILENO, event->line, event->length);
}

bool event_parse(char *line, struct event *event)
{
    char *start = NULL, digits[CHECKSUM_DIGITS];
    for (char *mark = line; (mark = strstr(mark, MARK)); mark++)
        start = mark;
    char *trailer = start ? strrchr(start, '\t') : NULL;
    if (!trailer || trailer < start + strlen(MARK))
        return false;
    checksum(start, (size_t)(trailer - start), digits);
    if (strncmp(trailer + 1, digits, sizeof digits) != 0)
        return false;
    *start = *trailer = '\0';
    char *rest = start + strlen(MARK);
    *event = (struct event){.kind = strsep(&rest, "\t")};
    while (rest && event->count < EVENT_FIELDS) {
        char *value = strsep(&rest, "\t");
        event->keys[event->count] = strsep(&value, "=");
        event->values[event->count++] = value ? value : "";
    }
    return true;
}

const char *event_get(const struct event *event, const char *key)
{
    for (size_t i = 0; i < event->count; i++)
        if (strcmp(event->keys[i], key) == 0)
            return event->values[i];
    return "";
}

double event_number(const struct event *event, const char *key)
{
    return strtod(event_get(event, key), NULL);
}
