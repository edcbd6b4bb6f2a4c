/* One value of a parameter: what a config adds to the parameter's own spellings. */
#ifndef BENCH_CASE_CONFIG_VALUE_H
#define BENCH_CASE_CONFIG_VALUE_H

#include "bench/case/config/settings.h"
#include "bench/case/params/case.h"

/* Where a run's folder keeps its workloads and maps. */
#define COPIES_FOLDER "workloads/"

enum { CONFIG_MAX_VALUE_BYTES = 16384 };

/* What values refer to. */
struct value_scope {
    const struct settings *settings;
    const char *folder;    /* of the config file, or NULL */
    const char *map_order; /* the matrix's, for a workload's maps, or NULL */
};

/* Yields the canonical text, interned, which may be a range. The message has the place. */
int value_read(enum param_id id, const struct node *node, const struct value_scope *scope,
               const char **canonical, struct problem *problem);
/* The same for a text that names no file, target or range. The message lacks the place. */
int value_canonical(enum param_id id, const char *text, const char **canonical,
                    struct problem *problem);
/* What reads back to the same text, if workloads and maps have been copied to `copies`. */
struct node *value_to_node(enum param_id id, const char *canonical, const char *copies);

/* Finds a workload or a map: first beside the file that `node` is from, then in the current folder.
 */
int value_find_file(const struct node *node, const char *written, const struct value_scope *scope,
                    const char **path, struct problem *problem);
/* Where FILE starts, in a value that names FILE:VARIABLE; otherwise NULL. */
const char *value_file_start(enum param_id id, const char *text);
/* Whether the parameter takes ranges such as 1..max. */
bool value_takes_ranges(enum param_id id);

#endif
