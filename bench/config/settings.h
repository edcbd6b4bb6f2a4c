/* The table of settings: what a config says beside its matrix. */
#ifndef BENCH_CONFIG_SETTINGS_H
#define BENCH_CONFIG_SETTINGS_H

#include "bench/config/config.h"

/* Reads the settings among the entries of `root`, with defaults for the rest. The caller frees
 * `settings` also after a failure. */
int settings_read(const struct node *root, struct settings *settings, struct problem *problem);
/* A mapping that settings_read reads back to the same. */
struct node *settings_to_node(const struct settings *settings);
void settings_free(struct settings *settings);
void settings_add_names(struct strings *names);

#endif
