#include "bench/verdict/explain/causes.h"

#include "bench/case/params/case.h"
#include "bench/case/params/param_set.h"
#include "bench/case/table/table.h"
#include "kernels/api/spec.h"
#include "kernels/base/checked.h"
#include "kernels/base/map.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_SHARE 0.2
#define NEAR_BASELINE 1.3 /* a case within this factor of the baseline has no fault */
#define CLEARLY_MORE 1.5  /* bytes, ranks in a chunk, or time than the baseline's */
#define FAR_FROM_BASELINE 3.0
#define STANDS_OUT 2.5 /* for times that vary much by themselves */
#define DOMINANT_SYNC 0.9
#define SLOW_SYNC_SECONDS 0.05
#define COUNTED_SECONDS 0.02 /* one wait for a core explains anything shorter */
enum { SMALL_CLASSES = 20, TINY_CLASSES = 16, MANY_CALLS = 1000, SEVERAL_CALLS = 64 };

/* The evidence, and what several rules derive from it. */
struct inquiry {
    const struct evidence *evidence;
    const struct profile *profile;
    double share[ACTIVITY_COUNT]; /* without the time that a straggler adds */
    double straggling;            /* that time's share */
    double ranks, moved;
    double small;           /* the share of the calls that are too small, or 0 */
    int small_classes;      /* and their sizes */
    double amplification;   /* the bytes moved over those that had to be */
    double ranks_per_chunk; /* in a read, how often each byte of a touched chunk is wanted */
    bool writes, filtered;
};

static const char *grouped(double count)
{
    const char *digits = intern_format("%.0f", count);
    struct text text = {0};
    for (size_t left = strlen(digits); left; left--, digits++)
        text_printf(&text, "%c%s", *digits, left > 1 && left % 3 == 1 ? "," : "");
    return intern_text(&text);
}

const char *describe_calls(const struct profile *profile, int end)
{
    double calls = sum_classes(profile->calls, 0, end),
           all = sum_classes(profile->calls, 0, SIZE_CLASSES);
    if (calls == 0)
        return "no calls that can be seen";
    return intern_format(
        "%s %s%s of %s", grouped(calls),
        profile->writes >= 0.99 * all   ? "write"
        : profile->writes <= 0.01 * all ? "read"
                                        : "call",
        plural((size_t)calls),
        format_bytes(round(sum_classes(profile->call_bytes, 0, end) / calls)).text);
}

/* A case's seconds in an activity over the baseline's; NAN without one. */
static double over_baseline(const struct inquiry *in, enum activity activity)
{
    return in->evidence->has_baseline
               ? in->profile->blamed[activity] / fmax(in->evidence->baseline.blamed[activity], 1e-9)
               : NAN;
}

static double elements_in_touched_chunks(const struct box *box, const struct shape *chunk,
                                         const struct shape *shape)
{
    double elements = box_elements(box) > 0;
    for (int axis = 0; axis < shape->dims; axis++) {
        int64_t size = chunk->size[axis], end = box->start[axis] + box->shape.size[axis];
        int64_t first = box->start[axis] / size * size;
        elements *= (double)(size_min(round_up(end, size), shape->size[axis]) - first);
    }
    return elements;
}

/* The elements of the chunks that the ranks touch, over those that they want. NAN if the case is
 * not one array in blocks or pieces of one file, or if slabs are moved in their place. */
