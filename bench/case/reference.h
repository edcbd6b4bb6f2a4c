/* The parameter table, for people. */
#ifndef BENCH_CASE_REFERENCE_H
#define BENCH_CASE_REFERENCE_H

#include <stdio.h>

void reference_print_help(FILE *out);
/* docs/parameters.md */
int reference_print_page(FILE *out);

#endif
