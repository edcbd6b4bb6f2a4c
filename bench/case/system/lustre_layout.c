/* A layout as the bytes of lustre.lov, whose format is in Lustre's lustre_user.h. */
#include "bench/case/system/lustre_layout.h"

#include "kernels/base/checked.h"

#include <string.h>

enum {
    MAGIC_PLAIN = 0x0BD10BD0,
    MAGIC_POOL = 0x0BD30BD0,
    MAGIC_LISTED = 0x0BD50BD0,
    MAGIC_COMPOSITE = 0x0BD60BD0,
    MAGIC_EXTENDING = 0x0BD80BD0,
    PATTERN_RAID0 = 1,
    PATTERN_MDT = 0x100,
    PATTERN_OVERSTRIPED = 0x200,
    ENTRY_HAS_OBJECTS = 0x10,
    ENTRY_EXTENSION = 0x40,
    ANY_OST = 0xFFFF,
};

struct lov_plain {
    uint32_t magic, pattern;
    uint64_t file_id[2];
    uint32_t size;
    int16_t count;
    uint16_t first_ost;
};

struct lov_object {
    uint64_t id[2];
    uint32_t generation, ost;
};

struct lov_composite {
    uint32_t magic, bytes, generation;
    uint16_t flags, entry_count, further_mirrors, padding[7];
};

struct lov_entry {
    uint32_t id, flags;
    uint64_t start, end;
    uint32_t at, bytes;
    uint64_t unused[2];
};

_Static_assert(sizeof(struct lov_plain) == 32 && sizeof(struct lov_object) == 24 &&
                   sizeof(struct lov_composite) == 32 && sizeof(struct lov_entry) == 48,
               "Lustre's structures have no padding");

static const char cut_short[] = "the layout is cut short";

/* A file has an object on each OST of the parts that it has reached. Only a folder tells its first
 * OST, since a file keeps another number in that field. */
enum part_owner { FILE_PART_UNREACHED, FILE_PART_REACHED, FOLDER_PART };

static const char *decode_part(const unsigned char *bytes, size_t length, enum part_owner owner,
                               struct lustre_layout *layout, struct layout_part *part)
{
    struct lov_plain plain;
    size_t at = sizeof plain;
    if (length < at)
        return cut_short;
    memcpy(&plain, bytes, at);
    if (plain.magic != MAGIC_PLAIN && plain.magic != MAGIC_POOL && plain.magic != MAGIC_LISTED)
        return "the layout is of an unknown kind";
    if (plain.magic != MAGIC_PLAIN && length < (at += sizeof part->pool))
        return cut_short;
    if (plain.magic != MAGIC_PLAIN)
        memcpy(part->pool, bytes + sizeof plain, sizeof part->pool - 1);
    part->count = plain.count;
    part->size = plain.size;
    part->on_mdt = plain.pattern & PATTERN_MDT;
    part->overstriped = plain.pattern & PATTERN_OVERSTRIPED;
    part->choice = plain.magic == MAGIC_LISTED ? OSTS_ALL_CHOSEN : OSTS_ANY;
    part->osts_at = layout->ost_count;
    if (owner == FOLDER_PART && !part->choice && !part->on_mdt && plain.first_ost != ANY_OST &&
        layout->ost_count < LAYOUT_MOST_OSTS) {
        part->choice = OSTS_FIRST_CHOSEN;
        part->ost_count = 1;
        layout->osts[layout->ost_count++] = plain.first_ost;
        return NULL;
    }
    for (; (owner == FILE_PART_REACHED || part->choice) && part->ost_count < part->count &&
           at < length;
         at += sizeof(struct lov_object)) {
        struct lov_object object;
        if (length - at < sizeof object || layout->ost_count == LAYOUT_MOST_OSTS)
            return cut_short;
        memcpy(&object, bytes + at, sizeof object);
        layout->osts[layout->ost_count++] = (uint16_t)object.ost;
        part->ost_count++;
    }
    return part->choice && (part->count < 1 || part->ost_count < part->count) ? cut_short : NULL;
}

static int64_t offset_of(uint64_t offset)
{
    return offset > LAYOUT_EOF ? LAYOUT_EOF : (int64_t)offset;
}

static const char *decode_entry(const unsigned char *bytes, size_t length, bool of_folder,
                                const struct lov_entry *entry, struct lustre_layout *layout)
{
    if (entry->at > length || entry->bytes > length - entry->at)
        return cut_short;
    struct layout_part part = {.start = offset_of(entry->start), .end = offset_of(entry->end)};
    struct layout_part *before = layout->part_count ? &layout->parts[layout->part_count - 1] : NULL;
    enum part_owner owner = of_folder                          ? FOLDER_PART
                            : entry->flags & ENTRY_HAS_OBJECTS ? FILE_PART_REACHED
                                                               : FILE_PART_UNREACHED;
    const char *fault = decode_part(bytes + entry->at, entry->bytes, owner, layout, &part);
    if (fault)
        return fault;
    if (!before && (part.start || entry->flags & ENTRY_EXTENSION))
        return "the layout has no first component";
    /* The space that a component may grow into is an entry of its own, with the step in KiB. */
    if (entry->flags & ENTRY_EXTENSION) {
        before->end = part.end;
        before->extension = part.size * KIB;
    } else if (layout->part_count == LAYOUT_MOST_PARTS) {
        return "the layout has too many components";
    } else {
        layout->parts[layout->part_count++] = part;
    }
    return NULL;
}

