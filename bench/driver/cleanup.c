#include "bench/driver/run.h"
#include "bench/launch/command_line.h"
#include "bench/launch/environment.h"
#include "bench/system/process.h"
#include "bench/system/scratch.h"
#include "bench/table/table.h"
#include "kernels/base/memory.h"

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

static void clean_up_elsewhere(struct run *run, const struct placement *placement,
                               const struct strings *words)
{
    struct strings none = {0}, added = {0};
    environment_additions(&run->allocation, NULL, placement, &none, &added);
    struct launch_request request = {
        &run->allocation, &run->settings, placement, &added, words, NULL, run->id};
    struct command_line line;
    struct text output = {0};
    struct problem problem = {0};
    if (command_line_make(&request, &line, &problem) ||
        process_capture(&line.argv, &line.environment, CLEANUP_SECONDS, &output, &problem)) {
        progress_clear(&run->progress);
        print_line(stderr, "bench: folders named bench-%s.* may be left on other nodes: %s",
                   run->id, problem.text);
    }
    text_free(&output);
    command_line_free(&line);
    strings_free(&added);
}

static void clean_up(struct run *run, const struct placement *placement, const char *kept_case)
{
    struct strings words = {0};
    strings_add(&words, "cleanup");
    strings_add(&words, run->id);
    strings_add(&words, kept_case ? kept_case : "-");
    for (size_t i = 0; i < run->settings.target_count; i++)
        if (!run->settings.targets[i].missing)
            strings_add(&words, run->settings.targets[i].path);
    /* Shared folders go first, from here, so that the nodes do not all work on them at once. */
    cleanup_main((int)words.count - 1, words.items + 1);
    if (!run->allocation.local)
        clean_up_elsewhere(run, placement, &words);
    strings_free(&words);
}

void run_clean_up(struct run *run, int nodes, const char *kept_case)
{
    struct placement placement = placement_one_a_node(nodes);
    clean_up(run, &placement, kept_case);
    free(placement.counts);
}

void run_clean_up_launch(struct run *run, const struct placement *placement, const char *kept_case)
{
    /* A template may know only {ranks}, and then only the same request reaches the same nodes. */
    if (run->allocation.launcher == LAUNCHER_TEMPLATE)
        clean_up(run, placement, kept_case);
    else
        run_clean_up(run, placement->nodes, kept_case);
}
