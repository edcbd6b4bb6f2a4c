#include "bench/verdict/safety/rules.h"

#include "bench/case/mpi/flavour.h"
#include "bench/case/params/mapping.h"
#include "bench/case/params/param_set.h"
#include "bench/verdict/safety/locks.h"
#include "kernels/base/map.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SIEVING_MCA "fbtl_posix_write_datasieving"
#define SIEVING_HINT "romio_ds_write"

const char *mca_value(const char *const *values, const char *name)
{
    int id = param_find(name);
    if (id >= 0 && is_changed(values, id))
        return values[id];
    const char *value = mapping_find(values[PARAM_MCA], name);
    return value
               ? value
               : mapping_find(values[PARAM_ENV], intern_format("%s%s", open_mpi.mca_prefix, name));
}

bool selects_two_phase(const char *const *values)
{
    const char *fcoll = mca_value(values, "fcoll");
    const char *priority = mca_value(values, "fcoll_two_phase_priority");
    /* A list after ^ rules its components out, and may leave only this one. */
    if (fcoll && *fcoll == '^')
        return !strstr(fcoll, "two_phase") && strstr(fcoll, "vulcan") && strstr(fcoll, "dynamic");
    return fcoll ? strstr(fcoll, "two_phase") != NULL : priority && strtol(priority, NULL, 10) > 10;
}

static const char *target_fact(const struct situation *situation, const char *key)
{
    return node_text(node_find(node_find(situation->manifest, "file_systems"), situation->target),
                     key);
}

/* Only a launch on several nodes learns whether its target is shared. */
static const struct lock_mode *lacking_locks(const struct situation *situation)
{
    const struct lock_mode *mode =
        lock_mode_of(target_fact(situation, "type"), target_fact(situation, "mount_options"));
    const char *shared = target_fact(situation, "shared");
    const char *nodes = node_text(node_find(situation->manifest, "allocation"), "max_nodes");
    bool across_nodes = shared ? equal(shared, "true") : nodes && !equal(nodes, "1");
    return mode->reach == LOCKS_NOWHERE || (mode->reach == LOCKS_ON_ONE_NODE && across_nodes)
               ? mode
               : NULL;
}

/* 40104 for Open MPI 4.1.4; 0 if it is not known. */
static long release_number(const struct node *manifest)
{
    const char *version = node_text(node_find(manifest, "versions"), "mpi");
    char *at = version ? strpbrk(version, "0123456789") : NULL;
    long number = 0;
    for (int part = 0; at && part < 3; part++)
        number = 100 * number + strtol(at + (*at == '.'), &at, 10) % 100;
    return number;
}

/* ompio sieves from 4.1 on. 4.1.7 and 5.0.6 take a lock for it, but not on Lustre. */
static bool sieves_without_lock(const struct situation *situation)
{
    long release = release_number(situation->manifest);
    const char *type = target_fact(situation, "type");
    if (release && release < 40100)
        return false;
    return release < 40107 || (release >= 50000 && release < 50006) ||
           (type && equal(type, "lustre")) || lacking_locks(situation);
}

static bool may_have_several_aggregators(const char *const *values)
{
    const char *count = mapping_find(values[PARAM_HINTS], "cb_nodes");
    count = count ? count : mca_value(values, open_mpi.aggregators_mca);
    if (count && strtol(count, NULL, 0) > 0)
        return strtol(count, NULL, 0) > 1;
    return mca_value(values, "io_ompio_grouping_option") ||
           mca_value(values, "io_ompio_aggregators_cutoff_threshold") ||
           mca_value(values, "io_ompio_max_aggregators_ratio");
}

static bool is_off(const char *value)
{
    return value && (equal(value, "0") || !strcasecmp(value, "false") || !strcasecmp(value, "no") ||
                     starts_with(value, "disable"));
}

struct companion missing_companion(const struct situation *situation)
{
    const char *const *values = situation->values;
    const struct lock_mode *mode = lacking_locks(situation);
    if (equal(situation->io, "ompio") && may_have_several_aggregators(values) &&
        sieves_without_lock(situation) && !is_off(mca_value(values, SIEVING_MCA)))
        return (struct companion){
            PARAM_MCA, SIEVING_MCA, "0",
            "It lets ompio's aggregators overwrite each other's small writes."};
    if (equal(situation->io, "romio") && mode &&
        !is_off(mapping_find(values[PARAM_HINTS], SIEVING_HINT)))
        return (struct companion){
            PARAM_HINTS, SIEVING_HINT, "disable",
            intern_format("It needs file locks, and the target %s is mounted with %s.",
                          situation->target, mode->option)};
    return (struct companion){0};
}
