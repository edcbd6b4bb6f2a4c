#include "bench/case/config/settings.h"

#include "bench/case/config/launcher.h"
#include "bench/case/config/paths.h"
#include "bench/case/params/params.h"
#include "kernels/base/choice.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Leaves room for the time in a folder name of 255 bytes. */
enum { LONGEST_NAME = 200 };

struct setting {
    const char *name;
    const char *default_value; /* in YAML */
    const char *help;
    struct node *(*write)(const void *field);
    /* One of these two is set. `parse` gets a single value, and its messages lack the place. */
    int (*parse)(const struct setting *setting, const char *text, void *field,
                 struct problem *problem);
    int (*read)(const struct node *node, void *field, struct problem *problem);
    size_t offset;
    int64_t least, most;
};

static int parse_name(const struct setting *setting, const char *text, void *field,
                      struct problem *problem)
{
    if (!*text || strlen(text) > (size_t)setting->most)
        return FAIL(problem, "a name has 1 to %" PRId64 " bytes", setting->most);
    for (const char *next = text; *next; next++)
        if (*next == '/' || iscntrl((unsigned char)*next))
            return FAIL(problem, "the name is part of a folder's name, so it cannot contain %s",
                        *next == '/' ? "'/'" : "control characters");
    *(const char **)field = intern(text);
    return 0;
}

static struct node *write_name(const void *field)
{
    return node_scalar(*(const char *const *)field);
}

static int parse_int64(const struct setting *setting, const char *text, void *field,
                       struct problem *problem)
{
    return parse_count(text, setting->least, setting->most, field, problem);
}

static struct node *write_int64(const void *field)
{
    return node_scalar(intern_format("%" PRId64, *(const int64_t *)field));
}

static int parse_int(const struct setting *setting, const char *text, void *field,
                     struct problem *problem)
{
    int64_t value;
    if (parse_int64(setting, text, &value, problem))
        return -1;
    *(int *)field = (int)value;
    return 0;
}

static struct node *write_int(const void *field)
{
    return node_scalar(intern_format("%d", *(const int *)field));
}

static int parse_bool(const struct setting *setting, const char *text, void *field,
                      struct problem *problem)
{
    (void)setting;
    return parse_flag(text, field, problem);
}

static struct node *write_bool(const void *field)
{
    return node_scalar(*(const bool *)field ? "true" : "false");
}

static int parse_verify(const struct setting *setting, const char *text, void *field,
                        struct problem *problem)
{
    bool last = strcasecmp(text, "last") == 0, every = false;
    if (!last && parse_bool(setting, text, &every, &(struct problem){0}))
        return FAIL(problem, "unknown value '%.100s'. Accepted: true, last, false", text);
    *(enum verify *)field = last ? VERIFY_LAST : every ? VERIFY_EVERY : VERIFY_NONE;
    return 0;
}

static struct node *write_verify(const void *field)
{
    static const char *const words[] = {
        [VERIFY_NONE] = "false", [VERIFY_EVERY] = "true", [VERIFY_LAST] = "last"};
    return node_scalar(words[*(const enum verify *)field]);
}

/* Times and shares stay 0 for the word that is their default. */
static int parse_time(const struct setting *setting, const char *text, void *field,
                      struct problem *problem)
{
    return strcasecmp(text, setting->default_value) == 0 ? 0 : parse_seconds(text, field, problem);
}

static struct node *write_time(const void *field)
{
    double seconds = *(const double *)field;
    return seconds > 0 ? node_scalar(intern_format("%.15gs", seconds)) : NULL;
}

static int parse_share(const struct setting *setting, const char *text, void *field,
                       struct problem *problem)
{
    return strcasecmp(text, setting->default_value) == 0 ? 0 : parse_fraction(text, field, problem);
}

static struct node *write_share(const void *field)
{
    double share = *(const double *)field;
    return share > 0 ? node_scalar(intern_format("%.15g%%", 100 * share)) : NULL;
}

static int read_launcher(const struct node *node, void *field, struct problem *problem)
{
    return launcher_read(node, field, problem) ? node_blame(node, node->key, problem) : 0;
}

static int read_words(const struct node *node, void *field, struct problem *problem)
{
    return launcher_read_words(node, field, problem) ? node_blame(node, node->key, problem) : 0;
}

