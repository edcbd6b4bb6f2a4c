/* The parameter table, for people. */
#ifndef BENCH_CASE_REFERENCE_H
#define BENCH_CASE_REFERENCE_H

#include "bench/case/params.h"

#include <stdio.h>

void reference_print_help(FILE *out);
/* docs/parameters.md */
int reference_print_page(FILE *out);
/* The cases that a parameter applies to, in words. */
const char *reference_where(const struct param *param);

#endif
