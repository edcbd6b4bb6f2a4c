#include "kernels/replay/values.h"

#include "kernels/base/checked.h"
#include "kernels/base/hash.h"

#include <string.h>

#define EACH_BYTE(bits) (UINT64_C(0x0101010101010101) * (bits))

enum { WORD = sizeof(uint64_t) };

static inline uint64_t word_at(uint64_t seed, uint64_t key, int64_t at)
{
    uint64_t place = mix64(seed + (uint64_t)at / WORD);
    uint64_t stamped = (place ^ key) * UINT64_C(0x9E3779B97F4A7C15);
    return EACH_BYTE(0x80) | (place & EACH_BYTE(0x70)) |
           ((stamped ^ stamped >> 36) & EACH_BYTE(0x0F));
}

void values_make(uint64_t seed, uint32_t stamp, int64_t at, int64_t bytes, unsigned char *values)
{
    uint64_t key = mix64(stamp);
    for (int64_t done = 0; done < bytes;) {
        uint64_t word = word_at(seed, key, at + done);
        int64_t skip = (at + done) % WORD, count = size_min(WORD - skip, bytes - done);
        if (stamp == STAMP_LOOSE)
            word = (word & EACH_BYTE(0x3F)) | EACH_BYTE(1);
        if (count == WORD)
            memcpy(values + done, &word, WORD);
        else
            memcpy(values + done, (char *)&word + skip, (size_t)count);
        done += count;
    }
}

int64_t values_in_place(uint64_t seed, int64_t at, int64_t bytes, const unsigned char *values)
{
    int64_t done = 0;
    while (done < bytes) {
        uint64_t word = word_at(seed, 0, at + done), found = ~word;
        int64_t skip = (at + done) % WORD;
        if (skip == 0 && bytes - done >= WORD)
            memcpy(&found, values + done, WORD);
        if (((found ^ word) & EACH_BYTE(0xF0)) == 0)
            done += WORD;
        else if ((((unsigned char *)&word)[skip] ^ values[done]) & 0xF0)
            break;
        else
            done++;
    }
    return done;
}

bool value_is_loose(unsigned char value)
{
    return value < 0x40 && value & 1;
}
