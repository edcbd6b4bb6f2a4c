/* Words for a recorded call that failed, crashed or never returned. */
#ifndef BENCH_TOOLS_RECORD_FAILED_CALL_H
#define BENCH_TOOLS_RECORD_FAILED_CALL_H

#include "kernels/replay/reader.h"

/* What follows "Rank 3", for a rank that has been read to its end. Interned; NULL if none did. */
const char *failed_call_describe(const struct call_reader *reader);

#endif
