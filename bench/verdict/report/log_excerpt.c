#include "bench/verdict/report/log_excerpt.h"

#include "bench/case/system/secrets.h"
#include "kernels/base/map.h"
#include "kernels/base/units.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A result folder may be a stranger's, so nothing outside it is read. */
static FILE *open_inside(const char *folder, const char *log, struct stat *status,
                         struct problem *problem)
{
    char root[PATH_MAX], path[PATH_MAX];
    FILE *file = NULL;
    if (!realpath(folder, root) ||
        !realpath(*log == '/' ? log : intern_format("%s/%s", folder, log), path) ||
        stat(path, status) != 0 || !S_ISREG(status->st_mode))
        problem_set(problem, STATUS_ERROR, "there is no such file");
    else if (!starts_with(path, intern_format("%s/", root)))
        problem_set(problem, STATUS_ERROR, "it lies outside the run's folder");
    else if (!(file = fopen(path, "re")))
        problem_set(problem, STATUS_ERROR, "%s", strerror(errno));
    return file;
}

static void add_part(struct text *excerpt, FILE *file, size_t most)
{
    for (int byte; most-- && (byte = getc(file)) != EOF;)
        if (byte != '\r')
            text_add(excerpt, byte ? (char[]){(char)byte, '\0'} : "\uFFFD");
}

const char *log_excerpt(const char *folder, const char *log, size_t most, struct problem *problem)
{
    struct stat status;
    struct text excerpt = {0};
    FILE *file = open_inside(folder, log, &status, problem);
    if (!file)
        return NULL;
    off_t excess = status.st_size - (off_t)most;
    add_part(&excerpt, file, most / 4);
    if (excess > 0 && fseeko(file, excess, SEEK_CUR) == 0)
        text_printf(&excerpt, "\n[\u2026 %s left out \u2026]\n", format_bytes((double)excess).text);
    add_part(&excerpt, file, most - most / 4);
    fclose(file);
    return secrets_mask(intern_text(&excerpt));
}
