#include "bench/case/system/secrets.h"

#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define MASK_START "(hidden"
#define MASK MASK_START ")"

enum { SHORTEST_TELLING_VALUE = 8 }; /* a shorter one turns up in other text by chance */

static struct strings hidden, masks; /* NAME=value, and NAME=(hidden) at the same place */

static bool ends_in(const char *word, size_t length, const char *const *endings)
{
    for (; *endings; endings++)
        if (length >= strlen(*endings) &&
            strncasecmp(word + length - strlen(*endings), *endings, strlen(*endings)) == 0)
            return true;
    return false;
}

bool is_secret_name(const char *name)
{
    static const char *const telling[] = {
        "SECRET", "SECRETS",    "PASSWORD",    "PASSWD", "PASSPHRASE", "TOKEN",
        "COOKIE", "CREDENTIAL", "CREDENTIALS", "APIKEY", "ACCESSKEY",  "SECRETKEY",
        "JWT",    "_KEY",       "-KEY",        "_AUTH",  NULL};
    static const char *const telling_last[] = {"_PASS", "_PWD", NULL};
    static const char *const places[] = {"FILE", "PATH", "DIR", NULL};
    size_t length = strcspn(name, "=");
    for (size_t end = 1; end <= length; end++)
        if (!isalpha((unsigned char)name[end]) && ends_in(name, end, telling))
            return !ends_in(name, length, places);
    return ends_in(name, length, telling_last);
}

bool is_secret_mask(const char *value)
{
    return starts_with(value, MASK_START) && value[strlen(value) - 1] == ')';
}

/* The password of scheme://user:password@host, or NULL. */
static const char *url_password(const char *url, size_t *length)
{
    const char *user = url + strlen("://"), *colon = user + strcspn(user, ":/@ \n");
    *length = *colon == ':' ? strcspn(colon + 1, "/@ \n") : 0;
    return *length && colon[1 + *length] == '@' ? colon + 1 : NULL;
}

const char *secret_hide(const char *word)
{
    size_t name = strcspn(word, "="), rivals = 0;
    if (!word[name] || !word[name + 1] || is_secret_mask(word + name + 1) ||
        (!is_secret_name(word) && secrets_mask(word) == word))
        return intern(word);
    for (size_t i = 0; i < hidden.count; i++) {
        if (equal(hidden.items[i], word))
            return intern(masks.items[i]);
        rivals += strncmp(hidden.items[i], word, name + 1) == 0;
    }
    strings_add(&hidden, word);
    strings_printf(&masks, rivals ? "%.*s=" MASK_START "-%zu)" : "%.*s=" MASK, (int)name, word,
                   rivals + 1);
    return intern(masks.items[masks.count - 1]);
}

const char *secret_reveal(const char *word, struct problem *problem)
{
    int name = (int)strcspn(word, "=");
    if (!word[name] || !is_secret_mask(word + name + 1))
        return word;
    for (size_t i = 0; i < masks.count; i++)
        if (equal(masks.items[i], word))
            return intern(hidden.items[i]);
    const char *variable = secret_variable(word), *value = getenv(variable);
    if (value)
        return intern_format("%.*s=%s", name, word, value);
    problem_set(problem, STATUS_ERROR,
                "the value of %.*s is a secret, so bench did not store it: export it as %s", name,
                word, variable);
    return NULL;
}

