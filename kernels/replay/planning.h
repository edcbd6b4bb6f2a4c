/* Goes through a rank's calls without making them, to find what the files must hold in the end and
 * where ranks have to line up. */
#ifndef KERNELS_REPLAY_PLANNING_H
#define KERNELS_REPLAY_PLANNING_H

#include "kernels/replay/expected.h"
#include "kernels/replay/pace.h"

/* Collective. */
int plan_replay(struct playhead *playhead, struct replay_pace *pace, struct expected *expected);

#endif
