/* A layout as the arguments of `lfs setstripe`. */
#include "bench/case/system/lustre_layout.h"

#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STRIPE_UNIT = 64 * 1024, MOST_ON_EACH_OST = 32, LAST_OST = 0xFFDF, MOST_MIRRORS = 16 };

static const struct {
    char letter;
    const char *name;
} options[] = {{'E', "component-end"}, {'E', "comp-end"},         {'c', "stripe-count"},
               {'S', "stripe-size"},   {'C', "overstripe-count"}, {'i', "stripe-index"},
               {'o', "ost"},           {'o', "ost-list"},         {'p', "pool"},
               {'L', "layout"},        {'z', "extension-size"},   {'z', "ext-size"},
               {'N', "mirror-count"}};

struct layout_parser {
    struct lustre_layout *layout;
    struct layout_part *part; /* that the options go to; NULL before the first */
    bool has_end;             /* from -E */
    int mirror_at, copies;    /* the present mirror's first part, and how often it is wanted */
    struct problem *problem;
};

static int take_number(const char *text, int least, int most, int *number, struct problem *problem)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < least || value > most)
        return FAIL(problem, "'%.40s' is no number from %d to %d", text, least, most);
    *number = (int)value;
    return 0;
}

/* For lfs, K, M, G and T are powers of 1024. */
static int take_size(const char *text, int64_t *bytes, struct problem *problem)
{
    static const char units[] = "KMGTP";
    char *end;
    *bytes = strtoll(text, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit)
        *bytes = size_mul(*bytes, INT64_C(1) << 10 * (unit - units + 1));
    const char *rest = end + (unit != NULL);
    if (!isdigit((unsigned char)*text) || *bytes == SIZE_OVERFLOW ||
        (*rest && strcasecmp(rest, "iB") != 0 && strcasecmp(rest, "B") != 0))
        return FAIL(problem, "'%.40s' is no size such as 64K or 4M", text);
    return *bytes % STRIPE_UNIT ? FAIL(problem, "%.40s is no multiple of 64K", text) : 0;
}

static int add_part(struct layout_parser *parser, struct layout_part part)
{
    struct lustre_layout *layout = parser->layout;
    /* Each may need a second entry, for its extension. */
    if (layout->part_count == LAYOUT_MOST_PARTS / 2)
        return FAIL(parser->problem, "a layout may have %d components", LAYOUT_MOST_PARTS / 2);
    parser->part = &layout->parts[layout->part_count++];
    *parser->part = part;
    return 0;
}

static int add_ost(struct layout_parser *parser, int ost)
{
    struct lustre_layout *layout = parser->layout;
    if (parser->part->ost_count == LUSTRE_MOST_STRIPES || layout->ost_count == LAYOUT_MOST_OSTS)
        return FAIL(parser->problem, "there are too many OSTs");
    if (!parser->part->ost_count++)
        parser->part->osts_at = layout->ost_count;
    layout->osts[layout->ost_count++] = (uint16_t)ost;
    return 0;
}

/* 1,3,8-11. An OST that comes twice means overstriping. */
static int take_osts(struct layout_parser *parser, char *list)
{
    struct layout_part *part = parser->part;
    if (part->choice != OSTS_ALL_CHOSEN)
        part->ost_count = 0;
    part->choice = OSTS_ALL_CHOSEN;
    for (char *range; (range = strsep(&list, ","));) {
        int from, to;
        if (take_number(strsep(&range, "-"), 0, LAST_OST, &from, parser->problem))
            return -1;
        to = from;
        if (range && take_number(range, from, LAST_OST, &to, parser->problem))
            return -1;
        for (; from <= to; from++) {
            for (int i = 0; i < part->ost_count; i++)
                part->overstriped |= parser->layout->osts[part->osts_at + i] == from;
            if (add_ost(parser, from))
                return -1;
        }
    }
    return 0;
}

static int take_first_ost(struct layout_parser *parser, const char *text)
{
    int ost;
    if (take_number(text, -1, LAST_OST, &ost, parser->problem))
        return -1;
    if (ost < 0 || parser->part->choice)
        return 0;
    parser->part->choice = OSTS_FIRST_CHOSEN;
    return add_ost(parser, ost);
}

