#include "bench/case/results/measurement.h"

#include "bench/case/table/table.h"
#include "kernels/base/checked.h"
#include "kernels/base/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOISY_SPREAD 0.3
#define SAME_FILE_SIZE 0.05
#define SHORTEST_SAMPLE_SECONDS 1e-3

void measurements_add(struct measurements *measurements, struct measurement *measurement)
{
    *APPEND(measurements->items, measurements->count) = measurement;
}

void measurement_free(struct measurement *measurement)
{
    warnings_free(&measurement->warnings);
    free(measurement->samples);
    free(measurement);
}

bool measurement_has_times(const struct measurement *measurement)
{
    return (measurement->is.status == STATUS_OK || measurement->is.status == STATUS_LEAK) &&
           measurement->rounds_done > 0;
}

bool measurement_is_pending(const struct measurement *measurement)
{
    return measurement->is.status == STATUS_OK &&
           measurement->rounds_done < measurement->rounds_wanted && !measurement->held_back;
}

int measurement_unverified_samples(const struct measurement *measurement)
{
    size_t count = measurement->sample_count;
    while (count && measurement->samples[count - 1].round > measurement->rounds_done)
        count--;
    return (int)(measurement->sample_count - count);
}

bool measurement_is_stonewalled(const struct measurement *measurement)
{
    const char *wall = measurement->is.values[PARAM_STONEWALL];
    return wall && strtod(wall, NULL) > 0;
}

static double bytes_of(const struct measurement *measurement, const struct sample *sample)
{
    return measurement_is_stonewalled(measurement) ? sample->number[METRIC_BYTES]
                                                   : (double)measurement->is.pass_bytes;
}

/* A figure that grows with the bytes, as it would be had the sample moved so many. */
static double figure_at(const struct measurement *measurement, const struct sample *sample,
                        enum metric_id id, double bytes)
{
    /* The file of a read has all records, however few the sample reached. */
    bool whole = id == METRIC_FILE_BYTES && !equal(measurement->is.values[PARAM_KERNEL], "write");
    double moved = whole ? (double)measurement->is.pass_bytes : bytes_of(measurement, sample);
    return moved == bytes ? sample->number[id] : sample->number[id] * bytes / moved;
}

double measurement_sample_s(const struct measurement *measurement, const struct sample *sample)
{
    return figure_at(measurement, sample, METRIC_TOTAL_S, (double)measurement->is.pass_bytes);
}

static size_t counted_samples(const struct measurement *measurement)
{
    return measurement_has_times(measurement)
               ? measurement->sample_count - (size_t)measurement_unverified_samples(measurement)
               : 0;
}

static double mean_bytes(const struct measurement *measurement)
{
    size_t count = measurement_is_stonewalled(measurement) ? counted_samples(measurement) : 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += measurement->samples[i].number[METRIC_BYTES];
    return count ? round(sum / (double)count) : (double)measurement->is.pass_bytes;
}

double measurement_share_moved(const struct measurement *measurement)
{
    double all = (double)measurement->is.pass_bytes;
    return all > 0 ? mean_bytes(measurement) / all : 1;
}

struct estimate measurement_estimate(const struct measurement *measurement)
{
    size_t count = counted_samples(measurement);
    struct timing *timings = xcalloc(count, sizeof *timings);
    for (size_t i = 0; i < count; i++)
        timings[i] = (struct timing){measurement->samples[i].round,
                                     measurement_sample_s(measurement, &measurement->samples[i])};
    struct estimate estimate = estimate_time(timings, count);
    free(timings);
    return estimate;
}

static double measurement_mib_s(const struct measurement *measurement, double seconds)
{
    return measurement->is.pass_bytes ? (double)measurement->is.pass_bytes / (double)MIB / seconds
                                      : NAN;
}

