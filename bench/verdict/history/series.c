#include "bench/verdict/history/series.h"

#include "bench/case/stats/contrast.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdlib.h>

enum {
    REMEMBERED_RUNS = 30,
    LONGEST_PASSING = 2,
    LEAST_RUNS_FOR_MEDIAN = 5,
    LEAST_RUNS_FOR_HINDSIGHT = 4
};

/* The error rate is shared out by how many runs ago the shift began, and by its direction. The
 * tests overlap, so their shares may add up to over 1; test_nights.c shows what results. */
static const double share_by_age[] = {0.25, 0.8, 0.12, 0.08, 0.05, 0.05, 0.05};
#define SHARE_OF_SLOWDOWNS 0.85

/* Before a case has shown its own drift, it is taken to be like its peers', or else a third of the
 * spread between rounds. That guess counts for up to this many runs. */
#define GUESS_RUNS 8.0
#define LEAST_DRIFT (0.015 * 0.015) /* a variance, like all drift here */
#define MEDIAN_OF_CHI_SQUARED 0.455

static size_t oldest_remembered(size_t end)
{
    return end > REMEMBERED_RUNS ? end - REMEMBERED_RUNS : 0;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* A real shift is no drift. But where shifts are found night after night, they are: so a shift is
 * left out only if it is far beyond the usual surprise. */
struct drift_evidence series_evidence(const struct series *series)
{
    double surprises[REMEMBERED_RUNS];
    size_t first = oldest_remembered(series->count), count = 0;
    first += first == 0;
    for (size_t i = first; i < series->count; i++)
        surprises[count++] = series->points[i].surprise;
    qsort(surprises, count, sizeof *surprises, ascending);
    double usual =
        count >= LEAST_RUNS_FOR_MEDIAN ? surprises[count / 2] / MEDIAN_OF_CHI_SQUARED : INFINITY;
    struct drift_evidence evidence = {0};
    for (size_t i = first; i < series->count; i++) {
        const struct point *point = &series->points[i];
        if (point->shifted && point->surprise > 9 * fmax(usual, point->noise + LEAST_DRIFT))
            continue;
        evidence.sum += point->surprise - point->noise;
        evidence.runs++;
    }
    return evidence;
}

/* Between rounds, over the remembered runs and the new one; 0 if each had one round. A few rounds
 * tell little of their own variance, so the new run keeps its own only if that is far higher. */
static double round_variance(const struct series *series, const struct estimate *time)
{
    double own = time->rounds > 1 ? time->log_variance : 0;
    double freedom = time->rounds - 1, squares = own * freedom;
    for (size_t i = oldest_remembered(series->count); i < series->count; i++) {
        squares += series->points[i].round_variance * (series->points[i].rounds - 1);
        freedom += series->points[i].rounds - 1;
    }
    double pooled = freedom > 0 ? squares / freedom : 0;
    return own > 4 * pooled ? own : pooled;
}

/* One case may drift much more than its peers. Once it has shown that, the guess is dropped. */
static void learn_drift(const struct series *series, struct drift_evidence peers, double variance,
                        struct point *point)
{
    struct drift_evidence own = series_evidence(series);
    point->drift = NAN;
    if (series->count < LEAST_EARLIER_RUNS || own.runs == 0)
        return;
    double guess = (peers.sum + GUESS_RUNS * variance / 9) / (peers.runs + GUESS_RUNS);
    double total = point->noise + fmax(guess, LEAST_DRIFT);
    /* The noise is well known. Peers share each night's luck, so they count for less than runs. */
    double weight = GUESS_RUNS * point->noise / total + fmin(peers.runs / 4, own.runs);
    if (point->noise + own.sum / own.runs > total * (1 + 3 * sqrt(2 / own.runs)))
        weight = 0;
    point->freedom = own.runs + weight;
    point->drift = fmax((own.sum + weight * guess) / point->freedom, LEAST_DRIFT);
}

struct level {
    double log_typical, log_time, noise; /* means over its runs */
    double runs;
};

static struct level level_of(const struct series *series, size_t start, size_t end)
{
    struct level level = {0};
    for (size_t i = end; i > start && level.runs < REMEMBERED_RUNS; i--) {
        const struct point *point = &series->points[i - 1];
        if (point->passing)
            continue;
        level.runs++;
        level.log_typical += (point->log_typical - level.log_typical) / level.runs;
        level.log_time += (point->log_time - level.log_time) / level.runs;
        level.noise += (point->noise - level.noise) / level.runs;
    }
    return level;
}

static void measure_against_level(struct series *series, size_t at)
{
    struct point *point = &series->points[at];
    struct level level = level_of(series, series->level_start, at);
    double gain = level.log_time - point->log_time;
    point->speedup = level.runs > 0 ? exp(level.log_typical - point->log_typical) : NAN;
    point->margin = NAN;
    if (!isnan(point->drift))
        point->margin =
            exp(student_critical(ERROR_RATE / 2, point->freedom) *
                sqrt(point->noise + point->drift + (level.noise + point->drift) / level.runs));
    point->surprise = gain * gain * level.runs / (level.runs + 1);
}

/* Both the first and the newest run of a shift must show a third of it, so that one bad night is
 * not taken for several. */
static bool bears_out(const struct point *point, const struct level *before, double gain)
{
    return (before->log_time - point->log_time) / gain > 1.0 / 3;
}

/* Nothing was known of the drift before the second run, so a shift there is judged by the runs
 * after it. Otherwise an odd first run would pass for drift, and hide changes for weeks. */
static struct point second_in_hindsight(const struct series *series)
{
    struct point second = series->points[1];
    struct level after = level_of(series, 1, series->count);
    double squares = 0;
    for (size_t i = 1; i < series->count; i++)
        squares += pow(series->points[i].log_time - after.log_time, 2);
    second.freedom = after.runs - 1;
    if (after.runs >= LEAST_RUNS_FOR_HINDSIGHT)
        second.drift = fmax(squares / second.freedom - after.noise, LEAST_DRIFT);
    return second;
}

/* Student's t for each recent start. Any may prove a shift, and the one that fits best is named. */
static struct shift find_shift(const struct series *series, size_t ages)
{
    const struct point *newest = &series->points[series->count - 1];
    struct shift shift = {.chance = 1};
    double best = 0;
    for (size_t age = 0; age < ages && series->level_start + age + 1 < series->count; age++) {
        size_t start = series->count - 1 - age;
        struct point first = start == 1 ? second_in_hindsight(series) : series->points[start];
        if (first.passing || isnan(first.drift))
            break;
        struct level before = level_of(series, series->level_start, start);
        struct level after = level_of(series, start, series->count);
        double gain = before.log_time - after.log_time;
        double reported = before.log_typical - after.log_typical;
        if (copysign(1, gain) * reported <= log(SAME_WITHIN) || !bears_out(&first, &before, gain) ||
            !bears_out(newest, &before, gain))
            continue;
        double t = fabs(gain) / sqrt((before.noise + first.drift) / before.runs +
                                     (after.noise + first.drift) / after.runs);
        double share = share_by_age[age] * (gain < 0 ? SHARE_OF_SLOWDOWNS : 1 - SHARE_OF_SLOWDOWNS);
        /* In one short run, a stall looks just like a shift. */
        if (age > 0 || newest->rounds >= LEAST_ROUNDS_FOR_INTERVAL)
            shift.chance = fmin(shift.chance, student_tail(t, first.freedom) / share);
        if (t > best) {
            best = t;
            shift.start = start;
            shift.speedup = exp(reported);
        }
    }
    return shift;
}

/* Whether the newest run is back at the old level or beyond it, soon after a shift. */
static bool has_returned(const struct series *series)
{
    size_t newest = series->count - 1, start = series->level_start;
    if (start == series->earlier_start || newest - start > LONGEST_PASSING)
        return false;
    double old = level_of(series, series->earlier_start, start).log_time;
    double gap = level_of(series, start, newest).log_time - old;
    return (series->points[newest].log_time - old) / gap < 1.0 / 3;
}

struct shift series_add(struct series *series, const struct timing *timings, size_t count,
                        double typical_s, struct drift_evidence peers)
{
    struct estimate time = estimate_by_medians(timings, count, true);
    double variance = round_variance(series, &time);
    struct point point = {.log_typical = log(typical_s),
                          .log_time = time.log_mean,
                          .round_variance = time.rounds > 1 ? time.log_variance : 0,
                          .rounds = time.rounds,
                          .noise = variance / time.rounds};
    learn_drift(series, peers, variance, &point);
    size_t newest = series->count;
    *APPEND(series->points, series->count) = point;
    measure_against_level(series, newest);
    if (!has_returned(series))
        return find_shift(series, COUNT_OF(share_by_age));

    /* One bad night must not cost the case its long history. */
    struct shift back = find_shift(series, 1);
    back.returns = true;
    back.chance *= 10; /* after a false alarm, a return is to be expected */
    for (size_t i = series->level_start; i < newest; i++)
        series->points[i].passing = true;
    series->level_start = series->earlier_start;
    measure_against_level(series, newest);
    struct shift beyond = find_shift(series, 1);
    return beyond.chance < ERROR_RATE || beyond.chance < back.chance ? beyond : back;
}

void series_accept(struct series *series, const struct shift *shift)
{
    if (shift->returns)
        return;
    series->earlier_start = series->level_start;
    series->level_start = shift->start;
    series->points[shift->start].shifted = true;
    for (size_t i = shift->start + 1; i < series->count; i++)
        measure_against_level(series, i);
}
