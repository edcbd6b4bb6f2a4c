#include "bench/verdict/safety/basis.h"

#include "bench/case/mpi/flavour.h"
#include "bench/verdict/safety/rules.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The hazards' ranks. Up to 2, ompio does not aggregate, which changes what it gets wrong. More
 * than 4 would only take longer. */
enum { FEW_RANKS = 2, MANY_RANKS = 4 };

static void add_run(struct safety_basis *basis, const struct results *run)
{
    for (const struct result *each = run->items; each < run->items + run->count; each++)
        safety_basis_add(basis, each->values, each->status, each->summary.text[METRIC_IO]);
}

const char *profile_folder(const struct results *run)
{
    return intern_format("%s/explain", run->folder);
}

void safety_basis_add_trials(struct safety_basis *basis, const char *profiles)
{
    for (int number = 1;; number++) {
        const char *folder = intern_format("%s/trials-%d", profiles, number);
        if (access(folder, F_OK) != 0)
            return;
        struct results *trials = APPEND(basis->trials, basis->trial_count);
        results_load(folder, trials, &(struct problem){0});
        add_run(basis, trials);
    }
}

struct safety_basis safety_basis_of(const struct results *run)
{
    struct safety_basis basis = {.folder = run->folder, .manifest = run->manifest};
    add_run(&basis, run);
    safety_basis_add_trials(&basis, profile_folder(run));
    return basis;
}

static const char *io_left_to_library(const struct safety_basis *basis, const char *target)
{
    for (size_t i = 0; i < basis->defaults.count; i++)
        if (equal(basis->defaults.items[i].values[PARAM_TARGET], target))
            return basis->defaults.items[i].io_used;
    return NULL;
}

void safety_basis_add(struct safety_basis *basis, const char *const *values, enum status status,
                      const char *io_used)
{
    bool named = io_used && (equal(io_used, "ompio") || equal(io_used, "romio"));
    struct witness witness = {values, status, named ? io_used : NULL};
    long ranks = strtol(values[PARAM_RANKS], NULL, 10);
    witnesses_add(&basis->cases, witness);
    if (named && !io_left_to_library(basis, values[PARAM_TARGET]) && !mca_value(values, "io"))
        witnesses_add(&basis->defaults, witness);
    basis->has_few_ranks |= ranks == FEW_RANKS;
    basis->has_many_ranks |= ranks > FEW_RANKS;
}

void safety_basis_free(struct safety_basis *basis)
{
    witnesses_free(&basis->cases);
    witnesses_free(&basis->defaults);
    for (size_t i = 0; i < basis->trial_count; i++)
        results_free(&basis->trials[i]);
    free(basis->trials);
}

const char *selected_io(const char *selection)
{
    if (!selection || !strstr(selection, "romio") == !strstr(selection, "ompio"))
        return NULL;
    return !strstr(selection, "romio") == (*selection == '^') ? "romio" : "ompio";
}

const char *default_io(const struct safety_basis *basis, struct check_site site)
{
    const char *version = node_text(node_find(basis->manifest, "versions"), "mpi");
    const char *io = mpi_flavour_of(version ? version : "")->only_io;
    const char *none[PARAM_COUNT];
    for (int id = 0; id < PARAM_COUNT; id++)
        none[id] = "";
    io = io ? io : selected_io(outcomes_find(basis->manifest, site, none).io_used);
    io = io ? io : io_left_to_library(basis, site.target);
    const struct node *inherited =
        node_find(node_find(basis->manifest, "environment"), "inherited");
    io = io ? io : selected_io(node_text(inherited, "OMPI_MCA_io"));
    return io ? io : "ompio";
}

/* The targets that advice is for, one by one, and then NULL. A run that only read users' files has
 * reached none, and is checked on the first of its config. */
static const char *target_at(const struct node *manifest, const char *named, size_t index)
{
    const struct node *reached = node_find(manifest, "file_systems");
    const struct node *given = node_find(node_find(manifest, "config"), "targets");
    if (named && *named)
        return index ? NULL : named;
    if (reached && reached->kind == NODE_MAP && reached->count)
        return index < reached->count ? reached->children[index]->key : NULL;
    if (index)
        return NULL;
    return given && given->kind == NODE_MAP && given->count ? given->children[0]->key : "";
}

static bool is_advice_for(const struct safety_basis *basis, const char *given, int ranks)
{
    long count = strtol(given, NULL, 10);
    /* A case on one rank stands for the run's others. */
    bool few = count > 1 ? count == FEW_RANKS : basis->has_few_ranks;
    bool many = count > 1 ? count > FEW_RANKS : basis->has_many_ranks;
    return ranks == MANY_RANKS ? many : few || !many;
}

struct check_sites sites_of(const struct safety_basis *basis, const char *const *values)
{
    struct check_sites sites = {0};
    const char *target;
    for (int ranks = MANY_RANKS; ranks >= FEW_RANKS; ranks -= MANY_RANKS - FEW_RANKS)
        for (size_t i = 0; is_advice_for(basis, values[PARAM_RANKS], ranks) &&
                           (target = target_at(basis->manifest, values[PARAM_TARGET], i));
             i++)
            *APPEND(sites.items, sites.count) = (struct check_site){target, ranks};
    return sites;
}
