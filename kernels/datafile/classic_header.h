/* The header of a CDF-1, CDF-2 or CDF-5 file. It is parsed here because netCDF-C reads zeros past
 * the end of a truncated file, and does not tell the offsets that would show it. */
#ifndef KERNELS_DATAFILE_CLASSIC_HEADER_H
#define KERNELS_DATAFILE_CLASSIC_HEADER_H

#include "kernels/datafile/reader.h"

struct classic_type {
    enum dtype dtype;
    bool is_unsigned;
    bool is_text;
};

struct classic_variable {
    char *name;
    struct classic_type type;
    int64_t dims;
    int64_t size[MAX_DIMS]; /* of the first dimensions; 0 for the unlimited one */
    bool has_records;
    int64_t bytes; /* of one record, where it has records */
    int64_t begin;
};

struct classic_header {
    int64_t records;
    int64_t record_bytes; /* from one record of a variable to its next */
    struct classic_variable *variables;
    size_t variable_count;
};

/* Fails unless the file holds all that its header promises. Free the header even then. */
int classic_header_read(const struct local_file *file, struct classic_header *header,
                        struct problem *problem);
void classic_header_free(struct classic_header *header);

#endif
