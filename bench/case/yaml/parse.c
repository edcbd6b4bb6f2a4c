/* Builds the tree from libyaml's events, expanding aliases and merge keys within limits. Errors are
 * put in the terms of someone who edits the file. */
#include "bench/case/yaml/document.h"

#include "kernels/base/checked.h"
#include "kernels/base/files.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#define LARGEST_DOCUMENT (256 * MIB)

struct yaml_reader {
    const char *origin, *bytes;
    size_t length;
    yaml_parser_t parser;
    yaml_event_t event; /* the latest */
    int line;           /* of the event */
    struct problem *problem;
    struct map anchor_indexes;
    const struct node **anchors; /* NULL while the anchored node is being read */
    size_t anchor_count;
    struct node *retired; /* keys and merged mappings, at which anchors may still point */
    int64_t copies, copied_bytes;
};

static size_t line_at_offset(const struct yaml_reader *reader, size_t offset)
{
    size_t line = 1;
    for (size_t at = 0; at < offset && at < reader->length; at++)
        line += reader->bytes[at] == '\n';
    return line;
}

/* Lines count from 0. Without its zero bytes, UTF-16 shows its ASCII signs as well. */
static bool line_has(const struct yaml_reader *reader, size_t wanted, const char *sign)
{
    struct text signs = {0};
    for (size_t at = 0, line = 0; at < reader->length && line <= wanted; at++) {
        text_add_bytes(&signs, &reader->bytes[at], line == wanted && reader->bytes[at]);
        line += reader->bytes[at] == '\n';
    }
    bool found = strstr(text_string(&signs), sign);
    text_free(&signs);
    return found;
}

static const char *advice_for_line(const struct yaml_reader *reader, size_t line)
{
    const char *no_break = reader->parser.encoding == YAML_UTF8_ENCODING ? "\xC2\xA0" : "\xA0";
    const struct {
        const char *sign, *advice;
    } causes[] = {
        {"\t", ". The line has a tab, and YAML is indented with spaces"},
        {no_break, ". The line has a no-break space (U+00A0): type a plain one"},
        {"```", ". Remove the ``` lines round the YAML"},
        {"${", ". Inside [ ] or { }, put ${VARIABLE} in quotes"},
        {"*x", ". Put a value that starts with * in quotes"},
        {"\\", ". Inside double quotes a backslash starts an escape: use single quotes"},
    };
    if (equal(reader->parser.problem, "could not find expected ':'") &&
        !line_has(reader, reader->parser.context_mark.line, no_break))
        return COLON_ADVICE;
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (line_has(reader, line, causes[i].sign))
            return causes[i].advice;
    if (line && line_has(reader, line - 1, no_break))
        return ". The line before has a no-break space (U+00A0): type a plain one";
    return "";
}

static int explain_bad_bytes(const struct yaml_reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    size_t line = line_at_offset(reader, parser->problem_offset);
    if (!starts_with(parser->problem, "control"))
        return FAIL(reader->problem,
                    "%s:%zu: the text is not valid UTF-8 or UTF-16 (%s): save it as UTF-8",
                    reader->origin, line, parser->problem);
    if (parser->problem_value == 0)
        return FAIL(reader->problem,
                    "%s:%zu: there is a NUL character: is this text in UTF-8 or UTF-16?",
                    reader->origin, line);
    return FAIL(reader->problem, "%s:%zu: the control character U+%04X is not allowed",
                reader->origin, line, (unsigned)parser->problem_value);
}

static int explain(const struct yaml_reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    if (!parser->problem)
        return FAIL(reader->problem, "%s: out of memory", reader->origin);
    if (parser->error == YAML_READER_ERROR)
        return explain_bad_bytes(reader);
    struct text context = {0};
    if (parser->context && parser->context_mark.index != parser->problem_mark.index)
        text_printf(&context, " %s from line %zu", parser->context, parser->context_mark.line + 1);
    problem_set(reader->problem, STATUS_ERROR, "%s:%zu: not valid YAML at column %zu: %s%s%s",
                reader->origin, parser->problem_mark.line + 1, parser->problem_mark.column + 1,
                parser->problem, text_string(&context),
                advice_for_line(reader, parser->problem_mark.line));
    text_free(&context);
    return -1;
}

