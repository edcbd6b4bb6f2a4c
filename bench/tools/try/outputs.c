#include "bench/tools/try/outputs.h"

#include "bench/case/table/table.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED = 4 };

struct known_part {
    struct fingerprint first;
    int own_runs; /* that had it */
    bool in_first_run, varies, carries_over, in_place;
    uint64_t trial_hash; /* the last that was not the first run's */
    bool left_by_trial;
};

static size_t place_of(struct outputs *outputs, const struct fingerprint *print)
{
    char *key = xformat("%s\n%d%s", print->file, print->part.is_variable, print->part.name);
    size_t place = map_add(&outputs->places, key, outputs->count);
    if (place == outputs->count)
        *APPEND(outputs->parts, outputs->count) =
            (struct known_part){*print, .in_first_run = !outputs->own_runs && !outputs->trial_runs};
    free(key);
    return place;
}

static bool are_alike(const struct file_part *a, const struct file_part *b)
{
    return a->hash == b->hash && (a->kind == PART_UNREADABLE) == (b->kind == PART_UNREADABLE);
}

/* "out-#.nc", for out-20240131.nc */
static const char *pattern_of(const char *file)
{
    struct text pattern = {0};
    for (const char *at = file; *at;) {
        size_t digits = strspn(at, "0123456789");
        text_add_bytes(&pattern, digits ? "#" : at, 1);
        at += digits ? digits : 1;
    }
    return intern_text(&pattern);
}

/* Files of one pattern are paired in the order of writing, if one of them has a new name. */
void outputs_match_names(struct outputs *outputs, struct fingerprints *prints)
{
    struct map renamed = {0}, patterns = {0}, files = {0};
    size_t *counts = xcalloc(prints->count, sizeof *counts), place;
    const char **names = (const char **)xcalloc(prints->count, sizeof *names);
    for (size_t i = 0; i < prints->count; i++)
        if (!map_find(&outputs->by_name, prints->items[i].file, &place))
            map_add(&renamed, pattern_of(prints->items[i].file), 0);
    for (size_t i = 0; i < prints->count; i++) {
        const char *file = prints->items[i].file, *pattern = pattern_of(file);
        size_t first = map_add(&files, file, i);
        const char *key =
            first == i ? intern_format("%zu %s", counts[map_add(&patterns, pattern, i)]++, pattern)
                       : NULL;
        names[i] = file;
        if (key && !outputs->own_runs && !outputs->trial_runs) {
            map_add(&outputs->by_name, file, outputs->first_files.count);
            map_add(&outputs->by_pattern, key, outputs->first_files.count);
            strings_add(&outputs->first_files, file);
        } else if (key && map_find(&renamed, pattern, &place) &&
                   map_find(&outputs->by_pattern, key, &place)) {
            names[i] = intern(outputs->first_files.items[place]);
        }
        prints->items[i].file = names[first];
    }
    map_free(&renamed);
    map_free(&patterns);
    map_free(&files);
    free((void *)names);
    free(counts);
}

void outputs_add_own(struct outputs *outputs, const struct fingerprints *prints)
{
    for (const struct fingerprint *now = prints->items; now < prints->items + prints->count;
         now++) {
        size_t place = place_of(outputs, now);
        struct known_part *known = &outputs->parts[place];
        bool changed = !are_alike(&known->first.part, &now->part);
        bool grew = !known->own_runs || now->part.bytes > known->first.part.bytes;
        /* Damage that outlives its trial must not pass for the program's own variation, even if
         * this run has mended some of it. Trials begin after two runs. */
        known->left_by_trial = changed && now->in_place &&
                               (now->part.hash == known->trial_hash ||
                                (outputs->own_runs >= 2 && now->part.kind == PART_DATA));
        known->varies |= changed && !known->left_by_trial;
        known->in_place |= now->in_place;
        if (outputs->own_runs && !outputs->trial_runs)
            known->carries_over |= (now->in_place && grew) || (now->restarts && changed);
        known->own_runs++;
    }
    outputs->own_runs++;
}

void outputs_add_trial(struct outputs *outputs, const struct fingerprints *prints,
                       struct changed_parts *changed)
{
    bool *alike = xcalloc(outputs->count + prints->count, sizeof *alike);
    outputs->trial_runs++;
    changed->own_runs_before = outputs->own_runs;
    for (const struct fingerprint *now = prints->items; now < prints->items + prints->count;
         now++) {
        size_t place = place_of(outputs, now);
        struct known_part *known = &outputs->parts[place];
        alike[place] = known->own_runs && are_alike(&known->first.part, &now->part);
        known->trial_hash = alike[place] ? known->trial_hash : now->part.hash;
        known->in_place |= now->in_place;
        while (changed->count <= place)
            APPEND(changed->items, changed->count);
        changed->items[place] |= !alike[place];
    }
    for (size_t i = 0; i < outputs->count; i++) {
        if (i == changed->count)
            APPEND(changed->items, changed->count);
        changed->items[i] |= outputs->parts[i].own_runs && !alike[i];
    }
    free(alike);
}

void outputs_free(struct outputs *outputs)
{
    free(outputs->parts);
    map_free(&outputs->places);
    strings_free(&outputs->first_files);
    map_free(&outputs->by_name);
    map_free(&outputs->by_pattern);
}

/* Parts in words, file by file. Starts zeroed. */
struct part_list {
    struct listed_file {
        const char *file;
        struct strings variables;
    } * items;
    size_t count;
    struct map places;
};

