/* What a run can learn from the recording that its cases come from. */
#ifndef BENCH_TOOLS_RECORD_RECORDING_H
#define BENCH_TOOLS_RECORD_RECORDING_H

#include "bench/case/results/measurement.h"
#include "bench/verdict/safety/outcomes.h"

#include <stdio.h>

/* These two take a replay, or a model at any size. The path of replay.yaml is NULL if there is
 * none. */
struct program_traits recording_traits(const struct bench_case *is);
const char *recording_replay_of(const struct bench_case *is);

/* Before the rows are written: gives a warning to the cases of a model that is far from the calls
 * that it stands for. */
void recording_judge_models(const struct measurements *measurements);
/* Sets each case of a model beside those calls. */
void recording_print_nearness(const struct measurements *measurements, FILE *out);

#endif
