#include "bench/case/protocol/failure.h"

#include "kernels/base/map.h"

#include <signal.h>
#include <string.h>

static const char *const growth_keys[GAUGE_COUNT] = {"heap", "resident", "descriptors", "handles"};

void failure_to_event(const struct failure *failure, struct outgoing *event)
{
    event_integer(event, "status", failure->status);
    event_integer(event, "phase", failure->phase);
    event_integer(event, "rank", failure->rank);
    event_integer(event, "signal", failure->signal);
    event_integer(event, "waited_ns", (int64_t)(failure->waited_s * 1e9 + 0.5));
    event_integer(event, "slow", failure->slow);
    event_integer(event, "awaits_peers", failure->awaits_peers);
    event_integer(event, "done_ppm", (int64_t)(failure->done * 1e6));
    event_integer(event, "moved_bytes", failure->moved_bytes);
    event_integer(event, "wrong_samples", failure->wrong_samples);
    event_integer(event, "checked_samples", failure->checked_samples);
    event_text(event, "function", failure->function ? failure->function : "");
    event_text(event, "message", failure->message ? failure->message : "");
    for (int gauge = 0; failure->status == STATUS_LEAK && gauge < GAUGE_COUNT; gauge++)
        event_real(event, growth_keys[gauge], failure->growth[gauge]);
}

void failure_send_verdict(const struct failure *verdict)
{
    struct outgoing event;
    event_start(&event, "verdict");
    failure_to_event(verdict, &event);
    event_send(&event);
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
                              .slow = event_number(event, "slow") > 0,
                              .awaits_peers = event_number(event, "awaits_peers") > 0,
                              .done = event_number(event, "done_ppm") / 1e6,
                              .moved_bytes = (int64_t)event_number(event, "moved_bytes"),
                              .wrong_samples = (int)event_number(event, "wrong_samples"),
                              .checked_samples = (int)event_number(event, "checked_samples"),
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

static const char *signal_name(int number)
{
    static const char *const names[NSIG] = {
        [SIGSEGV] = "SIGSEGV", [SIGBUS] = "SIGBUS",   [SIGABRT] = "SIGABRT", [SIGFPE] = "SIGFPE",
        [SIGILL] = "SIGILL",   [SIGKILL] = "SIGKILL", [SIGTERM] = "SIGTERM", [SIGXCPU] = "SIGXCPU"};
    return number < NSIG && names[number] ? names[number] : strsignal(number);
}

void failure_to_facts(const struct failure *failure, const char *facts[METRIC_COUNT])
{
    bool failed = status_is_failure(failure->status);
    bool has_rank = failed &&
                    (failure->phase || (failure->status == STATUS_LEAK && !failure->message)) &&
                    failure->rank != NO_RANK;
    facts[METRIC_FAILED_PHASE] =
        failed && failure->phase ? intern(phase_name(failure->phase)) : NULL;
    facts[METRIC_FAILED_RANK] = has_rank ? intern(event_digits(failure->rank).text) : NULL;
    facts[METRIC_FAILED_SIGNAL] = failure->signal ? intern(signal_name(failure->signal)) : NULL;
    facts[METRIC_FAILED_IN] = failure->function;
}

void growth_describe(const double growth[GAUGE_COUNT], struct text *text)
{
    static const char *const names[GAUGE_COUNT] = {"the heap", "resident memory",
                                                   "file descriptors", "open HDF5 ids"};
    const char *separator = "";
    for (int gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        double rate = growth[gauge];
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
    struct label waited = format_seconds(failure->waited_s);
    if (failure->out_of_memory) {
        text_add(text, "out of memory: killed for exceeding the memory of the job or the node");
    } else if (failure->signal == SIGKILL) {
        text_add(text, "killed by SIGKILL, as happens when memory runs out");
    } else if (failure->signal) {
        text_add(text, signal_name(failure->signal));
    } else if (failure->slow) {
        text_printf(text, "slow, not hung: still moving data at the timeout of %s", waited.text);
    } else if (failure->waited_s > 0) {
        text_printf(text, "%s for %s",
                    failure->rank == NO_RANK ? "the ranks were silent" : "no progress",
                    waited.text);
    } else if (failure->exited && failure->phase) {
        text_printf(text, "%s ended with exit status %d",
                    failure->rank == NO_RANK ? "the ranks" : "a rank", failure->exit_status);
    } else if (failure->exited) {
        text_printf(text, "the launch did not start (exit status %d)", failure->exit_status);
    } else if (failure->message) {
        text_add(text, failure->message);
    } else if (failure->status == STATUS_LEAK) {
        text_printf(text, "steady growth on rank %d in each iteration: ", failure->rank);
        growth_describe(failure->growth, text);
    }
    /* A message names its call itself. */
    if (failure->function && !failure->message)
        text_printf(text, " in %s", failure->function);
}

static void add_extent(struct text *text, const struct failure *failure)
{
    int wrong = failure->wrong_samples, checked = failure->checked_samples;
    if (wrong)
        text_printf(text, "; %d of %d sample%s wrong", wrong, checked,
                    checked == 1 ? " was" : "s were");
    else if (checked)
        text_printf(text, "; a warm-up was wrong, and 0 of %d sample%s", checked,
                    checked == 1 ? "" : "s");
    if (failure->done > 0)
        text_printf(text, "; it had handed over %.3g%% of its data", 100 * failure->done);
    else if (failure->moved_bytes)
        text_printf(text, "; it had moved %s", format_bytes((double)failure->moved_bytes).text);
    if (failure->slow && failure->done > 0 && failure->done < 1)
        text_printf(text, ", so a pass needs about %s",
                    format_seconds(failure->waited_s / failure->done).text);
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
    add_extent(&text, failure);
    return intern_text(&text);
}
