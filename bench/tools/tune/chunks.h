/* `bench tune` for reads of pieces: the one chunk shape that serves all of a config's pieces. */
#ifndef BENCH_TOOLS_TUNE_CHUNKS_H
#define BENCH_TOOLS_TUNE_CHUNKS_H

#include "bench/tools/tune/tuning.h"
#include "kernels/model/box.h"

/* Whether these cases read pieces of a file whose chunks bench chooses. */
bool tunes_chunks(const struct measurements *cases);
/* Fails unless the cases differ only in their pieces and chunks. */
int chunks_check(const struct measurements *cases, struct problem *problem);

/* A chunk of at most `elements`, in which the pieces together touch few chunks. */
struct shape chunk_for_pieces(const struct shape *array, const struct shape *pieces, size_t count,
                              int64_t elements);

/* Searches, measures the winner afresh and prints the verdict. Returns whether it or the default
 * works. */
bool chunks_tune(struct tuning *tuning);

#endif
