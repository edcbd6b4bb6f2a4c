#include "bench/worker/backtrace.h"

#include "bench/mpi/flavour.h"
#include "bench/protocol/event.h"
#include "bench/worker/syscalls.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

enum { MOST_FRAMES = 64 };

/* From the interrupted function outwards. */
struct stack {
    void *frames[MOST_FRAMES];
    int count;
    bool bad_jump; /* the first frame is the caller of an address that holds no code */
};

/* return_to_caller undoes a call, and stops within its instruction. */
#if defined(__x86_64__)
#define PROGRAM_COUNTER(registers) ((uintptr_t)(registers)->gregs[REG_RIP])

static void return_to_caller(mcontext_t *registers)
{
    const greg_t *top;
    memcpy((void *)&top, &registers->gregs[REG_RSP], sizeof top);
    registers->gregs[REG_RIP] = *top - 1;
    registers->gregs[REG_RSP] += sizeof *top;
}
#elif defined(__aarch64__)
#define PROGRAM_COUNTER(registers) ((uintptr_t)(registers)->pc)

static void return_to_caller(mcontext_t *registers)
{
    registers->pc = registers->regs[30] - 4;
}
#endif

/* The unwinder reads the signal's context, and cannot start where there is no code. */
static void unwind(const siginfo_t *info, ucontext_t *context, struct stack *stack)
{
    int first = 0;
#ifdef PROGRAM_COUNTER
    mcontext_t *registers = &context->uc_mcontext, saved = *registers;
    stack->bad_jump = info->si_signo == SIGSEGV && info->si_code > 0 &&
                      (uintptr_t)info->si_addr == PROGRAM_COUNTER(registers);
    if (stack->bad_jump)
        return_to_caller(registers);
    int count = backtrace(stack->frames, MOST_FRAMES);
    while (first < count && (uintptr_t)stack->frames[first] != PROGRAM_COUNTER(registers))
        first++;
    *registers = saved;
#else
    (void)info, (void)context;
    int count = backtrace(stack->frames, MOST_FRAMES);
    /* The handler's frames end with the kernel's return stub. */
    Dl_info own, place;
    while (first < count && dladdr(stack->frames[0], &own) &&
           dladdr(stack->frames[first++], &place) && place.dli_fbase == own.dli_fbase)
        continue;
#endif
    stack->count = count - first;
    memmove(stack->frames, stack->frames + first, (size_t)stack->count * sizeof *stack->frames);
}

/* A return address may already belong to the next function. */
static bool locate(const struct stack *stack, int frame, Dl_info *place)
{
    return dladdr((char *)stack->frames[frame] - (frame > 0), place) && place->dli_fname;
}

void backtrace_prepare(void)
{
    void *frame;
    backtrace(&frame, 1);
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool has_prefix(const Dl_info *place, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (starts_with(base_name(place->dli_fname), *prefixes) ||
            (place->dli_sname && starts_with(place->dli_sname, *prefixes)))
            return true;
    return false;
}

/* These carry out what their caller asked for: a bad memcpy or an endless wait is not theirs. Nor
 * is it the fault of the layers that move messages, unless their own code crashes. */
static const char *const system_frames[] = {"libc.so",  "libpthread", "linux-vdso",
                                            "ld-linux", "libevent",   NULL};
static const char *const ucx_frames[] = {"libucp.", "libuct", "libucs.", NULL};

/* The innermost library function that has a name; failing that, the innermost library, or the
 * system call that bench made. NULL when the stack does not tell. */
static const char *culprit(const struct stack *stack, bool own_fault)
{
    static const char landmark;
    Dl_info own, place;
    const char *library = NULL, *call = NULL;
    if (!dladdr(&landmark, &own))
        return NULL;
    for (int i = 0; i < stack->count; i++) {
        if (!locate(stack, i, &place) ||
            (place.dli_fbase == own.dli_fbase && syscalls_is_wrapper(place.dli_sname)))
            continue;
        if (place.dli_fbase == own.dli_fbase) {
            /* After a bad jump, the library that made it may have left no frame. */
            call = i == 0 && !stack->bad_jump ? "bench" : call;
            break;
        }
        bool is_helper =
            has_prefix(&place, system_frames) || has_prefix(&place, mpi_flavour->copying_frames);
        bool is_transport =
            has_prefix(&place, ucx_frames) || has_prefix(&place, mpi_flavour->messaging_frames);
        own_fault &= i > 0 || !is_helper;
        if (is_helper || (!own_fault && is_transport))
            call = place.dli_sname ? place.dli_sname : base_name(place.dli_fname);
        else if (place.dli_sname)
            return place.dli_sname;
        else if (!library)
            library = base_name(place.dli_fname);
    }
    return library ? library : call;
}

/* One write for each line, with the rank, since other ranks may print theirs at once. */
static void print_frame(int rank, const struct stack *stack, int frame)
{
    Dl_info place;
    if (!locate(stack, frame, &place))
        return;
    struct label numbers[] = {event_digits(rank), event_digits(frame + 1),
                              event_digits((char *)stack->frames[frame] - (char *)place.dli_fbase)};
    const char *words[] = {
        "rank ",
        numbers[0].text,
        " frame ",
        numbers[1].text,
        ": ",
        place.dli_sname ? place.dli_sname : "?",
        " in ",
        base_name(place.dli_fname),
        " at offset ",
        numbers[2].text,
        frame == 0 && stack->bad_jump ? ", which called an address that holds no code" : ""};
    char line[EVENT_PIECE_BYTES], *end = line;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        end = stpncpy(end, words[i], (size_t)(line + sizeof line - 1 - end));
    *end++ = '\n';
    write_fully(STDERR_FILENO, line, (size_t)(end - line));
}

/* Only one thread of a rank reports. */
static struct stack taken;

const char *backtrace_take(const siginfo_t *info, void *context)
{
    unwind(info, context, &taken);
    return culprit(&taken, info->si_signo != SIGALRM);
}

void backtrace_print(int rank)
{
    for (int frame = 0; frame < taken.count; frame++)
        print_frame(rank, &taken, frame);
}