static struct listed_file *list_file(struct part_list *list, const char *file)
{
    size_t place = map_add(&list->places, file, list->count);
    if (place == list->count)
        APPEND(list->items, list->count)->file = file;
    return &list->items[place];
}

static void list_part(struct part_list *list, const struct fingerprint *print)
{
    struct listed_file *file = list_file(list, print->file);
    if (print->part.is_variable)
        strings_add(&file->variables, print->part.name);
}

/* NULL for an empty list. With `all`, it says how many of a file's variables those are. */
static const char *list_in_words(struct part_list *list, struct part_list *all)
{
    struct strings words = {0};
    for (struct listed_file *item = list->items; item < list->items + list->count; item++) {
        size_t count = item->variables.count;
        const char *names = join_words(&item->variables, "and", MOST_NAMED);
        if (count && all)
            strings_printf(&words, "%s (%zu of %zu variables: %s)", item->file, count,
                           list_file(all, item->file)->variables.count, names);
        else
            strings_printf(&words, count ? "%s (%s)" : "%s", item->file, names);
    }
    free(list->items);
    map_free(&list->places);
    return words.count ? join_words(&words, "and", MOST_NAMED) : NULL;
}

static bool is_steady(const struct outputs *outputs, const struct known_part *known)
{
    return !known->varies && known->own_runs == outputs->own_runs;
}

/* Whether the program itself gives its files or variables new names, as with a date in them. */
static bool names_vary(const struct outputs *outputs)
{
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->parts[i].own_runs && outputs->parts[i].own_runs < outputs->own_runs)
            return true;
    return false;
}

static void find_differences(const struct outputs *outputs, const struct changed_parts *changed,
                             struct output_verdict *verdict)
{
    struct part_list differing = {0}, all = {0};
    bool may_be_new = names_vary(outputs);
    for (size_t i = 0; i < outputs->count; i++) {
        const struct known_part *known = &outputs->parts[i];
        bool counts = known->own_runs
                          ? is_steady(outputs, known) && known->first.part.kind != PART_UNREADABLE
                          : !may_be_new;
        bool differs = counts && i < changed->count && changed->items[i];
        if (differs)
            list_part(&differing, &known->first);
        if (differs || known->own_runs)
            list_part(&all, &known->first);
    }
    verdict->differences = list_in_words(&differing, &all);
    list_in_words(&all, NULL);
}

static void find_carry_over(const struct outputs *outputs, struct output_verdict *verdict)
{
    struct part_list appended = {0}, written_over = {0}, left = {0};
    int64_t appended_bytes = 0;
    for (const struct known_part *known = outputs->parts; known < outputs->parts + outputs->count;
         known++) {
        if (known->carries_over) {
            list_file(&appended, known->first.file);
            appended_bytes += known->first.part.bytes;
            verdict->depends_on_last_run |= known->first.part.kind == PART_DATA;
        }
        if (known->in_place && is_steady(outputs, known))
            list_file(&written_over, known->first.file);
        if (known->left_by_trial && !known->varies)
            list_file(&left, known->first.file);
    }
    verdict->depends_on_last_run |= appended_bytes > verdict->compared_bytes;
    verdict->appended = list_in_words(&appended, NULL);
    verdict->written_over = list_in_words(&written_over, NULL);
    verdict->left_by_trial = list_in_words(&left, NULL);
}

/* Returns whether more than remarks vary. */
static bool find_extent(const struct outputs *outputs, struct output_verdict *verdict)
{
    struct part_list compared = {0}, varying = {0}, unreadable = {0};
    bool data_varies = false;
    for (const struct known_part *known = outputs->parts; known < outputs->parts + outputs->count;
         known++) {
        const struct file_part *part = &known->first.part;
        if (!known->in_first_run)
            continue;
        verdict->bytes += part->bytes;
        if (part->kind == PART_UNREADABLE) {
            list_part(&unreadable, &known->first);
        } else if (!is_steady(outputs, known)) {
            list_part(&varying, &known->first);
            data_varies |= part->kind == PART_DATA;
        } else {
            list_file(&compared, known->first.file);
            verdict->compared_bytes += part->bytes;
            verdict->variables += part->is_variable;
        }
    }
    verdict->files = compared.count;
    list_in_words(&compared, NULL);
    verdict->varying = list_in_words(&varying, NULL);
    verdict->unreadable = list_in_words(&unreadable, NULL);
    return data_varies || 2 * verdict->compared_bytes < verdict->bytes;
}

struct output_verdict outputs_judge(const struct outputs *outputs,
                                    const struct changed_parts *changed)
{
    struct output_verdict verdict = {0};
    /* One run cannot show what the program changes by itself. */
    if (outputs->own_runs < 2)
        return verdict;
    bool varies = find_extent(outputs, &verdict);
    find_carry_over(outputs, &verdict);
    if (changed && verdict.bytes)
        find_differences(outputs, changed, &verdict);
    verdict.result = verdict.differences         ? OUTPUT_DIFFERS
                     : varies && verdict.varying ? OUTPUT_VARIES
                     : verdict.compared_bytes && !verdict.unreadable && !outputs->incomplete
                         ? OUTPUT_SAME
                         : OUTPUT_UNKNOWN;
    return verdict;
}

const char *output_name(enum output_result result)
{
    static const char *const names[] = {"", "same", "differs", "varies"};
    return names[result];
}
