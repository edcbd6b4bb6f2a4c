#include "base/memory.h"
#include "bench/launch/command_line.h"
#include "bench/launch/environment.h"
#include "bench/run/run.h"
#include "bench/system/process.h"
#include "bench/system/scratch.h"
#include "bench/table/table.h"

#include <stdlib.h>

#define SWEEP_SECONDS 120.0

int sweep_main(int count, char **words)
{
    if (count < 2)
        return 2;
    for (int i = 2; i < count; i++)
        scratch_sweep(words[i], words[0], equal(words[1], "-") ? NULL : words[1]);
    scratch_sweep_node(words[0]);
    return 0;
}

static void sweep_elsewhere(struct run *run, const struct placement *placement,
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
        process_capture(&line.argv, &line.environment, SWEEP_SECONDS, &output, &problem)) {
        progress_clear(&run->progress);
        print_line(stderr, "bench: folders named bench-%s.* may be left on other nodes: %s",
                   run->id, problem.text);
    }
    text_free(&output);
    command_line_free(&line);
    strings_free(&added);
}

static void sweep(struct run *run, const struct placement *placement, const char *kept_case)
{
    struct strings words = {0};
    strings_add(&words, "sweep");
    strings_add(&words, run->id);
    strings_add(&words, kept_case ? kept_case : "-");
    for (size_t i = 0; i < run->settings.target_count; i++)
        if (!run->settings.targets[i].missing)
            strings_add(&words, run->settings.targets[i].path);
    /* Shared folders go first, from here, so that the nodes do not all work on them at once. */
    sweep_main((int)words.count - 1, words.items + 1);
    if (!run->allocation.local)
        sweep_elsewhere(run, placement, &words);
    strings_free(&words);
}

void run_sweep(struct run *run, int nodes, const char *kept_case)
{
    struct placement placement = placement_one_a_node(nodes);
    sweep(run, &placement, kept_case);
    free(placement.counts);
}

void run_sweep_launch(struct run *run, const struct placement *placement, const char *kept_case)
{
    /* A template may know only {ranks}, and then only the same request reaches the same nodes. */
    if (run->allocation.launcher == LAUNCHER_TEMPLATE)
        sweep(run, placement, kept_case);
    else
        run_sweep(run, placement->nodes, kept_case);
}
