/* Cuts a file of the user's into parts that are compared one by one, and hashes each. */
#ifndef BENCH_TOOLS_TRY_FILE_PARTS_H
#define BENCH_TOOLS_TRY_FILE_PARTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum part_kind {
    PART_DATA,
    PART_REMARK, /* text, a header or a few bytes: the place for a date or a duration */
    PART_UNREADABLE,
};

struct file_part {
    const char *name; /* interned; a variable's, or one that only tells the parts of a file apart */
    bool is_variable;
    enum part_kind kind;
    int64_t bytes;
    uint64_t hash; /* of a variable's shape and values, wherever and however the file holds them */
};

struct file_parts {
    struct file_part *items;
    size_t count;
};

/* The variables of an HDF5 or netCDF file. False for any other file, and for one that is damaged.
 * HDF5 may crash on such a file. */
bool parts_of_variables(const char *path, struct file_parts *parts);
/* A text file is one part. Another has its header apart, in case that holds a date. */
void parts_of_bytes(const char *path, struct file_parts *parts);

#endif
