#include "bench/tools/tune/chunks.h"

#include "bench/case/params/param_set.h"
#include "bench/case/results/digest.h"
#include "bench/case/system/clock.h"
#include "bench/case/table/table.h"
#include "bench/tools/tune/instructions.h"
#include "bench/verdict/explain/change.h"
#include "kernels/api/spec.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

#define SEARCH_FRACTION 0.5 /* of the budget */
#define KEPT_WITHIN 1.6     /* of the fastest, after each round of the search */

enum { SEARCH_ROUNDS = 3 };

/* One chunk shape, with a case for each piece. */
struct chunk_candidate {
    const char *chunk; /* NULL for the default's layout, whatever that is */
    struct measurements cases;
};

bool tunes_chunks(const struct measurements *cases)
{
    bool pieces = false;
    for (size_t i = 0; i < cases->count; i++)
        pieces |= is_changed(cases->items[i]->is.values, PARAM_PIECE);
    return pieces && !*cases->items[0]->is.values[PARAM_SOURCE];
}

int chunks_check(const struct measurements *cases, struct problem *problem)
{
    const char *const *first = cases->items[0]->is.values;
    for (size_t i = 1; i < cases->count; i++) {
        const char *const *values = cases->items[i]->is.values;
        for (int id = 0; id < PARAM_COUNT; id++)
            if (values[id] != first[id] && id != PARAM_PIECE && id != PARAM_PIECES &&
                id != PARAM_CHUNK && id != PARAM_LAYOUT)
                return FAIL(problem,
                            "with pieces, tune varies only the chunk, but %s is both '%s' and "
                            "'%s': choose one with --set",
                            params[id].name, first[id], values[id]);
    }
    return 0;
}

/* On average over the pieces' places. */
static double chunks_touched(const struct shape *array, const struct shape *pieces, size_t count,
                             const struct shape *chunk)
{
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        double touched = 1;
        for (int axis = 0; axis < array->dims; axis++) {
            int64_t size = pieces[i].size[axis] ? pieces[i].size[axis] : array->size[axis];
            touched *= fmin((double)divide_up(array->size[axis], chunk->size[axis]),
                            1 + (double)(size - 1) / (double)chunk->size[axis]);
        }
        total += touched;
    }
    return total;
}

/* Doubles one axis at a time. The piece that touches most gains most, which balances them. */
struct shape chunk_for_pieces(const struct shape *array, const struct shape *pieces, size_t count,
                              int64_t elements)
{
    struct shape chunk = shape_of_ones(array->dims);
    for (;;) {
        struct shape best = chunk;
        for (int axis = array->dims - 1; axis >= 0; axis--) {
            struct shape grown = chunk;
            grown.size[axis] = size_min(2 * chunk.size[axis], array->size[axis]);
            if (shape_elements(&grown) <= elements &&
                chunks_touched(array, pieces, count, &grown) <
                    chunks_touched(array, pieces, count, &best))
                best = grown;
        }
        if (shape_equal(&best, &chunk))
            break;
        chunk = best;
    }
    /* As many chunks of equal size leave the least padding at the array's edge. */
    for (int axis = 0; axis < array->dims; axis++)
        chunk.size[axis] =
            divide_up(array->size[axis], divide_up(array->size[axis], chunk.size[axis]));
    return chunk;
}

/* The pieces are those of `given`, each once. `label` may be NULL. */
static struct chunk_candidate candidate_of(struct run *run, const struct measurements *given,
                                           const char *chunk, const char *label)
{
    struct chunk_candidate candidate = {chunk, {0}};
    struct variant base = variant_of(&given->items[0]->is);
    if (chunk)
        base = variant_with(variant_with(base, PARAM_LAYOUT, "chunked"), PARAM_CHUNK, chunk);
    if (label)
        base = variant_with(base, PARAM_LABEL, label);
    struct map seen = {0};
    for (size_t i = 0; i < given->count; i++) {
        const char *const *values = given->items[i]->is.values;
        struct variant variant = variant_with(base, PARAM_PIECE, values[PARAM_PIECE]);
        variant.given[PARAM_PIECES] = *values[PARAM_PIECES] ? values[PARAM_PIECES] : NULL;
        struct measurement *added = trial_add(run, &variant, 0);
        if (!added) {
            candidate.cases.count = 0;
            break;
        }
        if (map_add(&seen, added->is.id, i) == i)
            measurements_add(&candidate.cases, added);
    }
    map_free(&seen);
    return candidate;
}

/* The time to read every piece, from the rounds that all have. No samples if one has failed. */
static struct estimate total_time(const struct chunk_candidate *candidate)
{
    const struct measurements *cases = &candidate->cases;
    int64_t count = cases->count ? INT32_MAX : 0;
    for (size_t i = 0; i < cases->count; i++)
        count = size_min(count, measurement_estimate(cases->items[i]).samples);
    struct timing *timings = xcalloc((size_t)count, sizeof *timings);
    for (size_t i = 0; i < cases->count; i++) {
        for (int64_t j = 0; j < count; j++) {
            timings[j].round = cases->items[i]->samples[j].round;
            timings[j].seconds +=
                measurement_sample_s(cases->items[i], &cases->items[i]->samples[j]);
        }
    }
    struct estimate total = estimate_time(timings, (size_t)count);
    free(timings);
    return total;
}

static void want_rounds(const struct chunk_candidate *candidate, int rounds)
{
    for (size_t i = 0; i < candidate->cases.count; i++)
        candidate->cases.items[i]->rounds_wanted = rounds;
}