static bool start_parser(const struct yaml_reader *reader, yaml_parser_t *parser)
{
    if (!yaml_parser_initialize(parser))
        return false;
    const char *bytes = reader->bytes;
    yaml_parser_set_input_string(parser, (const unsigned char *)bytes, reader->length);
    /* libyaml knows UTF-16 only by its byte order mark, and configs may come without one. */
    if (reader->length >= 4 && !*bytes != !bytes[1] && !*bytes == !bytes[2] &&
        !bytes[1] == !bytes[3])
        yaml_parser_set_encoding(parser, *bytes ? YAML_UTF16LE_ENCODING : YAML_UTF16BE_ENCODING);
    return true;
}

/* libyaml's parser takes quadratic time over %TAG lines, so its scanner looks for one first. That
 * in turn is quadratic in the depth of brackets, and stops where the reader will. */
static size_t line_of_tag_directive(const struct yaml_reader *reader)
{
    yaml_parser_t scanner;
    if (!memchr(reader->bytes, '%', reader->length) || !start_parser(reader, &scanner))
        return 0;
    size_t line = 0;
    yaml_token_t token;
    for (int depth = 0; !line && depth >= 0 && depth <= DOCUMENT_MAX_DEPTH;) {
        if (!yaml_parser_scan(&scanner, &token) || token.type == YAML_STREAM_END_TOKEN)
            break;
        yaml_token_type_t type = token.type;
        depth += type == YAML_FLOW_SEQUENCE_START_TOKEN || type == YAML_FLOW_MAPPING_START_TOKEN;
        depth -= type == YAML_FLOW_SEQUENCE_END_TOKEN || type == YAML_FLOW_MAPPING_END_TOKEN;
        if (type == YAML_TAG_DIRECTIVE_TOKEN)
            line = token.start_mark.line + 1;
        yaml_token_delete(&token);
    }
    yaml_parser_delete(&scanner);
    return line;
}

#define REFUSE(reader, ...) \
    (problem_set((reader)->problem, STATUS_ERROR, __VA_ARGS__), blame_event(reader), -1)

static void blame_event(const struct yaml_reader *reader)
{
    problem_prefix(reader->problem, "%s:%d: ", reader->origin, reader->line);
}

static int advance(struct yaml_reader *reader)
{
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event))
        return explain(reader);
    reader->line = (int)reader->event.start_mark.line + 1;
    return 0;
}

static int check_depth(struct yaml_reader *reader, int depth)
{
    if (depth > DOCUMENT_MAX_DEPTH)
        return REFUSE(reader, "nesting is deeper than the limit of %d levels", DOCUMENT_MAX_DEPTH);
    return 0;
}

static int charge_copy(struct yaml_reader *reader, const struct node *node, int depth)
{
    reader->copies++;
    reader->copied_bytes += node->text ? (int64_t)strlen(node->text) : 0;
    reader->copied_bytes += node->key ? (int64_t)strlen(node->key) : 0;
    if (reader->copies > DOCUMENT_MAX_COPIES ||
        reader->copied_bytes > DOCUMENT_MAX_COPIED_MIB * MIB)
        return REFUSE(reader, "aliases expand beyond the limit of %d values or %d MiB",
                      DOCUMENT_MAX_COPIES, DOCUMENT_MAX_COPIED_MIB);
    for (size_t i = 0; i < node->count; i++)
        if (charge_copy(reader, node->children[i], depth + 1))
            return -1;
    return check_depth(reader, depth);
}

