/* The made-up values of a replay. A byte's high half follows from its place in the file, so any
 * read can be checked. Its low half follows from the write's stamp too, so a lost overwrite shows.
 */
#ifndef KERNELS_REPLAY_VALUES_H
#define KERNELS_REPLAY_VALUES_H

#include <stdbool.h>
#include <stdint.h>

enum {
    STAMP_INPUT, /* of what was there before the program */
    STAMP_LOOSE, /* fits any place: for the shared pointer, and memory that is written many times */
    FIRST_FREE_STAMP,
};

enum { UNREAD_BYTE = 0x55 }; /* is in no file */

void values_make(uint64_t seed, uint32_t stamp, int64_t at, int64_t bytes, unsigned char *values);
/* How many of the first bytes were made for this place, with whichever stamp but STAMP_LOOSE. */
int64_t values_in_place(uint64_t seed, int64_t at, int64_t bytes, const unsigned char *values);
bool value_is_loose(unsigned char value);

#endif
