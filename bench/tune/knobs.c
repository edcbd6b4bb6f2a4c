#include "bench/tune/knobs.h"

#include "bench/mpi/stack.h"
#include "kernels/api/api.h"
#include "kernels/base/memory.h"
#include "kernels/kernel.h"

#include <stdlib.h>

static void offer(struct turning *turning, struct variant variant)
{
    struct measurement *measurement = variant_add(turning->run, &variant);
    if (measurement)
        measurements_add(&turning->offers, measurement);
}

static void offer_each(struct turning *turning, enum param_id id, const char *values)
{
    struct strings list = {0};
    strings_split(&list, values, ' ');
    for (size_t i = 0; i < list.count; i++)
        offer(turning, variant_with(turning->base, id, list.items[i]));
    strings_free(&list);
}

static bool is_open(const struct turning *turning, enum param_id id)
{
    return *turning->best->is.values[id] && !config_sets(turning->config, id);
}

static bool ran_with(const struct turning *turning, const char *io)
{
    return turning->best->facts[FACT_IO] && equal(turning->best->facts[FACT_IO], io);
}

static bool is_collective(const struct turning *turning)
{
    return turning->spec.access == ACCESS_COLLECTIVE || turning->spec.filter.codec;
}

/* Cheap and promising ones first, since the budget may end before the last. */
static void offer_routes(struct turning *turning)
{
    static const char *const accesses[] = {"aggregate", "collective", "independent"};
    struct strings components = {0}, algorithms = {0};
    stack_list("io", &components);
    stack_list("fcoll", &algorithms);
    for (size_t i = 0; i < COUNT_OF(accesses); i++) {
        struct variant variant = variant_with(turning->base, PARAM_ACCESS, accesses[i]);
        offer(turning, variant);
        for (size_t j = 0; j < components.count; j++)
            if (!ran_with(turning, components.items[j]))
                offer(turning, variant_with(variant, PARAM_IO, components.items[j]));
    }
    struct variant ompio = variant_with(turning->base, PARAM_ACCESS, "collective");
    if (!ran_with(turning, "ompio"))
        ompio = variant_with(ompio, PARAM_IO, "ompio");
    for (size_t i = 0; i < algorithms.count; i++)
        if (!turning->best->facts[FACT_FCOLL] ||
            !equal(turning->best->facts[FACT_FCOLL], algorithms.items[i]))
            offer(turning, variant_with(ompio, PARAM_FCOLL, algorithms.items[i]));
    strings_free(&components);
    strings_free(&algorithms);
}

/* ompio's settings are MCA variables here, because those need no change to the user's program. */
static void offer_setting(struct turning *turning, struct variant base, const char *variable,
                          const char *hint, int64_t value)
{
    char *text = xformat("%lld", (long long)value);
    if (ran_with(turning, "romio"))
        offer(turning, variant_with_entry(base, PARAM_HINTS, hint, text));
    else if (ran_with(turning, "ompio") && variable)
        offer(turning, variant_with_entry(base, PARAM_MCA, variable, text));
    free(text);
}

static bool uses_aggregators(const struct turning *turning)
{
    const char *fcoll = turning->best->facts[FACT_FCOLL];
    return is_collective(turning) && !(fcoll && equal(fcoll, "individual"));
}

static void offer_aggregators(struct turning *turning)
{
    const char *used = turning->best->facts[FACT_NODES];
    int64_t nodes = used ? size_max(1, strtol(used, NULL, 10)) : 1;
    /* Left to itself, ROMIO takes at most one aggregator from each node. */
    struct variant base =
        ran_with(turning, "romio")
            ? variant_with_entry(turning->base, PARAM_HINTS, "cb_config_list", "*:*")
            : turning->base;
    const int64_t counts[] = {nodes / 4, nodes, 2 * nodes, 4 * nodes, 16 * nodes};
    for (size_t i = 0; uses_aggregators(turning) && turning->spec.ranks > 1 && i < COUNT_OF(counts);
         i++)
        offer_setting(turning, base, mpi_flavour->aggregators_mca, "cb_nodes",
                      size_min(size_max(counts[i], 1), turning->spec.ranks));
}

