#include "bench/verdict/safety/wrong_data.h"

#include "bench/case/params/mapping.h"
#include "bench/case/params/param_set.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <stdint.h>
#include <stdlib.h>

struct blame {
    size_t cases_seen;
    struct strings settings;
};

void witnesses_add(struct witnesses *cases, struct witness witness)
{
    *APPEND(cases->items, cases->count) = witness;
    if (witness.status == STATUS_CORRUPT && !cases->blame)
        cases->blame = xcalloc(1, sizeof *cases->blame);
}

void witnesses_free(struct witnesses *cases)
{
    if (cases->blame)
        strings_free(&cases->blame->settings);
    free(cases->blame);
    free(cases->items);
    *cases = (struct witnesses){0};
}

void single_settings(const char *const *values, struct strings *settings)
{
    for (int id = 0; id < PARAM_COUNT; id++) {
        if (!(params[id].flags & PARAM_TUNABLE) || !is_changed(values, id))
            continue;
        if (!(params[id].flags & PARAM_MAPPING)) {
            strings_printf(settings, "%s=%s", params[id].name, values[id]);
            continue;
        }
        struct strings entries = {0};
        mapping_entries(values[id], &entries);
        for (size_t i = 0; i < entries.count; i++)
            strings_printf(settings, "%s.%s", params[id].name, entries.items[i]);
        strings_free(&entries);
    }
}

/* The MPI-IO counts whether it was asked for or chosen by the library. */
static struct strings settings_of(const struct witness *witness)
{
    struct strings settings = {0};
    single_settings(witness->values, &settings);
    if (witness->io_used && !is_changed(witness->values, PARAM_IO))
        strings_printf(&settings, "io=%s", witness->io_used);
    return settings;
}

static bool does_same_work(const struct witness *a, const struct witness *b)
{
    for (int id = 0; id < PARAM_COUNT; id++)
        if (!(params[id].flags & PARAM_TUNABLE) && id != PARAM_LABEL &&
            !equal(a->values[id], b->values[id]))
            return false;
    return true;
}

/* A bit for each of `settings` that the right case lacks. Any beyond 63 share the last. */
static uint64_t lacked_by(const struct witness *right, const struct strings *settings)
{
    struct strings own = settings_of(right);
    uint64_t lacked = 0;
    for (size_t i = 0; i < settings->count; i++)
        if (!strings_contain(&own, settings->items[i]))
            lacked |= UINT64_C(1) << (i < 63 ? i : 63);
    strings_free(&own);
    return lacked;
}

/* The differences that contain no smaller one, united. */
static uint64_t least_differences(const uint64_t *differences, size_t count)
{
    uint64_t united = 0;
    for (size_t i = 0; i < count; i++) {
        size_t other = 0;
        while (other < count && (other == i || differences[other] & ~differences[i]))
            other++;
        united |= other == count ? differences[i] : 0;
    }
    return count ? united : UINT64_MAX;
}

static void blame_case(const struct witnesses *cases, const struct witness *wrong,
                       const struct strings *settings, struct strings *blamed)
{
    uint64_t *differences = NULL;
    size_t count = 0;
    for (size_t i = 0; i < cases->count; i++) {
        const struct witness *other = &cases->items[i];
        bool tells = other->status == STATUS_OK && does_same_work(wrong, other);
        uint64_t lacked = tells ? lacked_by(other, settings) : 0;
        size_t known = 0;
        while (lacked && known < count && differences[known] != lacked)
            known++;
        if (lacked && known == count)
            *APPEND(differences, count) = lacked;
    }
    uint64_t guilty = least_differences(differences, count);
    for (size_t i = 0; i < settings->count; i++)
        if (guilty >> (i < 63 ? i : 63) & 1)
            strings_add_once(blamed, settings->items[i]);
    free(differences);
}

static void blame_wrong_data(const struct witnesses *cases, struct strings *blamed)
{
    struct map judged = {0};
    for (size_t i = 0; i < cases->count; i++) {
        if (cases->items[i].status != STATUS_CORRUPT)
            continue;
        /* One case of each combination, so that a broken library does not cost the square of the
         * cases. */
        struct strings settings = settings_of(&cases->items[i]);
        char *key = strings_join(&settings, "\n");
        if (map_add(&judged, key, i) == i)
            blame_case(cases, &cases->items[i], &settings, blamed);
        free(key);
        strings_free(&settings);
    }
    map_free(&judged);
}

bool gave_wrong_data(const struct witnesses *cases, const char *setting)
{
    struct blame *blame = cases->blame;
    if (blame && blame->cases_seen != cases->count) {
        strings_free(&blame->settings);
        blame_wrong_data(cases, &blame->settings);
        blame->cases_seen = cases->count;
    }
    return blame && strings_contain(&blame->settings, setting);
}
