/* The check for all that a result folder may advise. */
#ifndef BENCH_TOOLS_CHECK_FOLDER_H
#define BENCH_TOOLS_CHECK_FOLDER_H

#include "bench/case/system/process.h"
#include "kernels/base/problem.h"

/* `bench doctor --check`: checks each setting that the folder's cases have, alone and as they
 * combine them, and prints the outcomes. Fails if one stays unchecked. */
enum exit_code check_folder(const char *folder, struct problem *problem);

#endif
