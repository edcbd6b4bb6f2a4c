/* The check for all that a result folder may advise. */
#ifndef BENCH_TOOLS_CHECK_FOLDER_H
#define BENCH_TOOLS_CHECK_FOLDER_H

#include "bench/case/system/process.h"
#include "kernels/base/problem.h"

/* Ends a run: checks what its answers will advise, within CHECK_SECONDS, and then gives them. */
int check_and_answer(const char *folder, struct problem *problem);
/* `bench doctor --check`: checks each setting that the folder's cases have, alone and as they
 * combine them, and prints the outcomes. Fails if one stays unchecked. */
enum exit_code check_folder(const char *folder, struct problem *problem);

#endif