static int read_alias(struct yaml_reader *reader, int depth, struct node **node)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    size_t index;
    if (!map_find(&reader->anchor_indexes, name, &index))
        return REFUSE(reader,
                      "no anchor &%.100s comes before this alias. Put a value that starts with * "
                      "in quotes",
                      name);
    if (!reader->anchors[index])
        return REFUSE(reader, "the alias *%.100s lies inside its own anchor", name);
    if (charge_copy(reader, reader->anchors[index], depth))
        return -1;
    *node = node_copy(reader->anchors[index]);
    (*node)->line = reader->line;
    return 0;
}

static int check_tag(struct yaml_reader *reader, const char *tag)
{
    static const char *const harmless[] = {
        "!", YAML_STR_TAG, YAML_INT_TAG, YAML_FLOAT_TAG, YAML_BOOL_TAG, YAML_SEQ_TAG, YAML_MAP_TAG,
    };
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (!tag || equal(tag, harmless[i]))
            return 0;
    return REFUSE(
        reader, "the tag '%.100s' is not supported. Put a value that starts with ! in quotes", tag);
}

static int read_node(struct yaml_reader *reader, int depth, struct node **node);

static int read_scalar(struct yaml_reader *reader, struct node *scalar)
{
    const yaml_event_t *event = &reader->event;
    const char *text = (const char *)event->data.scalar.value;
    if (strlen(text) != event->data.scalar.length)
        return REFUSE(reader, "a value contains a NUL character");
    free(scalar->text);
    scalar->text = xstrdup(text);
    scalar->quoted = event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    return 0;
}

static int read_list(struct yaml_reader *reader, int depth, struct node *list)
{
    while (advance(reader) == 0) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        struct node *item;
        if (read_node(reader, depth + 1, &item))
            return -1;
        node_append(list, item);
    }
    return -1;
}

/* A mapping's own keys win over merged ones, and earlier sources over later ones. */
static int merge(struct yaml_reader *reader, const struct node *source, int depth, struct node *map,
                 struct map *keys)
{
    if (source->kind != NODE_MAP)
        return FAIL_AT(source, "<<", reader->problem, "only mappings can be merged, and this is %s",
                       node_kind_name(source));
    for (size_t i = 0; i < source->count; i++) {
        const struct node *entry = source->children[i];
        if (map_add(keys, entry->key, map->count) != map->count)
            continue;
        if (charge_copy(reader, entry, depth + 1))
            return -1;
        node_add(map, entry->key, node_copy(entry));
    }
    return 0;
}

/* `merges` collects the mappings under merge keys, without owning them. */
static int read_entry(struct yaml_reader *reader, int depth, struct node *map, struct map *keys,
                      struct node *merges)
{
    struct node *key, *value;
    if (read_node(reader, depth + 1, &key))
        return -1;
    node_append(reader->retired, key);
    if (key->kind != NODE_SCALAR)
        return FAIL_AT(key, NULL, reader->problem, "a key cannot be %s", node_kind_name(key));
    bool merging = !key->quoted && equal(key->text, "<<");
    size_t index = merging ? map->count : map_add(keys, key->text, map->count);
    if (index != map->count)
        return FAIL_AT(key, NULL, reader->problem, "duplicate key '%.100s', first on line %d",
                       key->text, map->children[index]->line);
    if (advance(reader) || read_node(reader, depth + 1, &value))
        return -1;
    value->line = key->line;
    if (!merging) {
        node_add(map, key->text, value);
        return 0;
    }
    node_append(reader->retired, value);
    bool several = value->kind == NODE_LIST;
    for (size_t i = 0; i < (several ? value->count : 1); i++)
        node_append(merges, several ? value->children[i] : value);
    return 0;
}

static int read_map(struct yaml_reader *reader, int depth, struct node *map)
{
    struct map keys = {0};
    struct node merges = {.kind = NODE_LIST};
    int result = advance(reader);
    while (result == 0 && reader->event.type != YAML_MAPPING_END_EVENT)
        result = read_entry(reader, depth, map, &keys, &merges) ? -1 : advance(reader);
    for (size_t i = 0; result == 0 && i < merges.count; i++)
        result = merge(reader, merges.children[i], depth, map, &keys);
    free(merges.children);
    map_free(&keys);
    return result;
}

