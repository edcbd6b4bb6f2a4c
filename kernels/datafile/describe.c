/* Choosing a variable and describing it once, in a child that may crash on a damaged file. */
#include "build_config.h"
#include "kernels/base/checked.h"
#include "kernels/base/choice.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/datafile/reader.h"

#include <errno.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NAMES_SHOWN = 12 };
/* Processor time, so that a slow file system is never taken for an endless loop. */
enum { MOST_CPU_SECONDS = 120 };

struct answer {
    struct variable_info info;
    struct problem problem;
};

int datafile_split(const char *reference, char **path, char **variable, struct problem *problem)
{
    const char *colon = strrchr(reference, ':');
    if (!colon || colon == reference || !colon[1])
        return FAIL(problem, "'%.200s' is not FILE:VARIABLE, such as /data/ocean.nc:temp",
                    reference);
    *path = xformat("%.*s", (int)(colon - reference), reference);
    *variable = xstrdup(colon + 1);
    return 0;
}

#if HAVE_NETCDF
#include <netcdf.h>

static int find_variable(int file, const char *name, int *group, int *variable)
{
    const char *slash = strrchr(name, '/');
    *group = file;
    if (slash) {
        char *groups = xformat("/%.*s", (int)(slash - name), name);
        int code = nc_inq_grp_full_ncid(file, groups, group);
        free(groups);
        if (code != NC_NOERR)
            return code;
    }
    return nc_inq_varid(*group, slash ? slash + 1 : name, variable);
}

static int ask_shape(int group, int variable, struct shape *shape)
{
    int dimensions[MAX_DIMS];
    int code = nc_inq_varndims(group, variable, &shape->dims);
    if (code == NC_NOERR)
        code = shape->dims > MAX_DIMS ? NC_EMAXDIMS : nc_inq_vardimid(group, variable, dimensions);
    for (int axis = 0; code == NC_NOERR && axis < shape->dims; axis++) {
        size_t length = 0;
        code = nc_inq_dimlen(group, dimensions[axis], &length);
        shape->size[axis] = (int64_t)length;
    }
    return code;
}

static int probe_variable(int file, struct variable_info *info, struct problem *obstacle)
{
    int group, variable;
    struct shape shape = {0};
    int code = find_variable(file, info->name, &group, &variable);
    if (code != NC_NOERR)
        return FAIL(obstacle, "netCDF-C opens the file, but leaves this variable out");
    code = ask_shape(group, variable, &shape);
    if (code != NC_NOERR)
        return FAIL(obstacle, "netCDF-C cannot tell the variable's shape (%s)", nc_strerror(code));
    if (shape.dims != info->shape.dims)
        return FAIL(obstacle, "netCDF-C gives the variable %d dimensions", shape.dims);
    info->netcdf_shape = shape;
    return 0;
}

/* Fails unless netCDF-C sees this variable of an HDF5 file, which must not be open. */
static int netcdf_probe(const char *path, struct variable_info *info, struct problem *obstacle)
{
    int file, code = nc_open(path, NC_NOWRITE, &file);
    if (code != NC_NOERR)
        return FAIL(obstacle, "netCDF-C cannot open the file (%s)", nc_strerror(code));
    int result = probe_variable(file, info, obstacle);
    code = nc_close(file);
    if (code != NC_NOERR)
        return FAIL(obstacle, "netCDF-C cannot close the file (%s)", nc_strerror(code));
    return result;
}
#else
static int netcdf_probe(const char *path, struct variable_info *info, struct problem *obstacle)
{
    (void)path;
    return info->made_by_netcdf ? 0 : FAIL(obstacle, "this build has no netCDF");
}
#endif

static int64_t variable_bytes(const struct variable_info *info)
{
    return size_mul(shape_elements(&info->shape), dtype_bytes(info->dtype));
}

static int check_usable(struct local_file *file, const char *name, struct variable_info *info,
                        struct problem *problem)
{
    *info = (struct variable_info){.filter = "none"};
    if (strlen(name) >= sizeof info->name)
        return FAIL(problem, "its name is too long");
    if (strchr(name, ':'))
        return FAIL(problem, "its name has a colon, which FILE:VARIABLE cannot express");
    memcpy(info->name, name, strlen(name));
    if (file->reader->describe(file, info, problem))
        return -1;
    if (variable_bytes(info) == 0)
        return FAIL(problem, "it holds no values: its shape is %s",
                    shape_format(&info->shape).text);
    if (variable_bytes(info) == SIZE_OVERFLOW)
        return FAIL(problem, "its shape %s is too large", shape_format(&info->shape).text);
    return file->reader->measure(file, info, problem);
}

static int describe_usable(struct local_file *file, const char *name, struct variable_info *info,
                           struct problem *problem)
{
    if (check_usable(file, name, info, problem) == 0)
        return 0;
    problem_prefix(problem, "variable '%.200s' cannot be used: ", name);
    return -1;
}

/* A name without its groups is the likeliest mistake. */
static const char *likely_meant(const char *variable, const struct strings *names)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *slash = strrchr(names->items[i], '/');
        if (slash && equal(slash + 1, variable))
            return names->items[i];
    }
    return closest_name(variable, (const char *const *)names->items);
}

