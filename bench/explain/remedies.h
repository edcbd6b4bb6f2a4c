/* What to change for each cause. */
#ifndef BENCH_EXPLAIN_REMEDIES_H
#define BENCH_EXPLAIN_REMEDIES_H

#include "bench/driver/variant.h"
#include "bench/explain/causes.h"

/* Adds those that apply to the case and change it, the most promising first. */
void suggest_remedies(const struct evidence *evidence, struct cause *cause);

struct variant variant_with_remedy(struct variant variant, const struct remedy *remedy);

#endif
