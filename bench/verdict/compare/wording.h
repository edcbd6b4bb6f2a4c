/* A verdict in words and as JSON. Nothing here decides. */
#ifndef BENCH_VERDICT_COMPARE_WORDING_H
#define BENCH_VERDICT_COMPARE_WORDING_H

#include "bench/case/table/json.h"
#include "bench/verdict/compare/verdict.h"
#include "kernels/base/units.h"

/* What to do, by how much, how sure, and its caveats. Interned. */
const char *verdict_text(const struct verdict *verdict);
/* Adds `decision`, the speed-up, `rounds_advised`, `caveats` and `advice` to an open object. */
void verdict_add_members(const struct verdict *verdict, struct text *json);
/* "use", "keep", "cannot tell", ... */
const char *decision_name(enum decision decision);

/* "ompio failed in 8 cases where romio worked". Interned. */
const char *failure_clause(const char *failing, size_t failures, size_t corrupt,
                           const char *spared);
/* The columns `speedup`, `speedup_lo` and `speedup_hi`. */
void export_contrast(struct export *export, const struct contrast *contrast);
/* "1.84", "12.3" or "0.043"; "" for NAN. */
struct label format_factor(double factor);
/* "1.52 to 2.21", or "". Interned. */
const char *format_interval(const struct contrast *contrast);

#endif
