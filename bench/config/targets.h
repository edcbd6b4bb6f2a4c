/* The `targets` setting: names for the folders that are measured. */
#ifndef BENCH_CONFIG_TARGETS_H
#define BENCH_CONFIG_TARGETS_H

#include "bench/config/config.h"

int targets_read(const struct node *map, struct settings *settings, struct problem *problem);
struct node *targets_to_node(const struct settings *settings);
/* Yields the target's name as it was declared. The message lacks the place. */
int targets_choose(const struct settings *settings, const char *word, const char **name,
                   struct problem *problem);

#endif