static const char *decode(const unsigned char *bytes, size_t length, bool of_folder,
                          struct lustre_layout *layout)
{
    struct lov_composite head;
    if (length < sizeof head)
        return cut_short;
    memcpy(&head, bytes, sizeof head);
    layout->composite = head.magic == MAGIC_COMPOSITE || head.magic == MAGIC_EXTENDING;
    layout->part_count = !layout->composite;
    layout->ost_count = 0;
    layout->parts[0] = (struct layout_part){.end = LAYOUT_EOF};
    if (!layout->composite)
        return decode_part(bytes, length, of_folder ? FOLDER_PART : FILE_PART_REACHED, layout,
                           layout->parts);
    if (!head.entry_count || sizeof head + head.entry_count * sizeof(struct lov_entry) > length)
        return cut_short;
    const char *fault = NULL;
    for (size_t i = 0; !fault && i < head.entry_count; i++) {
        struct lov_entry entry;
        memcpy(&entry, bytes + sizeof head + i * sizeof entry, sizeof entry);
        fault = decode_entry(bytes, length, of_folder, &entry, layout);
    }
    return fault;
}

const char *layout_decode(const unsigned char *bytes, size_t length, struct lustre_layout *layout)
{
    return decode(bytes, length, false, layout);
}

const char *layout_decode_folder(const unsigned char *bytes, size_t length,
                                 struct lustre_layout *layout)
{
    return decode(bytes, length, true, layout);
}

static void encode_part(const struct lustre_layout *layout, const struct layout_part *part,
                        struct text *bytes)
{
    const uint16_t *osts = layout->osts + part->osts_at;
    bool listed = part->choice == OSTS_ALL_CHOSEN;
    struct lov_plain plain = {
        .magic = listed        ? MAGIC_LISTED
                 : *part->pool ? MAGIC_POOL
                               : MAGIC_PLAIN,
        .pattern = part->on_mdt ? PATTERN_MDT
                                : PATTERN_RAID0 | (part->overstriped ? PATTERN_OVERSTRIPED : 0),
        .size = (uint32_t)part->size,
        .count = (int16_t)part->count,
        .first_ost = part->choice ? *osts : ANY_OST};
    text_add_bytes(bytes, (const char *)&plain, sizeof plain);
    if (plain.magic != MAGIC_PLAIN)
        text_add_bytes(bytes, part->pool, sizeof part->pool);
    for (int i = 0; listed && i < part->ost_count; i++) {
        struct lov_object object = {.ost = osts[i]};
        text_add_bytes(bytes, (const char *)&object, sizeof object);
    }
}

/* A component that extends itself starts with one step if it is the first, and else empty. */
static int split_extensions(const struct lustre_layout *layout, struct layout_part *parts)
{
    int count = 0;
    for (int i = 0; i < layout->part_count; i++) {
        struct layout_part part = layout->parts[i];
        int64_t split = part.start ? part.start : part.extension;
        parts[count] = part;
        parts[count++].extension = 0;
        if (!part.extension || split >= part.end)
            continue;
        part.start = parts[count - 1].end = split;
        part.size = part.extension / KIB;
        parts[count++] = part;
    }
    return count;
}

static uint64_t lov_offset(int64_t offset)
{
    return offset == LAYOUT_EOF ? UINT64_MAX : (uint64_t)offset;
}

void layout_encode(const struct lustre_layout *layout, struct text *bytes)
{
    if (!layout->composite) {
        encode_part(layout, layout->parts, bytes);
        return;
    }
    struct layout_part parts[2 * LAYOUT_MOST_PARTS];
    struct lov_entry entries[2 * LAYOUT_MOST_PARTS];
    struct text bodies = {0};
    struct lov_composite head = {.magic = MAGIC_COMPOSITE,
                                 .entry_count = (uint16_t)split_extensions(layout, parts)};
    size_t first_body = sizeof head + head.entry_count * sizeof *entries;
    for (int i = 0; i < head.entry_count; i++) {
        size_t at = bodies.length;
        encode_part(layout, &parts[i], &bodies);
        entries[i] = (struct lov_entry){.flags = parts[i].extension ? ENTRY_EXTENSION : 0,
                                        .start = lov_offset(parts[i].start),
                                        .end = lov_offset(parts[i].end),
                                        .at = (uint32_t)(first_body + at),
                                        .bytes = (uint32_t)(bodies.length - at)};
        head.further_mirrors += i && !parts[i].start;
    }
    head.bytes = (uint32_t)(first_body + bodies.length);
    text_add_bytes(bytes, (const char *)&head, sizeof head);
    text_add_bytes(bytes, (const char *)entries, first_body - sizeof head);
    text_add_bytes(bytes, bodies.data, bodies.length);
    text_free(&bodies);
}

const struct layout_part *layout_last_part(const struct lustre_layout *layout, int64_t file_bytes)
{
    const struct layout_part *part = layout->parts, *end = part + layout->part_count;
    while (part + 1 < end && part[1].start && part->end < file_bytes)
        part++;
    return part;
}