/* Samples from before a metric existed have no value for it. */
static double over_samples(const struct measurement *measurement, int count, enum metric_id id,
                           enum over_samples rule)
{
    const struct sample *samples = measurement->samples;
    bool grows = rule == SAMPLES_MEAN || id == METRIC_FILE_BYTES;
    double bytes = mean_bytes(measurement);
    double sum = 0, largest = NAN, last = NAN;
    int known = 0;
    for (int i = 0; i < count; i++) {
        if (isnan(samples[i].number[id]))
            continue;
        last = grows ? figure_at(measurement, &samples[i], id, bytes) : samples[i].number[id];
        largest = fmax(largest, last);
        sum += last;
        known++;
    }
    if (rule == SAMPLES_MEAN)
        return known ? sum / known : NAN;
    return rule == SAMPLES_MAX ? largest : last;
}

/* A sample with the commonest slowest rank, or NULL. */
static const struct sample *sample_of_straggler(const struct measurement *measurement, int count)
{
    const struct sample *samples = measurement->samples, *commonest = NULL;
    int most = 0,
        ranks =
            (int)fmin(fmax(over_samples(measurement, count, METRIC_SLOWEST_RANK, SAMPLES_MAX), 0),
                      1 << 24) +
            1;
    int *times = xcalloc((size_t)ranks, sizeof *times);
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        double rank = sample->number[METRIC_SLOWEST_RANK];
        if (rank < ranks && ++times[(int)rank] > most) {
            most++;
            commonest = sample;
        }
    }
    free(times);
    return commonest;
}

/* Those of its row in summary.csv. */
static struct metric_row measurement_figures(const struct measurement *measurement,
                                             const struct estimate *time)
{
    struct metric_row row = metric_row_empty();
    double *number = row.number;
    const struct sample *straggled = sample_of_straggler(measurement, time->samples);
    for (int id = 0; id < METRIC_COUNT; id++) {
        enum over_samples rule =
            metrics[id].files & IN_SAMPLES ? metrics[id].over_samples : SAMPLES_NONE;
        if (rule == SAMPLES_NONE)
            row.text[id] = measurement->facts[id];
        else if (rule != SAMPLES_OF_STRAGGLER)
            number[id] = over_samples(measurement, time->samples, id, rule);
        else if (straggled && metrics[id].unit == UNIT_TEXT)
            row.text[id] = straggled->text[id];
        else if (straggled)
            number[id] = straggled->number[id];
    }
    if (!measurement_has_times(measurement))
        row.text[METRIC_VERIFIED] = "no";
    double stored = moves_part_of_file(measurement->is.values) ? NAN : number[METRIC_FILE_BYTES];
    number[METRIC_SAMPLES] = time->samples;
    number[METRIC_ROUNDS] = time->rounds;
    double share = measurement_share_moved(measurement);
    if (measurement_is_stonewalled(measurement))
        number[METRIC_BYTES] = mean_bytes(measurement);
    number[METRIC_RATIO] = mean_bytes(measurement) / stored;
    number[METRIC_TIME_S] = time->typical_s * share;
    number[METRIC_MEAN_S] = time->mean_s * share;
    number[METRIC_WORST_S] = time->worst_s * share;
    number[METRIC_MIB_S] = measurement_mib_s(measurement, time->typical_s);
    number[METRIC_MIB_S_LO] = measurement_mib_s(measurement, time->high_s);
    number[METRIC_MIB_S_HI] = measurement_mib_s(measurement, time->low_s);
    /* Of a program that could not be recorded, only the whole time is known. */
    if (time->samples &&
        measurement->samples->number[METRIC_WALL_S] == measurement->samples->number[METRIC_TOTAL_S])
        number[METRIC_TIME_S] = number[METRIC_MEAN_S] = number[METRIC_WORST_S] = NAN;
    number[METRIC_STORED_MIB_S] = stored / (double)MIB / number[METRIC_TIME_S];
    return row;
}

void measurement_set_outcome(struct measurement *measurement, const struct failure *outcome)
{
    measurement->failure = *outcome;
    measurement->is.status = outcome->status;
    measurement->is.reason = failure_reason(outcome);
    failure_to_facts(outcome, measurement->facts);
}

void measurement_set_status(struct measurement *measurement, enum status status, const char *reason)
{
    struct failure outcome = failure_of(status, reason);
    measurement_set_outcome(measurement, &outcome);
}

