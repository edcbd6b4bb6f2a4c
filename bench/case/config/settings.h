/* The table of settings: what a config says beside its matrix. */
#ifndef BENCH_CASE_CONFIG_SETTINGS_H
#define BENCH_CASE_CONFIG_SETTINGS_H

#include "bench/case/yaml/document.h"

#include <stdint.h>
#include <stdio.h>

enum { CONFIG_MAX_TARGETS = 256 };

/* Which samples of a launch have their data checked. */
enum verify { VERIFY_NONE, VERIFY_EVERY, VERIFY_LAST };

struct target {
    const char *name;
    const char *path;    /* absolute, with ~ and variables expanded; as written when `missing` */
    const char *missing; /* why there is no path, such as "$SCRATCH is not set"; or NULL */
};

/* Strings are interned. */
struct settings {
    const char *name;
    struct target *targets;
    size_t target_count;
    int rounds, repetitions, warmup;
    enum verify verify;
    bool isolate, oversubscribe, stop_when_clear;
    int64_t seed;
    double timeout_s, budget_s, pass_budget_s, precision; /* 0 when not set */
    struct strings launcher; /* "auto", "srun", "mpirun", or the words of a template */
    struct strings launcher_args;
};

/* Reads the settings among the entries of `root`, with defaults for the rest. The caller frees
 * `settings` also after a failure. */
int settings_read(const struct node *root, struct settings *settings, struct problem *problem);
/* A mapping that settings_read reads back to the same. */
struct node *settings_to_node(const struct settings *settings);
void settings_free(struct settings *settings);
/* Lists the settings, each with its default and meaning. */
void settings_print_help(FILE *out);

/* NULL when there is none of that name. */
const struct target *settings_target(const struct settings *settings, const char *name);
/* Yields the target's name as it was declared. The message lacks the place. */
int settings_choose_target(const struct settings *settings, const char *word, const char **name,
                           struct problem *problem);

enum key_place {
    KEY_AT_TOP,    /* settings, `matrix` and `exclude` */
    KEY_IN_MATRIX, /* parameters */
    KEY_ANYWHERE,  /* either, as for --set */
};

/* Points a stray or misspelled key to its place. The message lacks the file and line. */
int key_check(const char *key, enum key_place place, struct problem *problem);
/* For text that stands where keys should: how to write them, if it looks like a try; else "". */
const char *key_advice(const char *text);

#endif
