#include "bench/verdict/safety/outcomes.h"

#include "kernels/base/map.h"

struct param_set script_params(void)
{
    struct param_set set = PARAM_SET(PARAM_HINTS);
    for (int id = 0; id < PARAM_COUNT; id++)
        set.has[id] |=
            params[id].flags & PARAM_TUNABLE && params[id].flags & (PARAM_LAUNCH | PARAM_STRIPING);
    return set;
}

static const char *combination_name(const char *const *values)
{
    const char *name =
        describe_values(values, params_common(script_params(), changed_params(values)));
    return *name ? name : "default";
}

static const char *site_name(struct check_site site)
{
    return intern_format("target=%s ranks=%d", site.target, site.ranks);
}

static enum status stored_status(const struct node *entry, enum hazard_id hazard)
{
    const char *name = node_text(entry, hazard_names[hazard]);
    enum status status;
    return name && status_from_name(name, &status) ? status : STATUS_IMPOSSIBLE;
}

struct hazard_outcomes outcomes_find(const struct node *manifest, struct check_site site,
                                     const char *const *values)
{
    const struct node *entry = node_find(node_find(node_find(manifest, "hazards"), site_name(site)),
                                         combination_name(values));
    struct hazard_outcomes outcomes = {.io_used = node_text(entry, "io_used"),
                                       .unfinished = node_find(entry, "unfinished")};
    for (int id = 0; id < HAZARD_COUNT; id++) {
        enum status status = stored_status(entry, id);
        outcomes.passed |= status == STATUS_OK ? HAZARD_BIT(id) : 0;
        outcomes.failed |= status_is_failure(status) ? HAZARD_BIT(id) : 0;
        outcomes.absent |= status == STATUS_SKIPPED ? HAZARD_BIT(id) : 0;
        outcomes.insisted |=
            node_find(node_find(entry, "again"), hazard_names[id]) ? HAZARD_BIT(id) : 0;
    }
    return outcomes;
}

static struct node *entry_of(struct node *manifest, struct check_site site,
                             const char *const *values)
{
    return node_section(node_section(node_section(manifest, "hazards"), site_name(site)),
                        combination_name(values));
}

void outcomes_put_unfinished(struct node *manifest, struct check_site site,
                             const char *const *values, const char *cause)
{
    node_put(entry_of(manifest, site, values), "unfinished", node_scalar(cause));
}

void outcomes_put(struct node *manifest, const struct wanted_check *ran, enum hazard_id hazard,
                  enum status status, const char *io_used)
{
    struct node *entry = entry_of(manifest, ran->site, ran->values);
    if (ran->insists)
        node_put(node_section(entry, "again"), hazard_names[hazard],
                 node_scalar(status_name(status)));
    if (io_used && !node_find(entry, "io_used"))
        node_put(entry, "io_used", node_scalar(io_used));
    if (!status_is_failure(stored_status(entry, hazard)))
        node_put(entry, hazard_names[hazard], node_scalar(status_name(status)));
}

struct program_traits program_traits_find(const struct node *manifest)
{
    const struct node *program = node_find(manifest, "recorded_program");
    const struct node *uses = node_find(program, "uses");
    /* Earlier releases left no other mark of a recording than the name of its config. */
    const char *name = node_text(node_find(manifest, "config"), "name");
    struct program_traits traits = {.recorded = program || (name && equal(name, "replay")),
                                    .known = uses && uses->kind == NODE_LIST,
                                    .io = node_text(program, "io")};
    traits.uses = traits.recorded && !traits.known ? ALL_HAZARDS : 0;
    for (size_t i = 0; traits.known && i < uses->count; i++)
        for (int id = 0; id < HAZARD_COUNT; id++)
            if (uses->children[i]->text && equal(uses->children[i]->text, hazard_names[id]))
                traits.uses |= HAZARD_BIT(id);
    return traits;
}

void program_traits_put(struct node *manifest, const struct program_traits *traits)
{
    struct node *program = node_put(manifest, "recorded_program", node_new(NODE_MAP));
    struct node *uses =
        node_put(program, "uses", traits->known ? node_new(NODE_LIST) : node_scalar("unknown"));
    for (int id = 0; traits->known && id < HAZARD_COUNT; id++)
        if (traits->uses & HAZARD_BIT(id))
            node_append(uses, node_scalar(hazard_names[id]));
    if (traits->io)
        node_put(program, "io", node_scalar(traits->io));
}
