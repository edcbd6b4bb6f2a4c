#include "bench/tools/record/preload/crash.h"

#include "bench/tools/record/preload/writer.h"

#include <signal.h>

static struct sigaction earlier[NSIG];
static void (*tell)(int signal);

static void on_fault(int number, siginfo_t *info, void *context)
{
    const struct sigaction *next = &earlier[number];
    /* A mapped file answers a full disk with SIGBUS. */
    if (number == SIGBUS && info->si_code > 0 && writer_survive_fault(info->si_addr)) {
        sigaction(number, next, NULL);
        return;
    }
    tell(number);
    if (next->sa_handler == SIG_DFL) {
        sigaction(number, next, NULL);
        /* A real fault comes again by itself, and then leaves its own core. */
        if (info->si_code <= 0)
            raise(number);
    } else if (next->sa_flags & SA_SIGINFO) {
        next->sa_sigaction(number, info, context);
    } else {
        next->sa_handler(number);
    }
}

void crash_watch(void (*listener)(int signal))
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    tell = listener;
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        struct sigaction *next = &earlier[faults[i]];
        if (sigaction(faults[i], NULL, next) || next->sa_handler == SIG_IGN)
            continue;
        struct sigaction ours = *next;
        ours.sa_sigaction = on_fault;
        ours.sa_flags |= SA_SIGINFO;
        sigaction(faults[i], &ours, NULL);
    }
}
