/* HDF5's byte shuffle: every element's first byte, then every second byte, and so on. */
#ifndef KERNELS_CODEC_SHUFFLE_H
#define KERNELS_CODEC_SHUFFLE_H

#include <stdint.h>

/* `bytes` is a multiple of `element_bytes`, and the buffers do not overlap. */
void shuffle_bytes(int64_t element_bytes, const void *elements, int64_t bytes, void *planes);
void unshuffle_bytes(int64_t element_bytes, const void *planes, int64_t bytes, void *elements);

#endif
