#include "bench/cli/shipped.h"

#include "bench/case/system/install.h"
#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

/* That of the comment with which a file starts, on one line. */
static const char *first_sentence(const char *contents)
{
    struct text sentence = {0};
    for (const char *at = contents + 1; *contents == '#' && *at; at++) {
        if (*at == '\n' && *++at != '#')
            break;
        text_add_bytes(&sentence, at, at[-1] != '\n');
        if (strchr(".?", *at) && isspace((unsigned char)at[1]))
            break;
    }
    return intern_text(&sentence);
}

static void print_list(const char *title, const char *folder, FILE *out)
{
    struct strings names = {0};
    install_list(folder, &names);
    fprintf(out, "\n%s:\n", title);
    for (size_t i = 0; i < names.count; i++) {
        const char *path = intern_format("%s/%s/%s", install_data_folder(), folder, names.items[i]);
        struct text contents = {0};
        read_file(path, (size_t)MIB, &contents, &(struct problem){0});
        fprintf(out, "  %-24s%s\n", names.items[i], first_sentence(text_string(&contents)));
        text_free(&contents);
    }
    strings_free(&names);
}

void shipped_print(FILE *out)
{
    print_list("Shipped workloads", "configs/workloads", out);
    print_list("Shipped configs", "configs", out);
}

int shipped_load(const struct arguments *arguments, struct config *config, struct problem *problem)
{
    const char *given = option_value(arguments, "config");
    const struct strings *overrides = option_values(arguments, "set");
    if (given && !strchr(given, '/') && access(given, F_OK) &&
        install_find("configs", "config", given, &given, problem))
        return -1;
    return config_load(given, overrides, config, problem);
}