static struct node *write_words(const void *field)
{
    const struct strings *words = field;
    struct node *list = node_new(NODE_LIST);
    for (size_t i = 0; i < words->count; i++)
        node_append(list, node_scalar(words->items[i]));
    return list;
}

static struct node *write_launcher(const void *field)
{
    const struct strings *words = field;
    return words->count == 1 ? node_scalar(words->items[0]) : write_words(words);
}

static int read_target(const struct node *entry, struct target *target, struct problem *problem)
{
    if (!*entry->key)
        return FAIL(problem, "a target needs a name");
    if (param_canonical(PARAM_TARGET, entry->key, &target->name, problem))
        return -1;
    if (entry->kind != NODE_SCALAR || node_is_blank(entry))
        return FAIL(problem, "expected a folder, found %s", node_kind_name(entry));
    if (!entry->quoted && equal(entry->text, "null"))
        return FAIL(problem, "null is ambiguous: write ./null for a folder of that name, or \"~\"");
    struct problem cause = {0};
    if (path_find(entry->text, NULL, false, &target->path, &cause) == 0)
        return 0;
    if (cause.status != STATUS_SKIPPED)
        return FAIL(problem, "%s", cause.text);
    target->path = intern(entry->text);
    target->missing = intern(cause.text);
    return 0;
}

/* The targets are two fields, so this gets the whole of the settings. */
static int read_targets(const struct node *map, void *field, struct problem *problem)
{
    struct settings *settings = field;
    if (map->kind != NODE_MAP || !map->count)
        return FAIL_AT(map, "targets", problem,
                       "expected names with their folders, such as {tmp: /tmp}, found %s",
                       map->kind == NODE_MAP ? "none" : node_kind_name(map));
    if (map->count > CONFIG_MAX_TARGETS)
        return FAIL_AT(map, "targets", problem, "there are more than the limit of %d",
                       CONFIG_MAX_TARGETS);
    for (size_t i = 0; i < map->count; i++) {
        const struct node *entry = map->children[i];
        struct target target = {0};
        if (read_target(entry, &target, problem)) {
            problem_prefix(problem, "targets.%.100s: ", entry->key);
            return node_blame(entry, NULL, problem);
        }
        if (settings_target(settings, target.name))
            return FAIL_AT(entry, "targets", problem, "duplicate name '%.100s'", target.name);
        *APPEND(settings->targets, settings->target_count) = target;
    }
    return 0;
}

static struct node *write_targets(const void *field)
{
    const struct settings *settings = field;
    struct node *map = node_new(NODE_MAP);
    for (size_t i = 0; i < settings->target_count; i++) {
        const struct target *target = &settings->targets[i];
        node_add(map, target->name,
                 node_scalar(target->missing ? target->path : path_escaped(target->path)));
    }
    return map;
}

const struct target *settings_target(const struct settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->target_count; i++)
        if (equal(settings->targets[i].name, name))
            return &settings->targets[i];
    return NULL;
}

