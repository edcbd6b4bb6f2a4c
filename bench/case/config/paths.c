#include "bench/case/config/paths.h"

#include "kernels/base/map.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEEPEST_DEFAULT = 8 };

struct path_expansion {
    const char *next;
    struct text path;
    struct problem lack; /* kept apart, so that a mistake further on still comes out */
    struct problem *problem;
};

static size_t name_length(const char *text)
{
    size_t length = 0;
    while (text[length] == '_' || isalnum((unsigned char)text[length]))
        length++;
    return isdigit((unsigned char)*text) ? 0 : length;
}

static void add_home(struct path_expansion *expansion, const char *user)
{
    const char *home = *user ? NULL : getenv("HOME");
    if (!home || !*home) {
        const struct passwd *account = *user ? getpwnam(user) : getpwuid(getuid());
        home = account ? account->pw_dir : "";
    }
    if (!*home)
        problem_set(&expansion->lack, STATUS_SKIPPED, "~%.100s has no home folder", user);
    text_add(&expansion->path, home);
}

static void expand_tilde(struct path_expansion *expansion, bool used)
{
    size_t length = strcspn(++expansion->next, "/}$");
    if (used)
        add_home(expansion, intern_format("%.*s", (int)length, expansion->next));
    expansion->next += length;
}

static int expand_text(struct path_expansion *expansion, int depth, bool used);

/* `used` is false in a default that is not needed, which is only checked. */
static int expand_variable(struct path_expansion *expansion, int depth, bool used)
{
    bool braced = expansion->next[1] == '{';
    const char *start = expansion->next + 1 + braced;
    size_t length = name_length(start);
    const char *name = intern_format("%.*s", (int)length, start);
    const char *value = getenv(name);
    bool set = value && *value, has_default = braced && starts_with(start + length, ":-");
    if (used && set)
        text_add(&expansion->path, value);
    else if (used && !has_default)
        problem_set(&expansion->lack, STATUS_SKIPPED, "$%.100s is %s", name,
                    value ? "empty" : "not set");
    expansion->next = start + length + (has_default ? 2 : 0);
    if (has_default && expand_text(expansion, depth + 1, used && !set))
        return -1;
    if (braced && (!length || *expansion->next != '}'))
        return FAIL(expansion->problem,
                    "'$%.100s' is not one of $NAME, ${NAME} and ${NAME:-default}. Write $$ for a "
                    "dollar sign",
                    start - 1);
    expansion->next += braced;
    return 0;
}

static int expand_text(struct path_expansion *expansion, int depth, bool used)
{
    if (depth > DEEPEST_DEFAULT)
        return FAIL(expansion->problem, "defaults nest deeper than the limit of %d",
                    DEEPEST_DEFAULT);
    if (*expansion->next == '~')
        expand_tilde(expansion, used);
    while (*expansion->next && !(depth && *expansion->next == '}')) {
        const char *next = expansion->next;
        if (next[0] == '$' && (next[1] == '{' || name_length(next + 1))) {
            if (expand_variable(expansion, depth, used))
                return -1;
        } else {
            text_add_bytes(&expansion->path, next, used);
            expansion->next += 1 + starts_with(next, "$$");
        }
        if (expansion->path.length >= PATH_MAX)
            return FAIL(expansion->problem, "the path is longer than %d bytes", PATH_MAX - 1);
    }
    return 0;
}

/* ".." stays, because it means something else behind a symbolic link. */
static void add_components(struct text *absolute, const char *path)
{
    struct strings components = {0};
    strings_split(&components, path, '/');
    for (size_t i = 0; i < components.count; i++)
        if (*components.items[i] && !equal(components.items[i], "."))
            text_printf(absolute, "/%s", components.items[i]);
    strings_free(&components);
}

static int make_absolute(const char *path, const char **absolute, struct problem *problem)
{
    char folder[PATH_MAX] = "";
    if (*path != '/' && !getcwd(folder, sizeof folder))
        return FAIL(problem, "cannot find the current folder: %s", strerror(errno));
    struct text joined = {0};
    add_components(&joined, folder);
    add_components(&joined, path);
    *absolute = joined.length ? intern_text(&joined) : intern("/");
    if (strlen(*absolute) >= PATH_MAX)
        return FAIL(problem, "the path is longer than %d bytes", PATH_MAX - 1);
    return 0;
}

bool path_is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

static int locate(const char *path, const char *beside, bool beside_first, const char **absolute,
                  struct problem *problem)
{
    if (!*path)
        return FAIL(problem, "the path is empty");
    const char *other = beside && *path != '/' ? intern_format("%s/%s", beside, path) : path;
    bool found_beside = path_is_file(other) && (beside_first || !path_is_file(path));
    return make_absolute(found_beside ? other : path, absolute, problem);
}

int path_find(const char *written, const char *beside, bool beside_first, const char **path,
              struct problem *problem)
{
    struct path_expansion expansion = {.next = written, .problem = problem};
    int result = expand_text(&expansion, 0, true);
    if (result == 0 && expansion.lack.status != STATUS_OK)
        result = FAIL_AS(problem, STATUS_SKIPPED, "%s", expansion.lack.text);
    if (result == 0)
        result = locate(text_string(&expansion.path), beside, beside_first, path, problem);
    text_free(&expansion.path);
    return result;
}

const char *path_escaped(const char *path)
{
    struct text written = {0};
    for (; *path; path++)
        text_printf(&written, *path == '$' ? "$%c" : "%c", *path);
    return intern_text(&written);
}

const char *path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? intern_format("%.*s", (int)(slash - path), path) : NULL;
}

const char *path_base_name(const char *path)
{
    const char *file = basename(path), *dot = strrchr(file, '.');
    return intern_format("%.*s", dot ? (int)(dot - file) : INT_MAX, file);
}