static int take_pool(struct layout_part *part, const char *name, struct problem *problem)
{
    name = strchr(name, '.') ? strchr(name, '.') + 1 : name; /* after the file system's name */
    bool plain = *name && strlen(name) < sizeof part->pool;
    for (const char *c = name; *c; c++)
        plain &= isalnum((unsigned char)*c) || *c == '_' || *c == '-';
    if (!plain)
        return FAIL(problem, "'%.40s' is no pool's name", name);
    snprintf(part->pool, sizeof part->pool, "%s", equal(name, "none") ? "" : name);
    return 0;
}

/* As in lfs, a component starts with the count, size and pool of the one before it. */
static int take_end(struct layout_parser *parser, const char *text)
{
    const struct layout_part *before = parser->part;
    struct layout_part part = {.end = LAYOUT_EOF};
    if (!equal(text, "-1") && strcasecmp(text, "eof") != 0 &&
        take_size(text, &part.end, parser->problem))
        return -1;
    if (before && !parser->has_end)
        return FAIL(parser->problem, "-E must come before its component's other options");
    if (before && !before->on_mdt) {
        part.count = before->choice == OSTS_ALL_CHOSEN ? 0 : before->count;
        part.overstriped = before->overstriped && part.count;
        part.size = before->size;
        memcpy(part.pool, before->pool, sizeof part.pool);
    }
    part.start = before ? before->end : 0;
    if (part.end <= part.start)
        return FAIL(parser->problem, "-E %.40s is not beyond the component before it", text);
    parser->layout->composite = parser->has_end = true;
    return add_part(parser, part);
}

static int end_mirror(struct layout_parser *parser)
{
    if (!parser->part && add_part(parser, (struct layout_part){.end = LAYOUT_EOF}))
        return -1;
    if (parser->part->end != LAYOUT_EOF)
        return FAIL(parser->problem, "the last component needs -E -1, or files cannot grow");
    int end = parser->layout->part_count;
    for (int copy = 1; copy < parser->copies; copy++)
        for (int i = parser->mirror_at; i < end; i++)
            if (add_part(parser, parser->layout->parts[i]))
                return -1;
    return 0;
}

static int begin_mirror(struct layout_parser *parser, const char *copies)
{
    if (!parser->copies && parser->part)
        return FAIL(parser->problem, "-N must come before its mirror's other options");
    if (parser->copies && end_mirror(parser))
        return -1;
    *parser = (struct layout_parser){.layout = parser->layout,
                                     .mirror_at = parser->layout->part_count,
                                     .copies = 1,
                                     .problem = parser->problem};
    parser->layout->composite = true;
    return *copies ? take_number(copies, 1, MOST_MIRRORS, &parser->copies, parser->problem) : 0;
}

static int take_option(struct layout_parser *parser, char letter, char *value)
{
    struct problem *problem = parser->problem;
    if (letter == 'N')
        return begin_mirror(parser, value);
    if (letter == 'E')
        return take_end(parser, value);
    if (!parser->part && add_part(parser, (struct layout_part){.end = LAYOUT_EOF}))
        return -1;
    struct layout_part *part = parser->part;
    switch (letter) {
    case 'c':
    case 'C':
        part->overstriped = letter == 'C';
        return take_number(value, part->overstriped ? -MOST_ON_EACH_OST : -1, LUSTRE_MOST_STRIPES,
                           &part->count, problem);
    case 'S':
        return take_size(value, &part->size, problem);
    case 'z':
        return take_size(value, &part->extension, problem);
    case 'i':
        return take_first_ost(parser, value);
    case 'o':
        return take_osts(parser, value);
    case 'p':
        return take_pool(part, value, problem);
    default:
        part->on_mdt = equal(value, "mdt");
        return part->on_mdt || equal(value, "raid0") ? 0 : FAIL(problem, "-L takes mdt or raid0");
    }
}

/* Gives the option's letter, and what follows it in the same word; or 0. */
static char find_option(char *word, char **attached)
{
    bool is_long = starts_with(word, "--");
    size_t length = strcspn(word, "=");
    for (size_t i = 0; *word == '-' && i < COUNT_OF(options); i++) {
        if (is_long
                ? length == 2 + strlen(options[i].name) && starts_with(word + 2, options[i].name)
                : word[1] == options[i].letter) {
            *attached = is_long ? word + length + (word[length] == '=') : word + 2;
            return options[i].letter;
        }
    }
    return 0;
}

