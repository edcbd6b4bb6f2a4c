#include "bench/tools/record/program.h"

#include "bench/case/mpi/flavour.h"
#include "bench/case/system/install.h"
#include "bench/case/system/process.h"
#include "bench/tools/record/notes.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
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

/* The terminal's signals reach the program by themselves. We outlive it to write what it did. */
static int wait_and_pass_signals(pid_t child, const sigset_t *signals)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        if (sigwaitinfo(signals, &info) > 0 && info.si_signo != SIGCHLD &&
            info.si_code != SI_KERNEL)
            kill(child, info.si_signo);
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int program_run(const struct strings *command, const char *notes, int *status,
                struct problem *problem)
{
    static const int watched[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    struct strings words = {0}, environment = {0};
    const char *others = getenv("LD_PRELOAD");
    for (char **entry = environ; *entry; entry++)
        strings_add(&environment, *entry);
    variable_put(&environment, intern_format("LD_PRELOAD=%s%s%s", others ? others : "",
                                             others && *others ? ":" : "", install_recorder()));
    variable_put(&environment, intern_format("%s=%s", NOTES_VARIABLE, notes));
    /* AddressSanitizer otherwise refuses to start behind a preloaded library. */
    const char *sanitizer = getenv("ASAN_OPTIONS");
    variable_put(&environment, intern_format("ASAN_OPTIONS=verify_asan_link_order=0:%s",
                                             sanitizer ? sanitizer : ""));
    strings_add(&words, *command->items);
    if (mpi_flavour->export_variables)
        mpi_flavour->export_variables(LIST("LD_PRELOAD", NOTES_VARIABLE, "ASAN_OPTIONS"),
                                      find_program(*command->items), command, &words, &environment);
    strings_extend(&words, &(struct strings){command->items + 1, command->count - 1});

    sigset_t signals, before;
    posix_spawnattr_t attributes;
    pid_t child;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        sigaddset(&signals, watched[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &before);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error =
        posix_spawnp(&child, *words.items, NULL, &attributes, words.items, environment.items);
    *status = !error            ? wait_and_pass_signals(child, &signals)
              : error == ENOENT ? STATUS_NOT_FOUND
                                : STATUS_CANNOT_RUN;
    sigprocmask(SIG_SETMASK, &before, NULL);
    posix_spawnattr_destroy(&attributes);
    strings_free(&words);
    strings_free(&environment);
    return error ? FAIL(problem, "cannot run %s: %s", *command->items, strerror(error)) : 0;
}
