#include "bench/case/params/fit.h"

#include "bench/case/system/lustre.h"

#define RANK_OVERHEAD (96 * MIB)

static int64_t node_part(struct amount amount, int64_t ranks)
{
    return size_min(amount.total, size_mul(amount.largest, ranks));
}

int64_t fit_node_memory(const struct footprint *footprint, int64_t ranks)
{
    return size_add(node_part(footprint->memory, ranks), ranks * RANK_OVERHEAD);
}

void fit_find_storage(struct node_room *room, const struct spec *spec,
                      const struct footprint *footprint, int64_t files, enum ost_luck luck)
{
    const struct filesystem *target = room->target;
    room->storage =
        (struct storage_room){target->total_bytes ? target->free_bytes : INT64_MAX, NULL};
    if (!target->lustre)
        return;
    struct lustre_layout layout;
    lustre_wanted_layout(room->target_path, spec, footprint->file.total / files, &layout);
    lustre_narrow_room(room->target_path, &layout, files, luck, &room->storage);
}

int fit_check(const struct footprint *footprint, const struct node_room *room,
              struct problem *problem)
{
    const struct filesystem *target = room->target;
    int64_t file =
        room->target_shared ? footprint->file.total : node_part(footprint->file, room->ranks);
    bool file_in_memory = target && target->in_memory;
    int64_t memory = size_add(fit_node_memory(footprint, room->ranks), file_in_memory ? file : 0);
    if (room->memory_bytes && memory > room->memory_bytes)
        return FAIL_AS(
            problem, STATUS_SKIPPED, "needs %s of memory on a node%s, and %s are available",
            format_bytes((double)memory).text, file_in_memory ? ", with its file on tmpfs" : "",
            format_bytes((double)room->memory_bytes).text);
    const char *limit = room->storage.limit;
    if (target && file > room->storage.bytes)
        return FAIL_AS(problem, STATUS_SKIPPED, "needs %s of space in %s, and %s are free%s%s",
                       format_bytes((double)file).text, room->target_path,
                       format_bytes((double)room->storage.bytes).text,
                       limit ? " within the limit set by " : "", limit ? limit : "");
    return 0;
}
