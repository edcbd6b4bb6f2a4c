/* The configs that come with bench, and the --config option that finds them. */
#ifndef BENCH_CLI_SHIPPED_H
#define BENCH_CLI_SHIPPED_H

#include "bench/case/config/config.h"
#include "bench/cli/command.h"

/* Lists them, each with the first line of its opening comment. */
void shipped_print(FILE *out);
/* Loads --config, which is a path or else a shipped config's name, with every --set. */
int shipped_load(const struct arguments *arguments, struct config *config, struct problem *problem);

#endif
