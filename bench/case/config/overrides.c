#include "bench/case/config/overrides.h"

#include "bench/case/config/axis_values.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_QUOTATION = 120 };

/* KEY=VALUE, or KEY.ENTRY=VALUE. */
struct override {
    const char *origin;
    char *key, *entry, *value;
    int id; /* of the parameter, or -1 */
};

static struct node *mark(struct node *node, const char *origin)
{
    node->origin = origin;
    node->line = 0;
    for (size_t i = 0; i < node->count; i++)
        mark(node->children[i], origin);
    return node;
}

static struct node *plain_scalar(const char *text)
{
    struct node *node = node_scalar(text);
    node->quoted = false;
    return node;
}

static bool is_number(const char *text, size_t length)
{
    return length && strspn(text, "0123456789 ") >= length;
}

/* Whether the comma between `value` and `rest` lies inside one value. */
static bool continues(enum param_id id, const char *value, const char *rest)
{
    const char *file = value_file_start(id, value);
    if (file)
        return !strchr(file, ':');
    return id == PARAM_FILTER && strncasecmp(value, "plugin:", strlen("plugin:")) == 0 &&
           is_number(rest, strcspn(rest, ","));
}

static struct node *split_values(enum param_id id, const char *text)
{
    struct node *list = node_new(NODE_LIST);
    struct text value = {0};
    for (bool more = true; more;) {
        size_t length = strcspn(text, ",");
        text_add_bytes(&value, text, length);
        more = text[length];
        text += length + more;
        if (more && continues(id, value.data + strspn(value.data, " "), text)) {
            text_add(&value, ",");
        } else {
            node_append(list, plain_scalar(trim(value.data)));
            text_clear(&value);
        }
    }
    text_free(&value);
    return list;
}

/* MCA and environment values are often lists in their own right, such as self,tcp. Among hints
 * only cb_config_list is, and it has colons. */
static bool commas_separate(const struct override *assignment)
{
    if (assignment->id < 0)
        return false;
    if (!(params[assignment->id].flags & PARAM_MAPPING))
        return true;
    return assignment->id == PARAM_HINTS && assignment->entry && !strchr(assignment->value, ':');
}

/* As in mca.io_ompio_num_aggregators=2,4 and hints=a=1,b=2. */
static int check_commas(const struct override *assignment, struct problem *problem)
{
    const char *value = assignment->value, *comma = strchr(value, ',');
    if (assignment->id < 0 || !comma)
        return 0;
    if (assignment->entry && !value[strspn(value, "0123456789, ")])
        return FAIL(problem,
                    "the comma is ambiguous: write [%.100s] for several cases, or "
                    "'\"%.100s\"' for one value",
                    value, value);
    for (; !assignment->entry && comma; comma = strchr(comma + 1, ',')) {
        size_t length = strcspn(comma + 1, ",;=");
        if (comma[1 + length] == '=' || is_number(comma + 1, length))
            return FAIL(problem, "the comma is ambiguous: separate entries with ';', or write "
                                 "mappings as in [{key: 1}, {key: \"1,2\"}]");
    }
    return 0;
}

static int read_value(const struct override *assignment, struct node **node,
                      struct problem *problem)
{
    const char *value = assignment->value;
    /* A launcher's words have their own braces and quotes. */
    const char *yaml_openers = starts_with(assignment->key, "launcher") ? "[" : "[{\"'";
    if (*value && strchr(yaml_openers, *value))
        return document_parse("the value", value, strlen(value), node, problem);
    if (commas_separate(assignment))
        *node = split_values((enum param_id)assignment->id, value);
    else if (check_commas(assignment, problem))
        return -1;
    else
        *node = plain_scalar(value);
    return 0;
}

static void set_target(const struct override *assignment, struct node *value, struct node *root)
{
    struct node *targets = node_find(root, "targets");
    if (!targets || targets->kind != NODE_MAP)
        targets = node_put(root, "targets", mark(node_new(NODE_MAP), assignment->origin));
    node_put(targets, assignment->entry, value);
}

static void set_entry(const struct override *assignment, struct node *value,
                      struct overrides *overrides)
{
    struct node **entries = &overrides->entries[assignment->id];
    if (!*entries)
        *entries = node_new(NODE_MAP);
    struct node *mappings = node_put(*entries, assignment->entry, node_new(NODE_LIST));
    bool several = value->kind == NODE_LIST;
    for (size_t i = 0; i < (several ? value->count : 1); i++)
        node_add(node_append(mappings, node_new(NODE_MAP)), assignment->entry,
                 node_copy(several ? value->children[i] : value));
    mark(mappings, assignment->origin);
    node_free(value);
}

static void set_axis(int id, struct node *value, struct overrides *overrides)
{
    node_free(overrides->axes[id]);
    node_free(overrides->entries[id]);
    overrides->axes[id] = value;
    overrides->entries[id] = NULL;
}

/* Cuts `word` up in place. */
static int parse_assignment(char *word, struct override *assignment, struct problem *problem)
{
    char *sign = strchr(word, '=');
    if (!sign)
        return FAIL(problem, "expected KEY=VALUE, such as ranks=2,4");
    *sign = '\0';
    assignment->value = trim(sign + 1);
    char *key = trim(word);
    key += starts_with(key, "matrix.") ? strlen("matrix.") : 0;
    char *dot = strchr(key, '.');
    if (dot) {
        *dot = '\0';
        assignment->entry = dot + 1;
    }
    assignment->key = key;
    assignment->id = param_find(key);
    if (key_check(key, KEY_ANYWHERE, problem))
        return -1;
    bool mapping = assignment->id >= 0 && params[assignment->id].flags & PARAM_MAPPING;
    if (dot && !mapping && !equal(key, "targets"))
        return FAIL(problem, "'%s' has no entries. Those that do: targets, hints, mca, env", key);
    return 0;
}

static int apply(char *word, const char *origin, struct node *root, struct overrides *overrides,
                 struct problem *problem)
{
    struct override assignment = {.origin = origin};
    struct node *value;
    if (parse_assignment(word, &assignment, problem) || read_value(&assignment, &value, problem))
        return -1;
    mark(value, origin);
    if (assignment.id >= 0 && assignment.entry)
        set_entry(&assignment, value, overrides);
    else if (assignment.id >= 0)
        set_axis(assignment.id, value, overrides);
    else if (assignment.entry)
        set_target(&assignment, value, root);
    else
        node_put(root, assignment.key, value);
    return 0;
}

int overrides_add(const char *word, struct node *root, struct overrides *overrides,
                  struct problem *problem)
{
    int quoted = (int)utf8_span(intern_format("%.*s", LONGEST_QUOTATION, word));
    if (word[utf8_span(word)])
        return FAIL(problem, "--set %.*s...: the text is not valid UTF-8", quoted, word);
    const char *origin = intern_format("--set %.*s%s", quoted, word, word[quoted] ? "..." : "");
    char *copy = xstrdup(word);
    int result = apply(copy, origin, root, overrides, problem);
    if (result)
        problem_prefix(problem, "%s: ", origin);
    free(copy);
    return result;
}

void overrides_free(struct overrides *overrides)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        set_axis(id, NULL, overrides);
}
