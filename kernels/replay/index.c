/* The index is notes: each holds the fields of one struct, in their order. */
#include "kernels/replay/index.h"

#include "kernels/base/files.h"
#include "kernels/base/hash.h"
#include "kernels/base/memory.h"
#include "kernels/replay/reader.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INDEX_MAGIC "bench index 1\n"

enum index_note { INDEX_TOTALS, INDEX_RANK, INDEX_GROUP, INDEX_FILE, INDEX_SEAL };

static char *index_path(const char *recording)
{
    return xformat("%s/" CALLS_INDEX, recording);
}

static void append_struct(struct text *file, enum index_note kind, const void *fields, size_t bytes,
                          const char *text)
{
    note_append(file, kind, fields, bytes / sizeof(int64_t), text);
}

/* Encodes all but the seal, which holds the hash of this. */
static void encode(const struct replay_index *index, struct text *file)
{
    text_add(file, INDEX_MAGIC);
    append_struct(file, INDEX_TOTALS, &index->totals, sizeof index->totals, "");
    for (size_t i = 0; i < index->rank_count; i++)
        append_struct(file, INDEX_RANK, &index->ranks[i], sizeof *index->ranks, "");
    for (size_t i = 0; i < index->group_count; i++)
        append_struct(file, INDEX_GROUP, &index->groups[i], sizeof *index->groups, "");
    for (size_t i = 0; i < index->file_count; i++)
        append_struct(file, INDEX_FILE, &index->files[i], sizeof *index->files,
                      index->paths.items[i]);
}

int replay_index_save(const struct replay_index *index, const char *recording,
                      struct problem *problem)
{
    struct text file = {0};
    char *path = index_path(recording);
    encode(index, &file);
    int64_t seal = (int64_t)hash_bytes(file.data, file.length);
    note_append(&file, INDEX_SEAL, &seal, 1, "");
    int result = replace_file(path, &file, problem);
    text_free(&file);
    free(path);
    return result;
}

static bool take_fields(const struct note_stream *note, void *fields, size_t bytes)
{
    if (note->count * sizeof(int64_t) != bytes)
        return false;
    memcpy(fields, note->numbers, bytes);
    return true;
}

static bool take_note(const struct note_stream *note, struct replay_index *index)
{
    const char *text = text_string(&note->text);
    switch (note->kind) {
    case INDEX_TOTALS:
        return take_fields(note, &index->totals, sizeof index->totals);
    case INDEX_RANK:
        return take_fields(note, APPEND(index->ranks, index->rank_count), sizeof *index->ranks);
    case INDEX_GROUP:
        return take_fields(note, APPEND(index->groups, index->group_count), sizeof *index->groups);
    case INDEX_FILE:
        strings_add(&index->paths, text);
        map_add(&index->numbers, text, index->file_count);
        return take_fields(note, APPEND(index->files, index->file_count), sizeof *index->files);
    case INDEX_SEAL:
        return take_fields(note, &index->hash, sizeof index->hash);
    default:
        return false;
    }
}

static bool between(int64_t value, int64_t least, int64_t most)
{
    return value >= least && value <= most;
}

static bool file_is_sound(const struct replay_index *index, const struct indexed_file *file)
{
    return between(file->family, 0, file - index->files) &&
           between(file->first_rank, 0, (int64_t)index->rank_count - 1) &&
           between(file->most_bytes, 0, 4 * FARTHEST_BYTE) &&
           between(file->found, FOUND_ABSENT, file->most_bytes) && file->read_first >= 0 &&
           between(file->read_past, 0, 4 * FARTHEST_BYTE);
}

static bool is_sound(const struct replay_index *index)
{
    const struct replay_totals *totals = &index->totals;
    struct text file = {0};
    encode(index, &file);
    bool sound = hash_bytes(file.data, file.length) == index->hash &&
                 between((int64_t)index->rank_count, 1, MOST_RECORDED_RANKS) &&
                 between(totals->main_file, 0, (int64_t)index->file_count - 1) &&
                 between(totals->longest_pause_ns, 0, INT32_MAX) && totals->written_bytes >= 0 &&
                 totals->read_bytes >= 0 && totals->buffer_bytes >= 0 && totals->io_ns >= 0;
    text_free(&file);
    for (size_t i = 0; sound && i < index->file_count; i++)
        sound = file_is_sound(index, &index->files[i]);
    return sound;
}

static int read_notes(const char *path, struct replay_index *index, struct problem *problem)
{
    struct note_stream notes;
    int got = note_stream_open(&notes, path, INDEX_MAGIC, problem);
    if (got == 0) {
        while ((got = note_stream_next(&notes, problem)) > 0 && take_note(&notes, index))
            continue;
        if (got > 0 || (got == 0 && !is_sound(index)))
            got = FAIL(problem, "it is cut short or altered");
        if (got < 0)
            problem_prefix(problem, "%s is damaged: ", path);
    }
    note_stream_close(&notes);
    return got;
}

int replay_index_read(const char *recording, struct replay_index *index, struct problem *problem)
{
    char *path = index_path(recording);
    *index = (struct replay_index){0};
    int result = access(path, F_OK) == 0
                     ? read_notes(path, index, problem)
                     : FAIL(problem,
                            "%s holds no recorded calls: give the folder that bench record wrote, "
                            "with its " CALLS_FOLDER "/",
                            recording);
    free(path);
    return result;
}

int replay_index_find(const char *recording, const struct replay_index **index,
                      struct problem *problem)
{
    static struct map places;
    static struct replay_index **kept;
    static size_t kept_count;
    size_t place;
    if (!kept || !map_find(&places, recording, &place)) {
        struct replay_index *fresh = xcalloc(1, sizeof *fresh);
        if (replay_index_read(recording, fresh, problem)) {
            replay_index_free(fresh);
            free(fresh);
            return -1;
        }
        place = map_add(&places, recording, kept_count);
        *APPEND(kept, kept_count) = fresh;
    }
    *index = kept[place];
    return 0;
}

int replay_index_check(const struct replay_index *index, const char *recording, int64_t rank,
                       struct problem *problem)
{
    struct note_stream notes;
    char *path = xformat("%s/" CALLS_FOLDER "/%lld", recording, (long long)rank);
    int got = note_stream_open(&notes, path, CALLS_MAGIC, problem);
    if (got == 0) {
        while ((got = note_stream_next(&notes, problem)) > 0)
            continue;
        if (got == 0 && (int64_t)notes.hash != index->ranks[rank].hash)
            got = FAIL(problem, "it was cut short or altered after the recording");
        if (got < 0)
            problem_prefix(problem, "%s is damaged: ", path);
    }
    note_stream_close(&notes);
    free(path);
    return got;
}

bool recording_has_use(const char *recording, enum file_use use)
{
    const struct replay_index *index;
    if (!recording || replay_index_find(recording, &index, &(struct problem){0}))
        return true;
    for (size_t i = 0; i < index->file_count; i++)
        if (index->files[i].uses & use)
            return true;
    return false;
}

void replay_index_free(struct replay_index *index)
{
    free(index->ranks);
    free(index->groups);
    free(index->files);
    strings_free(&index->paths);
    map_free(&index->numbers);
    *index = (struct replay_index){0};
}