int settings_choose_target(const struct settings *settings, const char *word, const char **name,
                           struct problem *problem)
{
    const struct target *exact = settings_target(settings, word);
    if (exact) {
        *name = exact->name;
        return 0;
    }
    if (strchr(word, '/'))
        return FAIL(problem,
                    "'%.200s' is a folder, not a target's name: name it under targets, or with "
                    "--set targets.NAME=FOLDER",
                    word);
    const char *names[CONFIG_MAX_TARGETS + 1] = {0};
    for (size_t i = 0; i < settings->target_count; i++)
        names[i] = settings->targets[i].name;
    int index = choose("target", word, names, problem);
    if (index < 0)
        return -1;
    *name = names[index];
    return 0;
}

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct setting table[] = {
    {"name", "run", "starts the name of the run's folder; a config file's own name by default",
     write_name, parse_name, FIELD(name), .most = LONGEST_NAME},
    {"targets", "{tmp: '${TMPDIR:-/tmp}'}", "the folders to measure, each under a name",
     write_targets, .read = read_targets, .offset = 0},
    {"rounds", "5", "separate launches of each case", write_int, parse_int, FIELD(rounds), 1,
     100000},
    {"repetitions", "2", "timed samples in each launch", write_int, parse_int, FIELD(repetitions),
     1, 100000},
    {"warmup", "1", "untimed passes before them", write_int, parse_int, FIELD(warmup), 0, 100000},
    {"verify", "true", "check the data of every sample; last checks only a launch's last",
     write_verify, parse_verify, FIELD(verify)},
    {"seed", "1", "decides the data and the order of cases", write_int64, parse_int64, FIELD(seed),
     0, INT64_MAX},
    {"timeout", "auto", "for one pass, such as 90s; auto grows with its bytes", write_time,
     parse_time, FIELD(timeout_s)},
    {"budget", "none", "wall time for the run, such as 1h30m", write_time, parse_time,
     FIELD(budget_s)},
    {"precision", "none", "add rounds until the intervals are this narrow, such as 5%", write_share,
     parse_share, FIELD(precision)},
    {"pass_budget", "none", "a pass k times this long gets a k-th of the rounds, and at least 3",
     write_time, parse_time, FIELD(pass_budget_s)},
    {"stop_when_clear", "false",
     "end the rounds of compared cases once their verdicts are beyond doubt", write_bool,
     parse_bool, FIELD(stop_when_clear)},
    {"isolate", "false", "launch each case alone", write_bool, parse_bool, FIELD(isolate)},
    {"oversubscribe", "false", "allow more ranks than cores", write_bool, parse_bool,
     FIELD(oversubscribe)},
    {"launcher", "auto", "auto, srun, mpirun, or a template: mpiexec -n {ranks} {command}",
     write_launcher, .read = read_launcher, FIELD(launcher)},
    {"launcher_args", "[]", "further words for the launcher", write_words, .read = read_words,
     FIELD(launcher_args)},
};

static int read_setting(const struct setting *setting, const struct node *node,
                        struct settings *settings, struct problem *problem)
{
    void *field = (char *)settings + setting->offset;
    if (node_is_blank(node))
        return FAIL_AT(node, setting->name, problem, "the value is missing. The default is %s",
                       setting->default_value);
    if (setting->read)
        return setting->read(node, field, problem);
    if (node->kind != NODE_SCALAR)
        return FAIL_AT(node, setting->name, problem, "a setting takes one value, and this is %s",
                       node_kind_name(node));
    if (setting->parse(setting, node->text, field, problem))
        return node_blame(node, setting->name, problem);
    return 0;
}

static int read_default(const struct setting *setting, struct settings *settings,
                        struct problem *problem)
{
    struct node *node;
    if (document_parse("the defaults", setting->default_value, strlen(setting->default_value),
                       &node, problem))
        return -1;
    int result = read_setting(setting, node, settings, problem);
    node_free(node);
    return result;
}

int settings_read(const struct node *root, struct settings *settings, struct problem *problem)
{
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        const struct node *node = node_find(root, table[i].name);
        if (node ? read_setting(&table[i], node, settings, problem)
                 : read_default(&table[i], settings, problem))
            return -1;
    }
    return 0;
}

struct node *settings_to_node(const struct settings *settings)
{
    struct node *root = node_new(NODE_MAP);
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        struct node *node = table[i].write((const char *)settings + table[i].offset);
        node_add(root, table[i].name, node ? node : node_scalar(table[i].default_value));
    }
    return root;
}

void settings_free(struct settings *settings)
{
    free(settings->targets);
    strings_free(&settings->launcher);
    strings_free(&settings->launcher_args);
}

void settings_print_help(FILE *out)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        fprintf(out, "  %-24s %s\n%29s(default: %s)\n", table[i].name, table[i].help, "",
                table[i].default_value);
}

const char *key_advice(const char *text)
{
    return text && strpbrk(text, ":=") ? COLON_ADVICE : "";
}

static void add_names(enum key_place place, struct strings *names)
{
    if (place != KEY_IN_MATRIX) {
        for (size_t i = 0; i < COUNT_OF(table); i++)
            strings_add(names, table[i].name);
        strings_add(names, "matrix");
        strings_add(names, "exclude");
    }
    for (int id = 0; place != KEY_AT_TOP && id < PARAM_COUNT; id++)
        strings_add(names, params[id].name);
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
    const char *near = closest_name(key, (const char *const *)accepted->items);
    const char *elsewhere = closest_name(key, (const char *const *)all->items);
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
        result = FAIL(problem, "%s", intern_text(&message));
    }
    strings_free(&accepted);
    strings_free(&all);
    return result;
}