static double chunk_overlap(const struct evidence *evidence)
{
    const char *used = evidence->figures.text[METRIC_CHUNK];
    const char *files = evidence->figures.text[METRIC_FILES];
    if ((files && !equal(files, "shared")) || equal(evidence->values[PARAM_ACCESS], "aggregate"))
        return NAN;
    struct problem ignored = {0};
    struct spec spec;
    struct shape shape, grid, chunk;
    if (!used || *evidence->values[PARAM_WORKLOAD] || strchr(evidence->values[PARAM_DECOMP], ':') ||
        shape_parse(used, &chunk, &ignored) || case_to_spec(evidence->values, &spec, &ignored) ||
        spec_geometry(&spec, &shape, &grid, &ignored) || chunk.dims < shape.dims)
        return NAN;
    /* A chunk of a record variable has the records' axis first. */
    memmove(chunk.size, chunk.size + (chunk.dims - shape.dims),
            (size_t)shape.dims * sizeof *chunk.size);
    double touched = spec.piece.dims ? 1 : 0;
    for (int axis = 0; axis < spec.piece.dims && axis < shape.dims; axis++) {
        int64_t piece = spec.piece.size[axis] ? spec.piece.size[axis] : shape.size[axis];
        touched *= (double)size_min(piece + chunk.size[axis] - 1, shape.size[axis]) / (double)piece;
    }
    for (int rank = 0; !spec.piece.dims && rank < shape_elements(&grid); rank++) {
        struct box block = grid_block(&grid, &shape, rank);
        touched +=
            elements_in_touched_chunks(&block, &chunk, &shape) / (double)shape_elements(&shape);
    }
    return touched;
}

/* Under 1 MiB is small only where the baseline shows that it costs time. */
static void weigh_small_calls(struct inquiry *in)
{
    const struct profile *profile = in->profile;
    bool costly = over_baseline(in, ACTIVITY_CALLS) >= CLEARLY_MORE;
    double all_s = sum_classes(profile->call_s, 0, SIZE_CLASSES);
    bool mostly_tiny = sum_classes(profile->call_s, 0, TINY_CLASSES) >= 0.5 * all_s;
    in->small_classes =
        costly && !mostly_tiny && in->amplification < CLEARLY_MORE ? SMALL_CLASSES : TINY_CLASSES;
    double count = sum_classes(profile->calls, 0, in->small_classes);
    bool many = count >= MANY_CALLS || (costly && mostly_tiny && count >= SEVERAL_CALLS);
    if (all_s > 0 && many && count >= 8 * in->ranks)
        in->small =
            in->share[ACTIVITY_CALLS] * sum_classes(profile->call_s, 0, in->small_classes) / all_s;
}

static struct inquiry open_inquiry(const struct evidence *evidence)
{
    const struct profile *profile = &evidence->profile;
    struct inquiry in = {.evidence = evidence,
                         .profile = profile,
                         .ranks = fmax(strtod(evidence->values[PARAM_RANKS], NULL), 1),
                         .moved = sum_classes(profile->call_bytes, 0, SIZE_CLASSES),
                         .ranks_per_chunk = chunk_overlap(evidence),
                         .writes = is_replay(evidence->values)
                                       ? 2 * profile->writes >
                                             sum_classes(profile->calls, 0, SIZE_CLASSES)
                                       : equal(evidence->values[PARAM_KERNEL], "write"),
                         .filtered = filter_in_file(evidence)};
    if (profile->peer_s >= 0 && evidence->steady &&
        profile->busiest_s >= STRAGGLER_FACTOR * profile->peer_s &&
        (evidence->probed || profile->busiest_s >= COUNTED_SECONDS))
        in.straggling = fmin((profile->busiest_s - profile->peer_s) / profile->seconds, 1);
    double worked = (profile->blamed[ACTIVITY_CALLS] + profile->blamed[ACTIVITY_CODEC] +
                     profile->blamed[ACTIVITY_LIBRARY]) /
                    profile->seconds;
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++) {
        in.share[activity] = fmin(profile->blamed[activity] / profile->seconds, 1);
        if (in.straggling > 0 && worked > 0 &&
            (activity == ACTIVITY_CALLS || activity == ACTIVITY_CODEC ||
             activity == ACTIVITY_LIBRARY))
            in.share[activity] *= fmax(1 - in.straggling / worked, 0);
    }
    double stored = evidence->figures.number[METRIC_FILE_BYTES];
    in.amplification = in.moved / (in.filtered ? fmin(stored, evidence->bytes) : evidence->bytes);
    weigh_small_calls(&in);
    return in;
}

/* The rules. Each sets the share and the evidence, or leaves the share at 0. */

#define PERCENT(cause) (100 * (cause)->share)

