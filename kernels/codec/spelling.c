/* The `filter` parameter as text. */
#include "kernels/base/choice.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"
#include "kernels/codec/codec.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LARGEST_ID = 65535 };

static const struct codec *codec_with_alias(const char *word)
{
    for (const struct codec *const *codec = codecs; *codec; codec++)
        for (const char *const *alias = (*codec)->aliases; alias && *alias; alias++)
            if (strcasecmp(word, *alias) == 0)
                return *codec;
    return NULL;
}

static int parse_codec(const char *word, const struct codec **codec, struct problem *problem)
{
    *codec = codec_with_alias(word);
    if (*codec)
        return 0;
    struct strings names = {0};
    strings_add(&names, "none");
    for (const struct codec *const *known = codecs; *known; known++)
        strings_add(&names, (*known)->name);
    int index = choose("filter", word, (const char *const *)names.items, problem);
    strings_free(&names);
    *codec = index > 0 ? codecs[index - 1] : NULL;
    return index < 0 ? -1 : 0;
}

static int parse_part(const struct filter *filter, const char *what, char *word, int64_t least,
                      int64_t most, int64_t *number, struct problem *problem)
{
    if (parse_count(trim(word), least, most, number, problem) == 0)
        return 0;
    problem_prefix(problem, "%s's %s: ", filter->codec->name, what);
    return -1;
}

/* `words` follow the name, and end with NULL. */
static int parse_plugin(char **words, struct filter *filter, struct problem *problem)
{
    int64_t number;
    if (!*words)
        return FAIL(problem, "plugin needs the filter's id: %s", filter->codec->usage);
    if (parse_part(filter, "id", *words++, 1, LARGEST_ID, &number, problem))
        return -1;
    filter->plugin_id = (unsigned)number;
    for (; *words; words++) {
        if (filter->value_count == FILTER_MAX_VALUES)
            return FAIL(problem, "a plugin takes at most %d values", FILTER_MAX_VALUES);
        if (parse_part(filter, "value", *words, 0, UINT_MAX, &number, problem))
            return -1;
        filter->values[filter->value_count++] = (unsigned)number;
    }
    return 0;
}

static int parse_options(char **words, struct filter *filter, struct problem *problem)
{
    const struct codec *codec = filter->codec;
    if (codec && codec->flags & CODEC_SITE)
        return parse_plugin(words, filter, problem);
    if (codec && codec->variants && *words) {
        filter->variant = choose("codec", trim(*words++), codec->variants, problem);
        if (filter->variant < 0)
            return -1;
    }
    if (codec && codec->most_level && *words) {
        int64_t level;
        if (parse_part(filter, "level", *words++, codec->least_level, codec->most_level, &level,
                       problem))
            return -1;
        filter->level = (int)level;
    }
    if (*words)
        return FAIL(problem, "unexpected ':%.100s': this filter is written %s", *words,
                    codec ? codec->usage : "none");
    return 0;
}

void filter_spell(const struct filter *filter, struct text *text)
{
    const struct codec *codec = filter->codec;
    text_add(text, codec ? codec->name : "none");
    if (!codec)
        return;
    if (codec->variants)
        text_printf(text, ":%s", codec->variants[filter->variant]);
    if (codec->most_level)
        text_printf(text, ":%d", filter->level);
    if (codec->flags & CODEC_SITE)
        text_printf(text, ":%u", filter->plugin_id);
    for (size_t i = 0; i < filter->value_count; i++)
        text_printf(text, ":%u", filter->values[i]);
}

/* Other HDF5 tools write a plugin's values with commas. */
static void split_words(const char *text, struct strings *words)
{
    char *copy = xstrdup(text);
    if (strncasecmp(trim(copy), codec_plugin.name, strlen(codec_plugin.name)) == 0)
        for (char *comma = strchr(copy, ','); comma; comma = strchr(comma, ','))
            *comma = ':';
    strings_split(words, copy, ':');
    free(copy);
}

static int parse_words(char **words, struct filter *filter, struct problem *problem)
{
    const struct codec *codec;
    if (parse_codec(trim(words[0]), &codec, problem))
        return -1;
    if (codec)
        *filter = codec_defaults(codec);
    return parse_options(words + 1, filter, problem);
}

int filter_parse(const char *text, struct filter *filter, struct text *canonical,
                 struct problem *problem)
{
    struct strings words = {0};
    struct filter parsed = {0};
    split_words(text, &words);
    int result = parse_words(words.items, &parsed, problem);
    strings_free(&words);
    if (result)
        return -1;
    parsed.shuffle = filter->shuffle;
    *filter = parsed;
    filter_spell(filter, canonical);
    return 0;
}