/* The config's own chunks, and one for each of several sizes. */
static void list_chunks(const struct measurements *given, struct strings *chunks)
{
    static const int64_t sizes[] = {4 * KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB, 4 * MIB};
    struct shape *pieces = xcalloc(given->count, sizeof *pieces), array, grid;
    struct spec spec = {0};
    struct problem ignored = {0};
    for (size_t i = 0; i < given->count; i++) {
        if (*given->items[i]->is.values[PARAM_CHUNK])
            strings_add_once(chunks, given->items[i]->is.values[PARAM_CHUNK]);
        case_to_spec(given->items[i]->is.values, &spec, &ignored);
        pieces[i] = spec_array(&spec, 0)->piece;
    }
    const struct spec *first = spec_array(&spec, 0);
    bool one_shape =
        !ignored.status && spec.shape.dims && !spec_geometry(first, &array, &grid, &ignored);
    for (size_t i = 0; one_shape && i < COUNT_OF(sizes); i++) {
        struct shape chunk =
            chunk_for_pieces(&array, pieces, given->count, sizes[i] / dtype_bytes(first->dtype));
        strings_add_once(chunks, shape_format(&chunk).text);
    }
    free(pieces);
}

/* Returns the fastest chunk, or NULL if that is the default. */
static const char *search_chunks(struct run *run, const struct measurements *given)
{
    struct strings chunks = {0};
    list_chunks(given, &chunks);
    size_t count = chunks.count + 1, best = 0;
    struct chunk_candidate *candidates = xcalloc(count, sizeof *candidates);
    for (size_t i = 0; i < count; i++)
        candidates[i] = candidate_of(run, given, i ? intern(chunks.items[i - 1]) : NULL, NULL);
    double fastest = INFINITY;
    for (int round = 1; round <= SEARCH_ROUNDS && !run->stopped; round++) {
        for (size_t i = 0; i < count; i++)
            if (round == 1 || total_time(&candidates[i]).typical_s <= KEPT_WITHIN * fastest)
                want_rounds(&candidates[i], round);
        run_execute(run);
        fastest = INFINITY;
        for (size_t i = 0; i < count; i++)
            if (total_time(&candidates[i]).typical_s < fastest)
                fastest = total_time(&candidates[best = i]).typical_s;
    }
    const char *winner = candidates[best].chunk;
    for (size_t i = 0; i < count; i++)
        free(candidates[i].cases.items);
    free(candidates);
    strings_free(&chunks);
    return winner;
}

static void print_pieces(const struct chunk_candidate *usual, const struct chunk_candidate *tuned)
{
    for (size_t i = 0; i < usual->cases.count && i < tuned->cases.count; i++) {
        const struct measurement *before = usual->cases.items[i], *after = tuned->cases.items[i];
        if (measurement_has_times(before))
            print_line(stdout, "  piece %s: %s, where the default takes %s",
                       after->is.values[PARAM_PIECE],
                       format_seconds(measurement_estimate(after).typical_s).text,
                       format_seconds(measurement_estimate(before).typical_s).text);
    }
}

/* Returns whether the tuned chunk is to be advised. */
static bool print_verdict(const struct run *run, const struct chunk_candidate *usual,
                          const struct chunk_candidate *tuned)
{
    struct estimate before = total_time(usual), after = total_time(tuned);
    if (!tuned->chunk) {
        puts(before.samples ? "No gain: no chunk that was tried beat the default."
                            : "No chunk that was tried reads every piece.");
        return false;
    }
    if (run->stopped && !(before.samples && after.samples)) {
        print_wrapped(stdout, "Cannot tell: chunk=%s had no fresh round, since %s.", tuned->chunk,
                      run->stopped);
        return false;
    }
    struct verdict verdict =
        judge_candidate("the default", &before, intern_format("chunk=%s", tuned->chunk), &after, 1);
    print_wrapped(stdout, "%s", describe_trial(&verdict, after.rounds));
    if (after.samples)
        print_pieces(usual, tuned);
    return verdict.decision == DECISION_USE;
}

bool chunks_tune(struct tuning *tuning)
{
    struct run *search = &tuning->search, *confirmation = &tuning->confirmation;
    struct measurements given = {0};
    for (size_t i = 0; i < search->measurements.count; i++) {
        search->measurements.items[i]->rounds_wanted = 0;
        measurements_add(&given, search->measurements.items[i]);
    }
    if (!given.items)
        return false;
    search->deadline -= (1 - SEARCH_FRACTION) * (search->deadline - clock_now());
    const char *winner = search_chunks(search, &given);
    run_finish(search);

    /* The search's figures are biased by picking the best, so only fresh rounds count. */
    struct chunk_candidate usual = candidate_of(confirmation, &given, NULL, "default"), tuned = {0};
    if (winner)
        tuned = candidate_of(confirmation, &given, winner, "tuned");
    want_rounds(&usual, winner ? confirmation->settings.rounds : LEAST_ROUNDS_FOR_INTERVAL);
    want_rounds(&tuned, confirmation->settings.rounds);
    progress_start(&confirmation->progress, false, confirmation->deadline);
    trials_finish(confirmation);
    digest_print(&confirmation->measurements, 0, confirmation->store.folder, stdout);
    bool gained = print_verdict(confirmation, &usual, &tuned) && tuned.cases.count &&
                  give_instructions(tuning, tuned.cases.items[0], "");
    bool works = usual.cases.count && total_time(&usual).samples;
    if (works && !gained)
        keep_default(tuning);
    free(usual.cases.items);
    free(tuned.cases.items);
    free(given.items);
    return gained || works;
}