static void straggler(const struct inquiry *in, struct cause *cause)
{
    const struct profile *profile = in->profile;
    cause->share = in->straggling;
    cause->evidence = intern_format(
        "rank %.0f on %s%s works for %s and its peers for %s, so waiting for it takes %.0f%% of "
        "the time",
        profile->busiest_rank, profile->busiest_host,
        profile->stragglers > 1 ? intern_format(", like %.0f more,", profile->stragglers - 1) : "",
        format_seconds(profile->busiest_s).text, format_seconds(fmax(profile->peer_s, 0)).text,
        PERCENT(cause));
}

/* Without a filter, libraries may read parts of chunks, so only the calls can tell. */
static double overread(const struct inquiry *in)
{
    if (in->writes || !in->evidence->figures.text[METRIC_CHUNK] ||
        in->ranks_per_chunk < CLEARLY_MORE)
        return 1;
    double factor =
        in->filtered && !isnan(in->ranks_per_chunk) ? in->ranks_per_chunk : in->amplification;
    return factor >= CLEARLY_MORE ? factor : 1;
}

static void chunk_overread(const struct inquiry *in, struct cause *cause)
{
    double factor = overread(in);
    if (factor == 1)
        return;
    cause->share =
        (in->share[ACTIVITY_CALLS] + in->share[ACTIVITY_CODEC] + in->share[ACTIVITY_LIBRARY]) *
        (1 - 1 / factor);
    cause->evidence = intern_format(
        "the chunks of %s that are touched hold %.1f times the data that is wanted, and the excess "
        "takes %.0f%% of the time",
        in->evidence->figures.text[METRIC_CHUNK], factor, PERCENT(cause));
}

/* The part of the codec's time in which some ranks had nothing to compress. */
static double codec_imbalance(const struct inquiry *in)
{
    if (!in->writes || !(in->ranks_per_chunk >= CLEARLY_MORE))
        return 0;
    return fmax(
        in->share[ACTIVITY_CODEC] - in->profile->spent[ACTIVITY_CODEC] / in->profile->seconds, 0);
}

static void shared_chunks(const struct inquiry *in, struct cause *cause)
{
    if (!in->writes || !(in->ranks_per_chunk >= CLEARLY_MORE) ||
        (in->filtered && !in->evidence->probed))
        return;
    cause->share = in->share[ACTIVITY_EXCHANGE] + in->share[ACTIVITY_WAITING] +
                   in->share[ACTIVITY_LIBRARY] + in->share[ACTIVITY_LOCKS] + in->small +
                   codec_imbalance(in);
    cause->evidence = intern_format("%.1f ranks write to each chunk of %s, and putting their parts "
                                    "together takes %.0f%% of the "
                                    "time",
                                    in->ranks_per_chunk, in->evidence->figures.text[METRIC_CHUNK],
                                    PERCENT(cause));
}

/* Only where the ranks' data interleaves has a collective call anything to offer. */
static void independent(const struct inquiry *in, struct cause *cause)
{
    const struct evidence *evidence = in->evidence;
    bool sieves = in->profile->locks > 0 && in->amplification >= CLEARLY_MORE;
    bool scattered = in->small > 0 &&
                     2 * in->profile->jumps > sum_classes(in->profile->calls, 0, SIZE_CLASSES) &&
                     !equal(evidence->values[PARAM_DECOMP], "rows");
    if (in->ranks < 2 || !(sieves || scattered) ||
        !(evidence->fell_back || equal(evidence->values[PARAM_ACCESS], "independent")))
        return;
    cause->share =
        in->share[ACTIVITY_CALLS] + in->share[ACTIVITY_LOCKS] + in->share[ACTIVITY_LIBRARY];
    cause->evidence = intern_format(
        "each rank moves its own interleaved pieces%s, in %s, which takes %.0f%% of the time",
        evidence->fell_back ? intern_format(" (%s)", evidence->fell_back) : "",
        describe_calls(in->profile, SIZE_CLASSES), PERCENT(cause));
}

static void small_calls(const struct inquiry *in, struct cause *cause)
{
    cause->share = in->small;
    cause->evidence = intern_format("%s take %.0f%% of the time",
                                    describe_calls(in->profile, in->small_classes), PERCENT(cause));
}

