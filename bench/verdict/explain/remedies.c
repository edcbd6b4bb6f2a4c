#include "bench/verdict/explain/remedies.h"

#include "bench/case/params/mapping.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"

#include <stdlib.h>
#include <string.h>

/* KEY=VALUE, or MAPPING.KEY=VALUE. */
struct assignment {
    enum param_id id;
    const char *key, *value;
};

static struct assignment parse_word(char *word)
{
    char *name = strsep(&word, "="), *key = name;
    strsep(&key, ".");
    struct assignment assignment = {(enum param_id)param_find(name), key, word};
    if (!key)
        param_canonical(assignment.id, word, &assignment.value, &(struct problem){0});
    return assignment;
}

struct variant variant_with_remedy(struct variant variant, const struct remedy *remedy)
{
    struct strings words = {0};
    strings_split(&words, remedy->settings, ' ');
    for (size_t i = 0; i < words.count; i++) {
        struct assignment set = parse_word(words.items[i]);
        variant = set.key ? variant_with_entry(variant, set.id, set.key, set.value)
                          : variant_with(variant, set.id, set.value);
    }
    strings_free(&words);
    return variant;
}

struct advice {
    const struct evidence *evidence;
    struct cause *cause;
    const char *direction; /* "write" or "read", as in ROMIO's hints */
    bool ompio, romio;
};

static bool is(const struct advice *advice, enum param_id id, const char *value)
{
    return equal(advice->evidence->values[id], value);
}

/* A parameter is also empty where the arrays of a workload differ in it. */
static bool varies_among_arrays(const struct advice *advice, enum param_id id)
{
    const struct evidence *evidence = advice->evidence;
    if (!*evidence->values[PARAM_WORKLOAD] || *evidence->values[PARAM_SOURCE])
        return false;
    return id == PARAM_FILTER  ? filter_in_file(evidence) != NULL
           : id == PARAM_CHUNK ? evidence->figures.text[METRIC_CHUNK] != NULL
                               : id == PARAM_STEPS && !is(advice, PARAM_ACCESS, "aggregate");
}

/* Leaves out the words that change nothing, or whose parameter does not apply. */
static void offer(struct advice *advice, const char *settings)
{
    const char *const *values = advice->evidence->values;
    struct strings words = {0};
    struct text kept = {0};
    /* Pieces are not a decomposition, so there is nothing to aggregate. */
    if (strstr(settings, "access=aggregate") && *values[PARAM_PIECE] &&
        !is(advice, PARAM_PIECE, "block"))
        return;
    strings_split(&words, settings, ' ');
    for (size_t i = 0; i < words.count; i++) {
        const char *word = intern(words.items[i]);
        struct assignment set = parse_word(words.items[i]);
        const char *now = set.key ? mapping_find(values[set.id], set.key) : values[set.id];
        bool applies = set.key || *now || set.id == PARAM_IO_RANKS ||
                       varies_among_arrays(advice, set.id) ||
                       (set.id == PARAM_ACCESS && is(advice, PARAM_API, "posix"));
        if (applies && !(now && equal(now, set.value))) {
            text_separate(&kept, " ");
            text_add(&kept, word);
        }
    }
    strings_free(&words);
    const char *remedy = intern_text(&kept);
    if (*remedy && advice->cause->remedy_count < MOST_REMEDIES)
        advice->cause->remedies[advice->cause->remedy_count++].settings = remedy;
}

static void offer_other_io(struct advice *advice)
{
    if (!advice->evidence->flavour->only_io && (advice->ompio || advice->romio))
        offer(advice, advice->ompio ? "io=romio" : "io=ompio");
}

static void offer_collective_buffering(struct advice *advice)
{
    const char *fcoll = advice->evidence->figures.text[METRIC_FCOLL];
    if (is(advice, PARAM_ACCESS, "aggregate"))
        return;
    if (advice->romio)
        offer(advice,
              intern_format("access=collective hints.romio_cb_%s=enable", advice->direction));
    else if (advice->ompio &&
             (!fcoll || equal(fcoll, "individual") || is(advice, PARAM_ACCESS, "independent")))
        offer(advice, "access=collective fcoll=vulcan");
}

static void offer_more_writers(struct advice *advice)
{
    const char *ranks = advice->evidence->values[PARAM_RANKS];
    offer(advice, "access=aggregate io_ranks=all");
    if (is(advice, PARAM_ACCESS, "collective") && advice->romio)
        offer(advice, intern_format("hints.cb_nodes=%s hints.cb_config_list=*:*", ranks));
    else if (is(advice, PARAM_ACCESS, "collective") && advice->ompio)
        offer(advice, intern_format("hints.cb_nodes=%s", ranks));
}

