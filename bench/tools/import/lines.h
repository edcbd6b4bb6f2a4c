/* The commented lines of YAML that imported configs and workloads share. */
#ifndef BENCH_TOOLS_IMPORT_LINES_H
#define BENCH_TOOLS_IMPORT_LINES_H

#include "kernels/base/map.h"
#include "kernels/datafile/datafile.h"

/* The user's names go through here and nowhere else: it puts any UTF-8 text on one line. `comment`
 * may be NULL. */
void add_entry(struct text *yaml, const char *indent, const char *key, const char *value,
               const char *comment);
/* The same, inside an item of a list. */
void add_parameter(struct text *yaml, const char *key, const char *value, const char *comment);
void add_filter_and_shuffle(struct text *yaml, const struct variable_info *info);
/* Comments on what the parameters cannot express. */
void add_departures(struct text *yaml, const struct variable_info *info);

/* Puts _ for each byte that is not UTF-8. */
void make_utf8(char *text);
/* A name that netCDF takes, and that is neither another array's nor one that bench uses itself.
 * `joined` says that some array stands for several variables. Interned. */
const char *array_name(const char *given, bool joined, struct map *taken);

/* With its article: "an HDF5". */
const char *format_name(const struct variable_info *info);
struct shape without_first_axis(const struct shape *shape);

#endif
