#include "bench/cli/shipped.h"

#include "bench/system/install.h"
#include "kernels/base/checked.h"
#include "kernels/base/choice.h"
#include "kernels/base/files.h"
#include "kernels/base/memory.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *path_of(const char *name)
{
    return xformat("%s/configs/%s", install_data_folder(), name);
}

static void list_names(struct strings *names)
{
    char *folder = path_of("");
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (equal(strchrnul(entry->d_name, '.'), ".yaml"))
            strings_add(names, entry->d_name);
    if (listing)
        closedir(listing);
    strings_sort(names);
    free(folder);
}

void shipped_print(FILE *out)
{
    struct strings names = {0};
    list_names(&names);
    fputs("\nShipped configs:\n", out);
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_of(names.items[i]);
        struct text contents = {0};
        read_file(path, (size_t)MIB, &contents, &(struct problem){0});
        const char *comment = starts_with(text_string(&contents), "# ") ? contents.data + 2 : "";
        fprintf(out, "  %-24s %.*s\n", names.items[i], (int)strcspn(comment, "\n"), comment);
        text_free(&contents);
        free(path);
    }
    strings_free(&names);
}

static char *find_shipped(const char *given, struct problem *problem)
{
    struct strings names = {0};
    list_names(&names);
    char *name = xformat("%s%s", given, strchr(given, '.') ? "" : ".yaml"), *path = NULL;
    int index = names.count
                    ? choose("shipped config", name, (const char *const *)names.items, problem)
                    : FAIL(problem, "no configs are installed in %s", install_data_folder());
    if (index >= 0)
        path = path_of(names.items[index]);
    else
        problem_prefix(problem, "there is no file %s here, and ", given);
    free(name);
    strings_free(&names);
    return path;
}

int shipped_load(const struct arguments *arguments, struct config *config, struct problem *problem)
{
    const char *given = option_value(arguments, "config");
    const struct strings *overrides = option_values(arguments, "set");
    if (!given || strchr(given, '/') || access(given, F_OK) == 0)
        return config_load(given, overrides, config, problem);
    char *path = find_shipped(given, problem);
    int result = path ? config_load(path, overrides, config, problem) : -1;
    free(path);
    return result;
}
