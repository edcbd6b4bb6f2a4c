#include "kernels/datafile/answer.h"

#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Processor time, so that a slow file system is never taken for an endless loop. */
enum { MOST_CPU_SECONDS = 120 };

struct file_answer *answer_for(const char *topic, const char *path, const char *name)
{
    static struct map known;
    static struct file_answer **answers;
    static size_t answer_count;
    struct stat status;
    if (stat(path, &status))
        status = (struct stat){0};
    char *key =
        xformat("%s %ju %jd %jd.%ld %zu %s%s%s", topic, (uintmax_t)status.st_ino,
                (intmax_t)status.st_size, (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec,
                strlen(path), path, name ? ":" : "", name ? name : "");
    size_t index = map_add(&known, key, answer_count);
    free(key);
    if (!answers || index == answer_count)
        *APPEND(answers, answer_count) = xcalloc(1, sizeof(struct file_answer));
    return answers[index];
}

/* Sends the bytes, and then the answer itself, which shows that nothing is missing. */
static _Noreturn void answer_as_child(question *ask, const void *subject, int out)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        signal(faults[i], SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_CPU_SECONDS, MOST_CPU_SECONDS + 1});
    struct file_answer answer = {0};
    ask(subject, &answer.bytes, &answer.problem);
    _exit(!write_fully(out, answer.bytes.data, answer.bytes.length) ||
          !write_fully(out, &answer, sizeof answer));
}

/* HDF5 crashes when an allocation fails, so under a limit a crash says nothing of the file. */
static void explain_death(int status, struct problem *problem)
{
    int signal_number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    const char *how = signal_number ? strsignal(signal_number) : "it exited";
    struct rlimit space = {RLIM_INFINITY, 0}, data = space;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    rlim_t limit = space.rlim_cur < data.rlim_cur ? space.rlim_cur : data.rlim_cur;
    if (signal_number == SIGXCPU)
        problem_set(problem, STATUS_ERROR,
                    "reading it took more than the limit of %d s of processor time",
                    MOST_CPU_SECONDS);
    else if (signal_number == SIGKILL)
        problem_set(problem, STATUS_ERROR,
                    "the process that read it was killed, perhaps for want of memory");
    else if (limit != RLIM_INFINITY)
        problem_set(problem, STATUS_ERROR,
                    "the library crashed (%s), perhaps for want of memory: ulimit -%c allows %s. "
                    "Raise it, and try again",
                    how, limit == space.rlim_cur ? 'v' : 'd', format_bytes((double)limit).text);
    else
        problem_set(problem, STATUS_ERROR, "the file is damaged: the library crashed on it (%s)",
                    how);
}

static void await_child(pid_t child, int in, struct file_answer *answer)
{
    char buffer[16 * KIB];
    struct text *bytes = &answer->bytes;
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(in, buffer, sizeof buffer))) > 0;)
        text_add_bytes(bytes, buffer, (size_t)got);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    struct file_answer sent = {0};
    if (bytes->length >= sizeof sent)
        memcpy(&sent, bytes->data + bytes->length - sizeof sent, sizeof sent);
    if (status != 0 || bytes->length != sent.bytes.length + sizeof sent) {
        explain_death(status, &answer->problem);
        return;
    }
    bytes->length = sent.bytes.length;
    answer->problem = sent.problem;
}

void answer_obtain(struct file_answer *answer, question *ask, const void *subject)
{
    if (answer->known)
        return;
    answer->known = true;
    int in_mpi = 0, ends[2];
    if (MPI_Initialized(&in_mpi) != MPI_SUCCESS || in_mpi || pipe2(ends, O_CLOEXEC)) {
        ask(subject, &answer->bytes, &answer->problem);
        return;
    }
    pid_t child = fork();
    if (child == 0)
        answer_as_child(ask, subject, ends[1]);
    close(ends[1]);
    if (child > 0)
        await_child(child, ends[0], answer);
    else
        ask(subject, &answer->bytes, &answer->problem);
    close(ends[0]);
}
