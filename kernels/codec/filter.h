/* A compression filter as the user chose it. One layer serves raw MPI-IO, HDF5 and netCDF-4. */
#ifndef KERNELS_CODEC_FILTER_H
#define KERNELS_CODEC_FILTER_H

#include "kernels/codec/codec.h"
#include "kernels/model/box.h"
#include "kernels/model/dtype.h"

/* Reads the `filter` parameter, and adds its one spelling, with the level, to `canonical`.
 * Leaves `shuffle` alone. Works also for a codec that this build lacks. */
int filter_parse(const char *text, struct filter *filter, struct text *canonical,
                 struct problem *problem);

/* What the parameter accepts, for its help: "none, zlib[:level], ...". */
const char *filter_values(void);

/* Adds the one spelling. */
void filter_spell(const struct filter *filter, struct text *text);

/* Fails with STATUS_IMPOSSIBLE when the filter cannot work on such chunks, and with STATUS_SKIPPED
 * when this build lacks it. `chunk_bytes` is 0 while it is not known. Loads no plugin. */
int filter_check(const struct filter *filter, enum dtype dtype, int64_t chunk_bytes,
                 bool through_hdf5, struct problem *problem);

/* Widens `chunk`, within `array`, until it has as many elements as the filter needs. */
void filter_widen_chunk(const struct filter *filter, const struct shape *array,
                        struct shape *chunk);

/* Whether the filter is known to leave a chunk raw rather than let it grow. */
bool filter_declines_noise(const struct filter *filter);

/* Adds every filter of this build, as values of the parameter. */
void filter_list(struct strings *filters);
/* Adds "library=version" for each codec library of this build. */
void filter_versions(struct strings *versions);

/* HDF5's byte shuffle: every element's first byte, then every second byte, and so on. `bytes` is a
 * multiple of `element_bytes`, and the buffers do not overlap. */
void shuffle_bytes(int64_t element_bytes, const void *elements, int64_t bytes, void *planes);
void unshuffle_bytes(int64_t element_bytes, const void *planes, int64_t bytes, void *elements);

/* The most that `bytes` can grow to. */
int64_t filter_bound(const struct filter *filter, int64_t bytes);

/* One chunk, shuffle included. `packed` holds filter_bound bytes, and `scratch` holds `bytes`. */
int filter_encode(const struct filter *filter, int64_t element_bytes, const void *chunk,
                  int64_t bytes, void *scratch, void *packed, int64_t *packed_bytes,
                  struct problem *problem);
/* Fails with STATUS_CORRUPT unless `packed` yields exactly `bytes`. */
int filter_decode(const struct filter *filter, int64_t element_bytes, const void *packed,
                  int64_t packed_bytes, void *scratch, void *chunk, int64_t bytes,
                  struct problem *problem);

/* One entry of an HDF5 filter pipeline, as H5Pset_filter and nc_def_var_filter take it. */
struct filter_stage {
    unsigned id;
    unsigned values[FILTER_MAX_VALUES];
    size_t value_count;
    bool after_shuffle; /* HDF5's own shuffle filter goes first */
    bool optional;      /* H5Z_FLAG_OPTIONAL */
};

struct filter_stage filter_stage(const struct filter *filter, int64_t element_bytes,
                                 int64_t chunk_bytes);

/* The nearest filter to a stage of some file's pipeline: ours where we have one, else `plugin:`.
 * `shuffle` is set only by a codec that shuffles inside. */
struct filter filter_from_stage(const struct filter_stage *stage);

/* The rest exists in builds with HDF5. */

/* Makes this process's HDF5 use our code for the filter, or an external one for `plugin:`,
 * whichever an earlier call chose. STATUS_SKIPPED when HDF5 cannot encode with it. No file may be
 * open. */
int filter_install(const struct filter *filter, struct problem *problem);
/* Registers all our filters, to read a user's file. */
int filter_install_all(struct problem *problem);
/* The same, but an external plugin that filter_install chose stays in place. */
int filter_install_others(struct problem *problem);

#endif
