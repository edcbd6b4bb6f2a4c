/* What a verdict on speed must not be read without. */
#ifndef BENCH_VERDICT_COMPARE_CAVEATS_H
#define BENCH_VERDICT_COMPARE_CAVEATS_H

#include "bench/case/results/result_list.h"

/* Adds sentences about the cases behind a verdict on these axes: settings that nothing reads, what
 * the filters save and ask of readers, targets that are not shared storage, and an unused network.
 */
void add_caveats(const struct result_list *cases, const struct axes *axes, struct text *prose);

/* The warnings which say that a setting had no effect. Ends with NULL. */
extern const char *const no_effect_tags[];
/* Those on a case that is ok, which say that its stack is not. Ends with NULL. */
extern const char *const unsound_tags[];
/* Whether the case's value may be a hint or a variable that nothing reads, or an unused component.
 */
bool value_may_be_ignored(const struct result *result, enum param_id id);
/* The same for its value on any of the axes. */
bool is_ignored_setting(const struct result *result, const struct axes *axes);
/* Of a case's target. The second holds where the nodes do not share it, so that each had a file. */
bool is_in_memory(const struct result *result);
bool was_split_by_node(const struct result *result);

#endif