static int take_words(struct layout_parser *parser, char *words)
{
    static const char blanks[] = " \t\r\n";
    char *rest, *value;
    for (char *word = strtok_r(words, blanks, &rest); word; word = strtok_r(NULL, blanks, &rest)) {
        if (!parser->part && (equal(word, "lfs") || equal(word, "setstripe")))
            continue;
        char letter = find_option(word, &value);
        if (!letter)
            return FAIL(parser->problem,
                        "'%.40s' is not among -c, -C, -S, -p, -i, -o, -E, -L, -z and -N; give only "
                        "the options of lfs setstripe, without a folder",
                        word);
        if (!*value && letter != 'N' && !(value = strtok_r(NULL, blanks, &rest)))
            return FAIL(parser->problem, "%.40s needs a value", word);
        if (take_option(parser, letter, value))
            return -1;
    }
    return end_mirror(parser);
}

static int complete_part(struct layout_part *part, bool composite, struct problem *problem)
{
    if (part->on_mdt && (part->start || part->end == LAYOUT_EOF))
        return FAIL(problem, "-L mdt is for a first component, as in -E 1M -L mdt -E -1");
    if (part->on_mdt)
        *part = (struct layout_part){.end = part->end, .size = part->end, .on_mdt = true};
    if (part->size >= 4 * GIB)
        return FAIL(problem, "a stripe must be smaller than 4G");
    if (part->extension && !composite)
        return FAIL(problem, "-z needs -E");
    if (part->choice == OSTS_ALL_CHOSEN)
        part->count = part->ost_count;
    return 0;
}

int layout_parse(const char *arguments, struct lustre_layout *layout, struct problem *problem)
{
    struct layout_parser parser = {.layout = layout, .problem = problem};
    char *words = xstrdup(arguments);
    layout->composite = false;
    layout->part_count = layout->ost_count = 0;
    int result = take_words(&parser, words);
    free(words);
    for (int i = 0; result == 0 && i < layout->part_count; i++)
        result = complete_part(&layout->parts[i], layout->composite, problem);
    return result;
}

static void add_size(struct text *text, char letter, int64_t bytes)
{
    const char *unit = "KMGTP";
    for (bytes /= KIB; bytes && bytes % 1024 == 0 && unit[1]; unit++)
        bytes /= 1024;
    text_printf(text, " -%c %" PRId64 "%c", letter, bytes, *unit);
}

/* `before` is what the part would inherit from. */
static void add_stripes(const struct lustre_layout *layout, const struct layout_part *part,
                        const struct layout_part *before, struct text *text)
{
    const uint16_t *osts = layout->osts + part->osts_at;
    if (part->extension)
        add_size(text, 'z', part->extension);
    for (int i = 0; part->choice == OSTS_ALL_CHOSEN && i < part->ost_count; i++)
        text_printf(text, "%s%d", i ? "," : " -o ", osts[i]);
    if (part->choice == OSTS_FIRST_CHOSEN)
        text_printf(text, " -i %d", *osts);
    if (part->choice != OSTS_ALL_CHOSEN && (part->count || before->count))
        text_printf(text, " -%c %d", part->overstriped ? 'C' : 'c', part->count);
    if (part->size)
        add_size(text, 'S', part->size);
    else if (before->size && !before->on_mdt)
        text_add(text, " -S 0");
    if (*part->pool || *before->pool)
        text_printf(text, " -p %s", *part->pool ? part->pool : "none");
}

void layout_format(const struct lustre_layout *layout, struct text *arguments)
{
    static const struct layout_part nothing;
    struct text text = {0};
    bool mirrored = false;
    for (int i = 1; i < layout->part_count; i++)
        mirrored |= !layout->parts[i].start;
    for (int i = 0; i < layout->part_count; i++) {
        const struct layout_part *part = &layout->parts[i];
        if (mirrored && !part->start)
            text_add(&text, " -N");
        if (part->end != LAYOUT_EOF)
            add_size(&text, 'E', part->end);
        else if (layout->composite && (part->start || part->extension || !mirrored))
            text_add(&text, " -E -1");
        if (part->on_mdt)
            text_add(&text, " -L mdt");
        else
            add_stripes(layout, part, part->start ? part - 1 : &nothing, &text);
    }
    text_add(arguments, text.length ? text.data + 1 : "-c 0");
    text_free(&text);
}
