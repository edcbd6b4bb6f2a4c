/* Which keys belong where. The messages point a stray or misspelled key to its place. */
#ifndef BENCH_CONFIG_KEYS_H
#define BENCH_CONFIG_KEYS_H

#include "kernels/base/problem.h"

enum key_place {
    KEY_AT_TOP,    /* settings, `matrix` and `exclude` */
    KEY_IN_MATRIX, /* parameters */
    KEY_ANYWHERE,  /* either, as for --set */
};

/* The message lacks the file and line. */
int key_check(const char *key, enum key_place place, struct problem *problem);
/* For text that stands where keys should: how to write them, if it looks like a try; else "". */
const char *key_advice(const char *text);

#endif