const char *secret_variable(const char *word)
{
    const char *name = word + strspn(word, "-"), *mask = strchr(word, '='),
               *number = strchr(mask, '-');
    char *variable =
        number ? xformat("%.*s_%d", (int)(mask - name), name, (int)strtol(number + 1, NULL, 10))
               : xformat("%.*s", (int)(mask - name), name);
    for (char *c = variable; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '_';
    const char *kept = intern(variable);
    free(variable);
    return kept;
}

static size_t known_value_at(const char *text)
{
    static struct strings inherited;
    static bool looked;
    for (char **entry = environ; !looked && *entry; entry++)
        if (is_secret_name(*entry))
            strings_add(&inherited, *entry);
    looked = true;
    for (size_t i = 0; i < inherited.count + hidden.count; i++) {
        const char *value =
            strchr(i < hidden.count ? hidden.items[i] : inherited.items[i - hidden.count], '=');
        if (value && value[1] == *text && strlen(value + 1) >= SHORTEST_TELLING_VALUE &&
            starts_with(text, value + 1))
            return strlen(value + 1);
    }
    return 0;
}

/* The value that `sign`, an = or a YAML colon, gives to a secret's name, or NULL. */
static const char *named_value(const char *text, const char *sign, size_t *length)
{
    const char *name = sign, *value = sign + 1 + (*sign == ':');
    while (name > text && (isalnum((unsigned char)name[-1]) || strchr("_-", name[-1])))
        name--;
    char *copy = xformat("%.*s", (int)(sign - name), name);
    bool secret =
        is_secret_name(copy) && (*sign == '=' || !strpbrk(copy, "abcdefghijklmnopqrstuvwxyz"));
    free(copy);
    const char *quote = *value == '"' ? "\"" : *value == '\'' ? "'" : "";
    value += strlen(quote);
    /* A word that is one assignment may have anything in its value. */
    *length = strcspn(value, *quote ? quote : name == text ? "\n" : " \t\n'\";}");
    return secret && *length && !starts_with(value, MASK_START) ? value : NULL;
}

/* The value after an option such as --token at `at`, in a shell's line or a YAML list, or NULL. */
static const char *option_value_at(const char *text, const char *at, size_t *length)
{
    if (at > text && !strchr(" \t[,'\"=", at[-1]))
        return NULL;
    size_t name = strcspn(at, " \t\n,'\"="), gap = strspn(at + name, " \t,'\"");
    char *copy = xformat("%.*s", (int)name, at);
    bool secret = gap && is_secret_name(copy);
    free(copy);
    const char *value = at + name + gap;
    *length = strcspn(value, value[-1] == '"' ? "\"" : value[-1] == '\'' ? "'" : " \t\n,]'\";");
    return secret && *length && *value != '-' && !starts_with(value, MASK_START) ? value : NULL;
}

const char *secrets_mask(const char *text)
{
    struct text masked = {0};
    const char *copied = text;
    for (const char *at = text; *at; at++) {
        size_t length = known_value_at(at);
        const char *value = length                     ? at
                            : *at == '-'               ? option_value_at(text, at, &length)
                            : *at != '=' && *at != ':' ? NULL
                            : starts_with(at, "://")   ? url_password(at, &length)
                            : *at == '=' || starts_with(at, ": ") ? named_value(text, at, &length)
                                                                  : NULL;
        if (!value)
            continue;
        text_printf(&masked, "%.*s" MASK, (int)(value - copied), copied);
        copied = value + length;
        at = copied - 1;
    }
    if (copied == text)
        return text;
    text_add(&masked, copied);
    return intern_text(&masked);
}

/* As the word after --token is. */
static bool is_announced(const char *before, const char *word)
{
    return before && *before == '-' && !strchr(before, '=') && is_secret_name(before) &&
           *word != '-';
}

static const char *mask_after(const char *before, const char *word)
{
    return is_announced(before, word) ? MASK : secrets_mask(word);
}

int secrets_convert_words(const struct strings *words, bool hide, struct strings *converted,
                          struct problem *problem)
{
    for (size_t i = 0; words && i < words->count; i++) {
        const char *before = i ? words->items[i - 1] : NULL, *word = words->items[i];
        bool joined = is_announced(before, word);
        word = joined ? intern_format("%s=%s", before, word) : word;
        const char *plain = secret_reveal(word, problem);
        if (!plain)
            return -1;
        strings_add(converted,
                    (hide ? secret_hide(word) : plain) + (joined ? strlen(before) + 1 : 0));
    }
    return 0;
}

void secrets_mask_words(const struct strings *words, struct strings *masked)
{
    for (size_t i = 0; i < words->count; i++)
        strings_add(masked, mask_after(i ? words->items[i - 1] : NULL, words->items[i]));
}

const char *secrets_mask_command(const struct strings *command)
{
    struct strings words = {0};
    struct text line = {0};
    secrets_mask_words(command, &words);
    for (size_t i = 0; i < words.count; i++) {
        text_separate(&line, " ");
        text_add_shell_word(&line, words.items[i]);
    }
    strings_free(&words);
    return intern_text(&line);
}

static void mask_tree(struct node *node, bool variables)
{
    variables |= node->key && (equal(node->key, "environment") || equal(node->key, "env") ||
                               equal(node->key, "mca"));
    for (size_t i = 0; i < node->count; i++) {
        struct node *child = node->children[i];
        mask_tree(child, variables);
        if (child->kind != NODE_SCALAR)
            continue;
        char *plain = child->text;
        const char *before = i && !child->key ? node->children[i - 1]->text : NULL;
        bool named = variables && child->key && is_secret_name(child->key);
        child->text = xstrdup(named && !is_secret_mask(plain) ? MASK : mask_after(before, plain));
        free(plain);
    }
}

void secrets_mask_manifest(struct node *manifest)
{
    mask_tree(manifest, false);
}
