/* What a try tells its caller. */
#ifndef BENCH_TOOLS_TRY_OUTCOME_H
#define BENCH_TOOLS_TRY_OUTCOME_H

#include <stdbool.h>

/* Its strings are interned. */
struct try_outcome {
    const char *folder;
    int advised;         /* among the variants and then the scripts; -1 to keep the program's own */
    bool differs, fails; /* under some setting that was tried */
    bool refused;        /* some setting is faster, but unsafe */
    bool unwanted;       /* some setting is surely slower, or a caveat withholds it */
    bool can_go_on; /* the program works under its own settings, and nothing cut the try short */
};

#endif
