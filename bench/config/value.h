/* One value of a parameter: what a config adds to the parameter's own spellings. */
#ifndef BENCH_CONFIG_VALUE_H
#define BENCH_CONFIG_VALUE_H

#include "bench/config/config.h"

/* What values refer to. */
struct value_scope {
    const struct settings *settings;
    const char *folder; /* of the config file, or NULL */
};

/* Yields the canonical text, interned, which may be a range. The message has the place. */
int value_read(enum param_id id, const struct node *node, const struct value_scope *scope,
               const char **canonical, struct problem *problem);
/* What value_read reads back to the same text. */
struct node *value_to_node(enum param_id id, const char *canonical);
/* The canonical mapping `base`, with the single entry of the mapping `entry` set in it. */
int value_overlay(enum param_id id, const char *base, const char *entry, const char **canonical,
                  struct problem *problem);

/* Where FILE starts, in a value that names FILE:VARIABLE; otherwise NULL. */
const char *value_file_start(enum param_id id, const char *text);
/* Whether the parameter takes ranges such as 1..max. */
bool value_takes_ranges(enum param_id id);

#endif
