/* What a recording's folder has beside the model: replay.yaml with its calls, and program.yaml. */
#ifndef BENCH_TOOLS_RECORD_REPLAY_CONFIG_H
#define BENCH_TOOLS_RECORD_REPLAY_CONFIG_H

#include "bench/tools/record/activity.h"
#include "bench/tools/record/folder.h"

#include <stdio.h>

#define REPLAY_CONFIG "replay.yaml"
#define PROGRAM_TRAITS "program.yaml"

/* Each job gets a config in its own folder, and the one with the most time in I/O is moved up. A
 * job that cannot be replayed is told to `out`. `target` is the folder that that job used, or NULL.
 */
int replay_configs_write(const struct recording_folder *folder, const struct activity *activity,
                         FILE *out, const char **target, struct problem *problem);
void replay_config_add_target(struct text *yaml, const char *target);

#endif