static void amplification(const struct inquiry *in, struct cause *cause)
{
    if (!(in->amplification >= CLEARLY_MORE) || overread(in) > 1)
        return;
    cause->share = in->share[ACTIVITY_CALLS] * (1 - 1 / in->amplification);
    cause->evidence = intern_format(
        "the calls move %s, %.1f times the data, and the excess takes %.0f%% of the time",
        format_bytes(in->moved).text, in->amplification, PERCENT(cause));
}

/* Lustre's own locks are taken inside the calls, so they show only in those being slow. */
static bool may_wait_for_extents(const struct inquiry *in)
{
    return contends_on_lustre(in->evidence) && over_baseline(in, ACTIVITY_CALLS) >= CLEARLY_MORE;
}

/* The counts time locks and calls together. */
static void locks(const struct inquiry *in, struct cause *cause)
{
    bool probed = in->evidence->probed;
    double callbacks = in->evidence->figures.number[METRIC_LOCK_CALLBACKS];
    if (may_wait_for_extents(in) && callbacks >= in->ranks) {
        double slower = over_baseline(in, ACTIVITY_CALLS);
        cause->share = in->share[ACTIVITY_LOCKS] + in->share[ACTIVITY_CALLS] * (1 - 1 / slower);
        cause->evidence = intern_format(
            "Lustre takes %s extent locks from one node for another, and the calls take %.1f times "
            "as long as the baseline's, which is %.0f%% of the time",
            grouped(callbacks), slower, PERCENT(cause));
        return;
    }
    if (in->profile->locks < (probed ? 1 : 8 * in->ranks))
        return;
    cause->share = in->share[probed ? ACTIVITY_LOCKS : ACTIVITY_CALLS];
    cause->evidence =
        intern_format("%s locks on the file%s take %.0f%% of the time", grouped(in->profile->locks),
                      probed ? "" : " and the calls under them", PERCENT(cause));
}

static void few_writers(const struct inquiry *in, struct cause *cause)
{
    double writers = round(in->moved / in->profile->most_rank_bytes);
    double slower = over_baseline(in, ACTIVITY_CALLS) / fmax(in->amplification, 1);
    if (!(writers <= in->ranks / 2) || !(slower > NEAR_BASELINE))
        return;
    cause->share = (in->share[ACTIVITY_CALLS] - in->small) / fmax(in->amplification, 1);
    cause->evidence = intern_format(
        "%.0f of %.0f ranks %s%s the data while the others wait, which takes %.0f%% of the time",
        writers, in->ranks, in->writes ? "write" : "read", writers == 1 ? "s" : "", PERCENT(cause));
}

/* Most file systems do not mind, so the aligned baseline must be much faster. */
static void misaligned(const struct inquiry *in, struct cause *cause)
{
    const struct profile *profile = in->profile;
    double slower = over_baseline(in, ACTIVITY_CALLS) / fmax(in->amplification, 1);
    if (!(slower >= STANDS_OUT) || profile->misaligned_s <= 0)
        return;
    cause->share = in->share[ACTIVITY_CALLS] * (1 - 1 / slower) * profile->misaligned_s /
                       sum_classes(profile->call_s, 0, SIZE_CLASSES) / fmax(in->amplification, 1) -
                   in->small;
    cause->evidence = intern_format(
        "%s of %s calls start inside a block of %s, and the calls take %.1f times as long as "
        "aligned ones, which is %.0f%% of the time",
        grouped(profile->misaligned), grouped(sum_classes(profile->calls, 0, SIZE_CLASSES)),
        format_bytes(profile->block_bytes).text, slower, PERCENT(cause));
}

