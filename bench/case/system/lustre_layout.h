/* A Lustre layout, in its two outer forms: the arguments of `lfs setstripe`, and the bytes of the
 * attribute lustre.lov. Nothing here touches a file system. */
#ifndef BENCH_CASE_SYSTEM_LUSTRE_LAYOUT_H
#define BENCH_CASE_SYSTEM_LUSTRE_LAYOUT_H

#include "kernels/base/text.h"

#include <stdint.h>

#define LAYOUT_ATTRIBUTE "lustre.lov"
#define LAYOUT_EOF INT64_MAX
enum { LAYOUT_MOST_PARTS = 64, LAYOUT_MOST_OSTS = 8000, LUSTRE_MOST_STRIPES = 2000 };
/* Sites warn against wider striping, so only a user may ask for it. */
enum { MOST_ADVISED_OSTS = 128 };

/* What Lustre calls a component. */
struct layout_part {
    int64_t start, end; /* the bytes of the file that it holds; a start of 0 begins a mirror */
    int count;          /* of stripes; 0: the default; -N: N on every OST */
    int64_t size;       /* of a stripe; 0: the default */
    int64_t extension;  /* the step in which it grows while its OSTs have room, or 0 */
    char pool[16];
    bool overstriped, on_mdt;
    /* The user may choose the first OST, or all. A file does not remember whether anyone did. */
    enum { OSTS_ANY, OSTS_FIRST_CHOSEN, OSTS_ALL_CHOSEN } choice;
    int osts_at, ost_count; /* in the layout's `osts`: those chosen, or those that a file has */
};

struct lustre_layout {
    bool composite;
    int part_count, ost_count;
    struct layout_part parts[LAYOUT_MOST_PARTS];
    uint16_t osts[LAYOUT_MOST_OSTS];
};

int layout_parse(const char *arguments, struct lustre_layout *layout, struct problem *problem);
/* Equal layouts give equal text, which needs no quotes in a shell. */
void layout_format(const struct lustre_layout *layout, struct text *arguments);

/* Returns NULL, or what is wrong with the bytes. Safe in a signal handler. */
const char *layout_decode(const unsigned char *bytes, size_t length, struct lustre_layout *layout);
/* The same for what a folder gives to new files. The bytes may go on past the layout. */
const char *layout_decode_folder(const unsigned char *bytes, size_t length,
                                 struct lustre_layout *layout);
/* For a folder. */
void layout_encode(const struct lustre_layout *layout, struct text *bytes);

/* The part of the first mirror that holds the last of `file_bytes`, or else its last part. */
const struct layout_part *layout_last_part(const struct lustre_layout *layout, int64_t file_bytes);

#endif
