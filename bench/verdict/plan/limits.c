/* The bounds rest on one assumption: where more ranks or nodes have stopped helping in proportion,
 * still more will help no better. */
#include "bench/verdict/plan/limits.h"

#include <math.h>

/* Powers of growth. A doubling then gains at most 19%, or at least 68%. */
#define PLATEAU 0.25
#define PROPORTIONAL 0.75

static double clamp_power(double power)
{
    return fmin(fmax(power, 0), 1);
}

static double busy_nodes(const struct load *load)
{
    return fmin(load->nodes, load->movers);
}

/* Keeps the step, to `more` times as many, that holds the growth lowest. */
static void add_step(const struct load *from, const struct load *to, double more,
                     struct growth_power *power)
{
    if (more <= 1 || from->time.few_rounds || to->time.few_rounds)
        return;
    double measured = log(from->time.time_s / to->time.time_s) / log(more);
    double doubt = hypot(from->time.doubt, to->time.doubt) / log(more);
    if (power->seen && measured + doubt >= power->most)
        return;
    bool flat = measured <= doubt && measured + doubt < PLATEAU;
    *power = (struct growth_power){true, flat ? 0 : clamp_power(measured),
                                   clamp_power(measured + doubt)};
}

static enum limit binding_limit(const struct growth_power *ranks, const struct growth_power *nodes,
                                bool node_local)
{
    if (ranks->likely >= PROPORTIONAL)
        return LIMIT_RANK;
    if (ranks->most < PROPORTIONAL && nodes->likely >= PROPORTIONAL)
        return LIMIT_NODE;
    if (ranks->most >= PLATEAU)
        return LIMIT_UNKNOWN;
    return node_local ? LIMIT_NODE : nodes->most < PLATEAU ? LIMIT_TARGET : LIMIT_NODE_OR_TARGET;
}

struct limits limits_fit(const struct load *loads, size_t count, const struct load *near,
                         double bytes, bool node_local)
{
    struct limits limits = {.with_ranks.most = 1, .with_nodes.most = 1};
    struct growth_power beyond = limits.with_nodes;
    for (const struct load *load = loads; load < loads + count; load++) {
        double rate = bytes / load->time.time_s;
        limits.rank_rate = fmax(limits.rank_rate, rate / load->movers);
        limits.node_rate = fmax(limits.node_rate, rate / busy_nodes(load));
        limits.target_rate = fmax(limits.target_rate, rate);
        if (load->ranks != near->ranks)
            limits.loss = fmax(limits.loss, clamp_power(log(near->time.time_s / load->time.time_s) /
                                                        log(near->ranks / load->ranks)));
        add_step(load, near, busy_nodes(near) / busy_nodes(load), &limits.with_nodes);
        add_step(near, load, busy_nodes(load) / busy_nodes(near), &beyond);
        /* Ranks that no longer helped under a lighter load do not help under this one. */
        if (load->nodes > near->nodes || load->movers / load->nodes > near->movers / near->nodes)
            continue;
        for (const struct load *fewer = loads; fewer < loads + count; fewer++)
            add_step(fewer, load, load->movers / fewer->movers, &limits.with_ranks);
    }
    limits.binding = binding_limit(
        &limits.with_ranks, limits.with_nodes.seen ? &limits.with_nodes : &beyond, node_local);
    return limits;
}

double limits_carry(const struct limits *limits, double more_ranks, double more_nodes,
                    struct prediction *time)
{
    double by_ranks = pow(more_ranks, limits->with_ranks.likely);
    double by_nodes = pow(more_nodes, limits->with_nodes.likely);
    double fewer = fmin(fmin(more_ranks, more_nodes), 1), crowding = pow(more_ranks, -limits->loss);
    double likely = fewer < 1 ? fmin(by_ranks, by_nodes) : fmax(by_ranks, by_nodes);
    double least = fewer * fmin(crowding, 1);
    double most = fmax(fmax(crowding, 1), fmax(pow(more_ranks, limits->with_ranks.most),
                                               pow(more_nodes, limits->with_nodes.most)));
    time->low_s = fmin(time->low_s, time->time_s) / most;
    time->high_s = fmax(time->high_s, time->time_s) / least;
    time->time_s /= likely;
    time->worst_s /= likely;
    time->basis = BASIS_EXTRAPOLATED;
    return most / least;
}

const char *limit_name(enum limit limit)
{
    static const char *const names[] = {"", "rank", "node", "node or target", "target"};
    return names[limit];
}
