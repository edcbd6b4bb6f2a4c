#include "bench/run/worker/backtrace.h"

#include "bench/case/mpi/flavour.h"
#include "bench/case/protocol/event.h"
#include "bench/run/worker/syscalls.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"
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

int backtrace_capture(const siginfo_t *info, void *context, void **frames, int most)
{
    struct stack stack;
    unwind(info, context, &stack);
    int count = stack.count < most ? stack.count : most;
    memcpy(frames, stack.frames, (size_t)count * sizeof *frames);
    return count;
}

enum role {
    ROLE_OTHER,
    ROLE_SYSTEM,
    ROLE_COPIES,
    ROLE_HIDDEN, /* in the C library, without a public name */
    ROLE_POLLS,
    ROLE_YIELDS,
    ROLE_COMMUNICATES,
    ROLE_FILE,
    ROLE_CODEC,
    ROLE_METADATA,
    ROLE_OWN
};

static bool is_mpi_communication(const char *name)
{
    return name &&
           starts_with_any(name + (*name == 'P'),
                           LIST("MPI_Wait", "MPI_Test", "MPI_Barrier", "MPI_All", "MPI_Bcast",
                                "MPI_Send", "MPI_Recv", "MPI_Isend", "MPI_Irecv", "MPI_Gather",
                                "MPI_Scatter", "MPI_Reduce", "MPI_Comm_"));
}

static enum role role_of(const Dl_info *place)
{
    static const char landmark;
    Dl_info own;
    if (dladdr(&landmark, &own) && place->dli_fbase == own.dli_fbase)
        return syscalls_is_wrapper(place->dli_sname) ? ROLE_SYSTEM : ROLE_OWN;
    if (has_prefix(place, LIST("libz.", "libz-ng", "libzstd", "liblzf", "libblosc", "liblz4",
                               "libsnappy", "libaec", "libsz.", "H5Z_pipeline")))
        return ROLE_CODEC;
    if (has_prefix(place, LIST("sched_yield", "__sched_yield")))
        return ROLE_YIELDS;
    if (has_prefix(place, LIST("aio_error", "aio_return", "aio_suspend")))
        return ROLE_POLLS;
    if (has_prefix(place, mpi_flavour->copying_frames) ||
        has_prefix(place, LIST("process_vm_", "writev", "readv", "sendmsg", "recvmsg")))
        return ROLE_COPIES;
    if (has_prefix(place, LIST("ftruncate", "fallocate", "posix_fallocate")))
        return ROLE_METADATA;
    if (!place->dli_sname && has_prefix(place, LIST("libc.so")))
        return ROLE_HIDDEN;
    if (has_prefix(place, system_frames))
        return ROLE_SYSTEM;
    if (is_mpi_communication(place->dli_sname) || has_prefix(place, ucx_frames) ||
        has_prefix(place, mpi_flavour->communicating_frames))
        return ROLE_COMMUNICATES;
    if (has_prefix(place, LIST("H5AC_", "H5B_", "H5B2_", "H5C_", "H5EA_", "H5FA_", "H5MF_")))
        return ROLE_METADATA;
    return has_prefix(place, mpi_flavour->file_frames) ? ROLE_FILE : ROLE_OTHER;
}

bool backtrace_awaits_peers(void)
{
    Dl_info place;
    for (int i = 0; i < taken.count; i++)
        if (locate(&taken, i, &place) && role_of(&place) == ROLE_COMMUNICATES)
            return true;
    return false;
}

struct known_frame {
    const void *address;
    enum role role;
    const char *function, *library;
};

/* dladdr searches a library's symbols one by one, and samples repeat their addresses. */
static const struct known_frame *look_up(const char *address)
{
    static struct known_frame cache[2039];
    struct known_frame *known = &cache[(uintptr_t)address % (sizeof cache / sizeof *cache)];
    Dl_info place;
    if (known->address == address)
        return known;
    *known = (struct known_frame){.address = address, .role = ROLE_SYSTEM};
    if (dladdr(address, &place) && place.dli_fname)
        *known = (struct known_frame){address, role_of(&place),
                                      place.dli_sname ? intern(place.dli_sname) : NULL,
                                      intern(base_name(place.dli_fname))};
    return known;
}

enum activity backtrace_activity(void *const *frames, int count, enum activity own,
                                 const char **function)
{
    bool copies = false, hidden = false, in_file = false, is_own = false;
    const char *named = NULL, *library = NULL;
    *function = NULL;
    for (int i = 0; i < count; i++) {
        const struct known_frame *frame = look_up((const char *)frames[i] - (i > 0));
        if (frame->role == ROLE_CODEC)
            return ACTIVITY_CODEC;
        if (frame->role == ROLE_METADATA)
            return ACTIVITY_METADATA;
        if (frame->role == ROLE_POLLS)
            return ACTIVITY_WAITING;
        /* The variants of memcpy are the only hidden functions that other libraries call. */
        copies |= hidden && frame->role != ROLE_HIDDEN && frame->role != ROLE_SYSTEM &&
                  frame->role != ROLE_YIELDS;
        hidden = frame->role == ROLE_HIDDEN;
        if (frame->role == ROLE_YIELDS || (frame->role == ROLE_COMMUNICATES && !in_file))
            return copies ? ACTIVITY_EXCHANGE : ACTIVITY_WAITING;
        /* A codec of ours is called from HDF5, so the frames further out still count. */
        if (frame->role == ROLE_OWN && !library) {
            named = library = frame->library;
            is_own = true;
        }
        copies |= frame->role == ROLE_COPIES;
        in_file |= frame->role == ROLE_FILE;
        if (frame->role != ROLE_OTHER && frame->role != ROLE_FILE)
            continue;
        named = named ? named : frame->function;
        library = library ? library : frame->library;
    }
    *function = named ? named : library;
    return is_own ? own : ACTIVITY_LIBRARY;
}
