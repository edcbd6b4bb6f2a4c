#include "bench/tools/record/program.h"

#include "bench/case/mpi/flavour.h"
#include "bench/case/system/install.h"
#include "bench/case/system/process.h"
#include "bench/tools/record/notes.h"
#include "bench/tools/record/tail.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

int program_check_recorder(struct problem *problem)
{
    const char *path = install_recorder();
    if (access(path, R_OK) != 0)
        return FAIL(problem, "the recorder %s is missing: %s", path, strerror(errno));
    if (strpbrk(path, " :"))
        return FAIL(problem,
                    "LD_PRELOAD cannot name %s: move bench to a path without spaces or "
                    "colons",
                    path);
    return 0;
}

/* With links resolved, or NULL. */
static const char *find_program(const char *word)
{
    struct strings folders = {0};
    const char *search = getenv("PATH"), *found = NULL;
    if (!strchr(word, '/'))
        strings_split(&folders, search ? search : "", ':');
    for (size_t i = 0; !found && i <= folders.count; i++) {
        char *path = realpath(
            i < folders.count ? intern_format("%s/%s", folders.items[i], word) : word, NULL);
        found = path && access(path, X_OK) == 0 ? intern(path) : NULL;
        free(path);
    }
    strings_free(&folders);
    return found;
}

static bool is_static(const char *path)
{
    Elf64_Ehdr file;
    Elf64_Phdr segment;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool alone = fd >= 0 && read(fd, &file, sizeof file) == sizeof file &&
                 memcmp(file.e_ident, ELFMAG, SELFMAG) == 0 && file.e_ident[EI_CLASS] == ELFCLASS64;
    for (size_t i = 0; alone && i < file.e_phnum; i++)
        alone = pread(fd, &segment, sizeof segment, (off_t)(file.e_phoff + i * file.e_phentsize)) ==
                    sizeof segment &&
                segment.p_type != PT_INTERP;
    if (fd >= 0)
        close(fd);
    return alone;
}

const char *program_find_static(const struct strings *command)
{
    for (size_t i = 0; i < command->count; i++) {
        const char *path = find_program(command->items[i]);
        if (path && is_static(path))
            return command->items[i];
    }
    return NULL;
}

/* A shell runs a text file that has no #! line itself. */
static bool is_bare_script(const char *path)
{
    char head[128];
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    ssize_t length = fd >= 0 ? read(fd, head, sizeof head) : -1;
    if (fd >= 0)
        close(fd);
    return length >= 0 && !memchr(head, 0, (size_t)length) &&
           (length < 2 || memcmp(head, "#!", 2) != 0);
}

static void put_before(struct strings *environment, const char *name, const char *first)
{
    const char *others = "";
    for (size_t i = 0; i < environment->count; i++)
        if (starts_with(environment->items[i], intern_format("%s=", name)))
            others = environment->items[i] + strlen(name) + 1;
    variable_put(environment, intern_format("%s=%s%s%s", name, first, *others ? ":" : "", others));
}

int program_prepare(const struct strings *command, const char *folder,
                    const struct strings *forwarded, struct strings *words,
                    struct strings *environment, struct problem *problem)
{
    const char *first = *command->items, *path = find_program(first);
    struct strings names = {0};
    if (program_check_recorder(problem) ||
        make_folders(intern_format("%s/" TAILS_FOLDER, folder), problem))
        return -1;
    /* In front of other tools, such as Darshan, the recorder sees the program's own calls. */
    put_before(environment, "LD_PRELOAD", install_recorder());
    /* AddressSanitizer otherwise refuses to start behind a preloaded library. */
    put_before(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
    variable_put(environment, intern_format("%s=%s", NOTES_VARIABLE, folder));
    strings_split(&names, "LD_PRELOAD ASAN_OPTIONS " NOTES_VARIABLE, ' ');
    if (forwarded)
        strings_extend(&names, forwarded);
    bool bare = is_bare_script(path);
    if (bare)
        strings_add(words, _PATH_BSHELL);
    strings_add(words, bare && !strchr(first, '/') ? path : first);
    if (mpi_flavour->export_variables)
        mpi_flavour->export_variables((const char *const *)names.items, path, command, words,
                                      environment);
    strings_extend(words, &(struct strings){command->items + 1, command->count - 1});
    strings_free(&names);
    return 0;
}

/* All that would end us, and which a user or a scheduler may mean for the program. */
static sigset_t passed_signals(void)
{
    static const int kept[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        sigdelset(&signals, kept[i]);
    return signals;
}

/* The terminal's signals reach the program by themselves. */
static bool is_for_us_alone(const siginfo_t *info)
{
    int number = info->si_signo;
    return number != SIGCHLD && (info->si_code != SI_KERNEL ||
                                 (number != SIGINT && number != SIGQUIT && number != SIGHUP));
}

/* We outlive the program to write what it did. */
static int wait_and_pass_signals(pid_t child, const sigset_t *signals)
{
    int status = 0;
    siginfo_t info;
    while (waitpid(child, &status, WNOHANG) == 0)
        if (sigwaitinfo(signals, &info) > 0 && is_for_us_alone(&info))
            kill(child, info.si_signo);
    while (sigtimedwait(signals, &info, &(struct timespec){0}) > 0)
        continue;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static int spawn_and_wait(const struct strings *words, const struct strings *environment,
                          int *status)
{
    sigset_t signals = passed_signals(), before;
    posix_spawnattr_t attributes;
    pid_t child;
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &before);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error =
        posix_spawnp(&child, *words->items, NULL, &attributes, words->items, environment->items);
    *status = !error            ? wait_and_pass_signals(child, &signals)
              : error == ENOENT ? STATUS_NOT_FOUND
                                : STATUS_CANNOT_RUN;
    sigprocmask(SIG_SETMASK, &before, NULL);
    posix_spawnattr_destroy(&attributes);
    return error;
}

int program_run(const struct strings *command, const char *folder, int *status,
                struct problem *problem)
{
    struct strings words = {0}, environment = {0};
    for (char **entry = environ; *entry; entry++)
        strings_add(&environment, *entry);
    *status = STATUS_CANNOT_RUN;
    int result = program_prepare(command, folder, NULL, &words, &environment, problem);
    int error = result ? 0 : spawn_and_wait(&words, &environment, status);
    strings_free(&words);
    strings_free(&environment);
    return error ? FAIL(problem, "cannot run %s: %s", *command->items, strerror(error)) : result;
}
