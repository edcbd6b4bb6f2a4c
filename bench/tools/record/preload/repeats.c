#include "bench/tools/record/preload/repeats.h"

#include "bench/tools/record/notes.h"

enum { TIMES = 3, BREAKS = 4096 };
/* A pause keeps its own place if it is this many times the usual one, and this much longer. */
enum { FAR_FACTOR = 8, FAR_NS = 50000000 };

static struct call_history {
    uint64_t recent[CALLS_LONGEST_PERIOD]; /* hashes of the calls, without their times */
    uint64_t count, period;
    /* Where each pair of calls last failed to continue a run. In a loop, whatever loops it has
     * inside, the same break comes again one turn later. */
    uint64_t breaks[BREAKS];
    uint64_t turns, place; /* the open run's count, over its period */
} histories[JOURNALS];

void repeats_flush(enum journal_id id)
{
    struct open_repeat *run = &tail->journals[id].repeat;
    int64_t count = run->count, places = count < run->period ? count : run->period;
    if (!count)
        return;
    run->count = 0;
    histories[id].turns = histories[id].place = 0;
    journal_add(id, id == JOURNAL_CALLS ? (int)CALLS_REPEAT : (int)NOTE_REPEAT);
    journal_add(id, 2 + TIMES * places);
    journal_add(id, run->period);
    journal_add(id, count);
    for (int64_t i = 0; i < TIMES * places; i++)
        journal_add(id, run->sums[i / TIMES][i % TIMES]);
    journal_end_note(id, "");
}

static void write_note(enum journal_id id, int kind, const int64_t *numbers, size_t count,
                       const char *text)
{
    journal_add(id, kind);
    journal_add(id, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        journal_add(id, numbers[i]);
    journal_end_note(id, text);
}

void repeats_note(enum journal_id id, int kind, const int64_t *numbers, size_t count,
                  const char *text)
{
    repeats_flush(id);
    write_note(id, kind, numbers, count, text);
}

static bool is_far(int64_t pause, int64_t sum, uint64_t turns)
{
    if (!turns || (pause < FAR_NS && sum < FAR_NS * (int64_t)turns))
        return false;
    int64_t usual = sum / (int64_t)turns;
    return pause > FAR_FACTOR * usual + FAR_NS || usual > FAR_FACTOR * pause + FAR_NS;
}

static void extend_run(enum journal_id id, const int64_t times[TIMES])
{
    struct open_repeat *run = &tail->journals[id].repeat;
    struct call_history *own = &histories[id];
    if (is_far(*times, *run->sums[own->place], own->turns))
        repeats_flush(id);
    int64_t *sums = run->sums[own->place];
    for (int i = 0; i < TIMES; i++)
        sums[i] = times[i] + (own->turns ? sums[i] : 0);
    run->period = (int64_t)own->period;
    run->count++;
    if (++own->place == own->period) {
        own->place = 0;
        own->turns++;
    }
}

static bool comes_again(const struct call_history *own, uint64_t hash, uint64_t distance)
{
    return distance > 0 && distance <= CALLS_LONGEST_PERIOD && distance <= own->count &&
           own->recent[(own->count - distance) % CALLS_LONGEST_PERIOD] == hash;
}

void repeats_add(enum journal_id id, const int64_t numbers[CALL_NUMBERS])
{
    struct call_history *own = &histories[id];
    size_t count = CALL_NUMBERS;
    uint64_t hash = 1;
    while (count > TIMES + 1 && !numbers[count - 1])
        count--;
    for (size_t i = TIMES; i < count; i++)
        hash = hash_number(hash, numbers[i]);
    if (!comes_again(own, hash, own->period)) {
        uint64_t before = own->recent[(own->count - 1) % CALLS_LONGEST_PERIOD];
        uint64_t *like = &own->breaks[hash_number(hash, (int64_t)(before >> 1)) % BREAKS];
        repeats_flush(id);
        own->turns = own->place = 0;
        own->period = comes_again(own, hash, own->count - *like) ? own->count - *like : 0;
        *like = own->count;
    }
    own->recent[own->count++ % CALLS_LONGEST_PERIOD] = hash;
    if (own->period)
        extend_run(id, numbers);
    else
        write_note(id, id == JOURNAL_CALLS ? (int)CALLS_CALL : (int)NOTE_STEP, numbers, count, "");
}
