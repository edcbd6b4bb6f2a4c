/* Workload files: a list of arrays, in the parameters' own names. */
#ifndef BENCH_CASE_CONFIG_WORKLOAD_FILE_H
#define BENCH_CASE_CONFIG_WORKLOAD_FILE_H

#include "bench/case/config/value.h"
#include "bench/case/params/workload.h"

enum { WORKLOAD_MAX_MIB = 4, WORKLOAD_MAX_ARRAYS = 10000 };

/* Reads the file or the shipped workload that `node` names, and yields its name in cases. */
int workload_load(const struct node *node, const struct value_scope *scope, const char **name,
                  struct problem *problem);
/* The same from a tree. The workload is named after `origin`, its file. */
int workload_read(const struct node *root, const char *origin, const struct value_scope *scope,
                  const char **name, struct problem *problem);
/* A file that gives the same workload, when its maps lie beside it. */
struct node *workload_to_node(const struct workload *workload);

#endif
