/* Mappings as one string: "key=value;key=value". A backslash protects ; and \ in a value. */
#ifndef BENCH_CASE_PARAMS_MAPPING_H
#define BENCH_CASE_PARAMS_MAPPING_H

#include "kernels/base/text.h"

void mapping_add(struct text *mapping, const char *key, const char *value);
/* Adds each entry as "key=value", without the protection. */
void mapping_entries(const char *mapping, struct strings *entries);
/* Returns the value, interned, or NULL. */
const char *mapping_find(const char *mapping, const char *key);
/* The entries of both, interned and in no order. For one key, `over` wins. */
const char *mapping_overlay(const char *base, const char *over);
/* Interned, with secret_hide applied to each entry. */
const char *mapping_hide_secrets(const char *mapping);

#endif