static void library_cpu(const struct inquiry *in, struct cause *cause)
{
    const struct profile *profile = in->profile;
    const double *figures = in->evidence->figures.number;
    if (!in->evidence->probed && (in->filtered || isnan(figures[METRIC_CALL_S]) ||
                                  profile->blamed[ACTIVITY_LIBRARY] < COUNTED_SECONDS))
        return;
    cause->share = in->share[ACTIVITY_LIBRARY];
    if (!in->evidence->probed)
        cause->evidence = intern_format("%.0f%% of the time is outside system calls, in the "
                                        "library's own computing or its exchange",
                                        PERCENT(cause));
    else
        cause->evidence = intern_format(
            "the library's own computing takes %.0f%% of the time%s", PERCENT(cause),
            *profile->function ? intern_format(", %.0f%% of it in %s",
                                               100 * profile->function_share, profile->function)
                               : "");
}

static void exchange(const struct inquiry *in, struct cause *cause)
{
    cause->share = in->share[ACTIVITY_EXCHANGE] + in->share[ACTIVITY_WAITING];
    cause->evidence =
        intern_format("copying data between ranks and waiting for messages take %.0f%% of the time",
                      PERCENT(cause));
}

static void codec(const struct inquiry *in, struct cause *cause)
{
    bool probed = in->evidence->probed;
    if (!probed && (!in->filtered || isnan(in->evidence->figures.number[METRIC_CALL_S])))
        return;
    cause->share = (in->share[probed ? ACTIVITY_CODEC : ACTIVITY_LIBRARY] - codec_imbalance(in)) /
                   overread(in);
    cause->evidence =
        intern_format("%scompressing%s takes %s%.0f%% of the time", in->writes ? "" : "de",
                      in->filtered ? intern_format(" with %s", filter_in_file(in->evidence)) : "",
                      probed ? "" : "up to ", PERCENT(cause));
}

static void metadata(const struct inquiry *in, struct cause *cause)
{
    cause->share = in->share[ACTIVITY_METADATA];
    cause->evidence =
        intern_format("opening, resizing and closing the file, and describing its variables, take "
                      "%s, %.0f%% of the time",
                      format_seconds(in->profile->blamed[ACTIVITY_METADATA]).text, PERCENT(cause));
}

/* A program's habits. Each takes the share of the work that it brings about. */

static bool has_habit(const struct inquiry *in, enum param_id id, const char *value)
{
    return equal(in->evidence->values[id], value);
}

/* `reopen` applies only where there are several. */
static bool syncs_each_record(const struct inquiry *in)
{
    return has_habit(in, PARAM_SYNC, "record") && *in->evidence->values[PARAM_REOPEN];
}

static void blame_habit(struct cause *cause, bool has_it, double share, const char *habit)
{
    cause->share = has_it ? share : 0;
    cause->evidence = intern_format("%s takes %.0f%% of the time", habit, PERCENT(cause));
}

static void sync_each_record(const struct inquiry *in, struct cause *cause)
{
    blame_habit(cause, syncs_each_record(in), in->share[ACTIVITY_SYNC],
                "forcing the data to storage after every record");
}

/* Some libraries sync as they close. */
static void reopen(const struct inquiry *in, struct cause *cause)
{
    blame_habit(cause, has_habit(in, PARAM_REOPEN, "true") || has_habit(in, PARAM_REOPEN, "offset"),
                in->share[ACTIVITY_METADATA] +
                    (syncs_each_record(in) ? 0 : in->share[ACTIVITY_SYNC]),
                "closing the file after every record, and opening it again,");
}

static void redefine(const struct inquiry *in, struct cause *cause)
{
    bool has_it = is_changed(in->evidence->values, PARAM_REDEFINE);
    if (*in->evidence->values[PARAM_HEADER_ROOM] && in->amplification >= CLEARLY_MORE)
        blame_habit(cause, has_it, (1 - in->share[ACTIVITY_SYNC]) * (1 - 1 / in->amplification),
                    intern_format("moving %s aside for the attributes that are added to the header",
                                  format_bytes((in->moved - in->evidence->bytes) / 2).text));
    else
        blame_habit(cause, has_it, in->share[ACTIVITY_METADATA],
                    "work on the metadata, which grows after every record,");
}