void measurement_set_fact(struct measurement *measurement, enum metric_id id, const char *value)
{
    const char *old = measurement->facts[id];
    if (metrics[id].over_samples == SAMPLES_MAX && old && strtod(old, NULL) > strtod(value, NULL))
        return;
    if (metrics[id].over_samples == SAMPLES_SAME && measurement->rounds_done && old &&
        !equal(old, value) && !equal(old, UNVERIFIED) && !equal(value, UNVERIFIED))
        measurement_warn(measurement, WARN_MIXED, "%s changed from %s to %s in round %d",
                         metrics[id].name, old, value, measurement->rounds_done + 1);
    measurement->facts[id] = intern(value);
}

void measurement_add_sample(struct measurement *measurement, const struct metric_row *row)
{
    struct sample *sample = APPEND(measurement->samples, measurement->sample_count);
    sample->round = (int)row->number[METRIC_ROUND];
    for (int id = 0; id < METRIC_COUNT; id++)
        if (metrics[id].unit != UNIT_TEXT)
            sample->number[id] = row->number[id];
        else if (row->text[id] && (metrics[id].files & IN_SUMMARY))
            sample->text[id] = intern(row->text[id]);
    double now = sample->number[METRIC_FILE_BYTES];
    double first = measurement->samples[0].number[METRIC_FILE_BYTES];
    if (equal(measurement->is.values[PARAM_KERNEL], "write"))
        first = figure_at(measurement, measurement->samples, METRIC_FILE_BYTES,
                          bytes_of(measurement, sample));
    if (measurement->rounds_done && fabs(now - first) > SAME_FILE_SIZE * first)
        measurement_warn(measurement, WARN_MIXED,
                         "the file's size changed from %s to %s in round %d",
                         format_bytes(first).text, format_bytes(now).text, sample->round);
}

struct result measurement_result(const struct measurement *measurement, double precision)
{
    struct result result = {.id = measurement->is.id,
                            .status = measurement->is.status,
                            .reason = measurement->is.reason,
                            .time = measurement_estimate(measurement)};
    const struct estimate *time = &result.time;
    struct warnings *warnings = &result.warnings;
    memcpy(result.values, measurement->is.values, sizeof result.values);
    result.summary = measurement_figures(measurement, time);
    result.bytes = (int64_t)fmin(mean_bytes(measurement), 0x1p62);
    result.file_bytes = (int64_t)fmax(result.summary.number[METRIC_FILE_BYTES], 0);
    result_complete(&result);
    warnings_extend(warnings, &measurement->warnings);
    if (time->samples && !estimate_has_interval(time))
        warnings_add(warnings, WARN_FEW_ROUNDS, NO_FIGURE, "an interval needs %d rounds",
                     LEAST_ROUNDS_FOR_INTERVAL);
    else if (precision > 0 && time->margin > precision)
        warnings_add(warnings, WARN_FEW_ROUNDS, 100 * time->margin,
                     "%d rounds gave a precision of %.0f%%, not %.3g%%", time->rounds,
                     100 * time->margin, 100 * precision);
    if (estimate_has_interval(time) && time->spread > NOISY_SPREAD)
        warnings_add(warnings, WARN_NOISY, 100 * time->spread, "launches spread by %.0f%%",
                     100 * time->spread);
    if (time->typical_s * passes_in_sample(result.values) * measurement_share_moved(measurement) <
        SHORTEST_SAMPLE_SECONDS)
        warnings_add(warnings, WARN_SHORT, NO_FIGURE,
                     "a sample of under %s is mostly latency and jitter",
                     format_seconds(SHORTEST_SAMPLE_SECONDS).text);
    return result;
}

const char *measurement_describe(const struct measurement *measurement)
{
    const char *const *values = measurement->is.values;
    struct text text = {0};
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (!*values[id] ||
            (equal(values[id], params[id].default_value) && id > PARAM_API &&
             !case_has(&measurement->is, id)) ||
            case_is_implied(&measurement->is, id))
            continue;
        text_separate(&text, " ");
        text_printf(&text, "%s=", params[id].name);
        text_add_printable(&text, values[id]);
    }
    return intern_text(&text);
}
