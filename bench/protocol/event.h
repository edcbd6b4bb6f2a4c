/* What workers tell the driver. Libraries print into the same stream, so an event is one line with
 * a mark, tab-separated fields and a checksum, short enough for launchers to pass it on whole. Rank
 * 0 numbers its events, because a launcher may still tear a line when other ranks print.
 *
 *   ready                  MPI is up: nodes
 *   host, binding, target  the machine, for run.yaml
 *   begin, end             a task: index
 *   phase                  phase, and the seconds within which to expect the next event
 *   facts                  columns of the summary
 *   warning                text
 *   sample, series         rows of the result files
 *   verdict                a skip or a leak, after which the launch goes on: status, reason
 *   failure, cause         the launch is over: status, reason; then what the target says about it
 *   ping                   answered with one byte on standard input
 *   orphaned               no answer came
 */
#ifndef BENCH_PROTOCOL_EVENT_H
#define BENCH_PROTOCOL_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { EVENT_BYTES = 1000, EVENT_FIELDS = 24 };

struct outgoing {
    char line[EVENT_BYTES];
    size_t length;
};

/* Safe in a signal handler, except event_real. Text that does not fit is cut. */
void event_start(struct outgoing *event, const char *kind);
/* For what a signal handler or any rank may send at any time: it has no number. */
void event_start_urgent(struct outgoing *event, const char *kind);
void event_text(struct outgoing *event, const char *key, const char *value);
void event_more(struct outgoing *event, const char *text); /* continues the last value */
void event_more_integer(struct outgoing *event, int64_t value);
void event_integer(struct outgoing *event, const char *key, int64_t value);
void event_real(struct outgoing *event, const char *key, double value);
void event_finish(struct outgoing *event);
/* Finishes the event and writes it to standard error. */
void event_send(struct outgoing *event);

/* Points into the line that it was parsed from. */
struct event {
    const char *kind;
    const char *keys[EVENT_FIELDS], *values[EVENT_FIELDS];
    size_t count;
};

/* If the line ends in a whole event, cuts it off the line and returns true. */
bool event_parse(char *line, struct event *event);
/* "" and 0 for a field that is not there. */
const char *event_get(const struct event *event, const char *key);
double event_number(const struct event *event, const char *key);

#endif
