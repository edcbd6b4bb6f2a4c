#include "bench/case/params/fit.h"

#define RANK_OVERHEAD (96 * MIB)

static int64_t node_part(struct amount amount, int64_t ranks)
{
    return size_min(amount.total, size_mul(amount.largest, ranks));
}

int64_t fit_node_memory(const struct footprint *footprint, int64_t ranks)
{
    return size_add(node_part(footprint->memory, ranks), ranks * RANK_OVERHEAD);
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
    if (target && target->total_bytes && file > target->free_bytes)
        return FAIL_AS(problem, STATUS_SKIPPED, "needs %s of space in %s, and %s are free",
                       format_bytes((double)file).text, room->target_path,
                       format_bytes((double)target->free_bytes).text);
    return 0;
}