/* Chunks like the pieces, with 8 in place of 1 so that there are not too many. */
static void offer_chunks_for_reading(struct advice *advice)
{
    const char *const *values = advice->evidence->values;
    struct strings sizes = {0}, axes = {0};
    struct text chunk = {0};
    strings_split(&sizes, values[PARAM_PIECE], 'x');
    strings_split(&axes, values[PARAM_SHAPE], 'x');
    bool pieces = !is(advice, PARAM_PIECE, "block") && sizes.count == axes.count;
    for (size_t i = 0; pieces && i < sizes.count; i++) {
        int64_t whole = strtoll(axes.items[i], NULL, 10), piece = strtoll(sizes.items[i], NULL, 10);
        text_printf(&chunk, "%s%lld", i ? "x" : "",
                    (long long)(piece ? size_min(size_max(piece, 8), whole) : whole));
    }
    offer(advice, intern_format("chunk=%s", pieces ? text_string(&chunk) : "rank"));
    if (pieces && is(advice, PARAM_CHUNK_CACHE, "default"))
        offer(advice, "chunk_cache=256MiB");
    text_free(&chunk);
    strings_free(&sizes);
    strings_free(&axes);
}

static void offer_less_exchange(struct advice *advice)
{
    if (strstr(advice->evidence->values[PARAM_BTL], "tcp"))
        offer(advice, "btl=default");
    if (mapping_find(advice->evidence->values[PARAM_HINTS], "cb_buffer_size"))
        offer(advice, "hints.cb_buffer_size=16777216");
    offer(advice, is(advice, PARAM_ACCESS, "aggregate") ? "access=collective" : "access=aggregate");
    offer(advice, "files=per-rank");
}

static void offer_faster_codec(struct advice *advice)
{
    const char *filter = filter_in_file(advice->evidence);
    if (filter && !starts_with_any(filter, LIST("lzf", "blosc")))
        offer(advice, "filter=zstd:1");
    offer(advice, "filter=none");
}

static void offer_larger_calls(struct advice *advice)
{
    offer(advice, "steps=1");
    if (!is(advice, PARAM_CHUNK, "auto"))
        offer(advice, "chunk=rank");
    offer(advice, "access=aggregate");
    offer_collective_buffering(advice);
    offer_other_io(advice);
}

static void suggest_remedies(const struct evidence *evidence, struct cause *cause)
{
    const char *io = evidence->figures.text[METRIC_IO];
    io = io && starts_with_any(io, LIST("ompio", "romio")) ? io : evidence->values[PARAM_IO];
    struct advice advice = {evidence, cause, evidence->values[PARAM_KERNEL], equal(io, "ompio"),
                            equal(io, "romio")};
    switch (cause->tag) {
    case CAUSE_STRAGGLER:
        if (strtod(evidence->values[PARAM_IMBALANCE], NULL) > 0)
            offer(&advice, "access=aggregate");
        /* Rank 0 then does all the I/O. */
        if (evidence->profile.busiest_rank > 0)
            offer(&advice, "access=aggregate io_ranks=1");
        offer(&advice, "bind=core");
        break;
    case CAUSE_CHUNK_OVERREAD:
        offer_chunks_for_reading(&advice);
        break;
    case CAUSE_SHARED_CHUNKS:
        offer(&advice, "chunk=rank");
        offer(&advice, "access=aggregate");
        break;
    case CAUSE_SMALL_CALLS:
        offer_larger_calls(&advice);
        break;
    case CAUSE_AMPLIFICATION:
        offer(&advice, "fill=false");
        /* fall through */
    case CAUSE_INDEPENDENT:
    case CAUSE_LOCKS:
        offer(&advice, "access=aggregate");
        offer_collective_buffering(&advice);
        if (advice.romio)
            offer(&advice, intern_format("hints.romio_ds_%s=disable", advice.direction));
        break;
    case CAUSE_FEW_WRITERS:
        offer_more_writers(&advice);
        break;
    case CAUSE_MISALIGNED:
        offer(&advice, evidence->profile.block_bytes > MIB
                           ? intern_format("alignment=%.0f", evidence->profile.block_bytes)
                           : "alignment=1MiB");
        offer(&advice, "files=per-rank");
        break;
    case CAUSE_LIBRARY_CPU:
        offer(&advice, "access=aggregate");
        offer_other_io(&advice);
        break;
    case CAUSE_EXCHANGE:
        offer_less_exchange(&advice);
        break;
    case CAUSE_CODEC:
        offer_faster_codec(&advice);
        break;
    case CAUSE_METADATA:
        offer(&advice,
              is(&advice, PARAM_FILES, "per-rank") ? "files=auto" : "collective_metadata=true");
        offer_other_io(&advice);
        break;
    case CAUSE_SYNC:
        offer(&advice, "sync=false");
        break;
    default:
        break;
    }
}

struct causes causes_with_remedies(const struct evidence *evidence)
{
    struct causes causes = find_causes(evidence);
    for (int i = 0; i < causes.count; i++)
        suggest_remedies(evidence, &causes.items[i]);
    return causes;
}
