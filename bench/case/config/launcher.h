/* The `launcher` and `launcher_args` settings: words that never pass through a shell. */
#ifndef BENCH_CASE_CONFIG_LAUNCHER_H
#define BENCH_CASE_CONFIG_LAUNCHER_H

#include "bench/case/yaml/document.h"

/* Takes a list, or a string that is split on white space with ' " and \ as quotes. The caller
 * frees `words` also after a failure. Messages lack the place. */
int launcher_read_words(const struct node *node, struct strings *words, struct problem *problem);
/* The same, for a launcher's name or a template. */
int launcher_read(const struct node *node, struct strings *words, struct problem *problem);

#endif