/* A folder from before `stride_calls` has that parameter's default in every case. */
static void stride(const struct inquiry *in, struct cause *cause)
{
    blame_habit(cause,
                has_habit(in, PARAM_STRIDE_CALLS, "one") && !has_habit(in, PARAM_STRIDE, "1"),
                1 - in->share[ACTIVITY_METADATA] - in->share[ACTIVITY_SYNC] - in->straggling,
                "moving every n-th element in one strided call");
}

static void coordinates(const struct inquiry *in, struct cause *cause)
{
    blame_habit(cause, has_habit(in, PARAM_COORDINATES, "true"), in->share[ACTIVITY_METADATA],
                "work on the metadata, which ties every variable to its coordinates,");
}

/* Every write that syncs spends much of its time on that. */
static void slow_sync(const struct inquiry *in, struct cause *cause)
{
    double seconds = in->profile->blamed[ACTIVITY_SYNC];
    if (syncs_each_record(in) || seconds < SLOW_SYNC_SECONDS ||
        (in->share[ACTIVITY_SYNC] < DOMINANT_SYNC &&
         !(over_baseline(in, ACTIVITY_SYNC) >= 2 * STANDS_OUT)))
        return;
    cause->share = in->share[ACTIVITY_SYNC];
    cause->evidence = intern_format("forcing the data to storage takes %s, %.0f%% of the time",
                                    format_seconds(seconds).text, PERCENT(cause));
}

static void at_the_limit(const struct inquiry *in, struct cause *cause)
{
    const struct evidence *evidence = in->evidence;
    cause->share = in->share[ACTIVITY_CALLS] + in->share[ACTIVITY_SYNC];
    cause->evidence =
        intern_format("%.0f%% of the time goes to %s%s, and %s", PERCENT(cause),
                      describe_calls(in->profile, SIZE_CLASSES),
                      *evidence->values[PARAM_SYNC] && !equal(evidence->values[PARAM_SYNC], "false")
                          ? " and the sync"
                          : "",
                      evidence->has_baseline
                          ? intern_format("a pass takes %.2f times as long as the POSIX baseline's",
                                          in->profile->seconds / evidence->baseline.seconds)
                          : "there is no POSIX baseline to hold that against");
}

static const struct {
    const char *name;
    void (*weigh)(const struct inquiry *in, struct cause *cause);
    bool slows_baseline; /* so being near the baseline does not rule it out */
} rules[CAUSE_COUNT] = {
    [CAUSE_STRAGGLER] = {"straggler", straggler, true},
    [CAUSE_SYNC_EACH_RECORD] = {"sync each record", sync_each_record, true},
    [CAUSE_REOPEN] = {"reopen", reopen, false},
    [CAUSE_REDEFINE] = {"redefine", redefine, false},
    [CAUSE_STRIDE] = {"stride", stride, false},
    [CAUSE_CHUNK_OVERREAD] = {"chunk overread", chunk_overread, false},
    [CAUSE_SHARED_CHUNKS] = {"shared chunks", shared_chunks, false},
    [CAUSE_INDEPENDENT] = {"independent", independent, false},
    [CAUSE_SMALL_CALLS] = {"small calls", small_calls, false},
    [CAUSE_AMPLIFICATION] = {"amplification", amplification, false},
    [CAUSE_LOCKS] = {"locks", locks, false},
    [CAUSE_FEW_WRITERS] = {"few writers", few_writers, false},
    [CAUSE_MISALIGNED] = {"misaligned", misaligned, false},
    [CAUSE_LIBRARY_CPU] = {"library cpu", library_cpu, false},
    [CAUSE_EXCHANGE] = {"exchange", exchange, false},
    [CAUSE_CODEC] = {"codec", codec, false},
    [CAUSE_METADATA] = {"metadata", metadata, false},
    [CAUSE_COORDINATES] = {"coordinates", coordinates, false},
    [CAUSE_SYNC] = {"sync", slow_sync, true},
    [CAUSE_AT_THE_LIMIT] = {"at the limit", at_the_limit, false},
};

const char *cause_name(enum cause_tag tag)
{
    return rules[tag].name;
}

