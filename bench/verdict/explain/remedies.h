/* What to change for each cause. */
#ifndef BENCH_VERDICT_EXPLAIN_REMEDIES_H
#define BENCH_VERDICT_EXPLAIN_REMEDIES_H

#include "bench/case/params/variant.h"
#include "bench/verdict/explain/causes.h"

/* Each cause has those that apply to the case and change it, the most promising first. */
struct causes causes_with_remedies(const struct evidence *evidence);

struct variant variant_with_remedy(struct variant variant, const struct remedy *remedy);

#endif