static int reject_name(const char *variable, const struct strings *names, struct problem *problem)
{
    struct text hint = {0};
    const char *meant = likely_meant(variable, names);
    if (meant)
        text_printf(&hint, "; did you mean '%s'?", meant);
    text_add(&hint, meant ? " It has: " : ". It has: ");
    for (size_t i = 0; i < names->count && i < NAMES_SHOWN; i++)
        text_printf(&hint, "%s%s", i ? ", " : "", names->items[i]);
    if (names->count > NAMES_SHOWN)
        text_printf(&hint, " and %zu more", names->count - NAMES_SHOWN);
    problem_set(problem, STATUS_ERROR, "no variable '%.200s'%s", variable, text_string(&hint));
    text_free(&hint);
    return -1;
}

static bool holds_more(const struct variable_info *a, const struct variable_info *b)
{
    double in_a = a->stored_share * (double)variable_bytes(a);
    double in_b = b->stored_share * (double)variable_bytes(b);
    return in_a != in_b ? in_a > in_b : variable_bytes(a) > variable_bytes(b);
}

static int describe_fullest(struct local_file *file, const struct strings *names,
                            struct variable_info *info, struct problem *problem)
{
    struct problem first_refusal = {0};
    bool found = false;
    for (size_t i = 0; i < names->count; i++) {
        struct variable_info candidate;
        struct problem refusal = {0};
        if (describe_usable(file, names->items[i], &candidate, &refusal)) {
            problem_set(&first_refusal, refusal.status, "%s", refusal.text);
        } else if (!found || holds_more(&candidate, info)) {
            found = true;
            *info = candidate;
        }
    }
    return found ? 0 : FAIL(problem, "no usable variable; %s", first_refusal.text);
}

static int choose_variable(struct local_file *file, const char *variable,
                           struct variable_info *info, struct problem *problem)
{
    char *name = variable ? file->reader->find(file, variable + strspn(variable, "/")) : NULL;
    struct strings names = {0};
    int result;
    if (name)
        result = describe_usable(file, name, info, problem);
    else if (file->reader->list(file, &names, problem))
        result = -1;
    else if (names.count == 0)
        result = FAIL(problem, "the file has no variables");
    else if (variable)
        result = reject_name(variable, &names, problem);
    else
        result = describe_fullest(file, &names, info, problem);
    strings_free(&names);
    free(name);
    return result;
}

static int survey_file(const char *path, const char *variable, struct variable_info *info,
                       struct problem *problem)
{
    struct local_file file;
    struct problem obstacle = {0};
    char *ask_netcdf = NULL;
    int result = local_file_open(path, &file, problem);
    if (result == 0)
        result = choose_variable(&file, variable, info, problem);
    if (result == 0 && file.reader->check_for_netcdf &&
        file.reader->check_for_netcdf(&file, &obstacle) == 0)
        ask_netcdf = xstrdup(file.path);
    local_file_close(&file);
    if (ask_netcdf && netcdf_probe(ask_netcdf, info, &obstacle) == 0)
        info->format = FORMAT_NETCDF4;
    snprintf(info->netcdf_obstacle, sizeof info->netcdf_obstacle, "%.255s", obstacle.text);
    free(ask_netcdf);
    return result;
}

/* An MPI process must not fork, and the driver has been through the file before it. */
static void survey_apart(const char *path, const char *variable, struct answer *answer)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    struct {
        struct answer answer;
        bool whole;
    } *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int in_mpi = 0, status = 0;
    pid_t child =
        shared == MAP_FAILED || MPI_Initialized(&in_mpi) != MPI_SUCCESS || in_mpi ? -1 : fork();
    if (child == 0) {
        for (size_t i = 0; i < COUNT_OF(faults); i++)
            signal(faults[i], SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_CPU_SECONDS, MOST_CPU_SECONDS + 1});
        survey_file(path, variable, &shared->answer.info, &shared->answer.problem);
        shared->whole = true;
        _exit(0);
    }
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (child < 0)
        survey_file(path, variable, &answer->info, &answer->problem);
    else if (shared->whole)
        *answer = shared->answer;
    else
        problem_set(&answer->problem, STATUS_ERROR,
                    "the file is damaged: the library crashed on it (%s)",
                    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
    if (shared != MAP_FAILED)
        munmap(shared, sizeof *shared);
}

/* Changes when the file does. */
static char *cache_key(const char *path, const char *variable)
{
    struct stat status;
    if (stat(path, &status))
        status = (struct stat){0};
    return xformat("%ju %jd %jd.%ld %zu %s%s%s", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                   (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec, strlen(path), path,
                   variable ? ":" : "", variable ? variable : "");
}

int datafile_describe(const char *path, const char *variable, struct variable_info *info,
                      struct problem *problem)
{
    static struct map known;
    static struct answer *answers;
    static size_t answer_count;
    char *key = cache_key(path, variable);
    size_t index = map_add(&known, key, answer_count);
    free(key);
    if (!answers || index == answer_count)
        survey_apart(path, variable, APPEND(answers, answer_count));
    const struct answer *answer = &answers[index];
    if (answer->problem.status != STATUS_OK)
        return FAIL_AS(problem, answer->problem.status, "%s: %s", path, answer->problem.text);
    *info = answer->info;
    return 0;
}
