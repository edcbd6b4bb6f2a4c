/* Works a recording's index out from the calls of all its ranks. */
#ifndef KERNELS_REPLAY_SURVEY_H
#define KERNELS_REPLAY_SURVEY_H

#include "kernels/replay/index.h"

/* Reads and checks calls/0, calls/1 and so on, and writes calls/index. */
int replay_index_write(const char *recording, struct problem *problem);

#endif
