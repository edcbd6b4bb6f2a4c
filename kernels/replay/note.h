/* The encoding of all that a recorded program leaves behind.
 *
 * A file is a line that names its format, and then notes. A note is its kind, how many numbers it
 * has, the numbers, the length of its text, and the text. A number has its sign in the lowest bit,
 * and takes seven bits a byte, the lowest first. */
#ifndef KERNELS_REPLAY_NOTE_H
#define KERNELS_REPLAY_NOTE_H

#include "kernels/base/text.h"

#include <stdint.h>
#include <stdio.h>

enum { NOTE_NUMBER_BYTES = 10 };

/* Returns the end of what it wrote. */
static inline unsigned char *note_encode_number(unsigned char *to, int64_t number)
{
    uint64_t bits = number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1;
    for (; bits > 127; bits >>= 7)
        *to++ = (unsigned char)(bits | 128);
    *to++ = (unsigned char)bits;
    return to;
}

void note_append(struct text *file, int kind, const int64_t *numbers, size_t count,
                 const char *text);
#define NOTE_APPEND(file, kind, text, ...)                  \
    note_append(file, kind, (const int64_t[]){__VA_ARGS__}, \
                sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t), text)

/* Reads a file note by note. Its memory is that of the longest. */
struct note_stream {
    /* The latest note. */
    int64_t kind;
    int64_t *numbers;
    size_t count;
    struct text text;

    int64_t start, position; /* of the latest note and of the next, in the file */
    uint64_t hash;           /* of the whole notes so far */
    bool cut;                /* the file has ended within a note */

    FILE *file;
    size_t capacity;
};

/* An empty file, or one that ends within `magic`, has no notes. Close it also after a failure. */
int note_stream_open(struct note_stream *stream, const char *path, const char *magic,
                     struct problem *problem);
/* Returns 1 for a note, 0 at the end, or -1. The message names neither the file nor the place. */
int note_stream_next(struct note_stream *stream, struct problem *problem);
void note_stream_close(struct note_stream *stream);

#endif
