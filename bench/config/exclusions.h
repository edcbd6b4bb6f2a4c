/* An index of the `exclude` entries, which tests a case against 64 of them at a time. */
#ifndef BENCH_CONFIG_EXCLUSIONS_H
#define BENCH_CONFIG_EXCLUSIONS_H

#include "bench/config/matrix.h"

struct exclusions *exclusions_new(const struct block_list *rules,
                                  const struct case_context *context);
/* Whether an entry has, for each of its parameters, the value that the matrix gave (NULL for none)
 * or the one that the case came to. So `io: romio` matches the POSIX case that came from it,
 * although that case has no `io`. */
bool exclusions_match(const struct exclusions *exclusions, const char *const given[PARAM_COUNT],
                      const char *const resolved[PARAM_COUNT]);
void exclusions_free(struct exclusions *exclusions);

#endif
