#include "bench/tools/record/preload/repeats.h"

#include <string.h>

enum { TIMES = 3, BREAKS = 4096 };
/* A pause keeps its own place if it is this many times the usual one, and this much longer. */
enum { FAR_FACTOR = 8, FAR_NS = 50000000 };

static uint64_t recent[CALLS_LONGEST_PERIOD]; /* hashes of the calls, without their times */
static int64_t calls_so_far, period;
/* Where each pair of calls last failed to continue a run. In a loop, whatever loops it has inside,
 * the same break comes again one turn later. */
static int64_t breaks[BREAKS];

void repeats_flush(void)
{
    struct open_repeat *run = &tail->repeat;
    int64_t count = run->count, places = count < run->period ? count : run->period;
    if (!count)
        return;
    run->count = 0;
    journal_add(JOURNAL_CALLS, CALLS_REPEAT);
    journal_add(JOURNAL_CALLS, 2 + TIMES * places);
    journal_add(JOURNAL_CALLS, run->period);
    journal_add(JOURNAL_CALLS, count);
    for (int64_t i = 0; i < TIMES * places; i++)
        journal_add(JOURNAL_CALLS, run->sums[i / TIMES][i % TIMES]);
    journal_end_note(JOURNAL_CALLS, "");
}

static bool is_far(int64_t pause, int64_t usual)
{
    return pause > FAR_FACTOR * usual + FAR_NS || usual > FAR_FACTOR * pause + FAR_NS;
}

static void extend_run(const int64_t times[TIMES])
{
    struct open_repeat *run = &tail->repeat;
    if (run->count >= period &&
        is_far(*times, *run->sums[run->count % period] / (run->count / period)))
        repeats_flush();
    int64_t *sums = run->sums[run->count % period];
    for (int i = 0; i < TIMES; i++)
        sums[i] = times[i] + (run->count < period ? 0 : sums[i]);
    run->period = period;
    run->count++;
}

static bool comes_again(uint64_t hash, int64_t distance)
{
    return distance > 0 && distance <= CALLS_LONGEST_PERIOD && distance <= calls_so_far &&
           recent[(calls_so_far - distance) % CALLS_LONGEST_PERIOD] == hash;
}

void repeats_add(const struct recorded_call *call)
{
    int64_t numbers[CALL_NUMBERS];
    size_t count = CALL_NUMBERS;
    uint64_t hash = 1;
    memcpy(numbers, call, sizeof numbers);
    for (size_t i = TIMES; i < count; i++)
        hash = hash_number(hash, numbers[i]);
    if (!comes_again(hash, period)) {
        uint64_t before = recent[(calls_so_far + CALLS_LONGEST_PERIOD - 1) % CALLS_LONGEST_PERIOD];
        int64_t *like = &breaks[hash_number(hash, (int64_t)(before >> 1)) % BREAKS];
        repeats_flush();
        period = comes_again(hash, calls_so_far - *like) ? calls_so_far - *like : 0;
        *like = calls_so_far;
    }
    recent[calls_so_far++ % CALLS_LONGEST_PERIOD] = hash;
    if (period) {
        extend_run(numbers);
        return;
    }
    while (count > TIMES + 1 && !numbers[count - 1])
        count--;
    journal_note(JOURNAL_CALLS, CALLS_CALL, numbers, count, "");
}
