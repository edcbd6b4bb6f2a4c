/* The parsers of the parameter table. */
#ifndef BENCH_CASE_VALUES_H
#define BENCH_CASE_VALUES_H

#include "bench/case/params.h"

param_parser value_choice;        /* one of `choices`, into an enum */
param_parser value_flag;          /* into a bool */
param_parser value_count;         /* `least` to `most`, into an int64_t */
param_parser value_count_or_word; /* the same, or one of `choices`, which gives 0 */
param_parser value_bytes;         /* a multiple of `least` up to `most`, or `default` */
param_parser value_stripe_count;
param_parser value_text;
param_parser value_reference; /* FILE:VARIABLE */
param_parser value_component;
param_parser value_transports;
param_parser value_hints, value_variables;
param_parser value_kernel, value_api, value_shape, value_decomp, value_pattern, value_quantize,
    value_chunk, value_filter;

#endif
