#include "bench/verdict/explain/evidence.h"

#include "kernels/base/checked.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/warning.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool is_replay(const char *const *values)
{
    return *values[PARAM_RECORDING];
}

bool can_be_explained(const struct result *result)
{
    return result->time.rounds && result->bytes && !*result->values[PARAM_ITERATIONS];
}

const char *filter_in_file(const struct evidence *evidence)
{
    return filter_used(evidence->values, &evidence->figures);
}

int64_t osts_of_target(const struct node *manifest, const char *target)
{
    const char *osts = node_text(node_find(node_find(manifest, "file_systems"), target), "osts");
    return osts ? size_max(strtoll(osts, NULL, 10), 0) : 0;
}

bool contends_on_lustre(const struct evidence *evidence)
{
    const char *const *text = evidence->figures.text;
    return text[METRIC_FS_TYPE] && equal(text[METRIC_FS_TYPE], "lustre") && text[METRIC_NODES] &&
           strtol(text[METRIC_NODES], NULL, 10) > 1 && evidence->profile.writes > 0 &&
           (!text[METRIC_FILES] || equal(text[METRIC_FILES], "shared"));
}

double sum_classes(const double *classes, int first, int end)
{
    double sum = 0;
    for (int class = first; class < end; class ++)
        sum += classes[class];
    return sum;
}

static double or_zero(double figure)
{
    return isfinite(figure) && figure > 0 ? figure : 0;
}

/* Where a library has metadata, a rank that made a call need not have moved any data. */
static double data_ranks(const struct result *result)
{
    const double *number = result->summary.number;
    bool all_move_data = equal(result->values[PARAM_API], "mpiio") ||
                         equal(result->values[PARAM_API], "posix") ||
                         equal(result->values[PARAM_ACCESS], "independent");
    return number[all_move_data ? METRIC_IO_RANKS : METRIC_DATA_RANKS];
}

/* The stages may be those of a rank that waited in the sync or the close for another's calls. */
static void blame_wait_on_calls(const struct result *result, double *blamed)
{
    double later_s = blamed[ACTIVITY_SYNC] + blamed[ACTIVITY_METADATA];
    double waited_s =
        fmin(or_zero(result->summary.number[METRIC_CALL_S]) - blamed[ACTIVITY_CALLS], later_s);
    if (waited_s <= 0)
        return;
    blamed[ACTIVITY_SYNC] *= 1 - waited_s / later_s;
    blamed[ACTIVITY_METADATA] *= 1 - waited_s / later_s;
    blamed[ACTIVITY_CALLS] += waited_s;
}

static void guess_straggler(const struct result *result, struct profile *profile)
{
    const double *number = result->summary.number;
    const char *host = result->summary.text[METRIC_SLOWEST_HOST];
    profile->peer_s = -1;
    if (!(data_ranks(result) > 1) || !(number[METRIC_ALL_CALL_S] > 0) || number[METRIC_LOCKS] > 0)
        return;
    profile->busiest_rank = or_zero(number[METRIC_SLOWEST_RANK]);
    profile->busiest_s = profile->blamed[ACTIVITY_CALLS];
    profile->peer_s =
        or_zero(number[METRIC_ALL_CALL_S] - number[METRIC_CALL_S]) / (data_ranks(result) - 1);
    snprintf(profile->busiest_host, sizeof profile->busiest_host, "%s", host ? host : "");
}

/* All calls have the mean size, and what is in no call counts as the library's. */
static void profile_of_counts(const struct result *result, struct profile *profile)
{
    const double *number = result->summary.number;
    double calls = or_zero(number[METRIC_CALLS]), bytes = or_zero(number[METRIC_CALL_BYTES]);
    double transfer_s = or_zero(number[METRIC_TRANSFER_S]), *blamed = profile->blamed;
    *profile = (struct profile){.locks = or_zero(number[METRIC_LOCKS]), .jumps = calls};
    blamed[ACTIVITY_CALLS] = fmin(or_zero(number[METRIC_CALL_S]), transfer_s);
    blamed[ACTIVITY_LIBRARY] = transfer_s - blamed[ACTIVITY_CALLS];
    blamed[ACTIVITY_METADATA] = or_zero(number[METRIC_OPEN_S]) + or_zero(number[METRIC_CLOSE_S]);
    blamed[ACTIVITY_SYNC] = or_zero(number[METRIC_SYNC_S]);
    profile->seconds = sum_classes(blamed, 0, ACTIVITY_COUNT);
    if (profile->seconds == 0)
        profile->seconds = blamed[ACTIVITY_LIBRARY] = result->time.typical_s;
    if (data_ranks(result) > 1)
        blame_wait_on_calls(result, blamed);
    guess_straggler(result, profile);
    memcpy(profile->spent, blamed, sizeof profile->spent);
    if (calls == 0)
        return;
    int class = (int)size_min(ilogb(fmax(bytes / calls, 1)), SIZE_CLASSES - 1);
    profile->calls[class] = calls;
    profile->call_bytes[class] = bytes;
    profile->call_s[class] = blamed[ACTIVITY_CALLS];
    profile->most_rank_bytes =
        bytes / (data_ranks(result) > 0 ? data_ranks(result) : fmax(number[METRIC_IO_RANKS], 1));
    /* The counts do not tell a replay's writes from its reads. */
    profile->writes = is_replay(result->values)                      ? calls / 2
                      : equal(result->values[PARAM_KERNEL], "write") ? calls
                                                                     : 0;
}

