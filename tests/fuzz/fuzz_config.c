/* An input is a config, followed by any number of lines "--set KEY=VALUE". Whatever is accepted
 * must survive being written and read again, as it does in run.yaml. An input with the key `arrays`
 * is a workload, which must survive as its copy in a run's folder does. */
#include "tests/fuzz/fuzz.h"

#include "bench/case/config/config.h"
#include "bench/case/config/workload_file.h"
#include "kernels/base/hash.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <inttypes.h>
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

static void check_workload(const struct node *tree, const char *origin)
{
    struct problem problem = {0};
    const struct value_scope scope = {.settings = &(struct settings){0}};
    const char *given[PARAM_COUNT] = {0}, *again;
    if (workload_read(tree, origin, &scope, &given[PARAM_WORKLOAD], &problem)) {
        REQUIRE(starts_with(problem.text, "input"), problem.text);
        return;
    }
    struct node *written = workload_to_node(workload_find(given[PARAM_WORKLOAD]));
    struct node *copy = reread(written);
    REQUIRE(workload_read(copy, origin, &scope, &again, &problem) == 0, problem.text);
    REQUIRE(again == given[PARAM_WORKLOAD], again);
    struct case_context context = {.max_ranks = MAX_RANKS, .max_nodes = MAX_NODES};
    if (!names_a_file(written))
        case_resolve(given, &context, &(struct bench_case){0}, &(enum param_id){0}, &problem);
    node_free(copy);
    node_free(written);
}

/* Workloads and maps are opened as soon as they are named. */
static bool opens_a_file(const char *bytes, size_t size)
{
    char *text = xformat("%.*s", (int)size, bytes);
    bool opens = strcasestr(text, "map:") || strstr(text, "workload");
    free(text);
    return opens;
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
    if (opens_a_file((const char *)data, size))
        return 0;
    struct strings overrides = {0};
    struct problem problem = {0};
    struct node *tree = NULL;
    struct config config = {0};
    size_t length = split_overrides((const char *)data, size, &overrides);
    if (document_parse("input", (const char *)data, length, &tree, &problem) == 0)
        node_free(reread(tree));
    if (node_find(tree, "arrays"))
        check_workload(tree, intern_format("input%" PRIx64, hash_bytes(data, size)));
    else if (tree && config_from_node(tree, &overrides, &config, &problem) == 0)
        check_config(&config);
    else
        REQUIRE(starts_with(problem.text, "input") || starts_with(problem.text, "--set "),
                problem.text);
    config_free(&config);
    node_free(tree);
    strings_free(&overrides);
    return 0;
}
