#include "bench/plan/sizes.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

static int by_size_then_slowest(const void *left, const void *right)
{
    const struct result *a = *(const struct result *const *)left;
    const struct result *b = *(const struct result *const *)right;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? -1 : 1;
    return (a->time.mean_s < b->time.mean_s) - (a->time.mean_s > b->time.mean_s);
}

struct result_list working_sizes(const struct result_list *cases)
{
    struct result_list sizes = {0};
    for (size_t i = 0; i < cases->count; i++)
        if (cases->items[i]->status == STATUS_OK && cases->items[i]->bytes)
            result_list_add(&sizes, cases->items[i]);
    if (!sizes.count)
        return sizes;
    qsort(sizes.items, sizes.count, sizeof *sizes.items, by_size_then_slowest);
    size_t kept = 1;
    for (size_t i = 1; i < sizes.count; i++)
        if (sizes.items[i]->bytes != sizes.items[kept - 1]->bytes)
            sizes.items[kept++] = sizes.items[i];
    sizes.count = kept;
    return sizes;
}

void series_place(const struct result *example, const struct storage *storage, int wanted_ranks,
                  int wanted_nodes, struct series *series)
{
    double ranks = fmin(fmax(strtod(example->values[PARAM_RANKS], NULL), 1), INT_MAX);
    double nodes = fmin(fmax((double)example->nodes_used, 1), ranks);
    bool packed = nodes == 1 && !isdigit((unsigned char)*example->values[PARAM_RANKS_PER_NODE]);
    double a_node = packed ? fmax(ranks, storage->ranks_a_node) : ranks / nodes;
    series->ranks = ranks;
    series->nodes = nodes;
    series->wanted_nodes = wanted_nodes   ? wanted_nodes
                           : wanted_ranks ? ceil(wanted_ranks / a_node - 1e-9)
                                          : nodes;
    series->wanted_ranks =
        wanted_ranks ? wanted_ranks : fmin(round(ranks * series->wanted_nodes / nodes), INT_MAX);
    series->growth = series->wanted_ranks / ranks;
    if (storage->node_local)
        series->growth = series->wanted_ranks * nodes / (ranks * series->wanted_nodes);
}

const struct result *nearest_size(const struct result_list *sizes, double bytes)
{
    const struct result *nearest = sizes->items[0];
    for (size_t i = 1; i < sizes->count; i++)
        if (fabs(log((double)sizes->items[i]->bytes / bytes)) <
            fabs(log((double)nearest->bytes / bytes)))
            nearest = sizes->items[i];
    return nearest;
}

double series_remoteness(const struct series *series)
{
    return fabs(log2(series->growth)) + fabs(log2(series->wanted_nodes / series->nodes)) / 100;
}

const struct series *nearest_placement(const struct series *all, size_t count)
{
    const struct series *near = &all[0];
    for (size_t i = 1; i < count; i++) {
        double lead = series_remoteness(near) - series_remoteness(&all[i]);
        if (lead > 1e-9 || (lead > -1e-9 && all[i].ranks > near->ranks))
            near = &all[i];
    }
    return near;
}

const struct series *second_placement(const struct series *all, size_t count,
                                      const struct series *near)
{
    const struct series *far = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        bool same_side = (all[i].growth > 1) == (near->growth > 1);
        double cost = series_remoteness(&all[i]) + (same_side ? 1000 : 0);
        if (all[i].growth != near->growth && cost < least) {
            far = &all[i];
            least = cost;
        }
    }
    return far;
}
