#include "bench/yaml/syntax.h"

#include "bench/yaml/document.h"
#include "kernels/base/memory.h"

#include <stdint.h>
#include <string.h>

size_t utf8_length(const char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
        return bytes[0] < 0x80;
    size_t length = 2 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3F);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < least[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

/* Without a byte order mark, the zero byte of a first ASCII character gives UTF-16 away. */
static yaml_encoding_t detect_encoding(const unsigned char *bytes, size_t length, size_t *mark)
{
    *mark = length >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    if (length < 4)
        return YAML_UTF8_ENCODING;
    if (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0) {
        *mark = 2;
        return bytes[0] == 0xFF ? YAML_UTF16LE_ENCODING : YAML_UTF16BE_ENCODING;
    }
    if (bytes[0] && !bytes[1] && bytes[2] && !bytes[3])
        return YAML_UTF16LE_ENCODING;
    if (!bytes[0] && bytes[1] && !bytes[2] && bytes[3])
        return YAML_UTF16BE_ENCODING;
    return YAML_UTF8_ENCODING;
}

/* Returns the code unit at `*at`, and steps over it. */
static unsigned next_unit(const struct syntax *syntax, size_t *at)
{
    unsigned first = syntax->bytes[(*at)++];
    if (syntax->encoding == YAML_UTF8_ENCODING || *at == syntax->length)
        return first;
    unsigned second = syntax->bytes[(*at)++];
    return syntax->encoding == YAML_UTF16LE_ENCODING ? second << 8 | first : first << 8 | second;
}

static size_t line_at_offset(const struct syntax *syntax, size_t offset)
{
    size_t line = 0;
    for (size_t at = 0; at < offset && at < syntax->length;)
        line += next_unit(syntax, &at) == '\n';
    return line + 1;
}

/* Adds the line's ASCII characters, and \xA0 for each no-break space. */
static void add_signs_of_line(const struct syntax *syntax, size_t wanted, struct text *signs)
{
    unsigned previous = 0;
    for (size_t at = 0, line = 0; at < syntax->length && line <= wanted;) {
        unsigned unit = next_unit(syntax, &at);
        bool no_break =
            unit == 0xA0 && (previous == 0xC2 || syntax->encoding != YAML_UTF8_ENCODING);
        if (line == wanted && (unit < 0x80 || no_break))
            text_printf(signs, "%c", (int)unit);
        line += unit == '\n';
        previous = unit;
    }
}

static bool line_has(const struct syntax *syntax, size_t line, const char *sign)
{
    struct text signs = {0};
    add_signs_of_line(syntax, line, &signs);
    bool found = strstr(text_string(&signs), sign);
    text_free(&signs);
    return found;
}

static const char *advice_for_line(const struct syntax *syntax, size_t line)
{
    static const struct {
        const char *sign, *advice;
    } causes[] = {
        {"\t", ". The line has a tab, and YAML is indented with spaces"},
        {"\xA0", ". The line has a no-break space (U+00A0): type a plain one"},
        {"```", ". Remove the ``` lines round the YAML"},
        {"${", ". Inside [ ] or { }, put ${VARIABLE} in quotes"},
        {"*x", ". Put a value that starts with * in quotes"},
        {"\\", ". Inside double quotes a backslash starts an escape: use single quotes"},
    };
    if (equal(syntax->parser.problem, "could not find expected ':'") &&
        !line_has(syntax, syntax->parser.context_mark.line, "\xA0"))
        return COLON_ADVICE;
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (line_has(syntax, line, causes[i].sign))
            return causes[i].advice;
    if (line && line_has(syntax, line - 1, "\xA0"))
        return ". The line before has a no-break space (U+00A0): type a plain one";
    return "";
}

static int explain_bad_bytes(const struct syntax *syntax, struct problem *problem)
{
    const yaml_parser_t *parser = &syntax->parser;
    size_t line = line_at_offset(syntax, parser->problem_offset);
    if (!starts_with(parser->problem, "control"))
        return FAIL(problem, "%s:%zu: the text is not valid UTF-8 or UTF-16 (%s): save it as UTF-8",
                    syntax->origin, line, parser->problem);
    if (parser->problem_value == 0)
        return FAIL(problem, "%s:%zu: there is a NUL character: is this text in UTF-8 or UTF-16?",
                    syntax->origin, line);
    return FAIL(problem, "%s:%zu: the control character U+%04X is not allowed", syntax->origin,
                line, (unsigned)parser->problem_value);
}

static int explain(const struct syntax *syntax, struct problem *problem)
{
    const yaml_parser_t *parser = &syntax->parser;
    if (!parser->problem)
        return FAIL(problem, "%s: out of memory", syntax->origin);
    if (parser->error == YAML_READER_ERROR)
        return explain_bad_bytes(syntax, problem);
    struct text context = {0};
    if (parser->context && parser->context_mark.index != parser->problem_mark.index)
        text_printf(&context, " %s from line %zu", parser->context, parser->context_mark.line + 1);
    problem_set(problem, STATUS_ERROR, "%s:%zu: not valid YAML at column %zu: %s%s%s",
                syntax->origin, parser->problem_mark.line + 1, parser->problem_mark.column + 1,
                parser->problem, text_string(&context),
                advice_for_line(syntax, parser->problem_mark.line));
    text_free(&context);
    return -1;
}

static bool start_parser(const struct syntax *syntax, yaml_parser_t *parser)
{
    if (!yaml_parser_initialize(parser))
        return false;
    yaml_parser_set_input_string(parser, syntax->bytes, syntax->length);
    yaml_parser_set_encoding(parser, syntax->encoding);
    return true;
}

/* libyaml's parser takes quadratic time over %TAG lines, so its scanner looks for one first. That
 * in turn is quadratic in the depth of brackets, and stops where the reader will. */
static size_t line_of_tag_directive(const struct syntax *syntax)
{
    yaml_parser_t scanner;
    if (!memchr(syntax->bytes, '%', syntax->length) || !start_parser(syntax, &scanner))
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

int syntax_open(struct syntax *syntax, const char *origin, const char *bytes, size_t length,
                struct problem *problem)
{
    size_t mark;
    *syntax = (struct syntax){.origin = origin, .bytes = (const unsigned char *)bytes};
    syntax->encoding = detect_encoding(syntax->bytes, length, &mark);
    syntax->bytes += mark;
    syntax->length = length - mark;
    size_t line = line_of_tag_directive(syntax);
    if (line)
        return FAIL(problem, "%s:%zu: %%TAG is not supported", origin, line);
    return start_parser(syntax, &syntax->parser) ? 0 : explain(syntax, problem);
}

int syntax_next(struct syntax *syntax, struct problem *problem)
{
    yaml_event_delete(&syntax->event);
    if (!yaml_parser_parse(&syntax->parser, &syntax->event))
        return explain(syntax, problem);
    syntax->line = (int)syntax->event.start_mark.line + 1;
    return 0;
}

void syntax_close(struct syntax *syntax)
{
    yaml_event_delete(&syntax->event);
    yaml_parser_delete(&syntax->parser);
}