struct node_start {
    enum node_kind kind;
    const yaml_char_t *anchor, *tag;
};

static struct node_start opening_of(const yaml_event_t *event)
{
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return (struct node_start){NODE_LIST, event->data.sequence_start.anchor,
                                   event->data.sequence_start.tag};
    if (event->type == YAML_MAPPING_START_EVENT)
        return (struct node_start){NODE_MAP, event->data.mapping_start.anchor,
                                   event->data.mapping_start.tag};
    return (struct node_start){NODE_SCALAR, event->data.scalar.anchor, event->data.scalar.tag};
}

static size_t open_anchor(struct yaml_reader *reader, const char *name)
{
    size_t index = map_add(&reader->anchor_indexes, name, reader->anchor_count);
    if (index == reader->anchor_count)
        (void)APPEND(reader->anchors, reader->anchor_count);
    reader->anchors[index] = NULL;
    return index;
}

static int read_contents(struct yaml_reader *reader, int depth, struct node *node)
{
    if (node->kind == NODE_SCALAR)
        return read_scalar(reader, node);
    return node->kind == NODE_LIST ? read_list(reader, depth, node) : read_map(reader, depth, node);
}

/* Reads the node that starts at the current event, and stops on its last one. */
static int read_node(struct yaml_reader *reader, int depth, struct node **node)
{
    if (reader->event.type == YAML_ALIAS_EVENT)
        return read_alias(reader, depth, node);
    struct node_start opening = opening_of(&reader->event);
    if (check_depth(reader, depth) || check_tag(reader, (const char *)opening.tag))
        return -1;
    bool anchored = opening.anchor;
    size_t anchor = anchored ? open_anchor(reader, (const char *)opening.anchor) : 0;
    struct node *made = node_new(opening.kind);
    made->origin = reader->origin;
    made->line = reader->line;
    if (read_contents(reader, depth, made)) {
        node_free(made);
        return -1;
    }
    if (anchored && !reader->anchors[anchor])
        reader->anchors[anchor] = made;
    *node = made;
    return 0;
}

/* Documents with nothing in them, as after a last "---", do not count. */
static int read_stream(struct yaml_reader *reader, struct node **root)
{
    size_t line = line_of_tag_directive(reader);
    if (line)
        return FAIL(reader->problem, "%s:%zu: %%TAG is not supported", reader->origin, line);
    if (!start_parser(reader, &reader->parser))
        return explain(reader);
    const yaml_event_t *event = &reader->event;
    while (advance(reader) == 0) {
        if (event->type == YAML_STREAM_END_EVENT)
            return *root ? 0 : FAIL(reader->problem, "%s is empty", reader->origin);
        if (event->type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (advance(reader))
            return -1;
        if (event->type == YAML_SCALAR_EVENT && !event->data.scalar.length &&
            event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE)
            continue;
        if (*root)
            return REFUSE(reader, "a second YAML document starts here, and only one is allowed");
        if (read_node(reader, 1, root))
            return -1;
    }
    return -1;
}

int document_parse(const char *origin, const char *bytes, size_t length, struct node **root,
                   struct problem *problem)
{
    struct yaml_reader reader = {intern(origin), length ? bytes : "", length, .problem = problem,
                                 .retired = node_new(NODE_LIST)};
    struct node *tree = NULL;
    int result = read_stream(&reader, &tree);
    if (result == 0)
        *root = tree;
    else
        node_free(tree);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    map_free(&reader.anchor_indexes);
    free(reader.anchors);
    node_free(reader.retired);
    return result;
}

int document_read_up_to(const char *path, size_t limit, struct node **root, struct problem *problem)
{
    struct text contents = {0};
    int result = read_file(path, limit, &contents, problem);
    if (result == 0)
        result = document_parse(path, text_string(&contents), contents.length, root, problem);
    text_free(&contents);
    return result;
}

int document_read(const char *path, struct node **root, struct problem *problem)
{
    return document_read_up_to(path, LARGEST_DOCUMENT, root, problem);
}
