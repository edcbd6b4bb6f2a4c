/* Finding a Python that can plot, and handing over to it. */
#ifndef BENCH_REPORT_PYTHON_H
#define BENCH_REPORT_PYTHON_H

#include "kernels/base/text.h"

/* Replaces this process with the program in plot/, which reads `json` on its standard input.
 * Returns only on failure. */
int become_python(const struct text *json, struct problem *problem);

#endif
