#include "bench/case/yaml/document.h"

#include "kernels/base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

struct node *node_new(enum node_kind kind)
{
    struct node *node = xcalloc(1, sizeof *node);
    node->kind = kind;
    node->text = kind == NODE_SCALAR ? xstrdup("") : NULL;
    return node;
}

struct node *node_scalar(const char *text)
{
    struct node *node = xcalloc(1, sizeof *node);
    *node = (struct node){.kind = NODE_SCALAR, .text = xstrdup(text), .quoted = !*text};
    return node;
}

void node_free(struct node *node)
{
    if (!node)
        return;
    for (size_t i = 0; i < node->count; i++)
        node_free(node->children[i]);
    free(node->children);
    free(node->key);
    free(node->text);
    free(node);
}

struct node *node_copy(const struct node *node)
{
    struct node *copy = xcalloc(1, sizeof *copy);
    *copy = *node;
    copy->key = NULL;
    copy->text = node->text ? xstrdup(node->text) : NULL;
    copy->children = NULL;
    copy->count = 0;
    for (size_t i = 0; i < node->count; i++)
        node_add(copy, node->children[i]->key, node_copy(node->children[i]));
    return copy;
}

static struct node **slot_of(const struct node *map, const char *key)
{
    for (size_t i = 0; map && map->kind == NODE_MAP && i < map->count; i++)
        if (equal(map->children[i]->key, key))
            return &map->children[i];
    return NULL;
}

struct node *node_find(const struct node *map, const char *key)
{
    struct node **slot = slot_of(map, key);
    return slot ? *slot : NULL;
}

const char *node_text(const struct node *map, const char *key)
{
    const struct node *node = node_find(map, key);
    return node && node->kind == NODE_SCALAR ? node->text : NULL;
}

static void set_key(struct node *node, const char *key)
{
    char *copy = key ? xstrdup(key) : NULL;
    free(node->key);
    node->key = copy;
}

struct node *node_add(struct node *map, const char *key, struct node *child)
{
    set_key(child, key);
    *APPEND(map->children, map->count) = child;
    return child;
}

struct node *node_put(struct node *map, const char *key, struct node *child)
{
    struct node **slot = slot_of(map, key);
    if (!slot)
        return node_add(map, key, child);
    set_key(child, key);
    node_free(*slot);
    *slot = child;
    return child;
}

struct node *node_section(struct node *map, const char *key)
{
    struct node *found = node_find(map, key);
    return found && found->kind == NODE_MAP ? found : node_put(map, key, node_new(NODE_MAP));
}

struct node *node_append(struct node *list, struct node *child)
{
    return node_add(list, NULL, child);
}

int node_blame(const struct node *node, const char *key, struct problem *problem)
{
    if (key)
        problem_prefix(problem, "%.100s: ", key);
    if (node->origin && node->line)
        problem_prefix(problem, "%s:%d: ", node->origin, node->line);
    else if (node->origin)
        problem_prefix(problem, "%s: ", node->origin);
    return -1;
}

bool node_is_blank(const struct node *node)
{
    return node->kind == NODE_SCALAR && !*node->text && !node->quoted;
}

const char *node_kind_name(const struct node *node)
{
    static const char *const names[] = {
        [NODE_SCALAR] = "a value", [NODE_LIST] = "a list", [NODE_MAP] = "a mapping"};
    return node_is_blank(node) ? "nothing" : names[node->kind];
}

/* Whether every YAML 1.1 and 1.2 reader gives this back as it is, or as the integer or flag that
 * prints the same. libyaml itself quotes what would break the syntax. */
static bool needs_no_quotes(const char *text)
{
    static const char *const keywords[] = {"y",   "n",    "yes",  "no",   "on",
                                           "off", "null", "true", "false"};
    if (equal(text, "0") || equal(text, "true") || equal(text, "false"))
        return true;
    if (*text >= '1' && *text <= '9')
        return !text[strspn(text, "0123456789x")] && (strchr(text, 'x') || strlen(text) < 16);
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strcasecmp(text, keywords[i]) == 0)
            return false;
    for (const char *next = text; *next; next++)
        if (*next < ' ' || *next > '~')
            return false;
    return isalpha((unsigned char)*text) || *text == '/' || starts_with(text, "--");
}

