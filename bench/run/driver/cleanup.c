#include "bench/run/driver/cleanup.h"

#include "bench/case/system/process.h"
#include "bench/case/system/scratch.h"
#include "bench/run/launch/command_line.h"
#include "bench/run/launch/environment.h"

#include <stdlib.h>

#define CLEANUP_SECONDS 120.0

int cleanup_main(int count, char **words)
{
    if (count < 2)
        return 2;
    for (int i = 2; i < count; i++)
        scratch_clean_target(words[i], words[0], equal(words[1], "-") ? NULL : words[1]);
    scratch_clean_node(words[0]);
    return 0;
}

int run_on_each_node(struct launch_request request, double seconds, struct problem *problem)
{
    /* A template may know only {ranks}, and then only the same request reaches the same nodes. */
    const struct placement *used = request.placement;
    struct placement one_a_node =
        placement_one_a_node(used ? used->nodes : (int)request.allocation->count);
    if (!used || request.allocation->launcher != LAUNCHER_TEMPLATE)
        request.placement = &one_a_node;
    struct strings none = {0}, added = {0};
    environment_additions(request.allocation, NULL, request.placement, &none, &added);
    request.variables = &added;
    struct command_line line;
    struct text output = {0};
    int result = command_line_make(&request, &line, problem);
    if (result == 0)
        result = process_capture(&line.argv, &line.environment, seconds, &output, problem);
    text_free(&output);
    command_line_free(&line);
    strings_free(&added);
    free(one_a_node.counts);
    return result;
}

int cleanup_nodes(const char *run_id, const struct settings *settings,
                  const struct allocation *allocation, const struct placement *placement,
                  const char *kept_case, struct problem *problem)
{
    struct strings words = {0};
    strings_add(&words, "cleanup");
    strings_add(&words, run_id);
    strings_add(&words, kept_case ? kept_case : "-");
    for (size_t i = 0; i < settings->target_count; i++)
        if (!settings->targets[i].missing)
            strings_add(&words, settings->targets[i].path);
    /* Shared folders go first, from here, so that the nodes do not all work on them at once. */
    cleanup_main((int)words.count - 1, words.items + 1);
    struct launch_request request = {allocation, settings, placement, NULL, &words, NULL, run_id};
    int result = allocation->local ? 0 : run_on_each_node(request, CLEANUP_SECONDS, problem);
    strings_free(&words);
    return result;
}