static void offer_buffers(struct turning *turning)
{
    static const int64_t sizes[] = {MIB, 4 * MIB, 64 * MIB};
    const char *sieve =
        kernel_has(&turning->spec, KERNEL_WRITES) ? "ind_wr_buffer_size" : "ind_rd_buffer_size";
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (uses_aggregators(turning))
            offer_setting(turning, turning->base, mpi_flavour->buffer_mca, "cb_buffer_size",
                          sizes[i]);
        else if (turning->spec.access == ACCESS_INDEPENDENT)
            offer_setting(turning, turning->base, NULL, sieve, sizes[i]);
    }
}

static void offer_romio_switches(struct turning *turning)
{
    bool writes = kernel_has(&turning->spec, KERNEL_WRITES);
    const char *buffering = writes ? "romio_cb_write" : "romio_cb_read";
    if (!ran_with(turning, "romio") || turning->spec.access == ACCESS_AGGREGATE)
        return;
    if (is_collective(turning)) {
        offer(turning, variant_with_entry(turning->base, PARAM_HINTS, buffering, "enable"));
        offer(turning, variant_with_entry(turning->base, PARAM_HINTS, buffering, "disable"));
    }
    offer(turning, variant_with_entry(turning->base, PARAM_HINTS,
                                      writes ? "romio_ds_write" : "romio_ds_read", "disable"));
}

/* Chunks change a raw file's format, but are invisible to readers of HDF5. */
static void offer_chunks(struct turning *turning)
{
    static const int64_t limits[] = {MIB, 16 * MIB};
    const struct spec *spec = &turning->spec;
    bool may_chunk = spec->layout == LAYOUT_CHUNKED ||
                     (api_has(spec, API_HDF5) && is_open(turning, PARAM_LAYOUT));
    struct shape shape, grid;
    if (!may_chunk || config_sets(turning->config, PARAM_CHUNK) ||
        spec_geometry(spec, &shape, &grid, &(struct problem){0}))
        return;
    struct variant chunked = variant_with(turning->base, PARAM_LAYOUT, "chunked");
    offer(turning, variant_with(chunked, PARAM_CHUNK, "rank"));
    struct shape block = grid_block(&grid, &shape, 0).shape;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct shape chunk = shape_halved_to(&block, limits[i] / dtype_bytes(spec->dtype));
        if (!shape_equal(&chunk, &block))
            offer(turning, variant_with(chunked, PARAM_CHUNK, shape_format(&chunk).text));
    }
}

/* It would put gaps between the arrays of a raw file. */
static void offer_alignments(struct turning *turning)
{
    if (is_open(turning, PARAM_ALIGNMENT) && !api_has(&turning->spec, API_RAW))
        offer_each(turning, PARAM_ALIGNMENT, "4KiB 1MiB");
}

static void offer_stripe_counts(struct turning *turning)
{
    if (is_open(turning, PARAM_STRIPE_COUNT))
        offer_each(turning, PARAM_STRIPE_COUNT, "1 4 16 all");
}

static void offer_stripe_sizes(struct turning *turning)
{
    if (is_open(turning, PARAM_STRIPE_SIZE))
        offer_each(turning, PARAM_STRIPE_SIZE, "1MiB 4MiB 16MiB");
}

static void offer_metadata(struct turning *turning)
{
    if (is_open(turning, PARAM_COLLECTIVE_METADATA))
        offer_each(turning, PARAM_COLLECTIVE_METADATA, "true");
}

const struct knob knob_route = {"access and components", offer_routes};

const struct knob knobs[] = {
    {"stripe count", offer_stripe_counts},
    {"chunk shape", offer_chunks},
    {"aggregators", offer_aggregators},
    {"buffer size", offer_buffers},
    {"ROMIO's switches", offer_romio_switches},
    {"stripe size", offer_stripe_sizes},
    {"alignment", offer_alignments},
    {"collective metadata", offer_metadata},
    {0},
};