/* libyaml refuses only ill-formed events, or fails for want of memory. */
static void require(int succeeded)
{
    if (!succeeded) {
        fputs("bench: out of memory while writing YAML\n", stderr);
        _Exit(1);
    }
}

/* Asks libyaml's reader, which also objects to the control characters that the emitter escapes. */
static bool is_character(const char *bytes, size_t length)
{
    yaml_parser_t parser;
    yaml_token_t token;
    require(yaml_parser_initialize(&parser));
    yaml_parser_set_input_string(&parser, (const unsigned char *)bytes, length);
    yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);
    bool valid = yaml_parser_scan(&parser, &token) || starts_with(parser.problem, "control");
    yaml_parser_delete(&parser);
    return valid;
}

size_t utf8_span(const char *text)
{
    size_t valid = 0;
    for (size_t length = 1; length <= 4 && text[valid + length - 1]; length++) {
        if (isascii(text[valid]) || is_character(text + valid, length)) {
            valid += length;
            length = 0;
        }
    }
    return valid;
}

/* YAML cannot hold bytes that are not UTF-8, such as an environment variable may have. */
static char *with_valid_characters(const char *text)
{
    struct text valid = {0};
    for (size_t length; text[length = utf8_span(text)]; text += length + 1)
        text_printf(&valid, "%.*s\xEF\xBF\xBD", (int)length, text);
    text_add(&valid, text);
    return text_take(&valid);
}

static void emit_scalar(yaml_emitter_t *emitter, const char *text)
{
    char *valid = with_valid_characters(text);
    yaml_scalar_style_t style =
        needs_no_quotes(valid) ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    yaml_event_t event;
    require(
        yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)valid, -1, 1, 1, style) &&
        yaml_emitter_emit(emitter, &event));
    free(valid);
}

static void emit_node(yaml_emitter_t *emitter, const struct node *node);

static void emit_list(yaml_emitter_t *emitter, const struct node *list)
{
    yaml_sequence_style_t style = YAML_FLOW_SEQUENCE_STYLE;
    for (size_t i = 0; i < list->count; i++)
        if (list->children[i]->kind != NODE_SCALAR)
            style = YAML_BLOCK_SEQUENCE_STYLE;
    yaml_event_t event;
    require(yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, style) &&
            yaml_emitter_emit(emitter, &event));
    for (size_t i = 0; i < list->count; i++)
        emit_node(emitter, list->children[i]);
    require(yaml_sequence_end_event_initialize(&event) && yaml_emitter_emit(emitter, &event));
}

static void emit_map(yaml_emitter_t *emitter, const struct node *map)
{
    yaml_event_t event;
    require(yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_MAPPING_STYLE) &&
            yaml_emitter_emit(emitter, &event));
    for (size_t i = 0; i < map->count; i++) {
        emit_scalar(emitter, map->children[i]->key);
        emit_node(emitter, map->children[i]);
    }
    require(yaml_mapping_end_event_initialize(&event) && yaml_emitter_emit(emitter, &event));
}

static void emit_node(yaml_emitter_t *emitter, const struct node *node)
{
    if (node->kind == NODE_SCALAR)
        emit_scalar(emitter, node->text);
    else if (node->kind == NODE_LIST)
        emit_list(emitter, node);
    else
        emit_map(emitter, node);
}

static int add_output(void *yaml, unsigned char *bytes, size_t length)
{
    text_add_bytes(yaml, (const char *)bytes, length);
    return 1;
}

void document_write(const struct node *root, struct text *yaml)
{
    yaml_emitter_t emitter;
    yaml_event_t event;
    require(yaml_emitter_initialize(&emitter));
    yaml_emitter_set_output(&emitter, add_output, yaml);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    require(yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
            yaml_emitter_emit(&emitter, &event));
    require(yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1) &&
            yaml_emitter_emit(&emitter, &event));
    emit_node(&emitter, root);
    require(yaml_document_end_event_initialize(&event, 1) && yaml_emitter_emit(&emitter, &event));
    require(yaml_stream_end_event_initialize(&event) && yaml_emitter_emit(&emitter, &event));
    yaml_emitter_delete(&emitter);
}
