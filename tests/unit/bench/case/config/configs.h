/* Loads configs from text, and shows their cases as text. */
#ifndef TESTS_UNIT_BENCH_CONFIG_CONFIGS_H
#define TESTS_UNIT_BENCH_CONFIG_CONFIGS_H

#include "tests/unit/unit.h"

#include "bench/case/config/config.h"
#include "kernels/base/map.h"

#include <stdlib.h>

enum { MAX_RANKS = 6, MAX_NODES = 3 };

/* The words of --set. */
#define SET(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Any config here is called c.yaml, and its second target is on Lustre. */
static inline int try_config(const char *yaml, const char *const *sets, struct config *config,
                             struct case_list *cases, struct problem *problem)
{
    static const bool striped[CONFIG_MAX_TARGETS] = {false, true};
    struct strings words = {0};
    for (; sets && *sets; sets++)
        strings_add(&words, *sets);
    struct node *root = NULL;
    int failed = document_parse("c.yaml", yaml, strlen(yaml), &root, problem) ||
                 config_from_node(root, &words, config, problem) ||
                 (cases && config_expand(config, MAX_RANKS, MAX_NODES, striped, cases, problem));
    node_free(root);
    strings_free(&words);
    return failed;
}

/* `cases` may be NULL. */
static inline struct config load(const char *yaml, const char *const *sets, struct case_list *cases)
{
    struct config config = {0};
    struct problem problem = {0};
    if (try_config(yaml, sets, &config, cases, &problem))
        fail_msg("%.300s\nis refused: %s", yaml, problem.text);
    return config;
}

static inline const char *refusal(const char *yaml, const char *const *sets)
{
    struct config config = {0};
    struct case_list cases = {0};
    struct problem problem = {0};
    if (!try_config(yaml, sets, &config, &cases, &problem))
        fail_msg("%.300s\nis accepted", yaml);
    assert_int_equal(problem.status, STATUS_ERROR);
    config_free(&config);
    return intern(problem.text);
}

/* For the columns "api ranks": "hdf5/1 hdf5/2". The column "case" is the id. */
static inline const char *cases_of(const char *yaml, const char *const *sets, const char *columns)
{
    struct case_list cases = {0};
    struct config config = load(yaml, sets, &cases);
    struct strings names = {0};
    struct text shown = {0};
    strings_split(&names, columns, ' ');
    for (size_t i = 0; i < cases.count; i++) {
        for (size_t j = 0; j < names.count; j++) {
            int id = param_find(names.items[j]);
            text_add(&shown, j ? "/" : i ? " " : "");
            text_add(&shown, id < 0 ? cases.items[i].id : cases.items[i].values[id]);
        }
    }
    const char *result = intern(text_string(&shown));
    text_free(&shown);
    strings_free(&names);
    free(cases.items);
    config_free(&config);
    return result;
}

/* Frees the tree. */
static inline const char *yaml_of(struct node *tree)
{
    struct text yaml = {0};
    document_write(tree, &yaml);
    const char *result = intern(text_string(&yaml));
    text_free(&yaml);
    node_free(tree);
    return result;
}

/* `format` has a %d or none, for the number of each repetition. */
static inline void add_repeated(struct text *text, const char *format, int count)
{
    for (int i = 0; i < count; i++)
        text_printf(text, format, i);
}

#endif