static void insert_by_share(struct causes *causes, const struct cause *cause)
{
    int place = causes->count++;
    for (; place > 0 && causes->items[place - 1].share < cause->share; place--)
        causes->items[place] = causes->items[place - 1];
    causes->items[place] = *cause;
}

/* Where each call has a long latency, even those of several MiB are too small. */
static bool blame_number_of_calls(const struct inquiry *in, struct causes *causes)
{
    const struct evidence *evidence = in->evidence;
    double slower = over_baseline(in, ACTIVITY_CALLS);
    if (!(slower >= FAR_FROM_BASELINE) ||
        sum_classes(in->profile->calls, 0, SIZE_CLASSES) <
            FAR_FROM_BASELINE * sum_classes(evidence->baseline.calls, 0, SIZE_CLASSES))
        return false;
    struct cause cause = {.tag = CAUSE_SMALL_CALLS,
                          .share = in->share[ACTIVITY_CALLS] * (1 - 1 / slower)};
    cause.evidence = intern_format(
        "%s take %.1f times as long as the baseline's %s, and the excess is %.0f%% of the time",
        describe_calls(in->profile, SIZE_CLASSES), slower,
        describe_calls(&evidence->baseline, SIZE_CLASSES), PERCENT(&cause));
    if (cause.share >= LEAST_SHARE)
        insert_by_share(causes, &cause);
    return causes->count;
}

/* Why a case in which no rule finds a fault cannot be called `at the limit` either, or NULL. */
static const char *doubt_about_limit(const struct inquiry *in)
{
    const struct evidence *evidence = in->evidence;
    const struct profile *profile = in->profile;
    if (evidence->has_baseline &&
        profile->seconds >= FAR_FROM_BASELINE * evidence->baseline.seconds)
        return intern_format("a pass takes %.1f times as long as the POSIX baseline's, for none of "
                             "the reasons that bench knows",
                             profile->seconds / evidence->baseline.seconds);
    /* Several stragglers raise the mean, which is all that the counts know of the peers. */
    if (!evidence->probed && profile->peer_s >= 0 && profile->busiest_s >= COUNTED_SECONDS &&
        profile->busiest_s >= CLEARLY_MORE * profile->peer_s)
        return intern_format("rank %.0f spends %s in its calls and the others %s on average, and "
                             "the counts alone cannot tell why",
                             profile->busiest_rank, format_seconds(profile->busiest_s).text,
                             format_seconds(profile->peer_s).text);
    return NULL;
}

struct causes find_causes(const struct evidence *evidence)
{
    struct inquiry in = open_inquiry(evidence);
    struct causes causes = {0};
    struct cause largest = {0}, limit = {.tag = CAUSE_AT_THE_LIMIT};
    bool near =
        evidence->has_baseline && in.profile->seconds <= NEAR_BASELINE * evidence->baseline.seconds;
    if (!near && may_wait_for_extents(&in) &&
        isnan(evidence->figures.number[METRIC_LOCK_CALLBACKS]))
        causes.unseen = "the nodes may be waiting for each other's extent locks on Lustre, whose "
                        "counter could not be read. --set files=per-node shows whether they are";
    for (enum cause_tag tag = 0; tag < CAUSE_AT_THE_LIMIT; tag++) {
        struct cause cause = {.tag = tag};
        if (near && !rules[tag].slows_baseline)
            continue;
        rules[tag].weigh(&in, &cause);
        cause.share = cause.share > 1 ? 1 : cause.share;
        largest = cause.share > largest.share ? cause : largest;
        if (cause.share >= LEAST_SHARE)
            insert_by_share(&causes, &cause);
    }
    if (causes.count || (!near && blame_number_of_calls(&in, &causes)))
        return causes;
    at_the_limit(&in, &limit);
    bool mostly_storage = near || limit.share >= 0.5;
    causes.doubt = doubt_about_limit(&in);
    if (!mostly_storage && evidence->probed && largest.evidence)
        insert_by_share(&causes, &largest);
    else if (!causes.doubt && (mostly_storage || evidence->probed))
        insert_by_share(&causes, &limit);
    else if (!causes.doubt)
        causes.doubt = "the counts alone cannot tell";
    return causes;
}
