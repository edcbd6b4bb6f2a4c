#include "bench/case/config/launcher.h"

#include "kernels/base/choice.h"
#include "kernels/base/map.h"

#include <ctype.h>
#include <string.h>

static int scan_word(const char **next, struct text *word, struct problem *problem)
{
    char quote = 0;
    const char *at = *next;
    for (; *at && (quote || !isspace((unsigned char)*at)); at++) {
        if (quote ? *at == quote : *at == '\'' || *at == '"') {
            quote = (char)(quote ? 0 : *at);
            continue;
        }
        if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\", at[1]))))
            at++;
        text_add_bytes(word, at, 1);
    }
    *next = at;
    return quote ? FAIL(problem, "the quote %c is not closed", quote) : 0;
}

static int split_words(const char *text, struct strings *words, struct problem *problem)
{
    struct text word = {0};
    int result = 0;
    while (result == 0 && *(text += strspn(text, " \t\n\v\f\r"))) {
        text_clear(&word);
        result = scan_word(&text, &word, problem);
        strings_add(words, text_string(&word));
    }
    text_free(&word);
    return result;
}

/* To YAML, {ranks} without quotes is a mapping with one key and no value. */
static bool is_bare_placeholder(const struct node *node)
{
    return node->kind == NODE_MAP && node->count == 1 && node_is_blank(node->children[0]);
}

static int add_word(const struct node *item, struct strings *words, struct problem *problem)
{
    if (is_bare_placeholder(item))
        strings_printf(words, "{%s}", item->children[0]->key);
    else if (item->kind != NODE_SCALAR || node_is_blank(item))
        return FAIL(problem, "expected a word, found %s", node_kind_name(item));
    else
        strings_add(words, item->text);
    return 0;
}

int launcher_read_words(const struct node *node, struct strings *words, struct problem *problem)
{
    if (node->kind == NODE_SCALAR)
        return split_words(node->text, words, problem);
    if (node->kind == NODE_MAP)
        return add_word(node, words, problem);
    for (size_t i = 0; i < node->count; i++)
        if (add_word(node->children[i], words, problem))
            return -1;
    return 0;
}

static int check_placeholder(const char *placeholder, struct problem *problem)
{
    static const char *const names[] = {
        "{ranks}", "{nodes}", "{ranks_per_node}", "{hosts}", "{bind}", "{command}", NULL};
    int index = choose("placeholder", placeholder, names, problem);
    if (index < 0)
        return -1;
    if (!equal(placeholder, names[index]))
        return FAIL(problem, "unknown placeholder '%s'; did you mean '%s'?", placeholder,
                    names[index]);
    if (equal(placeholder, "{command}"))
        return FAIL(problem, "{command} must be a word of its own");
    return 0;
}

static int check_placeholders(const char *word, struct problem *problem)
{
    int result = 0;
    for (const char *open = strchr(word, '{'); open && !result; open = strchr(open + 1, '{')) {
        int length = 1;
        while (isalnum((unsigned char)open[length]) || open[length] == '_' || open[length] == '-')
            length++;
        if (length == 1 || open[length] != '}')
            continue;
        result = check_placeholder(intern_format("%.*s", length + 1, open), problem);
    }
    return result;
}

static int check_template(const struct strings *words, struct problem *problem)
{
    size_t commands = 0;
    for (size_t i = 0; i < words->count; i++) {
        if (equal(words->items[i], "{command}"))
            commands++;
        else if (check_placeholders(words->items[i], problem))
            return -1;
    }
    if (commands != 1)
        return FAIL(problem, "a template needs the word {command} once, as in 'mpiexec -n {ranks} "
                             "{command}'. Options for srun or mpirun go in launcher_args");
    return *words->items[0] ? 0 : FAIL(problem, "the template's first word is empty");
}

int launcher_read(const struct node *node, struct strings *words, struct problem *problem)
{
    static const char *const names[] = {"auto", "srun", "mpirun", NULL};
    if (launcher_read_words(node, words, problem))
        return -1;
    if (words->count != 1 || strchr(words->items[0], '{'))
        return check_template(words, problem);
    struct problem unknown = {0};
    int index = choose("launcher", words->items[0], names, &unknown);
    if (index < 0)
        return FAIL(problem, "%s, or a template such as 'mpiexec -n {ranks} {command}'",
                    unknown.text);
    strings_free(words);
    strings_add(words, names[index]);
    return 0;
}
