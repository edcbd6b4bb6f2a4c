#include "bench/protocol/failure.h"

#include "kernels/base/map.h"

#include <signal.h>

static const char *const growth_keys[GAUGE_COUNT] = {"heap", "resident", "descriptors", "handles"};

void failure_to_event(const struct failure *failure, struct outgoing *event)
{
    event_integer(event, "status", failure->status);
    event_integer(event, "phase", failure->phase);
    event_integer(event, "rank", failure->rank);
    event_integer(event, "signal", failure->signal);
    event_integer(event, "waited_ns", (int64_t)(failure->waited_s * 1e9 + 0.5));
    event_text(event, "function", failure->function ? failure->function : "");
    event_text(event, "message", failure->message ? failure->message : "");
    for (int gauge = 0; failure->status == STATUS_LEAK && gauge < GAUGE_COUNT; gauge++)
        event_real(event, growth_keys[gauge], failure->growth[gauge]);
}

static const char *text_or_null(const struct event *event, const char *key)
{
    return *event_get(event, key) ? intern(event_get(event, key)) : NULL;
}

struct failure failure_from_event(const struct event *event)
{
    struct failure failure = {.status = (int)event_number(event, "status"),
                              .phase = (int)event_number(event, "phase"),
                              .rank = (int)event_number(event, "rank"),
                              .signal = (int)event_number(event, "signal"),
                              .waited_s = event_number(event, "waited_ns") / 1e9,
                              .function = text_or_null(event, "function"),
                              .message = text_or_null(event, "message")};
    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++)
        failure.growth[gauge] = event_number(event, growth_keys[gauge]);
    return failure;
}

struct failure failure_of(enum status status, const char *message)
{
    return (struct failure){.status = status, .message = intern(message)};
}

static const char *phase_name(enum phase phase)
{
    static const char *const names[] = {"", "prepare", "timed", "verify", "finalize"};
    return names[phase];
}

static const char *signal_words(int number)
{
    static const char *const words[NSIG] = {
        [SIGSEGV] = "SIGSEGV", [SIGBUS] = "SIGBUS",
        [SIGABRT] = "SIGABRT", [SIGFPE] = "SIGFPE",
        [SIGILL] = "SIGILL",   [SIGKILL] = "killed by SIGKILL, as happens when memory runs out"};
    return number < NSIG && words[number] ? words[number] : "a signal";
}

static void add_leak(struct text *text, const struct failure *leak)
{
    static const char *const names[GAUGE_COUNT] = {"the heap", "resident memory",
                                                   "file descriptors", "open HDF5 ids"};
    const char *separator = "";
    text_printf(text, "steady growth on rank %d in each iteration: ", leak->rank);
    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        double rate = leak->growth[gauge];
        if (rate <= 0)
            continue;
        text_printf(text, "%s%s by ", separator, names[gauge]);
        if (gauge <= GAUGE_RESIDENT)
            text_add(text, format_bytes(rate).text);
        else
            text_printf(text, "%.3g", rate);
        separator = ", ";
    }
}

static void add_what_happened(struct text *text, const struct failure *failure)
{
    if (failure->signal)
        text_add(text, signal_words(failure->signal));
    else if (failure->waited_s > 0)
        text_printf(text, "%s for %s",
                    failure->rank == NO_RANK ? "the ranks were silent" : "no progress",
                    format_seconds(failure->waited_s).text);
    else if (failure->exited && failure->phase)
        text_printf(text, "the ranks ended with exit status %d", failure->exit_status);
    else if (failure->exited)
        text_printf(text, "the launch did not start (exit status %d)", failure->exit_status);
    else if (failure->message)
        text_add(text, failure->message);
    else if (failure->status == STATUS_LEAK)
        add_leak(text, failure);
    /* A message names its call itself. */
    if (failure->function && !failure->message)
        text_printf(text, " in %s", failure->function);
}

const char *failure_reason(const struct failure *failure)
{
    struct text text = {0};
    if (failure->target)
        text_printf(&text, "%s; then: ", failure->target);
    add_what_happened(&text, failure);
    if (failure->phase && failure->rank == NO_RANK)
        text_printf(&text, " (%s phase)", phase_name(failure->phase));
    else if (failure->phase && !status_is_skip(failure->status))
        text_printf(&text, " (%s phase, rank %d)", phase_name(failure->phase), failure->rank);
    if (failure->exited && failure->message)
        text_printf(&text, ": %s", failure->message);
    const char *reason = intern(text_string(&text));
    text_free(&text);
    return reason;
}
