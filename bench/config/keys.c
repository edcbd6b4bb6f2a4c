#include "bench/config/keys.h"

#include "bench/config/settings.h"
#include "bench/yaml/syntax.h"
#include "kernels/base/choice.h"

#include <stdlib.h>
#include <string.h>

const char *key_advice(const char *text)
{
    return text && strpbrk(text, ":=") ? COLON_ADVICE : "";
}

static void add_names(enum key_place place, struct strings *names)
{
    if (place != KEY_IN_MATRIX) {
        settings_add_names(names);
        strings_add(names, "matrix");
        strings_add(names, "exclude");
    }
    for (int id = 0; place != KEY_AT_TOP && id < PARAM_COUNT; id++)
        strings_add(names, params[id].name);
}

static const char *closest_of(const char *key, const struct strings *names)
{
    return closest_name(key, (const char *const *)names->items);
}

static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

static void explain(const char *key, enum key_place place, const struct strings *accepted,
                    const struct strings *all, struct text *message)
{
    const char *home = place == KEY_AT_TOP ? "under matrix" : "at the top level";
    const char *near = closest_of(key, accepted), *elsewhere = closest_of(key, all);
    if (strings_contain(all, key)) {
        text_printf(message, "'%s' is a %s: it belongs %s", key,
                    place == KEY_AT_TOP ? "parameter" : "setting", home);
        if (near && (starts_with(near, key) || starts_with(key, near)))
            text_printf(message, ". Or did you mean '%s'?", near);
        return;
    }
    text_printf(message, "unknown key '%.100s'", key);
    if (!is_ascii(key))
        text_add(message, " (not all of its characters are ASCII)");
    if (*key_advice(key))
        text_printf(message, "%s.", key_advice(key));
    else if (near)
        text_printf(message, "; did you mean '%s'?", near);
    else if (elsewhere)
        text_printf(message, "; did you mean '%s', %s?", elsewhere, home);
    else
        text_add(message, ".");
    char *list = strings_join(accepted, ", ");
    text_printf(message, " Accepted: %s%s", list,
                place == KEY_AT_TOP ? ", and x-NAME to hold anchors" : "");
    free(list);
}

int key_check(const char *key, enum key_place place, struct problem *problem)
{
    if (place != KEY_AT_TOP && param_find(key) >= 0)
        return 0;
    struct strings accepted = {0}, all = {0};
    add_names(place, &accepted);
    int result = 0;
    if (!strings_contain(&accepted, key)) {
        struct text message = {0};
        add_names(KEY_ANYWHERE, &all);
        explain(key, place, &accepted, &all, &message);
        result = FAIL(problem, "%s", text_string(&message));
        text_free(&message);
    }
    strings_free(&accepted);
    strings_free(&all);
    return result;
}
