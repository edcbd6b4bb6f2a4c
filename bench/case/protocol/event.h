/* What workers tell the driver. Libraries print into the same stream, so an event is a line with a
 * mark, tab-separated fields and a checksum. Launchers pass only short lines on whole, so a long
 * event goes in pieces. Rank 0 numbers its events, because a line may still be torn when other
 * ranks print.
 *
 *   ready           MPI is up: nodes
 *   host, target    the machine, for run.yaml
 *   begin, end      a task: index
 *   phase           phase, and the seconds within which to expect the next event
 *   facts           metrics of the case
 *   sample, series  metrics: a row of samples.csv or series.csv
 *   warning         text
 *   verdict         a skip, a leak or wrong data, after which the launch goes on: the fields of a
 * failure failure, cause  the launch is over: the same fields; then what is wrong with the target
 *   ping            answered with one byte on standard input
 *   orphaned        no answer came
 */
#ifndef BENCH_CASE_PROTOCOL_EVENT_H
#define BENCH_CASE_PROTOCOL_EVENT_H

#include "bench/case/metrics/metrics.h"
#include "kernels/base/text.h"

/* Sending. It allocates nothing, and is safe in a signal handler but for event_real and
 * event_send_metrics. */

enum { EVENT_PIECE_BYTES = 900 };

struct outgoing {
    char unsent[EVENT_PIECE_BYTES];
    size_t length;
    int pieces; /* sent so far */
    bool muted;
};

void event_set_rank(int rank);
/* Every rank may call this, but only rank 0's event is sent. */
void event_start(struct outgoing *event, const char *kind);
/* For what a signal handler or any rank may send at any time: it has no number. */
void event_start_urgent(struct outgoing *event, const char *kind);
void event_text(struct outgoing *event, const char *key, const char *value);
void event_integer(struct outgoing *event, const char *key, int64_t value);
void event_real(struct outgoing *event, const char *key, double value);
/* To standard error. */
void event_send(struct outgoing *event);
/* A whole event, with a field for each metric that has a value. */
void event_send_metrics(const char *kind, const struct metric_row *row);
/* For signal handlers, which have no printf. */
struct label event_digits(int64_t value);

/* Receiving. */

/* The kind, then each "key=value", as strings one after the other. */
struct event {
    const char *kind, *end;
};

/* The events that have arrived in part, one for each rank at most. Starts zeroed. */
struct event_pieces {
    struct partial_event *items;
    size_t count;
};

/* If the line ends in an event or a piece, cuts that off the line and returns true. */
bool event_parse(char *line, struct event *event);
/* Keeps a piece, and makes the last one the whole event. Returns whether `event` is whole. */
bool event_join(struct event_pieces *pieces, struct event *event);
void event_pieces_free(struct event_pieces *pieces);

/* "" and 0 for a field that is not there. */
const char *event_get(const struct event *event, const char *key);
double event_number(const struct event *event, const char *key);
/* Its texts point into the event. */
struct metric_row event_get_metrics(const struct event *event);

#endif