static int by_seconds(const void *a, const void *b)
{
    double left = ((const struct profile *)a)->seconds,
           right = ((const struct profile *)b)->seconds;
    return (left > right) - (left < right);
}

static bool find_typical(const struct node *passes, struct profile *typical, bool *steady)
{
    if (!passes)
        return false;
    struct profile *all = xcalloc(passes->count + 1, sizeof *all);
    size_t count = 0, agreeing = 0;
    for (size_t i = 0; i < passes->count; i++)
        count += profile_from_node(passes->children[i], &all[count]);
    qsort(all, count, sizeof *all, by_seconds);
    if (count)
        *typical = all[(count - 1) / 2];
    for (size_t i = 0; i < count; i++)
        agreeing += all[i].busiest_rank == typical->busiest_rank;
    if (count && steady)
        *steady = 5 * agreeing >= 4 * count;
    free(all);
    return count;
}

void evidence_add_passes(struct evidence *evidence, const struct node *passes)
{
    evidence->probed = find_typical(passes, &evidence->profile, &evidence->steady);
}

/* A POSIX case of the same run that moved as much in a few calls on every rank. */
static const struct result *find_baseline(const struct results *run, const struct result *result)
{
    static const enum param_id shared[] = {PARAM_KERNEL, PARAM_RANKS, PARAM_NODES,  PARAM_TARGET,
                                           PARAM_SYNC,   PARAM_CACHE, PARAM_DIRECT, PARAM_ENV};
    for (const struct result *other = run->items; other < run->items + run->count; other++) {
        const double *number = other->summary.number;
        bool fits = other->bytes == result->bytes && can_be_explained(other) &&
                    equal(other->values[PARAM_API], "posix") &&
                    !equal(other->values[PARAM_ACCESS], "aggregate") &&
                    number[METRIC_IO_RANKS] == strtod(other->values[PARAM_RANKS], NULL) &&
                    number[METRIC_CALLS] <= 2 * number[METRIC_IO_RANKS];
        for (size_t i = 0; fits && i < COUNT_OF(shared); i++)
            fits = other->values[shared[i]] == result->values[shared[i]];
        if (fits)
            return other;
    }
    return NULL;
}

/* Under a stonewall each pass moves another amount, in the run's proportion to the calls'. */
static void scale_to_probed_pass(struct evidence *evidence)
{
    double factor = sum_classes(evidence->profile.call_bytes, 0, SIZE_CLASSES) /
                    evidence->figures.number[METRIC_CALL_BYTES];
    if (!isfinite(factor) || factor <= 0)
        return;
    evidence->bytes *= factor;
    evidence->baseline.seconds *= factor;
    for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
        evidence->baseline.blamed[activity] *= factor;
}

void evidence_of_result(const struct results *run, const struct result *result,
                        const struct node *probes, struct evidence *evidence)
{
    const char *version = node_text(node_find(run->manifest, "versions"), "mpi");
    *evidence =
        (struct evidence){.values = result->values,
                          .figures = result->summary,
                          .bytes = (double)result->bytes,
                          .fell_back = result_warning(result, WARN_INDEPENDENT),
                          .flavour = version ? mpi_flavour_of(version) : mpi_flavour,
                          .osts = osts_of_target(run->manifest, result->values[PARAM_TARGET]),
                          .steady = true};
    evidence_add_passes(evidence, node_find(probes, "passes"));
    if (evidence->probed) {
        evidence->has_baseline =
            find_typical(node_find(probes, "baseline"), &evidence->baseline, NULL);
        if (strtod(result->values[PARAM_STONEWALL], NULL) > 0)
            scale_to_probed_pass(evidence);
        return;
    }
    profile_of_counts(result, &evidence->profile);
    const struct result *baseline = find_baseline(run, result);
    evidence->has_baseline = baseline;
    if (baseline)
        profile_of_counts(baseline, &evidence->baseline);
}

void evidence_load(const struct results *run, const char *folder, const struct result *result,
                   struct evidence *evidence)
{
    struct node *probes = NULL;
    const char *path = intern_format("%s/%s.yaml", folder, result->id);
    if (strchr(result->id, '/') || document_read(path, &probes, &(struct problem){0}))
        probes = NULL;
    evidence_of_result(run, result, probes, evidence);
    node_free(probes);
}

const struct result *io_partner(const struct results *run, const struct result *result)
{
    const struct result *fastest = NULL;
    for (const struct result *other = run->items; other < run->items + run->count; other++) {
        bool pairs = can_be_explained(other) && *other->values[PARAM_IO] &&
                     other->values[PARAM_IO] != result->values[PARAM_IO];
        for (int id = 0; pairs && id < PARAM_COUNT; id++)
            pairs = id == PARAM_IO || id == PARAM_FCOLL || other->values[id] == result->values[id];
        if (pairs && (!fastest || result_mib_s(other) > result_mib_s(fastest)))
            fastest = other;
    }
    return fastest;
}
