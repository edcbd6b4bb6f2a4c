#include "bench/config/settings.h"

#include "bench/config/launcher.h"
#include "bench/config/targets.h"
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

struct setting;

struct setting_type {
    /* One of these two is set. `parse` gets a single value, and its messages lack the place. */
    int (*parse)(const struct setting *setting, const char *text, void *field,
                 struct problem *problem);
    int (*read)(const struct node *node, void *field, struct problem *problem);
    struct node *(*write)(const void *field);
};

struct setting {
    const char *name;
    const char *default_value; /* in YAML */
    const char *help;
    const struct setting_type *type;
    size_t offset;
    int64_t least, most;
};

static struct node *adopt_scalar(char *text)
{
    struct node *node = node_scalar(text);
    free(text);
    return node;
}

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
    return adopt_scalar(xformat("%" PRId64, *(const int64_t *)field));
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
    return adopt_scalar(xformat("%d", *(const int *)field));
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

/* Times and shares stay 0 for the word that is their default. */
static int parse_time(const struct setting *setting, const char *text, void *field,
                      struct problem *problem)
{
    return strcasecmp(text, setting->default_value) == 0 ? 0 : parse_seconds(text, field, problem);
}

static struct node *write_time(const void *field)
{
    double seconds = *(const double *)field;
    return seconds > 0 ? adopt_scalar(xformat("%.15gs", seconds)) : NULL;
}

static int parse_share(const struct setting *setting, const char *text, void *field,
                       struct problem *problem)
{
    return strcasecmp(text, setting->default_value) == 0 ? 0 : parse_fraction(text, field, problem);
}

static struct node *write_share(const void *field)
{
    double share = *(const double *)field;
    return share > 0 ? adopt_scalar(xformat("%.15g%%", 100 * share)) : NULL;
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

/* The targets are two fields, so these get the whole of the settings. */
static int read_targets(const struct node *node, void *settings, struct problem *problem)
{
    return targets_read(node, settings, problem);
}

static struct node *write_targets(const void *settings)
{
    return targets_to_node(settings);
}

static const struct setting_type name_type = {.parse = parse_name, .write = write_name};
static const struct setting_type int_type = {.parse = parse_int, .write = write_int};
static const struct setting_type int64_type = {.parse = parse_int64, .write = write_int64};
static const struct setting_type bool_type = {.parse = parse_bool, .write = write_bool};
static const struct setting_type time_type = {.parse = parse_time, .write = write_time};
static const struct setting_type share_type = {.parse = parse_share, .write = write_share};
static const struct setting_type launcher_type = {.read = read_launcher, .write = write_launcher};
static const struct setting_type words_type = {.read = read_words, .write = write_words};
static const struct setting_type targets_type = {.read = read_targets, .write = write_targets};

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct setting table[] = {
    {"name", "run", "starts the name of the run's folder; a config file's own name by default",
     &name_type, FIELD(name), .most = LONGEST_NAME},
    {"targets", "{tmp: '${TMPDIR:-/tmp}'}", "the folders to measure, each under a name",
     &targets_type, .offset = 0},
    {"rounds", "5", "separate launches of each case", &int_type, FIELD(rounds), 1, 100000},
    {"repetitions", "2", "timed samples in each launch", &int_type, FIELD(repetitions), 1, 100000},
    {"warmup", "1", "untimed passes before them", &int_type, FIELD(warmup), 0, 100000},
    {"verify", "true", "check the data of every launch", &bool_type, FIELD(verify)},
    {"seed", "1", "decides the data and the order of cases", &int64_type, FIELD(seed), 0,
     INT64_MAX},
    {"timeout", "auto", "for one pass, such as 90s; auto grows with its bytes", &time_type,
     FIELD(timeout_s)},
    {"budget", "none", "wall time for the run, such as 1h30m", &time_type, FIELD(budget_s)},
    {"precision", "none", "add rounds until the intervals are this narrow, such as 5%", &share_type,
     FIELD(precision)},
    {"isolate", "false", "launch each case alone", &bool_type, FIELD(isolate)},
    {"oversubscribe", "false", "allow more ranks than cores", &bool_type, FIELD(oversubscribe)},
    {"launcher", "auto", "auto, srun, mpirun, or a template: mpiexec -n {ranks} {command}",
     &launcher_type, FIELD(launcher)},
    {"launcher_args", "[]", "further words for the launcher", &words_type, FIELD(launcher_args)},
};

static int read_setting(const struct setting *setting, const struct node *node,
                        struct settings *settings, struct problem *problem)
{
    void *field = (char *)settings + setting->offset;
    if (node_is_blank(node))
        return FAIL_AT(node, setting->name, problem, "the value is missing. The default is %s",
                       setting->default_value);
    if (setting->type->read)
        return setting->type->read(node, field, problem);
    if (node->kind != NODE_SCALAR)
        return FAIL_AT(node, setting->name, problem, "a setting takes one value, and this is %s",
                       node_kind_name(node));
    if (setting->type->parse(setting, node->text, field, problem))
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
        struct node *node = table[i].type->write((const char *)settings + table[i].offset);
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

void settings_add_names(struct strings *names)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        strings_add(names, table[i].name);
}

void settings_print_help(FILE *out)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        fprintf(out, "  %-24s %s\n%29s(default: %s)\n", table[i].name, table[i].help, "",
                table[i].default_value);
}
