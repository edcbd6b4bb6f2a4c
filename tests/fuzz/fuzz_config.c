/* An input is a config, followed by any number of lines "--set KEY=VALUE". Whatever is accepted
 * must survive being written and read again, as it does in run.yaml. */
#include "tests/fuzz/fuzz.h"

#include "bench/config/config.h"
#include "kernels/base/memory.h"

#include <string.h>

enum { MAX_RANKS = 6, MAX_NODES = 2, MOST_CASES_REREAD = 100 };

static bool same_tree(const struct node *a, const struct node *b)
{
    if (a->kind != b->kind || a->count != b->count || (a->text && !equal(a->text, b->text)) ||
        (a->key && !equal(a->key, b->key)))
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!same_tree(a->children[i], b->children[i]))
            return false;
    return true;
}

static struct node *reread(const struct node *tree)
{
    struct text yaml = {0};
    struct problem problem = {0};
    struct node *copy = NULL;
    document_write(tree, &yaml);
    REQUIRE(document_parse("copy", yaml.data, yaml.length, &copy, &problem) == 0, problem.text);
    REQUIRE(same_tree(tree, copy), yaml.data);
    text_free(&yaml);
    return copy;
}

static int expand(const struct config *config, struct case_list *cases, struct problem *problem)
{
    static const bool striped[CONFIG_MAX_TARGETS] = {true};
    return config_expand(config, MAX_RANKS, MAX_NODES, striped, cases, problem);
}

/* Frees `tree`. Without `expected`, it only has to read back as itself. */
static void require_cases(struct node *tree, const struct case_list *expected)
{
    struct node *copy = reread(tree);
    struct problem problem = {0};
    struct config config;
    struct case_list cases = {0};
    REQUIRE(config_from_node(copy, NULL, &config, &problem) == 0, problem.text);
    struct node *rewritten = config_to_node(&config);
    for (size_t i = 0; i < tree->count; i++) {
        const char *key = tree->children[i]->key;
        /* A list of one block is written as that block. */
        if (!equal(key, "matrix") || tree->children[i]->kind == NODE_MAP)
            REQUIRE(same_tree(tree->children[i], node_find(rewritten, key)), key);
    }
    node_free(rewritten);
    if (expected) {
        REQUIRE(expand(&config, &cases, &problem) == 0, problem.text);
        REQUIRE(cases.count == expected->count, "");
        for (size_t i = 0; i < cases.count; i++)
            REQUIRE(equal(cases.items[i].id, expected->items[i].id), cases.items[i].id);
    }
    free(cases.items);
    config_free(&config);
    node_free(copy);
    node_free(tree);
}

/* Resolving such a case opens the file, and a mutant may name any. */
static bool names_a_file(const struct node *node)
{
    bool named = (node->text && starts_with(node->text, "sample:")) ||
                 (node->key && equal(node->key, "source"));
    for (size_t i = 0; !named && i < node->count; i++)
        named = names_a_file(node->children[i]);
    return named;
}

static void check_config(const struct config *config)
{
    struct node *tree = config_to_node(config);
    struct problem problem = {0};
    struct case_list cases = {0};
    bool compare = !names_a_file(tree) && expand(config, &cases, &problem) == 0 &&
                   cases.count <= MOST_CASES_REREAD;
    require_cases(tree, compare ? &cases : NULL);
    if (compare)
        require_cases(config_node_of_cases(&config->settings, cases.items, cases.count), &cases);
    free(cases.items);
}

/* Returns the length of the config. */
static size_t split_overrides(const char *bytes, size_t size, struct strings *overrides)
{
    static const char sign[] = "\n--set ";
    const char *first = memmem(bytes, size, sign, strlen(sign));
    if (!first)
        return size;
    char *rest = xformat("%.*s", (int)(bytes + size - first), first);
    for (const char *at = rest; (at = strstr(at, sign));) {
        at += strlen(sign);
        strings_printf(overrides, "%.*s", (int)strcspn(at, "\n"), at);
    }
    free(rest);
    return (size_t)(first - bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct strings overrides = {0};
    struct problem problem = {0};
    struct node *tree = NULL;
    struct config config = {0};
    size_t length = split_overrides((const char *)data, size, &overrides);
    if (document_parse("input", (const char *)data, length, &tree, &problem) == 0)
        node_free(reread(tree));
    if (tree && config_from_node(tree, &overrides, &config, &problem) == 0)
        check_config(&config);
    else
        REQUIRE(starts_with(problem.text, "input") || starts_with(problem.text, "--set "),
                problem.text);
    config_free(&config);
    node_free(tree);
    strings_free(&overrides);
    return 0;
}
