/* Writes a tree as YAML. */
#include "bench/yaml/document.h"

#include "bench/yaml/syntax.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

/* YAML cannot hold bytes that are not UTF-8, such as an environment variable may have. */
static char *with_valid_characters(const char *text)
{
    struct text valid = {0};
    while (*text) {
        size_t length = utf8_length(text);
        if (length)
            text_add_bytes(&valid, text, length);
        else
            text_add(&valid, "\xEF\xBF\xBD");
        text += length ? length : 1;
    }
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
