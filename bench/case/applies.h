/* Where a parameter means something: the `applies` column of the parameter table. */
#ifndef BENCH_CASE_APPLIES_H
#define BENCH_CASE_APPLIES_H

#include "kernels/api/api.h"
#include "kernels/kernel.h"

static inline bool kernel_has(const struct spec *spec, unsigned flags)
{
    return spec->kernel->flags & flags;
}

static inline bool on_files(const struct spec *spec)
{
    return kernel_has(spec, KERNEL_FILES);
}

static inline bool api_has(const struct spec *spec, unsigned flags)
{
    return on_files(spec) && (spec->api->flags & flags);
}

static inline bool on_writes(const struct spec *spec)
{
    return kernel_has(spec, KERNEL_WRITES);
}

static inline bool on_reads(const struct spec *spec)
{
    return kernel_has(spec, KERNEL_READS);
}

static inline bool on_generated(const struct spec *spec)
{
    return !on_reads(spec) || !spec->source;
}

static inline bool on_own_files(const struct spec *spec)
{
    return on_files(spec) && on_generated(spec);
}

static inline bool on_restarts(const struct spec *spec)
{
    return on_reads(spec) && on_generated(spec);
}

static inline bool on_records(const struct spec *spec)
{
    return on_writes(spec) || on_restarts(spec);
}

static inline bool on_iterations(const struct spec *spec)
{
    return kernel_has(spec, KERNEL_ITERATES);
}

static inline bool on_transposes(const struct spec *spec)
{
    return kernel_has(spec, KERNEL_REDISTRIBUTES);
}

static inline bool on_churn(const struct spec *spec)
{
    return kernel_has(spec, KERNEL_REOPENS);
}

static inline bool on_mpiio(const struct spec *spec)
{
    bool serial =
        spec->ranks == 1 && kernel_has(spec, KERNEL_SERIAL_ALONE) && api_has(spec, API_HDF5);
    return api_has(spec, API_MPIIO) && !serial;
}

static inline bool on_access(const struct spec *spec)
{
    return on_mpiio(spec) || (on_files(spec) && spec->access == ACCESS_AGGREGATE);
}

static inline bool on_steps(const struct spec *spec)
{
    return on_files(spec) && spec->access != ACCESS_AGGREGATE;
}

static inline bool on_chunks(const struct spec *spec)
{
    return on_own_files(spec) && spec->layout == LAYOUT_CHUNKED;
}

static inline bool on_filters(const struct spec *spec)
{
    return on_own_files(spec) && spec->filter.codec;
}

/* Raw MPI-IO packs filtered chunks without gaps. */
static inline bool on_alignment(const struct spec *spec)
{
    return on_own_files(spec) && !(on_filters(spec) && api_has(spec, API_RAW));
}

static inline bool on_fill(const struct spec *spec)
{
    return on_writes(spec) && api_has(spec, API_FILL);
}

static inline bool on_metadata(const struct spec *spec)
{
    return on_mpiio(spec) && api_has(spec, API_METADATA_MODE);
}

/* Exchanged and compressed data passes through one buffer, so its calls cannot overlap. */
static inline bool on_nonblocking(const struct spec *spec)
{
    return on_steps(spec) && api_has(spec, API_NONBLOCKING) && !on_filters(spec);
}

static inline bool on_ompio(const struct spec *spec)
{
    return on_mpiio(spec) && spec->io != IO_ROMIO;
}

static inline bool on_btl(const struct spec *spec)
{
    return !spec->pml || !(equal(spec->pml, "ucx") || equal(spec->pml, "cm"));
}

#endif
