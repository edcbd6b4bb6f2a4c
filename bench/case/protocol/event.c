#include "bench/case/protocol/event.h"

#include "kernels/base/files.h"
#include "kernels/base/hash.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MARK "@bench-event\t"

enum { CHECKSUM_DIGITS = 8, LINE_BYTES = EVENT_PIECE_BYTES + 100, PIECE_HEAD_FIELDS = 4 };

static int own_rank;

void event_set_rank(int rank)
{
    own_rank = rank;
}

struct label event_digits(int64_t value)
{
    char digits[24], *first = digits + sizeof digits;
    *--first = '\0';
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        *--first = (char)('0' + rest % 10);
    } while (rest /= 10);
    if (value < 0)
        *--first = '-';
    struct label label;
    stpcpy(label.text, first);
    return label;
}

static void checksum(const char *bytes, size_t length, char *digits)
{
    uint64_t hash = hash_bytes(bytes, length);
    for (int i = 0; i < CHECKSUM_DIGITS; i++, hash >>= 4)
        digits[i] = "0123456789abcdef"[hash & 15];
}

static void send_line(struct outgoing *event, bool last)
{
    char line[LINE_BYTES], *end = stpcpy(line, MARK);
    if (event->pieces || !last) {
        end = stpcpy(stpcpy(end, "piece\trank="), event_digits(own_rank).text);
        end = stpcpy(stpcpy(end, "\tindex="), event_digits(event->pieces++).text);
        end = stpcpy(end, last ? "\tlast=1\t" : "\tlast=0\t");
    }
    memcpy(end, event->unsent, event->length);
    end += event->length;
    event->length = 0;
    checksum(line, (size_t)(end - line), end + 1);
    end[0] = '\t';
    end[CHECKSUM_DIGITS + 1] = '\n';
    if (!event->muted)
        write_fully(STDERR_FILENO, line, (size_t)(end - line) + CHECKSUM_DIGITS + 2);
}

static void add_byte(struct outgoing *event, char byte)
{
    /* A piece ends between characters, for launchers that take lines for text. */
    bool starts_character = ((unsigned char)byte & 0xC0) != 0x80;
    if (event->length + (starts_character ? 4 : 1) > sizeof event->unsent)
        send_line(event, false);
    event->unsent[event->length++] = byte;
}

static void add(struct outgoing *event, const char *text)
{
    for (; *text; text++)
        add_byte(event, (char)((unsigned char)*text < ' ' ? ' ' : *text));
}

void event_start_urgent(struct outgoing *event, const char *kind)
{
    *event = (struct outgoing){.length = 0};
    add(event, kind);
}

void event_start(struct outgoing *event, const char *kind)
{
    static int64_t started;
    event_start_urgent(event, kind);
    event->muted = own_rank != 0;
    event_integer(event, "number", ++started);
}

void event_text(struct outgoing *event, const char *key, const char *value)
{
    add_byte(event, '\t');
    add(event, key);
    add_byte(event, '=');
    add(event, value);
}

void event_integer(struct outgoing *event, const char *key, int64_t value)
{
    event_text(event, key, event_digits(value).text);
}

void event_real(struct outgoing *event, const char *key, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.9g", value);
    event_text(event, key, text);
}

void event_send_metrics(const char *kind, const struct metric_row *row)
{
    struct outgoing event;
    event_start(&event, kind);
    for (int id = 0; id < METRIC_COUNT; id++) {
        struct label buffer;
        const char *value = metric_spell(row, id, &buffer);
        if (*value)
            event_text(&event, metrics[id].name, value);
    }
    event_send(&event);
}

void event_send(struct outgoing *event)
{
    send_line(event, true);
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
    *event = (struct event){start + strlen(MARK), trailer};
    for (char *rest = start + strlen(MARK); rest;)
        strsep(&rest, "\t");
    return true;
}

struct partial_event {
    int rank, pieces;
    struct text text;
};

bool event_join(struct event_pieces *pieces, struct event *event)
{
    if (!equal(event->kind, "piece"))
        return true;
    int rank = (int)event_number(event, "rank"), index = (int)event_number(event, "index");
    struct partial_event *partial = NULL;
    for (size_t i = 0; i < pieces->count; i++)
        if (pieces->items[i].rank == rank)
            partial = &pieces->items[i];
    if (!partial)
        partial = APPEND(pieces->items, pieces->count);
    /* After a lost piece, the rest of that event is dropped. */
    if (index == 0)
        text_clear(&partial->text);
    else if (index != partial->pieces)
        return false;
    bool last = event_number(event, "last") > 0;
    partial->rank = rank;
    partial->pieces = last ? 0 : index + 1;
    const char *body = event->kind;
    for (int i = 0; i < PIECE_HEAD_FIELDS && body < event->end; i++)
        body += strlen(body) + 1;
    if (body < event->end)
        text_add_bytes(&partial->text, body, (size_t)(event->end - body));
    const char *whole = text_string(&partial->text);
    *event = (struct event){whole, whole + partial->text.length};
    return last;
}

void event_pieces_free(struct event_pieces *pieces)
{
    for (size_t i = 0; i < pieces->count; i++)
        text_free(&pieces->items[i].text);
    free(pieces->items);
}

const char *event_get(const struct event *event, const char *key)
{
    size_t length = strlen(key);
    for (const char *field = event->kind; field < event->end; field += strlen(field) + 1)
        if (strncmp(field, key, length) == 0 && field[length] == '=')
            return field + length + 1;
    return "";
}

double event_number(const struct event *event, const char *key)
{
    return strtod(event_get(event, key), NULL);
}

struct metric_row event_get_metrics(const struct event *event)
{
    struct metric_row row = metric_row_empty();
    /* The fields come in the order of the table. */
    const char *field = event->kind;
    for (int id = 0; field < event->end; field += strlen(field) + 1) {
        size_t length = strcspn(field, "=");
        int found = field[length] ? id : METRIC_COUNT;
        while (found < METRIC_COUNT &&
               (strncmp(field, metrics[found].name, length) != 0 || metrics[found].name[length]))
            found++;
        if (found == METRIC_COUNT || !field[length + 1])
            continue;
        id = found;
        row.text[id] = field + length + 1;
        if (metrics[id].unit != UNIT_TEXT)
            row.number[id] = strtod(row.text[id], NULL);
    }
    return row;
}
