/* Numbers as people type and read them. Parsers take the whole text and refuse what is ambiguous.
 */
#ifndef KERNELS_BASE_UNITS_H
#define KERNELS_BASE_UNITS_H

#include "kernels/base/problem.h"

#include <stdint.h>

/* A whole number from `least` to `most`: 30000, 30_000, 3e4. */
int parse_count(const char *text, int64_t least, int64_t most, int64_t *count,
                struct problem *problem);
/* 4096, 4 GiB, 1.5TB. "4G" is refused: it may be either. */
int parse_bytes(const char *text, int64_t *bytes, struct problem *problem);
/* Bytes a second, above 0: 2GiB/s, 100Gbit/s, 100Gb/s. A bare number is MiB/s. */
int parse_rate(const char *text, double *rate, struct problem *problem);
/* 90, 90s, 250ms, 30m, 1h30m, 2d, 01:30:00. A bare number is seconds. */
int parse_seconds(const char *text, double *seconds, struct problem *problem);
/* 10% or 0.1, as a fraction above 0. A bare number of 1 or more is refused. */
int parse_fraction(const char *text, double *fraction, struct problem *problem);
/* A finite number, with a sign if wanted. */
int parse_real(const char *text, double *value, struct problem *problem);
/* true, false, yes, no, on, off, in any case. */
int parse_flag(const char *text, bool *flag, struct problem *problem);

/* Returned by value, for use inside one printf call. */
struct label {
    char text[48];
};

struct label format_bytes(double bytes);     /* 1.50 GiB */
struct label format_seconds(double seconds); /* 12.3 ms, 4 min 10 s */

#endif
